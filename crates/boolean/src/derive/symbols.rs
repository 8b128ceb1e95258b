//! The arithmetic of symbols: each element is a constant, a scaled sum, or an extreme of such.

use std::cell::RefCell;
use std::ops::Range;

use nnprove_core::eval::{Arithmetic, Enclosure};
use nnprove_core::{Activation, Binary, Budget, ElementType, Interval, Rational, Variable};
use rustc_hash::FxHashMap;

use super::compare::Doubt;
use super::sum::{Total, centred, multiply};
use crate::{Builder, Literal};

/// No circuit is derived that has more weights, and each takes about this many bytes in a search.
const MOST_EDGES: usize = 12_000_000;
const EDGE_BYTES: usize = 80;

/// Pooling again and again repeats values, so a maximum may compare only this many.
const MOST_PARTS: usize = 4096;

/// A maximum that is summed may take this many values.
const MOST_LEVELS: usize = 8;

const ONE: Interval = Interval::point(1.0);
const ABSENT: u32 = u32::MAX;

/// An element of a tensor.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Constant(Interval),
    /// `factor * symbol + shift`, exactly. It spares the commonest forms a place in the tables.
    Single {
        symbol: u32,
        factor: f64,
        shift: f64,
    },
    Form(u32),
    Extreme(u32),
    /// Something that no circuit expresses.
    Opaque,
}

/// `scale * (sum - root) + offset`. Keeping the root apart keeps it exact through a batch norm.
#[derive(Clone, Debug)]
pub(super) struct Form {
    pub terms: Range<usize>,
    pub root: Interval,
    /// Never holds zero.
    pub scale: Interval,
    pub offset: Interval,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Extreme {
    pub is_max: bool,
    pub of: [Value; 2],
    /// How many values it compares, with repeats.
    size: usize,
    /// The same value as a sum of bits, once that was needed.
    levelled: Option<Value>,
}

/// The first symbols are the inputs. The others are the builder's variables, as 0 or 1.
pub(super) struct Symbols<'a> {
    pub region: &'a [Interval],
    pub sides: Vec<Interval>,
    pub grid: Option<&'a Rational>,
    /// On a coarse grid, whether an input has at least some number of steps.
    pub thermometers: Option<FxHashMap<(u32, i64), Literal>>,
    pub builder: Builder,
    pub terms: Vec<(u32, f64)>,
    forms: Vec<Form>,
    pub extremes: Vec<Extreme>,
    /// By symbol, its place among the terms of the sum being made.
    places: Vec<u32>,
    budget: &'a Budget,
    /// Products since the budget was last checked. `None` once it has run out.
    unchecked: Option<usize>,
}

impl<'a> Symbols<'a> {
    pub fn new(
        region: &'a [Interval],
        sides: Vec<Interval>,
        grid: Option<&'a Rational>,
        budget: &'a Budget,
    ) -> Self {
        let is_coarse = grid.is_some() && sides.iter().all(|side| side.width() <= 3.0);
        let (builder, terms, forms, extremes, places) = Default::default();
        let thermometers = is_coarse.then(FxHashMap::default);
        let unchecked = Some(0);
        Self {
            region,
            sides,
            grid,
            thermometers,
            builder,
            terms,
            forms,
            extremes,
            places,
            budget,
            unchecked,
        }
    }

    pub fn input(&mut self, input: usize) -> Value {
        match self.region[input] {
            side if side.lower == side.upper => Value::Constant(side),
            _ => Value::Single { symbol: input as u32, factor: 1.0, shift: 0.0 },
        }
    }

    fn bit(&self, literal: Literal) -> Value {
        let (factor, shift) = if literal.value() { (1.0, 0.0) } else { (-1.0, 1.0) };
        match literal.variable() {
            0 => Value::Constant(Interval::point(factor + shift)),
            variable => {
                Value::Single { symbol: (self.region.len() + variable) as u32, factor, shift }
            }
        }
    }

    /// The form of a value that is a `Single` or a `Form`.
    pub fn form(&mut self, value: Value) -> Option<Form> {
        match value {
            Value::Form(id) => Some(self.forms[id as usize].clone()),
            Value::Single { symbol, factor, shift } => {
                self.terms.push((symbol, factor));
                let terms = self.terms.len() - 1..self.terms.len();
                Some(Form {
                    terms,
                    root: Interval::point(-shift),
                    scale: ONE,
                    offset: Interval::ZERO,
                })
            }
            _ => None,
        }
    }

