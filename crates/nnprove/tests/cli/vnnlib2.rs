//! Queries in VNN-LIB 2.0, through every command.

use nnprove::{Arithmetic, Asserts, Network, Options, Problem, Reachability, reach, verify};
use nnprove_testing::onnx::{Model, ast, int};

use crate::fixtures::{adder, easy};
use crate::harness::Folder;

const BOTH: &str = "q.vnnlib --network f=net.onnx --network g=half.onnx";

fn square(name: &str) -> String {
    let side = |i| format!("(>= {name}[0,{i}] 0.0) (<= {name}[0,{i}] 1.0)");
    format!("(assert (and {} {}))", side(0), side(1))
}

/// The adder with its sum as `H`, on the unit square. `rest` is on line 7.
fn single(sort: &str, rest: &str) -> String {
    format!(
        "(vnnlib-version <2.0>)\n(declare-network N\n  (declare-input X {sort} [1, 2])\n  \
         (declare-hidden H {sort} [1, 1] \"t0\")\n  (declare-output Y {sort} [1]))\n{}\n{rest}\n",
        square("X")
    )
}

/// Two adders, with `A` in the unit square. `g` is declared on line 3.
fn pair(clause: &str, rest: &str) -> String {
    format!(
        "(vnnlib-version <2.0>)\n\
         (declare-network f (declare-input A real [1, 2]) (declare-output Y_f real [1]))\n\
         (declare-network g {clause} (declare-input B real [1, 2]) (declare-output Y_g real [1]))\n\
         {}\n(assert (== A[0,0] B[0,0]))\n{rest}\n",
        square("A")
    )
}

/// `net.onnx` adds its inputs, and `half.onnx` halves the second one first. On one input, they
/// differ by half of that.
fn adders(condition: &str) -> Folder {
    let folder = easy();
    folder.write("half.onnx", adder(0.5).bytes());
    let rest = format!("(assert (== A[0,1] B[0,1]))\n(assert {condition})");
    folder.write("q.vnnlib", pair("(isomorphic-to f)", &rest));
    folder
}

fn verdict(folder: &Folder, query: &str, options: &str) -> String {
    folder.write("own.vnnlib", query);
    let answer = folder.run(&format!("verify net.onnx own.vnnlib --timeout 60 --json {options}"));
    answer.json()["verdict"].as_str().unwrap().to_owned()
}

#[test]
fn the_assignment_lists_every_declared_tensor() {
    let folder = easy();
    folder
        .write("q.vnnlib", single("float32", "(assert (== X[0,0] 0.25))(assert (>= H[0,0] 1.25))"));
    let text = "sat\nX float32 [1,2]\n0.25\n1.0\nH float32 [1,1]\n1.25\nY float32 [1]\n1.25\n";
    let answer = folder.run("verify q.vnnlib --network N=net.onnx --timeout 5.0 --result out");
    assert_eq!([answer.exits(0).stdout, folder.read("out")], [text; 2]);

    let answer = folder.run("verify net.onnx q.vnnlib --serialise-assignments new/folder");
    assert_eq!(answer.exits(0).stdout, "sat\n");
    let proto = std::fs::read(folder.path("new/folder/Y.pb")).unwrap();
    assert_eq!(proto, [&b"\x08\x01\x10\x01\x42\x01Y\x4a\x04"[..], &1.25f32.to_le_bytes()].concat());
    let old = folder.run("verify net.onnx fails.vnnlib --serialise-assignments more");
    old.refuses().says("this is none");
}

#[test]
fn comparisons_and_polynomials_get_both_verdicts() {
    let folder = easy();
    for (condition, expected) in [
        ("(!= Y[0] H[0,0])", "unsat"),
        ("(!= Y[0] X[0,0])", "sat"),
        ("(== Y[0] 2.0)", "sat"),
        ("(> Y[0] 2.0)", "unsat"),
        ("(>= (* X[0,0] X[0,1] Y[0]) 1.9)", "sat"),
        ("(>= (* X[0,0] X[0,1] Y[0]) 2.1)", "unsat"),
        ("(< (* (- Y[0] 0.1) (- Y[0] 0.1)) -0.001)", "unsat"),
        ("(and (<= (+ (* X[0,0] X[0,0]) (* X[0,1] X[0,1])) 1.0) (>= Y[0] 1.41))", "sat"),
        ("(and (<= (+ (* X[0,0] X[0,0]) (* X[0,1] X[0,1])) 1.0) (>= Y[0] 1.42))", "unsat"),
    ] {
        let query = single("Real", &format!("(assert {condition})"));
        assert_eq!(verdict(&folder, &query, ""), expected, "{condition}");
    }
    let safe = |limit| single("real", &format!("(assert (<= Y[0] {limit}))"));
    assert_eq!(verdict(&folder, &safe("2.0"), "--asserts safe"), "unsat");
    assert_eq!(verdict(&folder, &safe("1.9"), "--asserts safe"), "sat");
}

