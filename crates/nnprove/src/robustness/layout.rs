//! Matches the shape of an array, an image or a list of channels to a network's input.

use std::fmt;

use nnprove_core::Graph;
use nnprove_formats::InputError;
use nnprove_formats::samples::Samples;

/// Where a network expects the channels of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Layout {
    /// NCHW: one whole plane for each channel, as in PyTorch.
    ChannelsFirst,
    /// NHWC: the channels of each pixel together, as in Keras.
    ChannelsLast,
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ChannelsFirst => "channels first (NCHW)",
            Self::ChannelsLast => "channels last (NHWC)",
        })
    }
}

const NAME_THE_LAYOUT: &str = "say where the channels are with --layout nchw or --layout nhwc";

/// A network's input, and what is known of its channels.
#[derive(Clone, Debug)]
pub(crate) struct InputShape {
    /// Several inputs count as one flat list.
    declared: Vec<usize>,
    /// The axes longer than 1. A flat input borrows those of its centre.
    pub axes: Vec<usize>,
    pub layout: Option<Layout>,
}

fn long_axes(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&axis| axis != 1).collect()
}

impl InputShape {
    pub fn new(graph: &Graph, layout: Option<Layout>) -> Self {
        let declared = match graph.inputs() {
            [only] => graph.node(only.node).shape.clone(),
            _ => vec![graph.input_count()],
        };
        Self { axes: long_axes(&declared), declared, layout }
    }

    pub fn size(&self) -> usize {
        self.declared.iter().product()
    }

    /// For each input, the element of a sample that it takes.
    pub fn fit(&mut self, samples: &Samples) -> Result<Vec<usize>, InputError> {
        let (own, size) = (long_axes(&samples.shape), self.size());
        let is_flat = self.axes.len() <= 1;
        let refuse = |remedy: &str| {
            let (own, declared) = (&samples.shape, &self.declared);
            let cause = format!("its shape is {own:?}, but the network takes {declared:?}");
            Err(InputError::new(samples.path(), cause, remedy))
        };
        if samples.shape.iter().product::<usize>() != size {
            return refuse(&format!("give {size} values; `nnprove inspect` describes the network"));
        }
        if let (true, &[height, width, channels @ (2..)]) = (samples.is_image, &samples.shape[..]) {
            let planes = long_axes(&[channels, height, width]);
            let fits = |layout: &Layout| match layout {
                Layout::ChannelsFirst => is_flat || self.axes == planes,
                Layout::ChannelsLast => is_flat || self.axes == own,
            };
            if is_flat && self.layout.is_none() && size > channels {
                return refuse(NAME_THE_LAYOUT);
            }
            let layouts = [Layout::ChannelsFirst, Layout::ChannelsLast].into_iter();
            let Some(layout) =
                layouts.filter(fits).find(|&l| self.layout.is_none_or(|own| own == l))
            else {
                return refuse("check the image's height and width, and any --layout");
            };
            self.layout = Some(layout);
            if layout == Layout::ChannelsFirst {
                let pixels = height * width;
                self.axes = planes;
                return Ok((0..size).map(|i| i % pixels * channels + i / pixels).collect());
            }
        }
        if is_flat {
            self.axes = own;
        } else if own.len() > 1 && own != self.axes {
            return refuse(
                "transpose it to the network's order of axes, or flatten it in that order",
            );
        }
        Ok((0..size).collect())
    }

    /// The channel of each input if there are `channels`, and the layout that was assumed.
    pub fn channels(&self, channels: usize) -> Option<(Vec<usize>, Layout)> {
        let fits = |layout: &Layout| match (&self.axes[..], layout) {
            ([first, _, ..], Layout::ChannelsFirst) => *first == channels,
            ([_, .., last], Layout::ChannelsLast) => *last == channels,
            _ => self.layout.is_some() && self.size().is_multiple_of(channels),
        };
        // The rows of a grey image are not its channels.
        let is_grey_image = self.declared.len() == 4
            && self.axes.len() == 2
            && self.declared[1..].iter().step_by(2).any(|&axis| axis == 1);
        let layouts = [Layout::ChannelsFirst, Layout::ChannelsLast].into_iter();
        let layout = layouts
            .filter(fits)
            .find(|&layout| self.layout.map_or(!is_grey_image, |own| own == layout))?;
        let channel = |input: usize| match layout {
            Layout::ChannelsFirst => input / (self.size() / channels),
            Layout::ChannelsLast => input % channels,
        };
        Some(((0..self.size()).map(channel).collect(), layout))
    }

    /// What to say when a list has a length that fits nothing.
    pub fn list_remedy(&self) -> String {
        let (size, declared) = (self.size(), &self.declared);
        format!(
            "the input has shape {declared:?}: give 1 value, {size}, or one for each channel; \
             for a flat input, {NAME_THE_LAYOUT}"
        )
    }
}
