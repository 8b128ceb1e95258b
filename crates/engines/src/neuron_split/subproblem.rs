//! One disjunct under some splits.

use nnprove_bounds::{Dual, Plan, Split};
use nnprove_core::{AtomId, Choice, Conjunction};

use super::narrow::Pace;
use crate::driver;
use crate::run::Run;

#[derive(Clone, Debug)]
pub(super) struct Subproblem {
    pub disjunct: u32,
    /// Its name in the proof.
    pub node: nnprove_check::TreeNode,
    /// The atoms that must hold, with their weights in the objective, and the choices left.
    pub atoms: Vec<(AtomId, f64)>,
    pub choices: Vec<Choice>,
    pub splits: Vec<Split>,
    /// A cache: the slopes to start from.
    pub slopes: Vec<u8>,
    /// The part of the whole problem that it stands for.
    pub share: f64,
    /// The best bound on the margin so far.
    pub bound: f64,
    /// How many splits in a row have narrowed an earlier split and not raised the bound.
    pub stalls: u8,
    pub pace: Pace,
}

impl Subproblem {
    pub fn root(disjunct: u32, condition: &Conjunction, share: f64) -> Self {
        let (atoms, choices, splits, slopes) = Default::default();
        Self {
            disjunct,
            node: 0,
            atoms,
            choices,
            splits,
            slopes,
            share,
            bound: f64::NEG_INFINITY,
            stalls: 0,
            pace: Pace::default(),
        }
        .and(condition)
    }

    pub fn is_root(&self) -> bool {
        self.slopes.is_empty()
    }

    /// Conjoins a condition. Its atoms get an even share of the weight.
    pub fn and(mut self, condition: &Conjunction) -> Self {
        let count = (self.atoms.len() + condition.atoms.len()) as f64;
        let kept = self.atoms.len() as f64 / count;
        self.atoms.iter_mut().for_each(|atom| atom.1 *= kept);
        self.atoms.extend(condition.atoms.iter().map(|&atom| (atom, 1.0 / count)));
        self.choices.extend(condition.choices.iter().cloned());
        self
    }

    pub fn confined(mut self, split: Split) -> Self {
        if self.narrow(split) {
            self.stalls = self.stalls.saturating_add(1);
        }
        self.pace.count_split();
        self
    }

    /// Returns whether it replaces an earlier split.
    pub fn narrow(&mut self, split: Split) -> bool {
        let earlier = self.splits.iter_mut().find(|earlier| earlier.neuron == split.neuron);
        let replaces = earlier.map(|earlier| earlier.range = split.range).is_some();
        self.splits.extend((!replaces).then_some(split));
        replaces
    }

    /// Fills the next lane of `dual`.
    pub fn load(&self, run: &Run, plan: &Plan, dual: &mut Dual, lane: usize) {
        dual.load(plan, lane, &self.slopes, &self.splits);
        for &(atom, weight) in &self.atoms {
            dual.add_objective(plan, lane, run.network.objective(atom), weight);
        }
    }
}

impl driver::Subproblem for Subproblem {
    fn priority(&self) -> f64 {
        self.bound
    }

    fn bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&self.atoms[..])
            + size_of_val(&self.choices[..])
            + self.splits.capacity() * size_of::<Split>()
            + self.slopes.capacity()
    }
}
