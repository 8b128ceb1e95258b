//! One pass over the neurons, in order: each is decided and vanishes, or stays as a variable.
//!
//! A range comes from the cheapest source that decides the neuron: the box, then substitution of
//! the facets down to the inputs, then points that are known to lie in the star, and last an LP.

use std::sync::Arc;

use nnprove_core::{Activation, Budget, Interval, Piece, Variable};

use crate::condition::Judged;
use crate::neuron::{Argument, NO_SOURCE, Neuron};
use crate::open::add_facets;
use crate::solver::Solver;
use crate::steps::is_level;
use crate::{Entry, Form, Journal, Lost, OpenStar, Origin, Predicate, Row, Sum};

/// A star remembers this many points.
const POINTS: usize = 12;

/// Beyond this many inputs or undecided neurons, the full LP is too dear to spend on steps freely.
const MANY: usize = 60;

/// A Relu whose smaller side is below this share of its argument's size is rounding alone.
const SLIVER: f64 = 1e-12;

/// How much a pass spends on the ranges of the neurons that stay undecided.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Enough to split them in order: LPs only for those that read the inputs alone.
    Order,
    /// Substitution down to the inputs, and an LP over the constraints on those.
    Inputs,
    /// An LP over the facets of all earlier neurons too.
    Full,
}

/// What stands for an undecided step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Relaxation {
    /// The convex hull of its graph.
    #[default]
    Hull,
    /// The interval of its values, with no tie to its argument, as Ivashchenko et al. have it.
    Box,
}

/// The settings of a pass.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the types say it all")]
pub struct Pass<'a> {
    pub effort: Effort,
    pub relaxation: Relaxation,
    pub budget: &'a Budget,
    pub journal: Option<&'a Journal>,
}

impl Pass<'_> {
    pub(crate) fn note(self, entry: impl FnOnce() -> Entry) {
        if let Some(journal) = self.journal {
            journal.add(entry());
        }
    }

    /// Decides all that the star's condition and earlier splits now decide.
    pub fn settle(self, mut old: OpenStar) -> Result<OpenStar, Lost> {
        let (neurons, condition) = (std::mem::take(&mut old.neurons), old.condition.clone());
        let mut decided: Vec<Option<Form>> = vec![None; old.bounds.len() - old.inputs];
        let mut builder = Builder::new(self, old)?;
        for mut neuron in neurons {
            for argument in &mut neuron.arguments {
                argument.form = builder.substitute(&argument.form, &decided);
            }
            let slot = neuron.variable as usize - builder.star.inputs;
            decided[slot] = builder.place(neuron)?;
        }
        let outputs = std::mem::take(&mut builder.star.outputs);
        builder.star.outputs = outputs.iter().map(|f| builder.substitute(f, &decided)).collect();
        let left = condition.reduced(&mut |row| {
            let form = builder.substitute(&row.form, &decided);
            builder.judge(Row { form, ..*row })
        });
        builder.star.condition = left.ok_or(Lost::Empty)?;
        Ok(builder.finish())
    }

    /// Holds each output of a settled star, by substitution down to the inputs.
    pub fn ranges(self, mut star: OpenStar) -> Result<Vec<Interval>, Lost> {
        let (neurons, outputs) = (std::mem::take(&mut star.neurons), star.outputs.clone());
        let mut builder = Builder::new(self, star)?;
        builder.star.neurons = neurons;
        let range = |form: &Form| {
            self.budget.check()?;
            let [lower, upper] = [1.0, -1.0].map(|sign| {
                let floor = builder.floor(sign, form);
                sign * floor.range(&builder.star.bounds).lower.max(builder.solve(&floor))
            });
            let range = form.range(&builder.star.bounds).intersect(Interval::new(lower, upper));
            if range.lower <= range.upper { Ok(range) } else { Err(Lost::Empty) }
        };
        outputs.iter().map(range).collect()
    }
}

/// A star to which neurons are being added.
pub(crate) struct Builder<'a> {
    pub pass: Pass<'a>,
    pub star: OpenStar,
    pub sum: Sum,
    /// The element of the graph that is being computed.
    pub source: Variable,
    /// With a journal: what the last floor and the LP after it rest on.
    used: Vec<(Origin, f64)>,
    /// `None` while there is no row.
    solver: Option<Solver>,
    /// The solver knows the variables before this one.
    covered: usize,
    /// Its solutions, if it knows more than the inputs.
    vertices: Vec<Arc<[f64]>>,
}

