//! The search for the least threshold at which a family of problems has a witness.

use std::time::{Duration, Instant};

use nnprove_core::{Rational, Reason, exact};

use super::schedule::Schedule;
use super::{Bracket, Ending};
use crate::engines::prove;
use crate::options::time_left;
use crate::{Error, Options, Problem, Verdict, Witness};

/// The opening threshold gets this long, since nothing is known of the network's speed yet.
const OPENING_SLICE: Duration = Duration::from_secs(1);

/// Problems that ask whether some quantity can be at most a threshold.
pub(super) trait Family {
    /// The threshold to try first.
    fn opening(&self) -> f64;

    /// The first and the last threshold to try while there is no witness.
    fn ascent(&self) -> (f64, f64);

    /// Whether no greater threshold admits more inputs.
    fn covers_all(&self, threshold: f64) -> bool;

    fn problem(&self, threshold: f64) -> Problem;

    /// What the quantity is at least, if the problem at `threshold` has no solution.
    fn least_beyond(&self, threshold: f64) -> f64 {
        threshold
    }

    /// The quantity at a witness of the problem at `threshold`, rounded up.
    fn value(&self, threshold: f64, witness: &Witness) -> f64;
}

/// Narrows `bracket`. An end moves only on an `unsat` or a witness, so it is sound at all times.
pub(super) fn narrow(
    mut bracket: Bracket,
    family: &impl Family,
    options: &Options,
    start: Instant,
) -> Result<Bracket, Error> {
    let budget = options.budget(start);
    let mut schedule = Schedule::new(options.relative_width()?, family.ascent());
    let mut next = Some((family.opening(), OPENING_SLICE));
    let mut obstacle = None;
    bracket.ending = loop {
        options.publish(|partial| partial.bracket = Some(bracket.clone()));
        let Some((threshold, slice)) = next else {
            let obstacle = obstacle.filter(|_| schedule.has_undecided());
            break obstacle.map_or(Ending::OutOfRange, Ending::Undecided);
        };
        if let Err(stop) = budget.check() {
            break Ending::Undecided(Reason::Stopped(stop));
        }
        let (problem, began) = (family.problem(threshold), Instant::now());
        let answer = prove(&problem, &options.for_step().timeout(slice.min(time_left(&budget))))?;
        bracket.probes += 1;
        let known = bracket.gpu.warnings.len();
        bracket.gpu.add(&answer.gpu);
        bracket.warnings.extend_from_slice(&bracket.gpu.warnings[known..]);
        if bracket.probes == 1 && threshold == f64::INFINITY {
            bracket.warnings.extend(problem.warnings.clone());
        }
        if bracket.probes == 1 && answer.reason.is_none() {
            schedule.allow_for(began.elapsed());
        }
        if let Some(witness) = answer.witness() {
            let value = family.value(threshold, witness);
            if value < bracket.witnessed {
                (bracket.witnessed, bracket.witness) = (value, Some(witness.clone()));
            }
            if value > threshold {
                schedule.leave_undecided(threshold, None);
                obstacle = Some(Reason::Tie(witness.inputs().to_vec()));
            }
        } else if answer.verdict() == Verdict::Unsat {
            bracket.proved = bracket.proved.max(family.least_beyond(threshold));
            if family.covers_all(threshold) {
                break Ending::Empty;
            }
            if answer.floats_disagree && !bracket.warnings.iter().any(|w| w == FLOATS_DISAGREE) {
                bracket.warnings.push(FLOATS_DISAGREE.to_owned());
            }
        } else {
            // A probe that was cut short may give another reason than the deadline.
            let was_cut = answer.verdict() == Verdict::TimedOut || began.elapsed() >= slice;
            schedule.leave_undecided(threshold, was_cut.then_some(slice));
            obstacle = if was_cut { obstacle } else { answer.reason };
        }
        let [lower, upper] = bracket.ends();
        bracket.trail.record(start.elapsed(), lower, upper);
        if schedule.is_narrow(bracket.proved, bracket.witnessed) {
            break Ending::Converged;
        }
        next = schedule.next(bracket.proved, bracket.witnessed);
    };
    bracket.elapsed = start.elapsed();
    Ok(bracket)
}

const FLOATS_DISAGREE: &str =
    "the proved end holds over the reals, but the model's floats were seen to go beyond it";

pub(super) fn exactly(value: f64) -> Rational {
    exact::from_float(value).expect("thresholds and witnesses are finite")
}
