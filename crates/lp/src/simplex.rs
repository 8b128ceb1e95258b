//! A bounded dual simplex on a dense tableau.
//!
//! Every column starts at the bound that its cost prefers, so the basis is always dual feasible
//! and there is no first phase. Adding a row keeps it so, and the next solve goes on from there.
//! The tolerances suit rows and bounds that the caller has scaled to about 1.

use nnprove_core::Interval;

const FEASIBILITY_TOLERANCE: f64 = 1e-13;
const SMALLEST_PIVOT: f64 = 1e-11;

/// From this many columns on, a pivot uses the widest vectors that the CPU has.
const WIDE: usize = 32;

/// How a solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The point is optimal, and the multipliers are its duals.
    Optimal,
    /// The multipliers weigh the rows into one that no point of the box satisfies.
    Infeasible,
    /// The pivots ran out. The multipliers still give a lower bound.
    Unfinished,
}

/// Minimises `cost · x` over a box, subject to rows `a · x <= limit`.
#[derive(Clone, Debug, Default)]
pub struct Simplex {
    /// The columns, then the rows' left sides.
    variables: Vec<Variable>,
    /// Each row expresses one basic variable in the non-basic ones.
    tableau: Vec<f64>,
    reduced_costs: Vec<f64>,
    basic: Vec<usize>,
    non_basic: Vec<usize>,
    /// For each row, a value that its left side cannot reach, for when it needs a lower bound.
    floors: Vec<f64>,
    /// The row that showed infeasibility, and the direction in which it could not move.
    ray: Option<(usize, f64)>,
    pivot_row: Vec<f64>,
    /// Ratios and positions of the variables that could enter.
    candidates: Vec<(f64, usize)>,
}

#[derive(Clone, Copy, Debug)]
struct Variable {
    bounds: Interval,
    value: f64,
    is_basic: bool,
    /// Its place in `basic` or in `non_basic`.
    position: usize,
}

impl Simplex {
    /// Starts a new problem from each column's bounds and cost, and keeps the memory.
    /// The bound that a cost prefers must be finite; a cost of zero prefers the lower one.
    pub fn reset(&mut self, columns: impl Iterator<Item = (Interval, f64)>) {
        self.variables.clear();
        self.tableau.clear();
        self.reduced_costs.clear();
        self.basic.clear();
        self.floors.clear();
        self.non_basic.clear();
        for (position, (bounds, cost)) in columns.enumerate() {
            let value = if cost >= 0.0 { bounds.lower } else { bounds.upper };
            self.variables.push(Variable { bounds, value, is_basic: false, position });
            self.reduced_costs.push(cost);
            self.non_basic.push(position);
        }
    }

    /// Adds the row `coefficients · x <= limit`.
    pub fn add_row(&mut self, coefficients: impl Iterator<Item = f64>, limit: f64) {
        let (width, start) = (self.non_basic.len(), self.tableau.len());
        self.tableau.resize(start + width, 0.0);
        let (earlier, row) = self.tableau.split_at_mut(start);
        let (mut value, mut floor) = (0.0, limit.min(0.0) - 1.0);
        for (coefficient, variable) in coefficients.zip(&self.variables[..width]) {
            value += coefficient * variable.value;
            floor -= coefficient.abs() * variable.bounds.magnitude();
            if variable.is_basic {
                add_multiple(row, coefficient, &earlier[variable.position * width..][..width]);
            } else {
                row[variable.position] += coefficient;
            }
        }
        let bounds = Interval::new(f64::NEG_INFINITY, limit);
        self.floors.push(floor);
        self.basic.push(self.variables.len());
        self.variables.push(Variable {
            bounds,
            value,
            is_basic: true,
            position: self.basic.len() - 1,
        });
    }

    /// Changes the columns' costs and keeps the basis. Every column must be bounded.
    pub fn set_costs(&mut self, costs: &[f64]) {
        let width = self.non_basic.len();
        self.reduced_costs.fill(0.0);
        for (&cost, variable) in costs.iter().zip(&self.variables[..width]) {
            if variable.is_basic {
                let row = &self.tableau[variable.position * width..][..width];
                add_multiple(&mut self.reduced_costs, cost, row);
            } else {
                self.reduced_costs[variable.position] += cost;
            }
        }
        // Each variable moves to the bound that it now prefers, which restores dual feasibility.
        for column in 0..width {
            let (index, cost) = (self.non_basic[column], self.reduced_costs[column]);
            if index >= width && cost > 0.0 {
                self.variables[index].bounds.lower = self.floors[index - width];
            }
            let Variable { bounds, value, .. } = self.variables[index];
            let preferred = if cost > 0.0 { bounds.lower } else { bounds.upper };
            if cost != 0.0 && preferred != value {
                self.move_to(column, preferred);
            }
        }
    }

