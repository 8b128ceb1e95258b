//! Drives one incremental CaDiCaL instance within a budget.

use cadical_sys::{CaDiCal, Status, Terminator};
use nnprove_core::{Budget, Stop};
use rustc_hash::FxHashMap;

use super::Encoding;
use super::cnf::{FALSE, Lit, TRUE, afford, signed};
use super::diagram::Nodes;
use super::encoder::{Encoder, renamed};
use super::propagator::Propagator;
use crate::{Literal, Logic, Obdd, Region};

/// The solver's memory is checked after so many conflicts.
pub(super) const CONFLICTS_AT_ONCE: i32 = 100_000;

/// The solver collects the clauses of retired nodes only after many conflicts, which easy queries
/// never reach. So it is replaced after this many, if they outweigh the circuit's clauses too.
const MOST_RETIRED: usize = 20_000;

/// With these options CaDiCaL always decides the lowest open variable. If counters and a diagram
/// read the inputs in that order too, a learned clause speaks of partial sums and of a node, and so
/// covers all ways to get there: the search is dynamic programming.
const SWEEP: [(&str, i32); 10] = [
    ("bump", 0),
    ("score", 0),
    ("reverse", 1),
    ("stabilize", 0),
    // These would remove the partial sums from the formula or from the learned clauses.
    ("elim", 0),
    ("shrink", 0),
    ("inprocessing", 0),
    // These only repeat work.
    ("restart", 0),
    ("rephase", 0),
    ("lucky", 0),
];

pub(super) struct Alarm(pub Budget);

impl Terminator for Alarm {
    fn terminated(&mut self) -> bool {
        self.0.check().is_err()
    }
}

/// What the queries are about.
pub(super) struct Subject {
    pub logic: Logic,
    pub outputs: Vec<Literal>,
    pub region: Region,
}

pub(super) struct Instance {
    /// The input of each of the first variables.
    order: Vec<u32>,
    solver: CaDiCal,
    /// Its formula has the clauses that the solver has not yet been given.
    encoder: Encoder,
    outputs: FxHashMap<Literal, Lit>,
    goals: FxHashMap<Vec<Literal>, Lit>,
    region: Region,
    nodes: Nodes,
    /// How many more nodes may be retired.
    allowance: usize,
    /// The kind of disagreement that was found last, which is the likeliest to be found again.
    last_case: usize,
}

impl Instance {
    /// If it `sweeps`, it decides the inputs in `order`.
    pub fn new(
        Subject { logic, outputs, region }: &Subject,
        order: Vec<u32>,
        encoding: Encoding,
        sweeps: bool,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let mut encoder = Encoder::new(region, &order, encoding, budget)?;
        let literals = encoder.circuit(logic, outputs, &region.centre, budget)?;
        let nodes = Nodes::new(encoder.cnf.fresh());
        let native = std::mem::take(&mut encoder.native);
        let propagator = (!native.is_empty()).then(|| Propagator::new(native, nodes.active));
        let observed = propagator.as_ref().map_or(Vec::new(), Propagator::variables);

        let mut solver = CaDiCal::new();
        solver.set("seed", (budget.seed % 2_000_000_000) as i32);
        for (option, value) in SWEEP.into_iter().filter(|_| sweeps) {
            solver.set(option, value);
        }
        solver.resize(encoder.cnf.variables);
        let inputs: Vec<_> = (1..=logic.inputs as Lit).collect();
        for kept in [&inputs, &literals, &observed, encoder.distance(), &[nodes.active]] {
            kept.iter().filter(|lit| lit.abs() != TRUE).for_each(|&lit| solver.freeze(lit));
        }
        let both = |(&output, literal): (&Literal, Lit)| [(output, literal), (!output, -literal)];
        let (outputs, region) =
            (outputs.iter().zip(literals).flat_map(both).collect(), region.clone());
        let (goals, last_case) = Default::default();
        let allowance = MOST_RETIRED.max(encoder.cnf.clauses);
        let mut this =
            Self { order, solver, encoder, outputs, goals, region, nodes, allowance, last_case };
        this.flush(budget)?;
        this.solver.simplify(1);
        budget.check()?;
        if let Some(propagator) = propagator {
            this.solver.connect_external_propagator(propagator);
            observed.iter().for_each(|&variable| this.solver.add_observed_var(variable));
        }
        Ok(this)
    }

    /// The queries are those of [`super::Sat`], but for the check against the circuit.
    pub fn find(
        &mut self,
        any: &[Literal],
        radius: usize,
        budget: &Budget,
    ) -> Result<Option<Vec<bool>>, Stop> {
        self.solve(TRUE, any, radius, budget)
    }

    pub fn exclude(&mut self, input: &[bool]) {
        let differs = |(&literal, &value): (&Lit, &bool)| signed(literal, !value);
        let clause: Vec<_> = self.encoder.inputs.iter().zip(input).map(differs).collect();
        self.encoder.cnf.add(&clause);
    }

    /// Whether it is a better place to check this diagram than a new instance.
    pub fn suits(&self, diagram: &Obdd, classes: &[Literal]) -> bool {
        let is_full = self.is_stale(diagram, classes) && self.nodes.len() > self.allowance;
        self.order == diagram.order && !is_full
    }

