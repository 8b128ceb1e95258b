//! Stars against brute force, against exact evaluation, and against the other engines.

use std::collections::BTreeSet;

use fastrand::Rng;
use nnprove_core::{
    Activation, Binary, Budget, ElementType, Graph, GraphBuilder, Interval, NodeId, Rational,
    Relation, Values, Verdict, exact,
};
use nnprove_engines::star::{Reachable, ReachableSets, reach_approx, reach_exact};
use nnprove_engines::{Engine, Frontier, Search, StarEngine};
use nnprove_lp::exact::{self as lp, Solution};
use nnprove_star::{Effort, Form, Relaxation, Row, Star};
use nnprove_testing::operators::{self, Operator, PIECEWISE};
use nnprove_testing::random::{self, Draft, Recipe, real};
use nnprove_testing::truth::Truth;

use crate::differential::Drawn;
use crate::{budget, rounds, solve_within};

const STEPS: [Activation; 3] = [Activation::BIPOLAR, Activation::SIGN, Activation::STEP];

fn exact_stars(draft: &Draft, has_outputs: bool, threads: usize) -> Reachable {
    let sets = ReachableSets { has_outputs, keeps_stars: true, most_work: usize::MAX };
    let found =
        reach_exact(&draft.problem(), sets, &Budget { threads, ..Budget::default() }).unwrap();
    assert!(found.is_complete);
    found
}

/// Small whole weights, so that ties and empty patterns are common.
struct Signs {
    graph: Graph,
    /// The first layer: its weights, and last its bias.
    first: Vec<Vec<f64>>,
    step: Activation,
    pools: bool,
}

impl Signs {
    fn new(rng: &mut Rng, inputs: usize, width: usize) -> Self {
        let (step, pools) = (STEPS[rng.usize(..3)], rng.bool());
        let mut builder = GraphBuilder::default();
        let mut last = builder.input("x", vec![inputs], ElementType::F32).unwrap();
        let mut first = Vec::new();
        for (layer, width) in [width, 6, 3].into_iter().enumerate() {
            let inner = builder.node(last).size();
            let row = |_| (0..=inner).map(|_| f64::from(rng.i8(-2..=2))).collect::<Vec<_>>();
            let rows: Vec<_> = (0..width).map(row).collect();
            let weights = rows.iter().flat_map(|row| &row[..inner]).copied();
            let weights = constant(&mut builder, vec![width, inner], weights);
            let bias =
                rows.iter().map(|row| row[inner] + if layer == 1 { 0.25 * row[0] } else { 0.0 });
            let bias = constant(&mut builder, vec![width], bias);
            last = builder.matmul(weights, last, false).unwrap();
            last = builder.binary(Binary::Add, last, bias).unwrap();
            if layer < 2 && pools {
                let [even, odd] = [0, 1].map(|start| {
                    let indices = (start..width as u32).step_by(2).collect();
                    builder.select(&[last], vec![width / 2], indices).unwrap()
                });
                last = builder.binary(Binary::Max, even, odd).unwrap();
                let scales = (0..width / 2).map(|_| [2.0, -0.5][rng.usize(..2)]);
                let scales = constant(&mut builder, vec![width / 2], scales);
                last = builder.binary(Binary::Mul, last, scales).unwrap();
            }
            if layer < 2 {
                last = builder.activation(step, last).unwrap();
            }
            first = if layer == 0 { rows } else { first };
        }
        builder.output("y", last);
        Self { graph: builder.finish(), first, step, pools }
    }

    /// One input in `[-1, 1]` for each way in which the first layer's sums compare with zero.
    fn patterns(&self) -> Vec<Vec<Rational>> {
        let inputs = self.first[0].len() - 1;
        let row = |numbers: &[f64], sign: f64, strict| lp::Row {
            terms: numbers[..inputs].iter().map(|&w| real(sign * w)).enumerate().collect(),
            constant: real(sign * numbers[inputs]),
            strict,
        };
        let wall = |(input, sign)| lp::Row {
            terms: vec![(input, real(sign))],
            constant: real(-1.0),
            strict: false,
        };
        let walls: Vec<_> = (0..inputs).flat_map(|i| [(i, 1.0), (i, -1.0)]).map(wall).collect();
        let solve = |pattern: usize| {
            let mut rows = walls.clone();
            for (neuron, sum) in self.first.iter().enumerate() {
                rows.extend(match pattern / 3usize.pow(neuron as u32) % 3 {
                    0 => vec![row(sum, 1.0, true)],
                    1 => vec![row(sum, 1.0, false), row(sum, -1.0, false)],
                    _ => vec![row(sum, -1.0, true)],
                });
            }
            match lp::solve(inputs, &rows, || true) {
                Solution::Feasible(point) => Some(point),
                _ => None,
            }
        };
        (0..3usize.pow(self.first.len() as u32)).filter_map(solve).collect()
    }
}

fn constant(
    builder: &mut GraphBuilder,
    shape: Vec<usize>,
    values: impl Iterator<Item = f64>,
) -> NodeId {
    builder.constant(shape, Values::from_floats(ElementType::F32, values)).unwrap()
}

