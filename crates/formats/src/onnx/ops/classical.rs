//! The `ai.onnx.ml` operators of scikit-learn's scalers and linear models. They give float32.

use nnprove_core::{Activation, ElementType, NodeId, Op, Values};
use onnx_rs::ast::{AttributeType, DataType};

use super::convert::to_float;
use super::{labels, layout, logic, reduce};
use crate::onnx::node::{Fault, Lowered, Lowering, axis, missing};
use crate::onnx::value::Kind;

fn features(n: &mut Lowering) -> Lowered {
    n.result = Kind::Tensor(DataType::Float);
    // Runtimes may compute in the wider type, and narrow the result.
    if n.element_type(n.operand(0)?) == ElementType::F64 {
        n.graph.depart_from_floats();
    }
    to_float(n, n.operand(0)?, ElementType::F32)
}

/// The features as a matrix, with one row for each sample.
fn samples(n: &mut Lowering) -> Lowered {
    let x = features(n)?;
    match n.graph.shape(x)[..] {
        [count] => Ok(n.graph.reshape(x, vec![1, count])?),
        [_, _] => Ok(x),
        ref shape => Err(format!("its operand has shape {shape:?}, not one or two axes").into()),
    }
}

fn list(n: &mut Lowering, name: &str) -> Lowered<Option<NodeId>> {
    let Some(values) = n.floats(name)? else { return Ok(None) };
    let constant = n.graph.constant(vec![values.len()], Values::F32(values.to_vec()));
    Ok(Some(constant.map_err(|cause| format!("`{name}`: {cause}"))?))
}

pub(super) fn scaler(n: &mut Lowering) -> Lowered {
    let shape = n.graph.shape(n.operand(0)?);
    let x = samples(n)?;
    let centred = list(n, "offset")?.map_or(Ok(x), |offset| n.sub(x, offset))?;
    let scaled = list(n, "scale")?.map_or(Ok(centred), |scale| n.mul(centred, scale))?;
    Ok(n.graph.reshape(scaled, shape)?)
}

pub(super) fn binarizer(n: &mut Lowering) -> Lowered {
    let x = n.operand(0)?;
    let threshold = n.scalar(n.float_or("threshold", 0.0)?, x)?;
    logic::exceeds(n, x, threshold)
}

/// L1 and L2 are the true norms, as in runtimes and scikit-learn. A row of norm zero stays as it is.
pub(super) fn normalizer(n: &mut Lowering) -> Lowered {
    #[derive(Clone, Copy, PartialEq)]
    enum Norm {
        Max,
        L1,
        L2,
    }
    let norm = n.choice("norm", &[("MAX", Norm::Max), ("L1", Norm::L1), ("L2", Norm::L2)])?;
    let (shape, x) = (n.graph.shape(n.operand(0)?), samples(n)?);
    // Probabilities sum to 1 already, and a division would hide the Softmax from the engines.
    if norm == Norm::L1 && matches!(n.graph.node(x).op, Op::Softmax { log: false }) {
        return Ok(n.graph.reshape(x, shape)?);
    }
    let size = match norm {
        Norm::Max => reduce::max(n, x)?,
        Norm::L1 => reduce::l1(n, x)?,
        Norm::L2 => reduce::sum_square(n, x)?,
    };
    let zero = n.scalar(0.0, x)?;
    let counts = if norm == Norm::Max {
        logic::differs(n, size, zero)?
    } else {
        logic::greater(n, size, zero)?
    };
    let counts = to_float(n, counts, ElementType::F32)?;
    let stand_in = n.complement(counts)?;
    let size = n.add(size, stand_in)?;
    let divisor = if norm == Norm::L2 { n.apply(Activation::Sqrt, size)? } else { size };
    let result = n.div(x, divisor)?;
    Ok(n.graph.reshape(result, shape)?)
}

/// The scores of a linear model with `count` of them, before and after its `post_transform`.
fn scores(n: &mut Lowering, count: usize) -> Lowered<[NodeId; 2]> {
    let x = samples(n)?;
    let weights = list(n, "coefficients")?.ok_or_else(|| missing("coefficients"))?;
    let (width, found) = (n.graph.shape(x)[1], n.graph.node(weights).size());
    if found != count * width {
        return Err(format!("it has {found} coefficients, not {count} rows of {width}").into());
    }
    let weights = n.graph.reshape(weights, vec![count, width])?;
    let product = n.graph.matmul(x, weights, true)?;
    let intercepts = list(n, "intercepts")?.map(|list| n.graph.reshape(list, vec![count]));
    let raw = n.add_optional(product, intercepts.transpose()?)?;
    let transforms: [(_, reduce::Reduction); 3] = [
        ("NONE", |_, x| Ok(x)),
        ("LOGISTIC", |n, x| n.apply(Activation::Sigmoid, x)),
        ("SOFTMAX", |n, x| Ok(n.graph.softmax(x, false)?)),
    ];
    // Runtimes disagree on what a transform does to a single score.
    let transform = n.choice("post_transform", &transforms[..if count == 1 { 1 } else { 3 }])?;
    Ok([raw, transform(n, raw)?])
}

pub(super) fn linear_regressor(n: &mut Lowering) -> Lowered {
    Ok(scores(n, n.count("targets")?.unwrap_or(1))?[1])
}

/// `multi_class` only records how the model was trained.
pub(super) fn linear_classifier(n: &mut Lowering) -> Lowered {
    if n.attribute("classlabels_strings", AttributeType::Strings)?.is_some() {
        let cause = "its `classlabels_strings` are no numbers".to_owned();
        return Err(Fault { cause, remedy: "train the model with integer labels" });
    }
    let classes = n.ints("classlabels_ints")?.ok_or_else(|| missing("classlabels_ints"))?;
    if classes.len() < 2 {
        return Err("it has fewer than two classes".into());
    }
    let [raw, transformed] = scores(n, classes.len())?;
    n.more_results.push(transformed);
    n.result = Kind::Tensor(DataType::Int64);
    n.more_kinds = vec![Kind::Tensor(DataType::Float)];
    Ok(n.graph.arg_max(raw, classes, false, ElementType::Int)?)
}

pub(super) fn array_feature_extractor(n: &mut Lowering) -> Lowered {
    let (x, indices) = (n.operand(0)?, n.operand(1)?);
    let mut shape = n.graph.shape(x);
    let last = axis(-1, shape.len())?;
    if !labels::is_label(n, indices) && n.required_int_list("indices", 1)?.iter().any(|&i| i < 0) {
        return Err("an index is negative".into());
    }
    let taken = layout::gather_along(n, last)?;
    shape[last] = n.graph.node(indices).size();
    if last == 0 {
        shape.insert(0, 1);
    }
    Ok(n.graph.reshape(taken, shape)?)
}

pub(super) fn zip_map(n: &mut Lowering) -> Lowered {
    n.result = Kind::Map;
    n.operand(0)
}
