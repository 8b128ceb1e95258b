//! `nnprove supports`, the capability queries of VNN-LIB 2.0.

use clap::Args;
use nnprove_formats::onnx::{self, TensorType};
use nnprove_formats::vnnlib::v2;

use super::ANSWERED;
use super::output::print;
use crate::Error;

#[derive(Debug, Args)]
#[group(required = true, multiple = false)]
pub(super) struct Arguments {
    /// The first and the last operator set
    #[arg(long)]
    onnx_opset_versions: bool,
    /// The types that a query may declare
    #[arg(long)]
    onnx_element_types: bool,
    /// The operators that are imported
    #[arg(long)]
    onnx_operators: bool,
    /// The first and the last version of the query language
    #[arg(long)]
    vnnlib_versions: bool,
    /// Whether a query may name hidden tensors
    #[arg(long)]
    hidden_node_theories: bool,
    /// Whether a network may have several inputs and outputs
    #[arg(long, alias = "multiple-inputs-output-theories")]
    multiple_input_output_theories: bool,
    /// Whether a query may have several networks
    #[arg(long)]
    multiple_network_theories: bool,
    /// Whether a comparison may mix the tensors of one network
    #[arg(long)]
    multiple_node_comparison_theories: bool,
    /// The arithmetic that a comparison may hold
    #[arg(long)]
    arithmetic_complexity_theories: bool,
    /// Whether disjunctions are searched without expanding them all
    #[arg(long, alias = "optimized-disjunctive-reasoning")]
    optimised_disjunctive_reasoning: bool,
    /// Whether `verify` takes --serialise-assignments
    #[arg(long, alias = "serialize-assignments")]
    serialise_assignments: bool,
}

pub(super) fn run(asked: &Arguments) -> Result<u8, Error> {
    let types = TensorType::supported().map(|own| own.to_string());
    let answers = [
        (asked.onnx_opset_versions, lines(onnx::OPSETS)),
        (asked.onnx_element_types, lines([v2::Sort::Real]) + &lines(types)),
        (asked.onnx_operators, lines(onnx::operators())),
        (asked.vnnlib_versions, lines(v2::VERSIONS)),
        // A theory contains the smaller ones, but a caller need not know that.
        (asked.hidden_node_theories, lines(["NH", "H"])),
        (asked.multiple_input_output_theories, lines(["SIO", "MIO"])),
        (asked.multiple_network_theories, lines(["SNET", "MENET", "MINET", "MNET"])),
        (asked.multiple_node_comparison_theories, lines(["SNC", "MNC"])),
        (asked.arithmetic_complexity_theories, lines(["BND", "OUTC", "LIN", "POLY"])),
        (asked.optimised_disjunctive_reasoning, lines([true])),
        (asked.serialise_assignments, lines([true])),
    ];
    answers.iter().filter(|answer| answer.0).try_for_each(|answer| print(&answer.1))?;
    Ok(ANSWERED)
}

fn lines(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    items.into_iter().map(|item| format!("{item}\n")).collect()
}
