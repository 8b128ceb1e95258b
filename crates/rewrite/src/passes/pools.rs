//! A tree of maxima over the elements of one tensor becomes a max-pooling.

use std::sync::Arc;

use nnprove_core::Binary;

use crate::{Layer, Layers, Pool};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let Layer::Binary(Binary::Max) = layers.nodes[id].layer else { return None };
    let [left, right] = [0, 1].map(|side| picked(layers, layers.nodes[id].operands[side]));
    let ((source, mut windows), (other, more)) = (left?, right?);
    (source == other).then_some(())?;
    for (window, more) in windows.iter_mut().zip(more) {
        window.extend(more);
        window.sort_unstable();
        window.dedup();
    }
    layers.instead(id, Layer::MaxPool(Arc::new(Pool { windows })), &[source])
}

/// The tensor and the windows whose maxima a rearrangement picks, if they are all of one tensor.
fn picked(layers: &Layers, id: usize) -> Option<(usize, Vec<Vec<usize>>)> {
    let node = &layers.nodes[id];
    let Layer::Select(indices) = &node.layer else { return Some(pooled(layers, id)) };
    let (sources, parts): (Vec<_>, Vec<_>) =
        node.operands.iter().map(|&x| pooled(layers, x)).unzip();
    let all = parts.concat();
    let windows = indices.iter().map(|&index| all[index as usize].clone());
    sources.iter().all(|&source| source == sources[0]).then(|| (sources[0], windows.collect()))
}

fn pooled(layers: &Layers, id: usize) -> (usize, Vec<Vec<usize>>) {
    match layers.find::<&Pool>(id) {
        // One that has the shape of feature maps is finished, and another pooling follows it.
        Some((pool, source)) if layers.nodes[id].shape.len() <= 2 => (source, pool.windows.clone()),
        _ => (id, (0..layers.nodes[id].size()).map(|element| vec![element]).collect()),
    }
}
