//! The attack's values and gradients against true values and their differences.

use nnprove_bounds::{BATCH, Plan, PointBatch};
use nnprove_core::{Op, exact};

use crate::trial::{SUMS, Sample, Trial};

const STEP: f64 = 1.0 / (1 << 24) as f64;

/// The slopes to the left and to the right, which differ at a kink.
fn slopes(trial: &Trial, sample: &Sample, input: usize) -> [f64; 2] {
    [-STEP, STEP].map(|step| {
        let mut moved = sample.point.clone();
        moved[input] += step;
        let [from, to] = [sample, &trial.sample(moved)].map(|at| at.greatest(SUMS[2]).unwrap());
        exact::nearest(&(to - from)) / step
    })
}

fn is_close(found: f64, expected: f64) -> bool {
    (found - expected).abs() < 1e-3 * (1.0 + expected.abs())
}

#[test]
fn batched_values_and_gradients_match_through_every_operator() {
    let (mut trials, mut compared) = (0, 0);
    for trial in Trial::for_each_operator(4, 0) {
        let expected = |(place, sample): (usize, &Sample)| {
            let input = place % sample.point.len();
            (
                exact::nearest(&sample.greatest(SUMS[2]).unwrap()),
                input,
                slopes(&trial, sample, input),
            )
        };
        let expected: Vec<_> = trial.samples.iter().enumerate().map(expected).collect();
        // Their gradients are surrogates.
        let mut nodes = trial.draft.graph.nodes().iter();
        let has_steps = nodes.any(|node| matches!(node.op, Op::Activation(f) if f.is_step()));
        let place = |lane: usize| lane / 3 % expected.len();
        for network in trial.networks() {
            let (objective, mut plan) = (network.objective(trial.atoms[2]), Plan::new(&network));
            plan.build(network.observed(), None);
            let mut batch = PointBatch::new(&plan);
            for (input, lanes) in batch.inputs.iter_mut().enumerate() {
                *lanes = std::array::from_fn(|lane| trial.samples[place(lane)].point[input] as f32);
            }
            // The second pass must find nothing left over from the first.
            for weight in [-3.0, 1.0] {
                batch.forward(true);
                (0..BATCH).for_each(|lane| batch.seed(lane, objective, weight));
                batch.backward();
            }
            for lane in 0..BATCH {
                let (value, input, [left, right]) = expected[place(lane)];
                let found = [batch.value(lane, objective), batch.gradients[input][lane].into()];
                assert!(is_close(found[0], value), "{}: {found:?}, not {value}", trial.name);
                if has_steps {
                    assert!(found[1].is_finite(), "{}: {found:?}", trial.name);
                    compared += 1;
                } else if is_close(left, right) {
                    assert!(is_close(found[1], right), "{}: {found:?}, not {right}", trial.name);
                    compared += 1;
                }
                trials += 1;
            }
        }
    }
    assert!(100 * compared > 99 * trials, "only {compared} of {trials} points were smooth");
}
