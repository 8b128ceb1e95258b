//! The differential tester on its first seeds, and its judge on problems whose thresholds lie just
//! inside or just outside the sampled values.

use std::time::Duration;

use fastrand::Rng;
use nnprove_core::{
    AtomId, Conjunction, ElementType, Graph, Interval, Rational, Relation, Witness, exact,
};
use nnprove_differential::{Answers, Judge, Options, Patience, Tally, test};
use nnprove_engines::REGISTRY;
use nnprove_testing::random::{self, Draft, Recipe, real};
use nnprove_testing::truth::Truth;

use crate::rounds;

pub struct Drawn {
    pub draft: Draft,
    samples: Vec<Truth>,
    region: Vec<Interval>,
}

impl Drawn {
    pub fn new(rng: &mut Rng) -> Self {
        let element_type = if rng.bool() { ElementType::F32 } else { ElementType::F64 };
        let (inputs, depth, spread) = (rng.usize(1..4), rng.usize(1..4), rng.i32(0..3));
        let mut recipe = Recipe { inputs, depth, width: 7, spread, element_type };
        let mut region = random::region(rng, recipe);
        // Half of the problems are curved enough to need splits.
        if rng.bool() {
            recipe = Recipe { inputs: 2, depth: 3, width: 10, spread: 0, element_type };
            region = vec![Interval::new(-6.0, 6.0); 2];
        }
        let graph = random::graph(rng, recipe);
        Self::about(rng, graph, region, element_type)
    }

    /// A random condition on a graph with three outputs.
    pub fn about(rng: &mut Rng, graph: Graph, region: Vec<Interval>, of: ElementType) -> Self {
        let samples =
            (0..24).map(|_| Truth::at(&graph, &random::point(rng, &region, of))).collect();
        let draft = Draft::new(graph, &region);
        let mut drawn = Self { draft, samples, region };
        let condition = drawn.conjunction(rng, 2);
        drawn.draft.formula.root.and(condition);
        drawn
    }

    /// An atom that holds at about `share` of the samples. Below zero, it narrowly misses them all.
    fn atom(&mut self, rng: &mut Rng, share: f64) -> AtomId {
        let inputs = self.region.len();
        let first = if rng.u8(..4) == 0 { 0 } else { inputs };
        let mut terms: Vec<_> = (0..rng.usize(1..3))
            .map(|_| {
                (rng.usize(first..inputs + 3), real(random::number(rng, 1)) / Rational::from(10))
            })
            .collect();
        if rng.u8(..6) == 0 && share > 0.0 {
            terms = vec![(rng.usize(..inputs), real(random::number(rng, 1)))];
        }
        let side = |truth: &Truth| {
            let value = |i: usize| truth.ends(self.draft.variables[i]).unwrap_or_default();
            terms.iter().map(|(i, c)| exact::nearest(&(c * &value(*i)[0]))).sum()
        };
        let mut sides: Vec<f64> = self.samples.iter().map(side).collect();
        sides.sort_by(f64::total_cmp);
        // The last term keeps the threshold off a plateau, where ties cannot be decided.
        let range = sides[sides.len() - 1] - sides[0] + 1e-2 * (1.0 + sides[0].abs());
        let threshold =
            sides[(share.max(0.0) * sides.len() as f64) as usize] + range * share.min(0.01);
        let relation = if rng.bool() { Relation::Below } else { Relation::AtMost };
        self.draft.atom(&terms, real(-threshold), relation)
    }

    fn conjunction(&mut self, rng: &mut Rng, depth: usize) -> Conjunction {
        let mut conjunction = Conjunction::default();
        let count = rng.usize(1..4);
        for _ in 0..count {
            let share = if count == 1 || rng.u8(..4) == 0 {
                -0.05 * rng.f64() - 1e-3
            } else {
                0.3 * rng.f64() + 0.01
            };
            match rng.u8(..8) {
                0..=2 if depth > 0 => {
                    let branches: Vec<_> =
                        (0..rng.usize(2..4)).map(|_| self.conjunction(rng, depth - 1)).collect();
                    conjunction.and(Conjunction::any(branches));
                }
                // So many choices that they are not expanded beforehand.
                3 if depth == 2 && rng.bool() => (0..11).for_each(|_| {
                    conjunction.and(Conjunction::any(
                        [0.5, 0.3].map(|share| Conjunction::of(self.atom(rng, share))),
                    ));
                }),
                _ => conjunction.atoms.push(self.atom(rng, share)),
            }
        }
        conjunction
    }

