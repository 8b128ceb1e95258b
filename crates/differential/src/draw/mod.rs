//! The question of a seed.

mod condition;
mod model;

use fastrand::Rng;

use crate::Options;
use crate::oracle::Oracle;
use crate::question::Question;

/// The question, and an oracle for its model.
pub fn question(seed: u64) -> (Question, Oracle) {
    let rng = &mut Rng::with_seed(seed);
    let options = Options {
        threads: if one_in(rng, 16) { rng.usize(2..=3) } else { 1 },
        seed: rng.u64(..4),
        memory: one_in(rng, 32).then(|| 1 << rng.u32(9..16)),
        always_records: one_in(rng, 8),
        is_interrupted: one_in(rng, 8),
    };
    let model = model::draw(rng);
    condition::draw(rng, model, options)
}

fn one_in(rng: &mut Rng, count: u32) -> bool {
    rng.u32(..count) == 0
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
