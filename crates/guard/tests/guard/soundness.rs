//! The guard against the exact reading of its tree.

use fastrand::Rng;
use nnprove_guard::{Guard, Status};

use crate::oracle::{contains, proves};
use crate::random::{self, EXTREME, ORDINARY};

#[test]
fn every_claim_is_proved() {
    let mut claims = 0;
    for (seed, scale) in (0..330).zip(ORDINARY.into_iter().chain(EXTREME).cycle()) {
        let (tree, states) = random::tree(&mut Rng::with_seed(seed), scale);
        let guard = Guard::new(&tree);
        for state in &states {
            let status = guard.status(state);
            let is_inside = tree.parts.iter().any(|part| contains(part, state));
            assert_eq!(status != Status::Outside, is_inside, "seed {seed} at {state:?}");
            if matches!(status, Status::Safe | Status::Violating) {
                let is_proved = tree.parts.iter().any(|part| proves(part, state, status, |_| 0.0));
                assert!(is_proved, "seed {seed}: {status:?} at {state:?}");
                claims += 1;
            }
        }
    }
    assert!(claims > 20_000, "only {claims} claims");
}

#[test]
fn a_comfortable_margin_is_claimed() {
    let mut claims = 0;
    for (seed, scale) in (0..180).zip(ORDINARY.into_iter().cycle()) {
        let (mut tree, states) = random::tree(&mut Rng::with_seed(seed), scale);
        tree.parts.truncate(1);
        let (guard, part) = (Guard::new(&tree), &tree.parts[0]);
        // The distance from the origin may cost only the precision of a double.
        let distance = 3e-7 * scale.width + 1e-14 * scale.offset.abs();
        let margin = |plane: &[f64]| {
            plane[1..].iter().map(|factor| factor.abs() * distance).sum::<f64>() + 1e-300
        };
        for state in &states {
            let status = guard.status(state);
            if proves(part, state, Status::Safe, margin) {
                assert_eq!(status, Status::Safe, "seed {seed} at {state:?}");
                claims += 1;
            } else if proves(part, state, Status::Violating, margin) {
                // Random leaves may claim both.
                let is_decided = matches!(status, Status::Safe | Status::Violating);
                assert!(is_decided, "seed {seed} at {state:?}");
            }
        }
    }
    assert!(claims > 2000, "only {claims} claims");
}
