//! Each method alone, against exact evaluation of random binary networks.

use std::sync::Arc;

use fastrand::Rng;
use nnprove_bounds::Network;
use nnprove_core::{
    Activation, Binary, Budget, Conjunction, Conv, ElementType, Graph, GraphBuilder, Interval,
    NodeId, Problem, Rational, Relation, Values, Verdict,
};
use nnprove_testing::random::{Draft, real};

use super::*;

const COMPLETE: [Method; 2] = [Method::Enumeration, Method::Solver];

/// `Some(true)` for a witness, and `Some(false)` for a proof.
fn answer(problem: &Problem, method: Method, threads: usize) -> Option<bool> {
    assert!(nnprove_boolean::is_binary(problem) || problem.cases().is_empty());
    let (network, budget) =
        (Arc::new(Network::new(problem, Isa::best())), Budget { threads, ..Budget::default() });
    let run = Run::new(problem, &network, &budget);
    let mut search = SignSearch::new(&run, &Vec::from_iter(0..problem.cases().len()));
    search.only = Some(method);
    search.meter.pause_at(if method == Method::Attack { 300 * MILLISECOND } else { u64::MAX });
    let open = search.advance().map(|_| Reason::Loose).or(search.meter.left_open.get().cloned());
    match run.findings.conclude(open, budget.progress.read()).verdict {
        Verdict::Undecided(_) => None,
        verdict => Some(verdict != Verdict::Unsat),
    }
}

struct Layers<'a>(GraphBuilder, &'a mut Rng);

impl Layers<'_> {
    fn constant(&mut self, shape: &[usize], choices: &[f32]) -> NodeId {
        let values =
            (0..shape.iter().product()).map(|_| choices[self.1.usize(..choices.len())]).collect();
        self.0.constant(shape.to_vec(), Values::F32(values)).unwrap()
    }

    fn with(&mut self, op: Binary, x: NodeId, choices: &[f32]) -> NodeId {
        let constant = self.constant(&self.0.shape(x), choices);
        self.0.binary(op, x, constant).unwrap()
    }

    fn dense(&mut self, x: NodeId, width: usize, choices: &[f32]) -> NodeId {
        let size = self.0.node(x).size();
        let (x, weights) =
            (self.0.reshape(x, vec![size]).unwrap(), self.constant(&[size, width], choices));
        self.0.matmul(x, weights, false).unwrap()
    }

    /// A convolution along a row, into two channels.
    fn conv(&mut self, x: NodeId, taps: usize) -> NodeId {
        let (length, ones) = (self.0.node(x).size(), [1, 1]);
        let conv = Conv {
            batch: 1,
            in_channels: 1,
            out_channels: 2,
            groups: 1,
            input: [1, length],
            output: [1, length + 1 - taps],
            kernel: [1, taps],
            stride: ones,
            dilation: ones,
            padding: [0, 0],
            transposed: false,
        };
        let weights = self.constant(&[2, 1, 1, taps], &[-1.0, 1.0]);
        self.0.conv(conv, x, weights).unwrap()
    }

    /// Half of the time, the maxima of neighbours.
    fn pool(&mut self, x: NodeId) -> NodeId {
        let half = self.0.node(x).size() / 2;
        let [a, b] = [0, 1].map(|side| {
            self.0
                .select(&[x], vec![half], (0..half as u32).map(|i| 2 * i + side).collect())
                .unwrap()
        });
        if half > 1 && self.1.bool() { self.0.binary(Binary::Max, a, b).unwrap() } else { x }
    }

    /// A whole threshold, a scale of either sign, and a Sign of any kind, with pooling around them.
    fn sign(&mut self, x: NodeId, kinds: &[Activation]) -> NodeId {
        let pooled = self.pool(x);
        let shifted = self.with(Binary::Sub, pooled, &[-1.0, 0.0, 0.0, 1.0]);
        let op = [Binary::Mul, Binary::Div][self.1.usize(..2)];
        let scaled = self.with(op, shifted, &[-3.0, -0.1, 0.7, 1.0]);
        let signs = self.0.activation(kinds[self.1.usize(..kinds.len())], scaled).unwrap();
        if self.1.u8(..4) == 0 { self.pool(signs) } else { signs }
    }
}

