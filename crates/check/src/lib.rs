//! Certificates, and a checker that confirms them on the source graph in integer arithmetic.
//!
//! The checker shares no code with the engines or the kernels, and it has no tolerance. It trusts
//! the readers of the files, and the cases into which `core` sorts a formula.
//! `docs/certificates.md` defines the format and the rules.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

#![forbid(unsafe_code)]

pub mod binary;
mod bound;
mod checker;
mod coefficients;
mod constant;
mod coverage;
mod curve;
mod cuts;
pub mod file;
mod leaf;
mod leaves;
mod neuron;
mod number;
mod rate;
mod span;
mod spelling;
mod step;
mod substitute;
mod tape;
mod view;
pub mod volume;

pub use checker::{Allowance, Rejection, check};
pub use coverage::{first_neurons, obstacle};
pub use leaves::OUT_OF_MEMORY;
pub use rate::check_rate;
pub use step::{
    CutId, Derivation, Goal, Linear, Relaxed, Sink, Slopes, Step, TreeNode, TunedEnd, Whole,
};
pub use view::{Evaluator, Left};

/// `Err` says what does not hold.
type Checked<T = ()> = Result<T, &'static str>;

fn require(condition: bool, cause: &'static str) -> Checked {
    if condition { Ok(()) } else { Err(cause) }
}

/// A float is only a way to write a rational.
fn real(value: f64) -> Checked<nnprove_core::Rational> {
    nnprove_core::exact::from_float(value).ok_or("a number is not finite")
}
