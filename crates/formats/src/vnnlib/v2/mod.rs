//! Reads VNN-LIB 2.0: tensors, hidden nodes, several networks, polynomials and typed arithmetic.
//!
//! Parsing needs no network. Posing then pairs the declarations with models, turns each comparison
//! into a linear atom over *slots* (the declared scalars, and the steps of arithmetic that cannot
//! be linear), and joins the networks and those steps in one graph unless the only model's will do.

mod assignment;
mod compose;
mod declarations;
mod envelope;
mod exact;
mod floats;
mod isomorphism;
mod models;
mod parser;
mod pose;
mod steps;
mod ties;
mod tokens;

use nnprove_core::{Atom, ElementType, Formula};

pub use self::assignment::{Assigned, Placed, assign};
pub use self::declarations::{Declarations, Kinship, Network, Role, Sort, Tensor};
use self::parser::Syntax;
pub use self::parser::VERSIONS;
pub use self::pose::{Posed, Reading};
use self::steps::Steps;
use self::ties::Ties;
use self::tokens::{Token, Tokens};
use super::Parsed;
use crate::{File, InputError, Kind};

/// How deep a step is spelled out in a description.
const NAMED_DEPTH: usize = 4;

/// Whether the file opens like a query of version 2.
pub fn resembles(file: &File) -> bool {
    let opens = |text: &str| {
        let mut tokens = Tokens::new(text);
        matches!(
            [tokens.next(), tokens.next()],
            [Ok(Token::Mark(b'(')), Ok(Token::Word("vnnlib-version" | "declare-network"))]
        )
    };
    file.kind() == Kind::Property && opens(&file.text())
}

/// A parsed query.
#[derive(Debug)]
pub struct Query<'a> {
    file: &'a File,
    syntax: Syntax,
}

/// A query's assertions over the reals, with no model at hand.
pub struct Outline<'a> {
    /// Each input that it makes equal to an earlier one is replaced by that one.
    pub formula: Formula<u32>,
    /// The variables of the other inputs, in order.
    pub inputs: Vec<u32>,
    steps: Steps<'a>,
}

impl Outline<'_> {
    /// A variable as a message would write it.
    pub fn name(&self, variable: u32) -> String {
        self.steps.name(variable, NAMED_DEPTH)
    }
}

impl<'a> Query<'a> {
    /// Parses a query, and checks its types and indices.
    pub fn parse(file: &'a File) -> Result<Self, InputError> {
        let syntax = parser::parse(&file.text()).map_err(|fault| fault.in_file(file))?;
        Ok(Self { file, syntax })
    }

    /// Its networks and tensors.
    pub fn declarations(&self) -> &Declarations {
        &self.syntax.declarations
    }

    /// Whether it declares the models' own types, and not `real`.
    pub fn is_typed(&self) -> bool {
        self.declarations().tensors.iter().any(|tensor| tensor.sort != Sort::Real)
    }

    /// The refusal of the query when no model is given.
    pub fn lack_of_models(&self) -> InputError {
        models::lack(self.declarations(), &self.declarations().networks[0]).in_file(self.file)
    }

    /// What it asserts, for a description.
    pub fn outline(&self) -> Result<Outline<'_>, InputError> {
        let (declarations, mut steps) = (self.declarations(), Steps::new(self.declarations()));
        let mut formula = self.lower(&mut steps, false).map_err(|own| own.in_file(self.file))?;
        formula.atoms.iter_mut().for_each(Atom::normalise);
        let types = vec![ElementType::F64; declarations.tensors.len()];
        let ties = Ties::find(&formula.atoms, &formula.root, declarations, &types);
        ties.substitute(&mut formula.atoms, [&mut formula.root], |_| false);
        Ok(Outline { formula, inputs: ties.free, steps })
    }

    fn lower(&self, steps: &mut Steps, rounds: bool) -> Parsed<Formula<u32>> {
        let read = if rounds { floats::atom } else { exact::atom };
        let atoms = self.syntax.comparisons.iter().map(|own| read(own, steps));
        Ok(Formula { atoms: atoms.collect::<Parsed<_>>()?, root: self.syntax.root.clone() })
    }
}
