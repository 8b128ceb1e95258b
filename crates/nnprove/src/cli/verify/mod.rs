//! `nnprove verify`.

mod page;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use nnprove_core::Reason;
use nnprove_formats::{File, samples};

pub(super) use self::page::Record;
use super::arguments::Verify;
use super::checkpoint::Checkpoint;
use super::output::{OutputFile, note, print};
use super::progress::Progress;
use super::supervisor::{NOT_SAVED, Supervisor, Watched};
use super::{ANSWERED, OUR_FAULT, UNEXPECTED, accuracy, assignments, engines};
use crate::comparison::Comparison;
use crate::trail::Trail;
use crate::wording::count;
use crate::{Answer, Arithmetic, DataSet, Error, Problem, Verdict};

pub(super) fn run(arguments: &Verify, start: Instant) -> Result<u8, Error> {
    let question = arguments.question.clone();
    let mut inputs = arguments.question.paths();
    inputs.extend(arguments.binary.paths());
    let prepare = |path| OutputFile::prepare(path, &inputs);
    let result_file = arguments.result.as_deref().map(prepare).transpose()?;

    let outputs = [
        &arguments.result,
        &arguments.checkpoint,
        &arguments.certificate,
        &arguments.binary.dimacs,
    ];
    let taken = inputs.iter().copied().chain(outputs.into_iter().filter_map(Option::as_deref));
    let report = arguments.reporting.prepare(&taken.collect::<Vec<_>>())?;
    let mut record = Record { report, ..Record::default() };

    if arguments.binary.is_given() {
        arguments.scheduler.exclude("a question about binary inputs")?;
        inputs.extend(arguments.result.as_deref());
        let solved = super::binary::verify::solve(arguments, &inputs, start);
        let answer = solved.map(|(answer, scene)| {
            record.scene = scene;
            answer
        });
        return conclude(arguments, result_file, answer, record);
    }
    if question.center.is_some() && question.epsilon.is_none() {
        return Err(Error::request(
            "--center needs a distance",
            "add --epsilon, or for binary inputs --radius",
        ));
    }
    let asserts = question.reading.asserts;
    let (options, engines) = arguments.search.any()?;
    if arguments.checkpoint.is_some() {
        arguments.search.demand_own()?;
        arguments.scheduler.exclude("a search with --checkpoint")?;
    }
    let options = arguments.scheduler.apply(options, &engines)?;
    let mut supervisor = Supervisor::new(options.clone(), asserts);
    supervisor.kept = record.report.as_ref().map(|_| record.problem.clone());
    arguments.inputs.demand_own(&engines)?;
    (supervisor.numbers, supervisor.engines) = (arguments.inputs.numbers()?, engines);
    if let Some(path) = &arguments.checkpoint {
        inputs.extend(arguments.result.as_deref());
        supervisor.checkpoint = Some(Arc::new(Checkpoint::prepare(path, &inputs, &options)?));
    }
    if let Some(path) = &arguments.certificate {
        arguments.search.demand_own()?;
        inputs.extend(arguments.result.as_deref());
        supervisor.certificate = Some(OutputFile::prepare(path, &inputs)?.regular_path()?);
    }
    let answer = match question.center.clone().zip(question.epsilon.clone()) {
        None => {
            let (numbers, folder) =
                (supervisor.numbers.clone(), arguments.serialise_assignments.clone());
            solve(arguments, &supervisor, start, &mut record.proved, move || {
                let problem = question.read(&numbers)?;
                if let Some(folder) = &folder {
                    assignments::prepare(folder, &problem, &question.paths())?;
                }
                Ok(problem)
            })
        }
        Some((center, epsilon)) => match read_samples(arguments, center, &supervisor, start) {
            Ok(Watched::Finished(data, _))
                if data.has_labels() && question.ball.sample.is_none() =>
            {
                arguments.search.demand_own()?;
                arguments.scheduler.exclude("a data set")?;
                if arguments.certificate.is_some() {
                    return Err(Error::request(
                        "a certificate is about one sample",
                        "choose it with --sample",
                    ));
                }
                return accuracy::run(arguments, data, epsilon, &supervisor, start, record);
            }
            Ok(Watched::Finished(data, _)) => {
                let ball = question.ball;
                solve(arguments, &supervisor, start, &mut record.proved, move || {
                    ball.center_in(&data)?.ball(&epsilon)
                })
            }
            Ok(Watched::Abandoned(stop, monitor)) => {
                supervisor.given_up(stop, &monitor, None, start)
            }
            Err(error) => Err(error),
        },
    };
    conclude(arguments, result_file, answer, record)
}

