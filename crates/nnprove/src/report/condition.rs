//! A problem's condition in plain words, and in floats for drawing.

use std::collections::HashMap;
use std::fmt;

use nnprove_core::{Atom, AtomId, Conjunction, Graph, Interval, Variable, exact};

use crate::wording::{self, count, join, list};
use crate::{Problem, open_part};

/// The region and the unsafe condition, or the ball.
pub(crate) fn in_words(problem: &Problem) -> String {
    let inner = &problem.inner;
    let case = match (&problem.ball, inner.cases().first()) {
        (Some(ball), _) => return ball.words.clone(),
        (None, Some(case)) => case,
        (None, None) => return "The assertions contradict each other.".to_owned(),
    };
    let side = |(input, side): (usize, &Interval)| {
        let [lower, upper] = [side.lower, side.upper].map(wording::as_written);
        match lower == upper {
            true => format!("X_{input} = {lower}"),
            false => format!("X_{input} from {lower} to {upper}"),
        }
    };
    let sides = list(case.region.iter().enumerate().map(side));
    let region = match inner.cases().len() {
        1 => format!("The region has {sides}."),
        boxes => format!("The region is {}. The first has {sides}.", count(boxes, "box")),
    };
    if problem.origin.bare_region.is_some() {
        return region;
    }
    let name = |variable| open_part::name(inner.graph(), variable);
    let disjuncts =
        case.disjuncts.iter().map(|own| wording::condition(inner.formula(), own, &name, 0));
    let kind = if problem.origin.is_existential { "an example" } else { "unsafe" };
    let units = if problem.origin.units.is_some() { " These are the network's units." } else { "" };
    format!("{region}\nAn input there is {kind} if {}.{units}", join(disjuncts, ", or "))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coordinate {
    Input(usize),
    Output(usize),
}

impl fmt::Display for Coordinate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(position) => write!(f, "X_{position}"),
            Self::Output(position) => write!(f, "Y_{position}"),
        }
    }
}

/// It holds where the terms and the constant add up to at most zero.
pub(super) struct Inequality {
    pub terms: Vec<(Coordinate, f64)>,
    pub constant: f64,
}

impl Inequality {
    pub fn sum(&self, value: impl Fn(Coordinate) -> f64) -> f64 {
        self.terms.iter().map(|&(coordinate, factor)| factor * value(coordinate)).sum()
    }
}

/// A part of a problem's formula. An atom about a hidden tensor is left out, and counts as true.
pub(super) struct Condition {
    pub root: Conjunction,
    pub inequalities: HashMap<AtomId, Inequality>,
}

impl Condition {
    pub fn of(problem: &nnprove_core::Problem, root: Conjunction) -> Self {
        let (ports, mut inequalities) = (Ports::of(problem.graph()), HashMap::new());
        root.for_each_atom(&mut |id| {
            inequalities.extend(ports.inequality(problem.formula().atom(id)).map(|own| (id, own)));
        });
        Self { root, inequalities }
    }

    /// False only if it fails all over a box of inputs.
    pub fn may_hold(&self, side: impl Fn(usize) -> [f64; 2]) -> bool {
        let least = |&(coordinate, factor): &(Coordinate, f64)| match coordinate {
            Coordinate::Input(input) => factor * side(input)[usize::from(factor < 0.0)],
            Coordinate::Output(_) => f64::NEG_INFINITY,
        };
        let fails =
            |own: &Inequality| own.terms.iter().map(least).sum::<f64>() + own.constant > 0.0;
        self.root.holds(&mut |id| !self.inequalities.get(&id).is_some_and(fails))
    }
}

/// Finds a graph's variables among its inputs and outputs.
pub(super) struct Ports<'a> {
    graph: &'a Graph,
    outputs: HashMap<Variable, usize>,
}

impl<'a> Ports<'a> {
    pub fn of(graph: &'a Graph) -> Self {
        Self { graph, outputs: graph.elements(graph.outputs()).zip(0..).collect() }
    }

    pub fn coordinate(&self, variable: Variable) -> Option<Coordinate> {
        let output = || self.outputs.get(&variable).copied().map(Coordinate::Output);
        self.graph.input_position(variable).map(Coordinate::Input).or_else(output)
    }

    /// None for an atom about a hidden tensor.
    pub fn inequality(&self, atom: &Atom) -> Option<Inequality> {
        let terms = atom
            .terms
            .iter()
            .map(|(v, factor)| Some((self.coordinate(*v)?, exact::nearest(factor))));
        Some(Inequality {
            terms: terms.collect::<Option<_>>()?,
            constant: exact::nearest(&atom.constant),
        })
    }
}

/// The smallest box around a problem's region, unless that is empty.
pub(super) fn hull(problem: &nnprove_core::Problem) -> Option<Vec<Interval>> {
    let (first, others) = problem.cases().split_first()?;
    let widened = |(input, &side): (usize, &Interval)| {
        others.iter().fold(side, |side, case| side.hull(case.region[input]))
    };
    Some(first.region.iter().enumerate().map(widened).collect())
}

/// Outward rounding gives even a fixed input some width.
pub(super) fn is_free(side: Interval) -> bool {
    side.upper > side.lower.next_up()
}
