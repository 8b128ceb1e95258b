//! The engines that prove: input splitting, neuron splitting, and `auto`, which interleaves both.
//!
//! `auto` favours input splitting where few inputs are free and neuron splitting elsewhere. Where
//! either might win, the other gets a small share of the work, and the lead if it proves more.

use std::sync::Arc;

use nnprove_boolean::is_binary;
use nnprove_bounds::IntervalBounds;
use nnprove_bounds::gpu::MOST_AXES;
use nnprove_check::Sink;
use nnprove_core::{
    Budget, Case, OpenPart, Outcome, Problem, Reason, Statistics, Stop, Verdict, Warning,
    violates_in_floats,
};

use crate::Engine;
use crate::attack::attack_cases;
use crate::driver::Halt;
use crate::exact::{Effort, Settled, overflowing_cases};
use crate::frontier::Frontier;
use crate::input_split::{InputSearch, TILED_INPUTS};
use crate::neuron_split::NeuronSearch;
use crate::proof::{self, Proof};
use crate::run::{MILLISECOND, Meter, Run};
use crate::sign::{PatternProof, SignSearch};

/// The rounds of attack for all the cases together that no search can cover.
const LAST_ROUNDS: u32 = 400;

/// Input splitting leads up to this many free inputs, and takes part up to that many.
pub(crate) const FEW_INPUTS: usize = 12;
const SOME_INPUTS: usize = 40;

/// Input splitting keeps a triangle of the unstable neurons, which is too slow beyond this many.
pub(crate) const MOST_NEURONS_IN_BASIS: usize = 6000;

/// The leader works this long alone, and then this many times as much as the other.
const HEAD_START: u64 = 400 * MILLISECOND;
const LEAD: u64 = 6;

/// While it has proved nothing, it works only this long alone, and then as much as the other.
const FIRST_TURN: u64 = 50 * MILLISECOND;

/// A proved share up to this is only the rounding of the shares that are open.
const ROUNDING: f64 = 1e-9;

/// A search that can pause and go on.
pub(crate) trait Strategy {
    /// Goes on until its meter says to pause. `None` once nothing is left to search.
    fn advance(&mut self) -> Option<Halt>;

    fn meter(&self) -> &Meter;

    /// Whether it may settle a tie that another strategy has given up on.
    fn decides_ties(&self) -> bool {
        false
    }

    /// The open subproblem that is furthest from a proof.
    fn worst_part(&self) -> Option<OpenPart>;

    /// Replaces its own part of `frontier`. Its meter must have left nothing open.
    fn save(&self, frontier: &mut Frontier);
}

/// Branch and bound. Its `unsat` holds in the problem's arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Search {
    /// Both ways of splitting as they suit the problem, with the attack alongside.
    Auto,
    /// Input splitting alone. Witnesses come from its LP.
    InputSplit,
    /// Neuron splitting, with the attack alongside.
    NeuronSplit,
}

impl Engine for Search {
    fn name(&self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::InputSplit => "input-split",
            Self::NeuronSplit => "neuron-split",
        }
    }

    fn accepts(&self) -> &'static str {
        match self {
            Self::Auto => "Any problem. It never calls another verifier.",
            Self::InputSplit => "Any problem. It suits few free inputs.",
            Self::NeuronSplit => "Any problem. It suits many free inputs.",
        }
    }

    fn refusal(&self, problem: &Problem) -> Option<String> {
        problem.float_obstacle()
    }

    fn can_use_gpu(&self) -> bool {
        true
    }

    fn can_record_proof(&self, problem: &Problem) -> bool {
        nnprove_check::obstacle(problem).is_none()
    }

    fn solve(&self, problem: &Problem, budget: &Budget, proof: Option<&dyn Sink>) -> Outcome {
        self.run(problem, budget, proof, None, *self != Self::InputSplit)
    }

    fn resume(&self, problem: &Problem, budget: &Budget, frontier: &mut Frontier) -> Outcome {
        self.run(problem, budget, None, Some(frontier), *self != Self::InputSplit)
    }
}

