//! Writes NNET in Stanford's flavour and in Neurify's.

use nnprove_core::{Conv, Rational};
use nnprove_rewrite::{Convolution, Layer, Layers, Stage};

use super::decimal::{decimal, floats};

pub(super) fn is_square(conv: &Conv) -> bool {
    let pairs = [conv.input, conv.output, conv.kernel, conv.stride];
    Convolution::is_ordinary(conv)
        && pairs.iter().all(|pair| pair[0] == pair[1])
        && conv.padding[0] == conv.padding[1]
}

/// `limits` become the minima and maxima. If there are none, those are the ends of `f32`.
pub(super) fn stanford(layers: &Layers, limits: &[[Rational; 2]]) -> Option<String> {
    let (stages, inputs) = (layers.alternating(|_| false)?, layers.input_count());
    let mut text = "// Written by nnprove. Its means are 0 and its ranges 1.\n".to_owned();
    text += &(header(inputs, &stages) + "0,\n");
    for (side, widest) in ["-3.4e38,", "3.4e38,"].into_iter().enumerate() {
        text.extend(limits.iter().map(|ends| decimal(&ends[side], side == 1) + ","));
        text += &(widest.repeat(inputs - limits.len()) + "\n");
    }
    text += &format!("{}\n{}\n", "0.0,".repeat(inputs + 1), "1.0,".repeat(inputs + 1));
    body(text, &stages)
}

pub(super) fn neurify(layers: &Layers) -> Option<String> {
    let stages = layers.alternating(is_square)?;
    let mut text = header(layers.input_count(), &stages);
    text.extend(stages.iter().map(|stage| if stage.geometry.is_some() { "1," } else { "0," }));
    text += "\n";
    for conv in stages.iter().filter_map(|stage| stage.geometry) {
        let Conv { out_channels, in_channels, kernel: [kernel, _], stride: [stride, _], .. } = conv;
        // Neurify reads one padding and works out the rest from the sizes; DNNV's fork reads both.
        let [[before, after], _] = Convolution::pads(&conv)?;
        text += &format!("{out_channels},{in_channels},{kernel},{stride},{before},{after},\n");
    }
    body(text, &stages)
}

fn header(inputs: usize, stages: &[Stage]) -> String {
    let size = |stage: &Stage| match &stage.layer {
        Layer::Dense(affine) => affine.rows.len(),
        _ => stage.geometry.map_or(0, |conv| conv.out_channels * conv.output_area()),
    };
    let sizes: Vec<_> = [inputs].into_iter().chain(stages.iter().map(size)).collect();
    let (outputs, widest) = (sizes[stages.len()], sizes.iter().max().unwrap_or(&0));
    let listed: String = sizes.iter().map(|size| format!("{size},")).collect();
    format!("{},{inputs},{outputs},{widest},\n{listed}\n", stages.len())
}

fn body(mut text: String, stages: &[Stage]) -> Option<String> {
    let mut line = |values: &[f64]| {
        floats(&mut text, values.iter().copied(), ",");
        text.push('\n');
    };
    for stage in stages {
        match &stage.layer {
            Layer::Dense(affine) => {
                affine.rows.iter().for_each(|row| line(&row.weights(affine.inputs)));
                affine.rows.iter().for_each(|row| line(&[row.bias]));
            }
            Layer::Conv(conv) => {
                conv.weights
                    .chunks(conv.geometry.fan_in())
                    .chain(conv.bias.chunks(1))
                    .for_each(&mut line);
            }
            _ => return None,
        }
    }
    Some(text)
}
