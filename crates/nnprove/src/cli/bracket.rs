//! `nnprove radius` and `nnprove bound`.

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use nnprove_core::Reason;

use super::ANSWERED;
use super::arguments::{Bound, Narrowing, Radius};
use super::output::{note, print};
use super::progress::Progress;
use super::supervisor::{STILL_READING, Supervisor, Watched, duration, true_stop};
use crate::bracket::Ending;
use crate::wording::count;
use crate::{Asserts, Bracket, DataSet, Error, Objective, Options};

pub(super) fn radius(arguments: Radius, start: Instant) -> Result<u8, Error> {
    let Radius { network, center, ball, narrowing } = arguments;
    let (numbers, model) = (narrowing.inputs.numbers()?, narrowing.model);
    let read = move || {
        let data = DataSet::read(&numbers.apply(model.read(network)?), center, &ball.robustness())?;
        let center = ball.center_in(&data)?;
        let opening = format!(
            "The L-infinity distance from {} to the nearest failure: lower is proved, and upper \
             is that of a witness.",
            center.origin()
        );
        let words = [vec![opening], center.describe()].concat().join("\n");
        Ok((center, words))
    };
    let (bracket, words) = search(&narrowing, start, read, crate::radius)?;
    let finding = match (bracket.is_empty(), bracket.upper()) {
        (true, _) => Some("No input in the whole clip range fails."),
        (_, Some(0.0)) => Some("The centre itself fails."),
        _ => None,
    };
    report(&narrowing, &bracket, words, finding)
}

pub(super) fn bound(arguments: Bound, start: Instant) -> Result<u8, Error> {
    let Bound { network, region, maximize, minimize, narrowing, normalisation, names } = arguments;
    let (numbers, model) = (narrowing.inputs.numbers()?, narrowing.model);
    let read = move || {
        let network =
            normalisation.apply(names.bind(model, numbers.apply(model.read(network)?))?)?;
        let (objective, optimum, ends) = match (&maximize, &minimize) {
            (Some(text), _) => {
                (Objective::maximize(&network, &region, text)?, "maximum", ["upper", "lower"])
            }
            (None, text) => {
                let text = text.as_deref().unwrap_or_default();
                (Objective::minimize(&network, &region, text)?, "minimum", ["lower", "upper"])
            }
        };
        let opening = format!(
            "The {optimum} of {} {}: {} is proved, and a witness attains {}.",
            maximize.or(minimize).unwrap_or_default(),
            objective.network.arithmetic.unwrap_or_default().phrase(),
            ends[0],
            ends[1]
        );
        let others =
            if objective.ignores_assertions { " Its other assertions were ignored." } else { "" };
        let grid = network.grid.map(|grid| format!(" {}", grid.sentence())).unwrap_or_default();
        let units =
            objective.network.units.as_ref().map(|units| format!("\n{units}")).unwrap_or_default();
        let region = region.display();
        Ok((
            objective,
            format!(
                "{opening}\nThe region is what {region} asserts about the inputs.{others}{grid}{units}"
            ),
        ))
    };
    let (bracket, words) = search(&narrowing, start, read, crate::bound)?;
    let finding = bracket.is_empty().then_some("The region is empty, so there is no optimum.");
    report(&narrowing, &bracket, words, finding)
}

/// Reads a question with its description, and narrows its bracket under supervision.
fn search<Q: 'static>(
    arguments: &Narrowing,
    start: Instant,
    read: impl FnOnce() -> Result<(Q, String), Error> + Send + 'static,
    narrow: fn(&Q, &Options) -> Result<Bracket, Error>,
) -> Result<(Bracket, Option<String>), Error> {
    let (timeout, words) = (arguments.timeout, Arc::new(OnceLock::new()));
    let seen = words.clone();
    let job = move |options: Options| {
        let (question, description) = read()?;
        seen.get_or_init(|| description);
        let options = options.timeout(duration(timeout).saturating_sub(start.elapsed()));
        Ok((narrow(&question, &options)?, question))
    };
    let supervisor =
        Supervisor::new(arguments.search.options()?.width(arguments.width), Asserts::Unsafe);
    let mut progress = Progress::new(start, "{elapsed:>4} {wide_msg}");
    let watched = supervisor.watch(start, timeout, job, |monitor| {
        if let Some(bracket) = &monitor.partial().bracket {
            progress.show(0, 1, bracket.to_string().trim().replace('\n', ", "));
        }
    });
    let (mut bracket, why) = match watched? {
        Watched::Finished(bracket, why) => (bracket, why),
        Watched::Abandoned(stop, monitor) => {
            (monitor.partial().bracket.take().unwrap_or_else(Bracket::open), Some(stop))
        }
    };
    if let Ending::Undecided(Reason::Stopped(stop)) = &mut bracket.ending {
        *stop = true_stop(*stop, why);
    }
    if words.get().is_none() {
        bracket.warnings.push(STILL_READING.to_owned());
    }
    bracket.elapsed = start.elapsed();
    Ok((bracket, words.get().cloned()))
}

fn report(
    arguments: &Narrowing,
    bracket: &Bracket,
    words: Option<String>,
    finding: Option<&str>,
) -> Result<u8, Error> {
    print(&match (arguments.json, bracket.witness()) {
        (true, _) => bracket.to_json() + "\n",
        (false, Some(witness)) if arguments.witness => format!("{bracket}{witness}"),
        (false, _) => bracket.to_string(),
    })?;
    let mut lines = Vec::from_iter(words);
    lines.push(match (finding, bracket.reason()) {
        (Some(finding), _) => finding.to_owned(),
        (None, Some(reason)) => format!("The bracket holds, but it is wider than asked: {reason}."),
        (None, None) => format!("The bracket is as narrow as --width {} asks.", arguments.width),
    });
    let (probes, seconds) =
        (count(bracket.probes as usize, "threshold"), bracket.elapsed.as_secs_f64());
    lines.push(format!("Tried {probes} in {seconds:.3} s."));
    lines.extend(bracket.warnings.iter().map(|warning| format!("warning: {warning}")));
    note(&lines.join("\n"));
    Ok(ANSWERED)
}
