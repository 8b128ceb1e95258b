//! Refutes disjuncts from their atoms alone, knowing only a range for each variable.
//!
//! That settles contradictions with no room to spare, such as `a < b` and `b < a`, for a network of
//! any size and kind.

use std::collections::BTreeMap;

use nnprove_core::{Atom, AtomId, Case, Conjunction, Interval, Problem, Rational, Variable, exact};
use nnprove_lp::exact::{Row, Solution, solve};

/// Further atoms of a disjunct are left out, and its simplex gets this many steps.
const MOST_ATOMS: usize = 100;
const MOST_STEPS: usize = 100;

/// For each disjunct of `case`, whether its atoms contradict each other or plain intervals on the
/// graph. Those are loose, but they take unbounded inputs, and they keep exact zeros exact. They
/// show nothing if a function may leave its domain, or a float overflow.
pub(crate) fn intervals_refute(problem: &Problem, case: &Case) -> Vec<bool> {
    let Some(ranges) = problem.enclose(&case.region) else {
        return vec![false; case.disjuncts.len()];
    };
    // In floats the box is exact, and the nearest float may stand for a bound that it breaks.
    let bounds = if problem.is_float() { &[] } else { &case.bounds[..] };
    let (range, atom) =
        (|variable| *ranges.get(variable), |id: &AtomId| problem.formula().atom(*id));
    let is_refuted = |disjunct: &Conjunction| {
        !disjunct.holds(&mut |id| atom(&id).decide(range) != Some(false))
            || is_contradictory(disjunct.atoms.iter().map(atom), bounds.iter().map(atom), range)
    };
    case.disjuncts.iter().map(is_refuted).collect()
}

/// Of `bounds`, each on one variable, those on a variable of `atoms` must hold too.
fn is_contradictory<'a>(
    atoms: impl Iterator<Item = &'a Atom>,
    bounds: impl Iterator<Item = &'a Atom>,
    range: impl Fn(Variable) -> Interval,
) -> bool {
    let mut atoms: Vec<_> = atoms.take(MOST_ATOMS).collect();
    let mut columns = BTreeMap::new();
    for term in atoms.iter().flat_map(|atom| &atom.terms) {
        let next = columns.len();
        columns.entry(term.0).or_insert(next);
    }
    atoms.extend(bounds.filter(|bound| columns.contains_key(&bound.terms[0].0)));
    let row = |atom: &Atom| Row {
        terms: atom.terms.iter().map(|(variable, c)| (columns[variable], c.clone())).collect(),
        constant: atom.constant.clone(),
        strict: atom.relation.is_strict(),
    };
    let mut rows: Vec<_> = atoms.into_iter().map(row).collect();
    for (&variable, &column) in &columns {
        let Interval { lower, upper } = range(variable);
        for (factor, constant) in [(Rational::NEG_ONE, lower), (Rational::ONE, -upper)] {
            let terms = vec![(column, factor)];
            rows.extend(exact::from_float(constant).map(|constant| Row {
                terms,
                constant,
                strict: false,
            }));
        }
    }
    let mut steps = 0..MOST_STEPS;
    matches!(solve(columns.len(), &rows, || steps.next().is_some()), Solution::Infeasible(_))
}
