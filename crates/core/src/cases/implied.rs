//! Bounds for inputs that the formula limits only through linear constraints or disjunctions.

use super::Case;
use crate::{Atom, Conjunction, Formula, Interval};

/// Each pass carries a bound one constraint further.
const PASSES: usize = 16;

/// Gives unbounded inputs the bounds that the disjuncts imply. False if no input is left.
pub(super) fn tighten<V: Copy>(
    case: &mut Case,
    formula: &Formula<V>,
    position: &impl Fn(V) -> Option<usize>,
) -> bool {
    for _ in 0..PASSES {
        let open = |region: &[Interval]| -> usize {
            let ends = region.iter().flat_map(|range| [range.lower, range.upper]);
            ends.filter(|end| end.is_infinite()).count()
        };
        let before = open(&case.region);
        if before == 0 {
            break;
        }
        let Some(region) = hull(&case.disjuncts, &case.region, formula, position) else {
            return false;
        };
        case.region = region;
        if open(&case.region) == before {
            break;
        }
    }
    true
}

/// A box around the solutions of all `branches` in `region`, or `None` if there are none.
fn hull<V: Copy>(
    branches: &[Conjunction],
    region: &[Interval],
    formula: &Formula<V>,
    position: &impl Fn(V) -> Option<usize>,
) -> Option<Vec<Interval>> {
    let narrowed = branches.iter().filter_map(|branch| {
        let mut region = region.to_vec();
        branch.atoms.iter().for_each(|&id| narrow(&mut region, formula.atom(id), position));
        for choice in &branch.choices {
            region = hull(choice, &region, formula, position)?;
        }
        region.iter().all(|range| range.lower <= range.upper).then_some(region)
    });
    narrowed.reduce(|a, b| a.iter().zip(b).map(|(a, b)| a.hull(b)).collect())
}

/// Solves an atom over inputs alone for each of its variables in turn.
fn narrow<V: Copy>(
    region: &mut [Interval],
    atom: &Atom<V>,
    position: &impl Fn(V) -> Option<usize>,
) {
    let terms = atom.terms.iter().map(|(v, c)| Some((position(*v)?, Interval::enclosing(c))));
    let Some(terms) = terms.collect::<Option<Vec<_>>>() else { return };
    for &(input, factor) in &terms {
        let others = terms.iter().filter(|term| term.0 != input);
        let start = Interval::enclosing(&atom.constant);
        let rest = others.fold(start, |sum, &(other, factor)| sum + region[other] * factor);
        let product = Interval::new(f64::NEG_INFINITY, -rest.lower);
        let is_unit = factor.lower == factor.upper && factor.lower.abs() == 1.0;
        let allowed = if is_unit { product * factor } else { product / factor };
        region[input] = region[input].intersect(allowed);
        if region[input].lower > region[input].upper {
            return;
        }
    }
}
