//! The samples of one file, fitted to a network.

use std::path::Path;
use std::sync::Arc;

use nnprove_core::Rational;
use nnprove_formats::samples::{self, Samples};
use nnprove_formats::{File, InputError};

use super::frame::{self, Frame};
use super::layout::InputShape;
use super::{Center, Robustness};
use crate::wording::count;
use crate::{Error, Network};

/// The inputs in one file, with their labels if it has them.
#[derive(Debug)]
pub struct DataSet {
    pub(super) frame: Arc<Frame>,
    pub(super) samples: Samples,
    /// For each input, the element of a sample that it takes.
    order: Vec<usize>,
}

impl DataSet {
    /// Reads an `.npz` or CSV file, or any file that [`Center::read`] takes.
    pub fn read(
        network: &Network,
        path: impl AsRef<Path>,
        robustness: &Robustness,
    ) -> Result<Self, Error> {
        Self::from_file(network, &File::read(path.as_ref())?, robustness)
    }

    pub(crate) fn from_file(
        network: &Network,
        file: &File,
        robustness: &Robustness,
    ) -> Result<Self, Error> {
        network.demand_single()?;
        let mut samples = samples::read(file, frame::expected(network)?)?;
        let mut shape = InputShape::new(network.graph(), robustness.layout);
        let order = shape.fit(&samples)?;
        if let (true, &[_, _, (2..)], Some(layout)) =
            (samples.is_image, &samples.shape[..], shape.layout)
        {
            samples.notes.push(format!("The network was assumed to take its {layout}."));
        }
        let frame = Frame::new(network, robustness, shape)?;
        if !frame.is_normalised() && looks_like_bytes(&samples.values(0)?) {
            let note = "The values look like bytes. If the network expects 0 to 1, add --std 255.";
            samples.notes.push(note.to_owned());
        }
        Ok(Self { frame: Arc::new(frame), samples, order })
    }

    /// The number of samples.
    pub fn sample_count(&self) -> usize {
        self.samples.count
    }

    /// One sample, counted from 0.
    pub fn center(&self, sample: usize) -> Result<Center, Error> {
        let (total, path) = (self.sample_count(), self.samples.path());
        if sample >= total {
            let cause = format!("there is no sample {sample}: it holds {}", count(total, "sample"));
            return Err(InputError::new(path, cause, "samples are counted from 0").into());
        }
        let stored = self.frame.checked_values(&self.samples, sample)?;
        let values = self.order.iter().map(|&element| stored[element].clone()).collect();
        let label = self.samples.labels.as_ref().map(|labels| labels[sample]);
        let origin = match total {
            1 => path.display().to_string(),
            _ => format!("sample {sample} of {}", path.display()),
        };
        Center::in_frame(self.frame.clone(), values, label, origin, self.samples.notes.clone())
    }

    pub(crate) fn only_center(&self) -> Result<Center, Error> {
        let (cause, remedy) = match (self.sample_count(), self.has_labels()) {
            (1, _) => return self.center(0),
            (total, true) => {
                (format!("it holds {total} samples, not one"), "choose one with --sample")
            }
            (total, false) => (
                format!("it holds {total} samples and no labels"),
                "choose one with --sample, or add labels: a CSV column `label`, or `y` in an .npz",
            ),
        };
        Err(InputError::new(self.samples.path(), cause, remedy).into())
    }

    pub(crate) fn has_labels(&self) -> bool {
        self.samples.labels.is_some()
    }
}

fn looks_like_bytes(values: &[Rational]) -> bool {
    let byte = |x: &Rational| u8::try_from(x.numerator()).ok().filter(|_| x.denominator().is_one());
    values.iter().try_fold(0, |highest, x| Some(byte(x)?.max(highest))).is_some_and(|top| top > 127)
}
