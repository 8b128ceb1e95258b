//! Evaluates a circuit on all values of a few sensors at once, with one bit for each combination.
//!
//! Two popcounts bound a gate's sum over the whole batch, which decides most gates. The others add
//! up only their varying inputs, in bit-sliced counters.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use nnprove_bounds::Isa;
use pulp::{Simd, WithSimd};

use crate::{Circuit, Gate, Literal};

/// The number of sensors that a batch can vary.
pub const FREE_BITS: usize = 11;

const WORDS: usize = (1 << FREE_BITS) / 64;

/// One bit for each combination.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Slice([u64; WORDS]);

const NONE: Slice = Slice([0; WORDS]);
const ALL: Slice = Slice([!0; WORDS]);

/// The bits of the counter that serves most gates.
const SHORT: usize = 8;

/// From this many varying inputs on, it pays to bound how many of them deviate at once.
const WIDE: i64 = 16;

/// The most gates that are bounded side by side.
const GROUP: usize = 8;

/// For each gate of a group, the literals among 64 variables whose weight has the bit `shift`.
#[derive(Clone, Copy, Debug, Default)]
struct Chunk {
    present: [u64; GROUP],
    negated: [u64; GROUP],
    word: u32,
    shift: u32,
}

/// Consecutive gates of which none reads another.
#[derive(Debug)]
struct Group {
    /// The variable of the first.
    first: usize,
    size: usize,
    thresholds: [i64; GROUP],
    /// In order of their shifts.
    chunks: Vec<Chunk>,
    /// Spans the variables that its gates read, and their heaviest weight.
    reads: Range<usize>,
    heaviest: i64,
}

/// A circuit's weights, packed into bits.
#[derive(Debug)]
pub struct Packed {
    sensor_count: usize,
    variable_count: usize,
    groups: Vec<Group>,
    isa: Isa,
}

impl Packed {
    /// Packs a circuit.
    pub fn new(circuit: &Circuit, isa: Isa) -> Self {
        let (sensor_count, mut groups, mut rest) =
            (circuit.sensors.len(), Vec::new(), &circuit.gates[..]);
        while !rest.is_empty() {
            let first = circuit.variable_count() - rest.len();
            let is_ready = |gate: &&Gate| gate.terms.iter().all(|term| term.0.variable() < first);
            let size = rest.iter().take(GROUP).take_while(is_ready).count();
            let (mut chunks, mut thresholds) = (BTreeMap::new(), [i64::MAX; GROUP]);
            for (member, gate) in rest[..size].iter().enumerate() {
                thresholds[member] = gate.threshold;
                for run in gate.terms.chunk_by(|a, b| a.0.variable() / 64 == b.0.variable() / 64) {
                    let (word, shifts) = (
                        (run[0].0.variable() / 64) as u32,
                        run.iter().fold(0, |bits, term| bits | term.1),
                    );
                    for shift in (0..=shifts.ilog2()).filter(|shift| shifts >> shift & 1 == 1) {
                        let chunk = chunks.entry((shift, word)).or_insert(Chunk {
                            word,
                            shift,
                            ..Chunk::default()
                        });
                        for (literal, weight) in run {
                            chunk.present[member] |=
                                (*weight as u64 >> shift & 1) << (literal.variable() % 64);
                            chunk.negated[member] |=
                                u64::from(!literal.value()) << (literal.variable() % 64);
                        }
                    }
                }
            }
            let terms = rest[..size].iter().flat_map(|gate| &gate.terms);
            let (read, heaviest) = (
                terms.clone().map(|term| term.0.variable()),
                terms.map(|term| term.1).max().unwrap_or(0),
            );
            let reads = read.clone().min().unwrap_or(0)..read.max().map_or(0, |last| last + 1);
            groups.push(Group {
                first,
                size,
                thresholds,
                chunks: chunks.into_values().collect(),
                reads,
                heaviest,
            });
            rest = &rest[size..];
        }
        Self { sensor_count, variable_count: circuit.variable_count(), groups, isa }
    }
}

