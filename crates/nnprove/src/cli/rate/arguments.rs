//! The options of `nnprove rate`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use nnprove_formats::competition::parse_seconds;

use crate::cli::arguments::{BALL, Ball, Model, Processor, Reading, Resources, Scheduler};
use crate::cli::bindings::Names;
use crate::cli::output::Reporting;
use crate::{Error, Heuristic, Rating};

#[derive(Debug, Args)]
pub(in crate::cli) struct Arguments {
    /// Networks (ONNX or Keras .h5), then properties (VNN-LIB or YAML). Several networks are ranked;
    /// several properties get a rate each, and one for their union
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Take a ball around this input (.npy, CSV row, PNG) as the region, and another class as failure
    #[arg(long, value_name = "X", requires = "epsilon", conflicts_with = "asserts", help_heading = BALL)]
    pub center: Option<PathBuf>,
    /// The L-infinity radius, in the forms that `verify` takes
    #[arg(long, value_name = "E", requires = "center", allow_hyphen_values = true, help_heading = BALL)]
    pub epsilon: Option<String>,
    /// Stop once upper - lower is at most this [default: 0.01, or 1e-6 with --timeout]
    #[arg(long, value_name = "W", allow_negative_numbers = true)]
    pub width: Option<f64>,
    /// Answer with the interval so far this long after the process starts [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    pub timeout: Option<f64>,
    /// Bound boxes by linear functions, or by plain intervals as ProVe does
    #[arg(long, default_value = "linear", value_parser = ["linear", "interval"])]
    method: String,
    /// How --method interval picks the side to halve [default: the property's, or biggest_first]
    #[arg(long, value_parser = heuristic_parser())]
    heuristic: Option<Heuristic>,
    /// Do not split a side that is at most this wide: one value, or one for each input
    #[arg(long, value_name = "WIDTHS", value_delimiter = ',', allow_hyphen_values = true)]
    precision: Option<Vec<f64>>,
    /// A YAML or JSON file with a normal distribution or a histogram for some inputs
    #[arg(long, value_name = "FILE")]
    pub distribution: Option<PathBuf>,
    /// Also save the safe, violating and undecided parts, for `nnprove guard`
    #[arg(long, value_name = "FILE")]
    pub regions: Option<PathBuf>,
    /// Also save a proof of both ends, for `nnprove check`; the default width is then 0.01
    #[arg(long, value_name = "FILE", conflicts_with_all = ["regions", "distribution"])]
    pub certificate: Option<PathBuf>,
    /// Print the answer as one JSON object
    #[arg(long)]
    pub json: bool,
    /// Print the answer as CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    #[command(flatten)]
    pub reporting: Reporting,
    /// For the report's map: logged states to draw on top, one in each row of a CSV or .npy file
    #[arg(long, value_name = "FILE", requires = "report")]
    pub states: Option<PathBuf>,
    /// For the report: a CSV file with rows of `checkpoint,reward`, or one number for each network in their order
    #[arg(long, value_name = "FILE", requires = "report")]
    pub rewards: Option<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub resources: Resources,
    #[command(flatten)]
    pub processor: Processor,
    #[command(flatten)]
    pub scheduler: Scheduler,
    #[command(flatten)]
    pub names: Names,
    #[command(flatten)]
    pub ball: Ball,
}

impl Arguments {
    /// All settings but the distribution, which needs a network.
    pub fn rating(&self) -> Result<Rating, Error> {
        let rating = match (self.method.as_str(), self.heuristic) {
            ("interval", heuristic) => Rating::default().intervals(heuristic),
            (_, None) => Rating::default(),
            (_, Some(_)) => {
                return Err(Error::request(
                    "--heuristic is for --method interval",
                    "add that option, or leave this one out",
                ));
            }
        };
        Ok(self.precision.as_deref().into_iter().fold(rating, Rating::precision))
    }
}

fn heuristic_parser() -> impl TypedValueParser<Value = Heuristic> {
    let names = Heuristic::ALL.map(|(name, _)| PossibleValue::new(name));
    PossibleValuesParser::new(names)
        .map(|name| Heuristic::named(&name).expect("it is one of the names"))
}
