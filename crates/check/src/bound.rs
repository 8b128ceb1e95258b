//! The two ways to bound cells on a box: intervals forwards, and substitution backwards.

use nnprove_core::{Interval, Rational, exact};

use crate::number::{Fixed, Number};
use crate::tape::{Cell, Tape};
use crate::{Checked, real};

/// What holds on the whole box of a case.
pub(crate) struct Root {
    /// For each sum, its bias, widened by what the doubt about its weights can amount to.
    biases: Vec<[f64; 2]>,
    /// The largest magnitude of a cell, and the sum of those of the cells that the terms read.
    largest: Rational,
    read: Rational,
}

/// What a node knows of a neuron.
#[derive(Clone, Copy)]
pub(crate) struct Neuron {
    /// Holds its argument.
    pub range: Interval,
    pub slopes: Option<[f64; 2]>,
}

/// A constant, and a coefficient for some cells.
#[derive(Clone, Default)]
pub(crate) struct Form {
    pub constant: Rational,
    pub terms: Vec<(usize, Rational)>,
}

const FINEST: f64 = 1e-9;

const TOO_LARGE: &str = "a value is beyond the range of float64";

impl Root {
    /// With it come the neurons' ranges.
    pub fn of(tape: &Tape, region: &[Interval]) -> Checked<(Self, Vec<Neuron>)> {
        let mut neurons = vec![Neuron { range: Interval::ALL, slopes: None }; tape.arguments.len()];
        let (ends, biases) = intervals(tape, None, region, &mut neurons)?;
        let mut readers = vec![0u32; ends.len()];
        tape.terms.iter().for_each(|term| readers[term.0 as usize] += 1);
        let (mut largest, mut read) = (Rational::ZERO, Rational::ZERO);
        for ([lower, negated_upper], readers) in ends.iter().zip(readers) {
            let magnitude = -lower.min(negated_upper);
            read += &magnitude * Rational::from(readers);
            largest = largest.max(magnitude);
        }
        Ok((Self { biases, largest, read }, neurons))
    }
}

/// Narrows the neurons' ranges by intervals.
pub(crate) fn refresh(
    tape: &Tape,
    root: &Root,
    region: &[Interval],
    neurons: &mut [Neuron],
) -> Checked {
    intervals(tape, Some(root), region, neurons).map(drop)
}

/// For each cell, a number at or below it and one at or below its negation. Then the biases.
type Intervals = (Vec<[Rational; 2]>, Vec<[f64; 2]>);

fn intervals(
    tape: &Tape,
    root: Option<&Root>,
    region: &[Interval],
    neurons: &mut [Neuron],
) -> Checked<Intervals> {
    let found = intervals_in::<Fixed>(tape, root, region, neurons);
    found.or_else(|| intervals_in::<Rational>(tape, root, region, neurons)).ok_or(TOO_LARGE)
}

fn intervals_in<N: Number>(
    tape: &Tape,
    root: Option<&Root>,
    region: &[Interval],
    neurons: &mut [Neuron],
) -> Option<Intervals> {
    let (one, mut ends, mut biases) = (N::below(&Rational::ONE)?, Vec::<[N; 2]>::new(), Vec::new());
    for (position, cell) in tape.cells.iter().enumerate() {
        let mut own_bias = [0.0; 2];
        ends.push(match cell {
            Cell::Input => {
                [one.times(region[position].lower)?, one.times(-region[position].upper)?]
            }
            Cell::Relu { argument, neuron } => {
                let [lower, negated_upper] =
                    ends[*argument].each_ref().map(|end| exact::enclose(&end.value()).0);
                // Fixed point is too coarse for a range this near to zero.
                let size = -lower.min(negated_upper);
                if 0.0 < size && size < FINEST && !N::unit().is_zero() {
                    return None;
                }
                let range = &mut neurons[*neuron].range;
                *range = range.intersect(Interval::new(lower, -negated_upper));
                [one.times(range.lower.max(0.0))?, one.times(-range.upper.max(0.0))?]
            }
            Cell::Sum { terms, bias, doubt } => {
                let terms = &tape.terms[terms.clone()];
                own_bias = root.map_or(*bias, |root| root.biases[position]);
                if *doubt != 0.0 && root.is_none() {
                    let least = terms.iter().flat_map(|term| &ends[term.0 as usize]).min()?;
                    let loss = least.times(*doubt)?.value();
                    let widened = |end: f64| Some(exact::enclose(&(real(end).ok()? + &loss)).0);
                    own_bias = [widened(bias[0])?, -widened(-bias[1])?];
                }
                let mut sums = [one.times(own_bias[0])?, one.times(-own_bias[1])?];
                for &(source, weight) in terms {
                    for (side, sum) in sums.iter_mut().enumerate() {
                        let end = &ends[source as usize][side ^ usize::from(weight < 0.0)];
                        *sum = sum.plus(&end.times(weight.abs())?)?;
                    }
                }
                sums
            }
        });
        biases.push(own_bias);
    }
    // Only a root needs them.
    ends.truncate(if root.is_some() { 0 } else { ends.len() });
    Some((ends.iter().map(|own| own.each_ref().map(N::value)).collect(), biases))
}

