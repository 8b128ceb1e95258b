//! The commands and their options.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, ArgGroup, Args, Parser, Subcommand};
use nnprove_formats::competition::parse_seconds;
use nnprove_formats::vnnlib::v2;
use nnprove_formats::{File, InputError, dnnp};

use super::bindings::Names;
use super::output::Reporting;
use super::question::Question;
use crate::options::DEFAULT_WIDTH;
use crate::{
    Arithmetic, Asserts, Center, DataSet, Device, Error, Grid, Layout, Method, Network, Options,
    Robustness, Verdict, arithmetic, cluster, engines, outside,
};

const EXIT_STATUS: &str = "Exit status: 0 for any answer, 2 for input that is refused, \
    3 when --expect or `check` fails, 1 for a fault in nnprove.";

pub(super) const BALL: &str = "Robustness";

const UNITS: &str = "Units";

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

#[derive(Clone, Debug, Default, PartialEq, Args)]
#[command(next_help_heading = BALL)]
pub(super) struct Ball {
    /// The class that must win [default: the file's label, or else the centre's class]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    pub label: Option<usize>,
    /// Count only this class's winning or tying as a failure
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    pub target: Option<usize>,
    /// Keep every input in this range, in the units of the centre
    #[arg(long, value_name = "LO,HI", value_parser = parse_range, allow_hyphen_values = true)]
    clip: Option<(String, String)>,
    /// Take this one sample of a data set as the centre, counting from 0
    #[arg(long, value_name = "N")]
    pub sample: Option<usize>,
    #[command(flatten)]
    pub normalisation: Normalisation,
}

impl Ball {
    pub fn robustness(&self) -> Robustness {
        let Normalisation { mean, std, layout } = &self.normalisation;
        let mut settings = Robustness::default();
        settings = self.label.into_iter().fold(settings, Robustness::label);
        settings = self.target.into_iter().fold(settings, Robustness::target);
        settings = self.clip.iter().fold(settings, |settings, (lo, hi)| settings.clip(lo, hi));
        settings = mean.as_deref().into_iter().fold(settings, Robustness::mean);
        settings = std.as_deref().into_iter().fold(settings, Robustness::std);
        layout.iter().copied().fold(settings, Robustness::layout)
    }

    pub fn is_about_reals(&self) -> bool {
        self.clip.is_some() || self.normalisation != Normalisation::default()
    }

    pub fn center_in(&self, data: &DataSet) -> Result<Center, Error> {
        self.sample.map_or_else(|| data.only_center(), |sample| data.center(sample))
    }

    /// Only the normalisation means something to a property.
    pub fn refuse_without_center(&self) -> Result<(), Error> {
        if self.label.or(self.target).or(self.sample).is_some() || self.clip.is_some() {
            return Err(Error::request(
                "an option about robustness needs --center",
                "leave it out, or add --center and --epsilon",
            ));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Args)]
pub(super) struct Normalisation {
    /// The property or the centre is about x, and the network receives (x - mean) / std: one
    /// value, or one for each channel or input, as a list or a file
    #[arg(long, value_name = "VALUES", allow_hyphen_values = true, help_heading = UNITS)]
    mean: Option<String>,
    /// The divisor of that normalisation, in the same forms
    #[arg(long, value_name = "VALUES", allow_hyphen_values = true, help_heading = UNITS)]
    std: Option<String>,
    /// Where the network expects its channels [default: as its shape tells]
    #[arg(long, value_parser = layout_parser(), ignore_case = true, help_heading = UNITS)]
    layout: Option<Layout>,
}

impl Normalisation {
    /// The network to read property files for.
    pub fn apply(&self, network: Network) -> Result<Network, Error> {
        match (self.mean.as_deref(), self.std.as_deref(), self.layout) {
            (None, None, None) => Ok(network),
            (None, None, Some(_)) => {
                Err(Error::request("--layout needs --center, --mean or --std", "leave it out"))
            }
            (mean, std, layout) => {
                network.normalised_in(mean.unwrap_or("0"), std.unwrap_or("1"), layout)
            }
        }
    }

    /// The values that may be paths.
    pub fn possible_files(&self) -> impl Iterator<Item = &String> {
        self.mean.iter().chain(&self.std)
    }

