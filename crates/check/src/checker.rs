//! Confirms each step of a proof, and that the steps together leave nothing open.
//!
//! One thread follows the tree and takes each claim on trust. Showing that claim is a *duty*, which
//! needs only what was claimed before it, so any thread can do it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use nnprove_core::{AtomId, Conjunction, Interval, Problem, Rational};

use crate::bound::{Form, Known, Neuron, Root};
use crate::cuts::{self, Cut, multiplier};
use crate::tape::{Tape, Value};
use crate::{Checked, CutId, Linear, Relaxed, Slopes, Step, TreeNode, real, require};

/// Duties go to the threads in batches of this many.
const BATCH: usize = 32;

/// Why a stream of steps is no proof.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rejection {
    /// The position of the first step at fault, or the length of the stream if something is missing.
    pub step: usize,
    /// What does not hold.
    pub cause: &'static str,
}

type Duty<'a> = Box<dyn FnOnce() -> Checked + Send + 'a>;

/// Confirms that `steps` prove that `problem` has no solution, on so many threads.
pub fn check(
    problem: &Problem,
    steps: impl IntoIterator<Item = (TreeNode, Step)>,
    threads: usize,
) -> Result<(), Rejection> {
    let tape = Tape::of(problem)
        .map_err(|_| Rejection { step: 0, cause: "the checker does not cover the problem" })?;
    let mut checker =
        Checker { problem, tape: &tape, leaves: HashMap::new(), entered: BTreeSet::new() };
    let rejections = Mutex::new(BTreeSet::new());
    let rejected = || rejections.lock().unwrap_or_else(PoisonError::into_inner);
    let reject = |step, result: Checked| {
        rejected().extend(result.err().map(|cause| Rejection { step, cause }))
    };
    let (sender, receiver) = mpsc::sync_channel::<Vec<(usize, Duty)>>(4 * threads);
    let receiver = Arc::new(Mutex::new(receiver));
    std::thread::scope(|scope| {
        // A thread that panics drops its end, and the scope passes the panic on.
        for receiver in std::iter::repeat_n(receiver, threads.max(1)) {
            let next = move || receiver.lock().ok()?.recv().ok();
            scope.spawn(move || {
                std::iter::from_fn(next).flatten().for_each(|(step, duty)| reject(step, duty()))
            });
        }
        let (mut batch, mut count) = (Vec::new(), 0);
        for (node, step) in steps.into_iter().take_while(|_| rejected().is_empty()) {
            reject(
                count,
                checker.step(node, step).map(|duty| batch.extend(duty.map(|own| (count, own)))),
            );
            if batch.len() == BATCH {
                _ = sender.send(std::mem::take(&mut batch));
            }
            count += 1;
        }
        _ = sender.send(batch);
        drop(sender);
        reject(
            count,
            require(checker.entered.len() == problem.cases().len(), "a case is not covered"),
        );
        reject(count, require(checker.leaves.is_empty(), "a leaf is left open"));
    });
    rejected().pop_first().map_or(Ok(()), Err)
}

/// All that is established at a node of the tree.
#[derive(Clone)]
struct Leaf {
    case: usize,
    root: Arc<Root>,
    region: Arc<Vec<Interval>>,
    neurons: Arc<Vec<Neuron>>,
    open: BTreeSet<usize>,
    cuts: BTreeMap<CutId, Arc<Cut>>,
}

struct Checker<'a> {
    problem: &'a Problem,
    tape: &'a Tape,
    /// The nodes that have an open disjunct and no children.
    leaves: HashMap<TreeNode, Leaf>,
    entered: BTreeSet<usize>,
}

impl<'a> Checker<'a> {
    fn step(&mut self, node: TreeNode, step: Step) -> Checked<Option<Duty<'a>>> {
        let mut leaf = match step {
            Step::Enter { case } => self.enter(case)?,
            _ => self.leaves.remove(&node).ok_or("the node is not an open leaf of the tree")?,
        };
        let disjuncts = &self.problem.cases()[leaf.case].disjuncts;
        let duty = match step {
            Step::Enter { .. } => None,
            Step::Relax { neurons } => Some(leaf.relax(self.tape, neurons)?),
            Step::Cut { id, atoms, slopes, claim } => {
                let cut = leaf.add_cut(id, claim, atoms.iter().map(|pair| pair.0).collect())?;
                Some(self.derive(&leaf, cut, atoms, slopes))
            }
            Step::Combine { id, cuts, claim } => Some(leaf.combine(id, &cuts, claim)?),
            Step::Close { disjunct, cuts } => {
                require(leaf.open.remove(&disjunct), "the disjunct is not open")?;
                Some(leaf.close(&disjuncts[disjunct], &cuts)?)
            }
            Step::Shrink { sides, cuts } => Some(leaf.shrink(disjuncts, &sides, &cuts)?),
            Step::Split { axis, at, children } => {
                let side = *leaf.region.get(axis).ok_or("there is no such input")?;
                require(side.lower <= at && at <= side.upper, "the split is outside the box")?;
                let halves = [Interval::new(side.lower, at), Interval::new(at, side.upper)];
                for (child, half) in children.into_iter().zip(halves) {
                    let mut part = leaf.clone();
                    Arc::make_mut(&mut part.region)[axis] = half;
                    self.insert(child, part)?;
                }
                return Ok(None);
            }
        };
        self.insert(node, leaf).map(|()| duty)
    }

    fn insert(&mut self, node: TreeNode, leaf: Leaf) -> Checked {
        require(
            leaf.open.is_empty() || self.leaves.insert(node, leaf).is_none(),
            "the node's name is taken",
        )
    }

    fn enter(&mut self, index: usize) -> Checked<Leaf> {
        let case = self.problem.cases().get(index).ok_or("there is no such case")?;
        let (root, neurons) = Root::of(self.tape, &case.region)?;
        self.entered.insert(index);
        Ok(Leaf {
            case: index,
            root: Arc::new(root),
            region: Arc::new(case.region.clone()),
            neurons: Arc::new(neurons),
            open: (0..case.disjuncts.len()).collect(),
            cuts: BTreeMap::new(),
        })
    }

    fn derive(
        &self,
        leaf: &Leaf,
        cut: Arc<Cut>,
        atoms: Vec<(AtomId, f64)>,
        slopes: Vec<(u32, Slopes)>,
    ) -> Duty<'a> {
        let (Self { problem, tape, .. }, Leaf { root, region, neurons, .. }) = (self, leaf);
        let (problem, tape, root, region, mut neurons) =
            (*problem, *tape, root.clone(), region.clone(), neurons.clone());
        Box::new(move || {
            let mut form = cuts::sum([(Rational::NEG_ONE, &cut.claim)])?;
            for (id, weight) in atoms {
                let atom =
                    problem.formula().atoms.get(id.index()).ok_or("there is no such atom")?;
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
            for (neuron, slopes) in slopes {
                let own = Arc::make_mut(&mut neurons)
                    .get_mut(neuron as usize)
                    .ok_or("there is no such neuron")?;
                own.slopes = slopes.on(own.range);
            }
            let known = Known { tape, root: &root, region: &region, neurons: &neurons };
            require(known.is_non_negative(&form, false), "the cut does not follow")
        })
    }
}

