//! A graph, a box, some objectives, and their true values at sampled points.

use std::sync::Arc;

use fastrand::Rng;
use nnprove_bounds::{Isa, Network, NeuronRange, Objective};
use nnprove_core::eval::Evaluation;
use nnprove_core::{
    AtomId, ElementType, Graph, Interval, Op, Problem, Rational, Relation, Variable, exact,
};
use nnprove_testing::operators::{self, Operator};
use nnprove_testing::random::{self, Draft, Recipe, real};
use nnprove_testing::runtime::Summation;
use nnprove_testing::truth::{Ends, Truth};

/// One weight for each atom of a trial.
pub type Weights = [f64; 4];

/// Each atom alone, and a sum of three.
pub const SUMS: [Weights; 5] = [
    [1.0, 0.0, 0.0, 0.0],
    [0.0, 1.0, 0.0, 0.0],
    [0.0, 0.0, 1.0, 0.0],
    [0.0, 0.0, 0.0, 1.0],
    [0.3, 0.1, 0.0, 0.6],
];

pub struct Sample {
    pub point: Vec<f64>,
    truth: Truth,
    /// `None` where the oracle overflowed.
    left_sides: Option<Vec<Ends>>,
}

pub struct Trial {
    pub name: String,
    pub draft: Draft,
    pub region: Vec<Interval>,
    /// Both signs of two sums.
    pub atoms: [AtomId; 4],
    pub samples: Vec<Sample>,
    is_float: bool,
}

impl Trial {
    /// The sums are over the outputs, with coefficients that no float holds. One has an input too.
    pub fn new(rng: &mut Rng, name: String, graph: Graph, region: Vec<Interval>) -> Self {
        let of = graph.input_types().next().unwrap();
        let (mut draft, mut atoms) = (Draft::new(graph, &region), Vec::new());
        for input in [None, Some(0)] {
            let mut third = || real(random::number(rng, 2)) / Rational::from(3);
            let positions = input.into_iter().chain(region.len()..draft.variables.len());
            let terms: Vec<_> = positions.map(|position| (position, third())).collect();
            let constant = if input.is_some() { third() } else { Rational::ZERO };
            atoms.push(draft.atom(&terms, constant, Relation::AtMost));
            draft.formula.atoms.push(draft.formula.atom(atoms[atoms.len() - 1]).negated());
            atoms.push(AtomId(draft.formula.atoms.len() as u32 - 1));
        }
        draft.formula.root.atoms.extend(&atoms);
        let atoms = atoms.try_into().unwrap();
        let mut trial = Self { name, draft, region, atoms, samples: Vec::new(), is_float: false };
        trial.samples =
            (0..4).map(|_| trial.sample(random::point(rng, &trial.region, of))).collect();
        trial
    }

    /// A graph with `operator` among a few other layers.
    pub fn around(operator: Operator, seed: u64, spread: i32) -> Self {
        let (rng, all) = (&mut Rng::with_seed(seed), operators::all());
        let mut layers = vec![operator];
        for _ in 0..rng.usize(..3) {
            let menu = if rng.bool() { operators::PIECEWISE } else { &all };
            layers.insert(rng.usize(..=layers.len()), menu[rng.usize(..menu.len())]);
        }
        let element_type =
            if spread < 30 && rng.bool() { ElementType::F32 } else { ElementType::F64 };
        let recipe = Recipe { inputs: rng.usize(1..6), depth: 0, width: 6, spread, element_type };
        let (region, irrational) = (random::region(rng, recipe), rng.u8(..3) == 0);
        let graph = operators::graph(rng, recipe, &layers, irrational);
        Self::new(rng, format!("seed {seed}, {layers:?}"), graph, region)
    }

    /// So many trials around each operator, and more around those with many variants.
    pub fn for_each_operator(count: u64, spread: i32) -> impl Iterator<Item = Self> {
        let repeated = operators::all().into_iter().flat_map(move |operator| {
            let variants = match operator {
                Operator::Conv => 12,
                Operator::Apply(_) | Operator::Softmax(_) => 1,
                _ => 4,
            };
            (0..count * variants).map(move |_| operator)
        });
        repeated.zip(0..).map(move |(operator, seed)| Self::around(operator, seed, spread))
    }

    pub fn sample(&self, point: Vec<f64>) -> Sample {
        self.sample_of(Truth::at(&self.draft.graph, &point), point)
    }

