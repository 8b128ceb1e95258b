//! Robustness on binary inputs: whether another class wins or ties at some member of a region.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use nnprove_boolean::sat::{self, Encoding, Sat};
use nnprove_boolean::{Classifier, Found, Gate, Literal, Logic, Region};
use nnprove_core::eval::Native;
use nnprove_core::{
    Atom, AtomId, Budget, Conjunction, Formula, Outcome, Problem, Rational, Reason, Relation,
    Replay, Stop, Variable, Verdict, Warning, Witness,
};
use serde_json::json;

use super::{BinaryRegion, classifier, scores, stop_words};
use crate::certificate::binary::certified_search;
use crate::certificate::note_saving;
use crate::robustness::{Ball, Contest};
use crate::{Answer, Asserts, Error, Network, Options};

/// Nanoseconds of exact search before the climb, weights that the climb visits, and nanoseconds of
/// exact search that beat the solver.
const FIRST_WORK: f64 = 2e7;
const CLIMB_WORK: usize = 100_000_000;
const EXACT_WORK: f64 = 3e10;

/// After this many members that fail over the reals alone, the answer is `unknown`.
const MOST_REJECTIONS: usize = 200;

/// Decides whether the label scores above every other class at every member of a region.
///
/// The engine is `auto`, which tries exact counting and a local search first, or `sat` for CaDiCaL alone.
pub fn verify_binary(
    network: &Network,
    region: &BinaryRegion,
    options: &Options,
) -> Result<Answer, Error> {
    verify_with(network, region, None, Encoding::default(), None, options)
}

/// The circuit, with the label and a literal that holds where a rival reaches its score.
struct Question {
    classifier: Classifier,
    label: usize,
    rivals: Vec<usize>,
    fails: Literal,
}

fn question(
    network: &Network,
    region: &BinaryRegion,
    target: Option<usize>,
    budget: &Budget,
) -> Result<Result<Question, Stop>, Error> {
    let mut classifier = match classifier(network, region, budget)? {
        Ok(classifier) => classifier,
        Err(stop) => return Ok(Err(stop)),
    };
    let label = region.label.unwrap_or_else(|| classifier.class_of(&region.inner.centre));
    let rivals = rivals(label, classifier.classes.len(), target)?;
    let fails = classifier.add_failure(label, rivals.iter().copied());
    Ok(Ok(Question { classifier, label, rivals, fails }))
}

/// The classes that must score below the label.
pub(crate) fn rivals(
    label: usize,
    classes: usize,
    target: Option<usize>,
) -> Result<Vec<usize>, Error> {
    let is_rival = |&class: &usize| class != label && target.is_none_or(|target| target == class);
    let rivals: Vec<_> = (0..classes).filter(is_rival).collect();
    if rivals.is_empty() {
        return Err(Error::request(
            &format!("--target: the label is {label}, and there are {classes} classes"),
            "name another class, counting from 0, or leave --target out",
        ));
    }
    Ok(rivals)
}

/// DIMACS text whose solutions are the members at which robustness fails.
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) fn failure_dimacs(
    network: &Network,
    region: &BinaryRegion,
    target: Option<usize>,
    options: &Options,
) -> Result<String, Error> {
    let budget = options.budget(Instant::now());
    let text = question(network, region, target, &budget)?.and_then(|own| {
        sat::circuit_dimacs(&own.classifier.logic, &[own.fails], &region.inner, &budget)
    });
    text.map_err(|stop| Error::request("the DIMACS export was not finished", &stop_words(stop)))
}

pub(crate) fn verify_with(
    network: &Network,
    region: &BinaryRegion,
    target: Option<usize>,
    encoding: Encoding,
    certificate: Option<&Path>,
    options: &Options,
) -> Result<Answer, Error> {
    let start = Instant::now();
    let engine = match options.engine.as_deref() {
        None | Some("auto") => "auto",
        Some("sat") => "sat",
        Some(other) => {
            return Err(Error::request(
                &format!("the engine `{other}` does not take binary inputs"),
                "choose auto or sat",
            ));
        }
    };
    options.exclude_gpu("a question about binary inputs")?;
    let (budget, mut words, mut label) = (options.budget(start), region.sentence(), None);
    let found = match question(network, region, target, &budget)? {
        Err(stop) => Err(stop),
        Ok(question) => {
            let rivals =
                target.map_or("every other".to_owned(), |target| format!("class {target}"));
            words += &format!(
                "\nClass {} must score above {rivals}, and a tie fails.",
                label.insert(question.label)
            );
            let replayed = replayed_problem(network, region, question.label, &question.rivals)?;
            let replay = |member: &[bool]| {
                Witness::replay_within(
                    &replayed,
                    &replayed.cases()[0],
                    &region.coding.decode(member),
                    &budget,
                )
            };
            let search =
                || search(&question, &region.inner, (engine == "auto", encoding), replay, &budget);
            match certificate {
                Some(path) => certified_search((network, region, target), path, search, &budget)?,
                None => search().map(|verdict| (verdict, None)),
            }
        }
    };
    let (verdict, saved) =
        found.unwrap_or_else(|stop| (Verdict::Undecided(Reason::Stopped(stop)), None));
    let mut outcome = Outcome::from(verdict);
    outcome.statistics.proved_share = f64::from(outcome.verdict == Verdict::Unsat);
    match &outcome.verdict {
        Verdict::Sat(witness) if !witness.is_sturdy() => {
            outcome.warnings.push(Warning::FragileWitness)
        }
        Verdict::Unsat
            if !region.inner.clauses.is_empty() && is_empty(&region.inner, &budget) == Ok(true) =>
        {
            outcome.warnings.push(Warning::Vacuous);
        }
        _ => {}
    }
    let mut answer = Answer::new(outcome, engine, Asserts::Unsafe, start.elapsed());
    let json = json!({ "radius": region.inner.radius, "values": region.coding.values(), "label": label, "target": target });
    let contest = match label.zip(answer.witness()) {
        Some((label, _)) => {
            Some(Contest::new(network, label, target, scores_at_centre(network, region)?))
        }
        None => None,
    };
    answer.ball = Some(Arc::new(Ball { words, json, target, contest }));
    saved.into_iter().for_each(|saved| note_saving(&mut answer, saved));
    Ok(answer)
}

