//! How the functions that are constant between jumps are split, so that the pieces end up constant.
//!
//! A piece leaves out the points at which it was cut, and takes the value beside them instead. So
//! the piece on the side that has the jump's own value also answers for the jump.

use super::Activation;
use crate::Interval;

/// Below this, every jump is a float32. Beyond it, a piece keeps its ends.
const CUT_LIMIT: f64 = (1 << 22) as f64;

impl Activation {
    /// Whether it is constant between jumps.
    pub fn is_step(self) -> bool {
        matches!(self, Self::Jump(_) | Self::Floor | Self::Round(_))
    }

    /// A function that equals this one on `range`, except perhaps at an end that `is_cut`.
    /// There it keeps the value that it has just inside.
    pub fn between_cuts(self, range: Interval, is_cut: [bool; 2]) -> Self {
        let inner = without_cuts(range, is_cut);
        if inner == range || !self.is_step() {
            return self;
        }
        let values = self.interval(inner);
        let limits = [values.lower as f32, values.upper as f32];
        match self {
            Self::Jump(_) if values.lower == values.upper => Self::Jump([limits[0]; 3]),
            Self::Round(_) if values.magnitude() <= CUT_LIMIT => Self::Round(limits),
            Self::Floor if values.magnitude() <= CUT_LIMIT && values.lower == values.upper => {
                Self::Round(limits)
            }
            _ => self,
        }
    }

    /// The jump at which to cut such a range next, if the function has one there. It may be an end
    /// that is not cut yet. With it comes whether neither side has the value at the jump, so that
    /// the jump needs a piece of its own.
    pub fn next_cut(self, range: Interval, is_cut: [bool; 2]) -> Option<(f32, bool)> {
        let values = self.interval(without_cuts(range, is_cut));
        let (jump, is_apart) = match self {
            Self::Jump([below, at, above]) => {
                (0.0, at != below && at != above && range.lower < 0.0 && 0.0 < range.upper)
            }
            Self::Floor => (values.middle().floor() + 1.0, false),
            Self::Round(_) => (values.middle().floor() + 0.5, false),
            _ => return None,
        };
        (values.lower < values.upper && jump.abs() < CUT_LIMIT).then_some((jump as f32, is_apart))
    }
}

/// The floats of `range` other than its cut ends. A single point is kept.
fn without_cuts(range: Interval, is_cut: [bool; 2]) -> Interval {
    let Interval { lower, upper } = range;
    let inner = Interval::new(
        if is_cut[0] && lower.abs() < CUT_LIMIT { lower.next_up() } else { lower },
        if is_cut[1] && upper.abs() < CUT_LIMIT { upper.next_down() } else { upper },
    );
    if inner.lower <= inner.upper { inner } else { range }
}
