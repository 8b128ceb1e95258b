//! The rules: what each step establishes at a node, and the duty of showing that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use nnprove_core::{AtomId, Case, Conjunction, Interval, Problem, Rational};

use crate::bound::Root;
use crate::cuts::{self, Cut, multiplier};
use crate::leaves::part_of;
use crate::neuron::{Neuron, Range};
use crate::tape::Tape;
use crate::view::{DOES_NOT_FOLLOW, NO_NEURON, View, Weights};
use crate::{Checked, CutId, Derivation, Goal, Linear, Relaxed, Slopes, TunedEnd, Whole, require};

/// What is left to show of a step. It needs only what was claimed before, so any thread can do it.
pub(crate) type Duty<'a> = Box<dyn FnOnce() -> Checked + Send + 'a>;

/// The most claims about neurons in one duty, so that threads share a wide layer.
const CLAIMS: usize = 128;

const NEED_NOT_HOLD: &str = "an atom need not hold there";
const NOT_OPEN: &str = "the disjunct is not open";

/// All that holds at the points of a node: those of its box that meet its `splits` and an open disjunct.
#[derive(Clone)]
pub(crate) struct Leaf<'a> {
    problem: &'a Problem,
    tape: &'a Tape,
    pub case: usize,
    root: Arc<Root>,
    pub region: Arc<Vec<Interval>>,
    neurons: Arc<Vec<Neuron>>,
    /// Each with a range that its argument is assumed to lie in.
    pub splits: Vec<(u32, Range)>,
    /// The open disjuncts, each with the branches that were taken in its choices.
    pub open: BTreeMap<usize, Arc<Conjunction>>,
    /// The neurons that a step's list of slopes is about.
    pub tuned: Arc<Vec<u32>>,
    cuts: BTreeMap<CutId, Arc<Cut>>,
}

impl<'a> Leaf<'a> {
    pub fn of_case(
        problem: &'a Problem,
        tape: &'a Tape,
        index: usize,
        case: &Case,
    ) -> Checked<Self> {
        let (root, neurons) = Root::of(tape, &case.region)?;
        let (root, region, neurons) =
            (Arc::new(root), Arc::new(case.region.clone()), Arc::new(neurons));
        let open = case.disjuncts.iter().cloned().map(Arc::new).enumerate().collect();
        let (splits, tuned, cuts) = Default::default();
        Ok(Self { problem, tape, case: index, root, region, neurons, splits, open, tuned, cuts })
    }

    /// Roughly the memory that it holds.
    pub fn bytes(&self) -> usize {
        let cuts = self
            .cuts
            .values()
            .map(|cut| part_of(cut, 200 + 16 * (cut.claim.terms.len() + cut.premises.len())));
        let open = self
            .open
            .values()
            .map(|own| part_of(own, 64 + 16 * (own.atoms.len() + own.choices.len())));
        size_of::<Self>()
            + size_of_val(&self.splits[..])
            + part_of(&self.root, 48 * self.tape.cells.len())
            + part_of(&self.region, size_of_val(&self.region[..]))
            + part_of(&self.neurons, size_of_val(&self.neurons[..]))
            + part_of(&self.tuned, size_of_val(&self.tuned[..]))
            + cuts.chain(open).sum::<usize>()
    }

