//! Networks and problems, read from files.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use nnprove_core::{Formula, Graph};
use nnprove_formats::{File, onnx, vnnlib};

use crate::robustness::Ball;
use crate::{Error, Grid};

/// A network. It is cheap to clone, and many problems and threads can share one.
#[derive(Clone)]
pub struct Network {
    graph: Arc<Graph>,
    pub(crate) grid: Option<Grid>,
}

impl Network {
    /// Reads an ONNX file, which may be gzip-compressed or keep its weights in files beside it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_file(&File::read(path.as_ref())?)
    }

    pub(crate) fn from_file(file: &File) -> Result<Self, Error> {
        Ok(Self::of(onnx::read(file)?.graph))
    }

    pub(crate) fn of(graph: Graph) -> Self {
        Self { graph: Arc::new(graph), grid: None }
    }

    /// The network on quantized inputs: in every question about it, only the points of `grid` count.
    /// Around a [`crate::Center`], the step is in the units of the centre. `None` lifts the restriction.
    ///
    /// ```
    /// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
    /// let network = nnprove::Network::read("examples/cruise.onnx")?.on_grid(Some("1/255".parse()?));
    /// # Ok::<(), nnprove::Error>(())
    /// ```
    #[must_use]
    pub fn on_grid(self, grid: Option<Grid>) -> Self {
        Self { grid, ..self }
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The number of scalar inputs: `X_0`, `X_1` and so on.
    pub fn input_count(&self) -> usize {
        self.graph.input_count()
    }

    /// The number of scalar outputs: `Y_0`, `Y_1` and so on.
    pub fn output_count(&self) -> usize {
        self.graph.elements(self.graph.outputs()).count()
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
    pub(crate) grid: Option<Grid>,
    /// What may surprise in the way that it was read.
    pub(crate) warning: Option<String>,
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
        Ok(Self::new(network, vnnlib::read(file, &network.graph, reading)?, asserts))
    }

    pub(crate) fn new(network: &Network, formula: Formula, asserts: Asserts) -> Self {
        let (graph, grid) = (network.graph.clone(), network.grid.clone());
        let warning = grid.as_ref().and_then(|grid| grid.near_miss(&graph, &formula));
        let step = grid.as_ref().map(|grid| grid.step.clone());
        Self {
            inner: nnprove_core::Problem::on_grid(graph, formula, step),
            asserts,
            ball: None,
            grid,
            warning,
        }
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Problem({} boxes, asserts {})", self.inner.cases().len(), self.asserts)
    }
}
