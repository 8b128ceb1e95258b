//! Certified rates: the checker confirms them, and rejects each way of claiming more.

use std::sync::Mutex;

use fastrand::Rng;
use nnprove_check::{Step, TreeNode, check_rate};
use nnprove_core::{Activation, Budget, Conjunction, ElementType, Interval, Problem, Relation};
use nnprove_engines::rate::{Allowance, Search, Settings, certify};
use nnprove_testing::operators::{self, Operator};
use nnprove_testing::random::{self, Draft, Recipe, real};

use super::{condition, question};
use crate::build::{atom, network};
use crate::rounds;

type Steps = Vec<(TreeNode, Step)>;

fn certified(problem: &Problem, precision: f64, width: f64) -> (Interval, Steps) {
    let settings = Settings {
        certifies: true,
        precision: vec![precision; problem.graph().input_count()],
        ..Settings::default()
    };
    let (question, steps) = (question(problem, settings), Mutex::new(Vec::new()));
    let found =
        certify(&question, &Budget { threads: 2, ..Budget::default() }, width, &steps, |_| {})
            .unwrap();
    assert!(found.is_recorded);
    (found.rate, steps.into_inner().unwrap())
}

fn checked(problem: &Problem, steps: &Steps) -> Result<[f64; 2], &'static str> {
    check_rate(problem, &problem.region(), steps.clone(), 2).map_err(|own| own.cause)
}

#[test]
fn certified_rates_are_confirmed_and_overlap_the_plain_ones() {
    let extra = [
        Operator::Max,
        Operator::Product,
        Operator::Apply(Activation::Tanh),
        Operator::Apply(Activation::STEP),
    ];
    let mut narrow = 0;
    for seed in 0..rounds(40) {
        let rng = &mut Rng::with_seed(seed);
        let inputs = [1, 2, 3, 12][seed as usize % 4];
        let recipe =
            Recipe { inputs, depth: 0, width: 4, spread: 0, element_type: ElementType::F32 };
        let mut region = vec![Interval::new(-1.0, 1.0); inputs];
        // Only two sides are split on many axes, and one is fixed.
        region
            .iter_mut()
            .skip(if inputs > 3 { 2 } else { 3 })
            .for_each(|side| *side = Interval::new(0.0, 0.1));
        region.iter_mut().skip(11).for_each(|side| side.upper = 0.0);
        let layers = [Operator::Apply(Activation::Relu), extra[rng.usize(..4)]];
        let mut draft = Draft::new(operators::graph(rng, recipe, &layers, false), &region);
        let through = |rng: &mut Rng, draft: &Draft, output: usize| {
            let (point, variable) =
                (random::point(rng, &region, ElementType::F32), draft.variables[output]);
            real(
                *draft
                    .graph
                    .evaluate(&mut nnprove_core::eval::Native::Documented, &point, &[variable.node])
                    .get(variable),
            )
        };
        // Two boxes that overlap, one with a slanted wall.
        if seed % 3 == 0 && inputs > 1 {
            let mut first = atom(&mut draft, &[(0, 1.0)], "-0.3", Relation::AtMost);
            first.and(atom(&mut draft, &[(0, 1.0), (1, 0.7)], "-0.4", Relation::Below));
            let second = atom(&mut draft, &[(1, -1.0)], "0.1", Relation::AtMost);
            draft.formula.root.and(Conjunction::any([first, second]));
        }
        let unsafe_part = condition(rng, &mut draft, through, inputs);
        draft.formula.root.and(unsafe_part);
        let problem = draft.problem();
        let (rate, steps) = certified(&problem, 0.3, 0.03);
        assert_eq!(checked(&problem, &steps), Ok([rate.lower, rate.upper]), "seed {seed}");
        let (question, allowance) =
            (question(&problem, Settings::default()), Allowance::new(1 << 26));
        let mut plain = Search::new(&question, &allowance, 0);
        plain.advance(&Budget::default(), 1e-3, 300).unwrap();
        assert!(
            plain.rate().lower <= rate.upper && rate.lower <= plain.rate().upper,
            "seed {seed}"
        );
        narrow += u64::from(rate.width() < 0.1 && rate.lower > 0.0 && rate.upper < 1.0);
    }
    assert!(narrow > rounds(40) / 8, "{narrow}");
}

