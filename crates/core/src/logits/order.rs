//! The comparisons that pass unchanged through Softmax or an increasing function.

use crate::{Atom, Graph, Op, Rational, Variable, exact};

/// An equivalent atom about the arguments of the operations that make the variables of `atom`.
pub(super) fn on_arguments(graph: &Graph, atom: &Atom) -> Option<Atom> {
    let (first, factor) = atom.terms.first()?;
    let node = graph.node(first.node);
    let variables = || atom.terms.iter().map(|term| term.0);
    let argument = |v: Variable| Variable { node: graph.node(v.node).operands[0], ..v };
    let is_balanced = atom.terms.iter().fold(Rational::ZERO, |sum, term| sum + &term.1).is_zero();
    let is_difference = is_balanced && atom.terms.len() == 2 && atom.constant.is_zero();
    let threshold = (atom.terms.len() == 1).then(|| -&atom.constant / factor);
    let moved = |constant: Rational| {
        let terms = atom.terms.iter().map(|(v, factor)| (argument(*v), factor.clone())).collect();
        Atom { terms, constant, relation: atom.relation }
    };
    match node.op {
        Op::Softmax { log } => {
            let row = |v: Variable| (v.node, v.element as usize / node.row_length());
            if !log && node.row_length() == 2 && threshold == exact::from_float(0.5) {
                let mut atom = moved(Rational::ZERO);
                atom.terms
                    .push((argument(Variable { element: first.element ^ 1, ..*first }), -factor));
                return Some(atom);
            }
            // The logarithm is the score less one number for the whole row, which cancels.
            let passes = if log { is_balanced } else { is_difference };
            (passes && variables().all(|v| row(v) == row(*first)))
                .then(|| moved(atom.constant.clone()))
        }
        Op::Activation(function) if function.is_strictly_increasing() => {
            let is_same =
                |v: Variable| matches!(graph.node(v.node).op, Op::Activation(f) if f == function);
            if is_difference && variables().all(is_same) {
                return Some(moved(Rational::ZERO));
            }
            (threshold? == function.exact(&Rational::ZERO)?).then(|| moved(Rational::ZERO))
        }
        _ => None,
    }
}
