//! Builds one graph of a query's networks, on its free inputs.

use nnprove_core::{GraphBuilder, NodeId, Variable};

use super::declarations::{Declarations, Role, Tensor};
use super::steps::gather;
use super::ties::Ties;
use crate::Source;
use crate::copied::Copied;

/// `own` holds each declared tensor's node in its model. Returns the new graph's variable for each
/// free input, and its node for each declared tensor. Its inputs and outputs have their declared names.
pub(super) fn networks(
    builder: &mut GraphBuilder,
    declarations: &Declarations,
    sources: &[Source],
    own: &[NodeId],
    ties: &Ties,
) -> Result<(Vec<Variable>, Vec<NodeId>), String> {
    let tensors = || declarations.tensors.iter().zip(own.iter().copied());
    let model_node = |(tensor, node): (&Tensor, NodeId)| sources[tensor.network].graph.node(node);
    let inputs = || tensors().filter(|pair| pair.0.role == Role::Input);

    let mut free = Vec::new();
    for pair @ (tensor, _) in inputs() {
        let (count, like) =
            (tensor.scalars().filter(|&own| ties.leader(own) == own).count(), model_node(pair));
        if count > 0 {
            let shape = if count == tensor.size() { like.shape.clone() } else { vec![count] };
            let node = builder.input(&tensor.name, shape, like.element_type)?;
            free.extend((0..count as u32).map(|element| Variable { node, element }));
        }
    }
    let mut arguments: Vec<(Vec<Variable>, NodeId)> = Vec::new();
    let mut nodes = Vec::new();
    for (network, source) in sources.iter().enumerate() {
        let mut given = Vec::new();
        for pair @ (tensor, node) in inputs().filter(|pair| pair.0.network == network) {
            let place = |own| free[ties.free.partition_point(|&input| input < ties.leader(own))];
            let elements: Vec<_> = tensor.scalars().map(place).collect();
            // Equal arguments must be one node, or the layers after them would not merge.
            let shape = model_node(pair).shape.clone();
            let known = arguments
                .iter()
                .find(|own| own.0 == elements && builder.node(own.1).shape == shape);
            let argument = match known {
                Some(own) => own.1,
                None => {
                    gather(builder, elements.iter().copied(), shape, model_node(pair).element_type)?
                }
            };
            arguments.push((elements, argument));
            given.push((node, argument));
        }
        let targets: Vec<_> =
            tensors().filter(|pair| pair.0.network == network).map(|pair| pair.1).collect();
        nodes.extend(Copied::new(builder, source.graph, &given)?.reach(builder, &targets)?);
    }
    for (tensor, &node) in declarations.tensors.iter().zip(&nodes) {
        match tensor.role {
            Role::Output => builder.output(&tensor.name, node),
            _ => builder.alias(&tensor.name, node),
        }
    }
    Ok((free, nodes))
}
