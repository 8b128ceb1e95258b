//! What every part of nnprove shares: the source graph, formulas, problems, verdicts and budgets.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

mod activation;
mod budget;
mod builder;
mod cancelled;
pub mod cases;
mod chains;
mod classify;
mod conv;
mod deep;
mod device;
pub mod eval;
pub mod exact;
mod fingerprint;
mod float_error;
mod formula;
mod graph;
pub mod grid;
mod interval;
mod law;
mod logits;
mod problem;
mod real_graph;
pub mod shape;
mod tensor;
mod thresholds;
mod verdict;
mod witness;

pub use activation::{Activation, Line, Piece};
pub use budget::{Budget, Progress, Stop};
pub use builder::GraphBuilder;
pub use cancelled::Cancelled;
pub use cases::Case;
pub use chains::Chains;
pub use conv::Conv;
pub use deep::Precision;
pub use device::{Device, DeviceChoice, DeviceUse};
pub use exact::Rational;
pub use fingerprint::Fingerprint;
pub use formula::{Atom, AtomId, Choice, Conjunction, Formula, Relation, Variable};
pub use graph::{Binary, Graph, MatMul, Node, NodeId, Op, Operator, Port};
pub use interval::Interval;
pub use law::Law;
pub use problem::{Problem, Statement};
pub use tensor::{ElementType, Values};
pub use verdict::{OpenPart, Outcome, Reason, Statistics, Verdict, Warning};
pub use witness::{Replay, Witness, violates_in_floats};
