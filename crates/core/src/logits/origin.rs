//! Follows an element back to the Softmax, ArgMax or increasing function that made it.

use crate::eval::{Arithmetic, Exact};
use crate::{Atom, Binary, Graph, Node, NodeId, Op, Rational, Variable};

pub(super) struct Origins<'a> {
    graph: &'a Graph,
    /// For each node, whether some element leads back to such an operation.
    leads_back: Vec<bool>,
    /// For each node, whether some element is the result of an ArgMax.
    holds_labels: Vec<bool>,
}

impl<'a> Origins<'a> {
    pub fn new(graph: &'a Graph, in_floats: bool) -> Self {
        let (mut leads_back, mut holds_labels): (Vec<bool>, Vec<bool>) = Default::default();
        for node in graph.nodes() {
            let reads_labels = node.operands.iter().any(|id| holds_labels[id.index()]);
            holds_labels.push(reads_labels || matches!(node.op, Op::ArgMax { .. }));
            let inherited = node.operands.iter().any(|id| leads_back[id.index()]);
            let is_constant = |&id| matches!(graph.node(id).op, Op::Constant(_));
            leads_back.push(match node.op {
                Op::ArgMax { .. } => true,
                Op::Reshape | Op::Select(_) => inherited,
                _ if in_floats => false,
                Op::Softmax { .. } => true,
                Op::Activation(function) => function.is_strictly_increasing(),
                Op::Binary(Binary::Add | Binary::Sub | Binary::Mul) => {
                    inherited && node.operands.iter().any(is_constant)
                }
                _ => false,
            });
        }
        Self { graph, leads_back, holds_labels }
    }

    /// Whether the model's floats may round a tensor that holds labels.
    pub fn may_round_labels(&self) -> bool {
        let may_round = |node: &Node| match &node.op {
            Op::ArgMax { labels, .. } => labels.iter().any(|label| label.unsigned_abs() > 1 << 24),
            _ => self.graph.narrows(node),
        };
        self.graph.nodes().iter().zip(&self.holds_labels).any(|(node, &has)| has && may_round(node))
    }

    pub fn may_rewrite(&self, atom: &Atom) -> bool {
        atom.terms.iter().any(|(variable, _)| self.leads_back[variable.node.index()])
    }

    /// Whether the atom names a tensor with a label in it, which no engine can bound.
    pub fn must_rewrite(&self, atom: &Atom) -> bool {
        atom.terms.iter().any(|(variable, _)| self.holds_labels[variable.node.index()])
    }

    /// The same atom in terms of the origins of its variables, if any has one.
    pub fn resolve(&self, atom: &Atom) -> Option<Atom> {
        self.may_rewrite(atom).then(|| {
            let mut resolved = Atom { terms: Vec::new(), constant: atom.constant.clone(), ..*atom };
            atom.terms
                .iter()
                .for_each(|(v, factor)| self.add_term(&mut resolved, *v, factor.clone()));
            resolved.normalise();
            resolved
        })
    }

    fn add_term(&self, atom: &mut Atom, mut variable: Variable, mut factor: Rational) {
        while self.leads_back[variable.node.index()] {
            let node = self.graph.node(variable.node);
            let operand = |position: usize| Variable { node: node.operands[position], ..variable };
            variable = match &node.op {
                Op::Reshape => operand(0),
                Op::Select(indices) => {
                    self.selected(&node.operands, indices[variable.element as usize])
                }
                Op::Binary(op) => {
                    let fixed = usize::from(self.constant(operand(0)).is_none());
                    let value = self.constant(operand(fixed)).expect("one operand is a constant");
                    match (op, fixed) {
                        (Binary::Mul, _) => factor *= value,
                        (Binary::Sub, 1) => atom.constant -= &factor * value,
                        _ => atom.constant += &factor * value,
                    }
                    if (*op, fixed) == (Binary::Sub, 0) {
                        factor = -factor;
                    }
                    operand(1 - fixed)
                }
                _ => break,
            };
        }
        match self.constant(variable) {
            Some(value) => atom.constant += factor * value,
            None => atom.terms.push((variable, factor)),
        }
    }

    fn constant(&self, variable: Variable) -> Option<Rational> {
        let Op::Constant(values) = &self.graph.node(variable.node).op else { return None };
        Some(Exact.constant(values.get(variable.element as usize)))
    }

    /// Element `index` of `operands` laid end to end.
    fn selected(&self, operands: &[NodeId], mut index: u32) -> Variable {
        for &node in operands {
            match index.checked_sub(self.graph.node(node).size() as u32) {
                Some(rest) => index = rest,
                None => return Variable { node, element: index },
            }
        }
        unreachable!("the builder has checked the indices")
    }
}
