//! Makes a failing question smaller and its numbers simpler, one edit at a time.

use std::ops::ControlFlow;

use nnprove_core::{Rational, exact};
use nnprove_testing::random::real;

use crate::Options;
use crate::model::{Function, Layer};
use crate::question::{Comparison, Element, Question};

/// Numbers are tried with so many significant bits.
const BITS: [i32; 5] = [1, 2, 4, 8, 16];

/// A question that still `fails`, and that no single edit simplifies.
pub fn shrink(question: Question, fails: impl FnMut(&Question) -> bool) -> Question {
    let mut shrinker = Shrinker { earlier: vec![question.clone()], question, fails };
    while shrinker.remove_a_part().is_break() || shrinker.simplify_numbers() {}
    shrinker.question
}

struct Shrinker<F> {
    question: Question,
    /// All that were kept. Pinning an input and simplifying one of its ends undo each other.
    earlier: Vec<Question>,
    fails: F,
}

impl<F: FnMut(&Question) -> bool> Shrinker<F> {
    /// Keeps the edit, and breaks, if the question still fails with it.
    fn attempt<T>(&mut self, edit: impl FnOnce(&mut Question) -> T) -> ControlFlow<()> {
        let mut edited = self.question.clone();
        edit(&mut edited);
        if fit(&mut edited).is_none() || self.earlier.contains(&edited) || !(self.fails)(&edited) {
            return ControlFlow::Continue(());
        }
        self.earlier.push(edited.clone());
        self.question = edited;
        ControlFlow::Break(())
    }

    fn remove_a_part(&mut self) -> ControlFlow<()> {
        let Question { model, clauses, probes, .. } = self.question.clone();
        self.attempt(|q| q.options = Options::default())?;
        self.attempt(|q| q.model.grid = None)?;
        (0..probes.len()).try_for_each(|probe| self.attempt(|q| q.probes.remove(probe)))?;
        for (c, clause) in clauses.iter().enumerate() {
            self.attempt(|q| q.clauses.remove(c))?;
            for (b, branch) in clause.iter().enumerate() {
                self.attempt(|q| q.clauses[c].remove(b))?;
                for (a, comparison) in branch.iter().enumerate() {
                    self.attempt(|q| q.clauses[c][b].remove(a))?;
                    for term in 0..comparison.terms.len() {
                        self.attempt(|q| q.clauses[c][b][a].terms.remove(term))?;
                    }
                }
            }
        }
        for (input, side) in model.sides.iter().enumerate() {
            self.attempt(|q| remove_input(q, input))?;
            for end in side {
                self.attempt(|q| q.model.sides[input] = [end.clone(), end.clone()])?;
            }
        }
        for (n, layers) in model.networks.iter().enumerate() {
            self.attempt(|q| remove_network(q, n))?;
            let mut inputs = model.sides.len();
            for (l, layer) in layers.iter().enumerate() {
                self.attempt(|q| q.model.networks[n].remove(l))?;
                (0..layer.rows.len()).try_for_each(|r| self.attempt(|q| remove_row(q, n, l, r)))?;
                for simpler in [
                    Layer { window: None, rows: layer.unrolled(inputs), ..*layer },
                    Layer { is_residual: false, ..layer.clone() },
                    Layer { function: Function::Identity, ..layer.clone() },
                ] {
                    self.attempt(|q| q.model.networks[n][l] = simpler)?;
                }
                inputs = layer.width(inputs);
            }
        }
        ControlFlow::Continue(())
    }

    /// Returns whether any number became simpler.
    fn simplify_numbers(&mut self) -> bool {
        let (mut before, mut is_simpler) = (self.question.clone(), false);
        for (position, value) in
            Vec::from_iter(floats(&mut before).map(|own| *own)).iter().enumerate()
        {
            is_simpler |= simpler(&real(*value)).into_iter().any(|simple| {
                self.attempt(|q| floats(q).nth(position).map(|own| *own = simple)).is_break()
            });
        }
        for (position, value) in rationals(&mut before).enumerate() {
            is_simpler |= simpler(value).into_iter().any(|simple| {
                self.attempt(|q| rationals(q).nth(position).map(|own| *own = real(simple)))
                    .is_break()
            });
        }
        is_simpler
    }
}

/// Floats that are simpler than the value, the simplest first.
fn simpler(value: &Rational) -> Vec<f64> {
    let near = exact::nearest(value);
    let rounded = BITS.map(|bits| {
        let step = (near.abs().log2().floor() + 1.0 - f64::from(bits)).exp2();
        (near / step).round() * step
    });
    let all = [0.0, 1.0, -1.0].into_iter().chain(rounded).chain([near]).filter(|x| x.is_finite());
    let mut simpler: Vec<_> = all.take_while(|&simple| real(simple) != *value).collect();
    simpler.dedup();
    simpler
}

