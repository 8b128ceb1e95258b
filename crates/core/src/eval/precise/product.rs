//! Convolutions and matrix products of forms with constant weights, at the speed of `f64`.
//!
//! Both sides are cut into [`digits`], so the sums are exact in any order. The weights are kept
//! whole. The forms lose only places far below their radius, and the radius pays for those.

use dashu_base::BitTest;
use dashu_int::IBig;
use pulp::{Arch, Simd, WithSimd};

use super::digits::{self, Entry, Row, WIDTH, accumulate};
use super::form::{Form, decompose, power_of_two, shifted, up};
use crate::eval::{Operand, Product};
use crate::{Budget, Conv, MatMul, Stop, Values};

/// How many digits of one term share a pass over the weights.
const BUNDLE: usize = 4;

/// Forms keep this many binary places below their smallest radius.
const GUARD_BITS: usize = 6;

/// Any product, seen as a convolution. Each group of each image is a block of its own.
pub(super) struct Layer<'a> {
    conv: Conv,
    forms: &'a [Form],
    weights: &'a Values,
    /// Within a block, the steps between channels and between positions.
    input_steps: [usize; 2],
    output_steps: [usize; 2],
    /// The steps between input channels and between output channels.
    weight_steps: [usize; 2],
}

impl<'a> Layer<'a> {
    /// `None` unless just one operand is a constant.
    pub fn new(
        product: Product,
        left: &Operand<'a, Form>,
        right: &Operand<'a, Form>,
    ) -> Option<Self> {
        let (forms, weights, weights_first) = match (left, right) {
            _ if product.size() == 0 || product.fan_in() == 0 => return None,
            (Operand::Computed(forms), Operand::Constant(weights)) => (*forms, *weights, false),
            (Operand::Constant(weights), Operand::Computed(forms)) => (*forms, *weights, true),
            _ => return None,
        };
        let (conv, [input_steps, output_steps, weight_steps]) = match product {
            Product::Conv(_) if weights_first => return None,
            Product::Conv(conv) => {
                (conv, [[conv.input_area(), 1], [conv.output_area(), 1], conv.weight_layout(0).1])
            }
            Product::MatMul(MatMul { batch, rows, inner, columns, right_transposed }) => {
                let right = if right_transposed { [1, inner] } else { [columns, 1] };
                let (area, outputs, steps) = match weights_first {
                    true => (columns, rows, [right, [columns, 1], [1, inner]]),
                    false => (rows, columns, [[1, inner], [1, columns], right]),
                };
                (pointwise(batch, inner, outputs, area), steps)
            }
        };
        Some(Self { conv, forms, weights, input_steps, output_steps, weight_steps })
    }

    /// All the results, unless the budget ends first.
    pub fn sums(&self, budget: &Budget) -> Result<Vec<Form>, Stop> {
        let (conv, [inputs, outputs]) = (&self.conv, self.conv.group_channels());
        let mut sums = vec![Form::default(); conv.batch * conv.out_channels * conv.output_area()];
        let blocks = self.forms.chunks(inputs * conv.input_area());
        let firsts: Vec<usize> = (0..outputs).step_by(WIDTH).collect();
        for (block, (forms, sums)) in
            blocks.zip(sums.chunks_mut(outputs * conv.output_area())).enumerate()
        {
            let image = &Image::new(self, forms);
            let panel = |first| {
                let panel = Panel::new(self, block % conv.groups, first);
                Arch::new().dispatch(Pass { conv, image, panel, budget })
            };
            for wave in firsts.chunks(budget.threads.max(1)) {
                let results: Vec<_> = std::thread::scope(|scope| {
                    let start = |&first| {
                        let thread = std::thread::Builder::new();
                        thread.spawn_scoped(scope, move || panel(first)).map_err(|_| first)
                    };
                    let others: Vec<_> = wave[1..].iter().map(start).collect();
                    let joined = others.into_iter().map(|own| {
                        own.map_or_else(panel, |own| own.join().expect("a pass cannot panic"))
                    });
                    std::iter::once(panel(wave[0])).chain(joined).collect()
                });
                for (first, result) in wave.iter().zip(results) {
                    let (lanes, steps) = (WIDTH.min(outputs - first), self.output_steps);
                    for (i, form) in result?.into_iter().enumerate() {
                        sums[(first + i % lanes) * steps[0] + i / lanes * steps[1]] = form;
                    }
                }
            }
        }
        Ok(sums)
    }
}

