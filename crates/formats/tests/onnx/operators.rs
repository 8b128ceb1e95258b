//! Imported operators compute what tract computes, or what the standard says where tract cannot.

use fastrand::Rng;
use nnprove_testing::onnx::ast::{Attribute, AttributeType, DataType, TensorProto};
use nnprove_testing::onnx::{Model, float, int, ints};
use tract_onnx::prelude::{self as tract, *};

use crate::{Name, Tensor, constant_node, evaluate, graph, model};

fn run_tract(case: &Case) -> TractResult<Vec<Tensor>> {
    let mut model = tract_onnx::onnx().model_for_read(&mut &case.model.bytes()[..])?;
    let mut inputs = tvec![];
    for (position, (shape, values)) in case.inputs.iter().enumerate() {
        let mut tensor = tract::Tensor::from_shape(shape, values)?;
        if case.model.element_type == DataType::Float {
            tensor = tensor.cast_to::<f32>()?.into_owned();
        }
        model.set_input_fact(position, InferenceFact::dt_shape(tensor.datum_type(), shape))?;
        inputs.push(tensor.into());
    }
    let outputs = model.into_typed()?.into_runnable()?.run(inputs)?;
    let plain = |output: &TValue| {
        let values = output.cast_to::<f64>()?.to_plain_array_view()?.iter().copied().collect();
        Ok((output.shape().to_vec(), values))
    };
    outputs.iter().map(plain).collect()
}

/// A random model under construction, with values for its inputs.
struct Case {
    rng: Rng,
    model: Model,
    inputs: Vec<Tensor>,
}

/// Compares the tensor that `build` returns, in both float types and in each of `opsets`.
fn compare(rounds: u64, opsets: &[i64], build: impl Fn(&mut Case) -> Name) {
    for seed in 0..rounds {
        let mut model = Model::new(opsets[seed as usize / 2 % opsets.len()]);
        let (element_type, tolerance) =
            [(DataType::Float, 1e-5), (DataType::Double, 1e-13)][seed as usize % 2];
        model.element_type = element_type;
        let mut case = Case { rng: Rng::with_seed(seed), model, inputs: Vec::new() };
        let output = build(&mut case);
        case.model.output(output);
        let context = || format!("seed {seed}: {}", case.describe());
        let expected = run_tract(&case).unwrap_or_else(|e| panic!("tract: {e:#}\n{}", context()));
        case.model.graph.node.reverse();
        let inputs: Vec<f64> = case.inputs.iter().flat_map(|input| input.1.clone()).collect();
        let found = evaluate(&graph(&case.model), &inputs);
        assert_eq!(found.len(), expected.len());
        for (found, expected) in found.iter().zip(&expected) {
            let scale = expected.1.iter().fold(1.0, |most: f64, x| most.max(x.abs()));
            let close = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * scale;
            assert!(
                found.0 == expected.0 && found.1.iter().zip(&expected.1).all(close),
                "seed {seed}: {found:?}, not {expected:?}\n{}",
                case.describe()
            );
        }
    }
}

impl Case {
    fn describe(&self) -> String {
        let mut text = format!("opset {}, inputs {:?}", self.model.opset, self.inputs);
        for w in &self.model.graph.initializer {
            text += &format!("\n{} {:?} {:?}", w.name(), w.dims(), w.as_i64());
        }
        for node in &self.model.graph.node {
            let attributes: Vec<_> =
                node.attribute.iter().map(|a| (a.name, a.i, &a.ints)).collect();
            text += &format!("\n{} {:?} {attributes:?}", node.name, node.input);
        }
        text
    }

    fn shape(&mut self, ranks: std::ops::RangeInclusive<usize>) -> Vec<i64> {
        (0..self.rng.usize(ranks)).map(|_| self.rng.i64(1..=4)).collect()
    }

    /// A shape that broadcasts to `shape`.
    fn narrowed(&mut self, shape: &[i64]) -> Vec<i64> {
        let kept = &shape[self.rng.usize(..=shape.len())..];
        kept.iter().map(|&length| if self.rng.u8(..3) == 0 { 1 } else { length }).collect()
    }

