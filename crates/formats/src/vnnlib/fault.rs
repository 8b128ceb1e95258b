//! A refusal at a place in the text, and those that both versions of the language share.

use nnprove_core::exact::DECIMAL_LIMIT;

use crate::{File, InputError, Place};

/// The deepest nesting of parentheses. Code that walks a formula recurses this deep.
const DEPTH_LIMIT: usize = 500;

pub(super) type Parsed<T> = Result<T, Fault>;

/// A fault at a byte offset in the text.
#[derive(Debug)]
pub(super) struct Fault {
    pub offset: usize,
    pub cause: String,
    pub remedy: String,
}

impl Fault {
    pub fn new(offset: usize, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { offset, cause: cause.into(), remedy: remedy.into() }
    }

    pub fn truncated(command: usize) -> Self {
        let remedy = "add the missing `)`, or copy the file again if it is truncated";
        Self::new(command, "the file ends inside this command", remedy)
    }

    pub fn too_large(offset: usize, number: &str) -> Self {
        Self::new(
            offset,
            format!("the number {} is too long or too large", quote(number)),
            format!("use at most {DECIMAL_LIMIT} digits, and an exponent no larger"),
        )
    }

    pub fn overgrown(offset: usize) -> Self {
        let cause = "the arithmetic here gives a number that is over the limit of 65,536 bits";
        Self::new(offset, cause, "work it out, and write a rounded decimal")
    }

    pub fn in_file(self, file: &File) -> InputError {
        let place = Some(Place::of(&file.text(), self.offset));
        InputError { place, ..file.error(self.cause, self.remedy) }
    }
}

/// The depth inside the parenthesis at `offset`.
pub(super) fn descend(depth: usize, offset: usize) -> Parsed<usize> {
    if depth >= DEPTH_LIMIT {
        let remedy = "flatten it: `and`, `or` and `+` take any number of operands";
        return Err(Fault::new(
            offset,
            format!("the formula nests over {DEPTH_LIMIT} deep"),
            remedy,
        ));
    }
    Ok(depth + 1)
}

/// A word for a message: short, and with invisible characters spelled out.
pub(super) fn quote(word: &str) -> String {
    const SHOWN: usize = 60;
    let head: String = word.chars().take(SHOWN).flat_map(char::escape_debug).collect();
    format!("`{head}{}`", if word.chars().nth(SHOWN).is_some() { "..." } else { "" })
}
