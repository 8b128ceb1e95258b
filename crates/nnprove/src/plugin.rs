//! The walkers on which the translators for other verifiers are written.
//!
//! A network is a list of [`Layers`], operands first, on which a [`Pattern`] matches paths. A
//! problem is a list of [`Query`]s, each a box with a disjunction of conjunctions. Rewriting rounds
//! the weights, so give what a tool finds to [`replay`].
//!
//! ```
//! use nnprove::plugin::{self, Accepts, Activation, Affine};
//! use nnprove::{Asserts, Network, Problem};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
//! let network = Network::read("examples/cruise.onnx")?;
//! let problem = Problem::read(&network, "examples/brakes_when_close.vnnlib", Asserts::Unsafe)?;
//! for query in plugin::queries(&problem)? {
//!     let mut query = query.with_margins().on_unit_ball();
//!     query.fit(&Accepts::RELU_CHAIN)?;
//!     let ((first, function), _input) = query.layers.find::<(&Affine, Activation)>(2).unwrap();
//!     assert_eq!((first.inputs, function), (3, Activation::Relu));
//!     // The property holds, so no point is a witness.
//!     assert_eq!(plugin::replay(&problem, &query.map_back(vec![0.5; 3])), None);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use nnprove_core::{Activation, Binary, Conv, ElementType, MatMul, Rational, Relation};
pub use nnprove_rewrite::{
    Accepts, Affine, Comparison, Convolution, Layer, Layers, Node, Pattern, Pool, Port, Query,
    Refusal, Row, Scale, Stage,
};

use crate::{Network, Problem, Witness, outside};

/// The network as layers.
pub fn layers(network: &Network) -> Layers {
    Layers::of(network.graph())
}

/// One query for each box of the problem, which is unsatisfiable if they all are.
pub fn queries(problem: &Problem) -> Result<Vec<Query>, Refusal> {
    Query::all(&problem.inner)
}

/// The witness at the input of the region that is nearest to `point`, if that is one.
pub fn replay(problem: &Problem, point: &[f64]) -> Option<Witness> {
    outside::replay(&problem.inner, point).map(|own| Witness::of(own).of_query(problem))
}
