//! Which graphs the checker takes.

use std::sync::Arc;

use nnprove_check::{Linear, Rejection, Step, check};
use nnprove_core::{
    Activation, Atom, AtomId, Binary, Conjunction, Conv, ElementType, Formula, GraphBuilder,
    NodeId, Problem, Relation, Values, Variable,
};

/// Checks a proof that `y <= -5` fails for inputs in `[0, 1]`, by a cut at the constant `margin`.
fn check_on(
    network: impl FnOnce(&mut GraphBuilder, NodeId) -> Result<NodeId, String>,
    margin: f64,
) -> Result<(), Rejection> {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![2], ElementType::F32).unwrap();
    let y = network(&mut builder, x).unwrap();
    let atom = |node, element, factor: i32, constant: i32| Atom {
        terms: vec![(Variable { node, element }, factor.into())],
        constant: constant.into(),
        relation: Relation::AtMost,
    };
    let mut atoms = vec![atom(y, 0, 1, 5)];
    atoms.extend((0..2).flat_map(|i| [atom(x, i, -1, 0), atom(x, i, 1, -1)]));
    let root = Conjunction { atoms: (0..5).map(AtomId).collect(), choices: Vec::new() };
    let problem = Problem::new(Arc::new(builder.finish()), Formula { atoms, root });
    let claim = Linear { constant: margin, terms: Vec::new() };
    let steps = [
        Step::Enter { case: 0 },
        Step::Cut { id: 0, atoms: vec![(AtomId(0), 1.0)], slopes: Vec::new(), claim },
        Step::Close { disjunct: 0, cuts: vec![0] },
    ];
    check(&problem, steps.map(|step| (0, step)), 1)
}

#[test]
fn a_convolution_is_affine() {
    let network = |builder: &mut GraphBuilder, x| {
        let weights = builder.constant(vec![2], Values::F32(vec![2.0, -3.0]))?;
        let conv = Conv {
            batch: 1,
            in_channels: 1,
            out_channels: 1,
            groups: 1,
            input: [1, 2],
            output: [1, 1],
            kernel: [1, 2],
            stride: [1, 1],
            dilation: [1, 1],
            padding: [0, 0],
            transposed: false,
        };
        builder.conv(conv, x, weights)
    };
    assert_eq!(check_on(network, 2.0), Ok(()));
    assert!(check_on(network, 2f64.next_up()).is_err());
}

#[test]
fn functions_and_products_are_bounded_to_the_last_digits() {
    let sigmoid = |builder: &mut GraphBuilder, x| builder.activation(Activation::Sigmoid, x);
    let cosine = |builder: &mut GraphBuilder, x| builder.activation(Activation::Cos, x);
    let square = |builder: &mut GraphBuilder, x| builder.binary(Binary::Mul, x, x);
    type Layer = fn(&mut GraphBuilder, NodeId) -> Result<NodeId, String>;
    let all: [(Layer, f64); 3] = [(sigmoid, 5.5), (cosine, 5.0 + 1f64.cos()), (square, 5.0)];
    for (network, least) in all {
        assert_eq!(check_on(network, least - 4e-15), Ok(()));
        assert!(check_on(network, least + 2e-15).is_err());
    }
}

#[test]
fn other_nonlinearities_are_rejected() {
    // The divisor may be zero.
    assert!(check_on(|builder, x| builder.binary(Binary::Div, x, x), 1.0).is_err());
    for result in [
        check_on(|builder, x| builder.activation(Activation::Gelu, x), 1.0),
        check_on(|builder, x| builder.softmax(x, false), 1.0),
    ] {
        assert_eq!(result.unwrap_err().cause, "the checker does not cover the problem");
    }
}
