//! `nnprove reach`, its file of stars, and the star engines' refusals.

use std::io::Write;

use nnprove::{ImageStar, Star, StarSets};
use nnprove_testing::onnx::Model;
use serde_json::{Value, json};

use crate::fixtures::{adder, easy, hard, on_square};
use crate::harness::{Folder, repository};

/// Also holds `kink.onnx`, which is `relu(X_0 - X_1)`, `sign.onnx` and `tanh.onnx` with those
/// functions in its place, and `square.vnnlib`, a region alone.
fn shapes() -> Folder {
    let folder = easy();
    folder.write("kink.onnx", adder(-1.0).bytes());
    for (file, operator) in [("sign.onnx", "Sign"), ("tanh.onnx", "Tanh")] {
        let mut model = Model::new(13);
        let operands = [model.input("x", &[1, 2]), model.weights(&[2, 1], &[1.0, -1.0])];
        let difference = model.node("MatMul", &operands, &[]);
        let output = model.node(operator, &[difference], &[]);
        model.output(output);
        folder.write(file, model.bytes());
    }
    folder.write("square.vnnlib", on_square(""));
    folder
}

#[track_caller]
fn assert_range(answer: &Value, [lower, upper]: [f64; 2], slack: f64) {
    let [low, high] = ["lower", "upper"].map(|key| answer[key][0].as_f64().unwrap());
    assert!(
        (lower - slack..=lower).contains(&low) && (upper..=upper + slack).contains(&high),
        "{answer}"
    );
}

/// The set where `relu(X_0 - X_1) > 0.5` on the unit square, and the reachable set there.
#[track_caller]
fn assert_describes_the_kink(sets: &StarSets) {
    assert!(sets.is_complete() && sets.is_exact());
    let mut ranges: Vec<_> = sets.outputs().iter().map(|star| star.range(0).unwrap()).collect();
    ranges.sort_by(|a, b| a.1.total_cmp(&b.1));
    assert_eq!(ranges, [(0.0, 0.0), (0.0, 1.0)]);
    let fails = |point: [f64; 2]| {
        sets.counterexamples().unwrap().iter().any(|s| s.contains(&point).unwrap())
    };
    assert!(fails([1.0, 0.0]) && fails([0.75, 0.249]));
    assert!(!fails([0.75, 0.25]) && !fails([0.0, 1.0]) && !fails([1.5, 0.0]));
}

#[test]
fn a_region_alone_gives_ranges_by_either_method() {
    let folder = shapes();
    folder.run("reach kink.onnx square.vnnlib").answers("Y_0 0.0 1.0").says("are exact");
    for (words, stars, exact) in
        [("", 2, true), ("--method exact", 2, true), ("--method approx", 1, false)]
    {
        let answer = folder.run(&format!("reach kink.onnx square.vnnlib --json {words}")).json();
        assert_range(&answer, [0.0, 1.0], 1e-12);
        assert_eq!([&answer["version"], &answer["stars"]], [&json!(1), &json!(stars)]);
        assert_eq!([&answer["exact"], &answer["counterexamples"]], [&json!(exact), &Value::Null]);
    }
}

#[test]
fn the_middle_of_a_sign_is_a_star_unless_a_strict_constraint_excludes_it() {
    let folder = shapes();
    for (constraint, range, stars) in [
        ("", [-1.0, 1.0], 3),
        ("(assert (>= X_0 X_1))", [0.0, 1.0], 2),
        ("(assert (> X_0 X_1))", [1.0, 1.0], 1),
        ("(assert (<= X_0 0.5))(assert (> X_1 0.5))", [-1.0, -1.0], 1),
    ] {
        folder.write("part.vnnlib", on_square(constraint));
        let answer = folder.run("reach sign.onnx part.vnnlib --json").json();
        assert_range(&answer, range, 0.0);
        assert_eq!([&answer["stars"], &answer["exact"]], [&json!(stars), &json!(true)]);
    }
}