    fn size(&self, value: Value) -> usize {
        if let Value::Extreme(id) = value { self.extremes[id as usize].size } else { 1 }
    }

    fn extreme(&mut self, is_max: bool, of: [Value; 2]) -> Value {
        match of {
            [Value::Constant(a), Value::Constant(b)] if is_max => {
                Value::Constant(Enclosure.binary(Binary::Max, &a, &b, ElementType::F64))
            }
            _ if self.extremes.len() >= MOST_EDGES / 4 => Value::Opaque,
            _ => {
                let size = of.iter().map(|part| self.size(*part)).sum();
                if size > MOST_PARTS {
                    return Value::Opaque;
                }
                self.extremes.push(Extreme { is_max, of, size, levelled: None });
                Value::Extreme(self.extremes.len() as u32 - 1)
            }
        }
    }

    /// `value * factor + shift`.
    fn mapped(&mut self, value: Value, factor: Interval, shift: Interval) -> Value {
        let is_point = |x: Interval| x.lower == x.upper;
        let has_sign = |x: Interval| x.is_bounded() && (x.lower > 0.0 || x.upper < 0.0);
        match value {
            Value::Opaque => return value,
            Value::Constant(constant) => return Value::Constant(constant * factor + shift),
            _ if factor == Interval::ZERO => return Value::Constant(shift),
            _ if !has_sign(factor) => return Value::Opaque,
            Value::Extreme(id) => {
                let Extreme { is_max, of, .. } = self.extremes[id as usize];
                let of = of.map(|part| self.mapped(part, factor, shift));
                return self.extreme(is_max == (factor.lower > 0.0), of);
            }
            Value::Single { symbol, factor: old, shift: moved } => {
                let (new, moved) =
                    (factor * Interval::point(old), factor * Interval::point(moved) + shift);
                if is_point(new) && is_point(moved) {
                    return Value::Single { symbol, factor: new.lower, shift: moved.lower };
                }
            }
            Value::Form(_) => {}
        }
        let Some(mut form) = self.form(value) else { return Value::Opaque };
        (form.scale, form.offset) = (form.scale * factor, form.offset * factor + shift);
        if !has_sign(form.scale) {
            return Value::Opaque;
        }
        if is_point(form.root - form.offset / form.scale) {
            (form.root, form.offset) = (form.root - form.offset / form.scale, Interval::ZERO);
        }
        self.forms.push(form);
        Value::Form(self.forms.len() as u32 - 1)
    }

    /// A sum of products, each with a constant factor.
    pub fn dot(&mut self, pairs: impl Iterator<Item = (Value, Value)>) -> Value {
        let Some(mut unchecked) = self.unchecked else { return Value::Opaque };
        let (mut summands, mut constant, mut is_opaque) = (Vec::new(), Total::default(), false);
        summands.reserve(pairs.size_hint().0);
        for pair in pairs {
            unchecked += 1;
            match pair {
                (value, Value::Constant(weight)) | (Value::Constant(weight), value) => {
                    is_opaque |= self.expand(value, weight, &mut summands, &mut constant).is_none();
                }
                _ => is_opaque = true,
            }
        }
        unchecked += summands.len();
        let is_due = unchecked > 100_000;
        let has_room = self.terms.len() + self.builder.edge_count()
            <= 2 * MOST_EDGES.min(self.budget.memory / EDGE_BYTES);
        let goes_on = has_room && (!is_due || self.budget.check().is_ok());
        self.unchecked = goes_on.then_some(if is_due { 0 } else { unchecked });
        if is_opaque { Value::Opaque } else { self.merge(&summands, constant) }
    }

