//! Reads how the inputs are distributed, from YAML or JSON.

use nnprove_core::{Law, Rational, exact};
use rustc_hash::FxHashMap;

use crate::yaml::{self, Node, Parsed};
use crate::{File, InputError, Kind};

/// Between these sizes, products and quotients of a few values stay within `f64`.
const SMALLEST: f64 = 1e-100;
const LARGEST: f64 = 1e100;

const NORMAL: &str = "{mean: 0, std: 1}";
const HISTOGRAM: &str = "{edges: [0, 0.5, 1], weights: [3, 1]}";

/// The law of each input. One that the file leaves out has its `default`, or else is uniform.
pub fn read(file: &File, inputs: usize) -> Result<Vec<Law>, InputError> {
    if file.kind() == Kind::Network {
        let remedy = "name a YAML or JSON file that maps inputs to distributions";
        return Err(file.error("this is a network, not a distribution", remedy));
    }
    laws(&file.text(), inputs).map_err(|fault| fault.in_file(file))
}

fn laws(text: &str, inputs: usize) -> Parsed<Vec<Law>> {
    let root = yaml::parse(text)?;
    let example = format!("lines such as `X_0: {{normal: {NORMAL}}}` and `default: uniform`");
    let mut stated = FxHashMap::default();
    for (key, value) in root.entries("a distribution file", &example)? {
        let input = input(key, inputs)?;
        if let Some((first, _)) = stated.insert(input, (key, law(key, value)?)) {
            return Err(key.repeats(first));
        }
    }
    let default = stated.remove(&None).map(|(_, law)| law).unwrap_or_default();
    let law_of =
        |input| stated.remove(&Some(input)).map_or_else(|| default.clone(), |(_, law)| law);
    Ok((0..inputs).map(law_of).collect())
}

/// The input that a key names, or `None` for the default.
fn input(key: &Node, inputs: usize) -> Parsed<Option<usize>> {
    match key.position("X_") {
        Some(input) if input < inputs => Ok(Some(input)),
        Some(input) => Err(key.fault(
            format!("there is no input {input}: the network has {inputs}"),
            "count the inputs from 0, and check that this is the right network",
        )),
        None if key.spells("default") => Ok(None),
        None => Err(key.fault(
            format!("unknown key {}", key.shown()),
            "name an input as 3 or X_3, or all others as `default`",
        )),
    }
}

fn law(key: &Node, node: &Node) -> Parsed<Law> {
    let what = format!("the distribution of {}", key.shown());
    let forms = format!("`uniform`, {{normal: {NORMAL}}} or {{histogram: {HISTOGRAM}}}");
    let unknown = || node.mismatch(&what, "one law", format!("write {forms}"));
    if node.text().is_some() {
        return if node.spells("uniform") { Ok(Law::Uniform) } else { Err(unknown()) };
    }
    let [(name, parameters)] = node.entries(&what, &forms)? else { return Err(unknown()) };
    match name.one_of(&what, &["uniform", "normal", "histogram"])? {
        "normal" => normal(parameters),
        "histogram" => histogram(parameters),
        _ => Err(name.fault(
            "`uniform` takes no parameters",
            "write just `uniform` for the whole region, or a histogram of one bin for a part of it",
        )),
    }
}

fn normal(node: &Node) -> Parsed<Law> {
    let fields = node.fields("`normal`", NORMAL, &["mean", "std", "low", "high"])?;
    let mean = moderate(fields.require("mean", "0")?, "`mean`")?;
    let std = fields.require("std", "1")?;
    let deviation = moderate(std, "`std`")?;
    if !is_appreciable(&deviation) {
        let remedy =
            "give a positive deviation. To fix an input, give it equal ends in the property";
        return Err(std.mismatch("`std`", &format!("above {SMALLEST:e}"), remedy));
    }
    let limit = |key, open| match fields.get(key) {
        Some(node) if node.end(&format!("`{key}`"), open)?.is_some() => {
            moderate(node, &format!("`{key}`")).map(Some)
        }
        _ => Ok(None),
    };
    let limits = [limit("low", f64::NEG_INFINITY)?, limit("high", f64::INFINITY)?];
    if let [Some(low), Some(high)] = &limits
        && !is_appreciable(&(high - low))
    {
        let cause = format!("`high` must be above `low`, by more than {SMALLEST:e}");
        return Err(fields
            .require("high", "1")?
            .fault(cause, "swap the limits, or move them apart"));
    }
    Ok(Law::Normal { mean, deviation, limits })
}

fn histogram(node: &Node) -> Parsed<Law> {
    let fields = node.fields("`histogram`", HISTOGRAM, &["edges", "weights"])?;
    let edges = edges(fields.require("edges", "[0, 0.5, 1]")?)?;
    let weights = weights(fields.require("weights", "[3, 1]")?, edges.len() - 1)?;
    Ok(Law::Histogram { edges, weights })
}

fn edges(list: &Node) -> Parsed<Vec<Rational>> {
    let mut edges = Vec::new();
    for node in list.list("`edges`", "[0, 0.5, 1]")? {
        let edge = moderate(node, "an edge")?;
        if edges.last().is_some_and(|last| !is_appreciable(&(&edge - last))) {
            let expected = format!("above the one before, by more than {SMALLEST:e}");
            return Err(node.mismatch(
                "an edge",
                &expected,
                "list distinct edges in increasing order",
            ));
        }
        edges.push(edge);
    }
    if edges.len() < 2 {
        return Err(list.mismatch("`edges`", "a list of 2 or more", "give both ends of every bin"));
    }
    Ok(edges)
}

fn weights(list: &Node, bins: usize) -> Parsed<Vec<Rational>> {
    let items = list.list("`weights`", "[3, 1]")?;
    if items.len() != bins {
        let remedy = "give one weight for each bin, which is one fewer than the edges";
        return Err(list.mismatch("`weights`", &format!("a list of {bins}"), remedy));
    }
    let weight = |node: &Node| {
        let weight = moderate(node, "a weight")?;
        if !weight.is_zero() && !is_appreciable(&weight) {
            let expected = format!("0 or above {SMALLEST:e}");
            return Err(node.mismatch(
                "a weight",
                &expected,
                "give the bin's count or probability",
            ));
        }
        Ok(weight)
    };
    let weights = items.iter().map(weight).collect::<Parsed<Vec<_>>>()?;
    if weights.iter().all(Rational::is_zero) {
        return Err(list.fault("all weights are zero", "give some bin a positive weight"));
    }
    Ok(weights)
}

fn moderate(node: &Node, what: &str) -> Parsed<Rational> {
    let value = node.number(what)?;
    if exact::nearest(&value).abs() >= LARGEST {
        return Err(node.mismatch(
            what,
            &format!("below {LARGEST:e} in size"),
            "check its exponent",
        ));
    }
    Ok(value)
}

fn is_appreciable(value: &Rational) -> bool {
    exact::nearest(value) > SMALLEST
}
