//! Readers and writers. A format's quirks end here.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

pub mod competition;
mod copied;
pub mod decision;
pub mod dimacs;
pub mod distribution;
pub mod dnnp;
mod error;
mod file;
pub mod keras;
pub mod listed;
mod load;
mod network;
pub mod onnx;
pub mod plain;
pub mod samples;
mod unpacked_size;
pub mod vnnlib;
pub mod write;
mod yaml;

pub use copied::Source;
pub use error::{InputError, Place};
pub use file::{File, Kind};
pub use network::{Network, read_network, read_raw_network};
