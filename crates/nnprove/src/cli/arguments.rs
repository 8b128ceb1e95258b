//! The commands and their options.

use std::num::NonZero;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use nnprove_engines::REGISTRY;
use nnprove_formats::competition::parse_seconds;

use crate::{Asserts, Options, Verdict};

const EXIT_STATUS: &str = "Exit status: 0 for any answer, 2 for input that is refused, \
    3 when --expect fails, 1 for a fault in nnprove.";

/// Proves a property of a neural network, or shows an input that breaks it.
#[derive(Debug, Parser)]
#[command(name = "nnprove", version, after_help = EXIT_STATUS)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Decide one property: unsat if it holds, sat with a witness if it fails
    #[command(after_help = EXIT_STATUS)]
    Verify(Verify),
    /// Verify every row of a list; run it again to resume after an interruption
    Batch(Batch),
    /// Describe a network or a property in plain words
    Inspect {
        /// An ONNX or a VNN-LIB file
        file: PathBuf,
        /// Print one JSON object instead
        #[arg(long)]
        json: bool,
    },
}

#[derive(Debug, Args)]
pub(super) struct Verify {
    /// An ONNX file, which may be gzipped
    pub network: PathBuf,
    /// A VNN-LIB file, which may be gzipped
    pub property: PathBuf,
    /// Give up this long after the process starts [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    pub timeout: Option<f64>,
    /// Also write the result file of VNN-COMP
    #[arg(long, value_name = "FILE")]
    pub result: Option<PathBuf>,
    /// Exit with status 3 on any other answer
    #[arg(long, value_name = "VERDICT", value_parser = verdict_parser())]
    pub expect: Option<Verdict>,
    /// Print the answer as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Debug, Args)]
pub(super) struct Batch {
    /// A CSV file with rows of NETWORK,PROPERTY,SECONDS; paths are relative to it
    pub instances: PathBuf,
    /// The results, one JSON object on each line; rows that it holds are not run again
    #[arg(short, long, value_name = "RESULTS.jsonl")]
    pub output: PathBuf,
    /// Allow no row more time than this
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    pub timeout: Option<f64>,
    /// Print the totals as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub search: Search,
}

#[derive(Debug, Args)]
pub(super) struct Search {
    /// Whether the assertions about outputs describe a counterexample or what must hold
    #[arg(long, value_name = "READING", default_value = "unsafe", value_parser = asserts_parser())]
    pub asserts: Asserts,
    /// The method; auto runs input splitting with the attack alongside
    #[arg(long, default_value = "auto", value_parser = engine_parser())]
    engine: String,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Stop with `unknown` above this much memory, like 500M or 4G [default: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,
    /// Seed of the attack; with one thread it reproduces a finished run
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Search {
    pub fn options(&self) -> Options {
        let threads = self.threads.map_or(0, NonZero::get);
        let options = Options::default().engine(&self.engine).threads(threads).seed(self.seed);
        let memory = self.memory.unwrap_or_else(|| options.memory_limit());
        options.memory(memory)
    }
}

fn engine_parser() -> PossibleValuesParser {
    PossibleValuesParser::new(REGISTRY.iter().map(|engine| engine.name()))
}

fn asserts_parser() -> impl TypedValueParser<Value = Asserts> {
    let read = |word: String| if word == "safe" { Asserts::Safe } else { Asserts::Unsafe };
    PossibleValuesParser::new(["unsafe", "safe"]).map(read)
}

fn verdict_parser() -> impl TypedValueParser<Value = Verdict> {
    let read = |word: String| if word == "sat" { Verdict::Sat } else { Verdict::Unsat };
    PossibleValuesParser::new(["unsat", "sat"]).map(read)
}

/// Reads a size such as `1.5G`, `500MB` or `64 MiB`. All prefixes are powers of 1024.
fn parse_size(text: &str) -> Result<usize, String> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = text[number.len()..].to_ascii_lowercase();
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(&unit);
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
    match (number.trim().parse::<f64>(), power) {
        (Ok(number), Some(power)) if number > 0.0 => {
            Ok((number * 1024f64.powi(power as i32)) as usize)
        }
        _ => Err("write a size above zero, like 500M or 4G".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_the_usual_spellings() {
        for (text, bytes) in [("4096", 4096), ("1.5K", 1536), ("2mb", 2 << 20), ("1 GiB", 1 << 30)]
        {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
        }
        for text in ["", "G", "0", "-1M", "4Q", "1,5G", "inf"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
