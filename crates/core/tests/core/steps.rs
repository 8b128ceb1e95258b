//! Cuts of step functions, and the exact sums that decide a Sign at zero.

use fastrand::Rng;
use nnprove_core::Activation::{self, Floor, Jump, Round};
use nnprove_core::eval::{Enclosure, Exact};
use nnprove_core::{ElementType, GraphBuilder, Interval, Values};

use crate::{holds, oracle, real, rounds};

/// The pieces that cutting ends in, each with its one value.
fn pieces(function: Activation, range: Interval, is_cut: [bool; 2]) -> Vec<(Interval, f64)> {
    let Some((jump, is_apart)) = function.next_cut(range, is_cut) else {
        let values = function.between_cuts(range, is_cut).interval(range);
        assert_eq!(values.lower, values.upper, "{function:?} on {range:?}");
        return vec![(range, values.lower)];
    };
    let jump = f64::from(jump);
    let mut all = pieces(function, Interval::new(range.lower, jump), [is_cut[0], true]);
    all.extend(pieces(function, Interval::new(jump, range.upper), [true, is_cut[1]]));
    if is_apart {
        all.extend(pieces(function, Interval::point(jump), [true; 2]));
    }
    all
}

#[test]
fn cuts_end_in_constant_pieces_that_answer_for_every_point() {
    let named = [Activation::SIGN, Activation::STEP, Activation::BIPOLAR, Activation::ROUND];
    for function in named.into_iter().chain([Jump([1.0, 0.0, 1.0]), Floor, Round([-1.0, 2.0])]) {
        for (first, last) in
            (-12..=12).flat_map(|first| (first..=12).map(move |last| (first, last)))
        {
            let quarter = |count: i32| f64::from(count) / 4.0;
            let pieces = pieces(function, Interval::new(quarter(first), quarter(last)), [false; 2]);
            for z in (first..=last).map(quarter) {
                let value = oracle::value(function, z);
                assert_eq!(function.exact(&real(z)).as_ref(), Some(&value));
                let answers = |&(range, own): &(Interval, f64)| {
                    (range.lower..=range.upper).contains(&z) && real(own) == value
                };
                assert!(pieces.iter().any(answers), "{function:?} at {z}: {pieces:?}");
            }
        }
    }
}

/// The enclosures of `inputs` times a matrix, after checking them against the exact sums.
fn enclose(inputs: &[f64], weights: Vec<f64>) -> Vec<Interval> {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![inputs.len()], ElementType::F64).unwrap();
    let shape = vec![weights.len() / inputs.len(), inputs.len()];
    let weights = builder.constant(shape, Values::F64(weights)).unwrap();
    let y = builder.matmul(x, weights, true).unwrap();
    let graph = builder.finish();
    let points: Vec<_> = inputs.iter().copied().map(Interval::point).collect();
    let ranges = graph.evaluate(&mut Enclosure, &points, &[y]).tensor(y).to_vec();
    let sums = graph.evaluate(&mut Exact, &Vec::from_iter(inputs.iter().copied().map(real)), &[y]);
    for (&range, sum) in ranges.iter().zip(sums.tensor(y)) {
        let is_right =
            if range.width() == 0.0 { real(range.lower) == *sum } else { holds(range, sum) };
        assert!(is_right, "{inputs:?}: {range:?}");
    }
    ranges
}

#[test]
fn an_exact_sum_is_a_point_beside_inexact_ones() {
    let ranges = enclose(&[3.0, 3.0, 0.1], vec![1.0, -1.0, 0.0, 1.0, 0.7, 0.3, 0.5, 2.0, 0.0]);
    assert_eq!([ranges[0], ranges[2]], [0.0, 7.5].map(Interval::point));
    assert!(ranges[1].width() > 0.0);
}

#[test]
fn only_exact_sums_are_points() {
    let (mut rng, mut points) = (Rng::with_seed(5), 0);
    for _ in 0..rounds(3000) {
        // These lengths put the sums on both sides of what a float holds.
        let (bits, spread) = (rng.u32(1..30), rng.i32(0..16));
        let scale = rng.choice([0, 0, -530, 480]).unwrap();
        let mut draw = |_| {
            rng.i64(-(1 << bits)..1 << bits) as f64 * 2f64.powi(scale + rng.i32(-spread..=spread))
        };
        let inputs: Vec<_> = (0..5).map(&mut draw).collect();
        let ranges = enclose(&inputs, (0..10).map(draw).collect());
        points += ranges.iter().filter(|range| range.width() == 0.0).count();
    }
    assert!(points > rounds(3000) / 3, "{points}");
}
