//! Questions about one circuit in one region, with every answer checked.

use nnprove_core::{Budget, Stop};

use super::Encoding;
use super::encoder::natural_order;
use super::instance::{Instance, Subject};
use crate::{Literal, Logic, Obdd, Region};

/// One incremental CaDiCaL instance for each kind of query. It stays usable after a [`Stop`].
pub struct Sat {
    subject: Subject,
    /// That of the checker.
    encoding: Encoding,
    finder: Instance,
    /// Made for the first diagram, as its counters must read the inputs in the same order.
    checker: Option<Instance>,
    excluded: Vec<Vec<bool>>,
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
        let subject =
            Subject { logic: logic.clone(), outputs: outputs.to_vec(), region: region.clone() };
        let (to_find, encoding) = match encoding {
            Encoding::Auto => (Encoding::Native, Encoding::Counter),
            chosen => (chosen, chosen),
        };
        let finder = Instance::new(&subject, natural_order(region), to_find, false, budget)?;
        Ok(Self { subject, encoding, finder, checker: None, excluded: Vec::new() })
    }

    /// A member of the region within `radius` where one of `any` holds. Each is one of the outputs,
    /// or the negation of one.
    pub fn find(
        &mut self,
        any: &[Literal],
        radius: usize,
        budget: &Budget,
    ) -> Result<Option<Vec<bool>>, Stop> {
        let found = self.finder.find(any, radius, budget)?;
        if let Some(input) = &found {
            let values = self.subject.logic.evaluate(input);
            assert!(any.iter().any(|output| output.holds(&values)), "the circuit confirms a model");
        }
        Ok(found)
    }

    /// Excludes one input from all later answers.
    pub fn exclude(&mut self, input: &[bool]) {
        self.finder.exclude(input);
        self.checker.iter_mut().for_each(|checker| checker.exclude(input));
        self.excluded.push(input.to_vec());
    }

    /// A member of the region within `radius` whose terminal in `diagram` is not the position of
    /// the class that holds. The classes are among the outputs, and exactly one holds anywhere.
    /// Calls gain from earlier ones whose diagrams had the same order.
    pub fn disagreement(
        &mut self,
        diagram: &Obdd,
        classes: &[Literal],
        radius: usize,
        budget: &Budget,
    ) -> Result<Option<Vec<bool>>, Stop> {
        let checker = match self.checker.take().filter(|checker| checker.suits(diagram, classes)) {
            Some(checker) => checker,
            None => {
                let (order, sweeps) = (diagram.order.clone(), self.encoding == Encoding::Counter);
                let mut new = Instance::new(&self.subject, order, self.encoding, sweeps, budget)?;
                self.excluded.iter().for_each(|input| new.exclude(input));
                new
            }
        };
        let found = self.checker.insert(checker).disagreement(diagram, classes, radius, budget)?;
        if let Some(input) = &found {
            let values = self.subject.logic.evaluate(input);
            let class = classes.get(diagram.evaluate(input) as usize);
            assert!(!class.is_some_and(|c| c.holds(&values)), "the circuit confirms a model");
        }
        Ok(found)
    }
}
