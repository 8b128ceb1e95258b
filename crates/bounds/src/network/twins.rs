//! Pairs the layers of two similar networks, or of one network on two similar inputs.
//!
//! Any pairing is sound. A poor one would only waste time, so one point has to bear it out.

use nnprove_core::Interval;

use super::{Kind, Network};
use crate::IntervalBounds;

/// The arguments of twins differ by at most this share of their sizes. Unrelated ones have 0.7.
const MOST_DISTANCE: f64 = 0.5;

/// For each layer, an earlier one whose neurons stay close to its own in `region`.
pub(super) fn find(network: &Network, region: &[Interval]) -> Vec<Option<usize>> {
    let (layers, mut depths) = (&network.layers, Vec::<usize>::new());
    for layer in layers {
        let factors =
            if let Kind::Product { factors, .. } = &layer.kind { &factors[..] } else { &[] };
        let sources = layer.terms.iter().map(|term| &term.from).chain(factors);
        let before = sources.map(|&from| depths[from]).max().unwrap_or(0);
        depths.push(before + usize::from(layer.kind.function().is_some()));
    }
    let shape =
        |number: usize| (layers[number].kind.function(), layers[number].size(), depths[number]);
    let (mut twins, mut values) = (vec![None; layers.len()], None);
    for number in 0..layers.len() {
        if layers[number].kind.function().is_none_or(|f| f.slopes(Interval::ZERO).is_none()) {
            continue;
        }
        let alike =
            (0..number).filter(|&other| twins[other].is_none() && shape(other) == shape(number));
        let distances = alike.map(|other| {
            let values = values.get_or_insert_with(|| at_a_point(network, region));
            let [own, others] = [number, other].map(|layer| &values.layers[layer].arguments);
            let pairs = || own.iter().zip(others).map(|(a, b)| (a.middle(), b.middle()));
            let size: f64 = pairs().map(|(a, b)| a.abs() + b.abs()).sum();
            (pairs().map(|(a, b)| (a - b).abs()).sum::<f64>() / size, other)
        });
        let close = distances.filter(|pair| pair.0 < MOST_DISTANCE);
        twins[number] = close.min_by(|a, b| a.0.total_cmp(&b.0)).map(|pair| pair.1);
    }
    twins
}

/// The point is off the centre, where a network without biases is all zero.
fn at_a_point<'a>(network: &'a Network, region: &[Interval]) -> IntervalBounds<'a> {
    let point = region.iter().map(|side| Interval::point(0.4 * side.lower + 0.6 * side.upper));
    let mut values = IntervalBounds::new(network);
    _ = values.propagate(&point.collect::<Vec<_>>(), |_, _| {});
    values
}
