//! Queries in VNN-LIB 2.0, which declare their networks, tensors and types.

use std::sync::Arc;

use nnprove_core::{Atom, Fingerprint, Formula};
use nnprove_formats::vnnlib::v2::{Kinship, Posed, Query, Reading};
use nnprove_formats::{File, Source, vnnlib};

use crate::{Arithmetic, Asserts, Error, Network, Problem, wording};

/// What it takes to read a typed query again over the reals, where its numbers are not rounded.
#[derive(Debug)]
pub(crate) enum Typed {
    Query {
        network: Box<Network>,
        file: File,
        asserts: Asserts,
    },
    /// The parts of a union that holds such a query, each over the reals.
    Union(Vec<Problem>),
}

impl Typed {
    pub fn over_reals(&self) -> Result<Problem, Error> {
        match self {
            Self::Query { network, file, asserts } => {
                let network = network.clone().in_arithmetic(Some(Arithmetic::Real));
                Problem::from_file(&network, file, *asserts)
            }
            Self::Union(parts) => Problem::union(parts),
        }
    }
}

/// A query's region, and an expression of its tensors.
pub(crate) struct Region {
    /// The network that both are about.
    pub network: Network,
    pub formula: Formula,
    pub expression: Atom,
    pub has_conclusion: bool,
}

impl Region {
    pub fn read(network: &Network, file: &File, expression: &str) -> Result<Self, Error> {
        let query = Query::parse(file)?;
        let mut posed = network.pose(&query, Asserts::Unsafe)?;
        let expression = posed.read_expression(expression, network.graph())?;
        let network = network.of_posed(&query, file, &mut posed)?;
        let formula = Formula { root: posed.premise, ..posed.formula };
        Ok(Self { network, formula, expression, has_conclusion: posed.has_conclusion })
    }
}

impl Problem {
    pub(crate) fn of_version_2(
        given: &Network,
        file: &File,
        asserts: Asserts,
    ) -> Result<Self, Error> {
        let query = Query::parse(file)?;
        let mut posed = given.pose(&query, asserts)?;
        let is_joined = posed.graph.is_some();
        let network = given.of_posed(&query, file, &mut posed)?;
        let mut problem = Self::stated(&network, posed.formula, asserts)?;
        posed.premise.atoms.extend(&problem.origin.limits);
        problem.origin.premise = Some(posed.premise);
        problem.origin.composed = is_joined.then_some(network);
        problem.origin.typed =
            (query.is_typed() && problem.arithmetic == Arithmetic::Float).then(|| {
                Arc::new(Typed::Query {
                    network: Box::new(given.clone()),
                    file: file.clone(),
                    asserts,
                })
            });
        Ok(problem)
    }

    /// For what measures the region, and so cannot count a part of it among the conditions.
    pub(crate) fn demand_linear_region(&self) -> Result<(), Error> {
        let mut is_linear = true;
        self.region().for_each_atom(&mut |id| is_linear &= self.inner.is_about_inputs(id));
        let cause = "its region is not linear in the inputs, which only `verify` and `bound` allow";
        let remedy = "state a box or a polytope around it";
        if is_linear { Ok(()) } else { Err(self.refuse(cause, remedy)) }
    }
}

impl Network {
    pub(crate) fn source(&self) -> Source<'_> {
        Source { graph: &self.graph, operations: &self.operations, tensors: &self.tensors }
    }

    fn defaulting_for(&self, query: &Query) -> Self {
        if query.is_typed() { self.clone().defaulting_to_float() } else { self.clone() }
    }

    fn pose<'a>(&self, query: &'a Query, asserts: Asserts) -> Result<Posed<'a>, Error> {
        // The assignment lists what the model receives, and that must satisfy the query.
        self.refuse_normalisation(
            "a VNN-LIB 2.0 query",
            "state the query in the units of the network, or put the normalisation into the model",
        )?;
        let declared = &query.declarations().networks;
        let is_repeat = |(name, model): &&(String, Self)| {
            let kinship = declared.iter().find(|own| own.name == *name).and_then(|own| own.kinship);
            let Some(Kinship::EqualTo(other)) = kinship else { return false };
            let is_it = |own: &(String, Self)| {
                own.0 == declared[other].name && own.1.fingerprint == model.fingerprint
            };
            self.named.iter().any(|named| named.repeats_equals && named.networks.iter().any(is_it))
        };
        let named = self.names().iter().filter(|own| !is_repeat(own));
        let mut models: Vec<_> = named.map(|own| (Some(own.0.as_str()), own.1.source())).collect();
        models.extend(self.named.is_none().then(|| (None, self.source())));
        let rounds = self.defaulting_for(query).arithmetic == Some(Arithmetic::Float);
        let asserts = match asserts {
            Asserts::Unsafe => vnnlib::Asserts::Unsafe,
            Asserts::Safe => vnnlib::Asserts::Safe,
        };
        Ok(query.pose(&models, Reading { asserts, rounds })?)
    }

    /// The network that a posed query is about. It takes the query's graph, if there is one.
    fn of_posed(&self, query: &Query, file: &File, posed: &mut Posed) -> Result<Self, Error> {
        let own = Self { declared: Some(posed.tensors[..].into()), ..self.defaulting_for(query) };
        let Some(graph) = posed.graph.take() else { return Ok(own) };
        let mut hash = Fingerprint(file.fingerprint());
        let mut models: Vec<_> = self.names().iter().map(|n| (&n.0, n.1.fingerprint)).collect();
        models.sort();
        match models[..] {
            [] => hash.add(self.fingerprint),
            _ => models.iter().for_each(|model| hash.add(model.1)),
        }
        let units = format!(
            "The query is one graph. X_0 and so on stand for {}; Y_0 and so on for {}, end to end.",
            wording::list(posed.input_names()),
            wording::list(graph.outputs().iter().map(|port| port.name.clone())),
        );
        let Self { grid, arithmetic, declared, .. } = own;
        let (fingerprint, units) = (hash.0, Some(units.into()));
        Ok(Self { grid, arithmetic, declared, fingerprint, units, ..Self::of(graph) })
    }
}
