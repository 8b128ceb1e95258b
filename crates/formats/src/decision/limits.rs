//! The box of inputs, and the ranges in which outputs must stay.

use std::collections::BTreeMap;

use nnprove_core::Rational;

use super::check_output;
use crate::yaml::{Fault, Fields, Node, Parsed};

/// A closed range with at least one end.
pub(super) struct OutputRange {
    pub output: usize,
    pub ends: [Option<Rational>; 2],
}

pub(super) fn region(fields: &Fields, inputs: Option<usize>) -> Parsed<Vec<[Rational; 2]>> {
    const EXAMPLE: &str = "[[0, 1], [-0.5, 0.5]]";
    let area = fields.require("input_area", EXAMPLE)?;
    let range = |(input, node): (usize, &Node)| {
        let name = format!("input {input}");
        let [low, high] = pair(node, &name)?;
        let low = low.number(&format!("the low end of {name}"))?;
        let high = high.number(&format!("the high end of {name}"))?;
        if low > high { Err(reversed(node, &name)) } else { Ok([low, high]) }
    };
    let items = area.list("`input_area`", EXAMPLE)?;
    let region = items.iter().enumerate().map(range).collect::<Parsed<Vec<_>>>()?;
    let remedy = "give one [low, high] for each input, with equal ends to fix one";
    match (region.len(), inputs) {
        (0, _) => Err(area.fault("`input_area` is empty", remedy)),
        (given, Some(inputs)) if given != inputs => {
            let cause = format!(
                "`input_area` is a list of {given}, but the network's inputs number {inputs}"
            );
            Err(area.fault(cause, remedy))
        }
        _ => Ok(region),
    }
}

pub(super) fn output_ranges(fields: &Fields, outputs: Option<usize>) -> Parsed<Vec<OutputRange>> {
    const EXAMPLE: &str = "{0: [-1, 1], 2: [0, .inf]}";
    if fields.key("output_range").is_none() {
        return Ok(Vec::new());
    }
    let map = fields.require("output_range", EXAMPLE)?;
    let (mut keys, mut ranges) = (BTreeMap::new(), Vec::new());
    for (key, node) in map.entries("`output_range`", EXAMPLE)? {
        let output = key.position("Y_").ok_or_else(|| {
            key.mismatch("a key of `output_range`", "an output", "write it as 3 or Y_3")
        })?;
        check_output(key, output, outputs)?;
        if let Some(first) = keys.insert(output, key) {
            return Err(key.repeats(first));
        }
        ranges.push(OutputRange { output, ends: ends(node, &format!("output {output}"))? });
    }
    if ranges.is_empty() {
        return Err(map.fault("`output_range` is empty", format!("write it as {EXAMPLE}")));
    }
    Ok(ranges)
}

fn ends(node: &Node, name: &str) -> Parsed<[Option<Rational>; 2]> {
    let [low, high] = pair(node, name)?;
    let low = low.end(&format!("the low end of {name}"), f64::NEG_INFINITY)?;
    let high = high.end(&format!("the high end of {name}"), f64::INFINITY)?;
    match [low, high] {
        [Some(low), Some(high)] if low > high => Err(reversed(node, name)),
        [None, None] => {
            let cause = format!("the range of {name} is open at both ends, so it says nothing");
            Err(node.fault(cause, "give it an end, or remove it"))
        }
        ends => Ok(ends),
    }
}

fn pair<'a>(node: &'a Node, name: &str) -> Parsed<&'a [Node; 2]> {
    node.items().and_then(|items| items.try_into().ok()).ok_or_else(|| {
        let remedy = "write two numbers with decimal points, as in [0.25, 0.5]";
        node.mismatch(&format!("the range of {name}"), "[low, high]", remedy)
    })
}

fn reversed(node: &Node, name: &str) -> Fault {
    node.fault(format!("the low end of {name} is above its high end"), "swap the ends")
}
