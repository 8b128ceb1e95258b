//! Proves a tie in exact rationals, with steps that the checker follows.
//!
//! The network is evaluated on forms in the inputs, with each neuron on the piece that it has at one
//! point. Each border of such a piece splits the tree, and an exact LP either refutes the other side
//! or gives its point. So it lists all linear parts of a case, and suits small networks.

use std::cell::RefCell;
use std::sync::Mutex;

use dashu_int::{IBig, UBig};
use nnprove_check::{Sink, Step, TreeNode, Whole, check};
use nnprove_core::eval::Arithmetic;
use nnprove_core::{
    Activation, AtomId, Binary, Conjunction, ElementType, NodeId, Op, Rational, Variable, exact,
};
use nnprove_lp::exact::{Decided, Row, decide};

use super::Fuel;
use super::form::Form;
use crate::run::{MILLISECOND, Run};

const WORK: u64 = 2000 * MILLISECOND;

/// A place at which a neuron's argument is cut, and whether that place belongs to the upper part.
type Cut = (u32, f64, bool);

#[derive(Clone, Copy)]
enum Origin {
    Atom(AtomId),
    /// With whether it is the upper part.
    Side(Cut, bool),
    Box,
}

/// A node of the tree: its constraints, each at most zero, and a point that meets them.
#[derive(Clone)]
struct Part {
    node: TreeNode,
    constraints: Vec<(Origin, UBig)>,
    rows: Vec<Row>,
    point: Vec<Rational>,
}

impl Run<'_> {
    /// Records a proof of all cases, if it finds one that the checker confirms. That only encloses
    /// some constants, which a tie does not survive.
    pub(super) fn prove_exactly(&self) -> bool {
        let (steps, fuel) = (Mutex::new(Vec::new()), Fuel::new(self.budget, WORK));
        let prover = Prover { run: self, steps: &steps, fuel: &fuel, disjunct: 0 };
        let is_found = (0..self.problem.cases().len()).all(|case| prover.prove(case).is_some());
        let steps = steps.into_inner().unwrap_or_default();
        let is_confirmed = is_found && check(self.problem, steps.clone(), 1).is_ok();
        for (node, step) in steps.into_iter().filter(|_| is_confirmed) {
            self.proof.record(node, || step);
        }
        is_confirmed
    }
}

#[derive(Clone, Copy)]
struct Prover<'a> {
    run: &'a Run<'a>,
    steps: &'a dyn Sink,
    fuel: &'a Fuel<'a>,
    disjunct: usize,
}