    /// Adds `value * weight` to a list of weighted symbols and a constant, which takes all errors.
    #[inline(always)]
    fn expand(
        &mut self,
        value: Value,
        weight: Interval,
        summands: &mut Vec<(u32, f64)>,
        constant: &mut Total,
    ) -> Option<()> {
        let is_point = weight.lower == weight.upper;
        match value {
            Value::Constant(x) if is_point && x.lower == x.upper => {
                constant.add(multiply(x.lower, weight.lower))
            }
            Value::Constant(x) => constant.add_interval(x * weight),
            _ if weight == Interval::ZERO => {}
            Value::Single { symbol, factor, shift } if is_point => {
                let (product, error) = multiply(factor, weight.lower);
                let (moved, own_error) = multiply(shift, weight.lower);
                let error = if error == 0.0 { 0.0 } else { self.worth(symbol, error) };
                constant.add((moved, own_error + error));
                summands.push((symbol, product));
            }
            _ => {
                // A copy lets the common cases keep the total in registers.
                let mut total = *constant;
                self.expand_form(value, weight, summands, &mut total)?;
                *constant = total;
            }
        }
        Some(())
    }

    fn expand_form(
        &mut self,
        value: Value,
        weight: Interval,
        summands: &mut Vec<(u32, f64)>,
        constant: &mut Total,
    ) -> Option<()> {
        if let Value::Extreme(id) = value {
            let levelled = self.extremes[id as usize].levelled.or_else(|| self.levelled(value))?;
            self.extremes[id as usize].levelled = Some(levelled);
            return self.expand(levelled, weight, summands, constant);
        }
        let form = self.form(value)?;
        let factor = form.scale * weight;
        constant.add_interval(form.offset * weight - factor * form.root);
        for &(symbol, own) in &self.terms[form.terms] {
            let (product, error) = centred(factor * Interval::point(own));
            constant.add((0.0, self.worth(symbol, error)));
            summands.push((symbol, product));
        }
        Some(())
    }

    /// The most that an `error` in a symbol's weight can change a sum.
    fn worth(&self, symbol: u32, error: f64) -> f64 {
        let magnitude = self.region.get(symbol as usize).map_or(1.0, |side| side.magnitude());
        if error == 0.0 { 0.0 } else { error * magnitude + f64::MIN_POSITIVE }
    }

    fn merge(&mut self, summands: &[(u32, f64)], mut constant: Total) -> Value {
        let start = self.terms.len();
        let is_distinct = summands.is_sorted_by(|a, b| a.0 < b.0);
        let (distinct, summands) = summands.split_at(if is_distinct { summands.len() } else { 0 });
        self.terms.extend(distinct);
        for &(symbol, weight) in summands {
            if self.places.len() <= symbol as usize {
                self.places.resize(symbol as usize + 1, ABSENT);
            }
            match self.places[symbol as usize] {
                ABSENT => {
                    self.places[symbol as usize] = (self.terms.len() - start) as u32;
                    self.terms.push((symbol, weight));
                }
                place => {
                    let earlier = &mut self.terms[start + place as usize].1;
                    let (sum, error) = centred(Interval::point(*earlier) + Interval::point(weight));
                    *earlier = sum;
                    constant.add((0.0, self.worth(symbol, error)));
                }
            }
        }
        summands.iter().for_each(|&(symbol, _)| self.places[symbol as usize] = ABSENT);
        self.terms.extract_if(start.., |term| term.1 == 0.0).for_each(drop);
        let constant = constant.enclosure();
        match self.terms[start..] {
            ref terms if !constant.is_bounded() || terms.iter().any(|term| !term.1.is_finite()) => {
                Value::Opaque
            }
            [] => Value::Constant(constant),
            [(symbol, factor)] if constant.lower == constant.upper => {
                self.terms.pop();
                Value::Single { symbol, factor, shift: constant.lower }
            }
            _ => {
                let terms = start..self.terms.len();
                self.forms.push(Form {
                    terms,
                    root: -constant,
                    scale: ONE,
                    offset: Interval::ZERO,
                });
                Value::Form(self.forms.len() as u32 - 1)
            }
        }
    }

