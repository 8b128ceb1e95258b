//! Reads a linear expression of a network's variables, infix or as an S-expression.

use std::path::Path;

use nnprove_core::{Atom, Graph, Relation, Variable};

use super::chain::{Chain, combine};
use super::lexer::{Lexer, Token};
use super::term::Term;
use super::{Declaration, Fault, Parsed, bind};
use crate::samples::parse_number;
use crate::{InputError, Place};

const DEPTH_LIMIT: usize = 100;

const OPERATORS: [&str; 4] = ["+", "-", "*", "/"];

const FORM: &str = "write a linear expression like `Y_0 - 2*Y_1` or `(- Y_0 (* 2 Y_1))`";

/// The atom `expression <= 0`, with each variable once. One that cancels has a coefficient of zero.
pub fn read_expression(text: &str, graph: &Graph) -> Result<Atom, InputError> {
    read_with(text, |names| flat_variables(names, graph))
}

/// The variables of names such as `Y_0`.
pub(super) fn flat_variables(names: &[Declaration], graph: &Graph) -> Parsed<Vec<Variable>> {
    Ok(bind::resolve(names, graph)?.iter().map(|binding| binding.variable).collect())
}

/// The same, given the way from its names to their variables.
pub(super) fn read_with(
    text: &str,
    resolve: impl Fn(&[Declaration]) -> Parsed<Vec<Variable>>,
) -> Result<Atom, InputError> {
    let refuse = |Fault { offset, cause, remedy }| InputError {
        place: Some(Place::of(text, offset)),
        ..InputError::new(Path::new("<expression>"), cause, remedy)
    };
    // `(- Y_0 + Y_1)` opens like an S-expression, so the reading that gets further is to blame.
    let (term, names) = prefix_tokens(text)
        .and_then(|tokens| Parser::read(tokens, Parser::prefix))
        .or_else(|prefix| {
            let infix = Parser::read(infix_tokens(text), Parser::sum);
            let is_prefix = text.trim_start().starts_with('(');
            infix.map_err(
                |infix| if is_prefix && prefix.offset > infix.offset { prefix } else { infix },
            )
        })
        .map_err(refuse)?;
    let variables = resolve(&names).map_err(refuse)?;
    let atom = term.compared_with(Term::default(), Relation::AtMost);
    let mut atom = bind::renamed(atom, |name| variables[name as usize]);
    atom.normalise_keeping(|_| true);
    Ok(atom)
}

/// Tokens with their offsets. The last is `End`.
type Tokens<'a> = Vec<(usize, Token<'a>)>;

fn prefix_tokens(text: &str) -> Parsed<Tokens<'_>> {
    let (mut lexer, mut tokens) = (Lexer::new(text), Vec::new());
    while !matches!(tokens.last(), Some((_, Token::End))) {
        let token = lexer.next()?;
        tokens.push((lexer.start, token));
    }
    // A lone word such as `Y_0-1` is a difference, not a name with an index for each axis.
    if tokens[0].1 == Token::Open { Ok(tokens) } else { Err(Fault::new(0, "expected `(`", FORM)) }
}

fn infix_tokens(text: &str) -> Tokens<'_> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let is_exponent_sign = |at: usize, c| {
            starts_number(rest) && "+-".contains(c) && rest[..at].ends_with(['e', 'E'])
        };
        let ends_word = |&(at, c): &(usize, char)| {
            c.is_whitespace() || "()+-*/".contains(c) && !is_exponent_sign(at, c)
        };
        let length = rest.char_indices().find(ends_word).map_or(rest.len(), |(at, _)| at.max(1));
        let token = match first {
            '(' => Token::Open,
            ')' => Token::Close,
            _ => Token::Word(&rest[..length]),
        };
        tokens.push((text.len() - rest.len(), token));
        rest = rest[length..].trim_start();
    }
    tokens.push((text.len(), Token::End));
    tokens
}

fn starts_number(word: &str) -> bool {
    word.trim_start_matches(['+', '-']).starts_with(|c: char| c.is_ascii_digit() || c == '.')
}

struct Parser<'a> {
    /// In reverse order.
    tokens: Tokens<'a>,
    names: Vec<Declaration>,
}

