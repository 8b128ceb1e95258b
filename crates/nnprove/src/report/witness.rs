//! `verify`, `radius` and `bound`: the centre, the witness, and the outputs against the limit.

use nnprove_core::eval::Native;
use nnprove_core::{AtomId, Conjunction, Graph, Interval, Rational};

use super::Figure;
use super::chart::{Axis, Chart, Mark, brief, legend};
use super::condition::{Coordinate, Inequality, Ports};
use super::raster::{BLUE, Canvas, VERMILION, WHITE, blend};
use crate::binary::{replayed_problem, rivals, row_length};
use crate::robustness::InputShape;
use crate::wording::{self, count};
use crate::{Answer, BinaryRegion, Center, Network, Problem, Witness};

/// More inputs than this make an image.
const MOST_LISTED: usize = 20;
const MOST_COMPARISONS: usize = 12;
/// A network with more operations is not evaluated at the centre, so that the timeout holds.
const MOST_OPERATIONS: usize = 50_000_000;

struct Point {
    inputs: Vec<f64>,
    /// Empty if they are not known.
    outputs: Vec<f64>,
}

impl Point {
    fn evaluated(graph: &Graph, inputs: Vec<f64>) -> Self {
        if graph.operation_count() > MOST_OPERATIONS {
            return Self { inputs, outputs: Vec::new() };
        }
        let typed: Vec<_> = graph.input_types().zip(&inputs).map(|(of, &x)| of.round(x)).collect();
        let nodes: Vec<_> = graph.outputs().iter().map(|port| port.node).collect();
        let values = graph.evaluate(&mut Native::Documented, &typed, &nodes);
        Self { inputs, outputs: graph.elements(graph.outputs()).map(|y| *values.get(y)).collect() }
    }

    fn value(&self, coordinate: Coordinate) -> f64 {
        match coordinate {
            Coordinate::Input(position) => self.inputs[position],
            Coordinate::Output(position) => self.outputs.get(position).copied().unwrap_or(f64::NAN),
        }
    }
}

/// What the figures need of a problem. It does not keep the network alive.
pub(crate) struct Scene {
    centre_name: &'static str,
    centre: Point,
    witness: Option<Point>,
    /// The box that holds both.
    sides: Vec<Interval>,
    /// For each input, the scale and the shift that give the units of the centre's file.
    units: Option<Vec<[f64; 2]>>,
    canvas: Option<Canvas>,
    /// With their texts, the nearest to holding first. One more than are shown, if there are more.
    comparisons: Vec<(String, Inequality)>,
}

impl Scene {
    /// None if the region is empty.
    pub fn of(problem: &Problem, witness: Option<&Witness>) -> Option<Self> {
        match &problem.origin.center {
            Some(center) => Self::around(center, &problem.inner, witness),
            None => Self::new(&problem.inner, None, witness),
        }
    }

    /// In the ball that reaches as far as the witness.
    pub fn of_radius(center: &Center, witness: Option<&Witness>) -> Option<Self> {
        let reach = witness.map(|own| center.distance_to(&own.replayed.real_inputs()));
        let reach = reach.unwrap_or(Rational::ZERO);
        Self::around(center, &center.problem(|_| &reach).inner, witness)
    }

    pub fn of_binary(network: &Network, region: &BinaryRegion, answer: &Answer) -> Option<Self> {
        let class = |key: &str| Some(answer.ball.as_ref()?.json[key].as_u64()? as usize);
        let (label, classes) = (class("label")?, crate::binary::find_scores(network).ok()?.1);
        let rivals = rivals(label, classes, class("target")).ok()?;
        let problem = replayed_problem(network, region, label, &rivals).ok()?;
        let centre = region.coding.decode(&region.inner.centre);
        let canvas = Some(Canvas::in_rows(centre.len(), row_length(network)));
        Some(Self { canvas, ..Self::new(&problem, Some(centre), answer.witness())? })
    }

    fn around(
        center: &Center,
        problem: &nnprove_core::Problem,
        witness: Option<&Witness>,
    ) -> Option<Self> {
        let scene = Self::new(problem, Some(center.received()), witness)?;
        Some(Self { units: center.units(), canvas: canvas_for(center.shape()), ..scene })
    }

