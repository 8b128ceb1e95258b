//! Random problems on graphs of every operation. Samples and the other engines are the oracles.

use fastrand::Rng;
use nnprove_core::{ElementType, Interval, Verdict};
use nnprove_engines::{Frontier, REGISTRY};
use nnprove_testing::operators;
use nnprove_testing::random::{self, Recipe};

use crate::differential::Drawn;
use crate::{budget, rounds, solve_within};

#[test]
fn the_engines_agree_with_samples_and_with_each_other() {
    let all = operators::all();
    let rounds = rounds(3 * all.len() as u64);
    // For each engine: sat, unsat, and unsat after a split.
    let mut tally = vec![[0; 3]; REGISTRY.len()];
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let element_type = if rng.bool() { ElementType::F32 } else { ElementType::F64 };
        // Above 12 free inputs `auto` leads with neuron splitting.
        let inputs = [1, 2, 3, 18][rng.usize(..4)];
        let recipe = Recipe { inputs, depth: 0, width: 4, spread: 0, element_type };
        let mut layers = vec![all[seed as usize % all.len()]];
        layers.extend((0..rng.usize(1..3)).map(|_| all[rng.usize(..all.len())]));
        rng.shuffle(&mut layers);
        let graph = operators::graph(rng, recipe, &layers, seed % 5 == 0);
        // Most boxes are wide enough to need splits.
        let wide = vec![Interval::new(-6.0, 6.0); inputs];
        let region = if rng.u8(..4) == 0 { random::region(rng, recipe) } else { wide };
        let drawn = Drawn::about(rng, graph, region, element_type);
        let problem = drawn.draft.problem();
        let has_stand_in = problem.cases().iter().any(|case| !case.stand_ins.is_empty());
        let mut known = drawn.has_sampled_witness().then_some(true);
        for (&engine, [sat, unsat, split]) in REGISTRY.iter().zip(&mut tally) {
            if engine.refusal(&problem).is_some() {
                continue;
            }
            let context = format!("seed {seed}, engine {}, {layers:?}", engine.name());
            let budget = budget(engine, 1 + seed as usize % 2);
            let outcome = solve_within(engine, &problem, &budget, 300, &mut Frontier::default());
            match outcome.verdict {
                Verdict::Sat(witness) => {
                    assert!(has_stand_in || drawn.holds(&witness) != Some(false), "{context}");
                    assert_ne!(known.replace(true), Some(false), "{context}");
                    *sat += 1;
                }
                Verdict::Unsat => {
                    assert_ne!(known.replace(false), Some(true), "{context}");
                    let roots: usize = problem.cases().iter().map(|c| 1 + c.disjuncts.len()).sum();
                    *split += u64::from(outcome.statistics.subproblems > roots as u64);
                    *unsat += 1;
                }
                Verdict::Undecided(_) => {}
            }
        }
    }
    let tally: Vec<_> = REGISTRY.iter().map(|engine| engine.name()).zip(tally).collect();
    // The star engines refuse most of these graphs, and have a test of their own on the others.
    let takes_all = |name: &str| name != "attack" && !name.starts_with("star-");
    for &(_, [sat, unsat, split]) in tally.iter().filter(|row| takes_all(row.0)) {
        assert!(sat > rounds / 5 && unsat > rounds / 5 && split > rounds / 100, "{tally:?}");
    }
    eprintln!("{tally:?}");
}