fn network(
    rng: &mut Rng,
    inputs: usize,
    width: usize,
    is_conv: bool,
    kinds: &[Activation],
) -> Graph {
    let mut layers = Layers(GraphBuilder::default(), rng);
    let input = layers.0.input("x", vec![inputs], ElementType::F32).unwrap();
    let first = if is_conv {
        layers.conv(input, 2 + usize::from(inputs > 8))
    } else {
        layers.dense(input, width, &[-1.0, 0.0, 1.0])
    };
    let mut last = layers.sign(first, kinds);
    for _ in 0..layers.1.usize(..3) {
        let choices =
            [&[-1.0, 1.0][..], &[-0.25, 0.0, 0.25], &[-1.5, -0.375, 0.5, 2.0]][layers.1.usize(..3)];
        let hidden = layers.dense(last, width, choices);
        last = layers.sign(hidden, kinds);
    }
    let output = layers.dense(last, 3, &[-2.0, -1.0, 1.0, 3.0]);
    layers.0.output("y", output);
    layers.0.finish()
}

/// Adds the condition that each of these outputs has its value in `values`.
fn matching(
    draft: &mut Draft,
    values: &[Rational],
    outputs: std::ops::Range<usize>,
) -> Conjunction {
    let mut all = Conjunction::default();
    for (position, sign) in outputs.flat_map(|position| [(position, 1.0), (position, -1.0)]) {
        all.atoms.push(draft.atom(
            &[(position, real(sign))],
            &values[position] * real(-sign),
            Relation::AtMost,
        ));
    }
    all
}

/// Compares both complete methods with a look at each multiple of `step` in `region`.
fn compare_with_points(
    rng: &mut Rng,
    graph: Graph,
    region: &[Interval],
    step: f64,
    is_grid: bool,
) -> bool {
    let mut points = vec![Vec::new()];
    for side in region {
        let steps = (0..=(side.width() / step) as usize).map(|k| side.lower + k as f64 * step);
        points = steps
            .flat_map(|x| points.iter().map(move |p: &Vec<f64>| [&p[..], &[x]].concat()))
            .collect();
    }
    let (mut draft, n) = (Draft::new(graph, region), region.len());
    let all: Vec<_> = points.iter().map(|point| draft.values(point)).collect();
    // One output takes a value of one point, and another is beyond a value of another.
    let mut branch = || {
        let mut branch = matching(&mut draft, &all[rng.usize(..all.len())], n..n + 1);
        let (limit, relation) = (
            all[rng.usize(..all.len())][n + 1].clone(),
            [Relation::Below, Relation::AtMost][rng.usize(..2)],
        );
        branch.atoms.push(draft.atom(
            &[(n + 1, real(1.0))],
            real(rng.f64().round()) - limit,
            relation,
        ));
        branch
    };
    let condition = Conjunction::any([branch(), branch()]);
    draft.formula.root.and(condition);
    let holds = |values: &Vec<Rational>| {
        let value =
            |variable| values[draft.variables.iter().position(|&v| v == variable).unwrap()].clone();
        draft.formula.root.holds(&mut |id| draft.formula.atom(id).holds(value))
    };
    let expected = all.iter().any(holds);
    let problem =
        Problem::on_grid(draft.graph.clone(), draft.formula.clone(), is_grid.then(|| real(step)));
    for method in COMPLETE {
        assert_eq!(
            answer(&problem, method, 1 + rng.usize(..2)),
            Some(expected),
            "{method:?} {}",
            rng.get_seed()
        );
    }
    expected
}

const KINDS: [Activation; 3] = [Activation::SIGN, Activation::BIPOLAR, Activation::STEP];

