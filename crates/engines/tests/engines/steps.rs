//! Networks of steps on a line, where every piece and every jump can be listed and tried.

use fastrand::Rng;
use nnprove_core::{
    Activation, Binary, ElementType, Graph, GraphBuilder, Interval, Relation, Values, Verdict,
    exact,
};
use nnprove_engines::{Engine, Search};
use nnprove_testing::random::{Draft, real};

use crate::{budget, rounds};

const WIDTH: usize = 4;

const FUNCTIONS: [Activation; 6] = [
    Activation::SIGN,
    Activation::STEP,
    Activation::BIPOLAR,
    Activation::Floor,
    Activation::ROUND,
    Activation::Round([-2.0, 3.0]),
];

/// Two layers of steps, each behind a normalisation whose scale may be negative. The jumps of the
/// first lie on multiples of 1/64 and apart from each other, and the second has none in reach.
pub fn network(rng: &mut Rng) -> Graph {
    let mut builder = GraphBuilder::default();
    let mut last = builder.input("x", vec![1], ElementType::F32).unwrap();
    for (layer, rows) in [WIDTH, WIDTH, 1].into_iter().enumerate() {
        let inner = builder.node(last).size();
        let mut constant = |shape: Vec<usize>, draw: &mut dyn FnMut(usize) -> f32| {
            let values = (0..shape.iter().product()).map(draw).collect();
            builder.constant(shape, Values::F32(values)).unwrap()
        };
        let weights = constant(vec![rows, inner], &mut |_| if rng.bool() { 1.0 } else { -1.0 });
        let mean = constant(vec![rows], &mut |row| (2 * row + 1) as f32 / 64.0);
        let scale = constant(vec![rows], &mut |_| rng.choice([-2.0, -1.0, 0.5, 1.0]).unwrap());
        last = builder.matmul(weights, last, false).unwrap();
        last = builder.binary(Binary::Sub, last, mean).unwrap();
        last = builder.binary(Binary::Mul, last, scale).unwrap();
        if layer < 2 {
            last = builder.activation(rng.choice(FUNCTIONS).unwrap(), last).unwrap();
        }
    }
    builder.output("y", last);
    builder.finish()
}

#[test]
fn neuron_splitting_finds_the_least_value_of_a_network_of_steps() {
    for seed in 0..rounds(60) {
        let draft = Draft::new(network(&mut Rng::with_seed(seed)), &[Interval::new(-2.0, 2.0)]);
        let values = (-256..=256).map(|i| draft.values(&[f64::from(i) / 128.0]).swap_remove(1));
        let least = exact::nearest(&values.min().unwrap());
        for (threshold, is_reached) in [(least, true), (least - 0.25, false)] {
            let mut draft = draft.clone();
            let atom = draft.atom(&[(1, real(1.0))], real(-threshold), Relation::AtMost);
            draft.formula.root.atoms.push(atom);
            let engine = Search::NeuronSplit;
            match engine.solve(&draft.problem(), &budget(&engine, 1), None).verdict {
                Verdict::Sat(_) if is_reached => {}
                Verdict::Unsat if !is_reached => {}
                verdict => panic!("seed {seed}, threshold {threshold}: {verdict:?}"),
            }
        }
    }
}

#[test]
fn the_middle_piece_of_sign_is_searched() {
    [0.0, 0.3125].into_iter().for_each(find_the_zero_at);
}

fn find_the_zero_at(zero: f64) {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![1], ElementType::F32).unwrap();
    let centre = builder.scalar(zero, x).unwrap();
    let offset = builder.binary(Binary::Sub, x, centre).unwrap();
    let sign = builder.activation(Activation::SIGN, offset).unwrap();
    builder.output("y", sign);
    let mut draft = Draft::new(builder.finish(), &[Interval::new(-1.0, 0.75)]);
    for side in [1.0, -1.0] {
        let atom = draft.atom(&[(1, real(side))], real(-0.5), Relation::AtMost);
        draft.formula.root.atoms.push(atom);
    }
    let engine = Search::NeuronSplit;
    let verdict = engine.solve(&draft.problem(), &budget(&engine, 1), None).verdict;
    assert!(matches!(&verdict, Verdict::Sat(w) if w.inputs()[0].0 == zero), "{verdict:?}");
}
