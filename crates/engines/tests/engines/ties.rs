//! Tiny piecewise-linear networks whose small whole weights make ties common, against enumeration:
//! of the pieces of every neuron, and of the points of a grid.

use fastrand::Rng;
use nnprove_core::{
    Activation, Binary, Conjunction, ElementType, GraphBuilder, Interval, NodeId, Problem,
    Rational, Reason, Relation, Values, Verdict,
};
use nnprove_engines::{Engine, REGISTRY, Search};
use nnprove_testing::random::{self, Draft, real};

use crate::{budget, rounds};

/// `a x + b y + c`, and whether it must be below zero and not only at most zero.
type Plane = [Rational; 3];
type Side = (Plane, bool);

/// Weights for the constant 1, the two inputs and the neurons so far.
type Sum = Vec<i32>;

#[derive(Debug)]
enum Neuron {
    Of(Activation, Sum),
    Max(Sum, Sum),
    /// A step times a sum, as in a Where.
    Gate(Sum, Sum),
}

#[derive(Debug)]
struct Question {
    neurons: Vec<Neuron>,
    /// A conjunction of disjunctions of comparisons with zero.
    clauses: Vec<Vec<(Sum, bool)>>,
    is_bounded: bool,
}

fn draw(rng: &mut Rng, is_bounded: bool) -> Question {
    let sum = |rng: &mut Rng, known: usize| -> Sum {
        (0..3 + known).map(|_| [0, 0, 1, -1, 1, -1, 2, -3][rng.usize(..8)]).collect()
    };
    let neuron = |known| match rng.u8(..if is_bounded { 9 } else { 7 }) {
        0 | 1 => Neuron::Of(Activation::Relu, sum(rng, known)),
        2 => Neuron::Of(Activation::SIGN, sum(rng, known)),
        3 => Neuron::Of(Activation::BIPOLAR, sum(rng, known)),
        4 => Neuron::Max(sum(rng, known), sum(rng, known)),
        5 => Neuron::Gate(sum(rng, known), sum(rng, known)),
        6 => Neuron::Of(Activation::Round([-1.0, 2.0]), sum(rng, known)),
        _ => Neuron::Of(Activation::Floor, sum(rng, 0)),
    };
    let neurons: Vec<_> = (0..4).map(neuron).collect();
    let mut clauses: Vec<Vec<_>> = (0..rng.usize(1..4))
        .map(|_| (0..rng.usize(1..3)).map(|_| (sum(rng, 4), rng.bool())).collect())
        .collect();
    // The opposite of a comparison leaves a face at most.
    if rng.bool() {
        clauses.push(vec![(clauses[0][0].0.iter().map(|w| -w).collect(), rng.u8(..4) == 0)]);
    }
    Question { neurons, clauses, is_bounded }
}

impl Question {
    /// Each comparison is multiplied by `scale`.
    fn draft(&self, scale: &Rational) -> Draft {
        let mut b = GraphBuilder::default();
        let x = b.input("x", vec![2], ElementType::F32).unwrap();
        let mut values = [0, 1].map(|i| b.select(&[x], vec![], vec![i]).unwrap()).to_vec();
        for neuron in &self.neurons {
            let node = |b: &mut GraphBuilder, sum: &Sum| -> NodeId {
                let start = b.scalar(sum[0].into(), x).unwrap();
                values.iter().zip(&sum[1..]).fold(start, |total, (&value, &weight)| {
                    let weight = b.scalar(weight.into(), x).unwrap();
                    let term = b.binary(Binary::Mul, value, weight).unwrap();
                    b.binary(Binary::Add, total, term).unwrap()
                })
            };
            let (Neuron::Of(_, first) | Neuron::Max(first, _) | Neuron::Gate(first, _)) = neuron;
            let z = node(&mut b, first);
            let value = match neuron {
                Neuron::Of(function, _) => b.activation(*function, z),
                Neuron::Max(_, other) => {
                    let other = node(&mut b, other);
                    b.binary(Binary::Max, z, other)
                }
                Neuron::Gate(_, other) => {
                    let (other, step) = (node(&mut b, other), b.activation(Activation::STEP, z));
                    b.binary(Binary::Mul, step.unwrap(), other)
                }
            };
            values.push(value.unwrap());
        }
        let y = b.select(&values[2..], vec![4], (0..4).collect()).unwrap();
        b.output("y", y);
        let region = vec![Interval::new(-1.0, 1.0); if self.is_bounded { 2 } else { 0 }];
        let mut draft = Draft::new(b.finish(), &region);
        for clause in &self.clauses {
            let atoms = clause.iter().map(|(sum, strict)| {
                let scaled = |&weight: &i32| scale * Rational::from(weight);
                let terms: Vec<_> = sum[1..].iter().map(scaled).enumerate().collect();
                let relation = if *strict { Relation::Below } else { Relation::AtMost };
                Conjunction::of(draft.atom(&terms, scaled(&sum[0]), relation))
            });
            let choice = Conjunction::any(atoms);
            draft.formula.root.and(choice);
        }
        draft
    }

