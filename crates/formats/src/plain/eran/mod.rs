//! ERAN's `.tf` and `.pyt` networks. Inputs are flat, in the order height, width, channel.

mod constraint;
pub mod property;
mod records;

use nnprove_core::{Activation, Binary, Conv, ElementType, Graph, GraphBuilder, NodeId, Values};

pub(super) use self::records::resembles;
use self::records::{Array, Record, Window};
use super::lines::{Lines, shown};
use crate::{File, InputError};

/// A network without its normalisation, which ERAN applies to the data.
#[derive(Debug)]
pub struct Eran {
    /// Its layers.
    pub graph: Graph,
    /// The settings of its `Normalize` line, as written.
    pub normalisation: Option<String>,
}

/// A tensor is flat in ERAN's order, or else it is feature maps with the channel first.
struct Layers {
    builder: GraphBuilder,
    last: NodeId,
    /// For sums and for concatenations: where the branches begin, and the result of the first.
    forks: [Option<NodeId>; 2],
    firsts: [Option<NodeId>; 2],
}

type Built = Result<NodeId, String>;

/// Reads either kind. They differ only after a convolution, and only the file's name tells them apart.
pub fn read(file: &File) -> Result<Eran, InputError> {
    let (text, mut records) = (file.text(), Vec::new());
    let mut lines = Lines::new(file, &text);
    while let Some(line) = lines.next() {
        records.push((line, records::read(line, &mut lines)?));
    }
    let inputs = records.iter().find_map(|pair| match &pair.1 {
        Record::Dense { weights, .. } => Some(weights.shape[1]),
        Record::Conv { window, .. } | Record::Pool(window) => Some(window.input.iter().product()),
        _ => None,
    });
    let mut builder = GraphBuilder::default();
    let input = inputs
        .ok_or_else(|| "it has no layer".to_owned())
        .and_then(|inputs| builder.input("input", vec![1, inputs], ElementType::F64));
    let mut layers = Layers {
        last: input.map_err(|cause| file.error(cause, "copy the file again"))?,
        builder,
        forks: [None; 2],
        firsts: [None; 2],
    };

    let name = file.path().to_string_lossy().to_lowercase();
    let is_torch = [(".pyt", true), (".tf", false)]
        .into_iter()
        .find(|pair| name.trim_end_matches(".gz").ends_with(pair.0));
    let (mut normalisation, mut follows_maps) = (None, false);
    for (line, record) in records {
        let needs_kind = follows_maps && matches!(record, Record::Dense { .. });
        if needs_kind && is_torch.is_none() {
            let cause = "this layer's columns are in one order in a .tf file, and in another in a .pyt file";
            return Err(line.error(cause, "end the file's name in .tf or .pyt"));
        }
        if let Record::Normalize(settings) = record {
            normalisation =
                Some(settings.split_whitespace().map(shown).collect::<Vec<_>>().join(" "));
        }
        follows_maps = matches!(record, Record::Conv { .. } | Record::Add(_));
        let built = layers.add(record, needs_kind && is_torch.is_some_and(|pair| pair.1));
        layers.last = built.map_err(|cause| {
            line.error(cause, "check the sizes of this layer and of the one before")
        })?;
        follows_maps &= layers.is_maps(layers.last);
    }
    let output =
        layers.flat(layers.last).map_err(|cause| file.error(cause, "check the last layer"))?;
    layers.builder.output("output", output);
    Ok(Eran { graph: layers.builder.finish(), normalisation })
}

impl Window {
    /// For each axis: the number of places, and the padding before the first.
    fn places(&self) -> [[usize; 2]; 2] {
        [0, 1].map(|axis| {
            let (input, size, stride) = (self.input[axis], self.size[axis], self.stride[axis]);
            let count =
                if self.pads { input.div_ceil(stride) } else { (input - size) / stride + 1 };
            [count, ((count - 1) * stride + size).saturating_sub(input) / 2]
        })
    }
}

impl Layers {
    fn is_maps(&self, tensor: NodeId) -> bool {
        self.builder.node(tensor).shape.len() == 4
    }

    fn flat(&mut self, tensor: NodeId) -> Built {
        let ordered = if self.is_maps(tensor) {
            self.builder.transpose(tensor, &[0, 2, 3, 1])?
        } else {
            tensor
        };
        self.builder.reshape(ordered, vec![1, self.builder.node(tensor).size()])
    }

    fn maps(&mut self, tensor: NodeId, [height, width, channels]: [usize; 3]) -> Built {
        if self.builder.node(tensor).shape == [1, channels, height, width] {
            return Ok(tensor);
        }
        let flat = self.flat(tensor)?;
        let image = self.builder.reshape(flat, vec![1, height, width, channels])?;
        self.builder.transpose(image, &[0, 3, 1, 2])
    }

    fn constant(&mut self, Array { shape, values }: Array) -> Built {
        self.builder.constant(shape, Values::F64(values))
    }

