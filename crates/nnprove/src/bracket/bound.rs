//! The greatest or least value of a linear expression over a region.

use std::path::Path;
use std::time::Instant;

use nnprove_core::eval::{Enclosure, Native};
use nnprove_core::{
    Atom, AtomId, Chains, Formula, Interval, NodeId, Rational, Relation, Variable, exact,
};
use nnprove_engines::cancelled_may_overflow;
use nnprove_formats::plain::Format;
use nnprove_formats::{File, dnnp, vnnlib};
use serde_json::json;

use super::Bracket;
use super::search::{self, Family};
use crate::query::Region;
use crate::{Arithmetic, Asserts, Error, Network, Options, Problem, Witness};

/// A linear expression of a network's variables, to maximise or minimise over a region.
#[derive(Debug)]
pub struct Objective {
    pub(crate) network: Network,
    region: Formula,
    /// Its left side is to be minimised.
    least: Atom,
    is_maximum: bool,
    expression: String,
    pub(crate) ignores_assertions: bool,
}

impl Objective {
    /// The maximum of `expression`, such as `Y_0 - 2*Y_1` or `(- Y_0 (* 2 Y_1))`, over the region
    /// of a VNN-LIB file. Its comparisons that name more than inputs are taken as true. For a
    /// VNN-LIB 2.0 query, it names the declared tensors, as in `Y_g[0] - Y_f[0]`.
    pub fn maximize(
        network: &Network,
        region: impl AsRef<Path>,
        expression: &str,
    ) -> Result<Self, Error> {
        let minimum = Self::minimize(network, region, expression)?;
        let least = Atom { relation: minimum.least.relation, ..minimum.least.negated() };
        Ok(Self { least, is_maximum: true, ..minimum })
    }

    /// The minimum, as in [`Self::maximize`].
    pub fn minimize(
        network: &Network,
        region: impl AsRef<Path>,
        expression: &str,
    ) -> Result<Self, Error> {
        let file = File::read(region.as_ref())?;
        if vnnlib::v2::resembles(&file) {
            return Ok(Self::of_query(Region::read(network, &file, expression)?, expression));
        }
        let mut least = simplified(vnnlib::read_expression(expression, network.graph())?, network);
        network.normalisation.iter().for_each(|own| own.substitute(network.graph(), &mut least));
        let (mut region, mut ignores_assertions) =
            (Formula { atoms: Vec::new(), root: Default::default() }, true);
        let is_vnnlib = !file.is_yaml() && !dnnp::is_named(&file) && Format::of(&file).is_none();
        if is_vnnlib {
            network.demand_single()?;
            (region, ignores_assertions) = vnnlib::read_region(&file, network.graph())?;
        }
        let converted = network.convert(&mut region)?.0;
        if !is_vnnlib {
            let problem = Problem::from_file(network, &file, Asserts::Unsafe)?;
            if problem.origin.composed.is_some() {
                return Err(problem.refuse(
                    "its region is not one of the network's own inputs",
                    "apply one network to a symbol as it is",
                ));
            }
            region = Formula { root: problem.region(), ..problem.inner.formula().clone() };
            ignores_assertions = problem.origin.bare_region.is_none();
        }
        let (network, expression) = (converted, expression.to_owned());
        Ok(Self { network, region, least, is_maximum: false, expression, ignores_assertions })
    }

    fn of_query(query: Region, expression: &str) -> Self {
        let Region { network, formula: region, expression: least, has_conclusion } = query;
        let least = simplified(least, &network);
        let (expression, ignores_assertions) = (expression.to_owned(), has_conclusion);
        Self { network, region, least, is_maximum: false, expression, ignores_assertions }
    }

    /// The maximum or the minimum of one output.
    pub(crate) fn of_output(
        network: &Network,
        region: &Formula,
        output: Variable,
        is_maximum: bool,
    ) -> Self {
        let terms = vec![(output, if is_maximum { Rational::NEG_ONE } else { Rational::ONE })];
        let least = Atom { terms, constant: Rational::ZERO, relation: Relation::AtMost };
        let (network, region, expression) = (network.clone(), region.clone(), String::new());
        Self { network, region, least, is_maximum, expression, ignores_assertions: false }
    }

    /// The region alone.
    #[cfg(feature = "cli")]
    pub(crate) fn region(&self) -> Problem {
        self.problem(f64::INFINITY)
    }

    /// Holds every value of the minimised side in a box, in the network's arithmetic.
    fn enclose(&self, inputs: &[Interval]) -> Interval {
        let (graph, nodes) = (self.network.graph(), self.nodes());
        let ranges = match self.network.arithmetic {
            Some(Arithmetic::Float) => Chains::new(graph, &nodes).enclose(graph, inputs, &nodes),
            _ => Some(graph.evaluate(&mut Enclosure, inputs, &nodes)),
        };
        let ranges = ranges.filter(|ranges| ranges.outside_domain().is_none());
        ranges.map_or(Interval::ALL, |ranges| self.side(|variable| *ranges.get(variable)))
    }

