//! Chooses the next threshold and its time slice. Nothing here bears on soundness.
//!
//! Thresholds near the true number are the hardest. One that stays undecided splits the bracket,
//! and the search works on the gaps outside all such thresholds. Only when those are narrow does it
//! double the slice and retry the outermost, which are the easiest.

use std::time::Duration;

const FIRST_SLICE: Duration = Duration::from_millis(50);

/// A missing end is sought by multiplying by this.
const GROWTH: f64 = 8.0;

/// It is no longer sought beyond this many undecided thresholds, which are retried instead.
const MOST_BLIND_STEPS: usize = 8;

/// A missing lower end is not sought below this.
const FLOOR: f64 = -1e30;

struct Undecided {
    threshold: f64,
    /// The slice that it ran out of, or `None` if more time would not help.
    outlasted: Option<Duration>,
}

pub(super) struct Schedule {
    /// In ascending order.
    undecided: Vec<Undecided>,
    slice: Duration,
    doublings: u32,
    width: f64,
    /// The first and the last threshold to try while there is no witness.
    ascent: (f64, f64),
}

impl Schedule {
    pub fn new(width: f64, ascent: (f64, f64)) -> Self {
        Self { undecided: Vec::new(), slice: FIRST_SLICE, doublings: 0, width, ascent }
    }

    /// The width that is narrow enough. Around zero a relative one cannot be reached.
    fn tolerance(&self, lower: f64, upper: f64) -> f64 {
        let least = if lower <= 0.0 && 0.0 <= upper { self.width } else { 0.0 };
        let ends = [lower, upper].into_iter().filter(|end| end.is_finite());
        self.width * ends.map(f64::abs).fold(least, f64::max)
    }

    pub fn is_narrow(&self, lower: f64, upper: f64) -> bool {
        upper - lower <= self.tolerance(lower, upper) || upper <= lower.next_up()
    }

    /// Keeps slices well above the time that even an easy threshold takes on this network.
    pub fn allow_for(&mut self, easy: Duration) {
        self.slice = self.slice.max(easy * 4);
    }

    pub fn leave_undecided(&mut self, threshold: f64, outlasted: Option<Duration>) {
        self.undecided.retain(|other| other.threshold != threshold);
        let position = self.undecided.partition_point(|other| other.threshold < threshold);
        self.undecided.insert(position, Undecided { threshold, outlasted });
    }

    pub fn has_undecided(&self) -> bool {
        !self.undecided.is_empty()
    }

    /// The next threshold and its slice, unless nothing is left to try.
    pub fn next(&mut self, lower: f64, upper: f64) -> Option<(f64, Duration)> {
        let is_inside = |t: f64| lower < t && (t < upper || upper == f64::INFINITY);
        self.undecided.retain(|other| is_inside(other.threshold));
        loop {
            let slow = || self.undecided.iter().filter_map(|u| Some((u.threshold, u.outlasted?)));
            let outermost = [slow().next(), slow().next_back()];
            let retry = outermost.iter().flatten().find(|tried| tried.1 < self.slice);
            let fresh = self.in_a_gap(lower, upper, outermost[0].is_some());
            if let Some(threshold) = fresh.or(retry.map(|tried| tried.0)) {
                return Some((threshold, self.slice));
            }
            outermost[0]?;
            self.slice = self.slice.saturating_mul(2);
            self.doublings += 1;
        }
    }

    fn in_a_gap(&self, lower: f64, upper: f64, can_retry: bool) -> Option<f64> {
        let (Some(first), Some(last)) = (self.undecided.first(), self.undecided.last()) else {
            return self.between(lower, upper);
        };
        let top = if upper.is_finite() { upper } else { first.threshold };
        let finest = self.tolerance(lower, top) / 4.0;
        let share = if can_retry { 1.0 / f64::from(8 + 4 * self.doublings) } else { 0.0 };
        let bottom = if lower.is_finite() { lower } else { first.threshold };
        let is_worthwhile = |&(from, to): &(f64, f64)| match to - from {
            f64::INFINITY => self.undecided.len() < MOST_BLIND_STEPS,
            gap => gap > finest && (gap > share * (top - bottom) || from >= 0.0 && gap > from),
        };
        let mut gaps = [(lower, first.threshold), (last.threshold, upper)];
        gaps.sort_by(|a, b| (b.1 - b.0).total_cmp(&(a.1 - a.0)));
        gaps.into_iter().filter(is_worthwhile).find_map(|(from, to)| self.between(from, to))
    }

    /// The middle, or the middle order of magnitude where the ends are far apart.
    fn between(&self, from: f64, to: f64) -> Option<f64> {
        let (unit, (first, last)) = (to.abs().max(1.0), self.ascent);
        let threshold = if to == f64::INFINITY {
            (from * GROWTH).max(first).min(last)
        } else if from == f64::NEG_INFINITY {
            (to - unit * GROWTH).max(FLOOR)
        } else if from == 0.0 {
            to / 4.0
        } else if from > 0.0 && to > 4.0 * from {
            from.sqrt() * to.sqrt()
        } else if to - from > 16.0 * unit {
            to - (to - from).sqrt() * unit.sqrt()
        } else {
            from.midpoint(to)
        };
        (from < threshold && threshold < to).then_some(threshold)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Seeks `truth` from `lower`, where a threshold takes `cost` seconds, or is never decided.
    fn simulate(
        mut lower: f64,
        truth: f64,
        seconds: f64,
        cost: fn(f64) -> Option<f64>,
    ) -> [f64; 2] {
        let (mut schedule, mut upper, mut spent) =
            (Schedule::new(1e-3, (0.01, 1e9)), f64::INFINITY, 0.0);
        while spent < seconds && !schedule.is_narrow(lower, upper) {
            let Some((threshold, slice)) = schedule.next(lower, upper) else { break };
            match cost(threshold) {
                None => schedule.leave_undecided(threshold, None),
                Some(cost) if cost > slice.as_secs_f64() => {
                    schedule.leave_undecided(threshold, Some(slice))
                }
                Some(_) if threshold < truth => lower = threshold,
                Some(_) => upper = threshold,
            }
            spent += cost(threshold).unwrap_or(0.0).min(slice.as_secs_f64());
        }
        [lower, upper]
    }

    #[test]
    fn a_hopeless_zone_is_approached_from_both_sides() {
        let cost = |t| Some(if (0.002..0.1).contains(&t) { 1e9 } else { 0.01 });
        let [lower, upper] = simulate(0.0, 0.05, 5.0, cost);
        assert!(lower >= 0.001 && upper < 0.11, "{lower} {upper}");
    }

    #[test]
    fn slices_grow_until_slow_thresholds_are_decided() {
        let [lower, upper] = simulate(0.0, 0.3, 200.0, |_| Some(3.0));
        assert!(upper - lower <= 1e-3 * upper, "{lower} {upper}");
    }

    #[test]
    fn it_ends_beside_a_zone_that_time_cannot_decide() {
        let cost = |t| (!(0.4..0.6).contains(&t)).then_some(0.0);
        let [lower, upper] = simulate(0.0, 0.5, f64::INFINITY, cost);
        assert!(lower > 0.399 && upper < 0.601, "{lower} {upper}");
        assert_eq!(simulate(0.0, 0.5, f64::INFINITY, |_| None), [0.0, f64::INFINITY]);
    }

    #[test]
    fn a_far_or_missing_lower_end_costs_few_steps() {
        for start in [-1e80, f64::NEG_INFINITY] {
            let [lower, upper] = simulate(start, -7.0, 0.25, |_| Some(0.01));
            assert!(upper - lower < 0.01, "{lower} {upper}");
        }
    }
}
