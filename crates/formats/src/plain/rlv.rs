//! Planet's RLV: a network with one node on each line, and the assertions of its query.
//!
//! Neighbouring nodes of one kind that do not read each other become one layer. The outputs are the
//! nodes that no other reads.

use nnprove_core::{
    Activation, Atom, AtomId, Binary, Conjunction, ElementType, Formula, Graph, GraphBuilder,
    NodeId, Rational, Relation, Values, Variable,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::{Line, Lines, keyword, shown};
use crate::{File, InputError};

/// A layer's matrix stays below this many cells, however sparse its nodes are.
const MOST_CELLS: usize = 1 << 22;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Input,
    Linear,
    Relu,
    MaxPool,
}

struct Node<'a> {
    name: &'a str,
    kind: Kind,
    bias: f64,
    /// Earlier nodes, with their weights.
    terms: Vec<(usize, f64)>,
}

#[derive(Default)]
struct Query<'a> {
    nodes: Vec<Node<'a>>,
    names: FxHashMap<&'a str, usize>,
    atoms: Vec<Atom<usize>>,
}

/// Reads the network, and the unsafe condition over its tensors.
pub fn read(file: &File) -> Result<(Graph, Formula), InputError> {
    let (text, mut query) = (file.text(), Query::default());
    Lines::new(file, &text).try_for_each(|line| query.add(line))?;
    let (graph, places) = query.build().map_err(|cause| {
        file.error(cause, "give the network an input, and a node that reads it")
    })?;
    let root = Conjunction {
        atoms: (0..query.atoms.len() as u32).map(AtomId).collect(),
        choices: Vec::new(),
    };
    let placed = |Atom { terms, constant, relation }: Atom<usize>| Atom {
        terms: terms.into_iter().map(|(node, factor)| (places[node], factor)).collect(),
        constant,
        relation,
    };
    Ok((graph, Formula { atoms: query.atoms.into_iter().map(placed).collect(), root }))
}

impl<'a> Query<'a> {
    fn find(&self, line: Line, name: &str) -> Result<usize, InputError> {
        self.names.get(name).copied().ok_or_else(|| {
            line.error(
                format!("`{}` is not defined", shown(name)),
                "define each node on a line before its first use",
            )
        })
    }

    fn terms<T>(
        &self,
        line: Line,
        words: &[&str],
        weight: impl Fn(&str) -> Result<T, InputError>,
    ) -> Result<Vec<(usize, T)>, InputError> {
        let (pairs, []) = words.as_chunks() else {
            return Err(
                line.error("the last weight has no node", "write pairs of a weight and a name")
            );
        };
        pairs
            .iter()
            .map(|&[own, name]| Ok((weight(own)?, self.find(line, name)?)))
            .map(|pair| pair.map(|(weight, node)| (node, weight)))
            .collect()
    }

    fn add(&mut self, line: Line<'a>) -> Result<(), InputError> {
        let mut words: Vec<_> = line.text.split_whitespace().collect();
        words[0] = keyword(words[0], &["Input", "ReLU", "Linear", "MaxPool", "Assert"]);
        let node = match words[..] {
            ["Input", name] => Node { name, kind: Kind::Input, bias: 0.0, terms: Vec::new() },
            [kind @ ("ReLU" | "Linear"), name, bias, ref rest @ ..] => {
                let kind = if kind == "ReLU" { Kind::Relu } else { Kind::Linear };
                Node {
                    name,
                    kind,
                    bias: line.float(bias)?,
                    terms: self.terms(line, rest, |word| line.float(word))?,
                }
            }
            ["MaxPool", name, ref sources @ ..] if !sources.is_empty() => {
                let terms = sources
                    .iter()
                    .map(|source| Ok((self.find(line, source)?, 1.0)))
                    .collect::<Result<_, InputError>>()?;
                Node { name, kind: Kind::MaxPool, bias: 0.0, terms }
            }
            // The constant is on the left.
            ["Assert", operator @ ("<=" | ">="), constant, ref rest @ ..] if !rest.is_empty() => {
                let sign = if operator == "<=" { Rational::NEG_ONE } else { Rational::ONE };
                let terms = self.terms(line, rest, |word| Ok(line.exact(word)? * &sign))?;
                self.atoms.push(Atom {
                    terms,
                    constant: -line.exact(constant)? * sign,
                    relation: Relation::AtMost,
                });
                return Ok(());
            }
            _ => {
                let remedy = "write `Input NAME`, `ReLU NAME BIAS W A ...`, `Linear ...`, `MaxPool NAME A ...` or `Assert <= C W A ...`";
                return Err(
                    line.error(format!("`{}` is no line of an RLV file", shown(line.text)), remedy)
                );
            }
        };
        if self.names.insert(node.name, self.nodes.len()).is_some() {
            return Err(line
                .error(format!("`{}` is defined twice", shown(node.name)), "rename one of them"));
        }
        self.nodes.push(node);
        Ok(())
    }

