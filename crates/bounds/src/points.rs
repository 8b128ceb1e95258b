//! Values and gradients at a batch of points, in `f32`. They guide the attack and prove nothing.
//!
//! A step function passes on a [`surrogate`] of its derivative.

use nnprove_core::Activation;

use crate::backward::{Lanes, Stage};
use crate::kernels::{BATCH, Matrix, rough_exp};
use crate::{Objective, Plan, surrogate};

/// The workspace for [`BATCH`] points, one in each lane.
#[derive(Debug)]
pub struct PointBatch<'a> {
    plan: &'a Plan,
    /// For each input, its value in each point.
    pub inputs: Vec<[f32; BATCH]>,
    /// For each input, the gradient that [`Self::backward`] found.
    pub gradients: Vec<[f32; BATCH]>,
    values: Matrix<f32>,
    adjoints: Matrix<f32>,
    /// For each curved neuron.
    derivatives: Vec<Lanes>,
}

impl<'a> PointBatch<'a> {
    /// Allocates the workspace for a plan that was built without ranges.
    pub fn new(plan: &'a Plan) -> Self {
        let lanes = |count| vec![[0.0; BATCH]; count];
        let [inputs, gradients] = [plan.network.layers[0].size(); 2].map(lanes);
        let [values, adjoints] =
            [plan.row_count as usize; 2].map(|rows| Matrix::zeros(rows, BATCH));
        Self { plan, inputs, gradients, values, adjoints, derivatives: lanes(plan.curved.len()) }
    }

    /// Evaluates all points. [`Self::backward`] may follow only `with_derivatives`.
    pub fn forward(&mut self, with_derivatives: bool) {
        let Self { plan, inputs, values, derivatives, .. } = self;
        plan.network.isa.vectorise(
            #[inline(always)]
            || {
                let rows = values.lanes_mut();
                for leaf in &plan.leaves {
                    rows[leaf.row as usize] = inputs[leaf.element.index as usize];
                }
                for neuron in &plan.inlined {
                    rows[neuron.row as usize] = [neuron.bias as f32; BATCH];
                }
                for neuron in &plan.curved {
                    rows[neuron.row as usize] = [neuron.bias as f32; BATCH];
                }
                for stage in plan.stages.iter().rev() {
                    let rows = values.lanes_mut();
                    match stage {
                        Stage::Inlined(_) | Stage::FixedCurved(_) | Stage::FixedProducts(_) => {}
                        Stage::Curved(run) => {
                            for (neuron, derivative) in
                                plan.curved[run.clone()].iter().zip(&mut derivatives[run.clone()])
                            {
                                let row = &mut rows[neuron.row as usize];
                                // Naming the commonest functions lets their loops vectorise.
                                match neuron.function {
                                    Activation::Relu => {
                                        apply(Activation::Relu, row, derivative, with_derivatives)
                                    }
                                    Activation::Exp => map(
                                        row,
                                        derivative,
                                        #[inline(always)]
                                        |z| [rough_exp(z); 2],
                                    ),
                                    Activation::Reciprocal => map(
                                        row,
                                        derivative,
                                        #[inline(always)]
                                        |z| [1.0 / z, -1.0 / (z * z)],
                                    ),
                                    Activation::Sigmoid => map(row, derivative, sigmoid),
                                    function if function.is_step() => {
                                        let slopes = with_derivatives.then_some(derivative);
                                        surrogate::apply(function, row, slopes)
                                    }
                                    function => apply(function, row, derivative, with_derivatives),
                                }
                            }
                        }
                        Stage::Products(run) => {
                            for product in &plan.products[run.clone()] {
                                let [x, y] = product.factors.map(|row| rows[row as usize]);
                                for k in 0..BATCH {
                                    rows[product.row as usize][k] = x[k] * y[k];
                                }
                            }
                        }
                        Stage::Blocks(..) | Stage::Links(_) => plan.carry(stage, 1, values),
                    }
                }
            },
        );
        if with_derivatives {
            self.adjoints.padded_mut().fill(0.0);
        }
    }

    /// The objective's value at one point.
    #[inline]
    pub fn value(&self, lane: usize, objective: &Objective) -> f64 {
        objective.terms.iter().fold(objective.constant, |sum, &(element, factor)| {
            sum + factor
                * f64::from(self.values.padded()[self.plan.row(element) as usize * BATCH + lane])
        })
    }

    /// Adds `weight` times the objective to the function whose gradient one point will get.
    #[inline]
    pub fn seed(&mut self, lane: usize, objective: &Objective, weight: f64) {
        for &(element, factor) in &objective.terms {
            self.adjoints.lanes_mut()[self.plan.row(element) as usize][lane] +=
                (weight * factor) as f32;
        }
    }

    /// Carries the seeds back to the inputs.
    pub fn backward(&mut self) {
        let Self { plan, gradients, values, adjoints, derivatives, .. } = self;
        plan.network.isa.vectorise(
            #[inline(always)]
            || {
                for stage in &plan.stages {
                    let rows = adjoints.lanes_mut();
                    match stage {
                        Stage::Inlined(_) | Stage::FixedCurved(_) | Stage::FixedProducts(_) => {}
                        Stage::Curved(run) => {
                            for (neuron, derivative) in
                                plan.curved[run.clone()].iter().zip(&derivatives[run.clone()])
                            {
                                for (g, d) in rows[neuron.row as usize].iter_mut().zip(derivative) {
                                    *g *= d;
                                }
                            }
                        }
                        Stage::Products(run) => {
                            for product in &plan.products[run.clone()] {
                                let (own, [x, y]) = (
                                    rows[product.row as usize],
                                    product.factors.map(|row| row as usize),
                                );
                                for (row, other) in
                                    [(x, values.lanes_mut()[y]), (y, values.lanes_mut()[x])]
                                {
                                    for k in 0..BATCH {
                                        rows[row][k] += own[k] * other[k];
                                    }
                                }
                            }
                        }
                        Stage::Blocks(..) | Stage::Links(_) => plan.carry(stage, 0, adjoints),
                    }
                }
                for leaf in &plan.leaves {
                    gradients[leaf.element.index as usize] =
                        adjoints.lanes_mut()[leaf.row as usize];
                }
            },
        );
    }
}

#[inline(always)]
fn apply(function: Activation, row: &mut Lanes, derivative: &mut Lanes, with_derivative: bool) {
    if with_derivative {
        for k in 0..BATCH {
            derivative[k] = function.derivative(row[k].into()) as f32;
        }
    }
    for z in row.iter_mut() {
        *z = function.value((*z).into()) as f32;
    }
}

/// `function` gives the value and the derivative.
#[inline(always)]
fn map(row: &mut Lanes, derivative: &mut Lanes, function: impl Fn(f32) -> [f32; 2]) {
    for k in 0..BATCH {
        [row[k], derivative[k]] = function(row[k]);
    }
}

#[inline(always)]
fn sigmoid(z: f32) -> [f32; 2] {
    let odds = rough_exp(-z);
    let value = 1.0 / (1.0 + odds);
    [value, odds * value * value]
}