impl Search {
    pub(crate) fn run(
        &self,
        problem: &Problem,
        budget: &Budget,
        proof: Option<&dyn Sink>,
        frontier: Option<&mut Frontier>,
        attacks: bool,
    ) -> Outcome {
        if *self == Self::Auto
            && proof.is_none()
            && let Some(outcome) = crate::deep::solve(problem, budget)
        {
            return outcome;
        }
        // The Sign search records nothing, so its `unsat` is proved again, pattern by pattern.
        if *self == Self::Auto && proof.is_some() && is_binary(problem) {
            let outcome = self.run(problem, budget, None, None, attacks);
            if outcome.verdict != Verdict::Unsat {
                return outcome;
            }
        }
        let (network, cases) =
            (Arc::new(proof::network(problem, proof).offloading(budget)), problem.cases());
        let mut run = Run::new(problem, &network, budget);
        (run.attacks, run.proof) = (attacks, Proof::new(proof, problem, &network));
        let may_overflow = match overflowing_cases(problem, budget) {
            Ok(flags) => flags,
            Err(stop) => return Verdict::Undecided(Reason::Stopped(stop)).into(),
        };
        let (bounded, mut unbounded): (Vec<_>, Vec<_>) = (0..cases.len()).partition(|&case| {
            cases[case].unbounded_inputs().next().is_none() && !may_overflow[case]
        });
        unbounded.retain(|&case| {
            let is_open = |&d: &u32| {
                !run.intervals_refute(case, d)
                    && (run.findings.has_witness()
                        || run.settle_whole(case, d, Effort::Last, 0) != Settled::Refuted)
            };
            // One that stays open must not hide a witness of another.
            (0..cases[case].disjuncts.len() as u32).filter(is_open).count() > 0
        });

        let saved = frontier.as_deref().cloned().unwrap_or_default();
        let by_inputs = || Box::new(InputSearch::new(&run, &bounded, &saved)) as Box<dyn Strategy>;
        let by_neurons =
            || Box::new(NeuronSearch::new(&run, &bounded, &saved)) as Box<dyn Strategy>;
        let free = bounded.iter().map(|&case| free_inputs(&cases[case])).max().unwrap_or(0);
        if free > MOST_AXES || *self == Self::NeuronSplit {
            budget
                .device
                .explain(&format!("it splits up to {MOST_AXES} free inputs, and no neurons"));
        }
        let tiling = if free <= TILED_INPUTS { 5 } else { 1 };
        let is_small = network.nonlinear_count() <= tiling * MOST_NEURONS_IN_BASIS
            || free <= FEW_INPUTS && undecided_neurons(&run, &bounded) <= MOST_NEURONS_IN_BASIS;
        let (strategies, reserves) = match self {
            Self::InputSplit => (vec![by_inputs()], vec![]),
            Self::NeuronSplit => (vec![by_neurons()], vec![]),
            Self::Auto if is_binary(problem) && proof.is_some() => {
                let by_patterns = Box::new(PatternProof::new(&run, &bounded)) as Box<dyn Strategy>;
                (vec![by_patterns, by_neurons()], vec![by_inputs()])
            }
            Self::Auto if is_binary(problem) => {
                let by_signs = Box::new(SignSearch::new(&run, &bounded)) as Box<dyn Strategy>;
                let beside = (free <= FEW_INPUTS && is_small).then(by_inputs);
                let last = beside.is_none().then(by_inputs);
                let strategies = [by_signs].into_iter().chain(beside).collect();
                (strategies, last.into_iter().chain([by_neurons()]).collect())
            }
            Self::Auto if free <= TILED_INPUTS && is_small => {
                (vec![by_inputs()], vec![by_neurons()])
            }
            // Input splitting alone bounds the differences between twins.
            Self::Auto if (free <= FEW_INPUTS || network.has_twins()) && is_small => {
                (vec![by_inputs(), by_neurons()], vec![])
            }
            Self::Auto if free <= SOME_INPUTS => (vec![by_neurons(), by_inputs()], vec![]),
            Self::Auto => (vec![by_neurons()], vec![by_inputs()]),
        };
        let mut stop =
            attack_cases(&run, &unbounded, LAST_ROUNDS.div_ceil(unbounded.len().max(1) as u32));
        let mut ending = Ending { reason: None, open: None };
        if stop.is_none() && !run.findings.suffice_after(0) {
            // Input splitting cannot pause within a box, which may be long on a large network.
            let first_turn = if is_small { FIRST_TURN } else { HEAD_START };
            ending = interleave(&run, [strategies, reserves], first_turn, frontier);
        }
        if matches!(ending.reason, Some(Reason::Tie(_) | Reason::Loose))
            && run.refutes_all(&bounded)
        {
            ending = Ending { reason: None, open: None };
        }
        if let Some(Reason::Domain(_) | Reason::Overflow) =
            ending.reason.as_ref().filter(|_| run.attacks)
        {
            stop = attack_cases(&run, &bounded, LAST_ROUNDS.div_ceil(8 * bounded.len() as u32));
        }
        let lacks_bounds = unbounded.first().map(|&case| {
            let inputs: Vec<_> = cases[case].unbounded_inputs().collect();
            if inputs.is_empty() { Reason::FloatOverflow } else { Reason::Unbounded(inputs) }
        });
        let reason = match (ending.reason.or(lacks_bounds), budget.check()) {
            // With more time, exact arithmetic might have settled these.
            (Some(Reason::Tie(_) | Reason::Overflow), Err(stop)) => Some(Reason::Stopped(stop)),
            (reason, _) => reason.or(stop.map(Reason::Stopped)),
        };
        let bound = ending.open.as_ref().map(|open| open.bound).filter(|bound| bound.is_finite());
        let mut outcome =
            run.findings.conclude(reason, Statistics { bound, ..budget.progress.read() });
        outcome.open = ending.open.filter(|_| matches!(outcome.verdict, Verdict::Undecided(_)));
        if let (Verdict::Unsat, Some(case), []) =
            (&outcome.verdict, cases.first(), &outcome.warnings[..])
            && !problem.is_float()
        {
            // One evaluation is enough to catch a model whose floats are far from its reals.
            let centre: Vec<f64> = case.region.iter().map(|side| side.middle()).collect();
            outcome
                .warnings
                .extend(violates_in_floats(problem, case, &centre).map(Warning::FloatOnly));
        }
        outcome
    }
}

