//! Bounds contain the exact rational values, on every instruction set that the machine has.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;
use nnprove_bounds::{IntervalBounds, Isa, LinearBounds, Network, NeuronRange, Plan, PointBatch};
use nnprove_core::eval::{Arithmetic, Exact};
use nnprove_core::{
    Activation, AtomId, Binary, Budget, ElementType, GraphBuilder, Interval, NodeId, Piece,
    Rational, Relation, Values, Variable, exact,
};
use nnprove_testing::random::{self, Draft, Recipe, real};

/// Exact evaluation that also keeps the argument of every neuron.
#[derive(Default)]
struct Arguments(HashMap<Variable, Rational>);

impl Arithmetic for Arguments {
    type Value = Rational;
    fn constant(&self, value: f64) -> Rational {
        real(value)
    }
    fn binary(&self, op: Binary, a: &Rational, b: &Rational, of: ElementType) -> Rational {
        Exact.binary(op, a, b, of)
    }
    fn dot(
        &self,
        pairs: impl DoubleEndedIterator<Item = (Rational, Rational)>,
        of: ElementType,
    ) -> Rational {
        Exact.dot(pairs, of)
    }
    fn activation(&mut self, function: Activation, z: &Rational, result: Variable) -> Rational {
        self.0.insert(result, z.clone());
        function.exact(z).unwrap()
    }
}

struct Sample {
    point: Vec<f64>,
    arguments: HashMap<Variable, Rational>,
    left_sides: Vec<Rational>,
}

struct Trial {
    draft: Draft,
    region: Vec<Interval>,
    /// Both signs of a random sum of inputs and outputs, with coefficients that no float holds.
    atoms: [AtomId; 2],
    samples: Vec<Sample>,
}

fn trial(rng: &mut Rng, recipe: Recipe) -> Trial {
    let region = random::region(rng, recipe);
    let mut draft = Draft::new(random::graph(rng, recipe), &region);
    let mut third = || real(random::number(rng, 2)) / Rational::from(3);
    let terms = [0, recipe.inputs, recipe.inputs + 2].map(|position| (position, third()));
    let constant = third();
    let atoms = [Rational::ONE, Rational::NEG_ONE].map(|sign| {
        let terms = terms.clone().map(|(position, factor)| (position, factor * &sign));
        draft.atom(&terms, &constant * sign, Relation::AtMost)
    });
    draft.formula.root.atoms.extend(atoms);
    let sample = |_| {
        let point = random::point(rng, &region, recipe.element_type);
        let (inputs, mut arguments): (Vec<_>, _) =
            (point.iter().map(|&x| real(x)).collect(), Arguments::default());
        draft.graph.evaluate(&mut arguments, &inputs, &[draft.graph.outputs()[0].node]);
        let values = draft.values(&point);
        let left_sides = atoms.iter().map(|&atom| draft.left_side(atom, &values)).collect();
        Sample { point, arguments: arguments.0, left_sides }
    };
    let samples = (0..4).map(sample).collect();
    Trial { draft, region, atoms, samples }
}

fn holds(range: Interval, value: &Rational) -> bool {
    exact::from_float(range.lower).map_or(range.lower < 0.0, |end| end <= *value)
        && exact::from_float(range.upper).map_or(range.upper > 0.0, |end| end >= *value)
}

