//! The LP over a predicate. The simplex proposes multipliers, and their safe sum decides.
//!
//! The tableau is dense, so it is kept small: it has no column for a variable that no row
//! mentions, and a row enters only once a solution violates it. Each solve starts from the last.

use nnprove_core::{Budget, Interval};
use nnprove_lp::{Simplex, Status};

use crate::{Form, Origin, Pass, Predicate, Row, Sum};

/// A scaled row may be violated by this much before it enters the tableau.
const TOLERANCE: f64 = 1e-12;

/// A safe bound this far from the scaled optimum shows that the tableau has drifted.
const DRIFT: f64 = 1e-7;

/// With more columns than `FEW_COLUMNS`, each has a cost of at least this.
const NUDGE: f64 = 1e-11;
const FEW_COLUMNS: usize = 16;

/// The pivots between two looks at the budget.
const PIVOTS: usize = 48;

pub(crate) struct Solver {
    predicate: Predicate,
    /// A solve that outlasts it ends early, with a weaker bound.
    budget: Budget,
    /// The variable of each column. Columns run from -1 to 1, and one more holds the excess.
    columns: Vec<u32>,
    /// Divided by this, a row varies by at most 1 around a value of at most 1.
    scales: Vec<f64>,
    /// The rows that may be violated by the excess.
    soft: Vec<bool>,
    /// The rows in the tableau.
    entered: Vec<usize>,
    simplex: Simplex,
    sum: Sum,
    /// The last solution, with a value for every variable.
    pub point: Vec<f64>,
    /// For a proof: the rows that the last bound or refutation rests on, with their weights.
    pub used: Vec<(Origin, f64)>,
    is_for_proof: bool,
}

impl Solver {
    pub fn new(predicate: Predicate, budget: &Budget) -> Self {
        let Predicate { bounds, rows } = &predicate;
        let mut is_used = vec![false; bounds.len()];
        let point: Vec<f64> = bounds.iter().map(|side| side.middle()).collect();
        let scale = |row: &Row| {
            row.form.terms().iter().for_each(|term| is_used[term.0 as usize] = true);
            spread(&row.form, bounds).max(outer_value(row, &point).abs()).max(f64::MIN_POSITIVE)
        };
        let scales = rows.iter().map(scale).collect();
        let columns = (0..bounds.len() as u32).filter(|&v| is_used[v as usize]).collect();
        let (soft, simplex, sum) = (vec![false; rows.len()], Simplex::default(), Sum::default());
        let (budget, entered) = (budget.clone(), Vec::new());
        let mut solver = Self {
            predicate,
            budget,
            columns,
            scales,
            soft,
            entered,
            simplex,
            sum,
            point,
            used: Vec::new(),
            is_for_proof: false,
        };
        solver.restart();
        solver
    }

    /// It fills [`Self::used`] if the pass keeps a journal.
    pub fn for_pass(predicate: Predicate, pass: &Pass) -> Self {
        Self { is_for_proof: pass.journal.is_some(), ..Self::new(predicate, pass.budget) }
    }

    pub fn rows(&self) -> &[Row] {
        &self.predicate.rows
    }

    /// Chooses the rows for [`Self::least_excess`].
    pub fn soften(&mut self, mut is_soft: impl FnMut(usize, &Row) -> bool) {
        self.soft = self.rows().iter().enumerate().map(|(i, row)| is_soft(i, row)).collect();
        self.restart();
    }

    /// At or below the form wherever the predicate holds. It is infinite if that is nowhere.
    pub fn lower(&mut self, form: &Form) -> f64 {
        let is_warm = !self.entered.is_empty();
        let scale = spread(form, &self.predicate.bounds).max(f64::MIN_POSITIVE);
        let costs = self.scaled(form, scale, 0.0);
        let status = self.solve(costs);
        for &(variable, factor) in form.terms() {
            if self.columns.binary_search(&variable).is_err() {
                let side = self.predicate.bounds[variable as usize];
                self.point[variable as usize] = if factor > 0.0 { side.lower } else { side.upper };
            }
        }
        let bound = match status {
            Status::Infeasible if self.is_refuted() => return f64::INFINITY,
            Status::Infeasible => f64::NEG_INFINITY,
            _ => {
                self.sum.add(1.0, form);
                self.add_weighted_rows(scale)
            }
        };
        if is_warm
            && self.budget.check().is_ok()
            && form.at(&self.point) - bound > DRIFT * scale + form.offset.width()
        {
            self.restart();
            let (used, again) = (std::mem::take(&mut self.used), self.lower(form));
            if bound > again {
                self.used = used;
            }
            return bound.max(again);
        }
        bound
    }

    /// Minimises the largest scaled violation of a soft row, which is at least -1.
    /// `None` proves that the rows cannot all hold.
    pub fn least_excess(&mut self) -> Option<f64> {
        let mut costs = vec![0.0; self.columns.len()];
        costs.push(1.0);
        let excess = match self.solve(costs) {
            Status::Infeasible => 0.0,
            _ => self.simplex.value(self.columns.len()),
        };
        (excess < -DRIFT || !self.is_refuted()).then_some(excess)
    }

