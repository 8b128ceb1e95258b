//! Sorts a region into cells: boxes, each with a condition for being inside and one for violating.
//!
//! Boxes may overlap. A point belongs to the first cell that holds it, and cells that free more
//! inputs come first. A cell's mass is the product of the masses of its free sides.

use std::collections::HashMap;

use nnprove_core::{
    Atom, AtomId, Budget, Case, Conjunction, Interval, Law, Problem, Rational, Stop, cases, exact,
};

use super::Refusal;
use super::condition::{Condition, Literal, Truths};
use super::density::{Density, support};
use super::walls::Wall;

/// The share of a side with less mass cannot be worked out.
const LEAST_MASS: f64 = 1e-250;

/// A linear function of the inputs.
#[derive(Clone, Debug)]
pub(crate) struct Affine {
    pub constant: Rational,
    pub terms: Vec<(usize, Rational)>,
}

#[derive(Debug)]
pub(super) enum Subject {
    Network,
    /// The left side, over the cell's axes: a constant, then a coefficient for each.
    Inputs(Vec<Interval>),
}

#[derive(Debug)]
pub(super) struct Cell {
    /// Its position among the boxes of the region.
    pub part: usize,
    /// The exact box.
    pub ends: Vec<[Rational; 2]>,
    /// The same, rounded outwards.
    pub region: Vec<Interval>,
    /// The inputs that are not fixed.
    pub axes: Vec<usize>,
    pub atoms: Vec<(AtomId, Subject)>,
    /// Holds at the points of the box that meet its own constraints.
    pub within: Condition,
    /// Holds at those of them that no earlier cell has.
    pub inside: Condition,
    /// The unsafe condition, anywhere in the box.
    pub violates: Condition,
    /// The mass of `region`, in a unit that makes that of all cells at most 1.
    pub mass: Interval,
    /// For each axis, the reciprocal of the mass of its side.
    pub scales: Vec<Interval>,
    /// At least the share of its mass that rounding outwards added.
    pub excess: f64,
}

impl Cell {
    /// Lists, in order, the atoms that still matter.
    pub fn list_open(&self, truths: &Truths, open: &mut Vec<usize>) {
        open.clear();
        let known = |literal| truths.of(literal);
        if self.inside.decide(&known, open) != Some(false) {
            self.violates.decide(&known, open);
        }
        open.sort_unstable();
        open.dedup();
    }
}

/// The boxes that are too light to be cells. They stay undecided.
#[derive(Debug)]
pub(super) struct Unweighed {
    pub regions: Vec<Vec<Interval>>,
    /// At least their mass, which may be as much as the cells have.
    pub mass: f64,
}

