//! In float arithmetic, all bounds hold the results of every runtime.

use fastrand::Rng;
use nnprove_core::{ElementType, Interval};
use nnprove_testing::random::{self, Recipe};

use crate::containment::check;
use crate::trial::Trial;

/// The widest gaps at a point, unless a float may overflow.
fn check_in_floats(trial: Trial) -> Option<[f64; 3]> {
    let trial = trial.in_floats()?;
    let (problem, pinned) = (trial.problem(), trial.samples[0].box_around(0.0));
    for region in [&pinned, &trial.region] {
        trial.check_enclosure(&problem.enclose(region)?, region);
    }
    Some(check(&trial, [&pinned, &trial.region]).gaps[0])
}

#[test]
fn bounds_hold_every_order_on_ill_conditioned_networks() {
    let (mut rng, mut checked) = (Rng::with_seed(11), 0);
    for round in 0..300 {
        let (spread, element_type) = [
            (0, ElementType::F32),
            (8, ElementType::F32),
            (20, ElementType::F32),
            (60, ElementType::F32),
            (40, ElementType::F64),
        ][round % 5];
        // The widest take the long way through a product.
        let width = [3, 3, 3, 5, 5, 20, 90][round % 7];
        let recipe =
            Recipe { inputs: rng.usize(1..6), depth: rng.usize(0..4), width, spread, element_type };
        let (region, graph) = (random::region(&mut rng, recipe), random::graph(&mut rng, recipe));
        let trial = Trial::new(&mut rng, format!("round {round}"), graph, region);
        checked += usize::from(check_in_floats(trial).is_some());
    }
    assert!(checked > 200, "only {checked} stayed finite");
}

#[test]
fn bounds_hold_every_order_through_every_operator() {
    let (mut trials, mut tight) = (0, 0);
    for trial in [0, 0, 6, 25].into_iter().flat_map(|spread| Trial::for_each_operator(2, spread)) {
        trials += 1;
        tight += usize::from(check_in_floats(trial).is_some_and(|gaps| gaps[1] < 1e-2));
    }
    assert!(2 * tight > trials, "only {tight} of {trials} were tight");
}

#[test]
fn bounds_hold_where_products_underflow() {
    let mut rng = Rng::with_seed(12);
    for round in 0..40 {
        let recipe =
            Recipe { inputs: 3, depth: 0, width: 8, spread: 0, element_type: ElementType::F32 };
        let region = vec![Interval::new(-(2f64.powi(-145)), 2f64.powi(-144)); 3];
        let graph = random::linear(&mut rng, recipe);
        assert!(
            check_in_floats(Trial::new(&mut rng, format!("round {round}"), graph, region))
                .is_some()
        );
    }
}
