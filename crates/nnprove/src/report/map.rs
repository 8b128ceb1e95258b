//! `rate`: the safe, violating and undecided parts over two inputs.
//!
//! A cell of the map stands for all values of the other inputs, so it may hold every kind of part.
//! It looks up states in the proved regions, and gives each kind its share of the cell's pixels.
//! Samples can miss a small part, so a cell stays plain only if all of it is proved safe.

use std::time::{Duration, Instant};

use nnprove_core::Interval;

use super::chart::{Axis, Chart, Mark, SQUARE, legend};
use super::condition::{Condition, is_free};
use super::html::picker;
use super::raster::{BLACK, Colour, SKY, VERMILION, WHITE, YELLOW, data_uri};
use super::{Figure, pairs, thinned};
use crate::wording::count;
use crate::{Guard, Problem, Status};

pub(crate) const TITLE: &str = "The safe, violating and undecided parts";
const CELLS: usize = 48;
const CELL_SIDE: usize = 8;
const CELL_PIXELS: usize = CELL_SIDE * CELL_SIDE;
const MOST_AXES: usize = 8;
const MOST_INPUTS: usize = 4096;
/// For each status.
const MOST_STATES: usize = 400;
/// Sampling ends after this long, and so does proving cells, so that the timeout holds.
const TIME: Duration = Duration::from_millis(200);
/// The colour of each status by its number, and then that of a speck.
const PALETTE: [Colour; 5] = [SKY, VERMILION, YELLOW, WHITE, BLACK];
const SPECK: u8 = 4;
/// Their square roots step through the inputs' ranges evenly, and out of time with each other.
const PRIMES: [f64; MOST_AXES] = [5.0, 2.0, 3.0, 7.0, 13.0, 11.0, 19.0, 29.0];

/// For each status, by its number.
type Tally = [usize; 4];

/// The boxes of a problem's region, as far as the search covers them.
pub(crate) struct Territory {
    boxes: Vec<Vec<Interval>>,
    hull: Vec<Interval>,
    /// What cuts the boxes. A guard leaves the states beyond it undecided.
    constraints: Condition,
    /// Whether a distribution leaves out some of the region.
    is_cut: bool,
}

