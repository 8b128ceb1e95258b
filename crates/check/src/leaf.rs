//! The rules: what each step establishes at a node, and the duty of showing that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use nnprove_core::{AtomId, Conjunction, Interval, Problem, Rational};

use crate::bound::{self, Form, Known, Neuron, Root};
use crate::cuts::{self, Cut, multiplier};
use crate::tape::{Tape, Value};
use crate::{Checked, CutId, Linear, Relaxed, Slopes, TunedEnd, real, require};

/// What is left to show of a step. It needs only what was claimed before, so any thread can do it.
pub(crate) type Duty<'a> = Box<dyn FnOnce() -> Checked + Send + 'a>;

const NO_NEURON: &str = "there is no such neuron";

/// All that holds at the points of a node: those of its box that meet its `splits`.
#[derive(Clone)]
pub(crate) struct Leaf<'a> {
    problem: &'a Problem,
    tape: &'a Tape,
    pub case: usize,
    root: Arc<Root>,
    pub region: Arc<Vec<Interval>>,
    neurons: Arc<Vec<Neuron>>,
    /// Each with a range that its argument is assumed to lie in.
    pub splits: Vec<(u32, Interval)>,
    /// The open disjuncts, each with the branches that were taken in its choices.
    pub open: BTreeMap<usize, Arc<Conjunction>>,
    /// The neurons that a step's list of slopes is about.
    pub tuned: Arc<Vec<u32>>,
    cuts: BTreeMap<CutId, Arc<Cut>>,
}

/// A node's box and neurons, for a duty to change as it needs.
struct View<'a> {
    tape: &'a Tape,
    root: Arc<Root>,
    region: Arc<Vec<Interval>>,
    neurons: Arc<Vec<Neuron>>,
}

impl View<'_> {
    fn neuron(&mut self, neuron: u32) -> Checked<&mut Neuron> {
        Arc::make_mut(&mut self.neurons).get_mut(neuron as usize).ok_or(NO_NEURON)
    }

    fn set_below(&mut self, tuned: &[u32], below: &[f32]) -> Checked {
        tuned.iter().zip(below).try_for_each(|(&neuron, &slope)| {
            self.neuron(neuron)?.slopes.iter_mut().for_each(|own| own[0] = slope.into());
            Ok(())
        })
    }

    fn show(&self, form: &Form, cause: &'static str) -> Checked {
        let Self { tape, root, region, neurons } = self;
        require(Known { tape, root, region, neurons }.is_non_negative(form), cause)
    }

    fn show_end(&self, neuron: u32, is_upper: bool, value: f64) -> Checked {
        self.show(&beyond(self.tape, neuron, is_upper, value)?, "the bound does not follow")
    }
}

fn stable_slope(range: Interval) -> Option<f64> {
    (range.lower >= 0.0).then_some(1.0).or((range.upper <= 0.0).then_some(0.0))
}

/// How far a neuron's argument is inside an end.
fn beyond(tape: &Tape, neuron: u32, is_upper: bool, end: f64) -> Checked<Form> {
    let cell = tape.arguments.get(neuron as usize).copied().flatten().ok_or(NO_NEURON)?;
    let sign = if is_upper { Rational::NEG_ONE } else { Rational::ONE };
    Ok(Form { constant: -&sign * real(end)?, terms: vec![(cell, sign)] })
}

impl<'a> Leaf<'a> {
    pub fn of_case(problem: &'a Problem, tape: &'a Tape, index: usize) -> Checked<Self> {
        let case = problem.cases().get(index).ok_or("there is no such case")?;
        let (root, neurons) = Root::of(tape, &case.region)?;
        let (root, region, neurons) =
            (Arc::new(root), Arc::new(case.region.clone()), Arc::new(neurons));
        let open = case.disjuncts.iter().cloned().map(Arc::new).enumerate().collect();
        let (splits, tuned, cuts) = Default::default();
        Ok(Self { problem, tape, case: index, root, region, neurons, splits, open, tuned, cuts })
    }