    /// Pivots until the problem is solved, at most `pivots` times.
    pub fn solve(&mut self, pivots: usize) -> Status {
        self.ray = None;
        for _ in 0..pivots {
            let Some((row, direction, distance)) = self.most_infeasible() else {
                return Status::Optimal;
            };
            let Some(column) = self.entering(row, direction, distance) else {
                self.ray = Some((row, direction));
                return Status::Infeasible;
            };
            self.pivot(row, column, direction);
        }
        Status::Unfinished
    }

    /// A column's value at the current point.
    #[inline]
    pub fn value(&self, column: usize) -> f64 {
        self.variables[column].value
    }

    /// A row's multiplier, which is never negative and never NaN.
    #[inline]
    pub fn multiplier(&self, row: usize) -> f64 {
        let width = self.non_basic.len();
        let variable = self.variables[width + row];
        let multiplier = match (self.ray, variable.is_basic) {
            (None, true) => 0.0,
            (None, false) => -self.reduced_costs[variable.position],
            (Some((ray, _)), true) => f64::from(variable.position == ray),
            (Some((ray, direction)), false) => {
                direction * self.tableau[ray * width + variable.position]
            }
        };
        multiplier.max(0.0)
    }

    /// The row furthest outside its bounds, the direction back, and the distance.
    fn most_infeasible(&self) -> Option<(usize, f64, f64)> {
        let (mut worst, mut distance) = (None, FEASIBILITY_TOLERANCE);
        for (row, &index) in self.basic.iter().enumerate() {
            let Variable { bounds, value, .. } = self.variables[index];
            for (direction, excess) in [(1.0, bounds.lower - value), (-1.0, value - bounds.upper)] {
                if excess > distance {
                    (worst, distance) = (Some((row, direction, excess)), excess);
                }
            }
        }
        worst
    }

    /// The long-step ratio test. Variables that cannot repair the row alone flip to their other
    /// bound, in order of ratio, and the first that can enters.
    fn entering(&mut self, row: usize, direction: f64, mut distance: f64) -> Option<usize> {
        let width = self.non_basic.len();
        self.candidates.clear();
        for (column, &index) in self.non_basic.iter().enumerate() {
            let Variable { bounds, value, .. } = self.variables[index];
            let gain = direction * self.tableau[row * width + column];
            let can_move = if gain > 0.0 { value < bounds.upper } else { value > bounds.lower };
            if can_move && gain.abs() > SMALLEST_PIVOT {
                self.candidates.push(((self.reduced_costs[column] / gain).abs(), column));
            }
        }
        let gain = |column: usize| self.tableau[row * width + column].abs();
        // Among equal ratios the small pivots come first, so that they flip instead of entering.
        self.candidates
            .sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(gain(a.1).total_cmp(&gain(b.1))));
        let flips = self.candidates.iter().position(|&(_, column)| {
            distance -= gain(column) * self.variables[self.non_basic[column]].bounds.width();
            distance <= FEASIBILITY_TOLERANCE
        })?;
        for flip in 0..flips {
            let column = self.candidates[flip].1;
            let Variable { bounds, value, .. } = self.variables[self.non_basic[column]];
            self.move_to(column, if value == bounds.lower { bounds.upper } else { bounds.lower });
        }
        Some(self.candidates[flips].1)
    }

    /// Moves a non-basic variable, and the basic ones with it.
    fn move_to(&mut self, column: usize, value: f64) {
        let step =
            value - std::mem::replace(&mut self.variables[self.non_basic[column]].value, value);
        for (row, &index) in self.tableau.chunks_exact(self.non_basic.len()).zip(&self.basic) {
            self.variables[index].value += step * row[column];
        }
    }

    fn pivot(&mut self, row: usize, column: usize, direction: f64) {
        let (width, leaving, entering) =
            (self.non_basic.len(), self.basic[row], self.non_basic[column]);
        let inverse = 1.0 / self.tableau[row * width + column];
        let Variable { bounds, value, .. } = self.variables[leaving];
        let target = if direction > 0.0 { bounds.lower } else { bounds.upper };
        self.move_to(column, self.variables[entering].value + (target - value) * inverse);

        self.pivot_row.clear();
        self.pivot_row
            .extend(self.tableau[row * width..][..width].iter().map(|entry| -entry * inverse));
        self.pivot_row[column] = inverse;
        let Self { tableau, reduced_costs, pivot_row, .. } = self;
        let rows = tableau.chunks_exact_mut(width).chain([&mut reduced_costs[..]]);
        match width < WIDE {
            true => eliminate(rows, column, pivot_row),
            false => pulp::Arch::new().dispatch(
                #[inline(always)]
                || eliminate(rows, column, pivot_row),
            ),
        }
        self.tableau[row * width..][..width].copy_from_slice(&self.pivot_row);

        (self.basic[row], self.non_basic[column]) = (entering, leaving);
        self.variables[leaving] =
            Variable { bounds, value: target, is_basic: false, position: column };
        self.variables[entering].is_basic = true;
        self.variables[entering].position = row;
    }
}

