//! Reduces a problem to queries: a network with one input and one output, a box, and a
//! disjunction of conjunctions over the outputs.

mod layered;
mod negligible;
mod normal;

use nnprove_core::{Atom, Conjunction, Problem, Rational, Variable, exact};

pub use self::normal::{NormalForm, normal_form, propagate_constants};
use crate::{Accepts, Layers, Refusal};

/// A comparison over the positions of a network's outputs.
pub type Comparison = Atom<usize>;

/// Is there an input in the box whose outputs meet every comparison of some disjunct?
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Query {
    /// The network.
    pub layers: Layers,
    /// The least and the greatest value of each input. Both count as inside.
    pub region: Vec<[Rational; 2]>,
    /// The unsafe condition. No disjunct is empty.
    pub disjuncts: Vec<Vec<Comparison>>,
    /// The problem's own box, once the inputs have been mapped onto the unit ball.
    original: Option<Vec<[f64; 2]>>,
}

impl Query {
    /// One query for each box of the problem, which is unsatisfiable if they all are. The outputs
    /// of their network are whatever the condition names, inputs and hidden values included.
    #[doc(hidden)]
    pub fn all(problem: &Problem) -> Result<Vec<Self>, Refusal> {
        let (graph, formula) = (problem.real_graph(), problem.formula());
        let mut parts = Vec::new();
        for case in problem.cases() {
            let mut sides = vec![[None, None]; case.region.len()];
            problem.narrow_to_bounds(case, &mut sides);
            let close = |(input, [lower, upper]): (usize, [Option<Rational>; 2])| {
                let lower = lower.or(exact::from_float(case.region[input].lower));
                let ends = lower.zip(upper.or(exact::from_float(case.region[input].upper)));
                let open = || Refusal::new(format!("it needs both bounds of X_{input}"));
                ends.map(<[_; 2]>::from).ok_or_else(open)
            };
            let region: Vec<_> =
                sides.into_iter().enumerate().map(close).collect::<Result<_, _>>()?;
            let pinned = |variable| {
                let [lower, upper] = &region[graph.input_position(variable)?];
                (lower == upper).then(|| lower.clone())
            };
            let whole = Conjunction::any(case.disjuncts.iter().cloned());
            let disjuncts = normal::disjuncts(formula, &whole, pinned)?;
            if !disjuncts.is_empty() {
                parts.push((region, disjuncts));
            }
        }
        let atoms = parts.iter().flat_map(|part| &part.1).flatten();
        let mut named: Vec<Variable> = atoms.flat_map(|atom| &atom.terms).map(|t| t.0).collect();
        // The outputs keep their numbers where they can.
        if named.iter().all(|own| graph.outputs().iter().any(|port| port.node == own.node))
            && let [only] = graph.outputs()
        {
            named = graph.elements(std::slice::from_ref(only)).collect();
        }
        named.extend(graph.elements(graph.inputs()).take(usize::from(named.is_empty())));
        named.sort_unstable();
        named.dedup();
        let are_outputs = graph.elements(graph.outputs()).eq(named.iter().copied());
        let layers = if are_outputs && graph.inputs().len() + graph.outputs().len() == 2 {
            Layers::of(graph)
        } else {
            let mut layers = Layers::computing(graph, &named);
            layers.record("the values that the property compares made its only output");
            layers
        };
        let place = |Atom { terms, constant, relation }: Atom| {
            let term = |(variable, factor)| (named.partition_point(|own| *own < variable), factor);
            Atom { terms: terms.into_iter().map(term).collect(), constant, relation }
        };
        let query = |(region, disjuncts): (_, Vec<Vec<Atom>>)| Self {
            layers: layers.clone(),
            region,
            disjuncts: disjuncts
                .into_iter()
                .map(|all| all.into_iter().map(place).collect())
                .collect(),
            original: None,
        };
        Ok(parts.into_iter().map(query).collect())
    }

    /// One query for each disjunct.
    pub fn conjunctions(&self) -> impl Iterator<Item = Self> + '_ {
        self.disjuncts.iter().map(|only| Self {
            layers: self.layers.clone(),
            region: self.region.clone(),
            disjuncts: vec![only.clone()],
            original: self.original.clone(),
        })
    }

    /// Fits the network to a tool. Outside the box, it may no longer be the same.
    pub fn fit(&mut self, accepts: &Accepts) -> Result<(), Refusal> {
        let floors: Vec<_> = self.enclosure().iter().map(|ends| ends[0]).collect();
        self.layers.fit_above(accepts, Some(&floors))
    }

    /// The box, rounded outwards.
    pub fn enclosure(&self) -> Vec<[f64; 2]> {
        self.region.iter().map(|[l, u]| [exact::enclose(l).0, exact::enclose(u).1]).collect()
    }

    /// The input of the original problem that an input of this query stands for.
    pub fn map_back(&self, mut point: Vec<f64>) -> Vec<f64> {
        for (x, [lower, upper]) in point.iter_mut().zip(self.original.iter().flatten()) {
            *x = lower + *x * (upper - lower);
        }
        point
    }
}
