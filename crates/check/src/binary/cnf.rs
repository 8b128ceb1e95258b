//! A growing list of clauses, and the circuits that count. Constants fold away.

use std::collections::{HashMap, VecDeque};

use dashu_base::BitTest;
use dashu_int::UBig;

/// As in DIMACS.
pub type Literal = i32;

pub(super) const TRUE: Literal = Literal::MAX;
pub(super) const FALSE: Literal = -TRUE;

/// `literal` if `value`, and else its negation.
pub(super) fn signed(literal: Literal, value: bool) -> Literal {
    if value { literal } else { -literal }
}

/// A formula in conjunctive normal form.
#[derive(Clone, Debug)]
pub struct Cnf {
    /// The highest variable.
    pub variables: Literal,
    /// A proof numbers them from 1.
    pub clauses: Vec<Box<[Literal]>>,
    cells: HashMap<[Literal; 3], Literal>,
}

impl Cnf {
    /// It has no clauses yet.
    pub fn new(variables: Literal) -> Self {
        Self { variables, clauses: Vec::new(), cells: HashMap::new() }
    }

    pub(super) fn fresh(&mut self) -> Literal {
        self.variables += 1;
        assert!(self.variables < TRUE, "the limit on clauses comes first");
        self.variables
    }

    pub(super) fn add(&mut self, clause: &[Literal]) {
        if !clause.contains(&TRUE) {
            self.clauses.push(clause.iter().copied().filter(|&own| own != FALSE).collect());
        }
    }

    /// A literal for `a or (b and c)`. Counters and adders are made of nothing else.
    fn cell(&mut self, a: Literal, b: Literal, c: Literal) -> Literal {
        match [a, b, c] {
            [TRUE, _, _] | [_, TRUE, TRUE] => TRUE,
            [_, FALSE, _] | [_, _, FALSE] => a,
            [FALSE, TRUE, only] | [FALSE, only, TRUE] => only,
            key if let Some(&known) = self.cells.get(&key) => known,
            key => {
                let result = self.fresh();
                self.cells.insert(key, result);
                self.add(&[-a, result]);
                self.add(&[-b, -c, result]);
                self.add(&[-result, a, b]);
                self.add(&[-result, a, c]);
                result
            }
        }
    }

    /// For each `k` up to `top`, whether the weights of the literals that hold reach `k`.
    pub(super) fn counter(&mut self, terms: &[(Literal, UBig)], top: usize) -> Vec<Literal> {
        let mut reaches = vec![FALSE; top + 1];
        reaches[0] = TRUE;
        for (literal, weight) in terms {
            let weight = usize::try_from(weight).unwrap_or(top);
            for k in (1..=top).rev() {
                reaches[k] = self.cell(reaches[k], *literal, reaches[k.saturating_sub(weight)]);
            }
        }
        reaches
    }

    /// Whether they reach `bound`, by a sum in binary.
    pub(super) fn adders(&mut self, terms: &[(Literal, UBig)], bound: &UBig) -> Literal {
        let total: UBig = terms.iter().map(|term| &term.1).sum();
        let (mut column, mut reaches) = (VecDeque::new(), TRUE);
        for bit in 0..total.max(bound.clone()).bit_len() {
            column.extend(terms.iter().filter(|term| term.1.bit(bit)).map(|term| term.0));
            let mut carries = VecDeque::new();
            while column.len() > 1 {
                let [a, b, c] = [(); 3].map(|()| column.pop_front().unwrap_or(FALSE));
                let half = self.differs(a, b);
                column.push_back(self.differs(half, c));
                let both = self.cell(FALSE, a, b);
                carries.push_back(self.cell(both, half, c));
            }
            // Whether the digits so far reach those of the bound.
            let digit = column.pop_front().unwrap_or(FALSE);
            reaches = match bound.bit(bit) {
                true => self.cell(FALSE, digit, reaches),
                false => self.cell(digit, reaches, TRUE),
            };
            column = carries;
        }
        reaches
    }

    fn differs(&mut self, a: Literal, b: Literal) -> Literal {
        let only_first = self.cell(FALSE, a, -b);
        self.cell(only_first, -a, b)
    }
}
