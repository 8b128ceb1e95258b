//! The Tseitin encoding of decision diagrams, with nodes shared between them.

use rustc_hash::FxHashMap;

use super::cnf::{Cnf, Lit, TRUE, plain_choice, signed};
use crate::Obdd;

/// The nodes that have clauses. A learner's next diagram has many of the same.
pub(super) struct Nodes {
    /// Their clauses apply only if this holds.
    pub active: Lit,
    /// Every variable that a node has had. The first are those of `known`.
    pub pool: Vec<Lit>,
    known: FxHashMap<[Lit; 3], Lit>,
}

impl Nodes {
    pub fn new(active: Lit) -> Self {
        Self { active, pool: Vec::new(), known: FxHashMap::default() }
    }

    pub fn len(&self) -> usize {
        self.known.len()
    }

    /// Switches off all clauses so far for good, which frees their variables.
    pub fn retire(&mut self, cnf: &mut Cnf) {
        cnf.add(&[-self.active]);
        self.active = cnf.fresh();
        self.known.clear();
    }

    /// A literal for whether the terminal of the `inputs` is one that `accepts`.
    pub fn encode(
        &mut self,
        cnf: &mut Cnf,
        diagram: &Obdd,
        inputs: &[Lit],
        accepts: impl Fn(usize) -> bool,
    ) -> Lit {
        let terminals = 0..diagram.terminals as usize;
        let mut literals: Vec<_> = terminals.map(|id| signed(TRUE, accepts(id))).collect();
        for node in &diagram.nodes {
            let test = inputs[diagram.order[node.level as usize] as usize];
            let [low, high] = node.children.map(|child| literals[child as usize]);
            let plain = plain_choice(test, low, high);
            literals.push(plain.unwrap_or_else(|| self.node(cnf, test, low, high)));
        }
        literals[diagram.root as usize]
    }

    fn node(&mut self, cnf: &mut Cnf, test: Lit, low: Lit, high: Lit) -> Lit {
        let (used, off) = (self.known.len(), -self.active);
        *self.known.entry([test, low, high]).or_insert_with(|| {
            if used == self.pool.len() {
                self.pool.push(cnf.fresh());
            }
            let node = self.pool[used];
            cnf.add(&[-node, low, test, off]);
            cnf.add(&[-node, high, -test, off]);
            cnf.add(&[-node, low, high, off]);
            cnf.add(&[node, -low, test, off]);
            cnf.add(&[node, -high, -test, off]);
            node
        })
    }
}