    /// Whether some real input meets the condition, or with `point` that one.
    fn is_met(&self, point: Option<[Rational; 2]>) -> bool {
        let walls = [[1, 0, -1], [-1, 0, -1], [0, 1, -1], [0, -1, -1]].map(|w| (plane(w), false));
        let inputs = match point {
            Some(point) => point.map(|x| [Rational::ZERO, Rational::ZERO, x]),
            None => [plane([1, 0, 0]), plane([0, 1, 0])],
        };
        let values = [&[plane([0, 0, 1])][..], &inputs].concat();
        self.enumerate(values, if self.is_bounded { walls.to_vec() } else { Vec::new() }, 0)
    }

    fn enumerate(&self, values: Vec<Plane>, sides: Vec<Side>, done: usize) -> bool {
        if !is_feasible(sides.clone()) {
            return false;
        }
        let of = |sum: &Sum| {
            let terms = values.iter().zip(sum);
            terms.fold(plane([0; 3]), |all, (value, &w)| mix(&all, 1.into(), value, w.into()))
        };
        let minus = |a: &Plane, b: &Plane| mix(a, 1.into(), b, (-1).into());
        let level = |value: f64| [Rational::ZERO, Rational::ZERO, real(value)];
        let below = |z: &Plane, at: f64, strict| (minus(z, &level(at)), strict);
        let above = |z: &Plane, at: f64, strict| (minus(&level(at), z), strict);
        let either = |z: Plane, low, high| {
            vec![(vec![below(&z, 0.0, false)], low), (vec![above(&z, 0.0, true)], high)]
        };
        let pieces: Vec<(Vec<Side>, Plane)> = match self.neurons.get(done) {
            Some(Neuron::Of(Activation::Relu, z)) => either(of(z), level(0.0), of(z)),
            Some(Neuron::Max(a, b)) => either(minus(&of(a), &of(b)), of(b), of(a)),
            Some(Neuron::Gate(z, other)) => either(of(z), level(0.0), of(other)),
            Some(Neuron::Of(step, z)) => {
                let (z, jumps) = (
                    of(z),
                    match step {
                        Activation::Floor => (-9..=9).map(f64::from).collect(),
                        Activation::Round(_) => vec![-0.5, 0.5, 1.5],
                        _ => vec![0.0],
                    },
                );
                let mut all =
                    vec![(vec![below(&z, jumps[0], true)], level(step.value(jumps[0] - 0.5)))];
                for (i, &at) in jumps.iter().enumerate() {
                    let next = jumps.get(i + 1).map(|&next| below(&z, next, true));
                    all.push((
                        vec![below(&z, at, false), above(&z, at, false)],
                        level(step.value(at)),
                    ));
                    all.push((
                        next.into_iter().chain([above(&z, at, true)]).collect(),
                        level(step.value(at + 0.5)),
                    ));
                }
                all
            }
            None => {
                let Some(clause) = self.clauses.get(done - self.neurons.len()) else { return true };
                clause.iter().map(|(sum, strict)| (vec![(of(sum), *strict)], level(0.0))).collect()
            }
        };
        pieces.into_iter().any(|(own, value)| {
            self.enumerate(
                [&values[..], &[value]].concat(),
                [sides.clone(), own].concat(),
                done + 1,
            )
        })
    }
}

