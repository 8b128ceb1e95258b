//! A YAML document as a tree that keeps each value's place and spelling.

mod map;
mod number;
mod parse;

use std::rc::Rc;

pub(crate) use self::map::Fields;
pub(crate) use self::parse::parse;
use crate::{File, InputError, Place};

/// What is wrong at a place in the text.
#[derive(Debug)]
pub(crate) struct Fault {
    place: Place,
    cause: String,
    remedy: String,
}

pub(crate) type Parsed<T> = Result<T, Fault>;

impl Fault {
    fn new(place: Place, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { place, cause: cause.into(), remedy: remedy.into() }
    }

    pub fn in_file(self, file: &File) -> InputError {
        InputError { place: Some(self.place), ..file.error(self.cause, self.remedy) }
    }
}

/// A value and where it starts. Aliases share their content.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    place: Place,
    value: Value,
}

#[derive(Clone, Debug)]
enum Value {
    /// A scalar without quotes, which may be a number or null.
    Plain(Rc<str>),
    Quoted(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<[(Node, Node)]>),
}

impl Node {
    pub fn fault(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Fault {
        Fault::new(self.place, cause, remedy)
    }

    /// The refusal of this value as `what`, which must be `expected`.
    pub fn mismatch(&self, what: &str, expected: &str, remedy: impl Into<String>) -> Fault {
        self.fault(format!("{what} must be {expected}, but it is {}", self.shown()), remedy)
    }

    /// The value as a message names it.
    pub fn shown(&self) -> String {
        const LONGEST: usize = 40;
        let shortened = |text: &str| match text.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}...", text[..end].escape_debug()),
            None => text.escape_debug().to_string(),
        };
        match &self.value {
            _ if self.is_null() => "empty".to_owned(),
            Value::Plain(text) => format!("`{}`", shortened(text)),
            Value::Quoted(text) => format!("\"{}\"", shortened(text)),
            Value::List(items) => format!("a list of {}", items.len()),
            Value::Map(_) => "a map".to_owned(),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    /// The text of a scalar, quoted or not.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Plain(text) | Value::Quoted(text) => Some(text),
            Value::List(_) | Value::Map(_) => None,
        }
    }

    /// Whether it is this word, in any case.
    pub fn spells(&self, word: &str) -> bool {
        self.text().is_some_and(|text| text.eq_ignore_ascii_case(word))
    }

    fn plain(&self) -> Option<&str> {
        if let Value::Plain(text) = &self.value { Some(text) } else { None }
    }

    pub fn items(&self) -> Option<&[Node]> {
        if let Value::List(items) = &self.value { Some(items) } else { None }
    }

    pub fn list(&self, what: &str, example: &str) -> Parsed<&[Node]> {
        self.items().ok_or_else(|| self.mismatch(what, "a list", format!("write it as {example}")))
    }

    /// The one of `options` that this scalar spells.
    pub fn one_of(&self, what: &str, options: &[&'static str]) -> Parsed<&'static str> {
        let found = options.iter().find(|&&option| self.spells(option));
        found.copied().ok_or_else(|| {
            let expected = format!("one of {}", options.join(", "));
            let remedy = map::suggestion(self, options);
            self.mismatch(what, &expected, remedy.unwrap_or("write one of those".to_owned()))
        })
    }
}
