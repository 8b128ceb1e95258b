//! The graph as a list of scalar cells: inputs, weighted sums of earlier cells, functions and products.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use nnprove_core::{Activation, Binary, Graph, NodeId, Op, Problem, Rational, Variable, exact};

use crate::constant::Ends;
use crate::coverage::{Product, first_neurons, needed};
use crate::substitute::Form;

pub(crate) enum Cell {
    Input,
    /// Its true weights differ from those in `terms` by at most `doubt` in all.
    Sum {
        terms: Range<usize>,
        bias: [f64; 2],
        doubt: f64,
        /// Two cells of which it is the larger, if it is a maximum.
        larger_of: Option<[u32; 2]>,
    },
    Function {
        function: Activation,
        argument: usize,
        neuron: usize,
    },
    /// Each factor is a cell, with the neuron that has its range. Their slopes are those of `neuron`
    /// and the next.
    Product {
        factors: [(u32, u32); 2],
        neuron: usize,
    },
}

/// One element of a tensor.
#[derive(Clone)]
pub(crate) enum Value {
    Float(f64),
    Known(Arc<Ends>),
    Cell(usize),
}

#[derive(Default)]
pub(crate) struct Tape {
    /// The inputs come first.
    pub cells: Vec<Cell>,
    pub terms: Vec<(u32, f64)>,
    /// By cell, for a sum whose numbers are rational but no floats: its bias, and what its terms lack.
    pub rests: HashMap<usize, Form>,
    /// For each neuron that the property depends on, the cell of its argument.
    pub arguments: Vec<Option<usize>>,
    /// The same for the cell of its function.
    pub outputs: Vec<Option<usize>>,
    /// By node. A constant's stay in the graph.
    tensors: Vec<Vec<Value>>,
}

/// What the checker cannot follow, in plain words.
pub(crate) type Lowered<T> = Result<T, String>;

impl Tape {
    pub fn of(problem: &Problem) -> Lowered<Self> {
        Self::of_nodes(problem, &needed(problem)?)
    }

    pub fn of_nodes(problem: &Problem, needed: &[bool]) -> Lowered<Self> {
        let (graph, firsts, mut tape) =
            (problem.real_graph(), first_neurons(problem), Self::default());
        tape.cells.resize_with(graph.input_count(), || Cell::Input);
        tape.arguments = vec![None; firsts[graph.nodes().len()] as usize];
        tape.outputs = tape.arguments.clone();
        for (index, node) in graph.nodes().iter().enumerate() {
            let size =
                if needed[index] && !matches!(node.op, Op::Constant(_)) { node.size() } else { 0 };
            let (id, first) = (NodeId(index as u32), firsts[index] as usize);
            let element = |element| match Product::of(graph, node) {
                Some(product) => tape.multiply(graph, (id, element), product, first),
                None => tape.lower(graph, id, element, first),
            };
            let tensor = (0..size).map(element).collect::<Lowered<_>>()?;
            tape.tensors.push(tensor);
        }
        Ok(tape)
    }

    pub fn value(&self, graph: &Graph, Variable { node, element }: Variable) -> Option<Value> {
        match &graph.node(node).op {
            Op::Constant(values) => Some(Value::Float(values.get(element as usize))),
            _ => self.tensors[node.index()].get(element as usize).cloned(),
        }
    }

    fn lower(
        &mut self,
        graph: &Graph,
        id: NodeId,
        element: usize,
        first_neuron: usize,
    ) -> Lowered<Value> {
        let node = graph.node(id);
        let read = |position: usize, element: usize| self.operand(graph, id, position, element);
        let (one, minus_one) = (Value::Float(1.0), Value::Float(-1.0));
        let unknown = |name: &str| format!("a constant that is computed with {name}");
        let apply = |function: Activation, argument: Value| {
            let result = argument.ends().and_then(|ends| ends.apply(function));
            result.map(|ends| Value::Known(Arc::new(ends))).ok_or_else(|| unknown(function.name()))
        };
        let pairs = match &node.op {
            Op::Input => {
                let variable = Variable { node: id, element: element as u32 };
                return Ok(Value::Cell(graph.input_position(variable).expect("it is an input")));
            }
            Op::Reshape => return Ok(read(0, element)),
            Op::Select(indices) => {
                let (mut position, mut index) = (0, indices[element] as usize);
                while let Some(rest) = index.checked_sub(graph.node(node.operands[position]).size())
                {
                    (position, index) = (position + 1, rest);
                }
                return Ok(read(position, index));
            }
            Op::Activation(function) if !node.varies => return apply(*function, read(0, element)),
            Op::Activation(function) => {
                return self.apply(*function, read(0, element), first_neuron + element);
            }
            Op::Binary(op) => match (op, read(0, element), read(1, element)) {
                (Binary::Add, a, b) => vec![(a, one.clone()), (b, one)],
                (Binary::Sub, a, b) => vec![(a, one), (b, minus_one)],
                (Binary::Mul, a, b) => vec![(a, b)],
                (Binary::Div, a, b) => vec![(a, apply(Activation::Reciprocal, b)?)],
                (Binary::Max, a, b) if !node.varies => {
                    let (a, b) = a.ends().zip(b.ends()).expect("its operands are constants");
                    return Ok(Value::Known(Arc::new(a.max(&b))));
                }
                // The neuron is the excess of the first operand that varies.
                (Binary::Max, a, b) => {
                    let (own, other) =
                        if graph.node(node.operands[0]).varies { (a, b) } else { (b, a) };
                    let excess = self
                        .sum(vec![(own.clone(), one.clone()), (other.clone(), minus_one)], true)?;
                    let excess = self.apply(Activation::Relu, excess, first_neuron + element)?;
                    let largest =
                        self.sum(vec![(excess, one.clone()), (other.clone(), one)], true)?;
                    if let (Some(Cell::Sum { larger_of, .. }), Value::Cell(a), Value::Cell(b)) =
                        (self.cells.last_mut(), own, other)
                    {
                        *larger_of = Some([a as u32, b as u32]);
                    }
                    return Ok(largest);
                }
            },
            Op::MatMul(product) => {
                product.factors(element).map(|(l, r)| (read(0, l), read(1, r))).collect()
            }
            Op::Conv(conv) => {
                conv.factors(element).map(|(l, r)| (read(0, l), read(1, r))).collect()
            }
            Op::Constant(_) | Op::Softmax { .. } | Op::ArgMax { .. } => {
                return Err(unknown("Softmax or ArgMax"));
            }
        };
        self.sum(pairs, node.varies)
    }

