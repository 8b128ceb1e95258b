//! Padding with zeros joins the convolution or the max-pooling that follows it.

use std::sync::Arc;

use crate::{Convolution, Layer, Layers, Pool};

pub(super) fn pass(layers: &mut Layers, id: usize) -> Option<usize> {
    let padded = *layers.nodes[id].operands.first()?;
    let Layer::Select(indices) = &layers.nodes[padded].layer else { return None };
    let (fill, 1, source) = layers.beside_constant(padded)? else { return None };
    fill.iter().all(|&value| value == 0.0).then_some(())?;
    let size = layers.nodes[source].size();
    let read = |at: usize| Some(indices[at] as usize).filter(|&index| index < size);
    let layer = match &layers.nodes[id].layer {
        Layer::Conv(conv) => Layer::Conv(Arc::new(widened(conv, size, read)?)),
        // A pool's own padding never wins, and zeros would over negative values.
        Layer::MaxPool(pool) if layers.floor(source) == Some(0.0) => {
            let inside = |window: &Vec<usize>| {
                let mut window: Vec<_> = window.iter().filter_map(|&at| read(at)).collect();
                window.sort_unstable();
                window.dedup();
                (!window.is_empty()).then_some(window)
            };
            let windows = pool.windows.iter().map(inside).collect::<Option<_>>()?;
            Layer::MaxPool(Arc::new(Pool { windows }))
        }
        _ => return None,
    };
    layers.instead(id, layer, &[source])
}

/// The convolution on `size` values, if `read` puts them in a frame of zeros.
fn widened(
    conv: &Convolution,
    size: usize,
    read: impl Fn(usize) -> Option<usize>,
) -> Option<Convolution> {
    let mut geometry = Some(conv.geometry).filter(|geometry| !geometry.transposed)?;
    let (area, pitch) = (geometry.input_area(), geometry.input[1]);
    let planes = geometry.batch * geometry.in_channels;
    let first = (0..area).find(|&at| read(at).is_some())?;
    let [top, left] = [first / pitch, first % pitch];
    let width = (left..pitch).take_while(|column| read(top * pitch + column).is_some()).count();
    let height = size / (planes * width);
    let expected = |at: usize| {
        let (row, column) =
            ((at % area / pitch).checked_sub(top)?, (at % pitch).checked_sub(left)?);
        (row < height && column < width).then(|| (at / area * height + row) * width + column)
    };
    let is_whole = planes * height * width == size && top + height <= geometry.input[0];
    (is_whole && (0..planes * area).all(|at| read(at) == expected(at))).then_some(())?;
    geometry.input = [height, width];
    geometry.padding = [geometry.padding[0] + top as isize, geometry.padding[1] + left as isize];
    Some(Convolution { geometry, ..conv.clone() })
}
