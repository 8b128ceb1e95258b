//! Compares the binary's answers with known ones, where `../shared/corpus` lies beside the
//! repository.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Only a hang takes this many seconds.
const HANG: &str = "30";

#[derive(Clone, Copy, PartialEq)]
enum Demand {
    /// The expected verdict, and nothing else.
    Solved,
    /// Also `unknown`, or the refusal of an unsupported operator.
    NeverWrong,
}

/// The folder of a set, unless there is no corpus.
fn find(set: &str) -> Option<PathBuf> {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    if !corpus.is_dir() {
        // Unlike `eprintln!`, this gets past the test harness's capture.
        let notice = format!("SKIPPED {set}: there is no ../shared/corpus beside the repository\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    corpus.is_dir().then(|| corpus.join(set))
}

fn json(folder: &Path, words: &[&str]) -> serde_json::Value {
    let output = Command::new(env!("CARGO_BIN_EXE_nnprove"))
        .args(words)
        .arg("--json")
        .current_dir(folder)
        .output()
        .unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{words:?}: {output:?}"))
}

/// Checks every `step`th row of a set's `expected.csv`.
fn check(set: &str, step: usize, demand: Demand) {
    let Some(folder) = find(set) else { return };
    let table = std::fs::read_to_string(folder.join("expected.csv")).unwrap();
    let rows: Vec<_> = table.lines().skip(1).step_by(step).collect();
    assert!(!rows.is_empty());
    let faults: Vec<_> = rows.iter().filter_map(|row| fault(&folder, row, demand)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn fault(folder: &Path, row: &str, demand: Demand) -> Option<String> {
    let [onnx, vnnlib, expected, ..] = row.split(',').collect::<Vec<_>>()[..] else {
        panic!("a row is too short: {row}")
    };
    let output = Command::new(env!("CARGO_BIN_EXE_nnprove"))
        .args(["verify", onnx, vnnlib, "--timeout", HANG])
        .current_dir(folder)
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    let is_lenient = demand == Demand::NeverWrong;
    let is_right = match (output.status.code(), stdout.lines().next()) {
        (Some(0), Some(verdict @ ("sat" | "unsat"))) => [verdict, "either"].contains(&expected),
        (Some(0), Some("unknown")) => is_lenient && expected != "error",
        (Some(2), None) => {
            expected == "error" || is_lenient && stderr.contains("unsupported operator")
        }
        _ => false,
    };
    (!is_right).then(|| format!("{onnx} {vnnlib} is {expected}, but {}:\n{stderr}", output.status))
}

#[test]
fn traps() {
    check("traps", 1, Demand::NeverWrong);
}

#[test]
fn exports() {
    check("exports", 1, Demand::NeverWrong);
}

#[test]
fn competition_test_set() {
    check("vnncomp/test", 1, Demand::Solved);
}

#[test]
fn acasxu() {
    check("vnncomp/acasxu", 17, Demand::Solved);
}

#[test]
fn rl_benchmarks() {
    check("vnncomp/rl_benchmarks", 17, Demand::Solved);
}

#[test]
fn linearizenn() {
    check("vnncomp/linearizenn", 13, Demand::Solved);
}

#[test]
fn rates_overlap_the_sampled_ones_in_both_formats() {
    let Some(folder) = find("rate") else { return };
    for row in std::fs::read_to_string(folder.join("rates.csv")).unwrap().lines().skip(1) {
        let [onnx, vnnlib, _, _, low, high] = row.split(',').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let (keras, yaml) = (
            onnx.replace("onnx", "h5"),
            vnnlib.replace(".vnnlib", ".yml").replace("vnnlib", "yaml"),
        );
        let twin: [&str; 3] =
            [&keras, &yaml, if onnx.contains("nav") { "--duelling" } else { "--seed=1" }];
        for files in
            [&[onnx, vnnlib][..], &twin].into_iter().filter(|files| folder.join(files[0]).exists())
        {
            let answer = json(&folder, &[&["rate", "--timeout", "0.2"][..], files].concat());
            let [lower, upper] = ["lower", "upper"].map(|key| answer[key].as_f64().unwrap());
            assert!(
                lower <= high.parse().unwrap() && upper >= low.parse().unwrap(),
                "{row}: {answer}"
            );
        }
    }
}

#[test]
fn counts_of_binarized_networks() {
    let Some(folder) = find("boolean") else { return };
    for row in std::fs::read_to_string(folder.join("counts.csv")).unwrap().lines().skip(1) {
        let [onnx, image, radius, size, _, wrong] = row.split(',').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        if size.len() <= 7 {
            let answer = json(&folder, &["count", onnx, "--center", image, "--radius", radius]);
            assert_eq!([&answer["region_size"], &answer["misclassified"]], [size, wrong], "{row}");
        }
    }
}

#[test]
fn nnet_and_rlv_verdicts() {
    let Some(folder) = find("formats") else { return };
    for set in ["nnet", "rlv"] {
        let table = std::fs::read_to_string(folder.join(set).join("index.csv")).unwrap();
        for row in table.lines().skip(1) {
            let fields: Vec<_> = row.split(',').collect();
            let (files, expected) = (
                fields.iter().copied().filter(|field| field.contains('.')),
                fields[fields.len() - 1],
            );
            let words = Vec::from_iter(
                [if expected.is_empty() { "inspect" } else { "verify" }].into_iter().chain(files),
            );
            let answer = json(&folder.join(set), &words);
            assert!(
                answer["verdict"] == expected || answer["kind"] == "network",
                "{row}: {answer}"
            );
        }
    }
}

#[test]
fn erans_acasxu_files_agree_with_the_competition() {
    let Some(folder) = find("formats/eran") else { return };
    let table = std::fs::read_to_string(folder.join("../../vnncomp/acasxu/expected.csv")).unwrap();
    let units =
        ["--mean=19791.091,0,0,650,600", "--std=60261,6.28318530718,6.28318530718,1100,1200"];
    let pairs = [
        (1, "1_1"),
        (2, "1_1"),
        (3, "1_1"),
        (3, "1_9"),
        (5, "1_1"),
        (6, "1_1"),
        (7, "1_9"),
        (9, "3_3"),
    ];
    for (property, network) in pairs {
        let onnx = format!("ACASXU_run2a_{network}_batch_2000.onnx");
        let key = format!("onnx/{onnx},vnnlib/prop_{property}.vnnlib,");
        let rest = table.lines().find_map(|row| row.strip_prefix(&key)).unwrap();
        let [region, constraints] = ["input_prenormalized", "constraints"]
            .map(|part| format!("specs/acasxu_prop_{property}_{part}.txt"));
        let words = ["verify", &onnx, &region, &constraints, units[0], units[1], "--timeout", HANG];
        assert_eq!(json(&folder, &words)["verdict"].as_str(), rest.split(',').next(), "{key}");
    }
}

#[test]
fn vnnlib2_verdicts_samples_and_refusals() {
    let Some(folder) = find("formats/vnnlib2") else { return };
    for row in std::fs::read_to_string(folder.join("index.csv")).unwrap().lines().skip(1) {
        let [query, networks, expected] = row.split(',').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        match expected {
            "sat" | "unsat" => {
                let answer =
                    json(&folder, &["verify", query, "--network", networks, "--timeout", HANG]);
                assert_eq!(answer["verdict"], expected, "{row}");
            }
            "error" => {
                let error = nnprove::inspect(folder.join(query)).unwrap_err();
                assert!(error.position().is_some(), "{row}: {error}");
            }
            _ => assert_eq!(json(&folder, &["inspect", query])["kind"], "property", "{row}"),
        }
    }
}
