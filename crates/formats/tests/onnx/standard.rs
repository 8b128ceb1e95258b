//! Forms that tract lacks and the node cases leave out, against values from their definitions.

use nnprove_core::eval::Exact;
use nnprove_core::{Activation, Op, Rational};
use nnprove_testing::onnx::ast::{Attribute, AttributeType, DataType, TensorProto};
use nnprove_testing::onnx::{Model, float, int, ints};

use crate::{Name, constant_node, evaluate, floats, graph, model, store, text};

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

#[test]
fn pads_crop_before_they_extend() {
    for (mode, first_row) in [("constant", [2, 3, 0]), ("edge", [2, 3, 3]), ("wrap", [2, 3, 2])] {
        gives(19, &[1, 3], &first_row, |m| {
            let pads = m.integers(&[0, -1, -1, 1]);
            m.node("Pad", &["x", pads], &[text("mode", mode)])
        });
    }
}

#[test]
fn an_infinite_limit_of_clip_is_no_limit() {
    gives(13, &[2, 3], &[3, 3, 3, 4, 5, 6], |m| {
        let (low, high) = (m.weights(&[], &[3.0]), m.weights(&[], &[f64::INFINITY]));
        m.node("Clip", &["x", low, high], &[])
    });
    gives(9, &[2, 3], &[1, 2, 3, 3, 3, 3], |m| {
        m.node("Clip", &["x"], &[float("min", f32::NEG_INFINITY), float("max", 3.0)])
    });
}

#[test]
fn softmax_of_old_spans_the_axes_from_its_own() {
    for (opset, share) in [(11, 0.25), (13, 0.5)] {
        let graph =
            graph(&model(opset, &[1, 2, 2], |m| m.node("Softmax", &["x"], &[int("axis", 1)])));
        assert_eq!(evaluate(&graph, &[0.0; 4]), [(vec![1, 2, 2], vec![share; 4])]);
    }
}