/// The cells of `region`, a formula over the inputs in the problem's table of atoms, the number of
/// its boxes, and those that were too light to keep.
pub(super) fn split(
    problem: &Problem,
    region: &Conjunction,
    laws: &[Law],
    densities: &[Density],
    budget: &Budget,
) -> Result<(Vec<Cell>, usize, Unweighed), Refusal> {
    let graph = problem.graph();
    let formula =
        nnprove_core::Formula { atoms: problem.formula().atoms.clone(), root: region.clone() };
    let types: Vec<_> = graph.input_types().collect();
    let mut boxes = Vec::new();
    let (mut massless, parts) = (None, cases::split(&formula, &types, |v| graph.input_position(v)));
    // Work on one box is quick, and even a run with no time left draws a sample from it.
    let check = || if parts.len() > 1 { budget.check() } else { Ok(()) };
    for case in &parts {
        check()?;
        match exact_box(problem, case, laws) {
            Ok(ends) => boxes.push((ends, case)),
            Err(Refusal::NoMass(input)) => massless = Some(input),
            Err(other) => return Err(other),
        }
    }
    boxes.sort_by_key(|(ends, _)| ends.iter().filter(|[lower, upper]| lower == upper).count());

    let regions = boxes.iter().map(|pair| &pair.1.region[..]);
    let all: Vec<_> = regions.chain(problem.cases().iter().map(|case| &case.region[..])).collect();
    let mut cells = Vec::new();
    let walls: Vec<_> = formula.atoms.iter().map(|atom| Wall::of(problem, atom)).collect();
    for (position, neighbours) in overlaps(&all, boxes.len(), check)?.iter().enumerate() {
        check()?;
        let mut maker = Maker::new(problem, &walls, std::mem::take(&mut boxes[position].0));
        let neighbours = neighbours.iter().map(|&other| other as usize);
        let earlier = neighbours.clone().filter(|&other| other < position);
        let mut inside: Vec<_> =
            earlier.map(|other| maker.case(boxes[other].1).negated()).collect();
        let within = maker.case(boxes[position].1);
        inside.push(within.clone());
        let unsafe_cases = neighbours.filter_map(|other| other.checked_sub(boxes.len()));
        let violates =
            Condition::join(false, unsafe_cases.map(|case| maker.case(&problem.cases()[case])));
        let inside = Condition::join(true, inside);
        if inside != Condition::constant(false) {
            cells.push(maker.finish(position, within, inside, violates));
        }
    }
    let (light, unweighed) = weigh(&mut cells, densities);
    match cells.is_empty() {
        true => Err(light.or(massless).map_or(Refusal::Empty, Refusal::NoMass)),
        false => Ok((cells, boxes.len(), unweighed)),
    }
}

/// The box of a case, cut to the support of each free input's law.
fn exact_box(problem: &Problem, case: &Case, laws: &[Law]) -> Result<Vec<[Rational; 2]>, Refusal> {
    let rounded = |side: &Interval| [side.lower, side.upper].map(exact::from_float);
    let mut ends: Vec<_> = case.region.iter().map(rounded).collect();
    let narrow = |end: &mut Option<Rational>, side: usize, value: &Rational| {
        if end.as_ref().is_none_or(|end| (value < end) == (side == 1)) {
            *end = Some(value.clone());
        }
    };
    problem.narrow_to_bounds(case, &mut ends);
    for (input, (ends, law)) in ends.iter_mut().zip(laws).enumerate() {
        if ends[0].is_none() || ends[0] != ends[1] {
            for (side, limit) in support(law).into_iter().enumerate() {
                limit.inspect(|limit| narrow(&mut ends[side], side, limit));
            }
            if matches!(&*ends, [Some(lower), Some(upper)] if lower >= upper) {
                return Err(Refusal::NoMass(input));
            }
        }
    }
    let is_bounded =
        |end: &Option<Rational>| end.as_ref().is_some_and(|end| exact::nearest(end).abs() < 1e100);
    let unbounded: Vec<_> =
        (0..ends.len()).filter(|&input| !ends[input].iter().all(is_bounded)).collect();
    match unbounded.is_empty() {
        true => Ok(ends.into_iter().map(|ends| ends.map(Option::unwrap_or_default)).collect()),
        false => Err(Refusal::Unbounded(unbounded)),
    }
}

/// For each of the first `count` boxes, those that it touches, in order: the earlier ones, and those
/// beyond `count`. It sweeps the input that best parts them.
fn overlaps(
    boxes: &[&[Interval]],
    count: usize,
    check: impl Fn() -> Result<(), Stop>,
) -> Result<Vec<Vec<u32>>, Stop> {
    let distinct = |input: &usize| {
        let mut ends: Vec<_> = boxes.iter().map(|sides| sides[*input].lower.to_bits()).collect();
        ends.sort_unstable();
        ends.dedup();
        ends.len()
    };
    let input = (0..boxes.first().map_or(0, |sides| sides.len())).max_by_key(distinct).unwrap_or(0);
    let mut order: Vec<_> = (0..boxes.len()).collect();
    order.sort_by(|&a, &b| boxes[a][input].lower.total_cmp(&boxes[b][input].lower));
    let mut found = vec![Vec::new(); count];
    for (rank, &a) in order.iter().enumerate() {
        check()?;
        let is_near = |&&b: &&usize| boxes[b][input].lower <= boxes[a][input].upper;
        for &b in order[rank + 1..].iter().take_while(is_near) {
            let (own, other) =
                if a.max(b) < count { (a.max(b), a.min(b)) } else { (a.min(b), a.max(b)) };
            let mut sides = boxes[a].iter().zip(boxes[b]);
            if own < count && sides.all(|(a, b)| a.lower <= b.upper && b.lower <= a.upper) {
                found[own].push(other as u32);
            }
        }
    }
    found.iter_mut().for_each(|others| others.sort_unstable());
    Ok(found)
}

