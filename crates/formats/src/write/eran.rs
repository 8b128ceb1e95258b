//! Writes ERAN's networks, input boxes and output constraints.
//!
//! ERAN keeps feature maps with the channel last. The inputs and the outputs keep their order here,
//! so a convolution that reads several channels of the inputs becomes a dense layer.

use nnprove_core::shape::strided_indices;
use nnprove_core::{Activation, Conv};
use nnprove_rewrite::{Accepts, Affine, Convolution, Layer, Layers, Query, Stage};

use super::decimal::{decimal, floats};

pub(super) fn accepts() -> Accepts {
    let mut accepts = Accepts::RELU_CHAIN;
    accepts.convolution = |conv| Convolution::is_ordinary(conv) && padding(conv).is_some();
    accepts.pool = |pool| pool.and_then(padding).is_some();
    accepts.functions =
        Some(&[Activation::Relu, Activation::Sigmoid, Activation::Tanh, Activation::SIGN]);
    accepts
}

/// 0 for TensorFlow's VALID, and 1 for its SAME.
fn padding(conv: &Conv) -> Option<u8> {
    let pads = Convolution::pads(conv)?;
    let is_same = |axis: usize| {
        let [before, after] = pads[axis];
        conv.output[axis] == conv.input[axis].div_ceil(conv.stride[axis])
            && before == (before + after) / 2
    };
    if pads == [[0; 2]; 2] { Some(0) } else { (is_same(0) && is_same(1)).then_some(1) }
}

/// For each element of feature maps with the channel last, its position with the channel first.
fn channel_last(channels: usize, area: usize) -> Vec<usize> {
    strided_indices(&[area, channels], 0, &[1, area as isize])
        .iter()
        .map(|&at| at as usize)
        .collect()
}

/// With `is_torch` it is a `.pyt` file, and else a `.tf` file.
pub(super) fn network(layers: &Layers, is_torch: bool) -> Option<String> {
    let mut stages = layers.stages()?;
    if let Some(first) =
        stages.first().filter(|own| own.geometry.is_some_and(|conv| conv.in_channels > 1))
    {
        match first.affine() {
            Some(affine) => stages[0] = Stage::dense(affine, first.function),
            None => stages.insert(0, Stage::dense(Affine::identity(layers.input_count()), None)),
        }
    }
    if stages.last().is_none_or(|last| last.geometry.is_some()) {
        stages.push(Stage::dense(Affine::identity(layers.output_count()), None));
    }
    // Feature maps that are read under another shape need a dense layer to reorder them.
    for rank in (1..stages.len()).rev() {
        if let (Some(made), Some(read)) = (stages[rank - 1].geometry, stages[rank].geometry)
            && (made.out_channels, made.output) != (read.in_channels, read.input)
        {
            stages.insert(
                rank,
                Stage::dense(Affine::identity(read.in_channels * read.input_area()), None),
            );
        }
    }
    let mut text = String::new();
    for (rank, stage) in stages.iter().enumerate() {
        let word = stage
            .function
            .map_or("Affine", |f| if f == Activation::Relu { "ReLU" } else { f.name() });
        match (&stage.layer, stage.geometry) {
            (Layer::Dense(affine), _) => {
                let before = stages[..rank]
                    .last()
                    .filter(|own| !is_torch || matches!(own.layer, Layer::MaxPool(_)));
                let columns = before
                    .and_then(|own| own.geometry)
                    .map(|own| channel_last(own.out_channels, own.output_area()));
                let rows = stages
                    .get(rank + 1)
                    .and_then(|own| own.geometry)
                    .map(|own| channel_last(own.in_channels, own.input_area()));
                // Keras models begin with the very transposition that ERAN makes.
                let ordered = rows.map(|rows| Affine::picking(rows.len(), rows).after(affine));
                if rank > 0
                    || stage.function.is_some()
                    || !ordered.as_ref().is_some_and(Affine::is_identity)
                {
                    dense(&mut text, word, ordered.as_ref().unwrap_or(affine), columns);
                }
            }
            (Layer::Conv(conv), Some(own)) => {
                text += &format!(
                    "Conv2D\n{word}, filters={}, kernel_size={}\n",
                    own.out_channels,
                    window(&own)?
                );
                let shape = [own.kernel[0], own.kernel[1], own.in_channels, own.out_channels];
                let steps =
                    [own.kernel[1], 1, own.tap_count(), own.fan_in()].map(|step| step as isize);
                let weights: Vec<_> = strided_indices(&shape, 0, &steps)
                    .iter()
                    .map(|&at| conv.weights[at as usize])
                    .collect();
                list(&mut text, &shape, &weights, "\n");
                list(&mut text, &shape[3..], &conv.bias, "\n");
            }
            (_, geometry) => text += &format!("MaxPooling2D\npool_size={}\n", window(&geometry?)?),
        }
    }
    Some(text)
}

fn window(own: &Conv) -> Option<String> {
    let input = [own.input[0], own.input[1], own.in_channels];
    Some(format!(
        "{:?}, input_shape={input:?}, stride={:?}, padding={}",
        own.kernel,
        own.stride,
        padding(own)?
    ))
}

fn dense(text: &mut String, word: &str, affine: &Affine, columns: Option<Vec<usize>>) {
    let (shape, columns) = (
        [affine.rows.len(), affine.inputs],
        columns.unwrap_or_else(|| (0..affine.inputs).collect()),
    );
    let ordered = |weights: Vec<f64>| columns.iter().map(move |&column| weights[column]);
    let weights: Vec<_> =
        affine.rows.iter().flat_map(|row| ordered(row.weights(affine.inputs))).collect();
    text.extend([word, "\n"]);
    list(text, &shape, &weights, "\n");
    list(text, &shape[..1], &affine.rows.iter().map(|row| row.bias).collect::<Vec<_>>(), "\n");
}

/// A nested list, and then `end`.
fn list(text: &mut String, shape: &[usize], values: &[f64], end: &str) {
    text.push('[');
    match shape {
        [length, inner @ ..] if !inner.is_empty() => {
            values.chunks(values.len() / length).for_each(|part| list(text, inner, part, ", "));
        }
        _ => floats(text, values.iter().copied(), ", "),
    }
    text.truncate(text.len() - 2);
    text.extend(["]", end]);
}

pub(super) fn input_box(query: &Query) -> String {
    let line = |[lower, upper]: &[_; 2]| {
        format!("[{}, {}]\n", decimal(lower, false), decimal(upper, true))
    };
    query.region.iter().map(line).collect()
}

/// That class 0 scores above each other one.
pub(super) fn constraints(query: &Query) -> String {
    let classes = query.layers.output_count();
    (1..classes).fold(format!("{classes}\n"), |text, rival| text + &format!("y0 > y{rival}\n"))
}
