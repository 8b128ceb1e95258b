//! Prime implicants: inputs whose values alone give every member that has them the same class.
//!
//! Going down the levels, each input is fixed or left free, and the states that can be reached form
//! a set. An input may be free if no state that it opens is lost even with all later inputs fixed.

use nnprove_core::{Budget, Stop};
use rustc_hash::FxHashMap;

use super::Members;

/// In place of a number of inputs to fix: none is enough.
const LOST: u32 = u32::MAX;

struct Explainer<'a> {
    members: &'a Members,
    /// For each level, whether the instance flips its input.
    flips: Vec<bool>,
    /// For each level and state, the fewest later inputs to fix if the choice could depend on the path.
    needs: Vec<Vec<u32>>,
}

/// A partial choice: the states that still need something, and how many inputs it fixes.
struct Choice {
    level: usize,
    states: Vec<u32>,
    fixed: u32,
    fixes_last: bool,
}

impl<'a> Explainer<'a> {
    fn new(members: &'a Members, instance: &[bool], class: u32) -> Self {
        let flips: Vec<_> = members
            .order
            .iter()
            .map(|&input| instance[input as usize] != members.centre[input as usize])
            .collect();
        let end = |end: Option<(u32, usize)>| {
            if end.is_some_and(|end| end.0 != class) { LOST } else { 0 }
        };
        let needs = members.backward(end, |level, children| {
            let needs = children.map(|child| child.map_or(0, |&need| need));
            needs[usize::from(flips[level])].saturating_add(1).min(needs[0].max(needs[1]))
        });
        Self { members, flips, needs }
    }

    /// The next level's states that need something, and the most that one needs.
    fn step(&self, level: usize, states: &[u32], fixes: bool) -> (Vec<u32>, u32) {
        let (own, needs) = (usize::from(self.flips[level]), &self.needs[level + 1]);
        let children = states.iter().flat_map(|&state| {
            &self.members.levels[level][state as usize][if fixes { own..own + 1 } else { 0..2 }]
        });
        let mut next: Vec<_> = children
            .copied()
            .filter(|&child| needs.get(child as usize).is_some_and(|&need| need > 0))
            .collect();
        next.sort_unstable();
        next.dedup();
        let most = next.iter().map(|&state| needs[state as usize]).max().unwrap_or(0);
        (next, most)
    }

    /// For each level, whether it is fixed: only if it must be, given the earlier ones.
    fn greedy(&self) -> Vec<bool> {
        let mut states = vec![0];
        let fixes = |level| {
            let (free, most) = self.step(level, &states, false);
            states = if most == LOST { self.step(level, &states, true).0 } else { free };
            most == LOST
        };
        (0..self.flips.len()).map(fixes).collect()
    }

    /// Replaces `best` by each shorter choice that it finds, depth first.
    fn shorten(&self, best: &mut Vec<bool>, budget: &Budget) -> Result<(), Stop> {
        let (mut limit, levels) =
            (best.iter().filter(|&&fixes| fixes).count() as u32, self.flips.len());
        let mut open = vec![Choice { level: 0, states: vec![0], fixed: 0, fixes_last: false }];
        let (mut path, mut seen, mut bytes) =
            (Vec::new(), vec![FxHashMap::<Vec<u32>, u32>::default(); levels], 0);
        while let Some(Choice { level, states, fixed, fixes_last }) = open.pop() {
            budget.check()?;
            path.truncate(level.saturating_sub(1));
            path.extend((level > 0).then_some(fixes_last));
            if states.is_empty() && fixed < limit {
                (*best, limit) = (path.clone(), fixed);
                best.resize(levels, false);
            }
            if states.is_empty() || seen[level].get(&states).is_some_and(|&fewer| fewer <= fixed) {
                continue;
            }
            for fixes in [true, false] {
                let ((next, most), fixed) =
                    (self.step(level, &states, fixes), fixed + u32::from(fixes));
                if most.saturating_add(fixed) < limit {
                    open.push(Choice { level: level + 1, states: next, fixed, fixes_last: fixes });
                }
            }
            if bytes < budget.memory.min(1 << 31) / 2 {
                bytes += 4 * states.capacity() + 64;
                seen[level].insert(states, fixed);
            }
        }
        Ok(())
    }

    /// Frees the inputs of a sufficient choice that it can do without.
    fn prune(&self, fixed: &mut [bool]) {
        for level in 0..fixed.len() {
            if std::mem::take(&mut fixed[level]) {
                let step =
                    |states: Vec<u32>, level: usize| self.step(level, &states, fixed[level]).0;
                fixed[level] = !(0..fixed.len()).fold(vec![0], step).is_empty();
            }
        }
    }
}

impl Members {
    /// A prime implicant of the class of a member: for each input, whether it is fixed. If it is to be
    /// a `shortest` one, it comes with the stop that kept it from being proved so.
    pub fn explain(
        &self,
        instance: &[bool],
        shortest: bool,
        budget: &Budget,
    ) -> Option<(Vec<bool>, Option<Stop>)> {
        let explainer = Explainer::new(self, instance, self.class_of(instance)?);
        let mut by_level = explainer.greedy();
        let stop = shortest.then(|| explainer.shorten(&mut by_level, budget).err()).flatten();
        if stop.is_some() {
            explainer.prune(&mut by_level);
        }
        let mut fixed = vec![false; by_level.len()];
        self.order.iter().zip(by_level).for_each(|(&input, fixes)| fixed[input as usize] = fixes);
        Some((fixed, stop))
    }
}
