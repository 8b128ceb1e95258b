//! What a problem remembers of its files, beyond the formula.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use nnprove_core::{AtomId, Conjunction, Fingerprint, Formula, Rational};
use nnprove_formats::InputError;
use nnprove_formats::vnnlib::v2::Placed;

use crate::query::Typed;
use crate::{Center, Error, Heuristic, Network, Problem};

#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// The hashes of the files. Region files store them, so they must never change.
    pub network: u64,
    pub property: Option<u64>,
    pub path: Option<PathBuf>,
    pub network_path: Option<Arc<Path>>,
    /// The region, where the assertions set it apart from the unsafe condition.
    pub premise: Option<Conjunction>,
    /// The network's own limits that bound the whole region.
    pub limits: Vec<AtomId>,
    /// An input for which it is not clear where they hold.
    pub doubtful: Option<usize>,
    /// A sentence on the units, where the network's file knows two kinds.
    pub units: Option<String>,
    /// A file that gives a region and says nothing of what is unsafe there.
    pub bare_region: Option<PathBuf>,
    /// Whether a witness shows that the property holds.
    pub is_existential: bool,
    /// The one network that a property made of its own, if it did.
    pub composed: Option<Network>,
    /// The tensors of a VNN-LIB 2.0 query, which a witness lists.
    pub declared: Option<Arc<[Placed]>>,
    /// That query, or a union with one, if its assertions were read in floats.
    pub typed: Option<Arc<Typed>>,
    pub rules: Vec<Rule>,
    pub hints: Hints,
    /// That of a ball.
    pub center: Option<Center>,
}

/// In this box, these actions are never to be chosen.
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    pub region: Vec<[Rational; 2]>,
    pub forbidden: Vec<usize>,
    pub prefers_lowest: bool,
}

/// What one of ProVe's files says about its own method. A list may be empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Hints {
    pub heuristic: Option<Heuristic>,
    pub precision: Vec<f64>,
    pub ranges: Vec<f64>,
}

impl Problem {
    /// The problem whose region is the union of the regions, and which is violated where one of
    /// `problems` is. They must be about the same network.
    pub fn union(problems: &[Self]) -> Result<Self, Error> {
        Self::union_of(&problems.iter().collect::<Vec<_>>())
    }

    pub(crate) fn union_of(problems: &[&Self]) -> Result<Self, Error> {
        let is_alike = |first: &&&Self| {
            problems.iter().all(|other| {
                other.origin.network == first.origin.network
                    && other.inner.grid() == first.inner.grid()
                    && other.arithmetic == first.arithmetic
            })
        };
        let first = problems.first().filter(is_alike).ok_or_else(|| {
            Error::request(
                "a union needs one or more properties of one network, in one arithmetic",
                "read them all for the same network",
            )
        })?;
        // A union pools the witnesses, and that of an `Exists` is no failure.
        if problems.len() > 1
            && let Some(own) = problems.iter().find(|own| own.origin.is_existential)
        {
            let cause = "a list of properties cannot hold an `Exists`";
            return Err(own.refuse(cause, "ask about that one by itself"));
        }
        let (mut atoms, mut roots, mut regions, mut hash) =
            (Vec::new(), Vec::new(), Vec::new(), Fingerprint::default());
        for problem in problems {
            let (formula, offset) = (problem.inner.formula(), atoms.len() as u32);
            atoms.extend_from_slice(&formula.atoms);
            roots.push(shifted(&formula.root, offset));
            regions.push(shifted(&problem.region(), offset));
            // The order of the properties makes no difference to what is proved.
            hash.0 = hash.0.wrapping_add(problem.fingerprint());
        }
        let origin = Origin {
            property: Some(hash.0),
            path: None,
            center: None,
            typed: problems.iter().any(|own| own.origin.typed.is_some()).then(|| {
                Arc::new(Typed::Union(problems.iter().filter_map(|own| own.over_reals()).collect()))
            }),
            premise: Some(Conjunction::any(regions)),
            rules: problems.iter().flat_map(|problem| problem.origin.rules.clone()).collect(),
            bare_region: problems.iter().find_map(|problem| problem.origin.bare_region.clone()),
            ..first.origin.clone()
        };
        let parts: Vec<_> = problems.iter().map(|problem| &problem.inner).collect();
        let formula = Formula { atoms, root: Conjunction::any(roots) };
        let inner = nnprove_core::Problem::made_of(&parts, formula);
        let mut warnings: Vec<_> =
            problems.iter().flat_map(|problem| problem.warnings.clone()).collect();
        warnings.dedup();
        Ok(Self {
            inner,
            arithmetic: first.arithmetic,
            asserts: first.asserts,
            ball: None,
            grid: first.grid.clone(),
            warnings,
            origin,
        })
    }

    /// The inputs that the property is about, in the formula's table of atoms.
    pub(crate) fn region(&self) -> Conjunction {
        self.origin.premise.clone().unwrap_or_else(|| self.inner.region())
    }

    /// The hash of the property's file, or where there is none, of its comparisons.
    pub(crate) fn fingerprint(&self) -> u64 {
        self.origin.property.unwrap_or_else(|| {
            let (formula, mut hash) = (self.inner.formula(), Fingerprint::default());
            formula.root.for_each_atom(&mut |id| {
                hash.add_text(format_args!("{};", formula.atom(id).constant));
                for (variable, factor) in &formula.atom(id).terms {
                    hash.add_text(format_args!("{}*{factor};", variable.element));
                }
            });
            hash.0
        })
    }

    /// Refuses a box alone, in which every input would count as a failure.
    pub(crate) fn demand_condition(&self) -> Result<(), Error> {
        let cause = "this is ERAN's input box, with no output constraints";
        let remedy = "append the constraints to this file, or name theirs after it in `verify`; a box alone is for `bound` and `reach`";
        let refuse = |path: &PathBuf| Err(InputError::new(path, cause, remedy).into());
        self.origin.bare_region.as_ref().map_or(Ok(()), refuse)
    }

    /// The sentences that a summary needs on how the question was read.
    #[cfg(feature = "cli")]
    pub(crate) fn words(&self) -> Option<String> {
        self.ball.as_ref().map(|ball| ball.words.clone()).or(self.origin.units.clone())
    }

    /// An error about the property as a whole.
    pub(crate) fn refuse(&self, cause: &str, remedy: &str) -> Error {
        match &self.origin.path {
            Some(path) => InputError::new(path, cause, remedy).into(),
            None => Error::request(cause, remedy),
        }
    }
}

fn shifted(conjunction: &Conjunction, offset: u32) -> Conjunction {
    let choices = conjunction
        .choices
        .iter()
        .map(|choice| choice.iter().map(|branch| shifted(branch, offset)).collect());
    Conjunction {
        atoms: conjunction.atoms.iter().map(|id| AtomId(id.0 + offset)).collect(),
        choices: choices.collect(),
    }
}
