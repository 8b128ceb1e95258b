//! Depth-first search on a model: solve the rows exactly, and split on what the point breaks.
//!
//! Each refutation names the rows that it needs, so a split that played no part is not tried again.

use std::collections::BTreeSet;

use dashu_base::BitTest;
use nnprove_core::{Activation, AtomId, Choice, Conjunction, Line, Rational, Relation, exact};
use nnprove_lp::exact::{Row, Solution, solve};

use super::Fuel;
use super::form::Form;
use super::model::{Model, Source};

const MOST_DEPTH: usize = 300;

/// Which solutions count. On a grid, only grid points ever do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    Any,
    /// Those in the model's input type.
    Representable,
    /// Of those, the ones off every threshold and off the boundary of the condition.
    Inside,
}

pub(super) enum End {
    /// The condition holds at these inputs.
    Found(Vec<Rational>),
    GaveUp,
}

/// One side of a split: rows, and the choices that come with them.
type Branch = (Vec<Row>, Vec<Choice>);

pub(super) struct Search<'a> {
    model: &'a Model<'a>,
    goal: Goal,
    fuel: &'a Fuel<'a>,
    /// Has the last word on inputs at which the condition holds.
    accept: &'a mut dyn FnMut(&[Rational]) -> bool,
    rows: Vec<Row>,
    /// The choices still to make, each with the first row of the branch that brought it.
    choices: Vec<(Choice, usize)>,
}

fn equal(a: &Form, b: &Form) -> Vec<Row> {
    vec![a.minus(b).row(false), b.minus(a).row(false)]
}

/// The row `column <= value` for side 1, and `column >= value` for side 0.
fn bound(column: usize, side: usize, value: &Rational) -> Row {
    let sign = if side == 1 { Rational::ONE } else { Rational::NEG_ONE };
    Row { constant: -(value * &sign), terms: vec![(column, sign)], strict: false }
}

fn real(value: f64) -> Form {
    exact::from_float(value).expect("lines and levels are finite").into()
}

impl<'a> Search<'a> {
    pub fn new(
        model: &'a Model<'a>,
        goal: Goal,
        fuel: &'a Fuel<'a>,
        accept: &'a mut dyn FnMut(&[Rational]) -> bool,
    ) -> Self {
        Self { model, goal, fuel, accept, rows: Vec::new(), choices: Vec::new() }
    }

    /// `Ok` if there is no solution.
    pub fn run(mut self) -> Result<(), End> {
        let Model { problem, leaf, inputs, splits, columns, .. } = self.model;
        let (mut rows, choices) = self.branch_of(leaf.condition);
        let case = &problem.cases()[leaf.case];
        let walls = case.bounds.iter().map(|&id| problem.formula().atom(id));
        for wall in walls.filter(|wall| wall.relation.is_strict()) {
            let (variable, factor) = &wall.terms[0];
            let input = problem.graph().input_position(*variable).expect("it bounds an input");
            rows.push(
                inputs[input].times(factor.clone()).plus(&wall.constant.clone().into()).row(true),
            );
        }
        rows.extend(splits.iter().zip(leaf.splits).map(|(f, s)| f.row(s.relation.is_strict())));
        (0..columns.len()).for_each(|column| self.relax(column, &mut rows));
        self.descend((rows, choices), 0).map(drop)
    }

