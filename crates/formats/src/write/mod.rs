//! Translates networks and queries to the files of other tools.

mod decimal;
mod eran;
mod marabou;
mod mipverify;
mod neurons;
mod nnet;
mod rlv;
pub mod vnnlib;

use nnprove_core::{Activation, ElementType, Rational};
use nnprove_rewrite::{Accepts, Convolution, Layer, Layers, Query, Refusal};

use self::vnnlib::Dialect;
use crate::onnx;

/// The most weights in a file, zeros included. As `f32` they stay under protobuf's limit of 2 GiB.
const MOST_WEIGHTS: usize = 1 << 27;

/// A format, or a tool with its own needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// Any network, and VNN-LIB.
    Onnx(Dialect),
    /// A chain of convolutions, dense layers and ReLUs in float32 ONNX, and VNN-LIB.
    ReluOnnx,
    /// The same with Sigmoid and Tanh.
    SmoothOnnx,
    /// Marabou's own format, for a query with one disjunct.
    Marabou,
    /// Dense layers in ONNX with one output, the margin.
    EranOnnx,
    /// Stanford's NNET, and VNN-LIB.
    Nnet,
    /// Neurify's NNET, and VNN-LIB.
    Neurify,
    /// Planet's network and query.
    Rlv,
    /// ERAN's `.tf` or `.pyt`, with its box and constraints.
    Eran {
        /// Whether it is `.pyt`.
        is_torch: bool,
    },
    /// A MATLAB file and a Julia script.
    MipVerify,
}

