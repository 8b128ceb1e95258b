//! Files as editors and spreadsheets save them, and as people type them.

use crate::batch::{BATCH, results};
use crate::fixtures::easy;
use crate::harness::{Folder, NNPROVE, Process, repository};
use crate::plain::{RLV, STANFORD};

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// With a byte-order mark, in both encodings.
fn marked(text: &str) -> [Vec<u8>; 2] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [utf16(&text), text.into()]
}

/// The output can reach `top` and nothing above it.
#[track_caller]
fn assert_peaks_at(folder: &Folder, files: &str, region: &str, top: f64) {
    for (limit, verdict) in [(top, "sat"), (top + 0.1, "unsat")] {
        folder.write("p", format!("{region}y0 >= {limit}"));
        folder.run(&format!("verify {files}")).answers(verdict);
    }
}

#[test]
fn an_nnet_survives_a_spreadsheet() {
    let folder = Folder::empty();
    for text in [
        STANFORD.replace('\n', ",,\n,,,,\n"),
        STANFORD.replace(',', ";"),
        STANFORD.replace(',', "\t"),
        STANFORD.replace("// a comment", "\"// a, b\",,\n# c").replace("0.5", "\"0.5\""),
    ] {
        folder.write("net", text);
        assert_peaks_at(&folder, "net p", "", 4.5);
    }
    folder.write("net", STANFORD.replace(',', ";").replace("0.5", "0,5"));
    folder.run("verify net p").refuses().says("net:14:1: `0,5` is not a finite number");
    folder.write("net", format!("My network\n\n{STANFORD}"));
    folder.run("verify net p").refuses().says("net:1:1: `My network` stands above").says("//");
}

#[test]
fn letter_case_and_spaces_do_not_count_in_other_verifiers_files() {
    let folder = easy();
    assert_peaks_at(&folder, "net.onnx p", "X0>=0\nX0<=1E0\n+X1 =0.5\n", 1.5);
    folder.write("net.tf", "relu\n[[1, 1]]\n[0]\nAFFINE\n[[2]]\n[0]\n");
    for (constraint, verdict) in [("Y0 <= 3.9", "sat"), ("Y0 <= 4.1", "unsat")] {
        folder.write("box", "[0, 1]\n[0, 1]");
        folder.write("constraints", format!("1\n{constraint}"));
        folder.run("verify net.tf box constraints").answers(verdict);
    }
    for (limit, verdict) in [("12.4", "sat"), ("12.6", "unsat")] {
        folder.write("query", format!("{RLV}Assert <= {limit} 1.0 y").to_lowercase());
        folder.run("verify query").answers(verdict);
    }
}

#[test]
fn letter_case_does_not_count_in_yaml() {
    let folder = easy();
    let property = "Input_Area: [[0, 1], [0, 1]]\nOUTPUT_RANGE: {y_0: [0, 1]}\n";
    folder.write("p", property);
    folder.write("law", "x_0: {Histogram: {Edges: [0, 0.5], Weights: [1]}}\nDefault: Uniform");
    let rate = folder.run("rate net.onnx p --distribution law --json").json();
    for end in ["lower", "upper"] {
        assert!((rate[end].as_f64().unwrap() - 0.25).abs() <= 0.01, "{rate}");
    }
    folder.write("p", format!("{property}input_area: [[0, 2], [0, 2]]"));
    folder.run("verify net.onnx p").refuses().says("p:3:1").says("repeats the one on line 1");
}

#[test]
fn an_encoding_that_is_not_read_is_named() {
    let folder = easy();
    let text = folder.read("holds.vnnlib");
    let utf32 = |text: &str| text.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    for bytes in [utf16(&text), utf32(&text), utf32(&format!("\u{feff}{text}"))] {
        folder.write("p", bytes);
        folder.run("verify net.onnx p").refuses().says("error: p: ").says("save it as UTF-8");
    }
}

#[test]
fn a_diagram_survives_an_editor() {
    let folder = Folder::empty();
    let sample = repository().join("crates/nnprove/tests/samples/diagram-v1.json");
    let text = std::fs::read_to_string(sample).unwrap();
    folder.write("d", &text);
    let clean = folder.run("inspect d --json").json();
    for bytes in marked(&text) {
        folder.write("d", bytes);
        assert_eq!(folder.run("inspect d --json").json(), clean);
    }
}

#[test]
fn results_survive_an_editor_or_are_left_alone() {
    let folder = easy();
    folder.write("list.csv", "net.onnx,holds.vnnlib\nnet.onnx,fails.vnnlib\n");
    folder.run(BATCH).answers("1 sat, 1 unsat");
    let whole = folder.read("out.jsonl");
    let [wide, narrow] = marked(&whole);
    for bytes in [narrow, whole.replace('\n', "\r").into(), format!("{whole}\0\0\0").into()] {
        folder.write("out.jsonl", bytes);
        folder.run(BATCH).answers("1 sat, 1 unsat").says("Resuming: 2 of 2");
    }
    assert_eq!(results(&folder), "1 unsat, 2 sat");
    for (bytes, cause) in [(wide, "UTF-16"), (whole.replace('\n', " ").into(), "left alone")] {
        folder.write("out.jsonl", &bytes);
        folder.run(BATCH).refuses().says(cause);
        assert_eq!(std::fs::read(folder.path("out.jsonl")).unwrap(), bytes);
    }
}

#[test]
fn a_list_may_have_a_title_its_own_columns_and_accents() {
    let folder = easy();
    folder.write("réseau à part.onnx", std::fs::read(folder.path("net.onnx")).unwrap());
    let list =
        "Nightly run;;\n;;\nProperty;Notes;Network;Timeout\nfails.vnnlib;new;réseau à part.onnx;\n";
    for bytes in marked(list) {
        folder.write("list.csv", bytes);
        folder.write("out.jsonl", "");
        folder.run(BATCH).answers("1 sat");
        assert_eq!(results(&folder), "4 sat");
    }
}

#[test]
fn a_name_never_becomes_a_formula() {
    let folder = easy();
    for (name, cell) in [
        ("=1+1", "'=1+1"),
        ("@a,b", "\"'@a,b\""),
        (" -2", "' -2"),
        ("a;+b", "a;'+b"),
        ("a=b-c", "a=b-c"),
    ] {
        folder.write(name, folder.read("fails.vnnlib"));
        let mut command = folder.command(NNPROVE, "rate --csv net.onnx --");
        let output = Process::start(command.arg(name), None).finish();
        output.exits(0).prints(&format!("\n1,net.onnx,{cell},0."));
    }
}