/// The workspace for one batch.
#[derive(Debug)]
pub struct Batch {
    packed: Arc<Packed>,
    /// For each 64 variables: those that are on in most combinations, and those that vary.
    words: Vec<[u64; 2]>,
    /// By literal, for the variables that vary. The last one holds nowhere.
    slices: Vec<Slice>,
    listed: Vec<u32>,
    runs: Vec<(usize, Range<usize>)>,
    work: u64,
}

impl Batch {
    /// Allocates the workspace.
    pub fn new(packed: Arc<Packed>) -> Self {
        let variables = packed.variable_count;
        let (words, slices) = (vec![[0; 2]; variables / 64 + 2], vec![NONE; 2 * variables + 1]);
        let most_listed = packed.groups.iter().map(|group| 72 * group.chunks.len()).max();
        let listed = vec![0; most_listed.unwrap_or(0) + (1 << SHORT)];
        Self { packed, words, slices, listed, runs: Vec::new(), work: 0 }
    }

    /// About how many nanoseconds it has spent since the last call.
    pub fn take_work(&mut self) -> u64 {
        std::mem::take(&mut self.work)
    }

    /// The combinations that turn the goal on. In combination `c`, each sensor has its value in
    /// `pattern`, except that `free[i]` is flipped where `c` has bit `i`.
    pub fn hits(&mut self, pattern: &[bool], free: &[u32]) -> impl Iterator<Item = usize> + use<> {
        self.words.fill([0; 2]);
        for (sensor, &value) in pattern[..self.packed.sensor_count].iter().enumerate() {
            self.words[sensor / 64][0] |= u64::from(value) << (sensor % 64);
        }
        for (bit, &sensor) in free.iter().enumerate() {
            let sensor = sensor as usize;
            let flips = Slice(std::array::from_fn(|word| match bit {
                // Dividing all ones by 3, 5, 17, ... gives runs of 1, 2, 4, ... equal bits.
                0..6 => !(u64::MAX / ((1 << (1 << bit)) + 1)),
                _ => 0u64.wrapping_sub((word >> (bit - 6) & 1) as u64),
            }));
            self.words[sensor / 64][0] &= !(1 << (sensor % 64));
            self.words[sensor / 64][1] |= 1 << (sensor % 64);
            let flipped = Literal::new(sensor, !pattern[sensor]);
            (self.slices[flipped.index()], self.slices[(!flipped).index()]) =
                (flips, Slice(flips.0.map(|word| !word)));
        }
        let isa = self.packed.isa;
        let goal = isa.dispatch(&mut *self);
        let count = if goal == NONE.0 { 0 } else { 1 << free.len() };
        (0..count).filter(move |lane| goal[lane / 64] >> (lane % 64) & 1 == 1)
    }

