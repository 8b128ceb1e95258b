//! All bounds hold on random graphs, and are tight on tiny boxes.

use fastrand::Rng;
use nnprove_bounds::{IntervalBounds, LinearBounds};
use nnprove_core::{ElementType, Interval};
use nnprove_testing::random::{self, Recipe};

use crate::trial::Trial;
use crate::{backward, forward};

/// Wide enough that no neuron counts as constant, and so narrow that all are nearly linear.
const TINY_RADIUS: f64 = 1e-9;

#[derive(Debug)]
pub struct Report<const BOXES: usize> {
    /// For each box, the widest relative gap of the intervals, the cuts and the dual bounds.
    pub gaps: [[f64; 3]; BOXES],
    obeyed_splits: usize,
}

/// Checks every kind of bound on each box in turn, in one workspace so that stale state shows.
pub fn check<const BOXES: usize>(trial: &Trial, boxes: [&[Interval]; BOXES]) -> Report<BOXES> {
    let mut report = Report { gaps: [[0.0; 3]; BOXES], obeyed_splits: 0 };
    for network in trial.networks() {
        let (mut intervals, mut linear) =
            (IntervalBounds::new(&network), LinearBounds::without_proof(&network));
        let mut checker = backward::Checker::new(trial, &network);
        for (region, widest) in boxes.into_iter().zip(&mut report.gaps) {
            let [interval, cut] =
                forward::check(trial, &network, (&mut intervals, &mut linear), region);
            let gaps = [interval, cut, checker.check(&mut intervals, region)];
            widest.iter_mut().zip(gaps).for_each(|(widest, gap)| *widest = widest.max(gap));
        }
        report.obeyed_splits = checker.obeyed_splits;
    }
    report
}

/// On a single point nothing is relaxed, so only the rounding terms keep the bounds true.
fn check_point_box_and_tiny_box(trial: &Trial) -> Report<3> {
    let (pinned, tiny) =
        (trial.samples[0].box_around(0.0), trial.samples[1].box_around(TINY_RADIUS));
    check(trial, [&pinned, &trial.region, &tiny])
}

fn is_bounded(gaps: [f64; 3]) -> bool {
    gaps.iter().all(|gap| gap.is_finite())
}

/// ReLU networks whose weights are of every scale.
pub fn relu_trials() -> impl Iterator<Item = Trial> {
    let mut rng = Rng::with_seed(7);
    (0..240).map(move |round| {
        let (spread, element_type) = [
            (0, ElementType::F32),
            (8, ElementType::F32),
            (30, ElementType::F32),
            (20, ElementType::F64),
            (90, ElementType::F64),
            (600, ElementType::F64),
        ][round % 6];
        let width = if round % 5 == 0 && spread < 50 { 20 } else { 5 };
        let recipe =
            Recipe { inputs: rng.usize(1..6), depth: rng.usize(0..4), width, spread, element_type };
        let (region, graph) = (random::region(&mut rng, recipe), random::graph(&mut rng, recipe));
        Trial::new(&mut rng, format!("round {round}"), graph, region)
    })
}

#[test]
fn relu_bounds_hold_whatever_the_scale_of_the_weights() {
    let gaps = relu_trials().map(|trial| check_point_box_and_tiny_box(&trial).gaps[1]);
    let bounded = gaps.filter(|&gaps| is_bounded(gaps)).count();
    assert!(bounded > 150, "only {bounded} boxes were bounded");
}

#[test]
fn bounds_hold_through_every_operator_and_are_tight_on_tiny_boxes() {
    let (mut trials, mut bounded, mut splits) = (0, 0, 0);
    for trial in Trial::for_each_operator(10, 0) {
        let Report { gaps: [pinned, whole, tiny], obeyed_splits } =
            check_point_box_and_tiny_box(&trial);
        assert!(pinned.iter().all(|&gap| gap < 1e-7), "{}: {pinned:?}", trial.name);
        assert!(tiny.iter().all(|&gap| gap < 1e-4), "{}: {tiny:?}", trial.name);
        trials += 1;
        bounded += usize::from(is_bounded(whole));
        splits += obeyed_splits;
    }
    assert!(20 * bounded > 19 * trials && splits > trials, "{trials} {bounded} {splits}");
}

#[test]
fn bounds_hold_through_every_operator_near_overflow_and_underflow() {
    let (mut trials, mut bounded) = (0, 0);
    for trial in [4, 12, 60, 200].into_iter().flat_map(|spread| Trial::for_each_operator(1, spread))
    {
        trials += 1;
        bounded += usize::from(is_bounded(check_point_box_and_tiny_box(&trial).gaps[0]));
    }
    assert!(2 * bounded > trials, "only {bounded} of {trials} points were bounded");
}