impl Territory {
    /// Fails with the reason why it has no map.
    pub fn of(problem: &Problem, supports: &[Interval]) -> Result<Self, &'static str> {
        if problem.inner.graph().input_count() > MOST_INPUTS {
            return Err("the network has too many inputs");
        }
        let whole = || problem.inner.cases().iter().map(|case| &case.region);
        let boxes: Vec<_> = whole().filter_map(|sides| supported(sides, supports)).collect();
        let is_cut = !whole().eq(&boxes);
        let widen = |hull: Vec<Interval>, sides: Vec<Interval>| {
            hull.into_iter().zip(sides).map(|(all, side)| all.hull(side)).collect()
        };
        let hull = boxes.iter().cloned().reduce(widen).unwrap_or_default();
        if !hull.iter().all(|side| side.is_bounded()) {
            return Err("the property leaves an input unbounded");
        }
        if !hull.iter().any(|&side| is_free(side)) {
            return Err("the region has no free input");
        }
        let boxes = thinned(&boxes, CELL_PIXELS).cloned().collect();
        let is_constraint = |id| problem.inner.formula().atom(id).terms.len() > 1;
        let constraints = Condition::of(&problem.inner, problem.region().keeping(&is_constraint));
        Ok(Self { boxes, hull, constraints, is_cut })
    }

    fn status(&self, guard: &Guard, state: &[f64]) -> Status {
        match guard.status(state) {
            Status::Undecided if !self.constraints.may_hold(|input| [state[input]; 2]) => {
                Status::Outside
            }
            status => status,
        }
    }

    /// `states` are the user's, to be drawn on top.
    pub fn figure(&self, guard: &Guard, states: &[Vec<f64>]) -> Figure {
        let mut logged: [Vec<&[f64]>; 4] = Default::default();
        states.iter().for_each(|state| logged[self.status(guard, state) as usize].push(state));
        let free = self.by_influence(guard);
        let offered = &free[..free.len().min(if self.hull.len() > 256 { 3 } else { MOST_AXES })];
        let planes = if let [only] = *offered { vec![[only; 2]] } else { pairs(offered) };
        let (time, mut fewest) = (TIME / planes.len() as u32, CELL_PIXELS);
        let view = |&[a, b]: &[usize; 2]| {
            let plane = [a.min(b), a.max(b)];
            let (tallies, layers) = self.sample(guard, plane, &free, time);
            fewest = fewest.min(layers);
            let image = halftone(&tallies, &self.specks(guard, plane, &tallies, time));
            (format!("X_{} and X_{}", plane[0], plane[1]), self.chart(plane, &image, &logged))
        };
        let views = planes.iter().map(view).collect();

        let mut body = legend(&[
            (Mark::Block, "safe", "proved safe"),
            (Mark::Circle, "violating", "proved violating"),
            (Mark::Circle, "undecided", "undecided"),
            (Mark::Speck, "", "not all shown safe"),
        ]);
        let mut caption = format!(
            "A cell covers all values of the other inputs, so it may mix parts. One that is plain blue \
             is proved safe throughout. In any other, the colours are those of {}, \
             evenly spread whatever the distribution; a speck says that they may miss a small part. \
             White is where no sample lay in the region.",
            count(fewest, "sampled state")
        );
        if self.is_cut {
            caption += " The map is cut to the support of the distribution. It says nothing about \
                        the rest of the property's region, which may violate.";
        }
        if offered.len() < free.len() {
            caption += &format!(
                " Of {} free inputs, the {} that seem to matter most are offered.",
                free.len(),
                offered.len()
            );
        }
        if !states.is_empty() {
            body += &legend(&STATE_MARKS.map(|(_, mark, class, meaning)| (mark, class, meaning)));
            let [safe, violating, undecided, outside] = logged.each_ref().map(Vec::len);
            caption += &format!(
                " Of {}: {safe} proved safe, {violating} proved violating, {undecided} undecided, \
                 and {outside} not drawn for lying outside the region{}.",
                count(states.len(), "logged state"),
                if self.is_cut { " or the distribution's support" } else { "" }
            );
            if safe.max(violating).max(undecided) > MOST_STATES {
                caption += &format!(" At most {MOST_STATES} of each kind are drawn.");
            }
        }
        Figure { title: TITLE, body: body + &picker("Inputs", views), caption }
    }

    /// The free inputs. First come those on which violating states lie furthest to one side.
    fn by_influence(&self, guard: &Guard) -> Vec<usize> {
        let (mut rng, inputs) = (fastrand::Rng::with_seed(0), self.hull.len());
        let mut leaning = vec![0.0; inputs];
        for sides in self.boxes.iter().cycle().take(200_000 / inputs.max(10)) {
            let shares: Vec<_> = sides.iter().map(|_| rng.f64()).collect();
            let state: Vec<_> =
                sides.iter().zip(&shares).map(|(&side, &share)| within(side, share)).collect();
            if matches!(self.status(guard, &state), Status::Violating | Status::Undecided) {
                leaning.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share - 0.5);
            }
        }
        let mut free: Vec<_> = (0..inputs).filter(|&input| is_free(self.hull[input])).collect();
        free.sort_by(|&a, &b| f64::abs(leaning[b]).total_cmp(&f64::abs(leaning[a])));
        free
    }

    /// The cells by rows from the top, and how many states were tried in each. All cells try the
    /// same values of the other inputs, which keeps noise out of the picture.
    fn sample(
        &self,
        guard: &Guard,
        [x, y]: [usize; 2],
        free: &[usize],
        time: Duration,
    ) -> (Vec<Tally>, usize) {
        let (start, mut rng) = (Instant::now(), fastrand::Rng::with_seed(0));
        let (mut tallies, mut layers) = (vec![Tally::default(); CELLS * CELLS], 0);
        while layers == 0 || layers < CELL_PIXELS && start.elapsed() < time {
            let sides = &self.boxes[layers % self.boxes.len()];
            let mut shares: Vec<_> = sides.iter().map(|_| rng.f64()).collect();
            for (&input, prime) in free.iter().zip(PRIMES) {
                shares[input] = (0.5 + layers as f64 * prime.sqrt()).fract();
            }
            let mut state: Vec<_> =
                sides.iter().zip(&shares).map(|(&side, &share)| within(side, share)).collect();
            let place = |input: usize, cell: usize| {
                within(self.hull[input], (cell as f64 + shares[input]) / CELLS as f64)
            };
            for (cell, tally) in tallies.iter_mut().enumerate() {
                state[y] = place(y, CELLS - 1 - cell / CELLS);
                state[x] = place(x, cell % CELLS);
                tally[self.status(guard, &state) as usize] += 1;
            }
            layers += 1;
        }
        (tallies, layers)
    }

    /// For each cell, whether it is not proved safe although no sample says so.
    fn specks(
        &self,
        guard: &Guard,
        [x, y]: [usize; 2],
        tallies: &[Tally],
        time: Duration,
    ) -> Vec<bool> {
        let start = Instant::now();
        let mut sides: Vec<_> = self.hull.iter().map(|side| [side.lower, side.upper]).collect();
        let side = |input: usize, cell: usize| {
            [cell, cell + 1].map(|end| within(self.hull[input], end as f64 / CELLS as f64))
        };
        let has_speck = |(cell, &[_, violating, undecided, _]): (usize, &Tally)| {
            sides[y] = side(y, CELLS - 1 - cell / CELLS);
            sides[x] = side(x, cell % CELLS);
            violating + undecided == 0
                && self.constraints.may_hold(|input| sides[input])
                && (start.elapsed() > time || !guard.is_safe_within(&sides))
        };
        tallies.iter().enumerate().map(has_speck).collect()
    }

    fn chart(&self, [x, y]: [usize; 2], image: &str, logged: &[Vec<&[f64]>; 4]) -> String {
        let axis = |input: usize| {
            Axis::over(&format!("X_{input}"), [self.hull[input].lower, self.hull[input].upper])
        };
        let upright = if x == y { Axis::whole("(only one input is free)", 0, 0) } else { axis(y) };
        let mut chart = Chart::new(axis(x), upright, SQUARE);
        chart.image(image);
        for (status, mark, class, _) in STATE_MARKS {
            let place = |state: &&[f64]| [state[x], if x == y { 0.0 } else { state[y] }];
            let points: Vec<_> =
                thinned(&logged[status as usize], MOST_STATES).map(place).collect();
            chart.marks(mark, class, if status == Status::Safe { 2.5 } else { 4.0 }, &points);
        }
        chart.finish(&format!("The parts over X_{x} and X_{y}"))
    }
}

