//! The files of VNN-COMP: `instances.csv`, and the text of a witness.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use nnprove_core::{ElementType, Witness};

use crate::{File, InputError};

/// One usable row of `instances.csv`.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// The network's path, resolved against the list's folder.
    pub network: PathBuf,
    /// The property's path, resolved likewise.
    pub property: PathBuf,
    /// The time limit in seconds, if the row gives one.
    pub timeout: Option<f64>,
}

/// One row of `instances.csv`. A bad row does not spoil the others.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// Its line in the file, from 1.
    pub line: usize,
    /// The network as the row spells it.
    pub onnx: String,
    /// The property as the row spells it.
    pub vnnlib: String,
    /// What it asks for, or why that is unclear.
    pub instance: Result<Instance, InputError>,
}

const ROW_FORM: &str = "write each row as NETWORK,PROPERTY,SECONDS";

/// Reads rows of `onnx,vnnlib,timeout`. Blank rows, `#` comments and a header are passed over.
pub fn read_instances(file: &File) -> Result<Vec<Row>, InputError> {
    let text = file.text().replace("\r\n", "\n").replace('\r', "\n");
    if file.kind() != crate::Kind::Other || text.contains('\0') {
        return Err(file.error("this is not a list of instances", ROW_FORM));
    }
    let mut rows = Vec::new();
    // Each line is parsed alone, so that a stray quote cannot swallow the rows after it.
    for (index, line) in text.lines().enumerate() {
        let fields = fields(line);
        let is_hint = line.starts_with("sep=") || line.trim_start().starts_with('#');
        if fields.is_empty() || is_hint || rows.is_empty() && is_header(&fields) {
            continue;
        }
        let field = |column: usize| fields.get(column).cloned().unwrap_or_default();
        let instance =
            instance(file.path(), &fields).map_err(|c| file.error(c, ROW_FORM).at_line(index + 1));
        rows.push(Row { line: index + 1, onnx: field(0), vnnlib: field(1), instance });
    }
    if rows.is_empty() {
        return Err(file.error("it lists no instance", ROW_FORM));
    }
    Ok(rows)
}

/// The fields of one line, without empty ones at the end.
fn fields(line: &str) -> Vec<String> {
    let split = |delimiter: u8| {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .delimiter(delimiter)
            .from_reader(line.trim().as_bytes());
        let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
        let unquoted = record.iter().map(|field| field.trim().trim_matches('"').to_owned());
        unquoted.collect::<Vec<_>>()
    };
    // Semicolons and tabs come first: files that use them may have decimal commas.
    let mut candidates = [b';', b'\t', b','].map(split).into_iter();
    let mut fields = candidates.find(|fields| fields.len() >= 3).unwrap_or_else(|| split(b','));
    while fields.last().is_some_and(String::is_empty) {
        fields.pop();
    }
    fields
}

fn is_header(fields: &[String]) -> bool {
    let is_label =
        |field: &String| !field.contains(['.', '/', '\\']) && field.parse::<f64>().is_err();
    fields.len() >= 2 && fields.iter().all(is_label)
}

fn instance(list: &Path, fields: &[String]) -> Result<Instance, String> {
    let (network, property, timeout) = match fields {
        [network, property] => (network, property, None),
        [network, property, timeout] => (network, property, Some(parse_seconds(timeout)?)),
        _ => return Err(format!("the row has {} fields instead of 3", fields.len())),
    };
    if network.is_empty() || property.is_empty() {
        return Err("a path is empty".to_owned());
    }
    let resolve = |path: &str| {
        let path = list.parent().unwrap_or(Path::new("")).join(path);
        // The competition stores its files gzipped but lists them without the suffix.
        let packed = path.with_added_extension("gz");
        if !path.exists() && packed.exists() { packed } else { path }
    };
    Ok(Instance { network: resolve(network), property: resolve(property), timeout })
}

/// Reads a time limit: a decimal number of seconds above zero.
pub fn parse_seconds(text: &str) -> Result<f64, String> {
    match text.parse::<f64>() {
        Ok(seconds) if seconds > 0.0 && seconds.is_finite() => Ok(seconds),
        _ => Err(format!("the timeout `{text}` is not a number of seconds above zero, like 2.5")),
    }
}

/// The witness as the competition's result file lists it.
pub fn witness_text(witness: &Witness) -> String {
    let mut text = String::from("(");
    for (stem, values) in [("X", witness.inputs()), ("Y", witness.outputs())] {
        for (index, &(value, of)) in values.iter().enumerate() {
            let separator = if text.len() == 1 { "" } else { "\n " };
            // Writing to a string cannot fail.
            let _ = write!(text, "{separator}({stem}_{index} {})", decimal(value, of));
        }
    }
    text + ")\n"
}

/// A decimal that reads back as `value` both in its own type and in `f64`.
fn decimal(value: f64, of: ElementType) -> String {
    match of {
        ElementType::Int => format!("{value}"),
        ElementType::F32 | ElementType::F64 => format!("{value:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str) -> Vec<Row> {
        read_instances(&File::from_bytes(Path::new("d/i.csv"), text.into()).unwrap()).unwrap()
    }

    #[test]
    fn spreadsheet_forms_read_like_the_clean_one() {
        let clean = rows("a b.onnx,p.vnnlib,2.5\n")[0].instance.clone().unwrap();
        assert_eq!((clean.network.to_str(), clean.timeout), (Some("d/a b.onnx"), Some(2.5)));
        for text in [
            "\u{feff}a b.onnx,p.vnnlib,2.5",
            "onnx,vnnlib,timeout\r\n\r\na b.onnx , p.vnnlib , 2.5\r\n,,\r\n",
            "sep=;\r\"a b.onnx\";\"p.vnnlib\";\"2.5\";\r",
            "# a comment\na b.onnx\tp.vnnlib\t2.5\n",
        ] {
            let read: Vec<_> = rows(text).into_iter().map(|row| row.instance).collect();
            assert_eq!(read, [Ok(clean.clone())], "{text:?}");
        }
    }

    #[test]
    fn a_bad_row_names_its_line_and_spares_the_rest() {
        let rows =
            rows("a.onnx,p.vnnlib,soon\n\"a.onnx,p.vnnlib,1\n\na.onnx;p.vnnlib;2,5\na.onnx,p,1");
        let lines: Vec<_> = rows
            .iter()
            .map(|row| row.instance.as_ref().err().map(|e| e.place.unwrap().line))
            .collect();
        assert_eq!(lines, [Some(1), Some(2), Some(4), None]);
    }
}
