//! The activations, the arithmetics, the builder and the rewriting of formulas.

mod activations;
mod builder;
mod evaluation;
mod logits;
mod oracle;
mod real_graph;
mod replay;
mod steps;

use nnprove_core::{Interval, Rational, exact};

fn real(value: f64) -> Rational {
    exact::from_float(value).unwrap()
}

/// Whether `interval` holds `value`, up to the precision of the oracle.
fn holds(interval: Interval, value: &Rational) -> bool {
    let tolerance = oracle::tolerance();
    (interval.lower == f64::NEG_INFINITY || real(interval.lower) <= value + &tolerance)
        && (interval.upper == f64::INFINITY || real(interval.upper) >= value - &tolerance)
}

/// How many rounds a property test runs. `NNPROVE_TEST_ROUNDS` overrides the default.
fn rounds(default: usize) -> usize {
    std::env::var("NNPROVE_TEST_ROUNDS").map_or(default, |text| text.parse().unwrap())
}
