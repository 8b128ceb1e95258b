//! `count`, `compile`, `explain` and `verify --radius`.

use nnprove_testing::onnx::{Model, int, ints};
use serde_json::{Value, json};

use crate::fixtures::easy;
use crate::harness::{Folder, repository};

/// The paper's movies: a success has a famous cast (input 2) and one more of the four. Inputs are
/// `low` or 1, and class 1 is success.
fn movies(low: f64) -> Model {
    let (mut model, step) = (Model::new(13), 1.0 - low);
    let input = model.input("x", &[1, 4]);
    let operands = [
        input,
        model.weights(&[4, 1], &[1., 1., 3., 1.]),
        model.weights(&[1, 1], &[-6.0 * low - 3.5 * step]),
    ];
    let sum = model.node("Gemm", &operands, &[]);
    let operands = [model.node("Sign", &[sum], &[]), model.weights(&[1, 2], &[-1.0, 1.0])];
    let scores = model.node("MatMul", &operands, &[]);
    let chances = model.node("Softmax", &[scores], &[]);
    model.output(chances);
    model
}

fn with_examples() -> Folder {
    let folder = easy();
    folder.write("movies.onnx", movies(-1.0).bytes());
    folder.write("all.csv", "1,1,1,1");
    for name in ["strokes.onnx", "bar.csv"] {
        folder
            .write(name, std::fs::read(repository().join("examples/strokes").join(name)).unwrap());
    }
    folder
}

fn counts(answer: Value) -> String {
    format!(
        "{} of {}",
        answer["misclassified"].as_str().unwrap(),
        answer["region_size"].as_str().unwrap()
    )
}

#[test]
fn the_movie_that_has_everything_has_exactly_three_explanations() {
    let folder = with_examples();
    for method in ["direct", "learn", "learn --oracle sat"] {
        folder
            .run(&format!(
                "compile movies.onnx --center all.csv --radius 99 --method {method} -o m.obdd"
            ))
            .exits(0);
        assert_eq!(counts(folder.run("count m.obdd --json").json()), "9 of 16");
        let suffices = |fixed: &Vec<usize>| {
            let list: Vec<_> = fixed.iter().map(usize::to_string).collect();
            !fixed.is_empty()
                && folder.run(&format!("count m.obdd --fixed {} --json", list.join(","))).json()["misclassified"]
                    == "0"
        };
        let sufficient: Vec<_> = (0..16)
            .map(|set| Vec::from_iter((0..4).filter(|i| set >> i & 1 == 1)))
            .filter(suffices)
            .collect();
        let is_prime = |own: &&Vec<usize>| {
            sufficient.iter().all(|other| other == *own || other.iter().any(|i| !own.contains(i)))
        };
        let primes: Vec<_> = sufficient.iter().filter(is_prime).map(|own| json!(own)).collect();
        assert_eq!(primes, [json!([0, 2]), json!([1, 2]), json!([2, 3])]);
        for option in ["", "--shortest"] {
            assert!(
                primes.contains(
                    &folder.run(&format!("explain m.obdd --json {option}")).json()["fixed"]
                )
            );
        }
    }
    folder.write("flop.csv", "1,1,-1,1");
    folder.run("explain m.obdd --input flop.csv").answers(". . o .").says("class 0");
}

#[test]
fn inputs_of_zero_and_one_and_the_whole_space() {
    let folder = with_examples();
    folder.write("bits.onnx", movies(0.0).bytes());
    folder.write("cast.csv", "0,0,1,0");
    assert_eq!(
        counts(folder.run("count bits.onnx --center cast.csv --radius 1 --json").json()),
        "3 of 5"
    );
    assert_eq!(
        counts(folder.run("count bits.onnx --center all.csv --coding bits --json").json()),
        "9 of 16"
    );
    assert_eq!(
        folder.run("count movies.onnx --classes --json").json()["by_class"],
        json!(["9", "7"])
    );
}

