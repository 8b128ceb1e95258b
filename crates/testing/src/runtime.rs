//! Runtimes that sum in different orders, fuse, and fold biases and factors into their products.

use std::cell::RefCell;

use fastrand::Rng;
use nnprove_core::eval::{Arithmetic, Evaluation, Native};
use nnprove_core::{Activation, Binary, Chains, ElementType, Graph, NodeId, Variable};

/// How a runtime adds up the terms of a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summation {
    /// From the first term on.
    Forward,
    /// From the last.
    Reversed,
    /// The two halves first.
    Pairwise,
    /// From the first, with fused multiply-add.
    Fused,
    /// Any two partial sums at a time, and each function is off by a few floats.
    Random,
}

impl Summation {
    /// Every one.
    pub const ALL: [Self; 5] =
        [Self::Forward, Self::Reversed, Self::Pairwise, Self::Fused, Self::Random];

    /// Every tensor of `graph` at a point of floats. Only the stored ones have a [`Terms::value`].
    pub fn run(self, graph: &Graph, point: &[f64], seed: u64) -> Evaluation<Terms> {
        let all: Vec<_> = (0..graph.nodes().len() as u32).map(NodeId).collect();
        let (chains, rng) = (Chains::new(graph, &[]), RefCell::new(Rng::with_seed(seed)));
        let inputs: Vec<_> = point.iter().map(|&x| Terms::of(x)).collect();
        graph.evaluate(&mut Runtime { summation: self, graph, chains, rng }, &inputs, &all)
    }
}

/// Products that are still to be summed.
#[derive(Clone, Debug)]
pub struct Terms(Vec<[f64; 2]>);

impl Terms {
    fn of(value: f64) -> Self {
        Self(vec![[value, 1.0]])
    }

    fn is_stored(&self) -> bool {
        matches!(self.0[..], [[_, 1.0]])
    }

    /// The value of a stored element.
    pub fn value(&self) -> f64 {
        assert!(self.is_stored(), "{self:?} is still open");
        self.0[0][0]
    }
}

struct Runtime<'a> {
    summation: Summation,
    graph: &'a Graph,
    chains: Chains,
    rng: RefCell<Rng>,
}

impl Runtime<'_> {
    fn sum(&self, terms: &[[f64; 2]], of: ElementType) -> f64 {
        let products = terms.iter().map(|[a, b]| of.round(a * b));
        let add = |a: f64, b: f64| of.round(a + b);
        match self.summation {
            Summation::Reversed => products.rfold(0.0, add),
            Summation::Pairwise if terms.len() > 1 => {
                let (left, right) = terms.split_at(terms.len() / 2);
                add(self.sum(left, of), self.sum(right, of))
            }
            Summation::Forward | Summation::Pairwise => products.fold(0.0, add),
            Summation::Fused => terms.iter().fold(0.0, |sum, &[a, b]| match of {
                ElementType::F32 => (a as f32).mul_add(b as f32, sum as f32).into(),
                _ => a.mul_add(b, sum),
            }),
            Summation::Random => {
                let (mut sums, rng) = (products.collect::<Vec<_>>(), &mut self.rng.borrow_mut());
                while sums.len() > 1 {
                    let taken = sums.swap_remove(rng.usize(..sums.len()));
                    let other = rng.usize(..sums.len());
                    sums[other] = add(sums[other], taken);
                }
                sums.pop().unwrap_or(0.0)
            }
        }
    }

    /// Folds a factor into the weights, where those stay normal and the runtime cares to.
    fn scaled(&self, terms: &Terms, factor: f64, of: ElementType) -> Terms {
        let folded: Vec<_> = terms.0.iter().map(|&[x, w]| [x, of.round(w * factor)]).collect();
        let is_normal = |term: &[f64; 2]| (term[1] as f32).is_normal();
        match self.summation != Summation::Forward && folded.iter().all(is_normal) {
            true => Terms(folded),
            false => Terms(vec![[self.sum(&terms.0, of), factor]]),
        }
    }
}

impl Arithmetic for Runtime<'_> {
    type Value = Terms;

    fn constant(&self, value: f64) -> Terms {
        Terms::of(value)
    }

    fn binary(&self, op: Binary, a: &Terms, b: &Terms, of: ElementType) -> Terms {
        match op {
            Binary::Add => Terms([&a.0[..], &b.0].concat()),
            Binary::Sub => {
                Terms(a.0.iter().copied().chain(b.0.iter().map(|&[x, w]| [-x, w])).collect())
            }
            Binary::Mul if b.is_stored() => self.scaled(a, b.value(), of),
            Binary::Mul => self.scaled(b, a.value(), of),
            Binary::Div if self.summation == Summation::Forward => {
                Terms::of(of.round(self.sum(&a.0, of) / b.value()))
            }
            Binary::Div => self.scaled(a, of.round(1.0 / b.value()), of),
            Binary::Max => Terms::of(Native::Documented.binary(op, &a.value(), &b.value(), of)),
        }
    }

    fn dot(&self, pairs: impl Iterator<Item = (Terms, Terms)>, _: ElementType) -> Terms {
        Terms(pairs.map(|(a, b)| [a.value(), b.value()]).collect())
    }

    fn activation(&mut self, function: Activation, z: &Terms, result: Variable) -> Terms {
        let errors = function.float_error(self.graph.node(result.node).element_type);
        let error = errors.filter(|_| self.summation == Summation::Random).unwrap_or_default()[0];
        Terms::of(function.value(z.value()) * (1.0 + error * (self.rng.borrow_mut().f64() - 0.5)))
    }

    fn round(&self, value: Terms, of: ElementType) -> Terms {
        Terms::of(of.round(value.value()))
    }

    fn softmax(&self, row: &[Terms], log: bool, of: ElementType) -> Vec<Terms> {
        let scores: Vec<_> = row.iter().map(Terms::value).collect();
        Native::Reversed.softmax(&scores, log, of).into_iter().map(Terms::of).collect()
    }

    fn store(&self, id: NodeId, tensor: &mut [Terms]) {
        let of = self.graph.node(id).element_type;
        for terms in
            tensor.iter_mut().filter(|terms| self.chains.is_stored(id) && !terms.is_stored())
        {
            *terms = Terms::of(self.sum(&terms.0, of));
        }
    }
}
