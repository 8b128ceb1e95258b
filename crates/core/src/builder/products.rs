//! Matrix products and convolutions.

use super::{Built, GraphBuilder};
use crate::shape::{broadcast, checked_size};
use crate::{Conv, MatMul, NodeId, Op};

impl GraphBuilder {
    /// numpy's `matmul`. With `right_transposed`, the right operand's last two axes are swapped.
    pub fn matmul(&mut self, left: NodeId, right: NodeId, right_transposed: bool) -> Built {
        let element_type = self.float_type(&[left, right])?;
        let (a, b) = (self.shape(left), self.shape(right));
        let mismatch = || format!("the shapes {a:?} and {b:?} cannot be multiplied");
        let (a_batch, rows, inner) = match a[..] {
            [] => return Err(mismatch()),
            [inner] => (&a[..0], None, inner),
            [ref batch @ .., rows, inner] => (batch, Some(rows), inner),
        };
        let (b_batch, columns) = match b[..] {
            [k] if k == inner => (&b[..0], None),
            [ref batch @ .., n, k] if right_transposed && k == inner => (batch, Some(n)),
            [ref batch @ .., k, n] if !right_transposed && k == inner => (batch, Some(n)),
            _ => return Err(mismatch()),
        };
        let batch_shape = broadcast(a_batch, b_batch)?;
        let shape: Vec<usize> = batch_shape.iter().copied().chain(rows).chain(columns).collect();
        checked_size(&shape)?;
        let (batch, rows) = (batch_shape.iter().product(), rows.unwrap_or(1));
        let mut product =
            MatMul { batch, rows, inner, columns: columns.unwrap_or(1), right_transposed };
        let operands = if b_batch.iter().all(|&length| length == 1) {
            // One right matrix serves the whole batch, which then is just more rows.
            (product.batch, product.rows) = (1, batch * rows);
            vec![left, right]
        } else {
            let left = self.broadcast_to(left, &[&batch_shape, &[rows, inner][..]].concat())?;
            vec![left, self.broadcast_to(right, &[&batch_shape, &b[b.len() - 2..]].concat())?]
        };
        Ok(self.push(Op::MatMul(product), operands, shape, element_type))
    }

    /// A convolution. The result has the shape `[batch, out_channels, height, width]`.
    pub fn conv(&mut self, conv: Conv, operand: NodeId, weights: NodeId) -> Built {
        let element_type = self.float_type(&[operand, weights])?;
        let Conv { batch, in_channels, out_channels, groups, input, output, kernel, .. } = conv;
        let sizes = [[groups, 1], input, output, kernel, conv.stride, conv.dilation];
        if sizes.as_flattened().contains(&0)
            || in_channels % groups != 0
            || out_channels % groups != 0
        {
            return Err(
                "a size, stride or dilation is zero, or the groups do not divide the channels"
                    .to_owned(),
            );
        }
        checked_size(&conv.stride)?;
        checked_size(&conv.dilation)?;
        checked_size(&conv.padding.map(isize::unsigned_abs))?;
        let expected = [
            [batch, in_channels, input[0], input[1]],
            [out_channels, in_channels / groups, kernel[0], kernel[1]],
        ];
        for (id, shape) in [operand, weights].into_iter().zip(expected) {
            if checked_size(&shape)? != self.node(id).size() {
                return Err(format!(
                    "an operand has shape {:?} where {shape:?} is needed",
                    self.shape(id)
                ));
            }
        }
        if self.node(weights).varies {
            return Err("its weights depend on the input".to_owned());
        }
        let shape = vec![batch, out_channels, output[0], output[1]];
        checked_size(&shape)?;
        Ok(self.push(Op::Conv(conv), vec![operand, weights], shape, element_type))
    }
}
