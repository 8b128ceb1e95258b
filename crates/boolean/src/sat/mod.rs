//! Circuits, diagrams and regions as clauses: solved by CaDiCaL, or written as DIMACS.
//!
//! The encodings follow Shih, Darwiche and Choi, "Verifying Binarized Neural Networks by Local
//! Automaton Learning" (2019), with one change. A gate does not count the terms that hold, but
//! those that deviate from their value at the region's centre. In a ball few inputs do, so the
//! first layer's counters end at the radius, and a gate that needs more flips is a constant.

mod cnf;
mod diagram;
mod encoder;
mod export;
mod instance;
mod proof;
mod propagator;
mod query;
mod unary;
mod weighted;

pub use export::{circuit_dimacs, diagram_dimacs, region_dimacs};
pub use proof::{refute, with_auxiliaries};
pub use query::Sat;

/// How a threshold gate reaches the solver. With clauses, unequal weights take a decision diagram,
/// and a gate that would be too large either way takes binary adders.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    /// The fastest for each query: native to find an input, and counters to check a diagram.
    #[default]
    Auto,
    /// Sequential counters.
    Counter,
    /// Trees of unary sums.
    Totalizer,
    /// No clauses: a propagator adds up the weights, and explains itself on demand.
    Native,
}

impl Encoding {
    /// Each with its name.
    pub const ALL: [(&'static str, Self); 4] = [
        ("auto", Self::Auto),
        ("counter", Self::Counter),
        ("totalizer", Self::Totalizer),
        ("native", Self::Native),
    ];
}
