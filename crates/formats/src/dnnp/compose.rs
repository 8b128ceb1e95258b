//! Builds one graph of a program's symbols, its arithmetic and its networks, and its formula.

use std::rc::Rc;

use nnprove_core::eval::Native;
use nnprove_core::{
    Atom, Binary, Conjunction, ElementType, Formula, GraphBuilder, NodeId, Rational, Values,
    Variable, exact,
};

use super::Composed;
use super::pieces::{Piece, join};
use super::program::{Condition, Op, Program, Tensor};
use crate::Source;
use crate::copied::Copied;

type Built<T = NodeId> = Result<T, String>;

pub(super) struct Composer<'a> {
    program: &'a Program,
    networks: &'a [Source<'a>],
    builder: GraphBuilder,
    symbols: Vec<NodeId>,
    nodes: Vec<Option<NodeId>>,
    pieces: Vec<Option<Rc<[Piece]>>>,
    copies: Vec<Applied<'a>>,
    atoms: Vec<Atom>,
}

/// One network on one set of arguments. All its slices share it.
struct Applied<'a> {
    network: usize,
    /// Nodes of the network, and those that stand in for them.
    arguments: Vec<(NodeId, NodeId)>,
    copy: Copied<'a>,
}

/// The result of one operation in the model's floats, given those of the operations `inputs`.
pub fn evaluate(
    source: Source,
    inputs: &[usize],
    values: &[f64],
    output: usize,
) -> Built<Vec<f64>> {
    let (mut builder, mut arguments) = (GraphBuilder::default(), Vec::new());
    for own in inputs.iter().map(|&operation| source.operations[operation].node) {
        arguments.push((
            own,
            builder.input("", source.graph.node(own).shape.clone(), ElementType::F64)?,
        ));
    }
    let mut copy = Copied::new(&mut builder, source.graph, &arguments)?;
    let target = copy.reach(&mut builder, &[source.operations[output].node])?[0];
    let graph = builder.finish();
    if values.len() != graph.input_count() {
        return Err(format!(
            "the network takes {} values, not {}",
            graph.input_count(),
            values.len()
        ));
    }
    Ok(graph.evaluate(&mut Native::Documented, values, &[target]).tensor(target).to_vec())
}

impl<'a> Composer<'a> {
    pub fn new(program: &'a Program, networks: &'a [Source]) -> Built<Self> {
        let mut builder = GraphBuilder::default();
        let symbols = program.symbols.iter().map(|own| {
            builder.input(
                &own.name,
                own.shape.clone(),
                if own.is_double { ElementType::F64 } else { ElementType::F32 },
            )
        });
        let (symbols, count) = (symbols.collect::<Built<_>>()?, program.tensors.len());
        let (nodes, pieces) = (vec![None; count], vec![None; count]);
        let mut composer = Self {
            program,
            networks,
            builder,
            symbols,
            nodes,
            pieces,
            copies: Vec::new(),
            atoms: Vec::new(),
        };
        let mut applied = vec![0; program.networks.len()];
        for (id, tensor) in program.tensors.iter().enumerate() {
            if let Op::Apply { network, .. } = tensor.op {
                let node = composer.node(id)?;
                let (name, rank) = (&program.networks[network], applied[network]);
                let name = if rank == 0 { name.clone() } else { format!("{name}.{rank}") };
                composer.builder.output(&name, node);
                applied[network] += 1;
            }
        }
        Ok(composer)
    }

    pub fn condition(&mut self, condition: &Condition) -> Built<Conjunction> {
        let parts = match condition {
            Condition::All(parts) | Condition::Any(parts) => {
                parts.iter().map(|part| self.condition(part)).collect::<Built<_>>()?
            }
            Condition::Every(tensor, test) | Condition::Some(tensor, test) => self
                .pieces(*tensor)?
                .iter()
                .map(|piece| piece.test(*test, &mut self.atoms))
                .collect(),
        };
        Ok(join(matches!(condition, Condition::All(_) | Condition::Every(..)), parts))
    }

    /// The tensors that `id` needs and `is_known` does not hold for, operands first.
    fn pending(
        &self,
        id: usize,
        is_known: impl Fn(usize) -> bool,
        stops_at_networks: bool,
    ) -> Vec<usize> {
        let (mut found, mut waiting) = (std::collections::BTreeSet::new(), vec![id]);
        while let Some(next) = waiting.pop() {
            let tensor = &self.program.tensors[next];
            if !is_known(next)
                && found.insert(next)
                && !(stops_at_networks && matches!(tensor.op, Op::Apply { .. }))
            {
                waiting.extend(&tensor.of);
            }
        }
        found.into_iter().collect()
    }