    /// The same, with what each runtime computes as the truth. `None` if a float may overflow.
    pub fn in_floats(mut self) -> Option<Self> {
        self.is_float = true;
        self.problem().enclose(&self.region)?;
        let runs =
            self.samples.iter().flat_map(|own| Summation::ALL.map(|order| (&own.point, order)));
        let sample = |((point, order), seed): ((&Vec<f64>, Summation), u64)| {
            self.sample_of(Truth::Floats(order.run(&self.draft.graph, point, seed)), point.clone())
        };
        self.samples = runs.zip(0..).map(sample).collect();
        Some(self)
    }

    pub fn problem(&self) -> Problem {
        if self.is_float { self.draft.problem_in_floats() } else { self.draft.problem() }
    }

    /// Checks the ranges of the inputs and the outputs.
    pub fn check_enclosure(&self, ranges: &Evaluation<Interval>, region: &[Interval]) {
        for sample in self.samples_in(region) {
            for &variable in &self.draft.variables {
                let ([value, _], range) =
                    (sample.truth.ends(variable).unwrap(), ranges.get(variable));
                let holds = real(range.lower) <= value && value <= real(range.upper);
                assert!(holds, "{}: {range:?} misses {}", self.name, exact::nearest(&value));
            }
        }
    }

    fn sample_of(&self, truth: Truth, point: Vec<f64>) -> Sample {
        let left_sides = self.atoms.iter().map(|&id| truth.left_side(self.draft.formula.atom(id)));
        Sample { point, left_sides: left_sides.collect(), truth }
    }

    pub fn networks(&self) -> impl Iterator<Item = Arc<Network>> {
        let problem = self.problem();
        Isa::available().into_iter().map(move |isa| Arc::new(Network::new(&problem, isa)))
    }

    pub fn objectives<'n>(
        &self,
        network: &'n Network,
        weights: Weights,
    ) -> impl Iterator<Item = (f64, &'n Objective)> + use<'n> {
        let pairs = weights.into_iter().zip(self.atoms).filter(|pair| pair.0 > 0.0);
        pairs.map(|(weight, atom)| (weight, network.objective(atom)))
    }

    pub fn samples_in(&self, region: &[Interval]) -> Vec<&Sample> {
        let is_inside =
            |s: &&Sample| s.point.iter().zip(region).all(|(x, r)| r.lower <= *x && *x <= r.upper);
        self.samples.iter().filter(is_inside).collect()
    }

    /// Neurons inside a rewritten operation have no source element to compare with.
    pub fn check_range(&self, network: &Network, samples: &[&Sample], found: NeuronRange) {
        let source = network.source(found.neuron);
        let node = self.draft.graph.node(source.node);
        let Op::Activation(_) = node.op else { return };
        let argument = Variable { node: node.operands[0], ..source };
        for [least, greatest] in samples.iter().filter_map(|sample| sample.truth.ends(argument)) {
            let holds = lower_bound(found.range.lower).is_none_or(|end| end <= greatest)
                && lower_bound(-found.range.upper).is_none_or(|end| -end >= least);
            assert!(holds, "{}: {found:?} misses {}", self.name, exact::nearest(&least));
        }
    }

    /// Checks a lower bound on a sum, and returns its gap relative to the values involved.
    #[track_caller]
    pub fn check_bound(&self, sample: &Sample, weights: Weights, bound: Option<Rational>) -> f64 {
        let (Some(bound), Some(value)) = (bound, sample.greatest(weights)) else {
            return f64::INFINITY;
        };
        let gap = &value - bound;
        let (rounded, size) = (exact::nearest(&gap), 1.0 + exact::nearest(&value).abs());
        assert!(gap >= Rational::ZERO, "{}: a gap of {rounded:e} on {weights:?}", self.name);
        rounded / size
    }
}

impl Sample {
    /// The greatest that a sum of the atoms can be.
    pub fn greatest(&self, weights: Weights) -> Option<Rational> {
        let pairs = self.left_sides.as_ref()?.iter().zip(weights).filter(|pair| pair.1 > 0.0);
        Some(pairs.fold(Rational::ZERO, |sum, (ends, weight)| sum + real(weight) * &ends[1]))
    }

    pub fn box_around(&self, radius: f64) -> Vec<Interval> {
        self.point.iter().map(|x| Interval::new(x - radius, x + radius)).collect()
    }
}

/// `None` for minus infinity. NaN and plus infinity are no lower bounds, and panic.
pub fn lower_bound(bound: f64) -> Option<Rational> {
    (bound != f64::NEG_INFINITY).then(|| real(bound))
}

/// The exact value of a cut, constant first.
pub fn cut_value(cut: &[f64], point: impl Iterator<Item = f64>) -> Rational {
    cut[1..].iter().zip(point).fold(real(cut[0]), |sum, (&slope, x)| sum + real(slope) * real(x))
}
