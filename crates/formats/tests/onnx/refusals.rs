//! Models that cannot be imported are refused with their cause, and never with a panic.

use nnprove_testing::onnx::ast::{DataType, TensorProto};
use nnprove_testing::onnx::{Model, float, int, ints};

use crate::{Name, evaluate, model, read, sample, store, text};

/// Checks a model whose input `x` has shape `[2, 2]`.
#[track_caller]
fn refused(cause: &str, build: impl FnOnce(&mut Model) -> Name) {
    let found = read(&model(13, &[2, 2], build).bytes()).unwrap_err().cause;
    assert!(found.contains(cause), "{found}");
}

#[test]
fn other_files_are_named_for_what_they_are() {
    for (bytes, cause) in [
        (&b""[..], "empty"),
        (b"; a property\n(declare-const X_0 Real)", "VNN-LIB property"),
        (b"PK\x03\x04 a PyTorch checkpoint", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "not an ONNX model"),
    ] {
        let found = read(bytes).unwrap_err().to_string();
        assert!(found.starts_with("net.onnx: ") && found.contains(cause), "{found}");
    }
}

#[test]
fn every_prefix_is_refused_as_truncated() {
    let bytes = sample().bytes();
    for length in 1..bytes.len() {
        assert!(read(&bytes[..length]).unwrap_err().cause.contains("truncated"), "{length}");
    }
}

#[test]
fn a_damaged_model_is_refused_or_evaluates() {
    let (clean, mut rng, mut accepted) = (sample().bytes(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let mut bytes = clean.clone();
        for _ in 0..rng.u8(1..=3) {
            let byte = &mut bytes[rng.usize(..clean.len())];
            *byte = [rng.u8(..), rng.u8(..6), *byte ^ 1 << rng.u8(..8)][rng.usize(..3)];
        }
        let Ok(found) = read(&bytes) else { continue };
        for (shape, values) in evaluate(&found.graph, &vec![1.0; found.graph.input_count()]) {
            assert_eq!(values.len(), shape.iter().product::<usize>());
        }
        accepted += 1;
    }
    assert!((500..10_000).contains(&accepted), "{accepted}");
}

#[test]
fn all_unsupported_operators_are_named_at_once() {
    let operators = ["Loop", "Relu", "Foo", "Loop", "Relu", "Loop", "Loop"];
    let mut m = model(13, &[2], |m| operators.iter().fold("x", |t, op| m.node(op, &[t], &[])));
    m.graph.node[2].name = "";
    m.graph.node[4].domain = "com.example";
    assert_eq!(
        read(&m.bytes()).unwrap_err().cause,
        "unsupported operators:
    Foo at node 2 (output `t2`)
    Loop at node `Loop0`, node `Loop3`, node `Loop5` and 1 more
    com.example::Relu at node `Relu4`"
    );
}

#[test]
fn unusable_weights_are_refused() {
    for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        for of in [DataType::Float, DataType::Double] {
            refused(&format!("`w0`: element 1 is {value}"), |m| {
                m.element_type = of;
                m.weights(&[2], &[1.0, value])
            });
        }
    }
    refused("NaN", |m| m.node("Constant", &[], &[float("value_float", f32::NAN)]));
    refused("needs 3 values, not 2", |m| m.weights(&[3], &[1.0, 2.0]));
    refused("negative length", |m| m.weights(&[-1], &[1.0]));
    refused("over the limit", |m| m.weights(&[1 << 40, 1 << 40], &[1.0]));
    for (of, cause) in
        [(DataType::Complex64, "Complex64"), (DataType::Float, "needs 4 bytes, not 2")]
    {
        refused(cause, |m| store(m, TensorProto::from_raw("c", vec![1], of, &[0, 0])));
    }
}

