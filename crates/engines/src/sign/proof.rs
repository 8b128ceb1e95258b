//! Writes the proof of a binary network's `unsat`, by splitting the Signs of its first layer.
//!
//! A part ends when an LP shows that no input has its pattern, or when intervals through the rest of
//! the network refute the condition. It gives up on a whole pattern that neither closes.

use std::ops::ControlFlow;
use std::sync::Arc;

use nnprove_bounds::{BATCH, Dual, IntervalBounds, Plan};
use nnprove_check::{Derivation, Evaluator, Goal, Step, TreeNode};
use nnprove_core::{Activation, Interval, OpenPart, Reason};
use nnprove_lp::{Minimax, safe};

use super::last_case;
use crate::driver::{self, Halt, Subproblem, Worker};
use crate::frontier::Frontier;
use crate::portfolio::Strategy;
use crate::run::{Meter, Run};

pub(crate) struct PatternProof<'a> {
    run: &'a Run<'a>,
    meter: Meter,
    /// The cases that are open, the current one last.
    cases: Vec<usize>,
    current: Option<(Model<'a>, Vec<Pattern>)>,
}

/// One case, as all threads see it.
struct Model<'a> {
    evaluator: Evaluator<'a>,
    case: usize,
    disjuncts: Vec<usize>,
    /// The box of the inputs that the first layer reads.
    region: Vec<Interval>,
    /// By the number of a Sign whose argument is linear: functions below that, and below its negation.
    rows: Vec<(u32, [Vec<f64>; 2])>,
}

#[derive(Clone)]
struct Pattern {
    node: TreeNode,
    splits: Vec<(u32, Interval, [bool; 2])>,
    /// A point that has all of it, but perhaps for the last split.
    point: Arc<[f64]>,
}

impl<'a> Model<'a> {
    fn new(run: &Run<'a>, case: usize) -> Option<Self> {
        let whole = &run.problem.cases()[case];
        let (mut ranges, mut plan, mut dual) =
            (IntervalBounds::new(run.network), Plan::new(run.network), Dual::default());
        ranges.propagate(&whole.region, |_, _| {}).ok()?;
        let undecided = |layer| {
            let all = ranges
                .relaxations(layer)
                .filter(|own| own.0.range.lower <= 0.0 && own.0.range.upper >= 0.0);
            Some(all.map(|own| own.0.neuron).collect::<Vec<_>>()).filter(|all| !all.is_empty())
        };
        // Nothing before the first undecided layer is relaxed.
        let (first, mut rows) =
            ((1..run.network.depth()).find_map(undecided).unwrap_or_default(), Vec::new());
        plan.build(first.iter().copied(), Some(&ranges));
        for neurons in first.chunks(BATCH / 2).filter(|_| plan.relaxed_count() == 0) {
            dual.reset(&plan, false);
            for (lane, &neuron) in (0..).step_by(2).zip(neurons) {
                dual.aim_at_argument(&plan, lane, neuron, 1.0);
                dual.aim_at_argument(&plan, lane + 1, neuron, -1.0);
            }
            dual.certify(&plan);
            for (lane, &neuron) in (0..).step_by(2).zip(neurons) {
                let mut both = [Vec::new(), Vec::new()];
                (lane..).zip(&mut both).for_each(|(lane, row)| dual.append_cut(&plan, lane, row));
                rows.extend(
                    both.iter()
                        .flatten()
                        .all(|own| own.is_finite())
                        .then_some((run.proof.number(neuron), both)),
                );
            }
        }
        let (disjuncts, region) =
            ((0..whole.disjuncts.len()).collect(), plan.leaves().map(|leaf| leaf.0).collect());
        Some(Self { evaluator: Evaluator::new(run.problem, case)?, case, disjuncts, region, rows })
    }

    /// A function that is at most zero within a split, if its neuron has rows.
    fn row(&self, &(neuron, range, _): &(u32, Interval, [bool; 2])) -> Option<&[f64]> {
        let at = self.rows.binary_search_by_key(&neuron, |own| own.0).ok()?;
        Some(&self.rows[at].1[usize::from(range.lower == 0.0)])
    }
}

impl<'a> PatternProof<'a> {
    pub fn new(run: &'a Run<'a>, cases: &[usize]) -> Self {
        Self {
            run,
            meter: Meter::default(),
            cases: cases.iter().rev().copied().collect(),
            current: None,
        }
    }

    fn enter(&self, case: usize) -> Option<(Model<'a>, Vec<Pattern>)> {
        let (model, node) = (Model::new(self.run, case)?, self.run.proof.name());
        self.run.proof.record(node, || Step::Enter { case });
        let point = model.region.iter().map(|side| side.middle()).collect();
        Some((model, vec![Pattern { node, splits: Vec::new(), point }]))
    }
}

impl Strategy for PatternProof<'_> {
    fn advance(&mut self) -> Option<Halt> {
        while let Some(&case) = self.cases.last() {
            let Some((model, open)) = self.current.take().or_else(|| self.enter(case)) else {
                self.meter.leave_open(Reason::Loose);
                return None;
            };
            let (run, meter) = (self.run, &self.meter);
            let finished = driver::run(open, run.budget, |_| Splitter {
                run,
                meter,
                model: &model,
                lp: Minimax::default(),
            });
            let (frontier, halt) = (finished.frontier, finished.halt);
            if meter.left_open.get().is_some() {
                return None;
            }
            if halt.is_some() {
                self.current = Some((model, frontier));
                return halt;
            }
            self.cases.pop();
        }
        None
    }

    fn meter(&self) -> &Meter {
        &self.meter
    }

    fn worst_part(&self) -> Option<OpenPart> {
        last_case(self.run, &self.cases)
    }

    fn save(&self, _: &mut Frontier) {}
}