    fn finish(&mut self, sums: NodeId, other: NodeId, function: Option<Activation>) -> Built {
        let sums = self.builder.binary(Binary::Add, sums, other)?;
        function.map_or(Ok(sums), |function| self.builder.activation(function, sums))
    }

    /// With `is_channel_first`, a dense layer reads feature maps as PyTorch flattens them.
    fn add(&mut self, record: Record, is_channel_first: bool) -> Built {
        let last = self.last;
        let saved = |slot: Option<NodeId>| {
            slot.ok_or_else(|| {
                "no ParSum1 and ParSum2, or SkipNet1 and SkipNet2, come before it".to_owned()
            })
        };
        match record {
            Record::Normalize(_) => Ok(last),
            Record::Dense { weights, bias, function } => {
                let flat = if is_channel_first {
                    self.builder.reshape(last, vec![1, self.builder.node(last).size()])?
                } else {
                    self.flat(last)?
                };
                let (weights, bias) = (self.constant(weights)?, self.constant(bias)?);
                let sums = self.builder.matmul(flat, weights, true)?;
                self.finish(sums, bias, function)
            }
            Record::Conv { window, weights, bias, function } => {
                let (out_channels, [rows, columns]) = (bias.values.len(), window.places());
                let conv = Conv {
                    batch: 1,
                    in_channels: window.input[2],
                    out_channels,
                    groups: 1,
                    input: [window.input[0], window.input[1]],
                    output: [rows[0], columns[0]],
                    kernel: window.size,
                    stride: window.stride,
                    dilation: [1; 2],
                    padding: [rows[1] as isize, columns[1] as isize],
                    transposed: false,
                };
                let (maps, weights) = (self.maps(last, window.input)?, self.constant(weights)?);
                let (weights, bias) = (
                    self.builder.transpose(weights, &[3, 2, 0, 1])?,
                    self.constant(Array { shape: vec![out_channels, 1, 1], ..bias })?,
                );
                let sums = self.builder.conv(conv, maps, weights)?;
                self.finish(sums, bias, function)
            }
            Record::Pool(window) => self.pool(&window),
            Record::Fork(slot) => Ok(*self.forks[slot].insert(last)),
            Record::Switch(slot) => {
                saved(self.forks[slot]).inspect(|_| self.firsts[slot] = Some(last))
            }
            Record::Add(function) => {
                let first = saved(self.firsts[0])?;
                let shapes = [first, last].map(|tensor| self.builder.shape(tensor));
                let [first, second] = match shapes.iter().find(|shape| shape.len() == 4) {
                    Some(shape) => [first, last]
                        .map(|tensor| self.maps(tensor, [shape[2], shape[3], shape[1]])),
                    None if shapes[0] == shapes[1] => [first, last].map(Ok),
                    None => {
                        return Err(format!(
                            "the branches have the shapes {:?} and {:?}",
                            shapes[0], shapes[1]
                        ));
                    }
                };
                self.finish(first?, second?, function)
            }
            Record::Concatenate => {
                let parts = [saved(self.firsts[1])?, last];
                if parts.iter().any(|&part| self.is_maps(part)) {
                    return Err("SkipCat joins the results of dense layers only".to_owned());
                }
                let size: usize = parts.iter().map(|&part| self.builder.node(part).size()).sum();
                self.builder.select(&parts, vec![1, size], (0..size as u32).collect())
            }
        }
    }

    /// A window that the padding cuts short repeats its last place.
    fn pool(&mut self, window: &Window) -> Built {
        let (maps, [rows, columns], [height, width, channels]) =
            (self.maps(self.last, window.input)?, window.places(), window.input);
        let (mut greatest, across) = (None, window.size[1].min(width));
        let taps = window.size[0].min(height) * across;
        if taps > 1 << 12 || taps.saturating_mul(channels * rows[0] * columns[0]) > 1 << 26 {
            return Err("this pooling is too large".to_owned());
        }
        for tap in 0..taps {
            let place = |axis: usize, step: usize, [_, before]: [usize; 2]| {
                let start = (step * window.stride[axis]).saturating_sub(before);
                let end = (step * window.stride[axis] + window.size[axis] - before)
                    .min(window.input[axis]);
                (start + [tap / across, tap % across][axis]).min(end - 1)
            };
            let index = |at: usize| {
                let (channel, row, column) =
                    (at / (rows[0] * columns[0]), at / columns[0] % rows[0], at % columns[0]);
                ((channel * height + place(0, row, rows)) * width + place(1, column, columns))
                    as u32
            };
            let own = self.builder.select(
                &[maps],
                vec![1, channels, rows[0], columns[0]],
                (0..channels * rows[0] * columns[0]).map(index).collect(),
            )?;
            greatest = Some(
                greatest
                    .map_or(Ok(own), |earlier| self.builder.binary(Binary::Max, earlier, own))?,
            );
        }
        Ok(greatest.unwrap_or(maps))
    }
}
