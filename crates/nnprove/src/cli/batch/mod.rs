//! `nnprove batch`.

mod journal;
mod spread;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use nnprove_formats::File;
use nnprove_formats::competition::{self, Instance, Row};

use self::journal::{Checksums, Done, Journal, Settings};
use self::spread::Spread;
use super::arguments::Batch;
use super::engines::Totals;
use super::output::{Report, note, print};
use super::supervisor::Supervisor;
use super::{ANSWERED, OUR_FAULT, REFUSED};
use crate::cluster::Rows;
use crate::comparison::{Comparison, Entry};
use crate::report::Page;
use crate::report::batch::{Attempt, figures};
use crate::{Answer, Error, JSON_VERSION, Network, Problem, outside};

/// A network and its file's checksum, loaded by the first row that needs it.
type SharedNetwork = Arc<OnceLock<Result<(Network, u32), Error>>>;

/// How a row ended, and the checksums of its files if they were read.
type Solved = (Result<Answer, Error>, Option<Checksums>);

pub(super) fn run(arguments: &Batch) -> Result<u8, Error> {
    let rows = competition::read_instances(&File::read(&arguments.instances)?)?;
    let report = match arguments.reporting.is_wanted() {
        true => arguments.reporting.prepare(&files(arguments, &rows))?,
        false => None,
    };
    let asserts = arguments.reading.asserts;
    let numbers = arguments.inputs.numbers()?;
    if !arguments.names.networks.is_empty() {
        return Err(Error::request(
            "--network: each row of a batch names its own network",
            "leave it out",
        ));
    }
    let parameters =
        arguments.names.parameters.iter().map(|(name, value)| format!("--prop.{name} {value}"));
    let units = arguments.normalisation.options(arguments.model).into_iter().chain(parameters);
    let units = units.chain(numbers.arithmetic.map(|own| format!("--arithmetic {own}")));
    let units = units.reduce(|all, next| all + " " + &next);
    let (options, engines) = arguments.search.any()?;
    arguments.inputs.demand_own(&engines)?;
    let options = arguments.scheduler.apply(options, &engines)?;
    let spread = options.cluster.as_ref().map(|cluster| Rows::new(cluster, &options));
    let mut spread = spread.transpose()?.map(Spread::new);
    // Every row would fail alike, and be recorded so.
    if let [only] = &engines[..]
        && !crate::engines::is_own(only)
    {
        outside::installed(only, &options)?;
    }
    let settings = Settings {
        asserts,
        grid: numbers.grid.clone(),
        unit_options: units.clone(),
        engines: engines.clone(),
    };
    let (mut journal, mut verdicts) = Journal::open(&arguments.output, &rows, settings)?;
    let resumed = verdicts.iter().flatten().count();
    if resumed > 0 {
        note(&format!(
            "Resuming: {resumed} of {} rows are in {}.",
            rows.len(),
            arguments.output.display()
        ));
    }
    if verdicts
        .iter()
        .flatten()
        .any(|done| done.verdict == "timed-out" || done.verdict == "unknown")
    {
        note("Undecided rows are not run again. To retry one, delete its line.");
    }

    let mut supervisor = Supervisor::new(options, asserts);
    (supervisor.numbers, supervisor.engines) = (numbers, engines);
    let pending: Vec<usize> = (0..rows.len()).filter(|&row| verdicts[row].is_none()).collect();
    let mut networks = Networks::for_rows(pending.iter().map(|&row| &rows[row]));
    let style = ProgressStyle::with_template("{elapsed:>4} {bar:20} {pos}/{len} {wide_msg}");
    let bar = ProgressBar::new(rows.len() as u64)
        .with_style(style.expect("the template is valid"))
        .with_position(resumed as u64)
        .with_finish(ProgressFinish::AndClear);
    let mut has_faulted = false;
    let mut pending = pending.into_iter().map(|position| (position, &rows[position]));
    while !supervisor.is_interrupted() {
        let next = match &mut spread {
            Some(spread) => {
                spread.next(&mut pending, arguments, &mut networks, &supervisor, &bar)?
            }
            None => pending.next().map(|(position, row)| {
                (position, solve(arguments, row, &mut networks, &supervisor, &bar))
            }),
        };
        let Some((position, (answer, checksums))) = next else { break };
        let row = &rows[position];
        has_faulted |= answer.as_ref().is_err_and(|error| *error == fault());
        match &answer {
            // An interrupted row is not recorded, so that the next run does it.
            Ok(answer)
                if (answer.reason.is_some() || answer.compared.is_some())
                    && supervisor.is_interrupted() =>
            {
                break;
            }
            Ok(answer) => answer.warnings().iter().for_each(|warning| {
                bar.suspend(|| {
                    note(&format!("warning in the row on line {}: {warning}", row.line))
                });
            }),
            Err(error) => {
                bar.suspend(|| note(&format!("error in the row on line {}: {error}", row.line)))
            }
        }
        has_faulted |= answer.iter().flat_map(|own| &own.compared).any(Comparison::refutes_us);
        verdicts[position] = Some(journal.append(row, &answer, checksums)?);
        bar.inc(1);
    }
    drop(bar);
    journal.sync()?;
    supervisor.numbers.grid.iter().for_each(|grid| note(&grid.sentence()));
    units.iter().for_each(|units| {
        note(&format!(
            "The rows were read with `{units}`. A witness is in the units that the network takes."
        ))
    });
    let status = conclude(arguments, &supervisor.engines, (&rows, &verdicts), report)?;
    Ok(if has_faulted { OUR_FAULT } else { status })
}