    /// Adds the rows that hold for a column wherever its source is.
    fn relax(&self, column: usize, rows: &mut Vec<Row>) {
        let (own, y) = (&self.model.columns[column], Form::column(column));
        let ends = own.ends.iter().enumerate();
        rows.extend(ends.filter_map(|(side, end)| Some(bound(column, side, end.as_ref()?))));
        match &own.source {
            Source::Input(input) if self.is_rounded(*input) => {
                let values = self.model.problem.cases()[self.model.leaf.case].representable[*input];
                // The ends of the type would only lure the point away.
                let ends = [values.lower, values.upper].into_iter().enumerate();
                let ends = ends.filter(|end| own.ends[end.0].is_some());
                rows.extend(
                    ends.filter_map(|(side, x)| Some(bound(column, side, &exact::from_float(x)?))),
                );
            }
            Source::Function { function: Activation::Floor, argument, .. } => {
                rows.push(y.minus(argument).row(self.goal == Goal::Inside));
                rows.push(argument.minus(&y).minus(&real(1.0)).row(true));
            }
            Source::Function { function, argument, lines } => {
                let gap = |line: Line| {
                    let parts =
                        [(real(line.slope), argument.clone()), (real(line.intercept), real(1.0))];
                    Form::dot(&parts).minus(&y)
                };
                rows.extend(lines.map(|lines| gap(lines[1]).negated().row(false)));
                match function {
                    Activation::Relu => rows.push(argument.minus(&y).row(false)),
                    _ => rows.extend(lines.map(|lines| gap(lines[0]).row(false))),
                }
            }
            Source::Input(_) | Source::Product(_) => {}
        }
    }

    /// Whether an input is to be a value of its type.
    fn is_rounded(&self, input: usize) -> bool {
        let Model { problem, leaf, .. } = self.model;
        let stand_ins = &problem.cases()[leaf.case].stand_ins;
        self.goal != Goal::Any
            && problem.grid().is_none()
            && stand_ins.binary_search_by_key(&input, |stand_in| stand_in.0).is_err()
    }

    fn atom(&self, id: AtomId) -> Row {
        let (form, relation) =
            (&self.model.atoms[&id], self.model.problem.formula().atom(id).relation);
        let has_inside = relation == Relation::AtMost && !form.terms.is_empty();
        form.row(relation.is_strict() || self.goal == Goal::Inside && has_inside)
    }

    /// Its first row is empty, and stands for its having been chosen.
    fn branch_of(&self, condition: &Conjunction) -> Branch {
        let atoms = condition.atoms.iter().map(|&id| self.atom(id));
        ([Row::default()].into_iter().chain(atoms).collect(), condition.choices.clone())
    }

    fn holds(&self, condition: &Conjunction, point: &[Rational]) -> bool {
        condition.holds(&mut |id| {
            self.fuel.spend(10 * self.model.atoms[&id].work());
            self.atom(id).holds(point)
        })
    }

    /// Searches under one more branch. Returns the rows that refute it.
    fn descend(&mut self, (rows, choices): Branch, depth: usize) -> Result<BTreeSet<usize>, End> {
        let before = (self.rows.len(), self.choices.len());
        self.rows.extend(rows);
        self.choices.extend(choices.into_iter().map(|choice| (choice, before.0)));
        let (step, fuel) = (self.step_work(), self.fuel);
        if depth > MOST_DEPTH || !fuel.spend(10 * step) {
            return Err(End::GaveUp);
        }
        let conflict = match solve(self.model.columns.len(), &self.rows, || fuel.spend(step)) {
            Solution::Unfinished => return Err(End::GaveUp),
            Solution::Infeasible(used) => used.into_iter().collect(),
            Solution::Feasible(point) => self.split(&point, depth)?,
        };
        self.rows.truncate(before.0);
        self.choices.truncate(before.1);
        Ok(conflict)
    }

    /// About the work of a step of the simplex, whose numbers grow with the rows that are tight.
    fn step_work(&self) -> u64 {
        let wide = || self.rows.iter().filter(|row| row.terms.len() > 1);
        let bits = wide().map(|row| row.terms[0].1.numerator().bit_len()).max().unwrap_or(0);
        let (columns, words) = (self.model.columns.len(), 1 + bits / 64);
        let (tight, terms) = (columns.min(wide().count()), wide().map(|row| row.terms.len()));
        let long = words * (1 + tight / 2);
        let sums = (terms.sum::<usize>() + self.rows.len()) * (80 + words * long);
        (sums + tight * columns * (80 + long * long) / 2) as u64
    }

