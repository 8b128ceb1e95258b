//! Rearrangements that many lowerings share. They compute nothing.

use nnprove_core::NodeId;
use nnprove_core::shape::{broadcast, checked_size};

use super::node::{Lowered, Lowering};

impl Lowering<'_> {
    pub fn rank(&self, x: NodeId) -> usize {
        self.graph.node(x).shape.len()
    }

    /// Stretches the operands to one shape.
    pub fn broadcast<const N: usize>(&mut self, mut operands: [NodeId; N]) -> Lowered<[NodeId; N]> {
        let mut shapes = operands.iter().map(|&x| &self.graph.node(x).shape);
        let shape = shapes.try_fold(Vec::new(), |all, next| broadcast(&all, next))?;
        for x in &mut operands {
            *x = self.graph.broadcast_to(*x, &shape)?;
        }
        Ok(operands)
    }

    /// One value for each channel of `like`, shaped to broadcast against it.
    pub fn per_channel(&mut self, values: NodeId, like: NodeId) -> Lowered {
        let from = self.graph.shape(like);
        let mut shape = vec![1; from.len().max(2) - 1];
        shape[0] = from.get(1).copied().unwrap_or(1);
        Ok(self.graph.reshape(values, shape)?)
    }

    /// Builds a tensor of `shape`. `source` maps an axis and a position on it to a position on
    /// that axis of `x`, or to `None` for the scalar `fill`.
    pub fn remap(
        &mut self,
        x: NodeId,
        shape: &[usize],
        fill: Option<NodeId>,
        source: impl Fn(usize, usize) -> Option<usize>,
    ) -> Lowered {
        checked_size(shape)?;
        let (from, mut indices) = (self.graph.shape(x), vec![Some(0)]);
        for (axis, &length) in shape.iter().enumerate() {
            let sources: Vec<_> = (0..length).map(|i| source(axis, i)).collect();
            let stride = from[axis] as u32;
            let within = |outer: Option<u32>| {
                sources.iter().map(move |&i| Some(outer? * stride + i? as u32))
            };
            indices = indices.into_iter().flat_map(within).collect();
        }
        let mut operands = vec![x];
        operands.extend(fill.filter(|_| indices.contains(&None)));
        let beyond = self.graph.node(x).size() as u32;
        let indices = indices.into_iter().map(|index| index.unwrap_or(beyond)).collect();
        Ok(self.graph.select(&operands, shape.to_vec(), indices)?)
    }

    /// Picks positions along one axis, which must have them.
    pub fn take(
        &mut self,
        x: NodeId,
        along: usize,
        positions: impl IntoIterator<Item = usize>,
    ) -> Lowered {
        let positions: Vec<_> = positions.into_iter().collect();
        let mut shape = self.graph.shape(x);
        if positions.iter().copied().eq(0..shape[along]) {
            return Ok(x);
        }
        shape[along] = positions.len();
        self.remap(x, &shape, None, |axis, i| Some(if axis == along { positions[i] } else { i }))
    }

    /// Concatenates one or more tensors.
    pub fn join(&mut self, operands: &[NodeId], along: usize) -> Lowered {
        let shapes: Vec<_> = operands.iter().map(|&operand| self.graph.shape(operand)).collect();
        let mut shape = shapes[0].clone();
        let fits = |other: &Vec<usize>| {
            other.len() == shape.len()
                && (0..shape.len()).all(|i| i == along || other[i] == shape[i])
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
        Ok(self.graph.select(operands, shape, indices)?)
    }

    /// Moves `axes` behind the others, and merges them into one.
    pub fn axes_last(&mut self, x: NodeId, axes: &[usize]) -> Lowered {
        let from = self.graph.shape(x);
        let (merged, kept): (Vec<_>, Vec<_>) = (0..from.len()).partition(|i| axes.contains(i));
        let mut shape: Vec<_> = kept.iter().map(|&i| from[i]).collect();
        shape.push(merged.iter().map(|&i| from[i]).product());
        let order = [kept, merged].concat();
        let moved = if order.is_sorted() { x } else { self.graph.transpose(x, &order)? };
        Ok(self.graph.reshape(moved, shape)?)
    }

    /// Takes each element from `a` where the constant `condition` is not zero, and else from `b`.
    pub fn pick(&mut self, condition: NodeId, a: NodeId, b: NodeId) -> Lowered {
        let [condition, a, b] = self.broadcast([condition, a, b])?;
        let truths = self.graph.values(condition).ok_or("the condition is not a constant")?;
        let size = truths.count() as u32;
        let indices =
            truths.iter().zip(0..).map(|(on, i)| if on != 0.0 { i } else { size + i }).collect();
        Ok(self.graph.select(&[a, b], self.graph.shape(a), indices)?)
    }
}
