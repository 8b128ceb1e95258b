//! Ties names such as `X_86`, `X_0-3-2` and `FC6_0` to the elements of a graph's tensors.

use nnprove_core::{Atom, Formula, Graph, NodeId, Port, Variable};

use super::{Declaration, Fault};

/// What a declared name stands for.
pub(super) struct Binding {
    pub variable: Variable,
    /// Whether it is named as an input. An output that passes an input on shares its variable.
    pub is_input: bool,
}

pub(super) fn resolve(declarations: &[Declaration], graph: &Graph) -> Result<Vec<Binding>, Fault> {
    // In the competition's dialect X and Y mean input and output, whatever the graph's names.
    let is_generic = |declaration: &Declaration| match declaration.name.split_at_checked(2) {
        Some(("X_" | "Y_", index)) => parse_index(index).is_some(),
        _ => false,
    };
    let binder = Binder { graph, generic: declarations.iter().all(is_generic) };
    declarations.iter().map(|declaration| binder.resolve(declaration)).collect()
}

pub(super) fn substitute(formula: Formula<u32>, bindings: &[Binding]) -> Formula {
    let variable = |name| bindings[name as usize].variable;
    let atoms = formula.atoms.into_iter().map(|atom| renamed(atom, variable));
    Formula { atoms: atoms.collect(), root: formula.root }
}

pub(super) fn renamed(atom: Atom<u32>, variable: impl Fn(u32) -> Variable) -> Atom {
    let Atom { terms, constant, relation } = atom;
    let terms = terms.into_iter().map(|(name, factor)| (variable(name), factor));
    Atom { terms: terms.collect(), constant, relation }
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
    fn resolve(&self, Declaration { name, offset }: &Declaration) -> Result<Binding, Fault> {
        let splits = name.rmatch_indices('_').map(|(at, _)| (&name[..at], &name[at + 1..]));
        for (stem, index) in splits {
            let Some(index) = parse_index(index) else { break };
            let Some((tensors, is_input)) = self.tensors(stem) else { continue };
            let element = self.element(&tensors, &index);
            return element.map(|variable| Binding { variable, is_input }).map_err(|cause| {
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

    /// The tensors that a stem stands for, end to end, and whether it names inputs.
    fn tensors(&self, stem: &str) -> Option<(Vec<NodeId>, bool)> {
        let (inputs, outputs) = (self.graph.inputs(), self.graph.outputs());
        let is_among = |ports: &[Port]| ports.iter().any(|port| port.name == stem);
        // `X_1_0` is an element of the input `X_1`, if there is one, and not a per-axis index.
        let by_name =
            !self.generic || stem.contains('_') && (is_among(inputs) || is_among(outputs));
        let named = if by_name { self.graph.find(stem) } else { None };
        let ports = match (named, stem) {
            (Some(node), _) => return Some((vec![node], is_among(inputs))),
            (None, "X") => inputs,
            (None, "Y") => outputs,
            (None, _) => return None,
        };
        Some((ports.iter().map(|port| port.node).collect(), stem == "X"))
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
