//! Linear functions of the inputs that are at most zero wherever some atoms hold, in rationals.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use nnprove_core::{AtomId, Choice, Interval, Rational};

use crate::bound::Form;
use crate::{Checked, Linear, real, require};

pub(crate) type Side = [Rational; 2];

pub(crate) struct Cut {
    pub claim: Linear,
    /// The atoms that must hold for the function to be at most zero.
    pub premises: BTreeSet<AtomId>,
}

pub(crate) fn multiplier(value: f64) -> Checked<Rational> {
    require(value >= 0.0, "a multiplier is negative").and(real(value))
}

pub(crate) fn sides(region: &[Interval]) -> Checked<Vec<Side>> {
    region.iter().map(|side| Ok([real(side.lower)?, real(side.upper)?])).collect()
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
pub(crate) fn minimum(form: &Form, region: &[Side]) -> Rational {
    form.terms.iter().fold(form.constant.clone(), |sum, (input, coefficient)| {
        sum + coefficient * &region[*input][usize::from(*coefficient < Rational::ZERO)]
    })
}

/// What is left of a box after clipping it with each of `cuts` that `atoms` imply.
pub(crate) fn clipped(
    mut region: Vec<Side>,
    cuts: &[Arc<Cut>],
    atoms: &[AtomId],
) -> Checked<Option<Vec<Side>>> {
    for cut in cuts.iter().filter(|cut| cut.premises.iter().all(|own| atoms.contains(own))) {
        let function = sum([(Rational::ONE, &cut.claim)])?;
        let least = minimum(&function, &region);
        if least > Rational::ZERO {
            return Ok(None);
        }
        for (input, coefficient) in function.terms.iter().filter(|term| !term.1.is_zero()) {
            let ([lower, upper], reach) = (&mut region[*input], -&least / coefficient);
            if *coefficient > Rational::ZERO {
                *upper = (&*lower + reach).min(upper.clone());
            } else {
                *lower = (&*upper + reach).max(lower.clone());
            }
        }
    }
    Ok(Some(region))
}

/// Whether clipping leaves nothing, whichever branches the choices take.
pub(crate) fn refute(
    region: &[Side],
    cuts: &[Arc<Cut>],
    atoms: &[AtomId],
    choices: &[Choice],
) -> Checked<bool> {
    if clipped(region.to_vec(), cuts, atoms)?.is_none() {
        return Ok(true);
    }
    let Some((choice, rest)) = choices.split_first() else { return Ok(false) };
    // A choice that no cut knows of would only multiply the work.
    let mut matters = choice.is_empty();
    for branch in choice.iter() {
        branch.for_each_atom(&mut |atom| {
            matters |= cuts.iter().any(|cut| cut.premises.contains(&atom))
        });
    }
    if !matters {
        return refute(region, cuts, atoms, rest);
    }
    for branch in choice.iter() {
        let (atoms, choices) = ([atoms, &branch.atoms].concat(), [&branch.choices, rest].concat());
        if !refute(region, cuts, &atoms, &choices)? {
            return Ok(false);
        }
    }
    Ok(true)
}
