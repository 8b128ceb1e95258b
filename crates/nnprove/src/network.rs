//! Networks, read from files.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use nnprove_core::{Formula, Graph, Rational};
use nnprove_formats::onnx::{Operation, Tensors};
use nnprove_formats::vnnlib::v2::Placed;
use nnprove_formats::{File, read_network, read_raw_network};

use crate::named::Named;
use crate::normalisation::Normalisation;
use crate::{Arithmetic, Error, Grid};

/// A network. It is cheap to clone, and many problems and threads can share one.
#[derive(Clone)]
pub struct Network {
    pub(crate) graph: Arc<Graph>,
    pub(crate) grid: Option<Grid>,
    /// `None` if the user did not choose.
    pub(crate) arithmetic: Option<Arithmetic>,
    /// The hash of its files.
    pub(crate) fingerprint: u64,
    pub(crate) path: Option<Arc<Path>>,
    /// An NNET's ends for each input, or none.
    pub(crate) limits: Arc<[[Rational; 2]]>,
    /// Sentences on the units, where there are two kinds.
    pub(crate) units: Option<Arc<str>>,
    /// What lies between the inputs of a property and those of the graph.
    pub(crate) normalisation: Option<Arc<Normalisation>>,
    /// The unsafe condition of an RLV file.
    pub(crate) query: Option<Arc<Formula>>,
    pub(crate) operations: Arc<[Operation]>,
    pub(crate) tensors: Arc<Tensors>,
    /// Its name in a property, and the other networks there.
    pub(crate) named: Option<Arc<Named>>,
    /// The tensors of the VNN-LIB 2.0 query that it was made for.
    pub(crate) declared: Option<Arc<[Placed]>>,
    /// What the command line gives a DNNP file. Without it, none is run.
    #[cfg(feature = "cli")]
    pub(crate) bindings: Option<Arc<crate::dnnp::file::Bindings>>,
}

impl Network {
    /// Reads an ONNX, Keras `.h5`, NNET, RLV or ERAN file, told apart by content. It may be
    /// gzip-compressed, and an ONNX file may keep its weights in files beside it.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read_listed(path.as_ref(), |file| Self::from_file(file, false, false))
    }

    /// Reads a Keras model whose last layer is a Lambda, as the duelling head
    /// `a[0] + a[1:] - mean(a[1:])`. The layer's own code is never run.
    pub fn read_duelling(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read_listed(path.as_ref(), |file| Self::from_file(file, true, false))
    }

    /// Reads Stanford's NNET in raw units. The network clamps each input to the file's limits,
    /// normalises it, and scales the outputs back. Any other file is refused.
    pub fn read_raw(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::read_listed(path.as_ref(), |file| Self::from_file(file, false, true))
    }

    pub(crate) fn from_file(file: &File, duelling: bool, is_raw: bool) -> Result<Self, Error> {
        let nnprove_formats::Network { model, limits, units, query } =
            if is_raw { read_raw_network(file)? } else { read_network(file, duelling)? };
        Ok(Self {
            limits: limits.into(),
            units: units.map(Arc::from),
            query: query.map(Arc::new),
            operations: model.operations.into(),
            tensors: model.tensors.into(),
            fingerprint: model.fingerprint,
            path: Some(file.path().into()),
            ..Self::of(model.graph)
        })
    }

    pub(crate) fn of(graph: Graph) -> Self {
        Self {
            graph: Arc::new(graph),
            grid: None,
            arithmetic: None,
            fingerprint: 0,
            path: None,
            limits: Arc::default(),
            units: None,
            normalisation: None,
            query: None,
            operations: Arc::default(),
            tensors: Arc::default(),
            named: None,
            declared: None,
            #[cfg(feature = "cli")]
            bindings: None,
        }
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
