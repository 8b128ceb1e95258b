//! Cuts S-expressions into tokens, without copying.

use super::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Open,
    Close,
    /// A symbol, a number or a string. The bars of a `|quoted symbol|` are dropped.
    Word(&'a str),
    End,
}

#[derive(Clone)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    position: usize,
    /// Where the last token began.
    pub start: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0, start: 0 }
    }

    #[inline]
    pub fn next(&mut self) -> Result<Token<'a>, Fault> {
        let bytes = self.text.as_bytes();
        loop {
            self.start = self.position;
            let Some(&byte) = bytes.get(self.position) else { return Ok(Token::End) };
            self.position += 1;
            match byte {
                b'(' => return Ok(Token::Open),
                b')' => return Ok(Token::Close),
                b' ' | b'\t' | b'\n' | b'\r' | b'\x0c' => {}
                b';' => self.skip_until(|byte| byte == b'\n' || byte == b'\r'),
                b'|' | b'"' => return self.quoted(byte),
                _ => {
                    self.skip_until(|byte| byte <= b' ' || matches!(byte, b'(' | b')' | b';'));
                    return Ok(Token::Word(&self.text[self.start..self.position]));
                }
            }
        }
    }

    /// Consumes the next token if it is a closing parenthesis.
    #[inline]
    pub fn closes(&mut self) -> Result<bool, Fault> {
        let before = self.position;
        let closes = self.next()? == Token::Close;
        if !closes {
            self.position = before.max(self.start);
        }
        Ok(closes)
    }

    #[inline]
    fn skip_until(&mut self, stops: impl Fn(u8) -> bool) {
        let rest = &self.text.as_bytes()[self.position..];
        self.position += rest.iter().position(|&byte| stops(byte)).unwrap_or(rest.len());
    }

    fn quoted(&mut self, quote: u8) -> Result<Token<'a>, Fault> {
        self.skip_until(|byte| byte == quote);
        if self.position == self.text.len() {
            let remedy = format!("close it with {}", quote as char);
            return Err(Fault::new(self.start, "this quote is never closed", remedy));
        }
        self.position += 1;
        let bars = usize::from(quote == b'|');
        Ok(Token::Word(&self.text[self.start + bars..self.position - bars]))
    }
}
