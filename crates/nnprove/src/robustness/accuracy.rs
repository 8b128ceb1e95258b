//! Clean, attacked and certified accuracy over a data set.

use std::time::Instant;

use nnprove_core::Stop;
use nnprove_formats::InputError;
use serde::Serialize;
use serde_json::{Value, json};

use super::DataSet;
use super::center::winner;
use super::quantity::Quantity;
use crate::engines::prove;
use crate::{Error, JSON_VERSION, Options, Verdict};

/// What became of one sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Fate {
    Misclassified,
    Sat,
    Unsat,
    Unknown,
    TimedOut,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Record {
    pub label: usize,
    pub class: usize,
    pub verdict: Fate,
    pub seconds: f64,
    warnings: Vec<String>,
}

/// How many samples keep their label: at the centre, under attack, and provably.
///
/// The true number of robust samples lies between the certified and the attacked one.
#[derive(Clone, Debug)]
pub struct Accuracy {
    pub(crate) records: Vec<Record>,
    pub(crate) total: usize,
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub(crate) words: String,
    ball: Value,
    arithmetic: crate::Arithmetic,
}

/// Verifies the ball of radius `epsilon` around each sample that the network classifies correctly.
///
/// The timeout applies to each sample. A cancelled run reports the samples that it finished.
pub fn accuracy(data: &DataSet, epsilon: &str, options: &Options) -> Result<Accuracy, Error> {
    let (frame, samples) = (&data.frame, &data.samples);
    if !data.has_labels() {
        let remedy = "add a CSV column `label`, or `y` in an .npz";
        return Err(InputError::new(samples.path(), "it has no labels", remedy).into());
    }
    if frame.settings.label.is_some() || frame.settings.target.is_some() {
        let cause = "--label and --target do not apply to a data set, which has its own labels";
        return Err(Error::request(cause, "leave them out, or choose one sample with --sample"));
    }
    let epsilon = Quantity::epsilon(epsilon, &frame.shape)?;
    let mut ball = frame.json();
    ball["epsilon"] = epsilon.text.clone().into();
    ball["notes"] = samples.notes.clone().into();
    let opening = format!(
        "Each ball is every {} within {} of a sample (L-infinity, boundary included).",
        frame.point_noun(),
        epsilon.words
    );
    let words = [vec![opening], frame.describe(), samples.notes.clone()].concat().join("\n");
    let (records, arithmetic) = (Vec::new(), frame.network.arithmetic.unwrap_or_default());
    let mut report = Accuracy { records, total: samples.count, words, ball, arithmetic };
    options.publish(|partial| partial.accuracy = Some(report.clone()));

    let budget = options.budget(Instant::now());
    let is_cancelled = || budget.check() == Err(Stop::Cancelled);
    // A bad sample is refused now, not after hours of work on the others.
    for sample in (0..samples.count).take_while(|_| !is_cancelled()) {
        frame.checked_values(samples, sample)?;
    }
    for sample in (0..samples.count).take_while(|_| !is_cancelled()) {
        let (start, center) = (Instant::now(), data.center(sample)?);
        let (label, scores) = (center.label(), &center.scores);
        let (mut verdict, mut warnings) = (Fate::Misclassified, Vec::new());
        if (0..scores.len()).all(|class| class == label || scores[class] < scores[label]) {
            let problem = center.problem(|input| &epsilon.values[input]);
            let answer = prove(&problem, &options.for_step())?;
            verdict = match answer.verdict() {
                Verdict::Sat => Fate::Sat,
                Verdict::Unsat => Fate::Unsat,
                _ if is_cancelled() => break,
                Verdict::Unknown => Fate::Unknown,
                Verdict::TimedOut => Fate::TimedOut,
            };
            warnings.extend(answer.reason().filter(|_| verdict == Fate::Unknown));
            warnings.extend(answer.warnings);
        }
        let seconds = start.elapsed().as_secs_f64();
        let record = Record { label, class: winner(scores), verdict, seconds, warnings };
        options.publish(|partial| {
            partial.accuracy.iter_mut().for_each(|so_far| so_far.records.push(record.clone()));
        });
        report.records.push(record);
    }
    Ok(report)
}

impl Accuracy {
    fn count(&self, fate: Fate) -> usize {
        self.records.iter().filter(|record| record.verdict == fate).count()
    }

    /// The number of samples that were finished, from the first on.
    pub fn finished(&self) -> usize {
        self.records.len()
    }

    /// How many of them the model's floats classify correctly, with no tie.
    pub fn clean(&self) -> usize {
        self.finished() - self.count(Fate::Misclassified)
    }

    /// How many of those have no known failure in their ball.
    pub fn attacked(&self) -> usize {
        self.clean() - self.count(Fate::Sat)
    }

    /// How many of those are proved to have none.
    pub fn certified(&self) -> usize {
        self.count(Fate::Unsat)
    }

    #[cfg(feature = "cli")]
    pub(crate) fn counts(&self) -> [(&'static str, usize); 3] {
        [("clean", self.clean()), ("attacked", self.attacked()), ("certified", self.certified())]
    }

    /// Each warning, or reason for `unknown`, with its sample.
    #[cfg(feature = "cli")]
    pub(crate) fn warnings(&self) -> impl Iterator<Item = (usize, &String)> {
        let records = self.records.iter().enumerate();
        records.flat_map(|(sample, record)| record.warnings.iter().map(move |text| (sample, text)))
    }

    /// The object that `nnprove verify --json` prints for a data set, on one line.
    pub fn to_json(&self) -> String {
        let finished = self.finished();
        let share = |count: usize| (finished > 0).then(|| count as f64 / finished as f64);
        json!({
            "version": JSON_VERSION,
            "arithmetic": self.arithmetic.name(),
            "samples": self.total,
            "finished": finished,
            "clean": self.clean(),
            "attacked": self.attacked(),
            "certified": self.certified(),
            "clean_accuracy": share(self.clean()),
            "attacked_accuracy": share(self.attacked()),
            "certified_accuracy": share(self.certified()),
            "ball": self.ball,
            "results": self.records,
        })
        .to_string()
    }
}