#[test]
fn two_inputs_get_the_verdict_of_every_cell_edge_and_corner() {
    let mut rng = Rng::with_seed(1);
    // The thresholds lie on lines through whole points, so the quarters meet all that they cut out.
    let unsafe_count = (0..150).filter(|_| {
        let (width, lower) = (rng.usize(3..12), f64::from(rng.i8(-2..=0)));
        let graph = network(&mut rng, 2, width, false, &KINDS);
        compare_with_points(
            &mut rng,
            graph,
            &[Interval::new(lower, lower + 2.0), Interval::new(-1.0, 1.0)],
            0.25,
            false,
        )
    });
    assert!((30..120).contains(&unsafe_count.count()));
}

#[test]
fn a_grid_gets_the_verdict_of_its_points() {
    let mut rng = Rng::with_seed(2);
    let unsafe_count = (0..90).filter(|round| {
        let (inputs, upper) = [(3, 2.0), (6, 0.0), (4, 0.5)][round % 3];
        let graph = network(&mut rng, inputs, 9, round % 2 == 0, &KINDS);
        compare_with_points(&mut rng, graph, &vec![Interval::new(-0.5, upper); inputs], 0.5, true)
    });
    assert!((20..75).contains(&unsafe_count.count()));
}

#[test]
fn every_method_finds_the_outputs_of_a_planted_corner() {
    let (mut rng, mut attacked) = (Rng::with_seed(3), 0);
    for round in 0..40 {
        let (inputs, is_conv) = [(40, false), (12, true)][round % 2];
        let mut side = |_| {
            Some(rng.f64() - 0.5)
                .map(|x| Interval::new(f64::from(x as f32 - 0.25), f64::from(x as f32 + 0.25)))
                .unwrap()
        };
        let region: Vec<_> = (0..inputs).map(&mut side).collect();
        let mut draft =
            Draft::new(network(&mut rng, inputs, 20, is_conv, &[Activation::BIPOLAR]), &region);
        let corner: Vec<_> =
            region.iter().map(|side| if rng.bool() { side.lower } else { side.upper }).collect();
        let values = draft.values(&corner);
        let condition = matching(&mut draft, &values, inputs..inputs + 3);
        draft.formula.root.and(condition);
        for method in COMPLETE {
            assert_eq!(
                answer(&draft.problem(), method, 2),
                Some(true),
                "{method:?} in round {round}"
            );
        }
        attacked += usize::from(answer(&draft.problem(), Method::Attack, 1) == Some(true));
    }
    assert!(attacked > 30, "{attacked}");
}

#[test]
fn a_pattern_at_the_very_edge_of_reach_is_not_pruned() {
    let mut rng = Rng::with_seed(4);
    for round in 0..30 {
        // At one corner alone, each of many sensors is just on.
        let (inputs, width, is_beyond) = (48, 18, round % 3 == 0);
        let mut weights: Vec<f32> =
            (0..inputs * width).map(|_| if rng.u8(..4) == 0 { -1.0 } else { 1.0 }).collect();
        weights.chunks_mut(width).for_each(|row| row[..width / 2 + 1].fill(1.0));
        let shortfall = if is_beyond { -0.001 } else { 0.001 };
        let limits = (0..width)
            .map(|j| weights.iter().skip(j).step_by(width).sum::<f32>() - shortfall)
            .collect();
        let mut builder = GraphBuilder::default();
        let x = builder.input("x", vec![inputs], ElementType::F32).unwrap();
        let [weights, limits] = [(vec![inputs, width], weights), (vec![width], limits)]
            .map(|(shape, values)| builder.constant(shape, Values::F32(values)).unwrap());
        let sums = builder.matmul(x, weights, false).unwrap();
        let excess = builder.binary(Binary::Sub, sums, limits).unwrap();
        let signs = builder.activation(Activation::BIPOLAR, excess).unwrap();
        builder.output("y", signs);
        let mut draft = Draft::new(builder.finish(), &vec![Interval::new(-1.0, 1.0); inputs]);
        let condition =
            matching(&mut draft, &vec![real(1.0); inputs + width], inputs..inputs + width);
        draft.formula.root.and(condition);
        for method in COMPLETE {
            assert_eq!(
                answer(&draft.problem(), method, 1),
                Some(!is_beyond),
                "{method:?} in round {round}"
            );
        }
    }
}
