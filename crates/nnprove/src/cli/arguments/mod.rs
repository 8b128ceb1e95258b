//! The commands. The modules below have the groups of options that several of them share.

mod ball;
mod reading;
mod search;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand};
use nnprove_formats::competition::parse_seconds;

pub(super) use self::ball::{BALL, Ball, Normalisation};
pub(super) use self::reading::{Inputs, Model, Numbers, Reading};
pub(super) use self::search::{Processor, Resources, Scheduler, Search, parse_size};
use super::bindings::Names;
use super::output::Reporting;
use super::question::Question;
use crate::options::DEFAULT_WIDTH;
use crate::{Method, Verdict};

const UNITS: &str = "Units";

const EXIT_STATUS: &str = "Exit status: 0 for any answer, 2 for input that is refused, \
    3 when --expect or `check` fails, 1 for a fault in nnprove.";

/// Proves a property of a neural network, or shows an input that breaks it.
#[derive(Debug, Parser)]
#[command(name = "nnprove", version, after_help = EXIT_STATUS)]
#[command(arg_required_else_help = true, args_conflicts_with_subcommands = true)]
pub(super) struct Arguments {
    /// Print the name of this verifier
    #[arg(long)]
    pub name: bool,
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Debug, Subcommand)]
pub(super) enum Command {
    /// Decide a property, or robustness around an input: unsat if it holds, sat with a witness if it fails
    #[command(after_help = EXIT_STATUS)]
    Verify(Box<Verify>),
    /// Confirm the certificate of an answer in exact arithmetic, without trusting the search
    Check(Box<super::check::Arguments>),
    /// Bracket the distance from an input to the nearest one that changes its class
    Radius(Radius),
    /// Bracket the maximum or minimum of a linear expression over a region
    Bound(Bound),
    /// Give the range of every output over a region, its stars, and the set of all counterexamples
    Reach(Reach),
    /// Enclose how often a property fails, and rank networks by that
    Rate(super::rate::Arguments),
    /// Look up a state in the regions that `rate` saved, or export them as C
    Guard(super::guard::Arguments),
    /// Count exactly the binary inputs that a binarized network misclassifies, and say which they are
    Count(super::binary::count::Arguments),
    /// Compile a binarized network on a region to a decision diagram, or export a diagram
    Compile(super::binary::compile::Arguments),
    /// Show the binary inputs that guarantee a decision
    Explain(super::binary::explain::Arguments),
    /// Verify every row of a list; run it again to resume after an interruption
    Batch(Batch),
    /// Write a network and its property in another format, simplified or reduced
    Convert(super::convert::Arguments),
    /// List nnprove's engines and the other verifiers: what is installed, and what each accepts
    Engines(super::engines::Arguments),
    /// Say which parts of ONNX and VNN-LIB 2.0 are supported, in the form of that standard
    Supports(super::supports::Arguments),
    /// Describe a network, a property or a diagram in plain words
    Inspect {
        /// A network, a property, or a diagram from `compile`
        file: PathBuf,
        /// Print one JSON object instead
        #[arg(long)]
        json: bool,
    },
}

#[derive(Debug, Args)]
pub(super) struct Verify {
    /// Give up this long after the process starts, or after each sample of a data set or each of several engines does
    /// [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    pub timeout: Option<f64>,
    /// Also write the result file of VNN-COMP
    #[arg(long, value_name = "FILE")]
    pub result: Option<PathBuf>,
    /// For a VNN-LIB 2.0 query: write each tensor of a witness as DIR/NAME.pb, and do not print it
    #[arg(long, value_name = "DIR", aliases = ["serialize-assignments", "assignments"], conflicts_with = "center")]
    pub serialise_assignments: Option<PathBuf>,
    /// Go on from this file if it exists, and save there what is still open if the run is stopped
    #[arg(long, value_name = "FILE")]
    pub checkpoint: Option<PathBuf>,
    /// Also write a certificate of the answer, for `nnprove check`
    #[arg(long, value_name = "FILE", conflicts_with = "checkpoint")]
    pub certificate: Option<PathBuf>,
    /// Exit with status 3 on any other answer
    #[arg(long, value_name = "VERDICT", value_parser = verdict_parser())]
    pub expect: Option<Verdict>,
    /// Print the answer as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub search: Search,
    #[command(flatten)]
    pub scheduler: Scheduler,
    #[command(flatten)]
    pub question: Question,
    #[command(flatten)]
    pub binary: super::binary::verify::Binary,
}