    /// An extreme of a few bits as a sum: its least value, and a step up to each further one.
    fn levelled(&mut self, extreme: Value) -> Option<Value> {
        let (mut levels, mut open) = (Vec::new(), vec![extreme]);
        while let Some(value) = open.pop() {
            let mut own = Vec::new();
            match value {
                Value::Extreme(id) => open.extend(self.extremes[id as usize].of),
                Value::Constant(constant) => own.push(constant),
                _ => {
                    let Form { terms, root, scale, offset } = self.form(value)?;
                    own.push(-root);
                    for &(symbol, weight) in &self.terms[terms] {
                        (symbol as usize >= self.region.len() && own.len() < MOST_LEVELS)
                            .then_some(())?;
                        own.extend(
                            own.clone().into_iter().map(|sum| sum + Interval::point(weight)),
                        );
                    }
                    own.iter_mut().for_each(|sum| *sum = *sum * scale + offset);
                }
            }
            for level in own {
                levels.push((level.lower == level.upper).then_some(level.lower + 0.0)?);
            }
        }
        levels.sort_by(f64::total_cmp);
        levels.dedup();
        (levels.len() <= MOST_LEVELS).then_some(())?;
        let mut steps = vec![(Value::Constant(ONE), Value::Constant(Interval::point(levels[0])))];
        for pair in levels.windows(2) {
            let [from, to] = [pair[0], pair[1]].map(Interval::point);
            let excess = self.mapped(extreme, ONE, -to);
            let reaches = self.is_positive(excess, true, Doubt::Stays)?;
            steps.push((self.bit(reaches), Value::Constant(to - from)));
        }
        Some(self.dot(steps.into_iter()))
    }

    fn jump(&mut self, levels: [f32; 3], z: Value) -> Option<Value> {
        let [below, at, above] = levels.map(|level| Interval::point(level.into()));
        let mut steps = vec![(Value::Constant(ONE), Value::Constant(below))];
        if at == below || at == above {
            let is_past = self.is_positive(z, at == above, Doubt::Stays)?;
            return Some(self.mapped(self.bit(is_past), above - below, below));
        }
        let [reaches, passes] = self.sides_of_zero(z)?;
        steps.push((self.bit(reaches), Value::Constant(at - below)));
        steps.push((self.bit(passes), Value::Constant(above - at)));
        Some(self.dot(steps.into_iter()))
    }
}

pub(super) struct Symbolic<'a>(pub RefCell<Symbols<'a>>);

impl Arithmetic for Symbolic<'_> {
    type Value = Value;

    #[inline]
    fn constant(&self, value: f64) -> Value {
        Value::Constant(Interval::point(value))
    }

    fn binary(&self, op: Binary, &a: &Value, &b: &Value, of: ElementType) -> Value {
        use Value::Constant;
        let mut symbols = self.0.borrow_mut();
        match (op, a, b) {
            (_, Constant(a), Constant(b)) => Constant(Enclosure.binary(op, &a, &b, of)),
            (Binary::Max, ..) => symbols.extreme(true, [a, b]),
            (Binary::Add, x, Constant(c)) | (Binary::Add, Constant(c), x) => {
                symbols.mapped(x, ONE, c)
            }
            (Binary::Sub, x, Constant(c)) => symbols.mapped(x, ONE, -c),
            (Binary::Sub, Constant(c), x) => symbols.mapped(x, -ONE, c),
            (Binary::Mul, x, Constant(c)) | (Binary::Mul, Constant(c), x) => {
                symbols.mapped(x, c, Interval::ZERO)
            }
            (Binary::Div, x, Constant(c)) => symbols.mapped(x, ONE / c, Interval::ZERO),
            (Binary::Add, ..) => symbols.dot([(a, Constant(ONE)), (b, Constant(ONE))].into_iter()),
            (Binary::Sub, ..) => symbols.dot([(a, Constant(ONE)), (b, Constant(-ONE))].into_iter()),
            (Binary::Mul | Binary::Div, ..) => Value::Opaque,
        }
    }

    #[inline]
    fn dot(&self, pairs: impl Iterator<Item = (Value, Value)>, _: ElementType) -> Value {
        self.0.borrow_mut().dot(pairs)
    }

    fn activation(&mut self, function: Activation, &z: &Value, _: Variable) -> Value {
        let symbols = self.0.get_mut();
        match (function, z) {
            (Activation::Jump(levels), _) => symbols.jump(levels, z).unwrap_or(Value::Opaque),
            (_, Value::Constant(z)) => Value::Constant(function.interval(z)),
            (Activation::Relu, _) => symbols.extreme(true, [z, Value::Constant(Interval::ZERO)]),
            _ => Value::Opaque,
        }
    }

    fn softmax(&self, row: &[Value], _: bool, _: ElementType) -> Vec<Value> {
        vec![Value::Opaque; row.len()]
    }

    fn arg_max(&self, _: &[Value], _: &[i64], _: bool) -> Value {
        Value::Opaque
    }
}
