//! Evaluates a circuit on all values of a few sensors at once, with one bit for each combination.
//!
//! Two popcounts bound a gate's sum over the whole batch, which decides most gates. The others add
//! up only their varying inputs, in bit-sliced counters.

use std::sync::Arc;

use nnprove_bounds::Isa;

use crate::{Circuit, Literal};

/// The number of sensors that a batch can vary.
pub const FREE_BITS: usize = 10;

const WORDS: usize = (1 << FREE_BITS) / 64;

/// One bit for each combination.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Slice([u64; WORDS]);

const NONE: Slice = Slice([0; WORDS]);
const ALL: Slice = Slice([!0; WORDS]);

/// The literals among 64 variables whose weight in one gate has the bit `shift`.
#[derive(Clone, Copy, Debug)]
struct Chunk {
    word: u32,
    shift: u32,
    present: u64,
    negated: u64,
}

/// A circuit's weights, packed into bits.
#[derive(Debug)]
pub struct Packed {
    sensor_count: usize,
    chunks: Vec<Chunk>,
    /// For each gate, where its chunks end, and its threshold.
    gates: Vec<(usize, i64)>,
    isa: Isa,
}

impl Packed {
    /// Packs a circuit.
    pub fn new(circuit: &Circuit, isa: Isa) -> Self {
        let (mut chunks, mut gates) = (Vec::new(), Vec::new());
        for gate in &circuit.gates {
            let shifts = gate.terms.iter().fold(0, |bits, term| bits | term.1);
            for shift in (0..62).filter(|shift| shifts >> shift & 1 == 1) {
                for run in gate.terms.chunk_by(|a, b| a.0.variable() / 64 == b.0.variable() / 64) {
                    let word = (run[0].0.variable() / 64) as u32;
                    let mut chunk = Chunk { word, shift, present: 0, negated: 0 };
                    for (literal, weight) in run {
                        chunk.present |= (*weight as u64 >> shift & 1) << (literal.variable() % 64);
                        chunk.negated |= u64::from(!literal.value()) << (literal.variable() % 64);
                    }
                    chunks.extend((chunk.present != 0).then_some(chunk));
                }
            }
            gates.push((chunks.len(), gate.threshold));
        }
        Self { sensor_count: circuit.sensors.len(), chunks, gates, isa }
    }
}

/// The workspace for one batch.
#[derive(Debug)]
pub struct Batch {
    packed: Arc<Packed>,
    /// For each 64 variables: those that are on throughout the batch, and those that vary.
    words: Vec<[u64; 2]>,
    /// By literal, for the variables that vary. The last one holds nowhere.
    slices: Vec<Slice>,
    listed: Vec<u32>,
    counter: [Slice; 66],
    work: u64,
}

