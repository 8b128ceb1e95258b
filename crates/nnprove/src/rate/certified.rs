//! A rate that comes with a certificate.

use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use nnprove_core::{Interval, Reason};
use nnprove_engines::rate::{Allowance, Pause, Question, Refusal, Search, certify};

use super::schedule::{WIDTH, exhausted, warnings};
use super::{Ending, Rate, Rating, refusal};
use crate::certificate::{Draft, demand_coverage, demand_one_machine, not_saved};
use crate::trail::Trail;
use crate::{Error, Options, Problem};

const TOO_LATE: &str = "the run was stopped before it was ready";

pub(super) fn rate(
    problems: &[(&Problem, bool)],
    rating: &Rating,
    options: &Options,
    path: &Path,
) -> Result<Rate, Error> {
    let (start, [(problem, _)]) = (Instant::now(), problems) else {
        return Err(Error::request(
            "a certificate is about one rate",
            "name one network and one property",
        ));
    };
    let unsupported = [
        (rating.intervals.is_some(), "the interval method"),
        (rating.distribution.is_some(), "a distribution"),
        (rating.keeps_regions, "saved regions"),
    ];
    if let Some((_, what)) = unsupported.into_iter().find(|own| own.0) {
        return Err(Error::inexpressible(
            &format!("no certificate covers {what}"),
            "leave out one of the two",
        ));
    }
    let (real, budget) = (problem.over_reals(), options.budget(start));
    let (problem, width) =
        (real.as_ref().unwrap_or(problem), options.absolute_width()?.unwrap_or(WIDTH));
    demand_one_machine(options)?;
    problem.demand_linear_region()?;
    let (settings, mut answer) =
        (rating.settings(problem, false)?, Rate::open(rating.method_name()));
    answer.warnings.push(not_saved(TOO_LATE));
    options.publish(|partial| partial.rates = vec![answer.clone()]);
    let question = match Question::new(&problem.inner, &problem.region(), settings, &budget) {
        Err(Refusal::Stopped(stop)) => {
            return Ok(Rate { ending: Ending::Undecided(Reason::Stopped(stop)), ..answer });
        }
        other => other.map_err(|why| refusal(problem, why))?,
    };
    demand_coverage(problem)?;
    let draft = Draft::create(path)?;
    answer.sample = Search::new(&question, &Allowance::new(budget.memory), budget.seed).sample();
    let trail = Mutex::new(Trail::default());
    let show = |interval: Interval| {
        trail.lock().expect("recording does not panic").record(
            start.elapsed(),
            interval.lower,
            interval.upper,
        );
        options.publish(|partial| partial.rates = vec![Rate { interval, ..answer.clone() }])
    };
    let found = certify(&question, &budget, width, draft.writer(), show)
        .map_err(|why| refusal(problem, why))?;
    answer.trail = trail.into_inner().expect("recording does not panic");
    answer.trail.record(start.elapsed(), found.rate.lower, found.rate.upper);
    (answer.interval, answer.boxes, answer.warnings) =
        (found.rate, found.boxes, warnings(problem, &question));
    answer.ending = match found.pause {
        Pause::Stopped(stop) => Ending::Undecided(Reason::Stopped(stop)),
        Pause::Exhausted => exhausted(&question, None),
        Pause::Narrow | Pause::Turn => Ending::Narrow,
    };
    match found.is_recorded.then(|| draft.finish()) {
        Some(Ok(())) => answer.is_certified = true,
        Some(Err(error)) => answer.warnings.push(not_saved(error)),
        None => answer.warnings.push(not_saved(TOO_LATE)),
    }
    Ok(Rate { elapsed: start.elapsed(), ..answer })
}
