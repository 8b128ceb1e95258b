//! Full disks, closed pipes and outputs that cannot be written.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::batch::{BATCH, results};
use crate::fixtures::{easy, hard};
use crate::harness::{Folder, NNPROVE, Output, Process, repository};

/// Runs a command that may write `blocks` of 512 bytes to each file. Pipes spare its two streams.
fn on_small_disk(folder: &Folder, blocks: usize, words: &str) -> Output {
    let limited = format!("(ulimit -f {blocks}; \"$0\" {words})");
    let script = format!("{{ {limited} 2>&1 >&3 | cat >&2; }} 3>&1 | cat");
    let mut shell = folder.command("bash", "--posix -o pipefail -c");
    Process::start(shell.args([&script, NNPROVE]), None).finish()
}

fn copy_examples(folder: &Folder, from: &str, names: [&str; 2]) {
    for name in names {
        fs::copy(repository().join(from).join(name), folder.path(name)).unwrap();
    }
}

fn file_count(folder: &Folder) -> usize {
    fs::read_dir(folder.path("")).unwrap().count()
}

#[test]
fn an_output_that_would_fail_is_found_before_the_search() {
    let (folder, endless) = (hard(), "verify hard.onnx hard.vnnlib --result");
    folder.write("kept", "sat\n");
    fs::set_permissions(folder.path("kept"), Permissions::from_mode(0o444)).unwrap();
    for result in ["kept", "new/", "/dev/fd/987"] {
        let output = folder.run(&format!("{endless} {result}"));
        output.refuses().says(&format!("{result}: cannot be written"));
    }
    on_small_disk(&folder, 0, &format!("{endless} out")).refuses().says("out: cannot be written");
    assert_eq!((folder.read("kept"), file_count(&folder)), ("sat\n".to_owned(), 6));
}

#[test]
fn a_replaced_file_stays_private() {
    let folder = easy();
    folder.write("out", "");
    fs::set_permissions(folder.path("out"), Permissions::from_mode(0o600)).unwrap();
    folder.run("verify net.onnx holds.vnnlib --result out").answers("unsat");
    assert_eq!(folder.path("out").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_disk_that_fills_up_keeps_the_old_file_and_the_answer() {
    let folder = Folder::empty();
    copy_examples(&folder, "examples", ["cruise.onnx", "never_brakes_hard.vnnlib"]);
    folder.write("stars", "old");
    let words = "reach cruise.onnx never_brakes_hard.vnnlib --method approx --stars stars";
    on_small_disk(&folder, 1, words).exits(2).prints("Y_0").says("stars: cannot be written");
    assert_eq!((folder.read("stars"), file_count(&folder)), ("old".to_owned(), 3));
}

#[test]
fn a_batch_on_a_full_disk_keeps_whole_lines_and_resumes() {
    let folder = easy();
    folder.write("list.csv", "net.onnx,holds.vnnlib\n".repeat(9));
    let output = on_small_disk(&folder, 2, BATCH).refuses().says("out.jsonl: cannot be written");
    let kept = folder.json_lines("out.jsonl").len();
    output.says(&format!("not recorded:\n{{\"line\":{},", kept + 1));
    folder.run(BATCH).answers("9 unsat").says(&format!("Resuming: {kept} of 9"));
    assert!(results(&folder).ends_with("8 unsat, 9 unsat"));
}

#[test]
fn a_broken_conversion_never_pairs_an_old_file_with_a_new_one() {
    let folder = hard();
    folder.run("convert net.onnx holds.vnnlib -o out.nnet").exits(0);
    on_small_disk(&folder, 16, "convert hard.onnx hard.vnnlib -o out.nnet").refuses();
    assert!(!folder.path("out.nnet").exists());
    folder.run("convert hard.onnx hard.vnnlib -o out.nnet").exits(0);
}

#[test]
fn a_closed_pipe_is_no_error_for_a_result() {
    let folder = easy();
    let (_, writer) = std::io::pipe().unwrap();
    let mut command = folder.command(NNPROVE, "verify net.onnx holds.vnnlib --result /dev/stdout");
    Process::start(&mut command, Some(writer.into())).finish().exits(0).says("The property holds");
}

#[test]
#[cfg(target_os = "linux")]
fn one_output_that_fails_does_not_cost_the_others() {
    let folder = easy();
    for words in ["rate net.onnx fails.vnnlib --regions", "reach net.onnx fails.vnnlib --stars"] {
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        let mut command = folder.command(NNPROVE, &format!("{words} out"));
        let output = Process::start(&mut command, Some(full.into())).finish();
        output.exits(2).says("standard output: cannot be written");
        assert!(fs::remove_file(folder.path("out")).is_ok(), "{words}");
    }
    copy_examples(&folder, "examples/strokes", ["strokes.onnx", "bar.csv"]);
    let words = "compile strokes.onnx --center bar.csv --radius 1 -o /dev/full --dimacs out";
    folder.run(words).exits(2).prints("radius 1").says("/dev/full: cannot be written");
    assert!(folder.read("out").contains("p cnf"));
}
