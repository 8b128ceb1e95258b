//! A leaf as exact forms over columns: its free inputs, and the neurons whose piece is open.
//!
//! Neurons with the same argument share a column, so that equal parts of a network cancel.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use dashu_base::BitTest;
use nnprove_core::eval::Arithmetic;
use nnprove_core::{
    Activation, Atom, AtomId, Binary, ElementType, Graph, Interval, Line, Op, Piece, Problem,
    Rational, Variable, exact, grid,
};

use super::form::Form;
use super::{Fuel, Leaf, range};

pub(super) struct Column {
    pub source: Source,
    /// Its least and greatest value, where it has them, and the same rounded outwards.
    pub ends: [Option<Rational>; 2],
    pub range: Interval,
}

pub(super) enum Source {
    Input(usize),
    /// With a line below and a line above, if both are finite.
    Function {
        function: Activation,
        argument: Form,
        lines: Option<[Line; 2]>,
    },
    Product([Form; 2]),
}

pub(super) struct Model<'a> {
    pub problem: &'a Problem,
    pub leaf: Leaf<'a>,
    /// A column's source reads only earlier ones.
    pub columns: Vec<Column>,
    pub inputs: Vec<Form>,
    /// The left sides of the condition's atoms, and of the splits.
    pub atoms: BTreeMap<AtomId, Form>,
    pub splits: Vec<Form>,
}

impl<'a> Model<'a> {
    /// About the work of making one, if no form has a term.
    pub fn least_work(graph: &Graph) -> u64 {
        200 * graph.operation_count() as u64
    }

    /// `None` if the fuel runs out, or a Softmax is in the way. Every function must be defined.
    pub fn new(problem: &'a Problem, leaf: Leaf<'a>, fuel: &Fuel) -> Option<Self> {
        Self::on_sides(problem, leaf, exact_sides(problem, leaf), fuel)
    }

    /// The same between these ends of each input. It does not read the leaf's case.
    pub fn on_sides(
        problem: &'a Problem,
        leaf: Leaf<'a>,
        sides: Vec<[Option<Rational>; 2]>,
        fuel: &Fuel,
    ) -> Option<Self> {
        let (graph, formula) = (problem.real_graph(), problem.formula());
        let mut ids = Vec::new();
        leaf.condition.for_each_atom(&mut |id| ids.push(id));
        let all = ids.iter().map(|&id| formula.atom(id)).chain(leaf.splits);
        let mut targets: Vec<_> = all.flat_map(|atom| &atom.terms).map(|t| t.0.node).collect();
        targets.sort_unstable();
        targets.dedup();
        let mut nodes = graph.nodes().iter().zip(graph.uses(&targets));
        if nodes.any(|(node, n)| n > 0 && matches!(node.op, Op::Softmax { .. } | Op::ArgMax { .. }))
        {
            return None;
        }
        let mut limits: HashMap<_, Vec<_>> = HashMap::new();
        for split in leaf.splits.iter().filter(|split| split.terms.len() == 1) {
            limits.entry(split.terms[0].0).or_default().push(split);
        }
        let (columns, known) = Default::default();
        let mut forms = Forms { graph, fuel, limits, columns, known };
        let inputs = forms.inputs(sides, leaf);
        let values = graph.evaluate(&mut forms, &inputs, &targets);
        let left_side = |atom: &Atom| {
            let terms = atom.terms.iter().map(|(v, c)| (c.clone().into(), values.get(*v).clone()));
            let constant = (atom.constant.clone().into(), Rational::ONE.into());
            forms.dot(terms.chain([constant]), ElementType::F64)
        };
        let atoms = ids.iter().map(|&id| (id, left_side(formula.atom(id)))).collect();
        let splits = leaf.splits.iter().map(left_side).collect();
        let columns = forms.columns.into_inner();
        fuel.spend(0).then_some(Self { problem, leaf, columns, inputs, atoms, splits })
    }

    /// What a column's source gives at `point`, unless that is irrational or very long.
    pub fn true_value(&self, column: usize, point: &[Rational]) -> Option<Rational> {
        match &self.columns[column].source {
            Source::Input(_) => Some(point[column].clone()),
            Source::Function { function, argument, .. } => value_of(*function, &argument.at(point)),
            Source::Product([a, b]) => Some(a.at(point) * b.at(point)).filter(is_short),
        }
    }
}

