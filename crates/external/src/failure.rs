//! A run that gave no usable answer.

use std::fmt;

const SHOWN_LINES: usize = 8;
const SHOWN_COLUMNS: usize = 240;

/// Why a tool gave no answer: it is missing, crashed or printed nonsense.
///
/// It displays as the cause and then the end of the output, and is safe to print on a terminal.
#[derive(Clone, Debug)]
pub struct Failure {
    cause: String,
    last_lines: Vec<String>,
}

impl Failure {
    pub(crate) fn new(cause: &str, streams: &[&str]) -> Self {
        let last_lines = streams.iter().flat_map(|stream| last_lines(stream)).collect();
        Self { cause: escaped(cause), last_lines }
    }

    /// The cause in one line, without the tool's output.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)?;
        if !self.last_lines.is_empty() {
            f.write_str("; its output ends:")?;
        }
        self.last_lines.iter().try_for_each(|line| write!(f, "\n  | {line}"))
    }
}

impl std::error::Error for Failure {}

fn last_lines(text: &str) -> Vec<String> {
    let filled = text.lines().rev().filter(|line| !line.trim().is_empty());
    let mut lines: Vec<_> = filled.take(SHOWN_LINES).map(shown).collect();
    lines.reverse();
    lines
}

fn shown(line: &str) -> String {
    match line.char_indices().nth(SHOWN_COLUMNS) {
        Some((end, _)) => escaped(&line[..end]) + "...",
        None => escaped(line),
    }
}

/// The text with whatever could steer a terminal spelled out.
pub(crate) fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\'' | '"' | '\\' => safe.push(character),
            _ => safe.extend(character.escape_debug()),
        }
    }
    safe
}
