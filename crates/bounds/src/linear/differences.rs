//! Bounds on the difference between a neuron and its twin in a similar network.
//!
//! Relaxed apart, two nearly equal neurons each lose their whole gap. So the second is written as
//! the first plus a difference, and only that is relaxed: it is the difference of their arguments
//! times some slope of the function. The first neuron then cancels wherever the networks are compared.

use nnprove_core::{Activation, Interval, Line};

use super::{LayerForms, Relaxed};
use crate::kernels::{Isa, LANES, Rows, Triangle};

/// What makes a column of the basis a difference.
#[derive(Clone, Copy, Debug)]
pub(super) struct Twin {
    /// The twin's position among the relaxed neurons.
    pub relaxed: usize,
    /// Holds the function's slopes between the two arguments.
    pub slopes: Interval,
}

/// The differences of the arguments of one batch of neurons from those of their twins.
#[derive(Debug)]
pub(super) struct Differences {
    pub rows: Rows,
    /// For each lane, the twin's position among the relaxed neurons, if it is one.
    twins: [Option<usize>; LANES],
}

impl Differences {
    pub fn new() -> Self {
        Self { rows: Rows::new(), twins: [None; LANES] }
    }

    /// Substitutes the differences for the first `count` of `indices`.
    pub fn substitute(
        &mut self,
        isa: Isa,
        triangle: &Triangle,
        [layer, twin]: [&LayerForms; 2],
        (indices, count): ([usize; LANES], usize),
    ) {
        let first = twin.first_column - triangle.first;
        self.twins =
            indices.map(|index| Some(first + twin.columns.binary_search(&(index as u32)).ok()?));
        if self.twins[..count].iter().any(Option::is_some) {
            self.rows.load(&layer.forms, indices);
            self.rows.subtract(&twin.forms, indices);
            self.rows.substitute::<2>(isa, triangle, layer.first_column, count);
        }
    }

    /// The difference that can stand for a lane's neuron, if it loses less than the two would apart.
    pub fn instead_of(
        &self,
        lane: usize,
        neuron: &Relaxed,
        relaxed: &[Relaxed],
    ) -> Option<Relaxed> {
        let (position, function) = (self.twins[lane]?, neuron.function?);
        let (twin, slack) = (&relaxed[position], neuron.slack + relaxed[position].slack);
        let slopes = function.slopes(neuron.range.hull(twin.range))?;
        let range = self.rows.range(lane, slack).intersect(neuron.range - twin.range);
        let (gap, apart) = (slopes.width() * range.magnitude(), neuron.gap + twin.gap);
        let twin = Some(Twin { relaxed: position, slopes });
        let is_better = range.is_bounded() && range.lower <= range.upper && gap < apart;
        is_better.then_some(Relaxed { range, gap, slack, twin, ..*neuron })
    }
}

impl Twin {
    /// Lines that enclose `slope * d` for all its slopes and all `d` in `range`. The product lies
    /// between `high d - spread relu(d)` and `low d + spread relu(d)`.
    pub fn lines(self, range: Interval) -> [Line; 2] {
        let (Interval { lower: low, upper: high }, spread) = (self.slopes, self.slopes.width());
        let chord = Activation::Relu.relax(range, None)[1];
        let rounding = 8.0 * f64::EPSILON * self.slopes.magnitude() * range.magnitude();
        let (turn, intercept) = (spread * chord.slope, spread * chord.intercept + 2.0 * rounding);
        [Line { slope: high - turn, intercept: -intercept }, Line { slope: low + turn, intercept }]
    }
}