/// The timeout of a data set is for each sample, so it does not limit the reading of one.
fn read_samples(
    arguments: &Verify,
    path: PathBuf,
    supervisor: &Supervisor,
    start: Instant,
) -> Result<Watched<DataSet>, Error> {
    let limit = arguments.timeout.filter(|_| !path.is_file());
    let file =
        match supervisor.watch(start, limit, move |_| Ok((File::read(&path)?, ())), |_| {})? {
            Watched::Finished(file, _) => file,
            Watched::Abandoned(stop, monitor) => return Ok(Watched::Abandoned(stop, monitor)),
        };
    let question = &arguments.question;
    let is_single = question.ball.sample.is_some() || !samples::may_be_data_set(&file);
    let (network, robustness) = (question.network.clone(), question.ball.robustness());
    let (numbers, model) = (supervisor.numbers.clone(), question.model);
    let read = move |_| {
        let network = numbers.apply(model.read(network)?);
        Ok((DataSet::from_file(&network, &file, &robustness)?, file))
    };
    supervisor.watch(start, arguments.timeout.filter(|_| is_single), read, |_| {})
}

fn solve(
    arguments: &Verify,
    supervisor: &Supervisor,
    start: Instant,
    proved: &mut Trail,
    read: impl FnOnce() -> Result<Problem, Error> + Send + 'static,
) -> Result<Answer, Error> {
    let mut progress = Progress::new(start, "{elapsed:>4} {bar:30} {wide_msg}");
    supervisor.run(start, arguments.timeout, read, |monitor| {
        let share = monitor.proved_share();
        proved.record(start.elapsed(), share, 1.0);
        let work = count(monitor.subproblems() as usize, "subproblem");
        progress.show(
            (1000.0 * share) as usize,
            1000,
            format!("{} proved, {work}", percent(share)),
        );
    })
}

pub(super) fn conclude(
    arguments: &Verify,
    result_file: Option<OutputFile>,
    answer: Result<Answer, Error>,
    record: Record,
) -> Result<u8, Error> {
    // The answer is printed even if the file cannot be written, so that it is not lost.
    let written = result_file.map(|file| file.write(result_text(answer.as_ref().ok())));
    let answer = answer?;
    let serialised = (arguments.serialise_assignments.as_ref().zip(answer.witness()))
        .map(|(folder, witness)| assignments::write(folder, witness, &arguments.question.paths()));
    let table =
        answer.compared.as_ref().map(|own| engines::table(&own.engines)).unwrap_or_default();
    let text = || match answer.witness() {
        Some(witness) if serialised != Some(Ok(())) => format!("sat\n{table}{witness}"),
        _ => format!("{}\n{table}", answer.verdict()),
    };
    let printed = print(&if arguments.json { answer.to_json() + "\n" } else { text() });
    let summary = summary(&answer, arguments.checkpoint.as_deref());
    let reported = record
        .report
        .as_ref()
        .map(|report| report.write(record.page(arguments, &answer, text(), &summary)));
    printed?;
    let others = answer
        .compared
        .iter()
        .flat_map(|own| &own.engines)
        .filter(|own| own.engine != answer.engine);
    others.for_each(|own| {
        own.detail.iter().for_each(|detail| note(&format!("{}: {detail}", own.engine)))
    });
    note(&summary);
    reported.transpose()?;
    written.transpose()?;
    serialised.transpose()?;
    let is_decided = matches!(answer.verdict(), Verdict::Sat | Verdict::Unsat);
    if let Some(path) =
        arguments.certificate.as_ref().filter(|_| is_decided && !answer.is_certified())
    {
        return Err(Error::cannot_write(path, &std::io::Error::other("see the warning above")));
    }
    if answer.compared.as_ref().is_some_and(Comparison::refutes_us) {
        note("error: a wrong `unsat` of nnprove's own is a fault in nnprove; please report it");
        return Ok(OUR_FAULT);
    }
    match arguments.expect {
        Some(expected) if expected != answer.verdict() => {
            note(&format!("error: expected {expected}, but the answer is {}", answer.verdict()));
            Ok(UNEXPECTED)
        }
        _ => Ok(ANSWERED),
    }
}

/// Rounded down, so that 100% means all.
fn percent(share: f64) -> String {
    format!("{:.2}%", (1e4 * share).floor().min(9999.0) / 100.0)
}

