//! Which neuron to split in each lane: a cheap score shortlists, and a look ahead decides.

use nnprove_core::{Activation, Interval, Piece};

use super::dual::{Dual, NO_DETAIL, Split};
use super::tune::{Trial, within};
use super::{Lanes, Plan};
use crate::Element;
use crate::kernels::BATCH;

/// The most candidates that a lane can have tested.
const MOST_CANDIDATES: usize = 8;

/// A way to split one lane.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// The constraints of the two halves. They replace any earlier one on that neuron.
    pub halves: [Split; 2],
    /// Whether the neuron's line above is in use, or it is smooth. If no neuron is, splitting is
    /// unlikely to help.
    pub is_promising: bool,
}

impl Plan {
    /// The layer and the index of a split's neuron, which do not depend on the plan.
    pub fn name(&self, split: &Split) -> [u32; 2] {
        let Element { layer, index } = self.curved[split.neuron as usize].element;
        [layer, index]
    }

    /// The split of the neuron of that [`Self::name`], if it is curved here and `range` divides it.
    pub fn split(&self, [layer, index]: [u32; 2], range: [f32; 2]) -> Option<Split> {
        let first = self.curved.partition_point(|neuron| neuron.element.layer > layer);
        let neuron = first
            + self.curved[first..].iter().position(|n| n.element == Element { layer, index })?;
        let Interval { lower, upper } = self.curved[neuron].range_within(range);
        // With no coefficient to go by, the multiplier has to find its own scale.
        (lower < upper).then_some(Split {
            neuron: neuron as u32,
            range,
            multiplier: 0.0,
            scale: 0.1,
        })
    }
}

impl Dual {
    /// The best split of each of `lanes`, among `count` with the highest scores, after
    /// [`Self::tune`]. `None` where nothing is left to split. It spoils the estimates.
    pub fn choose_splits(
        &mut self,
        plan: &Plan,
        lanes: &[usize],
        count: usize,
    ) -> [Option<Candidate>; BATCH] {
        let (scores, neurons) = self.shortlist(plan);
        let mut ranked = [[None; BATCH]; MOST_CANDIDATES];
        for (rank, candidates) in ranked.iter_mut().enumerate().take(count) {
            for &lane in lanes.iter().filter(|&&lane| scores[rank][lane] > 0.0) {
                candidates[lane] = self.candidate(plan, neurons[rank][lane] as usize, lane);
            }
        }
        let (mut chosen, mut best, parents) =
            (ranked[0], [f32::NEG_INFINITY; BATCH], self.estimates);
        let mut trials = Vec::with_capacity(BATCH);
        for candidates in ranked.iter().take(if count > 1 { count } else { 0 }) {
            let [low, high] = [0, 1].map(|half| {
                trials.clear();
                trials.extend((0..BATCH).filter_map(|lane| {
                    let Split { neuron, range, .. } = candidates[lane]?.halves[half];
                    let near = f64::from(self.relaxations[neuron as usize].argument[lane]);
                    let lines = plan.curved[neuron as usize].lines_within(range, Some(near));
                    Some(Trial { neuron: neuron as usize, lane, lines })
                }));
                trials.sort_unstable_by_key(|trial| trial.neuron);
                if !trials.is_empty() {
                    self.backward(plan, &trials);
                }
                self.estimates
            });
            for &lane in
                lanes.iter().filter(|&&lane| candidates[lane].is_some_and(|c| c.is_promising))
            {
                let (a, b) = (low[lane] - parents[lane], high[lane] - parents[lane]);
                let merit = a + b;
                if merit > best[lane] {
                    (best[lane], chosen[lane]) = (merit, candidates[lane]);
                }
            }
        }
        chosen
    }

    /// For each rank and lane, the score and the neuron. The score is the most that the neuron's
    /// line can lose.
    fn shortlist(&self, plan: &Plan) -> ([Lanes; MOST_CANDIDATES], [Lanes<u32>; MOST_CANDIDATES]) {
        let (mut scores, mut neurons) =
            ([[0f32; BATCH]; MOST_CANDIDATES], [[0u32; BATCH]; MOST_CANDIDATES]);

        plan.network.isa.vectorise(
            #[inline(always)]
            || {
                for (position, (neuron, state)) in
                    plan.curved.iter().zip(&self.relaxations).enumerate()
                {
                    let (lower, upper) = (neuron.range.lower as f32, neuron.range.upper as f32);
                    let detail = self.details.get(self.detail_of[position] as usize);
                    let mut score = [0f32; BATCH];
                    if neuron.function == Activation::Relu {
                        let peak = neuron.lines[1].intercept as f32;
                        for k in 0..BATCH {
                            let c = state.coefficient[k];
                            // Every open neuron scores something, so that the search is complete.
                            score[k] =
                                within(peak * if c < 0.0 { -c } else { 1e-6 * c }, 1e-30, f32::MAX);
                        }
                        for k in 0..detail.map_or(0, |_| BATCH) {
                            let is_split =
                                detail.is_some_and(|d| d.ends[0][k] >= 0.0 || d.ends[1][k] <= 0.0);
                            score[k] = if is_split { 0.0 } else { score[k] };
                        }
                    } else if let Some(detail) = detail {
                        for (k, score) in score.iter_mut().enumerate() {
                            let middle = 0.5
                                * (within(detail.ends[0][k], lower, upper)
                                    + within(detail.ends[1][k], lower, upper));
                            let rise = detail.above_slope[k] - state.slope.value[k];
                            let gap = rise * middle + detail.above_intercept[k]
                                - detail.below_intercept[k];
                            *score = within(0.5 * state.coefficient[k].abs() * gap, 0.0, f32::MAX);
                        }
                    }
                    let mut own = [position as u32; BATCH];
                    for (scores, neurons) in scores.iter_mut().zip(&mut neurons) {
                        for k in 0..BATCH {
                            let wins = score[k] > scores[k];
                            (score[k], scores[k]) =
                                if wins { (scores[k], score[k]) } else { (score[k], scores[k]) };
                            (own[k], neurons[k]) =
                                if wins { (neurons[k], own[k]) } else { (own[k], neurons[k]) };
                        }
                    }
                }
            },
        );
        (scores, neurons)
    }

    fn candidate(&self, plan: &Plan, position: usize, lane: usize) -> Option<Candidate> {
        let (neuron, coefficient) =
            (&plan.curved[position], self.relaxations[position].coefficient[lane]);
        let [lower, upper] = match self.detail_of[position] {
            NO_DETAIL => [f32::NEG_INFINITY, f32::INFINITY],
            found => self.details[found as usize].ends.map(|end| end[lane]),
        };
        let range = neuron.range_within([lower, upper]);
        let at = neuron.function.split_point(range) as f32;
        let is_inside = range.lower < f64::from(at) && f64::from(at) < range.upper;
        let steepness = if neuron.function == Activation::Relu {
            1.0
        } else {
            neuron.lines[0].slope.abs().max(neuron.lines[1].slope.abs()) as f32
        };
        let scale = 2.5 * coefficient.abs() * steepness;
        let half = |range| Split { neuron: position as u32, range, multiplier: 0.0, scale };
        (is_inside && neuron.function.piece(range) == Piece::Curved).then(|| Candidate {
            halves: [half([lower, at]), half([at, upper])],
            is_promising: coefficient < 0.0 || neuron.function != Activation::Relu,
        })
    }
}