/// A convolution with a kernel of one tap.
fn pointwise(groups: usize, inputs: usize, outputs: usize, area: usize) -> Conv {
    Conv {
        batch: 1,
        in_channels: groups * inputs,
        out_channels: groups * outputs,
        groups,
        input: [1, area],
        output: [1, area],
        kernel: [1, 1],
        stride: [1, 1],
        dilation: [1, 1],
        padding: [0, 0],
        transposed: false,
    }
}

/// The digits of one block's forms.
struct Image {
    pixels: Vec<Pixel>,
    /// The bundles in each term.
    depth: usize,
    /// The binary places dropped below the first digit.
    cut: usize,
}

/// The channels at one position, without those that are zero.
#[derive(Default)]
struct Pixel {
    /// Term by term, from the lowest bundle up. Those beyond the end are empty.
    bundles: Vec<Vec<Entry<BUNDLE>>>,
    radii: Vec<Entry<1>>,
}

impl Image {
    fn new(layer: &Layer, forms: &[Form]) -> Self {
        let (bits, steps) = (digits::digit_bits(layer.conv.fan_in()), layer.input_steps);
        // One more, since the length of a negative power of two is that of its complement.
        let top = 1 + forms.iter().flat_map(Form::terms).map(IBig::bit_len).max().unwrap_or(0);
        let radii = forms.iter().map(|form| form.radius).filter(|&radius| radius > 0.0);
        let noise = radii.reduce(f64::min).map_or(0, |least| least.log2().min(1000.0) as usize);
        let needed = top.saturating_sub(noise.saturating_sub(GUARD_BITS));
        let depth = needed.div_ceil(BUNDLE * bits).max(1);
        let cut = top.saturating_sub(depth * BUNDLE * bits);
        let pixel = |position: usize| {
            let mut pixel = Pixel::default();
            for channel in 0..layer.conv.group_channels()[0] {
                let form = &forms[channel * steps[0] + position * steps[1]];
                let mut radius = form.radius;
                for (term, number) in form.terms().enumerate().filter(|term| !term.1.is_zero()) {
                    if number.trailing_zeros() < Some(cut) {
                        radius += power_of_two(cut as isize);
                    }
                    let count = pixel.bundles.len().max((term + 1) * depth);
                    pixel.bundles.resize(count, Vec::new());
                    for (bundle, entries) in
                        pixel.bundles[term * depth..][..depth].iter_mut().enumerate()
                    {
                        let start = |i| cut + (bundle * BUNDLE + i) * bits;
                        let digits = std::array::from_fn(|i| digits::digit(number, start(i), bits));
                        entries.extend((digits != [0.0; BUNDLE]).then_some((channel, digits)));
                    }
                }
                pixel.radii.extend((radius > 0.0).then_some((channel, [up(radius)])));
            }
            pixel.bundles.iter_mut().for_each(Vec::shrink_to_fit);
            pixel
        };
        Self { pixels: (0..layer.conv.input_area()).map(pixel).collect(), depth, cut }
    }
}

/// The weights of up to [`WIDTH`] output channels, by tap and then by input channel.
struct Panel {
    lanes: usize,
    /// Their digits, from the highest down. A tap has no rows where all of them would be zero.
    slices: Vec<Vec<Vec<Row>>>,
    magnitudes: Vec<Vec<Row>>,
    /// Every weight is below two to this power.
    top: isize,
}

