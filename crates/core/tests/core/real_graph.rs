//! The rewriting of steps, against exact evaluation of the source graph.

use std::sync::Arc;

use nnprove_core::Binary::{Add, Div, Max, Mul, Sub};
use nnprove_core::eval::Exact;
use nnprove_core::{
    Activation, Binary, Conjunction, ElementType, Formula, GraphBuilder, NodeId, Op, Problem,
    Values,
};

use crate::{real, rounds};

struct Draft(GraphBuilder);

impl Draft {
    fn binary(&mut self, op: Binary, a: NodeId, b: NodeId) -> NodeId {
        self.0.binary(op, a, b).unwrap()
    }

    fn with(&mut self, op: Binary, a: NodeId, b: f64) -> NodeId {
        let b = self.0.scalar(b, a).unwrap();
        self.binary(op, a, b)
    }

    fn apply(&mut self, function: Activation, x: NodeId) -> NodeId {
        self.0.activation(function, x).unwrap()
    }

    fn clip(&mut self, x: NodeId) -> NodeId {
        [(Max, -1.0), (Mul, -1.0)].repeat(2).into_iter().fold(x, |x, (op, b)| self.with(op, x, b))
    }
}

fn problem(network: impl FnOnce(&mut Draft, NodeId) -> NodeId) -> Problem {
    let mut draft = Draft(GraphBuilder::default());
    let x = draft.0.input("x", vec![3], ElementType::F32).unwrap();
    let y = network(&mut draft, x);
    draft.0.output("y", y);
    let formula = Formula { atoms: Vec::new(), root: Conjunction::default() };
    Problem::new(Arc::new(draft.0.finish()), formula)
}

/// The nonlinear operations that the output needs.
fn neurons(problem: &Problem) -> Vec<Option<Activation>> {
    let graph = problem.real_graph();
    let used = graph.nodes().iter().zip(graph.uses(problem.observed())).filter(|pair| pair.1 > 0);
    let neuron = |op: &Op| match op {
        Op::Activation(function) => Some(Some(*function)),
        Op::Binary(Max) => Some(None),
        _ => None,
    };
    used.filter_map(|(node, _)| neuron(&node.op)).collect()
}

#[test]
fn each_spelling_of_a_sign_is_one_neuron_of_the_input() {
    let (sign, step, bipolar) = (Activation::SIGN, Activation::STEP, Activation::BIPOLAR);
    let check = |expected, network: &dyn Fn(&mut Draft, NodeId) -> NodeId| {
        let problem = problem(network);
        let output = problem.real_graph().node(problem.graph().outputs()[0].node);
        assert_eq!((neurons(&problem), &output.operands), (vec![Some(expected)], &vec![NodeId(0)]));
    };
    check(bipolar, &|d, x| {
        let inner = d.apply(sign, x);
        let nudged = d.with(Add, inner, 0.1);
        d.apply(sign, nudged)
    });
    check(bipolar, &|d, x| {
        let negated = d.with(Mul, x, -1.0);
        let off = d.apply(step, negated);
        let on = d.with(Mul, off, -1.0);
        let on = d.with(Add, on, 1.0);
        d.binary(Sub, on, off)
    });
    check(Activation::Jump([-1.0, -1.0, 1.0]), &|d, x| {
        let on = d.apply(step, x);
        let twice = d.with(Mul, on, 2.0);
        d.with(Sub, twice, 1.0)
    });
    check(sign, &|d, x| {
        let hard = d.apply(sign, x);
        let excess = d.binary(Sub, hard, x);
        d.binary(Add, x, excess)
    });
    check(sign, &|d, x| {
        let (hard, first, second) = (d.apply(sign, x), d.clip(x), d.clip(x));
        let excess = d.binary(Sub, hard, first);
        d.binary(Add, excess, second)
    });
    check(sign, &|d, x| {
        let clipped = d.clip(x);
        d.apply(sign, clipped)
    });
}

