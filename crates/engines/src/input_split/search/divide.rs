//! Turns a box that was just bounded into its children.

use nnprove_check::Step;
use nnprove_core::{Interval, Reason, exact, grid};
use nnprove_lp::safe;

use super::{MOST_BLIND_SPLITS, Searcher, Subproblem};
use crate::exact::Effort;
use crate::input_split::branch::can_halve;
use crate::proof::names;
use crate::run::Run;

/// A box that shrinks to this share of its volume is bounded again instead of split.
const WELL_SHRUNK: f64 = 0.4;

/// Where the relaxation loses this many times the margin, the halves would fail too. They are
/// split again without being bounded.
const FAR: f64 = 4.0;

/// The most finished subproblems whose memory is kept for new ones.
const MOST_SPARES: usize = 64;

impl Searcher<'_> {
    /// Shrinks the box that was just bounded, splits it, and shrinks both halves.
    pub(super) fn divide(&mut self, mut parent: Subproblem, children: &mut Vec<Subproblem>) {
        parent.open.clear();
        parent.open.extend(self.open.iter().map(|open| open.0));
        let before = parent.share;
        if !self.shrink(&mut parent) {
            return self.recycle(parent);
        }
        if parent.share < WELL_SHRUNK * before {
            return children.push(parent);
        }
        let is_far = parent.strikes == 0 && parent.margin - parent.bound > FAR * parent.margin;
        self.split(parent, is_far, children);
    }

    fn split(&mut self, mut parent: Subproblem, twice: bool, children: &mut Vec<Subproblem>) {
        self.blame.pass_to_inputs(&self.refuter.bounds, &self.hull);
        let Some(position) = self.blame.heaviest_input(&self.hull) else {
            let Run { problem, findings, budget, .. } = self.shared.run;
            let is_pinned = |side: &Interval| side.upper <= side.lower.next_up();
            // A box that has just shrunk to one grid point has not been bounded as such.
            if problem.grid().is_some() && !self.hull.is_empty() && self.hull.iter().all(is_pinned)
            {
                return children.push(parent);
            }
            self.point.clear();
            self.point.extend(parent.region.iter().map(|side| side.middle()));
            match problem.grid() {
                // The hunter skips some points, and this one has no neighbour to speak for it.
                Some(_) => {
                    _ = findings.replay(problem, &problem.cases()[parent.case], &self.point, budget)
                }
                None => {
                    self.hunter.replay(parent.case, parent.open[0], &self.point, f64::NEG_INFINITY)
                }
            }
            self.give_up(&mut parent, Reason::Tie(self.point.clone()));
            return self.recycle(parent);
        };
        let axis = self.refuter.bounds.free_inputs()[position] as usize;
        let mut halves = self.halve(parent, axis);
        if self.point[axis] < halves[0].region[axis].upper {
            halves.reverse();
        }
        for mut half in halves {
            if !self.shrink(&mut half) {
                self.recycle(half)
            } else if twice {
                self.split(half, false, children)
            } else {
                children.push(half)
            }
        }
    }

    /// The lower and the upper half.
    fn halve(&mut self, mut parent: Subproblem, axis: usize) -> [Subproblem; 2] {
        let (at, proof) = (parent.region[axis].middle(), &self.shared.proof);
        let names = [proof.name(), proof.name()];
        proof.record(parent.node, || Step::Split { axis, at, children: names });
        parent.share *= 0.5;
        let mut halves = [parent.copy_into(self.spares.pop().unwrap_or_default()), parent];
        let side = halves[0].region[axis];
        let sides = match self.shared.run.problem.grid() {
            Some(step) => grid::halve(step, side),
            None => [Interval::new(side.lower, at), Interval::new(at, side.upper)],
        };
        (halves[0].node, halves[0].region[axis]) = (names[0], sides[0]);
        (halves[1].node, halves[1].region[axis]) = (names[1], sides[1]);
        halves
    }

    /// Halves a box that could not be bounded along its relatively widest side. Loose bounds may be
    /// to blame, but once one such box has failed for good, the others are not tried.
    pub(super) fn halve_blindly(
        &mut self,
        mut parent: Subproblem,
        reason: Reason,
        children: &mut Vec<Subproblem>,
    ) {
        if reason == Reason::Overflow {
            let mut open = std::mem::take(&mut parent.open);
            open.retain(|&disjunct| !self.settles(&parent, disjunct, Effort::Early));
            parent.open = open;
            if parent.open.is_empty() {
                return self.recycle(parent);
            }
        }
        let whole = &self.shared.run.problem.cases()[parent.case].region;
        let share = |axis: &usize| parent.region[*axis].width() / whole[*axis].width();
        let axes = (0..whole.len()).filter(|&axis| can_halve(parent.region[axis]));
        let widest = axes.max_by(|a, b| share(a).total_cmp(&share(b)));
        let has_hope =
            parent.blind_splits < MOST_BLIND_SPLITS && self.shared.meter.left_open.get().is_none();
        self.point.clear();
        self.point.extend(parent.region.iter().map(|side| side.middle()));
        self.hunter.suggest(parent.case, parent.open[0], &self.point, f64::MAX);
        if let Some(axis) = widest.filter(|_| has_hope) {
            parent.blind_splits += 1;
            return children.extend(self.halve(parent, axis));
        }
        self.hunter.replay(parent.case, parent.open[0], &self.point, 0.0);
        self.give_up(&mut parent, reason);
        self.recycle(parent);
    }

    /// Clips the box with the cuts of each open disjunct, and keeps the hull of what is left, also
    /// in `self.hull`. Returns false if nothing is.
    fn shrink(&mut self, subproblem: &mut Subproblem) -> bool {
        let (cuts, free) = (&self.refuter.cuts, self.refuter.bounds.free_inputs());
        let (proof, step) = (&self.shared.proof, self.shared.run.problem.grid());
        subproblem.open.retain({
            let (mut spans, mut is_first) = (self.open.iter(), true);
            let Self { clipped, hull, obeyed, .. } = self;
            let (region, node) = (&subproblem.region, subproblem.node);
            move |&disjunct| {
                let span =
                    spans.find(|open| open.0 == disjunct).map_or(0..0, |open| open.1.clone());
                clipped.clear();
                clipped.extend(free.iter().map(|&input| region[input as usize]));
                if !obeyed[span.clone()].iter().all(|&cut| safe::clip(cuts.function(cut), clipped))
                {
                    proof.close(node, disjunct, &obeyed[span]);
                    return false;
                }
                let mut sides = clipped.iter_mut().zip(free);
                if let Some(step) = step
                    && !sides.all(|(side, &input)| {
                        *side == region[input as usize]
                            || grid::shrink(step, *side).map(|less| *side = less).is_some()
                    })
                {
                    return false;
                }
                if std::mem::take(&mut is_first) {
                    std::mem::swap(hull, clipped);
                } else {
                    hull.iter_mut()
                        .zip(&*clipped)
                        .for_each(|(side, other)| *side = side.hull(*other));
                }
                true
            }
        });
        if subproblem.open.is_empty() {
            return false;
        }
        // A grid point stands for one step around it.
        let (before, gap) = (subproblem.share, step.map_or(0.0, exact::nearest));
        let mut sides = Vec::new();
        for (&input, &side) in free.iter().zip(&self.hull) {
            let old = std::mem::replace(&mut subproblem.region[input as usize], side);
            if old != side {
                subproblem.share *= (side.width() + gap) / (old.width() + gap);
                sides.extend(proof.is_recorded().then_some((input as usize, side)));
            }
        }
        self.unreported.2 += before - subproblem.share;
        if !sides.is_empty() {
            proof.record(subproblem.node, || Step::Shrink { sides, cuts: names(&self.obeyed) });
        }
        true
    }

    fn recycle(&mut self, done: Subproblem) {
        self.unreported.2 += done.share;
        if self.spares.len() < MOST_SPARES {
            self.spares.push(done);
        }
    }
}
