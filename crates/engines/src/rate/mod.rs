//! The violation rate: the share of a region, or its probability, that meets the unsafe condition.
//!
//! Boxes are split where most mass is undecided. On each, linear bounds give every atom a
//! half-space where it surely holds and one where it surely fails, and the box is credited with the
//! exact mass that those cut off. Masses are rounded outwards and summed as integers.
//!
//! It accepts any problem without a grid whose free inputs are bounded. Whenever it stops, its
//! interval holds the true rate over the reals. `docs/rate.md` has the definitions.

mod assess;
mod cells;
mod condition;
mod cover;
mod density;
mod device;
mod estimate;
mod parcel;
mod piece;
mod planes;
mod proof;
mod record;
mod rounds;
mod search;
mod store;
mod volume;
mod walls;

use std::sync::{Arc, OnceLock};

use nnprove_bounds::{CornerBounds, IntervalBounds, Isa, Network, Plan, phases};
use nnprove_core::{
    Budget, Conjunction, ElementType, Formula, Interval, Law, Problem, Reason, Relation, Stop,
    Verdict,
};
use serde::{Deserialize, Serialize};

pub use self::assess::Heuristic;
pub(crate) use self::cells::Affine;
use self::cells::{Cell, Subject, Unweighed};
use self::condition::Truths;
use self::density::Density;
pub use self::density::support;
pub use self::estimate::{CONFIDENCE, Sample};
pub use self::parcel::{Parcel, Refined};
use self::piece::{FRESH, Layout, Piece, Tally, UNRECORDED};
pub use self::proof::{Certified, certify};
pub use self::rounds::Rounds;
pub use self::search::{Pause, Search};
pub use self::store::Allowance;
use crate::Engine;

/// How boxes are bounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Method {
    /// By linear bounds, with credit for what they cut off.
    #[default]
    Linear,
    /// By plain intervals, as in ProVe.
    Interval(Heuristic),
}

/// The choices of a user. An empty list stands for its default on every input.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// How boxes are bounded.
    pub method: Method,
    /// The distribution of each input.
    pub laws: Vec<Law>,
    /// For each input, the width up to which a side is not split.
    pub precision: Vec<f64>,
    /// For each input, the width that counts as 1 in a [`Heuristic`].
    pub ranges: Vec<f64>,
    /// Whether to keep the tree.
    pub records: bool,
    /// Whether to keep to what a proof expresses. The bounds must be linear, and the laws uniform.
    pub certifies: bool,
}

/// Why a region gets no rate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// These inputs lack a bound.
    Unbounded(Vec<usize>),
    /// This input's distribution has no mass in it.
    NoMass(usize),
    /// It has no point.
    Empty,
    /// Its constraints leave it no volume.
    NoVolume,
    /// The budget ran out before its boxes were sorted.
    Stopped(Stop),
}

impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

/// A problem, prepared for a [`Search`].
pub struct Question<'a> {
    problem: &'a Problem,
    settings: Settings,
    isa: Isa,
    network: Arc<Network>,
    plan: Plan,
    /// For each input, the size of its weights in the first layer.
    input_weights: Vec<f64>,
    densities: Vec<Density>,
    cells: Vec<Cell>,
    /// The number of boxes in the region, some of which need no cell.
    part_count: usize,
    /// Roughly, for each cell, the mass of all up to and with it.
    masses_up_to: Vec<f64>,
    /// At least the mass that rounding the cells outwards added.
    excess: f64,
    unweighed: Unweighed,
    layout: Layout,
    /// The first reason for which a box was given up.
    obstacle: OnceLock<Reason>,
}

impl<'a> Question<'a> {
    /// `region` is a formula over the inputs alone, in the problem's table of atoms.
    pub fn new(
        problem: &'a Problem,
        region: &Conjunction,
        mut settings: Settings,
        budget: &Budget,
    ) -> Result<Self, Refusal> {
        let (inputs, isa) = (problem.graph().input_count(), Isa::best());
        settings.laws.resize(inputs, Law::Uniform);
        settings.precision.resize(inputs, 0.0);
        settings.ranges.resize(inputs, 1.0);
        let densities: Vec<_> = settings.laws.iter().map(Density::new).collect();
        let (cells, part_count, unweighed) =
            cells::split(problem, region, &settings.laws, &densities, budget)?;
        if is_flat(problem, region, &cells, budget) {
            return Err(Refusal::NoVolume);
        }
        let network = Arc::new(Network::derive(problem, isa, settings.certifies));
        let mut plan = Plan::new(&network);
        plan.build(network.observed(), None);
        let mut neurons = 0;
        _ = IntervalBounds::new(&network).propagate(&cells[0].region, |_, _| neurons += 1);
        let most = |count: fn(&Cell) -> usize| cells.iter().map(count).max().unwrap_or(0);
        let layout = Layout {
            axes: most(|cell| cell.axes.len()),
            truths: Truths::words(most(|cell| cell.atoms.len())),
            phases: if settings.method == Method::Linear
                && (settings.certifies
                    || !cells.iter().all(|cell| CornerBounds::suits(&network, cell.axes.len())))
            {
                phases::words(neurons)
            } else {
                0
            },
        };
        let masses_up_to = cells.iter().scan(0.0, |total, cell| {
            *total += cell.mass.upper;
            Some(*total)
        });
        Ok(Self {
            problem,
            isa,
            plan,
            input_weights: if settings.method == Method::Linear {
                Vec::new()
            } else {
                network.input_weights()
            },
            network,
            densities,
            masses_up_to: masses_up_to.collect(),
            excess: cells.iter().map(|cell| cell.excess * cell.mass.upper).sum(),
            unweighed,
            settings,
            cells,
            part_count,
            layout,
            obstacle: OnceLock::new(),
        })
    }

