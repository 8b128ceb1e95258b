//! The kinds and fingerprints of files.

use nnprove_formats::{File, Kind, decision, keras, onnx, vnnlib};
use nnprove_testing::onnx::Model;
use nnprove_testing::onnx::ast::{DataLocation, StringStringEntry, TensorProto};

use crate::{assert_refused, file};

const HDF5: &[u8] = b"\x89HDF\r\n\x1a\n";

#[test]
fn kinds_are_told_by_content() {
    let long_header = format!("{}never: [0]", "# (comment)\n".repeat(5000));
    for text in [&long_header, "input_aera: [", "oops\n  never : [0", "input_area = [[0, 1]]"] {
        assert!(file(text).is_yaml() && file(text).kind() == Kind::Property, "{text}");
    }
    let vnnlib = file("; input_area: the unit box\n(assert true)");
    assert!(!vnnlib.is_yaml() && vnnlib.kind() == Kind::Property);
    for text in ["", "# never: [0]", "a.onnx,b.vnnlib,60", "C:\\a.onnx,b", "404: Not Found", "{}"] {
        assert_eq!(file(text).kind(), Kind::Other, "{text}");
    }
    assert!(file(HDF5).is_keras() && file(HDF5).kind() == Kind::Network);
}

#[test]
fn a_file_of_another_kind_is_named() {
    assert_refused(onnx::read(&file("never: [0]")), "a YAML property");
    assert_refused(onnx::read(&file(HDF5)), "a Keras model");
    assert_refused(vnnlib::parse(&file(HDF5)), "a Keras model");
    assert_refused(decision::describe(&file(HDF5)), "swapped");
    assert_refused(keras::read(&file("never: [0]"), false), "swapped");
}

#[test]
fn fingerprints_never_change() {
    assert_eq!(file("never: [0]\n").fingerprint(), 0x2bf8_19d7_ff12_5128);
    assert_ne!(file("a").fingerprint(), file("a\0").fingerprint());
}

#[test]
fn a_model_fingerprint_covers_external_weights() {
    let mut model = Model::new(13);
    model.input("x", &[1]);
    model.output("w");
    model.graph.initializer.push(TensorProto::from_f32("w", vec![1], vec![1.0]));
    let whole = file(model.bytes());
    assert_eq!(onnx::read(&whole).unwrap().fingerprint, whole.fingerprint());

    model.graph.initializer[0] = TensorProto::from_f32("w", vec![1], vec![])
        .with_data_location(DataLocation::External)
        .with_external_data(vec![StringStringEntry { key: "location", value: "w.bin" }]);
    let [one, two, one_elsewhere] = [1f32, 2.0, 1.0].map(|weight| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("net.onnx");
        std::fs::write(&path, model.bytes()).unwrap();
        std::fs::write(folder.path().join("w.bin"), weight.to_le_bytes()).unwrap();
        onnx::read(&File::read(&path).unwrap()).unwrap().fingerprint
    });
    assert!(one != two && one == one_elsewhere);
}
