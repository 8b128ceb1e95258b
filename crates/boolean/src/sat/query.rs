//! Questions about one circuit in one region, put to one incremental solver.

use cadical_sys::{CaDiCal, Status, Terminator};
use nnprove_core::{Budget, Stop};
use rustc_hash::FxHashMap;

use super::Encoding;
use super::cnf::{Lit, TRUE, afford, signed};
use super::diagram::Nodes;
use super::encoder::Encoder;
use super::propagator::Propagator;
use crate::{Literal, Logic, Obdd, Region};

/// The solver's memory is checked after so many conflicts.
const CONFLICTS_AT_ONCE: i32 = 100_000;

/// Retired nodes keep their clauses until the solver collects them. After so many it is made to.
const MOST_RETIRED: usize = 20_000;

struct Alarm(Budget);

impl Terminator for Alarm {
    fn terminated(&mut self) -> bool {
        self.0.check().is_err()
    }
}

/// One incremental CaDiCaL instance. It stays usable after a [`Stop`].
pub struct Sat {
    solver: CaDiCal,
    /// Its formula has the clauses that the solver has not yet been given.
    encoder: Encoder,
    outputs: FxHashMap<Literal, Lit>,
    nodes: Nodes,
    /// The nodes that were retired since the last collection.
    retired: usize,
    logic: Logic,
    region: Region,
}

impl Sat {
    /// Encodes the region and the gates that `outputs` depend on. Then it lets the solver eliminate
    /// auxiliary variables, once for all queries.
    pub fn new(
        logic: &Logic,
        outputs: &[Literal],
        region: &Region,
        encoding: Encoding,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let mut encoder = Encoder::new(region, encoding, budget)?;
        let literals = encoder.circuit(logic, outputs, &region.centre, budget)?;
        let nodes = Nodes::new(encoder.cnf.fresh());
        let native = std::mem::take(&mut encoder.native);
        let propagator = (!native.is_empty()).then(|| Propagator::new(native, nodes.active));
        let observed = propagator.as_ref().map_or(Vec::new(), Propagator::variables);

        let mut solver = CaDiCal::new();
        solver.set("seed", (budget.seed % 2_000_000_000) as i32);
        solver.resize(encoder.cnf.variables);
        let inputs: Vec<_> = (1..=logic.inputs as Lit).collect();
        for kept in [&inputs, &literals, &observed, encoder.distance(), &[nodes.active]] {
            kept.iter().filter(|lit| lit.abs() != TRUE).for_each(|&lit| solver.freeze(lit));
        }
        let both = |(&output, literal): (&Literal, Lit)| [(output, literal), (!output, -literal)];
        let outputs = outputs.iter().zip(literals).flat_map(both).collect();
        let (logic, region) = (logic.clone(), region.clone());
        let mut this = Self { solver, encoder, outputs, nodes, retired: 0, logic, region };
        this.flush(budget)?;
        this.solver.simplify(1);
        budget.check()?;
        if let Some(propagator) = propagator {
            this.solver.connect_external_propagator(propagator);
            observed.iter().for_each(|&variable| this.solver.add_observed_var(variable));
        }
        Ok(this)
    }

    /// A member of the region within `radius` where one of `any` holds. Each is one of the outputs,
    /// or the negation of one.
    pub fn find(
        &mut self,
        any: &[Literal],
        radius: usize,
        budget: &Budget,
    ) -> Result<Option<Vec<bool>>, Stop> {
        let goal = any.iter().map(|output| self.outputs[output]).collect();
        let found = self.solve(vec![goal], radius, budget)?;
        if let Some(input) = &found {
            let values = self.logic.evaluate(input);
            assert!(any.iter().any(|output| output.holds(&values)), "the circuit confirms a model");
        }
        Ok(found)
    }

    /// Excludes one input from all later answers.
    pub fn exclude(&mut self, input: &[bool]) {
        let differs = |(&literal, &value): (&Lit, &bool)| signed(literal, !value);
        let clause: Vec<_> = self.encoder.inputs.iter().zip(input).map(differs).collect();
        self.encoder.cnf.add(&clause);
    }

