//! Many problems at once: the rows of a batch, and the samples of a data set.

use std::collections::BTreeMap;

use super::chart::{Axis, Chart, Mark, WIDE, legend, steps};
use super::html::table;
use super::{Figure, thinned};
use crate::Accuracy;

const MOST_STEPS: usize = 500;
/// The styles of line in `style.css`.
const SERIES: usize = 6;

/// What one engine made of one row.
pub(crate) struct Attempt {
    pub line: usize,
    pub network: String,
    pub property: String,
    pub engine: String,
    pub verdict: String,
    /// None for a row that was refused, or is pending.
    pub seconds: Option<f64>,
}

pub(crate) fn figures(attempts: &[Attempt]) -> Vec<Figure> {
    let cells = |own: &Attempt| {
        let seconds = own.seconds.map(|seconds| format!("{seconds:.4}")).unwrap_or_default();
        let texts = [&own.network, &own.property, &own.engine, &own.verdict].map(String::clone);
        [own.line.to_string()].into_iter().chain(texts).chain([seconds]).collect()
    };
    let headings = ["line", "network", "property", "engine", "verdict", "seconds"];
    let results = Figure {
        title: "Results",
        body: table(&headings, attempts.iter().map(cells)),
        caption: "Click a heading to sort by it.".to_owned(),
    };
    vec![solved_against_time(attempts), results]
}

fn solved_against_time(attempts: &[Attempt]) -> Figure {
    let (title, mut times) = ("Solved against time", BTreeMap::<&str, Vec<f64>>::new());
    for own in attempts.iter().filter(|own| own.seconds.is_some()) {
        let is_solved = own.verdict == "sat" || own.verdict == "unsat";
        times.entry(&own.engine).or_default().extend(own.seconds.filter(|_| is_solved));
    }
    let most = times.values().map(Vec::len).max().unwrap_or(0);
    if most == 0 {
        return Figure::missing(title, "no row was solved");
    }
    let time =
        Axis::logarithmic("seconds for a row", attempts.iter().filter_map(|own| own.seconds));
    let mut chart = Chart::new(time, Axis::whole("rows solved", 0, most).padded(), WIDE);
    let mut names = Vec::new();
    for (position, (engine, times)) in times.iter_mut().enumerate() {
        times.sort_by(f64::total_cmp);
        let points: Vec<_> =
            times.iter().zip(1..).map(|(&time, solved)| [time, f64::from(solved)]).collect();
        let shown = thinned(&points, MOST_STEPS).chain(points.last()).copied();
        let whole =
            [[0.0; 2]].into_iter().chain(shown).chain([[f64::INFINITY, times.len() as f64]]);
        let class = format!("series s{}", position % SERIES);
        chart.line(&class, &steps(whole));
        names.push((class, format!("{engine}: {} solved", times.len())));
    }
    let entries: Vec<_> =
        names.iter().map(|(class, name)| (Mark::Line, &class[..], &name[..])).collect();
    let caption =
        "How many rows each engine answered with sat or unsat, within a time for each row."
            .to_owned();
    Figure { title, body: legend(&entries) + &chart.finish(title), caption }
}

pub(crate) fn of_data_set(accuracy: &Accuracy) -> Vec<Figure> {
    let (finished, counts) = (accuracy.finished(), accuracy.counts());
    let rows = counts.map(|(name, count)| [name.to_owned(), format!("{count} of {finished}")]);
    let mut chart = Chart::of_rows(Axis::over("% of the finished samples", [0.0, 100.0]), &rows);
    for (row, ((_, count), class)) in counts.into_iter().zip(["band", "safe", "proved"]).enumerate()
    {
        chart.bar(class, row, [0.0, 100.0 * count as f64 / finished.max(1) as f64]);
    }
    let shares = Figure {
        title: "Accuracy",
        body: chart.finish("Clean, attacked and certified accuracy"),
        caption:
            "Clean samples are classified correctly. Attacked ones also have no known failure in \
                  their ball, and certified ones are proved to have none."
                .to_owned(),
    };
    let samples = accuracy.records.iter().enumerate().map(|(sample, own)| {
        let verdict = serde_json::json!(own.verdict).as_str().unwrap_or_default().to_owned();
        let numbers = [sample, own.label, own.class].map(|number| number.to_string());
        numbers.into_iter().chain([verdict, format!("{:.4}", own.seconds)]).collect()
    });
    let body = table(&["sample", "label", "class", "verdict", "seconds"], samples);
    let caption = "With --sample N, a report shows one sample and its witness.".to_owned();
    vec![shares, Figure { title: "Samples", body, caption }]
}