fn plane(numbers: [i32; 3]) -> Plane {
    numbers.map(Rational::from)
}

fn mix(a: &Plane, p: Rational, b: &Plane, q: Rational) -> Plane {
    std::array::from_fn(|i| &a[i] * &p + &b[i] * &q)
}

/// Fourier-Motzkin elimination.
fn is_feasible(mut sides: Vec<Side>) -> bool {
    for i in 0..2 {
        let ups: Vec<_> = sides.extract_if(.., |side| side.0[i] > Rational::ZERO).collect();
        let downs: Vec<_> = sides.extract_if(.., |side| side.0[i] < Rational::ZERO).collect();
        for (up, down) in ups.iter().flat_map(|up| downs.iter().map(move |down| (up, down))) {
            sides.push((mix(&up.0, -&down.0[i], &down.0, up.0[i].clone()), up.1 || down.1));
        }
    }
    sides.iter().all(|(plane, strict)| plane[2] < Rational::ZERO || plane[2].is_zero() && !strict)
}

#[test]
fn every_tie_is_decided_at_any_scale_and_without_bounds() {
    let (mut refuted, mut witnessed) = (0, 0);
    for seed in 0..rounds(150) {
        let question = draw(&mut Rng::with_seed(seed), seed % 4 != 0);
        let scale = ["1", "1", "1", "1e400", "1e-400"][seed as usize % 5];
        let problem = question.draft(&nnprove_core::exact::parse_decimal(scale).unwrap()).problem();
        let is_met = question.is_met(None);
        for engine in [Search::Auto, Search::InputSplit, Search::NeuronSplit] {
            match engine.solve(&problem, &budget(&engine, 1), None).verdict {
                Verdict::Unsat if !is_met => refuted += 1,
                Verdict::Sat(_) if is_met => witnessed += 1,
                Verdict::Undecided(Reason::RealOnly(_)) if is_met => {}
                other => {
                    panic!("seed {seed}, {engine:?}: {other:?}, but {is_met} for {question:?}")
                }
            }
        }
    }
    assert!(refuted > rounds(50) && witnessed > rounds(150), "{refuted}, {witnessed}");
}

/// No engine is wrong about a grid, and those that split inputs are complete.
fn assert_agrees(draft: &Draft, step: &Rational, is_met: bool, seed: u64) {
    let problem = Problem::on_grid(draft.graph.clone(), draft.formula.clone(), Some(step.clone()));
    for engine in REGISTRY.iter().filter(|engine| engine.refusal(&problem).is_none()) {
        match engine.solve(&problem, &budget(*engine, 1), None).verdict {
            Verdict::Unsat if !is_met => {}
            Verdict::Sat(witness) if is_met => {
                for (x, (float, of)) in witness.real_inputs().iter().zip(witness.inputs()) {
                    assert!((x / step).is_int() && of.round_exact(x) == *float, "seed {seed}");
                }
            }
            Verdict::Undecided(Reason::RealOnly(_)) if is_met => {}
            Verdict::Undecided(_) if !["auto", "input-split"].contains(&engine.name()) => {}
            other => panic!("seed {seed}, {}: {other:?}, but {is_met}", engine.name()),
        }
    }
}

#[test]
fn ties_on_a_grid_agree_with_its_points() {
    for seed in 0..rounds(150) {
        let question = draw(&mut Rng::with_seed(seed), true);
        let (step, most) =
            [((1, 1u8), 1), ((1, 3), 3), ((1, 4), 4), ((3, 10), 3)][seed as usize % 4];
        let step = Rational::from_parts(step.0.into(), step.1.into());
        let axis = || (-most..=most).map(|k: i32| &step * Rational::from(k));
        let is_met = axis().any(|x| axis().any(|y| question.is_met(Some([x.clone(), y]))));
        assert_agrees(&question.draft(&Rational::ONE), &step, is_met, seed);
    }
}

