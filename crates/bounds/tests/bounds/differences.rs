//! Bounds on two similar networks hold, and are far tighter through their differences.

use fastrand::Rng;
use nnprove_bounds::{Isa, Network};
use nnprove_core::{Activation, Interval};
use nnprove_testing::random;

use crate::containment::check;
use crate::forward;
use crate::trial::Trial;

const FUNCTIONS: [Activation; 10] = [
    Activation::Relu,
    Activation::Relu,
    Activation::Sigmoid,
    Activation::Tanh,
    Activation::Elu(1.5),
    Activation::Gelu,
    Activation::Erf,
    Activation::Softplus,
    Activation::Atan,
    Activation::Asinh,
];

fn trial(seed: u64, change: f64) -> Trial {
    let (rng, function) = (&mut Rng::with_seed(seed), FUNCTIONS[seed as usize % FUNCTIONS.len()]);
    let widths = [rng.usize(1..5), rng.usize(4..12), rng.usize(4..12), 5, 2];
    let graph = random::difference(rng, &widths, function, change);
    Trial::new(rng, format!("seed {seed}"), graph, vec![Interval::new(-1.0, 1.0); widths[0]])
}

#[test]
fn they_hold_however_far_apart_the_networks_are() {
    let mut with_twins = 0;
    for seed in 0..180 {
        let mut trial = trial(seed, [1e-6, 1e-3, 0.03, 0.2][seed as usize % 4]);
        if seed % 5 == 0 {
            trial = trial.in_floats().unwrap();
        }
        with_twins += usize::from(Network::new(&trial.problem(), Isa::best()).has_twins());
        check(&trial, [&trial.region, &trial.samples[0].box_around(0.05), &trial.region]);
    }
    assert!(with_twins > 170, "{with_twins}");
}

#[test]
fn they_are_far_tighter_than_bounds_apart() {
    for seed in 0..18 {
        let trial = trial(seed, 1e-5);
        let [apart, together] = forward::gaps_with_and_without_proof(&trial);
        assert!(20.0 * together < apart, "seed {seed}: {together:e} against {apart:e}");
    }
}
