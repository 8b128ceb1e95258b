//! Networks and problems, read from files.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use nnprove_core::{Formula, Graph};
use nnprove_formats::{File, onnx, vnnlib};

use crate::Error;
use crate::robustness::Ball;

/// A network. It is cheap to clone, and many problems and threads can share one.
#[derive(Clone)]
pub struct Network(Arc<Graph>);

impl Network {
    /// Reads an ONNX file, which may be gzip-compressed or keep its weights in files beside it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_file(&File::read(path.as_ref())?)
    }

    pub(crate) fn from_file(file: &File) -> Result<Self, Error> {
        Ok(Self(Arc::new(onnx::read(file)?.graph)))
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.0
    }

    /// The number of scalar inputs: `X_0`, `X_1` and so on.
    pub fn input_count(&self) -> usize {
        self.0.input_count()
    }

    /// The number of scalar outputs: `Y_0`, `Y_1` and so on.
    pub fn output_count(&self) -> usize {
        self.0.elements(self.0.outputs()).count()
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Network({} inputs, {} outputs)", self.input_count(), self.output_count())
    }
}

/// What a property's assertions about the outputs describe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Asserts {
    /// A counterexample, as in VNN-COMP.
    #[default]
    Unsafe,
    /// What must hold, as in the examples of the 2022 VNN-LIB standard. Assertions about inputs
    /// alone give the region, and the others are negated as a whole.
    Safe,
}

impl fmt::Display for Asserts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Safe { "safe" } else { "unsafe" })
    }
}

/// A network, a region of its inputs, and an unsafe condition.
pub struct Problem {
    pub(crate) inner: nnprove_core::Problem,
    pub(crate) asserts: Asserts,
    pub(crate) ball: Option<Arc<Ball>>,
}

impl Problem {
    /// Reads a VNN-LIB property of `network` from a file, which may be gzip-compressed.
    pub fn read(
        network: &Network,
        path: impl AsRef<Path>,
        asserts: Asserts,
    ) -> Result<Self, Error> {
        Self::from_file(network, &File::read(path.as_ref())?, asserts)
    }

    /// Reads a VNN-LIB property of `network` from its text.
    pub fn parse(network: &Network, text: &str, asserts: Asserts) -> Result<Self, Error> {
        Self::from_file(network, &File::from_bytes(Path::new("<property>"), text.into())?, asserts)
    }

    pub(crate) fn from_file(
        network: &Network,
        file: &File,
        asserts: Asserts,
    ) -> Result<Self, Error> {
        let reading = match asserts {
            Asserts::Unsafe => vnnlib::Asserts::Unsafe,
            Asserts::Safe => vnnlib::Asserts::Safe,
        };
        Ok(Self::new(network, vnnlib::read(file, &network.0, reading)?, asserts))
    }

    pub(crate) fn new(network: &Network, formula: Formula, asserts: Asserts) -> Self {
        Self { inner: nnprove_core::Problem::new(network.0.clone(), formula), asserts, ball: None }
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Problem({} boxes, asserts {})", self.inner.cases().len(), self.asserts)
    }
}