#[test]
fn quantizing_again_after_a_maximum_adds_no_neuron() {
    let byte = Activation::Round([0.0, 255.0]);
    let problem = problem(|d, x| {
        let levels = d.apply(byte, x);
        let values = d.with(Mul, levels, 0.1);
        let turned = d.0.select(&[values], vec![3], vec![1, 2, 0]).unwrap();
        let pooled = d.binary(Max, values, turned);
        let steps = d.with(Div, pooled, 0.1);
        d.apply(byte, steps)
    });
    assert_eq!(neurons(&problem), [Some(byte), None]);
}

#[test]
fn a_graph_with_nothing_to_rewrite_is_shared() {
    for function in [Activation::Relu, Activation::SIGN] {
        let problem = problem(|d, x| d.apply(function, x));
        assert!(std::ptr::eq(problem.graph(), problem.real_graph()));
    }
}

#[test]
fn a_step_that_is_needed_anyway_is_not_repeated() {
    let problem = problem(|d, x| {
        let on = d.apply(Activation::STEP, x);
        let off = d.with(Sub, on, 1.0);
        let (a, b) = (d.binary(Mul, on, x), d.binary(Mul, off, x));
        d.binary(Add, a, b)
    });
    assert_eq!(neurons(&problem), [Some(Activation::STEP)]);
}

#[test]
fn a_function_with_a_domain_does_not_cancel() {
    let problem = problem(|d, x| {
        let (hard, soft) = (d.apply(Activation::SIGN, x), d.apply(Activation::Log, x));
        let excess = d.binary(Sub, hard, soft);
        d.binary(Add, excess, soft)
    });
    assert!(neurons(&problem).contains(&Some(Activation::Log)));
}

#[test]
fn a_sign_is_not_read_from_a_tensor_of_another_size() {
    let problem = problem(|d, x| {
        let [_, ones] = [x, d.0.select(&[x], vec![4], vec![0, 1, 2, 0]).unwrap()].map(|x| {
            let zeros = d.with(Mul, x, 0.0);
            d.with(Add, zeros, 1.0)
        });
        let soft = d.apply(Activation::Tanh, ones);
        d.apply(Activation::SIGN, soft)
    });
    let output = problem.real_graph().nodes().last().unwrap();
    assert_eq!(problem.real_graph().node(output.operands[0]).size(), 4);
}

#[test]
fn every_node_keeps_its_real_value() {
    const NUMBERS: [f64; 7] = [-2.0, -1.0, -0.5, 0.0, 0.1, 1.0, 3.0];
    let (relu, narrow) = (Activation::Relu, Activation::Round([-1.0, 2.0]));
    let functions = [Activation::SIGN, Activation::STEP, relu, Activation::ROUND, narrow];
    let (mut rng, mut changed) = (fastrand::Rng::with_seed(11), 0);
    for _ in 0..rounds(1000) {
        let problem = problem(|d, x| {
            let mut nodes = vec![x];
            for _ in 0..rng.usize(2..10) {
                let (a, b) = (nodes[rng.usize(nodes.len() / 2..nodes.len())], rng.choice(&nodes));
                let (op, number) = (rng.choice([Add, Sub, Mul, Max]).unwrap(), rng.usize(..7));
                nodes.push(match rng.usize(..9) {
                    0..3 => d.apply(rng.choice(functions).unwrap(), a),
                    3 | 4 => d.with(op, a, NUMBERS[number]),
                    5 => d.with(Div, a, -3.0),
                    6 => {
                        let scales = d.0.constant(vec![3], Values::F32(vec![-2.0, 0.5, 1.0]));
                        d.binary(op, scales.unwrap(), a)
                    }
                    _ => d.binary(op, a, *b.unwrap()),
                });
            }
            nodes[nodes.len() - 1]
        });
        changed += usize::from(!std::ptr::eq(problem.graph(), problem.real_graph()));
        let all: Vec<_> = (0..problem.graph().nodes().len() as u32).map(NodeId).collect();
        for _ in 0..8 {
            let point = [(); 3].map(|()| real(rng.choice(NUMBERS).unwrap()));
            let [source, rewritten] = [problem.graph(), problem.real_graph()]
                .map(|graph| graph.evaluate(&mut Exact, &point, &all));
            assert!(all.iter().all(|&id| source.tensor(id) == rewritten.tensor(id)), "{problem:?}");
        }
    }
    assert!(changed > rounds(1000) / 5, "{changed}");
}
