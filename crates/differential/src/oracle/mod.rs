//! What is true of a question, found without any engine.
//!
//! Piecewise-linear networks are enumerated and evaluated from their plain data, with nothing of
//! the product but its numbers. Others are only evaluated at points, by the arithmetic of `core`.

mod cells;
mod polytope;

use std::cell::OnceCell;
use std::sync::Arc;

use nnprove_core::{Graph, Port, Rational, Witness, exact};
use nnprove_testing::random::real;
use nnprove_testing::truth::{Ends, Truth};

pub use self::cells::Cells;
use crate::model::Model;
use crate::question::{Clause, Comparison, Question};

/// Knows about one model.
pub struct Oracle {
    model: Model,
    graph: Arc<Graph>,
    cells: OnceCell<Option<Cells>>,
}

impl Oracle {
    pub fn new(model: &Model) -> Self {
        Self { model: model.clone(), graph: Arc::new(model.graph()), cells: OnceCell::new() }
    }

    pub fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    /// All linear cells, or all points of the grid, if they can be listed.
    pub fn cells(&self) -> Option<&Cells> {
        let Model { sides, grid, networks, .. } = &self.model;
        let list = || match grid {
            _ if !self.model.is_piecewise_linear() => None,
            Some(step) => Cells::of_points(&grid_points(sides, step)).through(networks),
            None => Cells::of_box(sides)?.through(networks),
        };
        self.cells.get_or_init(list).as_ref()
    }

    /// Encloses each tensor at a point, unless that overflows. Only a piecewise-linear model takes
    /// a point that is not made of floats.
    pub fn values(&self, point: &[Rational]) -> Option<Vec<Vec<Ends>>> {
        if self.model.is_piecewise_linear() {
            let cell = Cells::of_points(&[vec![point.to_vec()]]).through(&self.model.networks)?;
            return Some(cell.values().iter().map(|tensor| points(tensor)).collect());
        }
        let floats: Vec<_> = point.iter().map(exact::nearest).collect();
        floats.iter().zip(point).all(|(&float, x)| real(float) == *x).then_some(())?;
        let truth = Truth::at(&self.graph, &floats);
        let tensor = |port: &Port| {
            self.graph.elements(std::slice::from_ref(port)).map(|own| truth.ends(own)).collect()
        };
        self.graph.inputs().iter().chain(self.graph.outputs()).map(tensor).collect()
    }

    /// Whether the question has a solution over the reals, if that can be told.
    pub(crate) fn is_satisfiable(&self, question: &Question) -> Option<bool> {
        let is_met = |probe: &Vec<_>| self.holds_at(question, probe) == Some(true);
        match question.probes.iter().any(is_met) {
            true => Some(true),
            false => self.cells().map(|cells| cells.meet(&question.clauses)),
        }
    }

    /// Whether a witness keeps all that `sat` promises, unless enclosures are too wide to tell.
    pub(crate) fn is_witness(&self, question: &Question, witness: &Witness) -> Option<bool> {
        let (of, point) = (self.model.element_type, witness.real_inputs());
        // On a grid, and where a range holds no float, the model gets a neighbour of the real point.
        let are_typed = point.iter().zip(witness.inputs()).all(|(x, &(float, _))| {
            let (below, above) = exact::enclose(x);
            float == of.round_down(below) || float == of.round_up(above)
        });
        let mut floats = witness.inputs().iter().chain(witness.outputs()).map(|own| real(own.0));
        let tensors: Vec<Vec<_>> =
            self.model.sizes().iter().map(|&size| floats.by_ref().take(size).collect()).collect();
        // A bound on an input is judged at the real point, even in floats.
        let holds_in_floats = tensors[0] != point
            || decide(&question.clauses, &Vec::from_iter(tensors.iter().map(|own| points(own))))?;
        if are_typed && holds_in_floats { self.holds_at(question, &point) } else { Some(false) }
    }

    fn holds_at(&self, question: &Question, point: &[Rational]) -> Option<bool> {
        let is_admitted = |(x, [lower, upper]): (&Rational, &[Rational; 2])| {
            lower <= x && x <= upper && self.model.grid.iter().all(|step| (x / step).is_int())
        };
        match point.iter().zip(&self.model.sides).all(is_admitted) {
            true => decide(&question.clauses, &self.values(point)?),
            false => Some(false),
        }
    }
}

fn points(values: &[Rational]) -> Vec<Ends> {
    values.iter().map(|value| [value.clone(), value.clone()]).collect()
}

/// Each point of the grid, as the only tensor so far.
fn grid_points(sides: &[[Rational; 2]], step: &Rational) -> Vec<Vec<Vec<Rational>>> {
    let all = sides.iter().fold(vec![Vec::new()], |starts: Vec<Vec<Rational>>, [lower, upper]| {
        let axis = std::iter::successors(Some(lower.clone()), |x| Some(x + step));
        let longer =
            |x: Rational| starts.iter().map(move |start| [start, &[x.clone()][..]].concat());
        axis.take_while(|x| x <= upper).flat_map(longer).collect()
    });
    all.into_iter().map(|point| vec![point]).collect()
}

/// Whether the clauses hold for all values in these enclosures, or for none.
fn decide(clauses: &[Clause], tensors: &[Vec<Ends>]) -> Option<bool> {
    let [possibly, surely] = [false, true].map(|at_worst| {
        let holds = |Comparison { terms, limit, is_strict }: &Comparison| {
            let side = terms.iter().fold(Rational::ZERO, |sum, (of, weight)| {
                let end = usize::from(at_worst == (*weight > Rational::ZERO));
                sum + weight * &tensors[of.tensor][of.index][end]
            });
            side < *limit || side == *limit && !is_strict
        };
        clauses.iter().all(|clause| clause.iter().any(|branch| branch.iter().all(holds)))
    });
    (possibly == surely).then_some(surely)
}
