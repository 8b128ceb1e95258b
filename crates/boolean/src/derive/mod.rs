//! Derives the circuit of one case, by evaluating the graph on symbols.
//!
//! It accepts graphs in which every path from an input to an atom's output passes a Sign, with only
//! linear maps and maxima around the Signs. Neurons that the box decides become constants, and a
//! maximum before a Sign becomes an OR. A threshold is exact, or else both values stay possible.

mod compare;
mod sum;
mod symbols;

use std::cell::RefCell;

use nnprove_core::eval::Evaluation;
use nnprove_core::{
    Activation, Binary, Budget, Case, Conjunction, Interval, Node, NodeId, Op, Problem, Rational,
    exact,
};

use self::compare::Doubt;
use self::symbols::{Symbolic, Symbols, Value};
use crate::{Builder, Circuit, Literal};

/// The tensors that the disjuncts of `cases` name.
fn targets<'a>(problem: &Problem, cases: impl IntoIterator<Item = &'a Case>) -> Vec<NodeId> {
    let mut targets = Vec::new();
    for disjunct in cases.into_iter().flat_map(|case| &case.disjuncts) {
        disjunct.for_each_atom(&mut |id| {
            targets.extend(problem.formula().atom(id).terms.iter().map(|term| term.0.node));
            targets.dedup();
        });
    }
    targets.sort_unstable();
    targets.dedup();
    targets
}

/// Whether the problem has a Sign and nothing else that rules out a circuit at a glance.
pub fn is_binary(problem: &Problem) -> bool {
    if problem.is_float() {
        return false;
    }
    let graph = problem.real_graph();
    let is_jump = |op: &Op| matches!(op, Op::Activation(Activation::Jump(_)));
    // The last operand is the one that has a domain.
    let may_be_undefined = |node: &Node| {
        node.is_partial() && node.operands.last().is_some_and(|&id| graph.node(id).varies)
    };
    if !graph.nodes().iter().any(|node| node.varies && is_jump(&node.op))
        || graph.nodes().iter().any(may_be_undefined)
    {
        return false;
    }
    let uses = graph.uses(&targets(problem, problem.cases()));
    let mut needed = graph.nodes().iter().zip(uses).filter(|(node, uses)| node.varies && *uses > 0);
    needed.all(|(node, _)| match node.op {
        Op::Activation(function) => is_jump(&node.op) || function == Activation::Relu,
        Op::Binary(Binary::Mul) | Op::MatMul(_) => {
            node.operands.iter().any(|&operand| !graph.node(operand).varies)
        }
        Op::Softmax { .. } | Op::ArgMax { .. } => false,
        _ => true,
    })
}

/// The circuit of a bounded case of a problem that [`is_binary`]. `None` if it has none after all,
/// if that is too large, or if the budget runs out.
pub fn derive(problem: &Problem, case: &Case, budget: &Budget) -> Option<Circuit> {
    let grid = problem.grid();
    let sides = match grid {
        Some(step) => {
            case.region.iter().map(|&side| steps_within(side, step)).collect::<Option<_>>()?
        }
        None => case.region.clone(),
    };
    let mut symbols = Symbols::new(&case.region, sides, grid, budget);
    let inputs: Vec<_> = (0..case.region.len()).map(|input| symbols.input(input)).collect();
    let mut symbolic = Symbolic(RefCell::new(symbols));
    let values = problem.real_graph().evaluate(&mut symbolic, &inputs, &targets(problem, [case]));
    let mut symbols = symbolic.0.into_inner();
    let mut atoms = vec![None; problem.formula().atoms.len()];
    let mut condition =
        Condition { problem, values: &values, symbols: &mut symbols, atoms: &mut atoms };
    let targets = case.disjuncts.iter().map(|disjunct| condition.literal(disjunct));
    let mut targets = targets.collect::<Option<Vec<_>>>()?;
    if symbols.sides.iter().any(|side| side.lower > side.upper) {
        targets = vec![Builder::FALSE];
    }
    Some(symbols.builder.finish(&targets, symbols.sides, grid.map(exact::nearest)))
}

/// The numbers of steps that lie in `side`, unless they are too large to count in floats.
fn steps_within(side: Interval, step: &Rational) -> Option<Interval> {
    let [lower, upper] = [side.lower, side.upper].map(|end| Some(exact::from_float(end)? / step));
    let ends = [lower?.ceil(), upper?.floor()].map(|end| exact::nearest(&end.into()));
    Some(Interval::new(ends[0], ends[1])).filter(|_| ends.iter().all(|end| end.abs() < 1e9))
}

struct Condition<'c, 'a> {
    problem: &'c Problem,
    values: &'c Evaluation<Value>,
    symbols: &'c mut Symbols<'a>,
    atoms: &'c mut [Option<Literal>],
}

impl Condition<'_, '_> {
    /// A literal that holds wherever `conjunction` does.
    fn literal(&mut self, conjunction: &Conjunction) -> Option<Literal> {
        let mut parts = Vec::new();
        for &id in &conjunction.atoms {
            if self.atoms[id.index()].is_none() {
                let atom = self.problem.formula().atom(id);
                let negated = |factor: &Rational| Value::Constant(-Interval::enclosing(factor));
                let terms =
                    atom.terms.iter().map(|(v, factor)| (*self.values.get(*v), negated(factor)));
                let one = Value::Constant(Interval::point(1.0));
                let room = self.symbols.dot(terms.chain([(one, negated(&atom.constant))]));
                let holds =
                    self.symbols.is_positive(room, !atom.relation.is_strict(), Doubt::Says(true));
                self.atoms[id.index()] = holds;
            }
            parts.push(self.atoms[id.index()]?);
        }
        for choice in &conjunction.choices {
            let branches: Option<Vec<_>> =
                choice.iter().map(|branch| self.literal(branch)).collect();
            parts.push(self.symbols.builder.any(branches?));
        }
        Some(self.symbols.builder.all(parts))
    }
}