#[inline(always)]
fn eliminate<'a>(rows: impl Iterator<Item = &'a mut [f64]>, column: usize, pivot_row: &[f64]) {
    for row in rows {
        let factor = std::mem::take(&mut row[column]);
        if factor != 0.0 {
            add_multiple(row, factor, pivot_row);
        }
    }
}

#[inline(always)]
fn add_multiple(sum: &mut [f64], factor: f64, row: &[f64]) {
    if factor != 0.0 {
        for (sum, entry) in sum.iter_mut().zip(row) {
            *sum += factor * entry;
        }
    }
}

#[cfg(test)]
mod tests {
    use microlp::{ComparisonOp, OptimizationDirection, Problem};

    use super::*;
    use crate::safe;

    #[test]
    fn warm_solves_agree_with_another_solver_and_their_duals_prove_it() {
        let mut rng = fastrand::Rng::with_seed(6);
        let (mut simplex, mut infeasible, mut optimal) = (Simplex::default(), 0, 0);
        for round in 0..600 {
            let width = rng.usize(1..9);
            // Every other round draws from a coarse grid, which makes degenerate vertices.
            let mut draw =
                || if round % 2 == 0 { rng.f64() * 2.0 - 1.0 } else { f64::from(rng.i8(-2..=2)) };
            let region: Vec<_> = (0..width).map(|_| Interval::new(-1.0, draw().abs())).collect();
            let mut functions: Vec<Vec<f64>> =
                vec![(0..=width).map(|i| draw() * i.min(1) as f64).collect()];
            let columns = region.iter().copied().zip(functions[0][1..].to_vec());
            simplex.reset(columns.clone());
            let mut oracle = Problem::new(OptimizationDirection::Minimize);
            let names: Vec<_> =
                columns.map(|(b, cost)| oracle.add_var(cost, (b.lower, b.upper))).collect();
            for _ in 0..10 {
                let row: Vec<f64> = (0..=width).map(|_| draw()).collect();
                simplex.add_row(row[1..].iter().copied(), -row[0]);
                let terms: Vec<_> = names.iter().copied().zip(row[1..].iter().copied()).collect();
                oracle.add_constraint(&terms[..], ComparisonOp::Le, -row[0]);
                functions.push(row);

                let status = simplex.solve(200);
                let weights = (0..functions.len() - 1).map(|row| simplex.multiplier(row));
                let weights = [f64::from(status == Status::Optimal)].into_iter().chain(weights);
                let mut sum = vec![0.0; width + 1];
                safe::combine(weights.zip(functions.iter().map(|f| &f[..])), &region, &mut sum);
                let bound = safe::minimum(&sum, &region);
                let Ok(solution) = oracle.solve() else {
                    assert!(status == Status::Infeasible && bound > 0.0, "round {round}");
                    infeasible += 1;
                    break;
                };
                let best = solution.into_solution().unwrap().objective();
                let reached: f64 = (0..width).map(|i| functions[0][i + 1] * simplex.value(i)).sum();
                assert_eq!(status, Status::Optimal, "round {round}");
                assert!(
                    (reached - best).abs() < 1e-7 && (bound - best).abs() < 1e-7,
                    "round {round}"
                );
                optimal += 1;
            }
        }
        assert!(infeasible > 100 && optimal > 1000, "{infeasible} infeasible, {optimal} optimal");
    }

    #[test]
    fn new_costs_give_the_optimum_of_a_fresh_start() {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut draw = |count| (0..count).map(|_| rng.f64() * 2.0 - 1.0).collect::<Vec<_>>();
        for width in (1..8).cycle().take(200) {
            let rows: Vec<_> = (0..8).map(|_| draw(width + 1)).collect();
            let start = |costs: &[f64]| {
                let mut simplex = Simplex::default();
                simplex.reset(costs.iter().map(|&cost| (Interval::new(-1.0, 1.0), cost)));
                rows.iter().for_each(|row| simplex.add_row(row[1..].iter().copied(), row[0].abs()));
                simplex
            };
            let mut warm = start(&draw(width));
            for _ in 0..6 {
                let costs = draw(width);
                let optimum = |simplex: &mut Simplex| {
                    assert_eq!(simplex.solve(200), Status::Optimal);
                    (0..width).map(|i| costs[i] * simplex.value(i)).sum::<f64>()
                };
                warm.set_costs(&costs);
                assert!((optimum(&mut warm) - optimum(&mut start(&costs))).abs() < 1e-9);
            }
        }
    }
}
