//! The one error type.

use std::fmt;
use std::path::Path;

use nnprove_formats::InputError;

/// Input that nnprove refuses. Its text names the file, the place, the cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Refusal>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Refusal {
    File(InputError),
    Request(String),
    /// The problem is fine, but an engine or a format cannot express it.
    Inexpressible(String),
}

impl Error {
    /// A request that cannot be met, through no fault of a file.
    pub(crate) fn request(cause: &str, remedy: &str) -> Self {
        Self(Box::new(Refusal::Request(format!("{cause}\n  help: {remedy}"))))
    }

    #[cfg(feature = "cli")]
    pub(crate) fn no_thread(error: std::io::Error) -> Self {
        let remedy = "free some memory, or raise the limit on processes";
        Self::request(&format!("no thread starts: {error}"), remedy)
    }

    pub(crate) fn cannot_write(path: &Path, error: &std::io::Error) -> Self {
        let remedy =
            "check that its folder exists, that you may write there, and that the disk has room";
        InputError::new(path, format!("cannot be written: {error}"), remedy).into()
    }

    /// A whole message, from the Python package.
    pub(crate) fn verbatim(message: String) -> Self {
        Self(Box::new(Refusal::Request(message)))
    }

    pub(crate) fn inexpressible(cause: &str, remedy: &str) -> Self {
        Self(Box::new(Refusal::Inexpressible(format!("{cause}\n  help: {remedy}"))))
    }

    /// Whether the problem is fine, and only the chosen engine cannot express it.
    pub fn is_inexpressible(&self) -> bool {
        matches!(*self.0, Refusal::Inexpressible(_))
    }

    /// The file at fault, if one is.
    pub fn file(&self) -> Option<&Path> {
        match &*self.0 {
            Refusal::File(error) => Some(&error.file),
            _ => None,
        }
    }

    /// The line and the column in that file, counted from 1, if it is a text.
    pub fn position(&self) -> Option<(usize, usize)> {
        match &*self.0 {
            Refusal::File(error) => error.place.map(|place| (place.line, place.column)),
            _ => None,
        }
    }
}

#[doc(hidden)]
impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        Self(Box::new(Refusal::File(error)))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0 {
            Refusal::File(error) => error.fmt(f),
            Refusal::Request(text) | Refusal::Inexpressible(text) => f.write_str(text),
        }
    }
}

impl std::error::Error for Error {}
