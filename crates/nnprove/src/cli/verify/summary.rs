//! What `verify` says about its answer on the standard error.

use std::path::Path;

use nnprove_core::Reason;

use crate::cli::supervisor::NOT_SAVED;
use crate::wording::count;
use crate::{Answer, Arithmetic, Verdict, Witness};

/// Rounded down, so that 100% means all.
pub(super) fn percent(share: f64) -> String {
    format!("{:.2}%", (1e4 * share).floor().min(9999.0) / 100.0)
}

/// How a search that was stopped can go on.
fn way_to_resume(answer: &Answer, checkpoint: Option<&Path>) -> Option<String> {
    let is_lost = answer.warnings().iter().any(|warning| warning.starts_with(NOT_SAVED));
    if is_lost || !matches!(answer.reason, Some(Reason::Stopped(_))) {
        return None;
    }
    match checkpoint {
        Some(path) => Some(format!(
            "What is still open is saved in {}; run the same command again to resume.",
            path.display()
        )),
        None => answer
            .open_part()
            .filter(|_| !answer.engine.starts_with("star-"))
            .map(|_| "With --checkpoint FILE, a later run resumes where one stops.".to_owned()),
    }
}

pub(super) fn summary(answer: &Answer, checkpoint: Option<&Path>) -> String {
    let statement = answer.outside.as_ref().map(|own| &own.statement[..]).unwrap_or_default();
    let is_float = answer.arithmetic == Arithmetic::Float;
    let input = if is_float { "input" } else { "real input" };
    let mut text = match (answer.verdict(), answer.reason()) {
        _ if answer.is_unchecked() => statement.to_owned(),
        (Verdict::Sat, _) if answer.is_existential => {
            "The property holds: this input is an example.".to_owned()
        }
        (_, None) if answer.is_existential => {
            format!("The property fails: no {input} is an example.")
        }
        (Verdict::Sat, _)
            if let Some(contest) = answer.ball.as_ref().and_then(|own| own.contest.as_ref()) =>
        {
            let outputs = answer.witness().map(Witness::outputs).unwrap_or_default();
            format!("Not robust: at this input of the ball, {}.", contest.failure(outputs))
        }
        (_, None) if let Some(target) = answer.ball.as_ref().and_then(|own| own.target) => {
            format!("Robust against class {target}: it never reaches the label in the ball.")
        }
        (_, None) if answer.ball.is_some() => "Robust: the whole ball is certified.".to_owned(),
        (Verdict::Sat, _) => {
            "The property fails: this input meets the unsafe condition.".to_owned()
        }
        (_, None) if answer.grid.is_some() => {
            "The property holds: no grid point in the region is unsafe.".to_owned()
        }
        (_, None) => format!("The property holds: no {input} in the region is unsafe."),
        (_, Some(reason)) if answer.subproblems() == 0 => format!("Undecided: {reason}."),
        (_, Some(reason)) => {
            let bound = answer.bound().map(|bound| {
                format!(
                    "; the best bound on the margin is {bound:.3e}, and a proof needs it above 0"
                )
            });
            let share = percent(answer.proved_share());
            format!(
                "Undecided: {reason}.\n{share} of the region is proved safe{}.",
                bound.unwrap_or_default()
            )
        }
    };
    text.extend(answer.witness().and(answer.outside.as_ref()).map(|_| format!("\n{statement}")));
    let resuming = way_to_resume(answer, checkpoint);
    text.extend(answer.open_part().into_iter().chain(resuming.as_deref()).flat_map(|s| ["\n", s]));
    let work = match answer.subproblems() {
        _ if let Some(own) = &answer.outside => {
            let runs = count(own.runs, "run");
            format!(
                "Translating took {:.1} ms. Ended after {runs} of {}",
                1e3 * own.translation_seconds,
                own.tool
            )
        }
        0 => "Ended".to_owned(),
        number => format!("Searched {}", count(number as usize, "subproblem")),
    };
    let question = match &answer.ball {
        Some(ball) => ball.words.clone(),
        None => {
            let grid = answer
                .grid
                .as_ref()
                .map(|grid| format!(" {}", grid.sentence()))
                .unwrap_or_default();
            match answer.is_existential {
                true => format!("The property asks for an example.{grid}"),
                false => {
                    format!("The assertions were read as the {} condition.{grid}", answer.asserts)
                }
            }
        }
    };
    if is_float {
        text += match answer.verdict() {
            Verdict::Sat => "\nThis is about the model's floats, summed in the order of the file.",
            _ => "\nThis is about the model's floats, in any order of summation.",
        };
    }
    text.extend(answer.units.iter().flat_map(|units| ["\n", units]));
    text += &format!("\n{question}\n{work} in {:.3} s.", answer.elapsed.as_secs_f64());
    text += &crate::device::sentence(&answer.gpu);
    answer.warnings().iter().fold(text, |text, warning| format!("{text}\nwarning: {warning}"))
}
