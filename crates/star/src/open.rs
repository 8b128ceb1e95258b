//! A star that has passed through a network, with one variable for each neuron it left undecided.

use std::sync::Arc;

use nnprove_core::Interval;

use crate::condition::{Judged, implied_row};
use crate::neuron::Neuron;
use crate::{Condition, Form, Predicate, Row, Star, Sum, TINY};

/// The inputs of a box that satisfy a condition, and the outputs that they give.
///
/// Decided neurons have vanished into the forms, so a search never returns to the network, and each
/// step down its tree has less to do.
#[derive(Clone, Debug, Default)]
pub struct OpenStar {
    /// The first variables are the network's inputs.
    pub(crate) inputs: usize,
    /// By variable. A neuron keeps its number as others are decided.
    pub(crate) bounds: Vec<Interval>,
    /// Each reads only earlier variables.
    pub(crate) neurons: Vec<Neuron>,
    /// Inputs that an LP found in the star. They save LPs, and prove nothing.
    pub(crate) points: Vec<Arc<[f64]>>,
    /// What the inputs must satisfy.
    pub condition: Condition,
    /// The coordinates.
    pub outputs: Vec<Form>,
}

impl OpenStar {
    /// The number of undecided neurons.
    pub fn undecided(&self) -> usize {
        self.neurons.len()
    }

    /// Whether it has nothing left to split, so that it is one exact star.
    pub fn is_exact(&self) -> bool {
        self.neurons.is_empty() && self.condition.choices.is_empty()
    }

    /// The box of all its variables.
    pub fn bounds(&self) -> &[Interval] {
        &self.bounds
    }

    /// The same neurons under another condition and with other outputs.
    pub fn with(&self, condition: Condition, outputs: Vec<Form>) -> Self {
        let (bounds, neurons) = (self.bounds.clone(), self.neurons.clone());
        let mut star = Self { bounds, neurons, condition, outputs, points: Vec::new(), ..*self };
        star.drop_unread();
        star
    }

    /// Whether estimated ranges alone show that a condition fails throughout the star.
    pub fn rules_out(&self, condition: &Condition) -> bool {
        let may_hold = |row: &Row| row.admits(row.form.range(&self.bounds).lower);
        let mut judge = |row: &Row| if may_hold(row) { Judged::True } else { Judged::False };
        condition.reduced(&mut judge).is_none()
    }

    /// Roughly the values of all variables at an input.
    pub fn values_at(&self, inputs: &[f64]) -> Vec<f64> {
        let mut point = inputs[..self.inputs].to_vec();
        point.resize(self.bounds.len(), 0.0);
        for neuron in &self.neurons {
            point[neuron.variable as usize] = neuron.function.value(neuron.leader_at(&point).1);
        }
        point
    }

    /// The condition's own rows, one row for each choice, and then each neuron's facets in order.
    pub fn predicate(&self) -> Predicate {
        let (mut rows, mut sum) = (self.condition.rows.clone(), Sum::default());
        let choices = self.condition.choices.iter();
        rows.extend(choices.filter_map(|choice| implied_row(choice, &self.bounds, &mut sum)));
        self.neurons
            .iter()
            .for_each(|neuron| add_facets(neuron, &self.bounds, &mut sum, &mut rows));
        Predicate { bounds: self.bounds.clone(), rows }
    }

    /// One star that holds all its outputs. Its variables are the inputs and the undecided neurons.
    pub fn to_star(&self) -> Star {
        let kept = (0..self.inputs as u32).chain(self.neurons.iter().map(|neuron| neuron.variable));
        let kept: Vec<u32> = kept.collect();
        let bounds: Vec<_> = kept.iter().map(|&variable| self.bounds[variable as usize]).collect();
        let renumber = |form: &Form| {
            if form.is_within(self.inputs) {
                return form.clone();
            }
            let position = |variable| kept.partition_point(|&other| other < variable) as u32;
            let terms: Vec<_> = form.terms().iter().map(|t| (position(t.0), t.1)).collect();
            Form::new(&terms, form.offset, &bounds)
        };
        let rows = self.predicate().rows.into_iter();
        let rows = rows.map(|row| Row::new(renumber(&row.form), row.is_strict)).collect();
        let coordinates = self.outputs.iter().map(renumber).collect();
        Star { coordinates, predicate: Predicate { bounds, rows } }
    }

    /// An interval around zero that a form skips, if it only counts two-valued neurons.
    pub(crate) fn gap(&self, form: &Form) -> Option<Interval> {
        let (mut least, mut stride) = (form.offset, None::<Interval>);
        for &(variable, factor) in form.terms() {
            let at = self.neurons.binary_search_by_key(&variable, |neuron| neuron.variable).ok()?;
            self.neurons[at].is_two_valued().then_some(())?;
            let Interval { lower, upper } = self.bounds[variable as usize];
            let ends = if factor > 0.0 { [lower, upper] } else { [upper, lower] };
            let [low, high] = ends.map(|end| Interval::point(factor) * Interval::point(end));
            (least, stride) = (least + low, Some(stride.unwrap_or(high - low).hull(high - low)));
        }
        let stride = stride.filter(|stride| stride.lower > 0.0)?;
        let count =
            Some((-least.middle() / stride.middle()).floor()).filter(|n| (0.0..1e9).contains(n))?;
        let [below, above] = [count, count + 1.0].map(|n| least + Interval::point(n) * stride);
        // The margin keeps later rounding errors from closing the gap.
        let gap = Interval::new(0.999_999 * below.upper, 0.999_999 * above.lower);
        (gap.lower < -TINY && gap.upper > TINY).then_some(gap)
    }

    /// Forgets the neurons that nothing reads any more.
    pub(crate) fn drop_unread(&mut self) {
        let mut is_read = vec![false; self.bounds.len()];
        let mark = |form: &Form, is_read: &mut [bool]| {
            let neurons = form.terms().iter().rev().take_while(|t| t.0 as usize >= self.inputs);
            neurons.for_each(|term| is_read[term.0 as usize] = true);
        };
        self.outputs.iter().for_each(|form| mark(form, &mut is_read));
        self.condition.for_each_row(&mut |row| mark(&row.form, &mut is_read));
        for neuron in self.neurons.iter().rev() {
            if is_read[neuron.variable as usize] {
                neuron.arguments.iter().for_each(|argument| mark(&argument.form, &mut is_read));
            }
        }
        self.neurons.retain(|neuron| is_read[neuron.variable as usize]);
    }

    /// The memory that it holds, as if it shared none.
    pub fn bytes(&self) -> usize {
        let arguments = self.neurons.iter().flat_map(|neuron| &neuron.arguments);
        let mut bytes: usize =
            arguments.map(|a| &a.form).chain(&self.outputs).map(Form::bytes).sum();
        self.condition.for_each_row(&mut |row| bytes += row.form.bytes());
        bytes + size_of_val(&self.bounds[..]) + 4 * size_of_val(&self.neurons[..])
    }
}

/// Adds one row for each facet of a neuron.
pub(crate) fn add_facets(neuron: &Neuron, bounds: &[Interval], sum: &mut Sum, rows: &mut Vec<Row>) {
    for facet in &neuron.facets {
        let sign = if facet.is_upper { -1.0 } else { 1.0 };
        neuron.add_facet(facet, sign, sum);
        sum.add(-sign, &Form::variable(neuron.variable, bounds));
        rows.push(Row { origin: neuron.origin(facet), ..Row::new(sum.finish(bounds), false) });
    }
}
