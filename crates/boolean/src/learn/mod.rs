//! The paper's learner: an OBDD from membership queries and equivalence queries (Algorithm 1).
//!
//! It takes any classifier and region. When it ends, no member of the region tells its diagram from
//! the classifier. What it has learned for one radius it keeps for the next.

mod automaton;
mod membership;
mod walk;

use fastrand::Rng;
use nnprove_core::{Budget, Stop};

use self::automaton::Automaton;
use self::membership::{Flips, Membership};
use crate::front::Front;
use crate::sat::{Encoding, Sat};
use crate::{Classifier, Obdd, Oracle, Region, compile};

/// Before the solver is asked again, this many guesses in a row must have been no counterexample.
const QUIET_GUESSES: usize = 100_000;

pub(crate) struct Learner<'a> {
    classifier: &'a Classifier,
    region: &'a Region,
    inside: &'a Obdd,
    oracle: Oracle,
    automaton: Automaton<'a>,
    solver: Option<Sat>,
    /// The counterexamples that the solver and the guesses have given.
    lessons: Vec<Flips>,
}

impl<'a> Learner<'a> {
    /// `front` has the classes for outputs, and `inside` gives the order.
    pub fn new(
        classifier: &'a Classifier,
        front: &'a Front,
        region: &'a Region,
        inside: &'a Obdd,
        oracle: Oracle,
    ) -> Self {
        let automaton = Automaton::new(Membership::new(front, &inside.order), inside.order.len());
        Self { classifier, region, inside, oracle, automaton, solver: None, lessons: Vec::new() }
    }

    /// Learns until it agrees within a radius with a diagram that is right there.
    pub fn copy(&mut self, diagram: &Obdd, radius: usize, budget: &Budget) -> Result<(), Stop> {
        self.automaton.close(budget)?;
        loop {
            let counterexamples = walk::disagreements(
                &self.automaton,
                diagram,
                &self.region.within(radius),
                self.inside,
                budget,
            )?;
            let mut has_learned = false;
            for flips in counterexamples {
                has_learned |= self.automaton.correct(&flips, budget)?;
            }
            // A diagram that is wrong itself leaves disagreements that teach nothing.
            if !has_learned {
                return Ok(());
            }
        }
    }

    pub fn learn(&mut self, radius: usize, budget: &Budget) -> Result<Obdd, Stop> {
        self.automaton.close(budget)?;
        if self.oracle != Oracle::Sat {
            let Classifier { logic, classes, .. } = self.classifier;
            let sums =
                compile::direct(logic, classes, &self.region.within(radius), self.inside, budget);
            match sums.and_then(|sums| self.copy(&sums, radius, budget)) {
                Ok(()) => return Ok(self.hypothesis()),
                Err(Stop::Memory) if self.oracle == Oracle::Auto => self.oracle = Oracle::Sat,
                Err(stop) => return Err(stop),
            }
        }
        let (Classifier { logic, classes, .. }, mut rng) =
            (self.classifier, Rng::with_seed(budget.seed));
        loop {
            self.guess(radius, &mut rng, budget)?;
            let hypothesis = self.hypothesis();
            let solver = match &mut self.solver {
                Some(solver) => solver,
                none => {
                    none.insert(Sat::new(logic, classes, self.region, Encoding::default(), budget)?)
                }
            };
            let Some(input) = solver.disagreement(&hypothesis, classes, radius, budget)? else {
                return Ok(hypothesis);
            };
            let mut flips = Flips::none(input.len());
            for (level, &own) in self.inside.order.iter().enumerate() {
                if input[own as usize] != self.region.centre[own as usize] {
                    flips.toggle(level);
                }
            }
            assert!(
                self.automaton.correct(&flips, budget)?,
                "the solver's answer is a counterexample"
            );
            self.lessons.push(flips);
        }
    }

    fn hypothesis(&self) -> Obdd {
        self.automaton.reduced(
            &self.inside.order,
            &self.region.centre,
            self.classifier.classes.len(),
        )
    }

    /// Tries members near earlier counterexamples, which costs far less than a call of the solver.
    fn guess(&mut self, radius: usize, rng: &mut Rng, budget: &Budget) -> Result<(), Stop> {
        let (order, mut quiet) = (&self.inside.order, 0);
        let free: Vec<_> =
            (0..order.len()).filter(|&level| self.region.free[order[level] as usize]).collect();
        while !self.lessons.is_empty()
            && !free.is_empty()
            && quiet < QUIET_GUESSES.min(20 * self.automaton.size())
        {
            let (count, mut set) = (self.lessons.len(), Vec::new());
            let mut flips = self.lessons[count - 1 - (rng.usize(..count) >> rng.u32(..12))].clone();
            (0..rng.usize(1..3)).for_each(|_| flips.toggle(free[rng.usize(..free.len())]));
            set.extend(free.iter().filter(|&&level| flips.has(level)));
            while set.len() > radius {
                flips.toggle(set.swap_remove(rng.usize(..set.len())));
            }
            let value =
                |level: usize| self.region.centre[order[level] as usize] != flips.has(level);
            let is_inside = self.inside.root == 1
                || (0..order.len()).fold(self.inside.root, |node, level| {
                    self.inside.step(node, level, value(level))
                }) == 1;
            quiet += 1;
            if is_inside && self.automaton.correct(&flips, budget)? {
                self.lessons.push(flips);
                quiet = 0;
            }
        }
        Ok(())
    }
}
