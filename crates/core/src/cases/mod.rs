//! Sorts a formula into cases: an input box, and the conjunctions that may hold in it.
//!
//! Disjunctions are expanded only while the result stays near the size of the formula. The rest
//! remain inside their conjunction, for the engines to branch on when they need to.

mod implied;
mod limit;

use rustc_hash::FxHashMap;

use serde::{Deserialize, Serialize};

use self::limit::Limit;
use crate::eval::{Arithmetic, Exact};
use crate::{AtomId, Choice, Conjunction, ElementType, Formula, Graph, Interval, Rational};

/// How many conjunctions a product of disjunctions may expand to.
const EXPANSION_LIMIT: usize = 1024;

/// One box of the input region. An input in it satisfies the formula if it satisfies a disjunct,
/// and every input that satisfies the formula does so in some case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Case {
    /// The box, rounded outwards. An end is infinite where the formula gives no bound.
    pub region: Vec<Interval>,
    /// The atoms that give the box, exactly.
    pub bounds: Vec<AtomId>,
    /// The least and greatest value of each input's type in the box, or else the nearest one.
    pub representable: Vec<Interval>,
    /// A real point of the box, for each input whose interval holds no value of its type.
    pub stand_ins: Vec<(usize, Rational)>,
    /// The conditions beyond the box.
    pub disjuncts: Vec<Conjunction>,
}

impl Case {
    /// The positions of the inputs that lack a bound.
    pub fn unbounded_inputs(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.region.len()).filter(|&input| !self.region[input].is_bounded())
    }

    /// Shrinks the box to the floats that the model can receive. False if there are none.
    fn keep_floats(&mut self, formula: &Formula, graph: &Graph) -> bool {
        for (input, of) in graph.input_types().enumerate() {
            let (side, floats) = (&mut self.region[input], &mut self.representable[input]);
            *floats =
                floats.intersect(Interval::new(of.round_up(side.lower), of.round_down(side.upper)));
            side.lower = if side.lower.is_finite() { floats.lower } else { side.lower };
            side.upper = if side.upper.is_finite() { floats.upper } else { side.upper };
        }
        let is_filled = |floats: &Interval| floats.is_bounded() && floats.lower <= floats.upper;
        // A bound that no float meets stands for the nearest one, unless it is strict.
        let keeps_bound = |&id: &AtomId| {
            let atom = formula.atom(id);
            let float = |variable| {
                let input = graph.input_position(variable).expect("it bounds an input");
                Exact.constant(self.representable[input].lower)
            };
            !atom.relation.is_strict() || atom.holds(float)
        };
        self.representable.iter().all(is_filled) && self.bounds.iter().all(keeps_bound)
    }
}

/// For each input, the atoms that give its tightest lower and upper bound.
type Walls = Vec<[Option<AtomId>; 2]>;

/// The cases of a formula with normalised atoms. Boxes that are empty are left out.
pub fn split<V: Copy>(
    formula: &Formula<V>,
    types: &[ElementType],
    input_position: impl Fn(V) -> Option<usize>,
) -> Vec<Case> {
    split_in(formula, types, input_position, false)
}

/// The same for the floats that the model can receive.
pub(crate) fn split_floats(formula: &Formula, graph: &Graph) -> Vec<Case> {
    let types: Vec<_> = graph.input_types().collect();
    let mut cases = split_in(formula, &types, |variable| graph.input_position(variable), true);
    cases.retain_mut(|case| case.keep_floats(formula, graph));
    cases
}

