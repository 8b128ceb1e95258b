//! Cuts a star into parts that share no input, and finds the part that holds one input.

use nnprove_core::{Activation, Interval, Variable};

use crate::condition::nearest_branch;
use crate::neuron::{Argument, Neuron};
use crate::steps::Cut;
use crate::{Condition, Form, OpenStar, Origin, Predicate, Row, Sum};

/// Where to split a star.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    /// At this undecided neuron, which is a Relu or a step.
    Neuron(usize),
    /// Into the branches of this choice.
    Choice(usize),
}

impl OpenStar {
    /// The next split in the order of the network, unless the star is exact.
    pub fn next_split(&self) -> Option<Split> {
        match self.neurons.is_empty() {
            false => Some(Split::Neuron(0)),
            true => (!self.condition.choices.is_empty()).then_some(Split::Choice(0)),
        }
    }

    /// For a split at a neuron of one argument: its source, the place of the cut, and whether
    /// that place belongs to the upper part.
    pub fn cut(&self, index: usize) -> (Variable, f64, bool) {
        let neuron = &self.neurons[index];
        let cut = neuron
            .function
            .is_step()
            .then(|| Cut::within(neuron.function, neuron.span()))
            .flatten();
        (neuron.source, cut.map_or(0.0, Cut::place), cut.is_some_and(|own| !own.is_at_below))
    }

    /// Stars that together hold the same inputs, each to be settled. Those with a branch of several
    /// rows may overlap. The one nearest to `point`, a value for each variable, comes last.
    pub fn split(mut self, at: Split, point: Option<&[f64]>) -> Vec<Self> {
        let (parts, nearest): (Vec<(Condition, Option<Neuron>)>, _) = match at {
            Split::Choice(index) => {
                let choice = self.condition.choices.remove(index);
                let nearest = point.map_or(0, |point| nearest_branch(&choice, point).0);
                (disjoint(choice, nearest).into_iter().map(|part| (part, None)).collect(), 0)
            }
            Split::Neuron(index) => {
                let halves = halves(&self.neurons[index], &self.bounds);
                let is_above = point.is_some_and(|point| {
                    let [below, above] = halves.each_ref().map(|half| half.1.distance_to(point));
                    if below == above { halves[0].0.excess_at(point) > 0.0 } else { above < below }
                });
                (halves.map(|(part, neuron)| (part, Some(neuron))).into(), usize::from(is_above))
            }
        };
        let copies = std::iter::repeat_n(self, parts.len());
        let children = copies.zip(parts).map(|(mut child, (condition, neuron))| {
            child.condition.and(condition);
            if let (Split::Neuron(index), Some(neuron)) = (at, neuron) {
                child.neurons[index] = neuron;
            }
            child
        });
        let mut children: Vec<Self> = children.collect();
        children.swap(0, nearest);
        children.reverse();
        children
    }

    /// The inputs on which every step keeps the value that it has at `inputs`, and on which
    /// `condition` holds as it does there. `None` if the network is not piecewise linear.
    pub fn cell(&self, condition: &Condition, inputs: &[f64]) -> Option<Predicate> {
        let (point, bounds) = (self.values_at(inputs), &self.bounds[..self.inputs]);
        let mut values: Vec<Form> =
            (0..self.inputs as u32).map(|v| Form::variable(v, bounds)).collect();
        values.resize(self.bounds.len(), Form::constant(Interval::ZERO));
        let (mut sum, mut rows) = (Sum::default(), Vec::new());
        let mut on_inputs = |form: &Form, values: &[Form]| {
            form.terms().iter().for_each(|term| _ = sum.add(term.1, &values[term.0 as usize]));
            sum.shift(form.offset).finish(bounds)
        };
        for neuron in &self.neurons {
            let (leader, z) = neuron.leader_at(&point);
            let mut forms: Vec<_> =
                neuron.arguments.iter().map(|a| on_inputs(&a.form, &values)).collect();
            let (mut window, mut value) = (neuron.span(), point[neuron.variable as usize]);
            if neuron.function.is_step() {
                while let Some(cut) = Cut::within(neuron.function, window) {
                    if z >= cut.above {
                        rows.push(cut.row(&forms[leader]).negated());
                        window.lower = cut.above;
                    } else {
                        rows.extend(forms.iter().map(|form| cut.row(form)));
                        window.upper = cut.below;
                    }
                }
                value = neuron.function.value(window.lower);
            }
            values[neuron.variable as usize] = match neuron.function {
                Activation::Relu => {
                    forms.push(Form::constant(Interval::ZERO));
                    let top = forms.swap_remove(if z > 0.0 { leader } else { forms.len() - 1 });
                    rows.extend(forms.iter().map(|form| at_most(form, &top, bounds)));
                    top
                }
                function if function.is_step() => Form::constant(Interval::point(value)),
                _ => return None,
            };
        }
        let mut open = vec![condition];
        while let Some(part) = open.pop() {
            rows.extend(
                part.rows.iter().map(|row| Row { form: on_inputs(&row.form, &values), ..*row }),
            );
            open.extend(part.choices.iter().filter_map(|c| c.get(nearest_branch(c, &point).0)));
        }
        rows.retain(|row| !row.form.terms().is_empty());
        Some(Predicate { bounds: bounds.to_vec(), rows })
    }
}

fn at_most(left: &Form, right: &Form, bounds: &[Interval]) -> Row {
    Row::new(Sum::default().add(1.0, left).add(-1.0, right).finish(bounds), false)
}

/// The branches from `first` on, each without the earlier ones that are a single row.
fn disjoint(mut choice: Vec<Condition>, first: usize) -> Vec<Condition> {
    choice.rotate_left(first);
    let mut excluded: Vec<Row> = Vec::new();
    for branch in &mut choice {
        let own = match (&branch.rows[..], &branch.choices[..]) {
            ([only], []) => Some(only.negated()),
            _ => None,
        };
        branch.rows.extend(excluded.iter().cloned());
        excluded.extend(own);
    }
    choice
}

/// The lower and the upper side of a neuron, each with what is left of the neuron there.
fn halves(neuron: &Neuron, bounds: &[Interval]) -> [(Condition, Neuron); 2] {
    let [mut below, mut above] = [(); 2].map(|()| neuron.clone());
    let as_end =
        |row: Row| Row { origin: Origin::End { neuron: neuron.source, is_upper: true }, ..row };
    let rows = match (neuron.function, &neuron.arguments[..]) {
        (Activation::Relu, [Argument { form, .. }]) => {
            (below.arguments[0].range.upper, above.arguments[0].range.lower) = (0.0, 0.0);
            vec![as_end(Row::new(form.clone(), false))]
        }
        (Activation::Relu, [first, second, ..]) => {
            below.arguments.remove(0);
            above.arguments.remove(1);
            vec![at_most(&first.form, &second.form, bounds)]
        }
        // Above the jump it does not matter which argument gets there, so that stays a choice.
        (function, arguments) => {
            let cut = Cut::within(function, neuron.span()).expect("the step is undecided");
            (below.window.upper, above.window.lower) = (cut.below, cut.above);
            let row =
                |a: &Argument, jump: f64| as_end(cut.row(&a.form.shifted(Interval::point(-jump))));
            let rows = arguments.iter().map(|a| row(a, a.gap.lower)).collect();
            let opposite = Condition::any(arguments.iter().map(|a| row(a, a.gap.upper).negated()));
            return [(Condition { rows, choices: Vec::new() }, below), (opposite, above)];
        }
    };
    let opposite = Condition::any(rows.iter().map(Row::negated));
    [(Condition { rows, choices: Vec::new() }, below), (opposite, above)]
}
