//! The checker rejects proofs that were tampered with, so its approval means something.

use fastrand::Rng;
use nnprove_check::{Step, check};
use nnprove_core::Verdict;
use nnprove_engines::Search;

use crate::differential::Drawn;
use crate::solve_with_proof;

/// Makes a step claim more than it should, or returns false if it is of another kind.
type Tampering = fn(&mut Step) -> bool;

const TAMPERINGS: [(&str, Tampering); 7] = [
    ("the bound does not follow", |step| {
        let Step::Tighten { range, .. } = step else { return false };
        range.lower = range.upper + 1.0;
        true
    }),
    ("the cut does not follow", |step| {
        let Step::Cut { claim, .. } = step else { return false };
        // A cut without terms comes from intervals, and may be far from tight.
        let is_tight = !claim.terms.is_empty();
        claim.constant += f64::from(is_tight) * 1e-6 * (1.0 + claim.constant.abs());
        is_tight
    }),
    ("the cut does not follow", |step| {
        let Step::Combine { claim, .. } = step else { return false };
        claim.constant += 1e-6 * (1.0 + claim.constant.abs());
        true
    }),
    ("a multiplier is negative", |step| {
        let Step::Combine { cuts, .. } = step else { return false };
        cuts[0].1 = -cuts[0].1;
        true
    }),
    ("the cuts leave room for the disjunct", |step| {
        let Step::Close { cuts, .. } = step else { return false };
        cuts.clear();
        true
    }),
    ("the new box loses points", |step| {
        let Step::Shrink { region, .. } = step else { return false };
        region.iter_mut().for_each(|side| side.upper = side.lower);
        true
    }),
    ("the split is outside the box", |step| {
        let Step::Split { at, .. } = step else { return false };
        *at = 1e9;
        true
    }),
];

#[test]
fn each_rule_rejects_a_false_claim() {
    let mut caught = [0; TAMPERINGS.len()];
    for seed in 0..120 {
        let problem = Drawn::new(&mut Rng::with_seed(seed)).draft.problem();
        let (outcome, steps) = solve_with_proof(&Search::InputSplit, &problem, 1);
        if outcome.verdict != Verdict::Unsat || steps.is_empty() || steps.len() > 400 {
            continue;
        }
        let cause = |steps: &[_]| check(&problem, steps).unwrap_err().cause;
        assert_eq!(cause(&steps[..steps.len() - 1]), "a leaf is left open");
        assert_eq!(cause(&[]), "a case is not covered");
        for (count, (expected, tamper)) in caught.iter_mut().zip(TAMPERINGS) {
            let mut steps = steps.clone();
            if let Some(position) = steps.iter_mut().position(|step| tamper(&mut step.1)) {
                let rejection = check(&problem, &steps).unwrap_err();
                assert_eq!((rejection.step, rejection.cause), (position, expected), "seed {seed}");
                *count += 1;
            }
        }
    }
    assert!(caught.iter().all(|&count| count > 0), "{caught:?}");
}
