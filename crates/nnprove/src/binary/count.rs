//! The exact number of members of a region that get another class.

use std::fmt;
use std::time::{Duration, Instant};

use dashu_int::UBig;
use nnprove_boolean::{Counting, Counts, Members};
use nnprove_core::{Rational, Stop, exact};
use serde_json::{Value, json};

use super::{BinaryRegion, classifier, has_ties, stop_words};
use crate::{Error, JSON_VERSION, Network, Options};

/// Exact counts, as decimal text since they outgrow every integer type. It displays as the lines
/// that the command prints.
#[derive(Clone, Debug)]
pub struct Count {
    pub(crate) label: Option<usize>,
    pub(crate) region_size: Option<UBig>,
    /// For the distances that were finished: by class, or else the members with the label and without.
    pub(crate) counts: Counts,
    pub(crate) is_by_class: bool,
    pub(crate) ties: Option<bool>,
    pub(crate) stop: Option<Stop>,
    pub(crate) method: &'static str,
    pub(crate) elapsed: Duration,
}

/// Counts the members of a region whose class is not its label, by the fastest exact method.
/// Of equal scores, the first wins.
///
/// ```
/// use nnprove::{BinaryRegion, Network, Options, count};
///
/// # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
/// let network = Network::read("examples/strokes/strokes.onnx")?;
/// let region = BinaryRegion::read(&network, "examples/strokes/bar.csv")?.radius(2);
/// assert_eq!(count(&network, &region, &Options::default())?.region_size().unwrap(), "667");
/// # Ok::<(), nnprove::Error>(())
/// ```
pub fn count(network: &Network, region: &BinaryRegion, options: &Options) -> Result<Count, Error> {
    count_by(network, region, Counting::Auto, false, options)
}

pub(crate) fn count_by(
    network: &Network,
    region: &BinaryRegion,
    method: Counting,
    is_by_class: bool,
    options: &Options,
) -> Result<Count, Error> {
    let start = Instant::now();
    let (budget, mut answer) = (options.budget(start), Count { is_by_class, ..Count::open() });
    let result = classifier(network, region, &budget)?.and_then(|classifier| {
        let label = *answer
            .label
            .insert(region.label.unwrap_or_else(|| classifier.class_of(&region.inner.centre)));
        answer.region_size = Some(Members::size_of(&region.inner, &budget)?);
        let is_right = classifier.classes[label];
        let outcomes = if is_by_class { &classifier.classes[..] } else { &[is_right, !is_right] };
        let method = nnprove_boolean::count(
            &classifier.logic,
            outcomes,
            &region.inner,
            method,
            &budget,
            &mut answer.counts,
        )?;
        answer.method = if method == Counting::Merge { "merge" } else { "enumerate" };
        answer.ties = has_ties(&classifier, &region.inner, &budget);
        Ok(())
    });
    Ok(Count { stop: result.err(), elapsed: start.elapsed(), ..answer })
}

/// A quotient, as the nearest float.
pub(crate) fn share(part: &UBig, whole: &UBig) -> f64 {
    if whole.is_zero() {
        0.0
    } else {
        exact::nearest(&Rational::from_parts(part.clone().into(), whole.clone()))
    }
}

impl Count {
    /// An answer that knows nothing yet.
    pub(crate) fn open() -> Self {
        let (stop, elapsed) = (Some(Stop::Cancelled), Duration::ZERO);
        Self {
            label: None,
            region_size: None,
            counts: Vec::new(),
            is_by_class: false,
            ties: None,
            stop,
            method: "none finished",
            elapsed,
        }
    }

    /// The members and the misclassified ones at each distance.
    pub(crate) fn rows(&self) -> impl Iterator<Item = [UBig; 2]> + '_ {
        let right = self.label.filter(|_| self.is_by_class).unwrap_or(0);
        self.counts.iter().map(move |row| {
            let all: UBig = row.iter().sum();
            [all.clone(), all - &row[right]]
        })
    }

    fn total(&self) -> Option<UBig> {
        self.stop.is_none().then(|| self.rows().map(|[_, wrong]| wrong).sum())
    }

    /// The number of members, unless the run was stopped at once.
    pub fn region_size(&self) -> Option<String> {
        self.region_size.as_ref().map(UBig::to_string)
    }

    /// The number of those with another class, unless the run was stopped.
    pub fn misclassified(&self) -> Option<String> {
        self.total().as_ref().map(UBig::to_string)
    }

    /// The misclassified members at each distance from 0 on. A stopped run has the first few.
    pub fn by_distance(&self) -> Vec<String> {
        self.rows().map(|[_, wrong]| wrong.to_string()).collect()
    }

    /// The members of each class, if this comes from a diagram.
    pub fn by_class(&self) -> Option<Vec<String>> {
        let classes =
            self.counts.first().filter(|_| self.is_by_class && self.stop.is_none())?.len();
        Some(
            (0..classes)
                .map(|class| self.counts.iter().map(|row| &row[class]).sum::<UBig>().to_string())
                .collect(),
        )
    }

    /// Why the run ended early, and what to try.
    pub fn reason(&self) -> Option<String> {
        self.stop.map(stop_words)
    }

    /// The object that `nnprove count --json` prints, on one line.
    pub fn to_json(&self) -> String {
        self.json().to_string()
    }

    pub(crate) fn json(&self) -> Value {
        let row = |(distance, [size, wrong]): (usize, [UBig; 2])| json!({ "distance": distance, "size": size.to_string(), "misclassified": wrong.to_string() });
        json!({
            "version": JSON_VERSION,
            "arithmetic": "real",
            "region_size": self.region_size(),
            "misclassified": self.misclassified(),
            "label": self.label,
            "by_distance": self.rows().enumerate().map(row).collect::<Vec<_>>(),
            "by_class": self.by_class(),
            "ties": self.ties,
            "method": self.method,
            "seconds": self.elapsed.as_secs_f64(),
            "reason": self.reason(),
        })
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.total(), &self.region_size) {
            (Some(wrong), Some(size)) => writeln!(
                f,
                "{wrong} of {size} are misclassified ({:.4}%)",
                100.0 * share(&wrong, size)
            )?,
            _ => writeln!(
                f,
                "{}",
                if self.stop == Some(Stop::Deadline) { "timed-out" } else { "unknown" }
            )?,
        }
        for (distance, [size, wrong]) in self.rows().enumerate() {
            writeln!(f, "distance {distance}: {wrong} of {size}")?;
        }
        self.by_class()
            .into_iter()
            .flatten()
            .enumerate()
            .try_for_each(|(class, members)| writeln!(f, "class {class}: {members}"))
    }
}
