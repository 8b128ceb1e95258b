//! Looks for a member where a literal holds, by flipping the inputs that a smoothed circuit favours.
//! It proves nothing.

use fastrand::Rng;
use nnprove_core::Budget;

use crate::{Literal, Logic, Region};

/// It ignores the region's clauses, so it finds nothing where there are any. It visits about `work` weights.
pub fn climb(
    logic: &Logic,
    target: Literal,
    region: &Region,
    work: usize,
    budget: &Budget,
) -> Option<Vec<bool>> {
    let (mut rng, free) = (Rng::with_seed(budget.seed), Vec::from_iter(region.free_inputs()));
    let (mut input, mut flipped, mut softness) = (region.centre.clone(), Vec::new(), 1.0);
    let steps = if region.clauses.is_empty() && region.reach() > 0 {
        work / (2 * logic.edge_count() + logic.inputs + 20)
    } else {
        0
    };
    for step in (0..steps).take_while(|_| budget.check().is_ok()) {
        if step % (4 * region.reach() + 20) == 0 {
            (input, flipped, softness) = (region.centre.clone(), Vec::new(), 0.1 + rng.f64());
        }
        let Some(wishes) = wishes(logic, target, &input, softness) else { return Some(input) };
        let gain = |own: usize, rng: &mut Rng| {
            (if input[own] { -wishes[own] } else { wishes[own] }) * (0.5 + rng.f64())
        };
        let mut best = |among: &[usize], is_flipped: bool| {
            let scored = among
                .iter()
                .filter(|&&own| (input[own] != region.centre[own]) == is_flipped)
                .map(|&own| (gain(own, &mut rng), own));
            scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|pair| pair.1)
        };
        let (added, removed) =
            (best(&free, false), best(&flipped, true).filter(|_| flipped.len() >= region.reach()));
        flipped.retain(|&own| Some(own) != removed);
        flipped.extend(added);
        added.into_iter().chain(removed).for_each(|own| input[own] ^= true);
    }
    None
}

/// For each variable, how much turning it on would help. `None` if the target holds already.
fn wishes(logic: &Logic, target: Literal, input: &[bool], softness: f64) -> Option<Vec<f64>> {
    let (mut values, mut slopes) = (input.to_vec(), Vec::new());
    for gate in &logic.gates {
        let (mut sum, mut squares) = (0, f64::MIN_POSITIVE);
        for &(literal, weight) in &gate.terms {
            (sum, squares) = (
                sum + weight * i64::from(literal.holds(&values)),
                squares + (weight as f64).powi(2),
            );
        }
        values.push(sum >= gate.threshold);
        let (spread, margin) = (softness * squares.sqrt(), (sum - gate.threshold) as f64 + 0.5);
        slopes.push(1.0 / (spread * (1.0 + (margin / spread).powi(2)).powi(2)));
    }
    let mut wishes = vec![0.0; values.len()];
    wishes[target.variable()] = if target.value() { 1.0 } else { -1.0 };
    for (position, gate) in logic.gates.iter().enumerate().rev() {
        let wish = wishes[logic.inputs + position] * slopes[position];
        for &(literal, weight) in &gate.terms {
            wishes[literal.variable()] +=
                wish * if literal.value() { weight } else { -weight } as f64;
        }
    }
    (!target.holds(&values)).then_some(wishes)
}