    /// Values of the model's type, away from zero so that they can divide.
    fn values(&mut self, shape: &[i64]) -> Vec<f64> {
        let draw = |_| {
            let x = (0.5 + self.rng.f64()) * if self.rng.bool() { 1.0 } else { -1.0 };
            if self.model.element_type == DataType::Float { f64::from(x as f32) } else { x }
        };
        (0..shape.iter().product::<i64>()).map(draw).collect()
    }

    /// An input, whose first axis is at times dynamic if it has length 1.
    fn input(&mut self, shape: &[i64]) -> Name {
        let (values, mut declared) = (self.values(shape), shape.to_vec());
        if shape.first() == Some(&1) && self.rng.bool() {
            declared[0] = -1;
        }
        self.inputs.push((shape.iter().map(|&length| length as usize).collect(), values));
        self.model.input(&format!("x{}", self.inputs.len()), &declared)
    }

    /// An initializer, one that is listed as an input too, or a Constant node.
    fn constant(&mut self, shape: &[i64]) -> Name {
        let values = self.values(shape);
        let name = self.model.weights(shape, &values);
        match self.rng.u8(..3) {
            0 => name,
            1 => self.model.input(name, shape),
            _ => {
                let tensor = self.model.graph.initializer.pop().unwrap();
                constant_node(&mut self.model, tensor)
            }
        }
    }

    /// An input and a constant, in either order.
    fn factors(&mut self, left: &[i64], right: &[i64]) -> Vec<Name> {
        match self.rng.bool() {
            true => vec![self.input(left), self.constant(right)],
            false => vec![self.constant(left), self.input(right)],
        }
    }

    /// The axis, at times counted from the end where the operator set allows that.
    fn axis(&mut self, axis: usize, rank: usize) -> i64 {
        let from_end = self.model.opset >= 11 && axis < rank && self.rng.bool();
        axis as i64 - if from_end { rank as i64 } else { 0 }
    }

    fn permutation(&mut self, rank: usize) -> Vec<usize> {
        let mut axes: Vec<usize> = (0..rank).collect();
        self.rng.shuffle(&mut axes);
        axes
    }

    /// A node whose lists are attributes before the operator set `since`, and operands from it on.
    fn with_lists(&mut self, op: &str, x: Name, since: i64, lists: &[(Name, Vec<i64>)]) -> Name {
        let (mut operands, mut attributes) = (vec![x], Vec::new());
        for (name, list) in lists {
            match self.model.opset < since {
                true => attributes.push(ints(name, list)),
                false => operands.push(self.model.integers(list)),
            }
        }
        self.model.node(op, &operands, &attributes)
    }

    /// Applies a random form of `op` to `x`.
    fn apply(&mut self, op: &str, x: Name, shape: &[i64]) -> Name {
        let rank = shape.len();
        match op {
            "Add" | "Sub" | "Mul" | "Div" => {
                let other = self.narrowed(shape);
                let c = self.constant(&other);
                let operands = if op == "Div" || self.rng.bool() { [x, c] } else { [c, x] };
                self.model.node(op, &operands, &[])
            }
            "MatMul" => {
                let columns = self.rng.i64(1..=4);
                let w = self.constant(&[shape[rank - 1], columns]);
                self.model.node(op, &[x, w], &[])
            }
            "Flatten" if self.rng.u8(..4) > 0 => {
                let cut = self.rng.usize(..=rank);
                let cut = self.axis(cut, rank);
                self.model.node(op, &[x], &[int("axis", cut)])
            }
            "Transpose" if self.rng.u8(..4) > 0 => {
                let order: Vec<_> = self.permutation(rank).iter().map(|&i| i as i64).collect();
                self.model.node(op, &[x], &[ints("perm", &order)])
            }
            "Reshape" => {
                let copied = self.rng.usize(..rank);
                let mut wanted = shape[copied..].to_vec();
                self.rng.shuffle(&mut wanted);
                if self.rng.bool() {
                    wanted.truncate(self.rng.usize(..wanted.len()));
                    wanted.insert(self.rng.usize(..=wanted.len()), -1);
                }
                self.with_lists(op, x, 5, &[("shape", [vec![0; copied], wanted].concat())])
            }
            "Unsqueeze" => {
                let count = self.rng.usize(1..=2);
                let axes = self.permutation(rank + count);
                let axes = axes[..count].iter().map(|&i| self.axis(i, rank + count)).collect();
                self.with_lists(op, x, 13, &[("axes", axes)])
            }
            "Squeeze" => {
                let mut axes = self.permutation(rank);
                axes.retain(|&i| shape[i] == 1 && self.rng.bool());
                let axes: Vec<_> = axes.iter().map(|&i| self.axis(i, rank)).collect();
                // Before operator set 13, tract insists on the axes.
                if axes.is_empty() && self.model.opset < 13 {
                    return self.model.node("Identity", &[x], &[]);
                }
                let lists = if axes.is_empty() { vec![] } else { vec![("axes", axes)] };
                self.with_lists(op, x, 13, &lists)
            }
            "Concat" => {
                let (along, mut operands) = (self.rng.usize(..rank), vec![x]);
                for _ in 0..self.rng.u8(..3) {
                    let mut other = shape.to_vec();
                    other[along] = self.rng.i64(1..=3);
                    operands.push(match self.rng.u8(..3) {
                        0 => x,
                        1 => self.input(&other),
                        _ => self.constant(&other),
                    });
                }
                self.rng.shuffle(&mut operands);
                let along = self.axis(along, rank);
                self.model.node(op, &operands, &[int("axis", along)])
            }
            "Slice" => self.slice(x, shape),
            _ => self.model.node(op, &[x], &[]),
        }
    }

