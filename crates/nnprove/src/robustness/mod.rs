//! The robustness of a classifier around given inputs, with no property file.

mod accuracy;
mod center;
mod contest;
mod data_set;
mod frame;
mod layout;
mod quantity;

#[cfg(feature = "cli")]
pub(crate) use accuracy::Fate;
pub use accuracy::{Accuracy, accuracy};
pub(crate) use center::Ball;
pub use center::Center;
pub(crate) use contest::Contest;
pub use data_set::DataSet;
pub(crate) use frame::scores;
pub(crate) use layout::InputShape;
pub use layout::Layout;
pub(crate) use quantity::{Quantity, Sign};

/// What counts as a failure around a centre, and how its values reach the network.
///
/// Numbers are given as text so that they stay exact: a decimal, or a fraction like `8/255`.
/// The centre, the distances and the clip range are all in the units of the centre's file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Robustness {
    label: Option<usize>,
    target: Option<usize>,
    clip: Option<[String; 2]>,
    mean: Option<String>,
    std: Option<String>,
    layout: Option<Layout>,
}

impl Robustness {
    /// The class that must win. By default it is the file's label, or else the centre's class.
    pub fn label(self, class: usize) -> Self {
        Self { label: Some(class), ..self }
    }

    /// Counts only this class's reaching the label's score as a failure.
    pub fn target(self, class: usize) -> Self {
        Self { target: Some(class), ..self }
    }

    /// Keeps every input within this range.
    pub fn clip(self, lower: &str, upper: &str) -> Self {
        Self { clip: Some([lower, upper].map(str::to_owned)), ..self }
    }

    /// The network receives `(x - mean) / std`. This is one number, a list with commas of one for
    /// each channel or input, or the path of a file that holds such a list.
    pub fn mean(self, values: &str) -> Self {
        Self { mean: Some(values.to_owned()), ..self }
    }

    /// The divisor of the normalisation, in the forms of [`Self::mean`].
    pub fn std(self, values: &str) -> Self {
        Self { std: Some(values.to_owned()), ..self }
    }

    /// Where the network expects its channels, if its shape does not tell.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout: Some(layout), ..self }
    }
}
