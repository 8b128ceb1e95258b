//! A run that is stopped and resumed any number of times ends as one that never stopped.

use std::mem::discriminant;
use std::time::{Duration, Instant};

use fastrand::Rng;
use nnprove_core::eval::{Exact, Native};
use nnprove_core::{Budget, Conjunction, Interval, Problem, Rational, Reason, Relation, Verdict};
use nnprove_engines::{Engine, Frontier, Search};
use nnprove_testing::random::{self, Draft, real};

use crate::build::{atom, network};
use crate::{budget, rounds, solve_within};

const INPUTS: usize = 3;
const WIDTH: usize = 12;
const SEARCHES: [Search; 3] = [Search::Auto, Search::InputSplit, Search::NeuronSplit];

/// Random hills, and on them a needle of this height that no gradient leads to. Also its place.
fn landscape(rng: &mut Rng, height: f32) -> (Draft, Vec<Rational>) {
    let mut draw = |count| (0..count).map(|_| random::number(rng, 0) as f32).collect::<Vec<_>>();
    let mut first: Vec<_> = (0..WIDTH).map(|_| draw(INPUTS + 1)).collect();
    let offsets = draw(INPUTS);
    for (input, offset) in offsets.iter().enumerate() {
        first.extend([1.0, -1.0].map(|sign| {
            let mut row = vec![0.0; INPUTS + 1];
            (row[input], row[INPUTS]) = (1.375 * sign, -sign * offset);
            row
        }));
    }
    let mut second: Vec<_> =
        (0..WIDTH).map(|_| [draw(WIDTH), vec![0.0; 2 * INPUTS], draw(1)].concat()).collect();
    second.push([vec![0.0; WIDTH], vec![-512.0; 2 * INPUTS], vec![1.0]].concat());
    let last = vec![[draw(WIDTH), vec![height, 0.0]].concat()];
    let tip = offsets.iter().map(|&offset| real(offset.into()) / real(1.375)).collect();
    (Draft::new(network(&[first, second, last]), &[Interval::new(-1.0, 1.0); INPUTS]), tip)
}

/// Just above the hills, as far as samples tell.
fn summit(rng: &mut Rng, draft: &Draft) -> f64 {
    let height = |_| {
        let point = [(); INPUTS].map(|()| (1.5 * random::number(rng, 0)).clamp(-1.0, 1.0));
        let output = draft.variables[INPUTS];
        *draft.graph.evaluate(&mut Native::Documented, &point, &[output.node]).get(output)
    };
    (0..1500).map(height).fold(f64::MIN, f64::max) + 0.1
}

/// The verdict, and how many stops left another frontier than the one before.
fn solve_in_pieces(rng: &mut Rng, engines: &[Search], problem: &Problem) -> (Verdict, u64) {
    let (mut frontier, mut stops) = (Frontier::default(), 0);
    for attempt in 0..80 {
        let (engine, before) = (&engines[rng.usize(..engines.len())], frontier.clone());
        // The memory limit stops a run at the same place every time, and the deadline anywhere.
        let memory = if rng.bool() { 1.2f64.powi(rng.i32(45..72)) as usize } else { usize::MAX };
        let time = Duration::from_micros(rng.u64(..200 << (attempt / 4)));
        let (deadline, threads) = (Some(Instant::now() + time), rng.usize(1..3));
        let budget = Budget { memory, deadline, threads, ..Budget::default() };
        match engine.resume(problem, &budget, &mut frontier).verdict {
            Verdict::Undecided(Reason::Stopped(_)) => stops += u64::from(frontier != before),
            verdict => return (verdict, stops),
        }
        assert!(frontier.fits(problem));
    }
    panic!("the runs make no progress")
}

#[test]
fn stops_change_no_verdict_and_lose_no_violation() {
    let (rounds, mut stops, mut proofs) = (rounds(8), 0, 0);
    for seed in 0..rounds {
        let rng = &mut Rng::with_seed(seed);
        let has_needle = seed % 6 > 0;
        let (mut draft, tip) = landscape(rng, if has_needle { 64.0 } else { 0.0 });
        let output = draft.variables[INPUTS];
        // No float is at the needle's tip, so a violation there alone is never witnessed.
        let level = match seed % 6 {
            2 => draft.graph.evaluate(&mut Exact, &tip, &[output.node]).get(output).clone(),
            _ => real(summit(rng, &draft)),
        };
        let reaches = draft.atom(&[(INPUTS, real(-1.0))], level, Relation::AtMost);
        let mut condition = Conjunction::of(reaches);
        // Two cases, so that one waits while the other is searched.
        let halves = [1.0, -1.0].map(|sign| atom(&mut draft, &[(0, sign)], "0", Relation::AtMost));
        condition.and(Conjunction::any(halves));
        draft.formula.root.and(condition);
        let problem = draft.problem();
        let whole = Search::InputSplit.solve(&problem, &Budget::default(), None).verdict;
        assert!(!has_needle || whole != Verdict::Unsat, "seed {seed}");
        proofs += u64::from(whole == Verdict::Unsat);
        for engines in SEARCHES.chunks(1).chain([&SEARCHES[..]]) {
            let (verdict, count) = solve_in_pieces(rng, engines, &problem);
            let context = format!("seed {seed}, {engines:?}: {verdict:?} and {whole:?}");
            assert_eq!(discriminant(&verdict), discriminant(&whole), "{context}");
            stops += count;
        }
    }
    assert!(stops > rounds && proofs > 0, "{stops} stops, {proofs} proofs");
}

#[test]
fn the_branches_of_a_choice_are_not_saved_as_copies_of_their_disjunct() {
    const COUNT: usize = 16;
    let identity = (0..COUNT).map(|i| (0..=COUNT).map(|j| f32::from(i == j)).collect()).collect();
    let mut draft = Draft::new(network(&[identity]), &[Interval::new(-1.0, 1.0); COUNT]);
    // An even number of outputs near 1 or -1 cannot sum to 1, which only the last choice shows.
    let mut condition = Conjunction::default();
    for output in COUNT..2 * COUNT {
        let ends =
            [1.0, -1.0].map(|sign| atom(&mut draft, &[(output, sign)], "0.99", Relation::AtMost));
        condition.and(Conjunction::any(ends));
    }
    for (sign, constant) in [(1.0, "-1.1"), (-1.0, "0.9")] {
        let sum: Vec<_> = (COUNT..2 * COUNT).map(|output| (output, sign)).collect();
        condition.and(atom(&mut draft, &sum, constant, Relation::AtMost));
    }
    draft.formula.root.and(condition);
    let (problem, engine, mut frontier) =
        (draft.problem(), &Search::NeuronSplit, Frontier::default());
    solve_within(engine, &problem, &budget(engine, 1), 100, &mut frontier);
    assert_eq!(format!("{frontier:?}").matches("disjunct").count(), 1);
}
