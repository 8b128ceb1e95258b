//! `nnprove verify`.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::arguments::Verify;
use super::output::{OutputFile, note, print};
use super::supervisor::Supervisor;
use super::{ANSWERED, UNEXPECTED};
use crate::wording::count;
use crate::{Answer, Error, Monitor, Network, Problem, Verdict};

/// A run that ends sooner shows no progress bar.
const QUIET_TIME: Duration = Duration::from_millis(300);

pub(super) fn run(arguments: &Verify, start: Instant) -> Result<u8, Error> {
    let (network, property) = (arguments.network.clone(), arguments.property.clone());
    let prepare = |path| OutputFile::prepare(path, &[&network, &property]);
    let result_file = arguments.result.as_deref().map(prepare).transpose()?;

    let asserts = arguments.search.asserts;
    let read = move || Problem::read(&Network::read(network)?, property, asserts);
    let mut bar = None;
    let answer = Supervisor::new(arguments.search.options(), asserts).run(
        start,
        arguments.timeout,
        read,
        |monitor| {
            if start.elapsed() > QUIET_TIME {
                show_progress(bar.get_or_insert_with(progress_bar), monitor);
            }
        },
    );
    drop(bar);

    // The answer is printed even if the file cannot be written, so that it is not lost.
    let written = result_file.map(|file| file.write(&result_text(answer.as_ref().ok())));
    let answer = answer?;
    print(&match (arguments.json, answer.witness()) {
        (true, _) => answer.to_json() + "\n",
        (false, Some(witness)) => format!("sat\n{witness}"),
        (false, None) => format!("{}\n", answer.verdict()),
    })?;
    note(&summary(&answer));
    written.transpose()?;
    match arguments.expect {
        Some(expected) if expected != answer.verdict() => {
            note(&format!("error: expected {expected}, but the answer is {}", answer.verdict()));
            Ok(UNEXPECTED)
        }
        _ => Ok(ANSWERED),
    }
}

/// It draws only on a terminal.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{elapsed:>4} {bar:30} {wide_msg}");
    let style = style.expect("the template is valid");
    ProgressBar::new(1000).with_style(style).with_finish(ProgressFinish::AndClear)
}

fn show_progress(bar: &ProgressBar, monitor: &Monitor) {
    bar.set_position((1000.0 * monitor.proved_share()) as u64);
    let boxes = count(monitor.subproblems() as usize, "box");
    bar.set_message(format!("{} proved, {boxes}", percent(monitor.proved_share())));
}

/// Rounded down, so that 100% means all.
fn percent(share: f64) -> String {
    format!("{:.2}%", (1e4 * share).floor().min(9999.0) / 100.0)
}

/// The result file of VNN-COMP, which spells some verdicts in its own way.
fn result_text(answer: Option<&Answer>) -> String {
    match answer.map(|answer| (answer.verdict(), answer.witness())) {
        Some((_, Some(witness))) => format!("sat\n{witness}"),
        Some((Verdict::TimedOut, _)) => "timeout\n".to_owned(),
        Some((verdict, _)) => format!("{verdict}\n"),
        None => "error\n".to_owned(),
    }
}

fn summary(answer: &Answer) -> String {
    let mut text = match (answer.verdict(), answer.reason()) {
        (Verdict::Sat, _) => {
            "The property fails: this input meets the unsafe condition.".to_owned()
        }
        (_, None) => "The property holds: no real input in the region is unsafe.".to_owned(),
        (_, Some(reason)) if answer.subproblems() == 0 => format!("Undecided: {reason}."),
        (_, Some(reason)) => {
            let bound = answer
                .bound()
                .map(|bound| format!("; the best bound on the margin is {bound:.3e}"));
            let share = percent(answer.proved_share());
            format!(
                "Undecided: {reason}.\n{share} of the region is proved safe{}.",
                bound.unwrap_or_default()
            )
        }
    };
    let work = match answer.subproblems() {
        0 => "Ended".to_owned(),
        boxes => format!("Searched {}", count(boxes as usize, "box")),
    };
    text += &format!(
        "\nThe assertions were read as the {} condition.\n{work} in {:.3} s.",
        answer.asserts,
        answer.elapsed.as_secs_f64()
    );
    answer.warnings().iter().fold(text, |text, warning| format!("{text}\nwarning: {warning}"))
}
