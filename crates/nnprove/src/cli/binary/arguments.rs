//! The options that the commands on binary inputs share.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use nnprove_formats::competition::parse_seconds;

use crate::cli::arguments::{Model, Resources};
use crate::cli::output::Reporting;
use crate::wording::centre_in_words;
use crate::{BinaryRegion, Coding, Error};

pub(in crate::cli) const BINARY: &str = "Binary inputs";

/// Beyond any network, and quick to list.
const MOST_INPUTS: usize = 1 << 24;

#[derive(Clone, Debug)]
struct Inputs(Vec<usize>);

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = BINARY)]
pub(in crate::cli) struct Limits {
    /// The most inputs that may differ from the centre [default: all]
    #[arg(long, value_name = "R", allow_negative_numbers = true, value_parser = parse_radius)]
    pub radius: Option<usize>,
    /// These inputs keep the centre's values: numbers and ranges, like 0-7,12
    #[arg(long, value_name = "INPUTS", value_parser = parse_inputs)]
    fixed: Option<Inputs>,
    /// Only these inputs may differ from the centre
    #[arg(long, value_name = "INPUTS", value_parser = parse_inputs)]
    free: Option<Inputs>,
    /// A DIMACS file whose clauses must hold; variable 1 is the first input. It may be repeated
    #[arg(long, value_name = "FILE")]
    pub region: Vec<PathBuf>,
    /// What the network receives: -1 and 1, or 0 and 1 [default: as in the centre]
    #[arg(long, value_parser = coding_parser())]
    pub coding: Option<Coding>,
}

impl Limits {
    pub fn are_given(&self) -> bool {
        self.radius.is_some()
            || self.fixed.is_some()
            || self.free.is_some()
            || !self.region.is_empty()
            || self.coding.is_some()
    }

    pub fn narrow(
        &self,
        mut region: BinaryRegion,
        label: Option<usize>,
    ) -> Result<BinaryRegion, Error> {
        region = self.coding.into_iter().fold(region, BinaryRegion::coding);
        region = label.into_iter().fold(region, BinaryRegion::label);
        region = self.radius.into_iter().fold(region, BinaryRegion::radius);
        region = self.free.iter().try_fold(region, |region, free| region.fix_all_but(&free.0))?;
        region = self.fixed.iter().try_fold(region, |region, fixed| region.fix(&fixed.0))?;
        self.region.iter().try_fold(region, BinaryRegion::clauses)
    }
}

/// A network with a region, or a diagram with a part of its own.
#[derive(Clone, Debug, Args)]
pub(in crate::cli) struct Subject {
    /// A binarized network, or a diagram that `compile` wrote
    #[arg(value_name = "NETWORK|DIAGRAM")]
    pub file: PathBuf,
    /// The centre: a .npy file, a CSV row or a grey PNG [default: the diagram's, or all inputs low]
    #[arg(long, value_name = "X")]
    pub center: Option<PathBuf>,
    /// Take this one sample of a data set as the centre, counting from 0
    #[arg(long, value_name = "N", requires = "center")]
    pub sample: Option<usize>,
    /// The class that should win [default: the file's label, or else the centre's class]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    pub label: Option<usize>,
    /// Check that the diagram was compiled from this network
    #[arg(long, value_name = "FILE")]
    pub network: Option<PathBuf>,
    /// Answer with what is finished this long after the process starts [default: never]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, allow_negative_numbers = true)]
    pub timeout: Option<f64>,
    /// Print the answer as one JSON object
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub resources: Resources,
    #[command(flatten)]
    pub limits: Limits,
}

impl Subject {
    /// A line for a page that names the centre, if it has a file.
    pub fn centre_line(&self) -> String {
        let line = |path| format!("\nThe centre is {}.", centre_in_words(path, self.sample));
        self.center.as_deref().map(line).unwrap_or_default()
    }

    /// The files that it reads.
    pub fn paths(&self) -> Vec<&Path> {
        [&self.file]
            .into_iter()
            .chain(&self.center)
            .chain(&self.network)
            .chain(&self.limits.region)
            .map(PathBuf::as_path)
            .collect()
    }
}

fn coding_parser() -> impl TypedValueParser<Value = Coding> {
    PossibleValuesParser::new(["signs", "bits"])
        .map(|word| if word == "signs" { Coding::Signs } else { Coding::Bits })
}

fn parse_radius(text: &str) -> Result<usize, &'static str> {
    let is_whole = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_whole
        .then(|| text.parse().unwrap_or(usize::MAX))
        .ok_or("write a whole number of flips; a distance between real inputs is --epsilon")
}

fn parse_inputs(text: &str) -> Result<Inputs, &'static str> {
    let mut inputs = Vec::new();
    for part in text.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        match [first, last].map(|end| end.trim().parse::<usize>()) {
            [Ok(first), Ok(last)]
                if first <= last && last - first < MOST_INPUTS.saturating_sub(inputs.len()) =>
            {
                inputs.extend(first..=last)
            }
            _ => return Err("write inputs and ascending ranges, counted from 0, like 0-7,12"),
        }
    }
    Ok(Inputs(inputs))
}
