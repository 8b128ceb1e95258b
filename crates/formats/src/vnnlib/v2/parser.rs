//! Parses a query's commands and assertions, and checks their types. It needs no network.

use nnprove_core::exact::{DecimalError, parse_decimal};
use nnprove_core::{AtomId, Binary, Conjunction, Rational, Relation};
use rustc_hash::FxHashMap;

use super::Parsed;
use super::declarations::{Declarations, Sort};
use super::tokens::{Token, Tokens};
use crate::vnnlib::{Fault, descend, quote};

/// The first and the last version of the language that is read here.
pub const VERSIONS: [&str; 2] = ["2.0", "2.1"];

const OPENING: &str = "open the file with (vnnlib-version <2.0>)";
const COMMANDS: &str = "a query consists of (declare-network ...) and (assert FORMULA)";
const FORMULAS: &str = "a formula is a comparison (<, <=, ==, !=, >=, >), or and, or of formulas";
const TERMS: &str = "a term is a number, a variable like X[0], or +, -, * of terms";

const COMPARISONS: [&str; 6] = ["<", "<=", "==", "!=", ">=", ">"];

/// Arithmetic as it is written, since in floats the order matters.
#[derive(Clone, Debug)]
pub(super) enum Term {
    Number(Rational),
    Scalar(u32),
    Negated(Box<Term>),
    /// Two or more operands, combined from left to right.
    Chain(Binary, Vec<Term>),
}

/// `sides[0] - sides[1] RELATION 0`.
#[derive(Debug)]
pub(super) struct Comparison {
    pub sides: [Term; 2],
    pub relation: Relation,
    pub sort: Sort,
    pub offset: usize,
}

#[derive(Debug, Default)]
pub(super) struct Syntax {
    pub declarations: Declarations,
    /// By [`AtomId`].
    pub comparisons: Vec<Comparison>,
    pub root: Conjunction,
}

