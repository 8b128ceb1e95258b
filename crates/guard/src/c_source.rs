//! Fills `template.c` with the names and tables of a guard.

use crate::lookup::Step;
use crate::{Guard, rules};

pub(crate) fn write(guard: &Guard, prefix: &str) -> String {
    let prefix = identifier(prefix);
    let tables = Tables::of(guard);
    let mut source = String::new();
    // Every second piece is the name of a blank.
    for (index, piece) in include_str!("template.c").split('@').enumerate() {
        source += &match piece {
            text if index % 2 == 0 => text.to_owned(),
            "prefix" => prefix.clone(),
            "PREFIX" => prefix.to_ascii_uppercase(),
            "network" => format!("{:016x}", guard.network),
            "property" => format!("{:016x}", guard.property),
            "inputs" => guard.inputs.to_string(),
            "outputs" => guard.outputs.to_string(),
            "part_count" => guard.parts.len().to_string(),
            "rule_count" => guard.rules.len().to_string(),
            "preference" => match rules::prefers_lowest(&guard.rules) {
                Some(true) => "-1".to_owned(),
                Some(false) => "1".to_owned(),
                None => "0".to_owned(),
            },
            "parts" => tables.parts.text.clone(),
            "rules" => tables.rules.text.clone(),
            "nodes" => tables.nodes.text.clone(),
            "indices" => tables.indices.text.clone(),
            "doubles" => tables.doubles.text.clone(),
            "floats" => tables.floats.text.clone(),
            _ => unreachable!("the template has no blank named {piece}"),
        };
    }
    source
}

fn identifier(prefix: &str) -> String {
    let name = prefix.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
    let begins_well = name.starts_with(|letter: char| letter.is_ascii_alphabetic());
    if begins_well { name } else { format!("guard{name}") }
}

/// The initialisers of the arrays. Parts and rules hold offsets into the other four.
#[derive(Default)]
struct Tables {
    parts: Table,
    rules: Table,
    nodes: Table,
    indices: Table,
    doubles: Table,
    floats: Table,
}

impl Tables {
    fn of(guard: &Guard) -> Self {
        let mut tables = Self::default();
        for part in &guard.parts {
            let sides = tables.push_doubles(part.sides.as_flattened());
            let constants = tables.push_doubles(&part.planes.constants);
            let floats = part.planes.coefficients.iter().map(|&value| hex(value.into()) + "f");
            let coefficients = tables.floats.push(floats);
            let nodes = tables.nodes.push(part.nodes.iter().map(|node| node_entry(node.unpack())));
            let axes = tables.indices.push(part.axes.iter().map(u32::to_string));
            let count = part.axes.len();
            let entry =
                format!("{{{sides}, {axes}, {count}, {nodes}, {constants}, {coefficients}}}");
            tables.parts.push([entry]);
        }
        for rule in &guard.rules {
            let sides = tables.push_doubles(rule.sides.as_flattened());
            let forbidden = tables.indices.push(rule.forbidden.iter().map(u32::to_string));
            tables.rules.push([format!("{{{sides}, {forbidden}, {}}}", rule.forbidden.len())]);
        }
        tables
    }

    fn push_doubles(&mut self, values: &[f64]) -> usize {
        self.doubles.push(values.iter().map(|&value| hex(value)))
    }
}

#[derive(Default)]
struct Table {
    text: String,
    entries: usize,
}

impl Table {
    /// Appends entries, and returns the offset of the first.
    fn push(&mut self, entries: impl IntoIterator<Item = String>) -> usize {
        let offset = self.entries;
        for entry in entries {
            self.text += if self.entries.is_multiple_of(4) { "\n    " } else { " " };
            self.text += &entry;
            self.text.push(',');
            self.entries += 1;
        }
        offset
    }
}

fn node_entry(step: Step) -> String {
    match step {
        Step::Split { input, cut, first } => format!("{{{}, {input}, {first}, 0, 0}}", hex(cut)),
        Step::Leaf { first, safe, violating } => {
            let [safe, violating] = [safe, violating].map(|count| count.map_or(-1, |n| n as i64));
            format!("{{0, -1, {first}, {safe}, {violating}}}")
        }
    }
}

/// A finite value as a hexadecimal literal, which no compiler has to round.
fn hex(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let bits = value.abs().to_bits();
    let (whole, exponent) = match (bits >> 52) as i32 {
        0 => (0, if bits == 0 { 0 } else { -1022 }),
        biased => (1, biased - 1023),
    };
    let fraction = format!("{:013x}", bits & ((1 << 52) - 1));
    format!("{sign}0x{whole}.{}p{exponent}", fraction.trim_end_matches('0'))
}
