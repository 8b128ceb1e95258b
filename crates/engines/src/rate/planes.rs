//! For each open atom of a box, a half-space where it surely fails and one where it surely holds.

use std::ops::Range;

use nnprove_bounds::Isa;
use nnprove_check::volume::{COARSE_UNITS, FEW_AXES, MOST_AXES};
use nnprove_core::Interval;

use super::condition::Literal;
use super::volume::Volumes;

/// A share this small is not worth a plane.
const NEGLIGIBLE: f64 = 1e-12;

pub(super) struct Planes {
    volumes: Volumes,
    /// Whether a share may be no more than the checker finds.
    pub is_checked: bool,
    pub sides: Vec<Interval>,
    /// For each side, see [`super::density`].
    pub bends: Vec<Interval>,
    /// For each atom, where its two literals' planes are in the lists below.
    slots: Vec<[Range<u32>; 2]>,
    used: Vec<usize>,
    /// Over the inputs, and over the unit cube of the box's measure.
    raw: Vec<f64>,
    unit: Vec<f64>,
    shares: Vec<Interval>,
}

/// What became of a plane.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    /// It holds on the whole box.
    Everywhere,
    /// It holds on about this share of the box, which may be none.
    Share(f64),
}

impl Planes {
    pub fn new(isa: Isa, atoms: usize) -> Self {
        let (sides, bends, used, raw, unit, shares) = Default::default();
        Self {
            volumes: Volumes::new(isa),
            is_checked: false,
            sides,
            bends,
            slots: vec![Default::default(); atoms],
            used,
            raw,
            unit,
            shares,
        }
    }

    /// Forgets all planes. The caller then sets the sides and the bends.
    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|atom| self.slots[atom] = Default::default());
        self.raw.clear();
        self.unit.clear();
        self.shares.clear();
    }

    /// Takes planes over the axes such that `literal` holds where they all do. Unless they
    /// `may_cut`, only a whole box counts.
    pub fn add(&mut self, literal: Literal, planes: &[f64], may_cut: bool) -> Reach {
        let (first, length, mut least) =
            (self.shares.len(), self.sides.len() + 1, Reach::Everywhere);
        for plane in planes.chunks_exact(length) {
            match (self.add_one(plane, may_cut), least) {
                (Reach::Share(0.0), _) => {
                    self.shares.truncate(first);
                    self.raw.truncate(first * length);
                    self.unit.truncate(first * length);
                    return Reach::Share(0.0);
                }
                (Reach::Share(own), Reach::Share(others)) if own > others => {}
                (Reach::Everywhere, _) => {}
                (own, _) => least = own,
            }
        }
        self.slots[literal.atom()][usize::from(literal.value())] =
            first as u32..self.shares.len() as u32;
        self.used.push(literal.atom());
        least
    }

    fn add_one(&mut self, plane: &[f64], may_cut: bool) -> Reach {
        let (mut least, mut greatest, mut corner, mut size) =
            (plane[0], plane[0], plane[0], plane[0].abs());
        for (&factor, side) in plane[1..].iter().zip(&self.sides) {
            let (low, high) = (factor * side.lower, factor * side.upper);
            (least, greatest) = if low < high {
                (least + low, greatest + high)
            } else {
                (least + high, greatest + low)
            };
            (corner, size) = (corner + low, size + low.abs() + high.abs());
        }
        let error = (2 * plane.len() + 8) as f64 * f64::EPSILON * size + 1e-290;
        if least > error && size.is_finite() {
            return Reach::Everywhere;
        }
        if !(may_cut && greatest > error && size < 1e290) {
            return Reach::Share(0.0);
        }
        let start = self.unit.len();
        self.unit.push(corner - 2.0 * error);
        for ((&factor, side), bend) in plane[1..].iter().zip(&self.sides).zip(&self.bends) {
            let step = factor * side.width();
            self.unit[start] += (step * bend.lower).min(step * bend.upper);
            self.unit.push(step);
        }
        let axes = self.sides.len();
        if self.is_checked && axes > FEW_AXES {
            let units = if axes > MOST_AXES { COARSE_UNITS as usize } else { axes / 2 + 2 };
            self.unit[start] -= (greatest - least) * units as f64 / COARSE_UNITS as f64;
        }
        let share = self.volumes.share(&self.unit[start..]);
        if share.lower < NEGLIGIBLE {
            return Reach::Share(0.0);
        }
        self.raw.extend_from_slice(plane);
        self.shares.push(share);
        Reach::Share(share.lower)
    }

    /// The numbers of a literal's planes, if it has any.
    pub fn find(&self, literal: Literal) -> Range<u32> {
        self.slots[literal.atom()][usize::from(literal.value())].clone()
    }

    pub fn share(&self, plane: u32) -> Interval {
        self.shares[plane as usize]
    }

    pub fn raw(&self, plane: u32) -> &[f64] {
        &self.raw[plane as usize * (self.sides.len() + 1)..][..=self.sides.len()]
    }

    pub fn unit(&self, plane: u32) -> &[f64] {
        &self.unit[plane as usize * (self.sides.len() + 1)..][..=self.sides.len()]
    }
}
