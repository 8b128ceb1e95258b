//! Describes a network, a property or a diagram in plain words.

mod network;
mod other;
mod property;
mod query;

use std::fmt;
use std::path::Path;

use nnprove_formats::plain::{Format, eran};
use nnprove_formats::{File, InputError, Kind, decision, onnx, read_network, vnnlib};

use crate::wording::count;
use crate::{Diagram, Error};

/// What a file holds. It displays as a few lines of plain words.
#[derive(Clone, Debug)]
pub struct Description {
    lines: Vec<String>,
    json: serde_json::Value,
}

impl Description {
    /// The object that `nnprove inspect --json` prints, on one line.
    pub fn to_json(&self) -> String {
        self.json.to_string()
    }
}

impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// Describes a network, a property or a diagram, told apart by content.
pub fn inspect(path: impl AsRef<Path>) -> Result<Description, Error> {
    let file = File::read(path.as_ref())?;
    other::refuse_known(&file)?;
    let format = Format::of(&file);
    if nnprove_formats::dnnp::is_named(&file) {
        let lines = vec!["A DNNP property. It is a program, so it is not run here; `nnprove convert` writes it as VNN-LIB.".to_owned()];
        let json = serde_json::json!({ "version": crate::JSON_VERSION, "kind": "property", "sentences": lines });
        return Ok(Description { lines, json });
    }
    let mut description = match file.kind() {
        _ if Diagram::resembles(&file) && file.head_of(256).contains("\"diagram\"") => {
            diagram(&Diagram::from_file(&file)?)
        }
        _ if format == Some(Format::Marabou) => sentences(vec![
            "A Marabou property. It is checked when it is read beside its network.".to_owned(),
        ]),
        _ if format == Some(Format::EranProperty) => {
            eran_property(eran::property::summarise(&file)?)
        }
        _ if format.is_some() => network::describe(&read_network(&file, false)?.model),
        Kind::Property if file.is_yaml() => {
            sentences(decision::describe(&file)?.lines().map(str::to_owned).collect())
        }
        Kind::Property if vnnlib::v2::resembles(&file) => query::describe(&file)?,
        Kind::Property => property::describe(vnnlib::parse(&file)?),
        Kind::Network => match read_network(&file, false) {
            Ok(own) => network::describe(&own.model),
            Err(error) if !file.is_keras() => return Err(error.into()),
            Err(error) => {
                let mut description =
                    network::describe(&read_network(&file, true).map_err(|_| error)?.model);
                description.lines.push("Its last layer is a Lambda, taken here as a duelling head; other commands need --duelling.".to_owned());
                description
            }
        },
        Kind::Other => network::describe(&onnx::read(&file).map_err(|_| {
            let cause = "this is neither an ONNX model nor a VNN-LIB property";
            InputError::new(file.path(), cause, "name a .onnx or a .vnnlib file")
        })?),
    };
    description.json["version"] = crate::JSON_VERSION.into();
    Ok(description)
}

fn sentences(lines: Vec<String>) -> Description {
    Description { json: serde_json::json!({ "kind": "property", "sentences": lines }), lines }
}

fn eran_property(summary: eran::property::Summary) -> Description {
    let eran::property::Summary { inputs, unions, outputs, constraints } = summary;
    let region = match unions {
        0 => format!("An ERAN box over {}.", count(inputs, "input")),
        _ => {
            format!("An ERAN box over {}, {unions} with a union of ranges.", count(inputs, "input"))
        }
    };
    let condition = format!(
        "{} in ERAN's form, over {}. The network is safe where all hold.",
        count(constraints, "constraint"),
        count(outputs, "output")
    );
    let mut description = sentences(match (inputs, constraints) {
        (0, _) => vec![condition, "A property also needs an input box.".to_owned()],
        (_, 0) => {
            vec![region, "It is a region. A property also needs output constraints.".to_owned()]
        }
        _ => vec![region, condition],
    });
    (description.json["inputs"], description.json["outputs"]) = (inputs.into(), outputs.into());
    description
}

fn diagram(diagram: &Diagram) -> Description {
    let (nodes, inputs, classes) =
        (diagram.node_count(), diagram.obdd.order.len(), diagram.obdd.terminals);
    let network = format!("{:016x}", diagram.header.network);
    let opening = format!(
        "A diagram of {} on {}, with {classes} classes, for the network with the hash {network}.",
        count(nodes, "node"),
        count(inputs, "input")
    );
    let json = serde_json::json!({ "kind": "diagram", "nodes": nodes, "inputs": inputs, "classes": classes, "radius": diagram.radius(), "network": network });
    Description { lines: vec![opening, diagram.region().sentence()], json }
}
