//! The parameters of a batch: for each lane its objective, its splits, its slopes and its multipliers.
//! Any values of them give a true bound.

use std::ops::Range;

use nnprove_core::{Activation, Interval, Line};

use super::plan::Curved;
use super::probe::Probe;
use super::{Lanes, Plan};
use crate::kernels::{BATCH, Matrix};
use crate::{Element, Objective};

/// A constraint on the argument of one of a plan's curved neurons, or on a factor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    /// Its position among the plan's curved neurons and then its factors.
    pub neuron: u32,
    /// The argument's least and greatest value. An end that was not split is infinite.
    /// A step function takes the value beside a split end: see [`Activation::between_cuts`].
    pub range: [f32; 2],
    /// The multiplier of the upper end if positive, and of the lower end if negative.
    pub multiplier: f32,
    /// The size that the multiplier is expected to have.
    pub scale: f32,
}

/// A parameter in each lane, with the running moments of its gradient.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Tuned {
    pub value: Lanes,
    pub mean: Lanes,
    pub square: Lanes,
}

impl Tuned {
    fn all(value: f32) -> Self {
        Self { value: [value; BATCH], ..Self::default() }
    }
}

/// What every curved neuron and product has.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Relaxation {
    /// The slope of the line below, or for a product the mix of its two planes.
    pub slope: Tuned,
    /// Its coefficient in the last backward pass.
    pub coefficient: Lanes,
    /// A running mean of its argument where the relaxation is least.
    pub argument: Lanes,
}

/// What a neuron has whose lines differ between lanes: a split one, or one that is no ReLU.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Detail {
    pub multiplier: Tuned,
    pub scale: Lanes,
    pub ends: [Lanes; 2],
    /// Where the lines are fitted. NaN until they have been.
    pub near: Lanes,
    pub below_intercept: Lanes,
    pub above_slope: Lanes,
    pub above_intercept: Lanes,
}

/// One weighted summand of a lane's objective.
#[derive(Clone, Debug)]
pub(super) struct Goal {
    pub lane: usize,
    pub weight: f64,
    pub constant: f64,
    pub terms: Range<usize>,
    /// Its value where the relaxation is least.
    pub value: f64,
}

pub(super) const NO_DETAIL: u32 = u32::MAX;

/// The workspace for bounding a batch on any plan.
#[derive(Debug)]
pub struct Dual {
    pub(super) goals: Vec<Goal>,
    pub(super) probes: Vec<Probe>,
    /// Rows and their factors.
    pub(super) terms: Vec<(u32, f64)>,
    /// For the plan's curved neurons, then its products. Empty while the lines are the plan's.
    pub(super) relaxations: Vec<Relaxation>,
    pub(super) detail_of: Vec<u32>,
    pub(super) details: Vec<Detail>,
    /// For each leaf, a running mean of where the relaxation is least.
    pub(super) corners: Vec<Lanes>,
    /// The same for each factor.
    pub(super) factor_means: Vec<Lanes>,
    pub(super) estimates: Lanes,
    /// What each lost to the neurons whose lines are fixed.
    pub(super) fixed_losses: Lanes,
    pub(super) rough: Matrix<f32>,
    pub(super) precise: Matrix<f64>,
    pub(super) cut_constants: Lanes<f64>,
}

impl Default for Dual {
    fn default() -> Self {
        Self {
            goals: Vec::new(),
            probes: Vec::new(),
            terms: Vec::new(),
            relaxations: Vec::new(),
            detail_of: Vec::new(),
            details: Vec::new(),
            corners: Vec::new(),
            factor_means: Vec::new(),
            estimates: [0.0; BATCH],
            fixed_losses: [0.0; BATCH],
            rough: Matrix::zeros(0, BATCH),
            precise: Matrix::zeros(0, BATCH),
            cut_constants: [0.0; BATCH],
        }
    }
}

