//! Rows, and disjunctions of rows that have not been split yet.

use nnprove_core::{AtomId, Conjunction, Interval};

use crate::{Row, Sum};

/// Holds when all its rows do, and one branch of each choice.
#[derive(Clone, Debug, Default)]
pub struct Condition {
    /// The constraints.
    pub rows: Vec<Row>,
    /// The disjunctions.
    pub choices: Vec<Vec<Condition>>,
}

/// What is known about a row.
pub(crate) enum Judged {
    True,
    False,
    Open(Row),
}

impl Condition {
    /// A part of a formula, given the row of each atom.
    pub fn of(conjunction: &Conjunction, row: &impl Fn(AtomId) -> Row) -> Self {
        let choices = conjunction.choices.iter();
        Self {
            rows: conjunction.atoms.iter().map(|&id| row(id)).collect(),
            choices: choices.map(|all| all.iter().map(|b| Self::of(b, row)).collect()).collect(),
        }
    }

    /// Holds when one of the rows does.
    pub(crate) fn any(rows: impl Iterator<Item = Row>) -> Self {
        let branches: Vec<_> =
            rows.map(|row| Self { rows: vec![row], ..Self::default() }).collect();
        match <[Self; 1]>::try_from(branches) {
            Ok([only]) => only,
            Err(branches) => Self { rows: Vec::new(), choices: vec![branches] },
        }
    }

    /// Conjoins `other`.
    pub fn and(&mut self, other: Self) {
        self.rows.extend(other.rows);
        self.choices.extend(other.choices);
    }

    /// What is left of it once each row is judged. `None` if it is false.
    pub(crate) fn reduced(&self, judge: &mut impl FnMut(&Row) -> Judged) -> Option<Self> {
        let mut left = Self::default();
        for row in &self.rows {
            match judge(row) {
                Judged::True => {}
                Judged::False => return None,
                Judged::Open(row) => left.rows.push(row),
            }
        }
        for choice in &self.choices {
            let mut branches: Vec<_> = choice.iter().filter_map(|b| b.reduced(judge)).collect();
            if branches.len() <= 1 {
                left.and(branches.pop()?);
            } else if !branches.iter().any(|b| b.rows.is_empty() && b.choices.is_empty()) {
                left.choices.push(branches);
            }
        }
        Some(left)
    }

    /// Roughly by how much a point misses it. At or below zero it may hold.
    pub fn excess_at(&self, point: &[f64]) -> f64 {
        let rows = self.rows.iter().map(|row| row.form.at(point) - 0.5 * row.form.offset.width());
        let choices = self.choices.iter().map(|choice| nearest_branch(choice, point).1);
        rows.chain(choices).fold(f64::NEG_INFINITY, f64::max)
    }

    /// Calls `visit` on each row, at any depth.
    pub(crate) fn for_each_row(&self, visit: &mut impl FnMut(&Row)) {
        self.rows.iter().for_each(&mut *visit);
        self.choices.iter().flatten().for_each(|branch| branch.for_each_row(visit));
    }
}

/// The position of the branch that a point misses least, and by how much.
pub(crate) fn nearest_branch(choice: &[Condition], point: &[f64]) -> (usize, f64) {
    let excesses = choice.iter().map(|branch| branch.excess_at(point)).enumerate();
    excesses.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((0, f64::INFINITY))
}

/// A row that holds wherever a choice does. Scaled by its greatest value, the first row of each
/// branch is at most 1, and one of them is at most 0.
pub(crate) fn implied_row(choice: &[Condition], bounds: &[Interval], sum: &mut Sum) -> Option<Row> {
    let scaled = choice.iter().map(|branch| {
        let form = &branch.rows.first()?.form;
        let weight = (1.0 / form.range(bounds).upper).next_down();
        (weight > 0.0 && weight < crate::HUGE).then_some((weight, form))
    });
    for (weight, form) in scaled.collect::<Option<Vec<_>>>()? {
        sum.add(weight, form);
    }
    Some(Row::new(sum.shift(Interval::point(1.0 - choice.len() as f64)).finish(bounds), false))
}
