//! Arithmetic and rearranging operators compute what tract computes.

use nnprove_testing::onnx::{float, int, ints};

use crate::case::{Case, compare};
use crate::{Name, graph};

impl Case {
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
            "Gather" => {
                let (along, indices) = (self.rng.usize(..rank), self.rng.usize(1..=3));
                let lowest = if self.model.opset >= 11 { -shape[along] } else { 0 };
                let indices = self.list(indices, lowest..=shape[along] - 1);
                let (indices, along) = (self.model.integers(&indices), self.axis(along, rank));
                self.model.node(op, &[x, indices], &[int("axis", along)])
            }
            "Tile" => {
                let repeats = self.list(rank, 1..=2);
                self.with_lists(op, x, 0, &[("repeats", repeats)])
            }
            "Expand" => {
                let stretch = |&length: &i64| {
                    if length == 1 { self.rng.i64(1..=3) } else { self.one_of(&[1, length]) }
                };
                let wanted = [2].into_iter().chain(shape.iter().map(stretch)).collect();
                self.with_lists(op, x, 0, &[("shape", wanted)])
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
    "Gather",
    "Tile",
    "Expand",
    "Abs",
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
}

#[test]
fn both_operands_broadcast() {
    compare(120, OPSETS, |c| {
        let full = c.shape(0..=4);
        let (left, right) = (c.narrowed(&full), c.narrowed(&full));
        let op = c.one_of(&["Add", "Sub", "Mul", "Div", "Min", "Max"]);
        let operands = c.factors(&left, &right);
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
