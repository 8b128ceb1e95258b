//! The levels of effort with which the neurons of a case are tightened.

use nnprove_bounds::Smooth;

use crate::run::Run;

/// From this many smooth neurons and products on, the coarse levels come first.
const MANY_SMOOTH: usize = 20_000;

#[derive(Clone, Copy)]
pub(super) struct Level {
    /// The gradient steps for each neuron.
    pub steps: usize,
    /// The share of its cost that the search at the level before may spend first.
    pub share: f64,
    /// Whether smooth neurons keep their ranges from intervals, and their lines.
    pub is_coarse: bool,
}

pub(super) const LEVELS: [Level; 5] = [
    Level { steps: 0, share: 0.0, is_coarse: true },
    Level { steps: 10, share: 0.15, is_coarse: true },
    Level { steps: 0, share: 1.0, is_coarse: false },
    Level { steps: 10, share: 0.15, is_coarse: false },
    Level { steps: 40, share: 1.0, is_coarse: false },
];

pub(crate) const LAST_LEVEL: usize = LEVELS.len() - 1;

pub(crate) fn is_coarse(level: usize) -> bool {
    LEVELS.get(level).is_some_and(|own| own.is_coarse)
}

/// The position of the first level of a run. No proof step expresses a coarse one.
pub(super) fn first(run: &Run) -> usize {
    let is_large = run.network.smooth_count() >= MANY_SMOOTH && !run.proof.is_recorded();
    LEVELS.iter().take_while(|level| level.is_coarse && !is_large).count()
}

impl Level {
    /// The passes through a plan that tighten one batch.
    pub fn passes(self) -> f64 {
        (2 * self.steps + 3) as f64
    }

    pub fn smooth(self) -> Smooth {
        if self.is_coarse { Smooth::Fixed } else { Smooth::Tuned }
    }
}
