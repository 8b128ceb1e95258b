//! Element-wise nonlinearities.

use nnprove_core::{Activation, NodeId};

use super::logic;
use crate::onnx::node::{Lowered, Lowering};
use crate::onnx::value::{Kind, Value};

pub(super) fn by_name(n: &mut Lowering) -> Lowered {
    let function = Activation::plain().find(|own| own.name() == n.node.op_type.as_str());
    plain(n, function.expect("its row was made from it"))
}

pub(super) fn plain(n: &mut Lowering, function: Activation) -> Lowered {
    n.apply(function, n.operand(0)?)
}

pub(super) fn leaky_relu(n: &mut Lowering, x: NodeId, alpha: f64) -> Lowered {
    let slope = n.scalar(alpha, x)?;
    sloped(n, x, slope)
}

pub(super) fn prelu(n: &mut Lowering) -> Lowered {
    let (x, slope) = (n.operand(0)?, n.operand(1)?);
    // Before numpy's broadcasting came, a list of slopes went with the channels.
    let by_channel = n.opset < 7 && n.rank(slope) == 1 && n.graph.node(slope).size() > 1;
    let slope = if by_channel { n.per_channel(slope, x)? } else { slope };
    let slope = n.graph.broadcast_to(slope, &n.graph.shape(x))?;
    sloped(n, x, slope)
}

fn sloped(n: &mut Lowering, x: NodeId, slope: NodeId) -> Lowered {
    let [positive, negative] = n.parts(x)?;
    let leak = n.mul(negative, slope)?;
    n.add(positive, leak)
}

pub(super) fn thresholded_relu(n: &mut Lowering, x: NodeId, alpha: f64) -> Lowered {
    let threshold = n.scalar(alpha, x)?;
    let passes = logic::exceeds(n, x, threshold)?;
    n.mul(x, passes)
}

pub(super) fn clip(n: &mut Lowering) -> Lowered {
    let mut x = n.operand(0)?;
    if let Some(low) = limit(n, "min", 1, f64::NEG_INFINITY)? {
        x = n.max(x, low)?;
    }
    limit(n, "max", 2, f64::INFINITY)?.map_or(Ok(x), |high| n.min(x, high))
}

/// One limit of Clip, unless it is left out or is `open`.
fn limit(n: &mut Lowering, name: &str, position: usize, open: f64) -> Lowered<Option<NodeId>> {
    let value = match (n.float(name)?, n.operands.get(position).copied().flatten()) {
        (None, None) => open,
        (Some(value), None) => value,
        (None, Some(Value { node, kind: Kind::Infinity })) => {
            n.graph.values(node).expect("it holds the sign").get(0) * f64::INFINITY
        }
        (None, Some(Value { node, .. })) => return Ok(Some(n.graph.reshape(node, Vec::new())?)),
        _ => return Err(format!("`{name}` is both an attribute and an operand").into()),
    };
    if value == open { Ok(None) } else { n.scalar(value, n.operand(0)?).map(Some) }
}

pub(super) fn hard_sigmoid(n: &mut Lowering, x: NodeId, alpha: f64, beta: f64) -> Lowered {
    let scaled = n.scale(x, alpha)?;
    let line = n.shift(scaled, beta)?;
    n.clamp(line, 0.0, 1.0)
}

pub(super) fn hard_swish(n: &mut Lowering) -> Lowered {
    let x = n.operand(0)?;
    let sixth = n.div_count(x, 6)?;
    let gate = hard_sigmoid(n, sixth, 1.0, 0.5)?;
    n.mul(x, gate)
}

pub(super) fn elu(n: &mut Lowering, x: NodeId, alpha: f64) -> Lowered {
    if alpha > 0.0 && alpha.is_finite() {
        return n.apply(Activation::Elu(alpha), x);
    }
    let unit = n.apply(Activation::Elu(1.0), x)?;
    leaky_relu(n, unit, alpha)
}

pub(super) fn selu(n: &mut Lowering) -> Lowered {
    let unscaled = elu(n, n.operand(0)?, n.float_or("alpha", 1.673_263_2)?)?;
    n.scale(unscaled, n.float_or("gamma", 1.050_701)?)
}

pub(super) fn celu(n: &mut Lowering) -> Lowered {
    let (x, alpha) = (n.operand(0)?, n.float_or("alpha", 1.0)?);
    if alpha <= 0.0 {
        return Err(format!("the alpha {alpha} is not positive").into());
    }
    let divisor = n.scalar(alpha, x)?;
    let ratio = n.div(x, divisor)?;
    let unit = n.apply(Activation::Elu(1.0), ratio)?;
    n.scale(unit, alpha)
}

pub(super) fn gelu(n: &mut Lowering) -> Lowered {
    let x = n.operand(0)?;
    if !n.choice("approximate", &[("none", false), ("tanh", true)])? {
        return n.apply(Activation::Gelu, x);
    }
    // No float is 0.044715, nor sqrt(2 / pi), which is sqrt(0.5 / atan(1)).
    let [millionths, half, one] = [44_715.0, 0.5, 1.0].map(|value| n.scalar(value, x));
    let coefficient = n.div_count(millionths?, 1_000_000)?;
    let quarter_pi = n.apply(Activation::Atan, one?)?;
    let ratio = n.div(half?, quarter_pi)?;
    let root = n.apply(Activation::Sqrt, ratio)?;

    let cube = n.power(x, 3.0)?;
    let correction = n.mul(cube, coefficient)?;
    let cubic = n.add(x, correction)?;
    let argument = n.mul(cubic, root)?;
    let tanh = n.apply(Activation::Tanh, argument)?;
    let (halved, gate) = (n.scale(x, 0.5)?, n.shift(tanh, 1.0)?);
    n.mul(halved, gate)
}

pub(super) fn softsign(n: &mut Lowering, x: NodeId) -> Lowered {
    let magnitude = n.abs(x)?;
    let divisor = n.shift(magnitude, 1.0)?;
    n.div(x, divisor)
}

pub(super) fn swish(n: &mut Lowering) -> Lowered {
    let x = n.operand(0)?;
    let argument = n.scale(x, n.float_or("alpha", 1.0)?)?;
    let gate = n.apply(Activation::Sigmoid, argument)?;
    n.mul(x, gate)
}

pub(super) fn mish(n: &mut Lowering) -> Lowered {
    let x = n.operand(0)?;
    let softplus = n.apply(Activation::Softplus, x)?;
    let gate = n.apply(Activation::Tanh, softplus)?;
    n.mul(x, gate)
}
