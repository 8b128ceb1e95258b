//! Has every engine answer a problem, and holds each answer against all else that is known.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use nnprove_check::{Sink, Step, TreeNode, check};
use nnprove_core::{Budget, Outcome, Problem, Reason, Stop, Verdict, Witness};
use nnprove_engines::{AttackEngine, Engine, Frontier, REGISTRY};

use crate::Tally;

/// The attack has no end but its deadline, so it gets this part of the time, up to that long.
const ATTACK_PART: u32 = 13;
const ATTACK_TIME: Duration = Duration::from_millis(2);

/// An interrupted run is stopped after this long, and then resumed.
const FIRST_SLICE: Duration = Duration::from_micros(50);

/// How the engines are run. None of it may change an answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Options {
    /// The threads of each engine.
    pub threads: usize,
    /// The seed of their random choices.
    pub seed: u64,
    /// The bytes that a search may hold, if there is a limit.
    pub memory: Option<usize>,
    /// Whether they run again with a proof after any answer, and not only after `unsat`.
    pub always_records: bool,
    /// Whether they are stopped early, and resumed from their frontier.
    pub is_interrupted: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { threads: 1, seed: 0, memory: None, always_records: false, is_interrupted: false }
    }
}

/// When a run is stopped, and counts as undecided.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// After this long.
    pub time: Duration,
    /// After so many steps of a proof. At a tie, a search that records would go on for long.
    pub steps: usize,
}

/// The ways to be caught.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The answer contradicts the oracle or another engine.
    Contradiction,
    /// The witness is none.
    FalseWitness,
    /// The checker rejects the proof of an `unsat`.
    RejectedProof,
    /// The engine or the checker panicked.
    Panic,
}

/// What went wrong on a problem.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Disagreement {
    /// The engine.
    pub culprit: &'static str,
    /// The kind of fault.
    pub fault: Fault,
    /// The rest of a sentence that starts with the culprit.
    pub account: String,
}

impl Disagreement {
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.culprit, self.fault) == (other.culprit, other.fault)
    }
}

impl fmt::Display for Disagreement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.culprit, self.account)
    }
}

pub(crate) fn unless_it_panics<T>(
    culprit: &'static str,
    work: impl FnOnce() -> T,
) -> Result<T, Disagreement> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Disagreement { culprit, fault: Fault::Panic, account: format!("panics: {text}") }
    })
}

/// Knows what it can about one problem.
pub struct Judge<'a> {
    /// Whether the problem has a solution over the reals, if that is known.
    pub truth: Option<bool>,
    /// Whether a witness is one, if that can be told.
    pub is_witness: &'a dyn Fn(&Witness) -> Option<bool>,
    /// How to run the engines.
    pub options: Options,
    /// When to stop them.
    pub patience: Patience,
}

/// Keeps the steps of a proof, and cancels the run once they are too many.
struct Recorder<'a> {
    steps: Mutex<Vec<(TreeNode, Step)>>,
    most: usize,
    budget: &'a Budget,
}

impl Sink for Recorder<'_> {
    fn record(&self, node: TreeNode, step: Step) {
        let mut steps = self.steps.lock().unwrap();
        steps.push((node, step));
        self.budget.cancel.fetch_or(steps.len() > self.most, Relaxed);
    }
}

