//! The operator table. An operator is one row here and one lowering function.

#[cfg(test)]
mod page;

use std::sync::LazyLock;

use nnprove_core::{Activation, Binary};

use super::activations::{self, plain};
use super::reduce::{self, global_pool, reduce};
use super::{
    Operator, Reads, arithmetic, classical, convert, labels, layout, logic, normalize, quantize,
    recurrent, resize, spatial, values,
};
use crate::onnx::node::{Lowered, Lowering};

type Names = &'static [&'static str];
type Function = fn(&mut Lowering) -> Lowered;

const fn row(
    name: &'static str,
    most_operands: usize,
    attributes: Names,
    lowering: Function,
) -> Operator {
    Operator { name, most_operands, attributes, lowering, reads: Reads::NoMore }
}

/// The row of an operator that does no arithmetic in integers.
const fn moves(
    name: &'static str,
    most_operands: usize,
    attributes: Names,
    lowering: Function,
) -> Operator {
    Operator { reads: Reads::Integers, ..row(name, most_operands, attributes, lowering) }
}

/// The first and the last version of the standard operator set that these rows follow.
pub const OPSETS: [i64; 2] = [7, 29];

const ANY: usize = usize::MAX;

const ARG: Names = &["axis", "keepdims", "select_last_index"];
const AVERAGE_POOL: Names =
    &["auto_pad", "ceil_mode", "count_include_pad", "dilations", "kernel_shape", "pads", "strides"];
const BATCH_NORM: Names = &["epsilon", "is_test", "momentum", "spatial", "training_mode"];
const CONSTANT: Names = &["value", "value_float", "value_floats", "value_int", "value_ints"];
const CONV: Names = &["auto_pad", "dilations", "group", "kernel_shape", "pads", "strides"];
const CONV_TRANSPOSE: Names = &[
    "auto_pad",
    "dilations",
    "group",
    "kernel_shape",
    "output_padding",
    "output_shape",
    "pads",
    "strides",
];
const GRU: Names = &[
    "activation_alpha",
    "activation_beta",
    "activations",
    "clip",
    "direction",
    "hidden_size",
    "layout",
    "linear_before_reset",
];
const LSTM: Names = &[
    "activation_alpha",
    "activation_beta",
    "activations",
    "clip",
    "direction",
    "hidden_size",
    "input_forget",
    "layout",
];
const MAX_POOL: Names =
    &["auto_pad", "ceil_mode", "dilations", "kernel_shape", "pads", "storage_order", "strides"];
const NORM: Names = &["axis", "epsilon", "stash_type"];
const QUANTIZE: Names = &["axis", "block_size", "output_dtype", "precision", "saturate"];
const REDUCE: Names = &["axes", "keepdims", "noop_with_empty_axes"];
const RESIZE: Names = &[
    "antialias",
    "axes",
    "coordinate_transformation_mode",
    "cubic_coeff_a",
    "exclude_outside",
    "extrapolation_value",
    "keep_aspect_ratio_policy",
    "mode",
    "nearest_mode",
];
const RNN: Names = &[
    "activation_alpha",
    "activation_beta",
    "activations",
    "clip",
    "direction",
    "hidden_size",
    "layout",
];

/// The rows below, and one for each other activation without a parameter, by name.
pub(super) static STANDARD: LazyLock<Vec<Operator>> = LazyLock::new(|| {
    let names = Activation::plain().map(Activation::name);
    let names = names.filter(|&name| ROWS.iter().all(|own| own.name != name));
    let mut all: Vec<_> = names.map(|name| row(name, 1, &[], activations::by_name)).collect();
    all.extend(ROWS);
    all.sort_unstable_by_key(|own| own.name);
    all
});

