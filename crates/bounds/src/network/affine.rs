//! An affine function of earlier layers that has not yet become a layer itself.
//!
//! Operations are folded into it only while each weight remains a single product. Then nothing
//! cancels, and one relative error covers all weights. Other operations start a new layer.

use std::collections::HashMap;

use nnprove_core::{Conv, Interval, MatMul};

use super::constant::{Constant, Factors, MOST_GAIN};
use super::{ConvMap, LinearMap, Term};
use crate::compound;
use crate::kernels::Matrix;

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

    pub fn zeros(size: usize) -> Self {
        Self::constant(vec![Interval::ZERO; size])
    }

    /// `size` outputs of a layer, from `start` on.
    pub fn outputs_of(from: usize, from_size: usize, start: usize, size: usize) -> Self {
        let picks = (start..start + size).map(|index| Some((index as u32, 1.0))).collect();
        let picks = vec![Picks { from, from_size, picks }];
        Self { picks, ..Self::zeros(size) }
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
            Term::new(from, LinearMap::from_entries(from_size, size, &entries.collect::<Vec<_>>()))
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

    /// Lets each of its terms be off by a relative error, and each element by an absolute one.
    pub fn blurred(mut self, [relative, absolute]: [f64; 2]) -> Self {
        if [relative, absolute] != [0.0; 2] {
            let factor = Interval::point(1.0) + Interval::new(-relative, relative);
            let offset = Interval::new(-absolute, absolute);
            self.bias.iter_mut().for_each(|bias| *bias = *bias * factor + offset);
            self.weight_error = compound(self.weight_error, relative);
        }
        self
    }

    pub fn can_fold(&self, factors: &Factors) -> bool {
        self.gain * factors.gain() <= MOST_GAIN
            && self.maps.iter().all(|term| term.map.can_scale(&factors.rounded))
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
        self.weight_error = compound(self.weight_error, factors.error);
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

    /// Its distinct elements, and the position of each element among those.
    pub fn distinct(self) -> (Self, Vec<u32>) {
        let all = 0..self.size() as u32;
        if !self.only_picks() {
            return (self, all.collect());
        }
        let (mut seen, mut firsts) = (HashMap::new(), Vec::new());
        let positions = all.map(|j| {
            let picks = self
                .picks
                .iter()
                .map(|p| p.picks[j as usize].map(|(index, w)| (index, w.to_bits())));
            let Interval { lower, upper } = self.bias[j as usize];
            // Only exact elements are merged. Two that were rounded alike may still differ.
            let own = (self.weight_error > 0.0 || lower != upper).then_some(j);
            *seen.entry((picks.collect::<Vec<_>>(), lower.to_bits(), own)).or_insert_with(|| {
                firsts.push(j);
                firsts.len() as u32 - 1
            })
        });
        let positions = positions.collect();
        (self.select(&firsts, 0), positions)
    }

    /// Whether it is all outputs of one layer, as they are.
    pub fn is_plain(&self) -> bool {
        let ([Picks { from_size, picks, .. }], []) = (&self.picks[..], &self.maps[..]) else {
            return false;
        };
        self.weight_error == 0.0
            && self.bias.iter().all(|&bias| bias == Interval::ZERO)
            && picks.iter().copied().eq((0..*from_size as u32).map(|index| Some((index, 1.0))))
    }

    /// Its convolution. `position` finds each weight in `weights`. Needs [`Self::is_plain`].
    pub fn convolve(
        self,
        conv: Conv,
        weights: &Constant,
        position: impl Fn(usize) -> usize,
    ) -> Self {
        let map = ConvMap::new(conv, |index| weights.values.get(position(index)));
        let maps = vec![Term::new(self.picks[0].from, LinearMap::Conv(Box::new(map)))];
        let size = conv.batch * conv.out_channels * conv.output_area();
        Self { maps, weight_error: weights.error, ..Self::zeros(size) }
    }

    /// The sums of `count` consecutive runs of `length` elements. Needs [`Self::is_plain`].
    pub fn sum_runs(self, count: usize, length: usize) -> Self {
        let entries: Vec<_> =
            (0..count * length).map(|i| (i as u32, (i / length) as u32, 1.0)).collect();
        let map = LinearMap::from_entries(self.size(), count, &entries);
        Self { maps: vec![Term::new(self.picks[0].from, map)], ..Self::zeros(count) }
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
            let balls: Vec<_> =
                self.bias.iter().map(|b| (b.middle(), b.radius_about(b.middle()))).collect();
            let error = (product.inner + 4) as f64 * f64::EPSILON + 2.0 * weights.error;
            for (j, bias) in bias.iter_mut().enumerate() {
                let (mut sum, mut size, mut radius) = (0.0, 0.0, 0.0);
                for (i, w) in factors(j) {
                    let (weight, (centre, own)) = (weights.values.get(w), balls[i]);
                    sum += centre * weight;
                    size += (centre * weight).abs();
                    radius += own * weight.abs();
                }
                let slack = radius + error * (size + radius) + f64::MIN_POSITIVE;
                let is_finite = (sum + slack).is_finite();
                *bias = if is_finite {
                    Interval::point(sum) + Interval::new(-slack, slack)
                } else {
                    Interval::ALL
                };
            }
        }
        let Picks { from, from_size, picks } = &self.picks[0];
        let non_zeros =
            weights.values.count_non_zero() * size * product.inner / weights.values.count().max(1);
        let is_vector = picks.len() == product.inner;
        let by_output = weights_first || product.right_transposed;
        let map = if is_vector && !LinearMap::suits_sparse(*from_size, size, non_zeros) {
            let mut origin = vec![(0, 0.0); *from_size];
            for (k, (index, factor)) in
                picks.iter().enumerate().filter_map(|(k, p)| Some((k, (*p)?)))
            {
                origin[index as usize] = (k, factor);
            }
            let (k_step, j_step) = if by_output { (1, product.inner) } else { (size, 1) };
            LinearMap::Dense(Matrix::from_fn(*from_size, size, |i, j| {
                origin[i].1 * weights.values.get(origin[i].0 * k_step + j * j_step)
            }))
        } else if is_vector {
            let mut entries = Vec::with_capacity(non_zeros);
            weights.values.for_each_non_zero(|at, weight| {
                let (k, j) = if by_output {
                    (at % product.inner, at / product.inner)
                } else {
                    (at / size, at % size)
                };
                entries.extend(picks[k].map(|(index, factor)| (index, j as u32, factor * weight)));
            });
            LinearMap::from_entries(*from_size, size, &entries)
        } else {
            let entries = (0..size).flat_map(|j| {
                factors(j).filter_map(move |(i, w)| {
                    let (weight, (index, factor)) = (weights.values.get(w), picks[i]?);
                    (weight != 0.0).then_some((index, j as u32, factor * weight))
                })
            });
            LinearMap::from_entries(*from_size, size, &entries.collect::<Vec<_>>())
        };
        let weight_error = compound(self.weight_error, compound(weights.error, f64::EPSILON));
        let maps = vec![Term::new(*from, map)];
        Self { picks: Vec::new(), maps, bias, weight_error, gain: self.gain }
    }
}
