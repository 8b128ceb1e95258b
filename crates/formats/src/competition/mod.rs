//! The files of VNN-COMP: `instances.csv`, and the text of a witness.

mod heading;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use nnprove_core::{ElementType, Witness};

use self::heading::Columns;
use crate::{File, InputError, Kind, listed};

/// One usable row of `instances.csv`.
#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// The network's path, resolved against the list's folder. Several are [`listed`].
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

/// Reads rows of `onnx,vnnlib,timeout`. Blank rows, `#` comments and titles are passed over, and
/// a header may place the columns.
pub fn read_instances(file: &File) -> Result<Vec<Row>, InputError> {
    let text = file.text().replace("\r\n", "\n").replace('\r', "\n");
    // An empty row of a spreadsheet opens with `;`, like a comment in a property.
    let is_property = file.kind() == Kind::Property && text.contains("(declare-");
    if is_property || file.kind() == Kind::Network || text.contains('\0') {
        return Err(file.error("this is not a list of instances", ROW_FORM));
    }
    let (mut rows, mut columns, mut headers_delimiter) = (Vec::new(), Columns::USUAL, None);
    // Each line is parsed alone, so that a stray quote cannot swallow the rows after it.
    for (number, line) in (1..).zip(text.lines()) {
        let (fields, delimiter) = fields(line, headers_delimiter);
        let is_hint = line.starts_with("sep=") || line.trim_start().starts_with('#');
        if fields.is_empty() || is_hint {
            continue;
        }
        if rows.is_empty() && !fields.iter().any(|field| heading::is_file(file.path(), field)) {
            let refuse = |cause| file.error(cause, "rename one of them").at_line(number);
            if let Some(headed) = Columns::headed(&fields).map_err(refuse)?
                && fields.get(headed.timeout).is_none_or(|own| own.parse::<f64>().is_err())
            {
                (columns, headers_delimiter) = (headed, Some(delimiter));
                continue;
            } else if headers_delimiter.is_none() && heading::is_title(&fields) {
                continue;
            }
        }
        let field = |column: usize| fields.get(column).cloned().unwrap_or_default();
        let (onnx, vnnlib) = (field(columns.network), field(columns.property));
        let is_garbled = |name: &String| {
            name.contains(char::REPLACEMENT_CHARACTER) && !heading::is_file(file.path(), name)
        };
        let instance = if [&onnx, &vnnlib].into_iter().any(is_garbled) {
            Err(file.error("a path has a letter that is not in UTF-8", "save the list as UTF-8"))
        } else {
            instance(file.path(), &fields, columns, delimiter).map_err(|c| file.error(c, ROW_FORM))
        };
        let instance = instance.map_err(|error| error.at_line(number));
        rows.push(Row { line: number, onnx, vnnlib, instance });
    }
    if rows.is_empty() {
        return Err(file.error("it lists no instance", ROW_FORM));
    }
    Ok(rows)
}

/// The fields of one line, without empty ones at the end, and their delimiter.
fn fields(line: &str, likeliest: Option<u8>) -> (Vec<String>, u8) {
    let split = |delimiter: u8| {
        // Under a header, a tab at the start closes an empty first cell.
        let is_padding = |c: char| c.is_whitespace() && (c != '\t' || likeliest != Some(b'\t'));
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .delimiter(delimiter)
            .from_reader(line.trim_matches(is_padding).as_bytes());
        let record = reader.records().next().and_then(Result::ok).unwrap_or_default();
        let unquoted = record.iter().map(|field| field.trim().trim_matches('"').to_owned());
        (unquoted.collect::<Vec<_>>(), delimiter)
    };
    // Semicolons and tabs come first: files that use them may have decimal commas.
    let candidates = [b';', b'\t', b','].map(split);
    let with = |count: usize| candidates.iter().find(|(fields, _)| fields.len() >= count);
    let headed = candidates.iter().find(|own| Some(own.1) == likeliest && own.0.len() >= 2);
    let (mut fields, delimiter) = headed.or(with(3)).or(with(2)).unwrap_or(&candidates[0]).clone();
    while fields.last().is_some_and(String::is_empty) {
        fields.pop();
    }
    (fields, delimiter)
}

fn instance(
    list: &Path,
    fields: &[String],
    columns: Columns,
    delimiter: u8,
) -> Result<Instance, String> {
    let ([Some(network), Some(property), timeout], true) = (
        [columns.network, columns.property, columns.timeout].map(|column| fields.get(column)),
        fields.len() <= columns.width,
    ) else {
        return Err(format!("the row has {} fields instead of {}", fields.len(), columns.width));
    };
    let timeout = timeout.filter(|text| !text.is_empty());
    let timeout = timeout.map(|text| row_seconds(text, delimiter)).transpose()?;
    if network.is_empty() || property.is_empty() {
        return Err("a path is empty".to_owned());
    }
    let resolve = |text: &str| {
        let folder = list.parent().unwrap_or(Path::new(""));
        let mut path = folder.join(text);
        if text.contains('\\') && !path.exists() {
            // A list written on Windows.
            path = folder.join(text.replace('\\', "/"));
        }
        // The competition stores its files gzipped but lists them without the suffix.
        let packed = path.with_added_extension("gz");
        if !path.exists() && packed.exists() { packed } else { path }
    };
    let network = match listed::parse(Path::new(network)).map_err(|error| error.cause)? {
        Some(networks) => listed::spell(
            networks.into_iter().map(|(name, path)| (name, resolve(&path.to_string_lossy()))),
        ),
        None => resolve(network),
    };
    Ok(Instance { network, property: resolve(property), timeout })
}

