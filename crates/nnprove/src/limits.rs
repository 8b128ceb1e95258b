//! Bounds the inputs that a property leaves unbounded by the limits that the network's file gives.
//!
//! Only a comparison of one input with a number replaces a limit.

use nnprove_core::{Atom, AtomId, Case, Conjunction, Formula, Problem, Rational, Relation};

/// A formula with the limits that it lacked.
pub(crate) struct Limited {
    pub formula: Formula,
    /// The limits that all of its boxes lacked.
    pub common: Vec<AtomId>,
    /// An input that only some branches of a disjunction bound, where those are too many to part.
    /// It is given no limit there.
    pub doubtful: Option<usize>,
}

/// It is rebuilt from the cases, so it suits only a network whose outputs are not rewritten to logits.
pub(crate) fn apply(problem: &Problem, limits: &[[Rational; 2]]) -> Option<Limited> {
    let (graph, cases) = (problem.graph(), problem.cases());
    let side_of = |id: AtomId| match &problem.formula().atom(id).terms[..] {
        [(variable, factor)] => {
            Some(2 * graph.input_position(*variable)? + usize::from(*factor > Rational::ZERO))
        }
        _ => None,
    };
    let mut doubtful = None;
    let lacking = |case: &Case| {
        let mut lacks = vec![true; 2 * limits.len()];
        case.bounds.iter().filter_map(|&id| side_of(id)).for_each(|side| lacks[side] = false);
        for disjunct in &case.disjuncts {
            disjunct.for_each_atom(&mut |id| {
                let hidden = side_of(id).filter(|&side| std::mem::take(&mut lacks[side]));
                doubtful = doubtful.or(hidden.map(|side| side / 2));
            });
        }
        lacks
    };
    let lacks: Vec<_> = cases.iter().filter(|_| !limits.is_empty()).map(lacking).collect();
    if doubtful.is_none() && !lacks.iter().flatten().any(|&lacks| lacks) {
        return None;
    }
    let mut atoms = problem.formula().atoms.clone();
    let first = atoms.len();
    for (variable, ends) in graph.elements(graph.inputs()).zip(limits) {
        for (end, sign) in ends.iter().zip([Rational::NEG_ONE, Rational::ONE]) {
            atoms.push(Atom {
                constant: -(end * &sign),
                terms: vec![(variable, sign)],
                relation: Relation::AtMost,
            });
        }
    }
    let (sides, limit) = (0..2 * limits.len(), |side: usize| AtomId((first + side) as u32));
    let limited = cases.iter().zip(&lacks).map(|(case, lacks)| {
        let mut branch = Conjunction::any(case.disjuncts.iter().cloned());
        branch.atoms.extend(&case.bounds);
        branch.atoms.extend(sides.clone().filter(|&side| lacks[side]).map(limit));
        branch
    });
    let formula = Formula { atoms, root: Conjunction::any(limited) };
    let common = sides.filter(|&side| lacks.iter().all(|lacks| lacks[side])).map(limit).collect();
    Some(Limited { formula, common, doubtful })
}
