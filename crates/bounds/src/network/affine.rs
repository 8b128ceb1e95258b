//! An affine function of earlier layers that has not yet become a layer itself.
//!
//! Operations are folded into it only while each weight remains a single product. Then nothing
//! cancels, and one relative error covers all weights. Other operations start a new layer.

use std::sync::Arc;

use nnprove_core::eval::Exact;
use nnprove_core::{Graph, Interval, MatMul, NodeId, Op, Values, exact};

use super::{LinearMap, Term};
use crate::kernels::Matrix;

/// Factors are folded only within this range, so that none can blow up an earlier underflow.
const MOST_GAIN: f64 = 1e20;

/// A tensor that depends on no input.
pub(super) struct Constant {
    values: Arc<Values>,
    /// The relative error of the values, beside an underflow.
    error: f64,
}

impl Constant {
    pub fn of(graph: &Graph, id: NodeId) -> Self {
        if let Op::Constant(values) = &graph.node(id).op {
            return Self { values: values.clone(), error: 0.0 };
        }
        let values = graph.evaluate(&mut Exact, &[], &[id]);
        // An underflow must not pass for a true zero, which may be folded.
        let round = |x| match exact::nearest(x) {
            0.0 if !x.is_zero() => 0f64.next_up(),
            nearest => nearest,
        };
        let values = Values::F64(values.tensor(id).iter().map(round).collect());
        Self { values: Arc::new(values), error: f64::EPSILON }
    }

    pub fn interval(&self, index: usize) -> Interval {
        match self.values.get(index) {
            value if self.error == 0.0 => Interval::point(value),
            value => Interval::new(value.next_down().next_down(), value.next_up().next_up()),
        }
    }

    pub fn intervals(&self) -> Vec<Interval> {
        (0..self.values.count()).map(|index| self.interval(index)).collect()
    }
}

/// Element-wise factors.
pub(super) struct Factors {
    rounded: Vec<f64>,
    enclosed: Vec<Interval>,
    /// The relative error that multiplying a weight by one of them adds.
    error: f64,
}

impl Factors {
    pub fn minus_one(size: usize) -> Self {
        Self { rounded: vec![-1.0; size], enclosed: vec![Interval::point(-1.0); size], error: 0.0 }
    }

    pub fn of(constant: &Constant) -> Self {
        let (rounded, enclosed) = (constant.values.iter().collect(), constant.intervals());
        Self { rounded, enclosed, error: constant.error + f64::EPSILON }
    }

    pub fn reciprocal_of(constant: &Constant) -> Self {
        // A divisor that underflowed or overflowed has no relative error to speak of.
        let is_sound = |x: f64| x.is_normal() || constant.error == 0.0;
        let rounded = constant.values.iter().map(|x| if is_sound(x) { 1.0 / x } else { f64::NAN });
        let enclosed = constant.intervals().into_iter().map(|x| Interval::point(1.0) / x);
        let error = constant.error + 2.0 * f64::EPSILON;
        Self { rounded: rounded.collect(), enclosed: enclosed.collect(), error }
    }

    /// The most that they amplify, or infinity if one is too small or too large to be folded.
    fn gain(&self) -> f64 {
        let gain = |x: &f64| match x.abs() {
            size if size == 0.0 || size >= 1.0 / MOST_GAIN => size,
            _ => f64::INFINITY,
        };
        self.rounded.iter().map(gain).fold(1.0, f64::max)
    }
}

/// For each element, at most one output of an earlier layer, and its factor.
#[derive(Clone)]
pub(super) struct Picks {
    from: usize,
    from_size: usize,
    picks: Vec<Option<(u32, f64)>>,
}

#[derive(Clone)]
pub(super) struct Affine {
    picks: Vec<Picks>,
    maps: Vec<Term>,
    pub bias: Vec<Interval>,
    /// The relative error of every weight, beside an underflow.
    pub weight_error: f64,
    /// How much the factors folded so far can have amplified an underflow.
    gain: f64,
}

impl Affine {
    pub fn constant(bias: Vec<Interval>) -> Self {
        Self { picks: Vec::new(), maps: Vec::new(), bias, weight_error: 0.0, gain: 1.0 }
    }

    /// `size` outputs of a layer, from `start` on.
    pub fn outputs_of(from: usize, from_size: usize, start: usize, size: usize) -> Self {
        let picks = (start..start + size).map(|index| Some((index as u32, 1.0))).collect();
        let picks = vec![Picks { from, from_size, picks }];
        Self { picks, ..Self::constant(vec![Interval::ZERO; size]) }
    }

    pub fn size(&self) -> usize {
        self.bias.len()
    }

    pub fn term_count(&self) -> usize {
        self.picks.len() + self.maps.len()
    }

    /// Whether it holds no matrix, so that it is cheap to copy and to rearrange.
    pub fn only_picks(&self) -> bool {
        self.maps.is_empty()
    }