#[test]
fn a_declared_type_rounds_the_assertions_unless_the_reals_are_asked_for() {
    let folder = easy();
    for (condition, in_floats, over_reals) in [
        // Both numbers are the same float32.
        ("(and (<= X[0,0] 0.1) (>= X[0,0] 0.1000000001))", "sat", "unsat"),
        ("(and (>= X[0,0] 0.5) (> (+ X[0,0] 0.00000001) 1.0))", "unsat", "sat"),
        ("(and (<= X[0,1] (- X[0,0] 0.75)) (>= Y[0] 1.3))", "unsat", "unsat"),
    ] {
        let query = single("float32", &format!("(assert {condition})"));
        assert_eq!(verdict(&folder, &query, ""), in_floats, "{condition}");
        assert_eq!(verdict(&folder, &query, "--arithmetic real"), over_reals, "{condition}");
    }
    for (options, arithmetic) in [("", "float"), ("--arithmetic real", "real")] {
        let answer = folder.run(&format!("verify net.onnx own.vnnlib --json {options}")).json();
        assert_eq!(answer["arithmetic"], arithmetic);
    }
}

#[test]
fn ports_bind_by_position_and_an_initialized_input_keeps_its_value() {
    let mut model = Model::new(18);
    let [a, b] = ["Y", "X"].map(|name| model.input(name, &[2]));
    let stored = model.weights(&[2], &[10.0, 20.0]);
    model.input(stored, &[2]);
    let difference = model.node("Sub", &[a, b], &[]);
    let shifted = model.node("Add", &[difference, stored], &[]);
    let label = model.node("ArgMax", &[difference], &[int("keepdims", 0)]);
    model.output(shifted);
    model.element_type = ast::DataType::Int64;
    model.output(label);
    let folder = Folder::empty();
    folder.write("net.onnx", model.bytes());
    let query = |condition: &str| {
        format!(
            "(vnnlib-version <2.1>)(declare-network N (declare-input X float32 [2])\
             (declare-input Y float32 [2]) (declare-input W float32 [2] initialized)\
             (declare-output Z float32 [2]) (declare-output L int64 []))\
             (assert (and (== X[0] 1.0) (== X[1] 3.0) (== Y[0] 0.5) (== Y[1] 0.5) {condition}))"
        )
    };
    assert_eq!(verdict(&folder, &query("(== L 0)"), ""), "unsat");
    assert_eq!(verdict(&folder, &query("(< Z[1] W[1])"), ""), "unsat");
    assert_eq!(verdict(&folder, &query("(== L 1)"), ""), "sat");
    let tail = "W float32 [2]\n10.0\n20.0\nZ float32 [2]\n10.5\n22.5\nL int64 []\n1\n";
    folder.run("verify net.onnx own.vnnlib").prints(tail);
}

#[test]
fn networks_are_related_through_their_inputs() {
    let folder = adders("(>= (- Y_f[0] Y_g[0]) 0.51)");
    folder.run(&format!("verify {BOTH}")).answers("unsat");
    let folder = adders("(and (>= (- Y_f[0] Y_g[0]) 0.5) (<= A[0,0] 0.0))");
    let text = "sat\nA real [1,2]\n0.0\n1.0\nY_f real [1]\n1.0\nB real [1,2]\n0.0\n1.0\nY_g real [1]\n0.5\n";
    assert_eq!(folder.run(&format!("verify {BOTH}")).exits(0).stdout, text);

    let monotone = "(assert (and (<= A[0,1] B[0,1]) (<= B[0,1] 1.0)))";
    for (rest, expected) in [
        (format!("{monotone}(assert (> Y_f[0] Y_g[0]))"), "unsat"),
        (format!("{monotone}(assert (< Y_f[0] Y_g[0]))"), "sat"),
        ("(assert (== A[0,1] B[0,1]))(assert (!= Y_f[0] Y_g[0]))".to_owned(), "unsat"),
    ] {
        assert_eq!(verdict(&folder, &pair("(equal-to f)", &rest), ""), expected, "{rest}");
    }
}

