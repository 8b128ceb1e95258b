//! Feasibility of linear rows in exact rationals, with free variables and strict rows.
//!
//! It is a dual simplex in integers: every entry shares one denominator, so no step needs a gcd.
//! A strict row is tightened by an infinitesimal. Rows of one term are bounds, and any other row
//! enters the tableau only while it is tight, so the tableau is at most square. Bland's rule ends
//! the search, and both answers are checked against the rows as given.

use dashu_base::{Abs, BitTest, Gcd, UnsignedAbs};
use dashu_int::{IBig, UBig};
use nnprove_core::Rational;

/// The constraint `Σ factor * x[column] + constant <= 0`, or `< 0`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// Columns and their factors. A column may repeat, and a factor may be zero.
    pub terms: Vec<(usize, Rational)>,
    /// The constant summand.
    pub constant: Rational,
    /// Whether a sum of exactly zero fails.
    pub strict: bool,
}

impl Row {
    /// The sum at `point`.
    pub fn at(&self, point: &[Rational]) -> Rational {
        self.terms.iter().fold(self.constant.clone(), |sum, (j, factor)| sum + factor * &point[*j])
    }

    /// Whether `point` satisfies the row.
    pub fn holds(&self, point: &[Rational]) -> bool {
        let sum = self.at(point);
        sum < Rational::ZERO || sum.is_zero() && !self.strict
    }
}

/// Whether rows can hold together.
#[derive(Clone, Debug, PartialEq)]
pub enum Solution {
    /// They all hold at this point.
    Feasible(Vec<Rational>),
    /// A positive combination of these rows, in ascending order, is a false statement of constants.
    Infeasible(Vec<usize>),
    /// The caller ended the search.
    Unfinished,
}

/// The same with the weights of the combination.
#[derive(Clone, Debug, PartialEq)]
pub enum Decided {
    /// They all hold here.
    Point(Vec<Rational>),
    /// Rows, each with a weight above zero.
    Contradiction(Vec<(usize, Rational)>),
}

/// Decides whether `rows` over `columns` free variables have a solution. It asks `goes_on` before
/// each step, which costs about one pass over the rows and the tableau.
pub fn solve(columns: usize, rows: &[Row], goes_on: impl FnMut() -> bool) -> Solution {
    match decide(columns, rows, goes_on) {
        Some(Decided::Point(point)) => Solution::Feasible(point),
        Some(Decided::Contradiction(weights)) => {
            let mut used: Vec<_> = weights.iter().map(|weight| weight.0).collect();
            used.sort_unstable();
            Solution::Infeasible(used)
        }
        None => Solution::Unfinished,
    }
}

/// Like [`solve`], but it keeps the weights.
pub fn decide(columns: usize, rows: &[Row], mut goes_on: impl FnMut() -> bool) -> Option<Decided> {
    let mut tableau = Tableau::new(columns, rows);
    let patience = 50 + 4 * (columns + rows.len());
    for step in 0.. {
        if !goes_on() {
            break;
        }
        let (point, is_greedy) = (tableau.point(), step < patience);
        let excesses: Vec<_> = tableau.rows.iter().map(|row| tableau.sum(row, &point)).collect();
        let mut violated = (0..rows.len()).filter(|&row| excesses[row] > Value::default());
        let depth = |&row: &usize| excesses[row][0].bit_len() as isize - tableau.rows[row].bits();
        let chosen = if is_greedy { violated.max_by_key(depth) } else { violated.next() };
        let Some(row) = chosen else {
            let point = tableau.realise(&point, &excesses);
            return rows.iter().all(|row| row.holds(&point)).then_some(Decided::Point(point));
        };
        if let Err(weights) = tableau.repair(row, excesses[row].clone(), is_greedy) {
            return is_contradiction(columns, rows, &weights)
                .then_some(Decided::Contradiction(weights));
        }
    }
    None
}

/// Whether the rows, so weighted, add up to a false statement with no variable in it.
fn is_contradiction(columns: usize, rows: &[Row], weights: &[(usize, Rational)]) -> bool {
    let (mut factors, mut constant) = (vec![Rational::ZERO; columns], Rational::ZERO);
    for (row, weight) in weights {
        rows[*row].terms.iter().for_each(|(j, factor)| factors[*j] += factor * weight);
        constant += &rows[*row].constant * weight;
    }
    let is_strict = weights.iter().any(|weight| rows[weight.0].strict);
    weights.iter().all(|weight| weight.1 > Rational::ZERO)
        && factors.iter().all(Rational::is_zero)
        && (constant > Rational::ZERO || constant.is_zero() && is_strict)
}

