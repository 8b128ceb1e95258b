//! Linear bounds give each atom its two planes, and tell which side keeps those apart.

use nnprove_bounds::{Failure, LANES, LinearBounds, Network, NeuronRange, phases};
use nnprove_check::Step;
use nnprove_core::{Budget, Interval, Reason, Stop};

use super::{Cell, Literal, Piece, Processor, Proving, Reach, Subject};
use crate::exact;

/// An atom whose planes stay within this many times their rounding of zero may be a tie.
const NOISE: f64 = 64.0;

/// Axes that move a neuron by less than this share of its range get little of its charge. Earlier
/// neurons move it then, and splitting those axes would go on for ever.
const LEAST_MOVE: f64 = 0.05;

pub(super) struct Linear<'a> {
    bounds: LinearBounds<'a>,
    ranges: Vec<NeuronRange>,
    cut: Vec<f64>,
    /// For each relaxed neuron, the undecided share of the box that is put down to it.
    charges: Vec<f64>,
    /// The share that all neurons together are charged.
    charged: f64,
}

impl<'a> Linear<'a> {
    pub fn new(network: &'a Network) -> Self {
        let (ranges, cut, charges) = Default::default();
        Self { bounds: LinearBounds::new(network), ranges, cut, charges, charged: 0.0 }
    }

    /// Sets `row` to a lane's lower bound over the axes of a cell.
    fn plane(&mut self, lane: usize, cell: &Cell, region: &[Interval], row: &mut Vec<f64>) -> bool {
        row.clear();
        if !self.bounds.append_cut(lane, row) {
            return false;
        }
        let columns = self.bounds.free_inputs();
        if !columns.iter().map(|&input| input as usize).eq(cell.axes.iter().copied()) {
            std::mem::swap(row, &mut self.cut);
            row.clear();
            row.resize(cell.axes.len() + 1, 0.0);
            let mut constant = Interval::point(self.cut[0]);
            for (&input, &factor) in columns.iter().zip(&self.cut[1..]) {
                match cell.axes.binary_search(&(input as usize)) {
                    Ok(axis) => row[axis + 1] = factor,
                    Err(_) => {
                        constant = constant + region[input as usize] * Interval::point(factor)
                    }
                }
            }
            row[0] = constant.lower;
        }
        true
    }

    /// Shares out what an atom leaves undecided, by what each neuron cost its two lanes.
    fn charge(&mut self, lane: usize, undecided: f64) {
        let Self { bounds, charges, .. } = self;
        let losses = || {
            let factors = bounds.sensitivities(lane).zip(bounds.sensitivities(lane + 1));
            bounds
                .relaxed()
                .iter()
                .zip(factors)
                .map(|(neuron, (a, b))| (a.abs() + b.abs()) * neuron.gap)
        };
        let factor = undecided / (losses().sum::<f64>() + f64::MIN_POSITIVE);
        charges.iter_mut().zip(losses()).for_each(|(charge, loss)| *charge += factor * loss);
        self.charged += undecided;
    }
}

