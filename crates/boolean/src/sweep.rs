//! Reads the inputs one at a time, and merges the prefixes that have the same future.
//!
//! A state is the flips that remain, the node of the region's clauses, and what each first-layer
//! threshold still needs. A threshold that those flips cannot change is only on or off, and once the
//! head is decided nothing else is kept. The states of all levels are an exact diagram of the region.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use nnprove_core::{Budget, Stop};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::front::Front;
use crate::{Obdd, Region};

/// In place of a state: the region has no such input.
pub(crate) const OUTSIDE: u32 = u32::MAX;

/// The codes of a threshold. Higher ones tell its need.
const OFF: u64 = 0;
const ON: u64 = 1;

const MOST_REMEMBERED: usize = 1 << 20;

/// A run of bits in a packed state.
#[derive(Clone, Copy)]
struct Field {
    word: usize,
    shift: u32,
    mask: u64,
}

impl Field {
    #[inline]
    fn get(self, words: &[u64]) -> u64 {
        words[self.word] >> self.shift & self.mask
    }

    #[inline]
    fn set(self, words: &mut [u64], value: u64) {
        words[self.word] |= value << self.shift;
    }
}

/// One threshold on the current level.
struct Track {
    field: Field,
    /// The need that the code 0 would stand for.
    base: i64,
    /// What flipping the level's input adds.
    step: i64,
    /// The steps of the later inputs, sorted.
    later: Vec<i64>,
}

pub(crate) struct Sweep<'a> {
    front: &'a Front,
    region: &'a Region,
    /// Over the same order. Terminal 1 is inside.
    inside: &'a Obdd,
    /// Whether states that have made different numbers of flips stay apart.
    keeps_distance: bool,
    level: usize,
    free_left: usize,
    /// For each input, the thresholds that it moves and by how much.
    readers: Vec<Vec<(usize, i64)>>,
    tracks: Vec<Track>,
    /// For each number of flips and each threshold, the least and the greatest sum that later inputs can add.
    ranges: Vec<[i64; 2]>,
    /// The flips that remain, the node of `inside`, and one more than the outcome if there is one.
    header: [Field; 3],
    words: usize,
    states: Vec<u64>,
    next: Vec<u64>,
    table: HashTable<u32>,
    key: Vec<u64>,
    values: Vec<Option<bool>>,
    /// By which thresholds are on and which are off, if they are few.
    outcomes: FxHashMap<u64, Option<u32>>,
}

impl<'a> Sweep<'a> {
    /// Exactly one output of the front must hold for each input. It starts with one state, or none.
    pub fn new(
        front: &'a Front,
        region: &'a Region,
        inside: &'a Obdd,
        keeps_distance: bool,
    ) -> Self {
        let (radius, mut used) = (region.reach(), 0);
        let mut field = |greatest: u64| {
            let bits = (greatest | 1).ilog2() as usize + 1;
            let start =
                if used % 64 + bits > 64 { usize::next_multiple_of(used, 64) } else { used };
            used = start + bits;
            Field { word: start / 64, shift: start as u32 % 64, mask: u64::MAX >> (64 - bits) }
        };
        let header = [radius, inside.nodes.len() + 1, front.outputs.len()]
            .map(|greatest| field(greatest as u64));
        let (mut readers, mut tracks) = (vec![Vec::new(); region.centre.len()], Vec::new());
        for (number, threshold) in front.thresholds.iter().enumerate() {
            threshold.steps.iter().for_each(|&(input, step)| readers[input].push((number, step)));
            let [least, greatest] = threshold.range(radius);
            let mut later: Vec<_> = threshold.steps.iter().map(|step| step.1).collect();
            later.sort_unstable();
            tracks.push(Track {
                field: field((greatest - least + 1) as u64),
                base: least - 1,
                step: 0,
                later,
            });
        }
        let (words, free_left) = (used.div_ceil(64), region.free_inputs().count());
        let (ranges, next, table, values, outcomes) = Default::default();
        let mut key = vec![0; words];
        header[0].set(&mut key, radius as u64);
        header[1].set(&mut key, inside.root.into());
        header[2].set(
            &mut key,
            front
                .outcome(&mut vec![None; tracks.len()])
                .map_or(0, |outcome| u64::from(outcome) + 1),
        );
        for (track, threshold) in tracks.iter().zip(&front.thresholds) {
            track.field.set(&mut key, (threshold.need - track.base) as u64);
        }
        let states = if inside.root == 0 { Vec::new() } else { key.clone() };
        Self {
            front,
            region,
            inside,
            keeps_distance,
            level: 0,
            free_left,
            readers,
            tracks,
            ranges,
            header,
            words,
            states,
            next,
            table,
            key,
            values,
            outcomes,
        }
    }

    /// The number of states on the current level.
    pub fn width(&self) -> usize {
        self.states.len() / self.words
    }

