//! Binary networks as circuits of integer threshold gates, and ways to evaluate and solve those.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

// An iterator adapter that is not inlined loses the instruction set of the loop around it.
#![allow(clippy::needless_range_loop)]

mod builder;
mod circuit;
mod classify;
mod derive;
mod logic;
mod obdd;
mod packed;
mod region;
pub mod sat;
mod solver;
mod wiring;

pub use builder::Builder;
pub use circuit::{Circuit, Gate, Literal, Sensor};
pub use classify::Obstacle;
pub use derive::{derive, is_binary};
pub use logic::{Classifier, Logic};
pub use obdd::{Node, Obdd, Reducer};
pub use packed::{Batch, FREE_BITS, Packed};
pub use region::Region;
pub use solver::{Solver, Status};
