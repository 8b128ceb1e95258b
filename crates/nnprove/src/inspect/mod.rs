//! Describes a network or a property in plain words.

mod network;
mod property;

use std::fmt;
use std::path::Path;

use nnprove_formats::{File, InputError, Kind, onnx, vnnlib};

use crate::Error;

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

/// Describes an ONNX network or a VNN-LIB property, told apart by content.
pub fn inspect(path: impl AsRef<Path>) -> Result<Description, Error> {
    let file = File::read(path.as_ref())?;
    let mut description = match file.kind() {
        Kind::Property => property::describe(vnnlib::parse(&file)?),
        Kind::Network => network::describe(&onnx::read(&file)?),
        Kind::Other => network::describe(&onnx::read(&file).map_err(|_| {
            let cause = "this is neither an ONNX model nor a VNN-LIB property";
            InputError::new(file.path(), cause, "name a .onnx or a .vnnlib file")
        })?),
    };
    description.json["version"] = crate::JSON_VERSION.into();
    Ok(description)
}
