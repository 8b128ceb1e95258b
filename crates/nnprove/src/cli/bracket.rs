//! `nnprove radius` and `nnprove bound`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use nnprove_core::Reason;

use super::ANSWERED;
use super::arguments::{Bound, Narrowing, Radius};
use super::output::{Report, note, print};
use super::progress::Progress;
use super::supervisor::{STILL_READING, Supervisor, Watched, duration, true_stop};
use crate::bracket::Ending;
use crate::report::witness::Scene;
use crate::report::{Figure, Page, timeline};
use crate::wording::{centre_in_words, count};
use crate::{Asserts, Bracket, DataSet, Error, Objective, Options, Witness};

/// What the pictures get after a run that was stopped, beside the supervisor's patience.
const SCENE_SECONDS: f64 = 0.1;
/// A run that ends this many seconds late has no time for them.
const MOST_DELAY: f64 = 0.3;

pub(super) fn radius(arguments: Radius, start: Instant) -> Result<u8, Error> {
    let Radius { network, center, ball, narrowing } = arguments;
    let (numbers, model) = (narrowing.inputs.numbers()?, narrowing.model);
    let values = ball.normalisation.possible_files().map(Path::new);
    let report =
        narrowing.reporting.prepare(&Vec::from_iter(values.chain([&*network, &*center])))?;
    let question = format!(
        "How far from {} is the nearest input that {} classifies otherwise?",
        centre_in_words(&center, ball.sample),
        network.display()
    );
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
    let (bracket, read) = search(&narrowing, start, read, crate::radius)?;
    let finding = match (bracket.is_empty(), bracket.upper()) {
        (true, _) => Some("No input in the whole clip range fails."),
        (_, Some(0.0)) => Some("The centre itself fails."),
        _ => None,
    };
    let page = || {
        let mut figures = scene_figures(&narrowing, start, &bracket, &read, Scene::of_radius);
        figures.extend(timeline::of_bracket(&bracket, "distance"));
        ("Distance to the nearest failure", question, figures)
    };
    conclude(&narrowing, &bracket, read.get(), finding, report.map(|report| (report, page)))
}

