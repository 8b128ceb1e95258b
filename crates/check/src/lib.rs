//! The steps of which a proof of `unsat` consists, and a checker that replays them exactly.
//!
//! The checker works on the source graph in rational arithmetic. It shares no code with the
//! engines or the kernels, and it has no tolerance. It suits small networks.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

mod checker;
mod forms;
mod step;

pub use checker::{Rejection, check};
pub use step::{CutId, Linear, Sink, Slopes, Step, TreeNode};
