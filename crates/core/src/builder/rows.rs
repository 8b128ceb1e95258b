//! Softmax and ArgMax, which work along the last axis.

use super::{Built, GraphBuilder};
use crate::eval::{Arithmetic, Native};
use crate::{ElementType, NodeId, Op, Values};

/// Larger labels are not exact in the floats that evaluate a graph.
const LABEL_LIMIT: u64 = 1 << 53;

impl GraphBuilder {
    /// Softmax along the last axis, or with `log` its logarithm.
    pub fn softmax(&mut self, operand: NodeId, log: bool) -> Built {
        let element_type = self.float_type(&[operand])?;
        if self.node(operand).shape.last().is_none_or(|&length| length == 0) {
            return Err("its axis is empty".to_owned());
        }
        Ok(self.push(Op::Softmax { log }, vec![operand], self.shape(operand), element_type))
    }

    /// The label of the largest element along the last axis, which is dropped, as type `of`.
    pub fn arg_max(
        &mut self,
        operand: NodeId,
        labels: Vec<i64>,
        last_wins: bool,
        of: ElementType,
    ) -> Built {
        self.float_type(&[operand])?;
        let mut shape = self.shape(operand);
        if shape.pop() != Some(labels.len()) || labels.is_empty() {
            return Err("its axis is empty, or the labels do not match it".to_owned());
        }
        if let Some(label) = labels.iter().find(|label| label.unsigned_abs() > LABEL_LIMIT) {
            return Err(format!("the label {label} is beyond 2^53"));
        }
        if let Some(values) = self.values(operand) {
            let scores: Vec<f64> = values.iter().collect();
            let label = |row| Native::Documented.arg_max(row, &labels, last_wins);
            return self
                .constant(shape, Values::from_floats(of, scores.chunks(labels.len()).map(label)));
        }
        Ok(self.push(Op::ArgMax { labels, last_wins }, vec![operand], shape, of))
    }
}