impl Subproblem for Pattern {
    fn priority(&self) -> f64 {
        -(self.splits.len() as f64)
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.splits[..]) + size_of_val(&*self.point)
    }
}

struct Splitter<'s, 'a> {
    run: &'s Run<'a>,
    meter: &'s Meter,
    model: &'s Model<'a>,
    lp: Minimax,
}

impl Splitter<'_, '_> {
    /// The sum that shows that no input has the pattern. Failing that, it moves the pattern's point.
    fn refute(&mut self, pattern: &mut Pattern) -> Option<Derivation> {
        let Model { region, .. } = self.model;
        let last = self.model.row(pattern.splits.last()?)?;
        let value = last[1..].iter().zip(&*pattern.point).fold(last[0], |sum, (a, x)| sum + a * x);
        (value > 0.0).then_some(())?;
        let rows: Vec<_> = pattern
            .splits
            .iter()
            .filter_map(|split| Some((split, self.model.row(split)?)))
            .collect();
        let (mut point, mut multipliers, mut sum) =
            (Vec::new(), Vec::new(), vec![0.0; region.len() + 1]);
        self.lp.reset(region, rows.iter().map(|row| row.1));
        rows.iter().for_each(|row| self.lp.add(row.1, 1.0));
        self.lp.pivot_while(|| self.run.budget.check().is_ok()).then_some(())?;
        self.lp.solve(&mut point, &mut multipliers);
        safe::combine(
            multipliers.iter().map(|&(row, weight)| (weight, rows[row].1)),
            region,
            &mut sum,
        );
        let end = |&(row, weight): &(usize, f64)| {
            let (neuron, range, _) = *rows[row].0;
            (neuron, if range.lower == 0.0 { -weight } else { weight })
        };
        let ends = multipliers.iter().map(end).collect();
        pattern.point = point.into();
        (safe::minimum(&sum, region) > 0.0).then(|| Derivation { ends, ..Derivation::default() })
    }

    /// Closes a pattern or adds its halves. `None` if it can do neither.
    fn settle(&mut self, mut pattern: Pattern, children: &mut Vec<Pattern>) -> Option<()> {
        let (proof, Model { evaluator, disjuncts, rows, .. }) = (&self.run.proof, self.model);
        if let Some(from) = self.refute(&mut pattern) {
            let goal = Goal::Close { disjuncts: disjuncts.clone() };
            proof.record(pattern.node, || Step::Derive { goal, from });
            return Some(());
        }
        let left = evaluator.evaluate(&pattern.splits, disjuncts)?;
        if left.open.is_empty() {
            proof.record(pattern.node, || Step::Evaluate { disjuncts: disjuncts.clone() });
            return Some(());
        }
        // A Sign that few inputs flip goes first, since it rules out most other flips.
        let first_layer =
            left.steps.iter().filter(|own| rows.binary_search_by_key(&own.0, |row| row.0).is_ok());
        let rarity = |range: Interval| range.upper.min(-range.lower) / range.width();
        let rarest = first_layer.min_by(|a, b| rarity(a.2).total_cmp(&rarity(b.2)));
        let &(neuron, Activation::Jump([below, at, _]), range) = rarest.or(left.steps.first())?
        else {
            return None;
        };
        let (is_tie_upper, names) =
            (at != below && range.lower < 0.0, [proof.name(), proof.name()]);
        proof.record(pattern.node, || Step::SplitStep {
            neuron,
            at: 0.0,
            is_tie_upper,
            children: names,
        });
        let halves = [
            (neuron, Interval::new(f64::NEG_INFINITY, 0.0), [false, is_tie_upper]),
            (neuron, Interval::new(0.0, f64::INFINITY), [!is_tie_upper, false]),
        ];
        children.extend(names.into_iter().zip(halves).map(|(node, half)| Pattern {
            node,
            splits: [&pattern.splits[..], &[half]].concat(),
            point: pattern.point.clone(),
        }));
        Some(())
    }
}

impl Worker for Splitter<'_, '_> {
    type Subproblem = Pattern;

    fn batch_size(&self) -> usize {
        1
    }

    fn expand(
        &mut self,
        batch: &mut Vec<Pattern>,
        children: &mut Vec<Pattern>,
    ) -> ControlFlow<Halt> {
        let Some(pattern) = batch.pop() else { return ControlFlow::Continue(()) };
        let (run, meter, case, before) = (self.run, self.meter, self.model.case, children.len());
        let share = 0.5f64.powi(pattern.splits.len() as i32) / run.problem.cases().len() as f64;
        if self.settle(pattern, children).is_none() {
            meter.leave_part_open(Reason::Loose, case, 0, &run.problem.cases()[case].region);
            return ControlFlow::Break(Halt::Paused);
        }
        let proved = if children.len() == before { share } else { 0.0 };
        let pauses = meter.add(run, 10_000 + 2 * run.network.cost() as u64, 1, proved);
        if pauses { ControlFlow::Break(Halt::Paused) } else { ControlFlow::Continue(()) }
    }
}
