//! `reach`: each output's range, and the stars with the unsafe set in a plane.

use std::f64::consts::PI;
use std::time::{Duration, Instant};

use nnprove_core::{Budget, Conjunction, Interval};
use nnprove_star::{Form, Sum};

use super::chart::{Axis, Chart, Mark, SQUARE, brief, legend};
use super::condition::{Condition, Coordinate, hull, is_free};
use super::html::picker;
use super::{Figure, pairs, thinned};
use crate::wording::count;
use crate::{Problem, Reach, Star};

const TITLE: &str = "The stars and the unsafe set";
const MOST_BARS: usize = 100;
const MOST_AXES: usize = 4;
pub(crate) const MOST_STARS: usize = 1500;
const MOST_POLYGONS: usize = 64;
/// A star is drawn between two lines in each of this many directions.
const DIRECTIONS: u32 = 12;
/// No further star is projected after this long, so that the timeout holds.
const TIME: Duration = Duration::from_millis(300);

/// Convex, and in a plane.
type Polygon = Vec<[f64; 2]>;

pub(crate) fn ranges(reach: &Reach) -> Option<Figure> {
    let all: Vec<[f64; 2]> = reach.lower().into_iter().zip(reach.upper()).map(Into::into).collect();
    let shown = all.get(..all.len().clamp(1, MOST_BARS))?;
    let texts = |(output, &[lower, upper]): (usize, &[f64; 2])| {
        [format!("Y_{output}"), format!("{} to {}", brief(lower), brief(upper))]
    };
    let rows: Vec<_> = shown.iter().enumerate().map(texts).collect();
    let mut chart = Chart::of_rows(Axis::over("value", shown.concat()).padded(), &rows);
    shown.iter().enumerate().for_each(|(row, &ends)| chart.bar("proved", row, ends));
    let mut caption = match reach.is_exact() {
        true => "Each output stays within its bar, and comes within rounding error of both ends.",
        false => "Each output stays within its bar, but may not reach its ends.",
    }
    .to_owned()
        + " The numbers beside them are rounded to the nearest.";
    if shown.len() < all.len() {
        caption += &format!(" Only the first {} of {} outputs are shown.", shown.len(), all.len());
    }
    Some(Figure {
        title: "The range of each output",
        body: chart.finish("A bar for each output"),
        caption,
    })
}

/// What a projection needs of a problem and its stars. It does not keep the network alive.
pub(crate) struct Projection {
    /// In random order, so that the first few are a fair sample.
    stars: Vec<Star>,
    found: u64,
    is_complete: bool,
    is_exact: bool,
    inputs: Vec<Interval>,
    outputs: Vec<Interval>,
    condition: Condition,
}

impl Projection {
    /// None unless stars were kept.
    pub fn of(problem: &Problem, reach: &Reach) -> Option<Self> {
        let (inner, sets) =
            (&problem.inner, reach.stars().filter(|own| !own.outputs().is_empty())?);
        let mut stars: Vec<_> = thinned(sets.outputs(), MOST_STARS).cloned().collect();
        fastrand::Rng::with_seed(0).shuffle(&mut stars);
        let condition =
            Condition::of(inner, inner.formula().root.keeping(&|id| !inner.is_about_inputs(id)));
        let outputs = reach.lower().into_iter().zip(reach.upper());
        Some(Self {
            stars,
            found: reach.star_count(),
            is_complete: sets.is_complete(),
            is_exact: sets.is_exact(),
            inputs: hull(inner)?,
            outputs: outputs.map(|(lower, upper)| Interval::new(lower, upper)).collect(),
            condition,
        })
    }

    pub fn missing() -> Figure {
        Figure::missing(TITLE, "this run has no stars")
    }

