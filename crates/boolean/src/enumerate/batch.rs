//! Evaluates the head on a run of tails, with the thresholds and gates that are constant folded away.

use std::ops::Range;

use nnprove_bounds::Isa;
use pulp::{Simd, WithSimd};

use super::tails::Tails;
use crate::Literal;
use crate::front::Front;

/// The bits of the counters for gates with few terms, with some, and with any number.
const SHORT: usize = 4;
const MEDIUM: usize = 7;
const LONG: usize = 32;

/// The words of the widest vector.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Room([u64; 8]);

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
    /// By literal, one vector.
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
        let (slices, all): (&mut [S::u64s], _) =
            (bytemuck::cast_slice_mut(slices), simd.splat_u64s(!0));
        for vector in 0..self.lanes.div_ceil(64 * S::U64_LANES) {
            for &(variable, level) in &*levels {
                let mut reaches = all;
                for (bit, plane) in self.tails.sums[variable].planes.iter().enumerate() {
                    reaches =
                        compare(simd, reaches, S::as_simd_u64s(plane).0[vector], level >> bit);
                }
                (slices[2 * variable], slices[2 * variable + 1]) =
                    (reaches, simd.xor_u64s(reaches, all));
            }
            for step in &*steps {
                let reaches = match step.terms.ilog2() as usize {
                    ..SHORT => add_up::<S, SHORT>(simd, step, ends, literals, slices),
                    SHORT..MEDIUM => add_up::<S, MEDIUM>(simd, step, ends, literals, slices),
                    _ => add_up::<S, LONG>(simd, step, ends, literals, slices),
                };
                (slices[2 * step.variable], slices[2 * step.variable + 1]) =
                    (reaches, simd.xor_u64s(reaches, all));
            }
            let first = vector * 64 * S::U64_LANES;
            for (position, output) in front.outputs.iter().enumerate() {
                let words: &[u64] =
                    bytemuck::cast_slice(std::slice::from_ref(&slices[output.index()]));
                let (mut found, left) = (0, self.lanes - first);
                for word in 0..if varies[output.index()] { S::U64_LANES } else { 0 } {
                    let bits = match left >= 64 * word + 64 {
                        true => words[word],
                        false => words[word] & ((1 << left.saturating_sub(64 * word)) - 1),
                    };
                    if self.seeks && bits != 0 {
                        return Some(first + 64 * word + bits.trailing_zeros() as usize);
                    }
                    found += bits.count_ones();
                }
                self.counts[position] += u128::from(found);
            }
        }
        None
    }
}

/// One step of `number >= limit`, from the lowest bit up. The limit's bit is its last.
#[inline(always)]
fn compare<S: Simd>(simd: S, so_far: S::u64s, bit: S::u64s, limit: i64) -> S::u64s {
    majority(simd, so_far, bit, simd.splat_u64s(((limit & 1) - 1) as u64))
}

#[inline(always)]
fn majority<S: Simd>(simd: S, a: S::u64s, b: S::u64s, c: S::u64s) -> S::u64s {
    simd.or_u64s(simd.and_u64s(a, b), simd.and_u64s(c, simd.or_u64s(a, b)))
}

/// Adds two bits to a plane, and returns the carry.
#[inline(always)]
fn add_two<S: Simd>(simd: S, plane: &mut S::u64s, a: S::u64s, b: S::u64s) -> S::u64s {
    let carry = majority(simd, *plane, a, b);
    *plane = simd.xor_u64s(simd.xor_u64s(*plane, a), b);
    carry
}

/// Whether a gate's sum reaches its threshold. A column and the carry into it sum to less than twice its terms.
#[inline(always)]
fn add_up<S: Simd, const BITS: usize>(
    simd: S,
    step: &Step,
    ends: &[usize],
    literals: &[u32],
    slices: &[S::u64s],
) -> S::u64s {
    let zero = simd.splat_u64s(0);
    let (mut lowest, mut higher, mut reaches, mut limit) =
        (zero, [zero; BITS], simd.splat_u64s(!0), step.threshold);
    for column in step.columns.clone() {
        let (fours, rest) = literals[ends[column - 1]..ends[column]].as_chunks::<4>();
        for four in fours {
            let first =
                add_two(simd, &mut lowest, slices[four[0] as usize], slices[four[1] as usize]);
            let second =
                add_two(simd, &mut lowest, slices[four[2] as usize], slices[four[3] as usize]);
            let mut carry = add_two(simd, &mut higher[0], first, second);
            for bit in 1..BITS {
                carry = add_two(simd, &mut higher[bit], carry, zero);
            }
        }
        for &literal in rest {
            let mut carry = add_two(simd, &mut lowest, slices[literal as usize], zero);
            for bit in 0..BITS {
                carry = add_two(simd, &mut higher[bit], carry, zero);
            }
        }
        (reaches, limit, lowest) = (compare(simd, reaches, lowest, limit), limit >> 1, higher[0]);
        for bit in 1..BITS {
            higher[bit - 1] = higher[bit];
        }
        higher[BITS - 1] = zero;
    }
    reaches = compare(simd, reaches, lowest, limit);
    for bit in 0..BITS - 1 {
        reaches = compare(simd, reaches, higher[bit], limit >> (bit + 1));
    }
    reaches
}