#[derive(Debug, Args)]
pub(super) struct Radius {
    /// An ONNX, Keras .h5, NNET, RLV or ERAN file, which may be gzipped
    pub network: PathBuf,
    /// The input: a .npy file, a CSV row or a PNG
    #[arg(long, value_name = "X", help_heading = BALL)]
    pub center: PathBuf,
    #[command(flatten)]
    pub narrowing: Narrowing,
    #[command(flatten)]
    pub ball: Ball,
}

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("objective").required(true))]
pub(super) struct Bound {
    /// An ONNX, Keras .h5, NNET, RLV or ERAN file, which may be gzipped
    pub network: PathBuf,
    /// A property, or ERAN's input box; only its assertions about the inputs count
    pub region: PathBuf,
    /// A linear expression, like 'Y_0 - 2*Y_1' or '(- Y_0 (* 2 Y_1))'; for VNN-LIB 2.0, like 'Y_g[0] - Y_f[0]'
    #[arg(long, value_name = "EXPRESSION", group = "objective", allow_hyphen_values = true)]
    pub maximize: Option<String>,
    /// The same, for the minimum
    #[arg(long, value_name = "EXPRESSION", group = "objective", allow_hyphen_values = true)]
    pub minimize: Option<String>,
    #[command(flatten)]
    pub narrowing: Narrowing,
    #[command(flatten)]
    pub normalisation: Normalisation,
    #[command(flatten)]
    pub names: Names,
}

#[derive(Debug, Args)]
pub(super) struct Reach {
    /// Split each undecided neuron, or relax it [default: exact if the stars are few]
    #[arg(long, value_parser = method_parser())]
    pub method: Option<Method>,
    /// Also write the stars as JSON, and with the exact method all counterexamples
    #[arg(long, value_name = "FILE")]
    pub stars: Option<PathBuf>,
    /// On a network that is not piecewise linear, narrow each end to this share of its size
    #[arg(long, value_name = "W", default_value_t = DEFAULT_WIDTH, allow_negative_numbers = true)]
    pub width: f64,
    /// Answer with outer ranges this long after the process starts [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    pub timeout: Option<f64>,
    /// Print the answer as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub search: Search,
    #[command(flatten)]
    pub question: Question,
}

#[derive(Debug, Args)]
pub(super) struct Narrowing {
    /// Stop once upper - lower is at most this share of the larger end
    #[arg(long, value_name = "W", default_value_t = DEFAULT_WIDTH, allow_negative_numbers = true)]
    pub width: f64,
    /// Answer with the bracket so far this long after the process starts [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    pub timeout: Option<f64>,
    /// Also print the witness
    #[arg(long)]
    pub witness: bool,
    /// Print the answer as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub model: Model,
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
    pub reporting: Reporting,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub search: Search,
    #[command(flatten)]
    pub scheduler: Scheduler,
    #[command(flatten)]
    pub normalisation: Normalisation,
    #[command(flatten)]
    pub names: Names,
}

fn method_parser() -> impl TypedValueParser<Value = Method> {
    let read = |word: String| if word == "exact" { Method::Exact } else { Method::Approx };
    PossibleValuesParser::new(["exact", "approx"]).map(read)
}

fn verdict_parser() -> impl TypedValueParser<Value = Verdict> {
    let read = |word: String| if word == "sat" { Verdict::Sat } else { Verdict::Unsat };
    PossibleValuesParser::new(["unsat", "sat"]).map(read)
}
