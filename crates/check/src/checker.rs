//! Confirms each step of a proof, and that the steps together leave nothing open.
//!
//! One thread follows the tree and takes each claim on trust. The others show the claims.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError, mpsc};

use nnprove_core::{Conjunction, Interval, Problem};

use crate::leaf::{Duty, Leaf};
use crate::leaves::Leaves;
use crate::neuron::Range;
use crate::tape::Tape;
use crate::{Checked, Goal, Step, TreeNode, require};

/// Duties go to the threads in batches of this many.
const BATCH: usize = 8;

/// Why a stream of steps is no proof.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rejection {
    /// The position of the first step at fault, or the length of the stream if something is missing.
    pub step: usize,
    /// What does not hold.
    pub cause: &'static str,
}

/// What a check may use.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// Those beside the one that reads.
    pub threads: usize,
    /// Roughly, the bytes for the open leaves.
    pub memory: usize,
}

impl From<usize> for Allowance {
    fn from(threads: usize) -> Self {
        Self { threads, memory: usize::MAX }
    }
}

/// Confirms that `steps` prove that `problem` has no solution.
pub fn check(
    problem: &Problem,
    steps: impl IntoIterator<Item = (TreeNode, Step)>,
    allowance: impl Into<Allowance>,
) -> Result<(), Rejection> {
    let (tape, Allowance { threads, memory }) = (covered(problem)?, allowance.into());
    let mut checker = Checker::new(problem, &tape, memory);
    let step = follow(steps, threads, |node, step| checker.step(node, step))?;
    checker.finish().map_err(|cause| Rejection { step, cause })
}

pub(crate) fn covered(problem: &Problem) -> Result<Tape, Rejection> {
    Tape::of(problem)
        .map_err(|_| Rejection { step: 0, cause: "the checker does not cover the problem" })
}

/// Hands each step to `take`, and has all their duties done. Returns the number of steps.
pub(crate) fn follow<'a>(
    steps: impl IntoIterator<Item = (TreeNode, Step)>,
    threads: usize,
    mut take: impl FnMut(TreeNode, Step) -> Checked<Vec<Duty<'a>>>,
) -> Result<usize, Rejection> {
    let rejections = Mutex::new(BTreeSet::new());
    let rejected = || rejections.lock().unwrap_or_else(PoisonError::into_inner);
    let reject = |step, result: Checked| {
        rejected().extend(result.err().map(|cause| Rejection { step, cause }))
    };
    let (sender, receiver) = mpsc::sync_channel::<Vec<(usize, Duty)>>(4 * threads);
    let receiver = Arc::new(Mutex::new(receiver));
    let perform = |(step, duty): (usize, Duty)| reject(step, duty());
    let count = std::thread::scope(|scope| {
        // A thread that panics drops its end, and the scope passes the panic on.
        for receiver in std::iter::repeat_n(receiver, threads.max(1)) {
            let next = move || receiver.lock().ok()?.recv().ok();
            let work = move || std::iter::from_fn(next).flatten().for_each(perform);
            _ = std::thread::Builder::new().spawn_scoped(scope, work);
        }
        // If no thread started, the batch comes back.
        let send = move |batch| {
            sender.send(batch).unwrap_or_else(|back| back.0.into_iter().for_each(perform))
        };
        let (mut batch, mut count) = (Vec::new(), 0);
        for (node, step) in steps.into_iter().take_while(|_| rejected().is_empty()) {
            let mut hand_over = |duty| {
                batch.push((count, duty));
                if batch.len() == BATCH {
                    send(std::mem::take(&mut batch));
                }
            };
            reject(count, take(node, step).map(|all| all.into_iter().for_each(&mut hand_over)));
            count += 1;
        }
        send(batch);
        count
    });
    rejected().pop_first().map_or(Ok(count), Err)
}

/// A leaf, and its place.
struct Placed<'a> {
    leaf: Leaf<'a>,
    tree: usize,
    /// Whether it still stands for all points of its case.
    is_root: bool,
}

