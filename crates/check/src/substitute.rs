//! Substitution, backwards through the cells.

use nnprove_core::{Activation, Interval, Rational};

use crate::bound::{Root, corners, product};
use crate::coefficients::Coefficients;
use crate::curve;
use crate::neuron::Neuron;
use crate::number::{Fixed, Number};
use crate::tape::{Cell, Tape};

/// A constant, and a coefficient for some cells.
#[derive(Clone, Default)]
pub(crate) struct Form {
    pub constant: Rational,
    pub terms: Vec<(usize, Rational)>,
}

/// Which neurons are taken by their range, and not by lines.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// Those that are unstable and have no slopes.
    Slopes,
    /// Those that have slopes too, unless they are firm.
    Flat,
    /// All.
    Ranges,
}

/// A node of the tree, as far as bounds need it.
pub(crate) struct Known<'a> {
    pub tape: &'a Tape,
    pub root: &'a Root,
    pub region: &'a [Interval],
    pub neurons: &'a [Neuron],
}

impl Known<'_> {
    /// Whether `form` is above zero at the node, or else zero and that `suffices`. Rationals decide
    /// what fixed point does not show.
    pub fn is_positive(&self, form: &Form, suffices: bool) -> bool {
        self.shows::<Fixed>(form, suffices)
            || self.shows::<Rational>(form, suffices)
            || (self.root.at(self.tape, self.region, self.neurons)).is_some_and(|root| {
                Known { root: &root, ..*self }.shows::<Rational>(form, suffices)
            })
    }

    fn shows<N: Number>(&self, form: &Form, suffices: bool) -> bool {
        let mut bounds = [Way::Slopes, Way::Flat, Way::Ranges]
            .into_iter()
            .flat_map(|way| self.least::<N>(form, way));
        bounds.any(|least| least > Rational::ZERO || suffices && least.is_zero())
    }

    /// A number at or below `form`. Each cell in turn is replaced by those before it.
    fn least<N: Number>(&self, form: &Form, way: Way) -> Option<Rational> {
        let count = form.terms.iter().map(|term| term.0 + 1).max().unwrap_or(0);
        let (mut coefficients, mut total) = (Coefficients::<N>::zero(count), N::ZERO);
        for (cell, coefficient) in &form.terms {
            coefficients.add(*cell, &N::below(coefficient)?)?;
        }
        while let Some((position, own)) = coefficients.pop() {
            let side = usize::from(own < N::ZERO);
            let slope = |neuron: usize, is_on: bool| match self.neurons[neuron].slopes {
                _ if way == Way::Ranges => 0.0,
                Some(_) if way == Way::Flat && !self.neurons[neuron].is_firm => 0.0,
                slopes => slopes.map_or(f64::from(is_on), |own| own[side]),
            };
            // Passes on a share of the coefficient, and gives the negation of that share.
            let mut pass_on = |cell: usize, slope: f64| {
                let inner = own.times(slope)?;
                coefficients.add(cell, &inner)?;
                inner.negated()
            };
            total = total.plus(&match self.tape.cells[position] {
                Cell::Input => {
                    own.times([self.region[position].lower, self.region[position].upper][side])?
                }
                Cell::Sum { ref terms, .. } => {
                    for &(source, weight) in &self.tape.terms[terms.clone()] {
                        coefficients.add(source as usize, &own.times(weight)?)?;
                    }
                    match N::IS_EXACT.then(|| self.tape.rests.get(&position)).flatten() {
                        Some(rest) => {
                            let times = |factor| N::below(&(own.value() * factor));
                            for (source, weight) in &rest.terms {
                                coefficients.add(*source, &times(weight)?)?;
                            }
                            times(&rest.constant)?
                        }
                        None => own.times(self.root.biases[position][side])?,
                    }
                }
                // Whatever was passed on, what is left over is least at an end or at the kink.
                Cell::Function { function: Activation::Relu, argument, neuron } => {
                    let Interval { lower, upper } = self.neurons[neuron].range.ends;
                    let off = pass_on(argument, slope(neuron, lower >= 0.0))?;
                    let on = own.plus(&off)?;
                    let left_over = |z: f64| if z < 0.0 { off.times(z) } else { on.times(z) };
                    let least = left_over(lower)?.min(left_over(upper)?);
                    if lower < 0.0 && upper > 0.0 { least.min(N::ZERO) } else { least }
                }
                Cell::Function { function, argument, neuron } => {
                    let (range, slope) = (self.neurons[neuron].range, slope(neuron, false));
                    let off = pass_on(argument, slope)?;
                    let left_over = |[z, y]: [f64; 2]| own.times(y)?.plus(&off.times(z)?);
                    match function.is_step() {
                        true => range.corners(function)?.into_iter().map(left_over).min()??,
                        false => own.times(curve::intercept(
                            (neuron, function),
                            range.ends,
                            slope,
                            side,
                        )?)?,
                    }
                }
                // It is linear in each factor, and so least at a corner.
                Cell::Product { factors, neuron } => {
                    let [left, right] =
                        [0, 1].map(|at| pass_on(factors[at].0 as usize, slope(neuron + at, false)));
                    let (left, right) = (left?, right?);
                    let left_over = |[x, y]: [f64; 2]| {
                        own.times(product(x, y)?[side])?
                            .plus(&left.times(x)?)?
                            .plus(&right.times(y)?)
                    };
                    let ranges = factors.map(|own| self.neurons[own.1 as usize].range.ends);
                    corners(ranges).into_iter().map(left_over).min()??
                }
            })?;
        }
        // Constants were rounded down. A coefficient that was is off by a unit, times its cell.
        let rounded = &self.root.read + &self.root.largest * Rational::from(form.terms.len());
        Some(&form.constant + total.value() - N::unit() * rounded)
    }
}