    fn nodes(&self) -> Vec<NodeId> {
        let mut nodes: Vec<_> = self.least.terms.iter().map(|term| term.0.node).collect();
        nodes.dedup();
        nodes
    }

    /// The minimised side, given the range of each variable.
    fn side(&self, range: impl Fn(Variable) -> Interval) -> Interval {
        let terms = self.least.terms.iter().map(|(v, c)| range(*v) * Interval::enclosing(c));
        let sum = terms.fold(Interval::enclosing(&self.least.constant), |sum, term| sum + term);
        // This turns an end that is NaN into no bound.
        Interval::ALL.intersect(sum)
    }
}

/// Drops the variables that cancel. In floats they stay, since they may not be finite.
fn simplified(mut expression: Atom, network: &Network) -> Atom {
    expression.normalise_keeping(|_| network.arithmetic == Some(Arithmetic::Float));
    expression
}

/// Brackets the optimum between a proved bound and a value that a witness attains.
pub fn bound(objective: &Objective, options: &Options) -> Result<Bracket, Error> {
    let start = Instant::now();
    let (budget, region) = (options.budget(start), objective.problem(f64::INFINITY));
    let mut lowest = region.inner.cases().iter().enumerate().map(|(position, case)| {
        // The first box is bounded even with no time, so that most regions always have a bound.
        (position == 0 || budget.check().is_ok()).then(|| objective.enclose(&case.region).lower)
    });
    let proved = lowest.try_fold(f64::INFINITY, |least, lower| Some(least.min(lower?)));
    let proved = proved.filter(|_| cancelled_may_overflow(&region.inner, &budget) == Ok(false));
    let direction = if objective.is_maximum { "maximize" } else { "minimize" };
    let mut bracket = Bracket {
        proved: proved.unwrap_or(f64::NEG_INFINITY),
        is_maximum: objective.is_maximum,
        question: json!({
            direction: objective.expression,
            "ignores_assertions": objective.ignores_assertions,
            "arithmetic": region.arithmetic.name(),
        }),
        ..Bracket::open()
    };
    objective
        .network
        .grid
        .iter()
        .for_each(|grid| bracket.question["grid"] = grid.to_string().into());
    search::narrow(bracket, objective, options, start)
}

/// Goes on from an `earlier` bracket of the same objective, if there is one.
pub(crate) fn bound_from(
    objective: &Objective,
    options: &Options,
    earlier: Option<Bracket>,
) -> Result<Bracket, Error> {
    match earlier {
        Some(bracket) => search::narrow(bracket, objective, options, Instant::now()),
        None => bound(objective, options),
    }
}

impl Family for Objective {
    /// The region alone, which gives a first witness or shows that there is none.
    fn opening(&self) -> f64 {
        f64::INFINITY
    }

    fn ascent(&self) -> (f64, f64) {
        (f64::INFINITY, f64::INFINITY)
    }

    fn covers_all(&self, threshold: f64) -> bool {
        threshold == f64::INFINITY
    }

    fn problem(&self, threshold: f64) -> Problem {
        let mut formula = self.region.clone();
        let mut atom = self.least.clone();
        if let Some(threshold) = exact::from_float(threshold) {
            atom.constant -= threshold;
        } else {
            // With no threshold, what cancels must still be finite at a witness.
            atom.terms.retain(|term| term.1.is_zero());
            atom.constant = Rational::ZERO;
        }
        if threshold.is_finite() || !atom.terms.is_empty() {
            formula.root.atoms.push(AtomId(formula.atoms.len() as u32));
            formula.atoms.push(atom);
        }
        Problem::new(&self.network, formula, Asserts::Unsafe)
    }

    /// The replay has shown the threshold, and the value itself is mostly far better.
    fn value(&self, threshold: f64, witness: &Witness) -> f64 {
        if self.network.arithmetic == Some(Arithmetic::Float) {
            let point: Vec<_> = witness.replayed.inputs().iter().map(|input| input.0).collect();
            let floats =
                self.network.graph().evaluate(&mut Native::Documented, &point, &self.nodes());
            let finite = |x: f64| if x.is_finite() { Interval::point(x) } else { Interval::ALL };
            return self.side(|variable| finite(*floats.get(variable))).upper.min(threshold);
        }
        let inputs: Vec<_> =
            witness.replayed.real_inputs().iter().map(Interval::enclosing).collect();
        self.enclose(&inputs).upper.min(threshold)
    }
}