impl Prover<'_> {
    fn prove(self, case: usize) -> Option<()> {
        let Run { problem, proof, .. } = self.run;
        let (whole, graph, root) = (&problem.cases()[case], problem.real_graph(), proof.name());
        let inputs: Vec<_> = (0..whole.region.len()).map(Form::column).collect();
        let mut start =
            Part { node: root, constraints: Vec::new(), rows: Vec::new(), point: Vec::new() };
        for (input, side) in inputs.iter().zip(&whole.region) {
            let [lower, upper] =
                [side.lower, side.upper].map(|end| exact::from_float(end).map(Form::from));
            start.add(Origin::Box, &lower?.minus(input), false);
            start.add(Origin::Box, &input.minus(&upper?), false);
        }
        for &id in &whole.bounds {
            let input = |variable| {
                inputs[graph.input_position(variable).expect("it bounds an input")].clone()
            };
            self.add_atom(&mut start, id, input);
        }
        self.steps.record(root, Step::Enter { case });
        for (disjunct, condition) in whole.disjuncts.iter().enumerate() {
            let (this, mut targets, child) = (Self { disjunct, ..self }, Vec::new(), proof.name());
            condition.for_each_atom(&mut |id| {
                targets.extend(problem.formula().atom(id).terms.iter().map(|term| term.0.node))
            });
            self.steps.record(root, Step::Focus { disjunct, tuned: Vec::new(), child });
            let mut open = Vec::from_iter(this.close(Part { node: child, ..start.clone() })?);
            while let Some(part) = open.pop() {
                let mut walk = Walk::new(this, &targets, part);
                let values = graph.evaluate(&mut walk, &inputs, &targets);
                let State { part, others, .. } = walk.state.into_inner()?;
                this.refute(part, condition.clone(), &|variable| values.get(variable).clone())?;
                open.extend(others);
            }
        }
        Some(())
    }

    fn add_atom(&self, part: &mut Part, id: AtomId, value: impl Fn(Variable) -> Form) {
        let atom = self.run.problem.formula().atom(id);
        let terms =
            atom.terms.iter().map(|(variable, factor)| (factor.clone().into(), value(*variable)));
        let left = Form::dot(&terms.collect::<Vec<_>>()).plus(&atom.constant.clone().into());
        part.add(Origin::Atom(id), &left, atom.relation.is_strict());
    }

    /// On a linear part, makes the choices that the atoms leave room for.
    fn refute(
        &self,
        mut part: Part,
        mut condition: Conjunction,
        value: &dyn Fn(Variable) -> Form,
    ) -> Option<()> {
        condition.atoms.drain(..).for_each(|id| self.add_atom(&mut part, id, value));
        let Some(part) = self.close(part)? else { return Some(()) };
        let (step, branches) = self.run.proof.branch(condition)?;
        self.steps.record(part.node, step);
        branches
            .into_iter()
            .try_for_each(|(node, taken)| self.refute(Part { node, ..part.clone() }, taken, value))
    }

    /// Closes a part that has no point, or else gives it back with one. `None` without fuel.
    fn close(&self, part: Part) -> Option<Option<Part>> {
        let columns = self.run.problem.graph().input_count();
        let step = (2000 * part.rows.len() * (1 + columns)) as u64;
        let weights = match decide(columns, &part.rows, || self.fuel.spend(step))? {
            Decided::Point(point) => return Some(Some(Part { point, ..part })),
            Decided::Contradiction(weights) => weights,
        };
        let scale: UBig = weights.iter().map(|weight| weight.1.denominator()).product();
        let (mut atoms, mut ends) = (Vec::new(), Vec::new());
        for (row, weight) in weights {
            let (origin, denominator) = &part.constraints[row];
            let whole: IBig = (weight * &scale * denominator).into_parts().0;
            match *origin {
                Origin::Atom(id) => atoms.push((id, Whole::of(&whole))),
                Origin::Side(cut, is_upper) => {
                    ends.push((cut.0, Whole::of(&if is_upper { -whole } else { whole })))
                }
                Origin::Box => {}
            }
        }
        self.steps.record(part.node, Step::Contradict { disjunct: self.disjunct, atoms, ends });
        Some(None)
    }
}

impl Part {
    fn add(&mut self, origin: Origin, form: &Form, is_strict: bool) {
        self.constraints.push((origin, form.denominator.clone()));
        self.rows.push(form.row(is_strict));
    }
}

/// The arithmetic of one linear part. Once it has given up, its results mean nothing.
struct Walk<'a> {
    prover: Prover<'a>,
    state: RefCell<Option<State>>,
}

struct State {
    part: Part,
    others: Vec<Part>,
    /// The elements of the maxima that are still to come, the next one last.
    maxima: Vec<Variable>,
}

impl<'a> Walk<'a> {
    fn new(prover: Prover<'a>, targets: &[NodeId], part: Part) -> Self {
        let graph = prover.run.problem.real_graph();
        let nodes = (0..).map(NodeId).zip(graph.nodes()).zip(graph.uses(targets));
        let maxima = nodes
            .filter(|((_, node), uses)| *uses > 0 && matches!(node.op, Op::Binary(Binary::Max)));
        let elements = maxima.flat_map(|((node, own), _)| {
            (0..own.size() as u32).map(move |element| Variable { node, element })
        });
        let mut maxima: Vec<_> = elements.collect();
        maxima.reverse();
        Self { prover, state: RefCell::new(Some(State { part, others: Vec::new(), maxima })) }
    }

    fn or_give_up(&self, work: u64, result: impl FnOnce(&mut State) -> Option<Form>) -> Form {
        let mut state = self.state.borrow_mut();
        let found = state.as_mut().filter(|_| self.prover.fuel.spend(work)).and_then(result);
        state.take_if(|_| found.is_none());
        found.unwrap_or_else(|| Rational::ZERO.into())
    }