    #[inline(always)]
    fn run_gates<S: Simd>(&mut self, simd: S) -> Slice {
        let (packed, goal) = (self.packed.clone(), self.packed.variable_count - 1);
        let (mut measured, mut deviations) = (0..0, 0);
        for Group { first, size, thresholds, chunks, reads, heaviest } in &packed.groups {
            self.work += 15 + 6 * chunks.len() as u64;
            let (mut least, mut span) = ([0; GROUP], [0; GROUP]);
            for chunk in chunks {
                // This keeps the compiler from vectorising across chunks, with gathers.
                let chunk = std::hint::black_box(chunk);
                let [on, varying] = self.words[chunk.word as usize];
                for k in 0..GROUP {
                    let holding = (on ^ chunk.negated[k]) & chunk.present[k] & !varying;
                    least[k] += i64::from(holding.count_ones()) << chunk.shift;
                    span[k] += i64::from((chunk.present[k] & varying).count_ones()) << chunk.shift;
                }
            }
            let (mut on, mut open) = (0u64, 0u64);
            for k in 0..GROUP {
                on |= u64::from(least[k] >= thresholds[k]) << k;
                open |= u64::from(least[k] + span[k] >= thresholds[k]) << k;
            }
            open &= !on & ((1 << size) - 1);
            let is_wide =
                open != 0 && reads.end > packed.sensor_count && span[0] / WIDE >= *heaviest;
            if is_wide && *reads != measured {
                (measured, deviations) = (reads.clone(), self.most_deviations(simd, reads.clone()));
            }
            while open != 0 {
                let k = open.trailing_zeros() as usize % GROUP;
                open &= open - 1;
                if is_wide {
                    let mut excess = -thresholds[k];
                    for chunk in chunks {
                        let holding = (self.words[chunk.word as usize][0] ^ chunk.negated[k])
                            & chunk.present[k];
                        excess += i64::from(holding.count_ones()) << chunk.shift;
                    }
                    let reach = heaviest.saturating_mul(deviations);
                    if excess >= reach || excess < -reach {
                        on |= u64::from(excess >= reach) << k;
                        continue;
                    }
                }
                let lanes =
                    self.count(simd, chunks, k, thresholds[k] - least[k], span[k], first + k);
                let is_usually_on = 2 * lanes > 64 * WORDS;
                self.words[(first + k) / 64][1] |=
                    u64::from(!lanes.is_multiple_of(64 * WORDS)) << ((first + k) % 64);
                on |= u64::from(is_usually_on) << k;
            }
            let shifted = u128::from(on) << (first % 64);
            self.words[first / 64][0] |= shifted as u64;
            self.words[first / 64 + 1][0] |= (shifted >> 64) as u64;
        }
        match self.words[goal / 64].map(|word| word >> (goal % 64) & 1) {
            [_, 1] => self.slices[2 * goal],
            [1, _] => ALL,
            _ => NONE,
        }
    }

    /// Sets a gate's slices to where its varying literals, which weigh `span` in all, weigh at least
    /// `need`. Returns the number of combinations in which it is on.
    #[inline(always)]
    fn count<S: Simd>(
        &mut self,
        simd: S,
        chunks: &[Chunk],
        member: usize,
        need: i64,
        span: i64,
        variable: usize,
    ) -> usize {
        self.list(chunks, member);
        let (top, zero) = ((64 - span.leading_zeros()) as usize, simd.splat_u64s(0));
        for part in 0..S::as_simd_u64s(&NONE.0).0.len() {
            let terms = Terms { simd, slices: &self.slices, listed: &self.listed, part };
            let holds = match &self.runs[..] {
                // With a fixed size and shift, the counter stays in registers.
                [(0, run)] if top < SHORT => {
                    terms.reach(&mut [zero; SHORT], &[(0, run.clone())], need)
                }
                runs => terms.reach(&mut [zero; 64][..top + 2], runs, need),
            };
            S::as_mut_simd_u64s(&mut self.slices[2 * variable].0).0[part] = holds;
            S::as_mut_simd_u64s(&mut self.slices[2 * variable + 1].0).0[part] =
                simd.not_u64s(holds);
        }
        let mut lanes = 0;
        for word in self.slices[2 * variable].0 {
            lanes += word.count_ones() as usize;
        }
        lanes
    }

    /// The most of `variables` that differ from their usual values in any one combination.
    #[inline(always)]
    fn most_deviations<S: Simd>(&mut self, simd: S, variables: Range<usize>) -> i64 {
        let mut end = 0;
        for word in variables.start / 64..variables.end.div_ceil(64) {
            let [usual, mut rest] = self.words[word];
            while rest != 0 && end < 1 << (SHORT - 1) {
                let bit = rest.trailing_zeros() as usize;
                self.listed[end] =
                    (Literal::new(64 * word + bit, usual >> bit & 1 == 0)).index() as u32;
                end += usize::from(variables.contains(&(64 * word + bit)));
                rest &= rest - 1;
            }
        }
        if end == 1 << (SHORT - 1) {
            return i64::MAX;
        }
        self.listed[end..end + 8].fill(self.slices.len() as u32 - 1);
        self.work += 100 + 2 * end as u64;
        let mut most = 0;
        for part in 0..S::as_simd_u64s(&NONE.0).0.len() {
            let terms = Terms { simd, slices: &self.slices, listed: &self.listed, part };
            let (mut counter, mut leaders, mut own) =
                ([simd.splat_u64s(0); SHORT], simd.splat_u64s(!0), 0);
            terms.reach(&mut counter, &[(0, 0..end.next_multiple_of(8))], 1 << (SHORT - 1));
            for bit in (0..SHORT).rev() {
                let ahead = simd.and_u64s(leaders, counter[bit]);
                if bytemuck::cast_slice::<_, u64>(&[ahead]).iter().fold(0, |bits, word| bits | word)
                    != 0
                {
                    (leaders, own) = (ahead, own | 1 << bit);
                }
            }
            most = most.max(own);
        }
        most
    }

