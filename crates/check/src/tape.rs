//! The source graph as a list of scalar cells: inputs, weighted sums of earlier cells, and ReLUs.

use std::ops::Range;
use std::sync::Arc;

use nnprove_core::{
    Activation, Binary, Graph, Node, NodeId, Op, Problem, Rational, Variable, exact,
};

use crate::constant::Ends;

pub(crate) enum Cell {
    Input,
    /// Its true weights differ from those in `terms` by at most `doubt` in all.
    Sum {
        terms: Range<usize>,
        bias: [f64; 2],
        doubt: f64,
    },
    Relu {
        argument: usize,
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
    /// For each neuron that the property depends on, the cell of its argument.
    pub arguments: Vec<Option<usize>>,
    /// By node. A constant's stay in the graph.
    tensors: Vec<Vec<Value>>,
}

/// What the checker cannot follow, in plain words.
type Lowered<T> = Result<T, String>;

fn has_neurons(node: &Node) -> bool {
    node.varies && matches!(node.op, Op::Activation(_) | Op::Binary(Binary::Max))
}

/// For each node, the number of its first neuron, and at last the number of all. Each element of an
/// activation or a maximum that depends on an input is a neuron.
pub fn first_neurons(graph: &Graph) -> Vec<u32> {
    let mut firsts = vec![0];
    for node in graph.nodes() {
        firsts.push(firsts[firsts.len() - 1] + u32::from(has_neurons(node)) * node.size() as u32);
    }
    firsts
}

/// Why no certificate of `unsat` can be checked for this problem, in plain words.
pub fn obstacle(problem: &Problem) -> Option<String> {
    let needed = match needed(problem) {
        Ok(needed) => needed,
        Err(cause) => return Some(cause),
    };
    // The sums are always possible, and on a large network they take long.
    let constants =
        needed.iter().zip(problem.graph().nodes()).map(|(&own, node)| own && !node.varies);
    Tape::of_nodes(problem.graph(), &constants.collect::<Vec<_>>()).err()
}

/// The nodes that the cases depend on.
fn needed(problem: &Problem) -> Lowered<Vec<bool>> {
    let (graph, formula) = (problem.graph(), problem.formula());
    let mut named = Vec::new();
    for case in problem.cases() {
        if case.unbounded_inputs().next().is_some() {
            return Err("an input without bounds".to_owned());
        }
        for disjunct in &case.disjuncts {
            disjunct.for_each_atom(&mut |id| {
                named.extend(formula.atom(id).terms.iter().map(|term| term.0.node))
            });
            named.dedup();
        }
    }
    if problem.is_float() || problem.grid().is_some() {
        return Err(if problem.is_float() { "float arithmetic" } else { "a grid" }.to_owned());
    }
    let (uses, observed) = (graph.uses(&named), graph.uses(problem.observed()));
    for (index, node) in graph.nodes().iter().enumerate().filter(|pair| pair.1.varies) {
        let varies = |position: usize| graph.node(node.operands[position]).varies;
        // Comparing logits may pass over a function that has a domain, which still counts.
        return Err(match node.op {
            _ if uses[index] == 0 && (observed[index] == 0 || !node.is_partial()) => continue,
            Op::Activation(function) if function != Activation::Relu => function.name(),
            Op::Binary(Binary::Div) if varies(1) => "a division by a computed value",
            Op::Binary(Binary::Mul) | Op::MatMul(_) if varies(0) && varies(1) => {
                "a product of two computed values"
            }
            Op::Softmax { .. } | Op::ArgMax { .. } => "Softmax or ArgMax",
            _ => continue,
        }
        .to_owned());
    }
    Ok(uses.iter().map(|&count| count > 0).collect())
}

impl Tape {
    pub fn of(problem: &Problem) -> Lowered<Self> {
        Self::of_nodes(problem.graph(), &needed(problem)?)
    }

    fn of_nodes(graph: &Graph, needed: &[bool]) -> Lowered<Self> {
        let (firsts, mut tape) = (first_neurons(graph), Self::default());
        tape.cells.resize_with(graph.input_count(), || Cell::Input);
        tape.arguments = vec![None; firsts[graph.nodes().len()] as usize];
        for (index, node) in graph.nodes().iter().enumerate() {
            let size =
                if needed[index] && !matches!(node.op, Op::Constant(_)) { node.size() } else { 0 };
            let element =
                |element| tape.lower(graph, NodeId(index as u32), element, firsts[index] as usize);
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
        let read = |position: usize, element: usize| {
            let variable = Variable { node: node.operands[position], element: element as u32 };
            self.value(graph, variable).expect("operands come first")
        };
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
            Op::Activation(_) => {
                let argument = read(0, element);
                return self.relu(argument, first_neuron + element);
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
                    let excess =
                        self.sum(vec![(own, one.clone()), (other.clone(), minus_one)], true)?;
                    vec![(self.relu(excess, first_neuron + element)?, one.clone()), (other, one)]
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

    fn relu(&mut self, argument: Value, neuron: usize) -> Lowered<Value> {
        let Value::Cell(argument) = argument else {
            let own = self.sum(vec![(argument, Value::Float(1.0))], true)?;
            return self.relu(own, neuron);
        };
        self.arguments[neuron] = Some(argument);
        Ok(self.push(Cell::Relu { argument, neuron }))
    }

    /// The sum of the products of `pairs`, which is a cell if it `varies`.
    fn sum(&mut self, pairs: Vec<(Value, Value)>, varies: bool) -> Lowered<Value> {
        let (first, mut constant, mut doubt) = (self.terms.len(), Ends::default(), Rational::ZERO);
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
                    doubt += rest + &ends.1 - &ends.0;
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
        Ok(self.push(Cell::Sum {
            terms: first..self.terms.len(),
            bias,
            doubt: exact::enclose(&doubt).1,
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
