//! Linear functions of the inputs that are at most zero wherever some atoms hold, in rationals.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use nnprove_core::{AtomId, Choice, Interval, Rational, exact};

use crate::substitute::Form;
use crate::{Checked, Linear, real, require};

/// The most branches for one disjunct, and the deepest that they nest.
const MOST_BRANCHES: usize = 100_000;
const MOST_DEPTH: usize = 1000;

pub(crate) const NEGATIVE: &str = "a multiplier is negative";

pub(crate) struct Cut {
    pub claim: Linear,
    /// The atoms that must hold for the function to be at most zero.
    pub premises: BTreeSet<AtomId>,
}

pub(crate) fn multiplier(value: f64) -> Checked<Rational> {
    require(value >= 0.0, NEGATIVE).and(real(value))
}

/// The sum of functions, each times its weight. It names each input once.
pub(crate) fn sum<'a>(parts: impl IntoIterator<Item = (Rational, &'a Linear)>) -> Checked<Form> {
    let (mut constant, mut terms) = (Rational::ZERO, BTreeMap::<usize, Rational>::new());
    for (weight, function) in parts {
        constant += &weight * real(function.constant)?;
        for &(input, coefficient) in &function.terms {
            *terms.entry(input).or_default() += &weight * real(coefficient)?;
        }
    }
    Ok(Form { constant, terms: terms.into_iter().collect() })
}

/// The least value on a box of a form in the inputs alone.
pub(crate) fn minimum(form: &Form, region: &[Interval]) -> Checked<Rational> {
    form.terms.iter().try_fold(form.constant.clone(), |sum, (input, coefficient)| {
        let Interval { lower, upper } = region[*input];
        Ok(sum + coefficient * real(if *coefficient < Rational::ZERO { upper } else { lower })?)
    })
}

/// What is left of a box after clipping it with each of `cuts` that `atoms` imply. Each new end is
/// rounded outwards to a float, so that the numbers cannot grow.
pub(crate) fn clipped(
    region: &[Interval],
    cuts: &[Arc<Cut>],
    atoms: &[AtomId],
) -> Checked<Option<Vec<Interval>>> {
    let mut region = region.to_vec();
    for cut in cuts.iter().filter(|cut| cut.premises.iter().all(|own| atoms.contains(own))) {
        let function = sum([(Rational::ONE, &cut.claim)])?;
        let least = minimum(&function, &region)?;
        if least > Rational::ZERO {
            return Ok(None);
        }
        for (input, coefficient) in function.terms.iter().filter(|term| !term.1.is_zero()) {
            let (Interval { lower, upper }, reach) = (&mut region[*input], -&least / coefficient);
            if *coefficient > Rational::ZERO {
                *upper = upper.min(exact::enclose(&(real(*lower)? + reach)).1);
            } else {
                *lower = lower.max(exact::enclose(&(real(*upper)? + reach)).0);
            }
        }
    }
    Ok(Some(region))
}

/// Whether clipping leaves nothing, whichever branches the choices take.
pub(crate) fn refute(
    region: &[Interval],
    cuts: &[Arc<Cut>],
    atoms: &[AtomId],
    choices: &[Choice],
) -> Checked<bool> {
    let known: BTreeSet<_> = cuts.iter().flat_map(|cut| &cut.premises).collect();
    // A choice that no cut knows of would only multiply the work.
    let matters = |choice: &&Choice| {
        let mut matters = choice.is_empty();
        choice
            .iter()
            .for_each(|own| own.for_each_atom(&mut |atom| matters |= known.contains(&atom)));
        matters
    };
    let atoms: Vec<_> = atoms.iter().filter(|atom| known.contains(atom)).copied().collect();
    let mut open = vec![(atoms, choices.iter().rev().filter(matters).collect::<Vec<_>>(), 0)];
    for _ in 0..MOST_BRANCHES {
        let Some((atoms, mut choices, depth)) = open.pop() else { return Ok(true) };
        if clipped(region, cuts, &atoms)?.is_none() {
            continue;
        }
        let Some(choice) = choices.pop() else { return Ok(false) };
        require(depth < MOST_DEPTH, "the choices nest too deeply")?;
        open.extend(choice.iter().map(|branch| {
            let more = branch.choices.iter().rev().filter(matters);
            (
                [&atoms[..], &branch.atoms].concat(),
                choices.iter().copied().chain(more).collect(),
                depth + 1,
            )
        }));
    }
    Err("the choices have too many branches")
}
