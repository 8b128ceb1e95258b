//! Confirms the two ends of a violation rate, for inputs that are uniform on the region.
//!
//! The boxes of the region are divided into leaves. On each, planes show a share on which an atom
//! holds and one on which it fails. Shares combine with no assumption about their overlap.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use dashu_int::IBig;
use nnprove_core::{AtomId, Case, Conjunction, Formula, Interval, Problem, Rational, cases};

use crate::checker::{Allowance, Rejection, covered, follow};
use crate::leaf::{Duty, Leaf};
use crate::leaves::{Leaves, part_of};
use crate::substitute::Form;
use crate::tape::Tape;
use crate::{Checked, Linear, Step, TreeNode, cuts, real, require, volume};

/// The mass of the whole region is `2^MASS_BITS` units.
const MASS_BITS: usize = 128;

type Sides = HashMap<(AtomId, bool), Arc<Linear>>;

/// Confirms that the share of `region` that meets the problem's condition is between the two ends
/// that the steps claim, and gives those.
pub fn check_rate(
    problem: &Problem,
    region: &Conjunction,
    steps: impl IntoIterator<Item = (TreeNode, Step)>,
    allowance: impl Into<Allowance>,
) -> Result<[f64; 2], Rejection> {
    let (tape, Allowance { threads, memory }) = (covered(problem)?, allowance.into());
    let survey =
        Survey::new(problem, &tape, region).map_err(|cause| Rejection { step: 0, cause })?;
    let is_entered = vec![false; survey.parts.len()];
    let mut tree = Tree { survey: &survey, leaves: Leaves::new(memory), is_entered, claim: None };
    let step = follow(steps, threads, |node, step| tree.step(node, step))?;
    tree.finish().map_err(|cause| Rejection { step, cause })
}

/// One box of the region, with its exact ends. A point belongs to the first part that has it.
struct Part {
    case: Case,
    ends: Vec<[Rational; 2]>,
}

struct Survey<'a> {
    problem: &'a Problem,
    tape: &'a Tape,
    parts: Vec<Part>,
    /// The units in a mass of 1.
    scale: Rational,
    /// The mass that is safe, and the mass that violates.
    totals: Mutex<[Mass; 2]>,
}

#[derive(Clone, Default)]
struct Mass {
    least: IBig,
    most: IBig,
}

struct Tree<'a> {
    survey: &'a Survey<'a>,
    leaves: Leaves<(Leaf<'a>, Sides)>,
    is_entered: Vec<bool>,
    claim: Option<[f64; 2]>,
}

