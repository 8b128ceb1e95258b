//! Checks interval bounds and the cuts of `LinearBounds` on one box.

use nnprove_bounds::{IntervalBounds, Isa, LinearBounds, Network};
use nnprove_core::{Budget, Interval, Piece};

use crate::trial::{SUMS, Trial, cut_value, lower_bound};

/// Returns the widest gap of an interval and of a cut, which is infinite where there is none.
pub fn check(
    trial: &Trial,
    network: &Network,
    (intervals, bounds): (&mut IntervalBounds, &mut LinearBounds),
    region: &[Interval],
) -> [f64; 2] {
    let (samples, mut ranges, mut widest) = (trial.samples_in(region), Vec::new(), [0f64; 2]);
    // The graphs are defined everywhere, so the ranges hold even where that is not shown.
    _ = intervals.propagate(region, |found, piece| {
        trial.check_range(network, &samples, found);
        ranges.extend((piece != Piece::Zero).then_some(found));
    });
    for (atom, weights) in trial.atoms.into_iter().zip(SUMS) {
        let least = intervals.range(network.objective(atom)).lower;
        for sample in &samples {
            widest[0] = widest[0].max(trial.check_bound(sample, weights, lower_bound(least)));
        }
    }

    let mut observer = |found| trial.check_range(network, &samples, found);
    if bounds.propagate(region, &mut ranges, &Budget::default(), Some(&mut observer)).is_err() {
        return [widest[0], f64::INFINITY];
    }
    // The last lanes lie in another vector on the narrower instruction sets.
    let lanes = [0, 1, 3, 5, 7].into_iter().zip(SUMS);
    // Each sample meets the lines that were fitted to the one before, and then its own.
    for sample in samples.iter().flat_map(|sample| [sample; 2]) {
        let point: Vec<f64> =
            bounds.free_inputs().iter().map(|&input| sample.point[input as usize]).collect();
        bounds.clear_lanes();
        for (lane, weights) in lanes.clone() {
            bounds.load_lane(lane, trial.objectives(network, weights));
        }
        bounds.substitute_lanes(8);
        for (lane, weights) in lanes.clone() {
            let mut cut = Vec::new();
            let value =
                bounds.append_cut(lane, &mut cut).then(|| cut_value(&cut, point.iter().copied()));
            widest[1] = widest[1].max(trial.check_bound(sample, weights, value));
        }
        bounds.evaluate(&point);
        bounds.fit_lines();
    }
    widest
}

/// The widest gap of a cut on the whole region: with what proofs can express, and with everything.
pub fn gaps_with_and_without_proof(trial: &Trial) -> [f64; 2] {
    let network = Network::new(&trial.problem(), Isa::best());
    [LinearBounds::new(&network), LinearBounds::without_proof(&network)].map(|mut bounds| {
        check(trial, &network, (&mut IntervalBounds::new(&network), &mut bounds), &trial.region)[1]
    })
}