fn scores_at_centre(network: &Network, region: &BinaryRegion) -> Result<Vec<f64>, Error> {
    let (node, centre) =
        (super::find_scores(network)?.0, region.coding.decode(&region.inner.centre));
    Ok(network.graph().evaluate(&mut Native::Documented, &centre, &[node]).tensor(node).to_vec())
}

/// It asks the solver, as the clauses may have no diagram of a usable size.
fn is_empty(region: &Region, budget: &Budget) -> Result<bool, Stop> {
    let inputs = region.centre.len();
    let logic = Logic { inputs, gates: vec![Gate { terms: Vec::new(), threshold: 0 }] };
    let always = [Literal::new(inputs, true)];
    let mut solver = Sat::new(&logic, &always, region, Encoding::default(), budget)?;
    Ok(solver.find(&always, region.radius, budget)?.is_none())
}

fn search(
    question: &Question,
    region: &Region,
    (is_auto, encoding): (bool, Encoding),
    replay: impl Fn(&[bool]) -> Replay,
    budget: &Budget,
) -> Result<Verdict, Stop> {
    let (logic, fails) = (&question.classifier.logic, question.fails);
    let mut found = if is_auto {
        nnprove_boolean::find(logic, fails, region, FIRST_WORK, budget)?
    } else {
        Found::TooLong
    };
    if is_auto && found == Found::TooLong {
        if let Some(Replay::Confirmed(witness)) =
            nnprove_boolean::climb(logic, fails, region, CLIMB_WORK, budget)
                .map(|member| replay(&member))
        {
            return Ok(Verdict::Sat(witness));
        }
        found = nnprove_boolean::find(logic, fails, region, EXACT_WORK, budget)?;
    }
    match found {
        Found::Nothing => return Ok(Verdict::Unsat),
        Found::Nearest(member) if let Replay::Confirmed(witness) = replay(&member) => {
            return Ok(Verdict::Sat(witness));
        }
        Found::Nearest(_) | Found::TooLong => {}
    }
    let (mut solver, mut verdict) =
        (Sat::new(logic, &[fails], region, encoding, budget)?, Verdict::Unsat);
    for _ in 0..MOST_REJECTIONS {
        let Some(member) = solver.find(&[fails], region.radius, budget)? else { break };
        verdict = Verdict::Undecided(match replay(&member) {
            Replay::Confirmed(witness) => return Ok(Verdict::Sat(witness)),
            Replay::RealOnly(point) => Reason::RealOnly(point),
            Replay::FloatOnly(point) => Reason::Tie(point),
            Replay::Rejected => Reason::Tie(member.iter().map(|&bit| f64::from(bit)).collect()),
        });
        solver.exclude(&member);
    }
    Ok(verdict)
}

/// The condition that a witness is replayed against. Its members come from the region.
pub(crate) fn replayed_problem(
    network: &Network,
    region: &BinaryRegion,
    label: usize,
    rivals: &[usize],
) -> Result<Problem, Error> {
    let (graph, node) = (network.graph(), scores(network, region)?.0);
    let (low, mut atoms, mut root) =
        (region.coding.values()[0] as i32, Vec::new(), Conjunction::default());
    let mut at_most_zero = |terms: Vec<(Variable, i32)>, constant: i64| {
        let terms = terms
            .into_iter()
            .map(|(variable, factor)| (variable, Rational::from(factor)))
            .collect();
        atoms.push(Atom { terms, constant: constant.into(), relation: Relation::AtMost });
        Conjunction::of(AtomId(atoms.len() as u32 - 1))
    };
    let (mut distance, mut excess) = (Vec::new(), -i64::from(1 - low) * region.inner.radius as i64);
    for (input, &is_high) in graph.elements(graph.inputs()).zip(&region.inner.centre) {
        root.and(at_most_zero(vec![(input, -1)], low.into()));
        root.and(at_most_zero(vec![(input, 1)], -1));
        distance.push((input, if is_high { -1 } else { 1 }));
        excess += i64::from(if is_high { 1 } else { -low });
    }
    root.and(at_most_zero(distance, excess));
    let score = |class: usize| Variable { node, element: class as u32 };
    root.and(Conjunction::any(
        rivals.iter().map(|&rival| at_most_zero(vec![(score(label), 1), (score(rival), -1)], 0)),
    ));
    Ok(Problem::new(Arc::clone(&network.graph), Formula { atoms, root }))
}