/// Powers and products of longer numbers would grow without end.
fn is_short(value: &Rational) -> bool {
    value.numerator().bit_len() + value.denominator().bit_len() <= 4096
}

fn value_of(function: Activation, z: &Rational) -> Option<Rational> {
    (!matches!(function, Activation::Power(_)) || is_short(z)).then(|| function.exact(z))?
}

/// The arithmetic of forms. Once the fuel has run out, its results mean nothing.
struct Forms<'a> {
    graph: &'a Graph,
    fuel: &'a Fuel<'a>,
    /// The splits that bound one element.
    limits: HashMap<Variable, Vec<&'a Atom>>,
    columns: RefCell<Vec<Column>>,
    /// The columns of functions, by their argument.
    known: RefCell<HashMap<Form, Vec<(Activation, usize)>>>,
}

/// The side that an atom of one term bounds, 1 for the upper, and the bound.
fn limit(atom: &Atom) -> (usize, Rational) {
    let factor = &atom.terms[0].1;
    (usize::from(*factor > Rational::ZERO), -&atom.constant / factor)
}

fn ends_of(range: Interval) -> [Option<Rational>; 2] {
    [range.lower, range.upper].map(exact::from_float)
}

/// The ends of a leaf's box, within the exact bounds of its case.
fn exact_sides(problem: &Problem, leaf: Leaf) -> Vec<[Option<Rational>; 2]> {
    let ends = |&side| problem.grid().map_or_else(|| ends_of(side), |s| grid::ends(s, side));
    let mut sides: Vec<_> = leaf.region.iter().map(ends).collect();
    problem.narrow_to_bounds(&problem.cases()[leaf.case], &mut sides);
    sides
}

impl Forms<'_> {
    /// An input that the box pins is a constant. The search adds the case's bounds as rows, so
    /// neither their strictness nor an empty box is lost here.
    fn inputs(&self, sides: Vec<[Option<Rational>; 2]>, leaf: Leaf) -> Vec<Form> {
        let form = |(input, ends): (usize, [Option<Rational>; 2])| match ends {
            [Some(lower), Some(upper)] if lower == upper => lower.into(),
            _ => {
                self.push(Column { source: Source::Input(input), ends, range: leaf.region[input] })
            }
        };
        self.fuel.spend(2000 * sides.len() as u64);
        sides.into_iter().enumerate().map(form).collect()
    }

    fn push(&self, column: Column) -> Form {
        let mut columns = self.columns.borrow_mut();
        columns.push(column);
        Form::column(columns.len() - 1)
    }

    fn range(&self, form: &Form) -> Interval {
        let columns = self.columns.borrow();
        let neurons =
            columns.len() - columns.partition_point(|c| matches!(c.source, Source::Input(_)));
        self.fuel.spend(200 * (columns.len() + neurons * form.terms.len()) as u64);
        range::rounded(form, &columns)
    }

    fn product(&self, a: &Form, b: &Form) -> Form {
        let range = Interval::ALL.intersect(self.range(a) * self.range(b));
        let source = Source::Product([a.clone(), b.clone()]);
        self.push(Column { source, ends: ends_of(range), range })
    }

    /// `given` holds the argument throughout the leaf.
    fn apply(&self, function: Activation, argument: &Form, given: Interval) -> Form {
        if let Some(value) = argument.value().and_then(|z| value_of(function, &z)) {
            return value.into();
        }
        if !self.fuel.spend(argument.work()) {
            return argument.clone();
        }
        let on_one_piece = |range: Interval| {
            let values = function.interval(range);
            match function.piece(range) {
                // The splits leave no input, which the rows will show.
                _ if range.lower > range.upper => Some(Rational::ZERO.into()),
                Piece::Identity => Some(argument.clone()),
                _ if values.lower == values.upper => {
                    exact::from_float(values.lower).map(Form::from)
                }
                _ => None,
            }
        };
        let range = self.range(argument).intersect(given);
        on_one_piece(range).unwrap_or_else(|| {
            self.fuel.spend(30 * argument.work());
            let range = range.intersect(range::over_box(argument, &self.columns.borrow()));
            on_one_piece(range).unwrap_or_else(|| self.open(function, argument, range))
        })
    }

    fn open(&self, function: Activation, argument: &Form, range: Interval) -> Form {
        if !matches!(function, Activation::Relu | Activation::Jump(_)) {
            return self.neuron(function, argument.clone(), range);
        }
        let (scale, argument) = argument.normalised();
        // The range may be useless at the old scale.
        let range = (range * Interval::enclosing(&(Rational::ONE / &scale)))
            .intersect(range::over_box(&argument, &self.columns.borrow()));
        if function != Activation::Relu {
            return self.neuron(function, argument, range);
        }
        match self.find(function, &argument.negated()) {
            Some(mirrored) => mirrored.plus(&argument).times(scale),
            None => self.neuron(function, argument, range).times(scale),
        }
    }

    fn find(&self, function: Activation, argument: &Form) -> Option<Form> {
        let known = self.known.borrow();
        known.get(argument)?.iter().find(|own| own.0 == function).map(|own| Form::column(own.1))
    }

    fn neuron(&self, function: Activation, argument: Form, range: Interval) -> Form {
        self.find(function, &argument).unwrap_or_else(|| {
            let column = self.columns.borrow().len();
            self.known.borrow_mut().entry(argument.clone()).or_default().push((function, column));
            let is_finite = |line: &Line| line.slope.is_finite() && line.intercept.is_finite();
            let lines = (range.is_bounded() && range.lower < range.upper)
                .then(|| function.relax(range, None))
                .filter(|lines| lines.iter().all(is_finite));
            let range = function.interval(range);
            let source = Source::Function { function, argument, lines };
            self.push(Column { source, ends: ends_of(range), range })
        })
    }
}

