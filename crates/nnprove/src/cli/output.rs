//! Writes to the standard streams and to files, without panicking and without leaving halves.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use nnprove_formats::InputError;

use crate::Error;

/// These may lead to a regular file, such as a log, that must not be replaced.
const STREAMS: [&str; 4] = ["/dev/fd", "/dev/stdout", "/dev/stderr", "/proc/self/fd"];

/// Writes the answer. A reader that has gone away, as `head` does, is no error.
pub(super) fn print(text: &str) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::cannot_write(Path::new("standard output"), &error))
        }
        _ => Ok(()),
    }
}

/// Writes a line for the user to stderr.
pub(super) fn note(text: &str) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// A file that will appear whole or not at all.
pub(super) struct OutputFile {
    path: PathBuf,
    /// Where it is written first. A device or a pipe is written directly.
    draft: Option<PathBuf>,
}

impl OutputFile {
    /// Checks that the file can be written, and that it is none of `inputs`.
    pub fn prepare(path: &Path, inputs: &[&Path]) -> Result<Self, Error> {
        let real = path.canonicalize().ok();
        if real.is_some() && inputs.iter().any(|input| input.canonicalize().ok() == real) {
            let cause = "this input would be overwritten by the result";
            return Err(InputError::new(path, cause, "name another file for the result").into());
        }
        if path.is_dir() {
            return Err(Error::cannot_write(path, &io::ErrorKind::IsADirectory.into()));
        }
        if STREAMS.iter().any(|stream| path.starts_with(stream)) || path.exists() && !path.is_file()
        {
            return Ok(Self { path: path.to_owned(), draft: None });
        }
        let target = real.unwrap_or_else(|| path.to_owned());
        let draft = target.with_added_extension(format!("{}.part", std::process::id()));
        std::fs::write(&draft, "")
            .and_then(|()| std::fs::remove_file(&draft))
            .map_err(|error| Error::cannot_write(path, &error))?;
        Ok(Self { path: target, draft: Some(draft) })
    }

    /// Its path, for a writer that makes its own draft and so needs a regular file.
    pub fn regular_path(self) -> Result<PathBuf, Error> {
        let refusal = InputError::new(&self.path, "it is no regular file", "name a file on a disk");
        self.draft.map(|_| self.path).ok_or(refusal.into())
    }

    pub fn write(&self, content: impl AsRef<[u8]>) -> Result<(), Error> {
        let written = match &self.draft {
            None => std::fs::File::options()
                .append(true)
                .open(&self.path)
                .and_then(|mut file| file.write_all(content.as_ref())),
            Some(draft) => std::fs::write(draft, content)
                .and_then(|()| std::fs::rename(draft, &self.path))
                .inspect_err(|_| drop(std::fs::remove_file(draft))),
        };
        written.map_err(|error| Error::cannot_write(&self.path, &error))
    }
}
