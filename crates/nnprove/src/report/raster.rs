//! Inputs as images, in PNG data URIs.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use png::{BitDepth, ColorType, Compression, Encoder};

use super::chart::svg;
use super::html::escape;

/// Red, green, blue and opacity.
pub(super) type Colour = [u8; 4];

pub(super) const CLEAR: Colour = [0; 4];
pub(super) const WHITE: Colour = [255; 4];
pub(super) const BLACK: Colour = [0, 0, 0, 255];
pub(super) const BLUE: Colour = [0x00, 0x72, 0xb2, 255];
pub(super) const SKY: Colour = [0x56, 0xb4, 0xe9, 255];
pub(super) const VERMILION: Colour = [0xd5, 0x5e, 0x00, 255];
pub(super) const YELLOW: Colour = [0xf0, 0xe4, 0x42, 255];

/// A longer side is thinned out.
const MOST_PIXELS: usize = 384;
const TILE_SIDE: f64 = 240.0;

pub(super) fn blend(from: Colour, to: Colour, share: f64) -> Colour {
    let share = share.clamp(0.0, 1.0);
    std::array::from_fn(|i| {
        (f64::from(from[i]) * (1.0 - share) + f64::from(to[i]) * share).round() as u8
    })
}

/// With a palette, a pixel takes four bits. Without one, it is a [`Colour`].
pub(super) fn data_uri(size: [usize; 2], palette: Option<&[Colour]>, pixels: &[u8]) -> String {
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, size[0] as u32, size[1] as u32);
    encoder.set_compression(Compression::Fast);
    encoder.set_color(if palette.is_some() { ColorType::Indexed } else { ColorType::Rgba });
    if let Some(palette) = palette {
        encoder.set_depth(BitDepth::Four);
        encoder.set_palette(palette.iter().flat_map(|own| &own[..3]).copied().collect::<Vec<_>>());
    }
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(pixels));
    written.expect("the pixels fill the image");
    format!("data:image/png;base64,{}", STANDARD.encode(bytes))
}

/// Where each input lies in an image.
#[derive(Clone, Copy)]
pub(crate) struct Canvas {
    inputs: usize,
    size: [usize; 2],
    /// How far apart the inputs of two pixels in a row are, and those of two colours.
    strides: [usize; 2],
    /// The input's shape does not say that it is an image.
    is_wrapped: bool,
}

impl Canvas {
    pub fn in_rows(inputs: usize, row: usize) -> Self {
        Self { inputs, size: [row, inputs.div_ceil(row)], strides: [1, 0], is_wrapped: true }
    }

    /// `axes` are those of the input that are longer than 1.
    pub fn of_image(axes: &[usize], has_channels_last: bool) -> Option<Self> {
        let (size, strides) = match *axes {
            [height, width, 3] if has_channels_last || height != 3 => ([width, height], [3, 1]),
            [3, height, width] => ([width, height], [1, width * height]),
            [height, width] if height.min(width) >= 4 => ([width, height], [1, 0]),
            _ => return None,
        };
        Some(Self { inputs: axes.iter().product(), size, strides, is_wrapped: false })
    }

    pub(super) fn has_colour(&self) -> bool {
        self.strides[1] > 0
    }

    fn steps(&self) -> [usize; 2] {
        self.size.map(|side| side.div_ceil(MOST_PIXELS))
    }

    /// Sentences for a caption, each after a space.
    pub(super) fn caveats(&self) -> String {
        let ([across, down], mut text) = (self.steps(), String::new());
        if self.is_wrapped {
            text += &format!(" The inputs are laid out in rows of {}.", self.size[0]);
        }
        if across * down > 1 {
            text += &format!(" Only one pixel in {} is drawn.", across * down);
        }
        text
    }

    /// `colour` gets the red, green and blue input of a pixel, which are the same in a grey image.
    /// A clear pixel is hatched.
    pub(super) fn tile(&self, title: &str, colour: impl Fn([usize; 3]) -> Colour) -> String {
        let ([width, height], steps, mut pixels) = (self.size, self.steps(), Vec::new());
        for y in (0..height).step_by(steps[1]) {
            for x in (0..width).step_by(steps[0]) {
                let first = (y * width + x) * self.strides[0];
                let inputs = [0, 1, 2].map(|channel| first + channel * self.strides[1]);
                pixels.extend(if first < self.inputs {
                    colour(inputs)
                } else {
                    [221, 221, 221, 255]
                });
            }
        }
        let size = [width.div_ceil(steps[0]), height.div_ceil(steps[1])];
        let scale = TILE_SIDE / size[0].max(size[1]) as f64;
        let [across, down] = size.map(|side| (side as f64 * scale).round().max(4.0));
        let mut lines = String::new();
        if scale >= 12.0 {
            lines.extend((1..size[0]).map(|x| format!("M{:.1} 0v{down}", x as f64 * scale)));
            lines.extend((1..size[1]).map(|y| format!("M0 {:.1}h{across}", y as f64 * scale)));
        }
        let (extent, uri) =
            (format!("width={across} height={down}"), data_uri(size, None, &pixels));
        let body = format!(
            "<rect class=hatched {extent} /><image {extent} preserveAspectRatio=none href='{uri}'/>\
             <path class=grid d='{lines}'/><rect class=frame {extent} />"
        );
        format!("<div class=tile>{}{}</div>", svg([across, down], title, &body), escape(title))
    }
}
