//! Where each element of a resized axis lies on the original one.

use std::ops::{Add, Div, Mul, Sub};

use nnprove_core::shape::checked_size;
use nnprove_core::{Rational, exact};

use crate::onnx::node::{Fault, Lowered, Lowering, axes, lengths};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Transform {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    HalfPixelForNearest,
    AlignCorners,
    Asymmetric,
    Crop,
}

/// One resized axis.
pub(super) struct Grid {
    pub axis: usize,
    pub input: usize,
    pub output: usize,
    pub scale: Rational,
    pub transform: Transform,
    /// The start and the end of a crop, as fractions of the axis.
    region: [Rational; 2],
}

pub(super) fn real(value: f64) -> Lowered<Rational> {
    exact::from_float(value).ok_or_else(|| format!("a parameter is {value}").into())
}

/// The refusal of a choice that float32 arithmetic, as in runtimes, makes otherwise than the reals.
pub(super) fn disputed(what: &str) -> Fault {
    let remedy = "resize by a whole factor, or state the sizes and interpolate linearly";
    Fault { cause: format!("runtimes and the standard disagree on {what}"), remedy }
}

fn single(value: &Rational) -> f32 {
    value.to_f32().value()
}

impl Grid {
    /// The position of an element: exactly, and as runtimes compute it.
    pub fn position(&self, element: usize) -> (Rational, f32) {
        (self.position_in(element, Rational::clone), self.position_in(element, single))
    }

    fn position_in<T>(&self, element: usize, convert: fn(&Rational) -> T) -> T
    where
        T: Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Div<Output = T>,
    {
        let whole = |number: usize| convert(&number.into());
        let (x, scale) = (whole(element), || convert(&self.scale));
        let half = || whole(1) / whole(2);
        let centre = (whole(element) + half()) / scale();
        let (last, [start, end]) = (|| whole(self.input - 1), self.region.each_ref());
        match self.transform {
            Transform::PytorchHalfPixel | Transform::AlignCorners if self.output == 1 => whole(0),
            Transform::HalfPixel | Transform::PytorchHalfPixel => centre - half(),
            Transform::HalfPixelSymmetric => {
                let adjustment = whole(self.output) / (scale() * whole(self.input));
                whole(self.input) * half() * (whole(1) - adjustment) + centre - half()
            }
            Transform::HalfPixelForNearest => centre,
            Transform::AlignCorners => x * last() / whole(self.output - 1),
            Transform::Asymmetric => x / scale(),
            Transform::Crop if self.output == 1 => {
                half() * (convert(start) + convert(end)) * last()
            }
            Transform::Crop => {
                let along = x * (convert(end) - convert(start)) * last() / whole(self.output - 1);
                convert(start) * last() + along
            }
        }
    }

    /// How far from its float `position` a runtime may round an element.
    pub fn doubt(&self, position: &Rational) -> f64 {
        let is_whole = Rational::from(self.output) == &self.scale * Rational::from(self.input);
        if self.transform == Transform::HalfPixelSymmetric && !is_whole {
            // ONNX Runtime mixes precisions for this offset.
            return 4.0 * f64::from(f32::EPSILON) * self.input as f64;
        }
        // It also takes a near tie for a tie.
        if (position * Rational::from(2)).fract().is_zero() { 0.0 } else { 2e-6 }
    }

    /// For each element, whether it is interpolated. The others take the extrapolation value.
    pub fn inside(&self) -> Lowered<Vec<bool>> {
        if self.transform != Transform::Crop {
            return Ok(vec![true; self.output]);
        }
        let test = |element| {
            let ((exact, float), last) = (self.position(element), self.input - 1);
            let inside = (Rational::ZERO..=last.into()).contains(&exact);
            let agree = inside == (0.0..=last as f32).contains(&float);
            agree.then_some(inside).ok_or_else(|| disputed("whether an element is extrapolated"))
        };
        (0..self.output).map(test).collect()
    }
}

