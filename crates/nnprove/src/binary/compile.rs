//! Compiles a network on a region to a diagram.

use std::sync::Arc;
use std::time::Instant;

use nnprove_boolean::{Method, Stage};
use nnprove_core::Stop;
use serde_json::json;

use super::diagram::Header;
use super::{BinaryRegion, Diagram, classifier, has_ties, stop_words};
use crate::{Error, JSON_VERSION, Network, Options};

/// What answers the learner's equivalence queries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Oracle {
    /// The exact one for as long as it fits in memory, and then the solver.
    Auto,
    /// A walk of the hypothesis beside the network's partial sums.
    Exact,
    /// One incremental SAT solver, as in the paper.
    Sat,
}

/// The settings of [`compile`]. By default the diagram is built directly from the gates.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Compilation {
    method: Method,
    seed: Option<Diagram>,
}

impl Compilation {
    /// Learns the diagram from membership and equivalence queries.
    pub fn learn(self, oracle: Oracle) -> Self {
        let oracle = match oracle {
            Oracle::Auto => nnprove_boolean::Oracle::Auto,
            Oracle::Exact => nnprove_boolean::Oracle::Exact,
            Oracle::Sat => nnprove_boolean::Oracle::Sat,
        };
        Self { method: Method::Learn(oracle), ..self }
    }

    /// Goes on from a diagram of the same network and region with a smaller radius.
    pub fn start_from(self, seed: &Diagram) -> Self {
        Self { seed: Some(seed.clone()), ..self }
    }
}

/// The diagram of the largest radius that was finished.
#[derive(Clone, Debug, Default)]
pub struct Compiled {
    diagram: Option<Diagram>,
    pub(crate) stages: Vec<Stage>,
    pub(crate) stop: Option<Stop>,
}

/// Compiles one radius after another, up to the region's, until the time or the memory runs out.
pub fn compile(
    network: &Network,
    region: &BinaryRegion,
    settings: &Compilation,
    options: &Options,
) -> Result<Compiled, Error> {
    let budget = options.budget(Instant::now());
    if let Some(seed) = &settings.seed {
        seed.check_network(network)?;
        let own = seed.region();
        if own.inner.within(0) != region.inner.within(0) || own.coding != region.coding {
            return Err(seed.refuse(
                "its region differs in more than the radius",
                "give the same centre, coding, fixed inputs and clauses",
            ));
        }
    }
    let classifier = match classifier(network, region, &budget)? {
        Ok(classifier) => classifier,
        Err(stop) => return Ok(Compiled::stopped(stop)),
    };
    let (mut stages, mut last) = (Vec::new(), None);
    let seed = settings.seed.as_ref().map(|seed| (&*seed.obdd, seed.region().inner.reach()));
    let result = nnprove_boolean::compile(
        &classifier,
        &region.inner,
        settings.method,
        seed,
        &budget,
        |stage, obdd| {
            stages.push(stage);
            last = Some((stage.radius, obdd));
        },
    );
    let diagram = last.map(|(radius, obdd)| {
        let label = region.label.unwrap_or_else(|| classifier.class_of(&region.inner.centre));
        let region = if result.is_ok() { region.clone() } else { region.clone().radius(radius) }
            .label(label);
        let ties = has_ties(&classifier, &region.inner, &budget);
        Diagram {
            header: Header { network: network.fingerprint, row: row_length(network), ties, region },
            obdd: Arc::new(obdd),
            path: None,
        }
    });
    Ok(Compiled { diagram, stages, stop: result.err() })
}

/// How many inputs make a row of a picture: the side of a square, or else the input's last long axis.
pub(crate) fn row_length(network: &Network) -> usize {
    let (graph, inputs) = (network.graph(), network.input_count());
    let axes: Vec<_> = graph
        .node(graph.inputs()[0].node)
        .shape
        .iter()
        .copied()
        .filter(|&length| length > 1)
        .collect();
    match axes[..] {
        [_, .., last] => last,
        _ if inputs.isqrt().pow(2) == inputs && inputs > 4 => inputs.isqrt(),
        _ => inputs.clamp(1, 64),
    }
}

impl Compiled {
    /// The diagram, unless the run was stopped at once. Its region tells how far it reaches.
    pub fn diagram(&self) -> Option<&Diagram> {
        self.diagram.as_ref()
    }

    /// Why it reaches less far than was asked, and what to try.
    pub fn reason(&self) -> Option<String> {
        self.stop.map(stop_words)
    }

    /// The object that `nnprove compile --json` prints, on one line.
    pub fn to_json(&self) -> String {
        let stage = |stage: &Stage| json!({ "radius": stage.radius, "nodes": stage.nodes, "seconds": stage.elapsed.as_secs_f64() });
        json!({
            "version": JSON_VERSION,
            "arithmetic": "real",
            "complete": self.stop.is_none(),
            "radius": self.diagram().map(Diagram::radius),
            "nodes": self.diagram().map(Diagram::node_count),
            "ties": self.diagram().and_then(|diagram| diagram.header.ties),
            "stages": self.stages.iter().map(stage).collect::<Vec<_>>(),
            "reason": self.reason(),
        })
        .to_string()
    }

    pub(crate) fn stopped(stop: Stop) -> Self {
        Self { stop: Some(stop), ..Self::default() }
    }

    /// A diagram that was read, and needed no work.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub(crate) fn of(diagram: Diagram) -> Self {
        Self { diagram: Some(diagram), ..Self::default() }
    }
}
