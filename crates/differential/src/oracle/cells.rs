//! Lists the cells of the input on which piecewise-linear networks are linear, in exact integers.

use dashu_base::Gcd;
use dashu_int::{IBig, UBig};
use nnprove_core::{Activation, Rational};
use nnprove_testing::random::real;

use super::polytope::{Form, Polytope, mix};
use crate::model::{Function, Layer};
use crate::question::{Clause, Comparison};

/// Enumeration gives up beyond so many free inputs, cells, or levels of one staircase on one cell.
const MOST_AXES: usize = 4;
const MOST_CELLS: usize = 500;
const MOST_LEVELS: usize = 12;

/// Each form must be at most zero, or with `true` below it.
type Walls = Vec<(Form, bool)>;

#[derive(Clone)]
struct Cell {
    polytope: Polytope,
    tensors: Vec<Vec<Form>>,
}

/// Cells that together are the input, with the tensors on each.
pub struct Cells {
    cells: Vec<Cell>,
    /// For each tensor, the denominator of all its forms.
    units: Vec<IBig>,
}

/// The numerators over a common denominator, and that.
fn whole(numbers: &[Rational]) -> (Vec<IBig>, IBig) {
    let unit = numbers.iter().map(Rational::denominator).fold(UBig::ONE, |unit, own| {
        if (&unit % own).is_zero() { unit } else { own / (&unit).gcd(own) * unit }
    });
    let numerators = numbers.iter().map(|own| own.numerator() * (&unit / own.denominator()));
    (numerators.collect(), unit.into())
}

/// `constant + Σ weight * form`, on so many axes.
fn sum<'a>(constant: IBig, terms: impl Iterator<Item = (&'a IBig, &'a Form)>, like: &Form) -> Form {
    let mut total = vec![IBig::ZERO; like.len()];
    total[0] = constant;
    for (weight, form) in terms.filter(|term| !term.0.is_zero()) {
        total.iter_mut().zip(form).for_each(|(total, own)| *total += weight * own);
    }
    total
}

impl Cells {
    /// A box, unless too many of its sides are wide.
    pub(crate) fn of_box(sides: &[[Rational; 2]]) -> Option<Self> {
        let (ends, unit) = whole(sides.as_flattened());
        let free: Vec<_> = (0..sides.len()).filter(|&i| sides[i][0] != sides[i][1]).collect();
        let input = |i: usize| {
            let width = |&axis: &usize| (&ends[2 * i + 1] - &ends[2 * i]) * u8::from(axis == i);
            [ends[2 * i].clone()].into_iter().chain(free.iter().map(width)).collect()
        };
        let cell = (free.len() <= MOST_AXES).then(|| Cell {
            polytope: Polytope::cube(free.len()),
            tensors: vec![(0..sides.len()).map(input).collect()],
        })?;
        Some(Self { cells: vec![cell], units: vec![unit] })
    }

    /// Single points, each with the values of its tensors.
    pub(crate) fn of_points(points: &[Vec<Vec<Rational>>]) -> Self {
        let (numerators, unit) = whole(&points.concat().concat());
        let mut forms = numerators.into_iter().map(|numerator| vec![numerator]);
        let cell = |tensors: &Vec<Vec<_>>| Cell {
            polytope: Polytope::cube(0),
            tensors: tensors.iter().map(|own| forms.by_ref().take(own.len()).collect()).collect(),
        };
        Self { cells: points.iter().map(cell).collect(), units: vec![unit; points[0].len()] }
    }

    /// Adds the output of each network as a tensor, unless that takes too many cells.
    pub(crate) fn through(mut self, networks: &[Vec<Layer>]) -> Option<Self> {
        for layers in networks {
            self.units.push(self.units[0].clone());
            self.cells.iter_mut().for_each(|cell| cell.tensors.push(cell.tensors[0].clone()));
            layers.iter().try_for_each(|layer| self.apply(layer))?;
        }
        Some(self)
    }

