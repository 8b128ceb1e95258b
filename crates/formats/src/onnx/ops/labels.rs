//! ArgMax and what may follow it. A look-up or a cast of its result changes its table of labels.

use nnprove_core::{ElementType, NodeId, Op, Values};
use onnx_rs::ast::DataType;
use rustc_hash::FxHashSet;

use crate::onnx::node::{Lowered, Lowering, axis};
use crate::onnx::value::Kind;

/// ArgMax, or with a `sign` of -1 ArgMin.
pub(super) fn arg_max(n: &mut Lowering, sign: f64) -> Lowered {
    let x = n.operand(0)?;
    let mut shape = n.graph.shape(x);
    let along = axis(n.int("axis")?.unwrap_or(0), shape.len())?;
    let signed = n.scale(x, sign)?;
    let rows = n.axes_last(signed, &[along])?;
    let (labels, last_wins) = ((0..shape[along] as i64).collect(), n.flag("select_last_index")?);
    let result = n.graph.arg_max(rows, labels, last_wins, ElementType::Int)?;
    n.result = Kind::Tensor(DataType::Int64);
    if n.int("keepdims")? == Some(0) {
        return Ok(result);
    }
    shape[along] = 1;
    Ok(n.graph.reshape(result, shape)?)
}

/// Whether `x` is the result of one ArgMax, perhaps rearranged.
pub(super) fn is_label(n: &Lowering, mut x: NodeId) -> bool {
    loop {
        let node = n.graph.node(x);
        match (&node.op, &node.operands[..]) {
            (Op::Reshape | Op::Select(_), &[operand]) => x = operand,
            (op, _) => return matches!(op, Op::ArgMax { .. }),
        }
    }
}

/// Whether some elements of `x` come from an ArgMax.
pub(super) fn holds_labels(n: &Lowering, x: NodeId) -> bool {
    let (mut pending, mut seen) = (vec![x], FxHashSet::default());
    while let Some(node) = pending.pop().map(|id| n.graph.node(id)) {
        match node.op {
            Op::ArgMax { .. } => return true,
            Op::Reshape | Op::Select(_) => {
                pending.extend(node.operands.iter().filter(|&&id| seen.insert(id)))
            }
            _ => {}
        }
    }
    false
}

/// Repeats a tensor that [`is_label`] with other labels, in the type `of`.
pub(super) fn relabel(
    n: &mut Lowering,
    x: NodeId,
    of: ElementType,
    map: &dyn Fn(i64) -> Lowered<i64>,
) -> Lowered {
    let (mut node, mut moves) = (n.graph.node(x).clone(), Vec::new());
    let mut result = loop {
        let operand = node.operands[0];
        if let Op::ArgMax { labels, last_wins } = node.op {
            let labels = labels.into_iter().map(map).collect::<Lowered<_>>()?;
            break n.graph.arg_max(operand, labels, last_wins, of)?;
        }
        moves.push(std::mem::replace(&mut node, n.graph.node(operand).clone()));
    };
    for node in moves.into_iter().rev() {
        result = match node.op {
            Op::Select(indices) => n.graph.select(&[result], node.shape, indices)?,
            _ => n.graph.reshape(result, node.shape)?,
        };
    }
    Ok(result)
}

/// The entries of a constant list at positions that an ArgMax chooses.
pub(super) fn look_up(n: &mut Lowering, table: NodeId, positions: NodeId) -> Lowered {
    let is_whole = |value: f64| value.fract() == 0.0 && value.abs() < i64::MAX as f64;
    let entries: Vec<i64> =
        match n.graph.values(table).filter(|_| n.rank(table) == 1).map(AsRef::as_ref) {
            Some(Values::Int(entries)) => entries.clone(),
            Some(values) if values.iter().all(is_whole) => {
                values.iter().map(|x| x as i64).collect()
            }
            _ => return Err("an ArgMax may index only a constant list of whole numbers".into()),
        };
    relabel(n, positions, n.element_type(table), &|position| {
        let entry = usize::try_from(position).ok().and_then(|position| entries.get(position));
        entry.copied().ok_or_else(|| format!("the list has no entry {position}").into())
    })
}
