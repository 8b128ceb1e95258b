//! The inputs that guarantee a decision.

use std::fmt;

use nnprove_core::Stop;
use serde_json::json;

use super::stop_words;
use crate::JSON_VERSION;

/// A prime implicant of a class within a region. It displays as a grid: `#` for an input that is
/// fixed at 1, `o` for one that is fixed at the lower value, and `.` for one that does not matter.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub(super) class: usize,
    pub(super) values: Vec<Option<f64>>,
    pub(crate) row: usize,
    pub(super) is_shortest: bool,
    pub(crate) stop: Option<Stop>,
}

/// Rows of `row` cells.
pub(crate) fn grid(cells: impl Iterator<Item = String>, row: usize) -> String {
    cells.collect::<Vec<_>>().chunks(row).map(|cells| cells.join(" ") + "\n").collect()
}

/// Fixed and free inputs, drawn as an [`Explanation`] displays them.
pub(crate) fn pattern(values: &[Option<f64>], row: usize) -> String {
    let cell = |value: &Option<f64>| {
        value.map_or(".", |value| if value == 1.0 { "#" } else { "o" }).to_owned()
    };
    grid(values.iter().map(cell), row)
}

impl Explanation {
    /// The class that it guarantees.
    pub fn class(&self) -> usize {
        self.class
    }

    /// For each input, the value that it must keep, if any.
    pub fn values(&self) -> &[Option<f64>] {
        &self.values
    }

    /// Whether it is proved that none fixes fewer inputs.
    pub fn is_shortest(&self) -> bool {
        self.is_shortest
    }

    /// The object that `nnprove explain --json` prints, on one line.
    pub fn to_json(&self) -> String {
        let fixed: Vec<_> =
            (0..self.values.len()).filter(|&input| self.values[input].is_some()).collect();
        json!({
            "version": JSON_VERSION,
            "arithmetic": "real",
            "class": self.class,
            "fixed": fixed,
            "values": self.values,
            "shortest": self.is_shortest,
            "reason": self.stop.map(stop_words),
        })
        .to_string()
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&pattern(&self.values, self.row))
    }
}
