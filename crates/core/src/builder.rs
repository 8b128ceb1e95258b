//! Builds a source graph: checks types, infers shapes, and folds constants where that is exact.

use std::sync::Arc;

use crate::eval::{Arithmetic, Exact, Native};
use crate::shape::{broadcast, checked_size, strided_indices, strides};
use crate::{
    Activation, Binary, ElementType, Graph, MatMul, Node, NodeId, Op, Port, Values, exact,
};

/// A new node, or in plain words why its operands do not fit.
type Built = Result<NodeId, String>;

/// Adds nodes to a graph, one checked operation at a time.
#[derive(Debug, Default)]
pub struct GraphBuilder {
    graph: Graph,
}

impl GraphBuilder {
    /// A node added earlier.
    pub fn node(&self, id: NodeId) -> &Node {
        self.graph.node(id)
    }

    /// The shape of a node added earlier.
    pub fn shape(&self, id: NodeId) -> Vec<usize> {
        self.node(id).shape.clone()
    }

    /// The values of a node, if it is a constant.
    pub fn values(&self, id: NodeId) -> Option<&Arc<Values>> {
        match &self.node(id).op {
            Op::Constant(values) => Some(values),
            _ => None,
        }
    }

    /// Adds the next input tensor.
    pub fn input(&mut self, name: &str, shape: Vec<usize>, element_type: ElementType) -> Built {
        checked_size(&shape)?;
        let node = self.push(Op::Input, Vec::new(), shape, element_type);
        self.graph.inputs.push(Port { name: name.to_owned(), node });
        Ok(node)
    }

    /// Adds a constant, which must be finite.
    pub fn constant(&mut self, shape: Vec<usize>, values: Values) -> Built {
        let size = checked_size(&shape)?;
        if size != values.count() {
            return Err(format!("shape {shape:?} needs {size} values, not {}", values.count()));
        }
        if let Some(index) = values.first_non_finite() {
            return Err(format!("element {index} is {}", values.get(index)));
        }
        Ok(self.push_constant(shape, Arc::new(values)))
    }

    /// Adds a constant without axes, of the same type as `like`.
    pub fn scalar(&mut self, value: f64, like: NodeId) -> Built {
        let element_type = self.node(like).element_type;
        self.constant(Vec::new(), Values::from_floats(element_type, [value].into_iter()))
    }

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

    /// Element-wise arithmetic, with numpy's broadcasting.
    pub fn binary(&mut self, op: Binary, left: NodeId, right: NodeId) -> Built {
        let element_type = self.common_type(&[left, right])?;
        match op {
            Binary::Div if self.node(right).varies => {}
            Binary::Div if self.holds_zero(right) => return Err("it divides by zero".to_owned()),
            _ => {}
        }
        let shape = broadcast(&self.shape(left), &self.shape(right))?;
        let (left, right) = (self.broadcast_to(left, &shape)?, self.broadcast_to(right, &shape)?);
        if let (Some(a), Some(b)) = (self.values(left), self.values(right)) {
            match fold_binary(op, a, b) {
                Some(values) => return Ok(self.push_constant(shape, Arc::new(values))),
                None if element_type == ElementType::Int => {
                    return Err("the integer result overflows".to_owned());
                }
                None => {}
            }
        }
        Ok(self.push(Op::Binary(op), vec![left, right], shape, element_type))
    }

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

    /// An element-wise nonlinearity.
    pub fn activation(&mut self, function: Activation, operand: NodeId) -> Built {
        let element_type = self.float_type(&[operand])?;
        Ok(self.push(Op::Activation(function), vec![operand], self.shape(operand), element_type))
    }

    /// A convolution. The result has the shape `[batch, out_channels, height, width]`.
    pub fn conv(&mut self, conv: crate::Conv, operand: NodeId, weights: NodeId) -> Built {
        let element_type = self.float_type(&[operand, weights])?;
        let crate::Conv { batch, in_channels, out_channels, groups, input, output, kernel, .. } =
            conv;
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

    /// Softmax along the last axis, or with `log` its logarithm.
    pub fn softmax(&mut self, operand: NodeId, log: bool) -> Built {
        let element_type = self.float_type(&[operand])?;
        if self.node(operand).shape.last().is_none_or(|&length| length == 0) {
            return Err("its axis is empty".to_owned());
        }
        Ok(self.push(Op::Softmax { log }, vec![operand], self.shape(operand), element_type))
    }

    /// The label of the largest element along the last axis, which is dropped, as a tensor `of` a type.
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
        Ok(self.push(Op::ArgMax { labels, last_wins }, vec![operand], shape, of))
    }

