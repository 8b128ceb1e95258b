//! Shows one claim at a node, on a copy of what the node knows.

use std::sync::Arc;

use nnprove_core::{Activation, AtomId, Conjunction, Interval, Problem, Rational};

use crate::bound::Root;
use crate::neuron::{Neuron, Range};
use crate::substitute::{Form, Known};
use crate::tape::{Cell, Tape, Value};
use crate::{Checked, Derivation, Linear, curve, cuts, real, require};

pub(crate) const NO_NEURON: &str = "there is no such neuron";
pub(crate) const DOES_NOT_FOLLOW: &str = "the cut does not follow";

/// A node's box and neurons, for a duty to change as it needs.
pub(crate) struct View<'a> {
    pub problem: &'a Problem,
    pub tape: &'a Tape,
    pub root: Arc<Root>,
    pub region: Arc<Vec<Interval>>,
    pub neurons: Arc<Vec<Neuron>>,
}

/// The weights of atoms and of ends, as a [`Derivation`] has them.
pub(crate) struct Weights {
    pub atoms: Vec<(AtomId, Rational)>,
    pub ends: Vec<(u32, Rational)>,
}

impl Weights {
    pub fn of(from: &Derivation) -> Checked<Self> {
        let atoms =
            from.atoms.iter().map(|own| Ok((own.0, real(own.1)?))).collect::<Checked<_>>()?;
        let ends = from.ends.iter().map(|own| Ok((own.0, real(own.1)?))).collect::<Checked<_>>()?;
        Ok(Self { atoms, ends })
    }
}

/// What intervals leave open.
#[derive(Debug, Default)]
pub struct Left {
    /// The positions of the conditions that may hold.
    pub open: Vec<usize>,
    /// The steps that may still take several values, in order, each with the range of its argument.
    pub steps: Vec<(u32, Activation, Interval)>,
}

