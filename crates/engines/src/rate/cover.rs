//! The share of a box where a condition surely has a given value, from its literals' planes.
//!
//! The condition becomes a few intersections of half-spaces, which are then made disjoint. The
//! share of an intersection is exact for two planes, and follows from pairs for more.

use nnprove_bounds::Isa;
use nnprove_core::Interval;

use super::condition::{Condition, Truths};
use super::planes::Planes;
use super::volume::Volumes;

/// A union keeps this many of its intersections, the largest.
const MOST_TERMS: usize = 4;

/// Pairs are not computed where they could gain less than this share.
const SMALL_GAIN: f64 = 1e-9;

/// Nor for more than this many planes of one intersection.
const MOST_PAIRS: usize = 16;

/// An intersection of half-spaces: a run of [`Cover::members`], and about its share.
#[derive(Clone, Copy)]
struct Term {
    start: usize,
    end: usize,
    size: f64,
}

/// A plane, or its other side.
#[derive(Clone, Copy, PartialEq)]
struct Side {
    plane: u32,
    is_flipped: bool,
}

pub(super) struct Cover {
    terms: Vec<Term>,
    members: Vec<u32>,
    sides: Vec<Side>,
    flipped: [Vec<f64>; 2],
    volumes: Volumes,
}

impl Cover {
    pub fn new(isa: Isa) -> Self {
        let (terms, members, sides, flipped) = Default::default();
        Self { terms, members, sides, flipped, volumes: Volumes::new(isa) }
    }

    /// At or below the share where all `conditions` have their values, or if not `is_all`, where one does.
    pub fn share(
        &mut self,
        is_all: bool,
        conditions: &[(&Condition, bool)],
        truths: &Truths,
        planes: &Planes,
    ) -> f64 {
        self.terms.clear();
        self.members.clear();
        if planes.is_checked {
            return without_overlaps(is_all, &mut conditions.iter().copied(), truths, planes);
        }
        self.join(is_all, conditions.iter().copied(), truths, planes);
        let mut total = 0.0;
        for position in 0..self.terms.len() {
            if self.set_apart(position, planes) {
                total += self.intersection(planes);
            }
        }
        if self.terms.len() > 1 { (total - 4.0 * f64::EPSILON).max(0.0) } else { total }
    }

    /// The planes over the inputs of the largest intersection that [`Self::share`] found.
    pub fn largest(&self, planes: &Planes) -> Option<Vec<f64>> {
        let members = self.members_of(*self.terms.first()?).iter();
        Some(members.flat_map(|&plane| planes.raw(plane)).copied().collect())
    }

    fn members_of(&self, term: Term) -> &[u32] {
        &self.members[term.start..term.end]
    }

    /// Pushes the terms of a conjunction or a disjunction, the largest first.
    fn join<'c>(
        &mut self,
        is_all: bool,
        parts: impl Iterator<Item = (&'c Condition, bool)>,
        truths: &Truths,
        planes: &Planes,
    ) {
        let (base, whole) = (self.terms.len(), Term { start: 0, end: 0, size: 2.0 });
        self.terms.extend(is_all.then_some(whole));
        for (part, value) in parts {
            let middle = self.terms.len();
            match part {
                Condition::Literal(literal) => {
                    match (truths.of(literal.is(value)), planes.find(literal.is(value))) {
                        (Some(true), _) if is_all => continue,
                        (Some(true), _) => self.terms.push(whole),
                        (None, own) if !own.is_empty() => {
                            let size = own
                                .clone()
                                .map(|plane| planes.share(plane).lower)
                                .fold(1.0, f64::min);
                            let start = self.members.len();
                            self.members.extend(own);
                            self.terms.push(Term { start, end: self.members.len(), size });
                        }
                        _ => {}
                    }
                }
                Condition::Join(all, nested) => {
                    self.nested(*all == value, nested, value, truths, planes)
                }
            }
            if is_all {
                self.multiply(base, middle);
            }
            self.terms[base..].sort_by(|a, b| b.size.total_cmp(&a.size));
            let is_whole = self.terms.get(base).is_some_and(|term| term.start == term.end);
            self.terms.truncate(base + if is_whole { 1 } else { MOST_TERMS });
            if if is_all { self.terms.len() == base } else { is_whole } {
                return;
            }
        }
    }

