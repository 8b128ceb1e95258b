//! Element-wise arithmetic and nonlinearities.

use std::sync::Arc;

use super::constants::{fold_activation, fold_binary};
use super::{Built, GraphBuilder};
use crate::shape::broadcast;
use crate::{Activation, Binary, ElementType, NodeId, Op};

impl GraphBuilder {
    /// Element-wise arithmetic, with numpy's broadcasting.
    pub fn binary(&mut self, op: Binary, left: NodeId, right: NodeId) -> Built {
        let element_type = self.arithmetic_type(&[left, right])?;
        if op == Binary::Div && self.constant_may_leave_domain(Activation::Reciprocal, right) {
            return Err("it divides by zero".to_owned());
        }
        let shape = broadcast(&self.shape(left), &self.shape(right))?;
        let (left, right) = (self.broadcast_to(left, &shape)?, self.broadcast_to(right, &shape)?);
        let folded = self.values(left).zip(self.values(right)).map(|(a, b)| fold_binary(op, a, b));
        match (folded, element_type) {
            (Some(Some(values)), _) => Ok(self.push_constant(shape, Arc::new(values))),
            (Some(None), ElementType::Int) => Err("the integer result overflows".to_owned()),
            (None, ElementType::Int) => {
                Err("it computes with integers that are not constant".to_owned())
            }
            _ => Ok(self.push(Op::Binary(op), vec![left, right], shape, element_type)),
        }
    }

    /// An element-wise nonlinearity.
    pub fn activation(&mut self, function: Activation, operand: NodeId) -> Built {
        let (element_type, shape) = (self.float_type(&[operand])?, self.shape(operand));
        function.check_parameter()?;
        if self.constant_may_leave_domain(function, operand) {
            return Err(format!("a constant is outside the domain of {}", function.name()));
        }
        Ok(match self.values(operand).and_then(|values| fold_activation(function, values)) {
            Some(values) => self.push_constant(shape, Arc::new(values)),
            None => self.push(Op::Activation(function), vec![operand], shape, element_type),
        })
    }
}
