//! Turns points of a star's unsafe part into witnesses.

use nnprove_core::{Case, Stop};
use nnprove_star::{Condition, OpenStar, Predicate};

use crate::run::Run;

/// The paper draws this many samples of the unsafe predicate.
const SAMPLES: usize = 50;

const VERTICES: usize = 4;

pub(super) struct Hunt<'a> {
    pub run: &'a Run<'a>,
    pub case: &'a Case,
    /// The star of the whole case, which evaluates any input far faster than the network.
    pub root: &'a OpenStar,
    pub goal: &'a Condition,
}

impl Hunt<'_> {
    /// Replays the inputs of a point if they seem to meet the goal. The middle of their cell goes
    /// first, since it is furthest from every threshold.
    pub fn try_point(&self, point: &[f64]) {
        if self.goal.excess_at(&self.root.values_at(point)) <= 0.0 {
            let middle =
                self.root.cell(self.goal, point).and_then(|cell| cell.interior(self.run.budget));
            _ = middle.is_some_and(|middle| self.replay(&middle)) || self.replay(point);
        }
    }

    /// Tries the interior, samples and vertices of the unsafe predicate, until one is a witness.
    pub fn search(&self, predicate: &Predicate, is_exact: bool) -> Result<(), Stop> {
        let Run { budget, findings, .. } = self.run;
        if findings.has_witness() {
            return Ok(());
        }
        // In a thin exact star the quick evaluation may err, and every point costs a replay.
        if let Some(middle) = is_exact.then(|| predicate.interior(budget)).flatten() {
            self.replay(&middle);
        }
        let [samples, vertices] = if is_exact { [2; 2] } else { [SAMPLES, VERTICES] };
        let samples = predicate.samples(budget).take(samples);
        for point in samples.chain(predicate.vertices(budget).take(vertices)) {
            if findings.has_witness() {
                break;
            }
            budget.check()?;
            self.try_point(&point);
        }
        Ok(())
    }

    fn replay(&self, point: &[f64]) -> bool {
        let Run { problem, budget, findings, .. } = self.run;
        findings.replay(problem, self.case, &point[..self.case.region.len()], budget)
    }
}
