//! Fits a network to the layers that a tool takes.

use std::fmt;

use nnprove_core::{Activation, Binary, Conv};

use crate::passes::{relu_pools, signs, to_dense};
use crate::{Layer, Layers};

/// What a tool takes beside dense layers.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Accepts {
    /// Whether it takes a convolution. The others become dense layers.
    pub convolution: fn(&Conv) -> bool,
    /// Whether it takes a max-pooling, given its geometry if it has one. The others become ReLUs.
    pub pool: fn(Option<&Conv>) -> bool,
    /// Whether it takes sums of branches. If not, they become a chain.
    pub branches: bool,
    /// The activations that it takes, or `None` if it takes every other layer as it is.
    pub functions: Option<&'static [Activation]>,
}

impl Accepts {
    /// Any network.
    pub const ALL: Self =
        Self { convolution: |_| true, pool: |_| true, branches: true, functions: None };

    /// A chain of dense layers and ReLUs.
    pub const RELU_CHAIN: Self = Self {
        convolution: |_| false,
        pool: |_| false,
        branches: false,
        functions: Some(&[Activation::Relu]),
    };
}

/// Why a problem cannot be expressed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(String);

impl Refusal {
    /// One that is about no single node.
    pub fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

impl Layers {
    /// The refusal of one node, under its name in the network's file.
    pub fn refuse(&self, id: usize, cause: String) -> Refusal {
        Refusal(format!("at `{}`, {cause}", self.nodes[id].name.escape_debug()))
    }

    /// Simplifies it, and rewrites what a tool does not take. Unless that takes any layer and
    /// any branch, the result has one input and one output.
    pub fn fit(&mut self, accepts: &Accepts) -> Result<(), Refusal> {
        self.fit_above(accepts, None)
    }

    /// With `floors`, the result is right only for inputs at or above them.
    pub(crate) fn fit_above(
        &mut self,
        accepts: &Accepts,
        floors: Option<&[f64]>,
    ) -> Result<(), Refusal> {
        let is_strict = accepts.functions.is_some() || !accepts.branches;
        if is_strict && self.inputs.len() + self.outputs.len() > 2 {
            self.join_ports((0..self.output_count() as u32).collect());
        }
        self.simplify();
        let is_branching = |node: &crate::Node| node.readers > 1;
        let flattens = !accepts.branches && self.nodes.iter().any(is_branching);
        let takes_maxima = !is_strict && (accepts.pool)(None);
        if !takes_maxima {
            let stays = |geometry: Option<&Conv>| !flattens && (accepts.pool)(geometry);
            self.rewrite("maxima made ReLUs", |layers, id| relu_pools::pass(layers, id, stays));
        }
        if accepts.functions.is_some_and(|known| known.contains(&Activation::BIPOLAR)) {
            self.rewrite("steps made two-valued signs", signs::pass);
        }
        self.simplify();
        self.rewrite("affine layers made dense", |layers, id| {
            let is_meant = is_strict || matches!(layers.nodes[id].layer, Layer::Conv(_));
            is_meant.then(|| to_dense::pass(layers, id, accepts.convolution))?
        });
        if is_strict {
            let output = self.outputs[0].node;
            if let Some([(input, fixed)]) =
                self.constant(output).and(self.summands(output)).as_deref()
            {
                self.outputs[0].node = self.push_dense(output, fixed.clone(), *input);
                self.prune();
            }
        }
        self.check(accepts)?;
        if !accepts.branches {
            self.flatten_branches(floors)?;
        }
        self.fold();
        Ok(())
    }

    fn check(&self, accepts: &Accepts) -> Result<(), Refusal> {
        let Some(functions) = accepts.functions else { return Ok(()) };
        let is_taken = |layer: &Layer| match layer {
            Layer::Activation(function) => functions.contains(function),
            Layer::Input | Layer::Constant(_) | Layer::Binary(Binary::Add) => true,
            other => matches!(other, Layer::Dense(_) | Layer::Conv(_) | Layer::MaxPool(_)),
        };
        let Some(id) = self.nodes.iter().position(|node| !is_taken(&node.layer)) else {
            return Ok(());
        };
        let layer = &self.nodes[id].layer;
        let computed = matches!(layer, Layer::Binary(_) | Layer::MatMul(_));
        let operands = if computed { " of computed values" } else { "" };
        Err(self.refuse(id, format!("it has no layer for a {}{operands}", layer.name())))
    }
}
