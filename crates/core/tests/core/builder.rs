//! What the builder folds, converts and refuses.

use nnprove_core::ElementType::{F32, F64, Int};
use nnprove_core::{Activation, Binary, GraphBuilder, NodeId, Values};

fn constant(builder: &mut GraphBuilder, values: Values) -> NodeId {
    builder.constant(vec![values.count()], values).unwrap()
}

#[test]
fn constants_fold_only_where_exact() {
    let mut builder = GraphBuilder::default();
    let c = constant(&mut builder, Values::F32(vec![4.0, 2.25]));
    for (function, expected) in [
        (Activation::Sqrt, Some(vec![2.0, 1.5])),
        (Activation::Floor, Some(vec![4.0, 2.0])),
        (Activation::Reciprocal, None),
        (Activation::Exp, None),
    ] {
        let result = builder.activation(function, c).unwrap();
        assert_eq!(builder.values(result).map(|v| (**v).clone()), expected.map(Values::F32));
    }
}

#[test]
fn constants_must_be_provably_in_the_domain() {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![1], F64).unwrap();
    let tenth = builder.scalar(0.1, x).unwrap();
    let square = builder.binary(Binary::Mul, tenth, tenth).unwrap();
    let rounded = builder.scalar(0.1 * 0.1, x).unwrap();
    let tiny = builder.binary(Binary::Sub, rounded, square).unwrap();
    assert!(builder.binary(Binary::Div, x, tiny).is_ok());
    let exp = builder.activation(Activation::Exp, tenth).unwrap();
    assert!(builder.binary(Binary::Div, x, exp).is_ok());
    for term in [square, exp] {
        let zero = builder.binary(Binary::Sub, term, term).unwrap();
        assert!(builder.binary(Binary::Div, x, zero).is_err());
        assert!(builder.activation(Activation::Log, zero).is_err());
    }
    assert!(builder.activation(Activation::Elu(-1.0), x).is_err());
    assert!(builder.activation(Activation::Power(f64::NAN), x).is_err());
}

#[test]
fn casts_follow_onnx() {
    let mut builder = GraphBuilder::default();
    let halfway = (1 << 60) + (1 << 36);
    for (from, to, expected) in [
        (Values::F32(vec![-1.9, 2.9]), Int, Some(Values::Int(vec![-1, 2]))),
        (Values::F64(vec![0.1]), F32, Some(Values::F32(vec![0.1]))),
        (Values::Int(vec![halfway + 1]), F32, Some(Values::F32(vec![2f32.powi(60).next_up()]))),
        (Values::F64(vec![1e300]), F32, None),
        (Values::F64(vec![1e19]), Int, None),
    ] {
        let from = constant(&mut builder, from);
        let result = builder.cast(from, to).ok();
        assert_eq!(result.map(|id| (**builder.values(id).unwrap()).clone()), expected);
    }
}

#[test]
fn labels_can_only_be_rearranged_or_cast() {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![1, 2], F32).unwrap();
    let label = builder.arg_max(x, vec![0, 1], false, Int).unwrap();
    let float = builder.cast(label, F32).unwrap();
    let mixed = builder.select(&[float, x], vec![3], vec![0, 1, 2]).unwrap();
    assert!(builder.cast(float, Int).is_ok());
    assert!(builder.cast(mixed, Int).is_err() && builder.cast(x, Int).is_err());
    assert!(builder.binary(Binary::Add, label, label).is_err());
    assert!(builder.binary(Binary::Add, x, float).is_err());
    assert!(builder.softmax(mixed, false).is_err());
}

#[test]
fn graphs_are_classified_by_what_the_targets_need() {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![2], F32).unwrap();
    let three = builder.scalar(3.0, x).unwrap();
    let third = builder.activation(Activation::Reciprocal, three).unwrap();
    let expected = [
        (builder.activation(Activation::Relu, x), true),
        (builder.binary(Binary::Div, x, third), true),
        (builder.binary(Binary::Max, x, three), true),
        (builder.matmul(x, x, false), true),
        (builder.activation(Activation::Power(2.0), x), true),
        (builder.activation(Activation::Power(-2.0), x), false),
        (builder.binary(Binary::Div, three, x), false),
        (builder.activation(Activation::Exp, three), false),
        (builder.softmax(x, false), false),
    ];
    let graph = builder.finish();
    for (node, is_rational) in expected {
        assert_eq!(graph.is_rational(&[node.unwrap()]), is_rational);
    }
}
