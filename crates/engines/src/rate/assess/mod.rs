//! Bounds batches of boxes: what each adds to the totals, and where to split it next.

mod corners;
mod interval;
mod linear;

use nnprove_bounds::{CornerBounds, IntervalBounds, NeuronRange};
use nnprove_check::{Step, TreeNode};
use nnprove_core::{Activation, Budget, Interval, Op, Piece as Phase, Reason, Stop};

pub use self::interval::Heuristic;
use self::linear::Linear;
use super::cells::{Cell, Subject};
use super::condition::{Condition, Literal, Truths};
use super::cover::Cover;
use super::piece::{Piece, Tally, UNRECORDED};
use super::planes::{Planes, Reach};
use super::{Method, Question};
use crate::proof::Proof;

/// A box with this many strikes is not split again.
const MOST_STRIKES: u8 = 8;

/// A smaller undecided share of a box is all rounding.
const ROUNDING: f64 = 1e-11;

/// Bounds boxes on one core. Its vectors run across the neurons and the corners of a box.
pub(super) struct Processor<'a> {
    question: &'a Question<'a>,
    has_steps: bool,
    intervals: IntervalBounds<'a>,
    linear: Linear<'a>,
    corners: Option<CornerBounds<'a>>,
    /// The cell that the next two fields are about.
    cell: Option<u32>,
    /// The ranges of the neurons on the whole cell.
    base: Vec<NeuronRange>,
    /// All inputs of the current box.
    region: Vec<Interval>,
    planes: Planes,
    cover: Cover,
    /// The atoms that matter on the current box, and those of them that are about the network.
    open: Vec<usize>,
    asked: Vec<usize>,
    /// The latter, with their values at the centre.
    order: Vec<(f64, usize)>,
    row: Vec<f64>,
    /// For each axis, the undecided share of the box that is put down to it.
    blame: Vec<f64>,
    rng: fastrand::Rng,
    proving: Option<Proving<'a>>,
}

/// The proof of the current box.
struct Proving<'a> {
    proof: &'a Proof<'a>,
    node: TreeNode,
    /// The planes that cut it, which count only if it is a leaf.
    sides: Vec<Step>,
}

impl<'a> Processor<'a> {
    pub fn new(question: &'a Question<'a>, seed: u64) -> Self {
        let atoms = question.cells.iter().map(|cell| cell.atoms.len()).max().unwrap_or(0);
        let (base, region, open, asked, row, blame) = Default::default();
        let has_steps = question.problem.real_graph().nodes().iter().any(|node| {
            use Activation::{Floor, Jump, Round};
            node.varies && matches!(node.op, Op::Activation(Jump(_) | Floor | Round(_)))
        });
        Self {
            question,
            has_steps,
            intervals: IntervalBounds::new(&question.network),
            linear: Linear::new(&question.network),
            corners: None,
            order: Vec::new(),
            cell: None,
            base,
            region,
            planes: Planes::new(question.isa, atoms),
            cover: Cover::new(question.isa),
            open,
            asked,
            row,
            blame,
            rng: fastrand::Rng::with_seed(seed),
            proving: None,
        }
    }

    /// One that keeps to what a proof expresses: linear bounds, and shares of single planes.
    pub fn proving(question: &'a Question<'a>, proof: &'a Proof<'a>) -> Self {
        let mut own = Self::new(question, 0);
        (own.has_steps, own.planes.is_checked) = (false, true);
        Self { proving: Some(Proving { proof, node: 0, sides: Vec::new() }), ..own }
    }

    /// Assesses one node of a proof, and records what its children inherit. Returns its other steps.
    pub fn assess_at(
        &mut self,
        node: TreeNode,
        piece: &mut Piece,
        budget: &Budget,
    ) -> Result<Vec<Step>, Stop> {
        self.proving.iter_mut().for_each(|own| own.node = node);
        self.assess_one(piece, budget)?;
        Ok(self.proving.as_mut().map(|own| std::mem::take(&mut own.sides)).unwrap_or_default())
    }

    /// The number of boxes that it likes to get at once.
    pub fn batch_size(&self) -> usize {
        (1_000_000 / (self.question.network.cost() + 1)).clamp(2, 32)
    }

    /// Takes pieces with their cell, node, sides, truths, phases and strikes. It adds what it learns
    /// to the last three, and sets all other fields. After a stop they mean nothing.
    pub fn assess(&mut self, pieces: &mut [Piece], budget: &Budget) -> Result<(), Stop> {
        pieces.iter_mut().try_for_each(|piece| self.assess_one(piece, budget))
    }