impl Batch {
    /// Allocates the workspace.
    pub fn new(packed: Arc<Packed>) -> Self {
        let variables = packed.sensor_count + packed.gates.len();
        let (words, slices) = (vec![[0; 2]; variables / 64 + 1], vec![NONE; 2 * variables + 1]);
        Self {
            packed,
            words,
            slices,
            listed: vec![0; variables + 72],
            counter: [NONE; 66],
            work: 0,
        }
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
            self.vary(Literal::new(sensor, !pattern[sensor]), flips);
        }
        let isa = self.packed.isa;
        let goal = isa.vectorise(
            #[inline(always)]
            || self.run_gates(),
        );
        let count = if goal.0 == NONE.0 { 0 } else { 1 << free.len() };
        (0..count).filter(move |lane| goal.0[lane / 64] >> (lane % 64) & 1 == 1)
    }

    #[inline(always)]
    fn vary(&mut self, literal: Literal, holds: Slice) {
        self.words[literal.variable() / 64][1] |= 1 << (literal.variable() % 64);
        self.slices[literal.index()] = holds;
        for word in 0..WORDS {
            self.slices[(!literal).index()].0[word] = !holds.0[word];
        }
    }

    #[inline(always)]
    fn run_gates(&mut self) -> Slice {
        let (packed, mut start) = (self.packed.clone(), 0);
        let goal = packed.sensor_count + packed.gates.len() - 1;
        self.work += (packed.chunks.len() + 2 * packed.gates.len()) as u64;
        for (position, &(end, threshold)) in packed.gates.iter().enumerate() {
            let (variable, chunks) = (packed.sensor_count + position, &packed.chunks[start..end]);
            start = end;
            let (mut least, mut span) = (0, 0);
            for chunk in chunks {
                let [on, varying] = self.words[chunk.word as usize];
                least += i64::from(((on ^ chunk.negated) & chunk.present & !varying).count_ones())
                    << chunk.shift;
                span += i64::from((chunk.present & varying).count_ones()) << chunk.shift;
            }
            let mut is_on = least >= threshold;
            if !is_on & (least + span >= threshold) {
                let holds = self.count(chunks, threshold - least, span);
                let (mut any, mut all) = (0, !0);
                for word in holds.0 {
                    (any, all) = (any | word, all & word);
                }
                is_on = all == !0;
                if any != 0 && !is_on {
                    self.vary(Literal::new(variable, true), holds);
                }
            }
            self.words[variable / 64][0] |= u64::from(is_on) << (variable % 64);
        }
        match self.words[goal / 64].map(|word| word >> (goal % 64) & 1) {
            [_, 1] => self.slices[2 * goal],
            [1, _] => ALL,
            _ => NONE,
        }
    }

    /// Where the varying literals of `chunks`, which weigh `span` in all, weigh at least `need`.
    #[inline(always)]
    fn count(&mut self, chunks: &[Chunk], need: i64, span: i64) -> Slice {
        // The counter starts so that it carries into its top bit exactly at `need`.
        let top = (64 - span.leading_zeros()) as usize;
        let start = (1 << top) - need;
        for bit in 0..top + 3 {
            self.counter[bit] =
                Slice([0u64.wrapping_sub((start >> bit.min(63) & 1) as u64); WORDS]);
        }
        let mut length = 0;
        for (position, chunk) in chunks.iter().enumerate() {
            let mut rest = chunk.present & self.words[chunk.word as usize][1];
            while rest != 0 {
                let bit = rest.trailing_zeros();
                self.listed[length] =
                    2 * (64 * chunk.word + bit) + (chunk.negated >> bit & 1) as u32;
                (length, rest) = (length + 1, rest & (rest - 1));
            }
            if length > 0 && chunks.get(position + 1).is_none_or(|next| next.shift != chunk.shift) {
                self.add_listed(std::mem::take(&mut length), chunk.shift as usize, top);
            }
        }
        self.counter[top]
    }

    /// Adds the listed literals at one bit of the counter, eight at a time, by carry-save adders.
    #[inline(always)]
    fn add_listed(&mut self, length: usize, shift: usize, top: usize) {
        self.work += 10 + 2 * length as u64;
        self.listed[length..length + 8].fill(self.slices.len() as u32 - 1);
        let [mut ones, mut twos, mut fours] =
            [self.counter[shift], self.counter[shift + 1], self.counter[shift + 2]];
        for group in self.listed[..length.next_multiple_of(8)].as_chunks::<8>().0 {
            let slices = &self.slices;
            let a = full_add(&mut ones, &slices[group[0] as usize], &slices[group[1] as usize]);
            let b = full_add(&mut ones, &slices[group[2] as usize], &slices[group[3] as usize]);
            let first = full_add(&mut twos, &a, &b);
            let a = full_add(&mut ones, &slices[group[4] as usize], &slices[group[5] as usize]);
            let b = full_add(&mut ones, &slices[group[6] as usize], &slices[group[7] as usize]);
            let second = full_add(&mut twos, &a, &b);
            let mut carry = full_add(&mut fours, &first, &second);
            for bit in shift + 3..top + 1 {
                carry = full_add(&mut self.counter[bit], &carry, &NONE);
            }
        }
        (self.counter[shift], self.counter[shift + 1], self.counter[shift + 2]) =
            (ones, twos, fours);
    }
}

/// Adds two bits to `sum`, and returns the carry.
#[inline(always)]
fn full_add(sum: &mut Slice, a: &Slice, b: &Slice) -> Slice {
    let mut carry = NONE;
    for word in 0..WORDS {
        let (s, a, b) = (sum.0[word], a.0[word], b.0[word]);
        (sum.0[word], carry.0[word]) = (s ^ a ^ b, s & a | s & b | a & b);
    }
    carry
}
