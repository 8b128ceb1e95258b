//! An undecided neuron, and the faces of its convex hull.

use nnprove_core::{Activation, Interval, Line, NodeId, Variable};

use crate::steps::{self, is_level};
use crate::{Form, HUGE, Lost, Origin, Sum};

/// For a neuron that came from no graph.
pub(crate) const NO_SOURCE: Variable = Variable { node: NodeId(u32::MAX), element: 0 };

/// A variable whose value is `function` of the largest argument. With several arguments it is a
/// pooling window, and the function never decreases.
#[derive(Clone, Debug)]
pub(crate) struct Neuron {
    pub variable: u32,
    /// The element of the graph that it came from.
    pub source: Variable,
    pub function: Activation,
    pub arguments: Vec<Argument>,
    /// The steps to which splits have confined the largest argument.
    pub window: Interval,
    pub facets: Vec<Facet>,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub form: Form,
    pub range: Interval,
    /// An interval around zero in which it takes no value, or zero alone. The jump of a Sign may be
    /// moved anywhere in there.
    pub gap: Interval,
}

/// The neuron is at least, or at most, `Σ slope * argument + intercept`.
#[derive(Clone, Debug)]
pub(crate) struct Facet {
    pub is_upper: bool,
    slopes: Vec<(usize, f64)>,
    intercept: Interval,
}

impl Neuron {
    pub fn new(source: Variable, function: Activation, forms: Vec<Form>) -> Self {
        let (range, gap) = (Interval::ALL, Interval::ZERO);
        let arguments = forms.into_iter().map(|form| Argument { form, range, gap });
        let (window, facets) = (Interval::ALL, Vec::new());
        Self { variable: 0, source, function, arguments: arguments.collect(), window, facets }
    }

    /// The window of the largest argument.
    pub fn span(&self) -> Interval {
        let ranges = self.arguments.iter().map(|argument| argument.range);
        let largest = ranges.reduce(|a, b| Interval::new(a.lower.max(b.lower), a.hull(b).upper));
        self.window.intersect(largest.unwrap_or(Interval::ALL))
    }

    /// Drops the arguments that cannot matter, and puts the one that reaches highest first.
    /// Gives the neuron's value if that is now an affine function.
    pub fn decide(&mut self) -> Result<Option<Form>, Lost> {
        let (function, span) = (self.function, self.span());
        let mut ranges = self.arguments.iter().map(|argument| argument.range);
        if span.lower > span.upper || ranges.any(|range| range.lower > range.upper) {
            return Err(Lost::Empty);
        }
        if is_level(function, span) {
            return Ok(Some(Form::constant(function.interval(span))));
        }
        self.arguments.sort_by(|a, b| b.range.upper.total_cmp(&a.range.upper));
        let (floor, mut is_first) = (self.arguments[0].range.lower, true);
        self.arguments.retain(|Argument { range, .. }| {
            let rises =
                range.upper > floor && !is_level(function, Interval::new(floor, range.upper));
            std::mem::take(&mut is_first) || rises
        });
        Ok(match &self.arguments[..] {
            [only] if function == Activation::Relu && floor >= 0.0 => Some(only.form.clone()),
            [only] if !function.is_step() && only.form.terms().is_empty() => {
                Some(Form::constant(function.interval(span)))
            }
            _ => None,
        })
    }

    /// Holds its values, unless they or its arguments are too large.
    pub fn values(&self) -> Result<Interval, Lost> {
        let (span, values) = (self.span(), self.function.interval(self.span()));
        let is_staircase = self.function.is_step() && !matches!(self.function, Activation::Jump(_));
        let fits = self.arguments.iter().all(|argument| argument.range.magnitude() <= HUGE)
            && values.magnitude() <= HUGE
            && !(is_staircase && span.magnitude() > steps::WIDEST);
        if fits { Ok(values) } else { Err(Lost::Overflow) }
    }

