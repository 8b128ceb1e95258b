//! Says which class takes the label's place.

use std::ops::Range;

use super::scores;
use crate::Network;

/// A label against its rivals.
#[derive(Debug)]
pub(crate) struct Contest {
    label: usize,
    target: Option<usize>,
    /// Where the scores are among the flattened outputs, if they are there.
    outputs: Option<Range<usize>>,
    at_centre: Vec<f64>,
}

impl Contest {
    /// `at_centre` has the scores of the centre.
    pub fn new(
        network: &Network,
        label: usize,
        target: Option<usize>,
        at_centre: Vec<f64>,
    ) -> Self {
        let graph = network.graph();
        let outputs = scores(network).ok().map(|(port, classes)| {
            let earlier = graph.outputs().iter().take_while(|own| own.node != port.node);
            let first: usize = earlier.map(|own| graph.node(own.node).size()).sum();
            first..first + classes
        });
        Self { label, target, outputs, at_centre }
    }

    /// What happens at a witness with these outputs, and whether the centre fails already.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub fn failure(&self, outputs: &[f64]) -> String {
        let scores = self.outputs.clone().and_then(|range| outputs.get(range));
        let upset = scores.and_then(|scores| self.upset(scores));
        let upset =
            upset.unwrap_or_else(|| format!("another class beats or ties with {}", self.label));
        match self.upset(&self.at_centre) {
            Some(own) => format!("{upset}. The centre itself fails: {own} there"),
            None => upset,
        }
    }

    /// None if the label wins.
    fn upset(&self, scores: &[f64]) -> Option<String> {
        let is_rival = |&class: &usize| self.target.map_or(class != self.label, |own| own == class);
        let rivals = (0..scores.len()).filter(is_rival);
        let rival =
            rivals.reduce(|best, own| if scores[own] > scores[best] { own } else { best })?;
        let (label, own) = (self.label, *scores.get(self.label)?);
        let verb = if scores[rival] > own { "beats" } else { "ties with" };
        (scores[rival] >= own).then(|| format!("class {rival} {verb} {label}"))
    }
}