/// Where `|x| + weight * y <= 0.5` in the square from -1 to 1, with a third input that is fixed.
fn wedge(weight: f32) -> Problem {
    let hidden =
        vec![vec![1.0, 0.0, 0.0, 0.0], vec![-1.0, 0.0, 0.0, 0.0], vec![0.0, 1.0, 0.0, 2.0]];
    let graph = network(&[hidden, vec![vec![1.0, 1.0, weight, -2.0 * weight]]]);
    let side = Interval::new(-1.0, 1.0);
    let mut draft = Draft::new(graph, &[side, side, Interval::ZERO]);
    let unsafe_part = atom(&mut draft, &[(3, 1.0)], "-0.5", Relation::AtMost);
    draft.formula.root.and(unsafe_part);
    draft.problem()
}

#[test]
fn each_rule_of_a_rate_rejects_a_false_claim() {
    let problem = wedge(0.25);
    let (rate, steps) = certified(&problem, 0.0, 1e-9);
    assert!(rate.lower <= 0.5 && 0.5 <= rate.upper && rate.width() < 1e-9);
    assert!(checked(&problem, &steps).is_ok());
    assert_eq!(checked(&wedge(0.375), &steps), Err("the cut does not follow"));
    type Change = fn(&mut Steps, usize);
    type Finds = fn(&Step) -> bool;
    let changes: [(Finds, Change, &str); 11] = [
        (
            |own| matches!(own, Step::Measure),
            |all, at| _ = all.remove(at),
            "a leaf is not measured",
        ),
        (
            |own| matches!(own, Step::Measure),
            |all, at| all.insert(at, all[at].clone()),
            "the node is not an open leaf of the tree",
        ),
        (
            |own| matches!(own, Step::Survey { .. }),
            |all, at| all.insert(at, (99, all[at].1.clone())),
            "the part is counted twice",
        ),
        (
            |own| matches!(own, Step::Rate { .. }),
            |all, at| _ = all.drain(..at),
            "a part is not covered",
        ),
        (
            |own| matches!(own, Step::Rate { .. }),
            |all, at| _ = all.remove(at),
            "no rate is claimed",
        ),
        (
            |own| matches!(own, Step::Rate { .. }),
            |all, at| all[at].1 = Step::Rate { lower: 0.5f64.next_up(), upper: 1.0 },
            "the lower end does not follow",
        ),
        (
            |own| matches!(own, Step::Rate { .. }),
            |all, at| all[at].1 = Step::Rate { lower: 0.0, upper: 0.5f64.next_down() },
            "the upper end does not follow",
        ),
        (
            |own| matches!(own, Step::Rate { .. }),
            |all, at| all[at].1 = Step::Rate { lower: 0.0, upper: 1e30 },
            "an end is no share",
        ),
        (
            |own| matches!(own, Step::Split { .. }),
            |all, at| all[at].1 = Step::Split { axis: 2, at: 0.0, children: [98, 99] },
            "the input is not free",
        ),
        (
            |own| matches!(own, Step::Side { .. }),
            |all, at| {
                if let Step::Side { holds, .. } = &mut all[at].1 {
                    *holds ^= true
                }
            },
            "the cut does not follow",
        ),
        (
            |own| matches!(own, Step::Relax { .. }),
            |all, at| all[at].1 = Step::Evaluate { disjuncts: vec![0] },
            "the step is not one of a rate",
        ),
    ];
    for (finds, change, cause) in changes {
        let (mut changed, at) =
            (steps.clone(), steps.iter().position(|step| finds(&step.1)).unwrap());
        change(&mut changed, at);
        assert_eq!(checked(&problem, &changed), Err(cause));
    }
}
