//! Evaluates the head on a run of tails, with the thresholds and gates that are constant folded away.

use std::ops::Range;

use nnprove_bounds::Isa;
use pulp::{Simd, WithSimd};

use super::slices::{MOST_WORDS, Slice, Vectors, WIDTH};
use super::tails::Tails;
use crate::Literal;
use crate::front::Front;

/// The bits of the counters for gates with few terms, with some, and with any number.
const SHORT: usize = 4;
const MEDIUM: usize = 7;
const LONG: usize = 32;

/// Room for a slice on any instruction set.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Room([u64; MOST_WORDS]);

/// The terms of a gate whose weights have one bit set.
struct Column {
    bit: u32,
    literals: Vec<Literal>,
}

/// A gate that is open in this batch.
struct Step {
    variable: usize,
    threshold: i64,
    /// Its part of `ends`: one entry for each bit, from the lowest.
    columns: Range<usize>,
    terms: usize,
}

pub(super) struct Batch<'a> {
    front: &'a Front,
    isa: Isa,
    /// For each gate.
    columns: Vec<Vec<Column>>,
    /// By literal: whether it surely holds, and whether it varies.
    holds: Vec<bool>,
    varies: Vec<bool>,
    /// The open thresholds, with the level that turns each on.
    levels: Vec<(usize, i64)>,
    steps: Vec<Step>,
    /// The varying literals of all columns, and where each column ends.
    literals: Vec<u32>,
    ends: Vec<usize>,
    /// By literal.
    slices: Vec<Room>,
}

impl<'a> Batch<'a> {
    pub fn new(front: &'a Front, isa: Isa) -> Self {
        let columns = front.head.gates.iter().map(|gate| {
            let bits = gate.terms.iter().fold(0, |bits, term| bits | term.1);
            let column = |bit: u32| Column {
                bit,
                literals: gate
                    .terms
                    .iter()
                    .filter(|term| term.1 >> bit & 1 == 1)
                    .map(|term| term.0)
                    .collect(),
            };
            (0..i64::BITS - bits.leading_zeros()).map(column).collect::<Vec<_>>()
        });
        let (columns, count): (Vec<_>, _) =
            (columns.collect(), 2 * (front.head.inputs + front.head.gates.len()));
        let literals =
            vec![
                0;
                1 + columns.iter().flatten().map(|column| column.literals.len()).sum::<usize>()
            ];
        let (levels, steps, ends) = Default::default();
        Self {
            front,
            isa,
            columns,
            holds: vec![false; count],
            varies: vec![false; count],
            levels,
            steps,
            literals,
            ends,
            slices: vec![Room::default(); count],
        }
    }

    /// Adds to `counts` for the first `lanes` tails. If it `seeks`, it returns the first at which the first output holds.
    pub fn run(
        &mut self,
        tails: &Tails,
        needs: &[i64],
        lanes: usize,
        seeks: bool,
        counts: &mut [u128],
    ) -> Option<usize> {
        self.prepare(tails, needs);
        for (count, output) in counts.iter_mut().zip(&self.front.outputs) {
            *count += lanes as u128 * u128::from(self.holds[output.index()]);
        }
        match self.front.outputs.iter().any(|output| self.varies[output.index()]) {
            true => self.isa.dispatch(Evaluation { batch: self, tails, lanes, seeks, counts }),
            false => (seeks && lanes > 0 && self.holds[self.front.outputs[0].index()]).then_some(0),
        }
    }

    #[inline]
    fn set(&mut self, variable: usize, is_on: bool, is_off: bool) {
        self.holds[2 * variable..][..2].copy_from_slice(&[is_on, is_off]);
        self.varies[2 * variable..][..2].fill(!is_on & !is_off);
    }

    fn prepare(&mut self, tails: &Tails, needs: &[i64]) {
        self.levels.clear();
        self.steps.clear();
        self.ends.clear();
        self.ends.push(0);
        for (variable, (sums, &need)) in tails.sums.iter().zip(needs).enumerate() {
            self.set(variable, need <= sums.least, need > sums.greatest);
            if self.varies[2 * variable] {
                self.levels.push((
                    variable,
                    (need - sums.least + sums.unit - 1) >> sums.unit.trailing_zeros(),
                ));
            }
        }
        for (position, gate) in self.front.head.gates.iter().enumerate() {
            let first = self.ends.len();
            let (mut threshold, mut open, mut end) = (gate.threshold, 0, self.ends[first - 1]);
            for Column { bit, literals } in &self.columns[position] {
                let (start, mut held) = (end, 0);
                for literal in literals {
                    held += i64::from(self.holds[literal.index()]);
                    self.literals[end] = literal.index() as u32;
                    end += usize::from(self.varies[literal.index()]);
                }
                (threshold, open) =
                    (threshold - (held << bit), open + (((end - start) as i64) << bit));
                self.ends.push(end);
            }
            let variable = self.front.head.inputs + position;
            self.set(variable, threshold <= 0, threshold > open);
            match self.varies[2 * variable] {
                true => self.steps.push(Step {
                    variable,
                    threshold,
                    columns: first..self.ends.len(),
                    terms: gate.terms.len().min(end - self.ends[first - 1]),
                }),
                false => self.ends.truncate(first),
            }
        }
    }
}

