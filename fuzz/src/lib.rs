//! What the fuzz targets share. A refusal is fine; a panic, a hang or a failed assertion is a fault.

pub mod protobuf;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use nnprove_core::eval::Native;
use nnprove_core::{Formula, Graph, Problem};
use nnprove_external::Folder;
use nnprove_formats::onnx::{self, Model};
use nnprove_formats::vnnlib::{self, Asserts};
use nnprove_formats::{File, InputError, Source};

/// Two inputs and three outputs.
pub static POLICY: LazyLock<Model> =
    LazyLock::new(|| model("crates/nnprove/tests/samples/policy.onnx"));

/// Three inputs and one output.
pub static CRUISE: LazyLock<Model> = LazyLock::new(|| model("examples/cruise.onnx"));

/// For the readers that take only a path.
pub static SCRATCH: LazyLock<Folder> = LazyLock::new(|| Folder::new().unwrap());

/// A network of the project.
pub fn model(path: &str) -> Model {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
    onnx::read(&File::read(&path).unwrap()).unwrap()
}

pub fn vnnlib_problem(graph: &Graph, text: &str) -> Problem {
    let file = file("p.vnnlib", text.as_bytes()).unwrap();
    pose(graph, vnnlib::read(&file, graph, Asserts::Unsafe).unwrap())
}

pub fn source(model: &Model) -> Source<'_> {
    Source { graph: &model.graph, operations: &model.operations, tensors: &model.tensors }
}

/// The bytes as a file in an empty folder.
pub fn file(name: &str, bytes: &[u8]) -> Result<File, InputError> {
    File::from_bytes(&Path::new("absent").join(name), bytes.to_vec())
}

/// The bytes as a file on the disk.
pub fn saved(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    SCRATCH.write(name, bytes).unwrap();
    SCRATCH.path().join(name)
}

/// An accepted network must compute tensors of the shapes that it states.
pub fn evaluate(graph: &Graph) {
    let outputs: Vec<_> = graph.outputs().iter().map(|port| port.node).collect();
    let values = graph.evaluate(&mut Native::Documented, &vec![0.5; graph.input_count()], &outputs);
    for output in outputs {
        assert_eq!(values.tensor(output).len(), graph.node(output).size());
    }
}

/// An accepted property must name only elements that exist, and must sort into cases.
pub fn pose(graph: &Graph, formula: Formula) -> Problem {
    formula.root.for_each_atom(&mut |id| {
        for (variable, _) in &formula.atom(id).terms {
            assert!((variable.element as usize) < graph.node(variable.node).size());
        }
    });
    Problem::new(graph.clone().into(), formula)
}
