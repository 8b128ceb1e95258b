//! Clauses for a sum of any weights against a bound.

use std::collections::{BTreeMap, VecDeque};

use super::cnf::{Cnf, FALSE, Lit, TRUE, signed};

/// A gate whose diagram has more nodes takes adders.
const MOST_NODES: usize = 1 << 14;

/// So does one with more terms, which bounds the recursion.
const MOST_TERMS: usize = 512;

/// The positive weights of the literals that hold reach the bound. The heaviest come first.
#[derive(Clone, Debug)]
pub(super) struct Inequality {
    pub terms: Vec<(Lit, i64)>,
    pub bound: i64,
}

impl Inequality {
    /// From literals of distinct variables, with weights of either sign.
    pub fn new(terms: impl IntoIterator<Item = (Lit, i64)>, mut bound: i64) -> Self {
        let mut positive = Vec::new();
        for (literal, weight) in terms.into_iter().filter(|term| term.1 != 0) {
            bound -= weight.min(0);
            positive.push((signed(literal, weight > 0), weight.abs()));
        }
        positive.sort_by_key(|term| -term.1);
        Self { terms: positive, bound }
    }

    pub fn total(&self) -> i64 {
        self.terms.iter().map(|term| term.1).sum()
    }

    /// The one that holds exactly when this does not.
    pub fn negated(&self) -> Self {
        let terms = self.terms.iter().map(|&(literal, weight)| (-literal, weight)).collect();
        Self { terms, bound: self.total() + 1 - self.bound }
    }

    /// Its literals, if any one of them is enough.
    pub fn as_clause(&self) -> Option<Vec<Lit>> {
        let is_clause = self.bound > 0 && self.terms.iter().all(|term| term.1 >= self.bound);
        is_clause.then(|| self.terms.iter().map(|term| term.0).collect())
    }

    /// At least the number of clauses that [`Self::adders`] takes.
    pub fn adder_clauses(&self) -> usize {
        14 * (128 + self.terms.iter().map(|term| term.1.count_ones() as usize).sum::<usize>())
    }

    /// A literal that holds exactly when this does, by a reduced decision diagram, if that is small
    /// (Abío et al., "A New Look at BDDs for Pseudo-Boolean Constraints", 2012).
    pub fn diagram(&self, cnf: &mut Cnf) -> Option<Lit> {
        if self.terms.len() > MOST_TERMS {
            return None;
        }
        let start = (cnf.variables, cnf.clauses, cnf.literals.len());
        let known = vec![BTreeMap::new(); self.terms.len()];
        let mut diagram = Diagram { terms: &self.terms, known, nodes: 0, cnf };
        let root = diagram.node(0, self.bound, self.total());
        if root.is_none() {
            (cnf.variables, cnf.clauses) = (start.0, start.1);
            cnf.literals.truncate(start.2);
        }
        root.map(|root| root.literal)
    }

    /// The same by full adders, in a size linear in the bits of the weights. The bound is positive.
    pub fn adders(&self, cnf: &mut Cnf) -> Lit {
        let (mut column, mut reaches) = (VecDeque::new(), TRUE);
        for bit in 0..63 {
            column.extend(self.terms.iter().filter(|term| term.1 >> bit & 1 == 1).map(|t| t.0));
            let mut carries = VecDeque::new();
            while column.len() > 1 {
                let (sum, carry) = add(cnf, [(); 3].map(|_| column.pop_front().unwrap_or(FALSE)));
                column.push_back(sum);
                carries.push_back(carry);
            }
            // Whether the bits so far reach those of the bound.
            let digit = column.pop_front().unwrap_or(FALSE);
            reaches = match self.bound >> bit & 1 {
                1 => -cnf.any(&[-digit, -reaches]),
                _ => cnf.any(&[digit, reaches]),
            };
            column = carries;
        }
        reaches
    }
}

/// The sum and the carry of three bits.
fn add(cnf: &mut Cnf, [a, b, c]: [Lit; 3]) -> (Lit, Lit) {
    let (sum, carry) = (cnf.fresh(), cnf.fresh());
    for row in 0..8u32 {
        let differs = |literal, bit| signed(literal, row & bit == 0);
        let parity = signed(sum, row.count_ones() % 2 == 1);
        cnf.add(&[differs(a, 1), differs(b, 2), differs(c, 4), parity]);
    }
    for (x, y) in [(a, b), (a, c), (b, c)] {
        cnf.add(&[-x, -y, carry]);
        cnf.add(&[x, y, -carry]);
    }
    (sum, carry)
}

/// All bounds in `least..=most` make the terms from some level on the same function.
#[derive(Clone, Copy)]
struct Span {
    least: i64,
    most: i64,
    literal: Lit,
}

struct Diagram<'a> {
    terms: &'a [(Lit, i64)],
    /// For each level, by `most`.
    known: Vec<BTreeMap<i64, Span>>,
    nodes: usize,
    cnf: &'a mut Cnf,
}

impl Diagram<'_> {
    /// `rest` is the weight of the terms from `level` on.
    fn node(&mut self, level: usize, bound: i64, rest: i64) -> Option<Span> {
        if bound <= 0 {
            return Some(Span { least: i64::MIN, most: 0, literal: TRUE });
        } else if bound > rest {
            return Some(Span { least: rest + 1, most: i64::MAX, literal: FALSE });
        }
        let next = self.known[level].range(bound..).next();
        if let Some((_, &span)) = next.filter(|(_, span)| span.least <= bound) {
            return Some(span);
        }
        self.nodes += 1;
        if self.nodes > MOST_NODES {
            return None;
        }
        let (test, weight) = self.terms[level];
        let low = self.node(level + 1, bound, rest - weight)?;
        let high = self.node(level + 1, bound - weight, rest - weight)?;
        let span = Span {
            least: low.least.max(high.least + weight),
            most: low.most.min(high.most.saturating_add(weight)),
            literal: self.cnf.step(test, low.literal, high.literal),
        };
        self.known[level].insert(span.most, span);
        Some(span)
    }
}