    pub fn view(&self) -> View<'a> {
        let Self { problem, tape, root, region, neurons, .. } = self;
        View { problem, tape, root: root.clone(), region: region.clone(), neurons: neurons.clone() }
    }

    /// The two parts of the box, the lower first.
    pub fn halves(&self, axis: usize, at: f64) -> Checked<[Arc<Vec<Interval>>; 2]> {
        let side = *self.region.get(axis).ok_or("there is no such input")?;
        require(side.lower <= at && at <= side.upper, "the split is outside the box")?;
        Ok([Interval::new(side.lower, at), Interval::new(at, side.upper)].map(|half| {
            let mut region = self.region.to_vec();
            region[axis] = half;
            Arc::new(region)
        }))
    }

    pub fn forget_slopes_and_cuts(&mut self) {
        Arc::make_mut(&mut self.neurons).iter_mut().for_each(|neuron| neuron.slopes = None);
        self.cuts.clear();
    }

    pub fn refresh(&mut self) -> Checked {
        let neurons = Arc::make_mut(&mut self.neurons);
        self.root.refresh(self.tape, &self.region, neurons, 0).map(drop)
    }

    /// Moves an end inwards. False if it was known.
    fn claim(&mut self, neuron: u32, is_upper: bool, value: f64) -> Checked<bool> {
        let own = Arc::make_mut(&mut self.neurons).get_mut(neuron as usize).ok_or(NO_NEURON)?;
        Ok(own.range.confine(match is_upper {
            true => Range::closed(f64::NEG_INFINITY, value),
            false => Range::closed(value, f64::INFINITY),
        }))
    }

    /// A neuron's bound rests on earlier cells alone, so all can be shown with all ranges in place.
    /// No claim proves itself as long as nothing that bounds a cell looks at a later one.
    pub fn narrow(&mut self, listed: Vec<Relaxed>) -> Checked<Vec<Duty<'a>>> {
        let mut claims = Vec::new();
        for Relaxed { neuron, range, slopes } in listed {
            for (is_upper, value) in [(false, range.lower), (true, range.upper)] {
                claims.extend(
                    self.claim(neuron, is_upper, value)?.then_some((neuron, is_upper, value)),
                );
            }
            let own = &mut Arc::make_mut(&mut self.neurons)[neuron as usize];
            (own.slopes, own.is_firm) = (slopes.on(range), matches!(slopes, Slopes::Firm(_)));
        }
        let duty = |claims: &[_]| -> Duty {
            let (mut view, claims) = (self.view(), claims.to_vec());
            Box::new(move || {
                claims.into_iter().try_for_each(|end| view.show_end(&Derivation::default(), end))
            })
        };
        Ok(claims.chunks(CLAIMS).map(duty).collect())
    }

    pub fn tighten(&mut self, tuned: Vec<u32>, ends: Vec<TunedEnd>) -> Checked<Duty<'a>> {
        let (mut view, mut claims) = (self.view(), Vec::new());
        for end in ends {
            claims.extend(self.claim(end.neuron, end.is_upper, end.value)?.then_some(end));
        }
        Ok(Box::new(move || {
            claims.into_iter().try_for_each(|TunedEnd { neuron, is_upper, value, below }| {
                view.set_below(&tuned, &below)?;
                view.show_end(&Derivation::default(), (neuron, is_upper, value))
            })
        }))
    }

    pub fn cut(
        &mut self,
        id: CutId,
        atoms: Vec<(AtomId, f64)>,
        slopes: Vec<(u32, Slopes)>,
        claim: Linear,
    ) -> Checked<Duty<'a>> {
        let (cut, mut view) =
            (self.add_cut(id, claim, atoms.iter().map(|own| own.0))?, self.view());
        Ok(Box::new(move || {
            view.show_cut(&Derivation { atoms, slopes, ..Derivation::default() }, &cut.claim)
        }))
    }

    pub fn lagrangian(
        &mut self,
        id: CutId,
        atoms: Vec<(AtomId, f64)>,
        (below, ends): (Vec<f32>, Vec<(u32, f32)>),
        claim: Linear,
    ) -> Checked<Duty<'a>> {
        let (cut, mut view) =
            (self.add_cut(id, claim, atoms.iter().map(|own| own.0))?, self.view());
        let (splits, tuned) = (self.splits.clone(), self.tuned.clone());
        let stable_slope = |range: Range| {
            (range.ends.lower >= 0.0).then_some(1.0).or((range.ends.upper <= 0.0).then_some(0.0))
        };
        Ok(Box::new(move || {
            if !view.assume(&splits)? {
                return Ok(());
            }
            view.set_below(&tuned, &below)?;
            for (neuron, range) in splits {
                let own = view.neuron(neuron)?;
                // The split comes first: a range of zero alone is on both sides.
                let above = stable_slope(range).or(stable_slope(own.range));
                own.slopes.iter_mut().for_each(|slopes| slopes[1] = above.unwrap_or(slopes[1]));
            }
            let ends = ends.into_iter().map(|(neuron, weight)| (neuron, weight.into())).collect();
            view.show_cut(&Derivation { atoms, ends, ..Derivation::default() }, &cut.claim)
        }))
    }

    pub fn derive(&mut self, goal: Goal, from: Derivation) -> Checked<Duty<'a>> {
        // The view is from before the claim, which may leave a range empty.
        let (mut view, splits) = (self.view(), self.splits.clone());
        let premises = || from.atoms.iter().map(|own| own.0);
        let implies = |own: &Conjunction| premises().all(|atom| own.atoms.contains(&atom));
        let is_implied = match goal {
            Goal::Cut { id, ref claim } => {
                self.add_cut(id, claim.clone(), premises()).map(|_| true)?
            }
            Goal::End { neuron, is_upper, value } => {
                self.claim(neuron, is_upper, value)?;
                from.atoms.is_empty()
                    || self.open.len() == 1 && self.open.values().all(|own| implies(own))
            }
            Goal::Close { ref disjuncts } => {
                self.take_open(disjuncts)?.iter().all(|own| implies(own))
            }
        };
        require(is_implied, NEED_NOT_HOLD)?;
        Ok(Box::new(move || match goal {
            _ if !view.assume(&splits)? => Ok(()),
            Goal::Cut { claim, .. } => view.show_cut(&from, &claim),
            Goal::End { neuron, is_upper, value } => {
                view.show_end(&from, (neuron, is_upper, value))
            }
            Goal::Close { .. } => view.show_contradiction(&from, &Weights::of(&from)?),
        }))
    }

    pub fn contradict(
        &mut self,
        disjunct: usize,
        atoms: &[(AtomId, Whole)],
        ends: &[(u32, Whole)],
    ) -> Checked<Duty<'a>> {
        let (condition, bounds) =
            (self.open.remove(&disjunct).ok_or(NOT_OPEN)?, &self.problem.cases()[self.case].bounds);
        require(
            atoms.iter().all(|own| condition.atoms.contains(&own.0) || bounds.contains(&own.0)),
            NEED_NOT_HOLD,
        )?;
        let weights = Weights {
            atoms: atoms.iter().map(|own| (own.0, own.1.value())).collect(),
            ends: ends.iter().map(|own| (own.0, own.1.value())).collect(),
        };
        let (mut view, splits) = (self.view(), self.splits.clone());
        Ok(Box::new(move || {
            if !view.assume(&splits)? {
                return Ok(());
            }
            view.take_pieces();
            view.show_contradiction(&Derivation::default(), &weights)
        }))
    }

    pub fn evaluate(&mut self, disjuncts: &[usize]) -> Checked<Duty<'a>> {
        let conditions = self.take_open(disjuncts)?;
        let (view, splits) = (self.view(), self.splits.clone());
        Ok(Box::new(move || {
            let left = view.evaluate(&splits, conditions.iter().map(|own| &**own))?;
            require(left.open.is_empty(), "intervals leave room for the disjunct")
        }))
    }

    fn take_open(&mut self, disjuncts: &[usize]) -> Checked<Vec<Arc<Conjunction>>> {
        disjuncts.iter().map(|own| self.open.remove(own).ok_or(NOT_OPEN)).collect()
    }

    fn add_cut(
        &mut self,
        id: CutId,
        claim: Linear,
        premises: impl Iterator<Item = AtomId>,
    ) -> Checked<Arc<Cut>> {
        claim.demand_inputs(self.region.len())?;
        let cut = Arc::new(Cut { claim, premises: premises.collect::<BTreeSet<_>>() });
        self.cuts.insert(id, cut.clone());
        Ok(cut)
    }

    fn find(&self, ids: impl Iterator<Item = CutId>) -> Checked<Vec<Arc<Cut>>> {
        ids.map(|id| self.cuts.get(&id).cloned().ok_or("there is no such cut")).collect()
    }

    pub fn combine(
        &mut self,
        id: CutId,
        parts: &[(CutId, f64)],
        claim: Linear,
    ) -> Checked<Duty<'a>> {
        let (found, region) = (self.find(parts.iter().map(|part| part.0))?, self.region.clone());
        let weights = parts.iter().map(|part| multiplier(part.1)).collect::<Checked<Vec<_>>>()?;
        let cut = self.add_cut(id, claim, found.iter().flat_map(|own| &own.premises).copied())?;
        Ok(Box::new(move || {
            let parts = weights.into_iter().zip(found.iter().map(|own| &own.claim));
            let excess = cuts::sum(parts.chain([(Rational::NEG_ONE, &cut.claim)]))?;
            require(cuts::minimum(&excess, &region)? >= Rational::ZERO, DOES_NOT_FOLLOW)
        }))
    }

    pub fn close(&mut self, disjunct: usize, ids: &[CutId]) -> Checked<Duty<'a>> {
        let condition = self.open.remove(&disjunct).ok_or(NOT_OPEN)?;
        let (found, region) = (self.find(ids.iter().copied())?, self.region.clone());
        Ok(Box::new(move || {
            let is_refuted = cuts::refute(&region, &found, &condition.atoms, &condition.choices)?;
            require(is_refuted, "the cuts leave room for the disjunct")
        }))
    }

    pub fn shrink(&mut self, sides: &[(usize, Interval)], ids: &[CutId]) -> Checked<Duty<'a>> {
        let (found, before) = (self.find(ids.iter().copied())?, self.region.clone());
        for &(input, new) in sides {
            let old =
                Arc::make_mut(&mut self.region).get_mut(input).ok_or("there is no such input")?;
            let is_within =
                old.lower <= new.lower && new.lower <= new.upper && new.upper <= old.upper;
            require(is_within, "the new box is not within the old one")?;
            *old = new;
        }
        let (after, open) = (self.region.clone(), self.open.clone());
        Ok(Box::new(move || {
            open.values().try_for_each(|condition| {
                let left = cuts::clipped(&before, &found, &condition.atoms)?;
                let is_kept = left
                    .iter()
                    .flatten()
                    .zip(&*after)
                    .all(|(a, b)| a.lower >= b.lower && a.upper <= b.upper);
                require(is_kept, "the new box loses points")
            })
        }))
    }
}
