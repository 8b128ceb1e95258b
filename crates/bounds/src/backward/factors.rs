//! Splits of the factors of products.
//!
//! A factor is linear, so its split needs no lines: its multiplier joins the objective before the
//! backward pass, and its narrower range brings the planes of its products closer.

use super::dual::{Detail, Dual, NO_DETAIL};
use super::plan::{Factor, Product};
use super::{Lanes, Plan};
use crate::kernels::BATCH;

/// The factors that some lane has split, with the positions of their details.
pub(super) fn split_factors<'a>(
    plan: &'a Plan,
    detail_of: &'a [u32],
) -> impl Iterator<Item = (&'a Factor, usize)> {
    let details = plan.factors.iter().zip(detail_of.iter().skip(plan.curved.len()));
    details.filter(|(_, found)| **found != NO_DETAIL).map(|(factor, &at)| (factor, at as usize))
}

/// The details of a product's two factors, where they have any.
#[inline(always)]
pub(super) fn factor_details<'a>(
    plan: &Plan,
    product: &Product,
    details: &'a [Detail],
    detail_of: &[u32],
) -> [Option<&'a Detail>; 2] {
    let [x, y] = product.slots;
    let at = |slot: u32| *detail_of.get(plan.curved.len() + slot as usize).unwrap_or(&NO_DETAIL);
    [details.get(at(x) as usize), details.get(at(y) as usize)]
}

/// For both factors, the lower and the upper end in each lane, roughly.
#[inline(always)]
pub(super) fn factor_ends(product: &Product, details: [Option<&Detail>; 2]) -> [[Lanes; 2]; 2] {
    let mut all = [[[0.0; BATCH]; 2]; 2];
    for side in 0..2 {
        let (lower, upper) = (product.ranges[side].lower as f32, product.ranges[side].upper as f32);
        all[side] = [[lower; BATCH], [upper; BATCH]];
        if let Some(detail) = details[side] {
            for k in 0..BATCH {
                all[side][0][k] = detail.ends[0][k].max(lower);
                all[side][1][k] = detail.ends[1][k].min(upper);
            }
        }
    }
    all
}

impl Dual {
    /// For each factor, about what its products lose where the relaxation is least.
    #[inline(always)]
    pub(super) fn factor_scores(&self, plan: &Plan) -> Vec<Lanes> {
        let mut scores = vec![[0f32; BATCH]; plan.factors.len()];
        for (product, state) in plan.products.iter().zip(&self.relaxations[plan.curved.len()..]) {
            let [x, y] =
                factor_ends(product, factor_details(plan, product, &self.details, &self.detail_of));
            let [x_mean, y_mean] = product.slots.map(|slot| &self.factor_means[slot as usize]);
            let mut loss = [0f32; BATCH];
            for k in 0..BATCH {
                let c = state.coefficient[k];
                let (y0, y1) = if c >= 0.0 { (y[0][k], y[1][k]) } else { (y[1][k], y[0][k]) };
                let first = ((x_mean[k] - x[0][k]) * (y_mean[k] - y0)).abs();
                let second = ((x_mean[k] - x[1][k]) * (y_mean[k] - y1)).abs();
                // Every open product scores something, so that the search can go on.
                let floor = 1e-3 * (x[1][k] - x[0][k]) * (y[1][k] - y[0][k]);
                loss[k] = c.abs() * (SHARE * if first < second { first } else { second } + floor);
            }
            for slot in product.slots {
                for k in 0..BATCH {
                    scores[slot as usize][k] += loss[k];
                }
            }
        }
        scores
    }
}

/// A split of one factor wins back about this share of what its products lose.
const SHARE: f32 = 0.5;