pub(super) fn bound(arguments: Bound, start: Instant) -> Result<u8, Error> {
    let Bound { network, region, maximize, minimize, narrowing, normalisation, names } = arguments;
    let (numbers, model) = (narrowing.inputs.numbers()?, narrowing.model);
    let files = [&network, &region].into_iter().chain(names.networks.iter().map(|own| &own.1));
    let taken = files.map(PathBuf::as_path).chain(normalisation.possible_files().map(Path::new));
    let report = narrowing.reporting.prepare(&taken.collect::<Vec<_>>())?;
    let (size, quantity) =
        if maximize.is_some() { ("large", "maximum") } else { ("small", "minimum") };
    let expression = maximize.as_deref().or(minimize.as_deref()).unwrap_or_default();
    let question = format!("How {size} can {expression} get in {}?", names.in_words(&network));
    let read = move || {
        let network =
            normalisation.apply(names.bind(model, numbers.apply(model.read(network)?))?)?;
        let (objective, ends) = match (&maximize, &minimize) {
            (Some(text), _) => (Objective::maximize(&network, &region, text)?, ["upper", "lower"]),
            (None, text) => {
                let text = text.as_deref().unwrap_or_default();
                (Objective::minimize(&network, &region, text)?, ["lower", "upper"])
            }
        };
        let opening = format!(
            "The {quantity} of {} {}: {} is proved, and a witness attains {}.",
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
    let (bracket, read) = search(&narrowing, start, read, crate::bound)?;
    let finding = bracket.is_empty().then_some("The region is empty, so there is no optimum.");
    let page = || {
        let mut figures =
            scene_figures(&narrowing, start, &bracket, &read, |objective, witness| {
                Scene::of(&objective.region(), witness)
            });
        figures.extend(timeline::of_bracket(&bracket, quantity));
        ("Bound", question, figures)
    };
    conclude(&narrowing, &bracket, read.get(), finding, report.map(|report| (report, page)))
}

/// A scene needs a new problem, which takes seconds on a large input. So it has a run of its own.
fn scene_figures<Q: Send + Sync + 'static>(
    arguments: &Narrowing,
    start: Instant,
    bracket: &Bracket,
    read: &Read<Q>,
    scene: fn(&Q, Option<&Witness>) -> Option<Scene>,
) -> Vec<Figure> {
    let missing =
        || vec![Figure::missing("The inputs", "the run's limits left no room to draw them")];
    if arguments.timeout.is_some_and(|all| start.elapsed().as_secs_f64() > all + MOST_DELAY) {
        return missing();
    }
    let left = match bracket.ending {
        Ending::Undecided(Reason::Stopped(_)) => Some(0.0),
        _ => arguments.timeout.map(|all| all - start.elapsed().as_secs_f64()),
    };
    let (read, witness) = (read.clone(), bracket.witness().cloned());
    let job = move |_| {
        let scene = read.get().and_then(|own| scene(&own.0, witness.as_ref()));
        Ok((scene.iter().flat_map(Scene::figures).collect(), ()))
    };
    let limit = left.map(|seconds| seconds.max(SCENE_SECONDS));
    let watched = arguments.search.options().and_then(|options| {
        Supervisor::new(options, Asserts::Unsafe).watch(Instant::now(), limit, job, |_| {})
    });
    match watched {
        Ok(Watched::Finished(figures, _)) => figures,
        _ => missing(),
    }
}

/// A question with its description, once it is read.
type Read<Q> = Arc<OnceLock<(Q, String)>>;

/// Reads a question with its description, and narrows its bracket under supervision.
fn search<Q: Send + Sync + 'static>(
    arguments: &Narrowing,
    start: Instant,
    read: impl FnOnce() -> Result<(Q, String), Error> + Send + 'static,
    narrow: fn(&Q, &Options) -> Result<Bracket, Error>,
) -> Result<(Bracket, Read<Q>), Error> {
    let (timeout, known) = (arguments.timeout, Read::default());
    let seen = known.clone();
    let job = move |options: Options| {
        let read = read()?;
        let (question, _) = seen.get_or_init(|| read);
        let options = options.timeout(duration(timeout).saturating_sub(start.elapsed()));
        Ok((narrow(question, &options)?, ()))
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
    if known.get().is_none() {
        bracket.warnings.push(STILL_READING.to_owned());
    }
    bracket.elapsed = start.elapsed();
    Ok((bracket, known))
}

/// A report comes with the way to its title, its question and its figures.
fn conclude<Q>(
    arguments: &Narrowing,
    bracket: &Bracket,
    read: Option<&(Q, String)>,
    finding: Option<&str>,
    report: Option<(Report, impl FnOnce() -> (&'static str, String, Vec<Figure>))>,
) -> Result<u8, Error> {
    let text = match bracket.witness() {
        Some(witness) if arguments.witness => format!("{bracket}{witness}"),
        _ => bracket.to_string(),
    };
    let printed = print(&if arguments.json { bracket.to_json() + "\n" } else { text.clone() });
    let mut lines = Vec::from_iter(read.map(|own| own.1.clone()));
    lines.push(match (finding, bracket.reason()) {
        (Some(finding), _) => finding.to_owned(),
        (None, Some(reason)) => format!(
            "The bracket holds, but it is wider than --width {}: {reason}.",
            arguments.width
        ),
        (None, None) => format!("The bracket is as narrow as --width {} asks.", arguments.width),
    });
    let (probes, seconds) =
        (count(bracket.probes as usize, "threshold"), bracket.elapsed.as_secs_f64());
    lines.push(format!("Tried {probes} in {seconds:.3} s."));
    lines.extend(bracket.warnings.iter().map(|warning| format!("warning: {warning}")));
    let summary = lines.join("\n");
    let reported = report.map(|(report, describe)| {
        let (title, question, figures) = describe();
        report.write(Page {
            title,
            meaning: None,
            question,
            answer: text,
            guarantee: summary.clone(),
            figures,
        })
    });
    printed?;
    note(&summary);
    reported.transpose()?;
    Ok(ANSWERED)
}
