//! Shapes, and the index lists that rearrange a row-major tensor.

/// The most elements that one tensor may have. A fuzzer gets fewer, so that any large allocation
/// shows a missing check.
pub const ELEMENT_LIMIT: usize = if cfg!(fuzzing) { 1 << 14 } else { 1 << 28 };

/// The number of elements, or an error above [`ELEMENT_LIMIT`].
pub fn checked_size(shape: &[usize]) -> Result<usize, String> {
    // An empty axis must not hide an absurd one, which would overflow the strides.
    let extent = shape.iter().try_fold(1usize, |size, &axis| size.checked_mul(axis.max(1)));
    match extent {
        Some(extent) if extent <= ELEMENT_LIMIT => Ok(shape.iter().product()),
        _ => Err(format!("a tensor of shape {shape:?} is over the limit of 2^28 elements")),
    }
}

/// The distance in memory between neighbours along each axis.
pub fn strides(shape: &[usize]) -> Vec<isize> {
    let mut strides = vec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis] * shape[axis] as isize;
    }
    strides
}

/// The position `start + Σ index[axis] * steps[axis]` of every index of `shape`, in order.
pub fn strided_indices(shape: &[usize], start: isize, steps: &[isize]) -> Vec<u32> {
    let mut positions = vec![start as u32];
    for (&length, &step) in shape.iter().zip(steps) {
        let mut next = Vec::with_capacity(positions.len() * length);
        for &position in &positions {
            next.extend((0..length as isize).map(|i| (position as isize + i * step) as u32));
        }
        positions = next;
    }
    positions
}

/// The shape to which numpy's rules stretch both `a` and `b`.
pub fn broadcast(a: &[usize], b: &[usize]) -> Result<Vec<usize>, String> {
    let rank = a.len().max(b.len());
    let axis =
        |shape: &[usize], i: usize| (i + shape.len()).checked_sub(rank).map_or(1, |i| shape[i]);
    (0..rank)
        .map(|i| match (axis(a, i), axis(b, i)) {
            (1, length) | (length, 1) => Ok(length),
            (x, y) if x == y => Ok(x),
            _ => Err(format!("the shapes {a:?} and {b:?} do not broadcast")),
        })
        .collect()
}
