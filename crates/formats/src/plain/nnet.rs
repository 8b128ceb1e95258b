//! NNET: Stanford's flavour, with limits and a normalisation, and Neurify's, with convolutions.

use nnprove_core::{
    Activation, Binary, Conv, ElementType, Graph, GraphBuilder, NodeId, Rational, Values,
};

use super::lines::{Line, Lines};
use super::nnet_units::Units;
use crate::{File, InputError};

const SIZES: &str = "correct the sizes at the top of the file";

/// A network on normalised inputs and outputs, or on raw ones.
#[derive(Debug)]
pub struct Nnet {
    /// Its layers. Only in raw units does it clamp and normalise.
    pub graph: Graph,
    /// Each input's least and greatest value, in the same units. Neurify's flavour has none.
    pub limits: Vec<[Rational; 2]>,
}

/// Reads either flavour, in normalised units.
pub fn read(file: &File) -> Result<Nnet, InputError> {
    read_in(file, false)
}

/// Raw units change nothing in Neurify's flavour, which has none.
pub(crate) fn read_in(file: &File, is_raw: bool) -> Result<Nnet, InputError> {
    let text = file.text();
    let mut lines = Lines::new(file, &text);
    let [layers, inputs, outputs, _] =
        lines.expect("the header")?.row(4, "the header", Line::count)?[..]
    else {
        unreachable!("it has four")
    };
    let line = lines.expect("the layer sizes")?;
    let sizes = line.row(layers + 1, "the list of layer sizes", Line::count)?;
    if layers == 0 || sizes.contains(&0) || [sizes[0], sizes[layers]] != [inputs, outputs] {
        return Err(line.error(format!("the layer sizes should be above zero, and run from {inputs} inputs to {outputs} outputs"), SIZES));
    }
    let third = lines.expect("a line of flags")?;
    // With one layer the third line is the same in both, but only Stanford's has four more lines.
    let is_neurify = match third.fields().count() {
        1 if layers == 1 => Lines::new(file, &text).count() < 7 + 2 * outputs,
        count => count > 1,
    };
    let (units, convolutions) = match is_neurify {
        true => (None, convolutions(third, &sizes, &mut lines)?),
        false => (Some(Units::read(inputs, is_raw, &mut lines)?), Vec::new()),
    };
    let raw = units.as_ref().filter(|_| is_raw);

    let mut builder = GraphBuilder::default();
    let built = |result: Result<NodeId, String>| result.map_err(|cause| line.error(cause, SIZES));
    let shape = convolutions
        .first()
        .map_or(vec![1, inputs], |conv| vec![1, conv.in_channels, conv.input[0], conv.input[1]]);
    let mut last = built(builder.input("input", shape, ElementType::F64))?;
    if let Some(units) = raw {
        last = units.normalise(&mut builder, last)?;
    }
    for layer in 0..layers {
        let conv = convolutions.get(layer);
        let (rows, columns) = conv.map_or((sizes[layer + 1], sizes[layer]), |conv| {
            (conv.out_channels, conv.in_channels * conv.tap_count())
        });
        let mut table = |columns: usize, what: &str| {
            let (what, mut values) = (format!("{what} of layer {}", layer + 1), Vec::new());
            for _ in 0..rows {
                values.extend(lines.expect(&what)?.row(columns, &what, Line::float)?);
            }
            Ok::<_, InputError>(Values::F64(values))
        };
        let (weights, bias) = (table(columns, "a row of weights")?, table(1, "a bias")?);
        last = built(add_layer(&mut builder, last, conv, [rows, columns], [weights, bias]))?;
        if layer + 1 < layers {
            last = built(builder.activation(Activation::Relu, last))?;
        }
    }
    if let Some(extra) = lines.next() {
        return Err(extra.error("the last layer has ended, but the file goes on", SIZES));
    }
    if let Some(units) = raw {
        last = units.restore(&mut builder, last)?;
    }
    builder.output("output", last);
    let limits = units.map(|units| units.limits(is_raw)).unwrap_or_default();
    Ok(Nnet { graph: builder.finish(), limits })
}

fn add_layer(
    builder: &mut GraphBuilder,
    operand: NodeId,
    conv: Option<&Conv>,
    [rows, columns]: [usize; 2],
    [weights, bias]: [Values; 2],
) -> Result<NodeId, String> {
    let (sums, bias_shape) = match conv {
        Some(conv) => {
            let weights = builder
                .constant(vec![rows, conv.in_channels, conv.kernel[0], conv.kernel[1]], weights)?;
            (builder.conv(*conv, operand, weights)?, vec![rows, 1, 1])
        }
        None => {
            let (flat, weights) = (
                builder.reshape(operand, vec![1, columns])?,
                builder.constant(vec![rows, columns], weights)?,
            );
            (builder.matmul(flat, weights, true)?, vec![rows])
        }
    };
    let bias = builder.constant(bias_shape, bias)?;
    builder.binary(Binary::Add, sums, bias)
}

/// Those of the first layers. Feature maps are square.
fn convolutions(codes: Line, sizes: &[usize], lines: &mut Lines) -> Result<Vec<Conv>, InputError> {
    let kinds = codes.row(sizes.len() - 1, "the list of layer kinds", Line::count)?;
    let count = kinds.iter().take_while(|&&kind| kind == 1).count();
    if kinds[count..].iter().any(|&kind| kind != 0) {
        return Err(codes.error(
            "the layer kinds should be 1 for each convolution, and then 0 for each dense layer",
            "export other layers as ONNX",
        ));
    }
    let mut all: Vec<Conv> = Vec::new();
    for (layer, ends) in (1..).zip(sizes.windows(2).take(count)) {
        let what = format!("the geometry of layer {layer}");
        let line = lines.expect(&what)?;
        let fields =
            line.row(if line.fields().count() == 6 { 6 } else { 5 }, &what, Line::count)?;
        let ([out_channels, in_channels, kernel, stride, before], after) =
            ([0, 1, 2, 3, 4].map(|field| fields[field]), fields[fields.len() - 1]);
        let side = (ends[0] / in_channels.max(1)).isqrt();
        let output = (side + before + after)
            .checked_sub(kernel)
            .and_then(|room| room.checked_div(stride))
            .map_or(0, |steps| steps + 1);
        let fits = |channels: usize, side: usize, size: usize| {
            side.checked_mul(side).and_then(|area| area.checked_mul(channels)) == Some(size)
        };
        let follows = all.last().is_none_or(|earlier| earlier.out_channels == in_channels);
        if kernel == 0
            || kernel > 1 << 15
            || !follows
            || !fits(in_channels, side, ends[0])
            || !fits(out_channels, output, ends[1])
        {
            return Err(line.error(format!("this convolution does not turn {} values in square maps into {}", ends[0], ends[1]), "give out_channels, in_channels, kernel, stride and padding, to match the layer sizes"));
        }
        let [input, output, kernel, stride, dilation] =
            [side, output, kernel, stride, 1].map(|length| [length; 2]);
        all.push(Conv {
            batch: 1,
            in_channels,
            out_channels,
            groups: 1,
            input,
            output,
            kernel,
            stride,
            dilation,
            padding: [before as isize; 2],
            transposed: false,
        });
    }
    Ok(all)
}
