//! Intervals, forwards through the cells.

use nnprove_core::{Activation, Interval, Rational, exact};

use crate::neuron::{Neuron, Range};
use crate::number::{Fixed, Number};
use crate::span::Span;
use crate::tape::{Cell, Tape};
use crate::{Checked, curve, real};

/// What holds on the whole box of a case.
#[derive(Clone)]
pub(crate) struct Root {
    /// For each sum, its bias, widened by what the doubt about its weights can amount to.
    pub biases: Vec<[f64; 2]>,
    /// The largest magnitude of a cell, and the sum of those of the cells that the others read.
    pub largest: Rational,
    pub read: Rational,
    /// The cells' ends, if they are in fixed point and the graph has a step.
    ends: Vec<[Fixed; 2]>,
}

/// For each cell, a number at or below it and one at or below its negation.
pub(crate) enum Ends {
    Fixed(Vec<[Fixed; 2]>),
    Exact(Vec<[Rational; 2]>),
}

const FINEST: f64 = 1e-9;

const TOO_LARGE: &str = "a value is undefined, or beyond the range of float64";

impl Ends {
    fn magnitude(&self, cell: usize) -> f64 {
        match self {
            Self::Fixed(all) => -all[cell][0].min(all[cell][1]).float(),
            Self::Exact(all) => -(&all[cell][0]).min(&all[cell][1]).float(),
        }
    }

    pub fn of(&self, cell: usize) -> [Rational; 2] {
        match self {
            Self::Fixed(all) => all[cell].each_ref().map(Fixed::value),
            Self::Exact(all) => all[cell].clone(),
        }
    }
}

impl Root {
    /// With it come the neurons' ranges.
    pub fn of(tape: &Tape, region: &[Interval]) -> Checked<(Self, Vec<Neuron>)> {
        let range = Range::closed(f64::NEG_INFINITY, f64::INFINITY);
        let (mut neurons, mut biases) = (
            vec![Neuron { range, slopes: None, is_firm: false }; tape.arguments.len()],
            Vec::new(),
        );
        let ends =
            Pass { tape, region, neurons: &mut neurons, biases: Biases::Wanted(&mut biases) }
                .run(&[])?;
        let (mut readers, mut has_step) = (vec![0u32; tape.cells.len()], false);
        tape.terms.iter().for_each(|term| readers[term.0 as usize] += 1);
        for cell in &tape.cells {
            if let Cell::Function { function, argument, .. } = cell {
                readers[*argument] += u32::from(curve::knows(*function));
                has_step |= function.is_step();
            }
        }
        let (mut largest, mut read) = (0.0f64, Span::whole(0));
        for (cell, readers) in readers.into_iter().enumerate() {
            largest = largest.max(ends.magnitude(cell));
            read = read
                + Span::of(ends.magnitude(cell)).ok_or(TOO_LARGE)?
                    * Span::of(readers.into()).ok_or(TOO_LARGE)?;
        }
        let (largest, read) = (real(largest)?, -real((-read).lower().ok_or(TOO_LARGE)?)?);
        let ends = if let (Ends::Fixed(all), true) = (ends, has_step) { all } else { Vec::new() };
        Ok((Self { biases, largest, read, ends }, neurons))
    }

    /// Narrows the neurons' ranges by intervals. The cells before `first` may keep the case's ends.
    pub fn refresh(
        &self,
        tape: &Tape,
        region: &[Interval],
        neurons: &mut [Neuron],
        first: usize,
    ) -> Checked<Ends> {
        Pass { tape, region, neurons, biases: Biases::Known(&self.biases) }
            .run(self.ends.get(..first).unwrap_or(&[]))
    }

    /// The same root with the doubt paid at a node's magnitudes, if that differs. Behind a dead
    /// neuron there is none.
    pub fn at(&self, tape: &Tape, region: &[Interval], neurons: &[Neuron]) -> Option<Self> {
        let (neurons, mut biases) = (&mut neurons.to_vec(), Vec::new());
        Pass { tape, region, neurons, biases: Biases::Wanted(&mut biases) }
            .run_in::<Rational>(Vec::new())?;
        (biases != self.biases).then(|| Self { biases, ..self.clone() })
    }
}

/// Encloses the product of two floats.
pub(crate) fn product(x: f64, y: f64) -> Option<[f64; 2]> {
    let own = Span::of(x)? * Span::of(y)?;
    Some([own.lower()?, -(-own).lower()?])
}

/// The four corners of two ranges.
pub(crate) fn corners([x, y]: [Interval; 2]) -> [[f64; 2]; 4] {
    [[x.lower, y.lower], [x.lower, y.upper], [x.upper, y.lower], [x.upper, y.upper]]
}

