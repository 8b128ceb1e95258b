//! Single points at which one source of rounding error dominates.

use fastrand::Rng;
use nnprove_core::{
    Activation, Binary, Conv, ElementType, Graph, GraphBuilder, Interval, NodeId, Values, exact,
};
use nnprove_testing::random;

use crate::containment::check;
use crate::trial::{SUMS, Trial};

fn pinned(graph: Graph, point: &[f64]) -> Trial {
    let region = point.iter().map(|&x| Interval::point(x)).collect();
    let mut trial = Trial::new(&mut Rng::with_seed(1), format!("at {:e}", point[0]), graph, region);
    trial.samples.truncate(1);
    trial
}

#[test]
fn rounding_slack_stays_small_in_a_deep_network() {
    let mut rng = Rng::with_seed(8);
    let graph = random::chain(&mut rng, &[24; 49]);
    let trial = pinned(graph, &(0..24).map(|_| f64::from(rng.f32())).collect::<Vec<_>>());
    let [[_, gap, _]] = check(&trial, [&trial.region]).gaps;
    let value = exact::nearest(&trial.samples[0].greatest(SUMS[0]).unwrap()).abs();
    assert!(gap * (1.0 + value) < 1e-3 * value, "a gap of {gap} on a value of {value}");
}

/// Checks the float64 graphs `build(x)` and `relu(build(x))` at one point.
fn check_at(point: &[f64], build: impl Fn(&mut GraphBuilder, NodeId) -> NodeId) {
    for has_relu in [false, true] {
        let mut builder = GraphBuilder::default();
        let input = builder.input("x", vec![point.len()], ElementType::F64).unwrap();
        let mut last = build(&mut builder, input);
        if has_relu {
            last = builder.activation(Activation::Relu, last).unwrap();
        }
        builder.output("y", last);
        let trial = pinned(builder.finish(), point);
        check(&trial, [&trial.region]);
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
fn a_long_sum_whose_every_addition_rounds_down_is_paid_for() {
    let point = [vec![1.0], vec![0.49 * f64::EPSILON; 1000]].concat();
    let ones = |builder: &mut GraphBuilder| {
        builder.constant(vec![1001, 1], Values::F64(vec![1.0; 1001])).unwrap()
    };
    check_at(&point, |builder, input| {
        let ones = ones(builder);
        builder.matmul(input, ones, false).unwrap()
    });
    check_at(&point, |builder, input| {
        let ([input_size, kernel], [output, stride, dilation]) = ([[7, 11]; 2], [[1, 1]; 3]);
        let conv = Conv {
            batch: 1,
            in_channels: 13,
            out_channels: 1,
            groups: 1,
            input: input_size,
            output,
            kernel,
            stride,
            dilation,
            padding: [0, 0],
            transposed: false,
        };
        let ones = ones(builder);
        builder.conv(conv, input, ones).unwrap()
    });
}

#[test]
fn each_source_of_error_is_paid_for_where_it_dominates() {
    // Every folded reciprocal rounds the same way.
    check_at(&[1.0], chain_of(Binary::Div, &[1.0f64.next_down(); 1000]));
    // Biases cancel, and what is left was rounded away.
    check_at(&[0.5], chain_of(Binary::Add, &[1e17, 1.0, -1e17]));
    // A product underflows, and is then amplified.
    check_at(&[1e-200], chain_of(Binary::Mul, &[1e-200, 1e100, 1e100]));
    // A weight underflows, and meets an input too large for the slack to cover.
    check_at(&[1e300], chain_of(Binary::Mul, &[1e-20; 17]));
    // A product of two neurons underflows, and is then amplified.
    check_at(&[1e-200], |builder, input| {
        let other = chain_of(Binary::Mul, &[3.0])(builder, input);
        let product = builder.binary(Binary::Mul, input, other).unwrap();
        chain_of(Binary::Mul, &[1e100, 1e100])(builder, product)
    });
    // A factor is all that is left after cancellation.
    check_at(&[0.1], |builder, input| {
        let other = chain_of(Binary::Add, &[1e17, 1.0, -1e17])(builder, input);
        builder.binary(Binary::Mul, input, other).unwrap()
    });
}
