//! Ranges on any network: both ends of each output are bracketed in turns, for ever longer.

use std::time::{Duration, Instant};

use nnprove_core::{Formula, Interval, Reason, Stop};

use super::Job;
use crate::bracket::{Ending, bound_from};
use crate::{Bracket, Error, Network, Objective};

const FIRST_TURN: Duration = Duration::from_millis(50);

pub(super) fn narrow(job: &mut Job, network: &Network, region: &Formula) -> Result<(), Error> {
    let outputs: Vec<_> = network.graph().elements(network.graph().outputs()).collect();
    let mut waiting: Vec<(usize, bool, Option<Bracket>)> = (0..outputs.len())
        .flat_map(|output| [(output, false, None), (output, true, None)])
        .collect();
    (job.answer.method, job.answer.doubt) = (None, None);
    let mut turn = FIRST_TURN;
    while !waiting.is_empty() {
        let round = std::mem::take(&mut waiting);
        for (turns_left, (output, is_maximum, earlier)) in (1..=round.len()).rev().zip(round) {
            if let Err(stop) = job.budget.check() {
                job.answer.doubt = Some(Reason::Stopped(stop));
                return Ok(());
            }
            let left = job.budget.deadline.map(|end| end.saturating_duration_since(Instant::now()));
            let time = left.map_or(turn, |left| turn.min(left.div_f64(turns_left as f64)));
            let objective = Objective::of_output(network, region, outputs[output], is_maximum);
            let bracket = bound_from(&objective, &job.options.for_step().timeout(time), earlier)?;

            let mut ranges = vec![Interval::ALL; outputs.len()];
            match is_maximum {
                true => ranges[output].upper = bracket.upper().unwrap_or(f64::INFINITY),
                false => ranges[output].lower = bracket.lower().unwrap_or(f64::NEG_INFINITY),
            }
            job.narrow((!bracket.is_empty()).then_some(ranges));
            match &bracket.ending {
                Ending::Empty => return Ok(()),
                Ending::Converged => {}
                Ending::Undecided(Reason::Stopped(Stop::Deadline | Stop::Cancelled)) => {
                    waiting.push((output, is_maximum, Some(bracket)));
                }
                Ending::Undecided(reason) => job.answer.doubt = Some(reason.clone()),
                Ending::OutOfRange => job.answer.doubt = Some(Reason::Overflow),
            }
        }
        turn = turn.saturating_mul(4);
    }
    Ok(())
}