    /// The least and the greatest number of free inputs that a box of the region has.
    pub fn free_inputs(&self) -> [usize; 2] {
        [&self.cells[self.cells.len() - 1], &self.cells[0]].map(|cell| cell.axes.len())
    }

    /// Its settings, with the defaults filled in.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// About the multiplications in one evaluation of the network.
    pub fn cost(&self) -> usize {
        self.network.cost()
    }

    /// Whether some side has a width below which it is not split.
    pub fn has_precision(&self) -> bool {
        self.settings.precision.iter().any(|&width| width > 0.0)
    }

    /// Why a box was given up, if one was.
    pub fn obstacle(&self) -> Option<&Reason> {
        self.obstacle.get()
    }

    /// A whole cell, of which nothing is known yet.
    fn whole(&self, number: usize) -> Piece {
        let (cell, any) = (&self.cells[number], Interval::new(0.0, 1.0));
        Piece {
            cell: number as u32,
            node: if self.settings.records { 0 } else { UNRECORDED },
            sides: cell.axes.iter().map(|&input| cell.region[input]).collect(),
            truths: Truths(vec![0; self.layout.truths]),
            phases: vec![0; self.layout.phases],
            tally: Tally::new(cell.mass, any, any),
            priority: (cell.mass.upper as f32).max(2.0 * store::LEAST_PRIORITY),
            axis: FRESH,
            ..Piece::default()
        }
    }

    /// What the boxes that are too light to be cells add to the totals.
    fn unweighed(&self) -> Tally {
        let any = Interval::new(0.0, 1.0);
        Tally::new(Interval::new(0.0, self.unweighed.mass), any, any)
    }

    /// Encloses the mass of a box of a cell. `visit` hears each input with its side and its mass.
    #[inline]
    fn mass(
        &self,
        cell: &Cell,
        sides: &[Interval],
        mut visit: impl FnMut(usize, Interval, Interval),
    ) -> Interval {
        let (mut lower, mut upper) = (cell.mass.lower, cell.mass.upper);
        for ((&input, &side), scale) in cell.axes.iter().zip(sides).zip(&cell.scales) {
            let own = self.densities[input].mass(side);
            visit(input, side, own);
            (lower, upper) =
                (lower * (own.lower * scale.lower), upper * (own.upper * scale.upper).min(1.0));
        }
        // An underflow in `upper` is less than the one unit that a tally adds.
        let rounding = (2 * sides.len() + 2) as f64 * f64::EPSILON;
        Interval::new(lower * (1.0 - rounding), upper * (1.0 + rounding) + f64::MIN_POSITIVE)
    }

    /// A guard meets a fixed input as the nearest `f32`, so a recorded proof covers that too.
    fn searched_region(&self, cell: &Cell) -> Vec<Interval> {
        let widen = |(side, [lower, upper]): (&Interval, &[_; 2])| match self.settings.records
            && lower == upper
        {
            true => {
                side.hull(Interval::point(ElementType::F32.round_exact(lower).clamp(-1e100, 1e100)))
            }
            false => *side,
        };
        cell.region.iter().zip(&cell.ends).map(widen).collect()
    }
}

/// Whether linear constraints leave the region no interior, which no splitting would show.
fn is_flat(problem: &Problem, region: &Conjunction, cells: &[Cell], budget: &Budget) -> bool {
    let mut formula = Formula { atoms: problem.formula().atoms.clone(), root: region.clone() };
    let mut has_constraint = false;
    // Cells that free different inputs have different interiors.
    if cells.iter().any(|cell| cell.axes != cells[0].axes) {
        return false;
    }
    for (id, subject) in cells.iter().flat_map(|cell| &cell.atoms) {
        let atom = &mut formula.atoms[id.index()];
        if matches!(subject, Subject::Inputs(_)) && atom.terms.len() > 1 {
            (atom.relation, has_constraint) = (Relation::Below, true);
        }
    }
    let quiet =
        Budget { progress: Arc::default(), device: Budget::default().device, ..budget.clone() };
    has_constraint
        && crate::Search::Auto.solve(&problem.with_formula(formula), &quiet, None).verdict
            == Verdict::Unsat
}
