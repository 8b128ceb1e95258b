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

/// A folder whose `net.onnx` makes its first output from the input `x` of length 1.
fn scalar_model(build: impl FnOnce(&mut Model, &'static str) -> &'static str) -> Folder {
    let (mut model, folder) = (Model::new(18), Folder::empty());
    let x = model.input("x", &[1]);
    let y = build(&mut model, x);
    model.output(y);
    model.graph.output.rotate_right(1);
    folder.write("net.onnx", model.bytes());
    folder
}

/// A query from `X` to `Y` in float32. If it names `W`, that is the output of a copy on `Z == X`.
fn scalar_query([lower, upper]: [&str; 2], condition: &str) -> String {
    let copy = "(declare-network g (equal-to f) (declare-input Z float32 [1]) \
                (declare-output W float32 [1]))(assert (== X[0] Z[0]))";
    format!(
        "(vnnlib-version <2.0>)\
         (declare-network f (declare-input X float32 [1]) (declare-output Y float32 [1])){}\
         (assert (and (>= X[0] {lower}) (<= X[0] {upper}) {condition}))",
        if condition.contains('W') { copy } else { "" }
    )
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

#[test]
fn a_value_that_cancels_in_floats_must_be_finite() {
    let folder = scalar_model(|model, x| model.node("Mul", &[x, x], &[]));
    let (small, huge) = (["2.0", "3.0"], ["1e30", "2e30"]);
    for (condition, if_finite) in [
        ("(== (- Y[0] Y[0]) 0.0)", "sat"),
        ("(== (* 0.0 Y[0]) 0.0)", "sat"),
        ("(!= (- Y[0] Y[0]) 0.0)", "unsat"),
        ("(<= (- Y[0] W[0]) 0.1)", "sat"),
        ("(== (- Y[0] Y[0]) 0.0) (>= W[0] 0.0)", "sat"),
        ("(!= Y[0] W[0])", "unsat"),
        ("(== (- (* X[0] 1e30) (* X[0] 1e30)) 0.0)", "sat"),
        ("(!= (* X[0] 1e30) (* X[0] 1e30))", "unsat"),
    ] {
        assert_eq!(verdict(&folder, &scalar_query(small, condition), ""), if_finite, "{condition}");
        assert_eq!(verdict(&folder, &scalar_query(huge, condition), ""), "unknown", "{condition}");
    }
    // Only the box that overflows loses its case.
    let partly = "(or (and (<= X[0] 3.0) (< Y[0] 1.0)) (and (>= X[0] 1e30) (!= Y[0] Y[0])))";
    assert_eq!(verdict(&folder, &scalar_query(["2.0", "2e30"], partly), ""), "unknown");
    let zero = scalar_query(huge, "(== (- Y[0] Y[0]) 0.0)");
    assert_eq!(verdict(&folder, &zero, "--asserts safe"), "unknown");
    assert_eq!(verdict(&folder, &zero, "--arithmetic real --asserts safe"), "unsat");
    let product = scalar_query(huge, "(!= (* (- Y[0] Y[0]) X[0]) 0.0)").replace("float32", "real");
    let flat = "(declare-const X_0 Real)(declare-const Y_0 Real)\
                (assert (>= X_0 1e30))(assert (<= X_0 2e30))(assert (< Y_0 Y_0))";
    for query in [&product, flat] {
        assert_eq!(verdict(&folder, query, "--arithmetic float"), "unknown", "{query}");
    }

    let network = Network::read(folder.path("net.onnx")).unwrap();
    let parts = [small, huge].map(|range| {
        Problem::parse(&network, &scalar_query(range, "(!= Y[0] Y[0])"), Asserts::Unsafe).unwrap()
    });
    let answer = verify(&Problem::union(&parts).unwrap(), &Options::default()).unwrap();
    assert_eq!(answer.verdict().to_string(), "unknown");

    for (range, is_bounded) in [(small, true), (huge, false)] {
        folder.write("q.vnnlib", scalar_query(range, "(<= Y[0] W[0])"));
        let bracket = folder.run("bound net.onnx q.vnnlib --maximize Y[0]-W[0] --timeout 2 --json");
        let bracket = bracket.json();
        assert_eq!(["lower", "upper"].map(|end| bracket[end].is_number()), [is_bounded; 2]);
    }
}

#[test]
fn a_value_that_cancels_in_floats_must_be_in_its_domain() {
    let folder = scalar_model(|model, x| model.node("Log", &[x], &[]));
    assert_eq!(verdict(&folder, &scalar_query(["-2.0", "-1.0"], "(!= Y[0] Y[0])"), ""), "unknown");
    // -0.0 equals 0.0, and their reciprocals differ.
    let folder = scalar_model(|model, x| {
        let [low, high] = [-1.0, 1.0].map(|limit| model.weights(&[], &[limit]));
        let reciprocal = model.node("Div", &[high, x], &[]);
        model.node("Clip", &[reciprocal, low, high], &[])
    });
    for (range, expected) in [(["0.0", "0.0"], "unknown"), (["1.0", "2.0"], "unsat")] {
        assert_eq!(verdict(&folder, &scalar_query(range, "(< Y[0] W[0])"), ""), expected);
    }
}

#[test]
fn an_integer_that_a_double_would_round_is_refused() {
    let query = scalar_query(["0.0", "1.0"], "(>= K[0] 9007199254740992)")
        .replace("[1]))(assert", "[1]) (declare-output K int64 [1]))(assert");
    let with = |integer: i64| {
        scalar_model(|model, x| {
            let stored = model.integers(&[integer]);
            let output = model.node("Identity", &[stored], &[]);
            model.output(output);
            model.node("Relu", &[x], &[])
        })
    };
    assert_eq!(verdict(&with(1 << 53), &query, ""), "sat");
    let folder = with((1 << 53) + 1);
    folder.write("q.vnnlib", query);
    folder.run("verify net.onnx q.vnnlib").refuses().says("holds 9007199254740993");
}

#[test]
fn a_normalisation_outside_the_model_is_refused() {
    let folder = easy();
    folder.write("q.vnnlib", single("real", "(assert (>= Y[0] 0.0))"));
    for command in ["verify net.onnx q.vnnlib", "bound net.onnx q.vnnlib --maximize Y[0]"] {
        folder.run(&format!("{command} --mean 3 --std 2")).refuses().says("a VNN-LIB 2.0 query");
    }
}

#[test]
fn convert_keeps_a_strict_comparison_of_a_hidden_value_or_a_product() {
    let folder = easy();
    for (condition, expected) in [
        ("(< H[0,0] 0.0)", "unsat"),
        ("(<= H[0,0] 0.0)", "sat"),
        ("(and (== X[0,0] 0.0) (!= (* X[0,0] Y[0]) 0.0))", "unsat"),
        ("(!= (* X[0,0] Y[0]) 0.0)", "sat"),
    ] {
        folder.write("q.vnnlib", single("real", &format!("(assert {condition})")));
        folder.run("convert net.onnx q.vnnlib -o c.onnx").exits(0);
        folder.run("verify c.onnx c.vnnlib --timeout 60").answers(expected);
    }
}

#[test]
fn convert_says_that_it_drops_the_types() {
    let folder = easy();
    for output in ["a.onnx", "b.vnnlib", "c.vnnlib --to vnnlib2", "d.rlv"] {
        for sort in ["float32", "real"] {
            folder.write("q.vnnlib", single(sort, "(assert (>= Y[0] 1.0))"));
            let done = folder.run(&format!("convert net.onnx q.vnnlib -o {output}")).exits(0);
            assert_eq!(done.stderr.contains("types were dropped"), sort != "real", "{done:?}");
        }
    }
}

#[test]
fn initialized_inputs_keep_their_places_and_only_a_node_is_hidden() {
    let folder = scalar_model(|model, x| {
        let [listed, unlisted] = [2.0, 3.0].map(|weight| model.weights(&[1], &[weight]));
        model.input(listed, &[1]);
        model.graph.input.reverse();
        let difference = model.node("Sub", &[x, listed], &[]);
        model.node("Mul", &[difference, unlisted], &[])
    });
    let run = |tensors: &str| {
        let query = format!(
            "(vnnlib-version <2.1>)(declare-network f {tensors} (declare-output Y real [1]))\
             (assert (== X[0] 1.0))(assert (== Y[0] -3.0))"
        );
        folder.write("q.vnnlib", query);
        folder.run("verify net.onnx q.vnnlib")
    };
    let (free, stored) = ("(declare-input X real [1])", "(declare-input W real [1] initialized)");
    run(&format!("{stored}{free}")).answers("sat");
    run(&format!("{free}{stored}")).refuses().says("`X` is not marked `initialized`");
    let hidden = |name| run(&format!("{free}(declare-hidden H real [1] \"{name}\")"));
    hidden("t0").answers("sat");
    for name in ["x", "w0", "w1"] {
        hidden(name).refuses().says("no node of the model has an output named");
    }
}

#[test]
fn an_earlier_assignment_does_not_outlive_a_later_unsat() {
    let folder = easy();
    let run = |limit: &str| {
        folder.write("q.vnnlib", single("real", &format!("(assert (>= Y[0] {limit}))")));
        folder.run("verify net.onnx q.vnnlib --serialise-assignments out")
    };
    run("1.0").answers("sat");
    folder.write("out/other.pb", "kept");
    run("3.0").answers("unsat");
    let left = std::fs::read_dir(folder.path("out")).unwrap().map(|own| own.unwrap().file_name());
    assert_eq!(left.collect::<Vec<_>>(), ["other.pb"]);
}

#[test]
fn a_union_of_typed_queries_has_exact_numbers_over_the_reals() {
    let folder = scalar_model(|model, x| model.node("Relu", &[x], &[]));
    let network = Network::read(folder.path("net.onnx")).unwrap();
    // The float32 nearest to 0.7 is below it.
    let parts = ["0.5", "0.7"].map(|upper| {
        let query = scalar_query(["0.0", upper], "(>= Y[0] 9.0)");
        Problem::parse(&network, &query, Asserts::Unsafe).unwrap()
    });
    let union = Problem::union(&parts).unwrap();
    let highest = reach(&union, &Reachability::default(), &Options::default()).unwrap().upper()[0];
    assert!(highest >= 0.7, "{highest}");
}
