//! Compiles a classifier on a region to a diagram, for one radius after another.
//!
//! The diagram gives every member of the region its class. It says nothing about other inputs.

use std::time::{Duration, Instant};

use nnprove_core::{Budget, Stop};

use crate::front::Front;
use crate::learn::Learner;
use crate::sweep::{OUTSIDE, Sweep};
use crate::{Classifier, Literal, Logic, Obdd, Reducer, Region, algebra};

/// How a diagram is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Method {
    /// From the partial sums of the gates.
    #[default]
    Direct,
    /// By the paper's learner.
    Learn(Oracle),
}

/// What answers the learner's equivalence queries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Oracle {
    /// The exact one for as long as it fits in memory, and then the solver.
    #[default]
    Auto,
    /// A walk of the hypothesis beside the merged partial sums.
    Exact,
    /// One incremental SAT solver.
    Sat,
}

/// A radius that was finished.
#[derive(Clone, Copy, Debug)]
pub struct Stage {
    /// The radius.
    pub radius: usize,
    /// The decisions in its diagram.
    pub nodes: usize,
    /// Since the compilation began.
    pub elapsed: Duration,
}

/// Reports the diagram of each radius that it finishes, up to the region's reach. A `seed` is a
/// diagram for the same region with a smaller radius, which the learner starts from.
pub fn compile(
    classifier: &Classifier,
    region: &Region,
    method: Method,
    seed: Option<(&Obdd, usize)>,
    budget: &Budget,
    mut finished: impl FnMut(Stage, Obdd),
) -> Result<(), Stop> {
    let (start, reach) = (Instant::now(), region.reach());
    let front = Front::new(&classifier.logic, &classifier.classes, region);
    let order = seed.map_or_else(|| front.order(region), |seed| seed.0.order.clone());
    let inside = algebra::clauses(region, order, budget)?;
    let mut learner = match method {
        Method::Direct => None,
        Method::Learn(oracle) => Some(Learner::new(classifier, &front, region, &inside, oracle)),
    };
    let (mut done, mut step, mut size) = (None, 1, usize::MAX);
    if let Some((diagram, radius)) = seed.map(|(diagram, radius)| (diagram, radius.min(reach))) {
        finished(
            Stage { radius, nodes: diagram.nodes.len(), elapsed: start.elapsed() },
            diagram.clone(),
        );
        learner.as_mut().map_or(Ok(()), |learner| learner.copy(diagram, radius, budget))?;
        done = Some(radius);
    }
    while done != Some(reach) {
        let radius = done.map_or(0, |done| reach.min(done + step));
        let result = match &mut learner {
            None => direct(
                &classifier.logic,
                &classifier.classes,
                &region.within(radius),
                &inside,
                budget,
            ),
            Some(learner) => learner.learn(radius, budget),
        };
        match result {
            Err(Stop::Memory) if done.is_some_and(|done| radius > done + 1) => {
                (step, size) = (1, 0)
            }
            Err(stop) => return Err(stop),
            Ok(diagram) => {
                let nodes = diagram.nodes.len();
                // Once diagrams have stopped growing fast, small steps only repeat work.
                step = if size != usize::MAX && nodes > 1000 && 3 * nodes < 4 * size {
                    2 * step
                } else {
                    1
                };
                (done, size) = (Some(radius), nodes);
                finished(Stage { radius, nodes, elapsed: start.elapsed() }, diagram);
            }
        }
    }
    Ok(())
}

/// A diagram whose terminal is the one of `outputs` that holds, in the order of `inside`.
pub(crate) fn direct(
    logic: &Logic,
    outputs: &[Literal],
    region: &Region,
    inside: &Obdd,
    budget: &Budget,
) -> Result<Obdd, Stop> {
    let front = Front::new(logic, outputs, region);
    let (mut sweep, mut levels, mut count) =
        (Sweep::new(&front, region, inside, false), Vec::new(), 0);
    // A state that is decided holds its terminal in place of its children.
    let ends = |sweep: &Sweep| {
        (0..sweep.width()).map(|state| sweep.outcome(state).ok_or([OUTSIDE; 2])).collect::<Vec<_>>()
    };
    for _ in 0..logic.inputs {
        let mut states = ends(&sweep);
        count += states.len();
        // A state also needs a node and a place in the table that reduces them.
        sweep.advance(budget, [64 * count, 32], |state, children| {
            states[state] = states[state].map_err(|_| children)
        })?;
        levels.push(states);
    }
    let mut reducer = Reducer::new(inside.order.clone(), outputs.len() as u32);
    let mut below: Vec<_> =
        ends(&sweep).into_iter().map(|end| end.expect("all inputs decide the head")).collect();
    while let Some(states) = levels.pop() {
        budget.check()?;
        let (level, centre) = (levels.len(), region.centre[inside.order[levels.len()] as usize]);
        let mut node = |children: [u32; 2]| match children
            .map(|child| below.get(child as usize).map_or(OUTSIDE, |&id| id))
        {
            [only, OUTSIDE] | [OUTSIDE, only] => only,
            [kept, flipped] => {
                reducer.node(level, if centre { [flipped, kept] } else { [kept, flipped] })
            }
        };
        below = states.into_iter().map(|state| state.unwrap_or_else(&mut node)).collect();
    }
    Ok(reducer.finish(below.first().copied().filter(|&root| root != OUTSIDE).unwrap_or(0)))
}