/// A row's time limit. Spreadsheets that write semicolons also write `2,5` and `1.200`.
fn row_seconds(text: &str, delimiter: u8) -> Result<f64, String> {
    let Some((whole, rest)) = text.split_once([',', '.']) else { return parse_seconds(text) };
    let could_be_grouped = matches!((whole.parse(), whole.len()), (Ok(1..=999u16), ..=3))
        && rest.len() == 3
        && rest.bytes().all(|byte| byte.is_ascii_digit());
    if could_be_grouped && (delimiter == b';' || text.contains(',')) {
        return Err(format!(
            "the timeout `{text}` is ambiguous: write {whole}{rest}, or {whole}.{rest}0 for a fraction"
        ));
    }
    parse_seconds(&format!("{whole}.{rest}")).or_else(|_| parse_seconds(text))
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
            ";;\na b.onnx;p.vnnlib;2,5\n",
            "# a comment\na b.onnx\tp.vnnlib\t2.5\n",
            "Run 2.1 of 01/02/2025,,\n,,\nNetz,Eigenschaft,Zeit\na b.onnx,p.vnnlib,2.5\n",
            "Tests\nTimeout (s);VNN-LIB;ONNX path\n2,5;p.vnnlib;a b.onnx\n",
            "id,model,spec,Zeit,notes\n7,a b.onnx,p.vnnlib,2.5,slow; hard; new\n",
            "id\tnetwork\tproperty\ttimeout\n\ta b.onnx\tp.vnnlib\t2.5\n",
        ] {
            let read: Vec<_> = rows(text).into_iter().map(|row| row.instance).collect();
            assert_eq!(read, [Ok(clean.clone())], "{text:?}");
        }
    }

    #[test]
    fn a_row_is_never_taken_for_a_heading() {
        assert_eq!(rows("net,prop,5\nnet,prop,5").len(), 2);
        assert_eq!(rows("net.onnx prop.vnnlib 5\nnet,prop,5").len(), 2);
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("net"), "").unwrap();
        let list = File::from_bytes(&folder.path().join("i.csv"), "net,prop\nnet,prop".into());
        assert_eq!(read_instances(&list.unwrap()).unwrap().len(), 2);
    }

    #[test]
    fn twin_headings_and_a_windows_code_page_are_named() {
        let read = |bytes: &[u8]| {
            read_instances(&File::from_bytes(Path::new("i.csv"), bytes.into()).unwrap())
        };
        let twins = read(b"model,onnx,vnnlib\nsmall,a.onnx,p").unwrap_err();
        assert_eq!(twins.cause, "the headings `model` and `onnx` mean the same");
        let garbled = read(b"r\xe9seau.onnx,p,1").unwrap().remove(0).instance.unwrap_err();
        assert_eq!(garbled.remedy, "save the list as UTF-8");
    }

    #[test]
    fn a_timeout_is_never_off_by_a_thousand() {
        let timeout = |text| rows(text).remove(0).instance.map(|instance| instance.timeout);
        for text in ["a.onnx;p;1.200", "a.onnx;p;1,200", "a.onnx,p,\"1,200\"", "a.onnx\tp\t1,200"] {
            assert!(timeout(text).unwrap_err().cause.contains("ambiguous"), "{text}");
        }
        for (text, seconds) in [
            ("a.onnx,p,1.200", Some(1.2)),
            ("a.onnx;p;1.2000", Some(1.2)),
            ("a.onnx;p;0,125", Some(0.125)),
            ("a.onnx;p", None),
        ] {
            assert_eq!(timeout(text), Ok(seconds), "{text}");
        }
    }

    #[test]
    fn paths_find_gzipped_files_and_may_use_backslashes() {
        let folder = tempfile::tempdir().unwrap();
        let network = folder.path().join("onnx/a.onnx.gz");
        std::fs::create_dir(folder.path().join("onnx")).unwrap();
        std::fs::write(&network, "").unwrap();
        for text in ["onnx/a.onnx,p,1", "onnx\\a.onnx,p,1"] {
            let list = File::from_bytes(&folder.path().join("i.csv"), text.into()).unwrap();
            let instance = read_instances(&list).unwrap().remove(0).instance.unwrap();
            assert_eq!(instance.network, network, "{text}");
        }
    }

    #[test]
    fn other_files_are_refused_whole() {
        for text in ["", "; a property\n(declare-const X_0 Real)", "\x08\x08"] {
            let file = File::from_bytes(Path::new("i.csv"), text.into()).unwrap();
            assert_eq!(read_instances(&file).unwrap_err().place, None, "{text:?}");
        }
    }

    #[test]
    fn a_bad_row_names_its_line_and_spares_the_rest() {
        let rows =
            rows("a.onnx,p.vnnlib,soon\n\"a.onnx,p.vnnlib,1\n\na.onnx;p.vnnlib;2,5,0\na.onnx,p,1");
        let lines: Vec<_> = rows
            .iter()
            .map(|row| row.instance.as_ref().err().map(|e| e.place.unwrap().line))
            .collect();
        assert_eq!(lines, [Some(1), Some(2), Some(4), None]);
    }
}
