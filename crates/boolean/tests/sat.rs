//! Every encoding, query and DIMACS form against enumeration, on random circuits and regions.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cadical_sys::{CaDiCal, Status};
use fastrand::Rng;
use nnprove_boolean::sat::{Encoding, Sat, circuit_dimacs, diagram_dimacs, region_dimacs};
use nnprove_boolean::{Gate, Literal, Logic, Obdd, Reducer, Region};
use nnprove_core::{Budget, Stop};

type Inputs = BTreeSet<Vec<bool>>;

fn bits(number: usize, count: usize) -> Vec<bool> {
    (0..count).map(|bit| number >> bit & 1 == 1).collect()
}

fn push(logic: &mut Logic, terms: Vec<(Literal, i64)>, threshold: i64) -> Literal {
    logic.gates.push(Gate { terms, threshold });
    Literal::new(logic.inputs + logic.gates.len() - 1, true)
}

/// Gates on the inputs, on gates or on both. Most thresholds are near the middle sum.
fn circuit(rng: &mut Rng) -> Logic {
    let mut logic = Logic { inputs: rng.usize(1..=12), gates: Vec::new() };
    for position in 0..rng.usize(1..12) {
        let (inputs, all) = (logic.inputs, logic.inputs + position);
        let sources = [0..inputs, 0..inputs, inputs..all, 0..all][rng.usize(..4)].clone();
        let weights =
            [1..=1, 1..=1, 6..=6, 1..=3, 1..=1 << 24, 1..=1 << 57][rng.usize(..6)].clone();
        let (density, mut terms) = ([0.3, 0.8, 1.0][rng.usize(..3)], Vec::new());
        for source in sources {
            let term = (Literal::new(source, rng.bool()), rng.i64(weights.clone()));
            terms.extend((rng.f64() < density).then_some(term));
        }
        let total: i64 = terms.iter().map(|term| term.1).sum();
        let threshold = match rng.usize(..8) {
            0 => [i64::MIN, 0, 1, total, total + 1, i64::MAX][rng.usize(..6)],
            1 | 2 => terms.iter().filter(|_| rng.bool()).map(|term| term.1).sum(),
            _ => rng.i64(total / 3..=total - total / 3),
        };
        push(&mut logic, terms, threshold);
    }
    logic
}

fn literals(rng: &mut Rng, logic: &Logic, count: usize) -> Vec<Literal> {
    let all = logic.inputs + logic.gates.len();
    (0..count).map(|_| Literal::new(rng.usize(logic.inputs - 1..all), rng.bool())).collect()
}

/// With `spare` auxiliary variables at most.
fn region(rng: &mut Rng, inputs: usize, spare: usize) -> Region {
    let mut region = Region::ball(bits(rng.usize(..), inputs), rng.usize(..inputs + 3));
    if rng.bool() {
        region.free.fill_with(|| rng.f64() < 0.8);
    }
    for _ in 0..rng.usize(..2) * rng.usize(..6) {
        let length = rng.usize(1..5);
        let literal = |_| rng.i32(1..=(inputs + spare) as i32) * if rng.bool() { 1 } else { -1 };
        region.clauses.push((0..length).map(literal).collect());
    }
    region
}

fn members(region: &Region, keep: impl Fn(&[bool]) -> bool) -> Inputs {
    let inputs = region.centre.len();
    let is_member = |input: &Vec<bool>| {
        let mut flips = (0..inputs).filter(|&at| input[at] != region.centre[at]);
        let satisfies = |spare| {
            let values = [input.clone(), bits(spare, 2)].concat();
            let holds = |&lit: &i32| values[lit.unsigned_abs() as usize - 1] == (lit > 0);
            region.clauses.iter().all(|clause| clause.iter().any(holds))
        };
        flips.clone().count() <= region.radius
            && flips.all(|at| region.free[at])
            && (0..4).any(satisfies)
    };
    (0..1 << inputs).map(|n| bits(n, inputs)).filter(is_member).filter(|x| keep(x)).collect()
}

