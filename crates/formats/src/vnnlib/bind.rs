//! Ties names such as `X_86`, `X_0-3-2` and `FC6_0` to the elements of a graph's tensors.

use nnprove_core::{Atom, Formula, Graph, NodeId, Port, Variable};

use super::{Declaration, Fault, Query};

pub(super) fn bind(query: Query, graph: &Graph) -> Result<Formula, Fault> {
    // In the competition's dialect X and Y mean input and output, whatever the graph's names.
    let is_generic = |declaration: &Declaration| match declaration.name.split_at_checked(2) {
        Some(("X_" | "Y_", index)) => parse_index(index).is_some(),
        _ => false,
    };
    let binder = Binder { graph, generic: query.declarations.iter().all(is_generic) };
    let variables = query.declarations.iter().map(|declaration| binder.resolve(declaration));
    let variables = variables.collect::<Result<Vec<_>, _>>()?;
    let atoms = query.formula.atoms.into_iter().map(|Atom { terms, constant, relation }| {
        let terms = terms.into_iter().map(|(index, factor)| (variables[index as usize], factor));
        Atom { terms: terms.collect(), constant, relation }
    });
    Ok(Formula { atoms: atoms.collect(), root: query.formula.root })
}

/// One flat index, or one for each axis, joined by dashes or underscores.
fn parse_index(text: &str) -> Option<Vec<usize>> {
    let number = |part: &str| {
        let is_number = !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
        is_number.then(|| part.parse().unwrap_or(usize::MAX))
    };
    text.split(['-', '_']).map(number).collect()
}

struct Binder<'a> {
    graph: &'a Graph,
    /// Every name is `X_` or `Y_` with an index.
    generic: bool,
}

impl Binder<'_> {
    fn resolve(&self, Declaration { name, offset }: &Declaration) -> Result<Variable, Fault> {
        let splits = name.rmatch_indices('_').map(|(at, _)| (&name[..at], &name[at + 1..]));
        for (stem, index) in splits {
            let Some(index) = parse_index(index) else { break };
            let Some(tensors) = self.tensors(stem) else { continue };
            return self.element(&tensors, &index).map_err(|cause| {
                let remedy = "check that the property is meant for this network; \
                    `nnprove inspect` describes both";
                Fault::new(*offset, format!("`{name}` is out of range: {}", cause(stem)), remedy)
            });
        }
        let names = |ports: &[Port]| {
            ports.iter().map(|port| format!("`{}`", port.name)).collect::<Vec<_>>().join(", ")
        };
        let (inputs, outputs) = (names(self.graph.inputs()), names(self.graph.outputs()));
        Err(Fault::new(
            *offset,
            format!("`{name}` names no element of the network"),
            format!(
                "write X_0 or Y_0, or put the index after a tensor's name: {inputs}, {outputs}"
            ),
        ))
    }

    /// The tensors that a stem stands for, end to end.
    fn tensors(&self, stem: &str) -> Option<Vec<NodeId>> {
        let named = if self.generic { None } else { self.graph.find(stem) };
        let ports = match (named, stem) {
            (Some(node), _) => return Some(vec![node]),
            (None, "X") => self.graph.inputs(),
            (None, "Y") => self.graph.outputs(),
            (None, _) => return None,
        };
        Some(ports.iter().map(|port| port.node).collect())
    }

    /// The element, or what to say about the stem.
    fn element(
        &self,
        tensors: &[NodeId],
        index: &[usize],
    ) -> Result<Variable, impl Fn(&str) -> String> {
        let nodes = tensors.iter().map(|&id| (id, self.graph.node(id)));
        let flat = match (index, tensors) {
            (&[flat], _) => Some(flat),
            (_, &[only]) => flatten(index, &self.graph.node(only).shape),
            _ => None,
        };
        if let Some(mut rest) = flat {
            for (id, node) in nodes.clone() {
                if rest < node.size() {
                    return Ok(Variable { node: id, element: rest as u32 });
                }
                rest -= node.size();
            }
        }
        Err(move |stem: &str| {
            let size: usize = nodes.clone().map(|(_, node)| node.size()).sum();
            let shapes: Vec<_> =
                nodes.clone().map(|(_, node)| format!("{:?}", node.shape)).collect();
            format!("the network has only {size} of `{stem}`, in shape {}", shapes.join(" and "))
        })
    }
}

/// The row-major position of a per-axis index. Leading axes of length 1 may be left out or added.
fn flatten(index: &[usize], shape: &[usize]) -> Option<usize> {
    let rank = index.len().min(shape.len());
    let (extra_index, index) = index.split_at(index.len() - rank);
    let (extra_axes, shape) = shape.split_at(shape.len() - rank);
    if extra_index.iter().any(|&i| i != 0) || extra_axes.iter().any(|&length| length != 1) {
        return None;
    }
    index
        .iter()
        .zip(shape)
        .try_fold(0, |flat, (&i, &length)| (i < length).then(|| flat * length + i))
}
