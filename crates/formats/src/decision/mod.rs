//! Reads YAML properties of a policy: ProVe's configuration files, and our own shorter keys.

mod actions;
mod formula;
mod limits;
mod settings;
mod summary;

use nnprove_core::{Formula, Graph, Rational};

use self::actions::Contest;
use self::limits::OutputRange;
use self::settings::Settings;
use crate::yaml::{self, Parsed};
use crate::{File, InputError, Kind};

/// The keys that say what must hold.
const PROPERTY_KEYS: [&str; 7] = [
    "input_area",
    "never",
    "policy",
    "output_range",
    "condition_a",
    "condition_b",
    "property_mode",
];

/// A property, tied to a network.
#[derive(Clone, Debug, PartialEq)]
pub struct Property {
    /// The box, conjoined with the unsafe condition.
    pub formula: Formula,
    /// The least and the greatest value of each input.
    pub region: Vec<[Rational; 2]>,
    /// The actions that must not be chosen, if it forbids any.
    pub rule: Option<Rule>,
    /// Its `job_name`.
    pub name: Option<String>,
    /// `biggest_first`, `random`, `best_first` or `hybrid`.
    pub heuristic: Option<String>,
    /// For each input, its range times `10^-round`, if `round` is given.
    pub precision: Option<Vec<f64>>,
    /// Its `input_ranges`, which are positive.
    pub ranges: Option<Vec<f64>>,
    /// Where the file may not mean what its author expects.
    pub warnings: Vec<String>,
}

/// The actions that a policy must not choose.
///
/// To choose one violates the formula. The converse fails if the file also limits outputs, or
/// leaves an output out of both of ProVe's conditions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// Positions among the outputs, increasing.
    pub forbidden: Vec<usize>,
    /// Whether the policy chooses the lowest output, and not the highest.
    pub prefers_lowest: bool,
}

/// The numbers of scalars that a network takes and gives.
#[derive(Clone, Copy)]
struct Sizes {
    inputs: usize,
    outputs: usize,
}

/// What a file says.
struct Statement {
    region: Vec<[Rational; 2]>,
    contest: Option<Contest>,
    output_ranges: Vec<OutputRange>,
    settings: Settings,
    warnings: Vec<String>,
}

/// Reads a property over the inputs and outputs of `graph`.
pub fn read(file: &File, graph: &Graph) -> Result<Property, InputError> {
    let outputs = graph.elements(graph.outputs()).count();
    let statement = parse(file, Some(Sizes { inputs: graph.input_count(), outputs }))?;
    let formula = formula::violation(&statement, graph);
    let Statement { region, contest, settings, warnings, .. } = statement;
    let Settings { name, heuristic, precision, ranges } = settings;
    let rule = contest.map(|contest| contest.rule);
    Ok(Property { formula, region, rule, name, heuristic, precision, ranges, warnings })
}

/// Says what a property asks, one sentence a line, after every check that needs no network.
pub fn describe(file: &File) -> Result<String, InputError> {
    parse(file, None).map(|statement| summary::sentences(&statement).join("\n"))
}

/// Whether a text opens like a YAML map or names one of our keys, however broken the rest is.
pub(crate) fn resembles(text: &str) -> bool {
    let lines = text.split(['\n', '\r']).map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with('#')).peekable();
    let Some(&first) = lines.peek() else { return false };
    let in_word = |c: char| c.is_ascii_alphabetic() || c == '_';
    let opens_with_key = |line: &str, is_key: fn(&str) -> bool| {
        let line = line.trim_start_matches(['{', '-', '"', '\'', ' ']);
        let (word, rest) = line.split_at(line.find(|c| !in_word(c)).unwrap_or(line.len()));
        is_key(word) && rest.trim_start_matches(['"', '\'', ' ']).starts_with(':')
    };
    // One letter and a colon open a path on Windows.
    first.starts_with(in_word) && opens_with_key(first, |word| word.len() > 1)
        || lines.any(|line| {
            line.contains("input_area")
                || opens_with_key(line, |word| {
                    PROPERTY_KEYS.iter().any(|key| key.eq_ignore_ascii_case(word))
                })
        })
}

fn parse(file: &File, sizes: Option<Sizes>) -> Result<Statement, InputError> {
    if file.kind() == Kind::Network {
        return Err(file.error(
            "this is a network, not a YAML property",
            "are the arguments swapped? The network comes first, then the property",
        ));
    }
    statement(&file.text(), sizes).map_err(|fault| fault.in_file(file))
}

fn statement(text: &str, sizes: Option<Sizes>) -> Parsed<Statement> {
    let root = yaml::parse(text)?;
    let known = [&PROPERTY_KEYS[..], &settings::KEYS].concat();
    let example = "lines such as `input_area: [[0, 1], [0, 1]]` and `never: [0]`";
    let fields = root.fields("a property", example, &known)?;
    let (inputs, outputs) = sizes.map(|sizes| (sizes.inputs, sizes.outputs)).unzip();
    let mut warnings = Vec::new();
    let region = limits::region(&fields, inputs)?;
    let contest = actions::contest(&fields, outputs, &mut warnings)?;
    let output_ranges = limits::output_ranges(&fields, outputs)?;
    if contest.is_none() && output_ranges.is_empty() {
        return Err(root.fault(
            "it says nothing about the outputs",
            "add `never`, `output_range`, or both `condition_a` and `condition_b`",
        ));
    }
    let settings = settings::read(&fields, region.len(), &mut warnings)?;
    Ok(Statement { region, contest, output_ranges, settings, warnings })
}

/// Refuses an output that the network lacks.
fn check_output(at: &yaml::Node, output: usize, outputs: Option<usize>) -> Parsed<()> {
    match outputs {
        Some(count) if output >= count => Err(at.fault(
            format!("there is no output {output}: the network has {count}"),
            "count the outputs from 0, and check that this is the right network",
        )),
        _ => Ok(()),
    }
}
