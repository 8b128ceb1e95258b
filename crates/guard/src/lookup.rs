//! One compiled part, and the walk from its root to a leaf. `template.c` does the same in C.

use std::hint::black_box;

use crate::Status;
use crate::planes::Planes;

/// How many levels of a subtree are stored together, and fetched at once.
pub(crate) const BLOCK_LEVELS: usize = 5;
const BLOCK_NODES: usize = (2 << BLOCK_LEVELS) - 2;
const CACHE_LINE: usize = 64;

/// A part in compact form. All its numbers are finite, and all its indices are in range.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Lookup {
    pub sides: Vec<[f64; 2]>,
    pub axes: Vec<u32>,
    pub nodes: Vec<Packed>,
    pub planes: Planes,
}

/// A node in 16 bytes, as in the file. As an enum it would take 24, and miss the cache more often.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Packed {
    /// The input that a split reads, or [`NONE`] in a leaf.
    pub input: u32,
    /// The lower child of a split, or the first plane of a leaf.
    pub first: u32,
    /// The cut of a split, or the two counts of a leaf.
    pub payload: u64,
}

/// What a [`Packed`] node means.
#[derive(Clone, Copy)]
pub(crate) enum Step {
    Split {
        input: usize,
        cut: f64,
        first: usize,
    },
    /// From `first` on come the safe planes and then the violating ones.
    Leaf {
        first: usize,
        safe: Option<usize>,
        violating: Option<usize>,
    },
}

const NONE: u32 = u32::MAX;

impl Step {
    pub const UNDECIDED: Self = Self::Leaf { first: 0, safe: None, violating: None };

    pub fn pack(self) -> Packed {
        let word = crate::file::word;
        match self {
            Self::Split { input, cut, first } => {
                Packed { input: word(input), first: word(first), payload: cut.to_bits() }
            }
            Self::Leaf { first, safe, violating } => {
                let [low, high] = [safe, violating].map(|count| count.map_or(NONE, word));
                let payload = u64::from(low) | u64::from(high) << 32;
                Packed { input: NONE, first: word(first), payload }
            }
        }
    }
}

impl Packed {
    #[inline]
    pub fn unpack(self) -> Step {
        let first = self.first as usize;
        if self.input != NONE {
            let cut = f64::from_bits(self.payload);
            return Step::Split { input: self.input as usize, cut, first };
        }
        let count = |word: u32| (word != NONE).then_some(word as usize);
        let (safe, violating) = (count(self.payload as u32), count((self.payload >> 32) as u32));
        Step::Leaf { first, safe, violating }
    }
}

impl Lookup {
    pub fn leaves(&self) -> usize {
        self.nodes.iter().filter(|node| node.input == NONE).count()
    }

    pub fn contains(&self, state: &[f64]) -> bool {
        self.sides.iter().zip(state).all(|(&[low, high], &value)| low <= value && value <= high)
    }

    /// Whether all that it shares with a box is proved safe.
    pub fn is_safe_within(&self, sides: &[[f64; 2]]) -> bool {
        let common =
            |(own, other): (&[f64; 2], &[f64; 2])| [own[0].max(other[0]), own[1].min(other[1])];
        let sides: Vec<_> = self.sides.iter().zip(sides).map(common).collect();
        if sides.iter().any(|[low, high]| low > high) {
            return true;
        }
        let (mut corner, mut open) = (vec![0.0; sides.len()], vec![(0, sides)]);
        while let Some((index, mut sides)) = open.pop() {
            match self.nodes[index].unpack() {
                Step::Split { input, cut, first } => {
                    let [low, high] = sides[input];
                    if high > cut {
                        sides[input] = [low.max(cut), high];
                        open.push((first + 1, sides.clone()));
                    }
                    if low <= cut {
                        sides[input] = [low, high.min(cut)];
                        open.push((first, sides));
                    }
                }
                Step::Leaf { first, safe, .. } => {
                    let holds =
                        |plane| self.planes.holds_within(plane, &self.axes, &sides, &mut corner);
                    if !safe.is_some_and(|count| (first..first + count).all(holds)) {
                        return false;
                    }
                }
            }
        }
        true
    }

    /// What is proved about a state that this part contains.
    pub fn status(&self, state: &[f64]) -> Status {
        let (mut index, mut level) = (0, 0);
        let (first, safe, violating) = loop {
            match self.nodes[index].unpack() {
                Step::Split { input, cut, first } => {
                    if level % BLOCK_LEVELS == 0 {
                        prefetch(&self.nodes[first..self.nodes.len().min(first + BLOCK_NODES)]);
                    }
                    index = first + usize::from(state[input] > cut);
                    level += 1;
                }
                Step::Leaf { first, safe, violating } => break (first, safe, violating),
            }
        };
        let (end, width) = (first + safe.unwrap_or(0) + violating.unwrap_or(0), self.axes.len());
        prefetch(&self.planes.constants[first..end]);
        prefetch(&self.planes.coefficients[first * width..end * width]);
        let hold = |first: usize, count: Option<usize>| {
            count.is_some_and(|count| self.planes.hold(first..first + count, &self.axes, state))
        };
        if hold(first, safe) {
            Status::Safe
        } else if hold(first + safe.unwrap_or(0), violating) {
            Status::Violating
        } else {
            Status::Undecided
        }
    }
}

/// Reads from every cache line of a slice. In a large tree the misses are most of the time, and
/// this way they overlap.
#[inline]
fn prefetch<T: Copy>(items: &[T]) {
    for line in items.chunks(CACHE_LINE / size_of::<T>()) {
        black_box(line[0]);
    }
    black_box(items.last().copied());
}
