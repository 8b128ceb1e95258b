//! Tries to refute one disjunct on one box, by cutting planes.
//!
//! An LP finds the point where the highest cut is lowest. If that is above zero, the multipliers
//! sum the cuts into one that is positive on the whole box. If not, the slopes are fitted to that
//! point, which gives new cuts there. Choices are branched on only where the point breaks them.

use nnprove_bounds::{LANES, LinearBounds};
use nnprove_check::TreeNode;
use nnprove_core::{AtomId, Conjunction, Interval, Relation};
use nnprove_lp::{Minimax, safe};

use super::Shared;
use super::branch::losses;
use super::cuts::Cuts;

/// The most rounds of new cuts for one conjunction on one box.
const MOST_ROUNDS: usize = 5;

/// Another round is tried only if this many times the last one's gain would close the box.
const HOPE: f64 = 3.0;

/// The most branches of choices to try for one disjunct on one box.
const MOST_BRANCHES: usize = 2000;

/// The deepest that they may nest.
const MOST_DEPTH: usize = 200;

const NO_CUT: u32 = u32::MAX;

/// What is known about a disjunct that could not be refuted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Open {
    /// An estimate of the least margin in the box. A proof needs it above zero.
    pub bound: f64,
    /// The margin at [`Refuter::point`]. A witness needs it at most zero.
    pub margin: f64,
    /// How much of either is rounding.
    pub slack: f64,
    /// A lane of [`Refuter::bounds`] that lost more than that to relaxation, if any did.
    pub lane: Option<usize>,
}

pub(super) struct Refuter<'a> {
    shared: &'a Shared<'a>,
    pub bounds: LinearBounds<'a>,
    pub cuts: Cuts,
    /// The box, over the free inputs.
    pub region: Vec<Interval>,
    /// The most promising point of the disjunct last left open, over the free inputs.
    pub point: Vec<f64>,
    /// The cuts that refute the last disjunct or, if it is open, those that its solutions obey.
    pub used: Vec<usize>,
    node: TreeNode,
    /// By atom: its first cut on this box.
    first_cut: Vec<u32>,
    with_first_cut: Vec<AtomId>,
    /// The atoms that hold on the current path through the choices, and the choices left.
    atoms: Vec<AtomId>,
    choices: Vec<&'a [Conjunction]>,
    branches_left: usize,
    lp: Minimax,
    /// The cuts in the LP.
    rows: Vec<usize>,
    trial: Vec<f64>,
    multipliers: Vec<(usize, f64)>,
    weights: Vec<(AtomId, f64)>,
}

impl<'a> Refuter<'a> {
    pub fn new(shared: &'a Shared<'a>) -> Self {
        Self {
            shared,
            bounds: match shared.proof.is_recorded() {
                true => LinearBounds::new(shared.run.network),
                false => LinearBounds::without_proof(shared.run.network),
            },
            cuts: Cuts::default(),
            region: Vec::new(),
            point: Vec::new(),
            used: Vec::new(),
            node: 0,
            first_cut: vec![NO_CUT; shared.run.problem.formula().atoms.len()],
            with_first_cut: Vec::new(),
            atoms: Vec::new(),
            choices: Vec::new(),
            branches_left: 0,
            lp: Minimax::default(),
            rows: Vec::new(),
            trial: Vec::new(),
            multipliers: Vec::new(),
            weights: Vec::new(),
        }
    }

    /// Gives every atom of `disjuncts` its first cut on the box that `bounds` just propagated.
    pub fn enter(
        &mut self,
        node: TreeNode,
        region: &[Interval],
        disjuncts: impl Iterator<Item = &'a Conjunction>,
    ) {
        self.node = node;
        self.region.clear();
        self.region.extend(self.bounds.free_inputs().iter().map(|&input| region[input as usize]));
        self.cuts.reset(self.region.len());
        self.with_first_cut.drain(..).for_each(|atom| self.first_cut[atom.index()] = NO_CUT);
        for disjunct in disjuncts {
            disjunct.for_each_atom(&mut |atom| {
                if std::mem::replace(&mut self.first_cut[atom.index()], 0) == NO_CUT {
                    self.with_first_cut.push(atom);
                }
            });
        }
        for atoms in self.with_first_cut.chunks(LANES) {
            self.bounds.clear_lanes();
            for (lane, &atom) in atoms.iter().enumerate() {
                self.bounds
                    .load_lane(lane, [(1.0, self.shared.run.network.objective(atom))].into_iter());
            }
            self.bounds.substitute_lanes(atoms.len());
            for (lane, &atom) in atoms.iter().enumerate() {
                let cut = self.cuts.push_lane(&self.bounds, lane, &[(atom, 1.0)]);
                cut.inspect(|_| self.shared.proof.cut(node, &self.cuts, &self.bounds, None));
                self.first_cut[atom.index()] = cut.map_or(NO_CUT, |cut| cut as u32);
            }
        }
    }