fn one_holds(logic: &Logic, any: &[Literal], input: &[bool]) -> bool {
    let values = logic.evaluate(input);
    any.iter().any(|literal| literal.holds(&values))
}

/// The diagram of a table that is indexed by the inputs' bits.
fn tabulate(order: &[u32], terminals: u32, table: &[u32]) -> Obdd {
    fn node(reducer: &mut Reducer, order: &[u32], table: &[u32], level: usize, at: usize) -> u32 {
        let Some(input) = order.get(level) else { return table[at] };
        let children = [at, at | 1 << input].map(|at| node(reducer, order, table, level + 1, at));
        reducer.node(level, children)
    }
    let mut reducer = Reducer::new(order.to_vec(), terminals);
    let root = node(&mut reducer, order, table, 0, 0);
    reducer.finish(root)
}

fn shuffled(rng: &mut Rng, inputs: usize) -> Vec<u32> {
    let mut order: Vec<_> = (0..inputs as u32).collect();
    rng.shuffle(&mut order);
    order
}

/// The inputs of all models of a DIMACS text, and the number of models.
fn models(text: &str, inputs: usize) -> (Inputs, usize) {
    let mut lines = text.lines().filter(|line| !line.starts_with('c'));
    let numbers = |line: &str| line.split(' ').map(|n| n.parse().unwrap()).collect::<Vec<i32>>();
    let header = numbers(lines.next().unwrap().strip_prefix("p cnf ").unwrap());
    assert_eq!(lines.clone().count(), header[1] as usize);
    let mut solver = CaDiCal::new();
    (1..=header[0]).for_each(|variable| solver.freeze(variable));
    lines.flat_map(numbers).for_each(|literal| solver.add(literal));
    assert_eq!(solver.vars(), header[0]);
    let (mut found, mut count) = (Inputs::new(), 0);
    while solver.solve() == Status::SATISFIABLE {
        let model: Vec<_> = (1..=header[0]).map(|variable| solver.val(variable)).collect();
        found.insert(model[..inputs].iter().map(|&literal| literal > 0).collect());
        model.iter().chain(&[0]).for_each(|&literal| solver.add(-literal));
        count += 1;
    }
    (found, count)
}

#[test]
fn finding_and_excluding_lists_the_members_where_an_output_holds() {
    let budget = Budget::default();
    for seed in 0..250 {
        let rng = &mut Rng::with_seed(seed);
        let logic = circuit(rng);
        let (region, outputs) = (region(rng, logic.inputs, 2), literals(rng, &logic, 3));
        let mut solvers = Encoding::ALL
            .map(|(name, how)| (name, Sat::new(&logic, &outputs, &region, how, &budget).unwrap()));
        let mut excluded = Inputs::new();
        for _ in 0..3 {
            let any = &outputs[rng.usize(..2)..rng.usize(1..=3)];
            let radius = rng.usize(..=region.radius).max(rng.usize(..=region.radius));
            let wanted = |x: &[bool]| one_holds(&logic, any, x) && !excluded.contains(x);
            let expected = members(&region.within(radius), wanted);
            // A few are left to be found, so that the test is quick.
            let mut order: Vec<_> = expected.iter().cloned().collect();
            rng.shuffle(&mut order);
            let (left, skipped) = order.split_at(order.len().min(30));
            for (name, sat) in &mut solvers {
                skipped.iter().for_each(|input| sat.exclude(input));
                let mut found = Inputs::new();
                while let Some(input) = sat.find(any, radius, &budget).unwrap() {
                    sat.exclude(&input);
                    assert!(found.insert(input), "seed {seed}, {name}");
                }
                assert_eq!(found, left.iter().cloned().collect(), "seed {seed}, {name}");
            }
            excluded.extend(expected);
        }
    }
}

