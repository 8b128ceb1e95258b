//! Packed evaluation, the solver and justification against plain evaluation of random circuits.

use std::sync::Arc;

use fastrand::Rng;
use nnprove_boolean::{Batch, Builder, Circuit, FREE_BITS, Literal, Packed, Solver, Status};
use nnprove_bounds::Isa;

/// Layers of gates whose thresholds are near their middle sums, with weights up to `heaviest`.
fn circuit(rng: &mut Rng, sensors: usize, width: usize, heaviest: i64) -> Circuit {
    let mut builder = Builder::default();
    let mut layer: Vec<_> = (0..sensors).map(|_| builder.unknown()).collect();
    let density = [0.3, 1.0][rng.usize(..2)];
    for size in [width, width, width / 2, 4] {
        let mut gate = |_| {
            let mut terms = Vec::new();
            for &literal in &layer {
                let weight = rng.i64(1..=heaviest) * if rng.bool() { 1 } else { -1 };
                terms.extend((rng.f64() < density).then_some((literal, weight)));
            }
            let spread = 0.6 * (terms.len() as f64).sqrt() * heaviest as f64;
            let middle = terms.iter().map(|term| term.1).sum::<i64>() / 2;
            builder.gate(terms, middle + (spread * (2.0 * rng.f64() - 1.0)) as i64)
        };
        layer = (0..size).map(&mut gate).collect();
    }
    let targets =
        [builder.all(layer[..rng.usize(1..=4)].to_vec()), builder.all(layer.iter().map(|&l| !l))];
    builder.finish(&targets, Vec::new(), None)
}

fn bits(number: usize, count: usize) -> Vec<bool> {
    (0..count).map(|bit| number >> bit & 1 == 1).collect()
}

#[test]
fn a_gate_is_its_weighted_sum_however_its_terms_repeat() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2000 {
        let mut builder = Builder::default();
        let pool = [builder.unknown(), builder.unknown(), builder.unknown(), Builder::TRUE];
        let terms: Vec<_> =
            (0..rng.usize(..7)).map(|_| (rng.usize(..4), rng.bool(), rng.i64(-3..=3))).collect();
        let (threshold, pattern) = (rng.i64(-4..=4), bits(rng.usize(..8) + 8, 4));
        let signed = |at: usize, value: bool| if value { pool[at] } else { !pool[at] };
        let gate = builder
            .gate(terms.iter().map(|&(at, value, w)| (signed(at, value), w)).collect(), threshold);
        let goal = builder.all((0..3).map(|at| signed(at, pattern[at])).chain([gate]));
        let circuit = builder.finish(&[goal], Vec::new(), None);
        let sum: i64 =
            terms.iter().filter(|term| pattern[term.0] == term.1).map(|term| term.2).sum();
        let is_on = (0..8).any(|number| circuit.evaluate(&mut bits(number, 3)));
        assert_eq!(is_on, sum >= threshold, "{terms:?} {threshold} {pattern:?}");
    }
}

#[test]
fn batches_agree_with_plain_evaluation() {
    let (mut rng, mut mixed) = (Rng::with_seed(2), 0);
    for round in 0..36 {
        let (width, heaviest) =
            [(12, 1), (70, 1), (200, 1), (40, 3), (30, 1 << 40), (9, 1000)][round % 6];
        let sensors = rng.usize(3..80);
        let circuit = circuit(&mut rng, sensors, width, heaviest);
        let pattern: Vec<_> = circuit.sensors.iter().map(|_| rng.bool()).collect();
        let mut free: Vec<_> = (0..pattern.len() as u32).collect();
        rng.shuffle(&mut free);
        free.truncate(if width > 100 { 7 } else { FREE_BITS });
        let is_hit = |&lane: &usize| {
            let mut values = pattern.clone();
            free.iter()
                .zip(bits(lane, free.len()))
                .for_each(|(&at, flip)| values[at as usize] ^= flip);
            circuit.evaluate(&mut values)
        };
        let expected: Vec<_> = (0..1 << free.len()).filter(is_hit).collect();
        mixed += usize::from(!expected.is_empty() && expected.len() < 1 << free.len());
        for isa in Isa::available() {
            let mut batch = Batch::new(Arc::new(Packed::new(&circuit, isa)));
            // An earlier batch must leave nothing behind.
            _ = batch.hits(&pattern.iter().map(|value| !value).collect::<Vec<_>>(), &free).count();
            assert_eq!(batch.hits(&pattern, &free).collect::<Vec<_>>(), expected, "round {round}");
        }
    }
    assert!(mixed > 18, "only {mixed} batches had both values");
}

