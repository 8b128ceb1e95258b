//! `nnprove verify` on a data set.

use std::time::Instant;

use nnprove_core::{Reason, Stop};

use super::ANSWERED;
use super::arguments::Verify;
use super::output::{note, print};
use super::progress::Progress;
use super::supervisor::{Supervisor, Watched, duration};
use super::verify::{Record, conclude};
use crate::report::{Page, batch};
use crate::robustness::Fate;
use crate::wording::{self, count};
use crate::{Accuracy, DataSet, Error, Options};

/// More warnings than this are only in the JSON.
const SHOWN_WARNINGS: usize = 8;

pub(super) fn run(
    arguments: &Verify,
    data: DataSet,
    epsilon: String,
    supervisor: &Supervisor,
    start: Instant,
    record: Record,
) -> Result<u8, Error> {
    if arguments.result.is_some() || arguments.expect.is_some() {
        let cause = "--result and --expect need one verdict, but a data set has many";
        return Err(Error::request(cause, "use --json, or choose one sample with --sample"));
    }
    if arguments.checkpoint.is_some() {
        let cause = "--checkpoint saves one search, but a data set has many";
        return Err(Error::request(cause, "leave it out, or choose one sample with --sample"));
    }
    let samples = count(data.sample_count(), "sample");
    note(&match arguments.timeout {
        Some(seconds) => {
            format!("Verifying {samples}. The timeout of {seconds} s applies to each.")
        }
        None => format!("Verifying {samples}, with no limit on time; --timeout sets one for each."),
    });
    let each = duration(arguments.timeout);
    let job = move |options: Options| {
        Ok((crate::accuracy(&data, &epsilon, &options.timeout(each))?, data))
    };
    let mut progress = Progress::new(start, "{elapsed:>4} {bar:20} {pos}/{len} {wide_msg}");
    let watched = supervisor.watch(start, None, job, |monitor| {
        if let Some(report) = &monitor.partial().accuracy {
            let tally = report.counts().map(|(name, count)| format!("{count} {name}")).join(", ");
            progress.show(report.finished(), report.total, tally);
        }
    });
    drop(progress);
    let (report, stop) = match watched? {
        Watched::Finished(report, stop) => (report, stop.unwrap_or(Stop::Cancelled)),
        Watched::Abandoned(stop, monitor) => match monitor.partial().accuracy.take() {
            Some(report) => (report, stop),
            None => {
                return conclude(
                    arguments,
                    None,
                    supervisor.given_up(stop, &monitor, None, start),
                    record,
                );
            }
        },
    };
    let printed = print(&if arguments.json { report.to_json() + "\n" } else { table(&report) });
    let summary = summary(&report, stop, start);
    let reported = record.report.map(|file| {
        let network = arguments.question.network.display();
        let among =
            if report.finished() < report.total { " among the finished samples" } else { "" };
        file.write(Page {
            title: "Certified accuracy",
            question: format!(
                "How many of the {samples} keep their label under {network}?\n{}",
                report.words
            ),
            meaning: None,
            answer: table(&report),
            guarantee: format!(
                "The number of robust samples{among} lies between the certified and the attacked \
                 one.\n{summary}"
            ),
            figures: batch::of_data_set(&report),
        })
    });
    printed?;
    note(&format!("{}\n{summary}", report.words));
    reported.transpose()?;
    Ok(ANSWERED)
}

fn table(report: &Accuracy) -> String {
    let finished = report.finished();
    let line = |(name, count): (&str, usize)| {
        let share = match name {
            _ if finished == 0 => return format!("{name:<9} 0/0\n"),
            // An upper bound must stay one.
            "attacked" => (10_000 * count).div_ceil(finished),
            _ => 10_000 * count / finished,
        };
        format!("{name:<9} {count}/{finished} {:.2}%\n", share as f64 / 100.0)
    };
    report.counts().map(line).concat()
}

fn summary(report: &Accuracy, stop: Stop, start: Instant) -> String {
    let mut lines = Vec::new();
    if report.finished() < report.total {
        let (finished, total) = (report.finished(), report.total);
        let reason = wording::reason(&Reason::Stopped(stop));
        lines.push(format!("This covers only the first {finished} of {total} samples: {reason}."));
    }
    for (fate, opening) in [(Fate::Misclassified, "Misclassified"), (Fate::Sat, "Not robust")] {
        let numbered = report.records.iter().enumerate();
        let failing = Vec::from_iter(numbered.filter(|own| own.1.verdict == fate));
        if !failing.is_empty() {
            let noun = if failing.len() == 1 { "sample" } else { "samples" };
            let numbers = wording::list(failing.iter().map(|own| own.0.to_string()));
            lines.push(format!("{opening}: {noun} {numbers}."));
        }
    }
    if report.attacked() > report.certified() {
        lines.push(format!(
            "Undecided: {}, counted as attacked (no failure found) but not as certified.",
            count(report.attacked() - report.certified(), "sample")
        ));
    }
    lines.push(format!("Ended in {:.3} s.", start.elapsed().as_secs_f64()));
    let mut warnings = report.warnings();
    let shown = warnings.by_ref().take(SHOWN_WARNINGS);
    lines.extend(shown.map(|(sample, text)| format!("warning: sample {sample}: {text}")));
    lines.extend(warnings.next().map(|_| "warning: --json lists further warnings".to_owned()));
    lines.join("\n")
}