#[test]
fn queries_on_a_diagram() {
    let folder = with_examples();
    folder.run("compile movies.onnx --center all.csv --radius 2 -o m.obdd --dot m.dot --dddmp m.dddmp --dimacs m.cnf --region-dimacs r.cnf").exits(0);
    let answer = folder.run("count m.obdd --json --flip 0.5 --nearest --list 9 --draw 3 --shared --network movies.onnx").json();
    assert_eq!(answer["nearest"], json!({ "class": 0, "flips": [2] }));
    assert_eq!(
        (answer["listed"].as_array().unwrap().len(), answer["drawn"].as_array().unwrap().len()),
        (4, 3)
    );
    assert_eq!(
        (&answer["flip_shares"], &answer["common"]),
        (&json!([0.25, 0.25, 1.0, 0.25]), &json!([null, null, -1.0, null]))
    );
    let [lower, upper] =
        ["lower", "upper"].map(|key| 16.0 * answer["probability"][key].as_f64().unwrap());
    assert!((3.999..=4.0).contains(&lower) && (9.0..9.001).contains(&upper), "{answer}");
    assert_eq!(counts(folder.run("count m.obdd --radius 1 --json").json()), "1 of 5");
    // The exports describe the same sets.
    assert_eq!(
        counts(folder.run("count movies.onnx --center all.csv --region r.cnf --json").json()),
        "4 of 11"
    );
    assert_eq!(
        counts(
            folder
                .run("count movies.onnx --center all.csv --region m.cnf --region r.cnf --json")
                .json()
        ),
        "4 of 4"
    );
    assert!(
        folder.read("m.dot").starts_with("digraph") && folder.read("m.dddmp").contains("class_1")
    );
    folder.run("inspect m.obdd").exits(0).prints("within 2 flips");
}

#[test]
fn verify_agrees_with_the_count_on_every_engine() {
    let folder = with_examples();
    let by_distance =
        folder.run("count strokes.onnx --center bar.csv --radius 9 --json").json()["by_distance"]
            .take();
    let nearest =
        by_distance.as_array().unwrap().iter().position(|row| row["misclassified"] != "0").unwrap();
    for engine in ["auto", "sat", "sat --encoding native"] {
        let words = format!("verify strokes.onnx --center bar.csv --engine {engine} --radius");
        folder.run(&format!("{words} {}", nearest - 1)).answers("unsat");
        let inputs = folder.run(&format!("{words} {nearest} --json --dimacs f.cnf")).json()["witness"]["inputs"].take();
        let ink = |input: usize| if (12..24).contains(&input) { 1.0 } else { -1.0 };
        assert_eq!((0..36).filter(|&input| inputs[input] == -ink(input)).count(), nearest);
    }
    assert!(folder.read("f.cnf").contains("p cnf"));
}

/// A convolution and a pooling, whose two scores tie where no window is all ink.
#[test]
fn a_tie_fails_robustness_but_the_lowest_class_wins_it() {
    let (folder, mut model) = (easy(), Model::new(13));
    let operands = [
        model.input("x", &[1, 1, 3, 3]),
        model.weights(&[1, 1, 2, 2], &[1.0; 4]),
        model.weights(&[1], &[-3.0]),
    ];
    let mut last = model.node("Conv", &operands, &[]);
    last = model.node("MaxPool", &[last], &[ints("kernel_shape", &[2, 2])]);
    for operator in ["Sign", "Relu", "Flatten"] {
        last = model.node(operator, &[last], &[]);
    }
    let operands = [last, model.weights(&[1, 2], &[1.0, 0.0])];
    last = model.node("MatMul", &operands, &[]);
    model.output(last);
    folder.write("pool.onnx", model.bytes());
    folder.write("ink.csv", "1,1,-1,1,1,-1,-1,-1,-1");
    folder
        .run("count pool.onnx --center ink.csv --radius 1")
        .exits(0)
        .prints("0 of 10")
        .says("Ties occur");
    assert_eq!(
        folder.run("count pool.onnx --center ink.csv --radius 1 --fixed 0-1,3-4 --json").json()["ties"],
        false
    );
    folder.run("verify pool.onnx --center ink.csv --radius 1").answers("sat");
    folder.run("verify pool.onnx --center ink.csv --radius 9 --free 2,5-8").answers("unsat");
}