/// Sets the masses, and takes out the cells with a side of nearly none. Returns such a side's input.
fn weigh(cells: &mut Vec<Cell>, densities: &[Density]) -> (Option<usize>, Unweighed) {
    let (mut exponents, mut light, mut regions) = (Vec::new(), None, Vec::new());
    cells.retain_mut(|cell| {
        // A product of many sides would leave the range of floats.
        let mut exponent = 0;
        for &input in &cell.axes {
            let (side, density) = (cell.region[input], &densities[input]);
            let mut mass = density.mass(side);
            if mass.lower < LEAST_MASS {
                light = Some(input);
                if mass.upper == 0.0 {
                    regions.push(std::mem::take(&mut cell.region));
                    return false;
                }
                mass = Interval::point(mass.upper.clamp(1e-300, 1e300));
            } else {
                cell.scales.push(Interval::point(1.0) / mass);
            }
            let rims = cell.ends[input]
                .iter()
                .map(Interval::enclosing)
                .filter(|rim| rim.lower < rim.upper);
            cell.excess += rims.map(|rim| 2.0 * density.mass(rim).upper / mass.lower).sum::<f64>();
            let own = libm::ilogb((cell.mass * mass).upper);
            cell.mass = cell.mass * mass * Interval::point(libm::scalbn(1.0, -own));
            exponent += own;
        }
        exponents.push(exponent);
        true
    });
    let unit = exponents.iter().max().map_or(0, |largest| largest + 2 + cells.len().ilog2() as i32);
    for (cell, exponent) in cells.iter_mut().zip(exponents) {
        let factor = libm::scalbn(1.0, (exponent - unit).max(-900));
        cell.mass =
            cell.mass * Interval::new(if exponent - unit < -900 { 0.0 } else { factor }, factor);
    }
    let mut mass = Interval::ZERO;
    for cell in cells.extract_if(.., |cell| cell.scales.len() < cell.axes.len()) {
        mass = mass + cell.mass;
        regions.push(cell.region);
    }
    (light, Unweighed { regions, mass: mass.upper })
}

/// Translates formulas for one box. Atoms that the box decides become constants.
struct Maker<'a> {
    problem: &'a Problem,
    /// By atom.
    walls: &'a [Option<Wall>],
    ends: Vec<[Rational; 2]>,
    enclosures: Vec<[Interval; 2]>,
    axes: Vec<usize>,
    atoms: Vec<(AtomId, Subject)>,
    known: HashMap<AtomId, Condition>,
}

impl<'a> Maker<'a> {
    fn new(problem: &'a Problem, walls: &'a [Option<Wall>], ends: Vec<[Rational; 2]>) -> Self {
        let axes = (0..ends.len()).filter(|&input| ends[input][0] != ends[input][1]).collect();
        let enclosures = ends.iter().map(|ends| ends.each_ref().map(Interval::enclosing)).collect();
        Self { problem, walls, ends, enclosures, axes, atoms: Vec::new(), known: HashMap::new() }
    }

    fn case(&mut self, case: &Case) -> Condition {
        let walls = Condition::join(true, case.bounds.iter().map(|&id| self.atom(id)));
        if walls == Condition::constant(false) {
            return walls;
        }
        let rest = Condition::join(
            false,
            case.disjuncts.iter().map(|disjunct| self.conjunction(disjunct)),
        );
        Condition::join(true, [walls, rest])
    }

