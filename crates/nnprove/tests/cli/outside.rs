//! Other verifiers behind `--engine`: stand-ins, and the real Marabou.

use std::os::unix::fs::PermissionsExt;

use crate::convert::random_problem;
use crate::fixtures::{easy, on_square};
use crate::harness::{Folder, NNPROVE, wait_until};

/// Declares engines that run these shell scripts, each with the protocol of a built-in tool.
fn declare(folder: &Folder, tools: &[(&str, &str, &str)]) {
    let table = |(name, protocol, script): &(&str, &str, &str)| {
        folder.write(name, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(folder.path(name), PermissionsExt::from_mode(0o755)).unwrap();
        format!("[{name}]\nprotocol = \"{protocol}\"\ncommand = [\"/bin/sh\", \"./{name}\"]\n")
    };
    folder.write("tools.toml", tools.iter().map(table).collect::<String>());
}

fn saying(x0: &str, x1: &str) -> String {
    format!("printf 'sat\\nInput assignment:\\n\\tx0 = {x0}\\n\\tx1 = {x1}\\n'")
}

#[test]
fn an_outside_unsat_is_labelled_as_the_tools_word() {
    let folder = easy();
    declare(&folder, &[("liar", "marabou", "echo unsat")]);
    let command = "verify net.onnx fails.vnnlib --config tools.toml --engine liar";
    let output = folder
        .run(command)
        .answers("unsat")
        .says("liar says")
        .says("not checked")
        .says("rewritten");
    assert!(!output.stderr.contains("no real input"));
    let json = folder.run(&format!("{command} --json")).json();
    assert_eq!(
        (&json["arithmetic"], &json["outside"]["tool"]),
        (&"unchecked".into(), &"liar".into())
    );
    folder.run("verify net.onnx fails.vnnlib --config tools.toml").answers("sat");
    folder
        .run("bound net.onnx fails.vnnlib --maximize Y_0 --config tools.toml --engine liar")
        .refuses()
        .says("own proofs");
}

#[test]
fn a_witness_is_replayed_repaired_or_rejected() {
    let folder = easy();
    folder.write("thin.vnnlib", on_square("(assert (>= Y_0 1.5000004))"));
    let [short, wrong, outside] =
        [saying("0.750000", "0.750000"), saying("0.1", "0.1"), saying("7.0", "7.0")];
    declare(
        &folder,
        &[
            ("short", "marabou", &short),
            ("wrong", "marabou", &wrong),
            ("far", "marabou", &outside),
            ("mute", "marabou", "echo sat"),
        ],
    );
    let run = |name| {
        folder
            .run(&format!("verify net.onnx thin.vnnlib --config tools.toml --engine {name} --json"))
    };
    let inputs = run("short").says("moving it").json()["witness"]["inputs"].clone();
    let [a, b] = [0, 1].map(|i| inputs[i].as_f64().unwrap());
    assert!(a + b >= 1.5000004 && (a - 0.75).abs() < 2e-3 && (b - 0.75).abs() < 2e-3);
    for (name, reason) in
        [("wrong", "does not replay"), ("far", "does not replay"), ("mute", "no witness")]
    {
        assert_eq!(run(name).says(reason).json()["verdict"], "unknown");
    }
}

/// Stand-ins that solve the files that they are given, with nnprove, and answer in their tool's words.
#[test]
fn each_tool_gets_files_that_mean_the_problem() {
    let solve = |files: &str, witness: &str, sat: &str, unsat: &str| {
        format!(
            "{NNPROVE} verify {files} > answer || exit 1\nif grep -q unsat answer; then echo \"{unsat}\"; exit; fi\necho '{sat}'\nsed -n 's/.*(X_\\([0-9]*\\) \\([^)]*\\)).*/{witness}/p' answer"
        )
    };
    let reluplex = "echo 'y0 <= 0' > margin\n".to_owned()
        + &solve(
            "network.nnet margin",
            "input[\\1] = \\2. Normalized: \\2.",
            "Solution found!",
            "Can't solve!",
        );
    let planet = solve("query.rlv", "- x\\1: \\2 \\/ \\2", "SAT\n\nValuation:", "UNSAT");
    let marabou = solve("network.onnx property.vnnlib", "\\tx\\1 = \\2", "sat", "unsat");
    for seed in 0..6 {
        let (folder, expected) = (Folder::empty(), ["unsat", "sat"][seed as usize % 2]);
        random_problem(&folder, seed);
        declare(&folder, &[("a", "reluplex", &reluplex), ("b", "planet", &planet)]);
        for name in ["a", "b"] {
            folder
                .run(&format!("verify net.onnx p.vnnlib --config tools.toml --engine {name}"))
                .answers(expected);
        }
    }
    let folder = easy();
    declare(
        &folder,
        &[
            ("c", "marabou", &marabou),
            ("d", "mipverify", "test -s query.mat && printf 'Witness: 0.9,0.95\\nOPTIMAL\\n'"),
        ],
    );
    folder.run("verify net.onnx holds.vnnlib --config tools.toml --engine c").answers("unsat");
    folder.run("verify net.onnx fails.vnnlib --config tools.toml --engine c").answers("sat");
    // Its witness is on the unit ball, which maps onto the box from 1/2 to 1.
    folder.write("half.vnnlib", on_square("(assert (>= X_0 0.5))(assert (>= Y_0 1.89))"));
    let json =
        folder.run("verify net.onnx half.vnnlib --config tools.toml --engine d --json").json();
    assert_eq!(json["witness"]["inputs"][0].as_f64(), Some(f64::from(0.95f32)));
}

#[test]
fn a_tool_that_reads_any_onnx_gets_the_file_itself_and_then_a_simpler_one() {
    let folder = easy();
    let is_same = format!("cmp -s network.onnx {}", folder.path("net.onnx").display());
    let (takes, chokes) =
        (format!("{is_same} && echo unsat"), format!("{is_same} && exit 1; echo unsat"));
    declare(&folder, &[("takes", "vnnlib2", &takes), ("chokes", "vnnlib2", &chokes)]);
    for (name, runs) in [("takes", 1), ("chokes", 2)] {
        let json = folder
            .run(&format!(
                "verify net.onnx holds.vnnlib --config tools.toml --engine {name} --json"
            ))
            .json();
        assert_eq!(json["outside"]["runs"], runs);
        assert_eq!(json["outside"]["rewritten"].as_array().unwrap().is_empty(), runs == 1);
    }
}

#[test]
fn a_comparison_tells_the_outcomes_apart_and_flags_a_disagreement() {
    let folder = easy();
    declare(
        &folder,
        &[("liar", "marabou", "echo unsat"), ("broken", "planet", "echo last words; exit 7")],
    );
    folder.write("open.vnnlib", on_square("").replace("(<= X_1 1)", "") + "(assert (>= Y_0 1.5))");
    let engines = "--config tools.toml --engine liar --engine broken --engine auto";
    let output = folder.run(&format!("verify net.onnx fails.vnnlib {engines}"));
    output
        .answers("sat")
        .prints("WRONG")
        .prints("(X_0 ")
        .says("the `unsat` of liar is wrong")
        .says("last words");
    for (property, expected) in [
        ("fails", ["unsat", "error", "sat"]),
        ("open", ["cannot-express", "cannot-express", "sat"]),
    ] {
        let json =
            folder.run(&format!("verify net.onnx {property}.vnnlib {engines} --json")).json();
        assert_eq!([0, 1, 2].map(|i| json["engines"][i]["verdict"].as_str().unwrap()), expected);
        assert_eq!(json["disagreement"].is_string(), property == "fails");
    }
    folder
        .run("verify net.onnx fails.vnnlib --config tools.toml --engine broken")
        .refuses()
        .says("last words");

    folder.write("list.csv", "net.onnx,holds.vnnlib\nnet.onnx,fails.vnnlib\n");
    // The second run reads all from the results.
    for _ in 0..2 {
        let json = folder.run(&format!("batch list.csv -o out.jsonl {engines} --json")).json();
        let [liar, broken, auto] = [0, 1, 2].map(|i| &json["engines"][i]);
        assert_eq!(
            [
                &liar["wrong"],
                &liar["totals"]["unsat"],
                &broken["totals"]["error"],
                &auto["totals"]["sat"]
            ],
            [1, 2, 2, 1]
        );
    }
    folder
        .run("batch list.csv -o word.jsonl --config tools.toml --engine liar")
        .answers("2 unsat")
        .says("its word");
    folder.run("batch list.csv -o word.jsonl").refuses().says("--engine liar");
}

#[test]
fn the_timeout_and_ctrl_c_end_a_tool_with_its_children() {
    for (options, signal, verdict) in
        [("--timeout 1", "CONT", "timed-out"), ("", "INT", "unknown"), ("", "TERM", "unknown")]
    {
        let (folder, name) = (easy(), "pid");
        declare(
            &folder,
            &[(
                "slow",
                "marabou",
                &format!("sleep 500 &\necho $! > {}\nwait", folder.path(name).display()),
            )],
        );
        let process = folder.start(&format!(
            "verify net.onnx holds.vnnlib --config tools.toml --engine slow {options}"
        ));
        wait_until(|| folder.path(name).exists() && folder.read(name).ends_with('\n'));
        process.signal(signal).finish().answers(verdict);
        let state = || {
            folder
                .command("ps", &format!("-o stat= -p {}", folder.read(name)))
                .output()
                .unwrap()
                .stdout
        };
        wait_until(|| state().trim_ascii().first().is_none_or(|&state| state == b'Z'));
    }
}

#[test]
fn engines_lists_what_is_there_and_how_to_get_the_rest() {
    let folder = easy();
    folder.write("tools.toml", "[marabou]\ncommand = \"./absent\"\n[mine]\nprotocol = \"vnnlib2\"\ncommand = \"/bin/sh\"\n");
    folder.run("engines --config tools.toml").prints("pip install maraboupy").prints("star-exact");
    let json = folder.run("engines --config tools.toml --json").json();
    let is_installed = |name: &str| {
        json["engines"].as_array().unwrap().iter().find(|own| own["name"] == name).unwrap()["installed"].clone()
    };
    assert_eq!(["auto", "mine", "marabou"].map(is_installed), [true, true, false]);
    folder
        .run("verify net.onnx holds.vnnlib --config tools.toml --engine marabou")
        .refuses()
        .says("pip install");
    folder
        .run("verify net.onnx holds.vnnlib --config tools.toml --engine marabu")
        .refuses()
        .says("no engine `marabu`");
}

#[test]
fn the_real_marabou_agrees_on_random_networks() {
    let Some(python) = nnprove_testing::python::with("maraboupy") else { return };
    let config = format!("[marabou]\ncommand = {:?}\n", python.with_file_name("Marabou"));
    let run = |folder: &Folder, property: &str| {
        folder.write("tools.toml", &config);
        folder.run(&format!("verify net.onnx {property} --config tools.toml --engine marabou"))
    };
    for seed in 0..16 {
        let folder = Folder::empty();
        random_problem(&folder, seed);
        run(&folder, "p.vnnlib").answers(["unsat", "sat"][seed as usize % 2]);
    }
    // Its ONNX reader has no Sign, and its own Sign is 1 at zero.
    let (folder, mut model) = (Folder::empty(), crate::fixtures::adder(-1.0));
    model.graph.node[1].op_type = "Sign".into();
    folder.write("net.onnx", model.bytes());
    for (condition, verdict) in
        [("(<= Y_0 -0.5)", "sat"), ("(and (>= X_0 0.6) (<= X_1 0.4) (<= Y_0 0.5))", "unsat")]
    {
        folder.write("p.vnnlib", on_square(&format!("(assert {condition})")));
        run(&folder, "p.vnnlib").answers(verdict);
    }
}
