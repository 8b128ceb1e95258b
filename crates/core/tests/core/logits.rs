//! The condition on logits is equivalent to the one that was parsed, ties included.

use std::sync::Arc;

use fastrand::Rng;
use nnprove_core::eval::Native;
use nnprove_core::{
    Activation, Atom, AtomId, Binary, Conjunction, ElementType, Formula, Graph, GraphBuilder,
    NodeId, Op, Problem, Rational, Relation, Variable, exact,
};

use crate::{real, rounds};

/// Many heads on the logits `2 x`. Each is paired with whether it holds labels.
fn classifier() -> (Arc<Graph>, Vec<(NodeId, bool)>) {
    let mut b = GraphBuilder::default();
    let x = b.input("x", vec![2, 3], ElementType::F64).unwrap();
    let z = b.binary(Binary::Add, x, x).unwrap();
    let mut heads = vec![z, b.softmax(z, false).unwrap(), b.softmax(z, true).unwrap()];
    for function in [Activation::Sigmoid, Activation::Tanh, Activation::Exp, Activation::Gelu] {
        heads.push(b.activation(function, z).unwrap());
    }
    let (one, sigmoid) = (b.scalar(1.0, x).unwrap(), heads[3]);
    let complement = b.binary(Binary::Sub, one, sigmoid).unwrap();
    heads.push(b.select(&[complement, sigmoid], vec![2, 2], vec![0, 6, 1, 7]).unwrap());
    let pairs = b.reshape(z, vec![3, 2]).unwrap();
    heads.push(b.softmax(pairs, false).unwrap());
    let minus_two = b.scalar(-2.0, x).unwrap();
    let scaled = b.binary(Binary::Mul, heads[4], minus_two).unwrap();
    heads.push(b.binary(Binary::Sub, scaled, one).unwrap());
    let mut all = Vec::new();
    for (index, &head) in heads.iter().enumerate() {
        let labels = [2, 0, 1][..b.node(head).row_length()].to_vec();
        let label = b.arg_max(head, labels, index % 2 == 1, ElementType::Int).unwrap();
        all.extend([(head, false), (b.cast(label, ElementType::F32).unwrap(), true)]);
    }
    (Arc::new(b.finish()), all)
}

fn tree(rng: &mut Rng, atoms: u32, depth: usize) -> Conjunction {
    let mut all = Conjunction::of(AtomId(rng.u32(..atoms)));
    if depth > 0 && rng.bool() {
        all = Conjunction::any((0..rng.usize(1..4)).map(|_| tree(rng, atoms, depth - 1)));
    }
    if depth > 0 && rng.u8(..3) == 0 {
        all.and(tree(rng, atoms, depth - 1));
    }
    all
}

fn mentioned(problem: &Problem) -> Vec<NodeId> {
    let mut nodes = Vec::new();
    let mut visit =
        |id| nodes.extend(problem.formula().atom(id).terms.iter().map(|term| term.0.node));
    problem.real_condition().for_each_atom(&mut visit);
    nodes
}