    /// A slice that is not empty.
    fn slice(&mut self, x: Name, shape: &[i64]) -> Name {
        let has_steps = self.model.opset >= 10 && self.rng.u8(..4) > 0;
        let has_axes = has_steps || self.rng.bool();
        let mut axes: Vec<usize> = (0..shape.len()).collect();
        if has_axes {
            self.rng.shuffle(&mut axes);
            axes.truncate(self.rng.usize(1..=shape.len()));
        }
        let mut lists = ["starts", "ends", "axes", "steps"].map(|name| (name, Vec::new()));
        for axis in axes {
            let length = shape[axis];
            let step = if has_steps { [1, 2, 3, -1, -2][self.rng.usize(..5)] } else { 1 };
            let start = self.rng.i64(0..length);
            let end =
                if step > 0 { self.rng.i64(start + 1..=length) } else { self.rng.i64(-1..start) };
            let [start, end] = [start, end].map(|index| match self.rng.usize(..3) {
                form if index == length => [length, 1000, i64::MAX][form],
                form if index == -1 => [-length - 1, -1000, i64::MIN][form],
                0 => index - length,
                _ => index,
            });
            let entries = [start, end, self.axis(axis, shape.len()), step];
            lists.iter_mut().zip(entries).for_each(|(list, entry)| list.1.push(entry));
        }
        self.with_lists(
            "Slice",
            x,
            10,
            &lists[..2 + usize::from(has_axes) + usize::from(has_steps)],
        )
    }
}

const OPSETS: &[i64] = &[9, 11, 13, 18];

const CHAINABLE: &[&str] = &[
    "Add",
    "Sub",
    "Mul",
    "Div",
    "MatMul",
    "Neg",
    "Relu",
    "Identity",
    "Dropout",
    "Flatten",
    "Transpose",
    "Reshape",
    "Unsqueeze",
    "Squeeze",
    "Concat",
    "Slice",
];

#[test]
fn each_operator_agrees_with_tract() {
    for op in CHAINABLE {
        compare(if *op == "Slice" { 160 } else { 32 }, OPSETS, |c| {
            let shape = c.shape(1..=4);
            let x = c.input(&shape);
            c.apply(op, x, &shape)
        });
    }
    let untested = |op: &&str| !CHAINABLE.contains(op);
    let rest: Vec<_> = nnprove_formats::onnx::operators().filter(untested).collect();
    assert_eq!(rest, ["Constant", "Gemm"], "an operator needs a test");
}

