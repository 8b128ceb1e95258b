//! What a page says in plain words.

use super::with_examples;
use crate::classifiers::three_classes;
use crate::fixtures::easy;

#[test]
fn the_verdict_answers_the_question_as_it_is_asked() {
    let folder = easy();
    for (name, meaning) in
        [("fails", "Yes. The property fails"), ("holds", "No. The property holds")]
    {
        folder.run(&format!("verify net.onnx {name}.vnnlib --report page.html")).exits(0);
        let page = folder.read("page.html");
        assert!(page.contains(&format!("Can net.onnx violate {name}.vnnlib?")), "{page}");
        assert!(page.contains(&format!("class=meaning>{meaning}")), "{page}");
    }
}

#[test]
fn a_failure_names_its_class_and_its_sample() {
    let folder = with_examples(three_classes());
    folder.write("set.csv", "a,b,label\n0.75,0.25,0\n0.5,0.45,0\n0.1,0.9,0\n0.5,0.5,0\n");
    let run = |rest: &str| folder.run(&format!("verify net.onnx --center set.csv {rest}"));
    run("--epsilon 0.1").says("Misclassified: samples 2, 3.").says("Not robust: sample 1.");
    run("--epsilon 0.01 --sample 0 --target 1").says("Robust against class 1");
    run("--epsilon 0 --sample 3").says("class 1 ties with 0");
    run("--epsilon 0.1 --sample 2 --report page.html").says("centre itself fails");
    let page = folder.read("page.html");
    assert!(page.contains("sample 2 of set.csv?") && page.contains("class 1 beats 0"), "{page}");

    let strokes = "ex/strokes/strokes.onnx --center ex/strokes/bar.csv";
    folder.run(&format!("verify {strokes} --radius 9")).says("of the ball, class ");
    folder.run(&format!("count {strokes} --radius 1 --report page.html")).exits(0);
    assert!(folder.read("page.html").contains("The centre is ex/strokes/bar.csv."));
}
