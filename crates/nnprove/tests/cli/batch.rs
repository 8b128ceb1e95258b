//! One run of `batch`.

use std::io::Write;

use serde_json::{Value, json};

use crate::fixtures::{self, adder, easy, gzip, hard};
use crate::harness::{Folder, repository};

pub const BATCH: &str = "batch list.csv -o out.jsonl";

/// The line in the list and the verdict of each result, like `1 sat, 2 unsat`.
pub fn results(folder: &Folder) -> String {
    let describe = |row: &Value| format!("{} {}", row["line"], row["verdict"].as_str().unwrap());
    folder.json_lines("out.jsonl").iter().map(describe).collect::<Vec<_>>().join(", ")
}

#[test]
fn every_row_gets_a_line_and_every_sat_row_a_witness() {
    let folder = easy();
    let row = "net.onnx,fails.vnnlib,100\n";
    folder.write("list.csv", format!("{row}net.onnx,holds.vnnlib,100\n{row}"));
    let output = folder.run(BATCH).exits(0).says("read as the unsafe condition");
    assert_eq!(output.stdout, "2 sat, 1 unsat\n");
    assert_eq!(results(&folder), "1 sat, 2 unsat, 3 sat");
    folder
        .json_lines("out.jsonl")
        .iter()
        .step_by(2)
        .for_each(fixtures::assert_json_breaks_the_adder);
}

#[test]
fn it_carries_on_past_bad_rows() {
    let folder = easy();
    let rows = [
        "absent.onnx,holds.vnnlib,100",
        "net.onnx,holds.vnnlib,soon",
        "net.onnx",
        "net.onnx,net.onnx,100",
        "net.onnx,holds.vnnlib,100",
    ];
    folder.write("list.csv", rows.join("\n"));
    let output = folder.run(BATCH).exits(2).prints("1 unsat, 4 error");
    output.says("absent.onnx: cannot be read").says("list.csv:2:1: ").says("list.csv:3:1: ");
    assert_eq!(results(&folder), "1 error, 2 error, 3 error, 4 error, 5 unsat");
    assert!(folder.json_lines("out.jsonl")[1]["error"].as_str().unwrap().contains("`soon`"));
}

#[test]
fn a_row_ends_at_its_own_timeout_or_at_the_cap() {
    for (own, cap) in [("0.1", "1e6"), ("1e6", "0.1")] {
        let folder = hard();
        folder.write("list.csv", format!("hard.onnx,hard.vnnlib,{own}"));
        folder.run(&format!("{BATCH} --timeout {cap}")).answers("1 timed-out");
        folder.run(BATCH).answers("1 timed-out").says("Undecided rows are not run again");
    }
}

#[test]
fn a_network_is_loaded_once() {
    // A second read of the FIFO would never end.
    let folder = easy();
    folder.make_fifo("once");
    folder.write("list.csv", "once,holds.vnnlib\nnet.onnx,holds.vnnlib\nonce,fails.vnnlib\n");
    let process = folder.start(BATCH);
    folder.open_fifo("once").write_all(&adder(1.0).bytes()).unwrap();
    process.finish().answers("1 sat, 2 unsat");
}

#[test]
fn paths_are_relative_to_the_list_and_may_leave_out_gz() {
    let (folder, elsewhere) = (easy(), Folder::empty());
    folder.write("packed.onnx.gz", gzip(adder(1.0).bytes()));
    folder.write("list.csv", "packed.onnx,holds.vnnlib,100\n");
    std::os::unix::fs::symlink(folder.path(""), elsewhere.path("set")).unwrap();
    let totals = elsewhere.run("batch set/list.csv -o out.jsonl --json").json();
    let kinds =
        json!({"sat": 0, "unsat": 1, "unknown": 0, "timed-out": 0, "error": 0, "pending": 0});
    assert_eq!(totals, json!({"version": 1, "rows": 1, "totals": kinds}));
}

#[test]
fn a_file_that_is_no_list_is_refused_before_anything_is_written() {
    let folder = easy();
    folder.run("batch net.onnx -o out.jsonl").refuses().says("not a list of instances");
    assert!(!folder.path("out.jsonl").exists());
}

#[test]
fn the_bundled_examples_do_what_they_say() {
    let folder = Folder::empty();
    std::os::unix::fs::symlink(repository().join("examples"), folder.path("examples")).unwrap();
    let output = folder.run("batch examples/instances.csv -o out.jsonl").exits(0);
    assert!(!output.stderr.contains("warning"), "{output:?}");
    assert_eq!(results(&folder), "1 unsat, 2 sat");
}