impl Arithmetic for Forms<'_> {
    type Value = Form;

    fn constant(&self, value: f64) -> Form {
        exact::from_float(value).expect("the builder admits only finite constants").into()
    }

    fn binary(&self, op: Binary, a: &Form, b: &Form, of: ElementType) -> Form {
        if !self.fuel.spend(2 * (a.work() + b.work())) {
            return a.clone();
        }
        let times = |b: Form| self.dot([(a.clone(), b)].into_iter(), of);
        match op {
            Binary::Add => a.plus(b),
            Binary::Sub => a.minus(b),
            Binary::Mul => times(b.clone()),
            Binary::Div => times(self.apply(Activation::Reciprocal, b, Interval::ALL)),
            Binary::Max => self.apply(Activation::Relu, &a.minus(b), Interval::ALL).plus(b),
        }
    }

    fn dot(&self, pairs: impl Iterator<Item = (Form, Form)>, _: ElementType) -> Form {
        let is_zero = |form: &Form| form.terms.is_empty() && form.constant.is_zero();
        let (mut weighted, mut work) = (Vec::new(), 0);
        for (a, b) in pairs.take_while(|_| self.fuel.could_spend(0)) {
            work += 200;
            let pair = match (a.terms.is_empty(), b.terms.is_empty()) {
                _ if is_zero(&a) || is_zero(&b) => continue,
                (true, _) => (a, b),
                (false, true) => (b, a),
                (false, false) => (Rational::ONE.into(), self.product(&a, &b)),
            };
            work += pair.0.work() / 2 + pair.1.work();
            weighted.push(pair);
        }
        let goes_on = self.fuel.spend(work + 2 * self.columns.borrow().len() as u64);
        Form::dot(if goes_on { &weighted } else { &[] })
    }

    fn activation(&mut self, function: Activation, z: &Form, result: Variable) -> Form {
        let argument = Variable { node: self.graph.node(result.node).operands[0], ..result };
        let mut given = Interval::ALL;
        for split in self.limits.get(&argument).into_iter().flatten() {
            let (side, value) = limit(split);
            if let (Activation::Jump(levels), true) = (function, split.relation.is_strict())
                && value.is_zero()
            {
                return self.constant(levels[2 - 2 * side].into());
            }
            match (side, exact::enclose(&value)) {
                (0, (lower, _)) => given.lower = given.lower.max(lower),
                (_, (_, upper)) => given.upper = given.upper.min(upper),
            }
        }
        self.apply(function, z, given)
    }
}