/// A file's name without its folder and extensions, so that two fit beside the progress bar.
fn short_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path).trim_end_matches(".gz");
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn fault() -> Error {
    Error::request("this is a fault in nnprove, not in your files", "please report it")
}

/// Unrecorded, a fault would stop every resumed run at the same row.
fn unless_faulty<T>(job: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(job)).unwrap_or_else(|_| Err(fault()))
}

fn row_timeout(arguments: &Batch, instance: &Instance) -> Option<f64> {
    [instance.timeout, arguments.timeout].into_iter().flatten().reduce(f64::min)
}

fn solve(
    arguments: &Batch,
    row: &Row,
    networks: &mut Networks,
    supervisor: &Supervisor,
    bar: &ProgressBar,
) -> Solved {
    bar.set_message(format!("{} {}", short_name(&row.vnnlib), short_name(&row.onnx)));
    let instance = match &row.instance {
        Ok(instance) => instance,
        Err(error) => return (Err(error.clone().into()), None),
    };
    let (read, checksums) =
        reader(arguments, instance, networks.take(&instance.network), supervisor);
    let timeout = row_timeout(arguments, instance);
    let answer = unless_faulty(|| supervisor.run(Instant::now(), timeout, read, |_| bar.tick()));
    let is_faulty = answer.as_ref().is_err_and(|error| *error == fault());
    (answer, checksums.get().copied().filter(|_| !is_faulty))
}

/// A job that reads a row's problem, and the place where it leaves the checksums.
fn reader(
    arguments: &Batch,
    instance: &Instance,
    network: SharedNetwork,
    supervisor: &Supervisor,
) -> (impl FnOnce() -> Result<Problem, Error> + Send + use<>, Arc<OnceLock<Checksums>>) {
    let (instance, asserts) = (instance.clone(), arguments.reading.asserts);
    let checksums = Arc::new(OnceLock::new());
    let (seen, numbers) = (checksums.clone(), supervisor.numbers.clone());
    let names = arguments.names.clone();
    let (model, normalisation) = (arguments.model, arguments.normalisation.clone());
    let read = move || {
        let load = || {
            let mut checksum = 0;
            let network = Network::read_listed(&instance.network, |file| {
                checksum = journal::with_network(checksum, file);
                model.load(file)
            })?;
            Ok((normalisation.apply(names.bind(model, network)?)?, checksum))
        };
        let (network, checksum) = network.get_or_init(load).clone()?;
        let property = File::read(&instance.property)?;
        seen.get_or_init(|| [checksum, property.checksum()]);
        let mut problem = Problem::from_file(&numbers.apply(network), &property, asserts)?;
        // A resumed run compares this with its option, whatever the format implies.
        problem.asserts = asserts;
        Ok(problem)
    };
    (read, checksums)
}

/// Keeps each network from its first row to its last.
struct Networks(HashMap<PathBuf, (usize, SharedNetwork)>);

impl Networks {
    fn for_rows<'a>(rows: impl Iterator<Item = &'a Row>) -> Self {
        let mut networks: HashMap<_, (usize, SharedNetwork)> = HashMap::new();
        for instance in rows.flat_map(|row| &row.instance) {
            networks.entry(instance.network.clone()).or_default().0 += 1;
        }
        Self(networks)
    }

    fn take(&mut self, path: &Path) -> SharedNetwork {
        let (rows_left, network) = self.0.get_mut(path).expect("every row was counted");
        *rows_left -= 1;
        if *rows_left == 0 { std::mem::take(network) } else { network.clone() }
    }
}

