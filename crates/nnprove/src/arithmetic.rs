//! Whether a question is about real numbers or about the model's own floats.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Grid, Network, Problem};

/// What an answer is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arithmetic {
    /// Real inputs and exact operations, on the file's exact weights.
    #[default]
    Real,
    /// The model's own floating-point execution, in any order of summation and with or without
    /// fused multiply-add.
    Float,
}

impl Arithmetic {
    pub(crate) fn name(self) -> &'static str {
        if self == Self::Float { "float" } else { "real" }
    }

    /// Completes "the maximum ...".
    #[cfg(feature = "cli")]
    pub(crate) fn phrase(self) -> &'static str {
        if self == Self::Float { "in the model's floats" } else { "over the reals" }
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Arithmetic {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let known = [Self::Real, Self::Float].into_iter().find(|own| own.name() == text);
        known.ok_or_else(|| {
            Error::request(&format!("`{text}` is no arithmetic"), "choose `real` or `float`")
        })
    }
}

impl Network {
    /// The network in this arithmetic, for [`crate::verify`], [`crate::accuracy`], [`crate::radius`]
    /// and [`crate::bound`]. Every other question is about the reals. With `None`, which is the
    /// default, it is [`Arithmetic::Real`] unless a VNN-LIB 2.0 query declares a float type.
    ///
    /// ```
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
    /// use nnprove::{Arithmetic, Network};
    /// let deployed = Network::read("examples/cruise.onnx")?.in_arithmetic(Some(Arithmetic::Float));
    /// # Ok::<(), nnprove::Error>(())
    /// ```
    #[must_use]
    pub fn in_arithmetic(self, arithmetic: Option<Arithmetic>) -> Self {
        Self { arithmetic, ..self }
    }

    /// For a property that declares a float type. The user's choice wins, and so does a grid.
    pub(crate) fn defaulting_to_float(self) -> Self {
        let default = self.grid.is_none().then_some(Arithmetic::Float);
        Self { arithmetic: self.arithmetic.or(default), ..self }
    }
}

impl Problem {
    /// The same question over the reals, for the methods that know nothing else. `None` if it is that.
    pub(crate) fn over_reals(&self) -> Option<Self> {
        if let Some(Ok(exact)) = self.origin.typed.as_ref().map(|typed| typed.over_reals()) {
            return Some(exact);
        }
        (self.arithmetic == Arithmetic::Float).then(|| Self {
            inner: self.inner.over_reals(),
            arithmetic: Arithmetic::Real,
            asserts: self.asserts,
            ball: self.ball.clone(),
            grid: self.grid.clone(),
            warnings: self.warnings.clone(),
            origin: self.origin.clone(),
        })
    }
}

/// Refuses the two together.
pub(crate) fn demand_no_grid(
    arithmetic: Option<Arithmetic>,
    grid: Option<&Grid>,
) -> Result<(), Error> {
    if arithmetic == Some(Arithmetic::Float) && grid.is_some() {
        return Err(Error::request(
            "a grid is a set of real points, and float arithmetic ranges over the model's floats",
            "leave out the grid, or ask for real arithmetic",
        ));
    }
    Ok(())
}
