//! The refusal of a file: where, why, and what to do about it.

use std::fmt;
use std::path::{Path, PathBuf};

/// A place in a text, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The line.
    pub line: usize,
    /// The character in that line.
    pub column: usize,
}

impl Place {
    /// The place of a byte offset. LF, CRLF and a lone CR each end a line.
    pub(crate) fn of(text: &str, offset: usize) -> Self {
        let before = &text[..offset];
        let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let line_start = before.rfind(['\n', '\r']).map_or(0, |end| end + 1);
        Self { line: breaks + 1, column: before[line_start..].chars().count() + 1 }
    }
}

/// Why a file cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    /// The file at fault.
    pub file: PathBuf,
    /// The place in it, if it is a text.
    pub place: Option<Place>,
    /// What is wrong.
    pub cause: String,
    /// What the user can do.
    pub remedy: String,
}

impl InputError {
    /// An error about a file as a whole, or about a part that `cause` names.
    pub fn new(file: &Path, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { file: file.to_owned(), place: None, cause: cause.into(), remedy: remedy.into() }
    }

    /// The same error at the start of a line.
    pub fn at_line(self, line: usize) -> Self {
        Self { place: Some(Place { line, column: 1 }), ..self }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(Place { line, column }) = self.place {
            write!(f, ":{line}:{column}")?;
        }
        write!(f, ": {}\n  help: {}", self.cause, self.remedy)
    }
}

impl std::error::Error for InputError {}
