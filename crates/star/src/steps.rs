//! Where a staircase jumps, found from its values alone.
//!
//! Jumps lie at floats, so a set of whole steps is told by the floats in it. A *window* is such a
//! closed interval of floats: `z > 0` has the least positive float as its lower end.

use nnprove_core::{Activation, Interval, Rational, exact};

use crate::{Form, Row};

/// Above this, a staircase may jump at two neighbouring floats.
pub(crate) const WIDEST: f64 = (1u64 << 50) as f64;

/// A jump, as the neighbouring floats on its two sides.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cut {
    pub below: f64,
    pub above: f64,
    /// Whether the jump is at `below`, so that the reals between the two belong above.
    pub is_at_below: bool,
}

pub(crate) fn is_level(function: Activation, window: Interval) -> bool {
    function.interval(window).width() == 0.0
}

/// Maps floats to integers in the same order, and back.
fn ordered(bits: i64) -> i64 {
    if bits < 0 { i64::MIN - bits } else { bits }
}

impl Cut {
    /// A jump near the middle of a bounded window, unless the function is level there.
    pub fn within(function: Activation, window: Interval) -> Option<Self> {
        let mut starts = [window.middle().max(window.lower), window.lower].into_iter();
        let start = starts.find(|&z| !is_level(function, Interval::new(z, window.upper)))?;
        let float = |rank| f64::from_bits(ordered(rank) as u64);
        let [mut below, mut above] = [start, window.upper].map(|z| ordered(z.to_bits() as i64));
        while below + 1 < above {
            let middle = below.midpoint(above);
            let is_same = is_level(function, Interval::new(start, float(middle)));
            *if is_same { &mut below } else { &mut above } = middle;
        }
        let (below, above) = (float(below), float(above));
        let between = (exact::from_float(below)? + exact::from_float(above)?) / Rational::from(2);
        let is_at_below = function.exact(&between) != exact::from_float(function.value(below));
        Some(Self { below, above, is_at_below })
    }

    pub fn place(self) -> f64 {
        if self.is_at_below { self.below } else { self.above }
    }

    /// The row that keeps an argument below the jump.
    pub fn row(self, argument: &Form) -> Row {
        Row::new(argument.shifted(Interval::point(-self.place())), !self.is_at_below)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_jump_keeps_its_own_side() {
        let is_strict = |function, lower, upper| {
            let cut = Cut::within(function, Interval::new(lower, upper))?;
            let row = cut.row(&Form::constant(Interval::ZERO));
            Some((-row.form.offset.lower, row.is_strict))
        };
        assert_eq!(is_strict(Activation::BIPOLAR, -1.0, 3.0), Some((0.0, true)));
        assert_eq!(is_strict(Activation::STEP, -3.0, 1.0), Some((0.0, false)));
        assert_eq!(is_strict(Activation::SIGN, -1.0, 0.0), Some((0.0, true)));
        assert_eq!(is_strict(Activation::SIGN, 0.0, 1.0), Some((0.0, false)));
        assert_eq!(is_strict(Activation::Floor, -9.5, 2.0), Some((-3.0, true)));
        assert_eq!(is_strict(Activation::BIPOLAR, 0.0, 1.0), None);
    }
}
