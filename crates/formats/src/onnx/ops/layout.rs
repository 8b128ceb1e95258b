//! Operators that rearrange elements and compute nothing.

use nnprove_core::shape::{checked_size, strided_indices, strides};

use crate::onnx::node::{Fault, Lowered, Lowering, axes, axis};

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
    let operands: Vec<_> =
        (0..n.operands.len().max(1)).map(|i| n.operand(i)).collect::<Lowered<_>>()?;
    let shapes: Vec<_> = operands.iter().map(|&operand| n.graph.shape(operand)).collect();
    let mut shape = shapes[0].clone();
    let along = axis(n.int("axis")?.ok_or("the attribute `axis` is missing")?, shape.len())?;
    let fits = |other: &Vec<usize>| {
        other.len() == shape.len() && (0..shape.len()).all(|i| i == along || other[i] == shape[i])
    };
    if !shapes.iter().all(fits) {
        return Err(format!("the shapes {shapes:?} cannot be joined along axis {along}").into());
    }
    shape[along] = shapes.iter().map(|part| part[along]).sum();
    let mut indices = Vec::with_capacity(checked_size(&shape)?);
    let rows: usize = shape[..along].iter().product();
    for row in 0..rows {
        let mut start = 0;
        for part in &shapes {
            let run: usize = part[along..].iter().product();
            indices.extend((0..run).map(|i| (start + row * run + i) as u32));
            start += rows * run;
        }
    }
    Ok(n.graph.select(&operands, shape, indices)?)
}