    fn split(&mut self, point: &[Rational], depth: usize) -> Result<BTreeSet<usize>, End> {
        let rounding = self.rounding(point);
        if rounding.is_none() || self.goal != Goal::Any {
            self.try_inputs(point)?;
        }
        let is_broken =
            |(choice, _): &(Choice, usize)| !choice.iter().any(|b| self.holds(b, point));
        if let Some(position) = self.choices.iter().position(is_broken) {
            let (choice, origin) = self.choices.remove(position);
            let branches = choice.iter().map(|branch| self.branch_of(branch)).collect();
            let conflict = self.refute_all(branches, Some(origin), depth);
            self.choices.insert(position, (choice, origin));
            return conflict;
        }
        let sides = match (0..point.len()).find(|&column| !self.is_right(column, point)) {
            Some(column) => self.pieces(column, point),
            None => rounding,
        };
        let branches = sides.ok_or(End::GaveUp)?.into_iter().map(|rows| (rows, Vec::new()));
        self.refute_all(branches.collect(), None, depth)
    }

    /// The branches cover every solution, given the row `origin`.
    fn refute_all(
        &mut self,
        branches: Vec<Branch>,
        origin: Option<usize>,
        depth: usize,
    ) -> Result<BTreeSet<usize>, End> {
        let (shared, mut all) = (self.rows.len(), BTreeSet::from_iter(origin));
        for branch in branches {
            let mut conflict = self.descend(branch, depth + 1)?;
            if conflict.split_off(&shared).is_empty() {
                return Ok(conflict);
            }
            all.append(&mut conflict);
        }
        Ok(all)
    }

    /// Ends the search if the network meets the condition at the inputs of `point`.
    fn try_inputs(&mut self, point: &[Rational]) -> Result<(), End> {
        let mut truth = point.to_vec();
        for column in 0..truth.len() {
            let Some(value) = self.model.true_value(column, &truth) else { return Ok(()) };
            truth[column] = value;
        }
        // A neuron was taken to be on one piece only where the splits hold.
        let mut splits = self.model.splits.iter().zip(self.model.leaf.splits);
        let is_solution = splits.all(|(form, s)| form.row(s.relation.is_strict()).holds(&truth))
            && self.holds(self.model.leaf.condition, &truth)
            && !(0..truth.len()).any(|column| self.is_on_threshold(column, &truth));
        let inputs: Vec<_> = self.model.inputs.iter().map(|input| input.at(&truth)).collect();
        if is_solution && (self.accept)(&inputs) { Err(End::Found(inputs)) } else { Ok(()) }
    }

    /// Whether a neuron is just where it jumps, and the goal rules that out.
    fn is_on_threshold(&self, column: usize, point: &[Rational]) -> bool {
        self.goal == Goal::Inside
            && match &self.model.columns[column].source {
                Source::Function { function: Activation::Jump(_), argument, .. } => {
                    argument.at(point).is_zero()
                }
                Source::Function { function: Activation::Floor, argument, .. } => {
                    argument.at(point).is_int()
                }
                Source::Function {
                    function: function @ Activation::Round(_), argument, ..
                } => {
                    let (z, half) = (argument.at(point), Rational::ONE / Rational::from(2));
                    (&z + &half).is_int()
                        && function.exact(&(&z - &half)) != function.exact(&(z + half))
                }
                _ => false,
            }
    }

    fn is_right(&self, column: usize, point: &[Rational]) -> bool {
        self.model.true_value(column, point).as_ref() == Some(&point[column])
            && !self.is_on_threshold(column, point)
    }