    /// The graph, and the element that each node became.
    fn build(&self) -> Result<(Graph, Vec<Variable>), String> {
        let (mut builder, mut places) = (GraphBuilder::default(), Vec::new());
        let count = self.nodes.iter().filter(|node| node.kind == Kind::Input).count();
        if count == 0 || count == self.nodes.len() {
            return Err("it defines no network".to_owned());
        }
        let (input, mut inputs) = (builder.input("input", vec![count], ElementType::F64)?, 0..);
        while places.len() < self.nodes.len() {
            let layer = self.layer_at(places.len());
            if layer[0].kind == Kind::Input {
                places.extend(
                    inputs
                        .by_ref()
                        .take(layer.len())
                        .map(|element| Variable { node: input, element }),
                );
                continue;
            }
            let node = match layer[0].kind {
                Kind::MaxPool => pool(&mut builder, layer, &places)?,
                _ => dense(&mut builder, layer, &places, input)?,
            };
            builder.alias(layer[0].name, node);
            places.extend((0..layer.len() as u32).map(|element| Variable { node, element }));
        }
        let mut is_output: Vec<_> =
            self.nodes.iter().map(|node| node.kind != Kind::Input).collect();
        self.nodes.iter().flat_map(|node| &node.terms).for_each(|term| is_output[term.0] = false);
        let output = gather(
            &mut builder,
            places.iter().zip(is_output).filter(|pair| pair.1).map(|pair| *pair.0).collect(),
        )?;
        builder.output("output", output);
        Ok((builder.finish(), places))
    }

    fn layer_at(&self, start: usize) -> &[Node<'a>] {
        let (rest, mut edges, mut repeats, mut widest) = (&self.nodes[start..], 0, 0, 0);
        let joins = |&(rank, node): &(usize, &Node)| {
            let sources: FxHashSet<_> = node.terms.iter().map(|term| term.0).collect();
            (edges, repeats) =
                (edges + node.terms.len(), repeats + node.terms.len() - sources.len());
            widest = node.terms.len().max(widest);
            let fits = rank * edges.min(start + repeats).max(widest) <= MOST_CELLS;
            node.kind == rest[0].kind && fits && node.terms.iter().all(|term| term.0 < start)
        };
        &rest[..rest.iter().enumerate().take_while(joins).count()]
    }
}

/// One tensor of these elements.
fn gather(builder: &mut GraphBuilder, elements: Vec<Variable>) -> Result<NodeId, String> {
    let (mut tensors, mut starts, mut size) = (Vec::new(), FxHashMap::default(), 0);
    let index = |own: &Variable| {
        let start = starts.entry(own.node).or_insert_with(|| {
            tensors.push(own.node);
            size += builder.node(own.node).size() as u32;
            size - builder.node(own.node).size() as u32
        });
        *start + own.element
    };
    let indices = elements.iter().map(index).collect();
    builder.select(&tensors, vec![elements.len()], indices)
}

fn pool(builder: &mut GraphBuilder, layer: &[Node], places: &[Variable]) -> Result<NodeId, String> {
    let nth = |rank: usize| {
        layer.iter().map(|node| places[node.terms[rank.min(node.terms.len() - 1)].0]).collect()
    };
    let mut greatest = gather(builder, nth(0))?;
    for rank in 1..layer.iter().map(|node| node.terms.len()).max().unwrap_or(0) {
        let next = gather(builder, nth(rank))?;
        greatest = builder.binary(Binary::Max, greatest, next)?;
    }
    Ok(greatest)
}

fn dense(
    builder: &mut GraphBuilder,
    layer: &[Node],
    places: &[Variable],
    input: NodeId,
) -> Result<NodeId, String> {
    // A source that one node names twice gets a second column, since adding its weights would round.
    let keys = layer.iter().map(|node| {
        let mut repeats = FxHashMap::<usize, usize>::default();
        node.terms
            .iter()
            .map(|term| {
                (*repeats.entry(term.0).and_modify(|count| *count += 1).or_default(), term.0)
            })
            .collect()
    });
    let keys: Vec<Vec<_>> = keys.collect();
    let mut columns = keys.concat();
    columns.sort_unstable();
    columns.dedup();
    let mut sources: Vec<_> = columns.iter().map(|column| places[column.1]).collect();
    sources.extend(columns.is_empty().then_some(Variable { node: input, element: 0 }));
    let mut weights = vec![0.0; layer.len() * sources.len()];
    for ((row, node), keys) in weights.chunks_mut(sources.len()).zip(layer).zip(&keys) {
        keys.iter()
            .zip(&node.terms)
            .for_each(|(key, term)| row[columns.partition_point(|column| column < key)] = term.1);
    }
    let weights = builder.constant(vec![layer.len(), sources.len()], Values::F64(weights))?;
    let (sources, bias) =
        (gather(builder, sources)?, Values::F64(layer.iter().map(|node| node.bias).collect()));
    let (product, bias) =
        (builder.matmul(sources, weights, true)?, builder.constant(vec![layer.len()], bias)?);
    let sums = builder.binary(Binary::Add, product, bias)?;
    if layer[0].kind == Kind::Relu { builder.activation(Activation::Relu, sums) } else { Ok(sums) }
}
