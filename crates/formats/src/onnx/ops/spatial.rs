//! Convolutions and pools.

use nnprove_core::shape::checked_size;
use nnprove_core::{Binary, NodeId};

use super::reduce;
use super::window::{self, Slide};
use crate::onnx::node::{Fault, Lowered, Lowering, lengths, missing};

pub(super) fn conv(n: &mut Lowering, transposed: bool) -> Lowered {
    let (x, weights) = (n.operand(0)?, n.operand(1)?);
    let (shape, groups) = (n.graph.shape(weights), n.count("group")?.unwrap_or(1));
    let [first, second, ref kernel @ ..] = shape[..] else {
        return Err(format!("its weights have shape {shape:?}").into());
    };
    if let Some(stated) = n.ints("kernel_shape")?
        && lengths("kernel_shape", &stated, 1)? != kernel
    {
        return Err(format!("the kernel_shape {stated:?} is not that of the weights").into());
    }
    let (slides, [inputs, outputs]) = match transposed {
        true => (window::transposed(n, x, kernel)?, [first, second * groups]),
        false => (window::forward(n, x, kernel, false)?, [second * groups, first]),
    };
    let channels = n.graph.shape(x)[1];
    if channels != inputs {
        return Err(format!("its weights are for {inputs} channels, not {channels}").into());
    }
    let result = window::convolve(n, [x, weights], &slides, [outputs, groups], transposed)?;
    let bias = n.optional(2).map(|bias| n.per_channel(bias, result)).transpose()?;
    n.add_optional(result, bias)
}

const ONLY_PADDING: &str = "a window holds only padding";

/// The operand, the slides and the shape of the result.
fn pool(n: &Lowering) -> Lowered<(NodeId, Vec<Slide>, Vec<usize>)> {
    let (x, kernel) = (n.operand(0)?, n.ints("kernel_shape")?);
    let kernel = lengths("kernel_shape", &kernel.ok_or_else(|| missing("kernel_shape"))?, 1)?;
    let slides = window::forward(n, x, &kernel, true)?;
    let mut shape = n.graph.shape(x)[..2].to_vec();
    shape.extend(slides.iter().map(|s| s.output));
    checked_size(&[&shape[..], &kernel].concat())?;
    Ok((x, slides, shape))
}

pub(super) fn average_pool(n: &mut Lowering) -> Lowered {
    let ((x, slides, shape), counts_padding) = (pool(n)?, n.flag("count_include_pad")?);
    let mut counts = vec![1];
    for s in &slides {
        if counts_padding && s.source(s.output - 1, s.kernel - 1) >= (s.input + s.after) as isize {
            let cause = "runtimes and the standard disagree on `count_include_pad` in a window \
                         that `ceil_mode` adds";
            return Err(Fault {
                cause: cause.to_owned(),
                remedy: "set count_include_pad to false",
            });
        }
        let is_counted = |at| counts_padding || (0..s.input as isize).contains(&at);
        let count = |i| (0..s.kernel).filter(|&tap| is_counted(s.source(i, tap))).count();
        let along: Vec<_> = (0..s.output).map(count).collect();
        counts = counts.iter().flat_map(|outer| along.iter().map(move |c| outer * c)).collect();
    }
    if counts.contains(&0) {
        return Err(ONLY_PADDING.into());
    }
    let sums = window::sums(n, x, &slides)?;
    let counts = n.whole_numbers(shape[2..].to_vec(), counts, x)?;
    n.div(sums, counts)
}

pub(super) fn max_pool(n: &mut Lowering) -> Lowered {
    let (x, slides, shape) = pool(n)?;
    let mut terms: Vec<Vec<u32>> = vec![(0..(shape[0] * shape[1]) as u32).collect()];
    for s in &slides {
        let inside =
            |i, tap| u32::try_from(s.source(i, tap)).ok().filter(|&at| at < s.input as u32);
        // Padding repeats an element of the window, which leaves its maximum as it is.
        let stand_ins: Option<Vec<_>> =
            (0..s.output).map(|i| (0..s.kernel).find_map(|tap| inside(i, tap))).collect();
        let stand_ins = stand_ins.ok_or(ONLY_PADDING)?;
        let extend = |outer: &[u32], tap| {
            let along: Vec<_> =
                (0..s.output).map(|i| inside(i, tap).unwrap_or(stand_ins[i])).collect();
            outer
                .iter()
                .flat_map(|outer| along.iter().map(move |at| outer * s.input as u32 + at))
                .collect()
        };
        terms =
            terms.iter().flat_map(|outer| (0..s.kernel).map(|tap| extend(outer, tap))).collect();
    }
    reduce::tree(n, x, shape, terms, Binary::Max)
}