    /// The output that holds for all inputs through a state, if that is known.
    pub fn outcome(&self, state: usize) -> Option<u32> {
        (self.header[2].get(&self.states[state * self.words..]) as u32).checked_sub(1)
    }

    pub fn distance(&self, state: usize) -> usize {
        self.region.reach() - self.header[0].get(&self.states[state * self.words..]) as usize
    }

    /// Moves to the next level, and tells `visit` where each state leads without and with a flip.
    /// `held` is the memory that the caller takes, in all and for each new state.
    pub fn advance(
        &mut self,
        budget: &Budget,
        held: [usize; 2],
        mut visit: impl FnMut(usize, [u32; 2]),
    ) -> Result<(), Stop> {
        let input = self.inside.order[self.level] as usize;
        self.enter(input);
        for state in 0..self.width() {
            if state % 4096 == 0 {
                budget.check()?;
                // Vectors and the table double as they grow.
                let bytes =
                    8 * self.states.len() + self.table.len() * (16 * self.words + 16 + 2 * held[1]);
                if held[0] + bytes > budget.memory || self.table.len() > 1 << 30 {
                    return Err(Stop::Memory);
                }
            }
            visit(state, [self.child(state, input, false), self.child(state, input, true)]);
        }
        budget.progress.add(self.width() as u64, 0.0);
        std::mem::swap(&mut self.states, &mut self.next);
        self.level += 1;
        Ok(())
    }

    fn enter(&mut self, input: usize) {
        self.free_left -= usize::from(self.region.free[input]);
        self.tracks.iter_mut().for_each(|track| track.step = 0);
        for &(number, step) in &self.readers[input] {
            let track = &mut self.tracks[number];
            track.step = track.later.remove(track.later.partition_point(|&other| other < step));
        }
        self.ranges.clear();
        self.ranges.resize(self.tracks.len(), [0; 2]);
        for flips in 0..self.region.reach().min(self.free_left) {
            for (number, Track { later, .. }) in self.tracks.iter().enumerate() {
                let [least, greatest] = self.ranges[flips * self.tracks.len() + number];
                let [down, up] = [flips, later.len().wrapping_sub(flips + 1)]
                    .map(|place| later.get(place).map_or(0, |&step| step));
                self.ranges.push([least + down.min(0), greatest + up.max(0)]);
            }
        }
        self.next.clear();
        self.table.clear();
    }

    #[inline]
    fn child(&mut self, state: usize, input: usize, flips: bool) -> u32 {
        let Self { header, key, tracks, words, .. } = self;
        let own = &self.states[state * *words..][..*words];
        let [left, node, mut outcome] = header.map(|field| field.get(own));
        let node = self.inside.step(node as u32, self.level, self.region.centre[input] != flips);
        if node == 0 || flips && (left == 0 || !self.region.free[input]) {
            return OUTSIDE;
        }
        let left = left as usize - usize::from(flips);
        let usable = left.min(self.free_left);
        key.fill(0);
        if outcome == 0 {
            let (mut is_news, mut pattern) = (false, 0u64);
            for (track, &[least, greatest]) in
                tracks.iter().zip(&self.ranges[usable * tracks.len()..])
            {
                let old = track.field.get(own);
                let need = old as i64 + track.base - if flips { track.step } else { 0 };
                let open = if need <= least { ON } else { (need - track.base) as u64 };
                let code = if old <= ON {
                    old
                } else if need > greatest {
                    OFF
                } else {
                    open
                };
                is_news |= (old > ON) & (code <= ON);
                pattern = pattern << 2 | code.min(2);
                track.field.set(key, code);
            }
            if is_news {
                let mut evaluate = || {
                    self.values.clear();
                    self.values.extend(
                        tracks
                            .iter()
                            .map(|track| track.field.get(key))
                            .map(|code| (code <= ON).then_some(code == ON)),
                    );
                    self.front.outcome(&mut self.values)
                };
                let known = match tracks.len() <= 32 && self.outcomes.len() < MOST_REMEMBERED {
                    true => *self.outcomes.entry(pattern).or_insert_with(evaluate),
                    false => evaluate(),
                };
                if let Some(known) = known {
                    key.fill(0);
                    outcome = u64::from(known) + 1;
                }
            }
        }
        header[0].set(key, if self.keeps_distance { left } else { usable } as u64);
        header[1].set(key, node.into());
        header[2].set(key, outcome);
        self.intern()
    }

    #[inline]
    fn intern(&mut self) -> u32 {
        let Self { table, next, key, words, .. } = self;
        let (at, count) =
            (|&state: &u32| &next[state as usize * *words..][..*words], table.len() as u32);
        let hash =
            |state: &[u64]| state.iter().fold(0, |hash, word| FxBuildHasher.hash_one(word ^ hash));
        let is_same = |state: &u32| at(state).iter().zip(&*key).all(|(a, b)| a == b);
        let found =
            *table.entry(hash(key), is_same, |state| hash(at(state))).or_insert(count).get();
        if found == count {
            next.extend(key.iter().copied());
        }
        found
    }
}
