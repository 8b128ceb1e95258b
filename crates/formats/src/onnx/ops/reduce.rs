//! The Reduce family, and the global pools.

use nnprove_core::{Activation, Binary, ElementType, NodeId};

use crate::onnx::node::{Lowered, Lowering, axes};

/// Reduces the last axis to length 1.
pub(super) type Reduction = fn(&mut Lowering, NodeId) -> Lowered;

pub(super) fn reduce(n: &mut Lowering, reduction: Reduction) -> Lowered {
    let x = n.operand(0)?;
    let reduced = match n.int_list("axes", 1)?.filter(|list| !list.is_empty()) {
        Some(list) => axes(&list, n.rank(x))?,
        None if n.flag("noop_with_empty_axes")? => Vec::new(),
        None => (0..n.rank(x)).collect(),
    };
    over(n, x, &reduced, n.int("keepdims")? != Some(0), reduction)
}

pub(super) fn global_pool(n: &mut Lowering, reduction: Reduction) -> Lowered {
    let x = n.operand(0)?;
    over(n, x, &Vec::from_iter(2..n.rank(x)), true, reduction)
}

pub(super) fn over(
    n: &mut Lowering,
    x: NodeId,
    axes: &[usize],
    keep: bool,
    reduction: Reduction,
) -> Lowered {
    let rows = n.axes_last(x, axes)?;
    let result = reduction(n, rows)?;
    let lengths = n.graph.shape(x).into_iter().enumerate();
    let shape = lengths
        .filter_map(|(i, length)| if axes.contains(&i) { keep.then_some(1) } else { Some(length) });
    Ok(n.graph.reshape(result, shape.collect())?)
}

/// The shape of the result, and the number of elements that make one of its elements.
fn split_last(n: &Lowering, x: NodeId) -> (Vec<usize>, usize) {
    let mut shape = n.graph.shape(x);
    let count = shape.pop().unwrap_or(1);
    shape.push(1);
    (shape, count)
}

pub(super) fn sum(n: &mut Lowering, x: NodeId) -> Lowered {
    match split_last(n, x) {
        (shape, 0) => n.filled(&shape, 0.0, x),
        (_, count) if count == 1 || n.element_type(x) == ElementType::Int => {
            fold(n, x, Binary::Add)
        }
        (_, count) => {
            let ones = n.filled(&[count, 1], 1.0, x)?;
            Ok(n.graph.matmul(x, ones, false)?)
        }
    }
}

pub(super) fn mean(n: &mut Lowering, x: NodeId) -> Lowered {
    let total = sum(n, x)?;
    n.div_count(total, split_last(n, x).1)
}

pub(super) fn product(n: &mut Lowering, x: NodeId) -> Lowered {
    match split_last(n, x) {
        (shape, 0) => n.filled(&shape, 1.0, x),
        _ => fold(n, x, Binary::Mul),
    }
}

pub(super) fn max(n: &mut Lowering, x: NodeId) -> Lowered {
    fold(n, x, Binary::Max)
}

pub(super) fn min(n: &mut Lowering, x: NodeId) -> Lowered {
    let negated = n.neg(x)?;
    let largest = max(n, negated)?;
    n.neg(largest)
}

pub(super) fn l1(n: &mut Lowering, x: NodeId) -> Lowered {
    let magnitudes = n.abs(x)?;
    sum(n, magnitudes)
}

pub(super) fn sum_square(n: &mut Lowering, x: NodeId) -> Lowered {
    let squares = n.square(x)?;
    sum(n, squares)
}

pub(super) fn l2(n: &mut Lowering, x: NodeId) -> Lowered {
    let total = sum_square(n, x)?;
    n.apply(Activation::Sqrt, total)
}

pub(super) fn log_sum(n: &mut Lowering, x: NodeId) -> Lowered {
    if split_last(n, x).1 == 0 {
        return Err(EMPTY.into());
    }
    let total = sum(n, x)?;
    n.apply(Activation::Log, total)
}

/// The maximum comes off first, as in runtimes, so that no exponential overflows.
pub(super) fn log_sum_exp(n: &mut Lowering, x: NodeId) -> Lowered {
    let largest = max(n, x)?;
    let shifted = n.sub(x, largest)?;
    let exponentials = n.apply(Activation::Exp, shifted)?;
    let logarithm = log_sum(n, exponentials)?;
    n.add(logarithm, largest)
}

const EMPTY: &str = "it reduces no elements, so its result is infinite";

fn fold(n: &mut Lowering, x: NodeId, op: Binary) -> Lowered {
    let (shape, count) = split_last(n, x);
    let size: usize = shape.iter().product();
    let terms = (0..count).map(|k| (0..size).map(|i| (i * count + k) as u32).collect());
    tree(n, x, shape, terms.collect(), op)
}

/// Combines tensors of `shape` in a balanced tree. Each of `terms` lists one's elements in `x`.
pub(super) fn tree(
    n: &mut Lowering,
    x: NodeId,
    shape: Vec<usize>,
    mut terms: Vec<Vec<u32>>,
    op: Binary,
) -> Lowered {
    let (mut sources, size) = (vec![x], shape.iter().product::<usize>());
    // A whole level is one operation, so that a long axis makes few nodes.
    while terms.len() > 1 {
        let (pairs, odd) = terms.as_chunks::<2>();
        let made = pairs.len() * size;
        let [left, right] = [0, 1].map(|side| {
            let indices = pairs.iter().flat_map(|pair| &pair[side]).copied().collect();
            n.graph.select(&sources, vec![made], indices)
        });
        let level = n.graph.binary(op, left?, right?)?;
        if odd.is_empty() {
            sources.clear();
        }
        sources.insert(0, level);
        let combined =
            (0..pairs.len()).map(|k| (k * size..(k + 1) * size).map(|i| i as u32).collect());
        let waiting = odd.iter().map(|term| term.iter().map(|i| i + made as u32).collect());
        terms = combined.chain(waiting).collect();
    }
    Ok(n.graph.select(&sources, shape, terms.pop().ok_or(EMPTY)?)?)
}
