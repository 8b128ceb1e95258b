//! Parses `declare-network`, and numbers the scalars of all declared tensors from 0.

use std::fmt;

use nnprove_core::shape::{ELEMENT_LIMIT, checked_size};
use rustc_hash::FxHashMap;

use super::Parsed;
use super::tokens::{Token, Tokens, unescape};
use crate::onnx::TensorType;
use crate::vnnlib::{Fault, quote};

const NETWORK: &str =
    "write (declare-network N (declare-input X real [1, 3]) (declare-output Y real [1, 2]))";
const TENSOR: &str = "write a name, a type and a shape, as in (declare-input X float32 [1, 3])";
const HIDDEN: &str =
    "end it with the name of an ONNX node's output, as in (declare-hidden H real [8] \"relu_1\")";
const INDEX: &str = "write one index for each axis, counted from 0, as in X[0, 2]";

/// What a tensor is to its network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// An input that the query ranges over.
    Input,
    /// An input that keeps the value which the model stores for it.
    Initialized,
    /// The output of an ONNX node, by its name.
    Hidden(String),
    /// An output.
    Output,
}

impl Role {
    /// `input`, `initialized`, `hidden` or `output`.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Initialized => "initialized",
            Self::Hidden(_) => "hidden",
            Self::Output => "output",
        }
    }
}

/// A declared type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// Whatever type the model has, read over the reals.
    Real,
    /// The model must have this type.
    Onnx(TensorType),
}

impl fmt::Display for Sort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real => f.write_str("real"),
            Self::Onnx(of) => of.fmt(f),
        }
    }
}

/// A declared tensor.
#[derive(Clone, Debug)]
pub struct Tensor {
    /// Its name in the query.
    pub name: String,
    /// What it is to its network.
    pub role: Role,
    /// Its type.
    pub sort: Sort,
    /// Its shape in the query, which may be flatter than the model's.
    pub shape: Vec<usize>,
    /// Its network's position among the declared ones.
    pub network: usize,
    /// The number of its first scalar.
    pub(super) first: u32,
    pub(super) offset: usize,
}

impl Tensor {
    /// The number of its scalars.
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    pub(super) fn scalars(&self) -> std::ops::Range<u32> {
        self.first..self.first + self.size() as u32
    }
}

/// How a network is related to the earlier one at this position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kinship {
    /// It is the same model.
    EqualTo(usize),
    /// It has the same graph, and perhaps other weights.
    IsomorphicTo(usize),
}

/// A declared network.
#[derive(Clone, Debug)]
pub struct Network {
    /// Its name in the query.
    pub name: String,
    /// Its `equal-to` or `isomorphic-to`.
    pub kinship: Option<Kinship>,
    pub(super) offset: usize,
    pub(super) kinship_offset: usize,
}

/// All that a query declares.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    /// In the file's order.
    pub networks: Vec<Network>,
    /// In the file's order.
    pub tensors: Vec<Tensor>,
    by_name: FxHashMap<String, usize>,
}

impl Declarations {
    /// The name of a scalar as an assertion would write it.
    pub fn name(&self, scalar: u32) -> String {
        let Tensor { name, shape, first, .. } = self.holder(scalar);
        let (mut rest, mut index) = ((scalar - first) as usize, shape.clone());
        for length in index.iter_mut().rev() {
            (*length, rest) = (rest % *length, rest / *length);
        }
        if index.is_empty() { name.clone() } else { format!("{name}{index:?}") }
    }