    /// Lists the varying literals of one gate, in runs of one shift that are padded to eights.
    #[inline(always)]
    fn list(&mut self, chunks: &[Chunk], member: usize) {
        self.runs.clear();
        let (mut start, mut end, nowhere) = (0, 0, self.slices.len() as u32 - 1);
        for (position, chunk) in chunks.iter().enumerate() {
            let (mut rest, negated) =
                (chunk.present[member] & self.words[chunk.word as usize][1], chunk.negated[member]);
            let slots: &mut [u32; 72] =
                self.listed[end..].first_chunk_mut().expect("there is room to spare");
            let mut count = 0;
            while rest != 0 {
                let bit = rest.trailing_zeros();
                slots[count % 64] = 128 * chunk.word + 2 * bit + (negated >> bit & 1) as u32;
                (count, rest) = (count + 1, rest & (rest - 1));
            }
            slots[count.min(64)..][..8].copy_from_slice(&[nowhere; 8]);
            end += count;
            if end > start && chunks.get(position + 1).is_none_or(|next| next.shift != chunk.shift)
            {
                end = end.next_multiple_of(8);
                self.runs.push((chunk.shift as usize, start..end));
                start = end;
            }
        }
        self.work += 100 + 4 * end as u64;
    }
}

impl WithSimd for &mut Batch {
    type Output = [u64; WORDS];

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Self::Output {
        self.run_gates(simd).0
    }
}

/// One vector's part of some slices.
struct Terms<'a, S> {
    simd: S,
    slices: &'a [Slice],
    listed: &'a [u32],
    part: usize,
}

impl<S: Simd> Terms<'_, S> {
    /// Where the runs, each at its shift, add up to `need`. They must sum to less than the weight of
    /// the counter's top bit, which lies at least two above each shift.
    #[inline(always)]
    fn reach(&self, counter: &mut [S::u64s], runs: &[(usize, Range<usize>)], need: i64) -> S::u64s {
        // The counter starts so that it carries into its top bit exactly at `need`.
        let (top, zero) = (counter.len() - 1, self.simd.splat_u64s(0));
        let start = (1 << top) - need as u64;
        for bit in 0..counter.len() {
            counter[bit] = self.simd.splat_u64s(0u64.wrapping_sub(start >> bit & 1));
        }
        for &(shift, ref run) in runs {
            for eight in self.listed[run.clone()].as_chunks::<8>().0 {
                let mut carries = [zero; 8];
                for i in 0..8 {
                    carries[i] = S::as_simd_u64s(&self.slices[eight[i] as usize].0).0[self.part];
                }
                for (bit, pairs) in [(0, 4), (1, 2), (2, 1)] {
                    for i in 0..pairs {
                        carries[i] =
                            self.add(&mut counter[shift + bit], carries[2 * i], carries[2 * i + 1]);
                    }
                }
                for bit in shift + 3..counter.len() {
                    carries[0] = self.add(&mut counter[bit], carries[0], zero);
                }
            }
        }
        counter[top]
    }

    /// Adds two bits to `sum`, and returns the carry.
    #[inline(always)]
    fn add(&self, sum: &mut S::u64s, a: S::u64s, b: S::u64s) -> S::u64s {
        let (simd, old) = (self.simd, *sum);
        *sum = simd.xor_u64s(simd.xor_u64s(a, b), old);
        simd.or_u64s(simd.and_u64s(a, b), simd.and_u64s(simd.or_u64s(a, b), old))
    }
}