impl<'a> Builder<'a> {
    /// `star` has no neurons yet.
    pub fn new(pass: Pass<'a>, star: OpenStar) -> Result<Self, Lost> {
        let mut builder = Self {
            pass,
            sum: Sum::default(),
            source: NO_SOURCE,
            used: Vec::new(),
            solver: None,
            covered: 0,
            vertices: Vec::new(),
            star,
        };
        builder.cover(builder.star.inputs);
        if let Some(solver) = &builder.solver {
            let holds = |row: &Row, point| row.form.at(point) <= SLIVER * row.form.size;
            let points = builder.star.points.iter();
            let inside = points.filter(|point| solver.rows().iter().all(|row| holds(row, point)));
            builder.star.points = inside.cloned().collect();
            let nothing = Form::constant(Interval::ZERO);
            if builder.star.points.is_empty() && builder.solve(&nothing) == f64::INFINITY {
                return Err(Lost::Empty);
            }
        }
        Ok(builder)
    }

    pub fn finish(mut self) -> OpenStar {
        self.star.drop_unread();
        self.star
    }

    /// The value of a new neuron.
    pub fn apply(&mut self, function: Activation, arguments: Vec<Form>) -> Result<Form, Lost> {
        let variable = self.star.bounds.len() as u32;
        self.star.bounds.push(Interval::ALL);
        if function == Activation::Relu {
            self.pass.note(|| Entry::Slope(self.source, 0.0));
        }
        let decided =
            self.place(Neuron { variable, ..Neuron::new(self.source, function, arguments) })?;
        if decided.is_some() {
            self.star.bounds.pop();
        }
        Ok(decided.unwrap_or_else(|| Form::variable(variable, &self.star.bounds)))
    }

    /// Gives a neuron's value if it is decided, and else keeps it.
    fn place(&mut self, mut neuron: Neuron) -> Result<Option<Form>, Lost> {
        neuron.facets.clear();
        self.used.clear();
        for Argument { form, range, .. } in &mut neuron.arguments {
            let on_box = form.range(&self.star.bounds);
            self.confine(neuron.source, range, on_box);
        }
        for by_lp in [false, true] {
            if let Some(value) = self.decide(&mut neuron)? {
                return Ok(Some(value));
            }
            self.pass.budget.check()?;
            if by_lp && self.pass.effort == Effort::Full && !neuron.is_within(self.covered) {
                self.cover(neuron.variable as usize);
            }
            for argument in &mut neuron.arguments {
                self.narrow((neuron.source, neuron.function), argument, by_lp);
            }
        }
        self.drop_dominated(&mut neuron);
        if let Some(value) = self.decide(&mut neuron)?.or_else(|| self.absorb_sliver(&neuron)) {
            return Ok(Some(value));
        }
        let bounds = &mut self.star.bounds[neuron.variable as usize];
        *bounds = bounds.intersect(neuron.values()?);
        if bounds.lower > bounds.upper {
            return Err(Lost::Empty);
        }
        let is_boxed = self.pass.relaxation == Relaxation::Box && neuron.function.is_step();
        if !is_boxed && self.pass.effort != Effort::Order {
            if let (Activation::Jump(_), None) = (neuron.function, self.pass.journal) {
                for argument in &mut neuron.arguments {
                    argument.gap = self.star.gap(&argument.form).unwrap_or(argument.gap);
                }
            }
            neuron.relax();
        }
        self.star.neurons.push(neuron);
        Ok(None)
    }

    fn decide(&self, neuron: &mut Neuron) -> Result<Option<Form>, Lost> {
        let value = neuron.decide()?;
        if value.is_some()
            && neuron.function.piece(neuron.span()) == Piece::Identity
            && !is_level(neuron.function, neuron.span())
        {
            self.pass.note(|| Entry::Slope(neuron.source, 1.0));
        }
        Ok(value)
    }

