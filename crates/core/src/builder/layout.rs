//! Operations that only rearrange elements.

use std::sync::Arc;

use super::{Built, GraphBuilder};
use crate::shape::{broadcast, checked_size, strided_indices, strides};
use crate::{NodeId, Op, Values};

impl GraphBuilder {
    /// The same elements under another shape.
    pub fn reshape(&mut self, operand: NodeId, shape: Vec<usize>) -> Built {
        let node = self.node(operand);
        if checked_size(&shape)? != node.size() {
            return Err(format!("shape {:?} cannot be reshaped to {shape:?}", node.shape));
        }
        Ok(match &node.op {
            _ if node.shape == shape => operand,
            Op::Constant(values) => self.push_constant(shape, values.clone()),
            _ => self.push(Op::Reshape, vec![operand], shape, node.element_type),
        })
    }

    /// Picks elements from `operands` laid end to end.
    pub fn select(&mut self, operands: &[NodeId], shape: Vec<usize>, indices: Vec<u32>) -> Built {
        let element_type = self.common_type(operands)?;
        let available: usize = operands.iter().map(|&id| self.node(id).size()).sum();
        if checked_size(&shape)? != indices.len()
            || indices.iter().any(|&i| i as usize >= available)
        {
            return Err("an index is out of range".to_owned());
        }
        if operands.len() == 1 && indices.iter().copied().eq(0..available as u32) {
            return self.reshape(operands[0], shape);
        }
        let constants: Option<Vec<&Values>> =
            operands.iter().map(|&id| self.values(id).map(Arc::as_ref)).collect();
        Ok(match constants {
            Some(parts) => self.push_constant(shape, Arc::new(Values::select(&parts, &indices))),
            None => self.push(Op::Select(indices), operands.to_vec(), shape, element_type),
        })
    }

    /// Reorders the axes: axis `i` of the result is axis `order[i]` of the operand.
    pub fn transpose(&mut self, operand: NodeId, order: &[usize]) -> Built {
        let from = self.shape(operand);
        if order.len() != from.len() || (0..from.len()).any(|axis| !order.contains(&axis)) {
            return Err(format!("{order:?} is no permutation of the axes of shape {from:?}"));
        }
        let steps = strides(&from);
        let (shape, steps): (Vec<_>, Vec<_>) = order.iter().map(|&i| (from[i], steps[i])).unzip();
        let indices = strided_indices(&shape, 0, &steps);
        self.select(&[operand], shape, indices)
    }

    /// Repeats the operand along new axes and axes of length 1, until it has `shape`.
    pub fn broadcast_to(&mut self, operand: NodeId, shape: &[usize]) -> Built {
        let from = self.shape(operand);
        if broadcast(&from, shape)? != shape {
            return Err(format!("shape {from:?} does not broadcast to {shape:?}"));
        }
        if checked_size(shape)? == self.node(operand).size() {
            return self.reshape(operand, shape.to_vec());
        }
        let mut steps = vec![0; shape.len() - from.len()];
        steps.extend(strides(&from).iter().zip(&from).map(|(&s, &n)| if n == 1 { 0 } else { s }));
        self.select(&[operand], shape.to_vec(), strided_indices(shape, 0, &steps))
    }
}