    /// Replaces the last tensor by the layer's result.
    fn apply(&mut self, layer: &Layer) -> Option<()> {
        let last = self.units.len() - 1;
        let inputs = self.cells[0].tensors[last].len();
        let mut numbers = Vec::new();
        for row in layer.unrolled(inputs) {
            let scale =
                if layer.divides { Rational::ONE / real(row.scale) } else { real(row.scale) };
            let scaled = |own: f64| if scale.is_one() { real(own) } else { real(own) * &scale };
            numbers.extend([row.bias].into_iter().chain(row.weights).map(scaled));
        }
        let (matrix, growth) = whole(&numbers);
        let (unit, mut done) = (&self.units[last] * &growth, Vec::new());
        for Cell { polytope, tensors } in &self.cells {
            let operand = &tensors[last];
            let argument = |row: &[IBig]| {
                sum(&row[0] * &self.units[last], row[1..].iter().zip(operand), &operand[0])
            };
            let arguments: Vec<_> = matrix.chunks(inputs + 1).map(argument).collect();
            let mut parts = vec![(polytope.clone(), Vec::new())];
            for (neuron, z) in arguments.iter().enumerate() {
                let next = &arguments[(neuron + 1) % arguments.len()];
                for (polytope, results) in std::mem::take(&mut parts) {
                    for (walls, mut result) in pieces(layer.function, [z, next], &unit, &polytope)?
                    {
                        let Some(part) = within(&polytope, &walls) else { continue };
                        if layer.is_residual {
                            result = mix(&IBig::ONE, &result, &growth, &operand[neuron % inputs]);
                        }
                        parts.push((part, results.iter().cloned().chain([result]).collect()));
                    }
                }
                (done.len() + parts.len() <= MOST_CELLS).then_some(())?;
            }
            done.extend(parts.into_iter().map(|(polytope, results)| Cell {
                polytope,
                tensors: tensors[..last].iter().cloned().chain([results]).collect(),
            }));
        }
        (self.cells, self.units[last]) = (done, unit);
        Some(())
    }

    /// The tensors on the first cell, which must be a point.
    pub fn values(&self) -> Vec<Vec<Rational>> {
        let tensor = |(forms, unit): (&Vec<Form>, &IBig)| {
            let value = |form: &Form| Rational::from_parts_signed(form[0].clone(), unit.clone());
            forms.iter().map(value).collect()
        };
        self.cells[0].tensors.iter().zip(&self.units).map(tensor).collect()
    }

    /// Whether the clauses hold anywhere.
    pub fn meet(&self, clauses: &[Clause]) -> bool {
        self.any_part(clauses, &mut |_, _| true)
    }

    /// The infimum of a comparison's left side less its limit, where the clauses hold.
    pub(crate) fn least(&self, comparison: &Comparison, clauses: &[Clause]) -> Option<Rational> {
        let ((excess, unit), mut least) = (self.excess(comparison), None);
        self.any_part(clauses, &mut |cell, part| {
            least = part.values(&excess(cell)).chain(least.take()).min();
            false
        });
        Some(least? / unit)
    }

    /// The numerator on a cell of a comparison's left side less its limit, and the denominator.
    fn excess(
        &self,
        Comparison { terms, limit, .. }: &Comparison,
    ) -> (impl Fn(&Cell) -> Form, IBig) {
        let weights = terms.iter().map(|(of, weight)| weight / &self.units[of.tensor]);
        let (row, unit) = whole(&[-limit].into_iter().chain(weights).collect::<Vec<_>>());
        let form = move |cell: &Cell| {
            let forms = terms.iter().map(|(of, _)| &cell.tensors[of.tensor][of.index]);
            sum(row[0].clone(), row[1..].iter().zip(forms), &cell.tensors[0][0])
        };
        (form, unit)
    }

