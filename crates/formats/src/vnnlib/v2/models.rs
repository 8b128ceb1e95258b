//! Pairs each declared network with a model, and each declared tensor with a node of it.

use nnprove_core::{ElementType, Graph, NodeId, Op, Port, Values};
use rustc_hash::FxHashSet;

use super::Parsed;
use super::declarations::{Declarations, Kinship, Network, Role, Sort, Tensor};
use super::isomorphism;
use crate::Source;
use crate::onnx::TensorType;
use crate::vnnlib::{Fault, quote};

const SAME_MODEL: &str =
    "check that the query is meant for this model; `nnprove inspect` describes both";

/// The model of each declared network. A model without a name is that of the only one that needs one.
pub(super) fn assign<'a>(
    declarations: &Declarations,
    models: &[(Option<&str>, Source<'a>)],
) -> Parsed<Vec<Source<'a>>> {
    let networks = &declarations.networks;
    let remedy = options(declarations);
    let is_surplus = |name: &&str| networks.iter().all(|own| own.name != *name);
    if let Some(name) = models.iter().filter_map(|model| model.0).find(is_surplus) {
        let cause =
            format!("a model is given for {}, but no such network is declared", quote(name));
        return Err(Fault::new(networks[0].offset, cause, remedy));
    }
    let mut sources: Vec<Source> = Vec::new();
    for own in networks {
        let is_own = |name: Option<&str>| name.map_or(sources.is_empty(), |name| name == own.name);
        let given = models.iter().find(|model| is_own(model.0)).map(|model| model.1);
        let refuse = |offset, cause: String| Err(Fault::new(offset, cause, remedy.clone()));
        let source = match (own.kinship, given) {
            (Some(Kinship::EqualTo(other)), None) => sources[other],
            (Some(Kinship::EqualTo(other)), Some(_)) => {
                let (name, other) = (&own.name, &networks[other].name);
                let cause =
                    format!("`{name}` is equal-to `{other}`, so it takes no model of its own");
                return refuse(own.kinship_offset, cause);
            }
            (_, None) => return Err(lack(declarations, own)),
            (_, Some(source)) => source,
        };
        if let Some(Kinship::IsomorphicTo(other)) = own.kinship {
            let names = [&own.name, &networks[other].name].map(String::as_str);
            if let Some(difference) = isomorphism::difference([source, sources[other]], names) {
                let cause =
                    format!("`{}` is not isomorphic to `{}`: {difference}", names[0], names[1]);
                let remedy = "check the two files, or drop the clause: any networks can be compared without it";
                return Err(Fault::new(own.kinship_offset, cause, remedy));
            }
        }
        sources.push(source);
    }
    Ok(sources)
}

pub(super) fn lack(declarations: &Declarations, network: &Network) -> Fault {
    let cause = format!("no model is given for the network `{}`", network.name);
    Fault::new(network.offset, cause, options(declarations))
}

fn options(declarations: &Declarations) -> String {
    let is_needy = |own: &&Network| !matches!(own.kinship, Some(Kinship::EqualTo(_)));
    let needy = declarations.networks.iter().filter(is_needy);
    needy.fold("give".to_owned(), |text, own| format!("{text} --network {}=FILE", own.name))
}

/// For each declared tensor, its node in its own model and the type that the model gives it.
pub(super) fn bind(
    declarations: &Declarations,
    sources: &[Source],
) -> Parsed<Vec<(NodeId, TensorType)>> {
    let mut bound = Vec::new();
    for (position, (network, source)) in declarations.networks.iter().zip(sources).enumerate() {
        let names = |ports: &[Port]| ports.iter().map(|port| port.name.clone()).collect::<Vec<_>>();
        let mut queues = [
            (Role::Input, "inputs", names(source.graph.inputs())),
            (Role::Initialized, "inputs with an initializer", source.tensors.initialized.clone()),
            (Role::Output, "outputs", names(source.graph.outputs())),
        ];
        // The second kind is checked first, since a wrong `initialized` also leaves an input short.
        for (role, noun, names) in [1, 0, 2].map(|rank| &queues[rank]) {
            let count = declarations.of_network(position).filter(|own| own.role == *role).count();
            if count != names.len() && (count > 0 || *role != Role::Initialized) {
                let listed: Vec<_> =
                    names.iter().take(8).map(|name| format!(" {}", quote(name))).collect();
                let cause = format!(
                    "of {noun}, `{}` declares {count} and its model has {}{}{}",
                    network.name,
                    names.len(),
                    if names.is_empty() { "" } else { ":" },
                    listed.join(",")
                );
                let remedy = match role {
                    Role::Output => "declare all of the model's outputs, in its order",
                    _ => {
                        "declare all of the model's inputs, in its order; mark all those that have an initializer `initialized`, or leave them out"
                    }
                };
                return Err(Fault::new(network.offset, cause, remedy));
            }
        }
        check_order(declarations.of_network(position), *source)?;
        queues.iter_mut().for_each(|queue| queue.2.reverse());
        for tensor in declarations.of_network(position) {
            let queue = queues.iter_mut().find(|queue| queue.0 == tensor.role);
            let name = match &tensor.role {
                Role::Hidden(name) => name.clone(),
                _ => queue.and_then(|queue| queue.2.pop()).expect("they were counted"),
            };
            bound.push(find(tensor, &name, *source)?);
        }
    }
    Ok(bound)
}

