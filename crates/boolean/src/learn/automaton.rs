//! The hypothesis: an automaton with one layer for each input, and a classification tree for each layer.
//!
//! A state has a prefix that reaches it. A tree's inner nodes hold suffixes, and sort a prefix by the
//! class that it has with each. So no two states of a layer are equivalent, as in Kearns and Vazirani.

use nnprove_core::{Budget, Stop};

use super::membership::{Flips, Membership};
use crate::{Obdd, Reducer};

/// About what a state takes with its leaf, its suffix and its edges, beside their bits.
const STATE_BYTES: usize = 400;

pub(super) struct State {
    pub level: usize,
    /// Where it leads without and with a flip. After the last level, its class twice.
    pub next: [u32; 2],
    prefix: Flips,
    leaf: usize,
    /// The states and the flips that lead to it.
    sources: Vec<(u32, bool)>,
}

enum Branch {
    Leaf(u32),
    /// A suffix, and a branch for each class that has come up.
    Test(Flips, Vec<(u32, usize)>),
}

pub(super) struct Automaton<'a> {
    membership: Membership<'a>,
    levels: usize,
    /// The first is the start.
    pub states: Vec<State>,
    /// The first ones are the roots of the layers' trees.
    branches: Vec<Branch>,
    /// The states whose edges are still to be found.
    fresh: Vec<u32>,
}

impl<'a> Automaton<'a> {
    /// It has no edges until [`Self::close`].
    pub fn new(membership: Membership<'a>, levels: usize) -> Self {
        // Every tree first asks for the class with no further flip.
        let branches =
            (0..=levels).map(|_| Branch::Test(Flips::none(levels), Vec::new())).collect();
        let mut automaton =
            Self { membership, levels, states: Vec::new(), branches, fresh: Vec::new() };
        automaton.sift(0, 0, Flips::none(levels));
        automaton
    }

    pub fn size(&self) -> usize {
        self.states.len()
    }

    /// The state of a prefix, from a branch of its layer's tree on. It is new if no leaf fits.
    fn sift(&mut self, level: usize, mut branch: usize, prefix: Flips) -> u32 {
        loop {
            let next = self.branches.len();
            match &mut self.branches[branch] {
                Branch::Leaf(state) => return *state,
                Branch::Test(suffix, children) => {
                    let class = self.membership.class(&prefix, suffix);
                    match children.iter().find(|child| child.0 == class) {
                        Some(child) => branch = child.1,
                        None => {
                            children.push((class, next));
                            self.branches.push(Branch::Leaf(self.states.len() as u32));
                            self.fresh
                                .extend((level < self.levels).then_some(self.states.len() as u32));
                            self.states.push(State {
                                level,
                                next: [class; 2],
                                prefix,
                                leaf: next,
                                sources: Vec::new(),
                            });
                            return self.states.len() as u32 - 1;
                        }
                    }
                }
            }
        }
    }

    fn connect(&mut self, source: u32, flips: bool, branch: usize) {
        let State { level, prefix, .. } = &self.states[source as usize];
        let mut prefix = prefix.clone();
        if flips {
            prefix.toggle(*level);
        }
        let target = self.sift(level + 1, branch, prefix);
        self.states[source as usize].next[usize::from(flips)] = target;
        self.states[target as usize].sources.push((source, flips));
    }

    /// Finds the edges of all new states.
    pub fn close(&mut self, budget: &Budget) -> Result<(), Stop> {
        while let Some(state) = self.fresh.pop() {
            budget.check()?;
            let root = self.states[state as usize].level + 1;
            [false, true].into_iter().for_each(|flips| self.connect(state, flips, root));
        }
        Ok(())
    }

    /// Splits states until it gives an input its class. False if it did already.
    pub fn correct(&mut self, input: &Flips, budget: &Budget) -> Result<bool, Stop> {
        let (class, before, mut path) =
            (self.membership.class(input, input), self.states.len(), vec![0]);
        loop {
            path.truncate(1);
            (0..self.levels).for_each(|level| {
                path.push(self.states[path[level] as usize].next[usize::from(input.has(level))])
            });
            if self.states[path[self.levels] as usize].next[0] == class {
                budget.progress.add((self.states.len() - before) as u64, 0.0);
                return Ok(self.states.len() > before);
            }
            let fits = self.states.len() * (STATE_BYTES + self.levels / 4) <= budget.memory;
            budget.check().and(if fits { Ok(()) } else { Err(Stop::Memory) })?;
            // Somewhere on the path, a state's own prefix stops standing in for the input's.
            let (mut right, mut wrong) = (0, self.levels);
            while wrong - right > 1 {
                let middle = right.midpoint(wrong);
                let stands_in = self
                    .membership
                    .class(&self.states[path[middle] as usize].prefix, &input.from(middle))
                    == class;
                *if stands_in { &mut right } else { &mut wrong } = middle;
            }
            self.split(path[wrong], input.from(wrong));
            self.close(budget)?;
        }
    }

    /// Puts a test in place of a state's leaf, and sorts the edges into it again.
    fn split(&mut self, state: u32, suffix: Flips) {
        let (own, leaf) = (&mut self.states[state as usize], self.branches.len());
        let (test, class) =
            (std::mem::replace(&mut own.leaf, leaf), self.membership.class(&own.prefix, &suffix));
        self.branches[test] = Branch::Test(suffix, vec![(class, leaf)]);
        self.branches.push(Branch::Leaf(state));
        for (source, flips) in std::mem::take(&mut own.sources) {
            self.connect(source, flips, test);
        }
    }

    /// The states, those of later layers first.
    pub fn upwards(&self) -> impl Iterator<Item = usize> + use<> {
        let mut layers = vec![Vec::new(); self.levels + 1];
        self.states.iter().enumerate().for_each(|(id, state)| layers[state.level].push(id));
        layers.into_iter().rev().flatten()
    }

    pub fn reduced(&self, order: &[u32], centre: &[bool], classes: usize) -> Obdd {
        let (mut reducer, mut nodes) =
            (Reducer::new(order.to_vec(), classes as u32), vec![0; self.states.len()]);
        for id in self.upwards() {
            let State { level, next, .. } = self.states[id];
            nodes[id] = order.get(level).map_or(next[0], |&input| {
                let [kept, flipped] = next.map(|state| nodes[state as usize]);
                reducer.node(
                    level,
                    if centre[input as usize] { [flipped, kept] } else { [kept, flipped] },
                )
            });
        }
        reducer.finish(nodes[0])
    }
}
