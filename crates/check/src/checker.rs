//! Confirms each step of a proof, and that the steps together leave nothing open.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use nnprove_core::eval::Evaluation;
use nnprove_core::{AtomId, Choice, Interval, Problem, Rational, exact};

use crate::forms::{Form, Forms};
use crate::{CutId, Linear, Slopes, Step, TreeNode};

/// Why a stream of steps is no proof.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    /// The position of the step at fault, or the length of the stream if something is missing.
    pub step: usize,
    /// What does not hold.
    pub cause: &'static str,
}

type Checked<T = ()> = Result<T, &'static str>;
type Range = [Rational; 2];

/// Confirms that `steps` prove that `problem` has no solution. A graph that is not made of Relu and
/// affine maps is rejected.
pub fn check(problem: &Problem, steps: &[(TreeNode, Step)]) -> Result<(), Rejection> {
    require(problem.graph().is_relu_affine(problem.observed()), "the graph is not Relu and affine")
        .map_err(|cause| Rejection { step: 0, cause })?;
    let (forms, observed) = Forms::of(problem);
    let mut checker =
        Checker { problem, forms, observed, leaves: BTreeMap::new(), entered: BTreeSet::new() };
    for (position, (node, step)) in steps.iter().enumerate() {
        checker.step(*node, step).map_err(|cause| Rejection { step: position, cause })?;
    }
    let is_closed = checker.leaves.values().all(|leaf| leaf.open.is_empty());
    require(checker.entered.len() == problem.cases().len(), "a case is not covered")
        .and(require(is_closed, "a leaf is left open"))
        .map_err(|cause| Rejection { step: steps.len(), cause })
}

fn require(condition: bool, cause: &'static str) -> Checked {
    if condition { Ok(()) } else { Err(cause) }
}

fn real(value: f64) -> Checked<Rational> {
    exact::from_float(value).ok_or("a number is not finite")
}

fn weight(value: f64) -> Checked<Rational> {
    require(value >= 0.0, "a multiplier is negative").and(real(value))
}

fn real_box(region: &[Interval]) -> Checked<Vec<Range>> {
    region.iter().map(|side| Ok([real(side.lower)?, real(side.upper)?])).collect()
}

struct Cut {
    function: Form,
    /// The atoms that must hold for the function to be at most zero.
    premises: BTreeSet<AtomId>,
}

/// All that is established at a node of the tree.
#[derive(Clone)]
struct Leaf {
    case: usize,
    region: Vec<Range>,
    open: BTreeSet<usize>,
    arguments: Vec<Option<Range>>,
    cuts: BTreeMap<CutId, Rc<Cut>>,
}

struct Checker<'a> {
    problem: &'a Problem,
    forms: Forms,
    observed: Evaluation<Form>,
    leaves: BTreeMap<TreeNode, Leaf>,
    entered: BTreeSet<usize>,
}

