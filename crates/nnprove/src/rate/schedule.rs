//! Shares the time between searches: in equal parts, among those that still need it.

use std::time::Instant;

use nnprove_core::{DeviceUse, Interval, Reason, Stop};
use nnprove_engines::rate::{Allowance, Pause, Question, Refusal, Search};

use super::{Ending, Guard, Rate, Rating, refusal};
use crate::cluster::{self, Session, Spread};
use crate::{Error, Options, Problem};

/// The widths at which a run ends by default, without a timeout and with one.
pub(super) const WIDTH: f64 = 1e-2;
const TIMED_WIDTH: f64 = 1e-6;

/// A turn bounds this many boxes at first, then a share of all so far, and never more than take
/// about a tenth of a second.
const FIRST_TURN: u64 = 16;
const GROWTH: u64 = 4;
const TURN_COST: u64 = 200_000_000;

struct Entry<'a> {
    problem: &'a Problem,
    question: &'a Question<'a>,
    is_ranked: bool,
    /// Dropped when it ends, which frees its memory for the others.
    search: Option<Search<'a>>,
    /// It has taken over the search's open boxes.
    spread: Option<Spread<'a>>,
    answer: Rate,
}

/// Rates each problem. Those marked true are ranked against each other. Only they and the last
/// problem keep their regions.
pub(crate) fn rate_all(
    problems: &[(&Problem, bool)],
    rating: &Rating,
    options: &Options,
) -> Result<Vec<Rate>, Error> {
    if let Some(path) = &rating.certificate {
        return Ok(vec![super::certified::rate(problems, rating, options, path)?]);
    }
    let start = Instant::now();
    let (budget, asked) = (options.budget(start), options.absolute_width()?);
    let width = asked.unwrap_or(if budget.deadline.is_some() { TIMED_WIDTH } else { WIDTH });
    let unstarted = |stop: Stop| {
        let answer = |(problem, _): &(&Problem, bool)| Rate {
            ending: Ending::Undecided(Reason::Stopped(stop)),
            warnings: problem.warnings.clone(),
            elapsed: start.elapsed(),
            ..Rate::open(rating.method_name())
        };
        problems.iter().map(answer).collect()
    };
    options.publish(|partial| partial.rates = unstarted(Stop::Cancelled));
    let mut session = options.cluster.as_ref().map(Session::new);
    if let Some(session) = &mut session {
        if rating.keeps_regions {
            return Err(cluster::refusal("a rate that keeps its regions"));
        }
        session.connect(&budget)?;
    }
    let searching = Instant::now();
    let reals: Vec<_> = problems.iter().map(|(problem, _)| problem.over_reals()).collect();
    let problems: Vec<_> = (problems.iter().zip(&reals))
        .map(|(&(problem, is_ranked), real)| (real.as_ref().unwrap_or(problem), is_ranked))
        .collect();
    let problems = &problems[..];
    let mut questions = Vec::new();
    for &(problem, is_ranked) in problems {
        problem.demand_linear_region()?;
        options.prepare_gpu(problem)?;
        let settings =
            rating.settings(problem, is_ranked || questions.len() + 1 == problems.len())?;
        if let (Err(stop), Some(_)) = (budget.check(), questions.first()) {
            return Ok(unstarted(stop));
        }
        match Question::new(&problem.inner, &problem.region(), settings, &budget) {
            Ok(question) => questions.push(question),
            Err(Refusal::Stopped(stop)) => return Ok(unstarted(stop)),
            Err(why) => return Err(refusal(problem, why)),
        }
    }
    let allowance = Allowance::new(budget.memory);
    let mut entries = Vec::new();
    for (&(problem, is_ranked), question) in problems.iter().zip(&questions) {
        if let (Err(stop), Some(_)) = (budget.check(), entries.first()) {
            return Ok(unstarted(stop));
        }
        let search = Search::new(question, &allowance, budget.seed);
        let mut answer = Rate::open(rating.method_name());
        (answer.sample, answer.warnings) = (search.sample(), warnings(problem, question));
        answer.supports = rating.supports();
        entries.push(Entry {
            problem,
            question,
            is_ranked,
            search: Some(search),
            spread: None,
            answer,
        });
    }

    let mut stop = None;
    while stop.is_none() {
        options.publish(|partial| {
            partial.rates = entries.iter().map(|entry| entry.answer.clone()).collect()
        });
        let wanted = wanted(&entries);
        let least_served = |only_wanted: bool| {
            let open = (0..entries.len())
                .filter(|&i| entries[i].search.is_some() && (wanted[i] || !only_wanted));
            open.min_by_key(|&i| entries[i].answer.boxes * entries[i].box_cost())
        };
        let Some(next) =
            least_served(true).or_else(|| least_served(false).filter(|_| asked.is_some()))
        else {
            break;
        };
        let entry = &mut entries[next];
        let boxes = (FIRST_TURN + entry.answer.boxes / GROWTH)
            .min(budget.threads as u64 * (1 + TURN_COST / entry.box_cost()));
        let search = entry.search.as_mut().expect("it is open");
        if let (Some(session), None) = (&mut session, &entry.spread)
            && Spread::is_due(search, searching.elapsed())
        {
            entry.spread = Some(Spread::new(session, entry.problem, entry.question, search)?);
        }
        let before = budget.device.used().boxes;
        let (pause, standing) = match session.as_mut().zip(entry.spread.as_mut()) {
            Some((session, spread)) => {
                let show = |rate| options.publish(|partial| partial.rates[next].interval = rate);
                (spread.advance(session, &budget, width, show)?, spread.rounds.standing())
            }
            None => (
                search.advance(&budget, width, boxes).map_err(|why| refusal(entry.problem, why))?,
                (search.rate(), search.sample(), search.boxes()),
            ),
        };
        (entry.answer.interval, entry.answer.sample, entry.answer.boxes) = standing;
        entry.answer.trail.record(start.elapsed(), standing.0.lower, standing.0.upper);
        let used = budget.device.used();
        entry.answer.gpu.add(&DeviceUse { boxes: used.boxes - before, ..used });
        let failure = entry.spread.as_ref().and_then(|spread| spread.failure.clone());
        match pause {
            Pause::Turn => {}
            Pause::Narrow => entry.finish(Ending::Narrow),
            Pause::Exhausted => entry.finish(exhausted(entry.question, failure.as_ref())),
            Pause::Stopped(why) => stop = Some(why),
        }
    }
    for (wanted, entry) in wanted(&entries).into_iter().zip(&mut entries) {
        let stopped = |stop: Stop| Ending::Undecided(Reason::Stopped(stop));
        entry.finish(stop.filter(|_| wanted || asked.is_some()).map_or(Ending::Apart, stopped));
        entry.answer.warnings.extend(stop.and(session.as_ref()).and_then(Session::lack_of_workers));
        entry.answer.warnings.extend(entry.answer.gpu.warnings.clone());
        entry.answer.elapsed = start.elapsed();
    }
    Ok(entries.into_iter().map(|entry| entry.answer).collect())
}