#[test]
fn bound_reach_rate_and_guard_take_several_networks() {
    let folder = adders("(>= (- Y_f[0] Y_g[0]) 0.375)");
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    let holds = |ends: [&serde_json::Value; 2], exact: f64| {
        let [lower, upper] = ends.map(number);
        assert!(lower <= exact && exact <= upper && upper - lower < 0.02, "{ends:?} {exact}");
    };
    for (objective, exact) in
        [("--maximize Y_f[0]-Y_g[0]", 0.5), ("--minimize 2*Y_g[0]-3*B[0,1]", -2.0)]
    {
        let bracket = folder.run(&format!("bound {BOTH} {objective} --json")).json();
        holds([&bracket["lower"], &bracket["upper"]], exact);
        assert_eq!(bracket["witness"]["assignment"][3]["name"], "Y_g");
    }
    folder.run(&format!("bound {BOTH} --maximize Y_0")).refuses().says("`Y_0` is not declared");
    folder.run(&format!("bound {BOTH} --maximize Y_f[1]")).refuses().says("out of range");

    let ranges = folder.run(&format!("reach {BOTH} --json")).json();
    assert!((1.5..1.501).contains(&number(&ranges["upper"][1])), "{ranges}");
    let rate = folder.run(&format!("rate {BOTH} --regions r.bin --json")).json();
    holds([&rate["lower"], &rate["upper"]], 0.25);
    let guard = format!("guard r.bin --property {BOTH} --state");
    folder.run(&format!("{guard} 0.5,0.1")).answers("safe");
    folder.run(&format!("{guard} 0.5,0.95")).answers("violating");
}

#[test]
fn a_condition_that_cancels_or_a_curved_region_is_not_mistaken_for_the_box() {
    let folder = easy();
    let same = "(assert (== A[0,1] B[0,1]))(assert (> Y_f[0] Y_g[0]))";
    folder.write("q.vnnlib", pair("(equal-to f)", same));
    let proof = folder.run("verify net.onnx q.vnnlib").answers("unsat");
    assert!(!proof.stderr.contains("vacuous"), "{proof:?}");
    folder.write("empty.vnnlib", pair("(equal-to f)", &format!("{same}(assert (> B[0,0] 1.0))")));
    folder.run("verify net.onnx empty.vnnlib").answers("unsat").says("vacuous");
    assert_eq!(folder.run("rate net.onnx q.vnnlib --json").json()["upper"], 0.0);
    assert!(folder.run("reach net.onnx q.vnnlib --json").json()["upper"][1].as_f64() >= Some(2.0));

    let disc = "(assert (<= (+ (* X[0,0] X[0,0]) (* X[0,1] X[0,1])) 1.0))(assert (> Y[0] 1.0))";
    folder.write("q.vnnlib", single("real", disc));
    let bracket = folder.run("bound net.onnx q.vnnlib --maximize H[0,0] --json").json();
    let [lower, upper] = ["lower", "upper"].map(|key| bracket[key].as_f64().unwrap());
    assert!((lower..=upper).contains(&2f64.sqrt()) && upper < 1.42, "{bracket}");
    for command in ["rate", "reach"] {
        folder.run(&format!("{command} net.onnx q.vnnlib")).refuses().says("not linear");
    }
}

#[test]
fn convert_goes_between_the_dialects() {
    for (name, expected) in [("holds", "unsat"), ("fails", "sat")] {
        let folder = easy();
        folder.run(&format!("convert net.onnx {name}.vnnlib --to vnnlib2 -o new.vnnlib")).exits(0);
        folder.run("verify new.vnnlib --network N=net.onnx").answers(expected);
        folder.run("convert new.vnnlib --network N=net.onnx -o old.vnnlib").exits(0);
        assert!(folder.read("old.vnnlib").starts_with("(declare-const X_0 Real)"));
        folder.run("verify net.onnx old.vnnlib").answers(expected);
    }
    for (condition, expected) in [
        ("(>= (- Y_f[0] Y_g[0]) 0.51)", "unsat"),
        ("(>= (- Y_f[0] Y_g[0]) 0.49)", "sat"),
        ("(>= (* Y_f[0] Y_g[0]) 3.1)", "unsat"),
        ("(>= (* Y_f[0] Y_g[0]) 2.9)", "sat"),
    ] {
        let folder = adders(condition);
        folder.run(&format!("convert {BOTH} -o alone.vnnlib")).refuses().says("write a .onnx file");
        folder.run(&format!("convert {BOTH} -o joined.onnx")).exits(0);
        folder.run("verify joined.onnx joined.vnnlib").answers(expected);
    }
}

