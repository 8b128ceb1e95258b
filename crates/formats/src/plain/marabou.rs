//! Marabou's own properties: one comparison on each line, which together describe a counterexample.

use nnprove_core::{Atom, AtomId, Conjunction, Formula, Graph, Rational, Relation, Variable};

use super::lines::{Line, Lines, shown};
use crate::{File, InputError};

const FORM: &str = "write a line like `x0 >= 0.5` or `+y0 -2y1 <= 0`";

/// Splits `-2y1` into its factor, its letter and its number.
fn term(word: &str) -> Option<(&str, char, usize)> {
    let (factor, name) = word.split_at(word.find(['x', 'y', 'X', 'Y'])?);
    let is_plain = name[1..].bytes().all(|byte| byte.is_ascii_digit());
    Some((
        factor,
        name.chars().next()?.to_ascii_lowercase(),
        name[1..].parse().ok().filter(|_| is_plain)?,
    ))
}

/// Whether a line opens with a term and has a comparison.
pub(super) fn resembles(line: &str) -> bool {
    let is_term = |word: &str| {
        term(word).is_some_and(|term| term.0.bytes().all(|byte| b"+-.0123456789eE".contains(&byte)))
    };
    sides(line).and_then(|own| own[0].split_whitespace().next()).is_some_and(is_term)
}

/// What stands before the operator, the operator, and what follows it.
fn sides(line: &str) -> Option<[&str; 3]> {
    const SIGNS: [char; 3] = ['<', '>', '='];
    let (left, rest) = line.split_at(line.find(SIGNS)?);
    let right = rest.trim_start_matches(SIGNS);
    Some([left, &rest[..rest.len() - right.len()], right.trim()])
}

/// Reads the unsafe condition over the inputs and outputs of `graph`.
pub fn read(file: &File, graph: &Graph) -> Result<Formula, InputError> {
    let [inputs, outputs] =
        [graph.inputs(), graph.outputs()].map(|ports| graph.elements(ports).collect::<Vec<_>>());
    let (text, mut atoms) = (file.text(), Vec::new());
    for line in Lines::new(file, &text) {
        let Some([left, operator @ ("<=" | ">=" | "="), constant]) = sides(line.text) else {
            return Err(line.error("this does not end in `<=`, `>=` or `=` and a number", FORM));
        };
        let terms = left
            .split_whitespace()
            .map(|word| read_term(line, word, [&inputs, &outputs]))
            .collect::<Result<Vec<_>, _>>()?;
        if terms.is_empty() {
            return Err(line.error("this compares nothing", FORM));
        }
        let relation = if operator == "=" { Relation::HalfOfEquality } else { Relation::AtMost };
        let at_most = Atom { terms, constant: -line.exact(constant)?, relation };
        atoms.extend((operator != "<=").then(|| Atom { relation, ..at_most.negated() }));
        atoms.extend((operator != ">=").then_some(at_most));
    }
    Ok(Formula {
        root: Conjunction {
            atoms: (0..atoms.len() as u32).map(AtomId).collect(),
            choices: Vec::new(),
        },
        atoms,
    })
}

fn read_term(
    line: Line,
    word: &str,
    [inputs, outputs]: [&[Variable]; 2],
) -> Result<(Variable, Rational), InputError> {
    let (factor, letter, number) = term(word).ok_or_else(|| {
        line.error(format!("`{}` is neither an input nor an output", shown(word)), FORM)
    })?;
    let (known, noun) = if letter == 'x' { (inputs, "inputs") } else { (outputs, "outputs") };
    let missing = || {
        line.error(
            format!("there is no {letter}{number}: the network has {} {noun}", known.len()),
            "count from 0, or name another network",
        )
    };
    let factor = match factor {
        "" | "+" => Rational::ONE,
        "-" => Rational::NEG_ONE,
        digits => line.exact(digits)?,
    };
    Ok((*known.get(number).ok_or_else(missing)?, factor))
}
