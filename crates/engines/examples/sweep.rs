//! Runs a table of robustness questions with known verdicts, in one process.
//!
//! `sweep NETWORK TABLE.csv [--engine NAME] [--rows N] [--timeout SECONDS]`
//!
//! The table has the columns `image`, `label`, `runner_up`, `delta`, `verdict_runner_up` and
//! `verdict_any`. An image is a path relative to the table. Its box reaches `delta / 256` either
//! way within [0, 1], with ends rounded to float32, and a tie is a violation.
//!
//! By default this compares the hull of `star-approx` with the plain box. With `--engine` it times
//! that engine on one thread, from the finished formula to the verdict.

use std::error::Error;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nnprove_core::{
    Atom, AtomId, Budget, Conjunction, Formula, Graph, Problem, Rational, Relation, Verdict, exact,
};
use nnprove_engines::{Engine, REGISTRY, StarEngine};
use nnprove_formats::samples::{self, Expected};
use nnprove_formats::{File, onnx};
use nnprove_star::Relaxation;

type Fallible<T> = Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: sweep NETWORK TABLE.csv [--engine NAME] [--rows N] [--timeout SECONDS]";

/// The answers of one engine to one form of the question at one delta.
#[derive(Clone, Default)]
struct Tally {
    asked: usize,
    unsat: usize,
    sat: usize,
}

fn formula(graph: &Graph, image: &[f64], delta: f64, label: usize, rivals: &[usize]) -> Formula {
    let mut atoms = Vec::new();
    let mut at_most_zero = |terms, constant| {
        atoms.push(Atom { terms, constant, relation: Relation::AtMost });
        Conjunction::of(AtomId(atoms.len() as u32 - 1))
    };
    let mut root = Conjunction::default();
    for (input, x) in graph.elements(graph.inputs()).zip(image) {
        for sign in [-1.0, 1.0] {
            let end = f64::from((x + sign * delta / 256.0).clamp(0.0, 1.0) as f32);
            let [factor, constant] =
                [sign, -sign * end].map(|x| exact::from_float(x).unwrap_or_default());
            root.and(at_most_zero(vec![(input, factor)], constant));
        }
    }
    let scores: Vec<_> = graph.elements(graph.outputs()).collect();
    root.and(Conjunction::any(rivals.iter().map(|&rival| {
        let terms = vec![(scores[label], Rational::ONE), (scores[rival], Rational::NEG_ONE)];
        at_most_zero(terms, Rational::ZERO)
    })));
    Formula { atoms, root }
}

fn run(words: &[String]) -> Fallible<bool> {
    let [network, table, options @ ..] = words else { return Err(USAGE.into()) };
    let (mut chosen, mut rows, mut timeout) = (None, usize::MAX, Duration::from_secs(10));
    for pair in options.chunks(2) {
        match (pair[0].as_str(), pair.get(1).ok_or(USAGE)?) {
            ("--engine", name) => {
                chosen = Some(*REGISTRY.iter().find(|e| e.name() == name).ok_or("no such engine")?);
            }
            ("--rows", count) => rows = count.parse()?,
            ("--timeout", seconds) => timeout = Duration::try_from_secs_f64(seconds.parse()?)?,
            _ => return Err(USAGE.into()),
        }
    }
    let engines: Vec<(&str, &dyn Engine)> = match chosen {
        Some(engine) => vec![(engine.name(), engine)],
        None => vec![
            ("hull", &StarEngine::Approx(Relaxation::Hull)),
            ("box", &StarEngine::Approx(Relaxation::Box)),
        ],
    };
    let read = |path: &Path| File::read(path).map_err(|error| error.to_string());
    let graph = Arc::new(onnx::read(&read(Path::new(network))?).map_err(|e| e.to_string())?.graph);
    let expected =
        Expected { inputs: graph.input_count(), classes: graph.elements(graph.outputs()).count() };

    let text = std::fs::read_to_string(table)?;
    let mut lines = text.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = lines.next().ok_or("the table is empty")?;
    let (mut tallies, mut times, mut contradictions) =
        (Vec::<(_, Vec<Tally>)>::new(), Vec::new(), 0);
    for (row, number) in lines.take(rows).zip(2..) {
        let field = |name: &str| {
            let value = header.iter().position(|&column| column == name).and_then(|at| row.get(at));
            value.copied().ok_or(format!("line {number} has no `{name}`"))
        };
        let file = read(&Path::new(table).with_file_name(field("image")?))?;
        let image = samples::read(&file, expected).and_then(|image| image.values(0));
        let image: Vec<f64> =
            image.map_err(|e| e.to_string())?.iter().map(exact::nearest).collect();
        let (label, runner_up, delta): (usize, usize, f64) =
            (field("label")?.parse()?, field("runner_up")?.parse()?, field("delta")?.parse()?);
        if image.len() != expected.inputs || label.max(runner_up) >= expected.classes {
            return Err(format!("line {number} does not fit the network").into());
        }
        let others = (0..expected.classes).filter(|&class| class != label).collect();
        for (form, rivals) in [("runner_up", vec![runner_up]), ("any", others)] {
            let at =
                tallies.iter().position(|entry| entry.0 == (form, delta)).unwrap_or_else(|| {
                    tallies.push(((form, delta), vec![Tally::default(); engines.len()]));
                    tallies.len() - 1
                });
            for ((name, engine), tally) in engines.iter().zip(&mut tallies[at].1) {
                let (formula, start) =
                    (formula(&graph, &image, delta, label, &rivals), Instant::now());
                let problem = Problem::new(graph.clone(), formula);
                engine.refusal(&problem).map_or(Ok(()), Err)?;
                let budget = Budget { deadline: start.checked_add(timeout), ..Budget::default() };
                let verdict = engine.solve(&problem, &budget, None).verdict;
                times.push(start.elapsed());
                tally.asked += 1;
                let (count, opposite) = match verdict {
                    Verdict::Sat(_) => (&mut tally.sat, "unsat"),
                    Verdict::Unsat => (&mut tally.unsat, "sat"),
                    Verdict::Undecided(_) => continue,
                };
                *count += 1;
                if field(&format!("verdict_{form}"))? == opposite {
                    println!("CONTRADICTION: line {number}, {form}: {name} denies {opposite}");
                    contradictions += 1;
                }
            }
        }
    }

    tallies.sort_by(|a, b| b.0.0.cmp(a.0.0).then(a.0.1.total_cmp(&b.0.1)));
    for ((form, delta), tallies) in &tallies {
        print!("{form:<9} delta {delta:<5} of {:<4}", tallies[0].asked);
        for ((name, _), Tally { asked, unsat, sat }) in engines.iter().zip(tallies) {
            let share = 100.0 * (unsat + sat) as f64 / *asked as f64;
            print!(" | {name} {share:3.0}% ({unsat:2} unsat, {sat:2} sat)");
        }
        println!();
    }
    println!("{contradictions} contradictions");
    times.sort();
    if let Some(median) = times.get(times.len() / 2).filter(|_| chosen.is_some()) {
        let total: Duration = times.iter().sum();
        println!("{} questions: median {median:.2?}, total {total:.2?}", times.len());
    }
    Ok(contradictions == 0)
}

fn main() -> ExitCode {
    match run(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(agrees) => ExitCode::from(u8::from(!agrees)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}
