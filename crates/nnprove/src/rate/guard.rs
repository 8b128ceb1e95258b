//! Proved regions, looked up at run time.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use nnprove_core::{ElementType, Rational};
use nnprove_formats::InputError;
use nnprove_guard::{Damage, Rule, Tree};

use crate::{Error, Network, Problem};

/// What is proved about one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It does not meet the unsafe condition.
    Safe,
    /// It does.
    Violating,
    /// Neither was shown.
    Undecided,
    /// The property says nothing about it.
    Outside,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The safe, violating and undecided parts of a region. It is cheap to clone.
#[derive(Clone)]
pub struct Guard(Arc<nnprove_guard::Guard>);

impl Guard {
    pub(super) fn new(tree: Tree, problem: &Problem) -> Self {
        // A state that arrives in `f32` must not slip past an end.
        let widen = |[lower, upper]: &[Rational; 2]| {
            let (lower, upper) =
                (nnprove_core::exact::enclose(lower).0, nnprove_core::exact::enclose(upper).1);
            [ElementType::F32.round_down(lower), ElementType::F32.round_up(upper)]
        };
        let rules = problem.origin.rules.iter().map(|rule| Rule {
            sides: rule.region.iter().map(widen).collect(),
            forbidden: rule.forbidden.iter().map(|&action| action as u32).collect(),
            prefers_lowest: rule.prefers_lowest,
        });
        let (network, property) = (problem.origin.network, problem.fingerprint());
        Self(Arc::new(nnprove_guard::Guard::new(&Tree {
            network,
            property,
            rules: rules.collect(),
            ..tree
        })))
    }

    /// Reads a region file. It refuses one that is damaged, or was made for another network.
    pub fn read(path: impl AsRef<Path>, network: &Network) -> Result<Self, Error> {
        let file = nnprove_formats::File::read(path.as_ref())?;
        let refuse = |Damage { cause, remedy }| InputError::new(file.path(), cause, remedy);
        let guard = nnprove_guard::Guard::from_bytes(file.bytes()).map_err(refuse)?;
        if guard.network() != network.fingerprint || guard.inputs() != network.input_count() {
            let cause = format!(
                "these regions belong to another network: its hash is {:016x}, and this one's is {:016x}",
                guard.network(),
                network.fingerprint
            );
            let remedy = "name the file that they were proved for, or run `rate --regions` again";
            return Err(InputError::new(file.path(), cause, remedy).into());
        }
        Ok(Self(Arc::new(guard)))
    }

    /// Whether the regions were proved for this network and this property.
    pub fn is_for(&self, problem: &Problem) -> bool {
        // A typed query may have another graph over the reals, which the regions are about.
        let real = problem.origin.typed.as_ref().and_then(|_| problem.over_reals());
        let problem = real.as_ref().unwrap_or(problem);
        self.0.network() == problem.origin.network && self.0.property() == problem.fingerprint()
    }

    /// What is proved about a state, over the reals.
    #[inline]
    pub fn status(&self, state: &[f64]) -> Status {
        match self.0.status(state) {
            nnprove_guard::Status::Safe => Status::Safe,
            nnprove_guard::Status::Violating => Status::Violating,
            nnprove_guard::Status::Undecided => Status::Undecided,
            nnprove_guard::Status::Outside => Status::Outside,
        }
    }

    /// Whether a state is proved safe. One that is undecided, or outside the region, is not.
    #[inline]
    pub fn is_safe(&self, state: &[f64]) -> bool {
        self.status(state) == Status::Safe
    }

    /// For a decision property: the action with the best of the network's `scores`, among those
    /// that are allowed in this state. `None` if there is none, or the property forbids no action.
    #[inline]
    pub fn best_action(&self, state: &[f64], scores: &[f64]) -> Option<usize> {
        self.0.best_action(state, scores)
    }

    /// The content of a region file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// The guard as one C file with no dependencies. Its names begin with `prefix`.
    pub fn to_c(&self, prefix: &str) -> String {
        self.0.to_c(prefix)
    }

    pub(crate) fn inputs(&self) -> usize {
        self.0.inputs()
    }

    #[cfg(feature = "cli")]
    pub(crate) fn is_safe_within(&self, sides: &[[f64; 2]]) -> bool {
        self.0.is_safe_within(sides)
    }

    pub(crate) fn leaves(&self) -> usize {
        self.0.leaves()
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Guard({} inputs, {} leaves)", self.0.inputs(), self.leaves())
    }
}
