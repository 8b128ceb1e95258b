//! Witnesses and plain intervals at ties, under saturation, and at the edge of a domain.

use std::sync::Arc;

use nnprove_core::Activation::{Log, Power, Reciprocal, Relu, Sigmoid, Sin, Sqrt};
use nnprove_core::eval::Enclosure;
use nnprove_core::{
    Activation, Atom, AtomId, Binary, Conjunction, ElementType, Formula, GraphBuilder, NodeId,
    Problem, Relation, Replay, Values, Variable, Witness,
};

use crate::real;

/// `factors · y + constant <= 0` for `y = network(x)`, with each input in `bounds`.
fn problem(
    network: impl FnOnce(&mut GraphBuilder, NodeId) -> Result<NodeId, String>,
    bounds: [f64; 2],
    factors: &[f64],
    constant: f64,
) -> Problem {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![3], ElementType::F32).unwrap();
    let y = network(&mut builder, x).unwrap();
    builder.output("y", y);
    let term = |node, element, factor| (Variable { node, element }, real(factor));
    let atom =
        |terms, constant| Atom { terms, constant: real(constant), relation: Relation::AtMost };
    let mut atoms =
        vec![atom(factors.iter().zip(0..).map(|(&c, i)| term(y, i, c)).collect(), constant)];
    for i in 0..3 {
        atoms.extend([
            atom(vec![term(x, i, -1.0)], bounds[0]),
            atom(vec![term(x, i, 1.0)], -bounds[1]),
        ]);
    }
    let root = Conjunction { atoms: (0..7).map(AtomId).collect(), choices: Vec::new() };
    Problem::new(Arc::new(builder.finish()), Formula { atoms, root })
}

fn replay(problem: &Problem, point: [f64; 3]) -> Replay {
    Witness::replay(problem, &problem.cases()[0], &point)
}

#[test]
fn a_saturated_softmax_is_decided_on_its_logits() {
    let problem = problem(|b, x| b.softmax(x, false), [-1e4, 1e4], &[1.0, -1.0], 0.0);
    assert!(matches!(replay(&problem, [0.0, 1.0, 5000.0]), Replay::Confirmed(_)));
    assert!(matches!(replay(&problem, [1.0, 1.0, 5000.0]), Replay::Confirmed(_)));
    assert!(matches!(replay(&problem, [1.0, 0.0, 5000.0]), Replay::FloatOnly(_)));
}

#[test]
fn only_rational_ties_are_settled() {
    let powers = problem(|b, x| b.activation(Power(4.0), x), [0.0, 1.0], &[1.0, -1.0], 0.0);
    assert!(matches!(replay(&powers, [0.3; 3]), Replay::Confirmed(_)));
    let sines = problem(|b, x| b.activation(Sin, x), [0.0, 1.0], &[1.0, -1.0], 0.0);
    assert_eq!(replay(&sines, [0.3; 3]), Replay::Rejected);
}

#[test]
fn leaving_a_domain_is_never_hidden() {
    for function in [Some(Log), Some(Sqrt), Some(Reciprocal), Some(Power(-0.5)), None] {
        for cover in [Some(Relu), Some(Sigmoid), None] {
            let network = |b: &mut GraphBuilder, x| {
                let (zero, one) = (b.scalar(0.0, x)?, b.scalar(1.0, x)?);
                let y = match function {
                    Some(function) => b.activation(function, x)?,
                    None => b.binary(Binary::Div, one, x)?,
                };
                match cover {
                    Some(cover) => b.activation(cover, y),
                    None => b.binary(Binary::Mul, y, zero),
                }
            };
            for (bounds, is_defined) in [([-1.0, 1.0], false), ([0.5, 1.0], true)] {
                let any = problem(network, bounds, &[1.0], 1.0);
                let ranges =
                    any.graph().evaluate(&mut Enclosure, &any.cases()[0].region, any.observed());
                assert_eq!(ranges.outside_domain().is_none(), is_defined);
            }
            let certain = problem(network, [-1.0, 1.0], &[-1.0], -1.0);
            let outside = if function == Some(Sqrt) { -1.0 } else { 0.0 };
            assert_eq!(replay(&certain, [outside; 3]), Replay::Rejected);
            assert!(matches!(replay(&certain, [0.5; 3]), Replay::Confirmed(_)));
        }
    }
}

#[test]
fn a_step_within_rounding_of_its_threshold_is_fragile_if_it_matters() {
    let is_sturdy = |weight: f64, point: [f64; 3], limit: f64| {
        let network = |b: &mut GraphBuilder, x| {
            let weights = Values::from_floats(ElementType::F32, [weight, 1.0, -1.0].into_iter());
            let weights = b.constant(vec![1, 3], weights)?;
            let sum = b.matmul(weights, x, false)?;
            b.activation(Activation::BIPOLAR, sum)
        };
        match replay(&problem(network, [0.0, 9.0], &[-1.0], limit), point) {
            Replay::Confirmed(witness) => witness.is_sturdy(),
            other => panic!("{other:?}"),
        }
    };
    let just_below = f64::from((0.1f32 * 0.7 + 1.0).next_down());
    assert!(!is_sturdy(0.1, [0.7, 1.0, just_below], 0.5));
    assert!(is_sturdy(0.1, [0.7, 1.0, just_below], -2.0));
    assert!(is_sturdy(0.1, [0.7, 1.0, 1.0], 0.5));
    assert!(is_sturdy(2.0, [1.0, 1.0, 3.0], 0.5));
}