    fn conjunction(&mut self, conjunction: &Conjunction) -> Condition {
        let mut parts: Vec<_> = conjunction.atoms.iter().map(|&id| self.atom(id)).collect();
        for choice in &conjunction.choices {
            parts
                .push(Condition::join(false, choice.iter().map(|branch| self.conjunction(branch))));
        }
        Condition::join(true, parts)
    }

    fn atom(&mut self, id: AtomId) -> Condition {
        if let Some(wall) = &self.walls[id.index()] {
            let (ends, near) = (&self.ends[wall.input], self.enclosures[wall.input]);
            let holds = wall.admits(&ends[0], near[0]);
            if holds == wall.admits(&ends[1], near[1]) {
                return Condition::constant(holds);
            }
        }
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let atom = self.problem.formula().atom(id);
        let subject = match self.left_side(atom) {
            None => Subject::Network,
            Some(affine) => match affine.decide(&self.ends, atom.relation.is_strict()) {
                Some(value) => return Condition::constant(value),
                None => Subject::Inputs(affine.on_axes(&self.ends, &self.axes)),
            },
        };
        let literal = Condition::Literal(Literal::new(self.atoms.len(), true));
        self.atoms.push((id, subject));
        self.known.entry(id).or_insert(literal).clone()
    }

    fn left_side(&self, atom: &Atom) -> Option<Affine> {
        let term = |(variable, factor): &(_, Rational)| {
            Some((self.problem.graph().input_position(*variable)?, factor.clone()))
        };
        Some(Affine {
            terms: atom.terms.iter().map(term).collect::<Option<_>>()?,
            constant: atom.constant.clone(),
        })
    }

    fn finish(
        self,
        part: usize,
        within: Condition,
        inside: Condition,
        violates: Condition,
    ) -> Cell {
        let Self { ends, enclosures, axes, atoms, .. } = self;
        let region = enclosures.iter().map(|[lower, upper]| lower.hull(*upper)).collect();
        let (mass, scales, excess) = (Interval::point(1.0), Vec::new(), 0.0);
        Cell { part, ends, region, axes, atoms, within, inside, violates, mass, scales, excess }
    }
}

impl Affine {
    /// Whether it is below zero, or unless `strict` at most zero, in all of a box or in none of it.
    pub fn decide(&self, ends: &[[Rational; 2]], strict: bool) -> Option<bool> {
        let [least, greatest] = [false, true].map(|highest| {
            let at_corner = |(input, factor): &(usize, Rational)| {
                factor * &ends[*input][usize::from((*factor > Rational::ZERO) == highest)]
            };
            self.terms.iter().map(at_corner).fold(self.constant.clone(), |sum, term| sum + term)
        });
        let holds = |value: &Rational| *value < Rational::ZERO || value.is_zero() && !strict;
        (holds(&greatest) || !holds(&least)).then(|| holds(&greatest))
    }

    /// A positive multiple of it, with the fixed inputs put in: a constant, then a coefficient for
    /// each axis. It must vary on some axis.
    pub fn on_axes(&self, ends: &[[Rational; 2]], axes: &[usize]) -> Vec<Interval> {
        let mut row = vec![Rational::ZERO; axes.len() + 1];
        row[0] = self.constant.clone();
        for (input, factor) in &self.terms {
            match axes.binary_search(input) {
                Ok(axis) => row[axis + 1] += factor,
                Err(_) => row[0] += factor * &ends[*input][0],
            }
        }
        let sizes = row[1..].iter().map(|factor| factor.clone().max(-factor));
        let largest = sizes.max().filter(|size| !size.is_zero()).unwrap_or(Rational::ONE);
        row.iter().map(|entry| Interval::enclosing(&(entry / &largest))).collect()
    }
}