#[test]
fn a_stopped_compilation_keeps_its_largest_radius_and_goes_on_from_it() {
    let folder = with_examples();
    let (mut model, mut rng) = (Model::new(13), fastrand::Rng::with_seed(1));
    let mut last = model.input("x", &[1, 36]);
    for [rows, columns] in [[36, 24], [24, 3]] {
        let weights: Vec<_> = (0..rows * columns).map(|_| f64::from(rng.i8(-3..4)) + 0.5).collect();
        let operands = [last, model.weights(&[rows, columns], &weights)];
        last = model.node("MatMul", &operands, &[]);
        last = if columns > 3 { model.node("Sign", &[last], &[]) } else { last };
    }
    model.output(last);
    folder.write("wide.onnx", model.bytes());
    let words = "compile wide.onnx --center bar.csv --radius 30 -o s.obdd --json";
    let answer = folder.run(&format!("{words} --memory 60M")).json();
    let radius = answer["radius"].as_u64().unwrap();
    assert!(
        answer["complete"] == false
            && answer["reason"].as_str().unwrap().contains("memory")
            && radius > 1,
        "{answer}"
    );
    let [saved, direct] =
        ["s.obdd".to_owned(), format!("wide.onnx --center bar.csv --radius {radius}")]
            .map(|own| counts(folder.run(&format!("count {own} --json")).json()));
    assert_eq!(saved, direct);

    folder
        .run("compile strokes.onnx --center bar.csv --radius 3 --method learn -o s.obdd")
        .exits(0);
    let answer = folder.run("compile strokes.onnx --center bar.csv --radius 4 --method learn --from s.obdd -o s.obdd --json").json();
    assert_eq!((&answer["stages"][0]["radius"], &answer["radius"]), (&json!(3), &json!(4)));
}

#[test]
fn a_diagram_of_the_first_format_still_opens() {
    let sample = repository().join("crates/nnprove/tests/samples/diagram-v1.json");
    let answer = with_examples().run(&format!("count {} --json", sample.display())).json();
    assert_eq!(counts(answer), "20592 of 2804012");
}

#[test]
fn bad_input_is_refused() {
    let folder = with_examples();
    folder.run("compile movies.onnx --center all.csv --radius 1 --fixed 0 -o m.obdd").exits(0);
    let text = folder.read("m.obdd");
    folder.write("short.obdd", &text[..text.len() / 2]);
    folder.write("changed.obdd", text.replace("\"radius\":1", "\"radius\":2"));
    folder.write("newer.obdd", text.replace("\"diagram\":1", "\"diagram\":2"));
    for (name, content) in [
        ("half.csv", "1,0.5,1,1"),
        ("mixed.csv", "1,0,-1,1"),
        ("few.csv", "1,1,1"),
        ("far.csv", "1,-1,-1,-1"),
        ("bad.cnf", "p cnf 4 1\n1 x 0\n"),
    ] {
        folder.write(name, content);
    }
    folder.write("relu.onnx", crate::fixtures::deep_network(&[0.0, 1.0]).bytes());
    for (words, message) in [
        ("count relu.onnx --radius 1", "relu.onnx: the network is not binarized"),
        ("count relu.onnx --radius 1", "nnprove rate"),
        ("count movies.onnx --center half.csv", "half.csv:1:1: in field 2"),
        ("count movies.onnx --center mixed.csv", "in field 3"),
        ("count movies.onnx --center few.csv", "4 inputs"),
        ("count movies.onnx --region bad.cnf", "bad.cnf:2"),
        ("count movies.onnx --fixed 4", "no input 4"),
        ("count movies.onnx --radius 0.5", "whole number"),
        ("count movies.onnx --label 2", "out of range"),
        ("count short.obdd", "cut short"),
        ("count changed.obdd", "checksum"),
        ("count newer.obdd", "format 2"),
        ("count m.obdd --radius 2", "outside the diagram's region"),
        ("count m.obdd --free 0", "X_0 is fixed"),
        ("count m.obdd --flip 2", "--flip"),
        ("count m.obdd --network strokes.onnx", "another network"),
        ("explain m.obdd --input far.csv", "outside the diagram's region"),
        (
            "compile movies.onnx --center all.csv --from m.obdd -o n.obdd",
            "differs in more than the radius",
        ),
        ("compile movies.onnx -o movies.onnx", "overwritten"),
        ("verify movies.onnx --center all.csv", "--radius"),
        (
            "verify movies.onnx --center all.csv --radius 1 --epsilon 1",
            "either --radius or --epsilon",
        ),
        ("verify movies.onnx --center all.csv --radius 1 --engine attack", "auto or sat"),
        ("verify net.onnx holds.vnnlib --engine sat", "binary inputs"),
    ] {
        folder.run(words).refuses().says(message);
    }
}

