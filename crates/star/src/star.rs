//! A plain star, and the operations on one.

use nnprove_core::{Activation, Budget, Interval};

use crate::neuron::{NO_SOURCE, Neuron};
use crate::open::add_facets;
use crate::{Form, Occupancy, Predicate, Row, Sum};

/// The values that the coordinates take where the predicate holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Star {
    /// The centre, the generators and the error of each coordinate.
    pub coordinates: Vec<Form>,
    /// The constraints on the variables.
    pub predicate: Predicate,
}

impl Star {
    /// The points of a predicate themselves.
    pub fn of(predicate: Predicate) -> Self {
        let variables = 0..predicate.bounds.len() as u32;
        let coordinates = variables.map(|v| Form::variable(v, &predicate.bounds)).collect();
        Self { coordinates, predicate }
    }

    /// The form of `Σ weight * coordinate + constant`.
    pub fn combine(
        &self,
        weights: impl Iterator<Item = (usize, f64)>,
        constant: f64,
        sum: &mut Sum,
    ) -> Form {
        weights.for_each(|(index, weight)| _ = sum.add(weight, &self.coordinates[index]));
        sum.shift(Interval::point(constant)).finish(&self.predicate.bounds)
    }

    /// Whether it is proved to hold no point. Strict rows count as strict.
    pub fn is_empty(&self) -> bool {
        self.predicate.occupancy(&self.predicate.bounds, &Budget::default()) == Occupancy::Empty
    }

    /// False only if `point` is proved to lie outside.
    pub fn contains(&self, point: &[f64]) -> bool {
        let mut pinned = Self { coordinates: Vec::new(), predicate: self.predicate.clone() };
        for (form, &x) in self.coordinates.iter().zip(point) {
            let distance = form.shifted(Interval::point(-x));
            pinned
                .predicate
                .rows
                .extend([distance.negated(), distance].map(|f| Row::new(f, false)));
        }
        !pinned.is_empty()
    }

    /// The parts in which one coordinate is below zero and is not, with -1 and 1 in its place.
    pub fn step_sign(&self, index: usize) -> Vec<Self> {
        let below = Row::new(self.coordinates[index].clone(), true);
        let estimate = below.form.range(&self.predicate.bounds);
        let is_open = estimate.lower < 0.0 && estimate.upper >= 0.0;
        let sides =
            [(estimate.upper >= 0.0, below.negated(), 1.0), (estimate.lower < 0.0, below, -1.0)];
        let parts = sides.into_iter().rev().filter(|side| side.0).map(|(_, row, level)| {
            let mut part = self.clone();
            part.coordinates[index] = Form::constant(Interval::point(level));
            part.predicate.rows.extend(is_open.then_some(row));
            part
        });
        parts.filter(|part| !part.is_empty()).collect()
    }

    /// One star that holds the parts of [`Self::step_sign`]: their convex hull in the plane of the
    /// coordinate and its sign.
    pub fn relax_sign(&self, index: usize) -> Self {
        let mut parts = self.step_sign(index);
        if parts.len() < 2 {
            return parts.pop().unwrap_or_else(|| self.clone());
        }
        let (mut star, form) = (self.clone(), &self.coordinates[index..=index]);
        let Predicate { bounds, rows } = &mut star.predicate;
        let mut neuron = Neuron::new(NO_SOURCE, Activation::BIPOLAR, form.to_vec());
        neuron.variable = bounds.len() as u32;
        neuron.arguments[0].range = self
            .predicate
            .ranges(form, &Budget::default())
            .flatten()
            .next()
            .unwrap_or(Interval::ALL);
        neuron.relax();
        bounds.push(Interval::new(-1.0, 1.0));
        add_facets(&neuron, bounds, &mut Sum::default(), rows);
        star.coordinates[index] = Form::variable(neuron.variable, bounds);
        star
    }

    /// The memory that it holds, as if it shared none.
    pub fn bytes(&self) -> usize {
        let forms = self.predicate.rows.iter().map(|row| &row.form).chain(&self.coordinates);
        forms.map(Form::bytes).sum::<usize>() + size_of_val(&self.predicate.bounds[..])
    }
}
