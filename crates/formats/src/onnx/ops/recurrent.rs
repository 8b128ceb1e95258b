//! RNN, GRU and LSTM, unrolled.

use nnprove_core::shape::checked_size;
use nnprove_core::{Activation, NodeId, Values};
use onnx_rs::ast::AttributeType;

use super::activations;
use crate::onnx::node::{Lowered, Lowering, choose, lengths};

/// A gate's nonlinearity, given its argument and its alpha and beta.
type Function = fn(&mut Lowering, NodeId, [f64; 2]) -> Lowered;

/// One entry for each parameter that a function takes. `None` stands for no default.
type Defaults = &'static [Option<f32>];

/// From the weighted input and the states to the next states.
type Step = fn(&mut Lowering, &Pass, NodeId, &[NodeId]) -> Lowered<Vec<NodeId>>;

const FUNCTIONS: &[(&str, (Function, Defaults))] = &[
    ("Sigmoid", (|n, x, _| n.apply(Activation::Sigmoid, x), &[])),
    ("Tanh", (|n, x, _| n.apply(Activation::Tanh, x), &[])),
    ("Relu", (|n, x, _| n.apply(Activation::Relu, x), &[])),
    ("Softplus", (|n, x, _| n.apply(Activation::Softplus, x), &[])),
    ("Softsign", (|n, x, _| activations::softsign(n, x), &[])),
    ("Elu", (|n, x, [a, _]| activations::elu(n, x, a), &[Some(1.0)])),
    ("LeakyRelu", (|n, x, [a, _]| activations::leaky_relu(n, x, a), &[Some(0.01)])),
    ("ThresholdedRelu", (|n, x, [a, _]| activations::thresholded_relu(n, x, a), &[Some(1.0)])),
    (
        "HardSigmoid",
        (|n, x, [a, b]| activations::hard_sigmoid(n, x, a, b), &[Some(0.2), Some(0.5)]),
    ),
    ("Affine", (affine, &[None, None])),
    ("ScaledTanh", (scaled_tanh, &[None, None])),
];

fn affine(n: &mut Lowering, x: NodeId, [alpha, beta]: [f64; 2]) -> Lowered {
    let scaled = n.scale(x, alpha)?;
    n.shift(scaled, beta)
}

fn scaled_tanh(n: &mut Lowering, x: NodeId, [alpha, beta]: [f64; 2]) -> Lowered {
    let argument = n.scale(x, beta)?;
    let tanh = n.apply(Activation::Tanh, argument)?;
    n.scale(tanh, alpha)
}

/// What tells the three operators apart.
pub(super) struct Cell {
    gates: usize,
    /// The number of tensors that one step hands to the next. The first is the output.
    states: usize,
    default_functions: &'static [&'static str],
    step: Step,
}

pub(super) const RNN: Cell =
    Cell { gates: 1, states: 1, default_functions: &["Tanh"], step: rnn_step };
pub(super) const GRU: Cell =
    Cell { gates: 3, states: 1, default_functions: &["Sigmoid", "Tanh"], step: gru_step };
pub(super) const LSTM: Cell =
    Cell { gates: 4, states: 2, default_functions: &["Sigmoid", "Tanh", "Tanh"], step: lstm_step };

/// The parameters of one direction.
struct Pass<'a> {
    hidden: usize,
    /// The recurrent weights and bias of each gate.
    gates: Vec<(NodeId, Option<NodeId>)>,
    /// Those of the input, output and forget gates, if there are any.
    peepholes: Vec<NodeId>,
    functions: &'a [(Function, [f64; 2])],
    clip: Option<f64>,
}

impl Pass<'_> {
    fn recur(&self, n: &mut Lowering, gate: usize, state: NodeId) -> Lowered {
        let (weights, bias) = self.gates[gate];
        let product = n.graph.matmul(state, weights, true)?;
        n.add_optional(product, bias)
    }

    /// Adds the gate's part of the weighted input to `rest`, and applies one of the functions.
    fn open(
        &self,
        n: &mut Lowering,
        [gate, function]: [usize; 2],
        input: NodeId,
        rest: NodeId,
    ) -> Lowered {
        let part = n.take(input, 1, gate * self.hidden..(gate + 1) * self.hidden)?;
        let sum = n.add(part, rest)?;
        let clipped = self.clip.map_or(Ok(sum), |limit| n.clamp(sum, -limit, limit))?;
        let (function, parameters) = self.functions[function];
        function(n, clipped, parameters)
    }
}

