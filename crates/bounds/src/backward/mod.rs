//! Linear bounds by back-substitution through the layers, for a batch of [`BATCH`] objectives.
//!
//! A [`Plan`] lists the neurons that some objectives reach, and the weights between them, as blocks.
//! Neurons that are off and those outside the receptive field never appear in it, so a convolution
//! costs only its patches. A [`Dual`] tunes slopes and multipliers on a plan by gradient steps in
//! `f32`, which prove nothing, and then evaluates them once in `f64` with all rounding paid.

mod branching;
mod certify;
mod dual;
mod factors;
mod fixed;
mod plan;
mod planner;
mod probe;
mod tune;

pub use branching::Candidate;
pub use dual::{Dual, Split};
pub(crate) use plan::Stage;
pub use plan::{Plan, Smooth};
pub use tune::Schedule;

use crate::kernels::BATCH;

/// One value for each lane.
pub(crate) type Lanes<T = f32> = [T; BATCH];
