//! On piecewise-linear networks, neuron splitting decides whatever is not within rounding error.

use fastrand::Rng;
use nnprove_core::{ElementType, Interval, Relation, Verdict, exact};
use nnprove_engines::{Engine, Frontier, Search};
use nnprove_testing::operators::{self, PIECEWISE};
use nnprove_testing::random::{self, Draft, Recipe, real};

use crate::{budget, rounds, solve_within};

/// Bisection moves the threshold towards the least value, where only the LP closes a leaf.
#[test]
fn neuron_splitting_decides_thresholds_next_to_the_minimum() {
    let (rounds, mut branched) = (rounds(24), 0);
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let (inputs, element_type) = (rng.usize(1..5), ElementType::F64);
        let recipe = Recipe { inputs, depth: 3, width: 9, spread: 0, element_type };
        let layers = [(); 3].map(|()| PIECEWISE[rng.usize(..PIECEWISE.len())]);
        let graph = match seed % 2 {
            0 => operators::graph(rng, Recipe { width: 3, ..recipe }, &layers, false),
            _ => random::graph(rng, recipe),
        };
        let draft = Draft::new(graph, &vec![Interval::new(-4.0, 4.0); inputs]);
        // The higher of two outputs, so that the atoms need weights too.
        let outputs = inputs..inputs + rng.usize(1..3);
        let values = draft.values(&vec![0.0; inputs]);
        let start = values[outputs.clone()].iter().map(exact::nearest).fold(f64::MIN, f64::max);
        let mut bracket = Interval::new(start - 3.0 - rng.f64(), start + 0.1);
        for _ in 0..14 {
            let (mut draft, threshold) = (draft.clone(), bracket.middle());
            for output in outputs.clone() {
                let atom = draft.atom(&[(output, real(1.0))], real(-threshold), Relation::AtMost);
                draft.formula.root.atoms.push(atom);
            }
            let problem = draft.problem();
            let own = Search::NeuronSplit.solve(&problem, &budget(&Search::NeuronSplit, 1), None);
            // Input splitting can take very long where the least value is taken on a whole face.
            let (peer, frontier) = (&Search::InputSplit, &mut Frontier::default());
            let other = solve_within(peer, &problem, &budget(peer, 1), 500, frontier);
            match (own.verdict, other.verdict) {
                (Verdict::Sat(_), Verdict::Sat(_) | Verdict::Undecided(_)) => {
                    bracket.upper = threshold
                }
                (Verdict::Unsat, Verdict::Unsat | Verdict::Undecided(_)) => {
                    bracket.lower = threshold
                }
                verdicts => panic!("seed {seed}, threshold {threshold}: {verdicts:?}"),
            }
            branched += u64::from(own.statistics.subproblems > 4);
        }
    }
    assert!(branched > rounds, "only {branched} searches branched");
}