impl Leaf {
    /// A neuron's bound rests on earlier cells alone, so all can be shown with all ranges in place.
    fn relax<'a>(&mut self, tape: &'a Tape, listed: Vec<Relaxed>) -> Checked<Duty<'a>> {
        let (neurons, mut claims) = (Arc::make_mut(&mut self.neurons), Vec::new());
        neurons.iter_mut().for_each(|neuron| neuron.slopes = None);
        self.cuts.clear();
        for Relaxed { neuron, range, slopes } in listed {
            let argument = tape.arguments.get(neuron as usize).copied().flatten();
            let (cell, own) =
                (argument.ok_or("there is no such neuron")?, &mut neurons[neuron as usize]);
            if range.lower > own.range.lower {
                own.range.lower = range.lower;
                claims.push((cell, Rational::ONE, -range.lower));
            }
            if range.upper < own.range.upper {
                own.range.upper = range.upper;
                claims.push((cell, Rational::NEG_ONE, range.upper));
            }
            own.slopes = slopes.on(range);
        }
        let (root, region, neurons) =
            (self.root.clone(), self.region.clone(), self.neurons.clone());
        Ok(Box::new(move || {
            let known = Known { tape, root: &root, region: &region, neurons: &neurons };
            claims.into_iter().try_for_each(|(cell, sign, constant)| {
                let form = Form { constant: real(constant)?, terms: vec![(cell, sign)] };
                require(known.is_non_negative(&form, true), "the bound does not follow")
            })
        }))
    }

    fn add_cut(
        &mut self,
        id: CutId,
        claim: Linear,
        premises: BTreeSet<AtomId>,
    ) -> Checked<Arc<Cut>> {
        require(
            claim.terms.iter().all(|term| term.0 < self.region.len()),
            "there is no such input",
        )?;
        let cut = Arc::new(Cut { claim, premises });
        self.cuts.insert(id, cut.clone());
        Ok(cut)
    }

    fn find(&self, ids: impl Iterator<Item = CutId>) -> Checked<Vec<Arc<Cut>>> {
        ids.map(|id| self.cuts.get(&id).cloned().ok_or("there is no such cut")).collect()
    }

    fn combine(
        &mut self,
        id: CutId,
        parts: &[(CutId, f64)],
        claim: Linear,
    ) -> Checked<Duty<'static>> {
        let (found, region) = (self.find(parts.iter().map(|part| part.0))?, self.region.clone());
        let weights = parts.iter().map(|part| multiplier(part.1)).collect::<Checked<Vec<_>>>()?;
        let cut =
            self.add_cut(id, claim, found.iter().flat_map(|own| &own.premises).copied().collect())?;
        Ok(Box::new(move || {
            let parts = weights.into_iter().zip(found.iter().map(|own| &own.claim));
            let excess = cuts::sum(parts.chain([(Rational::NEG_ONE, &cut.claim)]))?;
            require(
                cuts::minimum(&excess, &cuts::sides(&region)?) >= Rational::ZERO,
                "the cut does not follow",
            )
        }))
    }

    fn close<'a>(&self, disjunct: &'a Conjunction, ids: &[CutId]) -> Checked<Duty<'a>> {
        let (found, region) = (self.find(ids.iter().copied())?, self.region.clone());
        Ok(Box::new(move || {
            let is_refuted =
                cuts::refute(&cuts::sides(&region)?, &found, &disjunct.atoms, &disjunct.choices)?;
            require(is_refuted, "the cuts leave room for the disjunct")
        }))
    }

    fn shrink<'a>(
        &mut self,
        disjuncts: &'a [Conjunction],
        sides: &[(usize, Interval)],
        ids: &[CutId],
    ) -> Checked<Duty<'a>> {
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
            let (before, after) = (cuts::sides(&before)?, cuts::sides(&after)?);
            open.into_iter().try_for_each(|disjunct| {
                let left = cuts::clipped(before.clone(), &found, &disjuncts[disjunct].atoms)?;
                let is_kept =
                    left.iter().flatten().zip(&after).all(|(a, b)| a[0] >= b[0] && a[1] <= b[1]);
                require(is_kept, "the new box loses points")
            })
        }))
    }
}