    /// The scalars that the query ranges over, in order.
    pub fn inputs(&self) -> impl Iterator<Item = u32> + '_ {
        self.tensors.iter().filter(|own| own.role == Role::Input).flat_map(Tensor::scalars)
    }

    pub(super) fn scalar_count(&self) -> u32 {
        self.tensors.last().map_or(0, |last| last.scalars().end)
    }

    /// The position of the tensor that holds a scalar.
    pub(super) fn position(&self, scalar: u32) -> usize {
        self.tensors.partition_point(|tensor| tensor.first <= scalar) - 1
    }

    pub(super) fn holder(&self, scalar: u32) -> &Tensor {
        &self.tensors[self.position(scalar)]
    }

    pub(super) fn is_declared(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The tensors of the network at this position.
    pub fn of_network(&self, network: usize) -> impl Iterator<Item = &Tensor> {
        let start = self.tensors.partition_point(|tensor| tensor.network < network);
        self.tensors[start..].iter().take_while(move |tensor| tensor.network == network)
    }

    /// Parses the index that may follow `name`, the last token. Returns the scalar and its tensor.
    pub(super) fn variable(&self, name: &str, tokens: &mut Tokens) -> Parsed<(u32, &Tensor)> {
        let refuse = |offset, cause: String, remedy: &str| Err(Fault::new(offset, cause, remedy));
        let start = tokens.start;
        let Some(tensor) = self.by_name.get(name).map(|&position| &self.tensors[position]) else {
            let names: Vec<_> = self.tensors.iter().take(12).map(|own| &own.name[..]).collect();
            let remedy = format!(
                "name a declared tensor ({}), with its index in brackets",
                names.join(", ")
            );
            return refuse(start, format!("the variable {} is not declared", quote(name)), &remedy);
        };
        let has_index = tokens.takes(Token::Mark(b'['))?;
        let (index, shape) = (if has_index { tokens.list(INDEX)? } else { vec![] }, &tensor.shape);
        if index.len() != shape.len() {
            let remedy = if shape.is_empty() { "a scalar takes no brackets" } else { INDEX };
            let (rank, given) = (shape.len(), index.len());
            let noun = if rank == 1 { "index" } else { "indices" };
            let cause =
                format!("`{name}` has shape {shape:?}, so it takes {rank} {noun}, not {given}");
            return refuse(start, cause, remedy);
        }
        if index.iter().zip(shape).any(|(at, length)| at >= length) {
            let written = quote(&tokens.text[start..tokens.position]);
            let cause = format!("{written} is out of range: `{name}` has shape {shape:?}");
            return refuse(start, cause, "count indices from 0, or correct the declared shape");
        }
        let flat = index.iter().zip(shape).fold(0, |flat, (at, length)| flat * length + at);
        Ok((tensor.first + flat as u32, tensor))
    }

    /// Parses a network after its keyword, through its `)`.
    pub(super) fn network(&mut self, tokens: &mut Tokens) -> Parsed<()> {
        let name = self.fresh_name(tokens, NETWORK)?;
        let (position, offset) = (self.networks.len(), tokens.start);
        self.networks.push(Network { name, kinship: None, offset, kinship_offset: offset });
        while !tokens.closes()? {
            tokens.expect(b'(', NETWORK)?;
            match tokens.word("a declaration", NETWORK)? {
                "equal-to" => self.kinship(tokens, Kinship::EqualTo)?,
                "isomorphic-to" => self.kinship(tokens, Kinship::IsomorphicTo)?,
                "declare-input" => self.tensor(tokens, Role::Input)?,
                "declare-hidden" => self.tensor(tokens, Role::Hidden(String::new()))?,
                "declare-output" => self.tensor(tokens, Role::Output)?,
                command @ ("assert" | "declare-network") => {
                    let cause = format!("this `{command}` stands inside a declare-network");
                    return Err(tokens.here(cause, "close that network with `)` first"));
                }
                other => {
                    let remedy = "a network holds equal-to or isomorphic-to, declare-input, declare-hidden and declare-output";
                    return Err(
                        tokens.here(format!("unknown declaration {}", quote(other)), remedy)
                    );
                }
            }
        }
        for (kind, is_output) in [("input", false), ("output", true)] {
            if self.ports(position, is_output).next().is_none() {
                let cause = format!("`{}` declares no {kind}", self.networks[position].name);
                return Err(Fault::new(offset, cause, NETWORK));
            }
        }
        self.check_kin_alike(position)
    }

    fn ports(&self, network: usize, is_output: bool) -> impl Iterator<Item = &Tensor> {
        self.of_network(network).filter(move |own| match own.role {
            Role::Input | Role::Initialized => !is_output,
            Role::Hidden(_) => false,
            Role::Output => is_output,
        })
    }

    fn fresh_name(&self, tokens: &mut Tokens, form: &str) -> Parsed<String> {
        let name = tokens.word("a name", form)?;
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_name {
            let remedy = "start a name with a letter, and go on with letters, digits and `_`";
            return Err(tokens.here(format!("{} is not a name", quote(name)), remedy));
        }
        if self.is_declared(name) || self.networks.iter().any(|own| own.name == name) {
            let remedy = "give every network and every tensor of the file its own name";
            return Err(tokens.here(format!("{} is declared twice", quote(name)), remedy));
        }
        Ok(name.to_owned())
    }

    fn kinship(&mut self, tokens: &mut Tokens, kind: fn(usize) -> Kinship) -> Parsed<()> {
        let form = "write one (equal-to NAME) or (isomorphic-to NAME), about an earlier network";
        let name = tokens.word("a network's name", form)?;
        let (own, earlier) = self.networks.split_last_mut().expect("one is being declared");
        let Some(other) = earlier.iter().position(|other| other.name == name) else {
            return Err(tokens.here(format!("no earlier network is named {}", quote(name)), form));
        };
        if own.kinship.is_some() {
            return Err(tokens.here(format!("`{}` is related to two networks", own.name), form));
        }
        if let Some(Kinship::EqualTo(first) | Kinship::IsomorphicTo(first)) = earlier[other].kinship
        {
            let cause = format!("`{name}` has an equal-to or an isomorphic-to itself");
            return Err(tokens.here(cause, format!("name `{}` instead", earlier[first].name)));
        }
        (own.kinship, own.kinship_offset) = (Some(kind(other)), tokens.start);
        tokens.expect(b')', form)
    }

    fn tensor(&mut self, tokens: &mut Tokens, mut role: Role) -> Parsed<()> {
        let (name, offset) = (self.fresh_name(tokens, TENSOR)?, tokens.start);
        let sort = self.sort(tokens)?;
        tokens.expect(b'[', TENSOR)?;
        let (shape, first) =
            (tokens.list("write a shape like [1, 3], or []")?, self.scalar_count());
        if !checked_size(&shape).is_ok_and(|size| first as usize + size <= ELEMENT_LIMIT) {
            let cause = format!("with `{name}`, the tensors have over 2^28 elements");
            return Err(Fault::new(offset, cause, "check its shape"));
        }
        if let Role::Hidden(node) = &mut role {
            *node = match tokens.next()? {
                Token::Text(text) => unescape(text).ok_or_else(|| {
                    tokens.here("this string has an unknown escape", r#"use only \" \\ \n and \t"#)
                })?,
                other => return Err(tokens.unexpected(other, "a string", HIDDEN)),
            };
        } else if role == Role::Input && tokens.takes(Token::Word("initialized"))? {
            role = Role::Initialized;
        }
        self.by_name.insert(name.clone(), self.tensors.len());
        let network = self.networks.len() - 1;
        self.tensors.push(Tensor { name, role, sort, shape, network, first, offset });
        tokens.expect(b')', TENSOR)
    }

    fn sort(&self, tokens: &mut Tokens) -> Parsed<Sort> {
        let word = tokens.word("a type", TENSOR)?;
        let real = word.eq_ignore_ascii_case("real").then_some(Sort::Real);
        let Some(sort) = real.or(TensorType::named(word).map(Sort::Onnx)) else {
            let remedy = "write `real`, or the model's type, such as float32 or float64";
            return Err(tokens.here(format!("unknown type {}", quote(word)), remedy));
        };
        match self.tensors.first() {
            Some(first) if (first.sort == Sort::Real) != (sort == Sort::Real) => Err(tokens.here(
                format!("this tensor is {sort}, but `{}` is {}", first.name, first.sort),
                "declare either every tensor `real`, or none",
            )),
            _ => Ok(sort),
        }
    }

    /// Related networks declare the same inputs and outputs. Isomorphic ones may differ in type.
    fn check_kin_alike(&self, position: usize) -> Parsed<()> {
        let own = &self.networks[position];
        let (other, clause, has_same_types) = match own.kinship {
            None => return Ok(()),
            Some(Kinship::EqualTo(other)) => (other, "equal-to", true),
            Some(Kinship::IsomorphicTo(other)) => (other, "isomorphic-to", false),
        };
        let claim = format!("`{}` is {clause} `{}`", own.name, self.networks[other].name);
        let remedy = "declare their inputs and outputs alike, or drop the clause";
        for (kind, is_output) in [("inputs", false), ("outputs", true)] {
            if self.ports(position, is_output).count() != self.ports(other, is_output).count() {
                let cause = format!("{claim}, but they have different numbers of {kind}");
                return Err(Fault::new(own.kinship_offset, cause, remedy));
            }
            for (a, b) in self.ports(position, is_output).zip(self.ports(other, is_output)) {
                if a.shape != b.shape || has_same_types && a.sort != b.sort {
                    let [this, that] =
                        [a, b].map(|own| format!("`{}` is {} {:?}", own.name, own.sort, own.shape));
                    return Err(Fault::new(
                        a.offset,
                        format!("{claim}, but {this} and {that}"),
                        remedy,
                    ));
                }
            }
        }
        Ok(())
    }
}
