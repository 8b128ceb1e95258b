//! `--report FILE.html`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::Args;

use super::OutputFile;
use crate::Error;
use crate::report::Page;

// A group would name `as_typed`, which the completions leave out.
#[derive(Clone, Debug, Args)]
#[group(skip)]
pub(in crate::cli) struct Reporting {
    /// Also write one self-contained page with the question, the answer and pictures of it
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// The whole command, which `typed_option` adds
    #[arg(long, hide = true, requires = "report")]
    as_typed: Option<String>,
}

impl Reporting {
    pub fn is_wanted(&self) -> bool {
        self.report.is_some()
    }

    /// Checks that the page can be written, and that it is none of the run's other files.
    pub fn prepare(&self, taken: &[&Path]) -> Result<Option<Report>, Error> {
        let Some(path) = &self.report else { return Ok(None) };
        let command = self.as_typed.clone().unwrap_or_default();
        Ok(Some(Report { file: OutputFile::prepare(path, taken)?, command }))
    }
}

pub(in crate::cli) struct Report {
    file: OutputFile,
    command: String,
}

impl Report {
    pub fn write(&self, page: Page) -> Result<(), Error> {
        self.file.write(page.html(&self.command))
    }
}

/// The hidden option that hands a report its command, if the words ask for one. The process's own
/// arguments would not do, since it may be a Python.
pub(in crate::cli) fn typed_option(words: &[OsString]) -> Option<OsString> {
    let mut options =
        words.iter().map(|word| word.as_encoded_bytes()).take_while(|word| word != b"--");
    options.find(|word| *word == b"--report" || word.starts_with(b"--report="))?;
    let quoted = words.iter().skip(1).map(|word| format!(" {}", quoted(word)));
    Some(format!("--as-typed=nnprove{}", quoted.collect::<String>()).into())
}

/// As a shell reads it back.
fn quoted(word: &OsString) -> String {
    let is_plain = |own: char| own.is_ascii_alphanumeric() || "_-+=/.,:@%".contains(own);
    match word.to_str().filter(|text| !text.contains(char::is_control)) {
        Some(text) if !text.is_empty() && text.chars().all(is_plain) => text.to_owned(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        // A page cannot hold these bytes as they are.
        None => format!("$'{}'", word.as_encoded_bytes().escape_ascii()),
    }
}