fn terms_at(form: &Form, point: &[Rational]) -> Rational {
    form.terms()
        .iter()
        .fold(Rational::ZERO, |sum, term| sum + real(term.1) * &point[term.0 as usize])
}

/// Whether an input lies in an exact star's predicate, with this `end` of each rounding error.
fn admits(star: &Star, point: &[Rational], end: fn(Interval) -> f64) -> bool {
    let holds = |row: &Row| {
        let side = terms_at(&row.form, point) + real(end(row.form.offset));
        side < Rational::ZERO || side.is_zero() && !row.is_strict
    };
    star.predicate.rows.iter().all(holds)
        && star
            .predicate
            .bounds
            .iter()
            .zip(point)
            .all(|(b, x)| real(b.lower) <= *x && *x <= real(b.upper))
}

#[test]
fn the_exact_stars_are_the_sign_patterns_that_brute_force_finds() {
    for seed in 0..rounds(60) {
        let rng = &mut Rng::with_seed(seed);
        let inputs = rng.usize(1..4);
        let signs = Signs::new(rng, inputs, 4);
        let draft = Draft::new(signs.graph.clone(), &vec![Interval::new(-1.0, 1.0); inputs]);
        let found = exact_stars(&draft, true, 1 + seed as usize % 2);
        assert_eq!((&found.doubt, found.doubtful), (&None, 0), "seed {seed}");

        let (output, mut met) = (signs.graph.outputs()[0].node, BTreeSet::new());
        let mut patterns = BTreeSet::new();
        for point in signs.patterns() {
            let holders =
                (0..).zip(&found.stars).filter(|pair| admits(pair.1, &point, |e| e.lower));
            let [(index, star)] = holders.collect::<Vec<_>>()[..] else { panic!("seed {seed}") };
            let values = signs.graph.evaluate(&mut nnprove_core::eval::Exact, &point, &[output]);
            let expected =
                values.tensor(output).iter().map(|y| Form::constant(Interval::enclosing(y)));
            assert!(expected.eq(star.coordinates.iter().cloned()), "seed {seed}");
            met.insert(index);
            let level = |row: &Vec<f64>| {
                let sum =
                    row.iter().zip(&point).fold(real(row[inputs]), |s, (w, x)| s + real(*w) * x);
                signs.step.exact(&sum)
            };
            patterns.insert(signs.first.iter().map(level).collect::<Vec<_>>());
        }
        assert_eq!(met.len(), found.stars.len(), "seed {seed}: a star holds no pattern");
        // A neuron that no output reads any more is not split.
        assert!(signs.pools || found.stars.len() <= patterns.len(), "seed {seed}");
    }
}

/// A small network of linear pieces, with irrational constants now and then, and a box.
fn piecewise(rng: &mut Rng, seed: u64) -> (Graph, Vec<Interval>) {
    let inputs = rng.usize(1..4);
    let region = vec![Interval::new(-1.5, 2.0); inputs];
    if seed.is_multiple_of(3) {
        return (Signs::new(rng, inputs, 8).graph, region);
    }
    let steps = STEPS.into_iter().chain([Activation::Floor, Activation::Round([-2.0, 3.0])]);
    let all: Vec<_> = PIECEWISE.iter().copied().chain(steps.map(Operator::Apply)).collect();
    let layers =
        [all[seed as usize % all.len()], all[rng.usize(..all.len())], PIECEWISE[rng.usize(2..4)]];
    let recipe = Recipe { inputs, depth: 0, width: 3, spread: 0, element_type: ElementType::F32 };
    let graph =
        operators::graph(rng, recipe, &layers[..2 + seed as usize % 2], seed.is_multiple_of(4));
    (graph, if seed.is_multiple_of(5) { random::region(rng, recipe) } else { region })
}