impl<'a> Tree<'a> {
    fn step(&mut self, node: TreeNode, step: Step) -> Checked<Vec<Duty<'a>>> {
        require(self.claim.is_none(), "a step follows the rate")?;
        let survey = self.survey;
        let (mut leaf, mut sides) = match step {
            Step::Rate { lower, upper } => {
                self.claim = Some([lower, upper]);
                return Ok(Vec::new());
            }
            Step::Survey { part } => {
                let is_entered = self.is_entered.get_mut(part).ok_or("there is no such part")?;
                require(!std::mem::replace(is_entered, true), "the part is counted twice")?;
                (
                    Leaf::of_case(survey.problem, survey.tape, part, &survey.parts[part].case)?,
                    Sides::new(),
                )
            }
            _ => self.leaves.remove(node)?,
        };
        let duties: Vec<Duty> = match step {
            Step::Survey { .. } => Vec::new(),
            Step::Relax { neurons } => {
                leaf.forget_slopes_and_cuts();
                leaf.narrow(neurons)?
            }
            Step::Side { atom, holds, claim } => {
                claim.demand_inputs(leaf.region.len())?;
                let (view, claim) = (leaf.view(), Arc::new(claim));
                sides.insert((atom, holds), claim.clone());
                vec![Box::new(move || view.show_side(atom, holds, &claim))]
            }
            Step::Split { axis, at, children } => {
                // A fixed input has no width to share out, so both halves would count in full.
                let is_free =
                    survey.parts[leaf.case].ends.get(axis).is_some_and(|own| own[0] < own[1]);
                require(is_free, "the input is not free")?;
                for (child, region) in children.into_iter().zip(leaf.halves(axis, at)?) {
                    leaf.region = region;
                    self.insert(child, leaf.clone(), sides.clone())?;
                }
                return Ok(Vec::new());
            }
            Step::Measure => {
                return Ok(vec![Box::new(move || survey.measure(leaf.case, &leaf.region, &sides))]);
            }
            _ => return Err("the step is not one of a rate"),
        };
        self.insert(node, leaf, sides).map(|()| duties)
    }

    fn insert(&mut self, node: TreeNode, leaf: Leaf<'a>, sides: Sides) -> Checked {
        let bytes = leaf.bytes()
            + sides
                .values()
                .map(|own| part_of(own, 64 + size_of_val(&own.terms[..])))
                .sum::<usize>();
        self.leaves.insert(node, (leaf, sides), bytes)
    }

    fn finish(self) -> Checked<[f64; 2]> {
        require(self.leaves.is_empty(), "a leaf is not measured")?;
        require(self.is_entered.iter().all(|&own| own), "a part is not covered")?;
        let [lower, upper] = self.claim.ok_or("no rate is claimed")?;
        require(0.0 <= lower && upper <= 1.0, "an end is no share")?;
        let [safe, violating] = &*self.survey.totals.lock().unwrap_or_else(PoisonError::into_inner);
        require(&safe.most + &violating.most > IBig::ZERO, "the region has no volume")?;
        let least_share = |own: &Mass, other: &Mass| match other.most.is_zero() {
            true => Rational::ONE,
            false => Rational::from(own.least.clone()) / (&own.least + &other.most),
        };
        require(real(lower)? <= least_share(violating, safe), "the lower end does not follow")?;
        require(
            Rational::ONE - real(upper)? <= least_share(safe, violating),
            "the upper end does not follow",
        )?;
        Ok([lower, upper])
    }
}

/// The product of the widths of the inputs that are free in `whole`.
fn mass(ends: &[[Rational; 2]], whole: &[[Rational; 2]]) -> Rational {
    let free = ends.iter().zip(whole).filter(|pair| pair.1[0] != pair.1[1]);
    free.fold(Rational::ONE, |mass, ([lower, upper], _)| mass * (upper - lower).max(Rational::ZERO))
}

/// At or below the share where all of some conditions hold, or else where any does.
fn join(is_all: bool, shares: impl IntoIterator<Item = Rational>) -> Rational {
    let mut joined = Rational::from(u8::from(is_all));
    for share in shares {
        joined = if is_all {
            (joined + share - Rational::ONE).max(Rational::ZERO)
        } else {
            joined.max(share)
        };
        if joined == Rational::from(u8::from(!is_all)) {
            break;
        }
    }
    joined
}

impl<'a> Survey<'a> {
    fn new(problem: &'a Problem, tape: &'a Tape, region: &Conjunction) -> Checked<Self> {
        let formula = Formula { atoms: problem.formula().atoms.clone(), root: region.clone() };
        let (graph, mut parts) = (problem.graph(), Vec::new());
        let types: Vec<_> = graph.input_types().collect();
        for case in cases::split(&formula, &types, |variable| graph.input_position(variable)) {
            let rounded = |side: &Interval| [side.lower, side.upper].map(|end| real(end).ok());
            let mut sides: Vec<_> = case.region.iter().map(rounded).collect();
            problem.narrow_to_bounds(&case, &mut sides);
            let ends = sides.into_iter().map(|[lower, upper]| Some([lower?, upper?]));
            let ends = ends.collect::<Option<Vec<_>>>().ok_or("an input has no bounds")?;
            parts.extend(ends.iter().all(|own| own[0] <= own[1]).then_some(Part { case, ends }));
        }
        parts.sort_by_key(|part| part.ends.iter().filter(|own| own[0] == own[1]).count());
        let whole =
            parts.iter().fold(Rational::ZERO, |sum, part| sum + mass(&part.ends, &part.ends));
        require(!parts.is_empty(), "the region has no volume")?;
        let scale = Rational::from(IBig::ONE << MASS_BITS) / whole;
        Ok(Self { problem, tape, parts, scale, totals: Mutex::default() })
    }

