//! The line-based formats of other verifiers: NNET, Planet's RLV, ERAN's files and Marabou's properties.
//!
//! Weights become the nearest `f64`, as in those tools. The numbers of a property stay exact.

pub mod eran;
mod lines;
pub mod marabou;
pub mod nnet;
mod nnet_units;
pub mod rlv;

use self::lines::Lines;
use crate::File;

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
        let mut lines = Lines::new(file, &head);
        let first = lines.next()?.text;
        let second = lines.next().map(|line| line.text);
        let is_count = |field: &str| field.trim().parse::<u32>().is_ok_and(|count| count > 0);
        let fields: Vec<_> = first.trim_end_matches([',', ' ', '\t']).split(',').collect();
        if fields.len() == 4 && fields.iter().all(|field| is_count(field)) && second.is_some() {
            Some(Self::Nnet)
        } else if first.split_whitespace().next() == Some("Input")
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