    fn assess_one(&mut self, piece: &mut Piece, budget: &Budget) -> Result<(), Stop> {
        let cell = &self.question.cells[piece.cell as usize];
        let mass = self.enter(cell, piece);
        let is_linear = self.question.settings.method == Method::Linear;
        cell.list_open(&piece.truths, &mut self.open);
        for position in 0..self.open.len() {
            if let Subject::Inputs(left) = &cell.atoms[self.open[position]].1 {
                self.add_affine(self.open[position], left, &mut piece.truths, is_linear);
            }
        }
        cell.list_open(&piece.truths, &mut self.open);
        let is_about_network = |atom: &&usize| matches!(cell.atoms[**atom].1, Subject::Network);
        self.asked.clear();
        self.asked.extend(self.open.iter().filter(is_about_network));
        if !self.asked.is_empty() && is_linear && self.proving.is_none() {
            self.bound_at_corners(cell, piece);
        }
        if !self.asked.is_empty() && (!is_linear || !self.bound_linearly(cell, piece, budget)?) {
            self.bound_by_intervals(cell, piece);
        }
        if self.has_steps {
            self.decide_on_steps(cell, piece);
        }

        let [violating, safe] = self.shares(cell, piece);
        piece.tally = Tally::new(mass, violating, safe);
        let undecided = violating.width().max(safe.width());
        let split = match self.question.settings.method {
            _ if undecided < ROUNDING || piece.strikes >= MOST_STRIKES => None,
            Method::Linear => self.most_blamed(cell, piece, undecided),
            Method::Interval(heuristic) => self.by_heuristic(cell, piece, heuristic),
        };
        (piece.axis, piece.cut) = split.map_or((0, 0.0), |(axis, cut)| (axis as u32, cut));
        piece.priority = split.map_or(0.0, |_| (undecided * mass.upper) as f32);
        Ok(())
    }

    /// Makes a piece the current box. Returns its mass.
    fn enter(&mut self, cell: &Cell, piece: &Piece) -> Interval {
        if self.cell.replace(piece.cell) != Some(piece.cell) {
            self.region = self.question.searched_region(cell);
            self.base.clear();
            // A function that may leave its domain is met again on each box.
            _ = self.intervals.propagate(&self.region, |found, phase| {
                self.base.extend((phase != Phase::Zero).then_some(found));
            });
        }
        self.planes.clear();
        self.planes.sides.clone_from(&piece.sides);
        self.planes.bends.clear();
        self.blame.clear();
        self.blame.resize(piece.sides.len(), 0.0);
        self.question.mass(cell, &piece.sides, |input, side, mass| {
            self.region[input] = side;
            self.planes.bends.push(self.question.densities[input].bend(side, mass));
        })
    }

    /// Adds both planes of an atom whose left side, over the axes, is enclosed by `left`.
    fn add_affine(&mut self, atom: usize, left: &[Interval], truths: &mut Truths, may_cut: bool) {
        let terms = left[1..].iter().zip(&self.planes.sides);
        let doubt = terms.map(|(factor, side)| factor.width() * side.magnitude()).sum::<f64>();
        let doubt = 2.0 * (doubt + left[0].width()) + f64::EPSILON * left[0].magnitude();
        for (value, sign) in [(false, 1.0), (true, -1.0)] {
            self.row.clear();
            self.row.extend(left.iter().map(|entry| sign * entry.lower));
            self.row[0] = (self.row[0] - doubt).next_down();
            if self.planes.add(Literal::new(atom, value), &self.row, may_cut) == Reach::Everywhere {
                truths.set(Literal::new(atom, value));
            }
        }
    }

    /// Encloses the violating and the safe share of the current box.
    fn shares(&mut self, cell: &Cell, piece: &mut Piece) -> [Interval; 2] {
        let (Self { cover, planes, .. }, truths) = (&mut *self, &piece.truths);
        let rest = |share: f64| if share == 1.0 { 0.0 } else { (1.0 - share).next_up().min(1.0) };
        let mut sure = [0.0; 2];
        for value in [false, true] {
            sure[usize::from(value)] =
                cover.share(true, &[(&cell.violates, value)], truths, planes);
            piece.planes[usize::from(value)] =
                (piece.node != UNRECORDED).then(|| cover.largest(planes)).flatten();
        }
        // Beyond the region's constraints nothing violates, but a guard must not call that safe.
        if piece.planes[0].is_some() && cell.within != Condition::constant(true) {
            cover.share(true, &[(&cell.within, true), (&cell.violates, false)], truths, planes);
            piece.planes[0] = cover.largest(planes);
        }
        let outside = match cell.inside.decide(&|literal| truths.of(literal), &mut Vec::new()) {
            Some(true) => {
                return [
                    Interval::new(sure[1], rest(sure[0])),
                    Interval::new(sure[0], rest(sure[1])),
                ];
            }
            Some(false) => return [Interval::ZERO; 2],
            None => cover.share(true, &[(&cell.inside, false)], truths, planes),
        };
        let inside: (&Condition, bool) = (&cell.inside, true);
        let both = [false, true]
            .map(|value| cover.share(true, &[inside, (&cell.violates, value)], truths, planes));
        [1, 0].map(|own| {
            let left_over = (rest(outside) - both[1 - own]).next_up();
            Interval::new(both[own], left_over.min(rest(sure[1 - own])))
        })
    }

    /// The axes whose side may be split, with the place.
    fn cuts<'s>(
        &'s self,
        cell: &'s Cell,
        piece: &'s Piece,
    ) -> impl Iterator<Item = (usize, f64)> + 's {
        let sides = cell.axes.iter().zip(&piece.sides).enumerate();
        sides.filter_map(|(axis, (&input, &side))| {
            let cut = self.question.densities[input].cut(side);
            self.may_cut(input, side, cut).then_some((axis, cut))
        })
    }

    fn may_cut(&self, input: usize, side: Interval, cut: f64) -> bool {
        side.lower < cut
            && cut < side.upper
            && side.width() > self.question.settings.precision[input]
    }

    /// Counts an obstacle against a piece, and remembers it if that was the last try.
    fn strike(&self, piece: &mut Piece, reason: impl FnOnce() -> Reason) {
        piece.strikes = MOST_STRIKES.min(piece.strikes + 1);
        if piece.strikes >= MOST_STRIKES {
            self.question.obstacle.get_or_init(reason);
        }
    }
}
