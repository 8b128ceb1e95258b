//! `verify --serialise-assignments`: a witness as one ONNX tensor for each declared name.

use std::path::{Path, PathBuf};

use super::output::OutputFile;
use crate::{Error, Problem, Witness};

/// Refuses before the search what could not be written after it. It removes the files that a
/// witness would replace, so that no earlier one is taken for this answer's.
pub(super) fn prepare(folder: &Path, problem: &Problem, inputs: &[&Path]) -> Result<(), Error> {
    let Some(declared) = &problem.origin.declared else {
        return Err(problem.refuse(
            "--serialise-assignments writes the tensors of a VNN-LIB 2.0 query, and this is none",
            "leave it out, or write the property anew with `nnprove convert --to vnnlib2`",
        ));
    };
    std::fs::create_dir_all(folder).map_err(|error| Error::cannot_write(folder, &error))?;
    let paths: Vec<_> = declared.iter().map(|tensor| path(folder, tensor.name())).collect();
    paths.iter().try_for_each(|path| OutputFile::prepare(path, inputs).map(drop))?;
    let mut old = paths.iter().filter(|path| path.is_file());
    old.try_for_each(|path| {
        std::fs::remove_file(path).map_err(|error| Error::cannot_write(path, &error))
    })
}

fn path(folder: &Path, tensor: &str) -> PathBuf {
    folder.join(tensor).with_extension("pb")
}

pub(super) fn write(folder: &Path, witness: &Witness, inputs: &[&Path]) -> Result<(), Error> {
    witness.assignment.iter().try_for_each(|tensor| {
        OutputFile::prepare(&path(folder, tensor.name()), inputs)?.write(tensor.to_proto())
    })
}