fn floats(question: &mut Question) -> impl Iterator<Item = &mut f64> {
    let rows = question.model.networks.iter_mut().flatten().flat_map(|layer| &mut layer.rows);
    rows.flat_map(|row| row.weights.iter_mut().chain([&mut row.bias, &mut row.scale]))
}

fn rationals(question: &mut Question) -> impl Iterator<Item = &mut Rational> {
    let comparisons = question.clauses.iter_mut().flatten().flatten();
    let numbers = comparisons.flat_map(|Comparison { terms, limit, .. }| {
        terms.iter_mut().map(|term| &mut term.1).chain([limit])
    });
    // The sides of a grid stay, so that its points stay few.
    let sides = question.model.sides.iter_mut().filter(|_| question.model.grid.is_none());
    numbers.chain(sides.flatten())
}

/// Keeps the terms whose element `keep` accepts. It may renumber them.
fn retain_terms(question: &mut Question, keep: impl Fn(&mut Element) -> bool) {
    let comparisons = question.clauses.iter_mut().flatten().flatten();
    comparisons.for_each(|own| own.terms.retain_mut(|term| keep(&mut term.0)));
}

/// Whether a position survives the removal of another. If so, it closes the gap.
fn survives(position: &mut usize, removed: usize) -> bool {
    let is_other = *position != removed;
    *position -= usize::from(*position > removed);
    is_other
}

fn remove_column(layer: &mut Layer, column: usize) {
    if layer.window.is_none() {
        layer.rows.iter_mut().for_each(|row| _ = row.weights.remove(column));
    }
}

fn remove_input(question: &mut Question, input: usize) {
    question.model.sides.remove(input);
    question.probes.iter_mut().for_each(|probe| _ = probe.remove(input));
    question.model.networks.iter_mut().for_each(|layers| remove_column(&mut layers[0], input));
    retain_terms(question, |of| of.tensor != 0 || survives(&mut of.index, input));
}

fn remove_network(question: &mut Question, network: usize) {
    question.model.networks.remove(network);
    retain_terms(question, |of| survives(&mut of.tensor, network + 1));
}

fn remove_row(question: &mut Question, network: usize, layer: usize, row: usize) {
    let layers = &mut question.model.networks[network];
    layers[layer].rows.remove(row);
    match layers.get_mut(layer + 1) {
        Some(next) => remove_column(next, row),
        None => {
            retain_terms(question, |of| of.tensor != network + 1 || survives(&mut of.index, row))
        }
    }
}

/// Makes the shapes of an edited question match again, unless it is beyond repair.
fn fit(question: &mut Question) -> Option<()> {
    let model = &mut question.model;
    let has_box = !model.sides.is_empty() && model.sides.iter().all(|side| side[0] <= side[1]);
    (has_box && !model.networks.is_empty() && !model.networks.iter().any(Vec::is_empty))
        .then_some(())?;
    for layers in &mut model.networks {
        layers.iter_mut().try_fold(model.sides.len(), |inputs, layer| {
            match layer.window {
                Some(window) => _ = window.length(inputs)?,
                None => layer.rows.iter_mut().for_each(|row| row.weights.resize(inputs, 0.0)),
            }
            let is_usable = !layer.rows.is_empty() && layer.rows.iter().all(|row| row.scale != 0.0);
            is_usable.then(|| layer.width(inputs))
        })?;
    }
    let (sizes, of) = (model.sizes(), model.element_type);
    retain_terms(question, |element| element.index < sizes[element.tensor]);
    floats(question).all(|value| of.round(*value) == *value).then_some(())
}

#[cfg(test)]
mod tests {
    use nnprove_core::Activation;

    use super::*;
    use crate::draw;
    use crate::oracle::Oracle;

    #[test]
    fn only_what_the_failure_needs_is_left() {
        let fails = |question: &Question| {
            let mut layers = question.model.networks.iter().flatten();
            layers.any(|layer| layer.function == Function::Of(Activation::Relu))
                && Oracle::new(&question.model).is_satisfiable(question) == Some(false)
        };
        let failing = (0..60).map(|seed| draw::question(seed).0).filter(fails);
        let shrunk: Vec<_> = failing.map(|question| shrink(question, fails)).collect();
        assert!(shrunk.len() > 10);
        for mut question in shrunk {
            assert!(fails(&question) && question.clauses.len() == 1, "{question}");
            let numbers: Vec<f64> = floats(&mut question).map(|own| *own).collect();
            assert_eq!(numbers, [0.0, 0.0, 1.0], "{question}");
        }
    }
}
