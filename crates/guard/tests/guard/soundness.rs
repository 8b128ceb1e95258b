//! The guard against the exact reading of its tree.

use fastrand::Rng;
use nnprove_guard::{Guard, Node, Part, Status, Tree};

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
fn every_state_of_a_safe_box_is_proved() {
    let mut claims = 0;
    for (seed, scale) in (0..330).zip(ORDINARY.into_iter().chain(EXTREME).cycle()) {
        let mut rng = Rng::with_seed(seed);
        let (tree, states) = random::tree(&mut rng, scale);
        let guard = Guard::new(&tree);
        for pair in states.windows(2) {
            let sides: Vec<_> =
                pair[0].iter().zip(&pair[1]).map(|(a, b)| [a.min(*b), a.max(*b)]).collect();
            if guard.is_safe_within(&sides) {
                let corner: Vec<_> = sides.iter().map(|side| side[rng.usize(..2)]).collect();
                for part in tree.parts.iter().filter(|part| contains(part, &corner)) {
                    assert!(
                        proves(part, &corner, Status::Safe, |_| 0.0),
                        "seed {seed} at {corner:?}"
                    );
                    claims += 1;
                }
            }
        }
    }
    assert!(claims > 1000, "only {claims} claims");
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

/// With no constant and nothing to narrow, only the bound on evaluation keeps these sound.
#[test]
fn cancelling_terms_do_not_mislead() {
    let mut rng = Rng::with_seed(0);
    for _ in 0..200 {
        let mut plane = vec![0.0, 1.0];
        plane.extend((0..7).map(|_| f64::from(rng.f32() - 0.5)));
        let nodes = vec![Node::Leaf { safe: Some(plane.clone()), violating: None }];
        let parts = vec![Part { sides: vec![[-4e9, 4e9]; 8], axes: (0..8).collect(), nodes }];
        let tree =
            Tree { network: 0, property: 0, inputs: 8, outputs: 0, parts, rules: Vec::new() };
        let guard = Guard::new(&tree);
        let mut state = [(); 8].map(|()| 1e9 * rng.f64());
        let rest: f64 = plane[2..].iter().zip(&state[1..]).map(|(factor, x)| factor * x).sum();
        for step in -20..20 {
            state[0] = f64::from(step) * 1e-8 - rest;
            let is_proved = proves(&tree.parts[0], &state, Status::Safe, |_| 0.0);
            assert!(is_proved || guard.status(&state) != Status::Safe, "{plane:?} at {state:?}");
        }
        state[0] += 1e-3;
        assert_eq!(guard.status(&state), Status::Safe);
    }
}