impl Panel {
    fn new(layer: &Layer, group: usize, first: usize) -> Self {
        let Layer { conv, weights, weight_steps: steps, .. } = layer;
        let ([inputs, outputs], taps) = (conv.group_channels(), conv.tap_count());
        let (lanes, bits) = (WIDTH.min(outputs - first), digits::digit_bits(conv.fan_in()));
        let start = conv.weight_layout(group).0 + first * steps[1];
        let (mut rows, mut largest) = (vec![vec![Row::default(); inputs]; taps], 0f64);
        for (tap, rows) in rows.iter_mut().enumerate() {
            for (input, row) in rows.iter_mut().enumerate() {
                for (lane, weight) in row.0[..lanes].iter_mut().enumerate() {
                    *weight = weights.get(start + input * steps[0] + lane * steps[1] + tap);
                    largest = largest.max(weight.abs());
                }
            }
        }
        let (top, mut slices) = (decompose(largest).1 + 53, Vec::<Vec<Vec<Row>>>::new());
        for (tap, rows) in rows.iter_mut().enumerate() {
            for (input, row) in rows.iter_mut().enumerate() {
                for (lane, weight) in row.0.iter_mut().enumerate() {
                    digits::split(*weight, top, bits, |slice, digit| {
                        if slices.len() <= slice {
                            slices.resize(slice + 1, vec![Vec::new(); taps]);
                        }
                        if slices[slice][tap].is_empty() {
                            slices[slice][tap] = vec![Row::default(); inputs];
                        }
                        slices[slice][tap][input].0[lane] = digit;
                    });
                    *weight = weight.abs();
                }
            }
        }
        Self { lanes, slices, magnitudes: rows, top }
    }
}

/// Computes a panel's results, position by position.
struct Pass<'a> {
    conv: &'a Conv,
    image: &'a Image,
    panel: Panel,
    budget: &'a Budget,
}

impl WithSimd for Pass<'_> {
    type Output = Result<Vec<Form>, Stop>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        let Self { conv, image: &Image { ref pixels, depth, cut }, panel, budget } = self;
        let (bits, slices) = (digits::digit_bits(conv.fan_in()), panel.slices.len());
        let exponent = cut as isize + panel.top - (slices * bits) as isize;
        let inflation = 1.0 + (conv.fan_in() + 4) as f64 * f64::EPSILON;
        let mut results = Vec::with_capacity(panel.lanes * conv.output_area());
        // A place sums one number below 2^53 for each slice, and there are at most a few hundred.
        let (mut places, mut sources) = (vec![[0i64; WIDTH]; depth * BUNDLE + slices], Vec::new());
        for position in 0..conv.output_area() {
            if position % 64 == 0 {
                budget.check()?;
            }
            sources.clear();
            sources.extend(conv.sources(position).map(|(tap, source)| (tap, &pixels[source])));
            let terms =
                sources.iter().map(|source| source.1.bundles.len() / depth).max().unwrap_or(0);
            let mut radii = [Row::default()];
            for &(tap, pixel) in &sources {
                accumulate(simd, &pixel.radii, &panel.magnitudes[tap], &mut radii);
            }
            // The extra unit covers underflow.
            results.extend(radii[0].0[..panel.lanes].iter().map(|&radius| Form {
                centre: IBig::ZERO,
                generators: vec![IBig::ZERO; terms.saturating_sub(1)].into(),
                radius: if radius == 0.0 { 0.0 } else { up(radius * inflation + 1.0) },
            }));
            for term in 0..terms {
                places.fill([0; WIDTH]);
                for bundle in 0..depth {
                    for (rank, slice) in panel.slices.iter().rev().enumerate() {
                        let mut sums = [Row::default(); BUNDLE];
                        for &(tap, pixel) in &sources {
                            if let Some(entries) = pixel.bundles.get(term * depth + bundle) {
                                accumulate(simd, entries, &slice[tap], &mut sums);
                            }
                        }
                        for (place, sum) in places[bundle * BUNDLE + rank..].iter_mut().zip(&sums) {
                            place.iter_mut().zip(sum.0).for_each(|(total, x)| *total += x as i64);
                        }
                    }
                }
                for (lane, form) in results[position * panel.lanes..].iter_mut().enumerate() {
                    let (number, error) = shifted(digits::join(&places, lane, bits), exponent);
                    *if term == 0 { &mut form.centre } else { &mut form.generators[term - 1] } =
                        number;
                    form.radius = up(form.radius + error);
                }
            }
        }
        Ok(results)
    }
}