struct Checker<'a> {
    problem: &'a Problem,
    tape: &'a Tape,
    /// The nodes that have an open disjunct and no children.
    leaves: Leaves<Placed<'a>>,
    /// For each tree, the number of its leaves in which each disjunct is open.
    trees: Vec<HashMap<usize, usize>>,
    /// For each case, unless it was not entered, the disjuncts that no tree has closed.
    open: Vec<Option<BTreeSet<usize>>>,
}

impl<'a> Checker<'a> {
    fn new(problem: &'a Problem, tape: &'a Tape, memory: usize) -> Self {
        Self {
            problem,
            tape,
            leaves: Leaves::new(memory),
            trees: Vec::new(),
            open: vec![None; problem.cases().len()],
        }
    }

    fn finish(&self) -> Checked {
        require(self.open.iter().all(Option::is_some), "a case is not covered")?;
        require(self.open.iter().flatten().all(BTreeSet::is_empty), "a leaf is left open")
    }

    fn step(&mut self, node: TreeNode, step: Step) -> Checked<Vec<Duty<'a>>> {
        let mut placed = match step {
            Step::Enter { case } => {
                let whole = self.problem.cases().get(case).ok_or("there is no such case")?;
                let leaf = Leaf::of_case(self.problem, self.tape, case, whole)?;
                self.open[case].get_or_insert_with(|| leaf.open.keys().copied().collect());
                self.plant(leaf)?
            }
            _ => self.leaves.remove(node)?,
        };
        let leaf = &mut placed.leaf;
        let duties = match step {
            Step::Enter { .. } => Vec::new(),
            Step::Refresh => leaf.refresh().map(|()| Vec::new())?,
            Step::Relax { neurons } => {
                leaf.forget_slopes_and_cuts();
                leaf.narrow(neurons)?
            }
            Step::Narrow { neurons } => leaf.narrow(neurons)?,
            Step::Tighten { tuned, ends } => vec![leaf.tighten(tuned, ends)?],
            Step::Cut { id, atoms, slopes, claim } => vec![leaf.cut(id, atoms, slopes, claim)?],
            Step::Lagrangian { id, atoms, below, ends, claim } => {
                vec![leaf.lagrangian(id, atoms, (below, ends), claim)?]
            }
            Step::Combine { id, cuts, claim } => vec![leaf.combine(id, &cuts, claim)?],
            Step::Close { disjunct, cuts } => {
                let duty = leaf.close(disjunct, &cuts)?;
                self.count(&placed, disjunct, 0);
                vec![duty]
            }
            Step::Shrink { sides, cuts } => {
                placed.is_root = false;
                vec![leaf.shrink(&sides, &cuts)?]
            }
            Step::Focus { disjunct, tuned, child } => {
                let (mut own, condition) =
                    (leaf.clone(), leaf.open.get(&disjunct).ok_or("the disjunct is not open")?);
                (own.open, own.tuned) = ([(disjunct, condition.clone())].into(), Arc::new(tuned));
                require(placed.is_root, "the node is no root")?;
                let own = self.plant(own)?;
                self.insert(child, own).map(|()| Vec::new())?
            }
            Step::Split { axis, at, children } => {
                let halves = leaf.halves(axis, at)?;
                return self
                    .divide(placed, &children, |part, half| part.region = halves[half].clone());
            }
            Step::SplitNeuron { neuron, at, children } => {
                return self.split_neuron(placed, (neuron, at), [false; 2], children);
            }
            Step::SplitStep { neuron, at, is_tie_upper, children } => {
                return self.split_neuron(
                    placed,
                    (neuron, at),
                    [is_tie_upper, !is_tie_upper],
                    children,
                );
            }
            Step::Derive { goal, from } => {
                let closed = if let Goal::Close { disjuncts } = &goal {
                    disjuncts.clone()
                } else {
                    Vec::new()
                };
                let duty = leaf.derive(goal, from)?;
                closed.into_iter().for_each(|disjunct| self.count(&placed, disjunct, 0));
                vec![duty]
            }
            Step::Contradict { disjunct, atoms, ends } => {
                let duty = leaf.contradict(disjunct, &atoms, &ends)?;
                self.count(&placed, disjunct, 0);
                vec![duty]
            }
            Step::Evaluate { disjuncts } => {
                let duty = leaf.evaluate(&disjuncts)?;
                disjuncts.into_iter().for_each(|disjunct| self.count(&placed, disjunct, 0));
                vec![duty]
            }
            Step::Survey { .. } | Step::Side { .. } | Step::Measure | Step::Rate { .. } => {
                return Err("the step is one of a rate");
            }
            Step::Branch { children } => {
                let only = leaf.open.first_key_value().filter(|_| leaf.open.len() == 1);
                let (&disjunct, condition) = only.ok_or("more than one disjunct is open")?;
                let mut rest = Conjunction::clone(condition);
                let choice = rest.choices.pop().filter(|own| own.len() == children.len());
                let choice = choice.ok_or("the children are not those of a choice")?;
                return self.divide(placed, &children, |part, branch| {
                    let Conjunction { atoms, choices } = &choice[branch];
                    let own = Conjunction {
                        atoms: [&rest.atoms[..], atoms].concat(),
                        choices: [&rest.choices[..], choices].concat(),
                    };
                    part.open.insert(disjunct, Arc::new(own));
                });
            }
        };
        self.insert(node, placed).map(|()| duties)
    }

    /// Each child that `lacks_cut` is without the points at which the argument equals `at`.
    fn split_neuron(
        &mut self,
        placed: Placed<'a>,
        (neuron, at): (u32, f64),
        lacks_cut: [bool; 2],
        children: [TreeNode; 2],
    ) -> Checked<Vec<Duty<'a>>> {
        require(at.is_finite(), "a number is not finite")?;
        placed.leaf.view().argument(neuron)?;
        let halves = [
            Range { ends: Interval::new(f64::NEG_INFINITY, at), is_open: [false, lacks_cut[0]] },
            Range { ends: Interval::new(at, f64::INFINITY), is_open: [lacks_cut[1], false] },
        ];
        self.divide(placed, &children, |part, half| part.splits.push((neuron, halves[half])))
    }

    /// Starts a tree at a node that stands for all points of its case.
    fn plant(&mut self, leaf: Leaf<'a>) -> Checked<Placed<'a>> {
        self.leaves.charge(64 + 32 * leaf.open.len())?;
        self.trees.push(leaf.open.keys().map(|&disjunct| (disjunct, 1)).collect());
        Ok(Placed { leaf, tree: self.trees.len() - 1, is_root: true })
    }

    /// Counts so many leaves in which a disjunct is open, in place of `placed`.
    fn count(&mut self, placed: &Placed, disjunct: usize, heirs: usize) {
        let count =
            self.trees[placed.tree].get_mut(&disjunct).expect("an open disjunct is counted");
        *count = *count + heirs - 1;
        if *count == 0 {
            self.open[placed.leaf.case].iter_mut().for_each(|open| _ = open.remove(&disjunct));
        }
    }

    /// Replaces a leaf by parts that cover it.
    fn divide(
        &mut self,
        placed: Placed<'a>,
        children: &[TreeNode],
        confine: impl Fn(&mut Leaf<'a>, usize),
    ) -> Checked<Vec<Duty<'a>>> {
        placed.leaf.open.keys().for_each(|&disjunct| self.count(&placed, disjunct, children.len()));
        for (position, &child) in children.iter().enumerate() {
            let mut leaf = placed.leaf.clone();
            confine(&mut leaf, position);
            self.insert(child, Placed { leaf, tree: placed.tree, is_root: false })?;
        }
        Ok(Vec::new())
    }

    fn insert(&mut self, node: TreeNode, placed: Placed<'a>) -> Checked {
        let bytes = placed.leaf.bytes();
        if placed.leaf.open.is_empty() { Ok(()) } else { self.leaves.insert(node, placed, bytes) }
    }
}