impl Checker<'_> {
    fn step(&mut self, node: TreeNode, step: &Step) -> Checked {
        let mut leaf = match step {
            Step::Enter { case } => self.root(*case)?,
            _ => self.leaves.remove(&node).ok_or("the node is not a leaf of the tree")?,
        };
        match step {
            Step::Enter { .. } => {}
            Step::Tighten { neuron, range, slopes } => {
                let position =
                    *self.forms.positions.get(neuron).ok_or("there is no such neuron")?;
                let [lower, upper] = [real(range.lower)?, real(range.upper)?];
                let argument = &self.forms.neurons[position].argument;
                let known = leaf.arguments[position].as_ref();
                if known.is_none_or(|known| known[0] < lower) {
                    self.confirm_bound(&leaf, argument, &lower, slopes)?;
                }
                if known.is_none_or(|known| known[1] > upper) {
                    self.confirm_bound(
                        &leaf,
                        &argument.times(&Rational::NEG_ONE),
                        &-&upper,
                        slopes,
                    )?;
                }
                leaf.arguments[position] = Some([lower, upper]);
            }
            Step::Cut { id, atoms, slopes, claim } => {
                let below = self.substitute(&leaf, self.weighted_atoms(atoms)?, slopes)?;
                leaf.add_cut(*id, claim, below, atoms.iter().map(|pair| pair.0).collect())?;
            }
            Step::Combine { id, cuts, claim } => {
                let (mut sum, mut premises) = (Form::default(), BTreeSet::new());
                for (id, multiplier) in cuts {
                    let cut = leaf.cuts.get(id).ok_or("there is no such cut")?;
                    sum.add_multiple(&weight(*multiplier)?, &cut.function);
                    premises.extend(&cut.premises);
                }
                leaf.add_cut(*id, claim, sum, premises)?;
            }
            Step::Close { disjunct, cuts } => {
                require(leaf.open.remove(disjunct), "the disjunct is not open")?;
                let condition = &self.problem.cases()[leaf.case].disjuncts[*disjunct];
                let is_refuted = leaf.refutes(cuts, &condition.atoms, &condition.choices)?;
                require(is_refuted, "the cuts leave room for the disjunct")?;
            }
            Step::Shrink { region, cuts } => {
                let region = real_box(region)?;
                require(region.len() == leaf.region.len(), "the box has the wrong dimension")?;
                for &disjunct in &leaf.open {
                    let atoms = &self.problem.cases()[leaf.case].disjuncts[disjunct].atoms;
                    let clipped = leaf.clipped(cuts, atoms)?.unwrap_or_default();
                    let inside =
                        clipped.iter().zip(&region).all(|(a, b)| a[0] >= b[0] && a[1] <= b[1]);
                    require(inside, "the new box loses points")?;
                }
                let inside =
                    region.iter().zip(&leaf.region).all(|(a, b)| a[0] >= b[0] && a[1] <= b[1]);
                require(inside, "the new box is not within the old one")?;
                leaf.region = region;
            }
            Step::Split { axis, at, children } => {
                let at = real(*at)?;
                let [lower, upper] = leaf.region.get(*axis).ok_or("there is no such axis")?;
                require(*lower <= at && at <= *upper, "the split is outside the box")?;
                for (child, moved_end) in children.iter().zip([1, 0]) {
                    let mut part = leaf.clone();
                    part.region[*axis][moved_end] = at.clone();
                    self.insert(*child, part)?;
                }
                return Ok(());
            }
        }
        self.insert(node, leaf)
    }

    fn insert(&mut self, node: TreeNode, leaf: Leaf) -> Checked {
        require(self.leaves.insert(node, leaf).is_none(), "the node's name is taken")
    }

    fn root(&mut self, index: usize) -> Checked<Leaf> {
        let case = self.problem.cases().get(index).ok_or("there is no such case")?;
        self.entered.insert(index);
        Ok(Leaf {
            case: index,
            region: real_box(&case.region)?,
            open: (0..case.disjuncts.len()).collect(),
            arguments: vec![None; self.forms.neurons.len()],
            cuts: BTreeMap::new(),
        })
    }

    fn weighted_atoms(&self, atoms: &[(AtomId, f64)]) -> Checked<Form> {
        let mut sum = Form::default();
        for (id, multiplier) in atoms {
            let atom =
                self.problem.formula().atoms.get(id.index()).ok_or("there is no such atom")?;
            let multiplier = weight(*multiplier)?;
            sum.constant += &multiplier * &atom.constant;
            for (variable, factor) in &atom.terms {
                sum.add_multiple(&(&multiplier * factor), self.observed.get(*variable));
            }
        }
        Ok(sum)
    }

    fn confirm_bound(
        &self,
        leaf: &Leaf,
        form: &Form,
        bound: &Rational,
        slopes: &[Slopes],
    ) -> Checked {
        let follows = |slopes: &[Slopes]| {
            Ok(minimum(&self.substitute(leaf, form.clone(), slopes)?, &leaf.region) >= *bound)
        };
        let flat: Vec<_> = slopes.iter().map(|s| Slopes { below: 0.0, above: 0.0, ..*s }).collect();
        require(follows(slopes)? || follows(&flat)?, "the bound does not follow")
    }

    /// A form in the inputs alone that is at or below `form` on the leaf's box.
    fn substitute(&self, leaf: &Leaf, mut form: Form, slopes: &[Slopes]) -> Checked<Form> {
        let listed: BTreeMap<_, _> =
            slopes.iter().map(|s| (self.forms.positions.get(&s.neuron).copied(), s)).collect();
        while let Some(last) =
            form.terms.last_entry().filter(|e| *e.key() >= self.forms.input_count)
        {
            let (column, coefficient) = last.remove_entry();
            let position = column - self.forms.input_count;
            if coefficient.is_zero() {
                continue;
            }
            let neuron = &self.forms.neurons[position];
            let [lower, upper] =
                leaf.arguments[position].as_ref().ok_or("a neuron has no range")?;
            let kink = Rational::ZERO;
            let slope = match listed.get(&Some(position)) {
                Some(listed) if coefficient > Rational::ZERO => real(listed.below)?,
                Some(listed) => real(listed.above)?,
                None if *lower >= kink => Rational::ONE,
                None => Rational::ZERO,
            };
            // What the line leaves over is piecewise linear, so it is least at a corner.
            let corners = [lower, upper, (&kink).clamp(lower, upper)];
            let left_over = corners.map(|z| &coefficient * (z.max(&kink) - &slope * z));
            form.constant += left_over.into_iter().min().unwrap_or_default();
            form.add_multiple(&(coefficient * slope), &neuron.argument);
        }
        Ok(form)
    }
}

