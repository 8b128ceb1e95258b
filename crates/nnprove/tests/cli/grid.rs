//! `--grid` on each command.

use crate::classifiers::{npy, three_classes};
use crate::fixtures::{DECLARATIONS, easy, hard, on_square};

fn between(lower: &str, upper: &str) -> String {
    format!(
        "{DECLARATIONS}(assert (>= X_0 {lower}))(assert (<= X_0 {upper}))(assert (= X_1 0))(assert (>= Y_0 0))"
    )
}

#[test]
fn only_grid_points_count() {
    let folder = easy();
    folder.write("band.vnnlib", on_square("(assert (>= Y_0 0.6))(assert (<= Y_0 0.7))"));
    let verify = |options: &str| folder.run(&format!("verify net.onnx band.vnnlib {options}"));
    verify("--grid 0.25").answers("unsat").says("no grid point").says("multiples of 0.25");
    let answer = verify("--grid 1/3 --json").json();
    assert_eq!((&answer["verdict"], &answer["grid"]), (&"sat".into(), &"1/3".into()));
    let thirds = [0.0, 1.0f32 / 3.0, 2.0 / 3.0].map(f64::from);
    let inputs = answer["witness"]["inputs"].as_array().unwrap();
    assert!(inputs.iter().all(|x| thirds.contains(&x.as_f64().unwrap())), "{answer}");
    assert!(verify("--json").json().get("grid").is_none());
    for step in ["0", "-1/2", "1/0", "fine"] {
        verify(&format!("--grid {step}")).refuses().says("--grid");
    }
}

#[test]
fn a_rounded_bound_means_its_grid_point() {
    let folder = easy();
    let verify = |lower, upper| {
        folder.write("p.vnnlib", between(lower, upper));
        folder.run("verify net.onnx p.vnnlib --grid 1/255")
    };
    verify("0.003921569", "0.005").answers("sat");
    verify("0.003", "0.00392156862745098").answers("sat");
    verify("0.003922", "0.005").answers("unsat").says("vacuous").says("leaves out the grid point");
    verify("1.0000000001", "1.001").answers("unsat").says("vacuous");
}

#[test]
fn a_strict_bound_keeps_each_grid_point_that_meets_it() {
    let folder = easy();
    let verify = |lower| {
        folder.write("p.vnnlib", between(lower, "0.15").replace("(>= X_0", "(> X_0"));
        folder.run("verify net.onnx p.vnnlib --grid 0.1")
    };
    verify("0.09999999999999999").answers("sat");
    verify("0.1").answers("unsat");
}

#[test]
fn a_ball_around_rounded_pixels_reaches_whole_steps() {
    let folder = three_classes();
    let pixels = [131.0f32, 127.0].map(|byte| (byte / 255.0).to_le_bytes()).concat();
    folder.write("x.npy", npy("<f4", false, "2,", &pixels));
    folder.write("bytes.csv", "131,127\n");
    let run = |words: &str| folder.run(&format!("verify net.onnx --center {words}"));
    run("x.npy --epsilon 2/255 --grid 1/255").answers("sat");
    run("x.npy --epsilon 1.99/255 --grid 1/255").answers("unsat").says("every grid point");
    run("bytes.csv --std 255 --epsilon 2 --grid 1").answers("sat");
    run("bytes.csv --std 255 --mean 3 --epsilon 1.9 --grid 1").answers("unsat");
    run("bytes.csv --std 255,254 --epsilon 1 --grid 1").refuses().says("normalisation inside");
    run("bytes.csv --mean 0.5 --epsilon 1 --grid 1").refuses();

    let radius = folder.run("radius net.onnx --center x.npy --grid 1/255 --json").json();
    for end in ["lower", "upper"] {
        assert!((radius[end].as_f64().unwrap() - 2.0 / 255.0).abs() < 1e-15, "{radius}");
    }
    assert_eq!(radius["ball"]["grid"], "1/255");
}

#[test]
fn a_centre_that_is_read_as_a_grid_point_keeps_its_own_ball() {
    let folder = three_classes();
    // As written, the first pixel reaches down to 1000, and so ties with the second.
    folder.write("x.csv", "1000.09998,999.90002\n");
    let run = folder.run("verify net.onnx --center x.csv --epsilon 0.09998 --grid 0.001");
    run.answers("sat").says("read as those");
}

#[test]
fn each_sample_of_a_data_set_is_verified_on_the_grid() {
    let folder = three_classes();
    // The two pixels are 5, 4 and 2 steps apart, and each may move by whole steps only.
    folder.write("data.csv", "0,132,127\n0,131,127\n1,127,129\n");
    let assert_verdicts = |options: &str, expected: [&str; 3]| {
        let words = format!("verify net.onnx --center data.csv --std 255 --json {options}");
        let report = folder.run(&words).json();
        let results = report["results"].as_array().unwrap();
        assert_eq!(Vec::from_iter(results.iter().map(|result| &result["verdict"])), expected);
        report
    };
    assert_verdicts("--epsilon 2.9", ["sat"; 3]);
    assert_verdicts("--epsilon 2.9 --grid 1", ["unsat", "sat", "sat"]);
    let report = assert_verdicts("--epsilon 1.9 --grid 1", ["unsat", "unsat", "sat"]);
    assert_eq!(report["ball"]["grid"], "1");
}

#[test]
fn a_bound_is_over_the_grid() {
    let answer = easy().run("bound net.onnx holds.vnnlib --maximize Y_0 --grid 0.3 --json").json();
    crate::radius::assert_brackets(&answer, 1.8);
    assert_eq!(answer["grid"], "0.3");
}

#[test]
fn saved_work_is_not_applied_to_another_grid() {
    let folder = hard();
    folder.write("list.csv", "net.onnx,fails.vnnlib,60\n");
    let batch = |options: &str| folder.run(&format!("batch list.csv -o out.jsonl {options}"));
    batch("--grid 0.7").answers("1 unsat");
    batch("--grid 7/10").answers("1 unsat").says("Resuming");
    batch("").refuses().says("--grid 0.7");

    let verify = "verify hard.onnx hard.vnnlib --timeout 0.3 --threads 1 --checkpoint saved.json";
    folder.run(&format!("{verify} --grid 1/256")).answers("timed-out");
    folder.run(verify).refuses();
    folder.run(&format!("{verify} --grid 1/256")).answers("timed-out");
}
