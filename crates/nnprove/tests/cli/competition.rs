//! The three scripts of VNN-COMP, run from another directory.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::fixtures::{adder, easy, hard};
use crate::harness::{Folder, NNPROVE, Output, Process, repository};

fn script(folder: &Folder, name: &str, words: &str, binary: &str) -> Output {
    let mut command = folder.command(repository().join("vnncomp").join(name), words);
    Process::start(command.env("NNPROVE", binary), None).finish()
}

/// The result file, which begins with an earlier instance's answer.
fn run_instance(folder: &Folder, words: &str, binary: &str) -> String {
    folder.write("out", "stale\n");
    script(folder, "run_instance.sh", words, binary).exits(0);
    folder.read("out")
}

#[test]
fn run_instance_writes_each_result() {
    let folder = hard();
    let run = |words| run_instance(&folder, words, NNPROVE);
    assert_eq!(run("v1 any net.onnx holds.vnnlib out 100"), "unsat\n");
    assert!(run("v1 any net.onnx fails.vnnlib out 100.5").starts_with("sat\n((X_0 "));
    assert_eq!(run("v1 any hard.onnx hard.vnnlib out 0.1"), "timeout\n");
}

#[test]
fn run_instance_writes_error_whatever_goes_wrong() {
    let folder = easy();
    for (words, binary) in [
        ("v1 any absent.onnx holds.vnnlib out 100", NNPROVE),
        ("v1 any net.onnx holds.vnnlib out soon", NNPROVE),
        ("v1 any net.onnx holds.vnnlib out", NNPROVE),
        ("v2 any net.onnx holds.vnnlib out 100", NNPROVE),
        ("v1 any net.onnx holds.vnnlib out 100", "false"),
        ("v1 any net.onnx holds.vnnlib out 100", "./absent"),
    ] {
        assert_eq!(run_instance(&folder, words, binary), "error\n", "{binary} {words}");
    }
    script(&folder, "run_instance.sh", "", NNPROVE).exits(0).says("usage");
}

#[test]
fn run_instance_takes_awkward_names() {
    let folder = easy();
    fs::rename(folder.path("net.onnx"), folder.path("-my net.onnx")).unwrap();
    let mut command = folder.command(repository().join("vnncomp/run_instance.sh"), "v1 any");
    command.args(["-my net.onnx", "holds.vnnlib", "-my result", "100"]).env("NNPROVE", NNPROVE);
    Process::start(&mut command, None).finish().exits(0);
    assert_eq!(folder.read("-my result"), "unsat\n");
}

#[test]
fn run_instance_takes_version_2_and_lists_of_networks() {
    let folder = easy();
    folder.write("half.onnx", adder(0.5).bytes());
    let run = |networks: &str, clause: &str| {
        let query = format!(
            "(vnnlib-version <2.0>)\n\
             (declare-network f (declare-input A real [2]) (declare-output B real [1]))\n\
             (declare-network g {clause} (declare-input C real [2]) (declare-output D real [1]))\n\
             (assert (and (== A[0] 1.0) (== A[1] 1.0) (== A[0] C[0]) (== A[1] C[1]) (> B[0] D[0])))"
        );
        folder.write("q.vnnlib", query);
        let mut command = folder.command(repository().join("vnncomp/run_instance.sh"), "v1 any");
        command.args([networks, "q.vnnlib", "out", "100"]).env("NNPROVE", NNPROVE);
        Process::start(&mut command, None).finish().exits(0);
        folder.read("out")
    };
    let [same, different] =
        ["net", "half"].map(|second| format!("[('f', 'net.onnx'), ('g', '{second}.onnx')]"));
    let witness =
        "sat\nA real [2]\n1.0\n1.0\nB real [1]\n2.0\nC real [2]\n1.0\n1.0\nD real [1]\n1.5\n";
    assert_eq!(run(&different, "(isomorphic-to f)"), witness);
    assert_eq!(run(&same, "(equal-to f)"), "unsat\n");
    assert_eq!(run("net.onnx", "(equal-to f)"), "unsat\n");
    assert_eq!(run(&different, "(equal-to f)"), "error\n");
}

#[test]
fn prepare_instance_checks_the_version_and_the_binary() {
    let folder = easy();
    let prepare = |version, binary| {
        let words = format!("{version} any net.onnx holds.vnnlib");
        script(&folder, "prepare_instance.sh", &words, binary)
    };
    prepare("v1", NNPROVE).exits(0);
    prepare("v2", NNPROVE).exits(1).says("usage");
    prepare("v1", "./absent").exits(1).says("install_tool.sh");
}

#[test]
fn install_tool_builds_a_release_in_the_repository() {
    // Stand-ins keep the script from building or installing anything.
    let folder = Folder::empty();
    for tool in ["cargo", "cc"] {
        folder.write(tool, "#!/bin/sh\nls Cargo.lock && echo \"$@\"\n");
        fs::set_permissions(folder.path(tool), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let install = |version| {
        let mut command = folder.command(repository().join("vnncomp/install_tool.sh"), version);
        command.env("PATH", format!("{}:{}", folder.path("").display(), env!("PATH")));
        Process::start(&mut command, None).finish()
    };
    install("v1").exits(0).prints("build --release --locked");
    install("v2").exits(1).says("usage");
}
