//! Which neuron to split in each lane: a cheap score shortlists, and a look ahead decides.

use nnprove_core::{Activation, Interval, Piece};

use super::dual::{Dual, NO_DETAIL, Relaxation, Split, cut_ends};
use super::plan::Curved;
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
    /// The point between them, at a jump whose value neither half has.
    pub middle: Option<Split>,
    /// Whether the neuron's line above is in use, or it is smooth. If no neuron is, splitting is
    /// unlikely to help.
    pub is_promising: bool,
}

impl Candidate {
    /// The constraints of the pieces, which together cover the lane.
    pub fn pieces(&self) -> impl Iterator<Item = Split> + use<> {
        self.middle.into_iter().chain(self.halves)
    }
}

impl Plan {
    /// Whether a split's neuron is constant between jumps.
    pub fn is_step(&self, split: &Split) -> bool {
        self.curved.get(split.neuron as usize).is_some_and(|neuron| neuron.function.is_step())
    }

    /// Whether a split's neuron has finitely many linear pieces, so that splitting it comes to an end.
    pub fn has_pieces(&self, split: &Split) -> bool {
        self.is_step(split)
            || self
                .curved
                .get(split.neuron as usize)
                .is_some_and(|own| own.function == Activation::Relu)
    }

    /// For the `lower` half of a step's cut: whether the other half answers for the jump itself.
    pub fn is_tie_upper(&self, lower: &Split) -> bool {
        let (neuron, at) = (&self.curved[lower.neuron as usize], f64::from(lower.range[1]));
        neuron.function.value(at) != neuron.function.value(at.next_down())
            && neuron.range_within(lower.range).lower < at
    }

