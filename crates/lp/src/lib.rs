//! A small dense simplex with warm starts, and rounding-safe use of its multipliers.
//!
//! The simplex only proposes: its tolerances decide nothing. A caller weighs its rows with the
//! multipliers in [`safe`], and believes that result alone. [`exact`] decides in rationals.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

pub mod exact;
mod minimax;
pub mod safe;
mod simplex;

pub use minimax::Minimax;
pub use simplex::{Simplex, Status};