    fn first_cut(&self, atom: AtomId) -> Option<usize> {
        Some(self.first_cut[atom.index()]).filter(|&cut| cut != NO_CUT).map(|cut| cut as usize)
    }

    /// An atom's first cut, if that alone is positive on the whole box.
    fn lone_refutation(&self, atoms: &[AtomId]) -> Option<usize> {
        let mut cuts = atoms.iter().filter_map(|&atom| self.first_cut(atom));
        cuts.find(|&cut| safe::minimum(self.cuts.function(cut), &self.region) > 0.0)
    }

    /// `None` if the disjunct is refuted.
    pub fn refute(&mut self, disjunct: &'a Conjunction) -> Option<Open> {
        self.used.clear();
        self.atoms.clear();
        self.choices.clear();
        self.branches_left = MOST_BRANCHES;
        self.refute_branch(disjunct, disjunct, 0)
    }

    fn refute_branch(
        &mut self,
        whole: &Conjunction,
        branch: &'a Conjunction,
        depth: usize,
    ) -> Option<Open> {
        if let Some(cut) = self.lone_refutation(&branch.atoms) {
            self.used.push(cut);
            return None;
        }
        let (atoms, choices) = (self.atoms.len(), self.choices.len());
        self.atoms.extend(&branch.atoms);
        self.choices.extend(branch.choices.iter().map(|choice| &choice[..]));
        let mut open = self.cut_down(whole);
        let obeyed = self.used.len();
        if open.is_some() && depth == 0 {
            self.used.extend(&self.rows);
        }
        let obeyed = obeyed..self.used.len();
        let affordable = !self.choices.is_empty()
            && depth < MOST_DEPTH
            && self.branches_left > 0
            && self.shared.run.budget.check().is_ok();
        if let Some(position) = open.filter(|_| affordable).and_then(|_| self.broken_choice()) {
            let choice = self.choices.remove(position);
            self.branches_left -= 1;
            open = choice.iter().find_map(|branch| self.refute_branch(whole, branch, depth + 1));
            self.choices.insert(position, choice);
            if open.is_some() && depth == 0 {
                // What was found under a branch does not bind the other branches.
                self.used.truncate(obeyed.end);
            }
        }
        self.atoms.truncate(atoms);
        self.choices.truncate(choices);
        open
    }

    /// The choice with the fewest live branches, among those that the cuts rule out at `point`.
    fn broken_choice(&self) -> Option<usize> {
        let value = |atom| {
            self.first_cut(atom).map_or(f64::NEG_INFINITY, |cut| self.cuts.value(cut, &self.point))
        };
        let broken = (0..self.choices.len()).filter(|&position| {
            self.choices[position].iter().all(|branch| branch.deciding_atom(&value).0 > 0.0)
        });
        broken.min_by_key(|&position| {
            self.choices[position]
                .iter()
                .filter(|b| self.lone_refutation(&b.atoms).is_none())
                .count()
        })
    }

