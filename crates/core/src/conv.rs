//! The geometry of a two-dimensional convolution. One in one dimension has a height of 1.

use serde::{Deserialize, Serialize};

/// A convolution or its transpose, on tensors laid out as batch, channel, height, width.
///
/// Weights are laid out as ONNX has them: `[out, in / groups, height, width]`, and for the
/// transpose `[in, out / groups, height, width]`. Padding is zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each pair is a height and a width")]
pub struct Conv {
    pub batch: usize,
    pub in_channels: usize,
    pub out_channels: usize,
    pub groups: usize,
    pub input: [usize; 2],
    pub output: [usize; 2],
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// The padding before the first element. `output` implies the padding after the last.
    pub padding: [isize; 2],
    pub transposed: bool,
}

impl Conv {
    /// The number of positions in one channel of the input.
    #[inline]
    pub fn input_area(&self) -> usize {
        self.input[0] * self.input[1]
    }

    /// The number of positions in one channel of the output.
    #[inline]
    pub fn output_area(&self) -> usize {
        self.output[0] * self.output[1]
    }

    /// The number of positions in the kernel.
    #[inline]
    pub fn tap_count(&self) -> usize {
        self.kernel[0] * self.kernel[1]
    }

    /// The input and the output channels in one group.
    #[inline]
    pub fn group_channels(&self) -> [usize; 2] {
        [self.in_channels / self.groups, self.out_channels / self.groups]
    }

    /// The most products that one output sums.
    pub fn fan_in(&self) -> usize {
        self.group_channels()[0] * self.tap_count()
    }

    /// The position of a weight: `offset + in * steps[0] + out * steps[1] + tap`, where the
    /// channels are counted within `group`. Returns the offset and the steps.
    #[inline]
    pub fn weight_layout(&self, group: usize) -> (usize, [usize; 2]) {
        let ([inputs, outputs], taps) = (self.group_channels(), self.tap_count());
        let steps = if self.transposed { [outputs * taps, taps] } else { [taps, inputs * taps] };
        (group * inputs * outputs * taps, steps)
    }

    /// The taps that feed an output position, each with the input position that it reads.
    #[inline]
    pub fn sources(&self, position: usize) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.across(position, self.output, self.input, !self.transposed)
    }

    /// The taps that read an input position, each with the output position that it feeds.
    #[inline]
    pub fn targets(&self, position: usize) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.across(position, self.input, self.output, self.transposed)
    }

    /// From a position on the strided side (if `spreads`) to the other side, or back.
    #[inline]
    fn across(
        &self,
        position: usize,
        from: [usize; 2],
        to: [usize; 2],
        spreads: bool,
    ) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        let at = [position / from[1], position % from[1]];
        let along = move |axis: usize| {
            (0..self.kernel[axis]).filter_map(move |tap| {
                let (at, stride) = (at[axis] as isize, self.stride[axis] as isize);
                let shift = (tap * self.dilation[axis]) as isize - self.padding[axis];
                let other = match stride {
                    _ if spreads => at * stride + shift,
                    1 => at - shift,
                    _ if (at - shift) % stride == 0 => (at - shift) / stride,
                    _ => -1,
                };
                (0..to[axis] as isize).contains(&other).then_some((tap, other as usize))
            })
        };
        along(0).flat_map(move |(row, y)| {
            along(1).map(move |(column, x)| (row * self.kernel[1] + column, y * to[1] + x))
        })
    }

    /// The positions in the input and in the weights of the factors whose products sum to
    /// `output`: tap by tap, and within a tap channel by channel.
    #[inline]
    pub fn factors(&self, output: usize) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        let ([inputs, outputs], area) = (self.group_channels(), self.input_area());
        let (plane, position) = (output / self.output_area(), output % self.output_area());
        let (image, channel) = (plane / self.out_channels, plane % self.out_channels);
        let (offset, steps) = self.weight_layout(channel / outputs);
        let first_input = (image * self.in_channels + channel / outputs * inputs) * area;
        let first_weight = offset + channel % outputs * steps[1];
        self.sources(position).flat_map(move |(tap, source)| {
            (0..inputs)
                .map(move |i| (first_input + i * area + source, first_weight + i * steps[0] + tap))
        })
    }
}
