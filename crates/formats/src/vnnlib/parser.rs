//! Parses commands, formulas and terms in one pass, with no syntax tree in between.

use nnprove_core::exact::{DecimalError, parse_decimal};
use nnprove_core::{Atom, AtomId, Conjunction, Formula, Relation};
use rustc_hash::FxHashMap;

use super::chain::Chain;
use super::lexer::{Lexer, Token};
use super::term::Term;
use super::{Declaration, Fault, Parsed, Query, descend, quote};

const COMMANDS: &str = "a property consists of (declare-const NAME Real) and (assert FORMULA)";
const FORMULAS: &str =
    "a formula is a comparison (<, <=, =, >=, >), or and, or, not, => of formulas";
const TERMS: &str = "a term is a number, a variable, or +, -, *, / of terms";

/// Negations may copy this many terms, and one more for each two bytes of the file.
const COPY_ALLOWANCE: usize = 1 << 18;

pub(super) fn parse(text: &str) -> Parsed<Query> {
    let mut parser = Parser {
        lexer: Lexer::new(text),
        command_start: 0,
        asked: false,
        copies_left: COPY_ALLOWANCE + text.len() / 2,
        declarations: Vec::new(),
        variables: FxHashMap::default(),
        atoms: Vec::new(),
        plain_atoms: FxHashMap::default(),
    };
    let (mut root, mut asserted) = (Conjunction::default(), false);
    loop {
        match parser.lexer.next()? {
            Token::Open => asserted |= parser.command(&mut root)?,
            Token::End => break,
            other => return Err(parser.unexpected(other, "`(`", COMMANDS)),
        }
    }
    if !asserted {
        return Err(Fault::new(text.len(), "the file asserts nothing: is it truncated?", COMMANDS));
    }
    Ok(Query { declarations: parser.declarations, formula: Formula { atoms: parser.atoms, root } })
}

struct Parser<'a> {
    lexer: Lexer<'a>,
    command_start: usize,
    /// Whether a `check-sat` or an `exit` has ended the question.
    asked: bool,
    /// Each `not` copies all that is inside it, so nested ones multiply the formula.
    copies_left: usize,
    declarations: Vec<Declaration>,
    variables: FxHashMap<&'a str, u32>,
    atoms: Vec<Atom<u32>>,
    /// Comparisons of two words, by their text. Huge files repeat a few of them endlessly.
    plain_atoms: FxHashMap<(Relation, &'a str, &'a str), AtomId>,
}

impl<'a> Parser<'a> {
    fn here(&self, cause: impl Into<String>, remedy: impl Into<String>) -> Fault {
        Fault::new(self.lexer.start, cause, remedy)
    }

    fn unexpected(&self, token: Token, expected: &str, remedy: &str) -> Fault {
        let found = match token {
            Token::Open => "`(`".to_owned(),
            Token::Close => "`)`".to_owned(),
            Token::Word(word) => quote(word),
            Token::End => return Fault::truncated(self.command_start),
        };
        self.here(format!("expected {expected} but found {found}"), remedy)
    }

