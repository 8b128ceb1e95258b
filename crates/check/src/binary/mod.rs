//! Certificates on binary inputs: the clauses of a question, and the check of a proof that they
//! have no model. `docs/sat-certificates.md` defines both.
//!
//! Stored proofs name the clauses by number. So whatever changes a clause, or their order, is a new
//! [`ENCODING`], and the old one has to stay.

mod cnf;
mod compare;
mod gates;
mod lrat;
mod sum;
mod symbols;

use nnprove_core::{Activation, Budget, Graph, NodeId, Op, Stop};

pub use self::cnf::{Cnf, Literal};
use self::cnf::{FALSE, signed};
use self::gates::Gates;
pub use self::lrat::{Lemma, check_refutation};
use self::sum::Sum;

/// The version of the clauses that [`Question::encode`] gives.
pub const ENCODING: u32 = 1;

/// Why a question has no clauses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// The network holds this.
    Uncovered(&'static str),
    /// The budget ran out.
    Stopped(Stop),
}

type Derived<T> = Result<T, Obstacle>;

/// Whether a rival scores at least as high as the label at some member of a region.
#[derive(Clone, Copy, Debug)]
pub struct Question<'a> {
    /// The source graph.
    pub graph: &'a Graph,
    /// The tensor with a score for each class.
    pub scores: NodeId,
    /// The lower and the higher value of an input.
    pub values: [f64; 2],
    /// For each input, whether the centre has the higher value.
    pub centre: &'a [bool],
    /// The most inputs that may differ from the centre.
    pub radius: usize,
    /// For each input, whether it may differ at all.
    pub free: &'a [bool],
    /// Variable `i + 1` holds where input `i` has the higher value. Further ones are auxiliary.
    pub clauses: &'a [Vec<Literal>],
    /// By default, the first class with the highest score at the centre.
    pub label: Option<usize>,
    /// The only rival. By default, all other classes are.
    pub target: Option<usize>,
}

impl Question<'_> {
    /// The label, and clauses whose models are the members at which it fails. Variable `i + 1`
    /// holds where input `i` differs from the centre, if it is free.
    pub fn encode(&self, budget: &Budget) -> Derived<(usize, Cnf)> {
        let flips: Vec<_> =
            (1..).zip(self.free).map(|(flip, &free)| if free { flip } else { FALSE }).collect();
        let is_high = |input: usize| signed(flips[input], !self.centre[input]);
        let mut cnf = Cnf::new(self.region_variables());
        for clause in self.clauses {
            let renamed = |&literal: &Literal| match literal.unsigned_abs() as usize - 1 {
                input if input < flips.len() => signed(is_high(input), literal > 0),
                _ => literal,
            };
            cnf.add(&clause.iter().map(renamed).collect::<Vec<_>>());
        }
        let mut gates = Gates::within_ball(cnf, &flips, self.radius, budget);

        let (low, high) = (sum::real(self.values[0])?, sum::real(self.values[1])?);
        let input = |input| Sum::of_bits(low.clone(), [(is_high(input), &high - &low)]);
        let inputs = (0..flips.len()).map(input).collect();
        let scores = symbols::evaluate(self.graph, inputs, self.logits(), &mut gates)?;

        let lead = |own: usize, other: usize| scores[own].minus(&scores[other]);
        let later_winner = |best, own| match lead(own, best)?.sign_at_centre().is_gt() {
            true => Ok(own),
            false => Ok(best),
        };
        let label = self.label.map_or_else(|| (1..scores.len()).try_fold(0, later_winner), Ok)?;
        let is_rival = |&own: &usize| own != label && self.target.is_none_or(|only| only == own);
        let reaches = |rival| gates.is_positive(&lead(rival, label)?, true);
        let fails: Vec<_> =
            (0..scores.len()).filter(is_rival).map(reaches).collect::<Derived<_>>()?;
        gates.cnf.add(&fails);
        // A stop may have cut short an element that no score reads.
        gates.afford().map(|()| (label, gates.cnf))
    }

    /// Whether these values of the inputs, and then of the auxiliary variables, are a member.
    pub fn has_member(&self, values: &[bool]) -> bool {
        let flipped = (0..self.centre.len()).filter(|&input| values[input] != self.centre[input]);
        let holds = |&own: &Literal| values[own.unsigned_abs() as usize - 1] == (own > 0);
        values.len() == self.region_variables() as usize
            && flipped.clone().count() <= self.radius
            && flipped.clone().all(|input| self.free[input])
            && self.clauses.iter().all(|clause| clause.iter().any(holds))
    }

    fn region_variables(&self) -> Literal {
        let named = self.clauses.iter().flatten().map(|literal| literal.abs());
        named.fold(self.centre.len() as Literal, Literal::max)
    }

    /// The earliest tensor whose elements are in the order of the scores.
    fn logits(&self) -> NodeId {
        let mut id = self.scores;
        loop {
            let node = self.graph.node(id);
            match node.op {
                Op::Reshape | Op::Activation(Activation::Sigmoid | Activation::Tanh) => {}
                Op::Softmax { .. } if node.row_length() == node.size() => {}
                _ => return id,
            }
            id = node.operands[0];
        }
    }
}
