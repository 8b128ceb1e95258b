//! Circuits against the network's own values.

use nnprove_boolean::Obstacle;
use nnprove_core::eval::{Enclosure, Exact};
use nnprove_core::{Rational, exact};

use super::*;

/// Checks the class, the tie and every comparison, given the true order of two scores.
fn check(
    classifier: &Classifier,
    input: &[bool],
    reaches: impl Fn(usize, usize) -> bool,
    seed: u64,
) -> bool {
    let (values, classes) = (classifier.logic.evaluate(input), 0..classifier.classes.len());
    let winners: Vec<_> =
        classes.clone().filter(|&own| classes.clone().all(|other| reaches(own, other))).collect();
    for own in classes.clone() {
        assert_eq!(
            classifier.classes[own].holds(&values),
            own == winners[0],
            "seed {seed}, {input:?}"
        );
        for other in classes.clone() {
            assert_eq!(
                classifier.reaches[own][other].holds(&values),
                reaches(own, other),
                "seed {seed}, {input:?}"
            );
        }
    }
    assert_eq!(classifier.tie.holds(&values), winners.len() > 1, "seed {seed}, {input:?}");
    winners.len() > 1
}

#[test]
fn rational_networks_agree_on_every_input_ties_and_zeros_included() {
    let mut ties = 0;
    for seed in 0..120 {
        let (rng, coding) =
            (&mut Rng::with_seed(seed), [[-1.0, 1.0], [0.0, 1.0]][seed as usize % 2]);
        let inputs = rng.usize(1..7);
        let mut layers = Layers::new(rng, inputs);
        for _ in 0..2 {
            // Some weights are so far apart that no 64 bits hold their sum.
            layers.dense(4, |rng| {
                ternary(rng)
                    * if seed % 3 == 0 { [1.0, 0.3, 1e-20, 3e-38][rng.usize(..4)] } else { 1.0 }
            });
            layers.combine(Binary::Div, |rng| [3.0, -7.0, 1.0][rng.usize(..3)]);
            layers.combine(Binary::Add, |rng| [0.0, 0.0, 1.0, -0.5][rng.usize(..4)]);
            // Maxima before and after the Sign, as in pooling.
            for side in [0, 1] {
                if layers.rng.bool() {
                    let own = layers.last;
                    let others = layers.builder.select(&[own], vec![4], vec![1, 2, 3, 0]).unwrap();
                    layers.last = layers.builder.binary(Binary::Max, own, others).unwrap();
                    layers.combine(Binary::Mul, |rng| [-1.0, 2.0][rng.usize(..2)]);
                }
                if side == 0 {
                    layers.apply([Activation::SIGN, Activation::STEP][seed as usize / 2 % 2]);
                }
            }
        }
        layers.dense(3, ternary);
        let (graph, scores) = layers.finish();
        let classifier = Classifier::derive(&graph, scores, coding, &Budget::default()).unwrap();
        for input in all_inputs(inputs) {
            let point: Vec<Rational> = input
                .iter()
                .map(|&bit| exact::from_float(coding[usize::from(bit)]).unwrap())
                .collect();
            let values = graph.evaluate(&mut Exact, &point, &[scores]);
            ties += usize::from(check(
                &classifier,
                &input,
                |own, other| values.tensor(scores)[own] >= values.tensor(scores)[other],
                seed,
            ));
        }
    }
    assert!(ties > 100, "{ties}");
}

#[test]
fn a_batch_norm_on_the_scores_is_compared_exactly() {
    let mut ties = 0;
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let mut layers = Layers::new(rng, 6);
        layers.dense(3, ternary);
        layers.batch_norm(&[1.0, 2.0, 3.0, 4.0, 8.0]);
        let (graph, scores) = layers.finish();
        let classifier =
            Classifier::derive(&graph, scores, [-1.0, 1.0], &Budget::default()).unwrap();
        for input in all_inputs(6) {
            let point: Vec<_> = input
                .iter()
                .map(|&bit| nnprove_core::Interval::point(if bit { 1.0 } else { -1.0 }))
                .collect();
            let values = graph.evaluate(&mut Enclosure, &point, &[scores]);
            // These few small numbers are either equal or far more than a rounding apart.
            let reaches = |own: usize, other: usize| {
                values.tensor(scores)[own].upper >= values.tensor(scores)[other].lower
            };
            ties += usize::from(check(&classifier, &input, reaches, seed));
        }
    }
    assert!(ties > 100, "{ties}");
}

#[test]
fn the_first_layer_that_is_not_binary_is_named() {
    for function in [Activation::Relu, Activation::Tanh] {
        let rng = &mut Rng::with_seed(1);
        let mut layers = Layers::new(rng, 8);
        layers.dense(4, |_| 1.0);
        layers.apply(function);
        let culprit = layers.last;
        layers.dense(4, |_| 1.0);
        layers.apply(Activation::Relu);
        layers.dense(2, ternary);
        let (graph, scores) = layers.finish();
        assert_eq!(
            Classifier::derive(&graph, scores, [-1.0, 1.0], &Budget::default()).err(),
            Some(Obstacle::NotBinary(culprit))
        );
    }
}