/// Which neurons are taken by their range, and not by lines.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    /// Those that are unstable and have no slopes.
    Slopes,
    /// Those that have slopes too.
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
    /// Whether `form` is at least zero at the node. Rationals decide what fixed point does not show.
    pub fn is_non_negative(&self, form: &Form) -> bool {
        self.shows::<Fixed>(form)
            || self.shows::<Rational>(form)
            || self
                .own_root()
                .is_some_and(|root| Known { root: &root, ..*self }.shows::<Rational>(form))
    }

    fn shows<N: Number>(&self, form: &Form) -> bool {
        let holds = |way| self.least::<N>(form, way).is_some_and(|least| least >= Rational::ZERO);
        [Way::Slopes, Way::Flat, Way::Ranges].into_iter().any(holds)
    }

    /// The root, with the doubt paid at this node's magnitudes. Behind a dead neuron there is none.
    fn own_root(&self) -> Option<Root> {
        let Self { tape, root, region, neurons } = *self;
        let (_, biases) = intervals_in::<Rational>(tape, None, region, &mut neurons.to_vec())?;
        (biases != root.biases).then(|| Root {
            biases,
            largest: root.largest.clone(),
            read: root.read.clone(),
        })
    }

    /// A number at or below `form`. Each cell in turn is replaced by those before it.
    fn least<N: Number>(&self, form: &Form, way: Way) -> Option<Rational> {
        let count = form.terms.iter().map(|term| term.0 + 1).max().unwrap_or(0);
        let (mut coefficients, mut total) = (vec![N::ZERO; count], N::ZERO);
        for (cell, coefficient) in &form.terms {
            coefficients[*cell] = coefficients[*cell].plus(&N::below(coefficient)?)?;
        }
        while let Some(own) = coefficients.pop() {
            if own == N::ZERO {
                continue;
            }
            let (position, side) = (coefficients.len(), usize::from(own < N::ZERO));
            total = total.plus(&match &self.tape.cells[position] {
                Cell::Input => {
                    own.times([self.region[position].lower, self.region[position].upper][side])?
                }
                Cell::Sum { terms, .. } => {
                    for &(source, weight) in &self.tape.terms[terms.clone()] {
                        let sum = &mut coefficients[source as usize];
                        *sum = sum.plus(&own.times(weight)?)?;
                    }
                    own.times(self.root.biases[position][side])?
                }
                Cell::Relu { argument, neuron } => {
                    let Neuron { range: Interval { lower, upper }, slopes } = self.neurons[*neuron];
                    let inner = match slopes {
                        _ if way == Way::Ranges => N::ZERO,
                        Some(_) if way == Way::Flat => N::ZERO,
                        Some(slopes) => own.times(slopes[side])?,
                        None if lower >= 0.0 => own.clone(),
                        None => N::ZERO,
                    };
                    coefficients[*argument] = coefficients[*argument].plus(&inner)?;
                    // Whatever `inner` is, `own relu(z) - inner z` is least at an end or at the kink.
                    let (off, on) = (inner.negated()?, own.plus(&inner.negated()?)?);
                    let left_over = |z: f64| if z < 0.0 { off.times(z) } else { on.times(z) };
                    let least = left_over(lower)?.min(left_over(upper)?);
                    if lower < 0.0 && upper > 0.0 { least.min(N::ZERO) } else { least }
                }
            })?;
        }
        // Constants were rounded down. A coefficient that was is off by a unit, times its cell.
        let rounded = &self.root.read + &self.root.largest * Rational::from(form.terms.len());
        Some(&form.constant + total.value() - N::unit() * rounded)
    }
}
