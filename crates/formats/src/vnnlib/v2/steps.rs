//! The scalar operations of assertions that the graph must compute. A *slot* is the number of a
//! declared scalar, or beyond those, that of a step.

use std::collections::BTreeMap;

use nnprove_core::{Binary, ElementType, GraphBuilder, NodeId, Values, Variable};
use rustc_hash::FxHashMap;

use super::declarations::{Declarations, Role};

/// A number, or a slot with a sign. Floats are symmetric, so signs need no steps.
#[derive(Clone, Copy, Debug)]
pub(super) enum Value {
    Number(f64),
    Slot { slot: u32, is_negated: bool },
}

impl Value {
    pub fn of(slot: u32) -> Self {
        Self::Slot { slot, is_negated: false }
    }

    pub fn negated_if(self, flips: bool) -> Self {
        match self {
            Self::Number(number) => Self::Number(if flips { -number } else { number }),
            Self::Slot { slot, is_negated } => Self::Slot { slot, is_negated: is_negated != flips },
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Operand {
    Slot(u32),
    Number(f64),
}

/// A sum, a difference or a product, rounded to `of` in the model's floats.
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub op: Binary,
    pub of: ElementType,
    pub left: u32,
    pub right: Operand,
    /// The length of the longest chain of steps that ends with it.
    depth: u32,
    is_about_inputs: bool,
}

impl Step {
    pub fn operands(self) -> impl Iterator<Item = u32> {
        let right = if let Operand::Slot(slot) = self.right { Some(slot) } else { None };
        [self.left].into_iter().chain(right)
    }
}

pub(super) struct Steps<'a> {
    declarations: &'a Declarations,
    /// The slot of the first step.
    pub first: u32,
    /// Operands come before their users.
    pub all: Vec<Step>,
    known: FxHashMap<(u8, u8, u32, bool, u64), u32>,
}

impl<'a> Steps<'a> {
    pub fn new(declarations: &'a Declarations) -> Self {
        let (first, known) = (declarations.scalar_count(), FxHashMap::default());
        Self { declarations, first, all: Vec::new(), known }
    }

    pub fn get(&self, slot: u32) -> Option<Step> {
        Some(self.all[slot.checked_sub(self.first)? as usize])
    }

    /// Whether a slot is an input, or is computed from inputs alone.
    pub fn is_about_inputs(&self, slot: u32) -> bool {
        self.is_input(slot) || self.get(slot).is_some_and(|step| step.is_about_inputs)
    }

    pub fn is_input(&self, slot: u32) -> bool {
        slot < self.first && self.declarations.holder(slot).role == Role::Input
    }

    /// A slot as a message would write it. Long chains are cut short.
    pub fn name(&self, slot: u32, depth: usize) -> String {
        let Some(Step { op, left, right, .. }) = self.get(slot) else {
            return self.declarations.name(slot);
        };
        let Some(depth) = depth.checked_sub(1) else { return "...".to_owned() };
        let right = match right {
            Operand::Slot(slot) => self.name(slot, depth),
            Operand::Number(number) => format!("{number:?}"),
        };
        let sign = match op {
            Binary::Add => '+',
            Binary::Sub => '-',
            _ => '*',
        };
        format!("({} {sign} {right})", self.name(left, depth))
    }

    pub fn plus(&mut self, a: Value, b: Value, of: ElementType) -> Value {
        match (a, b) {
            (Value::Number(a), Value::Number(b)) => Value::Number(of.round(a + b)),
            (Value::Number(_), _) => self.plus(b, a, of),
            (_, Value::Number(0.0)) => a,
            (Value::Slot { slot, is_negated }, _) => {
                let (op, right) = match b.negated_if(is_negated) {
                    Value::Number(number) => (Binary::Add, Operand::Number(number)),
                    Value::Slot { slot, is_negated: false } => (Binary::Add, Operand::Slot(slot)),
                    Value::Slot { slot, is_negated: true } => (Binary::Sub, Operand::Slot(slot)),
                };
                self.push(op, of, slot, right).negated_if(is_negated)
            }
        }
    }

