//! What the Python package needs beyond the public API. It may change in any release.

use std::path::Path;

use nnprove_core::{Graph, Port};
use nnprove_formats::{File, competition, dnnp};
use serde_json::{Value, json};

pub use crate::batch::verify_all;
pub use crate::cluster::{Blob, Event, Key, Pool, work};
#[cfg(feature = "cli")]
pub use crate::report::notebook::Drawing;
use crate::wording::count;
use crate::{Center, DataSet, Diagram, Error, Monitor, Network, Options, Problem, Robustness};

/// The file at `path`, or these bytes under its name.
fn file(path: &Path, bytes: Option<Vec<u8>>) -> Result<File, Error> {
    Ok(bytes.map_or_else(|| File::read(path), |bytes| File::from_bytes(path, bytes))?)
}

/// Reads a network from a file or from memory.
pub fn network(
    path: &Path,
    bytes: Option<Vec<u8>>,
    duelling: bool,
    is_raw: bool,
) -> Result<Network, Error> {
    let load = |file: &File| Network::from_file(file, duelling, is_raw);
    match bytes {
        None => Network::read_listed(path, load),
        bytes => Ok(Network { path: None, ..load(&file(path, bytes)?)? }),
    }
}

fn ports(graph: &Graph) -> Value {
    let describe = |port: &Port| {
        let node = graph.node(port.node);
        json!({ "name": port.name, "shape": node.shape, "type": node.element_type.to_string() })
    };
    let [inputs, outputs] =
        [graph.inputs(), graph.outputs()].map(|all| all.iter().map(describe).collect::<Vec<_>>());
    json!({ "inputs": inputs, "outputs": outputs })
}

/// The inputs and outputs of a problem, in the order of a witness, and whether it asks for an example.
pub fn describe_problem(problem: &Problem) -> String {
    let mut json = ports(problem.inner.graph());
    json["exists"] = problem.origin.is_existential.into();
    json.to_string()
}

/// The inputs and outputs of a network.
pub fn describe_network(network: &Network) -> String {
    ports(network.graph()).to_string()
}

/// Its operations along the data path, inputs first.
pub fn operations(network: &Network) -> String {
    let describe = |own: &nnprove_formats::onnx::Operation| {
        let node = network.graph.node(own.node);
        json!({
            "operator": own.operator, "reads": own.reads, "outputs": own.outputs,
            "shape": node.shape, "type": node.element_type.to_string(),
        })
    };
    network.operations.iter().map(describe).collect::<Value>().to_string()
}

/// The result of one operation in the model's floats, given those of the operations `inputs`.
pub fn evaluate(
    network: &Network,
    inputs: &[usize],
    values: &[f64],
    output: usize,
) -> Result<Vec<f64>, Error> {
    dnnp::evaluate(network.source(), inputs, values, output)
        .map_err(|cause| Error::request(&cause, "check the network's arguments"))
}

/// The problem of a lowered DNNP property. `networks` are in the program's order.
pub fn program(text: &str, path: &Path, networks: &[Network]) -> Result<Problem, Error> {
    let mut networks = networks.iter().cloned();
    let missing = || Error::request("a network is missing", "give one for each name");
    Problem::of_program(text.as_bytes(), path, |_| networks.next().ok_or_else(missing))
}

/// The problem of no file, of one, or of ERAN's two.
pub fn problem(
    network: &Network,
    paths: &[std::path::PathBuf],
    asserts: crate::Asserts,
) -> Result<Problem, Error> {
    Problem::from_paths(network, paths, asserts)
}

/// Reads samples from a file or from memory.
pub fn data_set(
    network: &Network,
    path: &Path,
    bytes: Option<Vec<u8>>,
    robustness: &Robustness,
) -> Result<DataSet, Error> {
    DataSet::from_file(network, &file(path, bytes)?, robustness)
}

/// The only sample.
pub fn center(data: &DataSet) -> Result<Center, Error> {
    data.only_center()
}

/// The values of a diagram's centre, as the network receives them.
pub fn diagram_center(diagram: &Diagram) -> Vec<f64> {
    diagram.region().coding.decode(&diagram.region().inner.centre)
}

/// One line on how far a run has got.
pub fn progress(monitor: &Monitor) -> String {
    let partial = monitor.partial();
    if let Some((done, total)) = partial.rows {
        return format!("{done} of {}", count(total, "row"));
    }
    if let Some(report) = &partial.accuracy {
        return format!(
            "{} of {} samples, {} certified",
            report.finished(),
            report.total,
            report.certified()
        );
    }
    if let Some(bracket) = &partial.bracket {
        return bracket.to_string().trim().replace('\n', ", ");
    }
    if let Some(rate) = partial.rates.last() {
        return format!(
            "violation rate [{}]",
            crate::rate::outwards((rate.lower(), rate.upper())).join(", ")
        );
    }
    let work = count(monitor.subproblems() as usize, "subproblem");
    format!("{:.2}% proved, {work}", (1e4 * monitor.proved_share()).floor() / 100.0)
}

/// As [`Problem::union`].
pub fn union(problems: &[&Problem]) -> Result<Problem, Error> {
    Problem::union_of(problems)
}

/// The number of values in a state.
pub fn guard_inputs(guard: &crate::Guard) -> usize {
    guard.inputs()
}

/// Has `verify`, `rate` and [`verify_all`] work on a pool, one call at a time.
pub fn on_pool(options: Options, pool: impl Pool + 'static) -> Options {
    options.on(pool)
}

/// A row of a list of instances: its network, its property and its timeout, or why it has none.
pub type Listed = Result<(std::path::PathBuf, std::path::PathBuf, Option<f64>), Error>;

/// The rows of a CSV file.
pub fn instances(path: &Path) -> Result<Vec<Listed>, Error> {
    let rows = competition::read_instances(&File::read(path)?)?.into_iter();
    Ok(rows
        .map(|row| Ok(row.instance.map(|own| (own.network, own.property, own.timeout))?))
        .collect())
}
