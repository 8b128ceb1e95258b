//! `nnprove verify`.

mod page;
mod summary;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use nnprove_formats::{File, samples};

pub(super) use self::page::Record;
use self::summary::{percent, summary};
use super::arguments::Verify;
use super::checkpoint::Checkpoint;
use super::output::{OutputFile, note, print};
use super::progress::Progress;
use super::supervisor::{Supervisor, Watched};
use super::{ANSWERED, OUR_FAULT, UNEXPECTED, accuracy, assignments, engines};
use crate::comparison::Comparison;
use crate::trail::History;
use crate::wording::count;
use crate::{Answer, DataSet, Error, Problem, Verdict};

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
            solve(arguments, &supervisor, start, &mut record.history, move || {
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
                solve(arguments, &supervisor, start, &mut record.history, move || {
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
    history: &mut History,
    read: impl FnOnce() -> Result<Problem, Error> + Send + 'static,
) -> Result<Answer, Error> {
    let mut progress = Progress::new(start, "{elapsed:>4} {bar:30} {wide_msg}");
    supervisor.run(start, arguments.timeout, read, |monitor| {
        let share = monitor.proved_share();
        history.record(start.elapsed(), monitor.progress.read());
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

/// The result file of VNN-COMP, which spells some verdicts in its own way.
fn result_text(answer: Option<&Answer>) -> String {
    match answer.map(|answer| (answer.verdict(), answer.witness())) {
        Some((_, Some(witness))) => format!("sat\n{witness}"),
        Some((Verdict::TimedOut, _)) => "timeout\n".to_owned(),
        Some((verdict, _)) => format!("{verdict}\n"),
        None => "error\n".to_owned(),
    }
}