/// Checks all bounds on `region` against the samples in it. Returns the widest gap between a cut
/// and the exact value, or `None` on overflow.
fn check(trial: &Trial, network: &Network, region: &[Interval]) -> Option<f64> {
    let is_inside =
        |s: &&Sample| s.point.iter().zip(region).all(|(x, r)| r.lower <= *x && *x <= r.upper);
    let samples: Vec<&Sample> = trial.samples.iter().filter(is_inside).collect();
    let check_range = |NeuronRange { neuron, range }| {
        for sample in &samples {
            assert!(
                holds(range, &sample.arguments[&network.source(neuron)]),
                "{neuron:?} {range:?}"
            );
        }
    };
    let (mut intervals, mut ranges) = (IntervalBounds::new(network), Vec::new());
    intervals
        .propagate(region, |found, piece| {
            check_range(found);
            ranges.extend((piece != Piece::Zero).then_some(found));
        })
        .unwrap();
    let objectives = trial.atoms.map(|atom| network.objective(atom));
    for sample in &samples {
        assert!(holds(intervals.range(objectives[0]), &sample.left_sides[0]));
    }

    let mut bounds = LinearBounds::new(network);
    bounds
        .propagate(
            region,
            &mut ranges,
            &Budget::default(),
            Some(&mut |found, _, _| check_range(found)),
        )
        .ok()?;
    let mut widest = 0f64;
    for sample in samples {
        let point: Vec<f64> =
            bounds.free_inputs().iter().map(|&input| sample.point[input as usize]).collect();
        bounds.clear_lanes();
        // The last lanes lie in another vector on the narrower instruction sets.
        let lanes = [(0, [1.0, 0.0]), (5, [0.0, 1.0]), (7, [0.3, 0.7])];
        lanes.iter().for_each(|&(lane, weights)| {
            bounds.load_lane(lane, weights.into_iter().zip(objectives))
        });
        bounds.substitute_lanes(8);
        for (lane, weights) in lanes {
            let mut cut = Vec::new();
            if bounds.append_cut(lane, &mut cut) {
                let value = real(weights[0]) * &sample.left_sides[0]
                    + real(weights[1]) * &sample.left_sides[1];
                let below = cut[1..]
                    .iter()
                    .zip(&point)
                    .fold(real(cut[0]), |sum, (a, x)| sum + real(*a) * real(*x));
                assert!(below <= value, "lane {lane}: {cut:?} at {point:?}");
                widest = widest.max(exact::nearest(&(value - below)));
            }
        }
        bounds.evaluate(&point);
        bounds.fit_lines();
    }
    Some(widest)
}

#[test]
fn bounds_hold_whatever_the_scale_of_the_weights() {
    let (mut rng, mut bounded) = (Rng::with_seed(7), 0);
    for round in 0..240 {
        let (spread, element_type) = [
            (0, ElementType::F32),
            (8, ElementType::F32),
            (30, ElementType::F32),
            (20, ElementType::F64),
            (90, ElementType::F64),
            (600, ElementType::F64),
        ][round % 6];
        let width = if round % 5 == 0 && spread < 50 { 20 } else { 5 };
        let recipe =
            Recipe { inputs: rng.usize(1..6), depth: rng.usize(0..4), width, spread, element_type };
        let trial = trial(&mut rng, recipe);
        // On a single point nothing is relaxed, so only the rounding terms keep the bounds true.
        let pinned: Vec<_> = trial.samples[0].point.iter().map(|&x| Interval::point(x)).collect();
        for isa in Isa::available() {
            let network = Network::new(&trial.draft.problem(), isa);
            bounded += usize::from(check(&trial, &network, &trial.region).is_some());
            check(&trial, &network, &pinned);
        }
    }
    assert!(bounded > 150 * Isa::available().len(), "only {bounded} boxes were bounded");
}

#[test]
fn rounding_slack_stays_small_in_a_deep_network() {
    let mut rng = Rng::with_seed(8);
    let graph = random::chain(&mut rng, &[24; 49]);
    let last = graph.outputs()[0].node;
    let point: Vec<f64> = (0..24).map(|_| f64::from(rng.f32())).collect();
    let region: Vec<_> = point.iter().map(|&x| Interval::point(x)).collect();
    let mut draft = Draft::new(graph, &region);
    let atoms = [1.0, -1.0].map(|sign| {
        draft.atom(
            &(24..48).map(|output| (output, real(sign))).collect::<Vec<_>>(),
            Rational::ZERO,
            Relation::AtMost,
        )
    });
    draft.formula.root.atoms.extend(atoms);
    let mut arguments = Arguments::default();
    draft.graph.evaluate(
        &mut arguments,
        &point.iter().map(|&x| real(x)).collect::<Vec<_>>(),
        &[last],
    );
    let left_sides: Vec<_> =
        atoms.iter().map(|&atom| draft.left_side(atom, &draft.values(&point))).collect();
    let value = exact::nearest(&left_sides[0]);
    let trial = Trial {
        draft,
        region,
        atoms,
        samples: vec![Sample { point, arguments: arguments.0, left_sides }],
    };
    for isa in Isa::available() {
        let gap = check(&trial, &Network::new(&trial.draft.problem(), isa), &trial.region).unwrap();
        assert!(gap < 1e-3 * value.abs(), "a gap of {gap} on a value of {value}");
    }
}

