//! The cuts found on one box: linear functions of the free inputs, each at or below a weighted sum
//! of atoms. Wherever those atoms hold, the cut is at most zero.

use std::ops::Range;

use nnprove_bounds::LinearBounds;
use nnprove_core::{AtomId, Interval};
use nnprove_lp::safe;

#[derive(Default)]
pub(super) struct Cuts {
    /// The length of one function: its constant, then a coefficient for each free input.
    width: usize,
    functions: Vec<f64>,
    weights: Vec<(AtomId, f64)>,
    /// Each cut's part of `weights`.
    spans: Vec<Range<usize>>,
    /// If a proof is recorded: the slopes with which the box was relaxed.
    pub first_slopes: Vec<[f64; 2]>,
}

impl Cuts {
    pub fn reset(&mut self, free_inputs: usize) {
        self.width = free_inputs + 1;
        self.functions.clear();
        self.weights.clear();
        self.spans.clear();
    }

    pub fn count(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub fn function(&self, cut: usize) -> &[f64] {
        &self.functions[cut * self.width..][..self.width]
    }

    /// The atoms that the cut bounds, with their weights.
    #[inline]
    pub fn atoms(&self, cut: usize) -> &[(AtomId, f64)] {
        &self.weights[self.spans[cut].clone()]
    }

    #[inline]
    pub fn value(&self, cut: usize, point: &[f64]) -> f64 {
        let function = self.function(cut);
        function[1..].iter().zip(point).fold(function[0], |sum, (slope, x)| sum + slope * x)
    }

    /// Takes the cut of a lane that was loaded with `atoms`, unless it overflowed.
    #[inline]
    pub fn push_lane(
        &mut self,
        bounds: &LinearBounds,
        lane: usize,
        atoms: &[(AtomId, f64)],
    ) -> Option<usize> {
        bounds.append_cut(lane, &mut self.functions).then(|| {
            self.spans.push(self.weights.len()..self.weights.len() + atoms.len());
            self.weights.extend_from_slice(atoms);
            self.spans.len() - 1
        })
    }

    /// Adds the weighted sum of earlier cuts, unless it overflows. No weight may be negative.
    #[inline]
    pub fn push_sum(&mut self, parts: &[(usize, f64)], region: &[Interval]) -> Option<usize> {
        let (start, width) = (self.functions.len(), self.width);
        self.functions.resize(start + width, 0.0);
        let (earlier, sum) = self.functions.split_at_mut(start);
        let functions =
            parts.iter().map(|&(cut, weight)| (weight, &earlier[cut * width..][..width]));
        safe::combine(functions, region, sum);
        if !sum.iter().all(|value| value.is_finite()) {
            self.functions.truncate(start);
            return None;
        }
        let first = self.weights.len();
        for &(cut, weight) in parts {
            for position in self.spans[cut].clone() {
                let (atom, share) = self.weights[position];
                match self.weights[first..].iter_mut().find(|known| known.0 == atom) {
                    Some(known) => known.1 += weight * share,
                    None => self.weights.push((atom, weight * share)),
                }
            }
        }
        self.spans.push(first..self.weights.len());
        Some(self.spans.len() - 1)
    }
}
