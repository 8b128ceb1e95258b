//! What every part of nnprove shares: the source graph, formulas, problems, verdicts and budgets.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

mod activation;
mod budget;
mod builder;
pub mod cases;
mod classify;
mod conv;
mod elimination;
pub mod eval;
pub mod exact;
mod formula;
mod graph;
mod interval;
mod logits;
mod problem;
pub mod shape;
mod tensor;
mod verdict;
mod witness;

pub use activation::{Activation, Line, Piece};
pub use budget::{Budget, Progress, Stop};
pub use builder::GraphBuilder;
pub use cases::Case;
pub use conv::Conv;
pub use exact::Rational;
pub use formula::{Atom, AtomId, Choice, Conjunction, Formula, Relation, Variable};
pub use graph::{Binary, Graph, MatMul, Node, NodeId, Op, Port};
pub use interval::Interval;
pub use problem::Problem;
pub use tensor::{ElementType, Values};
pub use verdict::{Outcome, Reason, Statistics, Verdict, Warning};
pub use witness::{Replay, Witness, violates_in_floats};

#[doc(hidden)]
pub fn tune(name: &str, default: f64) -> f64 {
    std::env::var(name).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}
#[doc(hidden)]
#[macro_export]
macro_rules! tune {
    ($name:literal, $default:expr) => {{
        static VALUE: std::sync::LazyLock<f64> =
            std::sync::LazyLock::new(|| $crate::tune($name, $default));
        *VALUE
    }};
}
