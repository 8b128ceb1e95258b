//! Reads a log of states.

use std::path::Path;

use nnprove_core::{Graph, exact};
use nnprove_formats::samples::{self, Expected};
use nnprove_formats::{File, InputError};

use crate::wording::count;

pub(super) fn read(path: &Path, graph: &Graph) -> Result<Vec<Vec<f64>>, InputError> {
    let (inputs, outputs) = (graph.input_count(), graph.elements(graph.outputs()).count());
    let samples = samples::read(&File::read(path)?, Expected { inputs, classes: outputs.max(1) })?;
    if samples.shape.iter().product::<usize>() != inputs {
        let (shape, inputs) = (&samples.shape, count(inputs, "input"));
        let cause = format!("it has the shape {shape:?}, but a state has {inputs}");
        let remedy = "give a row for each state, and a column for each input";
        return Err(InputError::new(path, cause, remedy));
    }
    let row = |sample| Ok(samples.values(sample)?.iter().map(exact::nearest).collect());
    (0..samples.count).map(row).collect()
}
