//! Star sets: affine images of polytopes, with every rounding error carried along.
//!
//! A [`Star`] is the plain set. An [`OpenStar`] is a star on its way through a network: each neuron
//! that it has not decided is one more variable. Relaxing those gives the approximate star, and
//! splitting them until none is left gives the exact stars. `docs/stars.md` explains both.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

mod condition;
mod form;
mod journal;
mod lower;
mod neuron;
mod open;
mod pass;
mod pool;
mod predicate;
mod probe;
mod solver;
mod split;
mod star;
mod steps;
mod sum;
mod support;

use nnprove_core::Stop;

pub use condition::Condition;
pub use form::{Form, Row};
pub use journal::{Entry, Journal, Origin};
pub use open::OpenStar;
pub use pass::{Effort, Pass, Relaxation};
pub use predicate::{Occupancy, Predicate};
pub use probe::Probe;
pub use split::Split;
pub use star::Star;
pub use sum::Sum;
pub use support::{Needs, obstacle};

/// Nothing is bounded whose magnitude exceeds this. That caps what an underflow can cost.
pub const HUGE: f64 = 1e100;

/// Added to every size and error. It exceeds all that underflow can lose below [`HUGE`].
const TINY: f64 = 1e-200;

/// Why a pass gave no star.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lost {
    /// The star is proved to be empty.
    Empty,
    /// Its values are too large to bound.
    Overflow,
    /// The budget ran out.
    Stopped(Stop),
}

impl From<Stop> for Lost {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}