#[test]
fn both_operands_broadcast() {
    compare(120, OPSETS, |c| {
        let full = c.shape(0..=4);
        let (left, right) = (c.narrowed(&full), c.narrowed(&full));
        let op = ["Add", "Sub", "Mul", "Div"][c.rng.usize(..4)];
        let operands = match op {
            "Div" => vec![c.input(&left), c.constant(&right)],
            "Add" | "Sub" if c.rng.bool() => vec![c.input(&left), c.input(&right)],
            _ => c.factors(&left, &right),
        };
        c.model.node(op, &operands, &[])
    });
}

#[test]
fn matmul_takes_batches_and_vectors_on_either_side() {
    compare(160, OPSETS, |c| {
        let (batch, sizes) = (c.shape(0..=2), c.shape(3..=3));
        // At most one is a vector, since tract refuses two.
        let vector = c.rng.usize(..4);
        let [left, right] = [0, 1].map(|side| match side == vector {
            true => vec![sizes[1]],
            false => [&c.narrowed(&batch), &sizes[side..side + 2]].concat(),
        });
        let operands = c.factors(&left, &right);
        c.model.node("MatMul", &operands, &[])
    });
}

#[test]
fn gemm_honours_every_attribute() {
    compare(160, OPSETS, |c| {
        let [m, k, n] = [(); 3].map(|()| c.rng.i64(1..=4));
        let mut attributes = Vec::new();
        let [a, b] = [("transA", [m, k]), ("transB", [k, n])].map(|(name, [rows, columns])| {
            let flag = [None, Some(0), Some(1)][c.rng.usize(..3)];
            attributes.extend(flag.map(|flag| int(name, flag)));
            if flag == Some(1) { [columns, rows] } else { [rows, columns] }
        });
        for name in ["alpha", "beta"] {
            let factor = [None, Some(1.0), Some(0.0), Some(0.3), Some(-2.5)][c.rng.usize(..5)];
            attributes.extend(factor.map(|factor| float(name, factor)));
        }
        let (mut operands, bias) = (c.factors(&a, &b), c.narrowed(&[m, n]));
        match c.rng.u8(..4) {
            0 if c.model.opset >= 11 => {}
            1 => operands.push(c.input(&bias)),
            _ => operands.push(c.constant(&bias)),
        }
        c.model.node("Gemm", &operands, &attributes)
    });
}

#[test]
fn random_graphs_agree_with_tract() {
    compare(80, OPSETS, |c| {
        let shape = c.shape(1..=3);
        let mut tensors = vec![(c.input(&shape), shape)];
        for _ in 0..10 {
            let (x, shape) = &tensors[tensors.len() - 1 - c.rng.usize(..tensors.len().min(2))];
            let twin = tensors.iter().find(|other| other.1 == *shape && other.0 != *x);
            let next = match twin {
                Some(twin) if c.rng.u8(..5) == 0 => c.model.node("Sub", &[x, twin.0], &[]),
                _ => {
                    let op = CHAINABLE[c.rng.usize(..CHAINABLE.len())];
                    c.apply(op, x, shape)
                }
            };
            // Every tensor is compared, so it is safe to take its shape from the importer.
            let mut so_far = c.model.clone();
            so_far.output(next);
            let graph = graph(&so_far);
            let shape = &graph.node(graph.find(next).unwrap()).shape;
            c.model.output(next);
            if (1..=4).contains(&shape.len()) {
                tensors.push((next, shape.iter().map(|&length| length as i64).collect()));
            }
        }
        c.model.node("Relu", &[tensors[tensors.len() - 1].0], &[])
    });
}

/// Checks a model whose input is `[[1, 2, 3], [4, 5, 6]]`.
#[track_caller]
fn gives(opset: i64, shape: &[usize], values: &[i32], build: impl FnOnce(&mut Model) -> Name) {
    let found = evaluate(&graph(&model(opset, &[2, 3], build)), &[1., 2., 3., 4., 5., 6.]);
    assert_eq!(found, [(shape.to_vec(), values.iter().map(|&x| x.into()).collect())]);
}

