//! Layers and nonlinearities with random attributes compute what tract computes.

use nnprove_testing::onnx::ast::Attribute;
use nnprove_testing::onnx::{float, int, ints, leak};

use crate::case::{Case, compare, compare_roughly};
use crate::{Name, text};

impl Case {
    /// Attributes with random positive values, each of which may be left out.
    fn parameters(&mut self, names: &[Name]) -> Vec<Attribute<'static>> {
        let mut all: Vec<_> = names.iter().map(|name| float(name, 0.1 + self.rng.f32())).collect();
        all.retain(|_| self.rng.bool());
        all
    }

    /// An input for a kernel, and how the kernel slides over it.
    fn window(
        &mut self,
        channels: i64,
        kernel: &[i64],
        dilates: bool,
    ) -> (Name, Vec<Attribute<'static>>) {
        let rank = kernel.len();
        let shape = [vec![self.rng.i64(1..=2), channels], self.list(rank, 5..=8)].concat();
        let mut attributes =
            vec![ints("kernel_shape", kernel), ints("strides", &self.list(rank, 1..=2))];
        if dilates {
            attributes.push(ints("dilations", &self.list(rank, 1..=2)));
        }
        let pads: Vec<_> = kernel.repeat(2).iter().map(|&length| self.rng.i64(0..length)).collect();
        attributes.push(match self.one_of(&["", "", "VALID", "SAME_UPPER", "SAME_LOWER"]) {
            "" => ints("pads", &pads),
            mode => text("auto_pad", mode),
        });
        (self.input(&shape), attributes)
    }

    fn kernel(&mut self) -> Vec<i64> {
        let rank = self.rng.usize(1..=2);
        self.list(rank, 2..=3)
    }

    /// Makes another result of the last node an output.
    fn next_result(&mut self) {
        let node = self.model.graph.node.last_mut().unwrap();
        let name = leak(&format!("{}_{}", node.name, node.output.len()));
        node.output.push(name);
        self.model.output(name);
    }
}

#[test]
fn nonlinearities_agree_with_tract() {
    let plain = [
        "Atan",
        "Ceil",
        "Cos",
        "Erf",
        "Exp",
        "Floor",
        "HardSwish",
        "Reciprocal",
        "Sigmoid",
        "Sin",
        "Softplus",
        "Softsign",
        "Tanh",
    ];
    let tuned: [(_, &[_]); 6] = [
        // tract does not divide by its alpha.
        ("Celu", &[]),
        ("Elu", &["alpha"]),
        ("HardSigmoid", &["alpha", "beta"]),
        ("LeakyRelu", &["alpha"]),
        ("Selu", &["alpha", "gamma"]),
        ("ThresholdedRelu", &["alpha"]),
    ];
    for (op, names) in plain.map(|op| (op, &[][..])).into_iter().chain(tuned) {
        compare_roughly(8, &[14, 18], |c| {
            let (x, attributes) = (c.input(&[3, 4]), c.parameters(names));
            c.model.node(op, &[x], &attributes)
        });
    }
    compare_roughly(16, &[13], |c| {
        let x = c.input(&[3, 4]);
        let (x, shape) = (c.model.node("Abs", &[x], &[]), c.narrowed(&[3, 4]));
        match c.one_of(&["Log", "Sqrt", "Pow", "Pow"]) {
            "Pow" => {
                let exponents = c.constant(&shape);
                c.model.node("Pow", &[x, exponents], &[])
            }
            op => c.model.node(op, &[x], &[]),
        }
    });
    compare(16, &[9, 16], |c| {
        let shape = c.narrowed(&[2, 3, 4]);
        let operands = [c.input(&[2, 3, 4]), c.constant(&shape)];
        c.model.node("PRelu", &operands, &[])
    });
    compare_roughly(16, &[9, 13], |c| {
        let (x, low, high) = (c.input(&[3, 4]), -c.rng.f32(), c.rng.f32());
        if c.model.opset < 11 {
            return c.model.node("Clip", &[x], &[float("min", low), float("max", high)]);
        }
        let [low, high] = [low, high].map(|limit| c.model.weights(&[], &[limit.into()]));
        let operands = c.one_of(&[[x, low, high], [x, "", high], [x, low, ""]]);
        c.model.node("Clip", &operands, &[])
    });
}

