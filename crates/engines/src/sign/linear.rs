//! Decides by an LP whether some point of the box gives a few sensors their values.
//!
//! A tie goes to exact rationals, and on a grid it branches until the point is whole.

use nnprove_boolean::{Circuit, Literal, Sensor};
use nnprove_core::{Budget, Interval, Rational, exact};
use nnprove_lp::exact::{Row, Solution};
use nnprove_lp::{Minimax, safe};

/// A larger tableau is not attempted.
const MOST_CELLS: usize = 1 << 21;

/// A margin below this share of a sensor's reach is a tie.
const TIE: f64 = 1e-9;

pub(super) enum Found {
    /// The point was set to the best one, which may fall short.
    Point,
    /// No point has all of these.
    Conflict(Vec<Literal>),
}

/// How far a point is on the right side of a literal's limit.
pub(super) fn room(sensor: &Sensor, literal: Literal, point: &[f64]) -> f64 {
    let sum: f64 = sensor.terms.iter().map(|&(input, weight)| weight * point[input as usize]).sum();
    if literal.value() { sum - sensor.on_from } else { sensor.off_until - sum }
}

pub(super) fn is_strict(sensor: &Sensor, literal: Literal) -> bool {
    sensor.tie == Some(!literal.value())
}

/// The constraints of some literals, over the inputs that they read.
pub(super) struct System<'a> {
    circuit: &'a Circuit,
    budget: &'a Budget,
    literals: &'a [Literal],
    inputs: Vec<u32>,
    /// For each literal a function that must be at most zero, scaled exactly to a reach near 1.
    functions: Vec<Vec<f64>>,
    pub work: u64,
}

impl<'a> System<'a> {
    pub fn new(circuit: &'a Circuit, budget: &'a Budget, literals: &'a [Literal]) -> Option<Self> {
        let sensors = literals.iter().map(|literal| &circuit.sensors[literal.variable()]);
        let mut inputs: Vec<u32> =
            sensors.clone().flat_map(|s| &s.terms).map(|term| term.0).collect();
        inputs.sort_unstable();
        inputs.dedup();
        (inputs.len() * literals.len() <= MOST_CELLS).then_some(())?;
        let functions = sensors.zip(literals).map(|(sensor, literal)| {
            let reach: f64 =
                sensor.terms.iter().map(|t| t.1.abs() * circuit.sides[t.0 as usize].width()).sum();
            let (side, limit) =
                if literal.value() { (-1.0, sensor.on_from) } else { (1.0, sensor.off_until) };
            let scale = side * 2f64.powi(-(reach.clamp(1e-20, 1e20).log2() as i32));
            let mut function = vec![0.0; 1 + inputs.len()];
            let placed =
                sensor.terms.iter().map(|t| (1 + inputs.partition_point(|&i| i < t.0), t.1));
            for (place, number) in placed.chain([(0, -limit)]) {
                function[place] =
                    Some(number * scale).filter(|x| x.is_normal() || number == 0.0)?;
            }
            Some(function)
        });
        let functions = functions.collect::<Option<_>>()?;
        Some(Self { circuit, budget, literals, inputs, functions, work: 0 })
    }

    /// Sets the inputs of `point` that the literals read. On a grid it may branch `branches` times.
    pub fn solve(&mut self, point: &mut [f64], mut branches: usize) -> Found {
        let whole: Vec<_> =
            self.inputs.iter().map(|&input| self.circuit.sides[input as usize]).collect();
        let (mut open, mut blamed, mut own) =
            (vec![whole], vec![false; self.literals.len()], Vec::new());
        while let Some(region) = open.pop() {
            if let Some(rows) = self.refute(&region, &mut own) {
                rows.into_iter().for_each(|row| blamed[row] = true);
                continue;
            }
            let is_grid = self.circuit.step.is_some();
            self.inputs
                .iter()
                .zip(&own)
                .for_each(|(&i, x)| point[i as usize] = if is_grid { x.round() } else { *x });
            let Some(column) = self.fractional(point, &own).filter(|_| is_grid && branches > 0)
            else {
                return Found::Point;
            };
            branches -= 1;
            let mut halves = [region.clone(), region];
            (halves[0][column].upper, halves[1][column].lower) =
                (own[column].floor(), own[column].ceil());
            open.extend(halves);
        }
        Found::Conflict(
            self.literals.iter().zip(blamed).filter(|pair| pair.1).map(|pair| *pair.0).collect(),
        )
    }

