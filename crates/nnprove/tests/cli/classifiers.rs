//! Classifiers whose robustness is known in closed form, and writers of their inputs.

use std::io::{Cursor, Write};

use nnprove_testing::onnx::Model;

use crate::fixtures::deep_network;
use crate::harness::Folder;

/// The scores are `x W + b`, with `weights` listed input by input.
pub fn linear(shape: &[i64], weights: &[f64], biases: &[f64]) -> Vec<u8> {
    let (mut model, classes) = (Model::new(13), biases.len() as i64);
    let input = model.input("x", shape);
    let flat = model.node("Flatten", &[input], &[]);
    let weights = model.weights(&[shape.iter().product(), classes], weights);
    let biases = model.weights(&[classes], biases);
    let scores = model.node("Gemm", &[flat, weights, biases], &[]);
    model.output(scores);
    model.bytes()
}

/// Holds `net.onnx`, with the scores `X_0`, `X_1` and 1/8, and `x.csv`. Class 0 wins there, class 1
/// ties at a distance of 1/4, and class 2 at 5/8.
///
/// It also holds `hard.onnx` and `zeros.csv`, around which no search decides a radius of 1.
pub fn three_classes() -> Folder {
    let folder = Folder::empty();
    folder.write("net.onnx", linear(&[1, 2], &[1., 0., 0., 0., 1., 0.], &[0.0, 0.0, 0.125]));
    folder.write("x.csv", "0.75,0.25\n");
    folder.write("hard.onnx", deep_network(&[0.0, 50.0]).bytes());
    folder.write("zeros.csv", ["0"; 30].join(","));
    folder
}

/// `shape` is the inside of a Python tuple.
pub fn npy(dtype: &str, is_fortran: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {order}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:<117}\n").as_bytes(), data].concat()
}

pub fn floats(shape: &str, values: &[f64]) -> Vec<u8> {
    npy("<f8", false, shape, &values.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>())
}

pub fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        archive
            .start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Two pixels wide and two high. Its depth follows from the number of bytes.
pub fn png(colour: png::ColorType, data: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 2, 2);
    encoder.set_color(colour);
    if data.len() == 8 * colour.samples() {
        encoder.set_depth(png::BitDepth::Sixteen);
    }
    encoder.write_header().unwrap().write_image_data(data).unwrap();
    bytes
}