/// The ending of a file's name, and its content.
pub type Written = (&'static str, Vec<u8>);

impl Target {
    /// The layers that it takes.
    pub fn accepts(self) -> Accepts {
        let mut accepts = Accepts::RELU_CHAIN;
        match self {
            Self::Onnx(_) => return Accepts::ALL,
            Self::Nnet | Self::MipVerify => {}
            Self::Neurify => accepts.convolution = nnet::is_square,
            Self::Rlv => return rlv::accepts(),
            Self::Eran { .. } => return eran::accepts(),
            Self::EranOnnx => {
                accepts.functions = Some(&[Activation::Relu, Activation::Sigmoid, Activation::Tanh])
            }
            Self::ReluOnnx => accepts.convolution = is_plain,
            Self::SmoothOnnx => {
                accepts = Self::EranOnnx.accepts();
                accepts.convolution = is_plain;
            }
            Self::Marabou => {
                accepts = Accepts::ALL;
                // Version 2.0.0 crashes on some of its own maxima.
                accepts.pool = |_| false;
                accepts.functions = Some(&[Activation::Relu, Activation::BIPOLAR]);
            }
        }
        accepts
    }

    /// Queries in the form that it takes, which are all unsatisfiable if `query` is, ties apart.
    pub fn pose(self, query: Query) -> Vec<Query> {
        match self {
            Self::Rlv => query.conjunctions().collect(),
            Self::Marabou => query.conjunctions().map(Query::with_plain_comparisons).collect(),
            Self::EranOnnx => query.conjunctions().map(Query::with_margins).collect(),
            Self::Eran { .. } => vec![query.with_classes()],
            Self::MipVerify => vec![query.with_classes().on_unit_ball()],
            _ => vec![query.with_plain_comparisons()],
        }
    }

    /// Gives fitted layers the types and shapes that it needs.
    pub fn finish(self, layers: &mut Layers) {
        match self {
            Self::Onnx(_) => {}
            Self::ReluOnnx | Self::SmoothOnnx | Self::EranOnnx => {
                layers.set_type(ElementType::F32);
                layers.plain_ports();
            }
            _ => layers.set_type(ElementType::F64),
        }
    }

    /// The files of a fitted network, of which the first will have this `name`. An NNET takes
    /// `limits` as its minima and maxima, if there are any.
    pub fn network(
        self,
        layers: &Layers,
        limits: &[[Rational; 2]],
        name: &str,
    ) -> Result<Vec<Written>, Refusal> {
        self.files(layers, limits, None, name)
    }

    /// Likewise for a query that has been posed and fitted.
    pub fn query(self, query: &Query, name: &str) -> Result<Vec<Written>, Refusal> {
        let mut files = self.files(&query.layers, &query.region, Some(query), name)?;
        files.extend(
            self.dialect().map(|dialect| ("vnnlib", vnnlib::of_query(query, dialect).into())),
        );
        if let Self::Eran { .. } = self {
            files.push(("box", eran::input_box(query).into()));
            files.push(("constraints", eran::constraints(query).into()));
        }
        Ok(files)
    }

    /// The kind of VNN-LIB that goes with its networks, if any does.
    pub fn dialect(self) -> Option<Dialect> {
        match self {
            Self::Onnx(dialect) => Some(dialect),
            Self::Rlv | Self::Marabou | Self::Eran { .. } | Self::MipVerify => None,
            _ => Some(Dialect::Flat),
        }
    }

    fn files(
        self,
        layers: &Layers,
        limits: &[[Rational; 2]],
        query: Option<&Query>,
        name: &str,
    ) -> Result<Vec<Written>, Refusal> {
        if !matches!(self, Self::Rlv | Self::Marabou) {
            check_size(layers)?;
        }
        check_finite(layers)?;
        let (ending, text) = match self {
            Self::Nnet => ("nnet", nnet::stanford(layers, limits)),
            Self::Marabou => ("ipq", query.and_then(marabou::write)),
            Self::Neurify => ("nnet", nnet::neurify(layers)),
            Self::Rlv => {
                ("rlv", rlv::write(layers, limits, query.map_or(&[], |own| &own.disjuncts[0])))
            }
            Self::Eran { is_torch } => {
                (if is_torch { "pyt" } else { "tf" }, eran::network(layers, is_torch))
            }
            Self::MipVerify => {
                let (weights, count) = mipverify::weights(layers).ok_or_else(unfitted)?;
                let script = mipverify::script(name, count, query.is_some());
                return Ok(vec![("mat", weights), ("jl", script.into())]);
            }
            _ => return Ok(vec![("onnx", onnx::write(layers)?)]),
        };
        Ok(vec![(ending, text.ok_or_else(unfitted)?.into())])
    }
}

/// Whether it is ordinary, and pads no more after an axis than before it.
fn is_plain(conv: &nnprove_core::Conv) -> bool {
    let is_even = |pads: [[usize; 2]; 2]| pads.iter().all(|[before, after]| after <= before);
    Convolution::is_ordinary(conv) && Convolution::pads(conv).is_some_and(is_even)
}

fn unfitted() -> Refusal {
    Refusal::new("its layers do not follow each other as the format needs")
}

pub(crate) fn check_size(layers: &Layers) -> Result<(), Refusal> {
    let mut total = 0usize;
    for (id, node) in layers.nodes().iter().enumerate() {
        if let Layer::Dense(affine) = &node.layer {
            total = total.saturating_add(affine.inputs * affine.rows.len());
        }
        if total > MOST_WEIGHTS {
            return Err(layers.refuse(
                id,
                format!(
                    "as dense layers, the network has {total} weights up to here, which is too many"
                ),
            ));
        }
    }
    Ok(())
}

fn check_finite(layers: &Layers) -> Result<(), Refusal> {
    let overflows = |layer: &Layer| match layer {
        Layer::Dense(own) => own.rows.iter().any(|row| {
            !row.terms.iter().fold(row.bias * 0.0, |sum, term| sum + term.1 * 0.0).is_finite()
        }),
        Layer::Conv(own) => own.weights.iter().chain(&own.bias).any(|weight| !weight.is_finite()),
        _ => false,
    };
    match layers.nodes().iter().position(|node| overflows(&node.layer)) {
        Some(id) => Err(layers.refuse(id, "a folded weight overflows".to_owned())),
        None => Ok(()),
    }
}
