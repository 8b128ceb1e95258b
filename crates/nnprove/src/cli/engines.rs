//! `nnprove engines`, and the tables that compare them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use nnprove_engines::{REGISTRY, gpu};
use serde::Serialize;
use serde_json::json;

use super::ANSWERED;
use super::output::print;
use crate::comparison::{Entry, RESULTS};
use crate::{Error, JSON_VERSION, Options, engines, outside};

#[derive(Debug, Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    config: Config,
    /// Print one JSON object instead
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Debug, Args)]
pub(super) struct Config {
    /// The TOML file that declares other verifiers and their places [default: $NNPROVE_ENGINES, or
    /// ~/.config/nnprove/engines.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Config {
    pub fn apply(&self, mut options: Options) -> Options {
        options.config.clone_from(&self.config);
        options
    }
}

#[derive(Serialize)]
struct Listed<'a> {
    name: &'a str,
    outside: bool,
    installed: bool,
    path: Option<String>,
    accepts: &'a str,
    how_to_get: Option<&'a str>,
}

pub(super) fn run(arguments: &Arguments) -> Result<u8, Error> {
    let tools = outside::tools(&arguments.config.apply(Options::default()))?;
    let own = REGISTRY.iter().map(|engine| (engine.name(), engine.accepts()));
    let own = own.chain([("sat", "Binarized networks on binary inputs, with --radius.")]);
    let own = own.map(|(name, accepts)| Listed {
        name,
        outside: false,
        installed: true,
        path: None,
        accepts,
        how_to_get: None,
    });
    let others = tools.iter().map(|tool| {
        let path = tool.locate().ok().map(|path| path.display().to_string());
        let (installed, how_to_get) = (path.is_some(), path.is_none().then(|| tool.how_to_get()));
        Listed {
            name: tool.name(),
            outside: true,
            installed,
            path,
            accepts: tool.accepts(),
            how_to_get,
        }
    });
    let all: Vec<_> = own.chain(others).collect();
    let mut rows = Vec::new();
    for engine in &all {
        let status = match (engine.outside, engine.installed) {
            (false, _) => "built in",
            (_, true) => "installed",
            (_, false) => "missing",
        };
        rows.push([engine.name, status, engine.accepts].map(str::to_owned).to_vec());
        let more = engine.path.as_deref().or(engine.how_to_get);
        rows.extend(more.map(|text| ["", "", text].map(str::to_owned).to_vec()));
    }
    let (mut adapters, mut lines) = (Vec::new(), String::new());
    for gpu::Adapter { name, interface, is_software } in gpu::adapters() {
        let caveat = if is_software { "; software, so only for --device gpu" } else { "" };
        lines += &format!("GPU adapter: {name} ({interface}{caveat})\n");
        adapters.push(json!({ "name": name, "interface": interface, "software": is_software }));
    }
    let lines = if adapters.is_empty() { "No GPU adapter was found.\n" } else { &lines };
    let object = json!({ "version": JSON_VERSION, "engines": all, "adapters": adapters });
    print(&if arguments.json {
        format!("{object}\n")
    } else {
        format!("{}\n{lines}", aligned(&rows))
    })?;
    Ok(ANSWERED)
}

/// Each column is as wide as its widest cell.
fn aligned(rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells: String =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:<width$}  ")).collect();
        cells.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

fn cells<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(str::to_owned).to_vec()
}

fn times(translation: f64, solving: f64) -> [String; 2] {
    [format!("{translation:.3} s"), format!("{solving:.3} s")]
}

/// One row for each engine on one problem.
pub(super) fn table(entries: &[Entry]) -> String {
    let has_witness = entries.iter().any(|entry| entry.verdict == "sat");
    let row = |entry: &Entry| {
        let remark = match entry.verdict.as_str() {
            "unsat" if has_witness => "WRONG: the witness replays",
            "unsat" if !engines::is_own(&entry.engine) => "its word",
            _ => "",
        };
        let times = times(entry.translation_seconds, entry.solving_seconds);
        cells([&entry.engine, &entry.verdict, &times[0], &times[1], remark])
    };
    let heading = cells(["engine", "verdict", "translation", "solving"]);
    aligned(&[heading].into_iter().chain(entries.iter().map(row)).collect::<Vec<_>>())
}

/// What one engine made of all rows of a batch.
#[derive(Serialize)]
pub(super) struct Totals<'a> {
    engine: &'a str,
    totals: BTreeMap<&'static str, usize>,
    /// Its `unsat`s that a witness refutes.
    wrong: usize,
    translation_seconds: f64,
    solving_seconds: f64,
}

impl<'a> Totals<'a> {
    pub fn of(engine: &'a str, rows: &[&[Entry]]) -> Self {
        let own = |row: &'_ &[Entry]| row.iter().find(|entry| entry.engine == engine).cloned();
        let entries: Vec<_> = rows.iter().filter_map(own).collect();
        let count =
            |result| (result, entries.iter().filter(|entry| entry.verdict == result).count());
        let is_refuted = |row: &&&[Entry]| {
            row.iter().any(|entry| entry.verdict == "sat")
                && own(row).is_some_and(|own| own.verdict == "unsat")
        };
        Self {
            engine,
            totals: RESULTS.into_iter().map(count).collect(),
            wrong: rows.iter().filter(is_refuted).count(),
            translation_seconds: entries
                .iter()
                .fold(0.0, |sum, entry| sum + entry.translation_seconds),
            solving_seconds: entries.iter().fold(0.0, |sum, entry| sum + entry.solving_seconds),
        }
    }

    pub fn table(all: &[Self]) -> String {
        let row = |own: &Self| {
            let counts = RESULTS.iter().map(|result| own.totals[result]).chain([own.wrong]);
            let counts = counts.map(|count| count.to_string());
            let times = times(own.translation_seconds, own.solving_seconds);
            [own.engine.to_owned()].into_iter().chain(counts).chain(times).collect()
        };
        let heading =
            [cells(["engine"]), cells(RESULTS), cells(["wrong", "translation", "solving"])]
                .concat();
        aligned(&[heading].into_iter().chain(all.iter().map(row)).collect::<Vec<_>>())
    }
}
