//! What the device is asked: some boxes, the objectives to bound on them, and conditions on those.

use nnprove_core::Interval;

use super::layout::{LIMIT, Layout};
use super::word;
use crate::Objective;

/// The most inputs that may vary in a task.
pub const MOST_AXES: usize = 32;
/// The most boxes that a task may start from.
pub(super) const MOST_ROOTS: usize = 8192;

/// As in `frontier.wgsl`.
pub(super) const MOST_GOALS: usize = 64;
const MOST_DEPTH: usize = 16;
const MOST_WORDS: usize = 1000;
const ALL: u32 = 1000;
const ANY: u32 = 1001;
const ALWAYS: u32 = 1002;
const NEVER: u32 = 1003;

/// Conditions on the goals, in postfix order. A goal *holds* where it is below zero.
#[derive(Clone, Debug, Default)]
pub struct Program {
    words: Vec<u32>,
    depth: usize,
    deepest: usize,
}

impl Program {
    fn push(&mut self, word: u32) {
        self.words.push(word);
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
    }

    /// Adds the condition that a goal holds, or that it fails. A tie counts as neither.
    pub fn literal(&mut self, goal: usize, holds: bool) {
        self.push(2 * goal as u32 + u32::from(holds));
    }

    /// Adds the conjunction of `parts`, or their disjunction. `add` adds one of them.
    pub fn join<T>(
        &mut self,
        is_all: bool,
        parts: impl IntoIterator<Item = T>,
        mut add: impl FnMut(&mut Self, T),
    ) {
        let before = self.depth;
        for part in parts {
            if self.words.len() > MOST_WORDS && self.depth > before {
                break;
            }
            add(self, part);
            if self.depth > before + 1 {
                self.words.push(if is_all { ALL } else { ANY });
                self.depth -= 1;
            }
        }
        if self.depth == before {
            self.push(if is_all { ALWAYS } else { NEVER });
        }
    }
}

/// Everything but the roots, which all lie in one case or cell.
#[derive(Clone, Debug)]
pub struct Task {
    /// Every input. Those that are no axis must be within one `f64` of a point.
    pub region: Vec<Interval>,
    /// The inputs that vary.
    pub axes: Vec<usize>,
    /// What to bound.
    pub goals: Vec<Objective>,
    /// What is asked of the goals.
    pub program: Program,
}

/// Where the parts of an encoded task begin.
pub(super) struct Offsets {
    pub goals: usize,
    pub program: usize,
    pub roots: usize,
}

impl Task {
    /// Why the kernels cannot take it, in plain words.
    pub fn obstacle(&self) -> Option<String> {
        let Program { words, deepest, .. } = &self.program;
        let is_pinned = |(input, side): (usize, &Interval)| {
            self.axes.contains(&input) || side.upper <= side.lower.next_up()
        };
        // A smaller factor could lose its relative precision in float32.
        let is_tame = |goal: &Objective| {
            goal.constant.abs() <= LIMIT
                && goal
                    .terms
                    .iter()
                    .all(|term| term.1 == 0.0 || (1e-30..=1e9).contains(&term.1.abs()))
        };
        Some(match () {
            _ if !(1..=MOST_AXES).contains(&self.axes.len())
                || !self.region.iter().enumerate().all(is_pinned) =>
            {
                format!("it takes boxes of 1 to {MOST_AXES} free inputs")
            }
            _ if self.goals.len() > MOST_GOALS
                || words.len() > MOST_WORDS
                || *deepest > MOST_DEPTH =>
            {
                format!("it takes short conditions of up to {MOST_GOALS} comparisons")
            }
            _ if !self.region.iter().all(|side| side.magnitude() <= LIMIT / 2.0)
                || !self.goals.iter().all(is_tame) =>
            {
                "a number of the property is too large or too small for float32 bounds".to_owned()
            }
            _ => return None,
        })
    }

    /// The table `question`. Each root has its mass, and a side for each axis.
    pub(super) fn encode(
        &self,
        layout: &Layout,
        roots: &[(f32, Vec<Interval>)],
    ) -> (Vec<u32>, Offsets) {
        let mut words: Vec<u32> =
            self.region.iter().flat_map(|side| [u32::MAX, word(side.lower)]).collect();
        (0..).zip(&self.axes).for_each(|(axis, &input)| words[2 * input] = axis);
        words.extend(self.axes.iter().map(|&input| input as u32));
        let (goals, mut at) = (words.len(), (words.len() + 3 * self.goals.len()) as u32);
        for goal in &self.goals {
            let end = at + 2 * goal.terms.len() as u32;
            words.extend([word(goal.constant), std::mem::replace(&mut at, end), end]);
        }
        for (element, factor) in self.goals.iter().flat_map(|goal| &goal.terms) {
            words.extend([
                layout.starts[element.layer as usize] as u32 + element.index,
                word(*factor),
            ]);
        }
        let program = words.len();
        words.extend(&self.program.words);
        let offsets = Offsets { goals, program, roots: words.len() };
        for (mass, sides) in roots {
            words.push(mass.to_bits());
            let magnitude = |side: &Interval| side.lower.abs() + side.upper.abs();
            words.extend(
                sides.iter().flat_map(|side| [side.lower, side.width(), magnitude(side)].map(word)),
            );
        }
        (words, offsets)
    }
}
