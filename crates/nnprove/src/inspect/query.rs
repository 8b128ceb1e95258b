//! The description of a VNN-LIB 2.0 query.

use nnprove_formats::File;
use nnprove_formats::vnnlib::v2::{Declarations, Kinship, Query, Role, Tensor};
use serde_json::{Value, json};

use super::Description;
use super::property::Speaker;
use crate::Error;
use crate::wording::count;

/// A shape costs a few bytes, and a box costs memory for each input.
const MOST_INPUTS: usize = 1 << 22;

pub(super) fn describe(file: &File) -> Result<Description, Error> {
    let query = Query::parse(file)?;
    let declarations @ Declarations { networks, tensors, .. } = query.declarations();
    let [inputs, outputs] = [Role::Input, Role::Output]
        .map(|role| tensors.iter().filter(|own| own.role == role).map(Tensor::size).sum::<usize>());
    let mut lines = vec![format!(
        "A VNN-LIB 2.0 query over {}, {} and {}.",
        count(networks.len(), "network"),
        count(inputs, "input"),
        count(outputs, "output")
    )];
    let networks: Vec<_> =
        (0..networks.len()).map(|n| network(declarations, n, &mut lines)).collect();
    let arithmetic = if query.is_typed() { "float" } else { "real" };
    lines.push(format!("Its types ask for {arithmetic} arithmetic."));
    let json = json!({
        "kind": "property", "inputs": inputs, "outputs": outputs,
        "networks": networks, "arithmetic": arithmetic,
    });
    if inputs > MOST_INPUTS {
        lines.push("It has too many inputs to describe its region.".to_owned());
        return Ok(Description { lines, json });
    }
    let outline = query.outline()?;
    if let tied @ 1.. = inputs - outline.inputs.len() {
        lines.push(format!("Its equalities replace {} by earlier ones.", count(tied, "input")));
    }
    let name = &|variable| outline.name(variable);
    let speaker = Speaker { formula: &outline.formula, name, inputs: &outline.inputs };
    Ok(speaker.extend(Description { lines, json }))
}

/// Adds the lines about a network, and returns it as JSON.
fn network(declarations: &Declarations, position: usize, lines: &mut Vec<String>) -> Value {
    let (networks, name) = (&declarations.networks, &declarations.networks[position].name);
    let (mut json, needs) = (json!({ "name": name }), format!("needs --network {name}=FILE"));
    lines.push(match networks[position].kinship {
        None => format!("The network `{name}` {needs}."),
        Some(Kinship::EqualTo(other)) => {
            json["equal_to"] = networks[other].name.clone().into();
            format!("The network `{name}` is the same model as `{}`.", networks[other].name)
        }
        Some(Kinship::IsomorphicTo(other)) => {
            json["isomorphic_to"] = networks[other].name.clone().into();
            format!(
                "The network `{name}` has the graph of `{}`, and {needs}.",
                networks[other].name
            )
        }
    });
    let describe = |Tensor { name, role, sort, shape, .. }: &Tensor| {
        let node = if let Role::Hidden(node) = role { Some(node) } else { None };
        let place = node.map(|node| format!(", the model's {node:?}")).unwrap_or_default();
        lines.push(format!("    {} `{name}`: {sort} of shape {shape:?}{place}", role.word()));
        json!({ "name": name, "role": role.word(), "type": sort.to_string(), "shape": shape })
    };
    json["tensors"] = declarations.of_network(position).map(describe).collect();
    json
}
