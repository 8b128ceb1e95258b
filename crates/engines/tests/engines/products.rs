//! Sums of products, whose remainders are bounded together.

use nnprove_core::{Binary, ElementType, GraphBuilder, Interval, Relation, Values, Verdict};
use nnprove_engines::{Engine, Search};
use nnprove_testing::random::{Draft, real};

use crate::budget;

/// The sum of `x (x - 2)` is convex, so its tangent planes pay nothing, and yet they are not tight.
#[test]
fn a_bowl_just_above_its_limit_is_no_tie() {
    for (size, margin) in [(2, 1e-8), (3, 1e-6)] {
        let mut graph = GraphBuilder::default();
        let x = graph.input("x", vec![size], ElementType::F32).unwrap();
        let twos = graph.constant(vec![size], Values::F32(vec![2.0; size])).unwrap();
        let ones = graph.constant(vec![1, size], Values::F32(vec![1.0; size])).unwrap();
        let shifted = graph.binary(Binary::Sub, x, twos).unwrap();
        let products = graph.binary(Binary::Mul, x, shifted).unwrap();
        let y = graph.matmul(ones, products, false).unwrap();
        graph.output("y", y);
        let mut draft = Draft::new(graph.finish(), &vec![Interval::new(0.0, 1.7); size]);
        let limit = real(size as f64 + margin);
        let is_below = draft.atom(&[(size, real(1.0))], limit, Relation::AtMost);
        draft.formula.root.atoms.push(is_below);
        let engine = Search::InputSplit;
        let outcome = engine.solve(&draft.problem(), &budget(&engine, 1), None);
        assert_eq!(outcome.verdict, Verdict::Unsat, "{size} inputs");
    }
}