#[test]
fn old_and_rare_forms_follow_the_standard() {
    const SAME: &[i32] = &[1, 2, 3, 4, 5, 6];
    gives(4, &[3, 2], SAME, |m| m.node("Reshape", &["x"], &[ints("shape", &[-1, 2])]));
    gives(6, &[2, 3], SAME, |m| {
        m.node("Dropout", &["x"], &[int("is_test", 1), float("ratio", 0.5)])
    });
    gives(13, &[2, 3], SAME, |m| {
        let ratio = m.weights(&[], &[0.5]);
        let off = constant_node(m, TensorProto::from_raw("", vec![], DataType::Bool, &[0]));
        let y = m.node("Dropout", &["x", ratio, off], &[int("seed", 7)]);
        m.graph.node[1].output.push("mask");
        y
    });
    gives(6, &[2, 3], &[11, 22, 33, 14, 25, 36], |m| {
        let b = m.weights(&[3], &[10., 20., 30.]);
        m.node("Add", &["x", b], &[int("broadcast", 1)])
    });
    gives(6, &[2, 1], &[16, 25], |m| {
        let (w, b) = (m.weights(&[3, 1], &[1.; 3]), m.weights(&[1], &[10.]));
        m.node("Gemm", &["x", w, b], &[int("broadcast", 1)])
    });
    gives(13, &[2, 1], &[6, 15], |m| {
        let w = m.weights(&[3, 1], &[1.; 3]);
        m.node("Gemm", &["x", w, ""], &[])
    });
    gives(11, &[2, 3], SAME, |m| {
        let t = m.node("Unsqueeze", &["x"], &[ints("axes", &[-1, 1])]);
        m.node("Squeeze", &[t], &[])
    });
    gives(13, &[], &[21], |m| {
        let (two, three) = (m.weights(&[2], &[1.; 2]), m.weights(&[3], &[1.; 3]));
        let sums = m.node("MatMul", &["x", three], &[]);
        m.node("MatMul", &[two, sums], &[])
    });
    gives(14, &[3, 0], &[], |m| {
        let (empty, shape) = (m.weights(&[0, 2], &[]), m.integers(&[3, 0]));
        m.node("Reshape", &[empty, shape], &[int("allowzero", 1)])
    });
    gives(13, &[2, 3], SAME, |m| {
        let empty = m.weights(&[2, 0], &[]);
        m.node("Concat", &[empty, "x"], &[int("axis", -1)])
    });
    gives(13, &[1, 3], &[4, 5, 6], |m| {
        let (starts, ends) = (m.integers(&[1]), m.integers(&[2]));
        m.node("Slice", &["x", starts, ends, "", ""], &[])
    });
    gives(13, &[3, 2], &[2, 8, 18, 8, 20, 36], |m| {
        let (r#type, floats) = (AttributeType::Floats, vec![1., 2., 3.]);
        let list = Attribute { name: "value_floats", r#type, floats, ..Default::default() };
        let [list, two, shape, one] =
            [list, float("value_float", 2.), ints("value_ints", &[4, 3]), int("value_int", 1)]
                .map(|value| m.node("Constant", &[], &[value]));
        let (t, shape) = (m.node("Mul", &["x", list], &[]), m.node("Sub", &[shape, one], &[]));
        let t = m.node("Mul", &[t, two], &[]);
        m.node("Reshape", &[t, shape], &[])
    });
}

#[test]
fn slices_clamp_as_the_standard_says() {
    const MAX: i64 = i64::MAX;
    const MIN: i64 = i64::MIN;
    for (start, end, step, first_row) in [
        (MIN, MAX, 1, &[1, 2, 3][..]),
        (MAX, MIN, -1, &[3, 2, 1]),
        (MAX, MIN, MIN, &[3]),
        (MIN, MAX, MAX, &[1]),
        (-1, -MAX, -2, &[3, 1]),
        (-9, MIN, -1, &[1]),
        (2, -1, -1, &[]),
        (2, 1000, -1, &[]),
        (2, 1, 1, &[]),
        (3, MAX, 1, &[]),
    ] {
        let values: Vec<_> =
            [0, 3].iter().flat_map(|n| first_row.iter().map(move |x| x + n)).collect();
        gives(13, &[2, first_row.len()], &values, |m| {
            let [starts, ends, axes, steps] = [start, end, -1, step].map(|n| m.integers(&[n]));
            m.node("Slice", &["x", starts, ends, axes, steps], &[])
        });
    }
}
