//! Proves a property of a neural network, or finds an input that breaks it.
//!
//! ```
//! use std::time::Duration;
//!
//! use nnprove::{Asserts, Network, Options, Problem, Verdict, verify};
//!
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
//! let network = Network::read("examples/cruise.onnx")?;
//! let options = Options::default().timeout(Duration::from_secs(60));
//!
//! let brakes = Problem::read(&network, "examples/brakes_when_close.vnnlib", Asserts::Unsafe)?;
//! assert_eq!(verify(&brakes, &options)?.verdict(), Verdict::Unsat);
//!
//! let gentle = Problem::read(&network, "examples/never_brakes_hard.vnnlib", Asserts::Unsafe)?;
//! let answer = verify(&gentle, &options)?;
//! let witness = answer.witness().expect("this property fails");
//! assert!(witness.outputs()[0] <= -2.0);
//! # Ok::<(), nnprove::Error>(())
//! ```
//!
//! [`Verdict::Unsat`] holds over the reals, with the file's exact weights and the property's exact
//! decimals. A [`Witness`] has been replayed both in the model's floats and over the reals.
//!
//! [`Center::ball`] states robustness with no property file, and [`accuracy`] measures it over a
//! data set. [`radius`] and [`bound`] bracket a number between a proof and a witness.
//! [`reach`] gives the range of every output, as [`Star`] sets.
//! [`rate`] and [`rank`] certify how often a property fails, and a [`Guard`] knows where.
//! On binary inputs, [`count`] tells how many fail, and a [`Diagram`] from [`compile`] which and why.
//! [`Network::on_grid`] restricts `verify`, `accuracy`, `radius` and `bound` to quantized inputs,
//! and [`Network::in_arithmetic`] makes them speak of the model's own floats.
//! [`Network::named`] gives a VNN-LIB 2.0 query its several networks.
//! [`Options::engine`] may name another verifier, and [`plugin`] has what its translator walks.

mod answer;
mod arithmetic;
mod batch;
mod binary;
mod bracket;
#[doc(hidden)]
pub mod bridge;
mod certificate;
mod checksum;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod cluster;
mod comparison;
#[cfg(feature = "cli")]
mod convert;
mod device;
mod dnnp;
mod engines;
mod error;
mod grid;
mod inspect;
mod limits;
mod machine;
mod monitor;
mod named;
mod network;
mod normalisation;
mod open_part;
mod options;
mod origin;
mod outside;
pub mod plugin;
mod problem;
#[cfg(feature = "cli")]
mod python;
mod query;
mod rate;
mod reach;
#[cfg(feature = "cli")]
mod report;
mod robustness;
mod star;
mod trail;
mod wording;

pub use answer::{Answer, Verdict, Witness};
pub use arithmetic::Arithmetic;
pub use binary::{
    BinaryRegion, Coding, Compilation, Compiled, Count, Diagram, Explanation, Failures, Oracle,
    compile, count, verify_binary,
};
pub use bracket::{Bracket, Objective, bound, radius};
pub use certificate::binary::{certify_binary, check_binary};
pub use certificate::{Checked, certify, check};
pub use device::Device;
pub use engines::verify;
pub use error::Error;
pub use grid::Grid;
pub use inspect::{Description, inspect};
pub use monitor::Monitor;
pub use network::Network;
pub use options::Options;
pub use problem::{Asserts, Problem};
pub use rate::{Distribution, Guard, Heuristic, Rate, Rating, Status, rank, rate};
pub use reach::{Method, Reach, Reachability, reach};
pub use robustness::{Accuracy, Center, DataSet, Layout, Robustness, accuracy};
pub use star::{ImageStar, Star, StarSets};

/// The version of every JSON object that nnprove writes. Keys may be added within a version.
const JSON_VERSION: u32 = 1;
