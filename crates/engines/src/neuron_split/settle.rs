//! Hands a leaf that the search cannot close to exact arithmetic.

use nnprove_bounds::Split;
use nnprove_core::{Atom, Binary, Conjunction, Op, Rational, Reason, Relation, Variable, exact};

use super::root::Root;
use super::subproblem::Subproblem;
use crate::exact::{Effort, Leaf, Settled};
use crate::run::{MILLISECOND, Meter, Run};

/// A search tries whole disjuncts after this much work, times the square of the number of neurons.
const PATIENCE: u64 = MILLISECOND / 10;

/// A tie along a face lies in very many leaves, so the whole disjunct is tried once.
fn whole<'a>(run: &Run, meter: &Meter, root: &'a Root, disjunct: u32) -> &'a Settled {
    root.settled[disjunct as usize].get_or_init(|| {
        match run.intervals_refute(root.case, disjunct) {
            true => Settled::Refuted,
            false => run.settle_whole(root.case, disjunct, Effort::Early, meter.work()),
        }
    })
}

/// What is known of a whole disjunct. Splitting the factors of a product never reaches a leaf at a
/// tie, so a search that is long for the size of its network asks without one.
pub(super) fn of_disjunct<'a>(
    run: &Run,
    meter: &Meter,
    root: &'a Root,
    disjunct: u32,
) -> &'a Settled {
    let neurons = run.network.nonlinear_count() as u64;
    if meter.work() / PATIENCE > neurons * neurons && !run.findings.has_witness() {
        return whole(run, meter, root, disjunct);
    }
    root.settled[disjunct as usize].get().unwrap_or(&Settled::Open)
}

/// Why a leaf that is open for `reason` stays open, if it does.
pub(super) fn settle(
    run: &Run,
    meter: &Meter,
    root: &Root,
    leaf: &Subproblem,
    reason: Reason,
) -> Option<Reason> {
    let (case, disjunct, on_grid) = (root.case, leaf.disjunct, run.problem.grid().is_some());

    if run.findings.has_witness() {
        return Some(reason);
    }
    if *whole(run, meter, root, disjunct) == Settled::Refuted {
        return None;
    }
    let atoms = leaf.atoms.iter().map(|atom| atom.0).collect();
    let condition = &Conjunction { atoms, choices: leaf.choices.clone() };
    let splits: Vec<_> = leaf.splits.iter().flat_map(|split| as_atoms(run, root, split)).collect();
    let region = &run.problem.cases()[case].region;
    let effort = if on_grid || run.findings.has_real_only() { Effort::Early } else { Effort::Last };
    match run.settle(Leaf { case, condition, region, splits: &splits }, effort, meter.work()) {
        Settled::Refuted => None,
        Settled::Open if on_grid && matches!(reason, Reason::Tie(_)) => {
            meter.leave_part_open(Reason::OffGrid, case, disjunct, region);
            Some(Reason::OffGrid)
        }
        _ => Some(reason),
    }
}

/// A split in terms of the graph. One that has no such terms is dropped, which only widens a leaf.
fn as_atoms(run: &Run, root: &Root, split: &Split) -> Vec<Atom> {
    let (graph, neuron) =
        (run.problem.real_graph(), run.network.source_of_name(root.plan.name(split)));
    let node = graph.node(neuron.node);
    let argument = match (&node.op, &node.operands[..]) {
        (Op::Activation(_), &[z]) => vec![(z, 1)],
        // The analysis graph takes the excess of the first operand that varies.
        (Op::Binary(Binary::Max), &[a, b]) if graph.node(a).varies => vec![(a, 1), (b, -1)],
        (Op::Binary(Binary::Max), &[a, b]) => vec![(a, -1), (b, 1)],
        _ => return Vec::new(),
    };
    let atom = |(&end, side): (&f32, i32)| {
        let term = |&(node, sign)| (Variable { node, ..neuron }, Rational::from(side * sign));
        let constant = exact::from_float(end.into())? * Rational::from(-side);
        Some(Atom {
            terms: argument.iter().map(term).collect(),
            constant,
            relation: Relation::AtMost,
        })
    };
    split.range.iter().zip([-1, 1]).filter_map(atom).collect()
}
