//! The stars of a reachable set and of the counterexamples, and their file.

use std::path::Path;

use nnprove_core::Interval;
use nnprove_formats::{File, InputError};
use nnprove_star::{Form, HUGE, Predicate, Row};
use serde::{Deserialize, Serialize, Serializer};

use super::Star;
use crate::Error;

/// The version of the format. Keys may be added within a version.
const VERSION: u32 = 1;

/// What [`crate::reach`] found, and what `nnprove reach --stars` writes.
///
/// The first variables of each star are the network's inputs.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StarSets {
    pub(crate) outputs: Vec<Star>,
    pub(crate) counterexamples: Option<Vec<Star>>,
    pub(crate) is_complete: bool,
    pub(crate) is_exact: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored<Stars> {
    version: u32,
    complete: bool,
    exact: bool,
    stars: Stars,
    counterexamples: Option<Stars>,
}

#[derive(Serialize, Deserialize)]
struct StoredStar {
    bounds: Vec<[f64; 2]>,
    constraints: Vec<StoredForm>,
    /// Left out where they are the variables themselves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    coordinates: Option<Vec<StoredForm>>,
}

#[derive(Serialize, Deserialize)]
struct StoredForm {
    terms: Vec<(u32, f64)>,
    /// An infinite end is `null`.
    offset: [Option<f64>; 2],
    #[serde(default, skip_serializing_if = "Option::is_none")]
    strict: Option<bool>,
}

/// Stars that are converted one at a time as they are written, and whether they have coordinates.
struct Listed<'a>(&'a [Star], bool);

impl Serialize for Listed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let form = |form: &Form, strict| StoredForm {
            terms: form.terms().to_vec(),
            offset: [form.offset.lower, form.offset.upper].map(|end| Some(end + 0.0)),
            strict,
        };
        serializer.collect_seq(self.0.iter().map(|Star(star)| StoredStar {
            bounds: star.predicate.bounds.iter().map(|side| [side.lower, side.upper]).collect(),
            constraints:
                star.predicate.rows.iter().map(|r| form(&r.form, Some(r.is_strict))).collect(),
            coordinates: self.1.then(|| star.coordinates.iter().map(|c| form(c, None)).collect()),
        }))
    }
}

impl StoredStar {
    fn restore(&self) -> Option<Star> {
        let side = |&[lower, upper]: &[f64; 2]| {
            Some(Interval::new(lower, upper))
                .filter(|side| lower <= upper && side.magnitude() <= HUGE)
        };
        let bounds: Vec<_> = self.bounds.iter().map(side).collect::<Option<_>>()?;
        let form = |StoredForm { terms, offset: [lower, upper], .. }: &StoredForm| {
            let offset =
                Interval::new(lower.unwrap_or(-f64::INFINITY), upper.unwrap_or(f64::INFINITY));
            let is_valid = offset.lower <= offset.upper
                && terms.is_sorted_by(|a, b| a.0 < b.0)
                && terms.iter().all(|term| (term.0 as usize) < bounds.len() && term.1 != 0.0);
            is_valid.then(|| Form::new(terms, offset, &bounds))
        };
        let row = |stored| Some(Row::new(form(stored)?, stored.strict?));
        let rows = self.constraints.iter().map(row).collect::<Option<_>>()?;
        let mut star = nnprove_star::Star::of(Predicate { bounds: bounds.clone(), rows });
        if let Some(coordinates) = &self.coordinates {
            star.coordinates = coordinates.iter().map(form).collect::<Option<_>>()?;
        }
        Some(Star(star))
    }
}

impl StarSets {
    /// Stars of the network's outputs.
    pub fn outputs(&self) -> &[Star] {
        &self.outputs
    }

    /// Polytopes of inputs that meet the unsafe condition. `None` if they were not computed.
    pub fn counterexamples(&self) -> Option<&[Star]> {
        self.counterexamples.as_deref()
    }

    /// Whether nothing is missing from either list. A run that was stopped has only some stars.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Whether the stars come from the exact method, and so hold nothing more but for rounding.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }

    /// The content of the file, on one line.
    pub fn to_json(&self) -> String {
        let stored = Stored {
            version: VERSION,
            complete: self.is_complete,
            exact: self.is_exact,
            stars: Listed(&self.outputs, true),
            counterexamples: self.counterexamples().map(|stars| Listed(stars, false)),
        };
        serde_json::to_string(&stored).expect("it holds only numbers and lists")
    }

    /// Reads what [`Self::to_json`] wrote.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let refuse = |cause: String| {
            let remedy =
                "name a file that `nnprove reach --stars` of this or an older release wrote";
            Error::from(InputError::new(path.as_ref(), cause, remedy))
        };
        let damaged = |error| refuse(format!("this is no file of stars: {error}"));
        let file = File::read(path.as_ref())?;
        let text = file.text();
        let Header { version } = serde_json::from_str(&text).map_err(damaged)?;
        if version != VERSION {
            return Err(refuse(format!("its format has version {version}, not {VERSION}")));
        }
        let stored: Stored<Vec<StoredStar>> = serde_json::from_str(&text).map_err(damaged)?;
        let restore = |stars: &Vec<StoredStar>| {
            let restored = stars.iter().map(StoredStar::restore).collect::<Option<_>>();
            restored.ok_or_else(|| refuse("a star has a reversed interval or a stray term".into()))
        };
        Ok(Self {
            outputs: restore(&stored.stars)?,
            counterexamples: stored.counterexamples.as_ref().map(restore).transpose()?,
            is_complete: stored.complete,
            is_exact: stored.exact,
        })
    }
}
