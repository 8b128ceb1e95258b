//! Random unsafe conditions. Some comparisons only carve up the input. Each *goal* then has its
//! limit at the least value that its left side takes on what remains, or just beside it.

use dashu_base::Abs;
use fastrand::Rng;
use nnprove_core::{Activation, Rational, exact};
use nnprove_testing::random::{self, real};

use super::{one_in, pick};
use crate::Options;
use crate::model::{Function, Layer, Model, Row};
use crate::oracle::{Cells, Oracle};
use crate::question::{Clause, Comparison, Element, Question};

/// Where the cells cannot be listed, so many points stand in for them.
const PROBES: usize = 5;

/// With more than ten choices of two, `core` no longer expands a condition.
const MANY_CHOICES: usize = 11;

type Terms = Vec<(Element, Rational)>;

struct Draw<'a> {
    rng: &'a mut Rng,
    sizes: Vec<usize>,
    /// The tensors at each probe. The comparisons that carve hold at the first.
    samples: Vec<Vec<Vec<Rational>>>,
}

pub fn draw(rng: &mut Rng, mut model: Model, options: Options) -> (Question, Oracle) {
    let mut oracle = Oracle::new(&model);
    let is_exact = oracle.cells().is_some();
    let mut probes: Vec<_> =
        (0..if is_exact { 2 } else { PROBES }).map(|_| point(rng, &model)).collect();
    let sizes = model.sizes();
    let sample = |probe: &Vec<_>| match oracle.values(probe) {
        Some(tensors) => {
            let upper = |ends: [Rational; 2]| ends[1].clone();
            tensors.into_iter().map(|own| own.into_iter().map(upper).collect()).collect()
        }
        None => sizes.iter().map(|&size| vec![Rational::ZERO; size]).collect(),
    };
    let mut draw = Draw { rng, samples: probes.iter().map(sample).collect(), sizes };
    let sampled = (!is_exact).then(|| Cells::of_points(&draw.samples));
    let cells = sampled.as_ref().or(oracle.cells()).expect("one of them is there");

    let mut clauses = draw.carving_clauses();
    let has_needle = model.grid.is_none() && one_in(draw.rng, 10);
    let count = pick(draw.rng, &[1, 1, 1, 1, 2, 3]);
    let mut goals: Clause = (0..count)
        .map(|position| draw.branch(cells, &clauses, is_exact, has_needle || position > 0))
        .collect();
    if has_needle {
        let goal = goals[0].last_mut().expect("a branch ends with its goal");
        // The tip of the needle reaches the limit exactly, or passes it.
        let height = (draw.value(&goal.terms, 0) - &goal.limit) * real(pick(draw.rng, &[1.0, 2.0]));
        goal.terms.push((Element { tensor: model.networks.len() + 1, index: 0 }, -height));
        goal.is_strict = false;
        model.networks.push(needle(draw.rng, &model, &probes[0]));
        oracle = Oracle::new(&model);
    }
    draw.rng.shuffle(&mut goals);
    clauses.push(goals);
    probes.truncate(if is_exact { usize::from(has_needle) } else { PROBES });
    (Question { model, clauses, probes, options }, oracle)
}

/// A point of the box or of its grid, often on a face. It is made of floats where it can be.
fn point(rng: &mut Rng, model: &Model) -> Vec<Rational> {
    let on_faces = pick(rng, &[0.0, 0.5, 1.0]);
    let coordinate = |side @ [lower, upper]: &[Rational; 2]| {
        if rng.f64() < on_faces {
            return side[rng.usize(..2)].clone();
        }
        let inside = lower + (upper - lower) * real(f64::from(rng.u8(1..16)) / 16.0);
        let near = match &model.grid {
            Some(step) => step * (inside / step).round(),
            None => real(model.element_type.round_exact(&inside)),
        };
        near.clamp(lower.clone(), upper.clone())
    };
    model.sides.iter().map(coordinate).collect()
}

/// A network that is 1 at about `tip`, and zero beyond a tiny distance on the first inputs.
fn needle(rng: &mut Rng, model: &Model, tip: &[Rational]) -> Vec<Layer> {
    let (mut distances, mut slopes, bits) = (Vec::new(), Vec::new(), rng.i32(6..60));
    for (input, (x, [lower, upper])) in tip.iter().zip(&model.sides).enumerate().take(2) {
        let width = exact::nearest(&(upper - lower)).max(1e-9);
        for sign in [1.0, -1.0] {
            let weights = (0..tip.len()).map(|i| if i == input { sign } else { 0.0 }).collect();
            let bias = -sign * model.element_type.round_exact(x);
            distances.push(Row { weights, bias, scale: 1.0 });
            slopes.push(-2f64.powi(bits - width.log2() as i32));
        }
    }
    let peak = vec![Row { weights: slopes, bias: 1.0, scale: 1.0 }];
    [distances, peak].map(|rows| Layer::dense(rows, Function::Of(Activation::Relu))).into()
}

fn negated(terms: &Terms) -> Terms {
    terms.iter().map(|(of, weight)| (*of, -weight)).collect()
}