#[test]
fn a_batch_takes_lists_of_networks_and_notices_a_change_in_any() {
    let folder = adders("(>= (- Y_f[0] Y_g[0]) 0.4)");
    let row = |second| format!("\"[('f', 'net.onnx'), ('g', '{second}.onnx')]\",q.vnnlib,60\n");
    folder.write("rows.csv", row("half") + &row("net"));
    for _ in 0..2 {
        folder.run("batch rows.csv -o out.jsonl").answers("1 sat, 1 unsat");
    }
    folder.write("half.onnx", adder(0.75).bytes());
    folder.run("batch rows.csv -o out.jsonl").refuses().says("has changed");
}

#[test]
fn inspect_needs_no_model() {
    let folder = adders("(>= (* Y_f[0] Y_g[0]) 3.0)");
    (folder.run("inspect q.vnnlib").exits(0).prints("`g` has the graph of `f`"))
        .prints("A[0, 1] from 0.0 to 1.0")
        .prints("(Y_f[0] * Y_g[0]) >= 3.0");
    let json = folder.run("inspect q.vnnlib --json").json();
    assert_eq!((&json["inputs"], &json["networks"][1]["isomorphic_to"]), (&4.into(), &"f".into()));
}

#[test]
fn models_that_do_not_fit_are_refused_at_the_line_that_declares_them() {
    let folder = adders("(> Y_f[0] Y_g[0])");
    let mut other = adder(1.0);
    other.graph.node[1].op_type = "Sigmoid".into();
    folder.write("other.onnx", other.bytes());
    folder.write("equal.vnnlib", pair("(equal-to f)", ""));
    let plain = single("float32", "");
    for (name, old, new) in [
        ("double", "float32", "float64"),
        ("hidden", "t0", "t9"),
        ("shape", "Y float32 [1]", "Y float32 [2]"),
        ("later", "2.0>", "2.2>"),
    ] {
        folder.write(&format!("{name}.vnnlib"), plain.replace(old, new));
    }
    for (words, place, cause) in [
        ("q.vnnlib", "q.vnnlib:2:", "give --network f=FILE --network g=FILE"),
        ("q.vnnlib --network f=net.onnx", "q.vnnlib:3:", "no model is given for the network `g`"),
        (&format!("{BOTH} --network h=net.onnx"), "q.vnnlib:2:", "no such network"),
        (&BOTH.replace("half", "other"), "q.vnnlib:3:", "`g` has a Sigmoid node"),
        (&BOTH.replace("q.", "equal."), "equal.vnnlib:3:", "takes no model of its own"),
        ("net.onnx q.vnnlib --network g=half.onnx", "net.onnx", "name the query alone"),
        (&BOTH.replace("q.", "holds."), "`g`", "this is about one"),
        ("net.onnx double.vnnlib", "double.vnnlib:3:", "the model's `x` is float32"),
        ("net.onnx hidden.vnnlib", "hidden.vnnlib:4:", "such as `t0`, `t1`"),
        ("net.onnx shape.vnnlib", "shape.vnnlib:5:", "has [1, 1]"),
        ("net.onnx later.vnnlib", "later.vnnlib:1:", "version `2.2`"),
    ] {
        folder.run(&format!("verify {words}")).refuses().says(place).says(cause).says("help:");
    }
}

#[test]
fn the_library_names_networks_and_tensors() {
    let (folder, options) = (adders("(>= (- Y_f[0] Y_g[0]) 0.5)"), Options::default());
    let [whole, half] =
        ["net.onnx", "half.onnx"].map(|own| Network::read(folder.path(own)).unwrap());
    let both = Network::named([("g", half), ("f", whole.clone())]).unwrap();
    let problem = Problem::read(&both, folder.path("q.vnnlib"), Asserts::Unsafe).unwrap();
    let answer = verify(&problem, &options).unwrap();
    assert_eq!(answer.witness().unwrap().tensor("B").unwrap()[1], 1.0);

    // In floats this region is computed, and over the reals it is a polytope.
    let query = single("float32", "(assert (<= X[0,1] (- X[0,0] 0.75)))(assert (>= Y[0] 9.0))");
    let problem = Problem::parse(&whole, &query, Asserts::Unsafe).unwrap();
    assert_eq!(verify(&problem, &options).unwrap().arithmetic(), Arithmetic::Float);
    let highest = reach(&problem, &Reachability::default(), &options).unwrap().upper()[0];
    assert!((1.25..1.2501).contains(&highest), "{highest}");
}