#[test]
fn badly_scaled_ranges_are_tight_or_not_called_exact() {
    let folder = shapes();
    let declared = "(declare-const X_0 Real)(declare-const X_1 Real)(declare-const Y_0 Real)";
    let far = "(assert (<= -1e13 X_0))(assert (<= X_0 5))(assert (= X_1 0))";
    folder.write("far.vnnlib", format!("{declared}{far}"));
    assert_eq!(folder.run("reach kink.onnx far.vnnlib --method exact --json").json()["stars"], 2);

    folder.write("thin.vnnlib", on_square("(assert (<= (+ X_1 (* 4e-12 X_0)) 2e-12))"));
    let answer = folder.run("reach kink.onnx thin.vnnlib --method exact --json").json();
    assert_range(&answer, [0.0, 0.5], if answer["exact"] == true { 1e-3 } else { 0.6 });
}

#[test]
fn the_file_holds_the_stars_and_all_counterexamples() {
    let folder = shapes();
    folder.write("steep.vnnlib", on_square("(assert (> Y_0 0.5))"));
    folder
        .run("reach kink.onnx steep.vnnlib --method exact --stars out.json")
        .exits(0)
        .says("1 polytope");
    assert_describes_the_kink(&StarSets::read(folder.path("out.json")).unwrap());

    folder.run("reach kink.onnx steep.vnnlib --method approx --stars out.json").exits(0);
    let sets = StarSets::read(folder.path("out.json")).unwrap();
    assert!(sets.is_complete() && !sets.is_exact() && sets.counterexamples().is_none());
    assert_eq!(sets.outputs()[0].variable_count(), 3);
    folder.run("reach net.onnx holds.vnnlib").exits(0).says("No input meets");
}

#[test]
fn a_file_of_version_1_stays_readable_and_a_damaged_one_is_refused() {
    let path = repository().join("crates/nnprove/tests/samples/stars-v1.json");
    assert_describes_the_kink(&StarSets::read(&path).unwrap());
    let (folder, text) = (Folder::empty(), std::fs::read_to_string(path).unwrap());
    for (damaged, cause) in [
        (text.replace("\"version\":1", "\"version\":2"), "version 2"),
        (text.replace("[1,-1.0]", "[7,-1.0]"), "stray term"),
        (text[..text.len() / 2].to_owned(), "no file of stars"),
    ] {
        folder.write("damaged.json", damaged);
        assert!(
            StarSets::read(folder.path("damaged.json")).unwrap_err().to_string().contains(cause)
        );
    }
}

#[test]
fn a_ball_is_a_region() {
    let folder = Folder::empty();
    let mut model = Model::new(13);
    let input = model.input("x", &[1, 2]);
    let output = model.node("Relu", &[input], &[]);
    model.output(output);
    folder.write("net.onnx", model.bytes());
    folder.write("x.csv", "1,0\n");
    let output = folder.run("reach net.onnx --center x.csv --epsilon 0.25").says("No input meets");
    assert_eq!(output.stdout, "Y_0 0.75 1.25\nY_1 0.0 0.25\n");
}

#[test]
fn other_networks_get_ranges_by_splitting() {
    let folder = shapes();
    let output = folder.run("reach tanh.onnx square.vnnlib --method exact --json");
    let answer = output.says("cannot pass the Tanh").json();
    assert_range(&answer, [-0.761_594_155, 0.761_594_155], 1e-3);
    assert_eq!([&answer["exact"], &answer["method"]], [&json!(false), &json!("splitting")]);
}