/// Inputs bind by position, so those that are marked `initialized` must stand where the model's do.
fn check_order<'a>(tensors: impl Iterator<Item = &'a Tensor>, source: Source) -> Parsed<()> {
    let inputs: Vec<_> =
        tensors.filter(|own| matches!(own.role, Role::Input | Role::Initialized)).collect();
    if inputs.iter().all(|own| own.role == Role::Input) {
        return Ok(());
    }
    for (tensor, name) in inputs.into_iter().zip(&source.tensors.inputs) {
        let is_stored = source.tensors.initialized.contains(name);
        if is_stored != (tensor.role == Role::Initialized) {
            let (marked, has) = if is_stored { ("is not", "an") } else { ("is", "no") };
            let cause = format!(
                "`{}` {marked} marked `initialized`, but the model's input in its place, {}, has {has} initializer",
                tensor.name,
                quote(name)
            );
            let remedy = "declare the inputs in the model's order, or leave out all that have an initializer";
            return Err(Fault::new(tensor.offset, cause, remedy));
        }
    }
    Ok(())
}

/// An integer that a tensor may hold and a double, in which values are compared, may not.
fn long_integer(graph: &Graph, node: NodeId) -> Option<i64> {
    let (mut waiting, mut seen) = (vec![node], FxHashSet::default());
    while let Some(id) = waiting.pop() {
        let node = graph.node(id);
        let integers = match &node.op {
            Op::Constant(values) if let Values::Int(values) = &**values => values,
            Op::ArgMax { labels, .. } => labels,
            _ => {
                if node.element_type == ElementType::Int && seen.insert(id) {
                    waiting.extend(&node.operands);
                }
                continue;
            }
        };
        if let Some(&long) = integers.iter().find(|value| value.unsigned_abs() > 1 << 53) {
            return Some(long);
        }
    }
    None
}

/// The model's tensor of this name, if it is as declared.
fn find(tensor: &Tensor, name: &str, source: Source) -> Parsed<(NodeId, TensorType)> {
    let refuse = |cause: String, remedy: &str| Err(Fault::new(tensor.offset, cause, remedy));
    let (graph, own, theirs) = (source.graph, &tensor.name, quote(name));
    let untyped = || {
        graph
            .find(name)
            .filter(|_| source.tensors.by_name.is_empty())
            .map(|node| (node, TensorType::holding(graph.node(node).element_type)))
    };
    let is_given =
        || source.tensors.given.contains(name) || graph.inputs().iter().any(|own| own.name == name);
    let found = source.tensors.by_name.get(name).copied().or_else(untyped);
    let is_hidden = matches!(tensor.role, Role::Hidden(_));
    let Some((node, of)) = found.filter(|_| !is_hidden || !is_given()) else {
        let computed = source.tensors.by_name.iter().filter(|pair| graph.node(pair.1.0).varies);
        let mut names: Vec<_> = computed.map(|(name, (node, _))| (node, name)).collect();
        names.retain(|(_, name)| graph.inputs().iter().all(|port| port.name != **name));
        names.sort();
        let listed: String =
            names.iter().take(12).map(|own| format!(", {}", quote(own.1))).collect();
        let remedy =
            format!("name the output of an ONNX node{}", listed.replacen(',', ", such as", 1));
        return refuse(format!("no node of the model has an output named {theirs}"), &remedy);
    };
    let shape = &graph.node(node).shape;
    if !has_same_order(&tensor.shape, shape) {
        let cause =
            format!("`{own}` has shape {:?}, but the model's {theirs} has {shape:?}", tensor.shape);
        return refuse(cause, SAME_MODEL);
    }
    if let Some(long) = long_integer(graph, node) {
        return refuse(
            format!("the model's {theirs} holds {long}, and integers beyond 2^53 are unsupported"),
            "export the model without that tensor, or with smaller numbers",
        );
    }
    match tensor.sort {
        Sort::Onnx(declared) if declared != of => refuse(
            format!("`{own}` is declared {declared}, but the model's {theirs} is {of}"),
            &format!("declare it {of}, or declare every tensor `real`"),
        ),
        Sort::Onnx(_) if !of.is_supported() => refuse(
            format!("the type {of} of `{own}` is unsupported"),
            "declare every tensor `real`",
        ),
        _ => Ok((node, of)),
    }
}

/// Whether one shape only joins neighbouring axes of the other, or drops axes of length 1.
/// `[3, 8, 8]` and `[8, 8, 3]` have one size, but an index would not mean what its author meant.
fn has_same_order(a: &[usize], b: &[usize]) -> bool {
    let cuts = |shape: &[usize]| -> Vec<usize> {
        (0..=shape.len()).map(|axes| shape[..axes].iter().product()).collect()
    };
    let (a, b) = (cuts(a), cuts(b));
    let is_within = |a: &[usize], b: &[usize]| a.iter().all(|cut| b.contains(cut));
    a.last() == b.last() && (is_within(&a, &b) || is_within(&b, &a))
}
