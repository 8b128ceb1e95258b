//! Rewrites networks and properties for tools that take less than nnprove does.
//!
//! A source graph is lifted to [`Layers`], which small passes simplify or fit to what a tool
//! [`Accepts`]. A problem becomes [`Query`]s, each a box with a condition on the outputs.
//!
//! Every step is an identity of the reals, but folding rounds the weights to `f64`. So nothing here
//! takes part in nnprove's own proofs. This crate is internal.

mod affine;
mod fit;
mod layer;
mod layers;
mod lift;
mod passes;
mod pattern;
mod pool;
mod reduce;
mod stages;

pub use affine::{Affine, Row};
pub use fit::{Accepts, Refusal};
pub use layer::{Convolution, Layer, Scale};
pub use layers::{Layers, Node, Port};
pub use pattern::Pattern;
pub use pool::Pool;
pub use reduce::{Comparison, NormalForm, Query, normal_form, propagate_constants};
pub use stages::Stage;
