//! Finds the inputs that every solution makes equal, so that they can be one input of the graph.

use nnprove_core::{Atom, Conjunction, ElementType, Rational};
use rustc_hash::{FxHashMap, FxHashSet};

use super::declarations::{Declarations, Role};

pub(super) struct Ties {
    /// For each input that equals an earlier one, the earliest.
    leaders: FxHashMap<u32, u32>,
    /// The other inputs, in order. These are the graph's.
    pub free: Vec<u32>,
}

impl Ties {
    /// Reads the normalised comparisons outside any `or`. `types` are the tensors' in their models:
    /// inputs of different types stay apart, under their equality.
    pub fn find(
        atoms: &[Atom<u32>],
        premise: &Conjunction,
        declarations: &Declarations,
        types: &[ElementType],
    ) -> Self {
        let input_type = |slot: u32| {
            let tensor =
                (slot < declarations.scalar_count()).then(|| declarations.position(slot))?;
            (declarations.tensors[tensor].role == Role::Input).then_some(types[tensor])
        };
        let mut ties = Self { leaders: FxHashMap::default(), free: Vec::new() };
        let mut tie = |a, b| {
            if input_type(a).is_some() && input_type(a) == input_type(b) {
                ties.join(a, b);
            }
        };
        let (mut orders, mut limits, mut pins) =
            (FxHashSet::default(), FxHashSet::default(), FxHashMap::default());
        let atoms = premise.atoms.iter().map(|id| &atoms[id.index()]);
        for Atom { terms, constant, .. } in atoms.filter(|atom| !atom.relation.is_strict()) {
            match &terms[..] {
                [(a, x), (b, y)] if constant.is_zero() && *x == -y => {
                    let rises = *x > Rational::ZERO;
                    orders.insert((*a, *b, rises));
                    if orders.contains(&(*a, *b, !rises)) {
                        tie(*a, *b);
                    }
                }
                // A pinned input stays an input, since its number may be no float. It is tied
                // only to the one in the same place of another network: that lets layers merge.
                [(slot, factor)]
                    if declarations.networks.len() > 1 && input_type(*slot).is_some() =>
                {
                    let (value, is_upper) = (-constant / factor, *factor > Rational::ZERO);
                    limits.insert((*slot, value.clone(), is_upper));
                    if limits.contains(&(*slot, value.clone(), !is_upper)) {
                        let mut own = declarations.of_network(declarations.holder(*slot).network);
                        let place = own.next().map(|first| slot - first.first);
                        tie(*pins.entry((place, value)).or_insert(*slot), *slot);
                    }
                }
                _ => {}
            }
        }
        for input in declarations.inputs() {
            // Earlier inputs already name their leaders, so these chains are short.
            match ties.leader(input) {
                leader if leader == input => ties.free.push(input),
                leader => drop(ties.leaders.insert(input, leader)),
            }
        }
        ties
    }

    pub fn is_empty(&self) -> bool {
        self.leaders.is_empty()
    }

    /// The slot that stands for this one. Mostly that is itself.
    pub fn leader(&self, mut slot: u32) -> u32 {
        while let Some(&earlier) = self.leaders.get(&slot) {
            slot = earlier;
        }
        slot
    }

    fn join(&mut self, a: u32, b: u32) {
        let leaders = [a, b].map(|slot| self.leader(slot));
        let leader = leaders[0].min(leaders[1]);
        let tied = [a, b].into_iter().chain(leaders).filter(|&slot| slot != leader);
        self.leaders.extend(tied.map(|slot| (slot, leader)));
    }

    /// Writes the atoms in the leaders, and drops from `roots` the equalities that this makes true.
    /// A slot that `is_kept` stays where it cancels.
    pub fn substitute<const N: usize>(
        &self,
        atoms: &mut [Atom<u32>],
        roots: [&mut Conjunction; N],
        is_kept: impl Fn(u32) -> bool,
    ) {
        if self.is_empty() {
            return;
        }
        for atom in &mut *atoms {
            atom.terms.iter_mut().for_each(|term| term.0 = self.leader(term.0));
            atom.normalise_keeping(&is_kept);
        }
        let is_true = |atom: &Atom<u32>| atom.terms.is_empty() && atom.holds(|_| Rational::ZERO);
        roots.into_iter().for_each(|root| root.atoms.retain(|id| !is_true(&atoms[id.index()])));
    }
}
