//! Drops the weights that are too small for an LP solver, and pays for that in the comparisons.

use std::sync::Arc;

use nnprove_core::{Activation, Interval, exact};

use super::Query;
use crate::{Layer, Row};

/// A weight below this is within the tolerances of a simplex.
const TINY: f64 = 1e-6;

/// Weights are dropped only if no output moves by more than this.
const MOST_ERROR: f64 = 1e-4;

impl Query {
    /// For each node of a fitted network, the range of each element over the box.
    #[doc(hidden)]
    pub fn ranges(&self) -> Vec<Vec<Interval>> {
        let mut all: Vec<Vec<Interval>> = Vec::new();
        for (id, node) in self.layers.nodes.iter().enumerate() {
            let read: Vec<_> = node.operands.iter().flat_map(|&x| &all[x]).copied().collect();
            let of_row = |row: &Row| {
                let pairs = row.terms.iter().map(|&(i, weight)| (read[i], Interval::point(weight)));
                Interval::dot(pairs) + Interval::point(row.bias)
            };
            let greatest = |window: &Vec<usize>| {
                let higher = |a: Interval, b: Interval| {
                    Interval::new(a.lower.max(b.lower), a.upper.max(b.upper))
                };
                window.iter().map(|&at| read[at]).fold(read[window[0]], higher)
            };
            all.push(match (&node.layer, self.layers.affine(id)) {
                (_, Some(affine)) => affine.rows.iter().map(of_row).collect(),
                (Layer::Input, _) => {
                    self.enclosure().iter().map(|&[l, u]| Interval::new(l, u)).collect()
                }
                (Layer::Activation(function), _) => {
                    read.iter().map(|&z| function.interval(z)).collect()
                }
                (Layer::MaxPool(pool), _) => pool.windows.iter().map(greatest).collect(),
                _ => vec![Interval::ALL; node.size()],
            });
        }
        all
    }

    /// The query without the tiny weights of its dense layers, and with each comparison loosened by
    /// the most that they could add. `None` if there are none, or if they may matter.
    pub fn without_tiny_weights(&self) -> Option<Self> {
        let is_tiny = |term: &(usize, f64)| term.1.abs() < TINY;
        let has_tiny = |layer: &Layer| matches!(layer, Layer::Dense(own) if own.rows.iter().flat_map(|row| &row.terms).any(is_tiny));
        self.layers.nodes.iter().find(|node| has_tiny(&node.layer))?;
        let (ranges, mut query) = (self.ranges(), self.clone());
        // How far each element can be from its true value.
        let mut errors: Vec<Vec<f64>> = Vec::new();
        for (id, node) in self.layers.nodes.iter().enumerate() {
            let read: Vec<_> = node.operands.iter().flat_map(|&x| &errors[x]).copied().collect();
            let of_term = |term: &(usize, f64)| match is_tiny(term)
                && matches!(node.layer, Layer::Dense(_))
            {
                true => term.1.abs() * ranges[node.operands[0]][term.0].magnitude(),
                false => term.1.abs() * read[term.0],
            };
            errors.push(match (&node.layer, self.layers.affine(id)) {
                (_, Some(affine)) => {
                    affine.rows.iter().map(|row| row.terms.iter().map(of_term).sum()).collect()
                }
                (Layer::Input, _) => vec![0.0; node.size()],
                // None of these is steeper than 1.
                (
                    Layer::Activation(Activation::Relu | Activation::Sigmoid | Activation::Tanh),
                    _,
                ) => read,
                (Layer::MaxPool(pool), _) => {
                    pool.windows.iter().map(|own| own.iter().map(|&at| read[at]).sum()).collect()
                }
                _ => return None,
            });
            if let Layer::Dense(affine) = &mut query.layers.nodes[id].layer {
                Arc::make_mut(affine)
                    .rows
                    .iter_mut()
                    .for_each(|row| row.terms.retain(|term| !is_tiny(term)));
            }
        }
        let errors = &errors[self.layers.outputs[0].node];
        errors.iter().all(|&error| error <= MOST_ERROR).then_some(())?;
        for atom in query.disjuncts.iter_mut().flatten() {
            let terms =
                atom.terms.iter().map(|(y, factor)| exact::nearest(factor).abs() * errors[*y]);
            // The excess covers the rounding of these sums.
            atom.constant -= exact::from_float(1.001 * terms.sum::<f64>())?;
        }
        query.layers.record("weights under 1e-6 dropped, and the condition loosened to match");
        Some(query)
    }
}