    fn pieces(&mut self, id: usize) -> Built<Rc<[Piece]>> {
        for next in self.pending(id, |own| self.pieces[own].is_some(), true) {
            self.pieces[next] = Some(match self.combined(&self.program.tensors[next]) {
                Some(pieces) => pieces,
                None => {
                    let (node, size) = (self.node(next)?, self.program.tensors[next].size() as u32);
                    (0..size).map(|element| Piece::variable(Variable { node, element })).collect()
                }
            });
        }
        Ok(self.pieces[id].clone().expect("it was just made"))
    }

    /// `None` for a tensor that must be a node.
    fn combined(&self, tensor: &Tensor) -> Option<Rc<[Piece]>> {
        let operand = |rank: usize| self.pieces[*tensor.of.get(rank)?].as_ref();
        let pairs = || Some(operand(0)?.iter().zip(operand(1)?.iter()));
        let runs = || operand(0).map(|all| all.chunks((all.len() / tensor.size().max(1)).max(1)));
        match &tensor.op {
            Op::Symbol(_) | Op::Apply { .. } => None,
            Op::Constant(values) => {
                let numbers: Vec<_> = values
                    .iter()
                    .map(|&x| exact::from_float(x).map(Piece::number))
                    .collect::<Option<_>>()?;
                Some(numbers.into_iter().cycle().take(tensor.size()).collect())
            }
            Op::Reshape => operand(0).cloned(),
            Op::Select(indices) => {
                let parts: Vec<_> = (0..tensor.of.len()).map(operand).collect::<Option<_>>()?;
                let all: Vec<_> = parts.iter().flat_map(|part| part.iter()).collect();
                Some(indices.iter().map(|&index| all[index as usize].clone()).collect())
            }
            Op::Add => pairs()?.map(|(a, b)| a.clone().plus(b)).collect(),
            Op::Sub => pairs()?.map(|(a, b)| b.times(&Rational::NEG_ONE).plus(a)).collect(),
            Op::Mul | Op::Div => pairs()?
                .map(|pair| match (pair, &tensor.op) {
                    ((a, Piece::Form { terms, constant }), Op::Mul) if terms.is_empty() => {
                        Some(a.times(constant))
                    }
                    ((a, Piece::Form { terms, constant }), _)
                        if terms.is_empty() && !constant.is_zero() =>
                    {
                        Some(a.times(&(Rational::ONE / constant)))
                    }
                    _ => None,
                })
                .collect(),
            Op::Max => Some(
                pairs()?
                    .map(|(a, b)| Piece::Extreme {
                        is_max: true,
                        parts: vec![a.clone(), b.clone()],
                    })
                    .collect(),
            ),
            Op::Sum => {
                runs()?.map(|run| run[1..].iter().try_fold(run[0].clone(), Piece::plus)).collect()
            }
            Op::Largest => Some(
                runs()?.map(|run| Piece::Extreme { is_max: true, parts: run.to_vec() }).collect(),
            ),
        }
    }

    fn node(&mut self, id: usize) -> Built {
        for next in self.pending(id, |own| self.nodes[own].is_some(), false) {
            self.nodes[next] = Some(self.build(&self.program.tensors[next])?);
        }
        Ok(self.nodes[id].expect("it was just made"))
    }

