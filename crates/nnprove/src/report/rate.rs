//! `rate`: the interval over time, and the safe rate across checkpoints.

use std::path::Path;

use super::chart::{Axis, Chart, Mark, brief};
use super::html::{picker, table};
use super::{Figure, thinned, timeline};
use crate::Rate;
use crate::rate::outwards;
use crate::wording::count;

const MOST_TIMELINES: usize = 24;

/// Each rate comes with its name.
pub(crate) fn over_time(rates: &[(String, &Rate)]) -> Option<Figure> {
    let begun: Vec<_> = rates.iter().filter(|own| !own.1.trail.moments().is_empty()).collect();
    let view = |own: &&(String, &Rate)| {
        (own.0.clone(), timeline::interval(&own.1.trail, "violation rate"))
    };
    let views: Vec<_> = thinned(&begun, MOST_TIMELINES).map(view).collect();
    let mut caption = "At every moment, the true rate was proved to lie in the band.".to_owned();
    if views.len() < rates.len() {
        caption += &format!(" The list has {} of the {}.", views.len(), count(rates.len(), "rate"));
    }
    (!views.is_empty()).then(|| Figure {
        title: "The interval over time",
        body: picker("Rate of", views),
        caption,
    })
}

/// The networks are in the user's order, and so are their rewards.
pub(crate) fn across_checkpoints(networks: &[(&str, &Rate)], rewards: Option<&[f64]>) -> Figure {
    let labels = labels(networks.iter().map(|own| Path::new(own.0)).collect());
    let rows = |text: &dyn Fn(usize) -> String| {
        Vec::from_iter(labels.iter().enumerate().map(|(row, label)| [label.clone(), text(row)]))
    };
    let ends: Vec<[f64; 2]> = networks.iter().map(|own| own.1.safe_rate().into()).collect();
    let mut chart = Chart::of_rows(
        Axis::over("safe rate", ends.concat()).padded(),
        &rows(&|row| outwards(ends[row].into()).join(" to ")),
    );
    ends.iter().enumerate().for_each(|(row, &ends)| chart.bar("proved", row, ends));
    let mut body = chart.finish("The safe rate of each checkpoint");
    let mut headings = vec!["checkpoint", "network", "safe rate from", "to"];
    if let Some(rewards) = rewards {
        let points: Vec<_> = (0..).zip(rewards).map(|(row, &own)| [own, f64::from(row)]).collect();
        let axis = Axis::over("reward", rewards.to_vec()).padded();
        let mut chart = Chart::of_rows(axis, &rows(&|row| brief(rewards[row])));
        chart.marks(Mark::Diamond, "witness", 4.5, &points);
        body += &chart.finish("The reward of each checkpoint");
        headings.push("reward");
    }
    let row = |(position, (name, rate)): (usize, &(&str, &Rate))| {
        let cells = [(position + 1).to_string(), name.to_string()].into_iter();
        cells
            .chain(outwards(rate.safe_rate()))
            .chain(rewards.map(|all| brief(all[position])))
            .collect()
    };
    body += &table(&headings, networks.iter().enumerate().map(row));
    let given =
        if rewards.is_some() { " The rewards are as given, and were not checked." } else { "" };
    let caption = format!(
        "Each true safe rate lies in its bar. Where two bars overlap, their order is not proved.{given}"
    );
    Figure { title: "The safe rate across checkpoints", body, caption }
}

/// The paths without the folder that they share, since a chart has room only for short labels.
fn labels(paths: Vec<&Path>) -> Vec<String> {
    let mut folders = paths.iter().take(1).flat_map(|first| first.ancestors().skip(1));
    let shared = folders.find(|folder| paths.iter().all(|path| path.starts_with(folder)));
    let label = |path: &&Path| {
        let short = shared.and_then(|folder| path.strip_prefix(folder).ok());
        short.unwrap_or(path).display().to_string()
    };
    paths.iter().map(label).collect()
}
