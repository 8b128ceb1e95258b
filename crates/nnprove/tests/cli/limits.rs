//! A run that is cut short still gives a sound partial answer.

use std::io::Write;

use crate::fixtures::{easy, hard};

#[test]
fn a_timeout_ends_a_hard_search() {
    let folder = hard();
    let output = folder.run("verify hard.onnx hard.vnnlib --timeout 0.3 --result out");
    assert_eq!(output.exits(0).says("allow more with --timeout").stdout, "timed-out\n");
    assert_eq!(folder.read("out"), "timeout\n");
}

#[test]
fn a_stopped_search_says_which_part_is_open() {
    let folder = hard();
    for engine in ["auto", "input-split", "neuron-split"] {
        let output = folder
            .run(&format!("verify hard.onnx hard.vnnlib --timeout 1 --json --engine {engine}"));
        let answer = output.says("rule out Y_0 >= 50.0").says("With --checkpoint").json();
        assert!(answer["open"].as_str().unwrap().contains("still open"), "{answer}");
    }
}

#[test]
fn a_timeout_ends_a_read_that_never_delivers() {
    let folder = easy();
    folder.make_fifo("silent");
    for files in ["silent holds.vnnlib", "net.onnx silent"] {
        let output = folder.run(&format!("verify {files} --timeout 0.1"));
        output.answers("timed-out").says("still being read");
    }
}

#[test]
fn the_memory_limit_gives_unknown() {
    let folder = hard();
    let output = folder.run("verify hard.onnx hard.vnnlib --memory 64K --result out");
    output.answers("unknown").says("allow more with --memory");
    assert_eq!(folder.read("out"), "unknown\n");
}

#[test]
fn a_signal_gives_unknown_with_status_0() {
    let folder = hard();
    folder.make_fifo("gate");
    for signal in ["INT", "TERM"] {
        let process = folder.start(&format!("verify hard.onnx gate --result {signal}"));
        folder.open_fifo("gate").write_all(folder.read("hard.vnnlib").as_bytes()).unwrap();
        process.signal(signal).finish().answers("unknown").says("interrupted");
        assert_eq!(folder.read(signal), "unknown\n");
    }
}
