//! How a kernel slides along the spatial axes: the attributes that convolutions and pools share.

use nnprove_core::{Conv, NodeId};

use crate::onnx::node::{Fault, Lowered, Lowering, lengths};

#[derive(Clone, Copy, PartialEq)]
enum Padding {
    Stated,
    None,
    /// As much as keeps the length. An odd element goes after the last.
    SameUpper,
    SameLower,
}

/// A kernel's way along one axis.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slide {
    pub input: usize,
    pub output: usize,
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    pub before: usize,
    pub after: usize,
}

impl Slide {
    /// An axis that the kernel leaves as it is.
    pub fn still(length: usize) -> Self {
        Self {
            input: length,
            output: length,
            kernel: 1,
            stride: 1,
            dilation: 1,
            before: 0,
            after: 0,
        }
    }

    /// The position in the input that a tap reads, which may lie in the padding or beyond.
    pub fn source(&self, output: usize, tap: usize) -> isize {
        (output * self.stride + tap * self.dilation) as isize - self.before as isize
    }

    fn span(&self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    fn share(&mut self, total: usize, padding: Padding) {
        self.before = if padding == Padding::SameUpper { total / 2 } else { total.div_ceil(2) };
        self.after = total - self.before;
    }
}

/// A list with `count` entries.
fn list(n: &Lowering, name: &str, count: usize, least: usize) -> Lowered<Vec<usize>> {
    match n.ints(name)? {
        Some(list) if list.len() == count => lengths(name, &list, least),
        Some(list) => Err(format!("`{name}` is {list:?}, and needs {count} entries").into()),
        None => Ok(vec![least; count]),
    }
}

/// What the attributes state. The output lengths are yet to be found.
fn stated(n: &Lowering, x: NodeId, kernel: &[usize]) -> Lowered<(Vec<Slide>, Padding)> {
    let (shape, rank) = (n.graph.shape(x), kernel.len());
    if rank == 0 || shape.len() != rank + 2 || shape.contains(&0) || kernel.contains(&0) {
        return Err(format!("a kernel of shape {kernel:?} does not fit shape {shape:?}").into());
    }
    let options = [
        ("NOTSET", Padding::Stated),
        ("VALID", Padding::None),
        ("SAME_UPPER", Padding::SameUpper),
        ("SAME_LOWER", Padding::SameLower),
    ];
    let (padding, pads) = (n.choice("auto_pad", &options)?, list(n, "pads", 2 * rank, 0)?);
    if padding != Padding::Stated && pads.iter().any(|&pad| pad != 0) {
        return Err("it has both `auto_pad` and `pads`".into());
    }
    let (strides, dilations) = (list(n, "strides", rank, 1)?, list(n, "dilations", rank, 1)?);
    let slide = |i: usize| Slide {
        kernel: kernel[i],
        stride: strides[i],
        dilation: dilations[i],
        before: pads[i],
        after: pads[rank + i],
        ..Slide::still(shape[i + 2])
    };
    Ok(((0..rank).map(slide).collect(), padding))
}

fn disputed(what: &str) -> Fault {
    Fault {
        cause: format!("runtimes and the standard disagree on {what}"),
        remedy: "state the `pads` instead",
    }
}

/// The slides of a convolution or a pool.
pub(super) fn forward(
    n: &Lowering,
    x: NodeId,
    kernel: &[usize],
    is_pool: bool,
) -> Lowered<Vec<Slide>> {
    let ((mut slides, padding), rounds_up) = (stated(n, x, kernel)?, n.flag("ceil_mode")?);
    for s in &mut slides {
        if matches!(padding, Padding::SameUpper | Padding::SameLower) {
            s.output = s.input.div_ceil(s.stride);
            let covered = (s.output - 1) * s.stride + s.span();
            s.share(covered.saturating_sub(s.input), padding);
            // ONNX Runtime crops where the padding would be negative.
            if s.input > covered + if padding == Padding::SameUpper { 1 } else { 2 } {
                return Err(disputed("`auto_pad` with a stride beyond the kernel"));
            }
            if is_pool && s.span() > s.kernel {
                return Err(disputed("`auto_pad` in a pool with `dilations`"));
            }
            continue;
        }
        let extra = if rounds_up { s.stride - 1 } else { 0 };
        let room = (s.before + s.input + s.after + extra).checked_sub(s.span());
        s.output = room.ok_or("the kernel is larger than the padded input")? / s.stride + 1;
        // Rounding up adds no window that starts after the input.
        if rounds_up && s.source(s.output - 1, 0) >= s.input as isize {
            s.output -= 1;
        }
        if padding == Padding::None && s.source(s.output - 1, s.kernel - 1) >= s.input as isize {
            return Err(disputed("the auto_pad `VALID` with `ceil_mode`"));
        }
    }
    Ok(slides)
}

/// The slides of a transposed convolution, whose padding crops the output.
pub(super) fn transposed(n: &Lowering, x: NodeId, kernel: &[usize]) -> Lowered<Vec<Slide>> {
    let ((mut slides, padding), rank) = (stated(n, x, kernel)?, kernel.len());
    let extra = list(n, "output_padding", rank, 0)?;
    let wanted = n.ints("output_shape")?.map(|_| list(n, "output_shape", rank, 1)).transpose()?;
    for (i, s) in slides.iter_mut().enumerate() {
        let full = (s.input - 1) * s.stride + s.span() + extra[i];
        if let Some(wanted) = &wanted {
            s.output = wanted[i];
            s.share(full.saturating_sub(s.output), padding);
        } else if matches!(padding, Padding::SameUpper | Padding::SameLower) {
            s.output = s.input * s.stride;
            let total = full.checked_sub(s.output);
            s.share(
                total.ok_or_else(|| disputed("`auto_pad` with a stride beyond the kernel"))?,
                padding,
            );
        } else {
            s.output = full.checked_sub(s.before + s.after).ok_or("the pads exceed the output")?;
        }
    }
    Ok(slides)
}

/// Convolves `x`, whose first two axes are the batch and the channels.
pub(super) fn convolve(
    n: &mut Lowering,
    [x, weights]: [NodeId; 2],
    slides: &[Slide],
    [out_channels, groups]: [usize; 2],
    transposed: bool,
) -> Lowered {
    let plane = match *slides {
        [width] => [Slide::still(1), width],
        [height, width] => [height, width],
        _ => return Err(format!("it has {} spatial axes, not 1 or 2", slides.len()).into()),
    };
    let from = n.graph.shape(x);
    let conv = Conv {
        batch: from[0],
        in_channels: from[1],
        out_channels,
        groups,
        input: plane.map(|s| s.input),
        output: plane.map(|s| s.output),
        kernel: plane.map(|s| s.kernel),
        stride: plane.map(|s| s.stride),
        dilation: plane.map(|s| s.dilation),
        padding: plane.map(|s| s.before as isize),
        transposed,
    };
    let result = n.graph.conv(conv, x, weights)?;
    let shape = [from[0], out_channels].into_iter().chain(slides.iter().map(|s| s.output));
    Ok(n.graph.reshape(result, shape.collect())?)
}

/// Sums each window, channel by channel.
pub(super) fn sums(n: &mut Lowering, x: NodeId, slides: &[Slide]) -> Lowered {
    let mut shape = n.graph.shape(x);
    if let [first, rest @ ..] = slides
        && rest.len() > 1
    {
        // Beyond two axes, the first is summed by itself, and then counts among the channels.
        let (planes, inner) = (shape[0] * shape[1], shape[3..].iter().product());
        let flat = n.graph.reshape(x, vec![planes, 1, first.input, inner])?;
        let partial = sums(n, flat, &[*first, Slide::still(inner)])?;
        let partial = n.graph.reshape(partial, [&[planes, first.output], &shape[3..]].concat())?;
        let total = sums(n, partial, rest)?;
        shape.splice(2.., slides.iter().map(|s| s.output));
        return Ok(n.graph.reshape(total, shape)?);
    }
    let channels = shape[1];
    let shape: Vec<_> = [channels, 1].into_iter().chain(slides.iter().map(|s| s.kernel)).collect();
    let ones = n.filled(&shape, 1.0, x)?;
    convolve(n, [x, ones], slides, [channels, channels], false)
}
