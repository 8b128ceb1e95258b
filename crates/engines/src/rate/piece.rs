//! A box of the search, and what it adds to the totals, as plain data.

use std::ops::{AddAssign, SubAssign};

use nnprove_core::Interval;
use serde::{Deserialize, Serialize};

use super::condition::Truths;

/// Masses are counted in whole multiples of `1 / UNIT`, so that sums are exact in any order.
const UNIT: f64 = (1u64 << 62) as f64;

/// The least and the greatest mass that violates, and the same for the mass that is safe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Tally(pub [u64; 4]);

impl Tally {
    /// The given shares of a mass, rounded outwards.
    pub fn new(mass: Interval, violating: Interval, safe: Interval) -> Self {
        let [violating, safe] = [violating, safe].map(|share| {
            let lower = (mass.lower * share.lower * (1.0 - 4.0 * f64::EPSILON) * UNIT) as u64;
            let upper = (mass.upper * share.upper * (1.0 + 4.0 * f64::EPSILON) * UNIT) as u64;
            [lower, upper + u64::from(share.upper > 0.0 && mass.upper > 0.0)]
        });
        Self([violating[0], violating[1], safe[0], safe[1]])
    }

    /// What follows from two tallies of the same box.
    pub fn meet(self, Self(other): Self) -> Self {
        let Self(own) = self;
        Self([
            own[0].max(other[0]),
            own[1].min(other[1]),
            own[2].max(other[2]),
            own[3].min(other[3]),
        ])
    }

    /// Encloses the violating share of the mass, if up to `excess` of it is not in the region.
    /// `None` if there is no mass.
    pub fn rate(self, excess: f64) -> Option<Interval> {
        let [violating, most_violating, safe, most_safe] = self.0;
        let least = |mass: u64| mass.saturating_sub((excess * UNIT).ceil() as u64) as f64;
        let share = |own: f64, other: f64| own / (own + other);
        match (most_violating, most_safe) {
            (0, 0) => None,
            (0, _) => Some(Interval::ZERO),
            (_, 0) => Some(Interval::point(1.0)),
            _ => Some(Interval::new(
                share(least(violating), most_safe as f64) * (1.0 - 4.0 * f64::EPSILON),
                (share(most_violating as f64, least(safe)) * (1.0 + 4.0 * f64::EPSILON)).min(1.0),
            )),
        }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = own.wrapping_add(other));
    }
}

/// A change to the totals may be negative, so it wraps.
impl SubAssign for Tally {
    fn sub_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own = own.wrapping_sub(other));
    }
}

/// In place of an axis: the box has not been bounded yet.
pub(super) const FRESH: u32 = u32::MAX;

/// In place of a node: the box is below the leaves of the saved tree.
pub(super) const UNRECORDED: u32 = u32::MAX;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Piece {
    pub cell: u32,
    /// Its node in the cell's tree.
    pub node: u32,
    /// One for each axis of the cell.
    pub sides: Vec<Interval>,
    pub truths: Truths,
    /// What is known of the neurons on it.
    pub phases: Vec<u64>,
    pub tally: Tally,
    /// The mass that splitting may decide. It is zero where splitting cannot help.
    pub priority: f32,
    /// How often it and its ancestors met an obstacle that splitting may not remove.
    pub strikes: u8,
    /// How often it was refined without keeping its parts. Both counts stay below 16.
    pub dives: u8,
    /// Where to split it.
    pub axis: u32,
    pub cut: f64,
    /// If it is recorded: planes within which it is safe, and within which it violates.
    pub planes: [Option<Vec<f64>>; 2],
}

/// The sizes of the parts of a packed piece. They suit every cell of a question.
#[derive(Clone, Copy, Debug)]
pub(super) struct Layout {
    pub axes: usize,
    pub truths: usize,
    pub phases: usize,
}

const HEADER: usize = 7;

impl Layout {
    pub fn words(self) -> usize {
        HEADER + 2 * self.axes + self.truths + self.phases
    }
}

impl Piece {
    pub fn child_count(&self) -> usize {
        if self.axis == FRESH { 1 } else { 2 }
    }

    /// Becomes one half of `parent`, with all that is known of it.
    pub fn become_half(&mut self, parent: &Self, half: usize) {
        self.sides.clone_from(&parent.sides);
        self.truths.0.clone_from(&parent.truths.0);
        self.phases.clone_from(&parent.phases);
        (self.cell, self.node, self.strikes) = (parent.cell, parent.node, parent.strikes);
        self.dives = 0;
        if let Some(side) = self.sides.get_mut(parent.axis as usize) {
            *if half == 0 { &mut side.upper } else { &mut side.lower } = parent.cut;
        }
    }

    pub fn pack(&self, layout: Layout, words: &mut Vec<u64>) {
        let (end, pair) = (words.len() + layout.words(), |low: u32, high: u32| {
            u64::from(low) | u64::from(high) << 32
        });
        // A priority's last bits make room for the counts.
        let priority = self.priority.to_bits() & !0xff | u32::from(self.dives << 4 | self.strikes);
        words.extend([pair(self.cell, self.node), pair(self.axis, priority), self.cut.to_bits()]);
        words.extend(self.tally.0);
        words.extend_from_slice(&self.truths.0);
        words.extend_from_slice(&self.phases);
        words.extend(
            self.sides.iter().flat_map(|side| [side.lower.to_bits(), side.upper.to_bits()]),
        );
        words.resize(end, 0);
    }

    /// `axes` tells how many a cell has.
    pub fn unpack(&mut self, layout: Layout, words: &[u64], axes: impl Fn(u32) -> usize) {
        let (header, rest) = words.split_at(HEADER);
        let (truths, rest) = rest.split_at(layout.truths);
        let (phases, sides) = rest.split_at(layout.phases);
        (self.cell, self.node) = (header[0] as u32, (header[0] >> 32) as u32);
        let counts = (header[1] >> 32) as u8;
        (self.axis, self.dives, self.strikes) = (header[1] as u32, counts >> 4, counts & 15);
        self.priority = f32::from_bits((header[1] >> 32) as u32 & !0xff);
        self.cut = f64::from_bits(header[2]);
        self.tally.0.copy_from_slice(&header[3..]);
        truths.clone_into(&mut self.truths.0);
        phases.clone_into(&mut self.phases);
        self.sides.clear();
        let sides = sides.as_chunks().0[..axes(self.cell)].iter();
        self.sides
            .extend(sides.map(|&[lower, upper]| {
                Interval::new(f64::from_bits(lower), f64::from_bits(upper))
            }));
    }
}
