//! Reads a text line by line, and blames the right line for a fault.

use nnprove_core::Rational;
use nnprove_core::exact::parse_decimal;

use crate::{File, InputError};

/// A spreadsheet fills its rows up with these.
const FILLER: [char; 4] = [',', ';', '\t', ' '];

/// The lines that are neither blank nor a comment. LF, CRLF and a lone CR each end one.
pub(super) struct Lines<'a> {
    file: &'a File,
    rest: &'a str,
    number: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    file: &'a File,
    number: usize,
    pub text: &'a str,
}

impl<'a> Lines<'a> {
    pub fn new(file: &'a File, text: &'a str) -> Self {
        Self { file, rest: text, number: 0 }
    }

    /// The next line, which must hold `what`.
    pub fn expect(&mut self, what: &str) -> Result<Line<'a>, InputError> {
        let remedy = "copy the file again, or correct its sizes";
        self.next().ok_or_else(|| {
            self.file
                .error(format!("the file ends where {what} should follow"), remedy)
                .at_line(self.number.max(1))
        })
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        while !self.rest.is_empty() {
            let (line, rest) =
                self.rest.split_at(self.rest.find(['\n', '\r']).unwrap_or(self.rest.len()));
            self.rest = rest.strip_prefix("\r\n").unwrap_or(&rest[rest.len().min(1)..]);
            self.number += 1;
            let text = line.trim();
            let is_comment = ["//", "\"//", "#"].iter().any(|mark| text.starts_with(mark));
            if !is_comment && !text.trim_end_matches(FILLER).is_empty() {
                return Some(Line { file: self.file, number: self.number, text });
            }
        }
        None
    }
}

/// The keyword that a word spells in any case, or else the word.
pub(super) fn keyword<'a>(word: &'a str, keywords: &[&'a str]) -> &'a str {
    keywords.iter().find(|own| own.eq_ignore_ascii_case(word)).unwrap_or(&word)
}

/// A word for a message, which is short and holds no control character.
pub(super) fn shown(word: &str) -> String {
    word.chars().take(40).flat_map(char::escape_debug).collect()
}

impl<'a> Line<'a> {
    pub fn error(self, cause: impl Into<String>, remedy: &str) -> InputError {
        self.file.error(cause, remedy).at_line(self.number)
    }

    fn no_number(self, word: &str) -> InputError {
        self.error(
            format!("`{}` is not a finite number", shown(word)),
            "write a decimal, like -0.25 or 1e-3",
        )
    }

    pub fn float(self, word: &str) -> Result<f64, InputError> {
        word.parse()
            .ok()
            .filter(|value: &f64| value.is_finite())
            .ok_or_else(|| self.no_number(word))
    }

    pub fn exact(self, word: &str) -> Result<Rational, InputError> {
        parse_decimal(word).map_err(|_| self.no_number(word))
    }

    /// What semicolons part, or else commas, or else tabs. More of them may follow the last.
    pub fn fields(self) -> impl Iterator<Item = &'a str> + Clone {
        // The first keeps `0,5;` whole, so that a decimal comma never parts two numbers.
        let delimiter = [';', ','].into_iter().find(|&own| self.text.contains(own)).unwrap_or('\t');
        let fields = self.text.trim_end_matches(FILLER).split(delimiter);
        fields.map(|field| field.trim().trim_matches('"'))
    }

    /// Exactly `count` fields, which hold `what`.
    pub fn row<T>(
        self,
        count: usize,
        what: &str,
        read: impl Fn(Self, &'a str) -> Result<T, InputError>,
    ) -> Result<Vec<T>, InputError> {
        match self.fields().count() {
            found if found == count => self.fields().map(|field| read(self, field)).collect(),
            found => Err(self.error(
                format!("{what} should be {count} long, but this line has {found}"),
                "correct the line, or the sizes at the top of the file",
            )),
        }
    }

    pub fn count(self, word: &str) -> Result<usize, InputError> {
        let refuse = |_| {
            self.error(format!("`{}` is not a size", shown(word)), "write a whole number from 0 on")
        };
        word.parse::<u32>().map(|count| count as usize).map_err(refuse)
    }
}
