//! The checker confirms what each engine records, and no such proof fits a problem with a witness.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use nnprove_check::{Sink, Step, TreeNode, check};
use nnprove_core::{
    Activation, Binary, Budget, ElementType, Graph, GraphBuilder, Interval, Problem, Relation,
    Values, Verdict, exact,
};
use nnprove_engines::{Engine, REGISTRY};
use nnprove_testing::operators;
use nnprove_testing::random::{self, Draft, Recipe, real};

use crate::differential::Drawn;
use crate::{budget, rounds};

type Steps = Vec<(TreeNode, Step)>;

/// Cancels its run after so many steps.
struct Short<'a>(Mutex<Steps>, &'a Budget);

impl Sink for Short<'_> {
    fn record(&self, node: TreeNode, step: Step) {
        self.0.record(node, step);
        self.1.cancel.fetch_or(self.0.lock().unwrap().len() > 1500, Relaxed);
    }
}

/// The proof of each engine that soon finds one, once the checker has confirmed it.
fn proofs(problem: &Problem, context: &str) -> Vec<(&'static str, Steps)> {
    let suits =
        |own: &&&dyn Engine| own.refusal(problem).is_none() && own.can_record_proof(problem);
    let prove = |engine: &&'static dyn Engine| {
        let budget = budget(*engine, 1);
        let sink = Short(Mutex::default(), &budget);
        (engine.solve(problem, &budget, Some(&sink)).verdict == Verdict::Unsat).then_some(())?;
        let steps = sink.0.into_inner().unwrap();
        if let Err(own) = check(problem, steps.clone(), 1) {
            panic!("{context}, {}: {own:?} {:?}", engine.name(), steps.get(own.step));
        }
        Some((engine.name(), steps))
    };
    REGISTRY.iter().filter(suits).filter_map(prove).collect()
}

#[test]
fn proofs_through_every_covered_operator_are_confirmed() {
    let (all, mut confirmed) = (operators::all(), std::collections::BTreeMap::<_, u64>::new());
    for seed in 0..rounds(400) {
        let rng = &mut Rng::with_seed(seed);
        let element_type = if rng.bool() { ElementType::F32 } else { ElementType::F64 };
        let (inputs, spread) = (rng.usize(1..4), [0, 0, 12][rng.usize(..3)]);
        let recipe = Recipe { inputs, depth: 0, width: 4, spread, element_type };
        let own = all[seed as usize % all.len()];
        let mut layers =
            vec![own, if rng.bool() { own } else { operators::PIECEWISE[rng.usize(..4)] }];
        layers.insert(rng.usize(..3), operators::PIECEWISE[rng.usize(..4)]);
        let graph = operators::graph(rng, recipe, &layers, seed % 3 == 0);
        let problem =
            Drawn::about(rng, graph, vec![Interval::new(-3.0, 3.0); inputs], element_type)
                .draft
                .problem();
        for (engine, _) in proofs(&problem, &format!("seed {seed}, {layers:?}")) {
            [engine.to_owned(), format!("{own:?}")]
                .into_iter()
                .for_each(|key| *confirmed.entry(key).or_default() += 1);
        }
    }
    for key in
        ["auto", "star-exact", "Product", "MatMul", "Apply(Sigmoid)", "Apply(Tanh)", "Apply(Floor)"]
    {
        assert!(confirmed.contains_key(key), "{key}: {confirmed:?}");
    }
}

/// Whether the first output is at most `threshold`.
fn at_most(draft: &Draft, threshold: f64) -> Problem {
    let (mut draft, output) = (draft.clone(), draft.graph.input_count());
    let atom = draft.atom(&[(output, real(1.0))], real(-threshold), Relation::AtMost);
    draft.formula.root.atoms.push(atom);
    draft.problem()
}

/// Proves that the output stays above its least sample less `margin`. Counts the steps that `matter`.
fn prove_floor(
    draft: &Draft,
    least: f64,
    margin: f64,
    context: &str,
    matter: fn(&Step) -> bool,
) -> usize {
    let found = proofs(&at_most(draft, least - margin), context);
    for (engine, steps) in &found {
        assert!(check(&at_most(draft, least), steps.clone(), 1).is_err(), "{context}, {engine}");
    }
    found.iter().flat_map(|own| &own.1).filter(|step| matter(&step.1)).count()
}