    fn word(&mut self, expected: &str, remedy: &str) -> Parsed<&'a str> {
        match self.lexer.next()? {
            Token::Word(word) => Ok(word),
            other => Err(self.unexpected(other, expected, remedy)),
        }
    }

    fn expect(&mut self, token: Token, remedy: &str) -> Parsed<()> {
        match self.lexer.next()? {
            found if found == token => Ok(()),
            other if token == Token::Open => Err(self.unexpected(other, "`(`", remedy)),
            other => Err(self.unexpected(other, "`)`", remedy)),
        }
    }

    /// Parses one command after its `(`. Returns whether it was an assertion.
    fn command(&mut self, root: &mut Conjunction) -> Parsed<bool> {
        self.command_start = self.lexer.start;
        match self.word("a command", COMMANDS)? {
            // Conjoining it would answer another question than the one asked above.
            "assert" if self.asked => {
                let remedy = "keep one question in each file, with (check-sat) last or left out";
                return Err(self.here("this assertion follows (check-sat) or (exit)", remedy));
            }
            "assert" => {
                self.formula(root, 1)?;
                self.expect(
                    Token::Close,
                    "an assertion holds one formula; join several with `and`",
                )?;
                return Ok(true);
            }
            "declare-const" => self.declaration(false)?,
            "declare-fun" => self.declaration(true)?,
            "set-logic" | "set-info" | "set-option" | "get-model" => self.skip_list()?,
            "check-sat" | "exit" => {
                self.asked = true;
                self.skip_list()?;
            }
            "vnnlib-version" | "declare-network" => {
                let remedy = "open a query of version 2 with (vnnlib-version <2.0>), and declare its tensors inside (declare-network ...)";
                return Err(
                    self.here("this belongs to version 2, and the file opens as version 1", remedy)
                );
            }
            other => return Err(self.here(format!("unknown command {}", quote(other)), COMMANDS)),
        }
        Ok(false)
    }

    fn skip_list(&mut self) -> Parsed<()> {
        let mut depth = 1usize;
        while depth > 0 {
            match self.lexer.next()? {
                Token::Open => depth += 1,
                Token::Close => depth -= 1,
                // A missing `)` must not swallow the assertions after it.
                token @ (Token::End | Token::Word("assert")) => {
                    return Err(self.unexpected(token, "`)`", "close the command before this one"));
                }
                Token::Word(_) => {}
            }
        }
        Ok(())
    }

    fn declaration(&mut self, has_arguments: bool) -> Parsed<()> {
        let form = "write (declare-const X_0 Real) or (declare-fun X_0 () Real)";
        let name = self.word("a name", form)?;
        if parse_decimal(name) != Err(DecimalError::Malformed) {
            return Err(self.here(format!("{} is a number, not a name", quote(name)), form));
        }
        if self.variables.insert(name, self.declarations.len() as u32).is_some() {
            return Err(self.here(format!("{} is declared twice", quote(name)), "declare it once"));
        }
        self.declarations.push(Declaration { name: name.to_owned(), offset: self.lexer.start });
        if has_arguments {
            self.expect(Token::Open, form)?;
            self.expect(Token::Close, form)?;
        }
        match self.word("a sort", form)? {
            "Real" => self.expect(Token::Close, form),
            other => Err(self.here(format!("the sort {} is unsupported", quote(other)), form)),
        }
    }

    /// Parses a formula and conjoins it to `into`.
    fn formula(&mut self, into: &mut Conjunction, depth: usize) -> Parsed<()> {
        match self.lexer.next()? {
            Token::Open => {}
            Token::Word("true") => return Ok(()),
            Token::Word("false") => {
                into.and(Conjunction::any([]));
                return Ok(());
            }
            other => return Err(self.unexpected(other, "a formula", FORMULAS)),
        }
        let (start, depth) = (self.lexer.start, descend(depth, self.lexer.start)?);
        match self.word("an operator", FORMULAS)? {
            "and" => {
                self.formula(into, depth)?;
                while !self.lexer.closes()? {
                    self.formula(into, depth)?;
                }
            }
            "or" => into.and(Conjunction::any(self.formulas(depth)?)),
            connective @ ("not" | "=>") => {
                let mut parts = self.formulas(depth)?;
                if (connective == "not") != (parts.len() == 1) {
                    let remedy = "`not` takes one formula, and `=>` two or more";
                    return Err(Fault::new(start, "the number of operands is wrong", remedy));
                }
                let conclusion = if connective == "not" { None } else { parts.pop() };
                let negations = parts.iter().map(|part| self.negated(part, start));
                let negations = negations.collect::<Parsed<Vec<_>>>()?;
                into.and(Conjunction::any(negations.into_iter().chain(conclusion)));
            }
            "<" => self.comparison(Relation::Below, false, into, depth)?,
            "<=" => self.comparison(Relation::AtMost, false, into, depth)?,
            "=" => self.comparison(Relation::HalfOfEquality, false, into, depth)?,
            ">=" => self.comparison(Relation::AtMost, true, into, depth)?,
            ">" => self.comparison(Relation::Below, true, into, depth)?,
            other => return Err(self.here(format!("unknown operator {}", quote(other)), FORMULAS)),
        }
        Ok(())
    }

    /// One or more formulas, up to the closing parenthesis.
    fn formulas(&mut self, depth: usize) -> Parsed<Vec<Conjunction>> {
        let mut parts = Vec::new();
        while parts.is_empty() || !self.lexer.closes()? {
            let mut part = Conjunction::default();
            self.formula(&mut part, depth)?;
            parts.push(part);
        }
        Ok(parts)
    }

    fn negated(&mut self, formula: &Conjunction, offset: usize) -> Parsed<Conjunction> {
        let negation = formula.negated(&mut |id| {
            let atom = &self.atoms[id.index()];
            self.copies_left = self.copies_left.saturating_sub(1 + atom.terms.len());
            if self.copies_left == 0 { id } else { self.push(atom.negated()) }
        });
        if self.copies_left == 0 {
            let cause = "nested negations expand the formula over the limit";
            return Err(Fault::new(offset, cause, "move each `not` inwards, to the comparisons"));
        }
        Ok(negation)
    }

    fn push(&mut self, atom: Atom<u32>) -> AtomId {
        self.atoms.push(atom);
        AtomId(self.atoms.len() as u32 - 1)
    }

    /// A chain of two or more terms, each related to the next, or with `descending` the reverse.
    fn comparison(
        &mut self,
        relation: Relation,
        descending: bool,
        into: &mut Conjunction,
        depth: usize,
    ) -> Parsed<()> {
        let mut ahead = self.lexer.clone();
        let key = match (ahead.next()?, ahead.next()?, ahead.next()?) {
            _ if relation == Relation::HalfOfEquality => None,
            (Token::Word(a), Token::Word(b), Token::Close) => {
                Some(if descending { (relation, b, a) } else { (relation, a, b) })
            }
            _ => None,
        };
        if let Some(&known) = key.and_then(|key| self.plain_atoms.get(&key)) {
            self.lexer = ahead;
            into.atoms.push(known);
            return Ok(());
        }
        let mut left = self.term(depth)?;
        loop {
            let right = self.term(depth)?;
            let next = if self.lexer.closes()? { None } else { Some(right.clone()) };
            if relation == Relation::HalfOfEquality {
                into.atoms.push(self.push(right.clone().compared_with(left.clone(), relation)));
            }
            let (low, high) = if descending { (right, left) } else { (left, right) };
            let id = self.push(low.compared_with(high, relation));
            into.atoms.push(id);
            self.plain_atoms.extend(key.map(|key| (key, id)));
            let Some(next) = next else { return Ok(()) };
            left = next;
        }
    }

    fn term(&mut self, depth: usize) -> Parsed<Term> {
        match self.lexer.next()? {
            Token::Open => {}
            Token::Word(word) => return self.leaf(word),
            other => return Err(self.unexpected(other, "a term", TERMS)),
        }
        let (start, depth) = (self.lexer.start, descend(depth, self.lexer.start)?);
        let operator = self.word("an operator", TERMS)?;
        if !matches!(operator, "+" | "-" | "*" | "/") {
            return Err(self.here(format!("unknown operator {}", quote(operator)), TERMS));
        }
        let (mut chain, mut count) = (Chain::new(self.term(depth)?), 1);
        while !self.lexer.closes()? {
            chain = chain.then((start, operator), self.term(depth)?)?;
            count += 1;
        }
        let result = chain.finish()?;
        match (operator, count) {
            ("-", 1) => Ok(result.negated()),
            ("+" | "-", _) if result.would_overgrow() => Err(Fault::overgrown(start)),
            ("/", 1) => Err(Fault::new(start, "`/` has no divisor", "write (/ TERM NUMBER)")),
            _ => Ok(result),
        }
    }

    fn leaf(&self, word: &str) -> Parsed<Term> {
        if let Some(&index) = self.variables.get(word) {
            return Ok(Term::variable(index));
        }
        let quoted = || quote(word);
        match parse_decimal(word) {
            Ok(number) => Ok(Term::number(number)),
            Err(DecimalError::TooLarge) => Err(Fault::too_large(self.lexer.start, word)),
            Err(_) if word.starts_with(char::is_alphabetic) => Err(self.here(
                format!("the variable {} is not declared", quoted()),
                "declare it before its first use, or correct the name",
            )),
            Err(_) => Err(self.here(
                format!("{} is neither a number nor a declared variable", quoted()),
                "write numbers like -0.5 or 1e-3, and a negated variable like (- X_0)",
            )),
        }
    }
}