    pub fn figure(&self) -> Figure {
        let planes = self.planes();
        if planes.is_empty() {
            return Figure::missing(TITLE, "there are no two bounded quantities to draw them over");
        }
        let budget = Budget { deadline: Some(Instant::now() + TIME), ..Budget::default() };
        let (mut shadows, mut drawn) = (vec![Vec::new(); planes.len()], 0);
        while drawn == 0 || drawn < self.stars.len() && budget.check().is_ok() {
            for (&plane, shadows) in planes.iter().zip(&mut shadows) {
                shadows.push(self.shadow(&self.stars[drawn], plane, &budget));
            }
            drawn += 1;
        }
        let view = |(&plane, shadows): (&[Coordinate; 2], &Vec<Polygon>)| {
            (format!("{} and {}", plane[0], plane[1]), self.chart(plane, shadows))
        };
        let mut entries =
            vec![(Mark::Block, "star", "star"), (Mark::Line, "frame dashed", "proved ranges")];
        let mut caption = format!(
            "An outer projection: each polygon holds its star, and may be larger.{}",
            if self.is_exact {
                ""
            } else {
                " The stars themselves may hold more than the network reaches."
            }
        );
        if (drawn as u64) < self.found {
            caption +=
                &format!(" Only {drawn} of {} are drawn.", count(self.found as usize, "star"));
        }
        if !self.is_complete {
            caption += " The search ended early, so stars may be missing.";
        }
        if !self.condition.inequalities.is_empty() {
            entries.push((Mark::Block, "hatched", "may be unsafe"));
            caption += " Within the ranges, no point outside the hatching is unsafe. An overlap with it \
                        is not by itself a violation.";
        }
        let body =
            legend(&entries) + &picker("Plane", planes.iter().zip(&shadows).map(view).collect());
        Figure { title: TITLE, body, caption }
    }

    fn range(&self, coordinate: Coordinate) -> Interval {
        match coordinate {
            Coordinate::Input(position) => self.inputs[position],
            Coordinate::Output(position) => self.outputs[position],
        }
    }

    /// Pairs of outputs, those in the condition first. A lone output is drawn over the inputs.
    fn planes(&self) -> Vec<[Coordinate; 2]> {
        let mut named = Vec::new();
        self.condition.root.for_each_atom(&mut |id| {
            named.extend(
                self.condition
                    .inequalities
                    .get(&id)
                    .iter()
                    .flat_map(|own| &own.terms)
                    .map(|term| term.0),
            );
        });
        let mut outputs = Vec::new();
        for own in named.into_iter().chain((0..self.outputs.len()).map(Coordinate::Output)) {
            let is_drawable = matches!(own, Coordinate::Output(_)) && self.range(own).is_bounded();
            if is_drawable && outputs.len() < MOST_AXES && !outputs.contains(&own) {
                outputs.push(own);
            }
        }
        let [output] = outputs[..] else { return pairs(&outputs) };
        let free = (0..self.inputs.len()).filter(|&input| is_free(self.inputs[input]));
        free.take(MOST_AXES).map(|input| [Coordinate::Input(input), output]).collect()
    }

    fn axis(&self, coordinate: Coordinate) -> Axis {
        let Interval { lower, upper } = self.range(coordinate);
        // A limit nearby is worth the room that it takes.
        let limits = self.condition.inequalities.values().filter_map(|own| match own.terms[..] {
            [(only, factor)] if only == coordinate => Some(-own.constant / factor),
            _ => None,
        });
        let near = 2.0 * lower - upper..=2.0 * upper - lower;
        let values = limits.filter(|limit| near.contains(limit)).chain([lower, upper]);
        Axis::over(&coordinate.to_string(), values).padded()
    }

