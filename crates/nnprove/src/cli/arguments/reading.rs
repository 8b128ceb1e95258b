//! The options that say what a network and a property mean.

use std::path::Path;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{ArgAction, Args};
use nnprove_formats::vnnlib::v2;
use nnprove_formats::{File, InputError, dnnp};

use super::UNITS;
use crate::{Arithmetic, Asserts, Error, Grid, Network, arithmetic, engines};

#[derive(Clone, Debug, Args)]
pub(in crate::cli) struct Reading {
    /// Whether the assertions about outputs describe a counterexample or what must hold
    #[arg(long, value_name = "READING", default_value = "unsafe", value_parser = asserts_parser())]
    pub asserts: Asserts,
}

#[derive(Debug, Args)]
pub(in crate::cli) struct Inputs {
    /// Count only inputs that are multiples of this: a decimal or a fraction like 1/255; with
    /// --center, in the units of the centre
    #[arg(long, value_name = "STEP", allow_hyphen_values = true)]
    grid: Option<String>,
    /// Reason about real numbers, or about the model's own floats in any order of summation
    /// [default: real, unless a VNN-LIB 2.0 query declares a float type]
    #[arg(long, value_parser = arithmetic_parser())]
    arithmetic: Option<Arithmetic>,
}

/// The numbers that a question ranges over.
#[derive(Clone, Debug, Default)]
pub(in crate::cli) struct Numbers {
    pub grid: Option<Grid>,
    pub arithmetic: Option<Arithmetic>,
}

impl Numbers {
    pub fn apply(&self, network: Network) -> Network {
        network.on_grid(self.grid.clone()).in_arithmetic(self.arithmetic)
    }
}

#[derive(Clone, Copy, Debug, Args)]
pub(in crate::cli) struct Model {
    /// Read the last layer of a Keras model, a Lambda, as a[0] + a[1:] - mean(a[1:])
    #[arg(long)]
    pub duelling: bool,
    /// The units of an NNET's inputs and outputs; in raw ones it clamps, normalises and scales back
    #[arg(long = "units", value_name = "UNITS", default_value = "normalised", value_parser = units_parser(), action = ArgAction::Set, help_heading = UNITS)]
    pub is_raw: bool,
}

impl Model {
    pub fn read(self, path: impl AsRef<Path>) -> Result<Network, Error> {
        Network::read_listed(path.as_ref(), |file| self.load(file))
    }

    pub fn load(self, file: &File) -> Result<Network, Error> {
        if dnnp::is_named(file) {
            let remedy = "add --network N=FILE for each network that it names";
            return Err(InputError::new(file.path(), "this is a property", remedy).into());
        }
        if v2::resembles(file) {
            return Err(v2::Query::parse(file)?.lack_of_models().into());
        }
        Network::from_file(file, self.duelling, self.is_raw)
    }
}

impl Inputs {
    pub fn numbers(&self) -> Result<Numbers, Error> {
        let grid = self.grid.as_deref().map(str::parse).transpose()?;
        arithmetic::demand_no_grid(self.arithmetic, grid.as_ref())?;
        Ok(Numbers { grid, arithmetic: self.arithmetic })
    }

    /// Refuses to ask another verifier about floats.
    pub fn demand_own(&self, engines: &[String]) -> Result<(), Error> {
        match engines.iter().find(|name| !engines::is_own(name)) {
            Some(name) if self.arithmetic == Some(Arithmetic::Float) => Err(Error::request(
                &format!("`{name}` is another verifier, and proves nothing about floats"),
                "leave out --arithmetic, or choose one of nnprove's engines",
            )),
            _ => Ok(()),
        }
    }
}

fn arithmetic_parser() -> impl TypedValueParser<Value = Arithmetic> {
    PossibleValuesParser::new(["real", "float"]).try_map(|word| word.parse::<Arithmetic>())
}

fn asserts_parser() -> impl TypedValueParser<Value = Asserts> {
    let read = |word: String| if word == "safe" { Asserts::Safe } else { Asserts::Unsafe };
    PossibleValuesParser::new(["unsafe", "safe"]).map(read)
}

fn units_parser() -> impl TypedValueParser<Value = bool> {
    let words = [PossibleValue::new("normalised").alias("normalized"), PossibleValue::new("raw")];
    PossibleValuesParser::new(words).map(|word| word == "raw")
}
