//! Questions about the misclassified members of a region, answered from a diagram.

use std::fmt;
use std::time::Instant;

use dashu_int::UBig;
use nnprove_boolean::Members;
use nnprove_core::{Budget, Interval, Stop};

use super::count::share;
use super::{BinaryRegion, Count, Diagram, Explanation, stop_words};
use crate::{Error, Options};

/// A diagram, prepared for one region. Inputs are given and returned as the network's values.
pub struct Failures {
    members: Members,
    pub(crate) diagram: Diagram,
    pub(crate) region: BinaryRegion,
    /// For each class, whether it is not the label.
    is_wrong: Vec<bool>,
}

const OUTSIDE_REMEDY: &str =
    "the diagram says nothing there; ask within its region, or compile a larger one";

impl Diagram {
    /// Prepares questions about `region`, which must lie within [`Self::region`]. It fails also if the
    /// time or the memory runs out.
    pub fn failures(&self, region: &BinaryRegion, options: &Options) -> Result<Failures, Error> {
        let failures = self.failures_within(region, &options.budget(Instant::now()))?;
        failures
            .map_err(|stop| Error::request("the diagram could not be prepared", &stop_words(stop)))
    }

    fn check_within(&self, region: &BinaryRegion) -> Result<(), Error> {
        match self.region().excess(region) {
            Some(why) => Err(self.refuse(
                &format!("the question goes outside the diagram's region: {why}"),
                OUTSIDE_REMEDY,
            )),
            None => region.check_label(self.obdd.terminals as usize),
        }
    }

    /// The same decisions, for a part of the region.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub(crate) fn narrowed(
        &self,
        region: &BinaryRegion,
        budget: &Budget,
    ) -> Result<Result<Self, Stop>, Error> {
        self.check_within(region)?;
        let mut narrowed = self.clone();
        if region.inner != self.region().inner || region.label != self.region().label {
            let failures = match self.failures_within(region, budget)? {
                Ok(failures) => failures,
                Err(stop) => return Ok(Err(stop)),
            };
            (narrowed.header.ties, narrowed.header.region) = (failures.ties(), failures.region);
        }
        Ok(Ok(narrowed))
    }

    pub(crate) fn failures_within(
        &self,
        region: &BinaryRegion,
        budget: &Budget,
    ) -> Result<Result<Failures, Stop>, Error> {
        self.check_within(region)?;
        let (classes, centre) = (self.obdd.terminals as usize, &region.inner.centre);
        let members = match Members::new(&self.obdd, &region.inner, budget) {
            Ok(members) => members,
            Err(stop) => return Ok(Err(stop)),
        };
        let label = region.label.or_else(|| members.class_of(centre).map(|class| class as usize));
        let label = label.ok_or_else(|| {
            self.refuse(
                "the centre is outside the diagram's region, so its class is not known",
                "name the class with --label",
            )
        })?;
        let is_wrong = (0..classes).map(|class| class != label).collect();
        Ok(Ok(Failures {
            members,
            diagram: self.clone(),
            region: region.clone().label(label),
            is_wrong,
        }))
    }
}

impl Failures {
    /// A part of the diagram's region may lack its ties.
    pub(crate) fn ties(&self) -> Option<bool> {
        let is_whole = self.region.inner == self.diagram.region().inner;
        self.diagram.header.ties.filter(|&occur| !occur || is_whole)
    }

    /// Their number, also by distance and by class.
    pub fn count(&self) -> Count {
        let counts = self.members.counts();
        let region_size = Some(counts.iter().flatten().sum());
        Count {
            label: self.region.label,
            region_size,
            counts,
            is_by_class: true,
            ties: self.ties(),
            stop: None,
            method: "diagram",
            ..Count::open()
        }
    }

