//! Tensors that depend on no input, as weights, biases and factors.

use std::sync::Arc;

use nnprove_core::eval::{Enclosure, Exact};
use nnprove_core::{Chains, Graph, Interval, NodeId, Op, Values};

use crate::compound;

/// Factors are folded only within this range, so that none can blow up an earlier underflow.
pub(super) const MOST_GAIN: f64 = 1e20;

/// A computed constant whose relative error is above this is worked out exactly, if it can be.
const TOLERABLE_ERROR: f64 = 1e-13;

/// A constant that is less certain than this would blur all the others of its tensor.
const MOST_ERROR: f64 = 1e-7;
const MOST_FLOAT_ERROR: f64 = 1e-3;

pub(super) struct Constant {
    /// NaN where no relative error describes a value, so that nothing is bounded with it.
    pub values: Arc<Values>,
    /// The relative error of the values.
    pub error: f64,
    /// Set unless the values are exact.
    enclosed: Option<Vec<Interval>>,
}

fn relative_error(range: &Interval) -> f64 {
    if range.lower == range.upper {
        0.0
    } else {
        range.radius_about(range.middle()) / range.middle().abs()
    }
}

fn over_reals(graph: &Graph, id: NodeId) -> Vec<Interval> {
    let enclosed = graph.evaluate(&mut Enclosure, &[], &[id]).tensor(id).to_vec();
    let is_precise = enclosed.iter().all(|range| relative_error(range) <= TOLERABLE_ERROR);
    if is_precise || !graph.is_rational(&[id]) {
        return enclosed;
    }
    graph.evaluate(&mut Exact, &[], &[id]).tensor(id).iter().map(Interval::enclosing).collect()
}

impl Constant {
    /// Its real value, or with `chains` all that the model's floats may make of it.
    pub fn of(graph: &Graph, chains: Option<&Chains>, id: NodeId) -> Self {
        if let Op::Constant(values) = &graph.node(id).op {
            return Self { values: values.clone(), error: 0.0, enclosed: None };
        }
        let (enclosed, most_error) = match chains.map(|chains| chains.enclose(graph, &[], &[id])) {
            None => (over_reals(graph, id), MOST_ERROR),
            Some(Some(ranges)) => (ranges.tensor(id).to_vec(), MOST_FLOAT_ERROR),
            Some(None) => (vec![Interval::ALL; graph.node(id).size()], 0.0),
        };
        let errors = enclosed.iter().map(relative_error).filter(|&error| error <= most_error);
        let error = errors.fold(0.0, f64::max) + f64::EPSILON;
        let value = |range: &Interval| match range.lower == range.upper {
            true => range.lower,
            false if relative_error(range) <= most_error => range.middle(),
            false => f64::NAN,
        };
        let values = Arc::new(Values::F64(enclosed.iter().map(value).collect()));
        Self { values, error, enclosed: Some(enclosed) }
    }

    pub fn interval(&self, index: usize) -> Interval {
        self.enclosed
            .as_ref()
            .map_or_else(|| Interval::point(self.values.get(index)), |all| all[index])
    }

    pub fn intervals(&self) -> Vec<Interval> {
        (0..self.values.count()).map(|index| self.interval(index)).collect()
    }
}

/// Element-wise factors.
pub(super) struct Factors {
    pub rounded: Vec<f64>,
    pub enclosed: Vec<Interval>,
    /// The relative error that multiplying a weight by one of them adds.
    pub error: f64,
}

impl Factors {
    pub fn minus_one(size: usize) -> Self {
        Self { rounded: vec![-1.0; size], enclosed: vec![Interval::point(-1.0); size], error: 0.0 }
    }

    pub fn of(constant: &Constant) -> Self {
        let (rounded, enclosed) = (constant.values.iter().collect(), constant.intervals());
        Self { rounded, enclosed, error: compound(constant.error, f64::EPSILON) }
    }

    pub fn reciprocal_of(constant: &Constant) -> Self {
        let rounded = constant.values.iter().map(|x| 1.0 / x).collect();
        let enclosed = constant.intervals().into_iter().map(|x| Interval::point(1.0) / x).collect();
        let error = constant.error / (1.0 - constant.error);
        Self { rounded, enclosed, error: compound(error, 2.0 * f64::EPSILON) }
    }

    /// The most that they amplify, or infinity if one is too small or too large to be folded.
    pub fn gain(&self) -> f64 {
        let gain = |x: &f64| match x.abs() {
            size if size == 0.0 || size >= 1.0 / MOST_GAIN => size,
            _ => f64::INFINITY,
        };
        self.rounded.iter().map(gain).fold(1.0, f64::max)
    }
}
