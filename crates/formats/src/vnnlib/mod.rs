//! Reads VNN-LIB: the competition's dialect and that of the 2022 standard, and in [`v2`] version 2.
//!
//! Parsing needs no network. Binding then ties each declared name to an element of a tensor.

mod bind;
mod chain;
mod expression;
mod fault;
mod lexer;
mod parser;
mod region;
mod term;
pub mod v2;

use nnprove_core::{AtomId, Conjunction, Formula, Graph};

pub use self::expression::read_expression;
use self::fault::{Fault, Parsed, descend, quote};
pub use self::region::read_region;
use crate::{File, InputError, Kind};

/// What the assertions about a network's outputs describe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Asserts {
    /// A counterexample, as in the competition.
    #[default]
    Unsafe,
    /// What must hold, as in the examples of the 2022 standard.
    Safe,
}

/// A declared scalar.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// Its name as written.
    pub name: String,
    offset: usize,
}

/// A parsed property. Its variables are positions in `declarations`.
#[derive(Clone, Debug)]
pub struct Query {
    /// The variables, in the file's order.
    pub declarations: Vec<Declaration>,
    /// The conjunction of all assertions.
    pub formula: Formula<u32>,
}

/// Parses a property without a network.
pub fn parse(file: &File) -> Result<Query, InputError> {
    if file.kind() == Kind::Network {
        let model = if file.is_keras() { "a Keras" } else { "an ONNX" };
        return Err(file.error(
            format!("this is {model} model, not a VNN-LIB property"),
            "are the arguments swapped? The network comes first, then the property",
        ));
    }
    parser::parse(&file.text()).map_err(|fault| fault.in_file(file))
}

/// Reads the unsafe condition, region included, over the tensors of `graph`.
pub fn read(file: &File, graph: &Graph, asserts: Asserts) -> Result<Formula, InputError> {
    Ok(read_with_premise(file, graph, asserts)?.0)
}

/// Also gives the assertions about inputs alone, if they are the premise of a safe condition.
pub fn read_with_premise(
    file: &File,
    graph: &Graph,
    asserts: Asserts,
) -> Result<(Formula, Option<Conjunction>), InputError> {
    let Query { declarations, mut formula } = parse(file)?;
    let bindings = bind::resolve(&declarations, graph).map_err(|fault| fault.in_file(file))?;
    let is_input = |variable| bindings[variable as usize].is_input;
    let premise = match asserts {
        Asserts::Unsafe => None,
        Asserts::Safe => {
            Some(negate_conclusion(&mut formula, is_input).ok_or_else(|| no_conclusion(file))?)
        }
    };
    Ok((bind::substitute(formula, &bindings), premise))
}

fn no_conclusion(file: &File) -> InputError {
    file.error(
        "it asserts nothing about the outputs, so there is no safe condition to prove",
        "assert the safe condition, or read the file with `--asserts unsafe`",
    )
}

/// Keeps the conjuncts that mention only inputs, and negates the rest as one.
/// Returns the kept ones, unless there is no rest.
fn negate_conclusion(
    formula: &mut Formula<u32>,
    is_input: impl Fn(u32) -> bool,
) -> Option<Conjunction> {
    let Formula { atoms, root } = formula;
    let is_premise = |id: AtomId| atoms[id.index()].terms.iter().all(|term| is_input(term.0));
    let mut conclusion = Conjunction::default();
    conclusion.atoms.extend(root.atoms.extract_if(.., |id| !is_premise(*id)));
    conclusion.choices.extend(root.choices.extract_if(.., |choice| {
        let mut all = true;
        choice.iter().for_each(|branch| branch.for_each_atom(&mut |id| all &= is_premise(id)));
        !all
    }));
    let premise = root.clone();
    root.and(conclusion.negated(&mut |id| {
        atoms.push(atoms[id.index()].negated());
        AtomId(atoms.len() as u32 - 1)
    }));
    (conclusion != Conjunction::default()).then_some(premise)
}