impl Leaf {
    fn add_cut(
        &mut self,
        id: CutId,
        claim: &Linear,
        mut above: Form,
        premises: BTreeSet<AtomId>,
    ) -> Checked {
        let mut function = Form::number(real(claim.constant)?);
        for &(input, coefficient) in &claim.terms {
            require(input < self.region.len(), "there is no such input")?;
            *function.terms.entry(input).or_default() += real(coefficient)?;
        }
        above.add_multiple(&Rational::NEG_ONE, &function);
        require(minimum(&above, &self.region) >= Rational::ZERO, "the cut does not follow")?;
        self.cuts.insert(id, Rc::new(Cut { function, premises }));
        Ok(())
    }

    /// What is left of the box after clipping it with each cut that `atoms` imply.
    fn clipped(&self, cuts: &[CutId], atoms: &[AtomId]) -> Checked<Option<Vec<Range>>> {
        let mut region = self.region.clone();
        for id in cuts {
            let cut = self.cuts.get(id).ok_or("there is no such cut")?;
            if !cut.premises.iter().all(|premise| atoms.contains(premise)) {
                continue;
            }
            let least = minimum(&cut.function, &region);
            if least > Rational::ZERO {
                return Ok(None);
            }
            for (&input, coefficient) in cut.function.terms.iter().filter(|term| !term.1.is_zero())
            {
                let ([lower, upper], reach) = (&mut region[input], -&least / coefficient);
                if *coefficient > Rational::ZERO {
                    *upper = (&*lower + reach).min(upper.clone());
                } else {
                    *lower = (&*upper + reach).max(lower.clone());
                }
            }
        }
        Ok(Some(region))
    }

    fn refutes(&self, cuts: &[CutId], atoms: &[AtomId], choices: &[Choice]) -> Checked<bool> {
        if self.clipped(cuts, atoms)?.is_none() {
            return Ok(true);
        }
        let Some((choice, rest)) = choices.split_first() else { return Ok(false) };
        for branch in choice.iter() {
            let (atoms, choices) =
                ([atoms, &branch.atoms].concat(), [&branch.choices, rest].concat());
            if !self.refutes(cuts, &atoms, &choices)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// The least value on a box of a form in the inputs alone.
fn minimum(form: &Form, region: &[Range]) -> Rational {
    form.terms.iter().fold(form.constant.clone(), |sum, (&input, coefficient)| {
        sum + coefficient * &region[input][usize::from(*coefficient < Rational::ZERO)]
    })
}