fn rnn_step(
    n: &mut Lowering,
    pass: &Pass,
    input: NodeId,
    states: &[NodeId],
) -> Lowered<Vec<NodeId>> {
    let rest = pass.recur(n, 0, states[0])?;
    Ok(vec![pass.open(n, [0, 0], input, rest)?])
}

fn gru_step(
    n: &mut Lowering,
    pass: &Pass,
    input: NodeId,
    states: &[NodeId],
) -> Lowered<Vec<NodeId>> {
    let state = states[0];
    let [update, reset] = [0, 1].map(|gate| {
        let rest = pass.recur(n, gate, state)?;
        pass.open(n, [gate, 0], input, rest)
    });
    let (update, reset) = (update?, reset?);
    let rest = if n.flag("linear_before_reset")? {
        let linear = pass.recur(n, 2, state)?;
        n.mul(reset, linear)?
    } else {
        let kept = n.mul(reset, state)?;
        pass.recur(n, 2, kept)?
    };
    let candidate = pass.open(n, [2, 1], input, rest)?;
    // `(1 - z) * candidate + z * state`, with one product to bound instead of two.
    let difference = n.sub(state, candidate)?;
    let kept = n.mul(update, difference)?;
    Ok(vec![n.add(candidate, kept)?])
}

fn lstm_step(
    n: &mut Lowering,
    pass: &Pass,
    input: NodeId,
    states: &[NodeId],
) -> Lowered<Vec<NodeId>> {
    let (state, memory) = (states[0], states[1]);
    let gate = |n: &mut Lowering, gate: usize, function: usize, memory: NodeId| {
        let rest = pass.recur(n, gate, state)?;
        let peek = pass.peepholes.get(gate).map(|&weights| n.mul(weights, memory)).transpose()?;
        let rest = n.add_optional(rest, peek)?;
        pass.open(n, [gate, function], input, rest)
    };
    let admit = gate(n, 0, 0, memory)?;
    let keep = if n.flag("input_forget")? { n.complement(admit)? } else { gate(n, 2, 0, memory)? };
    let candidate = gate(n, 3, 1, memory)?;
    let (old, new) = (n.mul(keep, memory)?, n.mul(admit, candidate)?);
    let memory = n.add(old, new)?;
    // As in ONNX Runtime, `clip` limits the gates and not the memory.
    let (function, parameters) = pass.functions[2];
    let (show, shown) = (gate(n, 1, 0, memory)?, function(n, memory, parameters)?);
    Ok(vec![n.mul(show, shown)?, memory])
}

/// The functions of all directions. Each takes the next alpha and beta, if it has them.
fn functions(n: &Lowering, cell: &Cell, directions: usize) -> Lowered<Vec<(Function, [f64; 2])>> {
    let defaults = cell.default_functions.repeat(directions);
    let names = match n.attribute("activations", AttributeType::Strings)? {
        Some(attribute) => attribute.strings.clone(),
        None => defaults.iter().map(|name| name.as_bytes()).collect(),
    };
    // The schema's own default for RNN names two, whatever the direction.
    if names.len() != defaults.len() && (cell.gates, names.len()) != (1, 2) {
        return Err(format!("it has {} activations, not {}", names.len(), defaults.len()).into());
    }
    let lists = [n.floats("activation_alpha")?, n.floats("activation_beta")?];
    let mut lists = lists.map(|list| list.unwrap_or_default().iter().copied());
    let mut functions = Vec::new();
    for name in names {
        let ((function, defaults), mut parameters) =
            (choose("activation", name, FUNCTIONS)?, [0.0; 2]);
        for (i, &default) in defaults.iter().enumerate() {
            let value =
                lists[i].next().or(default).ok_or("an activation lacks its alpha or beta")?;
            parameters[i] = value.into();
        }
        functions.push((function, parameters));
    }
    Ok(functions)
}

