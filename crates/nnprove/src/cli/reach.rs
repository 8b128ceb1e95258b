//! `nnprove reach`.

use std::time::Instant;

use nnprove_core::Reason;

use super::ANSWERED;
use super::arguments;
use super::output::{OutputFile, note, print};
use super::progress::Progress;
use super::supervisor::{STILL_READING, Supervisor, Watched, duration, true_stop};
use crate::report::reach::{MOST_STARS, Projection, ranges};
use crate::report::{Page, in_words};
use crate::wording::count;
use crate::{Arithmetic, Error, Options, Reach, Reachability, StarSets};

pub(super) fn run(arguments: arguments::Reach, start: Instant) -> Result<u8, Error> {
    let arguments::Reach { question, timeout, .. } = arguments;
    let mut inputs = question.paths();
    let file =
        arguments.stars.as_ref().map(|path| OutputFile::prepare(path, &inputs)).transpose()?;
    inputs.extend(arguments.stars.as_deref());
    let report = arguments.reporting.prepare(&inputs)?;
    let (has_report, network) = (report.is_some(), question.names.in_words(&question.network));
    let mut settings =
        arguments.method.into_iter().fold(Reachability::default(), Reachability::method);
    if file.is_some() {
        settings = settings.keep_stars();
    } else if has_report {
        settings = settings.sample_stars(MOST_STARS);
    }

    let asserts = question.reading.asserts;
    let job = move |options: Options| {
        let network = question.model.read(&question.network)?;
        let publish =
            |outputs| options.publish(|partial| partial.reach = Some(Reach::open(outputs)));
        publish(network.output_count());
        let problem = question.about(network.in_arithmetic(Some(Arithmetic::Real)))?;
        problem.origin.composed.iter().for_each(|own| publish(own.output_count()));
        let options = options.timeout(duration(timeout).saturating_sub(start.elapsed()));
        let words = problem.words();
        let answer = crate::reach(&problem, &settings, &options)?;
        let drawn = has_report.then(|| (in_words(&problem), Projection::of(&problem, &answer)));
        Ok(((answer, words, drawn), problem))
    };
    let supervisor = Supervisor::new(arguments.search.options()?.width(arguments.width), asserts);
    let mut progress = Progress::new(start, "{elapsed:>4} {wide_msg}");
    let watched = supervisor.watch(start, timeout, job, |monitor| {
        progress.show(0, 1, count(monitor.subproblems() as usize, "subproblem"));
    });
    drop(progress);
    let ((mut answer, words, drawn), why) = match watched? {
        Watched::Finished(result, why) => (result, why),
        Watched::Abandoned(stop, monitor) => {
            let partial = monitor.partial().reach.take();
            let unread = || {
                let mut answer = Reach::open(0);
                answer.warnings.push(STILL_READING.to_owned());
                answer
            };
            ((partial.unwrap_or_else(unread), None, None), Some(stop))
        }
    };
    if let Some(Reason::Stopped(stop)) = &mut answer.doubt {
        *stop = true_stop(*stop, why);
    }
    answer.elapsed = start.elapsed();
    let nothing = StarSets::default();
    let stars = answer.stars().unwrap_or(&nothing);
    // Neither output is lost because the other cannot be written.
    let printed = print(&if arguments.json { answer.to_json() + "\n" } else { answer.to_string() });
    let reported = report.map(|report| {
        let (words, projection) = drawn.unwrap_or_default();
        let stars = projection.as_ref().map_or_else(Projection::missing, Projection::figure);
        report.write(Page {
            title: "Reachable outputs",
            meaning: None,
            question: format!("What can the outputs of {network} be?\n{words}"),
            answer: answer.to_string(),
            guarantee: summary(&answer).join("\n"),
            figures: ranges(&answer).into_iter().chain([stars]).collect(),
        })
    });
    if let Some(file) = file {
        file.write(stars.to_json() + "\n")?;
        if !stars.is_complete() {
            answer.warnings.push("the file does not hold all stars, and says so".to_owned());
        }
    }
    note(&[Vec::from_iter(words), summary(&answer)].concat().join("\n"));
    reported.transpose()?;
    printed.map(|()| ANSWERED)
}

fn summary(answer: &Reach) -> Vec<String> {
    let mut lines = vec![match answer.reason() {
        _ if answer.is_empty() => "The region is empty, so there is no output.".to_owned(),
        Some(reason) => format!("The ranges hold over the reals, but are not exact: {reason}."),
        None => "The ranges hold over the reals, and are exact up to rounding.".to_owned(),
    }];
    let polytopes = |number| count(number as usize, "polytope");
    lines.extend(answer.counterexamples.map(|found| match found {
        (0, true) => "No input meets the unsafe condition.".to_owned(),
        (number, true) => {
            format!("The inputs that meet the unsafe condition form {}.", polytopes(number))
        }
        (number, false) => format!(
            "The search for counterexamples ended early, with {}; allow --method exact more time \
             or memory.",
            polytopes(number)
        ),
    }));
    let (stars, seconds) =
        (count(answer.star_count() as usize, "star"), answer.elapsed.as_secs_f64());
    lines.push(format!("Found {stars} in {seconds:.3} s (method: {}).", answer.method_name()));
    lines.extend(answer.warnings.iter().map(|warning| format!("warning: {warning}")));
    lines
}