impl Processor<'_> {
    /// Adds the planes of the atoms in `asked`. False if the box cannot be bounded this way.
    pub(super) fn bound_linearly(
        &mut self,
        cell: &Cell,
        piece: &mut Piece,
        budget: &Budget,
    ) -> Result<bool, Stop> {
        let Linear { bounds, ranges, charges, charged, .. } = &mut self.linear;
        phases::unpack(&self.base, &piece.phases, ranges);
        let (mut tightened, proving) =
            (Vec::new(), self.proving.as_ref().filter(|own| own.proof.is_recorded()));
        let mut observer = |found| tightened.push(found);
        let result =
            bounds.propagate(&self.region, ranges, budget, proving.map(|_| &mut observer as _));
        if let Some(Proving { proof, node, .. }) = proving {
            proof.record(*node, || proof.relax(&tightened, bounds, result.is_ok()));
        }
        phases::pack(&self.base, ranges, &mut piece.phases);
        match result {
            Err(Failure::Stopped(stop @ (Stop::Deadline | Stop::Cancelled))) => return Err(stop),
            Err(_) => return Ok(false),
            Ok(()) => {}
        }
        charges.clear();
        charges.resize(bounds.relaxed().len(), 0.0);
        *charged = 0.0;
        let asked = std::mem::take(&mut self.asked);
        for atoms in asked.chunks(LANES / 2) {
            let bounds = &mut self.linear.bounds;
            bounds.clear_lanes();
            for (lane, &atom) in (0..).step_by(2).zip(atoms) {
                let objective = self.question.network.objective(cell.atoms[atom].0);
                bounds.load_lane(lane, [(1.0, objective)].into_iter());
                bounds.load_lane(lane + 1, [(-1.0, objective)].into_iter());
            }
            bounds.substitute_lanes(2 * atoms.len());
            for (lane, &atom) in (0..).step_by(2).zip(atoms) {
                self.add_lanes(cell, piece, atom, lane, budget);
            }
        }
        self.asked = asked;
        self.pass_charges_to_axes(cell);
        Ok(true)
    }

    /// Takes an atom's planes from two lanes: a lower bound of its left side, and one of the negation.
    fn add_lanes(
        &mut self,
        cell: &Cell,
        piece: &mut Piece,
        atom: usize,
        lane: usize,
        budget: &Budget,
    ) {
        let mut undecided = 1.0;
        for value in [false, true] {
            if self.linear.plane(lane + usize::from(value), cell, &self.region, &mut self.row) {
                let reach = self.planes.add(Literal::new(atom, value), &self.row, true);
                self.record_side(cell, Literal::new(atom, value), reach);
                match reach {
                    Reach::Everywhere => return piece.truths.set(Literal::new(atom, value)),
                    Reach::Share(share) => undecided -= share,
                }
            }
        }
        match undecided > 0.5 && self.is_noise(cell, lane) && self.is_noise(cell, lane + 1) {
            true => self.settle_tie(cell, piece, atom, budget),
            false => self.linear.charge(lane, undecided),
        }
    }

    /// Takes the plane in `row` into the proof, if there is one.
    fn record_side(&mut self, cell: &Cell, literal: Literal, reach: Reach) {
        let Some(Proving { proof, node, sides }) = &mut self.proving else { return };
        let step = || {
            let terms = cell.axes.iter().copied().zip(self.row[1..].iter().copied()).collect();
            let claim = nnprove_check::Linear { constant: self.row[0], terms };
            Step::Side { atom: cell.atoms[literal.atom()].0, holds: literal.value(), claim }
        };
        match reach {
            Reach::Everywhere => proof.record(*node, step),
            Reach::Share(share) => sides.extend((share > 0.0 && proof.is_recorded()).then(step)),
        }
    }

    /// Whether a lane's lower bound is nowhere below zero by much more than its rounding.
    fn is_noise(&mut self, cell: &Cell, lane: usize) -> bool {
        if !self.linear.plane(lane, cell, &self.region, &mut self.row) {
            return false;
        }
        let terms = self.row[1..].iter().zip(&self.planes.sides);
        let least =
            terms.fold(self.row[0], |sum, (k, side)| sum + (k * side.lower).min(k * side.upper));
        -least <= NOISE * self.linear.bounds.slack(lane) + f64::MIN_POSITIVE
    }

    /// No splitting removes rounding, so the left side is worked out exactly.
    fn settle_tie(&mut self, cell: &Cell, piece: &mut Piece, atom: usize, budget: &Budget) {
        let tie = || Reason::Tie(self.region.iter().map(|side| side.middle()).collect());
        if self.proving.is_some() {
            return self.strike(piece, tie);
        }
        let (problem, id) = (self.question.problem, cell.atoms[atom].0);
        let mut ends = cell.ends.clone();
        for (input, ends) in ends.iter_mut().enumerate() {
            if self.question.settings.records || cell.axes.binary_search(&input).is_ok() {
                let Interval { lower, upper } = self.region[input];
                *ends = [lower, upper]
                    .map(|end| nnprove_core::exact::from_float(end).unwrap_or_default());
            }
        }
        let mut known = exact::decide_by_intervals(problem, &self.region, id);
        if known.is_none()
            && let Some(left) = exact::affine_left_side(problem, &ends, id, budget)
        {
            known = left.decide(&ends, problem.formula().atom(id).relation.is_strict());
            let is_on_axes = |term: &(usize, _)| cell.axes.binary_search(&term.0).is_ok();
            if known.is_none() && left.terms.iter().all(is_on_axes) {
                return self.add_affine(
                    atom,
                    &left.on_axes(&ends, &cell.axes),
                    &mut piece.truths,
                    true,
                );
            }
        }
        match known {
            Some(value) => piece.truths.set(Literal::new(atom, value)),
            None => self.strike(piece, tie),
        }
    }

    /// A neuron's charge goes to the axes that move it, or else to the neurons before it.
    fn pass_charges_to_axes(&mut self, cell: &Cell) {
        let Linear { bounds, charges, charged, cut, .. } = &mut self.linear;
        let columns = bounds.free_inputs();
        self.row.clear();
        self.row.extend(columns.iter().map(|&input| self.region[input as usize].width()));
        cut.clear();
        cut.resize(columns.len(), 0.0);
        // What each earlier neuron gets of the charges that the axes did not take.
        let mut passed = 0.0;
        for (neuron, &own) in charges.iter().enumerate().rev() {
            let charge = own + passed;
            if charge <= 0.0 {
                continue;
            }
            let moves = bounds
                .influence(neuron)
                .iter()
                .zip(&self.row)
                .map(|(slope, width)| (slope * width).powi(2));
            let floor = (LEAST_MOVE * bounds.relaxed()[neuron].range.width()).powi(2);
            let factor = charge / (moves.clone().sum::<f64>() + floor + f64::MIN_POSITIVE);
            passed += factor * floor / neuron.max(1) as f64;
            cut.iter_mut().zip(moves).for_each(|(sum, moved)| *sum += factor * moved);
        }
        let factor = *charged / (cut.iter().sum::<f64>() + f64::MIN_POSITIVE);
        for (&input, sum) in columns.iter().zip(&*cut) {
            if let Ok(axis) = cell.axes.binary_search(&(input as usize)) {
                self.blame[axis] += factor * sum;
            }
        }
    }

    /// The split that promises most, for a box of which this share is `undecided`.
    pub(super) fn most_blamed(
        &mut self,
        cell: &Cell,
        piece: &Piece,
        undecided: f64,
    ) -> Option<(usize, f64)> {
        cell.list_open(&piece.truths, &mut self.open);
        if let Some(wall) = self.wall(cell, piece) {
            return Some(wall);
        }
        // What the neurons do not explain comes from planes that cross. A bend adds to either.
        let unexplained = (undecided - self.blame.iter().sum::<f64>()).max(0.0) + 1e-3 * undecided;
        let literals =
            self.open.iter().flat_map(|&atom| [false, true].map(|value| Literal::new(atom, value)));
        for plane in literals.filter_map(|literal| self.planes.find(literal).next()) {
            let steps = &self.planes.unit(plane)[1..];
            let total: f64 = steps.iter().map(|step| step.abs()).sum();
            for ((blame, step), bend) in self.blame.iter_mut().zip(steps).zip(&self.planes.bends) {
                *blame += step.abs() / total
                    * (unexplained / (2 * self.open.len()) as f64 + 2.0 * bend.width());
            }
        }
        let key = |axis: usize| {
            let share = piece.sides[axis].width() / cell.region[cell.axes[axis]].width();
            self.blame[axis] + undecided * (1e-6 * share + 0.1 * self.planes.bends[axis].width())
        };
        self.cuts(cell, piece).reduce(|a, b| if key(b.0) > key(a.0) { b } else { a })
    }

    /// A bound on one input that crosses the box. A split along it decides that atom for good.
    fn wall(&self, cell: &Cell, piece: &Piece) -> Option<(usize, f64)> {
        self.open.iter().find_map(|&atom| {
            let Subject::Inputs(left) = &cell.atoms[atom].1 else { return None };
            let mut axes = (0..cell.axes.len()).filter(|axis| left[axis + 1] != Interval::ZERO);
            let axis = axes.next().filter(|_| axes.next().is_none())?;
            let (cut, side) = (-left[0].middle() / left[axis + 1].middle(), piece.sides[axis]);
            let is_clear = (cut - side.lower).min(side.upper - cut) > 1e-9 * side.width();
            (is_clear && self.may_cut(cell.axes[axis], side, cut)).then_some((axis, cut))
        })
    }
}