/// The sizes of one node.
struct Sizes {
    steps: usize,
    batch: usize,
    features: usize,
    hidden: usize,
    directions: usize,
    /// The number of steps that count, in each sequence of the batch.
    lengths: Vec<usize>,
    batch_first: bool,
}

impl Sizes {
    fn of(n: &Lowering, directions: usize) -> Lowered<Self> {
        let (x, recurrence) = (n.graph.shape(n.operand(0)?), n.graph.shape(n.operand(2)?));
        let (&[first, second, features], &[_, _, hidden]) = (&x[..], &recurrence[..]) else {
            return Err(format!("its operands have shapes {x:?} and {recurrence:?}").into());
        };
        if n.count("hidden_size")?.is_some_and(|stated| stated != hidden) {
            return Err(format!("the hidden_size is not {hidden}, as its weights say").into());
        }
        let (steps, batch, batch_first) = match n.int("layout")?.unwrap_or(0) {
            0 => (first, second, false),
            1 => (second, first, true),
            other => return Err(format!("the layout {other} is unsupported").into()),
        };
        checked_size(&[steps, directions, batch, hidden])?;
        let stated = n.int_operand(4)?.unwrap_or_else(|| vec![steps as i64; batch]);
        let lengths = lengths("sequence_lens", &stated, 1)?;
        if batch == 0 || lengths.len() != batch || lengths.iter().any(|&length| length > steps) {
            return Err(format!("the sequence_lens {lengths:?} do not fit shape {x:?}").into());
        }
        Ok(Self { steps, batch, features, hidden, directions, lengths, batch_first })
    }

    /// The time that a step reads in one sequence. The map is its own inverse.
    fn time(&self, step: usize, sequence: usize, backwards: bool) -> Option<usize> {
        let left = self.lengths[sequence].checked_sub(step + 1)?;
        Some(if backwards { left } else { step })
    }

    /// One direction's part of an operand, which has `shape`.
    fn part(&self, n: &mut Lowering, x: NodeId, direction: usize, shape: &[usize]) -> Lowered {
        let (found, needed) = (n.graph.shape(x), [&[self.directions], shape].concat());
        if found != needed {
            return Err(format!("an operand has shape {found:?}, not {needed:?}").into());
        }
        let part = n.take(x, 0, [direction])?;
        Ok(n.graph.reshape(part, shape.to_vec())?)
    }

    /// Swaps the first two of three axes, if the batch comes first in the file.
    fn swap(&self, n: &mut Lowering, x: NodeId) -> Lowered {
        Ok(if self.batch_first { n.graph.transpose(x, &[1, 0, 2])? } else { x })
    }
}

