//! Random problems whose thresholds lie just inside or just outside the sampled values.

use fastrand::Rng;
use nnprove_check::{Step, check};
use nnprove_core::{
    AtomId, Conjunction, ElementType, Graph, Interval, Rational, Relation, Verdict, Witness, exact,
};
use nnprove_engines::REGISTRY;
use nnprove_testing::random::{self, Draft, Recipe, real};
use nnprove_testing::truth::Truth;

use crate::{rounds, solve_with_proof};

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

#[test]
fn every_answer_is_confirmed_in_exact_arithmetic() {
    let rounds = rounds(300);
    let (mut sat, mut unsat, mut undecided, mut splits, mut sums) = (0, 0, 0, 0, 0);
    // The last two divide the result of a dead neuron, and split a range down to zero alone.
    for seed in (0..rounds).chain([1375, 1654]) {
        let drawn = Drawn::new(&mut Rng::with_seed(seed));
        let problem = drawn.draft.problem();
        let mut known = drawn.has_sampled_witness().then_some(true);
        for &engine in REGISTRY.iter().filter(|engine| engine.refusal(&problem).is_none()) {
            let context = format!("seed {seed}, engine {}", engine.name());
            let (outcome, steps) = solve_with_proof(engine, &problem, 1 + seed as usize % 2);
            match outcome.verdict {
                Verdict::Sat(witness) => {
                    let has_stand_in =
                        problem.cases().iter().any(|case| !case.stand_ins.is_empty());
                    assert!(has_stand_in || drawn.holds(&witness) == Some(true), "{context}");
                    assert_ne!(known.replace(true), Some(false), "{context}");
                    sat += 1;
                }
                Verdict::Unsat => {
                    assert_ne!(known.replace(false), Some(true), "{context}");
                    if engine.can_record_proof(&problem) {
                        assert_eq!(check(&problem, steps.clone(), 1), Ok(()), "{context}");
                    }
                    splits +=
                        steps.iter().filter(|step| matches!(step.1, Step::Split { .. })).count();
                    sums +=
                        steps.iter().filter(|step| matches!(step.1, Step::Combine { .. })).count();
                    unsat += 1;
                }
                Verdict::Undecided(_) => {
                    undecided += u64::from(!["attack", "star-approx"].contains(&engine.name()))
                }
            }
        }
    }
    let tally =
        format!("{sat} sat, {unsat} unsat, {undecided} undecided, {splits} splits, {sums} sums");
    assert!(sat > rounds / 3 && unsat > rounds / 3 && undecided <= rounds / 50, "{tally}");
    assert!(splits > 50 && sums > 50, "{tally}");
    eprintln!("{tally}");
}