    /// The property's own arithmetic is in doubles, which hold its constants.
    fn build(&mut self, tensor: &Tensor) -> Built {
        let operands: Vec<_> = tensor.of.iter().filter_map(|&own| self.nodes[own]).collect();
        let (builder, shape, size) = (&mut self.builder, tensor.shape.clone(), tensor.size());
        match &tensor.op {
            Op::Symbol(number) => return Ok(self.symbols[*number]),
            Op::Apply { network, inputs, output } => {
                let result = self.apply(*network, inputs, &operands, *output)?;
                let fits = self.builder.node(result).size() == size;
                return if fits { Ok(result) } else { Err("the network has changed".to_owned()) };
            }
            Op::Reshape => return builder.reshape(operands[0], shape),
            Op::Constant(values) => {
                return builder.constant(
                    shape,
                    Values::F64(values.iter().copied().cycle().take(size).collect()),
                );
            }
            _ => {}
        }
        let flat = |&own: &NodeId| {
            let double = builder.cast(own, ElementType::F64)?;
            builder.reshape(double, vec![builder.node(own).size()])
        };
        let operands: Vec<_> = operands.iter().map(flat).collect::<Built<_>>()?;
        let first = operands.first().ok_or("a network cannot read an empty tensor")?;
        let mut run = builder.node(*first).size() / size.max(1);
        let op = match &tensor.op {
            Op::Select(indices) => return builder.select(&operands, shape, indices.clone()),
            Op::Sum => {
                let rows = builder.reshape(operands[0], vec![size, run])?;
                let ones = builder.constant(vec![run], Values::F64(vec![1.0; run]))?;
                return builder.matmul(rows, ones, false);
            }
            Op::Largest => {
                let mut last = operands[0];
                while run > 1 {
                    // The halves of an odd run overlap.
                    let half = run.div_ceil(2);
                    let picks = |start| {
                        (0..size * half)
                            .map(|i| (i / half * run + start + i % half) as u32)
                            .collect()
                    };
                    let [left, right] = [0, run - half]
                        .map(|start| builder.select(&[last], vec![size * half], picks(start)));
                    (last, run) = (builder.binary(Binary::Max, left?, right?)?, half);
                }
                return Ok(last);
            }
            Op::Add => Binary::Add,
            Op::Sub => Binary::Sub,
            Op::Mul => Binary::Mul,
            Op::Div => Binary::Div,
            _ => Binary::Max,
        };
        builder.binary(op, operands[0], operands[1])
    }

    fn apply(
        &mut self,
        network: usize,
        inputs: &[usize],
        operands: &[NodeId],
        output: usize,
    ) -> Built {
        let source = self.networks[network];
        let node = |operation: usize| {
            source.operations.get(operation).map(|own| own.node).ok_or("the network has changed")
        };
        let arguments =
            inputs.iter().zip(operands).map(|(&own, &operand)| Ok((node(own)?, operand)));
        let arguments: Vec<_> = arguments.collect::<Built<_>>()?;
        let known =
            self.copies.iter().position(|own| own.network == network && own.arguments == arguments);
        if known.is_none() {
            let copy = Copied::new(&mut self.builder, source.graph, &arguments)?;
            self.copies.push(Applied { network, arguments, copy });
        }
        let position = known.unwrap_or(self.copies.len() - 1);
        Ok(self.copies[position].copy.reach(&mut self.builder, &[node(output)?])?[0])
    }

    pub fn finish(self, root: Conjunction, premise: Conjunction) -> Composed {
        let own = self.in_own_graph();
        let graph = own.is_none().then(|| self.builder.finish());
        Composed { graph, formula: Formula { atoms: own.unwrap_or(self.atoms), root }, premise }
    }

    /// The atoms over the network's own graph, if it is applied once, to the symbols as they are.
    fn in_own_graph(&self) -> Option<Vec<Atom>> {
        let ([Applied { arguments, copy, .. }], [source]) = (&self.copies[..], self.networks)
        else {
            return None;
        };
        let inputs = source.graph.inputs().iter().map(|port| port.node);
        let is_alike = |&(own, symbol): &(NodeId, NodeId)| {
            source.graph.node(own).element_type == self.builder.node(symbol).element_type
        };
        let is_direct = self.symbols.len() == source.graph.inputs().len()
            && inputs.zip(self.symbols.iter().copied()).eq(arguments.iter().copied());
        (is_direct && arguments.iter().all(is_alike)).then_some(())?;
        let copies =
            (0..).map(NodeId).zip(&copy.nodes).filter_map(|(own, copy)| Some(((*copy)?, own)));
        let originals: rustc_hash::FxHashMap<_, _> =
            copies.chain(arguments.iter().map(|&(own, symbol)| (symbol, own))).collect();
        let place = |atom: &Atom| {
            let terms = atom.terms.iter().map(|(own, factor)| {
                Some((Variable { node: *originals.get(&own.node)?, ..*own }, factor.clone()))
            });
            Some(Atom {
                terms: terms.collect::<Option<_>>()?,
                constant: atom.constant.clone(),
                relation: atom.relation,
            })
        };
        self.atoms.iter().map(place).collect()
    }
}