fn split_in<V: Copy>(
    formula: &Formula<V>,
    types: &[ElementType],
    input_position: impl Fn(V) -> Option<usize>,
    in_floats: bool,
) -> Vec<Case> {
    let limits = formula.atoms.iter().map(|atom| Limit::of(atom, &input_position)).collect();
    let mut splitter = Splitter { formula, limits, boxes: Vec::new(), known: FxHashMap::default() };
    let whole = splitter.intern(vec![[None; 2]; types.len()]);
    splitter.expand(whole, &Conjunction::default(), &formula.root, 1);

    let Splitter { limits, boxes, .. } = splitter;
    let filled = boxes.into_iter().filter(|(_, disjuncts)| !disjuncts.is_empty());
    let cases = filled.filter_map(|(walls, disjuncts)| {
        let (mut region, mut representable, mut stand_ins) = (Vec::new(), Vec::new(), Vec::new());
        for (input, (ends, &element_type)) in walls.iter().zip(types).enumerate() {
            let ends = ends.map(|end| end.and_then(|id| limits[id.index()].as_ref()));
            let (values, stand_in) = limit::representable(ends, element_type);
            // In floats the model receives the nearest value, and other inputs are limited by that.
            let is_moved = in_floats && stand_in.is_some();
            region.push(if is_moved { values } else { limit::enclosure(ends) });
            representable.push(values);
            stand_ins.extend(stand_in.map(|point| (input, point)));
        }
        let bounds = walls.into_iter().flatten().flatten().collect();
        let mut case = Case { region, bounds, representable, stand_ins, disjuncts };
        implied::tighten(&mut case, formula, &input_position).then_some(case)
    });
    cases.collect()
}

struct Splitter<'a, V> {
    formula: &'a Formula<V>,
    limits: Vec<Option<Limit>>,
    boxes: Vec<(Walls, Vec<Conjunction>)>,
    known: FxHashMap<Walls, usize>,
}

impl<V: Copy> Splitter<'_, V> {
    fn intern(&mut self, walls: Walls) -> usize {
        *self.known.entry(walls).or_insert_with_key(|walls| {
            self.boxes.push((walls.clone(), Vec::new()));
            self.boxes.len() - 1
        })
    }

    /// Files `rest` and `branch` under a box. `copies` is how often `rest` has been repeated.
    fn expand(&mut self, within: usize, rest: &Conjunction, branch: &Conjunction, copies: usize) {
        let mut rest = rest.clone();
        let Some(within) = self.absorb(within, &mut rest, branch) else { return };
        let Some(position) = self.next_choice(&rest.choices, copies) else {
            return self.boxes[within].1.push(rest);
        };
        let choice = rest.choices.remove(position);
        for branch in choice.iter() {
            self.expand(within, &rest, branch, copies.saturating_mul(choice.len().max(2)));
        }
    }

    /// Moves the bounds of `branch` into the box and all else into `rest`, unless it is false.
    fn absorb(
        &mut self,
        within: usize,
        rest: &mut Conjunction,
        branch: &Conjunction,
    ) -> Option<usize> {
        let mut narrowed: Option<Walls> = None;
        for &id in &branch.atoms {
            let atom = self.formula.atom(id);
            match &self.limits[id.index()] {
                Some(limit) => {
                    let walls = narrowed.get_or_insert_with(|| self.boxes[within].0.clone());
                    let ends = &mut walls[limit.input];
                    let [same, opposite] = [limit.side, 1 - limit.side]
                        .map(|side| ends[side].and_then(|id| self.limits[id.index()].as_ref()));
                    if opposite.is_some_and(|opposite| limit.contradicts(opposite)) {
                        return None;
                    }
                    if same.is_none_or(|same| limit.is_tighter_than(same)) {
                        ends[limit.side] = Some(id);
                    }
                }
                None if !atom.terms.is_empty() => rest.atoms.push(id),
                None if atom.holds(|_| Rational::ZERO) => {}
                None => return None,
            }
        }
        if branch.choices.iter().any(|choice| choice.is_empty()) {
            return None;
        }
        rest.choices.extend(branch.choices.iter().cloned());
        Some(narrowed.map_or(within, |walls| self.intern(walls)))
    }

    /// The choice to expand next. Those that shape the box come first.
    fn next_choice(&self, choices: &[Choice], copies: usize) -> Option<usize> {
        let affordable = |ways: usize| ways.saturating_mul(copies) <= EXPANSION_LIMIT;
        let bounds_inputs = |choice: &Choice| {
            let mut atoms = choice.iter().flat_map(|branch| &branch.atoms);
            atoms.any(|id| self.limits[id.index()].is_some())
        };
        let shaping = choices
            .iter()
            .position(|choice| (copies == 1 || affordable(choice.len())) && bounds_inputs(choice));
        let ways = choices.iter().fold(1usize, |ways, choice| ways.saturating_mul(choice.len()));
        let is_linear = copies == 1 && choices.len() == 1;
        shaping.or((!choices.is_empty() && (is_linear || affordable(ways))).then_some(0))
    }
}
