//! The yardstick for `count`: visits every input of a ball, with running sums, on one core.
//!
//! `enumerate NETWORK CENTRE RADIUS` takes one hidden layer of up to 8 neurons with weights of -1 and 1.

use std::path::Path;
use std::time::Instant;

use nnprove_boolean::{Classifier, Gate};
use nnprove_core::{Budget, Rational};
use nnprove_formats::samples::{self, Expected};
use nnprove_formats::{File, onnx};

/// Each neuron has a byte of `sums`, whose highest bit says that it is on.
fn pattern(sums: u64) -> usize {
    ((sums & 0x8080_8080_8080_8080).wrapping_mul(0x0002_0408_1020_4081) >> 56) as usize
}

/// The inputs, and the wrong ones, that up to `flips` more of `steps` reach.
fn visit(sums: u64, steps: &[u64], flips: usize, is_wrong: &[u8; 256]) -> [u64; 2] {
    let wrong = |sums: u64| u64::from(is_wrong[pattern(sums)]);
    match flips {
        0 => [1, wrong(sums)],
        1 => [
            1 + steps.len() as u64,
            wrong(sums) + steps.iter().map(|&step| wrong(sums.wrapping_add(step))).sum::<u64>(),
        ],
        _ => (0..steps.len()).fold([1, wrong(sums)], |[all, failing], next| {
            let [more, more_failing] =
                visit(sums.wrapping_add(steps[next]), &steps[..next], flips - 1, is_wrong);
            [all + more, failing + more_failing]
        }),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, network, centre, radius] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: enumerate NETWORK CENTRE RADIUS".into());
    };
    let graph = onnx::read(&File::read(Path::new(network))?)?.graph;
    let classifier =
        Classifier::derive(&graph, graph.outputs()[0].node, [-1.0, 1.0], &Budget::default())
            .map_err(|why| format!("{why:?}"))?;
    let (inputs, gates) = (classifier.logic.inputs, &classifier.logic.gates);
    let values = samples::read(
        &File::read(Path::new(centre))?,
        Expected { inputs, classes: classifier.classes.len() },
    )?
    .values(0)?;
    let centre: Vec<_> = values.iter().map(|value| *value > Rational::ZERO).collect();
    let is_hidden =
        |gate: &&Gate| gate.terms.iter().all(|term| term.0.variable() < inputs && term.1 == 1);
    let (hidden, head) = gates.split_at(gates.iter().take_while(is_hidden).count());
    if hidden.len() > 8
        || inputs > 127
        || head.iter().flat_map(|gate| &gate.terms).any(|term| term.0.variable() < inputs)
    {
        return Err("this network has another shape".into());
    }
    let (mut sums, mut steps) = (0u64, vec![0u64; inputs]);
    for (gate, unit) in hidden.iter().zip((0..8).map(|byte| 1u64 << (8 * byte))) {
        sums += unit * (128 - gate.threshold) as u64;
        for (literal, _) in &gate.terms {
            let (holds, step) = (literal.holds(&centre), &mut steps[literal.variable()]);
            sums += unit * u64::from(holds);
            *step = if holds { step.wrapping_sub(unit) } else { step.wrapping_add(unit) };
        }
    }
    let label = classifier.classes[classifier.class_of(&centre)];
    let is_wrong = std::array::from_fn(|pattern: usize| {
        let mut values = centre.clone();
        values.extend((0..hidden.len()).map(|neuron| pattern >> neuron & 1 == 1));
        for gate in head {
            values.push(
                gate.terms
                    .iter()
                    .filter(|term| term.0.holds(&values))
                    .map(|term| term.1)
                    .sum::<i64>()
                    >= gate.threshold,
            );
        }
        u8::from(!label.holds(&values))
    });
    let start = Instant::now();
    let [all, wrong] = visit(sums, &steps, radius.parse()?, &is_wrong);
    println!("{wrong} of {all} are misclassified, in {:.2} s", start.elapsed().as_secs_f64());
    Ok(())
}