    /// The column whose rounding costs most in a literal that the rounded `point` breaks.
    fn fractional(&self, point: &[f64], unrounded: &[f64]) -> Option<usize> {
        let is_broken = |&literal: &Literal| {
            room(&self.circuit.sensors[literal.variable()], literal, point) < 0.0
        };
        let function = &self.functions[self.literals.iter().position(is_broken)?];
        let cost =
            |column: usize| function[1 + column] * (unrounded[column].round() - unrounded[column]);
        (0..unrounded.len())
            .filter(|&column| cost(column) > 0.0)
            .max_by(|&a, &b| cost(a).total_cmp(&cost(b)))
    }

    /// Rows that contradict each other in `region`. Failing that, it sets the point with the most room.
    fn refute(&mut self, region: &[Interval], point: &mut Vec<f64>) -> Option<Vec<usize>> {
        let (mut lp, mut multipliers, mut sum) =
            (Minimax::default(), Vec::new(), vec![0.0; 1 + region.len()]);
        let mut is_tied = vec![false; self.functions.len()];
        loop {
            lp.reset(region, self.functions.iter().map(|function| &function[..]));
            self.functions
                .iter()
                .zip(&is_tied)
                .for_each(|(function, &tied)| lp.add(function, f64::from(!tied)));
            self.work += 3000
                + (self.functions.len() * region.len() * (20 + self.functions.len() / 3)) as u64;
            if !lp.pivot_while(|| self.budget.check().is_ok()) && self.budget.check().is_err() {
                *point = region.iter().map(|side| side.lower).collect();
                return None;
            }
            lp.solve(point, &mut multipliers);
            safe::combine(
                multipliers.iter().map(|&(row, weight)| (weight, &self.functions[row][..])),
                region,
                &mut sum,
            );
            let (bound, mut rows) = (
                safe::minimum(&sum, region),
                Vec::from_iter(multipliers.iter().map(|part| part.0)),
            );
            if bound > 0.0 {
                return Some(rows);
            }
            if bound < -TIE || rows.iter().all(|&row| is_tied[row]) {
                return None;
            }
            // These rows have no room. Either they contradict each other, or they must stay tied.
            rows.iter().for_each(|&row| is_tied[row] = true);
            rows = (0..is_tied.len()).filter(|&row| is_tied[row]).collect();
            if let Solution::Infeasible(found) = self.solve_exactly(&rows, region) {
                return Some(found.into_iter().filter_map(|at| rows.get(at).copied()).collect());
            }
        }
    }

    fn solve_exactly(&mut self, rows: &[usize], region: &[Interval]) -> Solution {
        let real = |x: f64| exact::from_float(x).expect("sensors and sides are finite");
        let row = |&row: &usize| {
            let (function, literal) = (&self.functions[row], self.literals[row]);
            let terms = function[1..].iter().enumerate().filter(|term| *term.1 != 0.0);
            let strict = is_strict(&self.circuit.sensors[literal.variable()], literal);
            Row {
                terms: terms.map(|(j, &x)| (j, real(x))).collect(),
                constant: real(function[0]),
                strict,
            }
        };
        let mut all: Vec<Row> = rows.iter().map(row).collect();
        for column in
            (0..region.len()).filter(|&j| rows.iter().any(|&row| self.functions[row][1 + j] != 0.0))
        {
            for (factor, end) in
                [(Rational::NEG_ONE, region[column].lower), (Rational::ONE, -region[column].upper)]
            {
                all.push(Row { terms: vec![(column, factor)], constant: real(end), strict: false });
            }
        }
        let (step_work, mut spent) = (50 * (all.len() * (rows.len() + 10)) as u64, 0);
        let solution = nnprove_lp::exact::solve(region.len(), &all, || {
            spent += step_work;
            spent < 200 * crate::run::MILLISECOND && self.budget.check().is_ok()
        });
        self.work += spent;
        solution
    }
}
