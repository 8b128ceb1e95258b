//! What a search has proved about the input region, in exact terms.

/// The regions that are proved safe or violating, for one network and one property.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    /// The hash of the network.
    pub network: u64,
    /// The hash of the property.
    pub property: u64,
    /// The length of a state.
    pub inputs: usize,
    /// The number of scores, one for each action.
    pub outputs: usize,
    /// The boxes of the input region. They may overlap.
    pub parts: Vec<Part>,
    /// What the property forbids, if it is about the choice of an action.
    pub rules: Vec<Rule>,
}

/// One closed box, and what is known inside it.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    /// The lower and upper end of every input.
    pub sides: Vec<[f64; 2]>,
    /// The inputs that planes and splits read.
    pub axes: Vec<u32>,
    /// The root comes first. Every other node has one parent.
    pub nodes: Vec<Node>,
}

/// A closed box within a [`Part`].
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// Values up to and including `cut` go to node `first`, and the others to `first + 1`.
    Split {
        /// A position in [`Part::axes`].
        axis: u32,
        /// Where the halves meet.
        cut: f64,
        /// The index of the lower half. It is greater than this node's own.
        first: u32,
    },
    /// Each side is `None` for nowhere, or a list of planes that must all hold, so that an empty
    /// list means the whole leaf.
    ///
    /// The lists are flat. A plane is a constant followed by one coefficient for each axis, and
    /// holds where `constant + Σ coefficient · x > 0` over the reals.
    Leaf {
        /// Where the property is proved to hold.
        safe: Option<Vec<f64>>,
        /// Where it is proved to fail.
        violating: Option<Vec<f64>>,
    },
}

/// Actions that are forbidden in a closed box.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// The lower and upper end of every input.
    pub sides: Vec<[f64; 2]>,
    /// Indices of outputs.
    pub forbidden: Vec<u32>,
    /// Whether the lowest score picks the action, rather than the highest.
    pub prefers_lowest: bool,
}
