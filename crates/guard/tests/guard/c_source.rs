//! The C guard, compiled with `cc`, against the Rust guard.

#![cfg(unix)]

use std::fs;
use std::process::{Command, Output};

use fastrand::Rng;
use nnprove_guard::{Guard, Status, Tree};
use tempfile::TempDir;

use crate::random::{self, EXTREME, INPUTS, ORDINARY, OUTPUTS};

fn folder_with(guard: &Guard) -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("guard.c"), guard.to_c("my-robot")).unwrap();
    fs::write(folder.path().join("driver.c"), include_str!("driver.c")).unwrap();
    folder
}

fn cc(folder: &TempDir, arguments: &str) -> Output {
    let mut command = Command::new("cc");
    command.args(["-Wall", "-Wextra", "-Werror", "-pedantic", "-O2"]).args(arguments.split(' '));
    command.current_dir(folder).output().expect("these tests need a C compiler named cc")
}

fn compile(folder: &TempDir, arguments: &str) {
    let output = cc(folder, arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

fn empty(inputs: usize, outputs: usize) -> Tree {
    Tree { network: 0, property: 0, inputs, outputs, parts: Vec::new(), rules: Vec::new() }
}

fn assert_agreement(rng: &mut Rng, tree: &Tree, mut states: Vec<Vec<f64>>) {
    for mut state in states.clone().into_iter().step_by(5) {
        state[rng.usize(..INPUTS)] = rng.choice([f64::NAN, f64::INFINITY, -f64::INFINITY]).unwrap();
        states.push(state);
    }
    let guard = Guard::new(tree);
    let folder = folder_with(&guard);
    // Fused sums would be as sound, but could differ from Rust's in the last bit.
    compile(&folder, "-std=c99 -ffp-contract=off guard.c driver.c -o driver");
    compile(&folder, "-x c++ -std=c++17 -fsyntax-only guard.c");

    let score = |_| rng.choice([0.0, 1.0, 2.0, -f64::INFINITY, f64::NAN]).unwrap();
    let scores: Vec<_> = (0..states.len() * OUTPUTS).map(score).collect();
    let queries = || states.iter().zip(scores.chunks(OUTPUTS));
    let numbers = queries().flat_map(|(state, scores)| state.iter().chain(scores));
    let bytes: Vec<_> = numbers.flat_map(|number| number.to_ne_bytes()).collect();
    fs::write(folder.path().join("queries"), bytes).unwrap();
    let output = Command::new(folder.path().join("driver")).current_dir(&folder).output().unwrap();
    let answers = String::from_utf8(output.stdout).unwrap();
    assert_eq!(answers.lines().count(), states.len());
    for ((state, scores), answer) in queries().zip(answers.lines()) {
        let status = guard.status(state);
        let action = guard.best_action(state, scores).map_or(-1, |action| action as i32);
        let expected = format!("{status:?} {} {action}", u8::from(status == Status::Safe));
        assert_eq!(answer, expected, "at {state:?} with {scores:?}");
    }
}

#[test]
fn c_agrees_with_rust() {
    let mut queries = 0;
    for (seed, scale) in (0..).zip(ORDINARY.into_iter().chain(EXTREME)) {
        let mut rng = Rng::with_seed(seed);
        let (tree, states) = random::tree(&mut rng, scale);
        queries += states.len();
        assert_agreement(&mut rng, &tree, states);
    }
    assert!(queries > 2000, "only {queries} queries");
}

#[test]
fn empty_tables_compile() {
    assert_agreement(&mut Rng::with_seed(0), &empty(INPUTS, OUTPUTS), vec![vec![0.0; INPUTS]]);
    compile(&folder_with(&Guard::new(&empty(0, 0))), "-std=c99 -c guard.c");
}

#[test]
fn options_that_hide_nan_are_refused() {
    let folder = folder_with(&Guard::new(&empty(1, 1)));
    for option in ["-ffast-math", "-ffinite-math-only"] {
        let output = cc(&folder, &format!("-std=c99 {option} -c guard.c"));
        assert!(String::from_utf8_lossy(&output.stderr).contains("must see NaN"), "{option}");
    }
}