/// It works with ends as [`Ends`] has them, and with floats as a lower and an upper end.
struct Pass<'a> {
    tape: &'a Tape,
    region: &'a [Interval],
    neurons: &'a mut [Neuron],
    biases: Biases<'a>,
}

enum Biases<'a> {
    Known(&'a [[f64; 2]]),
    /// They are to be worked out, and go here.
    Wanted(&'a mut Vec<[f64; 2]>),
}

impl Pass<'_> {
    fn run(&mut self, known: &[[Fixed; 2]]) -> Checked<Ends> {
        let fixed = self.run_in(known.to_vec()).map(Ends::Fixed);
        fixed.or_else(|| self.run_in(Vec::new()).map(Ends::Exact)).ok_or(TOO_LARGE)
    }

    fn run_in<N: Number>(&mut self, mut ends: Vec<[N; 2]>) -> Option<Vec<[N; 2]>> {
        let one = N::below(&Rational::ONE)?;
        let between = |[lower, upper]: [f64; 2]| Some([one.times(lower)?, one.times(-upper)?]);
        for (position, cell) in self.tape.cells.iter().enumerate().skip(ends.len()) {
            let mut own_bias = [0.0; 2];
            ends.push(match *cell {
                Cell::Input => between([self.region[position].lower, self.region[position].upper])?,
                Cell::Function { function, argument, neuron } => {
                    let range = self.narrow(neuron, &ends[argument])?;
                    let Interval { lower, upper } = range.ends;
                    between(match function {
                        Activation::Relu => [lower.max(0.0), upper.max(0.0)],
                        // There is no point, so anything holds.
                        _ if range.is_empty() => [0.0; 2],
                        _ if function.is_step() => {
                            hull(range.corners(function)?.iter().map(|own| [own[1]; 2]))
                        }
                        _ => {
                            let end =
                                |side| curve::intercept((neuron, function), range.ends, 0.0, side);
                            [end(0)?, end(1)?]
                        }
                    })?
                }
                Cell::Product { factors, .. } => {
                    let [x, y] =
                        factors.map(|(cell, own)| self.narrow(own as usize, &ends[cell as usize]));
                    let [a, b, c, d] = corners([x?.ends, y?.ends]).map(|[x, y]| product(x, y));
                    between(hull([a?, b?, c?, d?].into_iter()))?
                }
                Cell::Sum { ref terms, bias, doubt, larger_of } => {
                    let terms = &self.tape.terms[terms.clone()];
                    own_bias = bias;
                    if let Biases::Known(all) = self.biases {
                        own_bias = all[position];
                    } else if doubt != 0.0 {
                        let least = terms.iter().flat_map(|term| &ends[term.0 as usize]).min()?;
                        let loss = least.times(doubt)?.value();
                        let widened = |end: f64| Some(exact::enclose(&(real(end).ok()? + &loss)).0);
                        own_bias = [widened(bias[0])?, -widened(-bias[1])?];
                    }
                    let mut sums = between(own_bias)?;
                    for &(source, weight) in terms {
                        for (side, sum) in sums.iter_mut().enumerate() {
                            let end = &ends[source as usize][side ^ usize::from(weight < 0.0)];
                            // A binary network has no other weights.
                            let is_unit = weight.abs() == 1.0;
                            *sum = if is_unit {
                                sum.plus(end)?
                            } else {
                                sum.plus(&end.times(weight.abs())?)?
                            };
                        }
                    }
                    if let Some([a, b]) = larger_of.map(|own| own.map(|cell| &ends[cell as usize]))
                    {
                        let [lower, negated_upper] = sums;
                        sums = [
                            lower.max((&a[0]).max(&b[0]).clone()),
                            negated_upper.max((&a[1]).min(&b[1]).clone()),
                        ];
                    }
                    sums
                }
            });
            if let Biases::Wanted(all) = &mut self.biases {
                all.truncate(position);
                all.push(own_bias);
            }
        }
        Some(ends)
    }

    fn narrow<N: Number>(&mut self, neuron: usize, argument: &[N; 2]) -> Option<Range> {
        let [lower, negated_upper] = argument.each_ref().map(N::float);
        // Fixed point is too coarse for a range this near to zero.
        let size = -lower.min(negated_upper);
        if 0.0 < size && size < FINEST && !N::IS_EXACT {
            return None;
        }
        self.neurons[neuron].range.confine(Range::closed(lower, -negated_upper));
        Some(self.neurons[neuron].range)
    }
}

fn hull(all: impl Iterator<Item = [f64; 2]>) -> [f64; 2] {
    all.fold([f64::INFINITY, f64::NEG_INFINITY], |[a, b], [c, d]| [a.min(c), b.max(d)])
}