    /// The rows on which the last solution rests, and their multipliers.
    pub fn multipliers(&self) -> impl Iterator<Item = (usize, f64)> {
        let weigh =
            |(at, &row): (usize, &usize)| (row, self.simplex.multiplier(at) / self.scales[row]);
        self.entered.iter().enumerate().map(weigh).filter(|&(_, w)| w > 0.0 && w.is_finite())
    }

    fn is_refuted(&mut self) -> bool {
        self.add_weighted_rows(1.0) > 0.0
    }

    /// Finishes the sum with rows that are at most zero, and gives its least value on the box.
    fn add_weighted_rows(&mut self, scale: f64) -> f64 {
        let (mut sum, mut used) = (std::mem::take(&mut self.sum), std::mem::take(&mut self.used));
        used.clear();
        for (row, weight) in self.multipliers() {
            let (row, weight) = (&self.rows()[row], (weight * scale).min(f64::MAX));
            sum.add(weight, &row.form);
            used.extend(self.is_for_proof.then_some((row.origin, weight)));
        }
        let least = sum.finish(&self.predicate.bounds).range(&self.predicate.bounds).lower;
        (self.sum, self.used) = (sum, used);
        least
    }

    fn restart(&mut self) {
        self.entered.clear();
        let columns = self.columns.iter().map(|_| (Interval::new(-1.0, 1.0), 0.0));
        self.simplex.reset(columns.chain([(Interval::new(-1.0, 3.0), 0.0)]));
    }

    /// The form's coefficients on the columns, and last that of the excess.
    fn scaled(&self, form: &Form, scale: f64, excess: f64) -> Vec<f64> {
        let mut terms = form.terms().iter().peekable();
        let coefficient = |&variable: &u32| {
            while terms.next_if(|term| term.0 < variable).is_some() {}
            let factor = terms.next_if(|term| term.0 == variable).map_or(0.0, |term| term.1);
            factor * (0.5 * self.predicate.bounds[variable as usize].width()) / scale
        };
        self.columns.iter().map(coefficient).chain([excess]).collect()
    }

    fn pivot(&mut self) -> Status {
        let rounds = (0..2 + self.entered.len() / 8).take_while(|_| self.budget.check().is_ok());
        let mut statuses = rounds.map(|_| self.simplex.solve(PIVOTS));
        statuses.find(|&status| status != Status::Unfinished).unwrap_or(Status::Unfinished)
    }

    fn solve(&mut self, mut costs: Vec<f64>) -> Status {
        // Among many columns without a cost, every ratio test is a tie and the simplex stalls.
        if self.columns.len() > FEW_COLUMNS {
            let free =
                costs.iter_mut().take(self.columns.len()).zip(1..).filter(|pair| *pair.0 == 0.0);
            free.for_each(|(cost, n)| *cost = NUDGE * (1.0 + (f64::from(n) * 0.618_034).fract()));
        }
        self.simplex.set_costs(&costs);
        let centre: Vec<f64> = self.predicate.bounds.iter().map(|side| side.middle()).collect();
        self.point.clone_from(&centre);
        let mut is_out = vec![true; self.scales.len()];
        self.entered.iter().for_each(|&row| is_out[row] = false);
        loop {
            let status = self.pivot();
            for (column, variable) in self.columns.iter().map(|&v| v as usize).enumerate() {
                let side = self.predicate.bounds[variable];
                self.point[variable] = match self.simplex.value(column) {
                    1.0.. => side.upper,
                    value if value > -1.0 => side.middle() + 0.5 * value * side.width(),
                    _ => side.lower,
                };
            }
            let excess = self.simplex.value(self.columns.len());
            let violation = |row: usize| {
                let value = outer_value(&self.rows()[row], &self.point) / self.scales[row];
                (value - if self.soft[row] { excess } else { 0.0 }, row)
            };
            let waiting = (0..is_out.len()).filter(|&row| is_out[row]).map(violation);
            let mut violated: Vec<_> = waiting.filter(|pair| pair.0 > TOLERANCE).collect();
            if status != Status::Optimal || violated.is_empty() {
                return status;
            }
            violated.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
            for &(_, index) in violated.iter().take(2 + self.columns.len() / 8) {
                let (row, scale) = (&self.rows()[index], self.scales[index]);
                let limit = -outer_value(row, &centre) / scale;
                let scaled = self.scaled(&row.form, scale, -f64::from(self.soft[index]));
                self.simplex.add_row(scaled.into_iter(), limit);
                self.entered.push(index);
                is_out[index] = false;
            }
        }
    }
}

/// Roughly how far a form moves from its value at the centre.
fn spread(form: &Form, bounds: &[Interval]) -> f64 {
    form.terms().iter().map(|term| 0.5 * term.1.abs() * bounds[term.0 as usize].width()).sum()
}

/// Roughly the least that a row's left side can be at a point. An unknown one holds everywhere.
fn outer_value(row: &Row, point: &[f64]) -> f64 {
    let terms = row.form.terms().iter().map(|term| term.1 * point[term.0 as usize]);
    terms.sum::<f64>() + row.form.offset.lower.max(-crate::HUGE)
}