    /// Visits polytopes that together are where the clauses hold, until one is accepted.
    fn any_part(
        &self,
        clauses: &[Clause],
        accept: &mut dyn FnMut(&Cell, &Polytope) -> bool,
    ) -> bool {
        let sides: Vec<_> = clauses.iter().flatten().flatten().map(|c| self.excess(c).0).collect();
        self.cells.iter().any(|cell| {
            let mut forms = sides.iter().map(|side| side(cell));
            let mut walls = |branch: &Vec<Comparison>| {
                forms.by_ref().take(branch.len()).zip(branch.iter().map(|c| c.is_strict)).collect()
            };
            let choices: Vec<_> =
                clauses.iter().map(|clause| clause.iter().map(&mut walls).collect()).collect();
            any_choice(&cell.polytope, &choices, &mut |part| accept(cell, part))
        })
    }
}

fn any_choice(
    polytope: &Polytope,
    choices: &[Vec<Walls>],
    accept: &mut dyn FnMut(&Polytope) -> bool,
) -> bool {
    let Some((branches, rest)) = choices.split_first() else { return accept(polytope) };
    let mut parts = branches.iter().filter_map(|walls| within(polytope, walls));
    parts.any(|part| any_choice(&part, rest, accept))
}

fn within(polytope: &Polytope, walls: &Walls) -> Option<Polytope> {
    let Some(((form, is_strict), rest)) = walls.split_first() else {
        return Some(polytope.clone());
    };
    rest.iter().try_fold(polytope.cut(form, *is_strict)?, |part, wall| part.cut(&wall.0, wall.1))
}

/// The function's linear pieces that may reach a polytope, each with its walls and its value.
fn pieces(
    function: Function,
    [z, next]: [&Form; 2],
    unit: &IBig,
    polytope: &Polytope,
) -> Option<Vec<(Walls, Form)>> {
    let level = |value: IBig| sum(value * unit, [].into_iter(), z);
    let negated = |form: &Form| form.iter().map(|own| -own).collect::<Form>();
    let either = |form: &Form, low: Form, high: &Form| {
        vec![(vec![(form.clone(), false)], low), (vec![(negated(form), true)], high.clone())]
    };
    // Positive where `z` is above so many halves.
    let above = |halves: IBig| mix(&2.into(), z, &IBig::NEG_ONE, &level(halves));
    let levels = |[least, greatest]: [IBig; 2]| {
        let count = usize::try_from(&greatest - &least).ok().filter(|&n| n < MOST_LEVELS)?;
        Some((0..=count).map(move |step| &least + step))
    };
    let floors = || {
        let all: Vec<_> = polytope.values(z).map(|value| (value / unit).floor()).collect();
        Some([all.iter().min()?.clone(), all.iter().max()?.clone()])
    };
    Some(match function {
        Function::Identity => vec![(Vec::new(), z.clone())],
        Function::Of(Activation::Relu) => either(z, level(IBig::ZERO), z),
        Function::Gate => either(z, level(IBig::ZERO), next),
        Function::Max => either(&mix(&IBig::ONE, z, &IBig::NEG_ONE, next), next.clone(), z),
        Function::Of(Activation::Jump(values)) => {
            let zero = vec![(z.clone(), false), (negated(z), false)];
            let walls = [vec![(z.clone(), true)], zero, vec![(negated(z), true)]];
            walls.into_iter().zip(values.map(|value| level((value as i32).into()))).collect()
        }
        Function::Of(Activation::Floor) => {
            let walls = |k: &IBig| vec![(negated(&above(2 * k)), false), (above(2 * k + 2), true)];
            levels(floors()?)?.map(|k| (walls(&k), level(k))).collect()
        }
        Function::Of(Activation::Round(limits)) => {
            let [bottom, top] = limits.map(|limit| IBig::from(limit as i32));
            let walls = |k: &IBig| {
                let is_odd = k % 2 != 0;
                let left = (*k > bottom).then(|| (negated(&above(2 * k - 1)), is_odd));
                left.into_iter().chain((*k < top).then(|| (above(2 * k + 1), is_odd))).collect()
            };
            levels([bottom.clone(), top.clone()])?.map(|k| (walls(&k), level(k))).collect()
        }
        Function::Of(_) | Function::Product => return None,
    })
}