impl Draw<'_> {
    fn value(&self, terms: &Terms, sample: usize) -> Rational {
        let product =
            |(of, weight): &(Element, _)| &self.samples[sample][of.tensor][of.index] * weight;
        terms.iter().map(product).fold(Rational::ZERO, |sum, product| sum + product)
    }

    /// How far the sum moves between the samples, or else its size, or else 1.
    fn spread(&self, terms: &Terms) -> Rational {
        let first = self.value(terms, 0);
        let others =
            (1..self.samples.len()).map(|sample| (self.value(terms, sample) - &first).abs());
        let sizes = [others.max().unwrap_or_default(), first.abs()];
        let size = sizes.iter().map(exact::nearest).find(|size| size.is_normal()).unwrap_or(1.0);
        real(size.log2().floor().exp2())
    }

    /// A sum of one or two elements of a tensor. Of twins it takes the difference.
    fn terms(&mut self, tensor: usize) -> Terms {
        let (size, mut terms) = (self.sizes[tensor], Vec::new());
        let first = self.rng.usize(..size);
        for index in (first..first + self.rng.usize(1..=size.min(2))).map(|index| index % size) {
            let weight = match self.rng.u8(..8) {
                0 => real(random::number(self.rng, 3)),
                1 => Rational::from(pick(self.rng, &[-7, -1, 3, 25])) / Rational::from(10),
                _ => real(pick(self.rng, &[1.0, -1.0])),
            };
            if tensor == 1 && self.sizes.len() > 2 {
                terms.push((Element { tensor: 2, index }, -&weight));
            }
            terms.push((Element { tensor, index }, weight));
        }
        terms
    }

    /// A comparison that holds at the first sample, often with nothing to spare.
    fn carving(&mut self) -> Comparison {
        let tensor = self.rng.usize(..2);
        let terms = self.terms(tensor);
        let room = self.spread(&terms) * real(pick(self.rng, &[0.0, 0.125, 0.5]));
        let is_strict = !room.is_zero() && self.rng.bool();
        Comparison { limit: self.value(&terms, 0) + room, terms, is_strict }
    }

    /// The comparison that holds beyond this one, past a gap of this share of its spread.
    fn opposite(&mut self, Comparison { terms, limit, .. }: &Comparison, gap: f64) -> Comparison {
        let limit = -limit - self.spread(terms) * real(gap);
        Comparison { terms: negated(terms), limit, is_strict: self.rng.bool() }
    }

    fn carving_clauses(&mut self) -> Vec<Clause> {
        match self.rng.u32(..100) {
            0 => (0..MANY_CHOICES).map(|_| self.either_side()).collect(),
            1..=10 => vec![self.either_side()],
            11..=30 => vec![vec![vec![self.carving()]]],
            // An equality, or a thin slab.
            31..=38 => {
                let (mut upper, width) = (self.carving(), pick(self.rng, &[0.0, 0.0, 1e-15, 1e-6]));
                (upper.limit, upper.is_strict) = (self.value(&upper.terms, 0), false);
                let lower = self.opposite(&upper, -width);
                vec![vec![vec![upper, Comparison { is_strict: width > 0.0, ..lower }]]]
            }
            _ => Vec::new(),
        }
    }

    fn either_side(&mut self) -> Clause {
        let (near, gap) = (self.carving(), pick(self.rng, &[0.0, 0.125, 0.5]));
        vec![vec![self.opposite(&near, gap)], vec![near]]
    }

    /// Comparisons that end with a goal. If it `misses`, no cell meets them and the clauses.
    fn branch(
        &mut self,
        cells: &Cells,
        clauses: &[Clause],
        is_exact: bool,
        misses: bool,
    ) -> Vec<Comparison> {
        let mut branch = Vec::from_iter(one_in(self.rng, 6).then(|| self.carving()));
        let mut terms = self.terms(1);
        if one_in(self.rng, 8) {
            terms.extend(self.terms(0));
        }
        let mut goal = Comparison { terms, limit: Rational::ZERO, is_strict: self.rng.bool() };
        let given = [clauses, &[vec![branch.clone()]]].concat();
        let least = cells.least(&goal, &given).expect("the first sample is left");
        let spread = self.spread(&goal.terms);
        let is_below = misses || !one_in(self.rng, 3);
        let share = |bits: i32| real(2f64.powi(-bits) * if is_below { -1.0 } else { 1.0 });
        goal.limit = match self.rng.u8(..if is_exact { 12 } else { 20 }) {
            0 | 1 if !misses => least,
            // The next float, give or take a few.
            2 if exact::nearest(&least).abs() < 1e300 => {
                let ((below, above), steps) = (exact::enclose(&least), self.rng.usize(..3));
                real(match is_below {
                    true => (0..steps + usize::from(misses)).fold(below, |x, _| x.next_down()),
                    false => (0..steps).fold(above, |x, _| x.next_up()),
                })
            }
            3 => least + spread * share(self.rng.i32(44..70)),
            4 | 5 => least + spread * share(self.rng.i32(20..44)),
            6..=11 => least + spread * share(self.rng.i32(2..20)),
            // The least sample may be far from the least value.
            _ => least - spread * real(f64::from(self.rng.u8(1..32)) / 8.0),
        };
        branch.push(goal);
        branch
    }
}
