//! A circuit: sensors that compare linear functions of the inputs, then integer threshold gates.

use std::ops::Not;

use nnprove_core::Interval;

/// A variable or its negation. The sensors are the first variables, and the gates follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Literal(u32);

impl Literal {
    /// The literal that holds when `variable` has `value`.
    #[inline]
    pub const fn new(variable: usize, value: bool) -> Self {
        Self(2 * variable as u32 + !value as u32)
    }

    /// Its variable.
    #[inline]
    pub fn variable(self) -> usize {
        self.0 as usize / 2
    }

    /// The value of its variable for which it holds.
    #[inline]
    pub fn value(self) -> bool {
        self.0 & 1 == 0
    }

    /// Whether it holds, given the value of each variable.
    #[inline]
    pub fn holds(self, values: &[bool]) -> bool {
        values[self.variable()] == self.value()
    }

    /// Its position in a table with two entries for each variable.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Not for Literal {
    type Output = Self;
    #[inline]
    fn not(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// A weighted sum of inputs against a threshold. Where its two limits overlap, rounding leaves
/// both values possible.
#[derive(Clone, Debug)]
pub struct Sensor {
    /// Positions in [`Circuit::sides`], and their weights.
    pub terms: Vec<(u32, f64)>,
    /// It can be on only if the sum is at least this.
    pub on_from: f64,
    /// It can be off only if the sum is at most this.
    pub off_until: f64,
    /// If both limits are exactly the threshold, its value there.
    pub tie: Option<bool>,
}

/// It is on when the weights of the literals that hold reach the threshold.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Gate {
    /// Literals of distinct earlier variables, and positive weights that sum to less than `2^62`.
    pub terms: Vec<(Literal, i64)>,
    /// The least sum that turns it on.
    pub threshold: i64,
}

/// Wherever the unsafe condition holds in a box, the last gate is on.
#[derive(Clone, Debug)]
pub struct Circuit {
    /// The range of each input, counted in steps if there is a grid.
    pub sides: Vec<Interval>,
    /// The step of the grid, roughly. With one, the inputs are whole numbers.
    pub step: Option<f64>,
    /// The first layer.
    pub sensors: Vec<Sensor>,
    /// The last one is the goal: an OR of the ways to be unsafe.
    pub gates: Vec<Gate>,
}

impl Gate {
    /// The sum of all its weights.
    pub fn total(&self) -> i64 {
        self.terms.iter().map(|term| term.1).sum()
    }
}

impl Circuit {
    /// The number of sensors and gates.
    pub fn variable_count(&self) -> usize {
        self.sensors.len() + self.gates.len()
    }

    /// The number of weights in the gates.
    pub fn edge_count(&self) -> usize {
        self.gates.iter().map(|gate| gate.terms.len()).sum()
    }

    /// The last gate.
    pub fn goal(&self) -> &Gate {
        self.gates.last().expect("a circuit has a goal")
    }

    /// Appends the gates' values to those of the sensors. Returns the goal's.
    pub fn evaluate(&self, values: &mut Vec<bool>) -> bool {
        values.truncate(self.sensors.len());
        for gate in &self.gates {
            let holds = |literal: Literal| i64::from(values[literal.variable()] == literal.value());
            let sum: i64 =
                gate.terms.iter().map(|&(literal, weight)| holds(literal) * weight).sum();
            values.push(sum >= gate.threshold);
        }
        values[values.len() - 1]
    }

    /// Literals of sensors that alone give the goal its value under `values`, which cover all
    /// variables. Where there is a choice, it takes those of the lowest `cost`.
    pub fn justify(&self, values: &[bool], cost: impl Fn(Literal) -> f32) -> Vec<Literal> {
        let first = self.sensors.len();
        let actual = |variable: usize| Literal::new(variable, values[variable]);
        let (mut is_needed, mut spare) = (vec![false; values.len()], Vec::new());
        is_needed[values.len() - 1] = true;
        for (position, gate) in self.gates.iter().enumerate().rev() {
            let is_on = values[first + position];
            if !is_needed[first + position] {
                continue;
            }
            let mut lacking =
                if is_on { gate.threshold } else { gate.total() + 1 - gate.threshold };
            spare.clear();
            for &(literal, weight) in &gate.terms {
                let variable = literal.variable();
                match (literal == actual(variable)) == is_on {
                    false => {}
                    true if is_needed[variable] => lacking -= weight,
                    true if variable < first => {
                        spare.push((cost(actual(variable)), weight, variable))
                    }
                    true => spare.push((0.0, weight, variable)),
                }
            }
            if lacking > 0 {
                spare.sort_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(&a.1)));
            }
            for &(_, weight, variable) in &spare {
                is_needed[variable] = lacking > 0;
                lacking -= weight;
            }
        }
        (0..first).filter(|&sensor| is_needed[sensor]).map(actual).collect()
    }
}

/// The unit of two weights. Unlike `dashu`'s, it takes two zeros.
pub(crate) fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}
