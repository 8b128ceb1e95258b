//! Inputs that are not uniform.

use std::path::Path;

use nnprove_core::{Interval, Law};
use nnprove_engines::rate::support;
use nnprove_formats::{File, distribution};

use crate::{Error, Network};

/// An independent distribution for each input: uniform, truncated normal, or a histogram.
#[derive(Clone, Debug)]
pub struct Distribution(Vec<Law>);

impl Distribution {
    /// Reads one for the inputs of `network` from a YAML or JSON file.
    pub fn read(network: &Network, path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_file(network, &File::read(path.as_ref())?)
    }

    /// Reads one from its text, such as `X_0: {normal: {mean: 0.5, std: 0.1}}`.
    pub fn parse(network: &Network, text: &str) -> Result<Self, Error> {
        Self::from_file(network, &File::from_bytes(Path::new("<distribution>"), text.into())?)
    }

    fn from_file(network: &Network, file: &File) -> Result<Self, Error> {
        network.refuse_normalisation("a distribution", "state both in the units of the network")?;
        Ok(Self(distribution::read(file, network.input_count())?))
    }

    /// For each input, the floats from the least to the greatest value that it allows.
    pub(super) fn supports(&self) -> Vec<Interval> {
        let side = |law| {
            let [least, greatest] = support(law).map(|end| end.map(Interval::enclosing));
            Interval {
                lower: least.map_or(f64::NEG_INFINITY, |end| end.upper),
                upper: greatest.map_or(f64::INFINITY, |end| end.lower),
            }
        };
        self.0.iter().map(side).collect()
    }

    pub(super) fn laws(&self, inputs: usize) -> Result<Vec<Law>, Error> {
        if self.0.len() != inputs {
            let cause = format!(
                "the distribution is for {} inputs, but a network has {inputs}",
                self.0.len()
            );
            return Err(Error::request(&cause, "read it for that network"));
        }
        Ok(self.0.clone())
    }
}