#[test]
fn short_sequences_end_early_in_both_directions() {
    // With these weights the state is the running sum. The sequences are [1, 2, 3] and [4, 5].
    for (direction, sums) in [("forward", [1, 3, 6, 4, 9, 0]), ("reverse", [6, 5, 3, 9, 5, 0])] {
        gives(14, &[2, 3, 1, 1], &sums, |m| {
            let (last, one, lengths) =
                (m.integers(&[2]), m.weights(&[1; 3], &[1.]), m.integers(&[3, 2]));
            let x = m.node("Unsqueeze", &["x", last], &[]);
            let (r#type, strings) = (AttributeType::Strings, vec![&b"Relu"[..]]);
            let relu = Attribute { name: "activations", r#type, strings, ..Default::default() };
            m.node(
                "RNN",
                &[x, one, one, "", lengths],
                &[relu, int("layout", 1), text("direction", direction)],
            )
        });
    }
}

fn classical(
    m: &mut Model,
    op: &str,
    operands: &[Name],
    attributes: &[Attribute<'static>],
) -> Name {
    let result = m.node(op, operands, attributes);
    m.graph.node.last_mut().unwrap().domain = "ai.onnx.ml";
    result
}

#[test]
fn scalers_and_linear_models_follow_their_definitions() {
    let scaler = [floats("offset", &[1., 2., 3.]), floats("scale", &[2.])];
    gives(13, &[2, 3], &[0, 0, 0, 6, 6, 6], |m| classical(m, "Scaler", &["x"], &scaler));
    let weights = floats("coefficients", &[-1., 0., 0., 0., 0., 1.]);
    let line = [weights, floats("intercepts", &[5., 0.])];
    gives(13, &[2, 2], &[4, 3, 1, 6], |m| {
        classical(m, "LinearRegressor", &["x"], &[&line[..], &[int("targets", 2)]].concat())
    });
    gives(13, &[2], &[7, 9], |m| {
        let labels = [ints("classlabels_ints", &[7, 9]), text("post_transform", "SOFTMAX")];
        let label = classical(m, "LinearClassifier", &["x"], &[&line[..], &labels].concat());
        m.graph.node[0].output.push("scores");
        let map = classical(m, "ZipMap", &["scores"], &[ints("classlabels_int64s", &[7, 9])]);
        m.output(map);
        label
    });
    for (norm, divisor) in [("L1", 7f32), ("L2", 5.), ("MAX", 3.)] {
        let graph = graph(&model(13, &[2, 2], |m| {
            classical(m, "Normalizer", &["x"], &[text("norm", norm)])
        }));
        let expected = [3. / divisor, -4. / divisor, 0., 0.].map(f64::from).to_vec();
        assert_eq!(evaluate(&graph, &[3., -4., 0., 0.]), [(vec![2, 2], expected)]);
    }
}

#[test]
fn a_look_up_changes_the_labels_of_an_arg_max() {
    gives(13, &[2], &[30, 30], |m| {
        let (classes, flat) = (m.integers(&[10, 20, 30]), m.integers(&[-1]));
        let position = m.node("ArgMax", &["x"], &[int("axis", 1)]);
        let label = classical(m, "ArrayFeatureExtractor", &[classes, position], &[]);
        let label = m.node("Reshape", &[label, flat], &[]);
        m.node("Cast", &[label], &[int("to", 1)])
    });
}

#[test]
fn sixteen_bit_weights_are_widened_exactly() {
    for (of, bits, values) in [
        (DataType::Float16, [0x3c00u16, 0x8001, 0x7bff], [1.0, -(0.5f64.powi(24)), 65504.0]),
        (DataType::Bfloat16, [0x3f80, 0x8001, 0x4049], [1.0, -(0.5f64.powi(133)), 3.140625]),
    ] {
        let graph = graph(&model(13, &[1], |m| {
            let bytes = bits.map(u16::to_le_bytes).concat().leak();
            let w = store(m, TensorProto::from_raw("w", vec![3], of, bytes));
            m.node("Cast", &[w], &[int("to", 1)])
        }));
        assert_eq!(evaluate(&graph, &[0.0]), [(vec![3], values.to_vec())]);
    }
}

#[test]
fn derived_constants_are_not_rounded() {
    let thirds = |build: &dyn Fn(&mut Model) -> Name| {
        let graph = graph(&model(14, &[1, 1, 3], build));
        let (x, y) = ([1, 0, 0].map(Rational::from), graph.outputs()[0].node);
        let values = graph.evaluate(&mut Exact, &x, &[y]);
        values.tensor(y).iter().map(|value| value * Rational::from(3)).collect::<Vec<_>>()
    };
    let whole = |numbers: &[i32]| numbers.iter().map(|&i| Rational::from(i)).collect::<Vec<_>>();
    assert_eq!(thirds(&|m| m.node("ReduceMean", &["x"], &[])), whole(&[1]));
    assert_eq!(
        thirds(&|m| m.node("AveragePool", &["x"], &[ints("kernel_shape", &[3])])),
        whole(&[1])
    );
    assert_eq!(thirds(&|m| m.node("HardSwish", &["x"], &[])), whole(&[2, 0, 0]));
    let resize = |m: &mut Model| {
        let (sizes, corners) =
            (m.integers(&[1, 1, 4]), text("coordinate_transformation_mode", "align_corners"));
        m.node("Resize", &["x", "", "", sizes], &[text("mode", "linear"), corners])
    };
    assert_eq!(thirds(&resize), whole(&[3, 1, 0, 0]));
}

#[test]
fn easy_functions_need_one_nonlinearity() {
    for (op, operands, expected) in [
        ("LeakyRelu", 1, Activation::Relu),
        ("Abs", 1, Activation::Relu),
        ("Mul", 2, Activation::Power(2.0)),
    ] {
        let graph = graph(&model(13, &[4], |m| m.node(op, &["x"; 2][..operands], &[])));
        let functions = graph.nodes().iter().filter_map(|node| match node.op {
            Op::Activation(function) => Some(function),
            _ => None,
        });
        assert_eq!(functions.collect::<Vec<_>>(), [expected], "{op}");
    }
}