#[test]
fn an_empty_or_unbounded_region_is_no_error() {
    let folder = shapes();
    for constraint in ["(assert (>= X_0 2))", "(assert (> (+ X_0 X_1) 2))"] {
        folder.write("none.vnnlib", on_square(constraint));
        folder.run("reach kink.onnx none.vnnlib").answers("empty").says("region is empty");
    }
    folder.write("all.vnnlib", format!("{}(assert (>= X_0 0))", crate::fixtures::DECLARATIONS));
    let answer = folder.run("reach kink.onnx all.vnnlib --timeout 1 --json").json();
    assert_eq!([&answer["upper"], &answer["exact"]], [&json!([null]), &json!(false)]);
}

#[test]
fn stars_that_outgrow_a_limit_leave_outer_ranges() {
    let folder = hard();
    folder.make_fifo("gate");
    let words = "--method exact --json --threads 1 --stars out.json";
    let interrupted = folder.start(&format!("reach hard.onnx gate {words}"));
    folder.open_fifo("gate").write_all(folder.read("hard.vnnlib").as_bytes()).unwrap();
    for (output, why) in [
        (interrupted.signal("INT").finish(), "interrupted"),
        (folder.run(&format!("reach hard.onnx hard.vnnlib {words} --timeout 1")), "time ran out"),
        (folder.run(&format!("reach hard.onnx hard.vnnlib {words} --memory 64K")), "memory limit"),
    ] {
        let answer = output.says("not exact").says(why).says("does not hold all stars").json();
        assert_eq!(answer["exact"], false);
        assert!(answer["lower"][0].as_f64().is_none_or(|lower| lower < -1.0), "{answer}");
    }
    assert!(!StarSets::read(folder.path("out.json")).unwrap().is_complete());
}

#[test]
fn bad_requests_are_refused() {
    let folder = shapes();
    let output = folder.run("verify tanh.onnx fails.vnnlib --engine star-exact").refuses();
    output.says("the Tanh in the node that makes `").says("auto, input-split").says("star-approx");
    folder.run("verify tanh.onnx fails.vnnlib --engine star-approx").answers("unsat");
    folder.run("verify net.onnx fails.vnnlib --engine star-exact --checkpoint c").refuses();
    folder.run("reach net.onnx square.vnnlib --stars net.onnx").refuses().says("overwritten");
    folder.run("reach net.onnx square.vnnlib --method boxes").refuses();
}

#[test]
fn a_star_refuses_bad_numbers_and_samples_even_a_flat_set() {
    let square = Star::from_box(&[0.0, 0.0], &[1.0, 1.0]).unwrap();
    assert!(
        Star::from_box(&[1.0], &[0.0]).is_err() && Star::from_box(&[0.0], &[f64::NAN]).is_err()
    );
    assert!(square.affine(&[[1.0]], &[0.0]).is_err() && square.intersect(&[1.0], 0.0).is_err());
    assert!(ImageStar::new(square.clone(), [1, 1, 3]).is_err());
    let image = ImageStar::new(square.clone(), [1, 1, 2]).unwrap();
    assert!(image.convolve(&[1.0], [1, 1, 1], [0, 1], [0, 0]).is_err());
    assert_eq!(Star::from(image), square);

    let line = square.intersect(&[1.0, 1.0], 1.0).unwrap().intersect(&[-1.0, -1.0], -1.0).unwrap();
    let samples = line.sample(40, 1);
    assert!(samples.len() == 40 && samples.iter().all(|p| (p[0] + p[1] - 1.0).abs() < 1e-9));
    assert!(samples.iter().any(|p| p[0] < 0.3) && samples.iter().any(|p| p[0] > 0.7));
    assert!(line.intersect_strictly(&[1.0, 1.0], 1.0).unwrap().sample(1, 1).is_empty());

    // A third is no float, so the error grows, and the star still holds the true image.
    let thirds =
        square.affine(&[[1.0 / 3.0, 0.1]], &[0.0]).unwrap().affine(&[[3.0]], &[0.0]).unwrap();
    assert!(thirds.error(0) > 0.0 && thirds.error(0) < 1e-14 && thirds.estimate(0).1 > 1.3);
}
