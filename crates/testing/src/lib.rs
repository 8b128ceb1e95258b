//! Seeded random networks, their true values, and small ONNX files, for the tests of the other crates.

pub mod images;
pub mod onnx;
pub mod operators;
pub mod python;
pub mod random;
pub mod runtime;
pub mod truth;
