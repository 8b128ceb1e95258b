//! A certificate while it is written. It gets its name only once it is whole.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use nnprove_check::file::{Record, Writer};

use crate::Error;

/// Threads of one process may write to the same name.
static DRAFTS: AtomicU64 = AtomicU64::new(0);

/// Dropping it leaves no file, and an older certificate stays.
pub(crate) struct Draft {
    target: PathBuf,
    // Declared before `scratch`, since some systems do not remove an open file.
    writer: Writer<BufWriter<File>>,
    scratch: Scratch,
}

struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        // It is gone if it was renamed.
        _ = std::fs::remove_file(&self.0);
    }
}

impl Draft {
    pub fn create(target: &Path) -> Result<Self, Error> {
        Self::open(target.to_owned()).map_err(|error| Error::cannot_write(target, &error))
    }

    fn open(target: PathBuf) -> io::Result<Self> {
        let number = DRAFTS.fetch_add(1, Ordering::Relaxed);
        let path = target.with_added_extension(format!("{}-{number}.part", std::process::id()));
        let writer = Writer::new(BufWriter::with_capacity(1 << 16, File::create(&path)?));
        Ok(Self { target, writer, scratch: Scratch(path) })
    }

    pub fn writer(&self) -> &Writer<BufWriter<File>> {
        &self.writer
    }

    /// Ends the file and names it, or gives the first failure of a write.
    pub fn finish(self) -> io::Result<()> {
        // Otherwise a power cut could leave the new name on an empty file.
        self.writer.finish()?.get_ref().sync_data()?;
        std::fs::rename(&self.scratch.0, &self.target)
    }

    /// The same with this one record in place of all that was written.
    pub fn finish_with_only(self, record: &Record) -> io::Result<()> {
        let target = self.target.clone();
        drop(self);
        Self::open(target).inspect(|fresh| fresh.writer.write(record))?.finish()
    }
}