    /// Finds the sloped faces. For one argument of a Relu or a Sign, they and the variable's own
    /// bounds are the convex hull of the graph.
    pub fn relax(&mut self) {
        let function = self.function;
        let reals = Interval::new(self.window.lower.next_down(), self.window.upper.next_up());
        let mut facets: Vec<Facet> = Vec::new();
        let mut add = |is_upper, slopes: Vec<(usize, f64)>, intercept: Interval| {
            let is_new = !facets.iter().any(|old| old.is_upper == is_upper && old.slopes == slopes);
            if is_new && intercept.is_bounded() && slopes.iter().any(|slope| slope.1 != 0.0) {
                facets.push(Facet { is_upper, slopes, intercept });
            }
        };
        // A line on one side of an argument's graph, with the jump at the far end of the gap.
        let line = |argument: &Argument, is_upper: bool, near: fn(Interval) -> f64| {
            let shift =
                Interval::point(if is_upper { argument.gap.upper } else { argument.gap.lower });
            let is_alone = self.arguments.len() == 1;
            let range =
                argument.range.intersect(if is_alone { reals } else { Interval::ALL }) - shift;
            let Line { slope, intercept } =
                function.relax(range, Some(near(range)))[usize::from(is_upper)];
            (slope, Interval::point(intercept) - Interval::point(slope) * shift)
        };
        if let [only] = &self.arguments[..] {
            for near in
                [|range: Interval| range.lower, Interval::middle, |range: Interval| range.upper]
            {
                for is_upper in [false, true] {
                    let (slope, intercept) = line(only, is_upper, near);
                    add(is_upper, vec![(0, slope)], intercept);
                }
            }
        } else {
            // The window's value is the largest of its arguments' own values. So it is at least
            // each of them, and at most the least possible one plus all that they rise above it.
            let all = self.arguments.iter().map(|argument| argument.range).reduce(Interval::hull);
            let floor = Interval::point(function.interval(all.unwrap_or(Interval::ALL)).lower);
            let (mut slopes, mut total) = (Vec::new(), floor);
            for (index, argument) in self.arguments.iter().enumerate() {
                let (slope, intercept) = line(argument, false, |range| range.upper);
                add(false, vec![(index, slope)], intercept);
                let (slope, intercept) = line(argument, true, |range| range.lower);
                slopes.push((index, slope));
                total = total + intercept - floor;
            }
            add(true, slopes, total);
        }
        self.facets = facets;
    }

    /// Adds `weight` times a facet's side to `sum`.
    pub fn add_facet(&self, facet: &Facet, weight: f64, sum: &mut Sum) {
        let weight = Interval::point(weight);
        for &(index, slope) in &facet.slopes {
            sum.add_about(weight * Interval::point(slope), &self.arguments[index].form);
        }
        sum.shift(weight * facet.intercept);
    }

    /// Adds to `sum` something at or below `weight` times the neuron, whose values are `values`.
    /// Gives the facet, if it took one.
    pub fn add_below(&self, weight: f64, values: Interval, sum: &mut Sum) -> Option<&Facet> {
        let (sign, flat) = if weight > 0.0 { (1.0, values.lower) } else { (-1.0, values.upper) };
        // The face that is closest at the middle of the arguments leaves the least area.
        let (mut best, mut height) = (None, sign * flat);
        for facet in self.facets.iter().filter(|facet| facet.is_upper == (weight < 0.0)) {
            let terms = facet.slopes.iter().map(|s| s.1 * self.arguments[s.0].range.middle());
            let own = sign * (terms.sum::<f64>() + facet.intercept.lower);
            if own > height {
                (best, height) = (Some(facet), own);
            }
        }
        match best {
            Some(facet) => self.add_facet(facet, weight, sum),
            None => _ = sum.shift(Interval::point(weight) * Interval::point(flat)),
        }
        best
    }

    /// What a facet of one argument says.
    pub fn origin(&self, facet: &Facet) -> Origin {
        Origin::Line { neuron: self.source, slope: facet.slopes[0].1, is_upper: facet.is_upper }
    }

    /// The position of the largest argument at a point, and roughly its value.
    pub fn leader_at(&self, point: &[f64]) -> (usize, f64) {
        let values = self.arguments.iter().map(|argument| argument.form.at(point)).enumerate();
        values.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    /// How far its variable is, at a point, from the values that a step may take.
    pub fn distance_to(&self, point: &[f64]) -> f64 {
        let (values, y) = (self.function.interval(self.span()), point[self.variable as usize]);
        if self.function.is_step() {
            (values.lower - y).max(y - values.upper).max(0.0)
        } else {
            0.0
        }
    }

    /// Whether it takes no value between the ends of its range.
    pub fn is_two_valued(&self) -> bool {
        matches!(self.function, Activation::Jump([a, b, c]) if a == b || b == c || a == c)
    }

    /// Whether its arguments mention no variable from `count` on.
    pub fn is_within(&self, count: usize) -> bool {
        self.arguments.iter().all(|argument| argument.form.is_within(count))
    }
}