    /// The options about units as typed, with a checksum for each file, or none if there are none.
    pub fn options(&self, model: Model) -> Option<String> {
        let spelled = |(name, text): (&str, &Option<String>)| {
            let text = text.as_ref()?;
            let file = Some(Path::new(text)).filter(|path| path.is_file());
            let checksum = file.and_then(|path| File::read(path).ok()).map(|file| file.checksum());
            let checksum = checksum.map(|sum| format!(" (CRC-32 {sum})")).unwrap_or_default();
            Some(format!("--{name} {text}{checksum}"))
        };
        let mut words = Vec::from_iter(model.is_raw.then(|| "--units raw".to_owned()));
        words.extend([("mean", &self.mean), ("std", &self.std)].into_iter().filter_map(spelled));
        words.extend(self.layout.map(|layout| match layout {
            Layout::ChannelsFirst => "--layout nchw".to_owned(),
            Layout::ChannelsLast => "--layout nhwc".to_owned(),
        }));
        (!words.is_empty()).then(|| words.join(" "))
    }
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

#[derive(Clone, Debug, Args)]
pub(super) struct Reading {
    /// Whether the assertions about outputs describe a counterexample or what must hold
    #[arg(long, value_name = "READING", default_value = "unsafe", value_parser = asserts_parser())]
    pub asserts: Asserts,
}

#[derive(Debug, Args)]
pub(super) struct Inputs {
    /// Count only inputs that are multiples of this: a decimal or a fraction like 1/255; with
    /// --center, in the units of the centre
    #[arg(long, value_name = "STEP", allow_hyphen_values = true)]
    grid: Option<String>,
    /// Reason about real numbers, or about the model's own floats in any order of summation
    /// [default: real, unless a VNN-LIB 2.0 query declares a float type]
    #[arg(long, value_parser = arithmetic_parser())]
    arithmetic: Option<Arithmetic>,
}

/// The numbers that a question ranges over.
#[derive(Clone, Debug, Default)]
pub(super) struct Numbers {
    pub grid: Option<Grid>,
    pub arithmetic: Option<Arithmetic>,
}

impl Numbers {
    pub fn apply(&self, network: Network) -> Network {
        network.on_grid(self.grid.clone()).in_arithmetic(self.arithmetic)
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub(super) struct Model {
    /// Read the last layer of a Keras model, a Lambda, as a[0] + a[1:] - mean(a[1:])
    #[arg(long)]
    pub duelling: bool,
    /// The units of an NNET's inputs and outputs; in raw ones it clamps, normalises and scales back
    #[arg(long = "units", value_name = "UNITS", default_value = "normalised", value_parser = units_parser(), action = ArgAction::Set, help_heading = UNITS)]
    pub is_raw: bool,
}

impl Model {
    pub fn read(self, path: impl AsRef<Path>) -> Result<Network, Error> {
        Network::read_listed(path.as_ref(), |file| self.load(file))
    }

    pub fn load(self, file: &File) -> Result<Network, Error> {
        if dnnp::is_named(file) {
            let remedy = "add --network N=FILE for each network that it names";
            return Err(InputError::new(file.path(), "this is a property", remedy).into());
        }
        if v2::resembles(file) {
            return Err(v2::Query::parse(file)?.lack_of_models().into());
        }
        Network::from_file(file, self.duelling, self.is_raw)
    }
}

impl Inputs {
    pub fn numbers(&self) -> Result<Numbers, Error> {
        let grid = self.grid.as_deref().map(str::parse).transpose()?;
        arithmetic::demand_no_grid(self.arithmetic, grid.as_ref())?;
        Ok(Numbers { grid, arithmetic: self.arithmetic })
    }

    /// Refuses to ask another verifier about floats.
    pub fn demand_own(&self, engines: &[String]) -> Result<(), Error> {
        match engines.iter().find(|name| !engines::is_own(name)) {
            Some(name) if self.arithmetic == Some(Arithmetic::Float) => Err(Error::request(
                &format!("`{name}` is another verifier, and proves nothing about floats"),
                "leave out --arithmetic, or choose one of nnprove's engines",
            )),
            _ => Ok(()),
        }
    }
}

fn arithmetic_parser() -> impl TypedValueParser<Value = Arithmetic> {
    PossibleValuesParser::new(["real", "float"]).try_map(|word| word.parse::<Arithmetic>())
}

#[derive(Debug, Args)]
pub(super) struct Search {
    /// The method: auto, input-split, neuron-split, attack, star-exact, star-approx, sat, or
    /// another verifier (see `nnprove engines`). With several, `verify` and `batch` compare them
    #[arg(long, default_value = "auto", value_delimiter = ',')]
    engine: Vec<String>,
    #[command(flatten)]
    config: super::engines::Config,
    #[command(flatten)]
    resources: Resources,
    #[command(flatten)]
    processor: Processor,
}

impl Search {
    /// For a command that takes one of our own engines.
    pub fn options(&self) -> Result<Options, Error> {
        let (options, engines) = self.any()?;
        if engines.len() > 1 {
            return Err(Error::request(
                "this takes one --engine",
                "compare engines with `verify` on one property, or `batch`",
            ));
        }
        if !engines::is_own(&engines[0]) {
            engines::find(&options)?;
        }
        Ok(options)
    }

    pub fn demand_own(&self) -> Result<(), Error> {
        self.options().map(drop)
    }

    /// The options with the first engine, and the proper names of all, each once.
    pub fn any(&self) -> Result<(Options, Vec<String>), Error> {
        let (options, mut names) =
            (self.config.apply(self.processor.apply(self.resources.options())), Vec::new());
        for name in &self.engine {
            let name = match engines::is_own(name) {
                true => name.clone(),
                false => outside::find(name, &options)?.name().to_owned(),
            };
            names.extend((!names.contains(&name)).then_some(name));
        }
        Ok((options.engine(&names[0]), names))
    }
}

#[derive(Clone, Debug, Args)]
pub(super) struct Resources {
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Stop with the answer so far above this much memory, like 500M or 4G [default: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,
    /// Seed of every random choice; with one thread it reproduces a finished run
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Resources {
    pub fn options(&self) -> Options {
        let threads = self.threads.map_or(0, NonZero::get);
        let options = Options::default().threads(threads).seed(self.seed);
        let memory = self.memory.unwrap_or_else(|| options.memory_limit());
        options.memory(memory)
    }
}

#[derive(Clone, Debug, Args)]
pub(super) struct Processor {
    /// With auto, a real GPU joins a run that lasts; gpu uses any adapter from the start
    #[arg(long, default_value = "auto")]
    #[arg(value_parser = PossibleValuesParser::new(["auto", "cpu", "gpu"]).try_map(|word| word.parse::<Device>()))]
    device: Device,
}

impl Processor {
    pub fn demands_gpu(&self) -> bool {
        self.device == Device::Gpu
    }

    pub fn apply(&self, options: Options) -> Options {
        options.device(self.device)
    }
}

#[derive(Clone, Debug, Args)]
pub(super) struct Scheduler {
    /// Spread the work over the Dask cluster with this scheduler, like tcp://HOST:8786
    #[arg(long, value_name = "ADDRESS")]
    scheduler: Option<String>,
}

impl Scheduler {
    pub fn is_given(&self) -> bool {
        self.scheduler.is_some()
    }

    /// Refuses `what` if there is a scheduler.
    pub fn exclude(&self, what: &str) -> Result<(), Error> {
        self.scheduler.iter().try_for_each(|_| Err(cluster::refusal(what)))
    }

    /// The options on its cluster, if there is one.
    pub fn apply(&self, options: Options, engines: &[String]) -> Result<Options, Error> {
        let Some(address) = &self.scheduler else { return Ok(options) };
        if engines.len() > 1 {
            self.exclude("a comparison of engines")?;
        }
        if let Some(name) = engines.iter().find(|name| !engines::is_own(name)) {
            self.exclude(&format!("another verifier, such as `{name}`,"))?;
        }
        Ok(options.on(cluster::Pipes::start(address)?))
    }
}

fn asserts_parser() -> impl TypedValueParser<Value = Asserts> {
    let read = |word: String| if word == "safe" { Asserts::Safe } else { Asserts::Unsafe };
    PossibleValuesParser::new(["unsafe", "safe"]).map(read)
}

fn units_parser() -> impl TypedValueParser<Value = bool> {
    let words = [PossibleValue::new("normalised").alias("normalized"), PossibleValue::new("raw")];
    PossibleValuesParser::new(words).map(|word| word == "raw")
}

fn method_parser() -> impl TypedValueParser<Value = Method> {
    let read = |word: String| if word == "exact" { Method::Exact } else { Method::Approx };
    PossibleValuesParser::new(["exact", "approx"]).map(read)
}

fn verdict_parser() -> impl TypedValueParser<Value = Verdict> {
    let read = |word: String| if word == "sat" { Verdict::Sat } else { Verdict::Unsat };
    PossibleValuesParser::new(["unsat", "sat"]).map(read)
}

fn layout_parser() -> impl TypedValueParser<Value = Layout> {
    PossibleValuesParser::new(["nchw", "nhwc"]).map(|word| {
        match word.eq_ignore_ascii_case("nchw") {
            true => Layout::ChannelsFirst,
            false => Layout::ChannelsLast,
        }
    })
}

fn parse_range(text: &str) -> Result<(String, String), &'static str> {
    let (lower, upper) = text.split_once(',').ok_or("write LO,HI, like 0,1")?;
    Ok((lower.trim().to_owned(), upper.trim().to_owned()))
}

/// Reads a size such as `1.5G`, `500MB` or `64 MiB`. All prefixes are powers of 1024.
pub(super) fn parse_size(text: &str) -> Result<usize, String> {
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
