//! Networks so deep that `f64` bounds fail even at one point, when few inputs are free.
//!
//! Only `Problem::forms_refute` can prove these. Witnesses are sought one point at a time on the
//! source graph, since the attack's batches and plans would take gigabytes.

use nnprove_core::eval::Native;
use nnprove_core::{AtomId, Budget, Case, Op, Outcome, Problem, Reason, Stop, Variable, exact};

use crate::findings::Findings;
use crate::portfolio::{MOST_NEURONS_IN_BASIS, free_inputs};

/// More free inputs than this would leave too few generators for the ReLUs.
const FEW_INPUTS: usize = 32;

/// After trying both ends of each input, the attack goes on for about this many operations.
const ATTACK_OPERATIONS: usize = 20_000_000_000;

/// The outcome, unless the problem is one for the searches.
pub(crate) fn solve(problem: &Problem, budget: &Budget) -> Option<Outcome> {
    let (cases, findings) = (problem.cases(), Findings::default());
    let suits =
        |case: &Case| free_inputs(case) <= FEW_INPUTS && case.unbounded_inputs().next().is_none();
    if cases.is_empty() || problem.is_float() || !problem.is_deep() || !cases.iter().all(suits) {
        return None;
    }
    let reason = match settle(problem, budget, &findings) {
        Ok(Progress::Settled) => None,
        Ok(Progress::Stuck) => Some(Reason::Loose),
        Ok(Progress::Declined) => return None,
        Err(stop) => Some(Reason::Stopped(stop)),
    };
    Some(findings.conclude(reason, budget.progress.read()))
}

enum Progress {
    /// There is a witness, or every case is refuted.
    Settled,
    Stuck,
    /// The searches stand a chance.
    Declined,
}

fn settle(problem: &Problem, budget: &Budget, findings: &Findings) -> Result<Progress, Stop> {
    // Input splitting substitutes through a small network, so depth costs it no precision.
    let activations = problem.graph().nodes().iter().filter(|n| matches!(n.op, Op::Activation(_)));
    let is_small = activations.map(|node| node.size()).sum::<usize>() <= MOST_NEURONS_IN_BASIS;
    let (cases, mut precision, mut is_open) = (problem.cases(), None, false);
    for case in cases {
        let point = case.region.iter().map(|side| side.middle()).collect();
        let mut walk = Walk { problem, case, budget, findings, point, margin: f64::MAX };
        walk.try_point()?;
        if findings.suffice_after(0) {
            return Ok(Progress::Settled);
        }
        precision = precision.or_else(|| problem.precision_needed(&walk.point));
        let Some(precision) = precision else { return Ok(Progress::Declined) };
        if !findings.has_witness()
            && !problem.forms_refute(case, precision, budget)?.contains(&false)
        {
            // A search that may take over counts its share from nothing.
            budget.progress.add(1, if is_small { 0.0 } else { 1.0 / cases.len() as f64 });
            continue;
        } else if is_small && !findings.has_witness() {
            return Ok(Progress::Declined);
        }
        is_open = true;
        walk.descend()?;
        if findings.has_witness() {
            return Ok(Progress::Settled);
        }
    }
    if is_open {
        return budget.check().map(|()| Progress::Stuck);
    }
    budget.progress.raise(1.0);
    Ok(Progress::Settled)
}

/// A search for a witness that moves one input at a time.
struct Walk<'a> {
    problem: &'a Problem,
    case: &'a Case,
    budget: &'a Budget,
    findings: &'a Findings,
    point: Vec<f64>,
    /// How far the condition is from holding at the best point so far.
    margin: f64,
}

impl Walk<'_> {
    /// Whether the point is the best so far. If so, and it looks like a witness, it is replayed.
    fn try_point(&mut self) -> Result<bool, Stop> {
        let Self { problem, case, budget, .. } = *self;
        budget.check()?;
        let values =
            problem.graph().evaluate(&mut Native::Documented, &self.point, problem.observed());
        let side = |id: AtomId| {
            let atom = problem.formula().atom(id);
            let term = |(v, factor): &(Variable, _)| values.get(*v) * exact::nearest(factor);
            // A point at which the network is undefined is no witness.
            (exact::nearest(&atom.constant) + atom.terms.iter().map(term).sum::<f64>())
                .min(f64::MAX)
        };
        let margin =
            case.disjuncts.iter().map(|d| d.deciding_atom(&side).0).fold(f64::MAX, f64::min);
        let is_better = margin < self.margin;
        // A replay is slow, so after one that failed only a much better point gets another.
        if margin <= 0.0 && margin < 2.0 * self.margin {
            self.findings.replay(problem, case, &self.point, budget);
        }
        self.margin = self.margin.min(margin);
        Ok(is_better)
    }

    /// Tries both ends of each free input, then random values, until there is a witness.
    fn descend(&mut self) -> Result<(), Stop> {
        let sides = self.case.representable.iter().enumerate();
        let free: Vec<_> = sides.filter(|(_, side)| side.lower < side.upper).collect();
        let more = (ATTACK_OPERATIONS / self.problem.graph().operation_count().max(1)).min(200);
        let mut rng = fastrand::Rng::with_seed(self.budget.seed);
        for (step, &(input, side)) in free.iter().cycle().take(2 * free.len() + more).enumerate() {
            if self.findings.has_witness() {
                break;
            }
            let share = if step < 2 * free.len() { (step / free.len()) as f64 } else { rng.f64() };
            let value = side.lower * (1.0 - share) + side.upper * share;
            let before = std::mem::replace(&mut self.point[input], value);
            if !self.try_point()? {
                self.point[input] = before;
            }
        }
        Ok(())
    }
}