    /// The same elements as another type.
    pub fn cast(&mut self, operand: NodeId, to: ElementType) -> Built {
        if self.node(operand).element_type == to {
            return Ok(operand);
        }
        if let Some(values) = self.values(operand) {
            let values = Values::from_floats(to, values.iter());
            return self.constant(self.shape(operand), values);
        }
        Ok(self.push(Op::Reshape, vec![operand], self.shape(operand), to))
    }

    /// Lets properties call a tensor by another name. The earliest of equal names wins.
    pub fn alias(&mut self, name: &str, node: NodeId) {
        self.graph.aliases.push(Port { name: name.to_owned(), node });
    }

    /// Declares the next output tensor.
    pub fn output(&mut self, name: &str, node: NodeId) {
        self.graph.outputs.push(Port { name: name.to_owned(), node });
    }

    /// The finished graph.
    pub fn finish(self) -> Graph {
        self.graph
    }

    fn push(
        &mut self,
        op: Op,
        operands: Vec<NodeId>,
        shape: Vec<usize>,
        of: ElementType,
    ) -> NodeId {
        let varies = matches!(op, Op::Input) || operands.iter().any(|&id| self.node(id).varies);
        self.graph.nodes.push(Node { op, operands, shape, element_type: of, varies });
        NodeId(self.graph.nodes.len() as u32 - 1)
    }

    fn push_constant(&mut self, shape: Vec<usize>, values: Arc<Values>) -> NodeId {
        let element_type = values.element_type();
        self.push(Op::Constant(values), Vec::new(), shape, element_type)
    }

    fn common_type(&self, operands: &[NodeId]) -> Result<ElementType, String> {
        let mut types = operands.iter().map(|&id| self.node(id).element_type);
        let first = types.next().ok_or("it has no operands")?;
        match types.find(|&other| other != first) {
            Some(other) => Err(format!("it mixes {first} and {other} operands")),
            None => Ok(first),
        }
    }

    fn float_type(&self, operands: &[NodeId]) -> Result<ElementType, String> {
        match self.common_type(operands)? {
            ElementType::Int => Err("its operands are integers, not floats".to_owned()),
            float => Ok(float),
        }
    }

    /// Whether a tensor that depends on no input has an element that is exactly zero.
    fn holds_zero(&self, id: NodeId) -> bool {
        match self.values(id) {
            Some(values) => values.iter().any(|value| value == 0.0),
            None => {
                let values = self.graph.evaluate(&mut crate::eval::Enclosure, &[], &[id]);
                values.tensor(id).iter().any(|value| value.lower <= 0.0 && value.upper >= 0.0)
            }
        }
    }
}

/// The result on two constants, unless rounding or overflow would change it.
fn fold_binary(op: Binary, left: &Values, right: &Values) -> Option<Values> {
    if let (Values::Int(left), Values::Int(right)) = (left, right) {
        let results = left.iter().zip(right).map(|(&a, &b)| match op {
            Binary::Add => a.checked_add(b),
            Binary::Sub => a.checked_sub(b),
            Binary::Mul => a.checked_mul(b),
            Binary::Div => a.checked_div(b),
            Binary::Max => Some(a.max(b)),
        });
        return results.collect::<Option<_>>().map(Values::Int);
    }
    let element_type = left.element_type();
    let results = left.iter().zip(right.iter()).map(|(a, b)| {
        let rounded = Native::Documented.binary(op, &a, &b, element_type);
        let real = Exact.binary(op, &Exact.constant(a), &Exact.constant(b), element_type);
        (exact::from_float(rounded) == Some(real)).then_some(rounded)
    });
    Some(Values::from_floats(element_type, results.collect::<Option<Vec<_>>>()?.into_iter()))
}
