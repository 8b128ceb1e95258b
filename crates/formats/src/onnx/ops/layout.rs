//! Operators that rearrange elements and compute nothing.

use nnprove_core::shape::{broadcast, checked_size, strided_indices, strides};

use super::labels;
use crate::onnx::node::{Fault, Lowered, Lowering, axes, axis, lengths, missing};

pub(super) fn flatten(n: &mut Lowering) -> Lowered {
    let operand = n.operand(0)?;
    let shape = n.graph.shape(operand);
    let cut = match n.int("axis")?.unwrap_or(1) {
        cut if cut == shape.len() as i64 => shape.len(),
        cut => axis(cut, shape.len())?,
    };
    let (front, back) = shape.split_at(cut);
    Ok(n.graph.reshape(operand, vec![front.iter().product(), back.iter().product()])?)
}

pub(super) fn reshape(n: &mut Lowering) -> Lowered {
    let operand = n.operand(0)?;
    let (from, wanted) = (n.graph.shape(operand), n.required_int_list("shape", 1)?);
    let mismatch = || format!("shape {from:?} cannot be reshaped to {wanted:?}");
    let zero_is_literal = n.flag("allowzero")?;
    let (mut shape, mut inferred) = (Vec::new(), None);
    for (position, &length) in wanted.iter().enumerate() {
        shape.push(match length {
            -1 if inferred.replace(position).is_none() => 1,
            0 if !zero_is_literal => *from.get(position).ok_or_else(mismatch)?,
            _ => usize::try_from(length).map_err(|_| mismatch())?,
        });
    }
    if let Some(position) = inferred {
        let (size, known) = (checked_size(&from)?, checked_size(&shape)?);
        shape[position] = size.checked_div(known).ok_or_else(mismatch)?;
    }
    Ok(n.graph.reshape(operand, shape).map_err(|_| mismatch())?)
}

pub(super) fn squeeze(n: &mut Lowering) -> Lowered {
    let operand = n.operand(0)?;
    let from = n.graph.shape(operand);
    let dropped = match n.int_list("axes", 1)? {
        // Runtimes disagree on whether an empty list means no axis or all of them.
        Some(list) if list.is_empty() => return Err("its list of axes is empty".into()),
        Some(list) => axes(&list, from.len())?,
        None => (0..from.len()).filter(|&i| from[i] == 1).collect(),
    };
    if let Some(long) = dropped.iter().find(|&&i| from[i] != 1) {
        return Err(format!("axis {long} of shape {from:?} does not have length 1").into());
    }
    let shape = (0..from.len()).filter(|i| !dropped.contains(i)).map(|i| from[i]).collect();
    Ok(n.graph.reshape(operand, shape)?)
}

pub(super) fn unsqueeze(n: &mut Lowering) -> Lowered {
    let operand = n.operand(0)?;
    let (mut shape, list) = (n.graph.shape(operand), n.required_int_list("axes", 1)?);
    let mut added = axes(&list, shape.len() + list.len())?;
    added.sort_unstable();
    added.into_iter().for_each(|position| shape.insert(position, 1));
    Ok(n.graph.reshape(operand, shape)?)
}

pub(super) fn transpose(n: &mut Lowering) -> Lowered {
    let operand = n.operand(0)?;
    let rank = n.graph.shape(operand).len();
    let order = match n.ints("perm")? {
        Some(order) => axes(&order, rank)?,
        None => (0..rank).rev().collect(),
    };
    Ok(n.graph.transpose(operand, &order)?)
}