/// The number of inputs that a case leaves room to vary.
pub(crate) fn free_inputs(case: &Case) -> usize {
    case.region.iter().filter(|side| side.upper > side.lower.next_up()).count()
}

/// The neurons that intervals leave undecided in the widest of the cases with the most free inputs.
fn undecided_neurons(run: &Run, cases: &[usize]) -> usize {
    let cases = cases.iter().map(|&case| &run.problem.cases()[case]);
    let width = |case: &Case| case.region.iter().map(|side| side.width()).sum::<f64>();
    let by_size = |a: &&Case, b: &&Case| {
        free_inputs(a).cmp(&free_inputs(b)).then(width(a).total_cmp(&width(b)))
    };
    let Some(widest) = cases.max_by(by_size) else { return 0 };
    let mut ranges = IntervalBounds::new(run.network);
    _ = ranges.propagate(&widest.region, |_, _| {});
    ranges.relaxed_count()
}

struct Ending {
    /// `None` only if one strategy has proved all of its cases.
    reason: Option<Reason>,
    open: Option<OpenPart>,
}

/// Runs the strategies in turns until one decides. The first starts as the leader, and each that
/// gives up makes way for the last of `reserves`.
fn interleave<'a>(
    run: &Run,
    [mut active, mut reserves]: [Vec<Box<dyn Strategy + 'a>>; 2],
    first_turn: u64,
    frontier: Option<&mut Frontier>,
) -> Ending {
    let (on_grid, progress) = (run.problem.grid().is_some(), &run.budget.progress);
    let (mut gave_up, mut open) = (None, None);
    while let Some(leader) = active.first().map(|leader| leader.meter().work()) {
        let has_proved = active[0].meter().proved_share() > ROUNDING;
        let (head_start, lead) = if has_proved { (HEAD_START, LEAD) } else { (first_turn, 1) };
        let allowance = leader.saturating_sub(head_start) / lead;
        let (turn, limit) = match active.get(1).map(|other| other.meter().work()) {
            None if on_grid && !reserves.is_empty() => (0, leader + HEAD_START),
            // The bound is known only during a pause.
            None if !on_grid && progress.follows_bound() => (0, leader + leader / 8 + FIRST_TURN),
            None => (0, u64::MAX),
            Some(other) if other < allowance => (1, allowance),
            Some(other) => (0, (lead * other).max(leader) + head_start + leader / 2),
        };
        active[turn].meter().pause_at(limit);
        let reason = match active[turn].advance() {
            // Input splitting alone can tell grid points from what lies between them.
            Some(Halt::Paused)
                if active[turn].meter().left_open.get() == Some(&Reason::OffGrid) =>
            {
                Some(Reason::OffGrid)
            }
            Some(Halt::Paused) => {
                let left = |position: usize| 1.0 - active[position].meter().proved_share();
                let is_ahead = || active[1].meter().proved_share() > 0.05 && left(1) < left(0);
                if turn == 1 && is_ahead() {
                    active.swap(0, 1);
                }
                if progress.follows_bound() {
                    progress.set_bound(active[0].worst_part().map(|part| part.bound));
                }
                continue;
            }
            None if active[turn].meter().left_open.get().is_none() => {
                return Ending { reason: None, open: None };
            }
            None => active[turn].meter().left_open.get().cloned(),
            Some(Halt::Stopped(Stop::Memory))
                if active.len() > 1 || !reserves.is_empty() && frontier.is_none() =>
            {
                Some(Reason::Stopped(Stop::Memory))
            }
            Some(halt) => {
                // With a witness in hand, the reason is never shown.
                let stop = if let Halt::Stopped(stop) = halt { stop } else { Stop::Cancelled };
                if let Some(frontier) = frontier {
                    let whole =
                        active.iter().filter(|strategy| strategy.meter().left_open.get().is_none());
                    whole.for_each(|strategy| strategy.save(frontier));
                }
                return Ending {
                    reason: Some(Reason::Stopped(stop)),
                    open: active[0].worst_part(),
                };
            }
        };
        let part = active.remove(turn).meter().part_left_open();
        match reason {
            // The other strategy would meet the same tie, or the same fault of the network.
            Some(Reason::Tie(_)) if !active.iter().any(|other| other.decides_ties()) => {
                return Ending { reason, open: part };
            }
            Some(Reason::Domain(_) | Reason::Overflow) if gave_up.is_some() => active.clear(),
            _ => active.extend(reserves.pop()),
        }
        if matches!(gave_up, None | Some(Reason::Loose | Reason::OffGrid)) {
            (gave_up, open) = (reason, part);
        }
    }
    Ending { reason: gave_up, open }
}