impl<'a> Parser<'a> {
    fn read(
        mut tokens: Tokens<'a>,
        whole: fn(&mut Self, usize) -> Parsed<Term>,
    ) -> Parsed<(Term, Vec<Declaration>)> {
        tokens.reverse();
        let mut parser = Self { tokens, names: Vec::new() };
        let term = whole(&mut parser, 0)?;
        match parser.peek().1 {
            Token::End => Ok((term, parser.names)),
            _ => Err(parser.expected("an operator")),
        }
    }

    fn peek(&self) -> (usize, Token<'a>) {
        *self.tokens.last().expect("the end is never taken")
    }

    fn takes(&mut self, token: Token) -> bool {
        self.tokens.pop_if(|next| next.1 == token).is_some()
    }

    fn operator(&mut self, among: &[&'static str]) -> Option<(usize, &'static str)> {
        let offset = self.peek().0;
        among
            .iter()
            .find(|operator| self.takes(Token::Word(operator)))
            .map(|&found| (offset, found))
    }

    fn expected(&self, what: &str) -> Fault {
        let (offset, token) = self.peek();
        let found = match token {
            Token::Open => "`(`".to_owned(),
            Token::Close => "`)`".to_owned(),
            Token::Word(word) => format!("`{word}`"),
            Token::End => "the end".to_owned(),
        };
        Fault::new(offset, format!("expected {what} but found {found}"), FORM)
    }

    fn descend(&self, depth: usize) -> Parsed<usize> {
        let cause = || format!("the expression nests over {DEPTH_LIMIT} deep");
        (depth < DEPTH_LIMIT)
            .then_some(depth + 1)
            .ok_or_else(|| Fault::new(self.peek().0, cause(), FORM))
    }

    fn leaf(&mut self) -> Parsed<Term> {
        let (offset, word) = match self.peek() {
            (offset, Token::Word(word))
                if starts_number(word) || !word.starts_with(['+', '-', '*', '/']) =>
            {
                (offset, word)
            }
            _ => return Err(self.expected("a number or a variable")),
        };
        self.tokens.pop();
        if starts_number(word) {
            return parse_number(word).map(Term::number).map_err(|c| Fault::new(offset, c, FORM));
        }
        self.names.push(Declaration { name: word.to_owned(), offset });
        Ok(Term::variable(self.names.len() as u32 - 1))
    }

    fn prefix(&mut self, depth: usize) -> Parsed<Term> {
        if !self.takes(Token::Open) {
            return self.leaf();
        }
        let depth = self.descend(depth)?;
        let operator = self.operator(&OPERATORS).ok_or_else(|| self.expected("an operator"))?;
        let first = self.prefix(depth)?;
        if matches!(operator.1, "+" | "-") && self.takes(Token::Close) {
            return Ok(if operator.1 == "-" { first.negated() } else { first });
        }
        let mut chain = Chain::new(first);
        loop {
            chain = chain.then(operator, self.prefix(depth)?)?;
            if self.takes(Token::Close) {
                return chain.finish();
            }
        }
    }

    fn sum(&mut self, depth: usize) -> Parsed<Term> {
        let mut result = self.product(depth)?;
        while let Some(operator) = self.operator(&["+", "-"]) {
            result = combine(operator, result, self.product(depth)?)?;
        }
        Ok(result)
    }

    fn product(&mut self, depth: usize) -> Parsed<Term> {
        let mut chain = Chain::new(self.factor(depth)?);
        while let Some(operator) = self.operator(&["*", "/"]) {
            chain = chain.then(operator, self.factor(depth)?)?;
        }
        chain.finish()
    }

    fn factor(&mut self, depth: usize) -> Parsed<Term> {
        let depth = self.descend(depth)?;
        if let Some(sign) = self.operator(&["+", "-"]) {
            combine(sign, Term::default(), self.factor(depth)?)
        } else if self.takes(Token::Open) {
            let inner = self.sum(depth)?;
            if self.takes(Token::Close) { Ok(inner) } else { Err(self.expected("`)`")) }
        } else {
            self.leaf()
        }
    }
}