#[test]
fn batched_values_and_gradients_match_exact_differences() {
    let (mut rng, mut agreeing, mut compared) = (Rng::with_seed(9), 0, 0);
    for _ in 0..60 {
        let recipe =
            Recipe { inputs: 3, depth: 2, width: 20, spread: 0, element_type: ElementType::F32 };
        let Trial { draft, atoms: [atom, _], samples, .. } = trial(&mut rng, recipe);
        let network = Arc::new(Network::new(&draft.problem(), Isa::best()));
        let mut plan = Plan::new(&network);
        plan.build(network.observed(), None);
        let mut batch = PointBatch::new(&plan);
        for (place, sample) in samples.iter().enumerate() {
            batch
                .inputs
                .iter_mut()
                .zip(&sample.point)
                .for_each(|(x, &value)| x[place] = value as f32);
        }
        batch.forward(true);
        (0..samples.len()).for_each(|place| batch.seed(place, network.objective(atom), 1.0));
        batch.backward();
        for (place, sample) in samples.iter().enumerate() {
            let mut moved = sample.point.clone();
            moved[1] += 2f64.powi(-40);
            let rise = draft.left_side(atom, &draft.values(&moved)) - &sample.left_sides[0];
            let expected =
                [exact::nearest(&sample.left_sides[0]), exact::nearest(&rise) * 2f64.powi(40)];
            let found =
                [batch.value(place, network.objective(atom)), batch.gradients[1][place].into()];
            agreeing += usize::from(
                (0..2).all(|i| (found[i] - expected[i]).abs() < 1e-3 * (1.0 + expected[i].abs())),
            );
            compared += 1;
        }
    }
    assert_eq!(agreeing, compared);
}

/// Checks a float64 graph `relu(build(x))` at one point, where one source of error dominates.
fn check_at(point: &[f64], build: impl Fn(&mut GraphBuilder, NodeId) -> NodeId) {
    let mut builder = GraphBuilder::default();
    let input = builder.input("x", vec![point.len()], ElementType::F64).unwrap();
    let argument = build(&mut builder, input);
    let output = builder.activation(Activation::Relu, argument).unwrap();
    builder.output("y", output);
    let region: Vec<_> = point.iter().map(|&x| Interval::point(x)).collect();
    let mut draft = Draft::new(builder.finish(), &region);
    let atoms = [1.0, -1.0]
        .map(|sign| draft.atom(&[(point.len(), real(sign))], Rational::ZERO, Relation::AtMost));
    draft.formula.root.atoms.extend(atoms);
    let mut arguments = Arguments::default();
    draft.graph.evaluate(
        &mut arguments,
        &point.iter().map(|&x| real(x)).collect::<Vec<_>>(),
        &[output],
    );
    let left_sides =
        atoms.iter().map(|&atom| draft.left_side(atom, &draft.values(point))).collect();
    let samples = vec![Sample { point: point.to_vec(), arguments: arguments.0, left_sides }];
    let trial = Trial { draft, region, atoms, samples };
    for isa in Isa::available() {
        check(&trial, &Network::new(&trial.draft.problem(), isa), &trial.region);
    }
}

fn chain_of(op: Binary, constants: &[f64]) -> impl Fn(&mut GraphBuilder, NodeId) -> NodeId {
    move |builder, input| {
        constants.iter().fold(input, |last, &constant| {
            let constant = builder.scalar(constant, last).unwrap();
            builder.binary(op, last, constant).unwrap()
        })
    }
}

#[test]
fn each_source_of_error_is_paid_for_where_it_dominates() {
    // Every addition of a long sum rounds down.
    let point = [vec![1.0], vec![0.49 * f64::EPSILON; 1000]].concat();
    check_at(&point, |builder, input| {
        let ones = builder.constant(vec![1001, 1], Values::F64(vec![1.0; 1001])).unwrap();
        builder.matmul(input, ones, false).unwrap()
    });
    // Every folded reciprocal rounds the same way.
    check_at(&[1.0], chain_of(Binary::Div, &[1.0f64.next_down(); 1000]));
    // Biases cancel, and what is left was rounded away.
    check_at(&[0.5], chain_of(Binary::Add, &[1e17, 1.0, -1e17]));
    // A product underflows, and is then amplified.
    check_at(&[1e-200], chain_of(Binary::Mul, &[1e-200, 1e100, 1e100]));
    // A weight underflows, and meets an input too large for the slack to cover.
    check_at(&[1e300], chain_of(Binary::Mul, &[1e-20; 17]));
}