/// The limit is the least value on the grid, which the reals between its points mostly pass.
#[test]
fn the_optimum_on_a_grid_is_met_and_not_passed() {
    for seed in 0..rounds(20) {
        let graph = random::chain(&mut Rng::with_seed(seed), &[3, 8, 8, 1]);
        let mut draft = Draft::new(graph, &[Interval::new(-0.9, 0.8); 3]);
        let point = |n: i32| [n, n / 7, n / 49].map(|k| f64::from(k % 7 - 3) / 4.0);
        let least = (0..343).map(|n| draft.values(&point(n))[3].clone()).min().unwrap();
        for relation in [Relation::Below, Relation::AtMost] {
            let atom = draft.atom(&[(3, Rational::ONE)], -&least, relation);
            let mut draft = draft.clone();
            draft.formula.root.atoms.push(atom);
            assert_agrees(&draft, &real(0.25), !relation.is_strict(), seed);
        }
    }
}

/// The output is the first input, behind so many weights of zero that no leaf is settled exactly.
#[test]
fn auto_splits_inputs_once_neurons_fail_between_grid_points() {
    for has_sign in [false, true] {
        let mut b = GraphBuilder::default();
        let mut y = b.input("x", vec![41], ElementType::F32).unwrap();
        for [rows, columns] in [[750, 41], [750, 750], [1, 750]] {
            let weights = Values::F32((0..rows * columns).map(|i| f32::from(i == 0)).collect());
            let weights = b.constant(vec![rows, columns], weights).unwrap();
            let product = b.matmul(weights, y, false).unwrap();
            y = b.activation(Activation::Relu, product).unwrap();
        }
        // The search on a circuit then goes first, and finds that there is none.
        if has_sign {
            let two = b.scalar(2.0, y).unwrap();
            let z = b.binary(Binary::Sub, y, two).unwrap();
            let zero = b.activation(Activation::STEP, z).unwrap();
            y = b.binary(Binary::Add, y, zero).unwrap();
        }
        b.output("y", y);
        let mut draft = Draft::new(b.finish(), &[Interval::new(0.0, 1.0); 41]);
        for (factor, constant) in [(-1.0, 0.25), (1.0, -0.5)] {
            let atom = draft.atom(&[(41, real(factor))], real(constant), Relation::AtMost);
            draft.formula.root.atoms.push(atom);
        }
        let problem = Problem::on_grid(draft.graph, draft.formula, Some(Rational::ONE));
        let verdict = |engine: Search| engine.solve(&problem, &budget(&engine, 1), None).verdict;
        assert_eq!(verdict(Search::NeuronSplit), Verdict::Undecided(Reason::OffGrid));
        assert_eq!(verdict(Search::Auto), Verdict::Unsat, "with a sign: {has_sign}");
    }
}

/// The network is as large as ACAS Xu, and the condition is within rounding of holding everywhere.
#[test]
fn a_tie_on_a_whole_box_of_a_larger_network_takes_few_subproblems() {
    let graph = random::chain(&mut Rng::with_seed(1), &[5, 50, 50, 50, 50, 50, 50, 2]);
    let mut draft = Draft::new(graph, &[Interval::new(0.25, 0.25 + 1.0 / 4096.0); 5]);
    let corners = (0..32).map(|n| [0, 1, 2, 3, 4].map(|i| 0.25 + f64::from(n >> i & 1) / 4096.0));
    let least = corners.map(|x| draft.values(&x)[5].clone()).min().unwrap();
    let atom = draft.atom(&[(5, Rational::ONE)], -least, Relation::Below);
    draft.formula.root.atoms.push(atom);
    for engine in [Search::InputSplit, Search::NeuronSplit] {
        let outcome = engine.solve(&draft.problem(), &budget(&engine, 1), None);
        assert!(
            outcome.verdict == Verdict::Unsat && outcome.statistics.subproblems < 100,
            "{outcome:?}"
        );
    }
}
