//! `batch` on a results file that already exists.

use std::fs;
use std::os::unix::fs::symlink;

use crate::batch::{BATCH, results};
use crate::fixtures::{adder, easy, on_square};
use crate::harness::{Folder, Process, repository};

const ROWS: &str = "net.onnx,holds.vnnlib,100\nnet.onnx,fails.vnnlib,100\n";

fn finished_batch() -> Folder {
    let folder = easy();
    folder.write("list.csv", ROWS);
    folder.run(BATCH).answers("1 sat, 1 unsat");
    folder
}

/// Lets `stop` end a batch that is stuck in its third row, and resumes it.
fn resumes_after(stop: impl FnOnce(&Folder, Process)) {
    let folder = easy();
    folder.make_fifo("gate");
    folder.write("list.csv", format!("{ROWS}net.onnx,gate\n{ROWS}"));
    let process = folder.start(BATCH);
    let _held_open = folder.open_fifo("gate");
    stop(&folder, process);
    assert_eq!(results(&folder), "1 unsat, 2 sat");

    let before = folder.read("out.jsonl");
    fs::rename(folder.path("holds.vnnlib"), folder.path("gate")).unwrap();
    folder.write("holds.vnnlib", folder.read("gate"));
    folder.run(BATCH).answers("2 sat, 3 unsat").says("Resuming: 2 of 5 rows");
    assert_eq!(results(&folder), "1 unsat, 2 sat, 3 unsat, 4 unsat, 5 sat");
    assert!(folder.read("out.jsonl").starts_with(&before));
}

#[test]
fn a_kill_loses_and_repeats_no_row() {
    resumes_after(|_, process| drop(process));
}

#[test]
fn an_interrupted_row_is_left_for_the_next_run() {
    resumes_after(|_, process| {
        process.signal("INT").finish().answers("1 sat, 1 unsat, 3 pending").says("to resume");
    });
}

#[test]
fn a_second_batch_on_the_same_file_is_refused() {
    resumes_after(|folder, _running| {
        folder.run(BATCH).refuses().says("out.jsonl: another batch is writing");
    });
}

#[test]
fn a_last_line_torn_anywhere_is_made_whole() {
    let folder = finished_batch();
    let whole = folder.read("out.jsonl");
    let first = whole.find('\n').unwrap() + 1;
    // Numbers are cut at every place: `1.` is no JSON, but `1` is.
    let is_telling = |&end: &usize| end % 16 == 0 || !whole.as_bytes()[end].is_ascii_alphabetic();
    for end in (first - 1..whole.len()).filter(is_telling) {
        folder.write("out.jsonl", &whole[..end]);
        folder.run(BATCH).answers("1 sat, 1 unsat");
        assert_eq!(results(&folder), "1 unsat, 2 sat", "{}", &whole[..end]);
        assert!(folder.read("out.jsonl").starts_with(&whole[..first]));
    }
}

#[test]
fn the_list_may_grow_and_change_its_order() {
    let folder = finished_batch();
    folder.write("list.csv", format!("net.onnx,fails.vnnlib,100\n{ROWS}"));
    folder.run(BATCH).answers("2 sat, 1 unsat").says("Resuming: 2 of 3 rows");
    assert_eq!(results(&folder), "1 unsat, 2 sat, 3 sat");
}

#[test]
fn a_foreign_file_is_left_untouched() {
    let folder = finished_batch();
    let ours = folder.read("out.jsonl");
    for (content, message) in [
        ("my notes".to_owned(), "1:1: this is not a result"),
        ("{\"line\": 1, \"text\": \"hello\"}\n".to_owned(), "1:1: this is not a result"),
        (format!("{ours}my notes"), "3:1: this is not a result"),
        (format!("{}\n{ours}", &ours[..40]), "1:1: this is not a result"),
        (ours.replace("\"version\":1", "\"version\":99"), "1:1: a later version"),
    ] {
        folder.write("out.jsonl", &content);
        folder.run(BATCH).refuses().says(&format!("out.jsonl:{message}"));
        assert_eq!(folder.read("out.jsonl"), content);
    }
}

#[test]
fn results_of_a_different_question_are_refused() {
    let folder = finished_batch();
    let before = folder.read("out.jsonl");
    folder.run(&format!("{BATCH} --asserts safe")).refuses().says("made with `--asserts unsafe`");
    folder.write("fails.vnnlib", on_square("(assert (>= Y_0 9))"));
    folder.run(BATCH).refuses().says("out.jsonl:2:1: fails.vnnlib has changed");
    folder.write("net.onnx", adder(2.0).bytes());
    folder.run(BATCH).refuses().says("out.jsonl:1:1: net.onnx has changed");
    assert_eq!(folder.read("out.jsonl"), before);
}

/// Users keep such files. Never regenerate the sample or its inputs: add one for a new version.
#[test]
fn version_1_still_resumes_whole_and_keeps_its_keys() {
    let (folder, samples) = (Folder::empty(), repository().join("crates/nnprove/tests/samples"));
    let sample = fs::read_to_string(samples.join("batch-v1.jsonl")).unwrap();
    symlink(samples.join("batch-v1"), folder.path("inputs")).unwrap();
    folder.write("old.jsonl", &sample);
    let output = folder.run("batch inputs/instances.csv -o old.jsonl").exits(2).says("8 of 8 rows");
    assert_eq!(output.stdout, "2 sat, 2 unsat, 1 unknown, 1 timed-out, 2 error\n");
    assert_eq!(folder.read("old.jsonl"), sample);

    folder.run("batch inputs/instances.csv -o new.jsonl").exits(2);
    for (old, new) in folder.json_lines("old.jsonl").iter().zip(folder.json_lines("new.jsonl")) {
        assert!(old.as_object().unwrap().keys().all(|key| new.get(key).is_some()), "{old}\n{new}");
    }
}