#[test]
fn repairing_each_disagreement_ends_with_the_classifier() {
    let budget = Budget::default();
    for seed in 0..120 {
        let rng = &mut Rng::with_seed(seed);
        let mut logic = circuit(rng);
        // The class is the first of some literals that holds.
        let (mut classes, mut failed) = (Vec::new(), Vec::new());
        for test in literals(rng, &logic, seed as usize % 5) {
            let is_new =
                failed.iter().all(|term: &(Literal, _)| term.0.variable() != test.variable());
            if is_new {
                let terms = [&failed[..], &[(test, 1)]].concat();
                classes.push(push(&mut logic, terms, failed.len() as i64 + 1));
                failed.push((!test, 1));
            }
        }
        classes.push(push(&mut logic, failed.clone(), failed.len() as i64));
        let (inputs, terminals) = (logic.inputs, classes.len() as u32);
        let class_of = |n| classes.iter().position(|&c| one_holds(&logic, &[c], &bits(n, inputs)));
        let truth: Vec<_> = (0..1 << inputs).map(|n| class_of(n).unwrap() as u32).collect();
        let region = region(rng, inputs, 2);
        let radii = [region.radius / 2, region.radius];
        let inside = radii.map(|radius| members(&region.within(radius), |_| true));
        let number = |input: &[bool]| input.iter().rfold(0, |n, &bit| 2 * n + usize::from(bit));
        for (name, encoding) in Encoding::ALL {
            let mut sat = Sat::new(&logic, &classes, &region, encoding, &budget).unwrap();
            let (mut table, mut order) = (truth.clone(), shuffled(rng, inputs));
            let mut excused = Inputs::new();
            for (radius, inside) in radii.into_iter().zip(&inside) {
                (0..8).for_each(|_| table[rng.usize(..truth.len())] = rng.u32(..terminals));
                if rng.bool() {
                    rng.shuffle(&mut order);
                }
                while let Some(input) = sat
                    .disagreement(&tabulate(&order, terminals, &table), &classes, radius, &budget)
                    .unwrap()
                {
                    let at = number(&input);
                    assert!(
                        inside.contains(&input) && table[at] != truth[at],
                        "seed {seed}, {name}"
                    );
                    assert!(!excused.contains(&input), "seed {seed}, {name}");
                    if rng.usize(..4) == 0 {
                        sat.exclude(&input);
                        excused.insert(input);
                    } else {
                        table[at] = truth[at];
                    }
                }
                let agrees =
                    inside.difference(&excused).all(|x| table[number(x)] == truth[number(x)]);
                assert!(agrees, "seed {seed}, {name}");
            }
        }
    }
}

#[test]
fn exported_formulas_have_one_model_for_each_input() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let logic = circuit(rng);
        let (inputs, spare) = (logic.inputs, [0, 0, 2][rng.usize(..3)]);
        let (region, any) = (region(rng, inputs, spare), literals(rng, &logic, seed as usize % 3));
        if members(&region, |_| true).len() > 300 {
            continue;
        }
        let table: Vec<_> = (0..1 << inputs).map(|_| rng.u32(..3)).collect();
        let (diagram, flags) =
            (tabulate(&shuffled(rng, inputs), 3, &table), bits(rng.usize(..), 3));
        let check = |text: String, keep: &dyn Fn(&[bool]) -> bool| {
            let (found, count) = models(&text, inputs);
            assert_eq!(found, members(&region, keep), "seed {seed}");
            assert!(spare > 0 || count == found.len(), "seed {seed}");
        };
        let text = circuit_dimacs(&logic, &any, &region, &Budget::default()).unwrap();
        check(text, &|input| one_holds(&logic, &any, input));
        check(diagram_dimacs(&diagram, &flags, &region), &|x| flags[diagram.evaluate(x) as usize]);
        check(region_dimacs(&region), &|_| true);
    }
}

#[test]
fn unrelated_large_diagrams_do_not_pile_up() {
    let (rng, inputs) = (&mut Rng::with_seed(3), 14);
    let mut logic = Logic { inputs, gates: Vec::new() };
    let gate = wide_gate(rng, &mut logic, 1);
    let (classes, order) = ([!gate, gate], shuffled(rng, inputs));
    let region = Region::ball(vec![false; inputs], inputs);
    // Room for about a third of their clauses.
    let budget = Budget { memory: 50 << 20, ..Budget::default() };
    let mut sat = Sat::new(&logic, &classes, &region, Encoding::default(), &budget).unwrap();
    let mut disagrees = |table: Vec<_>| {
        sat.disagreement(&tabulate(&order, 2, &table), &classes, inputs, &budget).unwrap().is_some()
    };
    for _ in 0..80 {
        assert!(disagrees((0..1 << inputs).map(|_| rng.u32(..2)).collect()));
    }
    let class_of = |n| u32::from(one_holds(&logic, &[gate], &bits(n, inputs)));
    assert!(!disagrees((0..1 << inputs).map(class_of).collect()));
}