#[test]
fn computed_conditions_agree_with_tract() {
    compare(80, &[16], |c| {
        let x = c.input(&[3, 4]);
        // Whole numbers, so that there are ties.
        let x = c.model.node("Floor", &[x], &[]);
        let [a, b] = [(); 2].map(|()| {
            let shape = c.narrowed(&[3, 4]);
            let other = if c.rng.bool() { c.input(&shape) } else { c.constant(&shape) };
            let other = c.model.node("Floor", &[other], &[]);
            let op = c.one_of(&["Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"]);
            c.model.node(op, &[x, other], &[])
        });
        let condition = match c.one_of(&["And", "Or", "Xor", "Not"]) {
            "Not" => c.model.node("Not", &[a], &[]),
            op => c.model.node(op, &[a, b], &[]),
        };
        let branches = c.factors(&[4], &[3, 1]);
        c.model.node("Where", &[condition, branches[0], branches[1]], &[])
    });
}

#[test]
fn convolutions_agree_with_tract() {
    compare_roughly(80, &[9, 13], |c| {
        let ([groups, inputs, outputs], kernel) = ([(); 3].map(|()| c.rng.i64(1..=3)), c.kernel());
        let (x, mut attributes) = c.window(groups * inputs, &kernel, true);
        attributes.push(int("group", groups));
        let mut operands = vec![x, c.constant(&[vec![groups * outputs, inputs], kernel].concat())];
        operands.extend(c.rng.bool().then(|| c.constant(&[groups * outputs])));
        c.model.node("Conv", &operands, &attributes)
    });
    compare_roughly(60, &[11], |c| {
        let ([groups, inputs, outputs], kernel) = ([(); 3].map(|()| c.rng.i64(1..=2)), c.kernel());
        let (x, mut attributes) = c.window(groups * inputs, &kernel, true);
        attributes.retain(|attribute| attribute.name != "auto_pad");
        let extra: Vec<_> = attributes[1].ints.iter().map(|&stride| c.rng.i64(0..stride)).collect();
        attributes.extend([int("group", groups), ints("output_padding", &extra)]);
        let mut operands = vec![x, c.constant(&[vec![groups * inputs, outputs], kernel].concat())];
        operands.extend(c.rng.bool().then(|| c.constant(&[groups * outputs])));
        c.model.node("ConvTranspose", &operands, &attributes)
    });
}

#[test]
fn pools_agree_with_tract() {
    compare_roughly(120, &[11], |c| {
        let (op, kernel) = (c.one_of(&["MaxPool", "AveragePool"]), c.kernel());
        let (x, mut attributes) = c.window(2, &kernel, false);
        // The two together are refused.
        if op == "AveragePool" && c.rng.bool() {
            attributes.push(int("count_include_pad", 1));
        } else if attributes[2].name == "pads" {
            attributes.push(int("ceil_mode", c.rng.i64(0..=1)));
        }
        c.model.node(op, &[x], &attributes)
    });
    compare(16, &[13], |c| {
        let (shape, op) = (c.shape(3..=5), c.one_of(&["GlobalMaxPool", "GlobalAveragePool"]));
        let x = c.input(&shape);
        c.model.node(op, &[x], &[])
    });
}

#[test]
fn reductions_agree_with_tract() {
    for op in ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"] {
        compare_roughly(18, &[11, 13, 18], |c| {
            let shape = c.shape(1..=4);
            let (x, mut axes) = (c.input(&shape), c.permutation(shape.len()));
            axes.truncate(c.rng.usize(1..=shape.len()));
            let axes = axes.into_iter().map(|axis| c.axis(axis, shape.len())).collect();
            let since = if op == "Sum" { 13 } else { 18 };
            let y = c.with_lists(&format!("Reduce{op}"), x, since, &[("axes", axes)]);
            c.model.graph.node[0].attribute.push(int("keepdims", c.rng.i64(0..=1)));
            y
        });
    }
    compare_roughly(60, &[13], |c| {
        let (shape, op) =
            (c.shape(1..=4), c.one_of(&["Softmax", "LogSoftmax", "ArgMax", "ArgMin"]));
        let (x, along) = (c.input(&shape), c.rng.usize(..shape.len()));
        let along = c.axis(along, shape.len());
        c.model.node(op, &[x], &[int("axis", along)])
    });
}