/// Whether the problem has a solution, and who said so first.
type Known = Option<(bool, &'static str)>;

impl Judge<'_> {
    /// Runs each engine that accepts the problem, and counts the answers.
    pub fn compare(&self, problem: &Problem, tally: &mut Tally) -> Result<(), Disagreement> {
        let mut known = self.truth.map(|truth| (truth, "the oracle"));
        tally.problems[self.truth.map_or(2, |truth| usize::from(!truth))] += 1;
        for (position, &engine) in REGISTRY.iter().enumerate() {
            let examine = || self.examine(engine, problem, &mut known, tally, position);
            unless_it_panics(engine.name(), examine)??;
        }
        Ok(())
    }

    fn examine(
        &self,
        engine: &dyn Engine,
        problem: &Problem,
        known: &mut Known,
        tally: &mut Tally,
        position: usize,
    ) -> Result<(), Disagreement> {
        let (culprit, answers) = (engine.name(), &mut tally.engines[position]);
        if engine.refusal(problem).is_some() {
            answers.refused += 1;
            return Ok(());
        }
        let verdict = self.solve(engine, problem).verdict;
        let is_confirmed = self.weigh(culprit, &verdict, known)?;
        *match verdict {
            Verdict::Sat(_) if !is_confirmed => &mut answers.unconfirmed,
            Verdict::Sat(_) => &mut answers.sat,
            Verdict::Unsat => &mut answers.unsat,
            Verdict::Undecided(Reason::RealOnly(_)) => &mut answers.real_only,
            Verdict::Undecided(Reason::Stopped(_)) => &mut answers.stopped,
            Verdict::Undecided(_) => &mut answers.unknown,
        } += 1;

        // A search that records takes other paths, so neither run speaks for the other.
        let records = verdict == Verdict::Unsat || self.options.always_records;
        if !records || !engine.can_record_proof(problem) {
            return Ok(());
        }
        let budget = &self.budget(self.patience.time);
        let recorder = Recorder { steps: Mutex::default(), most: self.patience.steps, budget };
        let verdict = engine.solve(problem, budget, Some(&recorder)).verdict;
        self.weigh(culprit, &verdict, known)?;
        if verdict == Verdict::Unsat {
            let steps = recorder.steps.into_inner().unwrap();
            let splits = |own: &(_, Step)| {
                matches!(
                    own.1,
                    Step::Split { .. } | Step::SplitNeuron { .. } | Step::SplitStep { .. }
                )
            };
            answers.checked += 1;
            answers.checked_splits += u64::from(steps.iter().any(splits));
            check(problem, steps.clone(), 1).map_err(|rejection| Disagreement {
                culprit,
                fault: Fault::RejectedProof,
                account: format!(
                    "has its proof rejected at step {}: {}, in {:?}",
                    rejection.step,
                    rejection.cause,
                    steps.get(rejection.step)
                ),
            })?;
        }
        Ok(())
    }

    fn budget(&self, time: Duration) -> Budget {
        let Options { threads, seed, memory, .. } = self.options;
        let (deadline, memory) = (Some(Instant::now() + time), memory.unwrap_or(usize::MAX));
        Budget { deadline, threads, memory, seed, ..Budget::default() }
    }

    fn solve(&self, engine: &dyn Engine, problem: &Problem) -> Outcome {
        if engine.name() == AttackEngine.name() {
            let time = ATTACK_TIME.min(self.patience.time / ATTACK_PART);
            return engine.solve(problem, &self.budget(time), None);
        }
        if !self.options.is_interrupted {
            return engine.solve(problem, &self.budget(self.patience.time), None);
        }
        let frontier = &mut Frontier::default();
        let first = engine.resume(problem, &self.budget(FIRST_SLICE), frontier);
        match first.verdict {
            Verdict::Undecided(Reason::Stopped(Stop::Deadline)) => {
                engine.resume(problem, &self.budget(self.patience.time), frontier)
            }
            _ => first,
        }
    }

    /// Adds a verdict to what is known. Returns whether it has a witness that is surely one.
    fn weigh(
        &self,
        culprit: &'static str,
        verdict: &Verdict,
        known: &mut Known,
    ) -> Result<bool, Disagreement> {
        let (has_solution, claim, is_witness) = match verdict {
            Verdict::Sat(witness) => (true, "sat", (self.is_witness)(witness)),
            Verdict::Undecided(Reason::RealOnly(_)) => {
                (true, "that the reals have a solution", None)
            }
            Verdict::Unsat => (false, "unsat", None),
            Verdict::Undecided(_) => return Ok(false),
        };
        if is_witness == Some(false) {
            let account = format!("has a false witness: {verdict:?}");
            return Err(Disagreement { culprit, fault: Fault::FalseWitness, account });
        }
        let (expected, source) = *known.get_or_insert((has_solution, culprit));
        if expected != has_solution {
            let found = if expected { "a solution" } else { "none" };
            let account = format!("says {claim}, but {source} finds {found}");
            return Err(Disagreement { culprit, fault: Fault::Contradiction, account });
        }
        Ok(is_witness.is_some())
    }
}
