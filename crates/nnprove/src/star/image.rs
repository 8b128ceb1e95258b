//! A star whose coordinates are the pixels of an image.

use nnprove_core::Conv;
use nnprove_star::Sum;

use super::{Star, check};
use crate::Error;

/// A [`Star`] of images, laid out by channel, height and width.
///
/// A pixel stores only the generators that reach it, so a convolution takes memory in proportion
/// to its receptive fields. All other operations are those of its star.
///
/// ```
/// use nnprove::{ImageStar, Star};
///
/// let images = ImageStar::new(Star::from_box(&[0.0; 9], &[1.0; 9])?, [1, 3, 3])?;
/// let edges = images.convolve(&[1.0, -1.0, 1.0, -1.0], [1, 2, 2], [1, 1], [0, 0])?;
/// let scaled = edges.scale_channels(&[0.5], &[3.0])?;
/// assert_eq!(scaled.shape(), [1, 2, 2]);
/// assert_eq!(scaled.star().estimate(0), (2.0, 4.0));
/// # Ok::<(), nnprove::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct ImageStar {
    star: Star,
    shape: [usize; 3],
}

fn product(sizes: &[usize]) -> usize {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}

impl ImageStar {
    /// Reads a star's coordinates as images of these channels, height and width.
    pub fn new(star: Star, shape: [usize; 3]) -> Result<Self, Error> {
        if product(&shape) != star.dimension() || star.dimension() == 0 {
            let cause = format!("{} coordinates are no image of shape {shape:?}", star.dimension());
            return Err(Error::request(&cause, "give the channels, the height and the width"));
        }
        Ok(Self { star, shape })
    }

    /// The channels, the height and the width.
    pub fn shape(&self) -> [usize; 3] {
        self.shape
    }

    /// The same set, with each image flattened.
    pub fn star(&self) -> &Star {
        &self.star
    }

    /// Convolves with `filters`: their number, height and width. The weights are laid out as in
    /// ONNX, by filter, channel, row and column. `padding` adds zeros on both sides of each axis.
    pub fn convolve(
        &self,
        weights: &[f64],
        filters: [usize; 3],
        stride: [usize; 2],
        padding: [usize; 2],
    ) -> Result<Self, Error> {
        let ([in_channels, input @ ..], [out_channels, kernel @ ..]) = (self.shape, filters);
        check("the weights", weights, product(&filters).saturating_mul(in_channels))?;
        let length = |axis: usize| {
            let padded = (padding[axis] < kernel[axis])
                .then(|| padding[axis].checked_mul(2)?.checked_add(input[axis]))??;
            Some(padded.checked_sub(kernel[axis])?.checked_div(stride[axis])? + 1)
        };
        let (Some(height), Some(width), 1..) = (length(0), length(1), out_channels) else {
            return Err(Error::request(
                &format!("filters of shape {filters:?} do not fit an image of {:?}", self.shape),
                "use strides of at least 1, less padding than the filter, and a filter that fits",
            ));
        };
        let conv = Conv {
            batch: 1,
            in_channels,
            out_channels,
            groups: 1,
            input,
            output: [height, width],
            kernel,
            stride,
            dilation: [1, 1],
            padding: padding.map(|length| length as isize),
            transposed: false,
        };
        let (shape, mut sum) = ([out_channels, height, width], Sum::default());
        let pixels = (0..product(&shape)).map(|pixel| {
            let taps = conv.factors(pixel).map(|(source, tap)| (source, weights[tap]));
            self.star.0.combine(taps, 0.0, &mut sum)
        });
        Ok(Self { star: self.star.with(pixels.collect()), shape })
    }

    /// Multiplies each channel by its factor and adds its offset, as a bias or a batch norm does.
    pub fn scale_channels(&self, factors: &[f64], offsets: &[f64]) -> Result<Self, Error> {
        check("the factors", factors, self.shape[0])?;
        check("the offsets", offsets, self.shape[0])?;
        let (area, mut sum) = (product(&self.shape[1..]), Sum::default());
        let pixels = (0..self.star.dimension()).map(|pixel| {
            let term = [(pixel, factors[pixel / area])].into_iter();
            self.star.0.combine(term, offsets[pixel / area], &mut sum)
        });
        Ok(Self { star: self.star.with(pixels.collect()), shape: self.shape })
    }
}

impl From<ImageStar> for Star {
    fn from(image: ImageStar) -> Self {
        image.star
    }
}
