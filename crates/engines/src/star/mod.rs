//! Star reachability, after Ivashchenko, Choi, Nguyen and Tran (FormaliSE 2023).
//!
//! The box goes through the network as a star, with one variable for each neuron that stays
//! undecided. `star-approx` asks an LP whether that one star meets the unsafe condition.
//! `star-exact` splits it at those neurons, depth first, and drops each part whose own
//! approximation is safe. What is left in the end are exact stars.
//!
//! `star-exact` accepts affine maps, Relu, maxima and steps, and is complete for them up to
//! rounding. `star-approx` also accepts any activation that is defined everywhere. The `unsat` of
//! both holds over the reals, and their witnesses are replayed.

mod gather;
mod proof;
mod reach;
mod search;
mod witness;

use std::sync::{Arc, OnceLock};

use nnprove_boolean::is_binary;
use nnprove_check::Sink;
use nnprove_core::{
    Atom, AtomId, Budget, Case, Conjunction, Interval, NodeId, Outcome, Problem, Reason, Stop,
    Verdict,
};
use nnprove_star::{
    Condition, Effort, Lost, Needs, OpenStar, Origin, Pass, Relaxation, Row, obstacle,
};

pub use self::reach::{Reachable, ReachableSets, reach_approx, reach_exact, reach_sampled};
use self::search::{Searcher, Task};
use crate::Engine;
use crate::driver::{self, Halt};
use crate::portfolio::Strategy;
use crate::proof::{Proof, network};
use crate::run::{Meter, Run};
use crate::sign::{PatternProof, SignSearch};

/// The star engines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StarEngine {
    /// Splits until each star is safe or exact.
    Exact,
    /// One star for each case, with this in place of each undecided step.
    Approx(Relaxation),
}

impl Engine for StarEngine {
    fn name(&self) -> &'static str {
        if *self == Self::Exact { "star-exact" } else { "star-approx" }
    }

    fn accepts(&self) -> &'static str {
        match self {
            Self::Exact => "Piecewise-linear networks, with Sign and max-pooling.",
            Self::Approx(_) => "Networks without products of computed values. It may not decide.",
        }
    }

    fn refusal(&self, problem: &Problem) -> Option<String> {
        if problem.is_float() {
            return Some(format!("the engine {} knows real arithmetic alone", self.name()));
        }
        let atoms = problem.cases().iter().flat_map(mentioned).map(|id| problem.formula().atom(id));
        let mut targets: Vec<_> =
            atoms.flat_map(|atom| &atom.terms).map(|term| term.0.node).collect();
        // Comparing logits may pass over a function that can leave its domain, which still counts.
        let (graph, parsed) = (problem.graph(), &problem.formula().atoms);
        let named: Vec<_> =
            parsed.iter().flat_map(|atom| &atom.terms).map(|term| term.0.node).collect();
        let used = (0..).map(NodeId).zip(graph.nodes()).zip(graph.uses(&named)).filter(|n| n.1 > 0);
        targets.extend(used.filter_map(|((id, node), _)| {
            (node.is_partial() && graph.node(*node.operands.last()?).varies).then_some(id)
        }));
        let (needs, fault) = match self {
            Self::Exact => (Needs::Pieces, "needs a network of linear pieces, and cannot split"),
            Self::Approx(_) => (Needs::Hulls, "has no relaxation for"),
        };
        let obstacle = obstacle(problem.real_graph(), &targets, needs)?;
        Some(format!("the engine {} {fault} {obstacle}", self.name()))
    }

    fn can_record_proof(&self, problem: &Problem) -> bool {
        *self == Self::Exact && nnprove_check::obstacle(problem).is_none()
    }

    fn solve(&self, problem: &Problem, budget: &Budget, proof: Option<&dyn Sink>) -> Outcome {
        let network = Arc::new(network(problem, proof));
        let (mut run, meter) = (Run::new(problem, &network, budget), Meter::default());
        (run.attacks, run.proof) = (false, Proof::new(proof, problem, &network));
        if let Some(outcome) = (*self == Self::Exact).then(|| by_patterns(&run)).flatten() {
            return outcome;
        }
        let roots = (0..problem.cases().len()).map(Task::Case).collect();
        let finished = driver::run(roots, budget, |_| Searcher::new(*self, &run, &meter));
        let (reason, open) = match finished.halt {
            None if run.proof.is_recorded()
                && meter.left_open.get().is_some()
                && run.refutes_all(&Vec::from_iter(0..problem.cases().len())) =>
            {
                (None, None)
            }
            None => (meter.left_open.get().cloned(), meter.part_left_open()),
            Some(halt) => {
                // With a witness in hand, the reason is never shown.
                let stop = if let Halt::Stopped(stop) = halt { stop } else { Stop::Cancelled };
                (Some(Reason::Stopped(stop)), search::worst_part(problem, &finished.frontier))
            }
        };
        let mut outcome = run.findings.conclude(reason, budget.progress.read());
        outcome.open = open.filter(|_| matches!(outcome.verdict, Verdict::Undecided(_)));
        outcome
    }
}

