//! The public API.

use std::thread;
use std::time::Duration;

use nnprove::{Asserts, Monitor, Network, Options, Problem, Verdict, verify};

use crate::fixtures::{self, easy, hard, on_square};
use crate::harness::{HANG, wait_until};

fn adder() -> Network {
    Network::read(easy().path("net.onnx")).unwrap()
}

fn hard_problem() -> Problem {
    let folder = hard();
    let network = Network::read(folder.path("hard.onnx")).unwrap();
    Problem::read(&network, folder.path("hard.vnnlib"), Asserts::Unsafe).unwrap()
}

#[test]
fn a_property_can_be_given_as_text() {
    let network = adder();
    assert_eq!((network.input_count(), network.output_count()), (2, 1));
    let answer = |rest, asserts| {
        let problem = Problem::parse(&network, &on_square(rest), asserts).unwrap();
        verify(&problem, &Options::default()).unwrap()
    };
    let proof = answer("(assert (<= Y_0 2.5))", Asserts::Safe);
    assert_eq!((proof.verdict(), proof.proved_share()), (Verdict::Unsat, 1.0));
    assert_eq!((proof.witness(), proof.reason(), proof.bound()), (None, None, None));
    let failure = answer("(assert (>= Y_0 1.5))", Asserts::Unsafe);
    let witness = failure.witness().unwrap();
    fixtures::assert_breaks_the_adder(witness.inputs(), witness.outputs());
}

#[test]
fn an_error_gives_its_file_and_position() {
    let error = Problem::parse(&adder(), &on_square("(assert (<= Z 0))"), Asserts::Unsafe);
    assert_eq!(error.unwrap_err().position(), Some((6, 13)));
    let path = easy().path("absent.onnx");
    let error = Network::read(&path).unwrap_err();
    assert_eq!((error.file(), error.position()), (Some(&*path), None));
}

#[test]
fn an_unknown_engine_is_an_error_that_lists_the_known_ones() {
    let problem = Problem::parse(&adder(), &on_square(""), Asserts::Unsafe).unwrap();
    let error = verify(&problem, &Options::default().engine("oracle")).unwrap_err();
    let text = error.to_string();
    assert!(text.contains("no engine `oracle`") && text.contains("input-split"), "{text}");
    assert_eq!(error.file(), None);
}

#[test]
fn a_monitor_watches_and_cancels_a_run() {
    let (problem, monitor) = (hard_problem(), Monitor::default());
    let options = Options::default().threads(1).timeout(HANG).monitor(&monitor);
    let run = thread::spawn(move || verify(&problem, &options).unwrap());
    wait_until(|| monitor.subproblems() > 0);
    monitor.cancel();
    let answer = run.join().unwrap();
    assert_eq!(answer.verdict(), Verdict::Unknown);
    assert!(answer.reason().unwrap().contains("interrupted"));
    assert!(answer.subproblems() > 0 && answer.proved_share() < 1.0);
}

#[test]
fn limits_hold_without_the_command_line() {
    let problem = hard_problem();
    let run = |options: Options| verify(&problem, &options.threads(1)).unwrap().verdict();
    assert_eq!(run(Options::default().timeout(Duration::ZERO)), Verdict::TimedOut);
    assert_eq!(run(Options::default().timeout(HANG).memory(1024)), Verdict::Unknown);
}
