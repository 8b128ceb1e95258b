//! Writes to the standard streams and to files, without panicking and without leaving halves.

mod report;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use nnprove_formats::InputError;

pub(super) use self::report::{Report, Reporting, typed_option};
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
        // Another output may not exist yet.
        let place = |path: &Path| {
            let folder = std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
            path.canonicalize().ok().or_else(|| Some(folder?.join(path.file_name()?)))
        };
        if place(path).is_some() && inputs.iter().any(|input| place(input) == place(path)) {
            let cause = "this input would be overwritten by the result";
            return Err(InputError::new(path, cause, "name another file for the result").into());
        }
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(Error::cannot_write(path, &io::ErrorKind::IsADirectory.into()));
        }
        if STREAMS.iter().any(|stream| path.starts_with(stream)) || path.exists() && !path.is_file()
        {
            probe_stream(path).map_err(|error| Error::cannot_write(path, &error))?;
            return Ok(Self { path: path.to_owned(), draft: None });
        }
        let target = real.unwrap_or_else(|| path.to_owned());
        let draft = target.with_added_extension(format!("{}.part", std::process::id()));
        probe_file(&target, &draft).map_err(|error| Error::cannot_write(path, &error))?;
        Ok(Self { path: target, draft: Some(draft) })
    }

    /// Its path, for a writer that makes its own draft and so needs a regular file.
    pub fn regular_path(self) -> Result<PathBuf, Error> {
        let refusal = InputError::new(&self.path, "it is no regular file", "name a file on a disk");
        self.draft.map(|_| self.path).ok_or(refusal.into())
    }

    /// Removes what an earlier run wrote there.
    pub fn withdraw(&self) -> Result<(), Error> {
        match self.draft.is_some() && self.path.exists() {
            true => {
                std::fs::remove_file(&self.path).map_err(|e| Error::cannot_write(&self.path, &e))
            }
            false => Ok(()),
        }
    }

    pub fn write(&self, content: impl AsRef<[u8]>) -> Result<(), Error> {
        let written = match &self.draft {
            None => std::fs::File::options()
                .append(true)
                .open(&self.path)
                .and_then(|mut file| file.write_all(content.as_ref()))
                .or_else(|e| if e.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(e) }),
            Some(draft) => write_draft(draft, &self.path, content.as_ref())
                .and_then(|()| std::fs::rename(draft, &self.path))
                .inspect_err(|_| drop(std::fs::remove_file(draft))),
        };
        written.map_err(|error| Error::cannot_write(&self.path, &error))
    }
}

/// Opening a pipe would wait for its reader, and closing it would send the reader away.
fn probe_stream(path: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_fifo(&path.metadata()?.file_type()) {
        return Ok(());
    }
    std::fs::File::options().append(true).open(path).map(drop)
}

fn probe_file(target: &Path, draft: &Path) -> io::Result<()> {
    // Renaming would replace it regardless.
    if target.metadata().is_ok_and(|old| old.permissions().readonly()) {
        return Err(io::Error::other("it is read-only"));
    }
    // An empty file fits even on a full disk.
    let written = std::fs::write(draft, "\n");
    written.and(std::fs::remove_file(draft))
}

fn write_draft(draft: &Path, target: &Path, content: &[u8]) -> io::Result<()> {
    let mut file = std::fs::File::create(draft)?;
    if let Ok(old) = target.metadata() {
        // Some file systems have no permissions.
        let _ = file.set_permissions(old.permissions());
    }
    file.write_all(content)?;
    // Otherwise a power cut could leave the new name on an empty file.
    file.sync_data()
}

/// Makes a limit on the size of files an error, like a full disk, instead of a fatal signal.
pub(super) fn survive_size_limits() {
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default());
}