/// All that a batch reads or writes, each once.
fn files<'a>(arguments: &'a Batch, rows: &'a [Row]) -> Vec<&'a Path> {
    let listed =
        rows.iter().flat_map(|row| &row.instance).flat_map(|own| [&own.network, &own.property]);
    let paths = listed.chain([&arguments.instances, &arguments.output]).map(PathBuf::as_path);
    let values = arguments.normalisation.possible_files().map(Path::new);
    Vec::from_iter(paths.chain(values).collect::<BTreeSet<_>>())
}

/// One for each engine that ran on the row.
fn attempts(row: &Row, done: Option<&Done>) -> Vec<Attempt> {
    let attempt = |engine: &str, verdict: &str, seconds| Attempt {
        line: row.line,
        network: row.onnx.clone(),
        property: row.vnnlib.clone(),
        engine: engine.to_owned(),
        verdict: verdict.to_owned(),
        seconds,
    };
    let compared = |own: &Entry| {
        attempt(&own.engine, &own.verdict, Some(own.translation_seconds + own.solving_seconds))
    };
    match done {
        Some(done) if !done.engines.is_empty() => done.engines.iter().map(compared).collect(),
        Some(Done { verdict, answered: Some((engine, seconds)), .. }) => {
            vec![attempt(engine, verdict, Some(*seconds))]
        }
        Some(done) => vec![attempt("", &done.verdict, None)],
        None => vec![attempt("", "pending", None)],
    }
}

fn conclude(
    arguments: &Batch,
    engines: &[String],
    (rows, verdicts): (&[Row], &[Option<Done>]),
    report: Option<Report>,
) -> Result<u8, Error> {
    const KINDS: [&str; 6] = ["sat", "unsat", "unknown", "timed-out", "error", "pending"];
    let total = |kind: &str| {
        verdicts
            .iter()
            .filter(|v| v.as_ref().map_or("pending", |done| &done.verdict) == kind)
            .count()
    };
    let entries: Vec<_> = verdicts.iter().flatten().map(|done| &done.engines[..]).collect();
    let compared = engines.iter().filter(|_| engines.len() > 1);
    let compared: Vec<_> = compared.map(|engine| Totals::of(engine, &entries)).collect();
    let met = KINDS.into_iter().filter(|kind| total(kind) > 0);
    let answer = met.map(|kind| format!("{} {kind}", total(kind))).collect::<Vec<_>>().join(", ")
        + "\n"
        + &if compared.is_empty() { String::new() } else { Totals::table(&compared) };
    let printed = print(&if arguments.json {
        let totals: BTreeMap<_, _> = KINDS.into_iter().map(|kind| (kind, total(kind))).collect();
        let mut json = serde_json::json!({ "version": JSON_VERSION, "rows": verdicts.len(), "totals": totals });
        if !compared.is_empty() {
            json["engines"] = serde_json::json!(compared);
        }
        format!("{json}\n")
    } else {
        answer.clone()
    });

    let (asserts, output) = (arguments.reading.asserts, arguments.output.display());
    let mut lines = vec![format!(
        "The assertions were read as the {asserts} condition. The results are in {output}."
    )];
    for name in engines.iter().filter(|name| !crate::engines::is_own(name)) {
        lines.push(format!("Each `unsat` of {name} is its word, which nnprove has not checked. The results say how the network was rewritten for it."));
    }
    if total("pending") > 0 {
        lines.push("The batch was interrupted. Run the same command again to resume.".to_owned());
    }
    if total("error") > 0 {
        lines.push(
            "Some rows were refused. To retry one, delete its line from the results.".to_owned(),
        );
    }
    let summary = lines.join("\n");
    let reported = report.map(|report| {
        let all = rows.iter().zip(verdicts).flat_map(|(row, done)| attempts(row, done.as_ref()));
        let guarantee =
            "An `unsat` of nnprove's own is a proof, and a `sat` has a witness that was replayed.";
        report.write(Page {
            title: "Batch",
            meaning: None,
            question: format!("Which properties in {} hold?", arguments.instances.display()),
            answer,
            guarantee: format!("{guarantee}\n{summary}"),
            figures: figures(&all.collect::<Vec<_>>()),
        })
    });
    printed?;
    note(&summary);
    reported.transpose()?;
    Ok(if total("error") > 0 { REFUSED } else { ANSWERED })
}
