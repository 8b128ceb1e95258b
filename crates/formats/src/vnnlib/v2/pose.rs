//! Turns a query and its models into one graph and one formula.

use nnprove_core::{Atom, AtomId, Conjunction, Formula, Graph, GraphBuilder, NodeId, Variable};

use super::steps::Steps;
use super::ties::Ties;
use super::tokens::Tokens;
use super::{Declarations, Placed, Query, compose, envelope, models};
use crate::vnnlib::expression::{flat_variables, read_with};
use crate::vnnlib::{Asserts, Declaration, Fault, Parsed, bind, negate_conclusion, no_conclusion};
use crate::{InputError, Source};

/// How to read a query.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// What its assertions about more than inputs describe.
    pub asserts: Asserts,
    /// Whether assertions compute in their declared types, and not exactly.
    pub rounds: bool,
}

/// A query about its models.
pub struct Posed<'a> {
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
    places: Places<'a>,
}

/// Where the declared scalars are in the graph.
struct Places<'a> {
    declarations: &'a Declarations,
    /// For each declared tensor.
    nodes: Vec<NodeId>,
    ties: Ties,
    /// For each of `ties.free`, if there is a new graph.
    free: Vec<Variable>,
}

impl Places<'_> {
    fn of(&self, scalar: u32) -> Variable {
        let input = self.ties.free.binary_search(&self.ties.leader(scalar)).ok();
        input.and_then(|input| self.free.get(input).copied()).unwrap_or_else(|| {
            let tensor = self.declarations.position(scalar);
            let element = scalar - self.declarations.tensors[tensor].first;
            Variable { node: self.nodes[tensor], element }
        })
    }
}

impl Query<'_> {
    /// Poses it on `models`, each with the name of its network. One without a name is the first's.
    pub fn pose(
        &self,
        models: &[(Option<&str>, Source)],
        reading: Reading,
    ) -> Result<Posed<'_>, InputError> {
        let (declarations, in_file) = (self.declarations(), |own: Fault| own.in_file(self.file));
        let sources = models::assign(declarations, models).map_err(in_file)?;
        let (nodes, types): (Vec<_>, Vec<_>) =
            models::bind(declarations, &sources).map_err(in_file)?.into_iter().unzip();

        let mut steps = Steps::new(declarations);
        let mut formula = self.lower(&mut steps, reading.rounds).map_err(in_file)?;
        let is_about_inputs = |slot| steps.is_about_inputs(slot);
        let is_premise = |id: AtomId| formula.atom(id).terms.iter().all(|t| is_about_inputs(t.0));
        let mut has_conclusion = false;
        formula.root.for_each_atom(&mut |id| has_conclusion |= !is_premise(id));
        let mut premise = match reading.asserts {
            Asserts::Unsafe => formula.root.keeping(&is_premise),
            Asserts::Safe => negate_conclusion(&mut formula, is_about_inputs)
                .ok_or_else(|| no_conclusion(self.file))?,
        };

        let Formula { mut atoms, mut root } = formula;
        // In floats, the problem must see a computed value that cancels: it may not be finite.
        let is_kept = |slot| reading.rounds && !steps.is_input(slot);
        atoms.iter_mut().for_each(|atom| atom.normalise_keeping(is_kept));
        let held_as = declarations.tensors.iter().zip(&nodes);
        let held_as =
            held_as.map(|(own, &node)| sources[own.network].graph.node(node).element_type);
        let ties = Ties::find(&atoms, &premise, declarations, &held_as.collect::<Vec<_>>());
        ties.substitute(&mut atoms, [&mut root, &mut premise], is_kept);
        if reading.rounds {
            let companions = envelope::add(&mut atoms, &premise, &steps, &ties);
            if !companions.is_empty() {
                [root, premise] =
                    [root, premise].map(|own| envelope::accompanied(&own, &companions));
            }
        }

        let named = || atoms.iter().flat_map(|atom| &atom.terms).map(|term| term.0);
        let is_joined =
            sources.len() > 1 || !ties.is_empty() || named().any(|slot| slot >= steps.first);
        let refuse = |cause: String| {
            let cause = format!("the graph of this query cannot be built: {cause}");
            self.file.error(cause, "multiply only tensors of floats")
        };
        let mut builder = GraphBuilder::default();
        let (free, nodes) = match is_joined {
            true => compose::networks(&mut builder, declarations, &sources, &nodes, &ties)
                .map_err(refuse)?,
            false => (Vec::new(), nodes),
        };
        let tensors = declarations.tensors.iter().zip(&nodes).zip(types);
        let tensors = tensors.map(|((own, &node), of)| Placed::new(own, node, of)).collect();
        let places = Places { declarations, nodes, ties, free };
        let computed =
            steps.build(&mut builder, named(), |slot| places.of(slot)).map_err(refuse)?;
        let place = |slot| computed.get(&slot).copied().unwrap_or_else(|| places.of(slot));
        let atoms = atoms.into_iter().map(|atom| bind::renamed(atom, place)).collect();
        let (graph, formula) = (is_joined.then(|| builder.finish()), Formula { atoms, root });
        Ok(Posed { graph, formula, premise, has_conclusion, tensors, places })
    }
}

impl Posed<'_> {
    /// The declared names of the graph's inputs, in order.
    pub fn input_names(&self) -> impl ExactSizeIterator<Item = String> {
        self.places.ties.free.iter().map(|&input| self.places.declarations.name(input))
    }

    /// The atom `text <= 0`, for a linear expression of the declared tensors. On the only model's
    /// own graph, which is `own`, the names of version 1 will also do.
    pub fn read_expression(&self, text: &str, own: &Graph) -> Result<Atom, InputError> {
        let mut is_index = false;
        // A space would end the name.
        let text = text.replace(
            |character: char| {
                is_index = character == '[' || is_index && character != ']';
                is_index && character.is_whitespace()
            },
            "",
        );
        let declarations = self.places.declarations;
        let is_flat =
            |own: &Declaration| !own.name.contains('[') && !declarations.is_declared(&own.name);
        read_with(&text, |names| match self.graph.is_none() && names.iter().all(is_flat) {
            true => flat_variables(names, own),
            false => names.iter().map(|name| self.variable(name)).collect(),
        })
    }

    fn variable(&self, Declaration { name, offset }: &Declaration) -> Parsed<Variable> {
        let (mut tokens, form) = (Tokens::new(name), "write a variable like Y[0, 2]");
        let stem = tokens.word("a variable", form);
        let scalar = stem.and_then(|stem| self.places.declarations.variable(stem, &mut tokens));
        match scalar {
            Ok((scalar, _)) if tokens.position == name.len() => Ok(self.places.of(scalar)),
            Ok(_) => Err(Fault::new(offset + tokens.position, "expected an operator", form)),
            Err(_) if name.contains('[') && !name.contains(']') => {
                Err(Fault::new(*offset, "this index is never closed", form))
            }
            Err(fault) => Err(Fault { offset: offset + fault.offset, ..fault }),
        }
    }
}