#[test]
fn rewriting_keeps_the_truth_value() {
    let (mut rng, (graph, heads)) = (Rng::with_seed(7), classifier());
    for round in 0..rounds(3000) {
        let focus = [(); 2].map(|()| heads[rng.usize(..heads.len())]);
        let atom = |_| {
            let factors: &[f64] =
                rng.choice([&[1.0][..], &[-1.0], &[2.0, -2.0], &[1.0, 1.0, -2.0]]).unwrap();
            let term = |&factor: &f64| {
                let node = focus[usize::from(rng.u8(..6) == 0)].0;
                (
                    Variable { node, element: rng.u32(..graph.node(node).size() as u32) },
                    real(factor),
                )
            };
            let terms = factors.iter().map(term).collect();
            let constant = real(rng.choice([0.0, 0.0, 0.0, 0.5, -0.5, 1.0, -1.0]).unwrap());
            Atom {
                terms,
                constant,
                relation: rng.choice([Relation::Below, Relation::AtMost]).unwrap(),
            }
        };
        let formula =
            Formula { atoms: (0..3).map(atom).collect(), root: tree(&mut rng, 3, round % 3) };
        let problem = Problem::new(graph.clone(), formula.clone());
        assert_eq!(problem.formula().root, formula.root);
        for node in mentioned(&problem) {
            let is_label =
                heads.contains(&(node, true)) || matches!(graph.node(node).op, Op::ArgMax { .. });
            assert!(!is_label && problem.observed().contains(&node), "round {round}");
        }
        for _ in 0..20 {
            let point = [(); 6].map(|()| f64::from(rng.i8(-2..=2)) / 4.0);
            let values = graph.evaluate(&mut Native::Documented, &point, problem.observed());
            // On this grid, a side is either an exact tie or far from zero.
            let mut truth = |id| {
                let atom = problem.formula().atom(id);
                let terms =
                    atom.terms.iter().map(|(v, factor)| values.get(*v) * exact::nearest(factor));
                let side = terms.sum::<f64>() + exact::nearest(&atom.constant);
                if side.abs() < 1e-12 { !atom.relation.is_strict() } else { side < 0.0 }
            };
            let expected = formula.root.holds(&mut truth);
            assert_eq!(problem.real_condition().holds(&mut truth), expected, "round {round}");
            let mut disjuncts = problem.cases().iter().flat_map(|case| &case.disjuncts);
            assert_eq!(
                disjuncts.any(|disjunct| disjunct.holds(&mut truth)),
                expected,
                "round {round}"
            );
        }
    }
}

#[test]
fn comparisons_reach_the_logits() {
    let (graph, heads) = classifier();
    let head = |index: usize| heads[2 * index].0;
    let label = |index: usize| heads[2 * index + 1].0;
    for (node, factors, constant, expected) in [
        (head(1), &[3.0, -3.0][..], 0.0, head(0)),
        (head(1), &[3.0, -3.0], 0.1, head(1)),
        (head(1), &[3.0, 0.0, 0.0, -3.0], 0.0, head(1)),
        (head(2), &[1.0, 1.0, -2.0], 0.1, head(0)),
        (head(3), &[2.0], -1.0, head(0)),
        (head(4), &[1.0], 0.0, head(0)),
        (head(5), &[1.0, -1.0], 0.0, head(0)),
        (head(6), &[1.0, -1.0], 0.0, head(6)),
        (head(7), &[1.0, -1.0], 0.0, head(0)),
        (label(1), &[1.0], -1.0, head(0)),
        (label(7), &[1.0], -1.0, head(0)),
    ] {
        let terms =
            factors.iter().zip(0..).map(|(&c, element)| (Variable { node, element }, real(c)));
        let atom =
            Atom { terms: terms.collect(), constant: real(constant), relation: Relation::AtMost };
        let formula = Formula { atoms: vec![atom], root: Conjunction::of(AtomId(0)) };
        let mut nodes = mentioned(&Problem::new(graph.clone(), formula));
        nodes.dedup();
        assert_eq!(nodes, [expected], "{factors:?} on {node:?}");
    }
}

#[test]
fn any_other_label_is_one_comparison_for_each_rival() {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![1000], ElementType::F32).unwrap();
    let node = builder.arg_max(x, (0..1000).collect(), false, ElementType::Int).unwrap();
    let below = |sign: i32| Atom {
        terms: vec![(Variable { node, element: 0 }, Rational::from(sign))],
        constant: Rational::from(-500 * sign),
        relation: Relation::Below,
    };
    let root = Conjunction::any([0, 1].map(|id| Conjunction::of(AtomId(id))));
    let formula = Formula { atoms: vec![below(1), below(-1)], root };
    let problem = Problem::new(Arc::new(builder.finish()), formula);
    let disjuncts = &problem.cases()[0].disjuncts;
    assert!(disjuncts.len() == 999 && disjuncts.iter().all(|disjunct| disjunct.atoms.len() == 1));
}
