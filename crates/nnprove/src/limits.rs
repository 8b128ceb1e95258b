//! Bounds the inputs that a property leaves unbounded by the limits that the network's file gives.

use nnprove_core::{Atom, AtomId, Case, Conjunction, Formula, Problem, Rational, Relation};

/// The formula with those limits, and the ones that all of its boxes lacked, if any lacked one.
///
/// It is rebuilt from the cases, so it suits only a network whose outputs are not rewritten to logits.
pub(crate) fn apply(problem: &Problem, limits: &[[Rational; 2]]) -> Option<(Formula, Vec<AtomId>)> {
    let lacks = |case: &Case, input: usize, side: usize| {
        [case.region[input].lower, case.region[input].upper][side].is_infinite()
    };
    let (graph, cases) = (problem.graph(), problem.cases());
    let (mut atoms, mut added, mut common) = (None, Vec::new(), Vec::new());
    for (input, (variable, ends)) in graph.elements(graph.inputs()).zip(limits).enumerate() {
        for (side, sign) in [Rational::NEG_ONE, Rational::ONE].into_iter().enumerate() {
            if cases.iter().any(|case| lacks(case, input, side)) {
                let atoms = atoms.get_or_insert_with(|| problem.formula().atoms.clone());
                let id = AtomId(atoms.len() as u32);
                atoms.push(Atom {
                    constant: -(&ends[side] * &sign),
                    terms: vec![(variable, sign)],
                    relation: Relation::AtMost,
                });
                added.push((input, side, id));
                common.extend(cases.iter().all(|case| lacks(case, input, side)).then_some(id));
            }
        }
    }
    let limited = cases.iter().map(|case| {
        let mut branch = Conjunction::any(case.disjuncts.iter().cloned());
        branch.atoms.extend(&case.bounds);
        branch.atoms.extend(added.iter().filter(|own| lacks(case, own.0, own.1)).map(|own| own.2));
        branch
    });
    Some((Formula { atoms: atoms?, root: Conjunction::any(limited) }, common))
}
