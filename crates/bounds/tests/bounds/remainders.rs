//! Cuts hold where the remainders of products cancel, and are then far tighter.

use fastrand::Rng;
use nnprove_core::{Activation, Binary, ElementType, GraphBuilder, Interval, NodeId, Values};
use nnprove_testing::random;

use crate::containment::check;
use crate::forward;
use crate::trial::Trial;

/// The change of a random quadratic form over one step of `x + step * W f(x)`.
fn change_of_energy(seed: u64, step: f32) -> Trial {
    let (rng, mut graph) = (&mut Rng::with_seed(seed), GraphBuilder::default());
    let size = rng.usize(2..5);
    let function = [Activation::Relu, Activation::Sin, Activation::Tanh][seed as usize % 3];
    let x = graph.input("x", vec![size], ElementType::F32).unwrap();
    let mut matrix = |rows: usize, scale: f32| {
        let values = (0..rows * size).map(|_| scale * (2.0 * rng.f32() - 1.0)).collect();
        graph.constant(vec![rows, size], Values::F32(values)).unwrap()
    };
    let (dynamics, form) = (matrix(size, step), matrix(size, 1.0));
    let ones = graph.constant(vec![1, size], Values::F32(vec![1.0; size])).unwrap();
    let forces = graph.activation(function, x).unwrap();
    let moves = graph.matmul(dynamics, forces, false).unwrap();
    let next = graph.binary(Binary::Add, x, moves).unwrap();
    let [before, after] = [x, next].map(|state: NodeId| {
        let image = graph.matmul(form, state, false).unwrap();
        let products = graph.binary(Binary::Mul, state, image).unwrap();
        graph.matmul(ones, products, false).unwrap()
    });
    let change = graph.binary(Binary::Sub, after, before).unwrap();
    graph.output("y", change);
    let mut trial = Trial::new(
        rng,
        format!("seed {seed}"),
        graph.finish(),
        vec![Interval::new(-1.0, 0.5); size],
    );
    for _ in 0..12 {
        let sample = trial.sample(random::point(rng, &trial.region, ElementType::F32));
        trial.samples.push(sample);
    }
    trial
}

#[test]
fn they_hold_however_long_the_step_is() {
    for seed in 0..60 {
        let mut trial = change_of_energy(seed, [0.0, 1e-3, 0.05, 0.5][seed as usize % 4]);
        if seed % 5 == 0 {
            trial = trial.in_floats().unwrap();
        }
        let [small, tiny] = [0.1, 1e-5].map(|radius| trial.samples[0].box_around(radius));
        check(&trial, [&trial.region, &small, &tiny]);
    }
}

#[test]
fn they_are_far_tighter_than_each_product_alone() {
    for seed in 0..9 {
        let trial = change_of_energy(seed, 1e-4);
        let [apart, together] = forward::gaps_with_and_without_proof(&trial);
        assert!(20.0 * together < apart, "seed {seed}: {together:e} against {apart:e}");
    }
}
