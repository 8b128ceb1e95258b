//! The place where a tool's files live.

use std::path::Path;
use std::{fs, io};

use tempfile::TempDir;

/// A temporary folder that only this user can enter. Dropping it removes it.
#[derive(Debug)]
pub struct Folder(TempDir);

impl Folder {
    /// Makes an empty folder.
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        builder.prefix("nnprove-").tempdir().map(Self)
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes or replaces the file `name` in it.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        fs::write(self.path().join(name), bytes)
    }
}
