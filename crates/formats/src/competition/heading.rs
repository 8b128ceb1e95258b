//! The lines above the rows of an instance list: titles, and a header that places the columns.

use std::path::Path;

const NETWORK: [&str; 4] = ["onnx", "network", "net", "model"];
const PROPERTY: [&str; 5] = ["vnnlib", "property", "prop", "spec", "specification"];
const TIMEOUT: [&str; 4] = ["timeout", "timelimit", "limit", "seconds"];

/// Where a row keeps its parts.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub network: usize,
    pub property: usize,
    pub timeout: usize,
    /// The most fields in a row.
    pub width: usize,
}

impl Columns {
    pub const USUAL: Self = Self { network: 0, property: 1, timeout: 2, width: 3 };

    /// `None` unless the fields head both a network and a property.
    pub fn headed(fields: &[String]) -> Result<Option<Self>, String> {
        let [networks, properties, timeouts] = [&NETWORK[..], &PROPERTY, &TIMEOUT].map(|names| {
            (0..fields.len()).filter(|&column| heads(&fields[column], names)).collect::<Vec<_>>()
        });
        let (Some(&network), Some(&property)) = (networks.first(), properties.first()) else {
            return Ok(None);
        };
        if let Some(twins) = [&networks, &properties, &timeouts].iter().find(|all| all.len() > 1) {
            let [first, second] = [0, 1].map(|rank| &fields[twins[rank]]);
            return Err(format!("the headings `{first}` and `{second}` mean the same"));
        }
        // A time limit under a heading in another language must not be dropped.
        let timeout = timeouts.first().copied().unwrap_or(network.max(property) + 1);
        Ok(Some(Self { network, property, timeout, width: fields.len().max(timeout + 1) }))
    }
}

/// Whether it is one of `names`, in any case, and perhaps with a word like `path` or a unit.
fn heads(field: &str, names: &[&str]) -> bool {
    let letters: String = field.to_lowercase().chars().filter(|c| c.is_alphanumeric()).collect();
    let is_aside = |rest: &str| ["", "s", "sec", "seconds", "path", "file"].contains(&rest);
    !field.contains('.')
        && names.iter().any(|name| letters.strip_prefix(name).is_some_and(is_aside))
}

/// Whether a file of this name lies beside the list.
pub(super) fn is_file(list: &Path, name: &str) -> bool {
    let path = list.with_file_name(name);
    path.is_file() || path.with_added_extension("gz").is_file()
}

/// Whether nothing in a line suggests an instance. Any doubt makes it a row, which can be refused.
pub(super) fn is_title(fields: &[String]) -> bool {
    let is_path = |field: &String| {
        field.split(['.', '/', '\\']).skip(1).any(|part| part.starts_with(char::is_alphabetic))
    };
    let has_timeout = fields.get(2).is_some_and(|field| field.parse::<f64>().is_ok());
    !has_timeout && !fields.iter().any(is_path)
}