/// The axes that change.
pub(super) fn grids(n: &Lowering, shape: &[usize], is_old: bool) -> Lowered<Vec<Grid>> {
    let transforms = [
        ("half_pixel", Transform::HalfPixel),
        ("half_pixel_symmetric", Transform::HalfPixelSymmetric),
        ("pytorch_half_pixel", Transform::PytorchHalfPixel),
        ("tf_half_pixel_for_nn", Transform::HalfPixelForNearest),
        ("align_corners", Transform::AlignCorners),
        ("asymmetric", Transform::Asymmetric),
        ("tf_crop_and_resize", Transform::Crop),
    ];
    let options = if is_old { &[("asymmetric", Transform::Asymmetric)][..] } else { &transforms };
    let transform = n.choice("coordinate_transformation_mode", options)?;
    let resized =
        axes(&n.ints("axes")?.unwrap_or_else(|| (0..shape.len() as i64).collect()), shape.len())?;
    let inputs: Vec<_> = resized.iter().map(|&axis| shape[axis]).collect();
    let region = match transform {
        Transform::Crop => n.float_operand(1)?.unwrap_or_default(),
        _ => [vec![0.0; inputs.len()], vec![1.0; inputs.len()]].concat(),
    };
    if region.len() != 2 * inputs.len() || shape.contains(&0) {
        return Err(format!("shape {shape:?} is empty, or its `roi` does not match it").into());
    }
    let stated = n.floats("scales")?.map(|list| list.iter().map(|&scale| scale.into()).collect());
    let scales = stated.or(n.float_operand(if is_old { 1 } else { 2 })?).unwrap_or_default();
    let targets = match (scales, n.int_operand(3)?.unwrap_or_default()) {
        (scales, sizes) if sizes.is_empty() && scales.len() == inputs.len() => {
            let pairs = inputs.iter().zip(scales);
            pairs
                .map(|(&input, scale)| by_scale(input, scale, transform))
                .collect::<Lowered<_>>()?
        }
        (scales, sizes) if scales.is_empty() && sizes.len() == inputs.len() => {
            by_sizes(n, &inputs, &lengths("sizes", &sizes, 1)?)?
        }
        _ => return Err("it needs either `scales` or `sizes`, with one entry for each axis".into()),
    };
    let mut grids = Vec::new();
    for (i, (scale, output)) in targets.into_iter().enumerate() {
        let region = [real(region[i])?, real(region[inputs.len() + i])?];
        let is_whole = Rational::from(output) == &scale * Rational::from(inputs[i]);
        if matches!(transform, Transform::AlignCorners | Transform::Crop) && !is_whole {
            return Err(disputed("the corners of an axis whose scaled length is not whole"));
        }
        if scale == Rational::ONE && region != [Rational::ZERO, Rational::ONE] {
            return Err(disputed("a crop that keeps the length of its axis"));
        }
        if checked_size(&[output])? == 0 {
            return Err("its result is empty".into());
        }
        if scale != Rational::ONE {
            grids.push(Grid {
                axis: resized[i],
                input: inputs[i],
                output,
                scale,
                transform,
                region,
            });
        }
    }
    if grids.iter().all(|grid| grid.output == grid.input) && grids.iter().any(|grid| grid.input > 1)
    {
        return Err(disputed("scales that change no length"));
    }
    Ok(grids)
}

/// The exact scale and the new length.
fn by_scale(input: usize, scale: f64, transform: Transform) -> Lowered<(Rational, usize)> {
    if transform == Transform::Crop {
        return Err(disputed("the length of a crop with `scales`"));
    }
    let exact = real(scale)?;
    let length = exact::nearest(&(&exact * Rational::from(input)).floor().into());
    if length != f64::from((input as f32 * scale as f32).floor()) {
        return Err(disputed(&format!("the length {input} times the scale {}", scale as f32)));
    }
    Ok((exact, length as usize))
}

fn by_sizes(n: &Lowering, inputs: &[usize], sizes: &[usize]) -> Lowered<Vec<(Rational, usize)>> {
    let ratios = inputs
        .iter()
        .zip(sizes)
        .map(|(&input, &size)| Rational::from(size) / Rational::from(input));
    let policies = [("stretch", None), ("not_larger", Some(false)), ("not_smaller", Some(true))];
    let common = n
        .choice("keep_aspect_ratio_policy", &policies)?
        .and_then(|grows| if grows { ratios.clone().max() } else { ratios.clone().min() });
    let Some(scale) = common else { return Ok(ratios.zip(sizes.iter().copied()).collect()) };
    let target = |&input: &usize| {
        let length = exact::nearest(&(&scale * Rational::from(input)).round().into());
        match length == f64::from((single(&scale) * input as f32).round()) {
            true => Ok((scale.clone(), length as usize)),
            false => Err(disputed("the length that keeps the aspect ratio")),
        }
    };
    inputs.iter().map(target).collect()
}
