//! Chooses the input to split.

use nnprove_bounds::LinearBounds;
use nnprove_core::Interval;

use crate::tune;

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

    /// Charges each neuron the gap between its lines, times its coefficient in lane 0.
    pub fn charge(&mut self, bounds: &LinearBounds) {
        let neurons = self.neurons.iter_mut().zip(bounds.lines()).zip(bounds.sensitivities(0));
        for (((blame, [below, above]), coefficient), r) in neurons.zip(bounds.relaxed()) {
            let gap = above.intercept - below.intercept;
            let at = above.intercept + above.slope * r.argument - r.argument.max(0.0);
            *blame += if coefficient < 0.0 {
                -coefficient * (gap + tune!("AT", 0.0) * at)
            } else {
                tune!("POS", 0.3) * coefficient * gap
            };
        }
    }

    /// Passes the charges on to the inputs that move each neuron within `region`, and returns the
    /// position among the free inputs of the one charged most. `None` if none can be halved.
    pub fn heaviest_input(&mut self, bounds: &LinearBounds, region: &[Interval]) -> Option<usize> {
        self.inputs.clear();
        self.inputs.resize(region.len(), 0.0);
        let power = tune!("POWER", 1.0);
        for (neuron, &blame) in self.neurons.iter().enumerate().filter(|pair| *pair.1 > 0.0) {
            let moves = bounds
                .influence(neuron)
                .iter()
                .zip(region)
                .map(|(slope, side)| slope * side.width())
                .map(|m| if power == 2.0 { m * m } else { m });
            let factor = blame / (moves.clone().sum::<f64>() + f64::MIN_POSITIVE);
            self.inputs.iter_mut().zip(moves).for_each(|(charge, moved)| *charge += factor * moved);
        }
        let key = |input: usize| (self.inputs[input].max(0.0), region[input].width());
        (0..region.len())
            .filter(|&input| can_halve(region[input]))
            .reduce(|a, b| if key(b) > key(a) { b } else { a })
    }
}

fn can_halve(side: Interval) -> bool {
    side.lower < side.middle() && side.middle() < side.upper
}
