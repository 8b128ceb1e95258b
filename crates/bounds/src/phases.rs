//! A list of ranges in two bits for each neuron, for searches that hold millions of boxes.
//!
//! The bits are relative to a `base` list that holds on an enclosing box. They say which of its
//! neurons are gone, and which have an argument of at least zero. All zeros, or no
//! words, stand for the base.

use crate::NeuronRange;

const GONE: u64 = 1;
const NON_NEGATIVE: u64 = 2;

/// The neurons in one word.
const PER_WORD: usize = 32;

/// The number of words for a base of this length.
pub fn words(neurons: usize) -> usize {
    neurons.div_ceil(PER_WORD)
}

/// Packs `ranges`, which came from `base`.
pub fn pack(base: &[NeuronRange], ranges: &[NeuronRange], words: &mut [u64]) {
    let mut next = 0;
    for (word, entries) in words.iter_mut().zip(base.chunks(PER_WORD)) {
        *word = 0;
        for (place, entry) in entries.iter().enumerate() {
            let (is_kept, is_on) = match ranges.get(next) {
                Some(own) => (own.neuron == entry.neuron, own.range.lower >= 0.0),
                None => (false, false),
            };
            *word |= (GONE * u64::from(!is_kept) + NON_NEGATIVE * u64::from(is_kept & is_on))
                << (2 * place);
            next += usize::from(is_kept);
        }
    }
}

/// Sets `ranges` to what the words say.
pub fn unpack(base: &[NeuronRange], words: &[u64], ranges: &mut Vec<NeuronRange>) {
    base.clone_into(ranges);
    if words.is_empty() {
        return;
    }
    let mut kept = 0;
    for (word, entries) in words.iter().zip(base.chunks(PER_WORD)) {
        for (place, entry) in entries.iter().enumerate() {
            let bits = word >> (2 * place);
            let floor = [f64::NEG_INFINITY, 0.0][usize::from(bits & NON_NEGATIVE != 0)];
            ranges[kept] = *entry;
            ranges[kept].range.lower =
                if entry.range.lower > floor { entry.range.lower } else { floor };
            kept += usize::from(bits & GONE == 0);
        }
    }
    ranges.truncate(kept);
}
