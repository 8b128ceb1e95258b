//! One file per tool or protocol: its command line and the reader of its output.

mod alpha_beta_crown;
mod eran;
mod marabou;
mod mipverify;
mod neuralsat;
mod neurify;
mod nnenum;
mod planet;
mod reluplex;
pub(crate) mod vnncomp;
mod vnnlib2;

use crate::Claim;
use crate::locate::Start;
use crate::session::{Halt, Session};

const ONNX: &str = "network.onnx";
const NNET: &str = "network.nnet";
const VNNLIB: &str = "property.vnnlib";

/// The files that the caller puts in the folder before a run.
///
/// Where the network has "one output s", the property is violated exactly if s <= 0 in the box.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// `network.onnx` and `property.vnnlib`, within what Marabou reads, or else `query.ipq`.
    Marabou,
    /// `network.onnx` and `property.vnnlib`, within what nnenum reads.
    Nnenum,
    /// `network.onnx`, and `property.vnnlib` in the competition's dialect.
    Competition,
    /// `network.onnx`, and `property.vnnlib` in VNN-LIB 2.0 with the network N and tensors X and Y.
    Standard,
    /// `network.nnet` in flavour A, with the box in its minima and maxima, and one output s.
    Reluplex,
    /// `query.rlv`, whose inputs are `x0`, `x1` and so on.
    Planet,
    /// `network.nnet` in flavour B, with one output s.
    Neurify,
    /// `network.onnx`, with the input `[1, n]` and one output s.
    Eran,
    /// `query.mat` and `query.jl`. The script prints `Witness: v0,v1,...` if it has one, and last
    /// the solver's status or `TRIVIAL`.
    MipVerify,
}

/// All that we know about a tool.
#[derive(Debug)]
pub(crate) struct Plugin {
    pub name: &'static str,
    pub input: Input,
    pub start: Start,
    pub accepts: &'static str,
    pub how_to_get: &'static str,
    pub run: fn(&mut Session) -> Result<Claim, Halt>,
}

pub(crate) const BUILT_IN: [&Plugin; 9] = [
    &marabou::PLUGIN,
    &nnenum::PLUGIN,
    &neuralsat::PLUGIN,
    &alpha_beta_crown::PLUGIN,
    &reluplex::PLUGIN,
    &planet::PLUGIN,
    &eran::PLUGIN,
    &neurify::PLUGIN,
    &mipverify::PLUGIN,
];

/// Plug-ins that run only tools declared in the configuration.
pub(crate) const PROTOCOLS: [&Plugin; 2] = [&vnncomp::PLUGIN, &vnnlib2::PLUGIN];