    fn measure(&self, part: usize, region: &[Interval], sides: &Sides) -> Checked {
        let whole = &self.parts[part].ends;
        let within = |(side, [lower, upper]): (&Interval, &[Rational; 2])| {
            Ok([real(side.lower)?.max(lower.clone()), real(side.upper)?.min(upper.clone())])
        };
        let ends = region.iter().zip(whole).map(within).collect::<Checked<Vec<_>>>()?;
        let mass = mass(&ends, whole) * &self.scale;
        if mass.is_zero() {
            return Ok(());
        }
        let mut shares = Shares { problem: self.problem, ends, sides, known: HashMap::new() };
        let [outside, inside] = [false, true].map(|value| {
            let earlier = self.parts[..part].iter().map(|own| (&own.case, !value));
            let all = earlier.chain([(&self.parts[part].case, value)]);
            join(value, all.map(|(case, value)| shares.case(case, value)))
        });
        // Like the totals, these have the safe share first.
        let of_box = [false, true].map(|value| {
            join(!value, self.problem.cases().iter().map(|case| shares.case(case, value)))
        });
        let of_region = of_box.clone().map(|own| join(true, [inside.clone(), own]));
        let mut totals = self.totals.lock().unwrap_or_else(PoisonError::into_inner);
        for (own, other) in [(0, 1), (1, 0)] {
            let excluded = (&outside + &of_region[other]).max(of_box[other].clone());
            totals[own].least += (&of_region[own] * &mass).floor();
            totals[own].most += ((Rational::ONE - excluded) * &mass).ceil();
        }
        Ok(())
    }
}

/// On one leaf, numbers at or below the shares where conditions have a truth value.
struct Shares<'a> {
    problem: &'a Problem,
    ends: Vec<[Rational; 2]>,
    sides: &'a Sides,
    known: HashMap<(AtomId, bool), Rational>,
}

impl Shares<'_> {
    fn case(&mut self, case: &Case, value: bool) -> Rational {
        let bounds = join(value, case.bounds.iter().map(|&id| self.atom(id, value)));
        let rest = || join(!value, case.disjuncts.iter().map(|own| self.conjunction(own, value)));
        join(value, [bounds].into_iter().chain(std::iter::once_with(rest)))
    }

    fn conjunction(&mut self, conjunction: &Conjunction, value: bool) -> Rational {
        let atoms = join(value, conjunction.atoms.iter().map(|&id| self.atom(id, value)));
        let choices = conjunction.choices.iter();
        let choices =
            choices.map(|all| join(!value, all.iter().map(|own| self.conjunction(own, value))));
        join(value, [atoms].into_iter().chain(choices))
    }

    fn atom(&mut self, id: AtomId, value: bool) -> Rational {
        let Self { problem, ends, sides, known } = self;
        let find = || {
            let (atom, sign) =
                (problem.formula().atom(id), Rational::from(if value { -1 } else { 1 }));
            let term = |(variable, factor): &(_, _)| {
                Some((problem.graph().input_position(*variable)?, &sign * factor))
            };
            // The checker measures an atom about inputs by itself.
            let (form, zero_counts) = match atom.terms.iter().map(term).collect() {
                Some(terms) => (
                    Form { constant: &sign * &atom.constant, terms },
                    atom.relation.is_strict() != value,
                ),
                None => (cuts::sum([(Rational::ONE, &**sides.get(&(id, value))?)]).ok()?, false),
            };
            let (mut greatest, mut rises) = (form.constant, Vec::new());
            for (input, factor) in form.terms {
                let [a, b] = ends[input].each_ref().map(|end| end * &factor);
                rises.extend((a != b).then(|| (&a - &b).max(&b - &a)));
                greatest += a.max(b);
            }
            Some(match rises[..] {
                [] => {
                    u8::from(greatest > Rational::ZERO || greatest.is_zero() && zero_counts).into()
                }
                _ => volume::share(&greatest, &rises),
            })
        };
        known.entry((id, value)).or_insert_with(|| find().unwrap_or_default()).clone()
    }
}
