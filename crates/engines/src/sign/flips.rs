//! Enumerates the patterns of the first layer that the box may reach, as sets of flipped sensors.
//!
//! A set that no input flips has no such superset, so each node passes on only the candidates that
//! still fit. The cheapest sensors are not branched on: one packed batch takes all their values.

use nnprove_boolean::{FREE_BITS, Literal};

use super::rows::{Rows, absolute_sum, sign};

/// The most sweeps of dual ascent before a set counts as reachable.
const SWEEPS: usize = 3;

/// Sweeps seldom add more than this to the strain that the first step shows.
const FIRST_HOPE: f64 = 0.12;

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
            rows.rows[literal.variable()].add_to(own, sign(literal) * multiplier);
        }
        let mut fitting = Vec::with_capacity(self.candidates.len());
        'candidates: for &candidate in &self.candidates {
            point.copy_from_slice(own);
            parts.clone_from(&self.flipped);
            parts.push((candidate, 0.0));
            rows.rows[candidate.variable()].ascend(
                point,
                &mut parts[self.flipped.len()],
                rows.demand(candidate),
            );
            let (mut strain, mut hope) = (rows.strain(&parts, absolute_sum(point)), FIRST_HOPE);
            steps += 4;
            if strain > 1.0 {
                continue;
            }
            for _ in 0..SWEEPS {
                if strain + hope < 1.0 {
                    break;
                }
                for part in &mut parts {
                    rows.rows[part.0.variable()].ascend(point, part, rows.demand(part.0));
                }
                steps += 2 * parts.len();
                let next = rows.strain(&parts, absolute_sum(point));
                if next > 1.0 && rows.refute(&parts, scratch) {
                    continue 'candidates;
                }
                (strain, hope) = (next, 2.0 * (next - strain));
            }
            fitting.push(candidate);
            children.push(Self { flipped: parts.clone(), candidates: Vec::new(), share: 0.0 });
        }
        for (at, child) in children[first..].iter_mut().enumerate() {
            child.candidates = fitting[at + 1..].to_vec();
            child.share = self.share / fitting.len() as f64;
        }
        (steps * (10 + rows.width / 12)) as u64
    }
}