#[test]
fn every_sampled_output_lies_in_the_approximate_star_and_in_an_exact_one() {
    for seed in 0..rounds(90) {
        let rng = &mut Rng::with_seed(seed);
        let (graph, region) = piecewise(rng, seed);
        let draft = Draft::new(graph, &region);
        let approximate = reach_approx(&draft.problem(), Effort::Full, &Budget::default()).unwrap();
        let sets = ReachableSets { has_outputs: true, keeps_stars: true, most_work: 1 << 20 };
        let exact = reach_exact(&draft.problem(), sets, &Budget::default()).unwrap();
        for _ in 0..8 {
            let point = random::point(rng, &region, ElementType::F32);
            let truth = Truth::at(&draft.graph, &point);
            let outputs: Vec<_> =
                draft.variables[region.len()..].iter().map(|&y| truth.ends(y).unwrap()).collect();
            let meets = |range: Interval, shift: Rational, [low, high]: &[Rational; 2]| {
                real(range.lower) + &shift <= *high && *low <= real(range.upper) + shift
            };
            for ranges in [&approximate, &exact].map(|found| found.ranges.as_ref().unwrap()) {
                let mut pairs = ranges.iter().zip(&outputs);
                assert!(pairs.all(|(&range, y)| meets(range, Rational::ZERO, y)), "seed {seed}");
            }

            // Not only the output lies in the star, but the output together with its input.
            let mut pinned = approximate.stars[0].clone();
            pinned
                .predicate
                .bounds
                .iter_mut()
                .zip(&point)
                .for_each(|(b, &x)| *b = Interval::point(x));
            for (form, [low, high]) in pinned.coordinates.iter().zip(&outputs) {
                let distance =
                    form.shifted(-Interval::new(exact::enclose(low).0, exact::enclose(high).1));
                pinned
                    .predicate
                    .rows
                    .extend([distance.negated(), distance].map(|f| Row::new(f, false)));
            }
            assert!(!pinned.is_empty(), "seed {seed}");

            let point: Vec<_> = point.into_iter().map(real).collect();
            let gives_outputs = |star: &Star| {
                star.coordinates
                    .iter()
                    .zip(&outputs)
                    .all(|(f, y)| meets(f.offset, terms_at(f, &point), y))
            };
            let mut holders = exact.stars.iter().filter(|star| admits(star, &point, |e| e.lower));
            assert!(!exact.is_complete || holders.any(gives_outputs), "seed {seed}");
        }
    }
}

#[test]
fn a_sampled_input_violates_exactly_when_it_lies_in_the_counterexample_set() {
    let mut tally = [0; 2];
    for seed in (0..rounds(90)).map(|round| 3 * round / 2) {
        let rng = &mut Rng::with_seed(seed);
        let (inputs, element_type) = (rng.usize(1..4), ElementType::F32);
        let graph = match seed % 3 {
            0 => Signs::new(rng, inputs, 6).graph,
            _ => random::graph(rng, Recipe { inputs, depth: 2, width: 4, spread: 0, element_type }),
        };
        let region = vec![Interval::new(-2.0, 2.0); inputs];
        let mut draft = Draft::new(graph, &region);
        // Thresholds that are values of the network make ties, where strictness decides.
        let branches = [(); 2].map(|()| {
            let mut branch = nnprove_core::Conjunction::default();
            for _ in 0..rng.usize(1..3) {
                let (output, sign) = (inputs + rng.usize(..3), real([1.0, -1.0][rng.usize(..2)]));
                let limit =
                    &draft.values(&random::point(rng, &region, element_type))[output] * &sign;
                let relation = if rng.bool() { Relation::Below } else { Relation::AtMost };
                branch.atoms.push(draft.atom(&[(output, sign)], -limit, relation));
            }
            branch
        });
        draft.formula.root.and(nnprove_core::Conjunction::any(branches));
        let found = exact_stars(&draft, false, 1);
        for _ in 0..30 {
            let point = random::point(rng, &region, element_type);
            let violates = Truth::at(&draft.graph, &point).decide(&draft.formula).unwrap();
            let point: Vec<_> = point.into_iter().map(real).collect();
            let inside = |end| found.stars.iter().any(|star| admits(star, &point, end));
            // The two ends differ by rounding alone, and not at all on the networks of signs.
            assert_eq!(
                inside(if violates { |e| e.lower } else { |e| e.upper }),
                violates,
                "seed {seed}"
            );
            tally[usize::from(violates)] += 1;
        }
    }
    assert!(tally.iter().all(|&count| count > 5 * rounds(90)), "{tally:?}");
}

#[test]
fn the_star_engines_agree_with_the_others_on_pools_and_steps() {
    let engines = [
        StarEngine::Exact,
        StarEngine::Approx(Relaxation::Hull),
        StarEngine::Approx(Relaxation::Box),
    ];
    let (rounds, mut decided) = (rounds(120), [0; 3]);
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let (graph, region) = match seed % 20 {
            // So wide a first layer is searched from the later ones.
            0 => (Signs::new(rng, 2, 120).graph, vec![Interval::new(-1.5, 2.0); 2]),
            _ => piecewise(rng, seed),
        };
        let drawn = Drawn::about(rng, graph, region, ElementType::F32);
        let problem = drawn.draft.problem();
        let solve = |engine: &dyn Engine| {
            let outcome =
                solve_within(engine, &problem, &budget(engine, 1), 3000, &mut Frontier::default());
            (!matches!(outcome.verdict, Verdict::Undecided(_)))
                .then_some(outcome.verdict != Verdict::Unsat)
        };
        let mut known =
            drawn.has_sampled_witness().then_some(true).or_else(|| solve(&Search::Auto));
        for (engine, decided) in engines.iter().zip(&mut decided) {
            assert_eq!(engine.refusal(&problem), None);
            if let Some(is_sat) = solve(engine) {
                assert_ne!(known.replace(is_sat), Some(!is_sat), "seed {seed}, {engine:?}");
                *decided += 1;
            }
        }
    }
    assert!(decided[0] >= rounds - rounds / 30 && decided[1] > rounds / 2, "{decided:?}");
}