#[test]
fn a_network_may_end_in_arg_max() {
    let folder = with_examples();
    for last in [0, 1] {
        let mut model = Model::new(13);
        let operands = [model.input("x", &[1, 4]), model.weights(&[4, 2], &[0., 1.].repeat(4))];
        let scores = model.node("MatMul", &operands, &[]);
        let chances = model.node("Softmax", &[scores], &[]);
        let class =
            model.node("ArgMax", &[chances], &[int("axis", 1), int("select_last_index", last)]);
        model.output(class);
        folder.write(&format!("{last}.onnx"), model.bytes());
    }
    assert_eq!(counts(folder.run("count 0.onnx --center all.csv --json").json()), "11 of 16");
    folder.run("verify 0.onnx --center all.csv --radius 1").answers("unsat");
    assert_eq!(
        folder.run("verify 0.onnx --center all.csv --radius 4 --json").json()["verdict"],
        "sat"
    );
    folder.run("count 1.onnx").refuses().says("the last of equal scores");
}

/// Clauses on 100 inputs that have no small diagram. The first literal of each is positive.
fn tangled_clauses() -> Vec<[i32; 4]> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut literal = |place| rng.i32(1..=100) * if place == 0 || rng.bool() { 1 } else { -1 };
    (0..200).map(|_| std::array::from_fn(&mut literal)).collect()
}

#[test]
fn tangled_clauses_are_easy_in_a_small_ball_and_for_the_solver() {
    let (folder, clauses, mut model) = (easy(), tangled_clauses(), Model::new(13));
    let operands = [model.input("x", &[1, 100]), model.weights(&[100, 2], &[0., 1.].repeat(100))];
    let scores = model.node("MatMul", &operands, &[]);
    model.output(scores);
    folder.write("sum.onnx", model.bytes());
    folder.write("ones.csv", ["1"; 100].join(","));
    let lines: String = clauses.iter().map(|[a, b, c, d]| format!("{a} {b} {c} {d} 0\n")).collect();
    folder.write("r.cnf", format!("p cnf 100 200\n{lines}"));
    let pairs = (1..=100).flat_map(|a| (a..=100).map(move |b| [a, b]));
    let is_member = |flips: &[i32; 2]| {
        clauses
            .iter()
            .all(|clause| clause.iter().any(|own| (*own > 0) != flips.contains(&own.abs())))
    };
    let (size, subject) = (
        1 + pairs.filter(is_member).count(),
        "sum.onnx --center ones.csv --region r.cnf --timeout 60",
    );
    for option in ["--method merge", "--method enumerate", "--nearest"] {
        let answer = folder.run(&format!("count {subject} --radius 2 {option} --json")).json();
        assert_eq!(counts(answer), format!("0 of {size}"));
    }
    folder.run(&format!("verify {subject} --radius 40")).answers("unsat");
    assert_eq!(
        folder.run(&format!("verify {subject} --radius 100 --json")).json()["verdict"],
        "sat"
    );
    folder.write("none.cnf", "p cnf 1 2\n1 0\n-1 0\n");
    folder
        .run(&format!("verify {subject} --region none.cnf --radius 40"))
        .answers("unsat")
        .says("warning");
}

#[test]
fn the_learner_may_ask_beyond_the_radius() {
    let (folder, mut model) = (easy(), Model::new(13));
    let operands = [
        model.input("x", &[1, 3]),
        model.weights(&[3, 3], &[-1., 0., -3., 2., 3., -2., 3., -1., -1.]),
        model.weights(&[3], &[-3., -3., -1.]),
    ];
    let scores = model.node("Gemm", &operands, &[]);
    model.output(scores);
    folder.write("three.onnx", model.bytes());
    for oracle in ["exact", "sat"] {
        folder
            .run(&format!(
                "compile three.onnx --radius 1 --method learn --oracle {oracle} -o t.obdd"
            ))
            .exits(0);
        assert_eq!(counts(folder.run("count t.obdd --json").json()), "1 of 4");
    }
}