impl Dual {
    /// Empties all lanes. Only with `tunable` may they then be loaded or tuned.
    pub fn reset(&mut self, plan: &Plan, tunable: bool) {
        self.goals.clear();
        self.probes.clear();
        self.terms.clear();
        self.relaxations.clear();
        self.details.clear();
        self.detail_of.clear();
        if !tunable {
            return;
        }
        let slopes = plan.curved.iter().map(|neuron| neuron.lines[0].slope as f32);
        let slopes = slopes.chain(plan.products.iter().map(|_| 0.5));
        self.relaxations.extend(
            slopes.map(|slope| Relaxation { slope: Tuned::all(slope), ..Relaxation::default() }),
        );
        self.detail_of.resize(plan.curved.len() + plan.factors.len(), NO_DETAIL);
        for neuron in
            (0..plan.curved.len()).filter(|&n| plan.curved[n].function != Activation::Relu)
        {
            self.detail(plan, neuron);
        }
    }

    pub(super) fn detail(&mut self, plan: &Plan, neuron: usize) -> &mut Detail {
        if self.detail_of[neuron] == NO_DETAIL {
            let [below, above] = plan.curved.get(neuron).map(|n| n.lines).unwrap_or_default();
            self.detail_of[neuron] = self.details.len() as u32;
            self.details.push(Detail {
                ends: [[f32::NEG_INFINITY; BATCH], [f32::INFINITY; BATCH]],
                near: [f32::NAN; BATCH],
                below_intercept: [below.intercept as f32; BATCH],
                above_slope: [above.slope as f32; BATCH],
                above_intercept: [above.intercept as f32; BATCH],
                ..Detail::default()
            });
        }
        &mut self.details[self.detail_of[neuron] as usize]
    }

    /// Makes a lane bound `sign` times the argument of one of the plan's seeds.
    pub fn aim_at_argument(&mut self, plan: &Plan, lane: usize, seed: Element, sign: f64) {
        self.terms.push((plan.row(seed), sign));
        let terms = self.terms.len() - 1..self.terms.len();
        self.goals.push(Goal { lane, weight: 1.0, constant: 0.0, terms, value: 0.0 });
    }

    /// Adds an objective over the plan's seeds to a lane. Lanes must be filled in order, and the
    /// weights of each must be at least zero and sum to about 1.
    pub fn add_objective(&mut self, plan: &Plan, lane: usize, objective: &Objective, weight: f64) {
        let start = self.terms.len();
        self.terms.extend(objective.terms.iter().map(|&(seed, factor)| (plan.row(seed), factor)));
        let (terms, constant) = (start..self.terms.len(), objective.constant);
        self.goals.push(Goal { lane, weight, constant, terms, value: 0.0 });
    }

    /// Confines a lane by `splits`, and starts it from `slopes` unless they are empty.
    pub fn load(&mut self, plan: &Plan, lane: usize, slopes: &[u8], splits: &[Split]) {
        for (relaxation, &slope) in self.relaxations.iter_mut().zip(slopes) {
            relaxation.slope.value[lane] = f32::from(slope) / 255.0;
        }
        for split in splits {
            let detail = self.detail(plan, split.neuron as usize);
            (detail.ends[0][lane], detail.ends[1][lane]) = (split.range[0], split.range[1]);
            (detail.multiplier.value[lane], detail.scale[lane]) = (split.multiplier, split.scale);
            if plan
                .curved
                .get(split.neuron as usize)
                .is_some_and(|n| n.function == Activation::Relu || n.function.is_step())
            {
                self.fit(plan, split.neuron as usize, lane);
            }
        }
        for (position, neuron) in
            plan.curved.iter().enumerate().filter(|n| n.1.function != Activation::Relu)
        {
            if let Some(&share) = slopes.get(position) {
                let near = neuron.range.lower + neuron.range.width() * f64::from(share) / 255.0;
                self.detail(plan, position).near[lane] = near as f32;
                self.fit(plan, position, lane);
            }
        }
    }

