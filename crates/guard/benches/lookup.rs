//! Time per lookup in a full tree of 262,144 leaves, with 7 axes of 17 inputs.

use std::hint::black_box;
use std::time::Instant;

use fastrand::Rng;
use nnprove_guard::{Guard, Node, Part, Status, Tree};

const LEVELS: u32 = 18;
const INPUTS: usize = 17;
const AXES: usize = 7;
const LOOKUPS: usize = 500_000;

/// One to five planes. All but the last hold in the whole leaf, so that every one is evaluated.
fn planes(rng: &mut Rng, sides: &[[f64; 2]; AXES]) -> Option<Vec<f64>> {
    let mut list = Vec::new();
    for margin in (0..rng.u8(1..=5)).rev() {
        let factors = sides.map(|_| rng.f64() - 0.5);
        let terms = factors.iter().zip(sides).map(|(factor, [low, high])| factor * (low + high));
        list.push(f64::from(margin) - terms.sum::<f64>() / 2.0);
        list.extend(factors);
    }
    Some(list)
}

fn tree(rng: &mut Rng) -> Tree {
    let mut boxes = vec![[[0.0, 1.0]; AXES]];
    let mut nodes = Vec::new();
    while let Some(&sides) = boxes.get(nodes.len()) {
        let level = (nodes.len() + 1).ilog2();
        if level == LEVELS {
            nodes.push(Node::Leaf { safe: planes(rng, &sides), violating: planes(rng, &sides) });
            continue;
        }
        let axis = level as usize % AXES;
        let cut = sides[axis][0].midpoint(sides[axis][1]);
        nodes.push(Node::Split { axis: axis as u32, cut, first: boxes.len() as u32 });
        for end in [1, 0] {
            let mut half = sides;
            half[axis][end] = cut;
            boxes.push(half);
        }
    }
    let axes = (0..AXES as u32).map(|axis| 2 * axis).collect();
    let parts = vec![Part { sides: vec![[0.0, 1.0]; INPUTS], axes, nodes }];
    Tree { network: 0, property: 0, inputs: INPUTS, outputs: 0, parts, rules: Vec::new() }
}

/// The median of five runs, in nanoseconds. Each lookup waits for the one before, so that their
/// cache misses cannot overlap.
fn latency(guard: &Guard, states: &[[f64; INPUTS]]) -> f64 {
    let mut runs = [(); 5].map(|()| {
        let (start, zero) = (Instant::now(), black_box(0));
        let mut status = Status::Safe;
        for index in 0..states.len() {
            status = guard.status(&states[index + (status as usize & zero)]);
        }
        black_box(status);
        start.elapsed().as_secs_f64() * 1e9 / states.len() as f64
    });
    runs.sort_by(f64::total_cmp);
    runs[2]
}

fn main() {
    let mut rng = Rng::with_seed(1);
    let tree = tree(&mut rng);
    let start = Instant::now();
    let bytes = Guard::new(&tree).to_bytes();
    let written = start.elapsed();
    let guard = Guard::from_bytes(&bytes).unwrap();
    let (leaves, size, read) = (guard.leaves(), bytes.len(), start.elapsed() - written);
    println!("{leaves} leaves in {size} bytes, made in {written:.2?} and read in {read:.2?}\n");

    println!("| States | Nanoseconds per lookup |\n|---|---|");
    for (name, step) in [("Independent", 1.0), ("Along a path", 0.01)] {
        let mut state = [0.5; INPUTS];
        let mut advance = || {
            state = state.map(|value| (value + step * (rng.f64() - 0.5)).rem_euclid(1.0));
            state
        };
        let states: Vec<_> = (0..LOOKUPS).map(|_| advance()).collect();
        println!("| {name} | {:.0} |", latency(&guard, &states));
    }
}
