//! `verify --serialise-assignments`: a witness as one ONNX tensor for each declared name.

use std::path::Path;

use super::output::{OutputFile, cannot_write};
use crate::{Error, Problem, Witness};

/// Refuses before the search what could not be written after it.
pub(super) fn prepare(folder: &Path, problem: &Problem) -> Result<(), Error> {
    if problem.origin.declared.is_none() {
        return Err(problem.refuse(
            "--serialise-assignments writes the tensors of a VNN-LIB 2.0 query, and this is none",
            "leave it out, or write the property anew with `nnprove convert --to vnnlib2`",
        ));
    }
    std::fs::create_dir_all(folder).map_err(|error| cannot_write(folder, &error))
}

pub(super) fn write(folder: &Path, witness: &Witness, inputs: &[&Path]) -> Result<(), Error> {
    witness.assignment.iter().try_for_each(|tensor| {
        let path = folder.join(tensor.name()).with_extension("pb");
        OutputFile::prepare(&path, inputs)?.write(tensor.to_proto())
    })
}
