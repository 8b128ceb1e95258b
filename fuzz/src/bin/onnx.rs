//! ONNX import and lowering.

#![no_main]

use nnprove_formats::onnx;
use nnprove_fuzz::{evaluate, file, protobuf};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(model) = file("net.onnx", bytes).and_then(|file| onnx::read(&file)) {
        evaluate(&model.graph);
    }
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    let changed = protobuf::mutated(&bytes[..size], &mut fastrand::Rng::with_seed(seed.into()));
    if seed.is_multiple_of(4) || changed.len() > most {
        return libfuzzer_sys::fuzzer_mutate(bytes, size, most);
    }
    bytes[..changed.len()].copy_from_slice(&changed);
    changed.len()
});
