//! Seeded random networks and small ONNX files, for the tests of the other crates.

pub mod onnx;
pub mod random;
