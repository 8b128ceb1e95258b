//! Counts literals in unary. Entry `k` of a count holds exactly when at least `k` of them do.

use super::cnf::{Cnf, FALSE, Lit, TRUE};

/// The entries `0..=top` by a sequential counter (Sinz, 2005).
pub(super) fn counter(cnf: &mut Cnf, literals: &[Lit], top: usize) -> Vec<Lit> {
    let mut count = vec![FALSE; top + 1];
    count[0] = TRUE;
    for &literal in literals {
        for k in (1..=top).rev() {
            count[k] = cnf.step(literal, count[k], count[k - 1]);
        }
    }
    count
}

/// The entries `0..=top` by a totalizer (Bailleux and Boufkhad, 2003).
pub(super) fn totalizer(cnf: &mut Cnf, literals: &[Lit], top: usize) -> Vec<Lit> {
    if literals.len() < 2 {
        return counter(cnf, literals, top);
    }
    let (first, second) = literals.split_at(literals.len() / 2);
    let (left, right) = (totalizer(cnf, first, top), totalizer(cnf, second, top));
    let mut count = vec![TRUE];
    count.extend((1..=top).map(|k| if k <= literals.len() { cnf.fresh() } else { FALSE }));
    for a in 0..=first.len().min(top) {
        for b in 0..=second.len().min(top - a) {
            cnf.add(&[-left[a], -right[b], count[a + b]]);
            if a + b < top {
                cnf.add(&[left[a + 1], right[b + 1], -count[a + b + 1]]);
            }
        }
    }
    count
}