#[test]
fn proofs_about_steps_hold_up_to_the_least_value() {
    let prove = |seed| {
        let draft = Draft::new(
            crate::steps::network(&mut Rng::with_seed(seed)),
            &[Interval::new(-2.0, 2.0)],
        );
        let values = (-256..=256).map(|i| draft.values(&[f64::from(i) / 128.0]).swap_remove(1));
        let least = exact::nearest(&values.min().unwrap());
        prove_floor(&draft, least, 0.25, &format!("seed {seed}"), |step| {
            matches!(step, Step::SplitStep { .. })
        })
    };
    assert!((0..rounds(30)).map(prove).sum::<usize>() > 100);
}

/// Two layers of signs with weights of 1 and -1, each in one of the ways that exporters spell it.
fn binary_network(rng: &mut Rng, inputs: usize) -> Graph {
    let mut builder = GraphBuilder::default();
    let mut last = builder.input("x", vec![inputs], ElementType::F32).unwrap();
    for rows in [7, 5, 1] {
        let weights =
            (0..rows * builder.node(last).size()).map(|_| if rng.bool() { 1.0 } else { -1.0 });
        let (shape, weights) =
            (vec![rows, builder.node(last).size()], Values::F32(weights.collect()));
        let biases = Values::F32((0..rows).map(|_| f32::from(rng.i8(-9..10)) / 7.0).collect());
        let [weights, biases] = [(shape, weights), (vec![rows], biases)]
            .map(|own| builder.constant(own.0, own.1).unwrap());
        let product = builder.matmul(weights, last, false).unwrap();
        let sum = builder.binary(Binary::Add, product, biases).unwrap();
        let mut spell = |way: u8| {
            let (floor, tenth) = (builder.scalar(-1.0, sum)?, builder.scalar(0.1, sum)?);
            let argument = if way == 3 { builder.binary(Binary::Max, sum, floor)? } else { sum };
            let sign = builder.activation(Activation::SIGN, argument)?;
            match way {
                0 => builder
                    .binary(Binary::Add, sign, tenth)
                    .and_then(|own| builder.activation(Activation::SIGN, own)),
                1 => builder
                    .binary(Binary::Sub, sign, sum)
                    .and_then(|own| builder.binary(Binary::Add, sum, own)),
                _ => Ok(sign),
            }
        };
        last = if rows == 1 { sum } else { spell(rng.u8(..4)).unwrap() };
    }
    builder.output("y", last);
    builder.finish()
}

#[test]
fn proofs_about_binary_networks_hold_up_to_the_least_sample() {
    let prove = |seed| {
        let (rng, region) = (&mut Rng::with_seed(seed), [Interval::new(-0.5, 0.5); 3]);
        let draft = Draft::new(binary_network(rng, 3), &region);
        assert_eq!(nnprove_check::obstacle(&at_most(&draft, 0.0)), None);
        let values = (0..60)
            .map(|_| draft.values(&random::point(rng, &region, ElementType::F32)).swap_remove(3));
        let least = exact::enclose(&values.min().unwrap()).1;
        prove_floor(&draft, least, 0.5, &format!("seed {seed}"), |step| {
            matches!(step, Step::Evaluate { .. })
        })
    };
    assert!((0..rounds(30)).map(prove).sum::<usize>() > 50);
}

#[test]
fn proofs_about_curves_and_products_hold_up_to_the_least_sample() {
    use operators::Operator::{Apply, MatMul, Product};
    let all = [
        Apply(Activation::Sigmoid),
        Apply(Activation::Tanh),
        Apply(Activation::Sin),
        Product,
        MatMul,
    ];
    let prove = |seed: u64| {
        let (rng, region) = (&mut Rng::with_seed(seed), [Interval::new(-2.0, 2.0); 2]);
        let recipe =
            Recipe { inputs: 2, depth: 0, width: 4, spread: 0, element_type: ElementType::F32 };
        let layers = [all[seed as usize % all.len()], all[rng.usize(..all.len())]];
        let draft = Draft::new(operators::graph(rng, recipe, &layers, false), &region);
        let output = draft.variables[2];
        let sample = |_| {
            let point = random::point(rng, &region, ElementType::F32);
            *draft
                .graph
                .evaluate(&mut nnprove_core::eval::Native::Documented, &point, &[output.node])
                .get(output)
        };
        let range = (0..500).map(sample).map(Interval::point).reduce(Interval::hull).unwrap();
        let (least, context) =
            (range.lower + 1e-4 * range.magnitude(), format!("seed {seed}, {layers:?}"));
        prove_floor(&draft, least, 0.1 * range.width(), &context, |step| {
            matches!(step, Step::Derive { .. })
        })
    };
    assert!((0..rounds(30)).map(prove).sum::<usize>() > 100);
}