/// Past the first Sign layer of a binary network each exact star is one point, so a search over that
/// layer's patterns covers them all. `None` if the network is of another kind, or that search gives up.
fn by_patterns(run: &Run) -> Option<Outcome> {
    let cases = run.problem.cases();
    let is_bounded = cases.iter().all(|case| case.unbounded_inputs().next().is_none());
    (is_bounded && is_binary(run.problem)).then_some(())?;
    let cases = Vec::from_iter(0..cases.len());
    let outcome = to_the_end(run, SignSearch::new(run, &cases))?;
    match outcome.verdict == Verdict::Unsat && run.proof.is_recorded() {
        true => to_the_end(run, PatternProof::new(run, &cases)),
        false => Some(outcome),
    }
}

fn to_the_end(run: &Run, mut search: impl Strategy) -> Option<Outcome> {
    search.meter().pause_at(u64::MAX);
    let reason = match search.advance() {
        Some(Halt::Stopped(stop)) => Some(Reason::Stopped(stop)),
        _ if search.meter().left_open.get().is_some() && !run.findings.has_witness() => {
            return None;
        }
        _ => None,
    };
    let mut outcome = run.findings.conclude(reason, run.budget.progress.read());
    outcome.open = search.worst_part().filter(|_| matches!(outcome.verdict, Verdict::Undecided(_)));
    Some(outcome)
}

/// The atoms of a case's disjuncts, in order.
fn mentioned(case: &Case) -> Vec<AtomId> {
    let mut ids = Vec::new();
    case.disjuncts.iter().for_each(|disjunct| disjunct.for_each_atom(&mut |id| ids.push(id)));
    ids.sort_unstable();
    ids.dedup();
    ids
}

/// The star of one case. Its outputs are the left sides of `atoms`, and then whatever else was asked.
struct Root {
    star: OpenStar,
    atoms: Vec<AtomId>,
    narrowed: OnceLock<Result<Box<Root>, Lost>>,
}

impl Root {
    fn new(
        problem: &Problem,
        region: &[Interval],
        (atoms, others): (Vec<AtomId>, &[Atom]),
        pass: Pass,
    ) -> Result<Self, Lost> {
        let sides: Vec<_> =
            atoms.iter().map(|&id| problem.formula().atom(id)).chain(others).collect();
        // The full LP is worth its price only once the cheaper ranges have proved too loose.
        let effort = if pass.effort == Effort::Full { Effort::Inputs } else { pass.effort };
        let star = Pass { effort, ..pass }.lower(problem.real_graph(), region, &sides)?;
        Ok(Self { star, atoms, narrowed: OnceLock::new() })
    }

    /// The same star after a pass with full LPs, which all disjuncts share.
    fn narrowed(&self, pass: Pass) -> Result<&Self, Lost> {
        let narrow = || {
            let star = Pass { effort: Effort::Full, ..pass }.settle(self.star.clone())?;
            Ok(Box::new(Self { star, atoms: self.atoms.clone(), narrowed: OnceLock::new() }))
        };
        self.narrowed.get_or_init(narrow).as_deref().map_err(|lost| *lost)
    }

    fn condition(&self, problem: &Problem, conjunction: &Conjunction) -> Condition {
        Condition::of(conjunction, &|id| Row {
            form: self.star.outputs[self.atoms.partition_point(|&other| other < id)].clone(),
            is_strict: problem.formula().atom(id).relation.is_strict(),
            is_goal: true,
            origin: Origin::Atom(id),
        })
    }

    /// The part of the star that meets a condition, not yet settled, with the other outputs alone.
    fn meeting(&self, condition: Condition) -> OpenStar {
        self.star.with(condition, self.star.outputs[self.atoms.len()..].to_vec())
    }
}
