//! Enumerates the patterns of the first layer that the box may reach, as sets of flipped sensors.
//!
//! A set that no input flips has no such superset, so each node passes on only the candidates that
//! still fit. The cheapest sensors are not branched on: one packed batch takes all their values.

use nnprove_boolean::{FREE_BITS, Literal};

use super::rows::Rows;

/// The most sweeps of dual ascent before a set counts as reachable.
const SWEEPS: usize = 3;

/// The sensors that are flipped, with their multipliers, and those that descendants may flip too.
#[derive(Clone, Debug)]
pub(super) struct Flips {
    pub flipped: Vec<(Literal, f32)>,
    pub candidates: Vec<Literal>,
    /// The part of the case that it stands for.
    pub share: f64,
}

impl Flips {
    /// The whole tree, and the sensors that each batch varies.
    pub fn root(rows: &Rows, central: &[bool], share: f64) -> (Self, Vec<u32>) {
        let mut candidates: Vec<_> = central
            .iter()
            .enumerate()
            .map(|(sensor, &value)| Literal::new(sensor, !value))
            .collect();
        candidates.sort_by(|&a, &b| rows.demand(b).total_cmp(&rows.demand(a)));
        let free = candidates.split_off(candidates.len().saturating_sub(FREE_BITS));
        let free = free.iter().rev().map(|literal| literal.variable() as u32).collect();
        (Self { flipped: Vec::new(), candidates, share }, free)
    }

    /// Adds a child for each candidate that may be flipped too. Returns the work done.
    /// `buffers` are three points, the last of which is all zeros.
    #[inline(always)]
    pub fn branch(
        &self,
        rows: &Rows,
        buffers: &mut [Vec<f32>; 3],
        children: &mut Vec<Self>,
    ) -> u64 {
        let ([own, point, scratch], first) = (buffers, children.len());
        let (mut parts, mut steps) = (Vec::new(), self.flipped.len());
        own.fill(0.0);
        for &(literal, multiplier) in &self.flipped {
            rows.rows[literal.variable()].add_to(own, super::rows::sign(literal) * multiplier);
        }
        let mut fitting = Vec::with_capacity(self.candidates.len());
        'candidates: for &candidate in &self.candidates {
            point.copy_from_slice(own);
            parts.clone_from(&self.flipped);
            parts.push((candidate, 0.0));
            for _ in 0..SWEEPS {
                let mut worst = 0f32;
                for (at, part) in parts.iter_mut().enumerate().rev() {
                    let shortfall =
                        rows.rows[part.0.variable()].ascend(point, part, rows.demand(part.0));
                    worst = worst.max(if at < self.flipped.len() { shortfall } else { 0.0 });
                }
                steps += 2 * parts.len();
                if rows.refute(&parts, scratch) {
                    continue 'candidates;
                }
                if worst < 0.02 && !parts.is_empty() && parts.len() > 1 {
                    break;
                }
            }
            fitting.push(candidate);
            children.push(Self { flipped: parts.clone(), candidates: Vec::new(), share: 0.0 });
        }
        for (at, child) in children[first..].iter_mut().enumerate() {
            child.candidates = fitting[at + 1..].to_vec();
            child.share = self.share / fitting.len() as f64;
        }
        (steps * (10 + rows.width / 20)) as u64
    }
}