    fn nested(
        &mut self,
        is_all: bool,
        parts: &[Condition],
        value: bool,
        truths: &Truths,
        planes: &Planes,
    ) {
        self.join(is_all, parts.iter().map(|part| (part, value)), truths, planes);
    }

    /// Replaces the two unions from `base` and from `middle` on by their intersection.
    fn multiply(&mut self, base: usize, middle: usize) {
        let end = self.terms.len();
        for left in base..middle {
            for right in middle..end {
                let (a, b, start) = (self.terms[left], self.terms[right], self.members.len());
                self.members.extend_from_within(a.start..a.end);
                for position in b.start..b.end {
                    let plane = self.members[position];
                    if !self.members_of(a).contains(&plane) {
                        self.members.push(plane);
                    }
                }
                // Of two with the same tightest plane, the one with fewer others is the larger.
                let size = a.size.min(b.size)
                    * if self.members.len() - start > (a.end - a.start).max(b.end - b.start) {
                        0.9
                    } else {
                        1.0
                    };
                self.terms.push(Term { start, end: self.members.len(), size });
            }
        }
        self.terms.drain(base..end);
    }

    /// Sets `sides` to a term, less a half-space around each earlier one. False if nothing is left.
    fn set_apart(&mut self, position: usize, planes: &Planes) -> bool {
        let own = &self.members[self.terms[position].start..self.terms[position].end];
        self.sides.clear();
        self.sides.extend(own.iter().map(|&plane| Side { plane, is_flipped: false }));
        for earlier in &self.terms[..position] {
            let others = self.members[earlier.start..earlier.end]
                .iter()
                .filter(|plane| !own.contains(plane));
            let tightest =
                others.min_by(|&&a, &&b| planes.share(a).lower.total_cmp(&planes.share(b).lower));
            let Some(&plane) = tightest else { return false };
            let side = Side { plane, is_flipped: true };
            if !self.sides.contains(&side) {
                self.sides.push(side);
            }
        }
        true
    }

    /// At or below the share of the intersection of `sides`: that of the tightest, less what each
    /// other one takes from it.
    fn intersection(&mut self, planes: &Planes) -> f64 {
        let share = |side: Side| match side.is_flipped {
            true => Interval::point(1.0) - planes.share(side.plane),
            false => planes.share(side.plane),
        };
        self.sides.sort_by(|&a, &b| share(a).lower.total_cmp(&share(b).lower));
        let Some(&tightest) = self.sides.first() else { return 1.0 };
        let mut left = share(tightest).lower;
        for (rank, &other) in self.sides.iter().enumerate().skip(1) {
            let mut taken = 1.0 - share(other).lower;
            if taken.min(left) > SMALL_GAIN && rank <= MOST_PAIRS {
                // Small sides cost less, and what one takes from the other is the same either way.
                let flips = share(tightest).lower > 0.5;
                for (buffer, side) in self.flipped.iter_mut().zip([tightest, other]) {
                    buffer.clear();
                    buffer.extend(
                        planes
                            .unit(side.plane)
                            .iter()
                            .map(|&k| if side.is_flipped != flips { -k } else { k }),
                    );
                }
                let both = self.volumes.both([&self.flipped[0], &self.flipped[1]]);
                taken = taken.min(if flips { taken } else { share(tightest).upper } - both);
            }
            left -= taken + 4.0 * f64::EPSILON;
        }
        left.max(0.0)
    }
}

/// The same share with no assumption about how the parts overlap, as the checker has it.
fn without_overlaps(
    is_all: bool,
    parts: &mut dyn Iterator<Item = (&Condition, bool)>,
    truths: &Truths,
    planes: &Planes,
) -> f64 {
    let shares = parts.map(|(part, value)| match part {
        Condition::Literal(literal) => truths.of(literal.is(value)).map_or_else(
            || planes.find(literal.is(value)).next().map_or(0.0, |plane| planes.share(plane).lower),
            f64::from,
        ),
        Condition::Join(all, nested) => without_overlaps(
            *all == value,
            &mut nested.iter().map(|own| (own, value)),
            truths,
            planes,
        ),
    });
    shares.fold(is_all.into(), |joined: f64, share| match is_all {
        true if joined.max(share) < 1.0 => (joined + share - 1.0 - 2.0 * f64::EPSILON).max(0.0),
        true => joined.min(share),
        false => joined.max(share),
    })
}
