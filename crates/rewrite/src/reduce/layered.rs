//! Moves parts of a query's property into its network.

use nnprove_core::{Activation, Atom, Rational, Relation, exact};

use super::{Comparison, Query};
use crate::{Affine, Layer, Row};

/// The left side, with the constant rounded so that the comparison gets no harder to meet.
fn left_side(atom: &Comparison) -> Row {
    let terms = atom.terms.iter().map(|(output, factor)| (*output, exact::nearest(factor)));
    Row::of(terms, exact::enclose(&atom.constant).0)
}

fn at_most_zero(terms: &[(usize, i8)], relation: Relation) -> Comparison {
    let terms = terms.iter().map(|&(output, factor)| (output, factor.into())).collect();
    Atom { terms, constant: Rational::ZERO, relation }
}

/// Whether it compares one output with a number or with another output.
fn is_plain(atom: &Comparison) -> bool {
    match &atom.terms[..] {
        [_] => true,
        [(_, a), (_, b)] => atom.constant.is_zero() && *a == -b,
        _ => false,
    }
}

impl Query {
    fn append(&mut self, rows: Vec<Row>) {
        let (last, inputs) = (self.layers.outputs[0].node, self.layers.output_count());
        let node = self.layers.push_dense(last, Affine { inputs, rows }, last);
        self.layers.set_output(node);
        self.layers.record("the output condition made extra layers");
    }

    /// Makes every comparison one of an output with a number or with another output.
    pub fn with_plain_comparisons(mut self) -> Self {
        if !self.disjuncts.iter().flatten().all(is_plain) {
            self.append(self.disjuncts.iter().flatten().map(left_side).collect());
            for (output, atom) in self.disjuncts.iter_mut().flatten().enumerate() {
                *atom = at_most_zero(&[(output, 1)], atom.relation);
            }
        }
        self
    }

    /// Gives the network one output for each disjunct, its margin, which is unsafe at or below
    /// zero. A strict comparison counts as met at a tie.
    pub fn with_margins(mut self) -> Self {
        let (counts, mut excesses): (Vec<_>, _) =
            (self.disjuncts.iter().map(Vec::len).collect(), 0..);
        self.append(self.disjuncts.iter().flatten().map(left_side).collect());
        if counts.iter().any(|&count| count > 1) {
            let excess = self.layers.push_activation(Activation::Relu, self.layers.outputs[0].node);
            self.layers.set_output(excess);
            let sum = |&count| Row::of(excesses.by_ref().take(count).map(|i| (i, 1.0)), 0.0);
            self.append(counts.iter().map(sum).collect());
        }
        self.disjuncts =
            (0..counts.len()).map(|i| vec![at_most_zero(&[(i, 1)], Relation::AtMost)]).collect();
        self
    }

    /// Makes it a question of robustness: class 0 must score above each other class.
    pub fn with_classes(mut self) -> Self {
        self = self.with_margins();
        let rivals = 1..=self.disjuncts.len();
        let scores = rivals.clone().map(|class| Row::of([(class - 1, -1.0)], 0.0));
        self.append([Row::default()].into_iter().chain(scores).collect());
        self.disjuncts = rivals
            .map(|class| vec![at_most_zero(&[(0, 1), (class, -1)], Relation::AtMost)])
            .collect();
        self
    }

    /// Adds a first layer that maps the inputs from 0 to 1 onto the box.
    pub fn on_unit_ball(mut self) -> Self {
        if self.original.is_none() {
            let (sides, input) = (self.enclosure(), self.layers.inputs[0].node);
            self.layers.put_in_front(self.layers.nodes[input].clone());
            let (factors, offsets) = sides.iter().map(|[l, u]| (u - l, *l)).unzip();
            let node = &mut self.layers.nodes[input + 1];
            (node.layer, node.operands) = (Layer::scale(factors, offsets), vec![0]);
            self.layers.prune();
            self.layers.record("the box mapped onto the unit ball");
            self.region.fill([Rational::ZERO, Rational::ONE]);
            self.original = Some(sides);
        }
        self
    }
}