    /// What can be split, in the order of [`Split::neuron`], with its range.
    fn splittable(&self) -> impl Iterator<Item = (Element, Interval)> + '_ {
        let curved = self.curved.iter().map(|neuron| (neuron.element, neuron.range));
        curved.chain(self.factors.iter().map(|factor| (factor.element, factor.range)))
    }

    /// The neurons that lie between two lines, in the order of [`Dual::slopes`].
    pub fn curved_neurons(&self) -> impl Iterator<Item = Element> + '_ {
        self.curved.iter().map(|neuron| neuron.element)
    }

    /// A split's neuron.
    pub fn neuron(&self, split: &Split) -> Element {
        match self.curved.get(split.neuron as usize) {
            Some(neuron) => neuron.element,
            None => self.factors[split.neuron as usize - self.curved.len()].element,
        }
    }

    /// Its layer and its index, which do not depend on the plan.
    pub fn name(&self, split: &Split) -> [u32; 2] {
        let Element { layer, index } = self.neuron(split);
        [layer, index]
    }

    /// The split of the neuron of that [`Self::name`], if it is relaxed here and `range` divides it.
    pub fn split(&self, [layer, index]: [u32; 2], range: [f32; 2]) -> Option<Split> {
        let (neuron, (_, whole)) =
            self.splittable().enumerate().find(|(_, own)| own.0 == Element { layer, index })?;
        let Interval { lower, upper } =
            whole.intersect(Interval::new(range[0].into(), range[1].into()));
        // With no coefficient to go by, the multiplier has to find its own scale.
        (lower < upper || lower == upper && range[0] == range[1]).then_some(Split {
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
                candidates[lane] =
                    self.candidate(plan, neurons[rank][lane] as usize, lane, scores[rank][lane]);
            }
        }
        let (mut chosen, mut best, parents) =
            (ranked[0], [f32::NEG_INFINITY; BATCH], self.estimates);
        for candidates in ranked.iter().take(if count > 1 { count } else { 0 }) {
            let [low, high] = [0, 1].map(|half| {
                self.estimate_with(plan, candidates.map(|found| Some(found?.halves[half])))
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

    /// After [`Self::tune`]: whether a lane loses more to the neurons whose lines are fixed than to
    /// those that can be split.
    pub fn loses_most_to_fixed(&self, plan: &Plan, lane: usize) -> bool {
        let loss = |(neuron, state): (&Curved, &Relaxation)| {
            (state.coefficient[lane] * neuron.lines[1].intercept as f32).abs()
        };
        let splittable: f32 = plan.curved.iter().zip(&self.relaxations).map(loss).sum();
        self.fixed_losses[lane].is_nan() || self.fixed_losses[lane] >= splittable
    }

    /// The estimates of one backward pass with a further split in each lane.
    fn estimate_with(&mut self, plan: &Plan, splits: [Option<Split>; BATCH]) -> Lanes {
        let (mut trials, mut narrowed) = (Vec::with_capacity(BATCH), Vec::new());
        for (lane, split) in splits.into_iter().enumerate() {
            let Some(Split { neuron, range, .. }) = split else { continue };
            let neuron = neuron as usize;
            if let Some(curved) = plan.curved.get(neuron) {
                let near = f64::from(self.relaxations[neuron].argument[lane]);
                trials.push(Trial { neuron, lane, lines: curved.lines_within(range, Some(near)) });
            } else {
                narrowed.push((neuron, lane, self.swap_ends(plan, neuron, lane, range)));
            }
        }
        trials.sort_unstable_by_key(|trial| trial.neuron);
        if splits.iter().any(Option::is_some) {
            self.backward(plan, &trials);
        }
        for (neuron, lane, before) in narrowed {
            self.swap_ends(plan, neuron, lane, before);
        }
        self.estimates
    }

    fn swap_ends(&mut self, plan: &Plan, neuron: usize, lane: usize, new: [f32; 2]) -> [f32; 2] {
        let ends = &mut self.detail(plan, neuron).ends;
        [0, 1].map(|end| std::mem::replace(&mut ends[end][lane], new[end]))
    }

    /// For each of `lanes`, after [`Self::tune`]: the `count` neurons other than steps that cost it
    /// most, each as a split to the range that it has.
    pub fn loosest(&self, plan: &Plan, lanes: &[usize], count: usize) -> [Vec<Split>; BATCH] {
        let (mut scores, mut all) = (Vec::new(), <[Vec<Split>; BATCH]>::default());
        if !lanes.is_empty() {
            self.score(
                plan,
                #[inline(always)]
                |own, _| scores.push(own),
            );
        }
        for &lane in lanes {
            let mut ranked: Vec<_> = scores.iter().map(|own| own[lane]).zip(0..).collect();
            let by_score = |a: &(f32, usize), b: &(f32, usize)| b.0.total_cmp(&a.0);
            if count < ranked.len() {
                ranked.select_nth_unstable_by(count, by_score);
                ranked.truncate(count);
            }
            ranked.sort_unstable_by(by_score);
            let candidates = ranked.into_iter().filter(|own| own.0 > 0.0);
            let candidates =
                candidates.flat_map(|(score, neuron)| self.candidate(plan, neuron, lane, score));
            let whole = |Candidate { halves: [low, high], is_promising, .. }| {
                (is_promising && !plan.is_step(&low))
                    .then_some(Split { range: [low.range[0], high.range[1]], ..low })
            };
            all[lane].extend(candidates.filter_map(whole));
        }
        all
    }

    /// For each rank and lane, the score and the neuron.
    fn shortlist(&self, plan: &Plan) -> ([Lanes; MOST_CANDIDATES], [Lanes<u32>; MOST_CANDIDATES]) {
        let (mut scores, mut neurons) =
            ([[0f32; BATCH]; MOST_CANDIDATES], [[0u32; BATCH]; MOST_CANDIDATES]);
        self.score(
            plan,
            #[inline(always)]
            |score, position| enlist(&mut scores, &mut neurons, score, position),
        );
        (scores, neurons)
    }

    /// Tells `take` of each neuron and factor in turn, with the most that its lines can lose.
    #[inline(always)]
    fn score(&self, plan: &Plan, mut take: impl FnMut(Lanes, usize)) {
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
                        let peaks = detail.map_or([peak; BATCH], |own| own.above_intercept);
                        for k in 0..BATCH {
                            let (c, peak) = (state.coefficient[k], peaks[k]);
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
                            // So does every step that is not constant yet.
                            let is_open = neuron.function.is_step() && (gap > 0.0 || rise != 0.0);
                            let least = if is_open { 1e-30 } else { 0.0 };
                            let loss = 0.5 * state.coefficient[k].abs() * gap;
                            *score = within(loss, least, f32::MAX);
                        }
                    }
                    take(score, position);
                }
                for (slot, score) in self.factor_scores(plan).into_iter().enumerate() {
                    take(score, plan.curved.len() + slot);
                }
            },
        );
    }

    fn candidate(
        &self,
        plan: &Plan,
        position: usize,
        lane: usize,
        score: f32,
    ) -> Option<Candidate> {
        let [lower, upper] = match self.detail_of[position] {
            NO_DETAIL => [f32::NEG_INFINITY, f32::INFINITY],
            found => self.details[found as usize].ends.map(|end| end[lane]),
        };
        let halves = |at: f32, scale: f32| {
            [[lower, at], [at, upper]].map(|range| Split {
                neuron: position as u32,
                range,
                multiplier: 0.0,
                scale,
            })
        };
        let Some(neuron) = plan.curved.get(position) else {
            let whole = plan.factors[position - plan.curved.len()].range;
            let range = whole.intersect(Interval::new(lower.into(), upper.into()));
            let at = range.middle() as f32;
            let is_inside = range.lower < f64::from(at) && f64::from(at) < range.upper;
            let halves = halves(at, 4.0 * score / range.width() as f32);
            return is_inside.then_some(Candidate { halves, middle: None, is_promising: true });
        };
        let coefficient = self.relaxations[position].coefficient[lane];
        let range = neuron.range_within([lower, upper]);
        let at = neuron.function.split_point(range) as f32;
        let is_inside = range.lower < f64::from(at) && f64::from(at) < range.upper;
        let steepness = if neuron.function == Activation::Relu {
            1.0
        } else {
            neuron.lines[0].slope.abs().max(neuron.lines[1].slope.abs()) as f32
        };
        let scale = 2.5 * coefficient.abs() * steepness;
        if let Some((jump, is_apart)) =
            neuron.function.next_cut(range, cut_ends(range, [lower, upper]))
        {
            let halves = halves(jump, scale);
            let middle = is_apart.then_some(Split { range: [jump; 2], ..halves[0] });
            return Some(Candidate { halves, middle, is_promising: coefficient != 0.0 });
        }
        (is_inside && neuron.function.piece(range) == Piece::Curved).then(|| Candidate {
            halves: halves(at, scale),
            middle: None,
            is_promising: coefficient < 0.0 || neuron.function != Activation::Relu,
        })
    }
}

/// Sorts a neuron into each lane's list of the highest scores.
#[inline(always)]
fn enlist(scores: &mut [Lanes], neurons: &mut [Lanes<u32>], mut score: Lanes, position: usize) {
    let mut own = [position as u32; BATCH];
    for (scores, neurons) in scores.iter_mut().zip(neurons) {
        for k in 0..BATCH {
            let wins = score[k] > scores[k];
            (score[k], scores[k]) =
                if wins { (scores[k], score[k]) } else { (score[k], scores[k]) };
            (own[k], neurons[k]) = if wins { (neurons[k], own[k]) } else { (own[k], neurons[k]) };
        }
    }
}