/// A number and a multiple of the infinitesimal. Arrays compare in just that way.
type Value = [IBig; 2];

/// A row in integers, over variables that are scaled so that every bound is an integer.
struct Whole {
    /// A bound has one factor, which is 1 or -1.
    terms: Vec<(usize, IBig)>,
    constant: Value,
    /// What the row as given was multiplied by, but for the scale of the variables.
    weight: Rational,
}

impl Whole {
    fn bits(&self) -> isize {
        self.terms.iter().map(|term| term.1.bit_len()).max().unwrap_or(0) as isize
    }
}

/// What fixes one coordinate of the current point.
#[derive(Clone, Copy)]
enum Pin {
    /// This variable is zero.
    Zero(usize),
    /// This row's sum is zero.
    Tight(usize),
}

struct Tableau {
    rows: Vec<Whole>,
    scale: UBig,
    /// For each variable, the rows that are its tightest lower and upper bound.
    bounds: Vec<[Option<usize>; 2]>,
    pins: Vec<Pin>,
    /// Each variable as a combination of the pins' left sides, times `denominator`.
    variables: Vec<Combination>,
    denominator: IBig,
}

enum Combination {
    /// The left side of the pin at this position, which bounds it, or with `true` its negative.
    Pinned(usize, bool),
    Dense(Vec<IBig>),
}

fn common_denominator<'a>(values: impl Iterator<Item = &'a Rational>) -> UBig {
    values.fold(UBig::ONE, |all, value| value.denominator() / (&all).gcd(value.denominator()) * all)
}

impl Tableau {
    fn new(columns: usize, given: &[Row]) -> Self {
        let scaled = given.iter().map(|row| {
            let terms: Vec<_> = row.terms.iter().filter(|term| !term.1.is_zero()).collect();
            let weight = match terms[..] {
                [(_, factor)] => Rational::ONE / factor.clone().abs(),
                _ => common_denominator(terms.iter().map(|t| &t.1).chain([&row.constant])).into(),
            };
            let terms = terms.iter().map(|(j, factor)| (*j, (factor * &weight).into_parts().0));
            (terms.collect::<Vec<_>>(), &row.constant * &weight, weight)
        });
        let scaled: Vec<_> = scaled.collect();
        let scale = common_denominator(scaled.iter().map(|row| &row.1));
        let rows = scaled.into_iter().zip(given).map(|((terms, constant, weight), row)| {
            // The infinitesimal is about the same distance from each strict row.
            let size = terms.iter().map(|term| (&term.1).unsigned_abs()).max().unwrap_or(UBig::ONE);
            let margin = if row.strict { size.into() } else { IBig::ZERO };
            Whole { terms, constant: [(constant * &scale).into_parts().0, margin], weight }
        });
        let rows: Vec<_> = rows.collect();
        let mut bounds = vec![[None::<usize>; 2]; columns];
        for (index, row) in rows.iter().enumerate() {
            if let [(j, factor)] = &row.terms[..] {
                let best = &mut bounds[*j][usize::from(factor.is_one())];
                if best.is_none_or(|best| row.constant > rows[best].constant) {
                    *best = Some(index);
                }
            }
        }
        let start = |j: usize| match bounds[j] {
            [Some(lower), _] => (Pin::Tight(lower), Combination::Pinned(j, true)),
            [None, Some(upper)] => (Pin::Tight(upper), Combination::Pinned(j, false)),
            [None, None] => (Pin::Zero(j), Combination::Pinned(j, false)),
        };
        let (pins, variables) = (0..columns).map(start).unzip();
        Self { rows, scale, bounds, pins, variables, denominator: IBig::ONE }
    }

    /// The variables, times the denominator.
    fn point(&self) -> Vec<Value> {
        let part = |variable: &Combination, part: usize| {
            let times = |factor: &IBig, pin: Pin| match pin {
                Pin::Zero(_) => IBig::ZERO,
                Pin::Tight(row) => -(factor * &self.rows[row].constant[part]),
            };
            match variable {
                Combination::Pinned(k, false) => times(&self.denominator, self.pins[*k]),
                Combination::Pinned(k, true) => -times(&self.denominator, self.pins[*k]),
                Combination::Dense(all) => {
                    all.iter().zip(&self.pins).map(|(factor, &pin)| times(factor, pin)).sum()
                }
            }
        };
        self.variables.iter().map(|variable| [part(variable, 0), part(variable, 1)]).collect()
    }

