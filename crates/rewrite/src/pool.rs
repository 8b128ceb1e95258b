//! Max-pooling over any windows, and the sliding geometry that they may have.

use nnprove_core::Conv;

use crate::Convolution;

/// The maximum of each window.
#[derive(Clone, Debug)]
pub struct Pool {
    /// For each output, the positions that it reads, ascending and never none.
    pub windows: Vec<Vec<usize>>,
}

impl Pool {
    /// The geometry in which the windows slide over feature maps of this shape, if they do.
    /// Padding is left out of a window, and each channel is pooled by itself.
    pub fn geometry(&self, shape: &[usize]) -> Option<Conv> {
        let (channels, input) = match *shape {
            [1, channels, width] => (channels, [1, width]),
            [1, channels, height, width] => (channels, [height, width]),
            _ => return None,
        };
        let plane = &self.windows[..self.windows.len().checked_div(channels)?];
        let ends = |window: &Vec<usize>, axis: usize| {
            let place = |at: usize| if axis == 0 { at / input[1] } else { at % input[1] };
            [place(window[0]), place(window[window.len() - 1])]
        };
        let width = plane.iter().take_while(|window| ends(window, 0) == ends(&plane[0], 0)).count();
        let rows: Vec<_> = plane.iter().step_by(width.max(1)).map(|w| ends(w, 0)).collect();
        let columns: Vec<_> = plane[..width].iter().map(|window| ends(window, 1)).collect();
        let (down, across) = (slide(&rows, input[0])?, slide(&columns, input[1])?);
        let conv = Conv {
            output: [rows.len(), width],
            kernel: [down[0], across[0]],
            stride: [down[1], across[1]],
            padding: [down[2] as isize, across[2] as isize],
            ..Convolution::pointwise(1, [channels; 2], input)
        };
        let slides = |(output, window): (usize, &Vec<usize>)| {
            let first = output / conv.output_area() * conv.input_area();
            let read = conv.sources(output % conv.output_area()).map(|source| first + source.1);
            read.eq(window.iter().copied())
        };
        let is_whole = self.windows.len() == channels * conv.output_area();
        let fits = is_whole && self.windows.iter().enumerate().all(slides);
        (fits && Convolution::pads(&conv).is_some()).then_some(conv)
    }
}

/// The kernel, the stride and the padding whose windows have these first and last places.
fn slide(ends: &[[usize; 2]], length: usize) -> Option<[usize; 3]> {
    let kernel = ends.iter().map(|[first, last]| last.saturating_sub(*first) + 1).max()?;
    let before = kernel.checked_sub(ends[0][1] + 1)?;
    let start = ends.get(1).map_or(length, |second| match second[0] {
        0 => (second[1] + 1 + before).saturating_sub(kernel),
        first => first + before,
    });
    (start > 0).then_some([kernel, if ends.len() == 1 { kernel.max(start) } else { start }, before])
}
