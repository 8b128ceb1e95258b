//! ProVe's keys that steer its search and leave the property as it is.

use nnprove_core::{Rational, exact};

use crate::yaml::{Fields, Node, Parsed};

pub(super) const KEYS: [&str; 12] = [
    "job_name",
    "model_name",
    "profiler",
    "round",
    "input_means",
    "input_ranges",
    "basic_iteration",
    "analysis_mode",
    "semi_formal_precision",
    "heuristic",
    "gpu_memory_pool",
    "cpu_memory_pool",
];

const HEURISTICS: [&str; 4] = ["biggest_first", "random", "best_first", "hybrid"];

/// With these two limits, a precision is never zero in `f64`.
const DIGIT_LIMIT: usize = 100;
const LEAST_RANGE: f64 = 1e-100;

pub(super) struct Settings {
    pub name: Option<String>,
    pub heuristic: Option<String>,
    pub precision: Option<Vec<f64>>,
    pub ranges: Option<Vec<f64>>,
}

pub(super) fn read(fields: &Fields, inputs: usize, warnings: &mut Vec<String>) -> Parsed<Settings> {
    check_unused(fields, inputs)?;
    let choice = |key, options| {
        fields.get(key).map(|node| node.one_of(&format!("`{key}`"), options)).transpose()
    };
    if choice("analysis_mode", &["formal", "semiformal"])? == Some("semiformal") {
        warnings.push(
            "`analysis_mode: semiformal` estimates bounds from samples, which is unsound: it is \
             ignored, and the result is certified instead"
                .to_owned(),
        );
    }
    let ranges = per_input(fields, "input_ranges", inputs, range)?;
    let precision = per_input(fields, "round", inputs, step)?.map(|mut steps| {
        steps.iter_mut().zip(ranges.iter().flatten()).for_each(|(step, range)| *step *= range);
        steps
    });
    let floats = |values: Vec<Rational>| values.iter().map(exact::nearest).collect();
    Ok(Settings {
        name: text(fields, "job_name")?,
        heuristic: choice("heuristic", &HEURISTICS)?.map(str::to_owned),
        precision: precision.map(floats),
        ranges: ranges.map(floats),
    })
}

/// These have no effect, but a slip of indentation could hide another key in one of them.
fn check_unused(fields: &Fields, inputs: usize) -> Parsed<()> {
    text(fields, "model_name")?;
    text(fields, "profiler")?;
    for key in ["basic_iteration", "semi_formal_precision", "gpu_memory_pool", "cpu_memory_pool"] {
        fields.get(key).map(|node| node.number(&format!("`{key}`"))).transpose()?;
    }
    per_input(fields, "input_means", inputs, Node::number).map(drop)
}

fn text(fields: &Fields, key: &str) -> Parsed<Option<String>> {
    let text = |node: &Node| {
        let remedy = "write one value after the colon, and check the indentation below it";
        let refusal = || node.mismatch(&format!("`{key}`"), "a single value", remedy);
        node.text().map(str::to_owned).ok_or_else(refusal)
    };
    fields.get(key).map(text).transpose()
}

/// A list with one value for each input, or one value that serves them all.
fn per_input(
    fields: &Fields,
    key: &str,
    inputs: usize,
    read: fn(&Node, &str) -> Parsed<Rational>,
) -> Parsed<Option<Vec<Rational>>> {
    let Some(node) = fields.get(key) else { return Ok(None) };
    let Some(items) = node.items() else {
        return Ok(Some(vec![read(node, &format!("`{key}`"))?; inputs]));
    };
    if items.len() != inputs {
        let expected = format!("a list of {inputs}, like `input_area`");
        return Err(node.mismatch(&format!("`{key}`"), &expected, "give one value for each input"));
    }
    let values =
        items.iter().enumerate().map(|(i, item)| read(item, &format!("`{key}` of input {i}")));
    values.collect::<Parsed<_>>().map(Some)
}

fn range(node: &Node, what: &str) -> Parsed<Rational> {
    let range = node.number(what)?;
    if exact::nearest(&range) < LEAST_RANGE {
        let remedy = "give the width by which the input is normalised, or 1";
        return Err(node.mismatch(what, &format!("at least {LEAST_RANGE:e}"), remedy));
    }
    Ok(range)
}

/// The step that a count of decimal digits leaves.
fn step(node: &Node, what: &str) -> Parsed<Rational> {
    let digits = node.whole(what)?;
    if digits > DIGIT_LIMIT {
        let remedy = "give the number of decimal digits to keep, such as 3";
        return Err(node.mismatch(what, &format!("at most {DIGIT_LIMIT}"), remedy));
    }
    Ok(exact::parse_decimal(&format!("1e-{digits}")).expect("the exponent is small"))
}
