//! Takes a box through a network, tensor by tensor.
//!
//! A coordinate holds only the generators that reach it, so a convolution costs its receptive
//! fields, and no matrix of all pixels by all variables is ever made.

use nnprove_core::eval::{Enclosure, Evaluation};
use nnprove_core::{Atom, Binary, Graph, Interval, Node, NodeId, Op, Stop, Variable};

use crate::pass::Builder;
use crate::pool::Value;
use crate::{Form, HUGE, Lost, OpenStar, Pass};

const ONE: Interval = Interval::point(1.0);

impl Pass<'_> {
    /// The star of the atoms' left sides over a box. [`crate::obstacle`] must find nothing.
    pub fn lower(
        self,
        graph: &Graph,
        region: &[Interval],
        atoms: &[&Atom],
    ) -> Result<OpenStar, Lost> {
        if region.iter().any(|side| side.magnitude() > HUGE) {
            return Err(Lost::Overflow);
        }
        let mut targets: Vec<_> = atoms.iter().flat_map(|a| &a.terms).map(|t| t.0.node).collect();
        targets.sort_unstable();
        targets.dedup();
        let uses = graph.uses(&targets);
        let needed = || (0..).map(NodeId).zip(graph.nodes()).filter(|n| uses[n.0.index()] > 0);
        let computed = needed().filter(|n| !n.1.varies && !matches!(n.1.op, Op::Constant(_)));
        let computed: Vec<NodeId> = computed.map(|pair| pair.0).collect();

        let star =
            OpenStar { inputs: region.len(), bounds: region.to_vec(), ..OpenStar::default() };
        let mut walk = Walk {
            graph,
            constants: graph.evaluate(&mut Enclosure, &[], &computed),
            tensors: vec![Vec::new(); uses.len()],
            uses: uses.clone(),
            builder: Builder::new(self, star)?,
            bytes: 0,
        };
        for (id, node) in needed().filter(|pair| pair.1.varies) {
            let mut values = walk.lower(id, node)?;
            if targets.contains(&id) {
                values = walk.plain(values)?.into_iter().map(Value::Plain).collect();
            }
            walk.tensors[id.index()] = values;
            let neurons = walk.builder.star.bytes();
            let forms = walk.tensors.iter().flatten().flat_map(Value::forms);
            walk.bytes = neurons + forms.map(Form::bytes).sum::<usize>();
            walk.charge(0)?;
        }
        for atom in atoms {
            for &(Variable { node, element }, ref factor) in &atom.terms {
                let form = match walk.tensors[node.index()].get(element as usize) {
                    Some(value) => value.forms()[0].clone(),
                    None => Form::constant(walk.constant(node, element as usize)),
                };
                walk.builder.sum.add_about(Interval::enclosing(factor), &form);
            }
            let Builder { sum, star, .. } = &mut walk.builder;
            star.outputs.push(sum.shift(Interval::enclosing(&atom.constant)).finish(&star.bounds));
        }
        Ok(walk.builder.finish())
    }
}

struct Walk<'a> {
    graph: &'a Graph,
    constants: Evaluation<Interval>,
    tensors: Vec<Vec<Value>>,
    uses: Vec<u32>,
    builder: Builder<'a>,
    bytes: usize,
}