    pub fn has_sampled_witness(&self) -> bool {
        self.samples.iter().any(|truth| truth.decide(&self.draft.formula) == Some(true))
    }

    /// Whether the formula holds at a witness, unless the enclosures are too wide to tell.
    pub fn holds(&self, witness: &Witness) -> Option<bool> {
        let point: Vec<f64> = witness.inputs().iter().map(|pair| pair.0).collect();
        Truth::at(&self.draft.graph, &point).decide(&self.draft.formula)
    }
}

/// Few runs that do not end soon ever do, so a busy machine changes little in the counts.
#[test]
fn the_engines_agree_with_enumeration_and_the_checker_on_the_boundary() {
    let (rounds, mut tally) = (rounds(400), Tally::default());
    let patience = Patience { time: Duration::from_millis(20), steps: 200 };
    for seed in 0..rounds {
        test(seed, patience, &mut tally).unwrap_or_else(|failure| panic!("{}", failure.shrunk()));
    }
    let [sat, unsat, _] = tally.problems;
    assert!(sat > rounds / 4 && unsat > rounds / 4, "{tally}");
    for (engine, answers) in REGISTRY.iter().zip(tally.engines) {
        let proves = answers.unsat > rounds / 8 || engine.name() == "attack";
        assert!(answers.sat > rounds / 20 && proves, "{tally}");
        assert!(answers.checked == 0 || answers.checked_splits > 0, "{tally}");
    }
    assert!(tally.engines.iter().any(|answers| answers.checked > rounds / 10), "{tally}");
    eprintln!("{tally}");
}

#[test]
fn proofs_about_narrow_ranges_are_accepted() {
    let patience = Patience { time: Duration::from_secs(1), steps: 1000 };
    // A cut's chord is that of a wider range than the checker's own.
    let chords = [8781, 8933, 35591, 51692];
    // A plan takes a neuron by its narrow range, but the checker substitutes it.
    let leaves = [8061, 60665, 84764, 99687];
    // Such a neuron cancels between cuts, each of which is recorded without it.
    let sums = [11411, 32597, 41536, 190839, 857778];
    // A coefficient's rounding is paid on a neuron's small range, which its line leaves by far.
    let lines = [149003, 188856, 2067419, 3466391, 5498350];
    // A Round that saturates has a vast range, a product with a constant stays in the forms, and a
    // tangent lies in a tiny part of a range.
    let others = [2000752, 2007763, 2009438, 2016356, 2048360, 2054785];
    // Stars meet a tie: on the strict side of a ReLU, and behind a division.
    let ties = [2024601, 2030261, 2034646, 2035823];
    for seed in [&chords[..], &leaves, &sums, &lines, &others, &ties].concat() {
        let result = test(seed, patience, &mut Tally::default());
        result.unwrap_or_else(|failure| panic!("{}", failure.shrunk()));
    }
}

/// These graphs rearrange, share and fold more than the tester's own, and have no ties.
#[test]
fn tangled_graphs_are_decided_with_proofs() {
    let (rounds, mut tally) = (rounds(150), Tally::default());
    let patience = Patience { time: Duration::from_secs(120), steps: usize::MAX };
    // The last two divide the result of a dead neuron, and split a range down to zero alone.
    for seed in (0..rounds).chain([1375, 1654]) {
        let drawn = Drawn::new(&mut Rng::with_seed(seed));
        let problem = drawn.draft.problem();
        let has_stand_in = problem.cases().iter().any(|case| !case.stand_ins.is_empty());
        let judge = Judge {
            truth: drawn.has_sampled_witness().then_some(true),
            is_witness: &|witness| drawn.holds(witness).filter(|_| !has_stand_in),
            options: Options { threads: 1 + seed as usize % 2, ..Options::default() },
            patience,
        };
        judge.compare(&problem, &mut tally).unwrap_or_else(|found| panic!("seed {seed}: {found}"));
    }
    for (engine, answers) in REGISTRY.iter().zip(tally.engines) {
        let Answers { sat, unsat, real_only, unknown, stopped, checked, .. } = answers;
        if !["attack", "star-approx"].contains(&engine.name()) {
            assert!(sat > rounds / 10 && unsat > rounds / 10, "{tally}");
            assert!(real_only + unknown + stopped <= rounds / 100, "{tally}");
            assert!(checked == 0 || checked + rounds / 100 >= unsat, "{tally}");
        }
    }
    assert!(tally.engines.iter().any(|answers| answers.checked_splits > 0), "{tally}");
    eprintln!("{tally}");
}