    /// A row's sum, times the denominator.
    fn sum(&self, row: &Whole, point: &[Value]) -> Value {
        [0, 1].map(|part| {
            let products = row.terms.iter().map(|(j, factor)| factor * &point[*j][part]);
            products.sum::<IBig>() + &row.constant[part] * &self.denominator
        })
    }

    /// A feasible point, with half the largest value for the infinitesimal that the rows allow.
    fn realise(&self, point: &[Value], sums: &[Value]) -> Vec<Rational> {
        let limits = sums.iter().filter(|sum| sum[1] > IBig::ZERO);
        let limit = limits.map(|sum| Rational::from(-&sum[0]) / &sum[1]).min();
        let small = limit.map_or(self.scale.clone().into(), |limit| limit / UBig::from(2u8));
        let denominator = &self.denominator * &self.scale;
        point.iter().map(|[value, slope]| (&small * slope + value) / &denominator).collect()
    }

    /// Moves the point towards a violated row, or returns the weights of a contradiction.
    fn repair(
        &mut self,
        row: usize,
        mut excess: Value,
        is_greedy: bool,
    ) -> Result<(), Vec<(usize, Rational)>> {
        let mut slopes = vec![IBig::ZERO; self.pins.len()];
        for (j, factor) in &self.rows[row].terms {
            match &self.variables[*j] {
                Combination::Pinned(k, false) => slopes[*k] += factor * &self.denominator,
                Combination::Pinned(k, true) => slopes[*k] -= factor * &self.denominator,
                Combination::Dense(all) => {
                    slopes.iter_mut().zip(all).for_each(|(slope, entry)| *slope += factor * entry)
                }
            }
        }
        // The left side of a tight row can only fall.
        let helps = |&k: &usize| match self.pins[k] {
            Pin::Zero(_) => !slopes[k].is_zero(),
            Pin::Tight(_) => slopes[k] > IBig::ZERO,
        };
        let mut helpers: Vec<usize> = (0..slopes.len()).filter(helps).collect();
        helpers.sort_by_cached_key(|&k| match self.pins[k] {
            Pin::Zero(j) => (false, j as isize),
            Pin::Tight(by) if is_greedy => {
                (true, -self.rows[by].bits() - slopes[k].bit_len() as isize)
            }
            Pin::Tight(by) => (true, by as isize),
        });
        if helpers.is_empty() {
            let others = self.pins.iter().zip(slopes).filter_map(|(pin, slope)| match pin {
                Pin::Tight(by) if !slope.is_zero() => Some((*by, -slope)),
                _ => None,
            });
            let all = others.chain([(row, self.denominator.clone())]);
            return Err(all.map(|(by, times)| (by, &self.rows[by].weight * times)).collect());
        }
        for k in helpers {
            if !(is_greedy && self.flip(k, &slopes[k], &mut excess)) {
                self.pivot(k, row, slopes);
                break;
            }
            slopes[k] = -&slopes[k];
        }
        Ok(())
    }

    /// Moves a variable from one of its bounds to the other, if even that leaves an excess.
    fn flip(&mut self, k: usize, slope: &IBig, excess: &mut Value) -> bool {
        let Pin::Tight(from) = self.pins[k] else { return false };
        let [(j, ref factor)] = self.rows[from].terms[..] else { return false };
        let Some(to) = self.bounds[j][usize::from(!factor.is_one())] else { return false };
        let gap = [0, 1].map(|i| &self.rows[from].constant[i] + &self.rows[to].constant[i]);
        let left = [0, 1].map(|i| &excess[i] + slope * &gap[i]);
        if left >= *excess || left <= Value::default() {
            return false;
        }
        (*excess, self.pins[k]) = (left, Pin::Tight(to));
        for variable in &mut self.variables {
            match variable {
                Combination::Pinned(at, is_negated) => *is_negated ^= *at == k,
                Combination::Dense(all) => all[k] = -&all[k],
            }
        }
        true
    }

