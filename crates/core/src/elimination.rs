//! Decides exactly whether a few linear atoms can hold together, by Fourier-Motzkin elimination.
//!
//! It knows nothing of the network beyond a range for each variable. That settles what no rounded
//! bound can: contradictions with no room to spare, such as `a < b` and `b < a`.

use crate::{Atom, Interval, Rational, Relation, Variable, exact};

/// Elimination can square the number of atoms, so it gives up beyond this many.
const MOST_ATOMS: usize = 400;

/// Whether no values in their ranges satisfy all `atoms`. Of `bounds`, each on one variable,
/// those on a variable of `atoms` must hold too. False if that is too costly to decide.
pub(crate) fn is_contradictory<'a>(
    atoms: impl Iterator<Item = &'a Atom>,
    bounds: impl Iterator<Item = &'a Atom>,
    range: impl Fn(Variable) -> Interval,
) -> bool {
    let mut atoms: Vec<Atom> = atoms.take(MOST_ATOMS).cloned().collect();
    let mut variables: Vec<Variable> = atoms.iter().flat_map(|a| &a.terms).map(|t| t.0).collect();
    variables.sort_unstable();
    variables.dedup();
    atoms
        .extend(bounds.filter(|bound| variables.binary_search(&bound.terms[0].0).is_ok()).cloned());
    for &variable in &variables {
        let Interval { lower, upper } = range(variable);
        for (factor, constant) in [(Rational::NEG_ONE, lower), (Rational::ONE, -upper)] {
            let (terms, relation) = (vec![(variable, factor)], Relation::AtMost);
            atoms.extend(exact::from_float(constant).map(|constant| Atom {
                terms,
                constant,
                relation,
            }));
        }
    }
    for variable in variables {
        let factor = |atom: &Atom| atom.terms.iter().find(|t| t.0 == variable).map(|t| t.1.clone());
        let mentioning = atoms.extract_if(.., |atom| factor(atom).is_some());
        let (above, below): (Vec<_>, Vec<_>) = mentioning
            .map(|atom| (factor(&atom).unwrap_or_default(), atom))
            .partition(|(factor, _)| *factor > Rational::ZERO);
        if atoms.len() + above.len() * below.len() > MOST_ATOMS {
            return false;
        }
        for (up, first) in &above {
            atoms.extend(below.iter().map(|(down, second)| sum([(&-down, first), (up, second)])));
        }
        if atoms
            .extract_if(.., |atom| atom.terms.is_empty())
            .any(|atom| !atom.holds(|_| Rational::ZERO))
        {
            return true;
        }
    }
    false
}

/// The sum of two atoms with positive weights.
fn sum(parts: [(&Rational, &Atom); 2]) -> Atom {
    let mut sum = Atom { terms: Vec::new(), constant: Rational::ZERO, relation: Relation::AtMost };
    for (weight, atom) in parts {
        sum.terms.extend(atom.terms.iter().map(|(variable, factor)| (*variable, factor * weight)));
        sum.constant += &atom.constant * weight;
        if atom.relation.is_strict() {
            sum.relation = Relation::Below;
        }
    }
    sum.normalise();
    sum
}
