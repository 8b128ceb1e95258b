//! Computed values that cancel out of a formula. In floats, `y - y` is zero only if `y` is finite.

use serde::{Deserialize, Serialize};

use crate::{AtomId, Formula, Graph, Interval, Op, Variable, cases};

/// What normalising a formula in floats has taken for granted.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cancelled {
    /// The values that were taken to be finite.
    pub values: Vec<Variable>,
    /// The floats on which the formula might hold if they are not. The cases need not cover these,
    /// since an atom that cancels can leave its box without a case.
    pub boxes: Vec<Vec<Interval>>,
}

impl Cancelled {
    /// Normalises the atoms, and returns what dropped out of those that the root uses.
    pub(crate) fn from_normalising(formula: &mut Formula, graph: &Graph) -> Self {
        let is_computed =
            |own: Variable| !matches!(graph.node(own.node).op, Op::Input | Op::Constant(_));
        let mut lost: Vec<Vec<Variable>> = Vec::new();
        for atom in &mut formula.atoms {
            atom.normalise_keeping(is_computed);
            let zeros = atom.terms.extract_if(.., |term| term.1.is_zero());
            lost.push(zeros.map(|term| term.0).collect());
        }
        if lost.iter().all(Vec::is_empty) {
            return Self::default();
        }
        let mut values = Vec::new();
        formula.root.for_each_atom(&mut |id| values.extend(&lost[id.index()]));
        if values.is_empty() {
            return Self::default();
        }
        values.sort_unstable();
        values.dedup();
        let root = formula.root.keeping(&|id: AtomId| lost[id.index()].is_empty());
        let cases = cases::split_floats(&Formula { atoms: formula.atoms.clone(), root }, graph);
        Self { values, boxes: cases.into_iter().map(|case| case.representable).collect() }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.values.extend(&other.values);
        self.boxes.extend_from_slice(&other.boxes);
    }
}
