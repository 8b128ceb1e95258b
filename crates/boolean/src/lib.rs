//! Binary networks as circuits of integer threshold gates, and ways to evaluate and solve those.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

// An iterator adapter that is not inlined loses the instruction set of the loop around it.
#![allow(clippy::needless_range_loop)]

mod algebra;
mod builder;
mod circuit;
mod classify;
mod climb;
mod compile;
mod count;
mod derive;
mod enumerate;
mod front;
mod learn;
mod logic;
mod obdd;
mod packed;
mod query;
mod region;
pub mod sat;
mod solver;
mod sweep;
mod wiring;

pub use algebra::dddmp;
pub use builder::Builder;
pub use circuit::{Circuit, Gate, Literal, Sensor};
pub use classify::Obstacle;
pub use climb::climb;
pub use compile::{Method, Oracle, Stage, compile};
pub use count::{Counting, Counts, Found, count, find};
pub use derive::{derive, is_binary};
pub use logic::{Classifier, Logic};
pub use obdd::{Node, Obdd, Reducer};
pub use packed::{Batch, FREE_BITS, Packed};
pub use query::{Members, Selection};
pub use region::Region;
pub use solver::{Solver, Status};