    pub fn into_terms(self) -> Vec<Term> {
        let size = self.size();
        let picked = self.picks.into_iter().map(|Picks { from, from_size, picks }| {
            let entries =
                picks.iter().zip(0..).filter_map(|(pick, j)| pick.map(|(i, w)| (i, j, w)));
            Term { from, map: LinearMap::from_entries(from_size, size, entries.collect()) }
        });
        self.maps.into_iter().chain(picked).collect()
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.picks.extend(other.picks);
        self.maps.extend(other.maps);
        self.bias.iter_mut().zip(other.bias).for_each(|(sum, bias)| *sum = *sum + bias);
        self.weight_error = self.weight_error.max(other.weight_error);
        self.gain = self.gain.max(other.gain);
        self
    }

    pub fn can_fold(&self, factors: &Factors) -> bool {
        self.gain * factors.gain() <= MOST_GAIN
    }

    /// Needs [`Self::can_fold`], or else plain outputs of a layer.
    pub fn times(mut self, factors: &Factors) -> Self {
        self.maps.iter_mut().for_each(|term| term.map.scale_outputs(&factors.rounded));
        for (pick, factor) in
            self.picks.iter_mut().flat_map(|p| p.picks.iter_mut().zip(&factors.rounded))
        {
            *pick = pick.map(|(index, weight)| (index, weight * factor));
        }
        self.bias.iter_mut().zip(&factors.enclosed).for_each(|(bias, &f)| *bias = *bias * f);
        self.weight_error += factors.error;
        self.gain *= factors.gain();
        self
    }

    /// The elements at `start + i` for each `i` in range, and zero for the others.
    /// Needs [`Self::only_picks`].
    pub fn select(mut self, indices: &[u32], start: usize) -> Self {
        let size = self.size();
        let local = |&index: &u32| (index as usize).checked_sub(start).filter(|&i| i < size);
        for Picks { picks, .. } in &mut self.picks {
            *picks = indices.iter().map(|index| picks[local(index)?]).collect();
        }
        self.bias =
            indices.iter().map(|i| local(i).map_or(Interval::ZERO, |i| self.bias[i])).collect();
        self
    }

    /// Whether its elements are distinct outputs of one layer, each with an ordinary factor.
    pub fn can_multiply(&self) -> bool {
        let ([Picks { from_size, picks, .. }], []) = (&self.picks[..], &self.maps[..]) else {
            return false;
        };
        let mut taken = vec![false; *from_size];
        let is_fresh = |pick: &Option<(u32, f64)>| {
            pick.is_none_or(|(index, factor)| {
                !std::mem::replace(&mut taken[index as usize], true)
                    && (1.0 / MOST_GAIN..=MOST_GAIN).contains(&factor.abs())
            })
        };
        self.gain <= MOST_GAIN && picks.iter().all(is_fresh)
    }

    /// Its product with a constant, which is the left operand if `weights_first`.
    /// Needs [`Self::can_multiply`].
    pub fn multiply(self, product: MatMul, weights: &Constant, weights_first: bool) -> Self {
        let size = product.batch * product.rows * product.columns;
        // Pairs of an element of this operand and an element of the weights.
        let factors = |j: usize| {
            product.factors(j).map(move |(l, r)| if weights_first { (r, l) } else { (l, r) })
        };
        let mut bias = vec![Interval::ZERO; size];
        if self.bias.iter().any(|&offset| offset != Interval::ZERO) {
            let pairs = |j| factors(j).map(|(i, w)| (self.bias[i], weights.interval(w)));
            bias = (0..size).map(|j| Interval::dot(pairs(j))).collect();
        }
        let Picks { from, from_size, picks } = &self.picks[0];
        let non_zeros =
            weights.values.count_non_zero() * size * product.inner / weights.values.count().max(1);
        let is_vector = picks.len() == product.inner;
        let map = if is_vector && !LinearMap::<f64>::suits_sparse(*from_size, size, non_zeros) {
            let mut origin = vec![(0, 0.0); *from_size];
            for (k, (index, factor)) in
                picks.iter().enumerate().filter_map(|(k, p)| Some((k, (*p)?)))
            {
                origin[index as usize] = (k, factor);
            }
            let by_output = weights_first || product.right_transposed;
            let (k_step, j_step) = if by_output { (1, product.inner) } else { (size, 1) };
            LinearMap::Dense(Matrix::from_fn(*from_size, size, |i, j| {
                origin[i].1 * weights.values.get(origin[i].0 * k_step + j * j_step)
            }))
        } else {
            let entries = (0..size).flat_map(|j| {
                factors(j).filter_map(move |(i, w)| {
                    let (weight, (index, factor)) = (weights.values.get(w), picks[i]?);
                    (weight != 0.0).then_some((index, j as u32, factor * weight))
                })
            });
            LinearMap::from_entries(*from_size, size, entries.collect())
        };
        let weight_error = self.weight_error + weights.error + f64::EPSILON;
        let maps = vec![Term { from: *from, map }];
        Self { picks: Vec::new(), maps, bias, weight_error, gain: self.gain }
    }
}
