//! Lets a constraint that rounds, such as `B[0] <= A[0] + 0.1` in float32, still bound the inputs.
//!
//! Its atom names a step, which the boxes of a problem know nothing about. So it gets a companion
//! that is linear in the inputs and is widened by the largest rounding error. The first implies the
//! second within the region, so the formula keeps its meaning.

use std::collections::BTreeMap;

use nnprove_core::{
    Atom, AtomId, Binary, Conjunction, ElementType, Formula, Interval, Rational, Relation, cases,
    exact,
};
use rustc_hash::FxHashMap;

use super::floats::before_rounding;
use super::steps::{Operand, Steps};
use super::ties::Ties;
use crate::vnnlib::term::Term as Linear;

/// An error can be bounded only once its operands are. Each pass goes one constraint further.
const PASSES: usize = 8;

/// Adds the companions to the table. Returns for each atom that has one which it is.
pub(super) fn add(
    atoms: &mut Vec<Atom<u32>>,
    premise: &Conjunction,
    steps: &Steps,
    ties: &Ties,
) -> FxHashMap<AtomId, AtomId> {
    let slots = |atom: &Atom<u32>| atom.terms.iter().map(|term| term.0).collect::<Vec<_>>();
    let rounds = |id: &AtomId| {
        let slots = slots(&atoms[id.index()]);
        slots.iter().any(|&slot| slot >= steps.first)
            && slots.iter().all(|&slot| steps.is_about_inputs(slot))
    };
    let mut companions = FxHashMap::default();
    if steps.all.is_empty() {
        return companions;
    }
    let mut open: Vec<_> = (0..atoms.len() as u32).map(AtomId).filter(rounds).collect();
    for _ in 0..PASSES {
        let before = open.len();
        let Some(ranges) = (before > 0)
            .then(|| ranges(atoms, &accompanied(premise, &companions), steps, ties))
            .flatten()
        else {
            break;
        };
        open.retain(|&id| {
            let Some(wider) = widened(&atoms[id.index()], &ranges, steps, ties) else {
                return true;
            };
            companions.insert(id, AtomId(atoms.len() as u32));
            atoms.push(wider);
            false
        });
        if open.len() == before {
            break;
        }
    }
    companions
}

/// The conjunction with each companion beside its atom.
pub(super) fn accompanied(
    own: &Conjunction,
    companions: &FxHashMap<AtomId, AtomId>,
) -> Conjunction {
    let more = own.atoms.iter().filter_map(|id| companions.get(id));
    let choices =
        own.choices.iter().map(|c| c.iter().map(|b| accompanied(b, companions)).collect());
    Conjunction {
        atoms: own.atoms.iter().chain(more).copied().collect(),
        choices: choices.collect(),
    }
}

/// For each step, a range that holds its result at every solution. `None` if there is no solution.
fn ranges(
    atoms: &[Atom<u32>],
    premise: &Conjunction,
    steps: &Steps,
    ties: &Ties,
) -> Option<Vec<Interval>> {
    let position = |slot| ties.free.binary_search(&slot).ok();
    let is_linear = |id: AtomId| atoms[id.index()].terms.iter().all(|t| position(t.0).is_some());
    let linear = Formula { atoms: atoms.to_vec(), root: premise.keeping(&is_linear) };
    let boxes = cases::split(&linear, &vec![ElementType::F64; ties.free.len()], position);
    let hull = |a: Vec<Interval>, b: Vec<_>| a.iter().zip(b).map(|(a, b)| a.hull(b)).collect();
    let region = boxes.into_iter().map(|case| case.region).reduce(hull)?;

    let mut ranges: Vec<Interval> = Vec::new();
    for step in &steps.all {
        let range = |slot: u32| match slot.checked_sub(steps.first) {
            Some(earlier) => ranges[earlier as usize],
            None => position(ties.leader(slot)).map_or(Interval::ALL, |input| region[input]),
        };
        let (left, right) = match step.right {
            Operand::Slot(slot) => (range(step.left), range(slot)),
            Operand::Number(number) => (range(step.left), Interval::point(number)),
        };
        let Interval { lower, upper } = match step.op {
            _ if !left.is_bounded() || !right.is_bounded() => Interval::ALL,
            Binary::Add => left + right,
            Binary::Sub => left - right,
            _ => left * right,
        };
        ranges.push(Interval::new(step.of.round_down(lower), step.of.round_up(upper)));
    }
    Some(ranges)
}

/// The atom with each step replaced by its exact value and its error, if all are linear and bounded.
fn widened(atom: &Atom<u32>, ranges: &[Interval], steps: &Steps, ties: &Ties) -> Option<Atom<u32>> {
    let (mut terms, mut constant) =
        (BTreeMap::from_iter(atom.terms.clone()), atom.constant.clone());
    while let Some(last) = terms.last_entry().filter(|last| *last.key() >= steps.first) {
        let (slot, factor) = last.remove_entry();
        let step = steps.get(slot)?;
        // The gap above the largest result is at least twice any of their errors.
        let largest = ranges[(slot - steps.first) as usize].magnitude();
        let gap = exact::from_float(step.of.round_up(largest.next_up()) - largest)?;
        let error = gap * &factor * factor.signum();
        let sum = before_rounding(step)?.times(&factor);
        let sum = sum.compared_with(Linear::number(error), Relation::AtMost);
        constant += sum.constant;
        for (operand, factor) in sum.terms {
            *terms.entry(ties.leader(operand)).or_insert(Rational::ZERO) += factor;
        }
    }
    let terms = terms.into_iter().filter(|term| !term.1.is_zero()).collect();
    Some(Atom { terms, constant, relation: Relation::AtMost })
}