pub(super) fn unroll(n: &mut Lowering, cell: &Cell) -> Lowered {
    let options: [(_, &[bool]); 3] =
        [("forward", &[false]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    let directions = n.choice("direction", &options)?;
    let (sizes, functions) =
        (Sizes::of(n, directions.len())?, functions(n, cell, directions.len())?);
    let Sizes { steps, batch, hidden, .. } = sizes;
    let (mut outputs, mut finals) = (Vec::new(), vec![Vec::new(); cell.states]);
    for (direction, &backwards) in directions.iter().enumerate() {
        let functions = &functions[direction * cell.default_functions.len()..];
        let (pass, inputs) = prepare(n, cell, &sizes, direction, functions)?;
        let (output, states) = run(n, cell, &sizes, &pass, inputs, (direction, backwards))?;
        outputs.push(n.graph.reshape(output, vec![steps, 1, batch, hidden])?);
        for (all, state) in finals.iter_mut().zip(states) {
            all.push(n.graph.reshape(state, vec![1, batch, hidden])?);
        }
    }
    for all in finals {
        let joined = n.join(&all, 0)?;
        let state = sizes.swap(n, joined)?;
        n.more_results.push(state);
    }
    let output = n.join(&outputs, 1)?;
    Ok(if sizes.batch_first { n.graph.transpose(output, &[2, 0, 1, 3])? } else { output })
}

/// One direction's parameters, and its weighted inputs: a row for each time and sequence.
fn prepare<'a>(
    n: &mut Lowering,
    cell: &Cell,
    sizes: &Sizes,
    direction: usize,
    functions: &'a [(Function, [f64; 2])],
) -> Lowered<(Pass<'a>, NodeId)> {
    let (hidden, width) = (sizes.hidden, cell.gates * sizes.hidden);
    let block = |i: usize| i * hidden..(i + 1) * hidden;
    let weights = sizes.part(n, n.operand(1)?, direction, &[width, sizes.features])?;
    let recurrence = sizes.part(n, n.operand(2)?, direction, &[width, hidden])?;
    let biases =
        n.optional(3).map(|all| sizes.part(n, all, direction, &[2 * width])).transpose()?;
    let clip = n.float("clip")?;
    if let Some(limit) = clip.filter(|&limit| limit <= 0.0) {
        return Err(format!("the clip {limit} is not positive").into());
    }
    let mut pass = Pass { hidden, gates: Vec::new(), peepholes: Vec::new(), functions, clip };
    for gate in 0..cell.gates {
        let bias = biases.map(|all| n.take(all, 0, block(cell.gates + gate))).transpose()?;
        pass.gates.push((n.take(recurrence, 0, block(gate))?, bias));
    }
    if let Some(all) = n.optional(7) {
        let all = sizes.part(n, all, direction, &[3 * hidden])?;
        pass.peepholes = (0..3).map(|gate| n.take(all, 0, block(gate))).collect::<Lowered<_>>()?;
    }
    let x = sizes.swap(n, n.operand(0)?)?;
    let rows = n.graph.reshape(x, vec![sizes.steps * sizes.batch, sizes.features])?;
    let product = n.graph.matmul(rows, weights, true)?;
    let bias = biases.map(|all| n.take(all, 0, 0..width)).transpose()?;
    Ok((pass, n.add_optional(product, bias)?))
}

/// One direction's output, with a row for each time and sequence, and its last states.
fn run(
    n: &mut Lowering,
    cell: &Cell,
    sizes: &Sizes,
    pass: &Pass,
    inputs: NodeId,
    (direction, backwards): (usize, bool),
) -> Lowered<(NodeId, Vec<NodeId>)> {
    let Sizes { steps, batch, hidden, .. } = *sizes;
    let mut states = Vec::new();
    for position in 5..5 + cell.states {
        states.push(match n.optional(position) {
            Some(all) => {
                let all = sizes.swap(n, all)?;
                sizes.part(n, all, direction, &[batch, hidden])?
            }
            None => n.filled(&[batch, hidden], 0.0, inputs)?,
        });
    }
    let mut outputs = Vec::new();
    for step in 0..sizes.lengths.iter().copied().max().unwrap_or(0) {
        let times: Vec<_> = (0..batch).map(|i| sizes.time(step, i, backwards)).collect();
        let input = n.take(inputs, 0, (0..batch).map(|i| times[i].unwrap_or(0) * batch + i))?;
        let mut next = (cell.step)(n, pass, input, &states)?;
        if times.contains(&None) {
            let goes_on = Values::Int(times.iter().map(|time| time.is_some().into()).collect());
            let goes_on = n.graph.constant(vec![batch, 1], goes_on)?;
            for (new, &old) in next.iter_mut().zip(&states) {
                *new = n.pick(goes_on, *new, old)?;
            }
        }
        states = next;
        outputs.push(states[0]);
    }
    let (by_step, zero) = (n.join(&outputs, 0)?, n.scalar(0.0, inputs)?);
    let output = n.remap(by_step, &[steps * batch, hidden], Some(zero), |axis, i| match axis {
        0 => sizes.time(i / batch, i % batch, backwards).map(|step| step * batch + i % batch),
        _ => Some(i),
    })?;
    Ok((output, states))
}