    /// Saves a lane's parameters, for its descendants to start from.
    pub fn store(&self, plan: &Plan, lane: usize, slopes: &mut Vec<u8>, splits: &mut [Split]) {
        slopes.clear();
        slopes.extend(self.relaxations.iter().map(|r| (255.0 * r.slope.value[lane] + 0.5) as u8));
        let detail = |neuron: usize| &self.details[self.detail_of[neuron] as usize];
        for (position, neuron) in
            plan.curved.iter().enumerate().filter(|n| n.1.function != Activation::Relu)
        {
            let share = (f64::from(detail(position).near[lane]) - neuron.range.lower)
                / neuron.range.width();
            slopes[position] = if share.is_nan() { 128 } else { (255.0 * share + 0.5) as u8 };
        }
        for split in splits {
            split.multiplier = detail(split.neuron as usize).multiplier.value[lane];
        }
    }

    /// A lane's slope below each ReLU, if it was reset as tunable.
    pub fn slopes(&self, lane: usize) -> impl Iterator<Item = f32> + '_ {
        self.relaxations.iter().map(move |own| own.slope.value[lane])
    }

    /// The multiplier of one of the splits that a lane was loaded with.
    pub fn multiplier(&self, lane: usize, split: &Split) -> f32 {
        self.details[self.detail_of[split.neuron as usize] as usize].multiplier.value[lane]
    }

    /// The weights of a lane's objectives, in the order in which they were added.
    pub fn weights(&self, lane: usize) -> impl Iterator<Item = f64> + '_ {
        self.goals.iter().filter(move |goal| goal.lane == lane).map(|goal| goal.weight)
    }

    /// Sets the `f32` lines of a neuron with details to those that [`Detail::lines`] certifies.
    pub(super) fn fit(&mut self, plan: &Plan, neuron: usize, lane: usize) {
        let detail = &mut self.details[self.detail_of[neuron] as usize];
        let [below, above] = detail.lines(&plan.curved[neuron], lane);
        let is_tuned = plan.curved[neuron].function == Activation::Relu
            && (below != above || detail.multiplier.value[lane] != 0.0);
        if !is_tuned {
            self.relaxations[neuron].slope.value[lane] = below.slope as f32;
        }
        detail.below_intercept[lane] = below.intercept as f32;
        (detail.above_slope[lane], detail.above_intercept[lane]) =
            (above.slope as f32, above.intercept as f32);
    }

    /// Where a lane's relaxation was least, on average over the last steps: one value for each leaf.
    pub fn corner(&self, lane: usize) -> impl Iterator<Item = f64> + '_ {
        self.corners.iter().map(move |corner| f64::from(corner[lane]))
    }
}

impl Detail {
    /// Rounding-safe lines on a lane's part of the neuron's range.
    #[inline]
    pub fn lines(&self, neuron: &Curved, lane: usize) -> [Line; 2] {
        let near = Some(f64::from(self.near[lane])).filter(|near| !near.is_nan());
        neuron.lines_within([self.ends[0][lane], self.ends[1][lane]], near)
    }
}

/// Which ends of a lane's `range` are those of its split.
#[inline]
pub(super) fn cut_ends(range: Interval, [lower, upper]: [f32; 2]) -> [bool; 2] {
    [range.lower == lower.into(), range.upper == upper.into()]
}

impl Curved {
    #[inline]
    pub(super) fn range_within(&self, [lower, upper]: [f32; 2]) -> Interval {
        self.range.intersect(Interval::new(lower.into(), upper.into()))
    }

    #[inline]
    pub(super) fn lines_within(&self, ends: [f32; 2], near: Option<f64>) -> [Line; 2] {
        let range = self.range_within(ends);
        let function = self.function.between_cuts(range, cut_ends(range, ends));
        match function.piece(range) {
            nnprove_core::Piece::Zero => [Line::default(); 2],
            nnprove_core::Piece::Identity => [Line { slope: 1.0, intercept: 0.0 }; 2],
            _ if self.lines[0].intercept.is_nan() => self.lines,
            _ if range == self.range && near.is_none() && function == self.function => self.lines,
            nnprove_core::Piece::Curved => function.relax(range, near),
        }
    }
}
