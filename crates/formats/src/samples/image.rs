//! Reads a PNG image as intensities from 0 to 1.

use std::io::Cursor;

use super::array::Array;
use super::{Expected, Samples, Source};
use crate::{File, InputError};

pub(super) const MAGIC: &[u8] = b"\x89PNG";

pub(super) fn read(file: &File, expected: Expected) -> Result<Samples, InputError> {
    let damaged = |error: png::DecodingError| {
        file.error(format!("the PNG is damaged or truncated: {error}"), "save the image again")
    };
    let mut decoder = png::Decoder::new(Cursor::new(&file.bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().map_err(damaged)?;
    let (columns, rows) = (reader.info().width as usize, reader.info().height as usize);
    let wanted = expected.inputs / (rows * columns);
    if wanted * rows * columns != expected.inputs {
        let cause = format!(
            "the image is {columns} pixels wide and {rows} high, which does not make {} inputs",
            expected.inputs
        );
        return Err(file.error(cause, "resize it; `nnprove inspect` shows the network's shape"));
    }
    let mut bytes = vec![0; reader.output_buffer_size().unwrap_or_default()];
    let frame = reader.next_frame(&mut bytes).map_err(damaged)?;
    let width = if frame.bit_depth == png::BitDepth::Sixteen { 2 } else { 1 };
    let stored = frame.color_type.samples();
    let pixels = || bytes.chunks_exact(stored * width);

    // Channels are dropped only where they say nothing: full opacity, or three equal colours.
    let colours = if stored < 3 { 1 } else { 3 };
    let is_opaque = pixels().all(|pixel| pixel[colours * width..].iter().all(|&byte| byte == 255));
    let is_grey =
        pixels().all(|pixel| pixel[width..colours * width] == pixel[..(colours - 1) * width]);
    if !(wanted == stored || is_opaque && (wanted == colours || wanted == 1 && is_grey)) {
        let kind = if colours == 1 { "grey" } else { "in colour" };
        let transparency = if is_opaque { "" } else { " and partly transparent" };
        let cause = format!(
            "the image is {kind}{transparency}, but the network takes {wanted} per pixel, not {stored} values"
        );
        return Err(file.error(cause, "convert it as the network's training did"));
    }
    let kept = pixels().flat_map(|pixel| &pixel[..wanted * width]).copied().collect();
    let shape = vec![rows, columns, wanted];
    let source = Source::Array(Array::from_pixels(shape.clone(), kept, width));
    let notes = vec![format!("The pixels were divided by {}.", (1 << (8 * width)) - 1)];
    Ok(Samples { is_image: true, notes, ..Samples::single(file, shape, source) })
}
