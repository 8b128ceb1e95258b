//! A convolution as a linear map.

use nnprove_core::Conv;

use crate::kernels::{Isa, Matrix};

#[derive(Clone, Debug)]
pub(crate) struct ConvMap {
    pub conv: Conv,
    /// By input channel, then tap, then output channel within the group.
    pub weights: Vec<f64>,
    /// For each input position, its taps and the output positions that they feed.
    fan_out: Vec<(u32, u32)>,
    fan_out_starts: Vec<usize>,
}

impl ConvMap {
    /// `weight` reads the weights in the order of the source graph.
    pub fn new(conv: Conv, weight: impl Fn(usize) -> f64) -> Self {
        let [inputs, outputs] = conv.group_channels();
        let mut weights = Vec::with_capacity(conv.in_channels * conv.tap_count() * outputs);
        for channel in 0..conv.in_channels {
            let (offset, [in_step, out_step]) = conv.weight_layout(channel / inputs);
            for tap in 0..conv.tap_count() {
                let first = offset + channel % inputs * in_step + tap;
                weights.extend((0..outputs).map(|output| weight(first + output * out_step)));
            }
        }
        let (mut fan_out, mut fan_out_starts) = (Vec::new(), vec![0]);
        for position in 0..conv.input_area() {
            fan_out.extend(conv.targets(position).map(|(tap, to)| (tap as u32, to as u32)));
            fan_out_starts.push(fan_out.len());
        }
        Self { conv, weights, fan_out, fan_out_starts }
    }

    #[inline]
    pub fn fan_out(&self, position: usize) -> &[(u32, u32)] {
        &self.fan_out[self.fan_out_starts[position]..self.fan_out_starts[position + 1]]
    }

    pub fn weight_count(&self) -> usize {
        self.conv.batch * self.conv.in_channels * self.fan_out.len() * self.conv.group_channels()[1]
    }

    /// Calls `visit` with each run of weights that `input` feeds, and the position of the run's
    /// first output when outputs are ordered by image, position and then channel.
    #[inline(always)]
    fn for_each_run(&self, input: usize, mut visit: impl FnMut(&[f64], usize)) {
        let (conv, [inputs, outputs]) = (&self.conv, self.conv.group_channels());
        let (plane, position) = (input / conv.input_area(), input % conv.input_area());
        let (image, channel) = (plane / conv.in_channels, plane % conv.in_channels);
        let weights = &self.weights[channel * conv.tap_count() * outputs..];
        let first = image * conv.output_area() * conv.out_channels + channel / inputs * outputs;
        for &(tap, to) in self.fan_out(position) {
            visit(
                &weights[tap as usize * outputs..][..outputs],
                first + to as usize * conv.out_channels,
            );
        }
    }

    pub fn add_row(&self, input: usize, target: &mut [f64]) {
        let (area, channels) = (self.conv.output_area(), self.conv.out_channels);
        self.for_each_run(input, |weights, first| {
            let (cell, channel) = (first / channels, first % channels);
            let start = (cell / area * channels + channel) * area + cell % area;
            target[start..].iter_mut().step_by(area).zip(weights).for_each(|(sum, w)| *sum += w);
        });
    }

    /// Like the dense product. Zeros of `source` cost nothing, so local forms stay cheap.
    pub fn accumulate<const ABSOLUTE: bool>(
        &self,
        isa: Isa,
        source: &Matrix<f64>,
        picks: &[u32],
        target: &mut Matrix<f64>,
    ) {
        let (area, channels) = (self.conv.output_area(), self.conv.out_channels);
        // Channels come last here, so that they fill the vectors. With one position they do anyway.
        let mut sums = vec![0.0; if area == 1 || picks.is_empty() { 0 } else { target.columns() }];
        for row in 0..if picks.is_empty() { 0 } else { source.rows() } {
            let (factors, target) = (source.row(row), target.row_mut(row));
            let into = if area == 1 { &mut *target } else { &mut sums[..] };
            isa.vectorise(
                #[inline(always)]
                || {
                    for input in picks.iter().map(|&i| i as usize).filter(|&i| factors[i] != 0.0) {
                        let factor = factors[input];
                        self.for_each_run(
                            input,
                            #[inline(always)]
                            |weights, first| {
                                for (sum, &w) in
                                    into[first..][..weights.len()].iter_mut().zip(weights)
                                {
                                    *sum += factor * if ABSOLUTE { w.abs() } else { w };
                                }
                            },
                        );
                    }
                },
            );
            for (cell, sums) in sums.chunks_exact_mut(channels).enumerate() {
                let outputs = target[cell / area * channels * area + cell % area..].iter_mut();
                outputs
                    .step_by(area)
                    .zip(sums)
                    .for_each(|(output, sum)| *output += std::mem::take(sum));
            }
        }
    }

    /// Whether each output channel has one factor throughout.
    pub fn can_scale(&self, factors: &[f64]) -> bool {
        let (area, channels) = (self.conv.output_area(), self.conv.out_channels);
        let mut planes = factors.chunks_exact(area).enumerate();
        planes.all(|(plane, run)| run.iter().all(|&x| x == factors[plane % channels * area]))
    }

    /// Needs [`Self::can_scale`].
    pub fn scale_outputs(&mut self, factors: &[f64]) {
        let (conv, [inputs, outputs]) = (self.conv, self.conv.group_channels());
        for (run, weights) in self.weights.chunks_exact_mut(outputs).enumerate() {
            let first = run / conv.tap_count() / inputs * outputs;
            let factors = factors[first * conv.output_area()..].iter().step_by(conv.output_area());
            weights.iter_mut().zip(factors).for_each(|(weight, factor)| *weight *= factor);
        }
    }
}
