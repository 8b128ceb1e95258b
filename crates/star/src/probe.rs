//! Asks the approximate star whether the goal can be met, and where a split would help most.

use crate::condition::nearest_branch;
use crate::neuron::Neuron;
use crate::solver::Solver;
use crate::{Condition, Entry, Lost, OpenStar, Pass, Row, Split};

/// A layer of more undecided steps than this is too wide to enumerate.
const FEW: usize = 40;

/// A step this close to one of its levels has taken it.
const WHOLE: f64 = 1e-5;

/// The point of the approximate star that meets the goal best.
#[derive(Clone, Debug)]
pub struct Probe {
    /// A value for each variable.
    pub point: Vec<f64>,
    /// From -1 to about 0: how far the goal is from being refuted, for its size.
    pub excess: f64,
    /// For each variable, how much the rows that rest on the point weigh it.
    influence: Vec<f64>,
}

impl OpenStar {
    /// Solves the LP of the approximate star, which may prove it empty.
    pub fn probe(&self, pass: Pass) -> Result<Probe, Lost> {
        self.probe_rows(pass, |_| true)
    }

    /// Behind a wide layer of steps, solves the far smaller LP in which that layer is free of the
    /// inputs. Gives a split if its point is not even that of the discrete layers.
    pub fn glance(&self, pass: Pass) -> Result<Option<(Probe, Split)>, Lost> {
        let first = self.neurons.iter().filter(|n| n.is_within(self.inputs));
        if first.count() <= FEW || !self.neurons.iter().all(Neuron::is_two_valued) {
            return Ok(None);
        }
        let is_later = |row: &Row| row.form.terms().iter().all(|t| t.0 as usize >= self.inputs);
        let probe = self.probe_rows(pass, is_later)?;
        let fraction = |neuron: &Neuron| {
            let (side, y) =
                (self.bounds[neuron.variable as usize], probe.point[neuron.variable as usize]);
            Some((y - side.lower).min(side.upper - y)).filter(|&part| part > WHOLE * side.width())
        };
        let weigh = |n: &Neuron| Some(fraction(n)? * probe.influence[n.variable as usize].abs());
        let split = (self.missed_choice(&probe, |row| row.is_goal))
            .or_else(|| self.highest(|n| weigh(n).filter(|_| !n.is_within(self.inputs))))
            .or_else(|| self.missed_choice(&probe, is_later))
            .or_else(|| self.highest(|n| weigh(n).filter(|&score| score > 0.0)));
        Ok(split.map(|split| (probe, split)))
    }

    /// The choice that the probe misses most, among those with a row that `counts`.
    pub fn missed_choice(&self, probe: &Probe, counts: impl Fn(&Row) -> bool) -> Option<Split> {
        let is_counted = |choice: &[Condition]| {
            let mut found = false;
            choice.iter().for_each(|branch| branch.for_each_row(&mut |row| found |= counts(row)));
            found
        };
        let choices = self.condition.choices.iter().enumerate().filter(|pair| is_counted(pair.1));
        let misses = choices.map(|(index, choice)| (index, nearest_branch(choice, &probe.point).1));
        let worst = misses.filter(|miss| miss.1 > 1e-9).max_by(|a, b| a.1.total_cmp(&b.1));
        worst.map(|miss| Split::Choice(miss.0))
    }

    /// The split that promises most, unless the star is exact.
    ///
    /// Splitting on the inputs tightens every later neuron, so that comes first. Only where that
    /// layer is too wide to enumerate may a later step be fixed before it.
    pub fn best_split(&self, probe: &Probe) -> Option<Split> {
        let is_wide = self.neurons.iter().filter(|n| n.is_within(self.inputs)).count() > FEW;
        let score = |neuron: &Neuron| {
            let variable = neuron.variable as usize;
            let value = neuron.function.value(neuron.leader_at(&probe.point).1);
            let stake = (probe.point[variable] - value).abs() + 0.1 * self.bounds[variable].width();
            let is_eligible = neuron.is_within(self.inputs) || is_wide && neuron.function.is_step();
            is_eligible.then(|| probe.influence[variable].abs() * stake)
        };
        (self.missed_choice(probe, |row| row.is_goal))
            .or_else(|| self.highest(score))
            .or_else(|| self.missed_choice(probe, |_| true))
            .or_else(|| self.next_split())
    }

    /// The first of the neurons with the highest score.
    fn highest(&self, score: impl Fn(&Neuron) -> Option<f64>) -> Option<Split> {
        let scores = self.neurons.iter().enumerate().filter_map(|(i, n)| Some((i, score(n)?)));
        scores.rev().max_by(|a, b| a.1.total_cmp(&b.1)).map(|best| Split::Neuron(best.0))
    }

    fn probe_rows(&self, pass: Pass, is_kept: impl Fn(&Row) -> bool) -> Result<Probe, Lost> {
        let mut predicate = self.predicate();
        let facets: usize = self.neurons.iter().map(|neuron| neuron.facets.len()).sum();
        let own = &predicate.rows[..predicate.rows.len() - facets];
        let own = own.iter().filter(|row| is_kept(row)).count();
        predicate.rows.retain(is_kept);
        let has_goal = predicate.rows.iter().any(|row| row.is_goal);
        let mut solver = Solver::for_pass(predicate, &pass);
        solver.soften(|index, row| if has_goal { row.is_goal } else { index < own });
        let Some(excess) = solver.least_excess() else {
            pass.note(|| Entry::Empty(solver.used));
            return Err(Lost::Empty);
        };
        pass.budget.check()?;
        let mut influence = vec![0.0; self.bounds.len()];
        for (index, weight) in solver.multipliers() {
            let terms = solver.rows()[index].form.terms();
            // A facet ends with its own neuron.
            for term in &terms[..terms.len().saturating_sub(usize::from(index >= own))] {
                influence[term.0 as usize] += weight * term.1;
            }
        }
        Ok(Probe { point: solver.point, excess, influence })
    }
}