struct Evaluation<'b, 'a> {
    batch: &'b mut Batch<'a>,
    tails: &'b Tails,
    lanes: usize,
    seeks: bool,
    counts: &'b mut [u128],
}

impl WithSimd for Evaluation<'_, '_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Option<usize> {
        let Batch { front, varies, levels, steps, literals, ends, slices, .. } = self.batch;
        let (slices, words): (&mut [Vectors<S>], _) =
            (bytemuck::cast_slice_mut(slices), WIDTH * S::U64_LANES);
        for number in 0..self.lanes.div_ceil(64 * words) {
            for &(variable, level) in &*levels {
                let mut reaches = Slice::splat(simd, true);
                for (bit, plane) in self.tails.sums[variable].planes.iter().enumerate() {
                    reaches = reaches.compare(
                        Slice(simd, S::as_simd_u64s(plane).0.as_chunks().0[number]),
                        level >> bit,
                    );
                }
                (slices[2 * variable], slices[2 * variable + 1]) = (reaches.1, reaches.negated().1);
            }
            for step in &*steps {
                let reaches = match step.terms.ilog2() as usize {
                    ..SHORT => add_up::<S, SHORT>(simd, step, ends, literals, slices),
                    SHORT..MEDIUM => add_up::<S, MEDIUM>(simd, step, ends, literals, slices),
                    _ => add_up::<S, LONG>(simd, step, ends, literals, slices),
                };
                (slices[2 * step.variable], slices[2 * step.variable + 1]) =
                    (reaches.1, reaches.negated().1);
            }
            let first = number * 64 * words;
            for (position, output) in front.outputs.iter().enumerate() {
                let bits: &[u64] = bytemuck::cast_slice(&slices[output.index()]);
                let left =
                    if varies[output.index()] { (self.lanes - first).min(64 * words) } else { 0 };
                let last =
                    if left % 64 == 0 { 0 } else { bits[left / 64] & ((1 << (left % 64)) - 1) };
                let mut found = last.count_ones();
                for word in &bits[..left / 64] {
                    found += word.count_ones();
                }
                if self.seeks && found > 0 {
                    return (0..left)
                        .find(|lane| bits[lane / 64] >> (lane % 64) & 1 == 1)
                        .map(|lane| first + lane);
                }
                self.counts[position] += u128::from(found);
            }
        }
        None
    }
}

/// Whether a gate's sum reaches its threshold. A column and the carry into it sum to less than twice its terms.
#[inline(always)]
fn add_up<S: Simd, const BITS: usize>(
    simd: S,
    step: &Step,
    ends: &[usize],
    literals: &[u32],
    slices: &[Vectors<S>],
) -> Slice<S> {
    let zero = Slice::splat(simd, false);
    let (mut lowest, mut higher, mut reaches, mut limit) =
        (zero, [zero; BITS], Slice::splat(simd, true), step.threshold);
    for column in step.columns.clone() {
        let (fours, rest) = literals[ends[column - 1]..ends[column]].as_chunks::<4>();
        for four in fours {
            let first = lowest
                .add(Slice(simd, slices[four[0] as usize]), Slice(simd, slices[four[1] as usize]));
            let second = lowest
                .add(Slice(simd, slices[four[2] as usize]), Slice(simd, slices[four[3] as usize]));
            let mut carry = higher[0].add(first, second);
            for bit in 1..BITS {
                carry = higher[bit].add(carry, zero);
            }
        }
        for two in rest.chunks(2) {
            let second = if two.len() == 2 { Slice(simd, slices[two[1] as usize]) } else { zero };
            let mut carry = lowest.add(Slice(simd, slices[two[0] as usize]), second);
            for bit in 0..BITS {
                carry = higher[bit].add(carry, zero);
            }
        }
        (reaches, limit, lowest) = (reaches.compare(lowest, limit), limit >> 1, higher[0]);
        for bit in 1..BITS {
            higher[bit - 1] = higher[bit];
        }
        higher[BITS - 1] = zero;
    }
    reaches = reaches.compare(lowest, limit);
    for bit in 0..BITS - 1 {
        reaches = reaches.compare(higher[bit], limit >> (bit + 1));
    }
    reaches
}