    fn view(&self) -> View<'a> {
        let Self { tape, root, region, neurons, .. } = self;
        View { tape, root: root.clone(), region: region.clone(), neurons: neurons.clone() }
    }

    pub fn forget_slopes_and_cuts(&mut self) {
        Arc::make_mut(&mut self.neurons).iter_mut().for_each(|neuron| neuron.slopes = None);
        self.cuts.clear();
    }

    pub fn refresh(&mut self) -> Checked {
        bound::refresh(
            self.tape,
            &self.root,
            &self.region,
            Arc::make_mut(&mut self.neurons).as_mut_slice(),
        )
    }

    /// Moves an end inwards. False if it was known.
    fn claim(&mut self, neuron: u32, is_upper: bool, value: f64) -> Checked<bool> {
        let range =
            &mut Arc::make_mut(&mut self.neurons).get_mut(neuron as usize).ok_or(NO_NEURON)?.range;
        let (is_new, end) = match is_upper {
            true => (value < range.upper, &mut range.upper),
            false => (value > range.lower, &mut range.lower),
        };
        *end = if is_new { value } else { *end };
        Ok(is_new)
    }

    /// A neuron's bound rests on earlier cells alone, so all can be shown with all ranges in place.
    pub fn narrow(&mut self, listed: Vec<Relaxed>) -> Checked<Duty<'a>> {
        let mut claims = Vec::new();
        for Relaxed { neuron, range, slopes } in listed {
            for (is_upper, value) in [(false, range.lower), (true, range.upper)] {
                claims.extend(
                    self.claim(neuron, is_upper, value)?.then_some((neuron, is_upper, value)),
                );
            }
            Arc::make_mut(&mut self.neurons)[neuron as usize].slopes = slopes.on(range);
        }
        let view = self.view();
        Ok(Box::new(move || {
            claims
                .into_iter()
                .try_for_each(|(neuron, is_upper, value)| view.show_end(neuron, is_upper, value))
        }))
    }

    pub fn tighten(&mut self, tuned: Vec<u32>, ends: Vec<TunedEnd>) -> Checked<Duty<'a>> {
        let (mut view, mut claims) = (self.view(), Vec::new());
        for end in ends {
            claims.extend(self.claim(end.neuron, end.is_upper, end.value)?.then_some(end));
        }
        Ok(Box::new(move || {
            claims.into_iter().try_for_each(|TunedEnd { neuron, is_upper, value, below }| {
                view.set_below(&tuned, &below)?;
                view.show_end(neuron, is_upper, value)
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
        let (cut, problem, mut view) =
            (self.add_cut(id, claim, atoms.iter().map(|own| own.0))?, self.problem, self.view());
        Ok(Box::new(move || {
            for (neuron, slopes) in slopes {
                let own = view.neuron(neuron)?;
                own.slopes = slopes.on(own.range);
            }
            view.show(&excess(problem, view.tape, &atoms, &cut.claim)?, "the cut does not follow")
        }))
    }

    pub fn lagrangian(
        &mut self,
        id: CutId,
        atoms: Vec<(AtomId, f64)>,
        (below, ends): (Vec<f32>, Vec<(u32, f32)>),
        claim: Linear,
    ) -> Checked<Duty<'a>> {
        let (cut, problem, mut view) =
            (self.add_cut(id, claim, atoms.iter().map(|own| own.0))?, self.problem, self.view());
        let (splits, tuned) = (self.splits.clone(), self.tuned.clone());
        Ok(Box::new(move || {
            view.set_below(&tuned, &below)?;
            for (neuron, range) in splits {
                let own = view.neuron(neuron)?;
                own.range = own.range.intersect(range);
                // The split comes first: a range of zero alone is on both sides.
                let above = stable_slope(range).or(stable_slope(own.range));
                own.slopes.iter_mut().for_each(|slopes| slopes[1] = above.unwrap_or(slopes[1]));
            }
            let mut form = excess(problem, view.tape, &atoms, &cut.claim)?;
            // Each argument is inside its ends, so taking that away can only lower the form.
            for (neuron, weight) in ends {
                let (range, is_upper) = (view.neuron(neuron)?.range, weight > 0.0);
                let inside = beyond(
                    view.tape,
                    neuron,
                    is_upper,
                    if is_upper { range.upper } else { range.lower },
                )?;
                let weight = -real(weight.abs().into())?;
                form.constant += &weight * inside.constant;
                form.terms
                    .extend(inside.terms.into_iter().map(|(cell, sign)| (cell, &weight * sign)));
            }
            view.show(&form, "the cut does not follow")
        }))
    }

    fn add_cut(
        &mut self,
        id: CutId,
        claim: Linear,
        premises: impl Iterator<Item = AtomId>,
    ) -> Checked<Arc<Cut>> {
        require(
            claim.terms.iter().all(|term| term.0 < self.region.len()),
            "there is no such input",
        )?;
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
            require(cuts::minimum(&excess, &region)? >= Rational::ZERO, "the cut does not follow")
        }))
    }

    pub fn close(&mut self, disjunct: usize, ids: &[CutId]) -> Checked<Duty<'a>> {
        let condition = self.open.remove(&disjunct).ok_or("the disjunct is not open")?;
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

/// At or below the weighted sum of `atoms`, less `claim`.
fn excess(
    problem: &Problem,
    tape: &Tape,
    atoms: &[(AtomId, f64)],
    claim: &Linear,
) -> Checked<Form> {
    let mut form = cuts::sum([(Rational::NEG_ONE, claim)])?;
    for &(id, weight) in atoms {
        let atom = problem.formula().atoms.get(id.index()).ok_or("there is no such atom")?;
        let weight = multiplier(weight)?;
        form.constant += &weight * &atom.constant;
        for (variable, factor) in &atom.terms {
            let factor = &weight * factor;
            match tape.value(problem.graph(), *variable).ok_or("the atom is in no case")? {
                Value::Cell(cell) => form.terms.push((cell, factor)),
                known => {
                    let ends = known.ends().ok_or("a number is not finite")?;
                    form.constant += (&factor * ends.0).min(factor * ends.1);
                }
            }
        }
    }
    Ok(form)
}
