//! Atoms that bound one input, compared exactly.

use std::cmp::Ordering;

use crate::{Atom, ElementType, Interval, Rational};

const LOWER: usize = 0;
const UPPER: usize = 1;

/// An atom of the form `input <= value`, or one of its three kin.
pub(super) struct Limit {
    pub input: usize,
    /// 0 for a lower bound, 1 for an upper bound.
    pub side: usize,
    strict: bool,
    value: Rational,
    enclosure: Interval,
}

impl Limit {
    pub fn of<V: Copy>(atom: &Atom<V>, position: impl Fn(V) -> Option<usize>) -> Option<Self> {
        let [(variable, factor)] = &atom.terms[..] else { return None };
        let input = position(*variable)?;
        let value = match factor {
            _ if factor.is_one() => -&atom.constant,
            _ if *factor == Rational::NEG_ONE => atom.constant.clone(),
            _ => -&atom.constant / factor,
        };
        let side = if *factor > Rational::ZERO { UPPER } else { LOWER };
        let enclosure = Interval::enclosing(&value);
        Some(Self { input, side, strict: atom.relation.is_strict(), value, enclosure })
    }

    /// `Greater` when this limit's value lies further inwards, on its own side, than `other`'s.
    fn compare(&self, other: &Self) -> Ordering {
        let order = match self.enclosure.lower.partial_cmp(&other.enclosure.lower) {
            Some(Ordering::Equal) | None => self.value.cmp(&other.value),
            Some(order) => order,
        };
        if self.side == LOWER { order } else { order.reverse() }
    }

    pub fn is_tighter_than(&self, same_side: &Self) -> bool {
        self.compare(same_side).then(self.strict.cmp(&same_side.strict)).is_gt()
    }

    pub fn contradicts(&self, opposite: &Self) -> bool {
        let order = self.compare(opposite);
        order.is_gt() || order.is_eq() && (self.strict || opposite.strict)
    }

    fn excludes_a_float(&self) -> bool {
        self.strict && self.enclosure.lower == self.enclosure.upper
    }
}

/// The interval between two limits, rounded outwards.
pub(super) fn enclosure([lower, upper]: [Option<&Limit>; 2]) -> Interval {
    Interval::new(
        lower.map_or(f64::NEG_INFINITY, |limit| limit.enclosure.lower),
        upper.map_or(f64::INFINITY, |limit| limit.enclosure.upper),
    )
}

/// The values of a type between two limits. If there are none: the value nearest to a real point
/// between them, and that point.
pub(super) fn representable(
    [lower, upper]: [Option<&Limit>; 2],
    of: ElementType,
) -> (Interval, Option<Rational>) {
    let least = lower.map_or(-of.largest(), |limit| {
        let inner = limit.enclosure.upper;
        of.round_up(if limit.excludes_a_float() { inner.next_up() } else { inner })
    });
    let greatest = upper.map_or(of.largest(), |limit| {
        let inner = limit.enclosure.lower;
        of.round_down(if limit.excludes_a_float() { inner.next_down() } else { inner })
    });
    if least <= greatest {
        return (Interval::new(least, greatest), None);
    }
    let point = match (lower, upper) {
        (Some(lower), Some(upper)) => (&lower.value + &upper.value) / Rational::from(2),
        (Some(only), None) | (None, Some(only)) => &only.value * Rational::from(2),
        (None, None) => unreachable!("every type has values"),
    };
    (Interval::point(of.round_exact(&point)), Some(point))
}
