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
mod steps;
mod ties;
mod tokens;

use nnprove_core::{Atom, AtomId, Conjunction, Formula, Graph, GraphBuilder, Variable};

pub use self::assignment::{Assigned, Placed, assign};
pub use self::declarations::{Declarations, Kinship, Network, Role, Sort, Tensor};
use self::parser::Syntax;
pub use self::parser::VERSIONS;
use self::steps::Steps;
use self::ties::Ties;
use self::tokens::{Token, Tokens};
use super::{Asserts, Declaration, Fault, bind, expression, negate_conclusion, no_conclusion};
use crate::{File, InputError, Kind, Source};

type Parsed<T> = Result<T, Fault>;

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

/// How to read a query.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// What its assertions about more than inputs describe.
    pub asserts: Asserts,
    /// Whether assertions compute in their declared types, and not exactly.
    pub rounds: bool,
}

/// A query about its models.
#[derive(Debug)]
pub struct Posed {
    /// `None` if the formula is about the only model's own graph.
    pub graph: Option<Graph>,
    /// What a witness must meet.
    pub formula: Formula,
    /// The part of it that is about inputs alone. It names other nodes where it computes with them.
    pub premise: Conjunction,
    /// Whether there is more to the formula than that.
    pub has_conclusion: bool,
    /// Every declared tensor.
    pub tensors: Vec<Placed>,
    ties: Ties,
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

    /// Its assertions over the reals, and a way to name their variables. The numbers of the
    /// declared scalars are those of [`Declarations`].
    pub fn unbound(&self) -> Result<(Formula<u32>, impl Fn(u32) -> String + '_), InputError> {
        let mut steps = Steps::new(self.declarations());
        let formula = self.lower(&mut steps, false).map_err(|fault| fault.in_file(self.file))?;
        Ok((formula, move |slot| steps.name(slot, NAMED_DEPTH)))
    }

    /// Poses it on `models`, each with the name of its network. One without a name is the first's.
    pub fn pose(
        &self,
        models: &[(Option<&str>, Source)],
        reading: Reading,
    ) -> Result<Posed, InputError> {
        let (declarations, in_file) = (self.declarations(), |fault: Fault| fault.in_file(self.file));
        let sources = models::assign(declarations, models).map_err(in_file)?;
        let (mut nodes, types): (Vec<_>, Vec<_>) =
            models::bind(declarations, &sources).map_err(in_file)?.into_iter().unzip();

        let mut steps = Steps::new(declarations);
        let mut formula = self.lower(&mut steps, reading.rounds).map_err(in_file)?;
        let is_about_inputs = |slot| steps.is_about_inputs(slot);
        let mut has_conclusion = false;
        let is_premise = |id: AtomId| formula.atom(id).terms.iter().all(|term| is_about_inputs(term.0));
        formula.root.for_each_atom(&mut |id| has_conclusion |= !is_premise(id));
        let mut premise = match reading.asserts {
            Asserts::Unsafe => formula.root.keeping(&is_premise),
            Asserts::Safe => negate_conclusion(&mut formula, is_about_inputs)
                .ok_or_else(|| no_conclusion(self.file))?,
        };
        formula.atoms.iter_mut().for_each(Atom::normalise);

        let held_as = declarations.tensors.iter().zip(&nodes);
        let held_as: Vec<_> =
            held_as.map(|(own, &node)| sources[own.network].graph.node(node).element_type).collect();
        let ties = Ties::find(&formula.atoms, &premise, declarations, &held_as);
        ties.substitute(&mut formula);
        if reading.rounds {
            let companions = envelope::add(&mut formula, &premise, &steps, &ties);
            if !companions.is_empty() {
                formula.root = envelope::accompanied(&formula.root, &companions);
                premise = envelope::accompanied(&premise, &companions);
            }
        }

        let named = || formula.atoms.iter().flat_map(|atom| &atom.terms).map(|term| term.0);
        let is_plain = sources.len() == 1 && ties.is_empty() && named().all(|slot| slot < steps.first);
        let mut builder = GraphBuilder::default();
        let refuse = |cause: String| {
            let cause = format!("the graph of this query cannot be built: {cause}");
            self.file.error(cause, "compute only with tensors of floats")
        };
        if !is_plain {
            nodes = compose::networks(&mut builder, declarations, &sources, &nodes, &ties).map_err(refuse)?;
        }
        let tensors = declarations.tensors.iter().cloned().zip(nodes).zip(types);
        let tensors: Vec<_> = tensors
            .map(|((Tensor { name, sort, shape, .. }, node), of)| Placed { name, sort, shape, node, of })
            .collect();
        let places = Places { declarations, tensors: &tensors, ties: &ties, inputs: builder.inputs() };
        let computed = steps.build(&mut builder, named(), |slot| places.of(slot)).map_err(refuse)?;
        todo!()
    }

    fn lower(&self, steps: &mut Steps, rounds: bool) -> Parsed<Formula<u32>> {
        let read = if rounds { floats::atom } else { exact::atom };
        let atoms = self.syntax.comparisons.iter().map(|own| read(own, steps));
        Ok(Formula { atoms: atoms.collect::<Parsed<_>>()?, root: self.syntax.root.clone() })
    }
}
