//! The file of `--checkpoint`: one JSON object with the open frontier of one problem.
//!
//! A later `unsat` rests on it, so it is tied to its problem and to its own content by hashes.

use std::path::{Path, PathBuf};

use nnprove_core::{Fingerprint, Reason};
use nnprove_engines::Frontier;
use nnprove_formats::InputError;
use serde::{Deserialize, Serialize};

use super::output::OutputFile;
use crate::engines::verify_from;
use crate::{Answer, Error, Options, Problem};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    /// The version of the format.
    checkpoint: u32,
    problem: String,
    checksum: String,
    frontier: serde_json::Value,
}

fn checksum(frontier: &serde_json::Value) -> String {
    let mut hash = Fingerprint::default();
    hash.add_text(format_args!("{frontier}"));
    format!("{:016x}", hash.0)
}

pub(super) struct Checkpoint {
    path: PathBuf,
    output: OutputFile,
}

impl Checkpoint {
    /// Checks that the file can be written, and that it is none of `others`.
    pub fn prepare(path: &Path, others: &[&Path]) -> Result<Self, Error> {
        if others.contains(&path) || path.exists() && !path.is_file() {
            let cause = "this is no regular file, or it has another use in this command";
            return Err(InputError::new(path, cause, "name another file for the checkpoint").into());
        }
        Ok(Self { path: path.to_owned(), output: OutputFile::prepare(path, others)? })
    }

    /// Goes on from the file. `options` is called when the search is about to start.
    pub fn verify(
        &self,
        problem: &Problem,
        options: impl FnOnce() -> Options,
    ) -> Result<Answer, Error> {
        let name = format!("{:016x}", Fingerprint::of(&problem.inner).0);
        let mut frontier = self.load(problem, &name)?;
        let mut answer = verify_from(problem, &options(), Some(&mut frontier))?;
        if let Some(Reason::Stopped(_)) = answer.reason {
            let frontier = serde_json::to_value(frontier).expect("the keys are strings");
            let stored = Stored {
                checkpoint: VERSION,
                problem: name,
                checksum: checksum(&frontier),
                frontier,
            };
            let text = serde_json::to_string(&stored).expect("the keys are strings");
            // The answer must not be lost with the file.
            if let Err(error) = self.output.write(&(text + "\n")) {
                answer.warnings.push(format!("the checkpoint was not saved: {error}"));
            }
        }
        Ok(answer)
    }

    fn load(&self, problem: &Problem, name: &str) -> Result<Frontier, InputError> {
        let remedy = "name another file for the checkpoint, or delete this one to start afresh";
        let refuse = |cause: &str| InputError::new(&self.path, cause, remedy);
        let bytes = match std::fs::read(&self.path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            other => other.map_err(|error| refuse(&format!("cannot be read: {error}")))?,
        };
        if bytes.is_empty() {
            return Ok(Frontier::default());
        }
        let stored: Stored = serde_json::from_slice(&bytes).map_err(|error| {
            refuse(&format!("this is no checkpoint, or it is cut short: {error}"))
        })?;
        if stored.checkpoint > VERSION {
            return Err(refuse("a later version of nnprove wrote this checkpoint"));
        }
        if stored.problem != name {
            return Err(refuse("this checkpoint belongs to another network or property"));
        }
        let is_intact = stored.checksum == checksum(&stored.frontier);
        let frontier = serde_json::from_value::<Frontier>(stored.frontier).ok();
        frontier
            .filter(|f| is_intact && f.fits(&problem.inner))
            .ok_or_else(|| refuse("this checkpoint is damaged"))
    }
}