/// A gate on all inputs, with random signs and weights, whose threshold is the middle sum.
fn wide_gate(rng: &mut Rng, logic: &mut Logic, heaviest: i64) -> Literal {
    let term = |input| (Literal::new(input, rng.bool()), rng.i64(1..=heaviest));
    let terms: Vec<_> = (0..logic.inputs).map(term).collect();
    let middle = terms.iter().map(|term| term.1).sum::<i64>() / 2;
    push(logic, terms, middle)
}

#[test]
fn gates_too_large_for_counters_and_diagrams_are_added_up() {
    let budget = Budget::default();
    for (inputs, heaviest) in [(60, 1 << 55), (900, 1)] {
        let rng = &mut Rng::with_seed(1);
        let mut logic = Logic { inputs, gates: Vec::new() };
        let gate = wide_gate(rng, &mut logic, heaviest);
        let centre: Vec<_> = (0..inputs).map(|_| rng.bool()).collect();
        let terms = logic.gates[0].terms.clone();
        let sum = terms.iter().filter(|term| term.0.holds(&centre)).map(|term| term.1).sum();
        // The clauses pin the inputs where the encoder cannot see it: on the threshold, or just off.
        let mut region = Region::ball(vec![false; inputs], inputs);
        let pin = |(v, &value): (i32, &bool)| vec![if value { v } else { -v }];
        region.clauses = (1..).zip(&centre).map(pin).collect();
        let distance = centre.iter().filter(|&&value| value).count();
        for (threshold, holds) in [(sum, gate), (sum + 1, !gate)] {
            logic.gates[0].threshold = threshold;
            for (name, encoding) in Encoding::ALL {
                let mut sat = Sat::new(&logic, &[gate], &region, encoding, &budget).unwrap();
                let mut find = |any, radius| sat.find(&[any], radius, &budget).unwrap();
                assert_eq!(find(holds, distance), Some(centre.clone()), "{name}");
                assert_eq!(find(holds, distance - 1), None, "{name}");
                assert_eq!(find(!holds, inputs), None, "{name}");
            }
        }
    }
}

#[test]
fn the_budget_stops_encoding_and_search() {
    // A subset sum of 50-bit weights, which no encoding decides.
    let rng = &mut Rng::with_seed(2);
    let mut logic = Logic { inputs: 50, gates: Vec::new() };
    let reaches = wide_gate(rng, &mut logic, 1 << 50);
    let Gate { terms, threshold } = logic.gates[0].clone();
    let exceeds = push(&mut logic, terms, threshold + 1);
    let hard = push(&mut logic, vec![(reaches, 1), (!exceeds, 1)], 2);
    let (region, free) = (Region::ball(vec![false; 50], 50), Budget::default());
    for (_, encoding) in Encoding::ALL {
        let new = |budget| Sat::new(&logic, &[hard], &region, encoding, budget);
        let small = Budget { memory: 10_000, ..Budget::default() };
        assert_eq!(new(&small).err(), Some(Stop::Memory));
        let mut sat = new(&free).unwrap();
        let deadline = Some(Instant::now() + Duration::from_millis(50));
        let brief = Budget { deadline, ..Budget::default() };
        assert_eq!(sat.find(&[hard], 50, &brief), Err(Stop::Deadline));
        brief.cancel.store(true, Relaxed);
        assert_eq!(sat.find(&[hard], 50, &brief), Err(Stop::Cancelled));
        assert_eq!(sat.find(&[!hard], 0, &free), Ok(Some(vec![false; 50])));
    }
}