    /// Bounds on the chance of failure if each input flips by itself, with one chance for all or one
    /// for each. The lower counts no input outside the region as a failure, and the upper all of them.
    pub fn probability(&self, flip: &[f64]) -> Result<(f64, f64), Error> {
        let inputs = self.region.inner.centre.len();
        if ![1, inputs].contains(&flip.len())
            || !flip.iter().all(|chance| (0.0..=1.0).contains(chance))
        {
            let cause = format!("--flip needs one chance from 0 to 1, or {inputs} of them");
            return Err(Error::request(
                &cause,
                "give one for all inputs, like 0.01, or one for each, with commas",
            ));
        }
        // The chance may have been a decimal.
        let about = |chance: f64| {
            if chance.fract() == 0.0 {
                Interval::point(chance)
            } else {
                Interval::new(chance.next_down(), chance.next_up())
            }
        };
        let chances = self.members.probabilities(
            &flip.iter().cycle().take(inputs).map(|&chance| about(chance)).collect::<Vec<_>>(),
        );
        let total = |is_wrong: bool| {
            chances
                .iter()
                .zip(&self.is_wrong)
                .filter(|pair| *pair.1 == is_wrong)
                .fold(Interval::ZERO, |sum, pair| sum + *pair.0)
        };
        Ok((total(true).lower.max(0.0), (Interval::point(1.0) - total(false)).upper.min(1.0)))
    }

    /// All of them, one after another.
    pub fn list(&self) -> impl Iterator<Item = Vec<f64>> + '_ {
        let (selection, mut next) = (self.members.select(&self.is_wrong), UBig::ZERO);
        std::iter::from_fn(move || {
            let member = (next < *selection.count()).then(|| selection.get(next.clone()))?;
            next += UBig::ONE;
            Some(self.region.coding.decode(&member))
        })
    }

    /// An endless stream of them, each as likely as any other. It is empty if there are none.
    pub fn sample(&self, seed: u64) -> impl Iterator<Item = Vec<f64>> + '_ {
        let (selection, mut rng) =
            (self.members.select(&self.is_wrong), fastrand::Rng::with_seed(seed));
        std::iter::from_fn(move || Some(self.region.coding.decode(&selection.draw(&mut rng)?)))
    }

    /// One that is nearest to the centre.
    pub fn nearest(&self) -> Option<Vec<f64>> {
        self.members.nearest(&self.is_wrong).map(|member| self.region.coding.decode(&member))
    }

    /// For each input: the share of them that flip it, and its value if they all have the same.
    /// It is empty if there are none.
    pub fn shared(&self) -> Vec<(f64, Option<f64>)> {
        let selection = self.members.select(&self.is_wrong);
        let (all, values) = (selection.count(), self.region.coding.values());
        let describe = |(flipped, &centre): (&UBig, &bool)| {
            let common = (flipped.is_zero() || flipped == all)
                .then(|| values[usize::from(centre == flipped.is_zero())]);
            (share(flipped, all), common)
        };
        selection
            .flip_counts()
            .iter()
            .zip(&self.region.inner.centre)
            .filter(|_| !all.is_zero())
            .map(describe)
            .collect()
    }

    /// The class of an input, if it is a member of the region.
    pub fn class_of(&self, input: &[f64]) -> Option<usize> {
        self.members.class_of(&self.bits(input)?).map(|class| class as usize)
    }

    fn bits(&self, input: &[f64]) -> Option<Vec<bool>> {
        let bit = |value: &f64| {
            self.region.coding.values().iter().position(|own| own == value).map(|side| side == 1)
        };
        input
            .iter()
            .map(bit)
            .collect::<Option<Vec<_>>>()
            .filter(|bits| bits.len() == self.region.inner.centre.len())
    }

    /// A prime implicant of the class of a member: inputs whose values alone give every member that
    /// has them this class, and of which none can be spared. A `shortest` one may take exponential
    /// time; if the run is stopped, the answer is still prime.
    pub fn explain(
        &self,
        input: &[f64],
        shortest: bool,
        options: &Options,
    ) -> Result<Explanation, Error> {
        let budget = options.budget(Instant::now());
        let found = self.bits(input).and_then(|bits| {
            Some((self.members.class_of(&bits)?, self.members.explain(&bits, shortest, &budget)?))
        });
        let (class, (is_fixed, stop)) = found.ok_or_else(|| {
            self.diagram
                .refuse("the input to explain is outside the diagram's region", OUTSIDE_REMEDY)
        })?;
        let values = input
            .iter()
            .zip(is_fixed)
            .map(|(&value, is_fixed)| is_fixed.then_some(value))
            .collect();
        Ok(Explanation {
            class: class as usize,
            values,
            row: self.diagram.header.row,
            is_shortest: shortest && stop.is_none(),
            stop,
        })
    }
}

impl fmt::Debug for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Failures({:?})", self.diagram)
    }
}
