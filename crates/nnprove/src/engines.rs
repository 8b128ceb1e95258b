//! Picks an engine and runs it.

use std::time::{Duration, Instant};

use nnprove_core::{Budget, Formula, Outcome, Reason, Verdict, Warning};
use nnprove_engines::{Engine, Frontier, REGISTRY, Search, cancelled_may_overflow};

use crate::{Answer, Error, Options, Problem, arithmetic, cluster, open_part, outside};

/// Decides whether some input in the region meets the unsafe condition.
///
/// It fails only if the options name an engine that does not exist or that refuses the problem, or
/// another verifier that is missing or breaks down.
pub fn verify(problem: &Problem, options: &Options) -> Result<Answer, Error> {
    if is_own(name(options)) || options.cluster.is_some() {
        return verify_from(problem, options, None);
    }
    problem.demand_condition()?;
    options.exclude_gpu("another verifier")?;
    let real = problem.over_reals();
    let problem = real.as_ref().unwrap_or(problem);
    let mut answer = about(problem, outside::verify(problem, options)?);
    let caveat = format!("`{}` knows no floats, so this answer is about the reals", name(options));
    answer.warnings.extend(real.is_some().then_some(caveat));
    Ok(answer)
}

/// With our own engines alone, for the results that are built on proofs.
pub(crate) fn prove(problem: &Problem, options: &Options) -> Result<Answer, Error> {
    verify_from(problem, options, None)
}

/// It goes on from a `frontier`, and leaves there what is still open.
pub(crate) fn verify_from(
    problem: &Problem,
    options: &Options,
    frontier: Option<&mut Frontier>,
) -> Result<Answer, Error> {
    let start = Instant::now();
    let (engine, budget) = (accepting(problem, options)?, options.budget(start));
    let (outcome, warning) = match (frontier, &options.cluster) {
        _ if problem.inner.cases().is_empty() => (Outcome::from(Verdict::Unsat), None),
        (Some(frontier), _) => (engine.resume(&problem.inner, &budget, frontier), None),
        (None, Some(own)) => cluster::solve(own, &problem.inner, engine.name(), &budget)?,
        (None, None) => (engine.solve(&problem.inner, &budget, None), None),
    };
    let mut answer = answer(problem, outcome, engine.name(), &budget);
    answer.warnings.extend(warning);
    answer.elapsed = start.elapsed();
    Ok(answer)
}

/// The engine that the options name, unless it refuses the problem.
pub(crate) fn accepting(
    problem: &Problem,
    options: &Options,
) -> Result<&'static dyn Engine, Error> {
    problem.demand_condition()?;
    arithmetic::demand_no_grid(Some(problem.arithmetic), problem.grid.as_ref())?;
    if let Some(obstacle) = problem.inner.float_obstacle() {
        let cause = format!("{obstacle}, which float arithmetic does not follow");
        return Err(Error::inexpressible(&cause, "ask for --arithmetic real"));
    }
    let engine = find(options)?;
    if !engine.can_use_gpu() {
        options.exclude_gpu(&format!("the engine {}", engine.name()))?;
    }
    options.prepare_gpu(problem)?;
    if let Some(refusal) = engine.refusal(&problem.inner) {
        let others = REGISTRY.iter().filter(|other| other.refusal(&problem.inner).is_none());
        let names: Vec<_> = others.map(|other| other.name()).collect();
        let remedy = format!("choose an engine that accepts it: {}", names.join(", "));
        return Err(Error::inexpressible(&refusal, &remedy));
    }
    Ok(engine)
}

/// The answer for an outcome of one of our engines, but for the time that it took.
pub(crate) fn answer(
    problem: &Problem,
    mut outcome: Outcome,
    engine: &str,
    budget: &Budget,
) -> Answer {
    if outcome.verdict == Verdict::Unsat {
        let doubt = match cancelled_may_overflow(&problem.inner, budget) {
            Ok(may_overflow) => may_overflow.then_some(Reason::FloatOverflow),
            Err(stop) => Some(Reason::Stopped(stop)),
        };
        if let Some(reason) = doubt {
            (outcome.verdict, outcome.statistics.proved_share) = (Verdict::Undecided(reason), 0.0);
        }
    }
    if outcome.verdict == Verdict::Unsat {
        outcome.statistics.proved_share = 1.0;
        if is_vacuous(problem, budget) {
            outcome.warnings.push(Warning::Vacuous);
        }
    }
    let open = outcome.open.as_ref().map(|part| open_part::describe(&problem.inner, part));
    let mut answer = Answer::new(outcome, engine, problem.asserts, Duration::ZERO);
    (answer.open, answer.gpu) = (open, budget.device.used());
    answer.warnings.extend(answer.gpu.warnings.clone());
    about(problem, answer)
}

/// Adds how the problem was read.
fn about(problem: &Problem, mut answer: Answer) -> Answer {
    (answer.ball, answer.is_existential) = (problem.ball.clone(), problem.origin.is_existential);
    answer.units = problem.origin.units.clone().filter(|_| problem.ball.is_none());
    (answer.grid, answer.arithmetic) = (problem.grid.clone(), problem.arithmetic);
    answer.witness = answer.witness.take().map(|witness| witness.of_query(problem));
    if answer.witness().is_none() {
        answer.warnings.extend(problem.warnings.clone());
    }
    answer
}

pub(crate) fn name(options: &Options) -> &str {
    options.engine.as_deref().unwrap_or("auto")
}

pub(crate) fn is_own(name: &str) -> bool {
    name == "sat" || REGISTRY.iter().any(|engine| engine.name() == name)
}

pub(crate) fn find(options: &Options) -> Result<&'static dyn Engine, Error> {
    let name = name(options);
    REGISTRY.iter().copied().find(|engine| engine.name() == name).ok_or_else(|| {
        if name == "sat" {
            return Error::request(
                "the engine `sat` is for binary inputs",
                "use `verify` with --center and --radius, or choose another engine",
            );
        }
        outside::find(name, options).err().unwrap_or_else(|| {
            if options.cluster.is_some() {
                return cluster::refusal(&format!("another verifier, such as `{name}`,"));
            }
            Error::request(
                &format!("this needs nnprove's own proofs, and `{name}` is another verifier"),
                "choose one of nnprove's engines; the others answer one `verify`, or a `batch`",
            )
        })
    })
}

/// Where networks share their nodes, a condition on them can cancel. That is a proof like any other.
fn is_vacuous(problem: &Problem, budget: &Budget) -> bool {
    let (whole, origin) = (&problem.inner, &problem.origin);
    let region = || Formula { atoms: whole.formula().atoms.clone(), root: problem.region() };
    region_is_empty(whole, budget)
        && (origin.composed.is_none() || region_is_empty(&whole.with_formula(region()), budget))
}

fn region_is_empty(problem: &nnprove_core::Problem, budget: &Budget) -> bool {
    let (progress, device) = (Default::default(), Budget::default().device);
    let budget = Budget { progress, device, threads: 1, ..budget.clone() };
    problem.region_alone().map_or(problem.cases().is_empty(), |region| {
        Search::InputSplit.solve(&region, &budget, None).verdict == Verdict::Unsat
    })
}
