//! What import folds, and the ways in which a model can be stored.

use std::io::Write;

use nnprove_core::Op;
use nnprove_formats::{File, InputError, onnx};
use nnprove_testing::onnx::Model;
use nnprove_testing::onnx::ast::{DataLocation, DataType, StringStringEntry, TensorProto};

use crate::{Tensor, evaluate, graph, model, read, sample, store};

#[test]
fn only_exact_arithmetic_is_folded() {
    use DataType::{Double, Float};
    let tiny = 2f64.powi(-30);
    for (of, operator, a, b, folded) in [
        (Float, "Mul", 1.5, 0.25, Some(0.375)),
        (Float, "Mul", 0.1, 0.3, None),
        (Float, "Mul", 2f64.powi(100), 2f64.powi(100), None),
        (Float, "Mul", 2f64.powi(-100), 2f64.powi(-100), None),
        (Float, "Div", 3.0, 4.0, Some(0.75)),
        (Double, "Div", 1.0, 3.0, None),
        (Float, "Add", 1.0, tiny, None),
        (Double, "Add", 1.0, tiny, Some(1.0 + tiny)),
        (Double, "Sub", 1.0, tiny * tiny, None),
    ] {
        // The first elements always combine exactly, which must not decide for the tensor.
        let graph = graph(&model(13, &[1], |m| {
            m.element_type = of;
            let operands = [m.weights(&[2], &[1.0, a]), m.weights(&[2], &[1.0, b])];
            m.node(operator, &operands, &[])
        }));
        let found = match &graph.node(graph.outputs()[0].node).op {
            Op::Constant(values) => Some(values.get(1)),
            Op::Binary(_) => None,
            other => panic!("{other:?}"),
        };
        assert_eq!(found, folded, "{of:?} {operator} {a} {b}");
    }
}

#[test]
fn rearranged_weights_stay_constants() {
    let graph = graph(&model(13, &[1], |m| {
        let w = m.weights(&[2, 2], &[0.1, 0.2, 0.3, 0.4]);
        ["Transpose", "Neg", "Identity"].iter().fold(w, |t, operator| m.node(operator, &[t], &[]))
    }));
    let Op::Constant(values) = &graph.node(graph.outputs()[0].node).op else { panic!() };
    assert!(values.iter().eq([-0.1f32, -0.3, -0.2, -0.4].map(f64::from)));
}

#[test]
fn raw_bytes_and_typed_fields_read_alike() {
    let raw = |of, bytes: Vec<u8>| TensorProto::from_raw("c", vec![2], of, bytes.leak());
    for tensor in [
        raw(DataType::Float, [3f32, -1.].map(f32::to_le_bytes).concat()),
        raw(DataType::Double, [3f64, -1.].map(f64::to_le_bytes).concat()),
        raw(DataType::Int32, [3, -1].map(i32::to_le_bytes).concat()),
        raw(DataType::Int64, [3, -1].map(i64::to_le_bytes).concat()),
        TensorProto::from_i32("c", vec![2], vec![3, -1]),
    ] {
        let graph = graph(&model(13, &[1], |m| store(m, tensor.clone())));
        assert_eq!(evaluate(&graph, &[0.0]), [(vec![2], vec![3.0, -1.0])], "{tensor:?}");
    }
}

#[test]
fn the_file_is_described() {
    let found = read(&sample().bytes()).unwrap();
    assert_eq!((found.opset, found.parameters, found.graph.input_count()), (13, 20, 4));
    assert_eq!((found.operators.len(), found.operators["Gemm"]), (18, 1));
}

#[test]
fn inputs_and_outputs_keep_the_order_of_the_file() {
    let mut m = Model::new(13);
    let (b, a) = (m.input("b", &[0, 1]), m.input("a", &[1]));
    let (difference, negated) = (m.node("Sub", &[a, b], &[]), m.node("Neg", &[a], &[]));
    m.output(negated);
    m.output(difference);
    assert_eq!(evaluate(&graph(&m), &[1., 5.]), [(vec![1], vec![-5.]), (vec![1, 1], vec![4.])]);
}

#[test]
fn gzip_reads_like_the_plain_file_unless_it_is_cut() {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&sample().bytes()).unwrap();
    let (packed, x) = (encoder.finish().unwrap(), [1., -2., 3., 4.]);
    assert_eq!(evaluate(&read(&packed).unwrap().graph, &x), evaluate(&graph(&sample()), &x));
    for length in 2..packed.len() {
        assert!(read(&packed[..length]).unwrap_err().cause.contains("gzip"), "{length}");
    }
}

/// Reads two floats from data files that hold 0 to 3: beside the model, below it and above it.
fn external(entries: &[(&'static str, &'static str)]) -> Result<Vec<Tensor>, InputError> {
    let root = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(root.path().join("model/sub")).unwrap();
    for name in ["model/w.bin", "model/sub/v.bin", "outside.bin"] {
        let data = [0f32, 1., 2., 3.].map(f32::to_le_bytes).concat();
        std::fs::write(root.path().join(name), data).unwrap();
    }
    #[cfg(unix)]
    for (link, target) in [("in.bin", "w.bin"), ("out.bin", "../outside.bin"), ("up", "..")] {
        std::os::unix::fs::symlink(target, root.path().join("model").join(link)).unwrap();
    }
    let outside: &str = root.path().join("outside.bin").display().to_string().leak();
    let entries = entries.iter().map(|&(key, value)| StringStringEntry {
        key,
        value: if value == "ABSOLUTE" { outside } else { value },
    });
    let tensor = TensorProto::from_f32("w", vec![2], vec![])
        .with_data_location(DataLocation::External)
        .with_external_data(entries.collect());
    let path = root.path().join("model/net.onnx");
    std::fs::write(&path, model(13, &[1], |m| store(m, tensor)).bytes()).unwrap();
    Ok(evaluate(&onnx::read(&File::read(&path)?)?.graph, &[0.0]))
}

#[test]
fn external_data_is_read_at_its_offset() {
    for (entries, values) in [
        (&[("location", "w.bin")][..], [0., 1.]),
        (&[("location", "./w.bin"), ("offset", "8"), ("length", "8")], [2., 3.]),
        (&[("offset", "4"), ("location", "sub/v.bin")], [1., 2.]),
    ] {
        assert_eq!(external(entries), Ok(vec![(vec![2], values.to_vec())]), "{entries:?}");
    }
}

#[test]
#[cfg(unix)]
fn links_are_followed_only_within_the_folder() {
    assert_eq!(external(&[("location", "in.bin")]), Ok(vec![(vec![2], vec![0., 1.])]));
    for location in ["out.bin", "up/outside.bin"] {
        let found = external(&[("location", location)]).unwrap_err().cause;
        assert!(found.contains("leaves the model's folder"), "{found}");
    }
}

#[test]
fn bad_external_data_is_refused() {
    for (entries, cause) in [
        (&[][..], "no location"),
        (&[("location", "gone.bin")], "gone.bin cannot be read"),
        (&[("location", "w.bin"), ("offset", "12")], "truncated"),
        (&[("location", "w.bin"), ("offset", "-4")], "the offset is `-4`"),
        (&[("location", "w.bin"), ("length", "16")], "not the 8 bytes"),
        (&[("location", "../outside.bin")], "leaves the model's folder"),
        (&[("location", "sub/../../outside.bin")], "leaves the model's folder"),
        (&[("location", "ABSOLUTE")], "leaves the model's folder"),
    ] {
        let found = external(entries).unwrap_err().cause;
        assert!(found.contains("`w`") && found.contains(cause), "{entries:?}: {found}");
    }
}
