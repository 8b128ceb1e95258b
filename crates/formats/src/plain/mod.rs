//! The line-based formats of other verifiers: NNET, Planet's RLV, ERAN's files and Marabou's properties.
//!
//! Weights become the nearest `f64`, as in those tools. The numbers of a property stay exact.

pub mod eran;
mod lines;
pub mod marabou;
pub mod nnet;
mod nnet_units;
pub mod rlv;

use self::lines::{Line, Lines, shown};
use crate::{File, InputError, Kind};

/// One of these formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A network, in either flavour.
    Nnet,
    /// A network with its query.
    Rlv,
    /// A network, from TensorFlow or from PyTorch.
    Eran,
    /// A property.
    Marabou,
    /// An input box, output constraints, or both.
    EranProperty,
}

impl Format {
    /// Whether it holds a network.
    pub fn is_network(self) -> bool {
        matches!(self, Self::Nnet | Self::Rlv | Self::Eran)
    }

    /// Tells from the first line that is no comment. The rest may still be malformed.
    pub fn of(file: &File) -> Option<Self> {
        let head = file.head_of(1 << 16);
        Self::opening(Lines::new(file, &head))
    }

    /// The refusal of a network that has a few lines of prose above it.
    pub(crate) fn refuse_title(file: &File) -> Option<InputError> {
        let head = file.head_of(1 << 16);
        let after = |title| Self::opening(Lines::new(file, &head).skip(title));
        (1..=5).find_map(after).filter(|format| format.is_network())?;
        let first = Lines::new(file, &head).next().filter(|_| file.kind() == Kind::Other)?;
        let cause = format!("`{}` stands above the network, and is no comment", shown(first.text));
        Some(first.error(cause, "begin each line of a title with //"))
    }

    fn opening<'a>(mut lines: impl Iterator<Item = Line<'a>>) -> Option<Self> {
        let line = lines.next()?;
        let (first, second) = (line.text, lines.next().map(|line| line.text));
        let is_count = |field: &str| field.parse::<u32>().is_ok_and(|count| count > 0);
        let fields: Vec<_> = line.fields().collect();
        if fields.len() == 4 && fields.iter().all(|field| is_count(field)) && second.is_some() {
            Some(Self::Nnet)
        } else if first
            .split_whitespace()
            .next()
            .is_some_and(|word| word.eq_ignore_ascii_case("Input"))
            && first.split_whitespace().count() == 2
        {
            Some(Self::Rlv)
        } else if eran::resembles(first) {
            Some(Self::Eran)
        } else if eran::property::resembles(first, second) {
            Some(Self::EranProperty)
        } else {
            marabou::resembles(first).then_some(Self::Marabou)
        }
    }
}
