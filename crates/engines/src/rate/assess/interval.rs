//! ProVe's method: plain intervals decide whole boxes, and a fixed rule picks the side to halve.

use std::f64::consts::FRAC_1_PI;

use nnprove_core::{Interval, Reason};
use serde::{Deserialize, Serialize};

use super::{Cell, Literal, Piece, Processor};
use crate::exact;

/// A narrower range around zero may be exactly zero, which slower intervals would keep.
const TIE: f64 = 1e-12;

/// How the interval method picks a side. Widths are relative to each input's range.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Heuristic {
    /// The widest.
    #[default]
    BiggestFirst,
    /// Any.
    Random,
    /// The one that moves the first layer most: its width times the size of its weights.
    BestFirst,
    /// At random, with 70% of the chance shared by width and 30% by the size of the weights.
    Hybrid,
}

impl Processor<'_> {
    /// Decides the atoms in `asked` that intervals can.
    pub(super) fn bound_by_intervals(&mut self, cell: &Cell, piece: &mut Piece) {
        let domain = self.intervals.propagate(&self.region, |_, _| {});
        let mut is_bounded = true;
        for &atom in self.asked.iter().filter(|_| domain.is_ok() && self.proving.is_none()) {
            let range = self.intervals.range(self.question.network.objective(cell.atoms[atom].0));
            is_bounded &= range.is_bounded();
            if range.lower > 0.0 || range.upper < 0.0 {
                piece.truths.set(Literal::new(atom, range.upper < 0.0));
            } else if range.width() < TIE
                && let Some(value) = exact::decide_by_intervals(
                    self.question.problem,
                    &self.region,
                    cell.atoms[atom].0,
                )
            {
                piece.truths.set(Literal::new(atom, value));
            }
        }
        if domain.is_ok() && is_bounded {
            return;
        }
        // Splitting helps unless the centre alone has the same fault.
        let centre: Vec<_> =
            self.region.iter().map(|side| Interval::point(side.middle())).collect();
        let objective = |&atom: &usize| self.question.network.objective(cell.atoms[atom].0);
        if let Err(function) = self.intervals.propagate(&centre, |_, _| {}) {
            self.strike(piece, || Reason::Domain(function.name().to_owned()));
        } else if self.asked.iter().any(|atom| !self.intervals.range(objective(atom)).is_bounded())
        {
            self.strike(piece, || Reason::Overflow);
        } else {
            piece.strikes = 0;
        }
    }

    /// A step whose argument is exactly at its jump stays open under rounded bounds, however small
    /// the box. One point shows that, and then the slower intervals are worth their time.
    pub(super) fn decide_on_steps(&mut self, cell: &Cell, piece: &mut Piece) {
        let has_no_plane = |atom: usize| {
            [false, true]
                .iter()
                .all(|&value| self.planes.find(Literal::new(atom, value)).is_empty())
        };
        self.asked.retain(|&atom| {
            piece.truths.of(Literal::new(atom, true)).is_none() && has_no_plane(atom)
        });
        if self.asked.is_empty() {
            return;
        }
        // Centres are round numbers, which hit jumps by chance.
        let inner = |side: &Interval| Interval::point(side.lower + FRAC_1_PI * side.width());
        let point: Vec<_> = self.region.iter().map(inner).collect();
        _ = self.intervals.propagate(&point, |_, _| {});
        for &atom in &self.asked {
            let id = cell.atoms[atom].0;
            let range = self.intervals.range(self.question.network.objective(id));
            if range.lower <= 0.0
                && range.upper >= 0.0
                && let Some(value) =
                    exact::decide_by_intervals(self.question.problem, &self.region, id)
            {
                piece.truths.set(Literal::new(atom, value));
            }
        }
    }

    pub(super) fn by_heuristic(
        &mut self,
        cell: &Cell,
        piece: &Piece,
        heuristic: Heuristic,
    ) -> Option<(usize, f64)> {
        let (chance, question) = (self.rng.f64(), self.question);
        let width =
            |axis: usize| piece.sides[axis].width() / question.settings.ranges[cell.axes[axis]];
        let weight = |axis: usize| question.input_weights[cell.axes[axis]] + f64::MIN_POSITIVE;
        let greatest = |score: &dyn Fn(usize) -> f64| {
            self.cuts(cell, piece).reduce(|a, b| if score(b.0) > score(a.0) { b } else { a })
        };
        let total = |score: &dyn Fn(usize) -> f64| {
            self.cuts(cell, piece).map(|cut| score(cut.0)).sum::<f64>()
        };
        let draw = |odds: &dyn Fn(usize) -> f64| {
            let mut left = chance * total(odds);
            let drawn = self.cuts(cell, piece).find(|cut| {
                left -= odds(cut.0);
                left <= 0.0
            });
            drawn.or_else(|| greatest(&width))
        };
        match heuristic {
            Heuristic::BiggestFirst => greatest(&width),
            Heuristic::BestFirst => greatest(&|axis| piece.sides[axis].width() * weight(axis)),
            Heuristic::Random => draw(&|_| 1.0),
            Heuristic::Hybrid => {
                let (widths, weights) = (total(&width), total(&weight));
                draw(&|axis| 0.7 * width(axis) / widths + 0.3 * weight(axis) / weights)
            }
        }
    }
}