const STATE_MARKS: [(Status, Mark, &str, &str); 3] = [
    (Status::Safe, Mark::Circle, "hollow", "logged state: safe"),
    (Status::Undecided, Mark::Triangle, "hollow", "undecided"),
    (Status::Violating, Mark::Diamond, "logged", "violating"),
];

/// What is left of a box. As in the search, a fixed input keeps its value.
fn supported(sides: &[Interval], supports: &[Interval]) -> Option<Vec<Interval>> {
    let cut = |(input, &side): (usize, &Interval)| match supports.get(input) {
        Some(&support) if is_free(side) => {
            Some(side.intersect(support)).filter(|left| left.lower < left.upper)
        }
        _ => Some(side),
    };
    sides.iter().enumerate().map(cut).collect()
}

fn within(side: Interval, share: f64) -> f64 {
    if share < 1.0 {
        (side.lower + share * (side.upper - side.lower)).min(side.upper)
    } else {
        side.upper
    }
}

/// Violating states make a dot in the middle of their cell, and undecided ones a ring around it.
fn halftone(tallies: &[Tally], specks: &[bool]) -> String {
    let mut outwards: Vec<_> =
        (0..CELL_PIXELS).map(|at| [at % CELL_SIDE, at / CELL_SIDE]).collect();
    outwards.sort_by_key(|pixel| {
        pixel.map(|at| (2 * at).abs_diff(CELL_SIDE - 1).pow(2)).iter().sum::<usize>()
    });
    let side = CELLS * CELL_SIDE;
    let mut pixels = vec![0; side * side / 2];
    for (cell, &[safe, violating, undecided, _]) in tallies.iter().enumerate() {
        let inside = safe + violating + undecided;
        // Rounded up, so that no state that was seen to be other than safe is lost.
        let [dot, ring] =
            [violating, undecided].map(|own| (own * CELL_PIXELS).div_ceil(inside.max(1)));
        for (rank, [x, y]) in outwards.iter().enumerate() {
            let colour = match rank {
                ..4 if specks[cell] => SPECK,
                _ if inside == 0 => Status::Outside as u8,
                _ if rank < dot => Status::Violating as u8,
                _ if rank < dot + ring => Status::Undecided as u8,
                _ => Status::Safe as u8,
            };
            let at = (cell / CELLS * CELL_SIDE + y) * side + cell % CELLS * CELL_SIDE + x;
            pixels[at / 2] |= colour << (4 - 4 * (at % 2));
        }
    }
    data_uri([side; 2], Some(&PALETTE), &pixels)
}