#[test]
fn pads_and_splits_agree_with_tract() {
    compare_roughly(40, &[9, 13], |c| {
        let (x, pads) = (c.input(&[3, 4, 3]), c.list(6, 0..=2));
        let (y, mode) = (
            c.with_lists("Pad", x, 11, &[("pads", pads)]),
            c.one_of(&["constant", "edge", "reflect"]),
        );
        c.model.graph.node[0].attribute.push(text("mode", mode));
        y
    });
    compare(16, &[11, 13], |c| {
        let (mut shape, along, parts) = (c.shape(3..=3), c.rng.usize(..3), c.list(3, 1..=3));
        shape[along] = parts.iter().sum();
        let x = c.input(&shape);
        let (y, along) = (c.with_lists("Split", x, 13, &[("split", parts)]), c.axis(along, 3));
        c.model.graph.node[0].attribute.push(int("axis", along));
        (0..2).for_each(|_| c.next_result());
        y
    });
}

#[test]
fn normalisations_agree_with_tract() {
    for op in ["BatchNormalization", "InstanceNormalization", "LayerNormalization"] {
        compare_roughly(16, &[17], |c| {
            let (shape, mut attributes) =
                (c.shape(3..=4), vec![float("epsilon", 0.1 + c.rng.f32())]);
            let first = c.rng.usize(..shape.len());
            let each = if op == "LayerNormalization" { &shape[first..] } else { &shape[1..2] };
            let mut operands = vec![c.input(&shape), c.constant(each), c.constant(each)];
            match op {
                "LayerNormalization" => attributes.push(int("axis", c.axis(first, shape.len()))),
                "BatchNormalization" => {
                    let variances: Vec<_> = c.values(each).iter().map(|v| v.abs()).collect();
                    operands.extend([c.constant(each), c.model.weights(each, &variances)]);
                }
                _ => {}
            }
            c.model.node(op, &operands, &attributes)
        });
    }
    compare_roughly(16, &[13], |c| {
        let (x, mut attributes) =
            (c.input(&[2, 5, 2, 3]), c.parameters(&["alpha", "beta", "bias"]));
        attributes.push(int("size", c.rng.i64(1..=6)));
        c.model.node("LRN", &[x], &attributes)
    });
}

#[test]
fn recurrent_layers_agree_with_tract() {
    for (op, gates) in [("RNN", 1), ("GRU", 3), ("LSTM", 4)] {
        compare_roughly(16, &[14], |c| {
            let [steps, batch, features, hidden] = [(); 4].map(|()| c.rng.i64(1..=3));
            let (direction, ways) = c.one_of(&[("forward", 1), ("bidirectional", 2)]);
            let mut attributes = vec![int("hidden_size", hidden), text("direction", direction)];
            let mut operands = vec![c.input(&[steps, batch, features])];
            operands
                .extend([features, hidden].map(|width| c.constant(&[ways, gates * hidden, width])));
            operands.extend([
                c.constant(&[ways, 2 * gates * hidden]),
                "",
                c.input(&[ways, batch, hidden]),
            ]);
            match op {
                "GRU" => attributes.push(int("linear_before_reset", c.rng.i64(0..=1))),
                "LSTM" => operands
                    .extend([c.input(&[ways, batch, hidden]), c.constant(&[ways, 3 * hidden])]),
                _ => {}
            }
            let y = c.model.node(op, &operands, &attributes);
            (0..if op == "LSTM" { 2 } else { 1 }).for_each(|_| c.next_result());
            y
        });
    }
}