    /// Narrows an argument's range to `found`, which follows from what was just used.
    fn confine(&self, neuron: Variable, range: &mut Interval, found: Interval) {
        let ends = [
            (false, found.lower, found.lower > range.lower),
            (true, found.upper, found.upper < range.upper),
        ];
        for (is_upper, value, _) in ends.into_iter().filter(|end| end.2) {
            self.pass.note(|| Entry::End { neuron, is_upper, value, from: self.used.clone() });
        }
        *range = range.intersect(found);
    }

    /// Raises the lower end of an argument's range, and then the lower end of its negation.
    fn narrow(
        &mut self,
        (source, function): (Variable, Activation),
        argument: &mut Argument,
        by_lp: bool,
    ) {
        let Argument { form, range, .. } = argument;
        let is_on_inputs = form.is_within(self.star.inputs);
        let can_gain = if by_lp { self.solver.is_some() } else { !is_on_inputs };
        if !can_gain || !is_on_inputs && self.pass.effort == Effort::Order {
            return;
        }
        // Without a hull to tighten, or with the flat sides of a step, only the piece matters.
        let wants_piece = match self.pass.effort {
            Effort::Order => true,
            Effort::Inputs => function.is_step(),
            Effort::Full => function.is_step() && self.star.neurons.len() > MANY,
        };
        let is_affine = |range| is_level(function, range) || function.piece(range) != Piece::Curved;
        for sign in [1.0, -1.0] {
            if range.lower > range.upper || is_affine(*range) {
                return;
            }
            let floor = match by_lp && self.pass.effort == Effort::Full {
                true => self.sum.add(sign, form).finish(&self.star.bounds),
                false => self.floor(sign, form),
            };
            let end = Interval::point(if sign > 0.0 { range.lower } else { range.upper });
            let reaches = |z: f64| z != 0.0 && is_affine(end.hull(Interval::point(z)));
            let points =
                if floor.is_within(self.star.inputs) { &self.star.points } else { &self.vertices };
            if by_lp && wants_piece && points.iter().any(|p| reaches(sign * floor.at(p))) {
                continue;
            }
            let least =
                if by_lp { self.solve(&floor) } else { floor.range(&self.star.bounds).lower };
            let side = Interval::new(least, f64::INFINITY);
            self.confine(source, range, if sign > 0.0 { side } else { -side });
        }
    }

    /// A function of the inputs that is at or below `sign * form` throughout the star.
    fn floor(&mut self, sign: f64, form: &Form) -> Form {
        let OpenStar { inputs, bounds, neurons, .. } = &self.star;
        let mut neurons = neurons.iter().rev();
        self.sum.add(sign, form);
        self.used.clear();
        while let Some((variable, weight)) = self.sum.pop(*inputs) {
            if !weight.is_finite() {
                self.sum.shift(Interval::ALL);
            } else if weight != 0.0 {
                let neuron = neurons.find(|neuron| neuron.variable as usize == variable);
                let neuron = neuron.expect("a form names only neurons that are undecided");
                let facet = neuron.add_below(weight, bounds[variable], &mut self.sum);
                self.used.extend(
                    self.pass.journal.and(facet).map(|own| (neuron.origin(own), weight.abs())),
                );
            }
        }
        self.sum.finish(bounds)
    }

    /// At or below a form throughout the star, by every means short of the full LP. It leaves in
    /// `used` what that rests on.
    fn least(&mut self, form: &Form) -> f64 {
        let estimate = form.range(&self.star.bounds).lower;
        self.used.clear();
        if estimate > 0.0 || self.pass.effort == Effort::Order && !form.is_within(self.star.inputs)
        {
            return estimate;
        }
        let floor = self.floor(1.0, form);
        let mut bounds = [
            (estimate, 0),
            (floor.range(&self.star.bounds).lower, self.used.len()),
            (f64::NEG_INFINITY, 0),
        ];
        if !(estimate.max(bounds[1].0) > 0.0 || self.star.points.iter().any(|p| floor.at(p) < 0.0))
        {
            bounds[2] = (self.solve(&floor), self.used.len());
        }
        let (least, count) =
            bounds.into_iter().fold(bounds[0], |best, own| if own.0 > best.0 { own } else { best });
        self.used.truncate(count);
        least
    }

