//! Rounding-safe bounds on a network over a box, in SIMD and on a GPU.
//!
//! Every product is an ordinary rounded one. Its error is bounded beforehand from the magnitudes
//! involved, and paid for in the constant term. `docs/soundness.md` derives the bounds.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

// An iterator adapter that is not inlined loses the instruction set of the loop around it.
#![allow(clippy::needless_range_loop)]

mod backward;
mod corners;
pub mod gpu;
mod intervals;
pub mod kernels;
mod linear;
mod network;
pub mod phases;
mod points;
mod surrogate;

pub use backward::{Candidate, Dual, Plan, Schedule, Smooth, Split};
pub use corners::{CornerBounds, Outline};
pub use intervals::IntervalBounds;
pub use kernels::{BATCH, Isa, LANES};
pub use linear::{Failure, LinearBounds, Relaxed};
pub use network::{Element, Network, NeuronRange, Objective};
pub use points::PointBatch;

/// Nothing is bounded whose magnitude exceeds this. That caps what an underflow can cost.
const HUGE: f64 = 1e100;

/// Added to every magnitude. The slack that it buys exceeds all underflow below [`HUGE`].
const TINY: f64 = 1e-130;

/// The relative error of two steps with these relative errors.
#[inline]
fn compound(first: f64, second: f64) -> f64 {
    first + second + first * second
}