    /// Whether most nodes belong to earlier diagrams. Each model must still give them values.
    fn is_stale(&self, diagram: &Obdd, classes: &[Literal]) -> bool {
        self.nodes.len() > 2 * bits(diagram, classes) * diagram.nodes.len()
    }

    pub fn disagreement(
        &mut self,
        diagram: &Obdd,
        classes: &[Literal],
        radius: usize,
        budget: &Budget,
    ) -> Result<Option<Vec<bool>>, Stop> {
        let bits = bits(diagram, classes);
        if self.is_stale(diagram, classes) {
            self.allowance = self.allowance.saturating_sub(self.nodes.len());
            self.nodes.retire(&mut self.encoder.cnf);
            self.solver.freeze(self.nodes.active);
        }
        // A root of known value hands it down along the inputs, so each value is a case of its own.
        for case in (self.last_case..).take(2 * bits).map(|case| case % (2 * bits)) {
            let (bit, value) = (case / 2, case % 2);
            afford(self.clauses() + 5 * diagram.nodes.len(), budget)?;
            let (pooled, Encoder { cnf, inputs, .. }) = (self.nodes.pool.len(), &mut self.encoder);
            let root = self.nodes.encode(cnf, diagram, inputs, |id| id >> bit & 1 == 1);
            self.nodes.pool[pooled..].iter().for_each(|&variable| self.solver.freeze(variable));
            let others = (0..classes.len()).filter(|id| id >> bit & 1 != value);
            let others: Vec<_> = others.map(|id| classes[id]).collect();
            if let Some(input) = self.solve(signed(root, value == 1), &others, radius, budget)? {
                self.last_case = case;
                return Ok(Some(input));
            }
        }
        Ok(None)
    }

    /// A member within `radius` where `given` holds, and one of `any`.
    fn solve(
        &mut self,
        given: Lit,
        any: &[Literal],
        radius: usize,
        budget: &Budget,
    ) -> Result<Option<Vec<bool>>, Stop> {
        let goal = self.goal(any);
        let assumptions = [self.nodes.active, self.encoder.at_most(radius), goal, given];
        loop {
            self.flush(budget)?;
            if assumptions.contains(&FALSE) {
                return Ok(None);
            }
            assumptions.iter().filter(|&&lit| lit != TRUE).for_each(|&lit| self.solver.assume(lit));
            self.solver.limit("conflicts", CONFLICTS_AT_ONCE);
            match self.solver.solve() {
                Status::SATISFIABLE => return Ok(Some(self.member(radius))),
                Status::UNSATISFIABLE => return Ok(None),
                Status::UNKNOWN => {}
            }
        }
    }

    /// A literal for whether one of `any` holds: the same each time, so what is learned of it lasts.
    fn goal(&mut self, any: &[Literal]) -> Lit {
        *self.goals.entry(any.to_vec()).or_insert_with(|| {
            let literals: Vec<_> = any.iter().map(|output| self.outputs[output]).collect();
            let goal = self.encoder.cnf.any(&literals);
            if goal.abs() != TRUE {
                self.solver.freeze(goal);
            }
            goal
        })
    }

    /// The inputs of the solver's model, checked against the region.
    fn member(&mut self, radius: usize) -> Vec<bool> {
        let (Region { centre, clauses, .. }, inputs) = (&self.region, &self.encoder.inputs);
        let mut holds = |literal: Lit| {
            (literal.abs() == TRUE || self.solver.val(literal.abs()) > 0) == (literal > 0)
        };
        let input: Vec<_> = inputs.iter().map(|&literal| holds(literal)).collect();
        let flips = input.iter().zip(centre).filter(|(a, b)| a != b).count();
        let is_member = flips <= radius.min(self.region.radius)
            && clauses.iter().all(|clause| clause.iter().any(|&lit| holds(renamed(lit, inputs))));
        assert!(is_member, "a model is in the region");
        input
    }

    /// The size of the formula, in short clauses. Learned ones are longer.
    fn clauses(&self) -> usize {
        self.encoder.size() + (self.solver.irredundant() + 2 * self.solver.redundant()) as usize
    }

    /// Hands the solver the new clauses and the budget.
    fn flush(&mut self, budget: &Budget) -> Result<(), Stop> {
        afford(self.clauses(), budget)?;
        self.solver.connect_terminator(Alarm(budget.clone()));
        let (cnf, mut given) = (&mut self.encoder.cnf, 0);
        let mut clauses = cnf.literals.split_inclusive(|&literal| literal == 0);
        let outcome = clauses.try_for_each(|clause| {
            clause.iter().for_each(|&literal| self.solver.add(literal));
            (given, cnf.clauses) = (given + clause.len(), cnf.clauses - 1);
            if cnf.clauses.is_multiple_of(1 << 14) { budget.check() } else { Ok(()) }
        });
        cnf.literals = cnf.literals.split_off(given);
        outcome
    }
}

/// The bits of a terminal's number. Each is encoded as a diagram with two terminals.
fn bits(diagram: &Obdd, classes: &[Literal]) -> usize {
    classes.len().max(diagram.terminals as usize).next_power_of_two().ilog2() as usize
}
