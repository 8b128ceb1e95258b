//! The history of an interval, in little space however long its search runs.

use std::time::Duration;

/// Moments are kept about this factor apart in time.
const SPACING: f64 = 1.05;

#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(feature = "cli"), expect(dead_code))]
pub(crate) struct Moment {
    pub seconds: f64,
    pub lower: f64,
    pub upper: f64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Trail(Vec<Moment>);

impl Trail {
    pub fn record(&mut self, elapsed: Duration, lower: f64, upper: f64) {
        if matches!(self.0[..], [.., before, last] if last.seconds < SPACING * before.seconds) {
            self.0.pop();
        }
        self.0.push(Moment { seconds: elapsed.as_secs_f64(), lower, upper });
    }

    #[cfg(feature = "cli")]
    pub fn moments(&self) -> &[Moment] {
        &self.0
    }
}

/// How far `verify` had got, whenever a watcher looked. Each trail has it as its lower end.
#[cfg(feature = "cli")]
#[derive(Debug, Default)]
pub(crate) struct History {
    pub proved: Trail,
    pub bound: Trail,
}

#[cfg(feature = "cli")]
impl History {
    pub fn record(&mut self, elapsed: Duration, statistics: nnprove_core::Statistics) {
        self.proved.record(elapsed, statistics.proved_share, 1.0);
        if let Some(bound) = statistics.bound {
            self.bound.record(elapsed, bound, f64::INFINITY);
        }
    }
}
