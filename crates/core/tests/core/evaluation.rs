//! The fast loops agree with plain sums, and enclosures hold the real values.

use fastrand::Rng;
use nnprove_core::eval::{Arithmetic, Enclosure, Exact, Native};
use nnprove_core::{
    Activation, Binary, Conv, ElementType, Graph, GraphBuilder, Interval, NodeId, Op, Values,
};

use crate::{holds, oracle, real, rounds};

fn number(rng: &mut Rng, of: ElementType, spread: i32) -> f64 {
    if rng.u8(..5) == 0 {
        0.0
    } else {
        of.round((rng.f64() - 0.5) * 2f64.powi(rng.i32(-spread..=spread)))
    }
}

/// A range that holds `value`.
fn around(rng: &mut Rng, value: f64, may_be_unbounded: bool) -> Interval {
    match rng.u8(..8) {
        0 if may_be_unbounded => Interval::new(value, f64::INFINITY),
        1 if may_be_unbounded => Interval::new(f64::NEG_INFINITY, value),
        2 => Interval::point(value).hull(Interval::point(4.0 * rng.f64() - 2.0)),
        _ => Interval::point(value),
    }
}

/// One random product, and its operands.
fn product(rng: &mut Rng, of: ElementType, spread: i32) -> (Graph, [NodeId; 3]) {
    let mut builder = GraphBuilder::default();
    let mut tensor = |rng: &mut Rng, shape: Vec<usize>, varies: bool| {
        let values = (0..shape.iter().product()).map(|_| number(rng, of, spread));
        let values = Values::from_floats(of, values);
        if varies { builder.input("x", shape, of) } else { builder.constant(shape, values) }
            .unwrap()
    };
    let (left, right, result);
    if rng.bool() {
        let [batch, rows, inner, columns] = [2, 10, 5, 10].map(|most| rng.usize(1..=most));
        let (transposed, varying) = (rng.bool(), rng.u8(1..4));
        left = tensor(rng, vec![batch, rows, inner], varying & 1 != 0);
        let shape =
            if transposed { vec![batch, columns, inner] } else { vec![batch, inner, columns] };
        right = tensor(rng, shape, varying & 2 != 0);
        result = builder.matmul(left, right, transposed);
    } else {
        let [batch, groups, inputs, outputs] = [2, 2, 3, 3].map(|most| rng.usize(1..=most));
        let [input, output, kernel, stride, dilation] =
            [4, 3, 3, 2, 2].map(|most| [(); 2].map(|()| rng.usize(1..=most)));
        let (in_channels, out_channels) = (groups * inputs, groups * outputs);
        let (padding, transposed) = ([rng.isize(-1..3), rng.isize(-1..3)], rng.bool());
        let conv = Conv {
            batch,
            in_channels,
            out_channels,
            groups,
            input,
            output,
            kernel,
            stride,
            dilation,
            padding,
            transposed,
        };
        left = tensor(rng, vec![batch * in_channels * conv.input_area()], true);
        right = tensor(rng, vec![out_channels * conv.fan_in()], false);
        result = builder.conv(conv, left, right);
    }
    (builder.finish(), [left, right, result.unwrap()])
}

#[test]
fn products_keep_their_order_and_are_enclosed() {
    let mut rng = Rng::with_seed(4);
    for round in 0..rounds(600) {
        let (of, spread) =
            [(ElementType::F32, 3), (ElementType::F64, 3), (ElementType::F64, 600)][round % 3];
        let (graph, nodes @ [left, right, result]) = product(&mut rng, of, spread);
        let point: Vec<f64> =
            (0..graph.input_count()).map(|_| number(&mut rng, of, spread)).collect();
        for mut native in [Native::Documented, Native::Reversed] {
            let values = graph.evaluate(&mut native, &point, &nodes);
            for (output, &fast) in values.tensor(result).iter().enumerate() {
                let read =
                    |(l, r): (usize, usize)| (values.tensor(left)[l], values.tensor(right)[r]);
                let plain = match &graph.node(result).op {
                    Op::MatMul(matmul) => native.dot(matmul.factors(output).map(read), of),
                    Op::Conv(conv) => native.dot(conv.factors(output).map(read), of),
                    _ => unreachable!(),
                };
                assert!(fast == plain || fast.is_nan() && plain.is_nan(), "round {round}");
            }
        }
        let reals: Vec<_> = point.iter().map(|&x| real(x)).collect();
        let reals = graph.evaluate(&mut Exact, &reals, &[result]);
        let tight: Vec<_> = point.iter().map(|&x| Interval::point(x)).collect();
        let wide: Vec<_> = point.iter().map(|&x| around(&mut rng, x, round % 4 == 0)).collect();
        for region in [&tight, &wide] {
            let ranges = graph.evaluate(&mut Enclosure, region, &[result]);
            for (&range, value) in ranges.tensor(result).iter().zip(reals.tensor(result)) {
                assert!(holds(range, value), "round {round}");
                assert!(spread > 3 || *region != tight || range.width() < 1e-11, "round {round}");
            }
        }
        let zeros = graph.evaluate(&mut Enclosure, &vec![Interval::ZERO; point.len()], &[result]);
        assert!(zeros.tensor(result).iter().all(|&range| range == Interval::ZERO));
    }
}