    fn apply(
        &self,
        state: &mut State,
        function: Activation,
        z: &Form,
        source: Variable,
    ) -> Option<Form> {
        let (Prover { run, steps, .. }, at_point) = (self.prover, z.at(&state.part.point));
        let value = function.exact(&at_point)?;
        if !run.problem.graph().node(source.node).varies {
            return Some(value.into());
        }
        let neuron = run.proof.number_of(source);
        for (at, is_tie_upper) in borders(function, exact::nearest(&value))? {
            let (cut, beyond) =
                ((neuron, at, is_tie_upper), z.minus(&exact::from_float(at)?.into()));
            if state
                .part
                .constraints
                .iter()
                .any(|own| matches!(own.0, Origin::Side(known, _) if known == cut))
            {
                continue;
            }
            let children = [run.proof.name(), run.proof.name()];
            steps.record(state.part.node, Step::SplitStep { neuron, at, is_tie_upper, children });
            let mut halves = [false, true].map(|is_upper| {
                let mut half = Part { node: children[usize::from(is_upper)], ..state.part.clone() };
                let form = if is_upper { beyond.negated() } else { beyond.clone() };
                half.add(Origin::Side(cut, is_upper), &form, is_upper != is_tie_upper);
                half
            });
            if !halves[0].rows.last()?.holds(&state.part.point) {
                halves.reverse();
            }
            let [own, other] = halves;
            state.others.extend(self.prover.close(other)?);
            state.part = own;
        }
        Some(if function == Activation::Relu && !value.is_zero() {
            z.clone()
        } else {
            value.into()
        })
    }
}

/// The cuts around the piece on which a function has this value. `None` if it is curved.
fn borders(function: Activation, value: f64) -> Option<Vec<(f64, bool)>> {
    let places = match function {
        Activation::Relu => return Some(vec![(0.0, false)]),
        Activation::Jump(_) => vec![0.0],
        _ if value.abs() > 1e15 => return None,
        Activation::Floor => vec![value, value + 1.0],
        Activation::Round(_) => vec![value - 0.5, value + 0.5],
        _ => return None,
    };
    let sides = |at: f64| [(at, at.next_down(), true), (at, at.next_up(), false)];
    let jumps = places
        .into_iter()
        .flat_map(sides)
        .filter(|own| function.value(own.0) != function.value(own.1));
    Some(jumps.map(|own| (own.0, own.2)).collect())
}

impl Arithmetic for Walk<'_> {
    type Value = Form;

    fn constant(&self, value: f64) -> Form {
        exact::from_float(value).expect("the builder admits only finite constants").into()
    }

    fn binary(&self, op: Binary, a: &Form, b: &Form, _: ElementType) -> Form {
        self.or_give_up(2 * (a.work() + b.work()), |state| match op {
            Binary::Add => Some(a.plus(b)),
            Binary::Sub => Some(a.minus(b)),
            Binary::Mul => b.value().map(|own| a.times(own)).or_else(|| Some(b.times(a.value()?))),
            Binary::Div => Some(a.times(Activation::Reciprocal.exact(&b.value()?)?)),
            Binary::Max => {
                let (source, graph) = (state.maxima.pop()?, self.prover.run.problem.real_graph());
                let (own, other) = if graph.node(graph.node(source.node).operands[0]).varies {
                    (a, b)
                } else {
                    (b, a)
                };
                Some(self.apply(state, Activation::Relu, &own.minus(other), source)?.plus(other))
            }
        })
    }

    fn dot(&self, pairs: impl Iterator<Item = (Form, Form)>, _: ElementType) -> Form {
        let pairs: Vec<_> =
            pairs.map(|(a, b)| if a.terms.is_empty() { (a, b) } else { (b, a) }).collect();
        let work = pairs.iter().map(|pair| pair.1.work()).sum();
        self.or_give_up(work, |_| {
            pairs.iter().all(|pair| pair.0.terms.is_empty()).then(|| Form::dot(&pairs))
        })
    }

    fn activation(&mut self, function: Activation, z: &Form, result: Variable) -> Form {
        self.or_give_up(z.work(), |state| self.apply(state, function, z, result))
    }
}
