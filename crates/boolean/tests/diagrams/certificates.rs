//! The checker's clauses against enumeration, and CaDiCaL's proofs against the checker.

use std::sync::mpsc;

use cadical_sys::{CaDiCal, Status};
use nnprove_boolean::sat::{refute, with_auxiliaries};
use nnprove_check::binary::{Cnf, Lemma, Obstacle, Question, check_refutation};
use nnprove_core::eval::Exact;
use nnprove_core::{Stop, exact};

use super::*;

/// The seeds take turns at whole weights, batch norms, pooling and weights of many scales.
fn network(rng: &mut Rng, seed: u64, inputs: usize) -> (Graph, NodeId) {
    let (mut layers, has_roots) = (Layers::new(rng, inputs), seed % 2 == 1);
    for block in 0..layers.rng.u64(1..3) {
        layers.dense(4, |rng| match (seed + block) % 5 {
            0 => ternary(rng) * [1.0, 0.3, 1e-20, 3e-38][rng.usize(..4)],
            1 => f32::from(rng.i8(-4..5)),
            _ => ternary(rng),
        });
        match has_roots {
            true => layers.batch_norm(&[1.0, 2.0, 3.0, 4.0, 8.0]),
            false => layers.combine(Binary::Add, |rng| [0.0, 0.0, 1.0, -0.5][rng.usize(..4)]),
        }
        for is_before_step in [true, false] {
            if seed.is_multiple_of(3) && layers.rng.bool() {
                let own = layers.last;
                let others = layers.builder.select(&[own], vec![4], vec![1, 2, 3, 0]).unwrap();
                layers.last = layers.builder.binary(Binary::Max, own, others).unwrap();
                layers.combine(Binary::Div, |rng| [-1.0, 3.0][rng.usize(..2)]);
            }
            if seed.is_multiple_of(7) {
                layers.apply(Activation::Relu);
            }
            if is_before_step {
                layers.apply([Activation::SIGN, Activation::STEP][seed as usize / 2 % 2]);
            }
        }
    }
    layers.dense(3, ternary);
    if seed % 4 == 1 {
        layers.batch_norm(&[1.0, 2.0, 3.0, 8.0]);
    }
    layers.finish()
}

fn question<'a>((graph, scores): &'a (Graph, NodeId), region: &'a Region) -> Question<'a> {
    let Region { centre, radius, free, clauses } = region;
    let (values, label, target) = ([-1.0, 1.0], None, None);
    Question {
        graph,
        scores: *scores,
        values,
        centre,
        radius: *radius,
        free,
        clauses,
        label,
        target,
    }
}

fn encode(question: Question) -> Cnf {
    question.encode(&Budget::default()).unwrap().1
}

/// Tells whether the clauses have a model with an input.
fn model_finder(cnf: &Cnf, centre: &[bool]) -> impl FnMut(&[bool]) -> bool + use<> {
    let (mut solver, centre) = (CaDiCal::new(), centre.to_vec());
    cnf.clauses.iter().flat_map(|own| own.iter().chain(&[0])).for_each(|&own| solver.add(own));
    move |input| {
        let flips = (1..).zip(input.iter().zip(&centre));
        flips.for_each(|(flip, (own, usual))| {
            solver.assume(if own == usual { -flip } else { flip })
        });
        solver.solve() == Status::SATISFIABLE
    }
}

fn proof(cnf: &Cnf) -> Option<Vec<Lemma>> {
    let (sender, receiver) = mpsc::channel();
    let is_refuted = refute(cnf, move |lemma| sender.send(lemma).unwrap(), &Budget::default());
    is_refuted.unwrap().then(|| receiver.iter().collect())
}

#[test]
fn the_models_are_the_members_that_fail_and_without_one_there_is_a_proof() {
    let (budget, mut failing, mut proved) = (Budget::default(), 0, 0);
    for seed in 0..420 {
        let rng = &mut Rng::with_seed(seed);
        let (inputs, values) = (rng.usize(1..7), [[-1.0, 1.0], [0.0, 1.0]][rng.usize(..2)]);
        let (network, (region, members)) = (network(rng, seed, inputs), region(rng, seed, inputs));
        let (graph, scores) = (&network.0, network.1);
        // Rationals hold no roots, so there the engine's own derivation is the oracle.
        let classifier = Classifier::derive(graph, scores, values, &budget).unwrap();
        let reaches = |input: &[bool], own: usize, other: usize| {
            if seed % 2 == 1 {
                return classifier.reaches[own][other].holds(&classifier.logic.evaluate(input));
            }
            let real = |&bit: &bool| exact::from_float(values[usize::from(bit)]).unwrap();
            let all =
                graph.evaluate(&mut Exact, &Vec::from_iter(input.iter().map(real)), &[scores]);
            all.tensor(scores)[own] >= all.tensor(scores)[other]
        };
        let given = rng.bool().then(|| rng.usize(..3));
        let label = given.unwrap_or(classifier.class_of(&region.centre));
        let target = rng.bool().then(|| (label + rng.usize(1..3)) % 3);
        let question = Question { values, label: given, target, ..question(&network, &region) };
        let (found, cnf) = question.encode(&budget).unwrap();
        assert_eq!(found, label, "seed {seed}");

        let rivals = (0..3).filter(|&own| own != label && target.is_none_or(|only| only == own));
        let (mut has_model, mut any_fails) = (model_finder(&cnf, &region.centre), false);
        for input in all_inputs(inputs) {
            let is_member = members.contains(&input);
            let with = |spare: Vec<bool>| [0, 1, 2].map(|n| [&input[..], &spare[..n]].concat());
            let mut candidates = all_inputs(2).flat_map(with);
            assert_eq!(candidates.any(|own| question.has_member(&own)), is_member, "seed {seed}");
            if (0..inputs).all(|i| region.free[i] || input[i] == region.centre[i]) {
                let fails = is_member && rivals.clone().any(|own| reaches(&input, own, label));
                assert_eq!(has_model(&input), fails, "seed {seed}, {input:?}");
                any_fails |= fails;
            }
        }
        if let Some(member) = members.last() {
            assert!(question.has_member(&with_auxiliaries(&region, member, &budget).unwrap()));
        }
        let checked = proof(&cnf).map(|lemmas| check_refutation(cnf, lemmas));
        assert_eq!(checked, (!any_fails).then_some(Ok(())), "seed {seed}");
        *if any_fails { &mut failing } else { &mut proved } += 1;
    }
    assert!(failing > 80 && proved > 80, "{failing}, {proved}");
}

