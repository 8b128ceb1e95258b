//! An option with one exact value for each input, given as a number, a list or a file.

use std::path::Path;

use nnprove_core::Rational;
use nnprove_formats::File;
use nnprove_formats::samples::{self, Expected, parse_number};

use super::layout::InputShape;
use crate::Error;
use crate::wording::list;

/// What every value must satisfy.
#[derive(Clone, Copy)]
pub(crate) enum Sign {
    Any,
    NotNegative,
    Positive,
}

#[derive(Clone, Debug)]
pub(crate) struct Quantity {
    /// One for each input.
    pub values: Vec<Rational>,
    /// As the user gave it.
    pub text: String,
    /// The same, with the way in which it was spread over the inputs.
    pub words: String,
}

impl Quantity {
    pub fn read(option: &str, text: &str, sign: Sign, shape: &InputShape) -> Result<Self, Error> {
        let (complaint, remedy) = match sign {
            Sign::Positive => ("the value is not above zero", "a standard deviation is positive"),
            _ => ("the value is negative", "a distance is zero or more"),
        };
        let is_refused = |value: &Rational| match sign {
            Sign::Any => false,
            Sign::NotNegative => *value < Rational::ZERO,
            Sign::Positive => *value <= Rational::ZERO,
        };
        let refuse =
            |cause: &str, remedy: &str| Error::request(&format!("{option}: {cause}"), remedy);
        let items = || text.split(',').map(str::trim);
        let (given, words) = match items().map(parse_number).collect::<Result<Vec<_>, _>>() {
            Ok(given) => {
                if let Some((_, item)) = given.iter().zip(items()).find(|pair| is_refused(pair.0)) {
                    return Err(refuse(&format!("at `{item}`, {complaint}"), remedy));
                }
                (given, list(items().map(str::to_owned).collect::<Vec<_>>().into_iter()))
            }
            Err(_) if Path::new(text).exists() => {
                let expected = Expected { inputs: shape.size(), classes: 1 };
                let samples = samples::read(&File::read(Path::new(text))?, expected)?;
                if samples.count > 1 || samples.labels.is_some() {
                    return Err(refuse(&format!("{text} holds a data set"), &shape.list_remedy()));
                }
                let mut given = samples.values(0)?;
                if let Some(element) = given.iter().position(is_refused) {
                    return Err(samples.error_at(0, element, complaint, remedy).into());
                }
                if given.len() == shape.size() {
                    given =
                        shape.clone().fit(&samples)?.iter().map(|&i| given[i].clone()).collect();
                }
                (given, format!("the values in {text}"))
            }
            Err(cause) => {
                let remedy =
                    "write a decimal, a fraction like 8/255, a list with commas, or a file's path";
                return Err(refuse(&format!("{cause}, and there is no such file"), remedy));
            }
        };
        let (values, words) = match given.len() {
            1 => (vec![given[0].clone(); shape.size()], words),
            count if count == shape.size() => (given, format!("{words} (for each input)")),
            count => {
                let (channels, layout) = shape.channels(count).ok_or_else(|| {
                    refuse(&format!("{count} values do not fit the input"), &shape.list_remedy())
                })?;
                let values = channels.into_iter().map(|channel| given[channel].clone()).collect();
                (values, format!("{words} (for each channel, {layout})"))
            }
        };
        Ok(Self { values, text: text.to_owned(), words })
    }

    pub fn epsilon(text: &str, shape: &InputShape) -> Result<Self, Error> {
        Self::read("--epsilon", text, Sign::NotNegative, shape)
    }
}
