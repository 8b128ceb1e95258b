//! The answer of `rate`.

use std::fmt;
use std::time::Duration;

use nnprove_core::{Interval, Rational, Reason, Stop, exact};
use nnprove_engines::rate::{CONFIDENCE, Sample};
use serde_json::{Value, json};

use super::Guard;
use crate::bracket::printable_below;
use crate::trail::Trail;
use crate::{JSON_VERSION, wording};

/// Why a search ended.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ending {
    /// The interval is as narrow as was asked.
    Narrow,
    /// It overlaps no other interval of its ranking.
    Apart,
    /// The precision allows no further split.
    Finest,
    /// What is left of each box is within the error of its volume.
    Rounding,
    Undecided(Reason),
}

/// An interval that holds the true violation rate, however early the search was stopped, and a
/// sampled estimate. All are fractions of 1. It displays as the lines that the command prints.
#[derive(Clone, Debug)]
pub struct Rate {
    pub(crate) interval: Interval,
    pub(crate) sample: Sample,
    pub(crate) boxes: u64,
    pub(crate) trail: Trail,
    pub(crate) ending: Ending,
    pub(crate) guard: Option<Guard>,
    /// The guard knows nothing beyond them.
    pub(crate) supports: Vec<Interval>,
    pub(crate) is_certified: bool,
    pub(crate) warnings: Vec<String>,
    pub(crate) elapsed: Duration,
    pub(crate) method: &'static str,
    pub(crate) gpu: nnprove_core::DeviceUse,
}

impl Rate {
    /// An answer that knows nothing yet.
    pub(crate) fn open(method: &'static str) -> Self {
        Self {
            interval: Interval::new(0.0, 1.0),
            sample: Sample::default(),
            boxes: 0,
            trail: Trail::default(),
            ending: Ending::Undecided(Reason::Stopped(Stop::Cancelled)),
            guard: None,
            supports: Vec::new(),
            is_certified: false,
            warnings: Vec::new(),
            elapsed: Duration::ZERO,
            method,
            gpu: Default::default(),
        }
    }

    /// At or below the true rate.
    pub fn lower(&self) -> f64 {
        printable(self.interval).0
    }

    /// At or above the true rate.
    pub fn upper(&self) -> f64 {
        printable(self.interval).1
    }

    /// A lower and an upper bound on the share that is safe.
    pub fn safe_rate(&self) -> (f64, f64) {
        printable(Interval::point(1.0) - self.interval)
    }

    /// The violating share of random points, moved into the certified interval if it is outside.
    pub fn estimate(&self) -> f64 {
        match self.sample {
            Sample { points: 0, .. } => self.interval.middle(),
            Sample { points, violations } => {
                (violations as f64 / points as f64).clamp(self.lower(), self.upper())
            }
        }
    }

    /// The 99% confidence interval of the random points alone. It is no proof.
    pub fn confidence_interval(&self) -> (f64, f64) {
        let Interval { lower, upper } =
            self.sample.confidence_interval().hull(Interval::point(self.estimate()));
        (lower, upper)
    }

    /// Why the interval is wider than was asked, and what to try.
    pub fn reason(&self) -> Option<String> {
        Some(match &self.ending {
            Ending::Narrow | Ending::Apart => return None,
            Ending::Finest => {
                "no undecided box can be split further; lower --precision, or raise --width"
                    .to_owned()
            }
            Ending::Rounding => "what is undecided is lost in rounding; raise --width, or if the \
                                 region fills little of its box, bound the inputs more tightly"
                .to_owned(),
            Ending::Undecided(Reason::Tie(at)) => format!(
                "around {} the unsafe condition is within rounding error of its boundary; give the property a small margin",
                wording::point(at)
            ),
            Ending::Undecided(reason) => wording::reason(reason),
        })
    }

    /// What else the user should know.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The proved regions, if [`crate::Rating::keep_regions`] asked for them.
    pub fn guard(&self) -> Option<&Guard> {
        self.guard.as_ref()
    }

    /// Whether the file that [`crate::Rating::certificate`] asked for is written.
    pub fn is_certified(&self) -> bool {
        self.is_certified
    }

    /// The object that `nnprove rate --json` prints, on one line.
    pub fn to_json(&self) -> String {
        self.json().to_string()
    }

    pub(crate) fn json(&self) -> Value {
        let object = json!({
            "version": JSON_VERSION,
            "arithmetic": "real",
            "lower": self.lower(),
            "upper": self.upper(),
            "safe_lower": self.safe_rate().0,
            "safe_upper": self.safe_rate().1,
            "estimate": self.estimate(),
            "confidence": CONFIDENCE,
            "confidence_interval": self.confidence_interval(),
            "samples": self.sample.points,
            "sampled_violations": self.sample.violations,
            "method": self.method,
            "boxes": self.boxes,
            "certified": self.is_certified,
            "seconds": self.elapsed.as_secs_f64(),
            "reason": self.reason(),
            "warnings": self.warnings,
        });
        crate::device::with_keys(object, &self.gpu)
    }
}

/// Ends that hold both as floats and as the decimals that are printed for them.
pub(crate) fn printable(interval: Interval) -> (f64, f64) {
    (printable_below(interval.lower), 0.0 - printable_below(-interval.upper))
}

/// Two numbers from 0 to 1, rounded outwards to about two digits of their distance.
pub(crate) fn outwards((lower, upper): (f64, f64)) -> [String; 2] {
    let is_whole = lower == upper && lower.fract() == 0.0;
    let digits = if is_whole { 0 } else { (2.0 - (upper - lower).log10()).clamp(3.0, 17.0) as u32 };
    let scale = 10u64.pow(digits);
    let scaled = |end: f64| exact::from_float(end).unwrap_or_default() * Rational::from(scale);
    [scaled(lower).floor(), scaled(upper).ceil()].map(|whole| {
        match u64::try_from(whole).unwrap_or(0) {
            whole if whole % scale == 0 => (whole / scale).to_string(),
            whole => format!("0.{whole:0width$}", width = digits as usize),
        }
    })
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [violating, safe, likely] =
            [(self.lower(), self.upper()), self.safe_rate(), self.confidence_interval()]
                .map(|ends| outwards(ends).join(", "));
        let (estimate, points) =
            (self.estimate_text(), wording::count(self.sample.points as usize, "sample"));
        writeln!(f, "violation rate  [{violating}]\nsafe rate       [{safe}]")?;
        if self.sample.points == 0 {
            return writeln!(f, "estimate        {estimate}; there is no sample of the region yet");
        }
        writeln!(
            f,
            "estimate        {estimate}; {} of {points} violate, which gives [{likely}] with {}% confidence",
            self.sample.violations,
            100.0 * CONFIDENCE
        )
    }
}

impl Rate {
    /// The estimate, to as many digits as the finer of the two intervals has.
    pub(crate) fn estimate_text(&self) -> String {
        if self.sample.points == 0 {
            return "none".to_owned();
        }
        let ends = [(self.lower(), self.upper()), self.confidence_interval()].map(outwards);
        let digits = ends.iter().flatten().map(|end| end.len().saturating_sub(2)).max();
        format!("{:.*}", digits.unwrap_or(0), self.estimate())
    }
}