const ROWS: &[Operator] = &[
    row("Abs", 1, &[], |n| n.abs(n.operand(0)?)),
    row("Add", 2, &["broadcast"], |n| arithmetic::binary(n, Binary::Add)),
    row("And", 2, &[], logic::and),
    row("ArgMax", 1, ARG, |n| labels::arg_max(n, 1.0)),
    row("ArgMin", 1, ARG, |n| labels::arg_max(n, -1.0)),
    row("AveragePool", 1, AVERAGE_POOL, spatial::average_pool),
    row("BatchNormalization", 5, BATCH_NORM, normalize::batch),
    // `round_mode` and `saturate` concern only the 8-bit floats, which are refused.
    moves("Cast", 1, &["round_mode", "saturate", "to"], convert::cast),
    moves("CastLike", 2, &["round_mode", "saturate"], convert::cast_like),
    row("Ceil", 1, &[], |n| n.ceil(n.operand(0)?)),
    row("Celu", 1, &["alpha"], activations::celu),
    Operator { reads: Reads::Infinities, ..row("Clip", 3, &["max", "min"], activations::clip) },
    moves("Concat", ANY, &["axis"], layout::concat),
    row("Constant", 0, CONSTANT, values::constant),
    row("ConstantOfShape", 1, &["value"], values::constant_of_shape),
    row("Conv", 3, CONV, |n| spatial::conv(n, false)),
    row("ConvTranspose", 3, CONV_TRANSPOSE, |n| spatial::conv(n, true)),
    moves("DequantizeLinear", 3, &["axis", "block_size", "output_dtype"], quantize::dequantize),
    row("Div", 2, &["broadcast"], |n| arithmetic::binary(n, Binary::Div)),
    row("Dropout", 3, &["is_test", "ratio", "seed"], values::dropout),
    row("DynamicQuantizeLinear", 1, &[], quantize::dynamic_quantize),
    row("Elu", 1, &["alpha"], |n| activations::elu(n, n.operand(0)?, n.float_or("alpha", 1.0)?)),
    row("Equal", 2, &[], logic::equal),
    moves("Expand", 2, &[], layout::expand),
    moves("Flatten", 1, &["axis"], layout::flatten),
    row("Floor", 1, &[], |n| n.floor(n.operand(0)?)),
    row("GRU", 6, GRU, |n| recurrent::unroll(n, &recurrent::GRU)),
    moves("Gather", 2, &["axis"], layout::gather),
    row("Gelu", 1, &["approximate"], activations::gelu),
    row("Gemm", 3, &["alpha", "beta", "broadcast", "transA", "transB"], arithmetic::gemm),
    row("GlobalAveragePool", 1, &[], |n| global_pool(n, reduce::mean)),
    row("GlobalMaxPool", 1, &[], |n| global_pool(n, reduce::max)),
    row("Greater", 2, &[], |n| logic::compare(n, 0, true)),
    row("GreaterOrEqual", 2, &[], |n| logic::compare(n, 0, false)),
    row("GroupNormalization", 3, &["epsilon", "num_groups", "stash_type"], normalize::group),
    row("HardSigmoid", 1, &["alpha", "beta"], |n| {
        activations::hard_sigmoid(
            n,
            n.operand(0)?,
            n.float_or("alpha", 0.2)?,
            n.float_or("beta", 0.5)?,
        )
    }),
    row("HardSwish", 1, &[], activations::hard_swish),
    moves("Identity", 1, &[], |n| n.operand(0)),
    row("InstanceNormalization", 3, &["epsilon"], normalize::instance),
    row("LRN", 1, &["alpha", "beta", "bias", "size"], normalize::lrn),
    row("LSTM", 8, LSTM, |n| recurrent::unroll(n, &recurrent::LSTM)),
    row("LayerNormalization", 3, NORM, normalize::layer),
    row("LeakyRelu", 1, &["alpha"], |n| {
        activations::leaky_relu(n, n.operand(0)?, n.float_or("alpha", 0.01)?)
    }),
    row("Less", 2, &[], |n| logic::compare(n, 1, true)),
    row("LessOrEqual", 2, &[], |n| logic::compare(n, 1, false)),
    row("LogSoftmax", 1, &["axis"], |n| normalize::softmax(n, true)),
    row("MatMul", 2, &[], arithmetic::matmul),
    row("Max", ANY, &[], arithmetic::max),
    row("MaxPool", 1, MAX_POOL, spatial::max_pool),
    row("Mean", ANY, &[], arithmetic::mean),
    row("Min", ANY, &[], arithmetic::min),
    row("Mish", 1, &[], activations::mish),
    row("Mod", 2, &["fmod"], arithmetic::modulo),
    row("Mul", 2, &["broadcast"], |n| arithmetic::binary(n, Binary::Mul)),
    row("Neg", 1, &[], |n| n.neg(n.operand(0)?)),
    row("Not", 1, &[], logic::not),
    row("Or", 2, &[], logic::or),
    row("PRelu", 2, &[], activations::prelu),
    moves("Pad", 4, &["mode", "pads", "value"], layout::pad),
    row("Pow", 2, &[], arithmetic::pow),
    // `saturate` concerns only the 8-bit floats, which are refused.
    moves("QuantizeLinear", 3, QUANTIZE, quantize::quantize),
    row("RMSNormalization", 2, NORM, normalize::rms),
    row("RNN", 6, RNN, |n| recurrent::unroll(n, &recurrent::RNN)),
    // `stash_type` concerns only 16-bit floats, which are refused where they round.
    row("Range", 3, &["stash_type"], values::range),
    row("ReduceL1", 2, REDUCE, |n| reduce(n, reduce::l1)),
    row("ReduceL2", 2, REDUCE, |n| reduce(n, reduce::l2)),
    row("ReduceLogSum", 2, REDUCE, |n| reduce(n, reduce::log_sum)),
    row("ReduceLogSumExp", 2, REDUCE, |n| reduce(n, reduce::log_sum_exp)),
    row("ReduceMax", 2, REDUCE, |n| reduce(n, reduce::max)),
    row("ReduceMean", 2, REDUCE, |n| reduce(n, reduce::mean)),
    row("ReduceMin", 2, REDUCE, |n| reduce(n, reduce::min)),
    row("ReduceProd", 2, REDUCE, |n| reduce(n, reduce::product)),
    row("ReduceSum", 2, REDUCE, |n| reduce(n, reduce::sum)),
    row("ReduceSumSquare", 2, REDUCE, |n| reduce(n, reduce::sum_square)),
    moves("Reshape", 2, &["allowzero", "shape"], layout::reshape),
    row("Resize", 4, RESIZE, |n| resize::resize(n, n.opset < 11)),
    row("Round", 1, &[], |n| plain(n, Activation::ROUND)),
    row("Selu", 1, &["alpha", "gamma"], activations::selu),
    moves("Shape", 1, &["end", "start"], values::shape),
    row("Sign", 1, &[], |n| plain(n, Activation::SIGN)),
    moves("Size", 1, &[], values::size),
    moves("Slice", 5, &["axes", "ends", "starts"], layout::slice),
    row("Softmax", 1, &["axis"], |n| normalize::softmax(n, false)),
    row("Softsign", 1, &[], |n| activations::softsign(n, n.operand(0)?)),
    moves("Split", 2, &["axis", "num_outputs", "split"], layout::split),
    moves("Squeeze", 2, &["axes"], layout::squeeze),
    row("Sub", 2, &["broadcast"], |n| arithmetic::binary(n, Binary::Sub)),
    row("Sum", ANY, &[], arithmetic::sum),
    row("Swish", 1, &["alpha"], activations::swish),
    row("ThresholdedRelu", 1, &["alpha"], |n| {
        activations::thresholded_relu(n, n.operand(0)?, n.float_or("alpha", 1.0)?)
    }),
    moves("Tile", 2, &[], layout::tile),
    moves("Transpose", 1, &["perm"], layout::transpose),
    moves("Unsqueeze", 2, &["axes"], layout::unsqueeze),
    row("Upsample", 2, &["mode", "scales"], |n| resize::resize(n, true)),
    row("Where", 3, &[], logic::select),
    row("Xor", 2, &[], logic::xor),
];

