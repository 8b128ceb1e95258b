//! Input past a stated limit is refused, and input below it is read.

use crate::fixtures::{easy, gzip, on_square};

#[test]
fn a_huge_file_is_refused_unread() {
    let folder = easy();
    std::fs::File::create(folder.path("huge")).unwrap().set_len((1 << 32) + 1).unwrap();
    folder.run("inspect huge").refuses().says("huge: it is over the limit of 4 GiB");
    // Only the trailer is there to tell: what lies before it cannot be unpacked.
    let packed = [&gzip("")[..10], &[0xff; 3 << 20], &0x8000_0001u32.to_le_bytes()].concat();
    folder.write("packed", packed);
    folder.run("inspect packed").refuses().says("over the limit of 2 GiB");
}

#[test]
fn arithmetic_cannot_grow_a_number_without_end() {
    let folder = easy();
    let product = |factors: usize| format!("(* {})", "1e-4000 ".repeat(factors));
    folder.write("p", on_square(&format!("(assert (<= (+ Y_0 1) {}))", product(4))));
    folder.run("verify net.onnx p").answers("unsat");
    let sum = |top: &str| {
        format!("(+ {})", (1..9).map(|n| format!("(/ {top} 1{n:03999})")).collect::<String>())
    };
    for term in [product(5), format!("(* Y_0 {0} {0})", product(4)), sum("1"), sum("X_0")] {
        folder.write("p", on_square(&format!("(assert (<= Y_0 {term}))")));
        folder.run("verify net.onnx p").refuses().says("p:6:17: ").says("65,536 bits");
    }
    let query = format!(
        "(vnnlib-version <2.0>)(declare-network n (declare-input X real [1, 2]) \
         (declare-output Y real [1, 1]))\n(assert (<= Y[0, 0] (* {})))",
        format!("0.{:03999} ", 1).repeat(5)
    );
    folder.write("p", query);
    folder.run("verify net.onnx p").refuses().says("p:2:").says("65,536 bits");
}

#[test]
fn nested_negations_cannot_multiply_a_formula_without_end() {
    let folder = easy();
    let negated = |times: usize| {
        let atoms = "(>= Y_0 2.5)".repeat(1000);
        on_square(&format!("(assert {}(and {atoms}){})", "(not ".repeat(times), ")".repeat(times)))
    };
    folder.write("p", negated(20));
    folder.run("verify net.onnx p").answers("unsat");
    folder.write("p", negated(400));
    folder.run("verify net.onnx p").refuses().says("p:6:").says("nested negations");
}
