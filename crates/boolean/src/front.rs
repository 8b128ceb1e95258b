//! A circuit seen from the centre of a region: sums of flips, and the gates that read those.

use crate::wiring::{Wiring, constant, renamed};
use crate::{Gate, Literal, Logic, Region};

/// A first-layer gate. It is on when the steps of the flipped inputs sum to at least `need`.
#[derive(Clone, Debug)]
pub(crate) struct Threshold {
    pub need: i64,
    /// Free inputs, and what flipping each adds.
    pub steps: Vec<(usize, i64)>,
}

/// It agrees with the circuit within the region's radius and fixed inputs.
#[derive(Clone, Debug)]
pub(crate) struct Front {
    /// Those that the region leaves open and the outputs depend on.
    pub thresholds: Vec<Threshold>,
    /// Its inputs are the thresholds.
    pub head: Logic,
    pub outputs: Vec<Literal>,
}

impl Threshold {
    fn of(gate: &Gate, region: &Region) -> Self {
        let mut own = Self { need: gate.threshold, steps: Vec::new() };
        for &(literal, weight) in &gate.terms {
            let holds = literal.holds(&region.centre);
            own.need -= if holds { weight } else { 0 };
            own.steps.extend(
                region.free[literal.variable()]
                    .then_some((literal.variable(), if holds { -weight } else { weight })),
            );
        }
        own
    }

    /// The least and the greatest sum of at most `flips` steps.
    pub fn range(&self, flips: usize) -> [i64; 2] {
        let mut steps: Vec<_> = self.steps.iter().map(|step| step.1).collect();
        steps.sort_unstable();
        [
            steps.iter().take(flips).map(|&step| step.min(0)).sum(),
            steps.iter().rev().take(flips).map(|&step| step.max(0)).sum(),
        ]
    }
}

impl Front {
    pub fn new(logic: &Logic, outputs: &[Literal], region: &Region) -> Self {
        let alone = |input| Gate { terms: vec![(Literal::new(input, true), 1)], threshold: 1 };
        let is_first =
            |gate: &&Gate| gate.terms.iter().all(|term| term.0.variable() < logic.inputs);
        let inputs = (0..logic.inputs).map(|input| Some(Threshold::of(&alone(input), region)));
        let gates = logic
            .gates
            .iter()
            .map(|gate| Some(gate).filter(is_first).map(|gate| Threshold::of(gate, region)));
        let (mut wiring, mut names) = (Wiring::new(logic.inputs + logic.gates.len()), Vec::new());
        let all: Vec<_> = inputs.chain(gates).collect();
        for (variable, threshold) in all.iter().enumerate() {
            names.push(match threshold.as_ref().map(|own| (own.need, own.range(region.radius))) {
                Some((need, [least, greatest])) if need <= least || need > greatest => {
                    constant(need <= least)
                }
                Some(_) => wiring.input(variable),
                None => wiring.copy(&logic.gates[variable - logic.inputs], &names),
            });
        }
        let mut outputs: Vec<_> = outputs.iter().map(|&output| renamed(output, &names)).collect();
        let Logic { inputs, mut gates } = wiring.finish(&mut outputs);

        let mut is_read = vec![false; inputs + gates.len()];
        let read = gates.iter().flat_map(|gate| &gate.terms).map(|term| &term.0);
        read.chain(&outputs).for_each(|literal| is_read[literal.variable()] = true);
        let (mut thresholds, mut names) = (Vec::new(), Vec::new());
        for (threshold, &is_read) in all.into_iter().zip(&is_read) {
            names.push(Literal::new(thresholds.len(), true));
            thresholds.extend(threshold.filter(|_| is_read));
        }
        names.extend((0..gates.len()).map(|gate| Literal::new(thresholds.len() + gate, true)));
        let read = gates.iter_mut().flat_map(|gate| &mut gate.terms).map(|term| &mut term.0);
        read.chain(&mut outputs).for_each(|literal| *literal = renamed(*literal, &names));
        Self { head: Logic { inputs: thresholds.len(), gates }, thresholds, outputs }
    }

    /// The first output that surely holds, if some thresholds are known. It adds the gates to `values`.
    pub fn outcome(&self, values: &mut Vec<Option<bool>>) -> Option<u32> {
        values.truncate(self.head.inputs);
        for gate in &self.head.gates {
            let (mut least, mut greatest) = (0, 0);
            for &(literal, weight) in &gate.terms {
                least += weight * i64::from(values[literal.variable()] == Some(literal.value()));
                greatest +=
                    weight * i64::from(values[literal.variable()] != Some(!literal.value()));
            }
            values.push(
                (least >= gate.threshold || greatest < gate.threshold)
                    .then_some(least >= gate.threshold),
            );
        }
        self.outputs
            .iter()
            .position(|output| values[output.variable()] == Some(output.value()))
            .map(|output| output as u32)
    }

    /// An order of all inputs that keeps the partial sums few.
    ///
    /// Thresholds take turns, each time the one with the fewest inputs left, and place theirs. That
    /// closes a convolution's windows one by one. Among a threshold's inputs the heavy ones go first,
    /// and those that move the same thresholds the same way go together, so their sums coincide.
    pub fn order(&self, region: &Region) -> Vec<u32> {
        let inputs = region.centre.len();
        let (mut readers, mut weights) = (vec![Vec::new(); inputs], vec![0.0; inputs]);
        for (number, threshold) in self.thresholds.iter().enumerate() {
            let total: f64 = threshold.steps.iter().map(|step| step.1.abs() as f64).sum();
            for &(input, step) in &threshold.steps {
                readers[input].push((number, step > 0));
                weights[input] += step.abs() as f64 / total;
            }
        }
        let mut left: Vec<_> =
            self.thresholds.iter().map(|threshold| threshold.steps.len()).collect();
        let mut turns: Vec<_> = (0..left.len()).collect();
        turns.sort_by_key(|&number| (2 * self.thresholds[number].need - 1).abs());
        let mut rank = vec![0; turns.len()];
        (0..turns.len()).for_each(|turn| rank[turns[turn]] = turn);
        let (mut is_placed, mut order) = (vec![false; inputs], Vec::new());
        while let Some(&next) =
            turns.iter().filter(|&&number| left[number] > 0).min_by_key(|&&number| left[number])
        {
            let mut own: Vec<_> = self.thresholds[next]
                .steps
                .iter()
                .map(|step| step.0)
                .filter(|&input| !is_placed[input])
                .collect();
            own.sort_by_cached_key(|&input| {
                let mut signs: Vec<_> =
                    readers[input].iter().map(|&(number, is_up)| (rank[number], is_up)).collect();
                signs.sort_unstable();
                // As in a Gray code, neighbours then differ in few signs.
                (1..signs.len()).for_each(|place| signs[place].1 ^= signs[place - 1].1);
                (-(2.0 * weights[input].log2()).round() as i32, signs)
            });
            for input in own {
                is_placed[input] = true;
                readers[input].iter().for_each(|reader| left[reader.0] -= 1);
                order.push(input as u32);
            }
        }
        order.extend((0..inputs as u32).filter(|&input| !is_placed[input as usize]));
        order
    }
}
