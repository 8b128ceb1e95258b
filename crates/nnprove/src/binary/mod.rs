//! Binarized networks on binary inputs: robustness, exact counts, diagrams and explanations.

mod compile;
mod count;
mod diagram;
mod explanation;
mod failures;
mod region;
mod verify;

use std::sync::Arc;

use nnprove_boolean::{Classifier, Found, Obstacle, Region};
use nnprove_core::{Budget, Conjunction, Formula, NodeId, Op, Problem, Stop};
use nnprove_formats::InputError;

pub use self::compile::{Compilation, Compiled, Oracle, compile};
pub use self::count::{Count, count};
pub use self::diagram::Diagram;
pub use self::explanation::Explanation;
pub use self::failures::Failures;
pub use self::region::{BinaryRegion, Coding};
pub use self::verify::verify_binary;
pub(crate) use self::verify::{replayed_problem, rivals, verify_with};
#[cfg(feature = "cli")]
pub(crate) use self::{
    compile::row_length,
    count::{count_by, share},
    explanation::{grid, pattern},
    verify::failure_dimacs,
};
use crate::{Error, Network, robustness};

/// The nanoseconds that may go into telling whether ties occur.
const TIE_WORK: f64 = 5e9;

/// The tensor of scores and their number: an output, or else what an ArgMax at the end reads.
pub(crate) fn find_scores(network: &Network) -> Result<(NodeId, usize), Error> {
    let (graph, refusal) = match robustness::scores(network) {
        Ok((port, classes)) => return Ok((port.node, classes)),
        Err(refusal) => (network.graph(), refusal),
    };
    for port in graph.outputs() {
        let mut node = graph.node(port.node);
        while matches!(node.op, Op::Reshape) {
            node = graph.node(node.operands[0]);
        }
        match &node.op {
            Op::ArgMax { labels, last_wins } if node.size() == 1 && labels.len() >= 2 => {
                if *last_wins || !labels.iter().copied().eq(0..labels.len() as i64) {
                    return Err(Error::request(
                        "the network's ArgMax lets the last of equal scores win, or renames the classes",
                        "export it with its scores",
                    ));
                }
                return Ok((node.operands[0], labels.len()));
            }
            _ => {}
        }
    }
    Err(refusal)
}

/// The same, once the region is known to suit the network.
pub(crate) fn scores(network: &Network, region: &BinaryRegion) -> Result<(NodeId, usize), Error> {
    let ((node, classes), inputs) = (find_scores(network)?, network.input_count());
    if region.inner.centre.len() != inputs {
        let cause = format!(
            "the region has {} inputs, but the network has {inputs}",
            region.inner.centre.len()
        );
        return Err(Error::request(&cause, "give a centre with one value for each input"));
    }
    if network.grid.is_some() {
        return Err(Error::request("binary inputs take no grid", "leave out the grid"));
    }
    if network.arithmetic == Some(crate::Arithmetic::Float) {
        let cause = "binary inputs are analysed in exact arithmetic alone";
        return Err(Error::request(cause, "leave out the arithmetic"));
    }
    region.check_label(classes)?;
    Ok((node, classes))
}

/// The network's exact circuit, unless the budget runs out.
fn classifier(
    network: &Network,
    region: &BinaryRegion,
    budget: &Budget,
) -> Result<Result<Classifier, Stop>, Error> {
    let scores = scores(network, region)?.0;
    let problem = Problem::new(
        Arc::clone(&network.graph),
        Formula { atoms: Vec::new(), root: Conjunction::default() },
    );
    let layer = |node: NodeId| {
        let graph = network.graph();
        format!("the layer that computes `{}`", graph.name_at(node).unwrap_or("the scores"))
    };
    let (cause, remedy) = match Classifier::derive(
        problem.real_graph(),
        scores,
        region.coding.values(),
        budget,
    ) {
        Ok(classifier) => return Ok(Ok(classifier)),
        Err(Obstacle::Stopped(stop)) => return Ok(Err(stop)),
        Err(Obstacle::NotBinary(node)) => (
            format!(
                "the network is not binarized: {} is the first that is neither linear, nor a Sign, nor a maximum that a Sign follows",
                layer(node)
            ),
            "for continuous inputs, use `nnprove verify` with --epsilon or a property, or `nnprove rate`",
        ),
        Err(Obstacle::Irrational(node)) => (
            format!(
                "{} mixes sums with different batch-norm scales, and has no exact integer form of a usable size",
                layer(node)
            ),
            "fold the batch norms into the weights before exporting, or use `nnprove verify` with a property",
        ),
    };
    Err(match &network.path {
        Some(path) => InputError::new(path, cause, remedy).into(),
        None => Error::request(&cause, remedy),
    })
}

/// Whether two classes share the highest score at some member, if that can be told soon.
fn has_ties(classifier: &Classifier, region: &Region, budget: &Budget) -> Option<bool> {
    match nnprove_boolean::find(&classifier.logic, classifier.tie, region, TIE_WORK, budget).ok()? {
        Found::Nearest(_) => Some(true),
        Found::Nothing => Some(false),
        Found::TooLong => None,
    }
}

/// A sentence on ties, unless there are none.
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub(crate) fn tie_sentence(ties: Option<bool>) -> Option<&'static str> {
    match ties {
        Some(false) => None,
        Some(true) => Some("Ties occur in the region. The lowest class wins them, as in ArgMax."),
        None => Some("Ties may occur in the region. The lowest class wins them, as in ArgMax."),
    }
}

/// Why work on a region ended early, and what to try.
pub(crate) fn stop_words(stop: Stop) -> String {
    match stop {
        Stop::Deadline => "the time ran out; allow more with --timeout, or lower --radius",
        Stop::Cancelled => "the run was interrupted; let it run longer",
        Stop::Memory => "the memory limit was reached; allow more with --memory, lower --radius, or fix some inputs",
    }
    .to_owned()
}