#[test]
fn the_solver_lists_exactly_the_unsafe_patterns() {
    let (mut rng, mut refuted, mut conflicts) = (Rng::with_seed(3), 0, 0);
    for round in 0..150 {
        let (sensors, width) = (rng.usize(2..11), rng.usize(4..24));
        let circuit = Arc::new(circuit(&mut rng, sensors, width, [1, 5][round % 2]));
        let count = circuit.sensors.len();
        let mut left: Vec<_> = (0..1 << count).map(|number| bits(number, count)).collect();
        let is_covered = |values: &[bool], cube: &[Literal]| {
            cube.iter().all(|l| values[l.variable()] == l.value())
        };
        let all = left.clone();
        left.retain(|pattern| circuit.evaluate(&mut pattern.clone()));
        refuted += usize::from(left.is_empty());
        let mut solver = Solver::new(
            circuit.clone(),
            (0..circuit.variable_count()).map(|_| rng.bool()).collect(),
        );
        for &(target, _) in &circuit.goal().terms {
            loop {
                let status = solver.solve(target, rng.u64(1..20_000));
                solver.take_work();
                match status {
                    Status::Refuted => break,
                    Status::Paused => continue,
                    Status::Satisfied => {}
                }
                let (values, mut plain) = (solver.values(), solver.values());
                assert!(circuit.evaluate(&mut plain) && plain == values, "round {round}");
                assert!(
                    left.contains(&values[..count].to_vec()),
                    "round {round} repeats a pattern"
                );
                let cube = circuit.justify(&values, |literal| literal.index() as f32);
                assert!(
                    all.iter().all(|p| !is_covered(p, &cube) || circuit.evaluate(&mut p.clone()))
                );
                left.retain(|pattern| !is_covered(pattern, &cube));
                solver.forbid(&cube);
            }
        }
        assert!(left.is_empty() || circuit.goal().threshold <= 0, "round {round} misses a pattern");
        conflicts += solver.conflicts();
    }
    assert!(refuted > 3 && conflicts > 3000, "{refuted} refuted, {conflicts} conflicts");
}

#[test]
fn a_long_search_survives_restarts_and_forgetting() {
    let mut builder = Builder::default();
    let (pigeons, holes) = (9, 8);
    let seats: Vec<Vec<_>> =
        (0..pigeons).map(|_| (0..holes).map(|_| builder.unknown()).collect()).collect();
    let seated: Vec<_> = seats.iter().map(|row| builder.any(row.clone())).collect();
    let roomy: Vec<_> = (0..holes)
        .map(|hole| !builder.gate(seats.iter().map(|row| (row[hole], 1)).collect(), 2))
        .collect();
    let targets = [0, 1].map(|spared| builder.all(seated[spared..].iter().chain(&roomy).copied()));
    let circuit = Arc::new(builder.finish(&targets, Vec::new(), None));
    let mut solver = Solver::new(circuit.clone(), vec![false; circuit.variable_count()]);
    let [all, one_fewer] = [0, 1].map(|at| circuit.goal().terms[at].0);
    assert_eq!(solver.solve(all, u64::MAX), Status::Refuted);
    assert!(solver.conflicts() > 4000, "{}", solver.conflicts());
    assert_eq!(solver.solve(one_fewer, u64::MAX), Status::Satisfied);
}
