//! Fixed-point affine forms of any precision, for networks too deep for `f64` intervals.
//!
//! A radius passes through `|W|`, which multiplies it by tens in each layer, while the values keep
//! their size. So rounding errors start many digits further down, and what really varies (a few
//! inputs, and the kinks that they cross) is kept out of the radius, as generators.
//!
//! For each input in the box there is one choice of the generators' symbols that puts every value
//! over the reals within the radius of its form.

mod digits;
mod form;
mod functions;
mod product;

use std::cell::Cell;

use dashu_base::Abs;

pub use form::Form;

use self::form::{power_of_two, up};
use super::{Arithmetic, Enclosure, Evaluation, Operand, Product};
use crate::{
    Activation, Atom, Binary, Budget, ElementType, Graph, Interval, Node, NodeId, Rational, Stop,
    Variable, exact,
};

/// Each generator costs as much as the centre, so there are at most this many.
const MOST_GENERATORS: usize = 64;

/// Without constant weights, a product of more operations than this falls back to intervals.
const MOST_SLOW_OPERATIONS: usize = 1 << 20;

/// The arithmetic of one evaluation in [`Form`]s.
#[derive(Debug)]
pub struct Precise<'a> {
    /// The unit is `2^-bits`.
    bits: usize,
    budget: &'a Budget,
    generators: Cell<usize>,
    stop: Cell<Option<Stop>>,
}

impl<'a> Precise<'a> {
    /// A radius is a float that counts units, and beyond this it could not reach ordinary values.
    pub const MOST_BITS: usize = 900;

    /// An arithmetic with `bits` binary places, or as near to that as it can have.
    pub fn new(bits: usize, budget: &'a Budget) -> Self {
        let bits = bits.clamp(32, Self::MOST_BITS);
        Self { bits, budget, generators: Cell::new(0), stop: Cell::new(None) }
    }

    /// An input that is exactly `value`.
    pub fn point(&self, value: &Rational) -> Form {
        Form::of_rational(value, self.bits)
    }

    /// An input that ranges from `lower` to `upper`.
    pub fn between(&self, lower: &Rational, upper: &Rational) -> Form {
        if lower == upper {
            return self.point(lower);
        }
        let middle = self.point(&((lower + upper) / Rational::from(2)));
        let half = self.point(&((upper - lower) / Rational::from(2)));
        middle.plus(&self.symmetric(half, true))
    }

    /// Computes `targets`, unless the budget ends first.
    pub fn evaluate(
        &mut self,
        graph: &Graph,
        inputs: &[Form],
        targets: &[NodeId],
    ) -> Result<Evaluation<Form>, Stop> {
        let values = graph.evaluate(self, inputs, targets);
        self.stop.get().map_or(Ok(values), Err)
    }

    /// Encloses a value.
    pub fn range(&self, form: &Form) -> Interval {
        form.units() * Interval::point(self.unit())
    }

    /// The least and the greatest value of a form, exactly, where its first generators have these
    /// symbols. `None` if it is unbounded.
    pub fn ends_at(&self, form: &Form, symbols: &[Rational]) -> Option<[Rational; 2]> {
        let mut value = Rational::from(form.centre.clone());
        let mut reach = exact::from_float(form.radius)?;
        for (index, generator) in form.generators.iter().enumerate() {
            match symbols.get(index) {
                Some(symbol) => value += symbol * generator,
                None => reach += Rational::from(generator.abs()),
            }
        }
        let unit = exact::from_float(self.unit())?;
        Some([(&value - &reach) * &unit, (value + reach) * unit])
    }

    /// About the part of a value's reach that no generator accounts for.
    pub fn radius(&self, form: &Form) -> f64 {
        form.radius * self.unit()
    }

    /// Whether the generators have run out, so that more bits would not narrow the radii.
    pub fn is_saturated(&self) -> bool {
        self.generators.get() == MOST_GENERATORS
    }

    /// Whether `atom` fails throughout the box. Generators cancel between its terms.
    pub fn refutes(&self, atom: &Atom, values: &Evaluation<Form>) -> bool {
        let side = atom.terms.iter().fold(self.point(&atom.constant), |sum, (variable, factor)| {
            sum.plus(&values.get(*variable).times(&self.point(factor), self.bits))
        });
        let least = side.units().lower;
        least > 0.0 || least == 0.0 && atom.relation.is_strict()
    }