pub(super) fn slice(n: &mut Lowering) -> Lowered {
    let operand = n.operand(0)?;
    let mut shape = n.graph.shape(operand);
    let (starts, ends) = (n.required_int_list("starts", 1)?, n.required_int_list("ends", 2)?);
    let sliced = n.int_list("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = n.int_operand(4)?.unwrap_or_else(|| vec![1; starts.len()]);
    if [&ends, &sliced, &steps].iter().any(|list| list.len() != starts.len()) || steps.contains(&0)
    {
        return Err("its starts, ends, axes and steps differ in length, or a step is zero".into());
    }
    // ONNX Runtime reads this end as the front of the axis, and the standard as an empty slice.
    let is_open = |end: i64| end == i64::MAX || end == i64::from(i32::MAX);
    if ends.iter().zip(&steps).any(|(&end, &step)| step < 0 && is_open(end)) {
        let cause = "it steps backwards to the end INT_MAX, on which runtimes disagree".to_owned();
        return Err(Fault { cause, remedy: "use the end INT_MIN to reach the front of the axis" });
    }
    let (mut offset, mut strides) = (0, strides(&shape));
    for (i, axis) in axes(&sliced, shape.len())?.into_iter().enumerate() {
        let (start, step, count) = slice_axis(shape[axis] as i64, starts[i], ends[i], steps[i]);
        offset += start as isize * strides[axis];
        strides[axis] *= step as isize;
        shape[axis] = count as usize;
    }
    let indices = strided_indices(&shape, offset, &strides);
    Ok(n.graph.select(&[operand], shape, indices)?)
}

/// The first index, the step and the number of indices, after ONNX's clamping.
fn slice_axis(length: i64, start: i64, end: i64, step: i64) -> (i64, i64, i64) {
    if length == 0 {
        return (0, 1, 0);
    }
    let [start, end] = [start, end].map(|index| if index < 0 { index + length } else { index });
    let step = step.clamp(-length, length);
    let (start, end) = match step > 0 {
        true => (start.clamp(0, length), end.clamp(0, length)),
        false => (start.clamp(0, length - 1), end.clamp(-1, length - 1)),
    };
    let distance = ((end - start) * step.signum()).max(0);
    (start, step, (distance + step.abs() - 1) / step.abs())
}

pub(super) fn concat(n: &mut Lowering) -> Lowered {
    let operands = n.all_operands()?;
    let along = axis(n.int("axis")?.ok_or_else(|| missing("axis"))?, n.rank(operands[0]))?;
    n.join(&operands, along)
}

pub(super) fn split(n: &mut Lowering) -> Lowered {
    let operand = n.operand(0)?;
    let along = axis(n.int("axis")?.unwrap_or(0), n.rank(operand))?;
    let (total, count) = (n.graph.shape(operand)[along], n.node.output.len());
    let parts = match (n.int_list("split", 1)?, n.count("num_outputs")?) {
        (Some(list), None) => lengths("split", &list, 0)?,
        (None, None) => vec![total / count; count],
        (None, Some(stated)) if stated == count => {
            let part = total.div_ceil(count);
            (0..count).map(|i| part.min(total.saturating_sub(i * part))).collect()
        }
        _ => return Err("`num_outputs` comes with `split`, or miscounts the outputs".into()),
    };
    if parts.len() != count || parts.iter().sum::<usize>() != total {
        return Err(format!("{total} elements do not split into {count} parts {parts:?}").into());
    }
    let mut start = 0;
    for part in parts {
        let result = n.take(operand, along, start..start + part)?;
        n.more_results.push(result);
        start += part;
    }
    Ok(n.more_results.remove(0))
}

pub(super) fn gather(n: &mut Lowering) -> Lowered {
    let along = axis(n.int("axis")?.unwrap_or(0), n.rank(n.operand(0)?))?;
    gather_along(n, along)
}

/// Replaces an axis of the first operand with the axes of the second, which indexes it.
pub(super) fn gather_along(n: &mut Lowering, along: usize) -> Lowered {
    let (operand, indices) = (n.operand(0)?, n.operand(1)?);
    if labels::is_label(n, indices) {
        return labels::look_up(n, operand, indices);
    }
    let mut shape = n.graph.shape(operand);
    let length = shape[along] as i64;
    let position = |&index: &i64| match (-length..length).contains(&index) {
        true => Ok(index.rem_euclid(length) as usize),
        false => Err(format!("the index {index} is out of range for length {length}")),
    };
    let list = n.required_int_list("indices", 1)?;
    let taken =
        n.take(operand, along, list.iter().map(position).collect::<Result<Vec<_>, _>>()?)?;
    shape.splice(along..=along, n.graph.shape(indices));
    Ok(n.graph.reshape(taken, shape)?)
}

pub(super) fn expand(n: &mut Lowering) -> Lowered {
    let (operand, wanted) = (n.operand(0)?, n.required_int_list("shape", 1)?);
    let shape = broadcast(&n.graph.shape(operand), &lengths("shape", &wanted, 0)?)?;
    Ok(n.graph.broadcast_to(operand, &shape)?)
}

pub(super) fn tile(n: &mut Lowering) -> Lowered {
    let (operand, repeats) = (n.operand(0)?, n.required_int_list("repeats", 1)?);
    let (from, repeats) = (n.graph.shape(operand), lengths("repeats", &repeats, 0)?);
    if repeats.len() != from.len() {
        return Err(format!("the repeats {repeats:?} do not match shape {from:?}").into());
    }
    let shape: Vec<_> = from.iter().zip(repeats).map(|(length, times)| length * times).collect();
    n.remap(operand, &shape, None, |axis, i| Some(i % from[axis]))
}

pub(super) fn pad(n: &mut Lowering) -> Lowered {
    /// From a position that may lie outside an axis of some length to one inside it.
    type Mode = Option<fn(i64, i64) -> i64>;
    const MODES: &[(&str, Mode)] = &[
        ("constant", None),
        ("edge", Some(|i, length| i.clamp(0, length - 1))),
        ("wrap", Some(i64::rem_euclid)),
        (
            "reflect",
            Some(|i, length| {
                let period = (2 * length - 2).max(1);
                i.rem_euclid(period).min((-i).rem_euclid(period))
            }),
        ),
    ];
    let (operand, mode) = (n.operand(0)?, n.choice("mode", MODES)?);
    let (from, pads) = (n.graph.shape(operand), n.required_int_list("pads", 1)?);
    let padded = n.int_operand(3)?.unwrap_or_else(|| (0..from.len() as i64).collect());
    let mismatch = || format!("the pads {pads:?} do not fit shape {from:?}");
    if pads.len() != 2 * padded.len() || pads.iter().any(|&pad| i32::try_from(pad).is_err()) {
        return Err(mismatch().into());
    }
    let (mut shape, mut amounts) = (from.clone(), vec![[0, 0]; from.len()]);
    // Negative pads crop first, and the modes see only what is kept.
    let kept =
        |axis: usize, [before, after]: [i64; 2]| from[axis] as i64 + before.min(0) + after.min(0);
    for (i, axis) in axes(&padded, from.len())?.into_iter().enumerate() {
        let [before, after] = [pads[i], pads[padded.len() + i]];
        amounts[axis] = [before, after];
        shape[axis] =
            usize::try_from(from[axis] as i64 + before + after).map_err(|_| mismatch())?;
        if mode.is_some() && kept(axis, [before, after]) < 1 {
            return Err(mismatch().into());
        }
    }
    let fill = match n.optional(2) {
        Some(value) => n.graph.reshape(value, Vec::new())?,
        None => n.scalar(n.float_or("value", 0.0)?, operand)?,
    };
    n.remap(operand, &shape, Some(fill), |axis, i| {
        let (before, kept) = (amounts[axis][0], kept(axis, amounts[axis]));
        let i = i as i64 - before.max(0);
        let inside = mode.map(|mode| mode(i, kept)).or((0..kept).contains(&i).then_some(i));
        inside.map(|i| (i - before.min(0)) as usize)
    })
}