    fn new(
        problem: &nnprove_core::Problem,
        centre: Option<Vec<f64>>,
        witness: Option<&Witness>,
    ) -> Option<Self> {
        let (graph, formula) = (problem.graph(), problem.formula());
        let witness = witness
            .map(|own| Point { inputs: own.inputs().to_vec(), outputs: own.outputs().to_vec() });
        let distance = |sides: &[Interval]| {
            let pairs = witness.iter().flat_map(|own| &own.inputs).zip(sides);
            pairs.map(|(x, side)| (side.lower - x).max(x - side.upper)).fold(0.0, f64::max)
        };
        let boxes = problem.cases().iter().map(|case| &case.region);
        let sides = boxes.min_by(|a, b| distance(a).total_cmp(&distance(b)))?.clone();
        let middle = |side: &Interval| match side.is_bounded() {
            true => side.middle(),
            false => side.lower.max(side.upper.min(0.0)),
        };
        let centre_name = if centre.is_some() { "centre" } else { "middle of the box" };
        let centre =
            Point::evaluated(graph, centre.unwrap_or_else(|| sides.iter().map(middle).collect()));

        let (ports, point) = (Ports::of(graph), witness.as_ref().unwrap_or(&centre));
        let excess = |id| {
            let own = ports.inequality(formula.atom(id));
            own.map_or(f64::NAN, |own| own.sum(|at| point.value(at)) + own.constant)
        };
        let mut nearest = Vec::new();
        gather_nearest(problem, &formula.root, &excess, &mut nearest);
        let described = |id| {
            let (atom, name) =
                (formula.atom(id), |v| ports.coordinate(v).map(|own| own.to_string()));
            let inequality = ports.inequality(atom)?;
            Some((wording::comparison(atom, |v| name(v).unwrap_or_default()), inequality))
        };
        let comparisons = nearest.into_iter().filter_map(described).collect();
        let canvas = canvas_for(&InputShape::new(graph, None));
        Some(Self { centre_name, centre, witness, sides, units: None, canvas, comparisons })
    }

    pub fn figures(&self) -> Vec<Figure> {
        let inputs = self.canvas.map_or_else(|| self.listed_inputs(), |canvas| self.images(canvas));
        [inputs].into_iter().chain(self.limits()).collect()
    }