    fn unit(&self) -> f64 {
        power_of_two(-(self.bits as isize))
    }

    /// Any value from `-half` to `half`: a new generator, if one is wanted and left.
    fn symmetric(&self, half: Form, wants_generator: bool) -> Form {
        if !wants_generator || self.is_saturated() {
            return Form { radius: half.units().magnitude(), ..Form::default() };
        }
        let mut generators = vec![0.into(); self.generators.get()];
        generators.push(half.centre);
        self.generators.set(generators.len());
        Form { generators: generators.into(), radius: half.radius, ..Form::default() }
    }

    fn enclosing(&self, range: Interval) -> Form {
        if !range.is_bounded() {
            return Form { radius: f64::INFINITY, ..Form::default() };
        }
        let mut form = self.constant(range.middle());
        let reach = range.radius_about(range.middle());
        if reach > 0.0 {
            form.radius = up(reach / self.unit() + 1.0);
        }
        form
    }

    fn ranges(&self, forms: &[Form]) -> Vec<Interval> {
        forms.iter().map(|form| self.range(form)).collect()
    }

    fn all_enclosing(&self, ranges: Vec<Interval>) -> Vec<Form> {
        ranges.into_iter().map(|range| self.enclosing(range)).collect()
    }
}

impl Arithmetic for Precise<'_> {
    type Value = Form;

    fn constant(&self, value: f64) -> Form {
        Form::of_float(value, self.bits)
    }

    fn binary(&self, op: Binary, a: &Form, b: &Form, _: ElementType) -> Form {
        match op {
            Binary::Add => a.plus(b),
            Binary::Sub => a.minus(b),
            Binary::Mul => a.times(b, self.bits),
            Binary::Div => a.times(&self.apply(Activation::Reciprocal, b), self.bits),
            Binary::Max => self.max(a, b),
        }
    }

    fn dot(&self, pairs: impl Iterator<Item = (Form, Form)>, _: ElementType) -> Form {
        pairs.fold(Form::default(), |sum, (a, b)| sum.plus(&a.times(&b, self.bits)))
    }

    fn activation(&mut self, function: Activation, z: &Form, _: Variable) -> Form {
        self.apply(function, z)
    }

    fn in_domain(&self, function: Activation, z: &Form) -> bool {
        function.in_domain(self.range(z))
    }

    fn product(
        &self,
        product: Product,
        left: Operand<Form>,
        right: Operand<Form>,
        of: ElementType,
    ) -> Vec<Form> {
        if let Some(layer) = product::Layer::new(product, &left, &right) {
            let sums = layer.sums(self.budget);
            return sums.inspect_err(|&stop| self.stop.set(Some(stop))).unwrap_or_default();
        }
        if product.size() * product.fan_in() <= MOST_SLOW_OPERATIONS {
            return product.by_dots(self, &left, &right, of);
        }
        let [left, right] = [left, right].map(|operand| self.ranges(&operand.elements(self)));
        let (left, right) = (Operand::Computed(&left[..]), Operand::Computed(&right[..]));
        self.all_enclosing(Enclosure.product(product, left, right, of))
    }

    fn softmax(&self, row: &[Form], log: bool, of: ElementType) -> Vec<Form> {
        self.all_enclosing(Enclosure.softmax(&self.ranges(row), log, of))
    }

    fn arg_max(&self, row: &[Form], labels: &[i64], last_wins: bool) -> Form {
        self.enclosing(Enclosure.arg_max(&self.ranges(row), labels, last_wins))
    }

    fn may_go_on(&self, next: &Node, held: &[Vec<Form>]) -> bool {
        let bytes_each = |tensor: &[Form]| {
            let sample = tensor.iter().step_by((tensor.len() / 64) | 1);
            sample.clone().map(Form::bytes).sum::<usize>() / sample.len().max(1)
        };
        let in_use: usize = held.iter().map(|tensor| tensor.len() * bytes_each(tensor)).sum();
        // The result is like its operands, and a product takes as much again for their digits.
        let operands = next.operands.iter().map(|id| &held[id.index()]);
        let more = operands.map(|tensor| (next.size() + tensor.len()) * bytes_each(tensor)).max();
        let is_full = in_use + more.unwrap_or(0) > self.budget.memory;
        let stop = self.budget.check().err().or(is_full.then_some(Stop::Memory));
        self.stop.set(self.stop.get().or(stop));
        self.stop.get().is_none()
    }
}