#[test]
fn softmax_is_stable_and_tightly_enclosed() {
    let mut rng = Rng::with_seed(5);
    for round in 0..rounds(300) {
        let (log, spread, offset) = (rng.bool(), [1, 12, 100][round % 3], [0.0, 1e6][round % 2]);
        let score = |_| ElementType::F32.round(offset + number(&mut rng, ElementType::F32, spread));
        let row: Vec<f64> = (0..1 + round % 5).map(score).collect();
        let tight: Vec<_> = row.iter().map(|&z| Interval::point(z)).collect();
        let wide: Vec<_> = row.iter().map(|&z| around(&mut rng, z, true)).collect();
        let [tight, wide] = [tight, wide].map(|row| Enclosure.softmax(&row, log, ElementType::F32));
        let floats = Native::Documented.softmax(&row, log, ElementType::F32);
        for (i, value) in oracle::softmax(&row, log).iter().enumerate() {
            assert!(holds(tight[i], value) && holds(wide[i], value), "{row:?}");
            assert!(tight[i].width() <= 1e-11 * tight[i].magnitude() + 1e-299, "{row:?}");
            assert!(
                (floats[i] - tight[i].middle()).abs() < 1e-6 * (1.0 + floats[i].abs()),
                "{row:?}"
            );
        }
    }
}

#[test]
fn arg_max_breaks_ties_alike_in_every_arithmetic() {
    let (mut rng, labels) = (Rng::with_seed(6), [7, -2, 3, 5]);
    for _ in 0..rounds(1000) {
        let (row, last_wins) = ([(); 4].map(|()| f64::from(rng.i8(-1..=1))), rng.bool());
        let top = row.into_iter().fold(f64::MIN, f64::max);
        let mut winners = (0..4).filter(|&i| row[i] == top);
        let label =
            labels[if last_wins { winners.next_back() } else { winners.next() }.unwrap()] as f64;
        assert_eq!(Native::Documented.arg_max(&row, &labels, last_wins), label);
        assert_eq!(Exact.arg_max(&row.map(real), &labels, last_wins), real(label));
        assert_eq!(
            Enclosure.arg_max(&row.map(Interval::point), &labels, last_wins),
            Interval::point(label)
        );
        let wide = row.map(|z| around(&mut rng, z, true));
        assert!(holds(Enclosure.arg_max(&wide, &labels, last_wins), &real(label)));
    }
}

#[test]
fn floats_round_to_their_type_and_let_nan_through() {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![2], ElementType::F64).unwrap();
    let narrow = builder.cast(x, ElementType::F32).unwrap();
    let exp = builder.activation(Activation::Exp, narrow).unwrap();
    let zero = builder.scalar(0.0, narrow).unwrap();
    let maxima =
        [(narrow, zero), (zero, narrow)].map(|(a, b)| builder.binary(Binary::Max, a, b).unwrap());
    let label = builder.arg_max(narrow, vec![0, 1], false, ElementType::Int).unwrap();
    let (graph, targets) = (builder.finish(), [narrow, exp, maxima[0], maxima[1], label]);
    let floats = graph.evaluate(&mut Native::Documented, &[0.1, f64::NAN], &targets);
    assert_eq!(floats.tensor(narrow)[0], f64::from(0.1f32));
    assert_eq!(floats.tensor(exp)[0], f64::from(1.105_171_f32));
    assert!(targets.iter().all(|&node| floats.tensor(node).last().unwrap().is_nan()));
    let reals = graph.evaluate(&mut Exact, &[real(0.1), real(0.0)], &[narrow]);
    assert_eq!(reals.tensor(narrow)[0], real(0.1));
}