    /// A polygon around a star, from the safe bounds of LPs.
    fn shadow(&self, star: &Star, plane: [Coordinate; 2], budget: &Budget) -> Polygon {
        let (star, [x, y]) = (&star.0, plane.map(|own| self.range(own)));
        // A star's first variables are the inputs.
        let forms = plane.map(|own| match own {
            Coordinate::Input(input) => Form::variable(input as u32, &star.predicate.bounds),
            Coordinate::Output(output) => star.coordinates[output].clone(),
        });
        let normal = |turn: u32| {
            let (sine, cosine) = (PI * f64::from(turn) / f64::from(DIRECTIONS)).sin_cos();
            [cosine / x.width().max(1e-100), sine / y.width().max(1e-100)]
        };
        let mut sum = Sum::default();
        let along = |turn| {
            let [a, b] = normal(turn);
            sum.add(a, &forms[0]).add(b, &forms[1]).finish(&star.predicate.bounds)
        };
        let sums: Vec<_> = (0..DIRECTIONS).map(along).collect();
        let mut polygon = rectangle([x.lower, x.upper], [y.lower, y.upper]);
        for (turn, range) in (0..).zip(star.predicate.ranges(&sums, budget)) {
            let (Some(range), [a, b]) = (range, normal(turn)) else { return Vec::new() };
            polygon = cut(&cut(&polygon, [a, b], -range.upper), [-a, -b], range.lower);
        }
        polygon
    }

    /// The parts of `polygons` where `condition` can hold, for some values of what is not drawn.
    fn meeting(
        &self,
        condition: &Conjunction,
        plane: [Coordinate; 2],
        mut polygons: Vec<Polygon>,
    ) -> Vec<Polygon> {
        for inequality in
            condition.atoms.iter().filter_map(|id| self.condition.inequalities.get(id))
        {
            let (mut normal, mut least) = ([0.0; 2], inequality.constant);
            for &(coordinate, factor) in &inequality.terms {
                match plane.iter().position(|&own| own == coordinate) {
                    Some(axis) => normal[axis] += factor,
                    None => least += (self.range(coordinate) * Interval::point(factor)).lower,
                }
            }
            polygons.iter_mut().for_each(|polygon| *polygon = cut(polygon, normal, least));
        }
        polygons.retain(|polygon| !polygon.is_empty());
        for choice in &condition.choices {
            let parts =
                choice.iter().flat_map(|branch| self.meeting(branch, plane, polygons.clone()));
            let parts: Vec<_> = parts.take(MOST_POLYGONS + 1).collect();
            // Leaving a choice out only makes the set larger.
            if parts.len() <= MOST_POLYGONS {
                polygons = parts;
            }
        }
        polygons
    }

    fn chart(&self, plane: [Coordinate; 2], shadows: &[Polygon]) -> String {
        let ([x, y], [across, up]) =
            (plane.map(|own| self.axis(own)), plane.map(|own| self.range(own)));
        let whole = rectangle([x.low, x.high], [y.low, y.high]);
        let mut chart = Chart::new(x, y, SQUARE);
        shadows.iter().for_each(|shadow| chart.polygon("star", shadow));
        if !self.condition.inequalities.is_empty() {
            for polygon in self.meeting(&self.condition.root, plane, vec![whole]) {
                chart.polygon("hatched", &polygon);
                chart.polygon("limit", &polygon);
            }
        }
        chart.rectangle("frame dashed", [across.lower, across.upper], [up.lower, up.upper]);
        chart.finish(&format!("The stars over {} and {}", plane[0], plane[1]))
    }
}

fn rectangle([left, right]: [f64; 2], [bottom, top]: [f64; 2]) -> Polygon {
    vec![[left, bottom], [right, bottom], [right, top], [left, top]]
}

/// The part where `normal · point + constant <= 0`. A line that is not finite cuts nothing.
fn cut(polygon: &Polygon, normal: [f64; 2], constant: f64) -> Polygon {
    // The slack keeps rounding from erasing a star that is only a point or a line.
    let excess = |[x, y]: [f64; 2]| {
        let terms = [normal[0] * x, normal[1] * y, constant];
        terms.iter().map(|term| term - 1e-12 * term.abs()).sum::<f64>()
    };
    if !polygon.iter().all(|&corner| excess(corner).is_finite()) {
        return polygon.clone();
    }
    let mut kept = Vec::new();
    for (&from, &to) in polygon.iter().zip(polygon.iter().cycle().skip(1)) {
        let (here, there) = (excess(from), excess(to));
        kept.extend((here <= 0.0).then_some(from));
        if (here <= 0.0) != (there <= 0.0) {
            kept.push(
                [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * here / (here - there)),
            );
        }
    }
    kept
}