    /// Puts `row` in the place of pin `k`. Bareiss's identity makes each division exact.
    fn pivot(&mut self, k: usize, row: usize, slopes: Vec<IBig>) {
        let (old, sign) = (self.denominator.clone(), slopes[k].sign());
        self.denominator = slopes[k].clone().abs();
        self.pins[k] = Pin::Tight(row);
        for variable in &mut self.variables {
            if let Combination::Pinned(at, is_negated) = *variable
                && at == k
            {
                let mut all = vec![IBig::ZERO; slopes.len()];
                all[k] = if is_negated { -&old } else { old.clone() };
                *variable = Combination::Dense(all);
            }
            let Combination::Dense(all) = variable else { continue };
            let share = std::mem::take(&mut all[k]) * sign;
            for (entry, slope) in all.iter_mut().zip(&slopes) {
                *entry = (&*entry * &self.denominator - &share * slope) / &old;
            }
            all[k] = share;
        }
        if let [(j, ref factor)] = self.rows[row].terms[..] {
            self.variables[j] = Combination::Pinned(k, !factor.is_one());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fourier-Motzkin elimination on dense rows.
    fn is_feasible(columns: usize, rows: &[Row]) -> bool {
        let Some(last) = columns.checked_sub(1) else { return rows.iter().all(|r| r.holds(&[])) };
        let factor = |row: &Row| {
            row.terms.iter().filter(|t| t.0 == last).fold(Rational::ZERO, |sum, t| sum + &t.1)
        };
        let without = |row: &Row, weight: &Rational| Row {
            terms: row.terms.iter().filter(|t| t.0 < last).map(|t| (t.0, &t.1 * weight)).collect(),
            constant: &row.constant * weight,
            strict: row.strict,
        };
        let unaffected = rows.iter().filter(|row| factor(row).is_zero());
        let mut rest: Vec<_> = unaffected.map(|row| without(row, &Rational::ONE)).collect();
        for up in rows.iter().filter(|row| factor(row) > Rational::ZERO) {
            for down in rows.iter().filter(|row| factor(row) < Rational::ZERO) {
                let (a, b) = (without(up, &-factor(down)), without(down, &factor(up)));
                let (terms, strict) = ([a.terms, b.terms].concat(), a.strict || b.strict);
                rest.push(Row { terms, constant: a.constant + b.constant, strict });
            }
        }
        is_feasible(last, &rest)
    }

    fn random_rows(rng: &mut fastrand::Rng, columns: usize, count: usize, most: usize) -> Vec<Row> {
        let small = |rng: &mut fastrand::Rng| {
            Rational::from_parts(rng.i32(-2..=2).into(), rng.u32(1..=3).into())
        };
        let row = |_| Row {
            terms: (0..rng.usize(1..=most)).map(|_| (rng.usize(..columns), small(rng))).collect(),
            constant: small(rng).min(small(rng)),
            strict: rng.bool(),
        };
        (0..count).map(row).collect()
    }

    #[test]
    fn it_agrees_with_elimination() {
        let (mut rng, mut infeasible) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..3000 {
            let columns = 1 + round % 3;
            let rows = random_rows(&mut rng, columns, round % 8, 4);
            match solve(columns, &rows, || true) {
                Solution::Feasible(_) => assert!(is_feasible(columns, &rows), "{rows:?}"),
                Solution::Infeasible(used) => {
                    let used: Vec<_> = used.iter().map(|&row| rows[row].clone()).collect();
                    assert!(used.len() <= columns + 1 && !is_feasible(columns, &used), "{rows:?}");
                    infeasible += 1;
                }
                Solution::Unfinished => panic!("{rows:?}"),
            }
        }
        assert!((500..2500).contains(&infeasible), "{infeasible}");
    }

    #[test]
    fn larger_systems_end_unless_the_caller_does() {
        let mut rng = fastrand::Rng::with_seed(2);
        for round in 0..60 {
            let mut rows = random_rows(&mut rng, 15, 10 + round, 20);
            rows.extend(random_rows(&mut rng, 15, 30, 1));
            rows.retain(|row| row.terms.len() > 1 || row.constant < Rational::ZERO);
            assert_ne!(solve(15, &rows, || true), Solution::Unfinished);
            assert_eq!(solve(15, &rows, || false), Solution::Unfinished);
        }
    }
}