/// Class 0 scores the sum of the inputs, and class 1 the constant.
fn tally(inputs: usize, constant: f32) -> (Graph, NodeId) {
    let mut builder = GraphBuilder::default();
    let x = builder.input("x", vec![inputs], ElementType::F32).unwrap();
    let weights =
        builder.constant(vec![inputs, 2], Values::F32([1.0, 0.0].repeat(inputs))).unwrap();
    let shift = builder.constant(vec![2], Values::F32(vec![0.0, constant])).unwrap();
    let sums = builder.matmul(x, weights, false).unwrap();
    let scores = builder.binary(Binary::Add, sums, shift).unwrap();
    (builder.finish(), scores)
}

#[test]
fn adders_count_a_ball_and_a_gate_that_are_too_wide_for_counters() {
    let (network, region) = (tally(700, -1.0), Region::ball(vec![true; 700], 400));
    let mut has_model = model_finder(&encode(question(&network, &region)), &region.centre);
    for flips in [0, 350, 351, 399, 400, 401, 512, 700] {
        let mut input: Vec<_> = (0..700).map(|input| input >= flips).collect();
        Rng::with_seed(flips).shuffle(&mut input);
        assert_eq!(has_model(&input), (351..=400).contains(&flips), "{flips}");
    }
}

#[test]
fn no_changed_proof_refutes_clauses_that_have_a_model() {
    let (mut tried, mut deep) = (0, 0);
    for seed in 0..120 {
        let rng = &mut Rng::with_seed(seed);
        let network = network(rng, seed, 9);
        let region = Region::ball((0..9).map(|_| rng.bool()).collect(), rng.usize(1..4));
        let cnf = encode(question(&network, &region));
        let Some(lemmas) = proof(&cnf).filter(|own| own.len() > 5) else { continue };
        // The same numbers, but without the clause that says that the label fails.
        let mut open = cnf.clone();
        *open.clauses.last_mut().unwrap() = [-1].into();
        assert!(proof(&open).is_none() && check_refutation(open.clone(), lemmas.clone()).is_err());
        for _ in 0..40 {
            let (mut changed, at) = (lemmas.clone(), rng.usize(..lemmas.len()));
            let Lemma { literals, hints, .. } = &mut changed[at];
            let (literal, hint) = (rng.usize(..literals.len().max(1)), rng.usize(..hints.len()));
            match rng.usize(..5) {
                0 if !literals.is_empty() => literals[literal] *= -1,
                1 if !literals.is_empty() => _ = literals.remove(literal),
                2 => hints[hint] = rng.u64(..cnf.clauses.len() as u64 + 9),
                3 => _ = hints.remove(hint),
                _ => _ = changed.remove(at),
            }
            assert!(check_refutation(open.clone(), changed.clone()).is_err(), "seed {seed}");
            deep += usize::from(check_refutation(cnf.clone(), changed).is_err());
            tried += 1;
        }
    }
    assert!(tried > 400 && 2 * deep > tried, "{deep} of {tried}");
}

#[test]
fn what_has_no_clauses_is_named() {
    let region = Region::ball(vec![true; 8], 2);
    for (function, words) in [(Activation::Relu, "no step after it"), (Activation::Sin, "Sin")] {
        let rng = &mut Rng::with_seed(1);
        let mut layers = Layers::new(rng, 8);
        layers.dense(4, |_| 1.0);
        layers.apply(function);
        layers.dense(2, |_| 1.0);
        let result = question(&layers.finish(), &region).encode(&Budget::default());
        assert!(matches!(result, Err(Obstacle::Uncovered(what)) if what.contains(words)));
    }
    let result =
        question(&tally(8, 5.0), &region).encode(&Budget { memory: 1000, ..Budget::default() });
    assert_eq!(result.err(), Some(Obstacle::Stopped(Stop::Memory)));
}

/// Stored proofs name the clauses by number, so these may never change.
#[test]
fn the_clauses_of_encoding_1_are_frozen() {
    let mut hash = 0u64;
    let mut mix = |cnf: Cnf| {
        let literals = cnf.clauses.iter().flat_map(|own| own.iter().chain(&[0]));
        literals.for_each(|&own| hash = hash.wrapping_mul(1_000_003).wrapping_add(own as u64));
    };
    for seed in 0..210 {
        let rng = &mut Rng::with_seed(seed);
        mix(encode(question(&network(rng, seed, 6), &region(rng, seed, 6).0)));
    }
    // The counters of the gate and of the ball just fit, and then just do not.
    for (constant, radius) in [(2.0, 255), (-2.0, 257)] {
        mix(encode(question(&tally(512, constant), &Region::ball(vec![true; 512], radius))));
    }
    // If `fastrand` draws other numbers one day, the unchanged encoder gives the new hash.
    assert_eq!(hash, 9_204_787_109_554_603_801);
}
