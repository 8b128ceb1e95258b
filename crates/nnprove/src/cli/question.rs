//! The arguments that name one problem: a network with property files, or with a ball.

use std::path::{Path, PathBuf};

use clap::Args;

use super::arguments::{BALL, Ball, Model, Numbers, Reading};
use super::bindings::Names;
use crate::{DataSet, Error, Network, Problem};

/// Flatten it last, since the options after it would fall under its last heading.
#[derive(Clone, Debug, Args)]
pub(super) struct Question {
    /// An ONNX, Keras .h5, NNET, RLV or ERAN file, which may be gzipped
    pub network: PathBuf,
    /// A VNN-LIB, YAML, Marabou or DNNP (.py) property, or ERAN's input box; an RLV network needs none
    #[arg(conflicts_with_all = ["center", "epsilon", "label", "target", "clip", "sample"])]
    pub property: Option<PathBuf>,
    /// ERAN's output constraints, which go with its box in either order
    pub constraints: Option<PathBuf>,
    /// Take a ball around this input (.npy, CSV row, PNG); `verify` also takes one around each
    /// sample of a data set (.npz or CSV, with labels)
    #[arg(long, value_name = "X", conflicts_with = "asserts", help_heading = BALL)]
    pub center: Option<PathBuf>,
    /// The L-infinity radius: a decimal or a fraction like 8/255; or one for each channel or
    /// input, as a list or a file
    #[arg(long, value_name = "E", requires = "center", allow_hyphen_values = true, help_heading = BALL)]
    pub epsilon: Option<String>,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub names: Names,
    #[command(flatten)]
    pub ball: Ball,
}

impl Question {
    /// Whatever may be read, so that no output is written over it.
    pub fn paths(&self) -> Vec<&Path> {
        let files = [&self.property, &self.constraints, &self.center].into_iter().flatten();
        let files = files.chain(self.names.networks.iter().map(|own| &own.1));
        let values = self.ball.normalisation.possible_files().chain(&self.epsilon).map(Path::new);
        [&self.network].into_iter().chain(files).map(PathBuf::as_path).chain(values).collect()
    }

    /// Reads all the files. A data set needs `--sample`.
    pub fn read(&self, numbers: &Numbers) -> Result<Problem, Error> {
        self.about(numbers.apply(self.model.read(&self.network)?))
    }

    /// The same, for a caller that has read the network.
    pub fn about(&self, network: Network) -> Result<Problem, Error> {
        if let Some(center) = &self.center {
            let epsilon = self
                .epsilon
                .as_ref()
                .ok_or_else(|| Error::request("--center needs a distance", "add --epsilon"))?;
            let data = DataSet::read(&network, center, &self.ball.robustness())?;
            return self.ball.center_in(&data)?.ball(epsilon);
        }
        self.ball.refuse_without_center()?;
        let (network, asserts) = (
            self.ball.normalisation.apply(self.names.bind(self.model, network)?)?,
            self.reading.asserts,
        );
        Problem::from_paths(&network, self.property.iter().chain(&self.constraints), asserts)
    }
}
