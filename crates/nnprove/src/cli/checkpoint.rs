//! The file of `--checkpoint`: one JSON object with the open frontier of one problem.
//!
//! A later `unsat` rests on it, so it is tied to its problem and to its own content by hashes.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use nnprove_core::Fingerprint;
use nnprove_engines::{AttackEngine, Engine, Frontier};
use nnprove_formats::{File, InputError};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::output::{OutputFile, note};
use crate::checksum::checksum;
use crate::{Error, Options, Problem, engines};

const VERSION: u32 = 1;

/// The one key that every version of the format has.
#[derive(Deserialize)]
struct Header {
    checkpoint: u32,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    /// The version of the format.
    checkpoint: u32,
    problem: String,
    checksum: String,
    /// Kept as text, since a tree of JSON values takes many times the memory.
    #[serde(borrow)]
    frontier: &'a RawValue,
}

/// One spelling for all the paths of a file, which need not exist yet.
fn resolved(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder)
}

pub(super) struct Checkpoint {
    path: PathBuf,
    output: OutputFile,
    /// The problem's fingerprint, once the file is loaded.
    problem: OnceLock<String>,
}

impl Checkpoint {
    /// Checks that the engine has a frontier, that the file can be written, and that it is none of
    /// `others`.
    pub fn prepare(path: &Path, others: &[&Path], options: &Options) -> Result<Self, Error> {
        if engines::find(options)?.name() == AttackEngine.name() {
            let cause =
                "--checkpoint saves what a proof has left open, but the attack never proves";
            return Err(Error::request(cause, "leave it out, and try another --seed on each run"));
        }
        if engines::find(options)?.name().starts_with("star-") {
            let cause = "--checkpoint cannot save the open stars of a star engine";
            return Err(Error::request(cause, "leave it out, or choose another --engine"));
        }
        let refuse = |cause| InputError::new(path, cause, "name another file for the checkpoint");
        if path.exists() && !path.is_file() {
            return Err(refuse("this is not a regular file").into());
        }
        let own = resolved(path);
        if own.is_some() && others.iter().any(|other| resolved(other) == own) {
            return Err(refuse("this file has another use in this command").into());
        }
        let output = OutputFile::prepare(path, &[])?;
        Ok(Self { path: path.to_owned(), output, problem: OnceLock::new() })
    }

    /// Whether a search has begun, whose progress would be lost if it were left behind.
    pub fn is_loaded(&self) -> bool {
        self.problem.get().is_some()
    }

    /// The frontier in the file, or the whole problem if the file is missing or empty.
    pub fn load(&self, problem: &Problem) -> Result<Frontier, InputError> {
        let name = format!("{:016x}", Fingerprint::of(&problem.inner).0);
        let bytes = match std::fs::read(&self.path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
            other => other.map_err(|error| self.refuse(&format!("cannot be read: {error}")))?,
        };
        let mut frontier = Frontier::default();
        if !bytes.is_empty() {
            let file = File::from_bytes(&self.path, bytes)?;
            frontier = self.parse(file.text().as_bytes(), problem, &name)?;
            note(&format!("Resuming from {}.", self.path.display()));
        }
        self.problem.get_or_init(|| name);
        Ok(frontier)
    }

    fn parse(&self, text: &[u8], problem: &Problem, name: &str) -> Result<Frontier, InputError> {
        let header: Header =
            serde_json::from_slice(text).map_err(|error| match error.is_eof() {
                true => self.refuse("this checkpoint is cut short"),
                false => self.refuse(&format!("this is not a checkpoint: {error}")),
            })?;
        if header.checkpoint > VERSION {
            let cause = format!(
                "a later version of nnprove wrote this checkpoint: its format is {}, and this \
                 version reads up to {VERSION}",
                header.checkpoint
            );
            let remedy = "upgrade nnprove, or name another file for the checkpoint";
            return Err(InputError::new(&self.path, cause, remedy));
        }
        let damaged = || self.refuse("this checkpoint is damaged, or it was edited");
        let stored: Stored = serde_json::from_slice(text).map_err(|_| damaged())?;
        if stored.checksum != checksum(stored.frontier) {
            return Err(damaged());
        }
        if stored.problem != name {
            return Err(self.refuse("this checkpoint belongs to another network or property"));
        }
        let frontier = serde_json::from_str::<Frontier>(stored.frontier.get()).ok();
        frontier.filter(|frontier| frontier.fits(&problem.inner)).ok_or_else(damaged)
    }

    fn refuse(&self, cause: &str) -> InputError {
        let remedy = "name another file for the checkpoint, or delete this one to start afresh";
        InputError::new(&self.path, cause, remedy)
    }

    /// Replaces the file with a frontier of the problem that was loaded.
    pub fn save(&self, frontier: &Frontier) -> Result<(), Error> {
        let frontier = serde_json::value::to_raw_value(frontier).expect("the keys are strings");
        let problem = self.problem.get().expect("a frontier comes from `load`").clone();
        let stored = Stored {
            checkpoint: VERSION,
            problem,
            checksum: checksum(&frontier),
            frontier: &frontier,
        };
        self.output.write(serde_json::to_string(&stored).expect("the keys are strings") + "\n")
    }
}
