//! How an answer narrowed while its search ran.

use super::Figure;
use super::chart::{Axis, Chart, Mark, WIDE, legend, steps};
use crate::trail::{History, Moment, Trail};
use crate::{Answer, Bracket};

/// The two ends with the band between them. An end that is missing leaves the band open.
pub(super) fn interval(trail: &Trail, quantity: &str) -> String {
    // The last interval is drawn on for a while, so that it has a length too.
    let last = trail.moments().last().map(|&own| Moment { seconds: 1.15 * own.seconds, ..own });
    let moments = &[trail.moments(), last.as_slice()].concat()[..];
    let seconds = moments.iter().map(|own| own.seconds);
    let time = match moments {
        [first, .., last] if last.seconds > 100.0 * first.seconds => {
            Axis::logarithmic("seconds", seconds)
        }
        _ => Axis::over("seconds", seconds.chain([0.0])),
    };
    let ends = moments.iter().flat_map(|own| [own.lower, own.upper]);
    let mut chart = Chart::new(time, Axis::over(quantity, ends).padded(), WIDE);
    let corners =
        |end: fn(&Moment) -> f64| steps(moments.iter().map(|own| [own.seconds, end(own)]));
    let [lower, upper] = [corners(|own| own.lower), corners(|own| own.upper)];
    chart.polygon("band", &Vec::from_iter(lower.iter().chain(upper.iter().rev()).copied()));
    for (class, mut corners) in [("series", lower), ("series s1", upper)] {
        corners.retain(|corner| corner[1].is_finite());
        chart.line(class, &corners);
    }
    legend(&[(Mark::Line, "series", "lower end"), (Mark::Line, "series s1", "upper end")])
        + &chart.finish("The two ends over time")
}

pub(crate) fn of_bracket(bracket: &Bracket, quantity: &str) -> Option<Figure> {
    (!bracket.trail.moments().is_empty() && !bracket.is_empty()).then(|| Figure {
        title: "The bracket over time",
        body: interval(&bracket.trail, quantity),
        caption: format!("At every moment, the true {quantity} was known to lie in the band."),
    })
}

pub(crate) fn of_open_problem(answer: &Answer, history: &History) -> Vec<Figure> {
    match answer.reason {
        Some(_) => {
            let bound = margin(answer, &history.bound);
            bound.into_iter().chain([proved_share(answer, &history.proved)]).collect()
        }
        None => Vec::new(),
    }
}

fn margin(answer: &Answer, bound: &Trail) -> Option<Figure> {
    let (end, last) = (answer.elapsed.as_secs_f64(), answer.bound()?);
    let earlier = bound.moments().iter().map(|own| [own.seconds, own.lower]);
    let points: Vec<_> = earlier.filter(|own| own[0] < end).chain([[end, last]]).collect();
    let values = Axis::over("bound on the margin", points.iter().map(|own| own[1]).chain([0.0]));
    let mut chart = Chart::new(Axis::over("seconds", [0.0, 1.05 * end]), values.padded(), WIDE);
    chart.line("series s1", &[[0.0, 0.0], [1.05 * end, 0.0]]);
    chart.line("series", &steps(points.into_iter().chain([[1.05 * end, last]])));
    Some(Figure {
        title: "The bound over time",
        body: legend(&[(Mark::Line, "series", "bound"), (Mark::Line, "series s1", "goal")])
            + &chart.finish("The bound on the margin over time"),
        caption: "The search's bound on the safety margin, in the open part that is furthest from \
                  a proof. A proof needs it above zero. It may fall when another part is begun."
            .to_owned(),
    })
}

fn proved_share(answer: &Answer, proved: &Trail) -> Figure {
    let last = [answer.elapsed.as_secs_f64(), answer.proved_share()];
    let earlier = proved.moments().iter().map(|own| [own.seconds, own.lower]);
    let points = [[0.0; 2]].into_iter().chain(earlier.filter(|own| own[0] < last[0])).chain([last]);
    let corners = steps(points.map(|[seconds, share]| [seconds, 100.0 * share]));
    let highest = corners.iter().map(|own| own[1]).fold(0.0, f64::max);
    let (time, share) = (
        Axis::over("seconds", [0.0, last[0]]),
        Axis::over("% proved safe", [0.0, if highest > 0.0 { highest } else { 100.0 }]),
    );
    let mut chart = Chart::new(time, share.padded(), WIDE);
    chart.polygon("band", &[&corners[..], &[[last[0], 0.0]]].concat());
    chart.line("series", &corners);
    Figure {
        title: "The proof over time",
        body: chart.finish("The proved share of the region over time"),
        caption: "A lower bound on the share of the region that is safe, with each of its boxes \
                  counted equally. The rest is open, and may hold a violation."
            .to_owned(),
    }
}
