//! The figures of the Python package's results, drawn only when a notebook asks.

use std::sync::Arc;
use std::time::Duration;

use super::batch::Attempt;
use super::map::{self, Territory};
use super::reach::Projection;
use super::witness::Scene;
use super::{Figure, batch, binary, page, rate, reach, timeline};
use crate::trail::History;
use crate::{
    Accuracy, Answer, BinaryRegion, Bracket, Center, Count, Explanation, Failures, Monitor,
    Network, Options, Problem, Rate, Reach,
};

/// What it takes to draw a result. It keeps no network alive.
#[derive(Clone)]
pub struct Drawing(Arc<dyn Fn() -> Vec<Figure> + Send + Sync>);

impl Drawing {
    fn new(draw: impl Fn() -> Vec<Figure> + Send + Sync + 'static) -> Self {
        Self(Arc::new(draw))
    }

    /// A fragment of HTML.
    pub fn html(&self) -> String {
        page::fragment(&self.0())
    }

    /// Notes how far a run has got, for the figure of a problem that stays open.
    pub fn note_progress(monitor: &Monitor, elapsed: Duration) {
        monitor.progress.follow_bound();
        monitor.partial().history.record(elapsed, monitor.progress.read());
    }

    fn of_scene(scene: Option<Scene>, history: Vec<Figure>) -> Self {
        Self::new(move || scene.iter().flat_map(Scene::figures).chain(history.clone()).collect())
    }

    /// For `verify`, with the options that it ran under.
    pub fn of_answer(problem: &Problem, answer: &Answer, options: &Options) -> Self {
        let mut history = History::default();
        options.publish(|partial| history = std::mem::take(&mut partial.history));
        Self::of_scene(
            Scene::of(problem, answer.witness()),
            timeline::of_open_problem(answer, &history),
        )
    }

    /// For `verify` on binary inputs.
    pub fn of_binary(network: &Network, region: &BinaryRegion, answer: &Answer) -> Self {
        Self::of_scene(Scene::of_binary(network, region, answer), Vec::new())
    }

    /// For `radius`.
    pub fn of_radius(center: &Center, bracket: &Bracket) -> Self {
        Self::of_scene(
            Scene::of_radius(center, bracket.witness()),
            Vec::from_iter(timeline::of_bracket(bracket, "distance")),
        )
    }

    /// For `accuracy`.
    pub fn of_accuracy(accuracy: Accuracy) -> Self {
        Self::new(move || batch::of_data_set(&accuracy))
    }

    /// For `reach`. The projection needs its stars.
    pub fn of_reach(problem: &Problem, answer: &Reach) -> Self {
        let (ranges, projection) = (reach::ranges(answer), Projection::of(problem, answer));
        Self::new(move || {
            ranges.iter().cloned().chain(projection.as_ref().map(Projection::figure)).collect()
        })
    }

    /// For `rate`. The map needs its regions.
    pub fn of_rate(problem: &Problem, answer: Rate) -> Self {
        let regions =
            answer.guard().map(|guard| (guard.clone(), Territory::of(problem, &answer.supports)));
        Self::new(move || {
            let map = regions.as_ref().map(|(guard, territory)| match territory {
                Ok(territory) => territory.figure(guard, &[]),
                Err(why) => Figure::missing(map::TITLE, why),
            });
            map.into_iter().chain(rate::over_time(&[(String::new(), &answer)])).collect()
        })
    }

    /// For `count`.
    pub fn of_count(count: Count) -> Self {
        Self::new(move || Vec::from_iter(binary::by_distance(&count)))
    }

    /// For `explain`.
    pub fn of_explanation(explanation: Explanation) -> Self {
        Self::new(move || vec![binary::implicant(&explanation)])
    }

    /// For a diagram within a region.
    pub fn of_failures(failures: Arc<Failures>) -> Self {
        Self::new(move || {
            let counts = binary::by_distance(&failures.count());
            counts
                .into_iter()
                .chain([binary::shares(&failures), binary::diagram(&failures.diagram)])
                .collect()
        })
    }

    /// For `batch`. A row is its network, property, engine and verdict, and its seconds.
    pub fn of_batch(rows: Vec<([String; 4], Option<f64>)>) -> Self {
        let attempt = |(line, row): (usize, ([String; 4], _))| {
            let ([network, property, engine, verdict], seconds) = row;
            Attempt { line, network, property, engine, verdict, seconds }
        };
        let attempts: Vec<_> = (1..).zip(rows).map(attempt).collect();
        Self::new(move || batch::figures(&attempts))
    }
}
