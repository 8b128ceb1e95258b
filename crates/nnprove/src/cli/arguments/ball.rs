//! The options about a ball around an input, and about the units of that input.

use std::path::Path;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use nnprove_formats::File;

use super::{Model, UNITS};
use crate::{Center, DataSet, Error, Layout, Network, Robustness};

pub(in crate::cli) const BALL: &str = "Robustness";

#[derive(Clone, Debug, Default, PartialEq, Args)]
#[command(next_help_heading = BALL)]
pub(in crate::cli) struct Ball {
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
pub(in crate::cli) struct Normalisation {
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