    /// A member of the region within `radius` whose terminal in `diagram` is not the position of
    /// the class that holds. The classes are among the outputs, and exactly one holds anywhere.
    pub fn disagreement(
        &mut self,
        diagram: &Obdd,
        classes: &[Literal],
        radius: usize,
        budget: &Budget,
    ) -> Result<Option<Vec<bool>>, Stop> {
        // Each bit of the terminal's number is a diagram with two terminals.
        let bits = classes.len().max(diagram.terminals as usize).next_power_of_two().ilog2();
        let size = bits as usize * diagram.nodes.len();
        if self.nodes.len() > 2 * size {
            self.retire(budget)?;
        }
        afford(self.clauses() + 5 * size, budget)?;
        let (pooled, Encoder { cnf, inputs, .. }) = (self.nodes.pool.len(), &mut self.encoder);
        let mut root = |bit| self.nodes.encode(cnf, diagram, inputs, |id| id >> bit & 1 == 1);
        let roots: Vec<_> = (0..bits).map(&mut root).collect();
        self.nodes.pool[pooled..].iter().for_each(|&variable| self.solver.freeze(variable));

        let differs = |(id, class): (usize, &Literal)| {
            let bits = roots.iter().enumerate().map(|(bit, &r)| signed(r, id >> bit & 1 == 0));
            bits.chain([-self.outputs[class]]).collect()
        };
        let found =
            self.solve(classes.iter().enumerate().map(differs).collect(), radius, budget)?;
        if let Some(input) = &found {
            let class = classes.get(diagram.evaluate(input) as usize);
            let values = self.logic.evaluate(input);
            assert!(
                class.is_none_or(|class| !class.holds(&values)),
                "the circuit confirms a model"
            );
        }
        Ok(found)
    }

    /// Drops the clauses of all diagrams so far, as each model must give all their nodes a value.
    fn retire(&mut self, budget: &Budget) -> Result<(), Stop> {
        self.retired += self.nodes.len();
        self.nodes.retire(&mut self.encoder.cnf);
        self.solver.freeze(self.nodes.active);
        if self.retired > MOST_RETIRED {
            self.flush(budget)?;
            self.solver.simplify(1);
            self.retired = 0;
        }
        Ok(())
    }

    /// A member within `radius` that meets some clauses, which apply to this call alone.
    fn solve(
        &mut self,
        goal: Vec<Vec<Lit>>,
        radius: usize,
        budget: &Budget,
    ) -> Result<Option<Vec<bool>>, Stop> {
        let (ball, query) = (self.encoder.at_most(radius), self.encoder.cnf.fresh());
        for mut clause in goal.into_iter().chain([vec![ball]]) {
            clause.push(-query);
            self.encoder.cnf.add(&clause);
        }
        let status = self.run(query, budget);
        self.encoder.cnf.add(&[-query]);
        Ok((status? == Status::SATISFIABLE).then(|| self.member(radius)))
    }

    fn run(&mut self, query: Lit, budget: &Budget) -> Result<Status, Stop> {
        loop {
            self.flush(budget)?;
            self.solver.assume(self.nodes.active);
            self.solver.assume(query);
            self.solver.limit("conflicts", CONFLICTS_AT_ONCE);
            match self.solver.solve() {
                Status::UNKNOWN => {}
                status => return Ok(status),
            }
        }
    }

    /// The inputs of the solver's model, checked against the region.
    fn member(&mut self, radius: usize) -> Vec<bool> {
        let Region { centre, free, clauses, .. } = &self.region;
        let mut holds = |literal: Lit| (self.solver.val(literal.abs()) > 0) == (literal > 0);
        let input: Vec<_> = (1..=centre.len() as Lit).map(&mut holds).collect();
        let flips: Vec<_> = (0..input.len()).filter(|&at| input[at] != centre[at]).collect();
        let is_member = flips.len() <= radius.min(self.region.radius)
            && flips.iter().all(|&at| free[at])
            && clauses.iter().all(|clause| clause.iter().any(|&literal| holds(literal)));
        assert!(is_member, "a model is in the region");
        input
    }

    /// The size of the formula, in short clauses. Learned ones are longer.
    fn clauses(&self) -> usize {
        self.encoder.cnf.clauses
            + (self.solver.irredundant() + 2 * self.solver.redundant()) as usize
    }

    /// Hands the solver the new clauses and the budget.
    fn flush(&mut self, budget: &Budget) -> Result<(), Stop> {
        afford(self.clauses(), budget)?;
        self.solver.connect_terminator(Alarm(budget.clone()));
        let cnf = &mut self.encoder.cnf;
        let mut given = 0;
        let outcome =
            cnf.literals.split_inclusive(|&literal| literal == 0).try_for_each(|clause| {
                clause.iter().for_each(|&literal| self.solver.add(literal));
                (given, cnf.clauses) = (given + clause.len(), cnf.clauses - 1);
                if cnf.clauses.is_multiple_of(1 << 14) { budget.check() } else { Ok(()) }
            });
        cnf.literals = cnf.literals.split_off(given);
        outcome
    }
}
