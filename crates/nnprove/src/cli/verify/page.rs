//! The report of `nnprove verify`.

use std::sync::{Arc, OnceLock};

use crate::cli::arguments::Verify;
use crate::cli::output::Report;
use crate::report::witness::Scene;
use crate::report::{Page, in_words, timeline};
use crate::trail::History;
use crate::wording::centre_in_words;
use crate::{Answer, Problem, Verdict};

/// What a run leaves for its report.
#[derive(Default)]
pub(in crate::cli) struct Record {
    pub report: Option<Report>,
    pub problem: Arc<OnceLock<Arc<Problem>>>,
    /// Binary inputs have this in place of a problem.
    pub scene: Option<Scene>,
    pub history: History,
}

impl Record {
    pub(super) fn page(
        &self,
        arguments: &Verify,
        answer: &Answer,
        printed: String,
        summary: &str,
    ) -> Page {
        let (asked, problem) = (&arguments.question, self.problem.get());
        let network = asked.names.in_words(&asked.network);
        let is_existential =
            answer.is_existential || problem.is_some_and(|own| own.origin.is_existential);
        let question = match (&asked.center, &asked.property) {
            (Some(center), _) => {
                let rival =
                    asked.ball.target.map_or("another class".into(), |own| format!("class {own}"));
                let center = centre_in_words(center, asked.ball.sample);
                format!("In {network}, can {rival} beat or tie with the label around {center}?")
            }
            (None, Some(property)) if is_existential => {
                format!("Can {network} give an example of {}?", property.display())
            }
            (None, Some(property)) => format!("Can {network} violate {}?", property.display()),
            (None, None) => format!("Can the condition in {network} be met?"),
        };
        let words = answer
            .ball
            .as_ref()
            .map(|ball| ball.words.clone())
            .or_else(|| Some(in_words(problem?)));
        let words = words.map(|words| format!("\n{words}")).unwrap_or_default();
        let guarantee = match answer.verdict() {
            Verdict::Sat => "The witness was replayed on the network as its file states it.",
            Verdict::Unsat if answer.is_unchecked() => {
                "This is another verifier's word, and no proof of nnprove's."
            }
            Verdict::Unsat => {
                "This is a proof, with every rounding error of its own accounted for."
            }
            Verdict::Unknown | Verdict::TimedOut => "Neither a proof nor a witness was found.",
        };
        let own = problem.and_then(|problem| Scene::of(problem, answer.witness()));
        let mut figures =
            problem.map_or_else(Vec::new, |_| timeline::of_open_problem(answer, &self.history));
        figures.extend(own.iter().chain(&self.scene).flat_map(Scene::figures));
        let reply = match answer.verdict() {
            Verdict::Sat => "Yes. ",
            Verdict::Unsat if !answer.is_unchecked() => "No. ",
            _ => "",
        };
        let summary = summary.replacen(&words, "", 1);
        let (finding, details) = summary.split_once('\n').unwrap_or((&summary, ""));
        Page {
            title: "Verification",
            guarantee: format!("{guarantee}\n{details}"),
            meaning: Some(format!("{reply}{finding}")),
            question: question + &words,
            answer: printed,
            figures,
        }
    }
}
