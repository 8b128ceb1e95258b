//! All sets of so many flips among the first pixels, with each threshold's sum in bit planes.
//!
//! They are sorted by their highest pixel, so those below any pixel come first.

use nnprove_core::{Budget, Stop};

use super::slices::MOST_WORDS;
use crate::circuit::gcd;
use crate::front::Front;

pub(super) struct Tails {
    pub pool: usize,
    pub size: usize,
    /// `counts[size][pixel]` is the number of sets of that size below the pixel.
    counts: Vec<Vec<usize>>,
    pub sums: Vec<Sums>,
}

/// One threshold's sum for each tail: `least + unit * level`.
pub(super) struct Sums {
    pub least: i64,
    pub greatest: i64,
    pub unit: i64,
    /// For each bit of the level, from the lowest, that bit of each tail.
    pub planes: Vec<Vec<u64>>,
}

impl Tails {
    pub fn new(
        front: &Front,
        steps: &[Vec<(usize, i64)>],
        pool: usize,
        size: usize,
        budget: &Budget,
    ) -> Result<Self, Stop> {
        let mut counts = vec![vec![1; pool + 1]];
        for smaller in 0..size {
            let sums = counts[smaller]
                .iter()
                .scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count)));
            counts.push(sums.collect());
        }
        let mut columns = vec![vec![0; pool]; front.thresholds.len()];
        for (pixel, steps) in steps[..pool].iter().enumerate() {
            steps.iter().for_each(|&(threshold, step)| columns[threshold][pixel] = step);
        }
        let (mut all, mut sums, mut longer) = (Vec::new(), Vec::new(), Vec::new());
        for steps in columns {
            budget.check()?;
            sums.clear();
            sums.push(0);
            for (smaller, counts) in counts[..size].iter().enumerate() {
                longer.clear();
                // Room is left above for the flips that are still to come.
                for (step, &count) in steps[..pool + smaller + 1 - size].iter().zip(counts) {
                    longer.extend(sums[..count].iter().map(|sum| sum + step));
                }
                std::mem::swap(&mut sums, &mut longer);
            }
            all.push(Sums::new(
                &mut sums,
                steps.iter().fold(0, |unit, step| gcd(step - steps[0], unit)),
            ));
        }
        Ok(Self { pool, size, counts, sums: all })
    }

    /// The number of tails whose flips are all below a pixel.
    pub fn below(&self, pixel: usize) -> usize {
        self.counts[self.size][pixel.min(self.pool)]
    }

    /// The pixels of one tail.
    pub fn flips(&self, mut lane: usize) -> Vec<usize> {
        let highest = |counts: &Vec<usize>| {
            let pixel = counts.partition_point(|&count| count <= lane) - 1;
            lane -= counts[pixel];
            pixel
        };
        self.counts[1..].iter().rev().map(highest).collect()
    }
}

impl Sums {
    /// Any two sums are a multiple of `spacing` apart.
    fn new(sums: &mut [i64], spacing: i64) -> Self {
        let (least, greatest) =
            sums.iter().fold((i64::MAX, i64::MIN), |ends, &sum| (ends.0.min(sum), ends.1.max(sum)));
        let shift = spacing.max(1).trailing_zeros();
        sums.iter_mut().for_each(|sum| *sum = (*sum - least) >> shift);
        let plane = |bit: u32| {
            let word = |levels: &[i64]| {
                levels
                    .iter()
                    .enumerate()
                    .fold(0, |word, (lane, level)| word | (*level as u64 >> bit & 1) << lane)
            };
            let (whole, rest) = sums.as_chunks::<64>();
            let mut words: Vec<u64> =
                whole.iter().map(|levels| word(levels)).chain([word(rest)]).collect();
            words.resize(words.len().next_multiple_of(MOST_WORDS), 0);
            words
        };
        let bits = i64::BITS - ((greatest - least) >> shift).leading_zeros();
        Self { least, greatest, unit: 1 << shift, planes: (0..bits).map(plane).collect() }
    }
}