    /// Alternates between the LP and new cuts on the current atoms. If they stay open, `rows` ends
    /// with the sum of the cuts.
    fn cut_down(&mut self, whole: &Conjunction) -> Option<Open> {
        self.start_lp();
        let mut open =
            Open { bound: f64::NEG_INFINITY, margin: f64::INFINITY, slack: 0.0, lane: None };
        let mut lanes = 0;
        for round in 0.. {
            let sum = self.solve_lp();
            let bound = sum.map_or(f64::NEG_INFINITY, |sum| {
                safe::minimum(self.cuts.function(sum), &self.region)
            });
            if bound > 0.0 {
                self.used.extend(sum);
                return None;
            }
            let gain = bound - open.bound;
            open.bound = open.bound.max(bound);
            let is_hopeless = bound + HOPE * gain <= 0.0 || gain.is_nan();
            if round > 0 && (is_hopeless || round >= MOST_ROUNDS) {
                self.rows.extend(sum);
                break;
            }
            self.bounds.evaluate(&self.trial);
            let value = |atom| self.bounds.value(self.shared.run.network.objective(atom));
            let margin = whole.deciding_atom(&value).0;
            if round == 0 || margin < open.margin {
                open.margin = margin;
                self.point.clone_from(&self.trial);
            }
            self.bounds.fit_lines();
            lanes = self.add_cuts(sum, bound);
        }
        // The slack of the model's floats is large, and tight, so less of a loss is worth splitting for.
        let worth = if self.shared.run.problem.is_float() { 0.05 } else { 4.0 };
        open.lane = (0..lanes).find(|&lane| {
            open.slack = open.slack.max(self.bounds.slack(lane));
            losses(&self.bounds, lane).sum::<f64>() > worth * open.slack
        });
        Some(open)
    }

    fn start_lp(&mut self) {
        let cuts =
            self.atoms.iter().map(|atom| self.first_cut[atom.index()]).filter(|&cut| cut != NO_CUT);
        self.lp.reset(&self.region, cuts.map(|cut| self.cuts.function(cut as usize)));
        self.rows.clear();
        for position in 0..self.atoms.len() {
            if let Some(cut) = self.first_cut(self.atoms[position]) {
                self.add_row(cut);
            }
        }
    }

    fn add_row(&mut self, cut: usize) {
        // Half of an equality can never be below zero by a margin, so it only has to hold.
        let is_soft = |atom| {
            self.shared.run.problem.formula().atom(atom).relation != Relation::HalfOfEquality
        };
        let softness: f64 = self.cuts.atoms(cut).iter().filter(|a| is_soft(a.0)).map(|a| a.1).sum();
        self.lp.add(self.cuts.function(cut), softness);
        self.rows.push(cut);
    }

    /// Sets `trial` to the LP's point, and returns the sum of the cuts that its multipliers give.
    fn solve_lp(&mut self) -> Option<usize> {
        self.lp.solve(&mut self.trial, &mut self.multipliers);
        self.multipliers.iter_mut().for_each(|part| part.0 = self.rows[part.0]);
        match self.multipliers[..] {
            [] => None,
            [(only, _)] => Some(only),
            _ => self.cuts.push_sum(&self.multipliers, &self.region).inspect(|_| {
                self.shared.proof.cut(self.node, &self.cuts, &self.bounds, Some(&self.multipliers));
            }),
        }
    }

    /// Bounds the LP's sum of atoms as one objective in lane 0, and beside it each atom that is
    /// above the LP's `height` at the point last evaluated. Returns the number of lanes.
    fn add_cuts(&mut self, sum: Option<usize>, height: f64) -> usize {
        let network = self.shared.run.network;
        self.weights.clear();
        self.weights.extend(sum.iter().flat_map(|&sum| self.cuts.atoms(sum)));
        let summed = self.weights.len();
        for &atom in &self.atoms {
            let is_the_sum = summed == 1 && self.weights[0].0 == atom;
            let has_room = self.weights.len() - summed < LANES - 1;
            if has_room && !is_the_sum && self.bounds.value(network.objective(atom)) > height {
                self.weights.push((atom, 1.0));
            }
        }
        let (sum, singles) = self.weights.split_at(summed);
        let count = 1 + singles.len();
        let lanes = [sum].into_iter().chain(singles.chunks(1)).enumerate();
        self.bounds.clear_lanes();
        for (lane, atoms) in lanes.clone() {
            self.bounds.load_lane(
                lane,
                atoms.iter().map(|&(atom, weight)| (weight, network.objective(atom))),
            );
        }
        self.bounds.substitute_lanes(count);
        let mut added = [None; LANES];
        for (lane, atoms) in lanes.filter(|(_, atoms)| !atoms.is_empty()) {
            added[lane] = self.cuts.push_lane(&self.bounds, lane, atoms);
            added[lane]
                .inspect(|_| self.shared.proof.cut(self.node, &self.cuts, &self.bounds, None));
        }
        added.into_iter().flatten().for_each(|cut| self.add_row(cut));
        count
    }
}