    pub fn times(&mut self, a: Value, b: Value, of: ElementType) -> Value {
        match (a, b) {
            (Value::Number(a), Value::Number(b)) => Value::Number(of.round(a * b)),
            (Value::Number(_), _) => self.times(b, a, of),
            (_, Value::Number(unit @ (1.0 | -1.0))) => a.negated_if(unit < 0.0),
            (Value::Slot { slot, is_negated }, Value::Number(number)) => {
                self.push(Binary::Mul, of, slot, Operand::Number(number)).negated_if(is_negated)
            }
            (Value::Slot { slot: a, is_negated: x }, Value::Slot { slot: b, is_negated: y }) => {
                self.push(Binary::Mul, of, a.min(b), Operand::Slot(a.max(b))).negated_if(x != y)
            }
        }
    }

    fn push(&mut self, op: Binary, of: ElementType, left: u32, right: Operand) -> Value {
        let key = match right {
            Operand::Slot(slot) => (op as u8, of as u8, left, true, slot.into()),
            Operand::Number(number) => (op as u8, of as u8, left, false, number.to_bits()),
        };
        let fresh = self.first + self.all.len() as u32;
        let slot = *self.known.entry(key).or_insert(fresh);
        if slot == fresh {
            let mut step = Step { op, of, left, right, depth: 0, is_about_inputs: true };
            for operand in step.operands() {
                step.depth = step.depth.max(self.get(operand).map_or(0, |own| own.depth + 1));
                step.is_about_inputs &= self.is_about_inputs(operand);
            }
            self.all.push(step);
        }
        Value::of(slot)
    }

    /// Adds the steps that the `named` slots need to a graph, and returns where each step went.
    /// Like steps of one depth share a tensor, so a constraint on each pixel costs a few nodes.
    pub fn build(
        &self,
        builder: &mut GraphBuilder,
        named: impl Iterator<Item = u32>,
        declared: impl Fn(u32) -> Variable,
    ) -> Result<FxHashMap<u32, Variable>, String> {
        let (mut waiting, mut is_seen) = (Vec::from_iter(named), vec![false; self.all.len()]);
        let mut groups: BTreeMap<_, Vec<(u32, Step)>> = BTreeMap::new();
        while let Some(slot) = waiting.pop() {
            let Some(step) = self.get(slot) else { continue };
            if !std::mem::replace(&mut is_seen[(slot - self.first) as usize], true) {
                // The engines bound a scaling and a square better than a product.
                let is_square = step.operands().nth(1).map(|right| right == step.left);
                let kind =
                    (step.depth, step.is_about_inputs, step.op as u8, step.of as u8, is_square);
                groups.entry(kind).or_default().push((slot, step));
                waiting.extend(step.operands());
            }
        }
        let mut places = FxHashMap::default();
        for ((.., is_square), mut group) in groups {
            group.sort_by_key(|member| member.0);
            let Step { op, of, .. } = group[0].1;
            let place = |slot| places.get(&slot).copied().unwrap_or_else(|| declared(slot));
            let side = |rank| group.iter().filter_map(move |own| own.1.operands().nth(rank));
            let left = gather(builder, side(0).map(place), vec![group.len()], of)?;
            let right = match is_square {
                Some(true) => left,
                Some(false) => gather(builder, side(1).map(place), vec![group.len()], of)?,
                None => {
                    let numbers = group.iter().filter_map(|own| match own.1.right {
                        Operand::Number(number) => Some(number),
                        Operand::Slot(_) => None,
                    });
                    builder.constant(vec![group.len()], Values::from_floats(of, numbers))?
                }
            };
            let node = builder.binary(op, left, right)?;
            places.extend(
                group.iter().zip(0..).map(|(own, element)| (own.0, Variable { node, element })),
            );
        }
        Ok(places)
    }
}

/// A tensor of these elements, as type `of`.
pub(super) fn gather(
    builder: &mut GraphBuilder,
    elements: impl Iterator<Item = Variable>,
    shape: Vec<usize>,
    of: ElementType,
) -> Result<NodeId, String> {
    let (mut starts, mut operands, mut end) = (FxHashMap::default(), Vec::new(), 0);
    let indices = elements.map(|Variable { node, element }| {
        let start = starts.entry(node).or_insert_with(|| {
            operands.push(node);
            let start = end;
            end += builder.node(node).size() as u32;
            start
        });
        *start + element
    });
    let indices: Vec<_> = indices.collect();
    let operands: Vec<_> =
        operands.into_iter().map(|node| builder.cast(node, of)).collect::<Result<_, _>>()?;
    builder.select(&operands, shape, indices)
}