/// The result file of VNN-COMP, which spells some verdicts in its own way.
fn result_text(answer: Option<&Answer>) -> String {
    match answer.map(|answer| (answer.verdict(), answer.witness())) {
        Some((_, Some(witness))) => format!("sat\n{witness}"),
        Some((Verdict::TimedOut, _)) => "timeout\n".to_owned(),
        Some((verdict, _)) => format!("{verdict}\n"),
        None => "error\n".to_owned(),
    }
}

/// How a search that was stopped can go on.
fn way_to_resume(answer: &Answer, checkpoint: Option<&Path>) -> Option<String> {
    let is_lost = answer.warnings().iter().any(|warning| warning.starts_with(NOT_SAVED));
    if is_lost || !matches!(answer.reason, Some(Reason::Stopped(_))) {
        return None;
    }
    match checkpoint {
        Some(path) => Some(format!(
            "What is still open is saved in {}; run the same command again to resume.",
            path.display()
        )),
        None => answer
            .open_part()
            .filter(|_| !answer.engine.starts_with("star-"))
            .map(|_| "With --checkpoint FILE, a later run resumes where one stops.".to_owned()),
    }
}

fn summary(answer: &Answer, checkpoint: Option<&Path>) -> String {
    let statement = answer.outside.as_ref().map(|own| &own.statement[..]).unwrap_or_default();
    let is_float = answer.arithmetic == Arithmetic::Float;
    let input = if is_float { "input" } else { "real input" };
    let mut text = match (answer.verdict(), answer.reason()) {
        _ if answer.is_unchecked() => statement.to_owned(),
        (Verdict::Sat, _) if answer.is_existential => {
            "The property holds: this input is an example.".to_owned()
        }
        (_, None) if answer.is_existential => {
            format!("The property fails: no {input} is an example.")
        }
        (Verdict::Sat, _) if answer.ball.is_some() => {
            "Not robust: at this input of the ball, another class wins or ties.".to_owned()
        }
        (_, None) if answer.ball.is_some() => "Robust: the whole ball is certified.".to_owned(),
        (Verdict::Sat, _) => {
            "The property fails: this input meets the unsafe condition.".to_owned()
        }
        (_, None) if answer.grid.is_some() => {
            "The property holds: no grid point in the region is unsafe.".to_owned()
        }
        (_, None) => format!("The property holds: no {input} in the region is unsafe."),
        (_, Some(reason)) if answer.subproblems() == 0 => format!("Undecided: {reason}."),
        (_, Some(reason)) => {
            let bound = answer.bound().map(|bound| {
                format!(
                    "; the best bound on the margin is {bound:.3e}, and a proof needs it above 0"
                )
            });
            let share = percent(answer.proved_share());
            format!(
                "Undecided: {reason}.\n{share} of the region is proved safe{}.",
                bound.unwrap_or_default()
            )
        }
    };
    text.extend(answer.witness().and(answer.outside.as_ref()).map(|_| format!("\n{statement}")));
    let resuming = way_to_resume(answer, checkpoint);
    text.extend(answer.open_part().into_iter().chain(resuming.as_deref()).flat_map(|s| ["\n", s]));
    let work = match answer.subproblems() {
        _ if let Some(own) = &answer.outside => {
            let runs = count(own.runs, "run");
            format!(
                "Translating took {:.1} ms. Ended after {runs} of {}",
                1e3 * own.translation_seconds,
                own.tool
            )
        }
        0 => "Ended".to_owned(),
        number => format!("Searched {}", count(number as usize, "subproblem")),
    };
    let question = match &answer.ball {
        Some(ball) => ball.words.clone(),
        None => {
            let grid = answer
                .grid
                .as_ref()
                .map(|grid| format!(" {}", grid.sentence()))
                .unwrap_or_default();
            match answer.is_existential {
                true => format!("The property asks for an example.{grid}"),
                false => {
                    format!("The assertions were read as the {} condition.{grid}", answer.asserts)
                }
            }
        }
    };
    if is_float {
        text += match answer.verdict() {
            Verdict::Sat => "\nThis is about the model's floats, summed in the order of the file.",
            _ => "\nThis is about the model's floats, in any order of summation.",
        };
    }
    text.extend(answer.units.iter().flat_map(|units| ["\n", units]));
    text += &format!("\n{question}\n{work} in {:.3} s.", answer.elapsed.as_secs_f64());
    text += &crate::device::sentence(&answer.gpu);
    answer.warnings().iter().fold(text, |text, warning| format!("{text}\nwarning: {warning}"))
}
