//! Cuts a query into tokens, without copying. Unlike version 1, it has lists and escaped strings.

use super::Parsed;
use crate::vnnlib::{Fault, quote};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A parenthesis, a square bracket or a comma.
    Mark(u8),
    Word(&'a str),
    /// What stands between double quotes, with its escapes.
    Text(&'a str),
    End,
}

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    pub text: &'a str,
    pub position: usize,
    /// Where the last token began.
    pub start: usize,
    /// Where the current command began.
    pub command_start: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0, start: 0, command_start: 0 }
    }

    #[inline]
    pub fn next(&mut self) -> Parsed<Token<'a>> {
        loop {
            self.start = self.position;
            let Some(&byte) = self.text.as_bytes().get(self.position) else {
                return Ok(Token::End);
            };
            self.position += 1;
            match byte {
                b'(' | b')' | b'[' | b']' | b',' => return Ok(Token::Mark(byte)),
                b' ' | b'\t' | b'\n' | b'\r' | b'\x0c' => {}
                b';' => self.skip_until(|byte| byte == b'\n' || byte == b'\r'),
                b'"' => return self.string(),
                _ => {
                    self.skip_until(|byte| byte <= b' ' || b"()[],;\"".contains(&byte));
                    return Ok(Token::Word(&self.text[self.start..self.position]));
                }
            }
        }
    }

    /// Consumes the next token if it is `token`.
    #[inline]
    pub fn takes(&mut self, token: Token) -> Parsed<bool> {
        let (start, is_there) = (self.start, self.next()? == token);
        if !is_there {
            (self.position, self.start) = (self.start, start);
        }
        Ok(is_there)
    }

    #[inline]
    pub fn closes(&mut self) -> Parsed<bool> {
        self.takes(Token::Mark(b')'))
    }

    pub fn expect(&mut self, mark: u8, remedy: &str) -> Parsed<()> {
        match self.next()? {
            Token::Mark(found) if found == mark => Ok(()),
            other => Err(self.unexpected(other, &format!("`{}`", mark as char), remedy)),
        }
    }

    pub fn word(&mut self, expected: &str, remedy: &str) -> Parsed<&'a str> {
        match self.next()? {
            Token::Word(word) => Ok(word),
            other => Err(self.unexpected(other, expected, remedy)),
        }
    }

    /// A shape or an index, after its `[`.
    pub fn list(&mut self, remedy: &str) -> Parsed<Vec<usize>> {
        let mut numbers = Vec::new();
        while !self.takes(Token::Mark(b']'))? {
            if !numbers.is_empty() {
                self.expect(b',', remedy)?;
            }
            numbers.push(match self.next()? {
                Token::Word(word) if word.bytes().all(|byte| byte.is_ascii_digit()) => {
                    word.parse().unwrap_or(usize::MAX)
                }
                other => return Err(self.unexpected(other, "a whole number from 0 on", remedy)),
            });
        }
        Ok(numbers)
    }

    pub fn here(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Fault {
        Fault::new(self.start, cause, remedy)
    }

    pub fn unexpected(&self, token: Token, expected: &str, remedy: &str) -> Fault {
        let found = match token {
            Token::Mark(mark) => format!("`{}`", mark as char),
            Token::Word(word) => quote(word),
            Token::Text(_) => "a string".to_owned(),
            Token::End => return Fault::truncated(self.command_start),
        };
        self.here(format!("expected {expected} but found {found}"), remedy)
    }

    #[inline]
    fn skip_until(&mut self, mut stops: impl FnMut(u8) -> bool) {
        let rest = &self.text.as_bytes()[self.position..];
        self.position += rest.iter().position(|&byte| stops(byte)).unwrap_or(rest.len());
    }

    fn string(&mut self) -> Parsed<Token<'a>> {
        let mut is_escaped = false;
        self.skip_until(|byte| {
            let ends = byte == b'"' && !is_escaped;
            is_escaped = byte == b'\\' && !is_escaped;
            ends
        });
        if self.position == self.text.len() {
            return Err(self.here("this quote is never closed", "close it with \""));
        }
        self.position += 1;
        Ok(Token::Text(&self.text[self.start + 1..self.position - 1]))
    }
}

/// The string that a [`Token::Text`] spells, unless it has an unknown escape.
pub(super) fn unescape(text: &str) -> Option<String> {
    let (mut characters, mut string) = (text.chars(), String::new());
    while let Some(character) = characters.next() {
        string.push(match character {
            '\\' => match characters.next()? {
                'n' => '\n',
                't' => '\t',
                same @ ('"' | '\\') => same,
                _ => return None,
            },
            plain => plain,
        });
    }
    Some(string)
}