#[test]
fn bad_nodes_are_refused_by_name() {
    for (operator, operands, attributes, cause) in [
        ("Relu", &["x"][..], vec![float("alpha", 0.1)], "the attribute `alpha` is unsupported"),
        ("Add", &["x", "x"], vec![int("axis", 0)], "the attribute `axis` is unsupported"),
        ("Flatten", &["x"], vec![float("axis", 1.0)], "the attribute `axis` is Float"),
        ("Flatten", &["x"], vec![int("axis", 0); 2], "the attribute `axis` is given twice"),
        ("Flatten", &["x"], vec![int("axis", 3)], "axis 3 is out of range"),
        ("Add", &["x"], vec![], "operand 1 is missing"),
        ("Add", &["x", "x", "x"], vec![], "it takes at most 2"),
        ("Pow", &["x", "x"], vec![], "the exponent is not a constant"),
        (
            "Gelu",
            &["x"],
            vec![text("approximate", "fast")],
            "the approximate `fast` is unsupported",
        ),
        ("Pad", &["x"], vec![text("mode", "mirror")], "the mode `mirror` is unsupported"),
        ("Pad", &["x"], vec![ints("pads", &[0, -3, 0, 0])], "the pads [0, -3, 0, 0] do not fit"),
        ("Cast", &["x"], vec![int("to", 10)], "it computes in Float16"),
        ("Cast", &["x"], vec![int("to", 8)], "a cast to String"),
        ("Clip", &["x"], vec![float("min", f32::INFINITY)], "inf is no finite"),
        ("MaxPool", &["x"], vec![ints("kernel_shape", &[2])], "a kernel of shape [2] does not fit"),
        ("BatchNormalization", &["x"; 5], vec![int("training_mode", 1)], "it is in training mode"),
        ("Split", &["x"], vec![ints("split", &[3])], "2 elements do not split"),
        ("Not", &["x"], vec![], "operand 0 is Float, not Bool"),
        ("Reshape", &["x", "x"], vec![], "operand 1 is not a constant"),
        ("Reshape", &["x"], vec![ints("shape", &[3, -1])], "shape [2, 2] cannot be reshaped"),
        ("Reshape", &["x"], vec![ints("shape", &[-1, -1])], "shape [2, 2] cannot be reshaped"),
        ("Squeeze", &["x"], vec![ints("axes", &[0])], "axis 0 of shape [2, 2]"),
        ("Transpose", &["x"], vec![ints("perm", &[0, 0])], "axis 0 is listed twice"),
        ("Concat", &["x", "x"], vec![], "the attribute `axis` is missing"),
    ] {
        let cause = format!("node `{operator}0` ({operator}): {cause}");
        refused(&cause, |m| m.node(operator, operands, &attributes));
    }
    for (operator, shape, cause) in [
        ("Div", &[2][..], "divides by zero"),
        ("Add", &[3], "do not broadcast"),
        ("MatMul", &[3, 1], "cannot be multiplied"),
        ("Gemm", &[2], "not matrices"),
    ] {
        refused(cause, |m| {
            let w = m.weights(shape, &[1.0, -0.0, 1.0][..shape[0] as usize]);
            m.node(operator, &["x", w], &[])
        });
    }
    refused("divides by zero", |m| {
        let w = m.weights(&[], &[-1.0]);
        let zero = m.node("Relu", &[w], &[]);
        m.node("Div", &["x", zero], &[])
    });
    refused("mixes float32 and float64", |m| {
        let w = store(m, TensorProto::from_f64("c", vec![], vec![1.0]));
        m.node("Add", &["x", w], &[])
    });
    for (end, step, cause) in [(1, 0, "step is zero"), (i64::MAX, -1, "runtimes disagree")] {
        refused(cause, |m| {
            let [starts, ends, axes, steps] = [1, end, 0, step].map(|n| m.integers(&[n]));
            m.node("Slice", &["x", starts, ends, axes, steps], &[])
        });
    }
}