impl View<'_> {
    pub fn neuron(&mut self, neuron: u32) -> Checked<&mut Neuron> {
        Arc::make_mut(&mut self.neurons).get_mut(neuron as usize).ok_or(NO_NEURON)
    }

    pub fn argument(&self, neuron: u32) -> Checked<usize> {
        self.tape.arguments.get(neuron as usize).copied().flatten().ok_or(NO_NEURON)
    }

    pub fn set_below(&mut self, tuned: &[u32], below: &[f32]) -> Checked {
        tuned.iter().zip(below).try_for_each(|(&neuron, &slope)| {
            self.neuron(neuron)?.slopes.iter_mut().for_each(|own| own[0] = slope.into());
            Ok(())
        })
    }

    /// Takes the splits into the ranges. False if that leaves no point.
    pub fn assume(&mut self, splits: &[(u32, Range)]) -> Checked<bool> {
        for &(neuron, range) in splits {
            self.argument(neuron)?;
            self.neuron(neuron)?.range.confine(range);
        }
        Ok(!self.neurons.iter().any(|own| own.range.is_empty()))
    }

    fn is_positive(&self, form: &Form, or_zero: bool) -> bool {
        let Self { tape, root, region, neurons, .. } = self;
        Known { tape, root, region, neurons }.is_positive(form, or_zero)
    }

    pub fn show_cut(&mut self, from: &Derivation, claim: &Linear) -> Checked {
        let form = self.add(cuts::sum([(Rational::NEG_ONE, claim)])?, from, &Weights::of(from)?)?;
        require(self.is_positive(&form, true), DOES_NOT_FOLLOW)
    }

    /// That `claim` is at or below an atom's left side, or if it `holds` its negation.
    pub fn show_side(&self, atom: AtomId, holds: bool, claim: &Linear) -> Checked {
        let mut form = cuts::sum([(Rational::NEG_ONE, claim)])?;
        self.add_atom(&mut form, atom, &if holds { Rational::NEG_ONE } else { Rational::ONE })?;
        require(self.is_positive(&form, true), DOES_NOT_FOLLOW)
    }

    pub fn show_end(
        &mut self,
        from: &Derivation,
        (neuron, is_upper, value): (u32, bool, f64),
    ) -> Checked {
        let sign = if is_upper { Rational::NEG_ONE } else { Rational::ONE };
        let inside =
            Form { constant: -&sign * real(value)?, terms: vec![(self.argument(neuron)?, sign)] };
        let form = self.add(inside, from, &Weights::of(from)?)?;
        require(self.is_positive(&form, true), "the bound does not follow")
    }

    /// The sum is at most zero, and below it if one of its parts is.
    pub fn show_contradiction(&mut self, from: &Derivation, weights: &Weights) -> Checked {
        let (form, formula) = (self.add(Form::default(), from, weights)?, self.problem.formula());
        let is_open = |(neuron, weight): &(u32, Rational)| {
            let is_upper = *weight > Rational::ZERO;
            !weight.is_zero() && self.neurons[*neuron as usize].range.is_open[usize::from(is_upper)]
        };
        let is_strict = weights.ends.iter().any(is_open)
            || weights
                .atoms
                .iter()
                .any(|own| !own.1.is_zero() && formula.atom(own.0).relation.is_strict());
        require(self.is_positive(&form, is_strict), "the sum is no contradiction")
    }

    /// Gives a slope of 1 to each ReLU whose argument is above zero, and of 0 to all other neurons.
    pub fn take_pieces(&mut self) {
        for (neuron, output) in Arc::make_mut(&mut self.neurons).iter_mut().zip(&self.tape.outputs)
        {
            let Range { ends, is_open } = neuron.range;
            let is_relu = |cell: usize| {
                matches!(self.tape.cells[cell], Cell::Function { function: Activation::Relu, .. })
            };
            let is_on = output.is_some_and(is_relu)
                && (ends.lower > 0.0 || ends.lower == 0.0 && is_open[0]);
            neuron.slopes = Some([is_on.into(); 2]);
        }
    }

    /// At or below the sum of `form` and a derivation with these weights. The view takes its slopes.
    fn add(&mut self, mut form: Form, from: &Derivation, weights: &Weights) -> Checked<Form> {
        for &(neuron, slopes) in &from.slopes {
            let own = self.neuron(neuron)?;
            own.slopes = slopes.instead_of(own.slopes, own.range.ends);
        }
        for (atom, weight) in &weights.atoms {
            require(*weight >= Rational::ZERO, cuts::NEGATIVE)?;
            self.add_atom(&mut form, *atom, weight)?;
        }
        for (neuron, weight) in &weights.ends {
            form.terms.push((self.argument(*neuron)?, weight.clone()));
            let Interval { lower, upper } = self.neurons[*neuron as usize].range.ends;
            form.constant -= weight * real(if *weight > Rational::ZERO { upper } else { lower })?;
        }
        for &(neuron, slope, weight) in &from.lines {
            let output =
                self.tape.outputs.get(neuron as usize).copied().flatten().ok_or(NO_NEURON)?;
            let intercept = self.intercept(output, slope, usize::from(weight < 0.0));
            form.constant += real(weight)? * intercept.ok_or("a number is not finite")?;
            form.terms.push((self.argument(neuron)?, real(weight)? * real(slope)?));
            form.terms.push((output, -real(weight)?));
        }
        Ok(form)
    }

    /// That of the best line below a function's cell, or above it on side 1.
    fn intercept(&self, cell: usize, slope: f64, side: usize) -> Option<Rational> {
        let Cell::Function { function, neuron, .. } = self.tape.cells[cell] else { return None };
        let range = self.neurons[neuron].range;
        if curve::knows(function) {
            return real(curve::intercept((neuron, function), range.ends, slope, side)?).ok();
        }
        let through = |[z, y]: [f64; 2]| Ok(real(y)? - real(slope)? * real(z)?);
        let all =
            range.corners(function)?.into_iter().map(through).collect::<Checked<Vec<_>>>().ok()?;
        if side == 0 { all.into_iter().min() } else { all.into_iter().max() }
    }

    /// Adds something at or below `weight` times an atom's left side.
    fn add_atom(&self, form: &mut Form, id: AtomId, weight: &Rational) -> Checked {
        let atom = self.problem.formula().atoms.get(id.index()).ok_or("there is no such atom")?;
        form.constant += weight * &atom.constant;
        for (variable, factor) in &atom.terms {
            let factor = weight * factor;
            match self
                .tape
                .value(self.problem.real_graph(), *variable)
                .ok_or("the atom is in no case")?
            {
                Value::Cell(cell) => form.terms.push((cell, factor)),
                known => {
                    let ends = known.ends().ok_or("a number is not finite")?;
                    form.constant += (&factor * ends.0).min(factor * ends.1);
                }
            }
        }
        Ok(())
    }

    /// Runs intervals within `splits`, from the first of their arguments on.
    pub fn evaluate<'c>(
        mut self,
        splits: &[(u32, Range)],
        conditions: impl Iterator<Item = &'c Conjunction>,
    ) -> Checked<Left> {
        if !self.assume(splits)? {
            return Ok(Left::default());
        }
        let first = splits.iter().flat_map(|split| self.argument(split.0)).min().unwrap_or(0);
        let neurons = Arc::make_mut(&mut self.neurons);
        let ends = self.root.refresh(self.tape, &self.region, neurons, first)?;
        if neurons.iter().any(|own| own.range.is_empty()) {
            return Ok(Left::default());
        }
        let mut may_hold = |id: AtomId| {
            let mut form = Form::default();
            let is_known = self.add_atom(&mut form, id, &Rational::ONE).is_ok();
            let least = form.terms.iter().fold(form.constant, |sum, (cell, factor)| {
                let [lower, negated_upper] = ends.of(*cell);
                sum + factor * if *factor < Rational::ZERO { -negated_upper } else { lower }
            });
            let is_strict = self.problem.formula().atom(id).relation.is_strict();
            !is_known || least < Rational::ZERO || least.is_zero() && !is_strict
        };
        let open = conditions.enumerate().filter(|own| own.1.holds(&mut may_hold)).map(|own| own.0);
        let steps = self.tape.cells.iter().filter_map(|cell| {
            let Cell::Function { function, neuron, .. } = *cell else { return None };
            let range = self.neurons[neuron].range;
            let corners = function.is_step().then(|| range.corners(function))??;
            corners.iter().any(|own| own[1] != corners[0][1]).then_some((
                neuron as u32,
                function,
                range.ends,
            ))
        });
        Ok(Left { open: open.collect(), steps: steps.collect() })
    }
}