    fn push(&mut self, cell: Cell) -> Value {
        self.cells.push(cell);
        Value::Cell(self.cells.len() - 1)
    }

    fn operand(&self, graph: &Graph, id: NodeId, position: usize, element: usize) -> Value {
        let variable =
            Variable { node: graph.node(id).operands[position], element: element as u32 };
        self.value(graph, variable).expect("operands come first")
    }

    /// The cell of a neuron's argument, which is `value` unless the neuron has one.
    fn argument(&mut self, value: Value, neuron: usize) -> Lowered<usize> {
        match (self.arguments[neuron], value) {
            (Some(cell), _) | (_, Value::Cell(cell)) => Ok(*self.arguments[neuron].insert(cell)),
            (_, known) => {
                let own = self.sum(vec![(known, Value::Float(1.0))], true)?;
                self.argument(own, neuron)
            }
        }
    }

    fn apply(&mut self, function: Activation, argument: Value, neuron: usize) -> Lowered<Value> {
        let argument = self.argument(argument, neuron)?;
        self.outputs[neuron] = Some(self.cells.len());
        Ok(self.push(Cell::Function { function, argument, neuron }))
    }

    fn multiply(
        &mut self,
        graph: &Graph,
        (id, element): (NodeId, usize),
        product: Product,
        first: usize,
    ) -> Lowered<Value> {
        let (node, mut summands) = (graph.node(id), Vec::new());
        let [functions, lefts, rights, _] = product.runs(graph, node);
        let pairs: Vec<_> = match node.op {
            Op::MatMul(own) => own.factors(element).collect(),
            _ => vec![(element, element)],
        };
        for (position, &(l, r)) in (element * pairs.len()..).zip(&pairs) {
            let (left, mut right) = (self.operand(graph, id, 0, l), self.operand(graph, id, 1, r));
            match product {
                Product::Square => {
                    return self.apply(Activation::Power(2.0), left, first + element);
                }
                Product::Pairs(_) => {}
                _ => right = self.apply(Activation::Reciprocal, right, first + element)?,
            }
            if product == Product::Reciprocal {
                return self.sum(vec![(left, right)], true);
            }
            let (l, r) = (first + functions + l, first + functions + lefts + r);
            let factors = [
                (self.argument(left, l)? as u32, l as u32),
                (self.argument(right, r)? as u32, r as u32),
            ];
            let neuron = first + functions + lefts + rights + 2 * position;
            summands.push((self.push(Cell::Product { factors, neuron }), Value::Float(1.0)));
        }
        self.sum(summands, true)
    }

    /// The sum of the products of `pairs`, which is a cell if it `varies`.
    fn sum(&mut self, pairs: Vec<(Value, Value)>, varies: bool) -> Lowered<Value> {
        let (first, mut constant, mut doubt) = (self.terms.len(), Ends::default(), Rational::ZERO);
        let (mut rests, mut is_rational) = (Vec::new(), true);
        let too_large = || "a constant beyond the range of float64".to_owned();
        for pair in pairs {
            match pair {
                (Value::Float(0.0), _) | (_, Value::Float(0.0)) => {}
                (Value::Cell(cell), Value::Float(weight))
                | (Value::Float(weight), Value::Cell(cell)) => {
                    self.terms.push((cell as u32, weight));
                }
                (Value::Cell(cell), Value::Known(ends))
                | (Value::Known(ends), Value::Cell(cell)) => {
                    // The doubt is paid at the magnitudes of a whole case, so two floats make it tiny.
                    let mut rest = ends.0.clone();
                    for _ in 0..2 {
                        let part = exact::enclose(&rest).0;
                        rest -= exact::from_float(part).ok_or_else(too_large)?;
                        self.terms.push((cell as u32, part));
                    }
                    doubt += &rest + &ends.1 - &ends.0;
                    is_rational &= ends.0 == ends.1;
                    rests.push((cell, rest));
                }
                (a, b) => {
                    let (a, b) =
                        a.ends().zip(b.ends()).expect("one factor of each product is constant");
                    constant = constant.plus(&a.times(&b));
                }
            }
        }
        if !varies {
            return Ok(Value::Known(Arc::new(constant)));
        }
        let bias = [exact::enclose(&constant.0).0, exact::enclose(&constant.1).1];
        if is_rational && constant.0 == constant.1 && (bias[0] < bias[1] || !doubt.is_zero()) {
            self.rests.insert(self.cells.len(), Form { constant: constant.0, terms: rests });
        }
        Ok(self.push(Cell::Sum {
            terms: first..self.terms.len(),
            bias,
            doubt: exact::enclose(&doubt).1,
            larger_of: None,
        }))
    }
}

impl Value {
    /// `None` for a cell.
    pub fn ends(&self) -> Option<Ends> {
        match self {
            Self::Float(value) => exact::from_float(*value).map(Ends::point),
            Self::Known(ends) => Some(Ends::clone(ends)),
            Self::Cell(_) => None,
        }
    }
}