    fn solve(&mut self, form: &Form) -> f64 {
        let Some(solver) = &mut self.solver else { return f64::NEG_INFINITY };
        let least = solver.lower(form);
        self.used.extend(&solver.used);
        if least == f64::INFINITY {
            self.pass.note(|| Entry::Empty(solver.used.clone()));
        }
        if self.star.points.len() == POINTS {
            self.star.points.remove(0);
        }
        self.star.points.push(solver.point[..self.star.inputs].into());
        if self.covered > self.star.inputs && self.vertices.len() < 4 * POINTS {
            self.vertices.push(solver.point[..].into());
        }
        least
    }

    /// Makes the LP of the rows on the inputs, and of the neurons so far.
    fn cover(&mut self, variables: usize) {
        let OpenStar { inputs, bounds, neurons, condition, .. } = &self.star;
        let on_inputs = condition.rows.iter().filter(|row| row.form.is_within(*inputs));
        let mut rows: Vec<Row> = on_inputs.cloned().collect();
        // Many inputs hardly tie the steps on them together, but would be most of the columns.
        let is_loose = |n: &Neuron| *inputs > MANY && n.function.is_step() && n.is_within(*inputs);
        for neuron in neurons.iter().filter(|neuron| !is_loose(neuron)) {
            add_facets(neuron, bounds, &mut self.sum, &mut rows);
        }
        let bounds = bounds[..variables].to_vec();
        self.solver =
            (!rows.is_empty()).then(|| Solver::for_pass(Predicate { bounds, rows }, &self.pass));
        self.covered = variables;
        self.vertices.clear();
    }

    /// Drops the arguments of a maximum that never exceed its first, though their ranges overlap.
    fn drop_dominated(&mut self, neuron: &mut Neuron) {
        if neuron.function == Activation::Relu && neuron.arguments.len() > 1 {
            let (first, mut is_first) = (neuron.arguments[0].form.clone(), true);
            neuron.arguments.retain(|other| {
                let lead =
                    self.sum.add(1.0, &first).add(-1.0, &other.form).finish(&self.star.bounds);
                std::mem::take(&mut is_first) || self.least(&lead) < 0.0
            });
        }
    }

    /// Counts a kink that only rounding keeps in range as one more error, not as one more star.
    fn absorb_sliver(&self, neuron: &Neuron) -> Option<Form> {
        let ([Argument { form, range, .. }], Activation::Relu, Effort::Order) =
            (&neuron.arguments[..], neuron.function, self.pass.effort)
        else {
            return None;
        };
        let rounding = (form.terms().len() + 3) as f64 * f64::EPSILON * form.size;
        let limit = (SLIVER * form.range(&self.star.bounds).width())
            .min(8.0 * (form.offset.width() + rounding));
        if !range.is_bounded() {
            None
        } else if range.upper <= limit {
            Some(Form::constant(Interval::new(0.0, range.upper)))
        } else {
            (-range.lower <= limit).then(|| form.shifted(Interval::new(0.0, -range.lower)))
        }
    }

    /// The form with each `decided` neuron replaced by its value.
    fn substitute(&mut self, form: &Form, decided: &[Option<Form>]) -> Form {
        let OpenStar { inputs, bounds, .. } = &self.star;
        let value = |variable: u32| decided[(variable as usize).checked_sub(*inputs)?].as_ref();
        if form.is_within(*inputs) || form.terms().iter().all(|term| value(term.0).is_none()) {
            return form.clone();
        }
        let mut kept = Vec::with_capacity(form.terms().len());
        for &(variable, factor) in form.terms() {
            match value(variable) {
                Some(value) => _ = self.sum.add(factor, value),
                None => kept.push((variable, factor)),
            }
        }
        self.sum.add(1.0, &Form::new(&kept, form.offset, bounds)).finish(bounds)
    }

    fn judge(&mut self, row: Row) -> Judged {
        // Only the box may show that a row holds, since all else may rest on that very row.
        if row.admits(row.form.range(&self.star.bounds).upper) {
            Judged::True
        } else if row.admits(self.least(&row.form)) {
            Judged::Open(row)
        } else {
            self.pass.note(|| Entry::Empty([&self.used[..], &[(row.origin, 1.0)]].concat()));
            Judged::False
        }
    }
}