impl Walk<'_> {
    #[inline]
    fn constant(&self, id: NodeId, element: usize) -> Interval {
        match &self.graph.node(id).op {
            Op::Constant(values) => Interval::point(values.get(element)),
            _ => self.constants.tensor(id)[element],
        }
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Stop> {
        let budget = self.builder.pass.budget;
        self.bytes += bytes;
        if self.bytes > budget.memory { Err(Stop::Memory) } else { budget.check() }
    }

    /// An operand's values. Its last reader gets them without a copy.
    fn take(&mut self, id: NodeId) -> Vec<Value> {
        let node = self.graph.node(id);
        if !node.varies {
            let value = |element| Value::Plain(Form::constant(self.constant(id, element)));
            return (0..node.size()).map(value).collect();
        }
        self.uses[id.index()] -= 1;
        let values = &mut self.tensors[id.index()];
        if self.uses[id.index()] == 0 { std::mem::take(values) } else { values.clone() }
    }

    fn plain(&mut self, values: Vec<Value>) -> Result<Vec<Form>, Lost> {
        values.into_iter().map(|value| self.builder.plain(value)).collect()
    }

    fn lower(&mut self, id: NodeId, node: &Node) -> Result<Vec<Value>, Lost> {
        match &node.op {
            Op::Input => {
                let start = self.graph.input_position(Variable { node: id, element: 0 });
                let bounds = &self.builder.star.bounds;
                let input = |at: usize| match bounds[at] {
                    side if side.upper <= side.lower.next_up() => Form::constant(side),
                    _ => Form::variable(at as u32, bounds),
                };
                Ok((start.unwrap_or(0)..).take(node.size()).map(input).map(Value::Plain).collect())
            }
            Op::Reshape => Ok(self.take(node.operands[0])),
            Op::Select(indices) => {
                let all: Vec<_> = node.operands.iter().flat_map(|&id| self.take(id)).collect();
                Ok(indices.iter().map(|&index| all[index as usize].clone()).collect())
            }
            Op::Binary(op) => self.binary(id, *op, [node.operands[0], node.operands[1]]),
            Op::MatMul(product) => self.product(node, |output| product.factors(output)),
            Op::Conv(conv) => self.product(node, |output| conv.factors(output)),
            Op::Activation(function) => (0..)
                .zip(self.take(node.operands[0]))
                .map(|(element, value)| {
                    self.builder.source = Variable { node: id, element };
                    self.builder.activate(*function, value).map(Value::Plain)
                })
                .collect(),
            Op::Constant(_) | Op::Softmax { .. } | Op::ArgMax { .. } => {
                unreachable!("it does not vary, or it is an obstacle")
            }
        }
    }

    fn binary(
        &mut self,
        node: NodeId,
        op: Binary,
        [a, b]: [NodeId; 2],
    ) -> Result<Vec<Value>, Lost> {
        let [left_varies, right_varies] = [a, b].map(|id| self.graph.node(id).varies);
        if op == Binary::Max || left_varies && right_varies {
            let pairs = (0..).zip(self.take(a).into_iter().zip(self.take(b)));
            let builder = &mut self.builder;
            let combine = |(element, (left, right))| {
                builder.source = Variable { node, element };
                match (op, builder.pass.journal) {
                    (Binary::Max, None) => return builder.max(left, right),
                    (Binary::Max, _) if left_varies => return builder.max_of_two(left, right),
                    (Binary::Max, _) => return builder.max_of_two(right, left),
                    _ => {}
                }
                let (left, right) = (builder.plain(left)?, builder.plain(right)?);
                builder.sum.add(1.0, &left).add(if op == Binary::Sub { -1.0 } else { 1.0 }, &right);
                Ok(Value::Plain(builder.sum.finish(&builder.star.bounds)))
            };
            return pairs.map(combine).collect();
        }
        let (varying, fixed) = if left_varies { (a, b) } else { (b, a) };
        let values = self.take(varying).into_iter().enumerate();
        let rescale = |(element, value)| {
            let constant = self.constant(fixed, element);
            let (factor, shift) = match op {
                Binary::Mul => (constant, Interval::ZERO),
                Binary::Div => (ONE / constant, Interval::ZERO),
                Binary::Sub if left_varies => (ONE, -constant),
                Binary::Sub => (-ONE, constant),
                Binary::Add | Binary::Max => (ONE, constant),
            };
            self.builder.rescale(value, factor, shift)
        };
        values.map(rescale).collect()
    }

    fn product<I: Iterator<Item = (usize, usize)>>(
        &mut self,
        node: &Node,
        factors: impl Fn(usize) -> I,
    ) -> Result<Vec<Value>, Lost> {
        let weights_first = !self.graph.node(node.operands[0]).varies;
        let weights = node.operands[usize::from(!weights_first)];
        let values = self.take(node.operands[usize::from(weights_first)]);
        let forms = self.plain(values)?;
        let sum = |output| {
            for (left, right) in factors(output) {
                let (value, weight) = if weights_first { (right, left) } else { (left, right) };
                let weight = self.constant(weights, weight);
                self.builder.sum.add_about(weight, &forms[value]);
            }
            let form = self.builder.sum.finish(&self.builder.star.bounds);
            self.charge(form.bytes())?;
            Ok(Value::Plain(form))
        };
        (0..node.size()).map(sum).collect()
    }
}