    fn title(&self) -> &'static str {
        if self.witness.is_some() { "The witness" } else { "The region" }
    }

    fn shown(&self, input: usize, value: f64) -> f64 {
        self.units.as_ref().map_or(value, |units| value * units[input][0] + units[input][1])
    }

    fn shown_inputs(&self, point: &Point) -> Vec<f64> {
        point.inputs.iter().enumerate().map(|(input, &value)| self.shown(input, value)).collect()
    }

    fn units_sentence(&self) -> &'static str {
        if self.units.is_some() { " Values are in the units of the centre's file." } else { "" }
    }

    /// The marks of both points, at the place that `across` gives for each row.
    fn mark_points(&self, chart: &mut Chart, rows: usize, across: impl Fn(usize, &Point) -> f64) {
        let places = |point| Vec::from_iter((0..rows).map(|row| [across(row, point), row as f64]));
        chart.marks(Mark::Circle, "hollow", 5.0, &places(&self.centre));
        self.witness
            .iter()
            .for_each(|own| chart.marks(Mark::Diamond, "witness", 6.5, &places(own)));
    }

    fn legend_entries(&self) -> Vec<(Mark, &str, &str)> {
        let witness = self.witness.iter().map(|_| (Mark::Diamond, "witness", "witness"));
        [(Mark::Circle, "hollow", self.centre_name)].into_iter().chain(witness).collect()
    }

    fn listed_inputs(&self) -> Figure {
        let texts = |(input, side): (usize, &Interval)| {
            let [lower, upper] = [side.lower, side.upper].map(|end| brief(self.shown(input, end)));
            let centre = self.shown(input, self.centre.inputs[input]);
            let value = self.witness.as_ref().map(|own| self.shown(input, own.inputs[input]));
            let text = value.map_or(brief(centre), |value| {
                let sign = if value < centre { '-' } else { '+' };
                format!("{} ({sign}{})", brief(value), brief((value - centre).abs()))
            });
            [format!("X_{input}: {lower} to {upper}"), text]
        };
        let rows: Vec<_> = self.sides.iter().enumerate().map(texts).collect();
        let axis = Axis::over("place in the input's range, in %", [0.0, 100.0]).padded();
        let mut chart = Chart::of_rows(axis, &rows);
        (0..rows.len()).for_each(|row| chart.bar("band", row, [0.0, 100.0]));
        self.mark_points(&mut chart, rows.len(), |input, point| {
            let ends = [self.sides[input].lower, self.sides[input].upper, point.inputs[input]];
            100.0 * Axis::over("", ends).share(point.inputs[input])
        });
        let numbers = match self.witness {
            Some(_) => format!("the witness, and its difference from the {}", self.centre_name),
            None => format!("the {}", self.centre_name),
        };
        Figure {
            title: self.title(),
            body: legend(&self.legend_entries()) + &chart.finish("Each input within its range"),
            caption: format!("On the right, rounded: {numbers}.{}", self.units_sentence()),
        }
    }

    fn images(&self, canvas: Canvas) -> Figure {
        let centre = self.shown_inputs(&self.centre);
        let witness = self.witness.as_ref().map(|own| self.shown_inputs(own));
        let shades = Axis::over("", centre.iter().chain(witness.iter().flatten()).copied());
        let tile = |title: &str, values: &[f64]| {
            canvas.tile(title, |inputs| {
                let [red, green, blue] =
                    inputs.map(|at| (255.0 * shades.share(values[at])).round() as u8);
                [red, green, blue, 255]
            })
        };
        let mut body = tile(self.centre_name, &centre);
        let mut caption =
            format!("Black is {}, and white is {}.", brief(shades.low), brief(shades.high));
        if let Some(witness) = witness {
            let changes: Vec<_> = witness.iter().zip(&centre).map(|(new, old)| new - old).collect();
            let largest = changes.iter().fold(0.0, |largest, change| change.abs().max(largest));
            body += &tile("witness", &witness);
            body += &canvas.tile("difference", |inputs| {
                let change = inputs
                    .map(|at| changes[at])
                    .into_iter()
                    .max_by(|a, b| a.abs().total_cmp(&b.abs()));
                match change.unwrap_or(0.0) {
                    0.0 => WHITE,
                    change => blend(
                        WHITE,
                        if change > 0.0 { VERMILION } else { BLUE },
                        change.abs() / largest,
                    ),
                }
            });
            caption += &format!(
                " In the difference, orange is a rise and blue a fall{}; full colour is {}.",
                if canvas.has_colour() { " of the channel that moves most" } else { "" },
                brief(largest)
            );
        }
        Figure {
            title: self.title(),
            body,
            caption: caption + self.units_sentence() + &canvas.caveats(),
        }
    }

    fn limits(&self) -> Option<Figure> {
        let point = self.witness.as_ref().unwrap_or(&self.centre);
        let shown = &self.comparisons[..self.comparisons.len().min(MOST_COMPARISONS)];
        if shown.is_empty() || point.outputs.is_empty() {
            return None;
        }
        // Lone outputs are drawn as they are. Anything else is drawn by its distance from the limit.
        let is_lone = |own: &Inequality| matches!(own.terms[..], [(_, factor)] if factor != 0.0);
        let are_lone = shown.iter().all(|own| is_lone(&own.1));
        let scale = |own: &Inequality| if are_lone { own.terms[0].1 } else { 1.0 };
        let limit =
            |row: usize| if are_lone { -shown[row].1.constant / scale(&shown[row].1) } else { 0.0 };
        let value = |row: usize, at: &Point| {
            let (own, sum) = (&shown[row].1, shown[row].1.sum(|own| at.value(own)));
            if are_lone { sum / scale(own) } else { sum + own.constant }
        };
        let values = (0..shown.len())
            .flat_map(|row| [limit(row), value(row, point), value(row, &self.centre)]);
        let rows = Vec::from_iter(
            (0..shown.len()).map(|row| [shown[row].0.clone(), brief(value(row, point))]),
        );
        let axis = Axis::over(
            if are_lone { "value of the output" } else { "margin to the limit" },
            values,
        );
        let mut chart = Chart::of_rows(axis.padded(), &rows);
        for (row, (_, inequality)) in shown.iter().enumerate() {
            chart.bar("hatched", row, [limit(row), -scale(inequality) * f64::INFINITY]);
            chart.line("limit", &[-0.42, 0.42].map(|rise| [limit(row), row as f64 + rise]));
        }
        self.mark_points(&mut chart, rows.len(), value);
        let mut entries = self.legend_entries();
        entries.extend([
            (Mark::Line, "limit", "limit"),
            (Mark::Block, "hatched", "the comparison is met"),
        ]);
        let mut caption = "The comparisons of the condition, in the model's floats. The marks are \
                           single inputs, and bound nothing."
            .to_owned();
        if shown.len() < self.comparisons.len() {
            caption += &format!(" Only {} are shown.", count(shown.len(), "comparison"));
        }
        let body = legend(&entries) + &chart.finish("Each comparison with its limit");
        Some(Figure { title: "Outputs against the limit", body, caption })
    }
}

fn canvas_for(shape: &InputShape) -> Option<Canvas> {
    let (inputs, has_channels_last) =
        (shape.size(), shape.layout == Some(crate::Layout::ChannelsLast));
    let wrapped =
        || (inputs > MOST_LISTED).then(|| Canvas::in_rows(inputs, (inputs - 1).isqrt() + 1));
    Canvas::of_image(&shape.axes, has_channels_last).or_else(wrapped)
}

/// The atoms about the network, those of the branches with the least excess first.
fn gather_nearest(
    problem: &nnprove_core::Problem,
    condition: &Conjunction,
    excess: &impl Fn(AtomId) -> f64,
    found: &mut Vec<AtomId>,
) {
    for &id in &condition.atoms {
        if found.len() <= MOST_COMPARISONS && !problem.is_about_inputs(id) && !found.contains(&id) {
            found.push(id);
        }
    }
    for choice in &condition.choices {
        if found.len() > MOST_COMPARISONS {
            return;
        }
        let mut branches: Vec<_> =
            choice.iter().map(|own| (own.deciding_atom(excess).0, own)).collect();
        branches.sort_by(|a, b| a.0.total_cmp(&b.0));
        branches.iter().for_each(|branch| gather_nearest(problem, branch.1, excess, found));
    }
}