/// For each entry, whether it is unranked, alone, or overlaps another that is ranked.
fn wanted(entries: &[Entry]) -> Vec<bool> {
    let ranked =
        || entries.iter().filter(|entry| entry.is_ranked).map(|entry| entry.answer.interval);
    let overlaps = |a: Interval| {
        ranked().filter(|b| a.lower <= b.upper && b.lower <= a.upper).nth(1).is_some()
    };
    let is_alone = ranked().count() == 1;
    entries
        .iter()
        .map(|entry| !entry.is_ranked || is_alone || overlaps(entry.answer.interval))
        .collect()
}

/// For a search that has no box left to split.
pub(super) fn exhausted(question: &Question, failure: Option<&Reason>) -> Ending {
    match failure.or(question.obstacle()) {
        Some(reason) => Ending::Undecided(reason.clone()),
        None if question.has_precision() => Ending::Finest,
        None => Ending::Rounding,
    }
}

pub(super) fn warnings(problem: &Problem, question: &Question) -> Vec<String> {
    let [fewest, most] = question.free_inputs();
    let mixed = (fewest != most).then(|| {
        format!(
            "the region's boxes free from {fewest} to {most} inputs; each weighs the product of its \
             free sides, so the rate depends on the inputs' units"
        )
    });
    problem.warnings.iter().cloned().chain(mixed).collect()
}

impl Entry<'_> {
    fn box_cost(&self) -> u64 {
        (self.question.cost() as u64 + 4000) * (1 + self.question.free_inputs()[1] as u64 / 8)
    }

    fn finish(&mut self, ending: Ending) {
        let Some(search) = self.search.take() else { return };
        self.answer.ending = ending;
        if let Some((tree, outgrown)) = search.into_tree() {
            self.answer.guard = Some(Guard::new(tree, self.problem));
            self.answer.warnings.extend(outgrown.map(|rate| {
                format!("the regions reached their size limit when the interval was {:.1e} wide, and leave at least that share undecided", rate.width())
            }));
        }
    }
}
