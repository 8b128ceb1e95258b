//! How one input is distributed.

use serde::{Deserialize, Serialize};

use crate::Rational;

/// The distribution of one input. Inputs are independent, and a property's region truncates them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Law {
    /// Every value is as likely as any other.
    #[default]
    Uniform,
    /// A normal distribution.
    Normal {
        /// Its mean before truncation.
        mean: Rational,
        /// Its standard deviation before truncation, above zero.
        deviation: Rational,
        /// The least and the greatest value, if there are such. The first is below the second.
        limits: [Option<Rational>; 2],
    },
    /// Uniform within each bin, and never outside the bins.
    Histogram {
        /// Strictly increasing, and one more than the weights.
        edges: Vec<Rational>,
        /// Proportional to each bin's probability. None is negative, and not all are zero.
        weights: Vec<Rational>,
    },
}