pub(super) fn parse(text: &str) -> Parsed<Syntax> {
    let (tokens, known) = (Tokens::new(text), FxHashMap::default());
    let mut parser = Parser { tokens, syntax: Syntax::default(), known, typed: None };
    parser.version()?;
    let (mut root, mut asserted) = (Conjunction::default(), false);
    while !parser.tokens.takes(Token::End)? {
        asserted |= parser.command(&mut root)?;
    }
    if !asserted {
        return Err(Fault::new(text.len(), "the file asserts nothing: is it truncated?", COMMANDS));
    }
    Ok(Syntax { root, ..parser.syntax })
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    syntax: Syntax,
    /// Comparisons of two leaves, by their text. Huge files repeat a few of them endlessly.
    known: FxHashMap<&'a str, AtomId>,
    /// The first variable of the current comparison, and its type.
    typed: Option<(&'a str, Sort)>,
}

impl<'a> Parser<'a> {
    fn version(&mut self) -> Parsed<()> {
        let tokens = &mut self.tokens;
        tokens.expect(b'(', OPENING)?;
        tokens.command_start = tokens.start;
        if tokens.word("a command", OPENING)? != "vnnlib-version" {
            return Err(tokens.here("the query does not state its version", OPENING));
        }
        let version = tokens.word("a version", OPENING)?.trim_matches(['<', '>']);
        if !VERSIONS.contains(&version) {
            let [first, last] = VERSIONS;
            let remedy = format!(
                "write <{first}> or <{last}>; a file in version 1 has no (vnnlib-version ...)"
            );
            let cause = format!("version {} of VNN-LIB is unsupported", quote(version));
            return Err(tokens.here(cause, remedy));
        }
        tokens.expect(b')', OPENING)
    }

    /// Returns whether the command was an assertion.
    fn command(&mut self, root: &mut Conjunction) -> Parsed<bool> {
        self.tokens.expect(b'(', COMMANDS)?;
        self.tokens.command_start = self.tokens.start;
        let (cause, remedy) = match self.tokens.word("a command", COMMANDS)? {
            "declare-network" => {
                return self.syntax.declarations.network(&mut self.tokens).map(|()| false);
            }
            "assert" if self.syntax.declarations.networks.is_empty() => (
                "this assertion comes before any network is declared".to_owned(),
                "put (declare-network ...) first",
            ),
            "assert" => {
                self.formula(root, 1)?;
                let remedy = "an assertion holds one formula; join several with `and`";
                return self.tokens.expect(b')', remedy).map(|()| true);
            }
            old @ ("declare-const" | "declare-fun") => (
                format!("`{old}` belongs to version 1, and this file states version 2"),
                "delete these lines, and give each tensor its whole shape inside declare-network, as in (declare-input X real [3])",
            ),
            inner @ ("declare-input" | "declare-hidden" | "declare-output") => (
                format!("this `{inner}` stands outside any network"),
                "move it inside the (declare-network ...) that it belongs to",
            ),
            other => (format!("unknown command {}", quote(other)), COMMANDS),
        };
        Err(self.tokens.here(cause, remedy))
    }

    /// Parses a formula and conjoins it to `into`.
    fn formula(&mut self, into: &mut Conjunction, depth: usize) -> Parsed<()> {
        match self.tokens.next()? {
            Token::Mark(b'(') => {}
            other => return Err(self.tokens.unexpected(other, "a formula", FORMULAS)),
        }
        let depth = descend(depth, self.tokens.start)?;
        match self.tokens.word("an operator", FORMULAS)? {
            "and" => {
                self.formula(into, depth)?;
                while !self.tokens.closes()? {
                    self.formula(into, depth)?;
                }
            }
            "or" => {
                let mut branches = Vec::new();
                while branches.is_empty() || !self.tokens.closes()? {
                    let mut branch = Conjunction::default();
                    self.formula(&mut branch, depth)?;
                    branches.push(branch);
                }
                into.and(Conjunction::any(branches));
            }
            operator if COMPARISONS.contains(&operator) => {
                self.comparison(operator, into, depth)?
            }
            other => return Err(self.unknown_operator(other, FORMULAS)),
        }
        Ok(())
    }

    fn unknown_operator(&self, word: &str, form: &str) -> Fault {
        let is_operand = self.syntax.declarations.is_declared(word) || parse_decimal(word).is_ok();
        let remedy = match word {
            _ if is_operand => {
                let rest = &self.tokens.text[self.tokens.start..];
                let words: Vec<_> = rest
                    .split([')', '\n'])
                    .next()
                    .unwrap_or(rest)
                    .split_whitespace()
                    .take(4)
                    .collect();
                let example = match words[..] {
                    [left, operator, right] => quote(&format!("({operator} {left} {right})")),
                    _ => "`(< Y[0] Y[1])`".to_owned(),
                };
                let cause =
                    format!("expected an operator but found {}: this is infix", quote(word));
                return self.tokens.here(cause, format!("put the operator first, as in {example}"));
            }
            "=" => "write `==`",
            "not" | "=>" => "version 2 has no negation: turn the comparisons round, and use `or`",
            "/" => "version 2 has no division: multiply the other side instead",
            _ => form,
        };
        self.tokens.here(format!("unknown operator {}", quote(word)), remedy)
    }

    fn comparison(&mut self, operator: &str, into: &mut Conjunction, depth: usize) -> Parsed<()> {
        let (offset, text) = (self.tokens.start, self.tokens.text);
        let head = text[offset..].split_inclusive(')').next().unwrap_or_default();
        let is_known = self.known.get(head).copied();
        let first = match is_known {
            Some(first) => {
                self.tokens.position = offset + head.len();
                first
            }
            None => self.new_comparison(operator, depth)?,
        };
        if is_known.is_none() && self.tokens.position == offset + head.len() {
            self.known.insert(head, first);
        }
        let both = [first, AtomId(first.0 + 1)];
        match operator {
            "==" => into.atoms.extend(both),
            "!=" => into.and(Conjunction::any(both.map(Conjunction::of))),
            _ => into.atoms.push(first),
        }
        Ok(())
    }

    /// Adds a comparison to the table. `==` and `!=` add their mirror image after it.
    fn new_comparison(&mut self, operator: &str, depth: usize) -> Parsed<AtomId> {
        let offset = self.tokens.start;
        let mut sides = [self.term(depth)?, self.term(depth)?];
        self.tokens.expect(b')', "a comparison has two sides; join several with `and`")?;
        let sort = self.sort(&sides, offset)?;
        let relation = match operator {
            "<=" | ">=" => Relation::AtMost,
            "==" => Relation::HalfOfEquality,
            _ => Relation::Below,
        };
        let comparisons = &mut self.syntax.comparisons;
        let first = AtomId(comparisons.len() as u32);
        if matches!(operator, "==" | "!=") {
            comparisons.push(Comparison { sides: sides.clone(), relation, sort, offset });
        }
        if !operator.starts_with('<') {
            sides.reverse();
        }
        comparisons.push(Comparison { sides, relation, sort, offset });
        Ok(first)
    }

    /// The type of the comparison that was just read. Its numbers must be of that type.
    fn sort(&mut self, sides: &[Term; 2], offset: usize) -> Parsed<Sort> {
        let sort = match self.typed.take() {
            Some((_, sort)) => sort,
            None if self.syntax.declarations.tensors[0].sort == Sort::Real => Sort::Real,
            None => {
                let cause = "this comparison has no variable, so its numbers have no type";
                return Err(Fault::new(offset, cause, "leave it out"));
            }
        };
        if let Sort::Onnx(of) = sort
            && let Some(range) = of.integers()
        {
            let range = Rational::from(*range.start())..=Rational::from(*range.end());
            let is_value = |number: &Rational| number.is_int() && range.contains(number);
            if !sides.iter().all(|side| side.all_numbers(&is_value)) {
                let cause = format!("the variables here are {of}, but a number is not");
                let remedy =
                    format!("write whole numbers from {} to {}", range.start(), range.end());
                return Err(Fault::new(offset, cause, remedy));
            }
        }
        Ok(sort)
    }

    fn term(&mut self, depth: usize) -> Parsed<Term> {
        match self.tokens.next()? {
            Token::Mark(b'(') => {}
            Token::Word(word) => return self.leaf(word),
            other => return Err(self.tokens.unexpected(other, "a term", TERMS)),
        }
        let depth = descend(depth, self.tokens.start)?;
        let op = match self.tokens.word("an operator", TERMS)? {
            "+" => Binary::Add,
            "-" => Binary::Sub,
            "*" => Binary::Mul,
            other => return Err(self.unknown_operator(other, TERMS)),
        };
        let mut operands = vec![self.term(depth)?];
        while !self.tokens.closes()? {
            operands.push(self.term(depth)?);
        }
        Ok(match <[Term; 1]>::try_from(operands) {
            Ok([only]) if op == Binary::Sub => Term::Negated(Box::new(only)),
            Ok([only]) => only,
            Err(operands) => Term::Chain(op, operands),
        })
    }

    fn leaf(&mut self, word: &'a str) -> Parsed<Term> {
        let offset = self.tokens.start;
        if !word.starts_with(char::is_alphabetic) {
            return parse_decimal(word).map(Term::Number).map_err(|error| match error {
                DecimalError::TooLarge => Fault::too_large(offset, word),
                DecimalError::Malformed => self.tokens.here(
                    format!("{} is neither a number nor a declared variable", quote(word)),
                    "write numbers like -0.5 or 1e-3, and a negated variable like (- X[0])",
                ),
            });
        }
        let (scalar, tensor) = self.syntax.declarations.variable(word, &mut self.tokens)?;
        let (first, sort) = *self.typed.get_or_insert((word, tensor.sort));
        if sort != tensor.sort {
            let cause = format!(
                "this comparison mixes `{first}`, which is {sort}, and `{word}`, which is {}",
                tensor.sort
            );
            let remedy = "compare only tensors of one type, or declare every tensor `real`";
            return Err(Fault::new(offset, cause, remedy));
        }
        Ok(Term::Scalar(scalar))
    }
}

impl Term {
    fn all_numbers(&self, test: &impl Fn(&Rational) -> bool) -> bool {
        match self {
            Self::Number(number) => test(number),
            Self::Scalar(_) => true,
            Self::Negated(operand) => operand.all_numbers(test),
            Self::Chain(_, operands) => operands.iter().all(|operand| operand.all_numbers(test)),
        }
    }
}
