//! Chooses the input to split.

use nnprove_bounds::LinearBounds;
use nnprove_core::{Activation, Interval};

/// Products whose remainders cost a cut nothing still curve away from it, so they keep some blame.
const LEAST_SHARE: f64 = 0.01;

/// How much each relaxed neuron has cost the open disjuncts of one box.
#[derive(Default)]
pub(super) struct Blame {
    neurons: Vec<f64>,
    inputs: Vec<f64>,
}

impl Blame {
    pub fn reset(&mut self, bounds: &LinearBounds) {
        self.neurons.clear();
        self.neurons.resize(bounds.relaxed().len(), 0.0);
    }

    /// Charges each neuron what it cost a lane.
    pub fn charge(&mut self, bounds: &LinearBounds, lane: usize) {
        let costs = losses(bounds, lane).zip(bounds.paid_shares(lane));
        for (blame, (loss, share)) in self.neurons.iter_mut().zip(costs) {
            *blame += loss * share.max(LEAST_SHARE);
        }
    }

    /// Passes the charges on to the inputs that move each neuron within `region`.
    pub fn pass_to_inputs(&mut self, bounds: &LinearBounds, region: &[Interval]) {
        self.inputs.clear();
        self.inputs.resize(region.len(), 0.0);
        let count = self.neurons.len();
        for (neuron, &blame) in self.neurons.iter().enumerate().filter(|pair| *pair.1 > 0.0) {
            let slopes = bounds.influence(neuron).iter();
            let moves = slopes.zip(region).map(|(slope, side)| slope * side.width());
            // An early neuron's gap also widens the ranges of those after it.
            let knock_on = ((30 + count - neuron) as f64).powi(4);
            let factor = blame * knock_on / (moves.clone().sum::<f64>() + f64::MIN_POSITIVE);
            self.inputs.iter_mut().zip(moves).for_each(|(charge, moved)| *charge += factor * moved);
        }
    }

    /// The position among the free inputs of the one charged most, of those that can be halved.
    pub fn heaviest_input(&self, region: &[Interval]) -> Option<usize> {
        let key = |input: usize| (self.inputs[input].max(0.0), region[input].width());
        let candidates = (0..region.len()).filter(|&input| can_halve(region[input]));
        candidates.reduce(|a, b| if key(b) > key(a) { b } else { a })
    }
}

/// For each relaxed neuron, the gap between its lines times its coefficient in a lane.
pub(super) fn losses(bounds: &LinearBounds, lane: usize) -> impl Iterator<Item = f64> {
    bounds.relaxed().iter().zip(bounds.sensitivities(lane)).map(|(neuron, coefficient)| {
        // A ReLU's line below was fitted to the LP's point, so less of its gap counts.
        let share = if neuron.function == Some(Activation::Relu) { 0.3 } else { 1.0 };
        (-coefficient).max(share * coefficient) * neuron.gap
    })
}

pub(super) fn can_halve(side: Interval) -> bool {
    side.lower < side.middle() && side.middle() < side.upper
}
