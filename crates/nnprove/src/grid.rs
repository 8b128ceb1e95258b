//! Quantized inputs: the step that the user gave, and what to tell them about it.

use std::fmt;
use std::str::FromStr;

use nnprove_core::{Formula, Graph, Rational, exact, grid};
use nnprove_formats::samples::parse_number;

use crate::Error;

/// The real multiples of a step. It parses from, and displays as, a decimal or a fraction like `1/255`.
#[derive(Clone, Debug)]
pub struct Grid {
    /// In the units of the network, which differ from those of `text` behind a normalisation.
    pub(crate) step: Rational,
    text: String,
}

impl FromStr for Grid {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let refuse = |cause: &str| {
            Error::request(&format!("--grid: {cause}"), "write a step like 1/255 or 0.01")
        };
        let step = parse_number(text).map_err(|cause| refuse(&cause))?;
        if step <= Rational::ZERO {
            return Err(refuse("the step is not above zero"));
        }
        Ok(Self { step, text: text.trim().to_owned() })
    }
}

impl fmt::Display for Grid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Grid {
    /// The grid that the network sees behind `(x - mean) / std`, if that is one of multiples again.
    pub(crate) fn normalised(&self, mean: &[Rational], std: &[Rational]) -> Result<Self, Error> {
        let is_uniform = std.iter().all(|own| *own == std[0]);
        if !is_uniform || !mean.iter().all(|mean| (mean / &self.step).is_int()) {
            return Err(Error::request(
                "--grid needs a --mean that lies on the grid, and one --std for all inputs",
                "export the model with its normalisation inside, and leave --mean and --std out",
            ));
        }
        let step = std.first().map_or(self.step.clone(), |std| &self.step / std);
        Ok(Self { step, text: self.text.clone() })
    }

    pub(crate) fn sentence(&self) -> String {
        format!("Only inputs that are multiples of {self} count (--grid).")
    }

    /// A warning for the first bound that misses a grid point by so little that it may be meant.
    pub(crate) fn near_miss(&self, graph: &Graph, formula: &Formula) -> Option<String> {
        formula.atoms.iter().find_map(|atom| {
            let [(variable, _)] = atom.terms[..] else { return None };
            let input = graph.input_position(variable)?;
            let point = exact::nearest(&grid::barely_excluded(&self.step, atom)?);
            Some(format!(
                "a bound on X_{input} leaves out the grid point {point:?} by less than a thousandth \
                 of a step; if it was rounded, widen it, or give it as an exact fraction"
            ))
        })
    }
}
