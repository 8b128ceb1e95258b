//! The choice of an action that the rules allow. `template.c` does the same in C.

use crate::Rule;

/// The rule with finite sides for every input, and only actions that exist.
///
/// A missing or NaN end is unbounded, because forbidding too much is the harmless mistake.
pub(crate) fn tidy(rule: &Rule, inputs: usize, outputs: usize) -> Rule {
    let side = |input| {
        let [low, high] = rule.sides.get(input).copied().unwrap_or([f64::NAN; 2]);
        let end = |end: f64, unbounded| if end.is_nan() { unbounded } else { finite(end) };
        [end(low, f64::MIN), end(high, f64::MAX)]
    };
    let exists = |&action: &u32| (action as usize) < outputs;
    Rule {
        sides: (0..inputs).map(side).collect(),
        forbidden: rule.forbidden.iter().copied().filter(exists).collect(),
        prefers_lowest: rule.prefers_lowest,
    }
}

/// Whether the lowest score is best, if there are rules and they agree.
pub(crate) fn prefers_lowest(rules: &[Rule]) -> Option<bool> {
    let lowest = rules.first()?.prefers_lowest;
    rules.iter().all(|rule| rule.prefers_lowest == lowest).then_some(lowest)
}

pub(crate) fn best_action(rules: &[Rule], state: &[f64], scores: &[f64]) -> Option<usize> {
    let lowest = prefers_lowest(rules)?;
    let mut best: Option<usize> = None;
    for (action, &score) in scores.iter().enumerate() {
        let is_better = match best {
            None => !score.is_nan(),
            Some(best) if lowest => score < scores[best],
            Some(best) => score > scores[best],
        };
        if is_better && !rules.iter().any(|rule| forbids(rule, state, action)) {
            best = Some(action);
        }
    }
    best
}

fn forbids(rule: &Rule, state: &[f64], action: usize) -> bool {
    // A NaN is never beyond a side, and an infinity is not beyond an unbounded one.
    let is_beyond =
        |(side, &value): (&[f64; 2], _)| finite(value) < side[0] || finite(value) > side[1];
    rule.forbidden.contains(&(action as u32)) && !rule.sides.iter().zip(state).any(is_beyond)
}

fn finite(value: f64) -> f64 {
    value.clamp(f64::MIN, f64::MAX)
}