/// Tells a search beforehand what [`crate::Step::Evaluate`] will find below the root of a case.
pub struct Evaluator<'a> {
    problem: &'a Problem,
    case: usize,
    tape: Tape,
    root: Arc<Root>,
    neurons: Arc<Vec<Neuron>>,
}

impl<'a> Evaluator<'a> {
    /// `None` if the checker does not cover the case.
    pub fn new(problem: &'a Problem, case: usize) -> Option<Self> {
        let tape = Tape::of(problem).ok()?;
        let (root, neurons) = Root::of(&tape, &problem.cases()[case].region).ok()?;
        Some(Self { problem, case, tape, root: Arc::new(root), neurons: Arc::new(neurons) })
    }

    /// What is left of `disjuncts` where each of these neurons has its argument in a range, whose
    /// lower and upper end may each be left out.
    pub fn evaluate(
        &self,
        splits: &[(u32, Interval, [bool; 2])],
        disjuncts: &[usize],
    ) -> Option<Left> {
        let (Self { problem, tape, root, neurons, .. }, case) =
            (self, &self.problem.cases()[self.case]);
        let region = Arc::new(case.region.clone());
        let view = View { problem, tape, root: root.clone(), region, neurons: neurons.clone() };
        let splits =
            splits.iter().map(|&(neuron, ends, is_open)| (neuron, Range { ends, is_open }));
        view.evaluate(
            &splits.collect::<Vec<_>>(),
            disjuncts.iter().map(|&own| &case.disjuncts[own]),
        )
        .ok()
    }
}