    /// The pieces of a neuron, each of which excludes `point`. `None` if it is curved.
    fn pieces(&self, column: usize, point: &[Rational]) -> Option<Vec<Vec<Row>>> {
        let (y, zero) = (Form::column(column), real(0.0));
        let piece = |side: Row, value: &Form| [vec![side], equal(&y, value)].concat();
        Some(match &self.model.columns[column].source {
            Source::Function { function: Activation::Relu, argument: z, .. } => {
                let mut both = vec![piece(z.row(false), &zero), piece(z.negated().row(false), z)];
                both.rotate_left(usize::from(z.at(point) > Rational::ZERO));
                both
            }
            Source::Function { function: Activation::Jump(levels), argument: z, .. } => {
                let [below, at, above] = levels.map(|level| real(level.into()));
                let is_open = |level: &Form| self.goal == Goal::Inside || *level != at;
                let mut all = vec![
                    piece(z.row(is_open(&below)), &below),
                    piece(z.negated().row(is_open(&above)), &above),
                ];
                all.rotate_left(usize::from(z.at(point) > Rational::ZERO));
                if self.goal != Goal::Inside && is_open(&below) && is_open(&above) {
                    all.push([equal(z, &zero), equal(&y, &at)].concat());
                }
                all
            }
            Source::Function { function: Activation::Floor, .. } => {
                let below = Rational::from(point[column].floor());
                vec![
                    vec![bound(column, 1, &below)],
                    vec![bound(column, 0, &(&below + Rational::ONE))],
                ]
            }
            Source::Function {
                function: function @ Activation::Round(limits),
                argument: z,
                ..
            } => {
                let level = function.exact(&z.at(point))?;
                let (mut own, mut others) = (equal(&y, &level.clone().into()), Vec::new());
                for (side, sign) in [Rational::NEG_ONE, Rational::ONE].into_iter().enumerate() {
                    if exact::from_float(limits[side].into()).as_ref() == Some(&level) {
                        continue;
                    }
                    let jump = &level + &sign / Rational::from(2);
                    let (is_own, is_apart) =
                        (function.exact(&jump)? == level, self.goal == Goal::Inside);
                    let beyond = z.minus(&jump.into()).times(sign.clone());
                    own.push(beyond.row(is_apart || !is_own));
                    others.push(vec![
                        beyond.negated().row(is_apart || is_own),
                        bound(column, 1 - side, &(&level + sign)),
                    ]);
                }
                [vec![own], others].concat()
            }
            // A factor that is made of steps takes only some values, and at each the product is linear.
            Source::Product([a, b]) => {
                let is_step = |term: &(usize, _)| {
                    matches!(
                        self.model.columns[term.0].source,
                        Source::Function { function, .. } if function.is_step()
                    )
                };
                let [a, b] =
                    [[a, b], [b, a]].into_iter().find(|pair| pair[0].terms.iter().all(is_step))?;
                let value = a.at(point);
                let offset = a.minus(&value.clone().into());
                let there = [equal(&offset, &zero), equal(&y, &b.times(value))].concat();
                vec![there, vec![offset.row(true)], vec![offset.negated().row(true)]]
            }
            Source::Function { .. } | Source::Input(_) => return None,
        })
    }

    /// For the first input that lies between two values that count: its being the nearer one,
    /// which finds a solution soonest, and its being on either side.
    fn rounding(&self, point: &[Rational]) -> Option<Vec<Vec<Row>>> {
        let problem = self.model.problem;
        let types: Vec<_> = problem.graph().input_types().collect();
        self.model.columns.iter().zip(point).enumerate().find_map(|(column, (own, x))| {
            let Source::Input(input) = own.source else { return None };
            let [below, above] = match problem.grid() {
                Some(step) => [(x / step).floor(), (x / step).ceil()].map(|count| step * count),
                None if self.is_rounded(input) => {
                    let (of, (lower, upper)) = (types[input], exact::enclose(x));
                    [
                        exact::from_float(of.round_down(lower))?,
                        exact::from_float(of.round_up(upper))?,
                    ]
                }
                None => return None,
            };
            let nearer = if x - &below < &above - x { &below } else { &above };
            (below != above).then(|| {
                let pinned = vec![bound(column, 0, nearer), bound(column, 1, nearer)];
                vec![pinned, vec![bound(column, 1, &below)], vec![bound(column, 0, &above)]]
            })
        })
    }
}