#[test]
fn values_that_the_graph_cannot_hold_are_refused() {
    refused("its operand `w0` is infinite", |m| {
        let mask = m.weights(&[], &[f64::NEG_INFINITY]);
        m.node("Add", &["x", mask], &[])
    });
    refused("the result 200 overflows Int8", |m| {
        let w = store(m, TensorProto::from_raw("w", vec![], DataType::Int8, &[100]));
        m.node("Add", &[w, w], &[])
    });
    refused("its operand `t0` is an integer that is not a constant", |m| {
        let whole = m.node("Cast", &["x"], &[int("to", 7)]);
        m.node("Div", &[whole, whole], &[])
    });
    for joined in [false, true] {
        refused("the result of an ArgMax", |m| {
            let label = m.node("ArgMax", &["x"], &[]);
            let mut t = m.node("Cast", &[label], &[int("to", 1)]);
            if joined {
                t = m.node("Concat", &["x", t], &[int("axis", 0)]);
            }
            m.node("Relu", &[t], &[])
        });
    }
}

#[test]
fn forms_that_runtimes_read_otherwise_are_refused() {
    for attribute in [ints("strides", &[4]), ints("dilations", &[2])] {
        refused("runtimes and the standard disagree on `auto_pad`", |m| {
            let x = m.input("z", &[1, 1, 8]);
            m.node(
                "MaxPool",
                &[x],
                &[ints("kernel_shape", &[2]), text("auto_pad", "SAME_UPPER"), attribute],
            )
        });
    }
    for (scale, cause) in
        [(0.7, "the length 10 times the scale 0.7"), (1.05, "scales that change no length")]
    {
        refused(cause, |m| {
            let (x, scales) = (m.input("z", &[10]), m.weights(&[1], &[scale]));
            m.node("Resize", &[x, "", scales], &[])
        });
    }
}

#[test]
fn dropout_in_training_is_refused() {
    refused("training mode", |m| {
        let on = store(m, TensorProto::from_raw("on", vec![], DataType::Bool, &[1]));
        m.node("Dropout", &["x", "", on], &[])
    });
    refused("training mode", |m| {
        m.opset = 6;
        m.node("Dropout", &["x"], &[])
    });
    refused("reads `mask`", |m| {
        m.node("Dropout", &["x"], &[]);
        m.graph.node[0].output.push("mask");
        m.node("Identity", &["mask"], &[])
    });
}

#[test]
fn bad_graphs_are_refused() {
    refused("the input `z`: axis 1 is dynamic", |m| m.input("z", &[1, -1]));
    refused("the input `z`: its type (Int64)", |m| {
        m.element_type = DataType::Int64;
        m.input("z", &[1])
    });
    refused("the input `z`: its type (Float16)", |m| {
        m.element_type = DataType::Float16;
        m.input("z", &[1])
    });
    refused("`x` is defined twice", |m| m.input("x", &[1]));
    refused("computes the output `y`", |_| "y");
    refused("node `Relu0` reads `ghost`", |m| m.node("Relu", &["ghost"], &[]));
    refused("cycle", |m| {
        let sum = m.node("Add", &["x", "t1"], &[]);
        m.node("Relu", &[sum], &[])
    });
    refused("a tensor has no name", |m| {
        let nameless = store(m, TensorProto::from_f32("", vec![], vec![1.0]));
        let w = m.weights(&[2, 1], &[1.0, 1.0]);
        m.node("Gemm", &["x", w, nameless], &[])
    });
}

#[test]
fn deep_nesting_is_refused_before_it_overflows_the_stack() {
    // A graph holds a node, a node an attribute, and an attribute a graph.
    let keys = [0x3a].into_iter().chain([0x0a, 0x2a, 0x32].repeat(100_000));
    let mut bytes = vec![0x08, 0x08];
    for (key, inside) in keys.zip((0..=300_000u32).rev()) {
        let length = [0, 7, 14].map(|shift| ((4 * inside) >> shift) as u8 & 127);
        bytes.extend([key, length[0] | 128, length[1] | 128, length[2]]);
    }
    let error = crate::read(&bytes).unwrap_err();
    assert!(error.cause.contains("nest over 100 deep"), "{error}");
}