const CLASSIFIER: Names = &[
    "classlabels_ints",
    "classlabels_strings",
    "coefficients",
    "intercepts",
    "multi_class",
    "post_transform",
];
const REGRESSOR: Names = &["coefficients", "intercepts", "post_transform", "targets"];

/// The domain `ai.onnx.ml`.
pub(super) const CLASSICAL: &[Operator] = &[
    moves("ArrayFeatureExtractor", 2, &[], classical::array_feature_extractor),
    row("Binarizer", 1, &["threshold"], classical::binarizer),
    row("LinearClassifier", 1, CLASSIFIER, classical::linear_classifier),
    row("LinearRegressor", 1, REGRESSOR, classical::linear_regressor),
    row("Normalizer", 1, &["norm"], classical::normalizer),
    row("Scaler", 1, &["offset", "scale"], classical::scaler),
    row("ZipMap", 1, &["classlabels_int64s", "classlabels_strings"], classical::zip_map),
];

const INT_QUANT: Names = &["narrow", "rounding_mode", "signed"];

/// The quantizers of QONNX, which Brevitas exports.
pub(super) const QONNX: &[Operator] = &[
    row("BipolarQuant", 2, &[], quantize::bipolar),
    row("IntQuant", 4, INT_QUANT, quantize::int_quant),
    row("Quant", 4, INT_QUANT, quantize::int_quant),
];
