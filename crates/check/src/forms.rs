//! The source graph as exact linear forms in its inputs and in the outputs of its neurons.

use std::collections::BTreeMap;

use nnprove_core::eval::{Arithmetic, Evaluation, Exact};
use nnprove_core::{Activation, Binary, ElementType, Problem, Rational, Variable};

/// A linear form. Columns number the scalar inputs first, then the neurons in order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Form {
    pub constant: Rational,
    pub terms: BTreeMap<usize, Rational>,
}

impl Form {
    pub fn number(constant: Rational) -> Self {
        Self { constant, terms: BTreeMap::new() }
    }

    fn column(column: usize) -> Self {
        Self { constant: Rational::ZERO, terms: [(column, Rational::ONE)].into() }
    }

    pub fn add_multiple(&mut self, factor: &Rational, other: &Self) {
        if factor.is_zero() {
            return;
        }
        self.constant += factor * &other.constant;
        for (column, coefficient) in &other.terms {
            *self.terms.entry(*column).or_default() += factor * coefficient;
        }
    }

    pub fn times(&self, factor: &Rational) -> Self {
        let mut product = Self::default();
        product.add_multiple(factor, self);
        product
    }
}

pub(crate) struct Neuron {
    pub argument: Form,
}

pub(crate) struct Forms {
    pub input_count: usize,
    pub neurons: Vec<Neuron>,
    /// Each neuron's position in `neurons`.
    pub positions: BTreeMap<Variable, usize>,
}

impl Forms {
    /// The neurons, and the forms of the tensors that the formula names.
    pub fn of(problem: &Problem) -> (Self, Evaluation<Form>) {
        let input_count = problem.graph().input_count();
        let mut forms = Self { input_count, neurons: Vec::new(), positions: BTreeMap::new() };
        let inputs: Vec<Form> = (0..input_count).map(Form::column).collect();
        let observed = problem.graph().evaluate(&mut forms, &inputs, problem.observed());
        (forms, observed)
    }
}

fn add_product(sum: &mut Form, a: &Form, b: &Form) {
    assert!(a.terms.is_empty() || b.terms.is_empty(), "graphs multiply only by constants");
    if a.terms.is_empty() {
        sum.add_multiple(&a.constant, b)
    } else {
        sum.add_multiple(&b.constant, a)
    }
}

impl Arithmetic for Forms {
    type Value = Form;

    fn constant(&self, value: f64) -> Form {
        Form::number(Exact.constant(value))
    }

    fn binary(&self, op: Binary, a: &Form, b: &Form, _: ElementType) -> Form {
        let mut result =
            if matches!(op, Binary::Add | Binary::Sub) { a.clone() } else { Form::default() };
        match op {
            Binary::Add => result.add_multiple(&Rational::ONE, b),
            Binary::Sub => result.add_multiple(&Rational::NEG_ONE, b),
            Binary::Mul => add_product(&mut result, a, b),
            Binary::Max => {
                assert!(a.terms.is_empty() && b.terms.is_empty(), "only constants have a maximum");
                result.constant = (&a.constant).max(&b.constant).clone();
            }
            Binary::Div => {
                assert!(b.terms.is_empty(), "graphs divide only by constants");
                result.add_multiple(&(Rational::ONE / &b.constant), a);
            }
        }
        result
    }

    fn dot(&self, pairs: impl Iterator<Item = (Form, Form)>, _: ElementType) -> Form {
        let mut sum = Form::default();
        pairs.for_each(|(a, b)| add_product(&mut sum, &a, &b));
        sum
    }

    fn activation(&mut self, function: Activation, z: &Form, result: Variable) -> Form {
        if function == Activation::Relu {
            self.positions.insert(result, self.neurons.len());
            self.neurons.push(Neuron { argument: z.clone() });
        }
        match z.terms.is_empty() {
            true => Form::number(Exact.activation(function, &z.constant, result)),
            false => Form::column(self.input_count + self.neurons.len() - 1),
        }
    }
}
