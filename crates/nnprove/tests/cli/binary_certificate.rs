//! `verify --radius --certificate` and `check --radius`.

use nnprove::{BinaryRegion, Network, Options, check_binary};
use nnprove_check::binary::Lemma;
use nnprove_check::file::{Reader, Record, Writer};
use nnprove_testing::onnx::Model;

use crate::harness::{Folder, repository};

const BAR: &str = "net.onnx --center bar.csv";

/// What the sample proves. The ball alone would be decided by constants, with no work for a proof.
const SAMPLE: &str = "net.onnx --center bar.csv --radius 7 --region kept.cnf";

/// The strokes example, which fails from 7 flips on, but not if only its last row may flip.
fn strokes() -> Folder {
    let folder = Folder::empty();
    for (from, to) in [
        ("examples/strokes/strokes.onnx", "net.onnx"),
        ("examples/strokes/bar.csv", "bar.csv"),
        ("crates/nnprove/tests/samples/bar-v1.cert", "v1.cert"),
    ] {
        std::fs::copy(repository().join(from), folder.path(to)).unwrap();
    }
    let kept = (1..=30).map(|x| format!("{} 0\n", if (13..=24).contains(&x) { x } else { -x }));
    folder.write("kept.cnf", format!("p cnf 36 30\n{}", kept.collect::<String>()));
    folder
}

fn records(folder: &Folder, name: &str) -> Vec<Record> {
    let bytes = std::fs::read(folder.path(name)).unwrap();
    let mut reader = Reader::new(&bytes[..]).unwrap();
    std::iter::from_fn(|| Some(reader.read().unwrap()).filter(|own| *own != Record::End)).collect()
}

fn write(folder: &Folder, name: &str, records: &[Record]) {
    let writer = Writer::new(Vec::new());
    records.iter().for_each(|record| writer.write(record));
    folder.write(name, writer.finish().unwrap());
}

/// Class 0 scores the weighted sum of three inputs, and class 1 scores zero.
fn voter(weights: [f64; 3], step: &str) -> Model {
    let mut model = Model::new(13);
    let operands = [model.input("x", &[1, 3]), model.weights(&[3, 1], &weights)];
    let sum = model.node("MatMul", &operands, &[]);
    let operands = [model.node(step, &[sum], &[]), model.weights(&[1, 2], &[1.0, 0.0])];
    let scores = model.node("MatMul", &operands, &[]);
    model.output(scores);
    model
}

#[test]
fn both_verdicts_are_certified_and_checked() {
    let folder = strokes();
    // Variable 37 is auxiliary, and has to hold.
    folder.write("r.cnf", "p cnf 37 2\n37 0\n-37 -1 0\n");
    folder.write("none.cnf", "p cnf 1 2\n1 0\n-1 0\n");
    for (region, search, verdict) in [
        ("--radius 0", "", "unsat"),
        ("--radius 6", "--engine sat --encoding totalizer", "unsat"),
        ("--radius 7", "", "sat"),
        ("--radius 7", "--engine sat", "sat"),
        ("--radius 9 --region kept.cnf", "", "unsat"),
        ("--free 0-5", "", "unsat"),
        ("--radius 1 --label 1 --target 0", "", "sat"),
        ("--radius 12 --region r.cnf", "", "sat"),
        ("--region none.cnf", "", "unsat"),
    ] {
        let answer =
            folder.run(&format!("verify {BAR} {region} {search} --certificate c --json")).json();
        assert!(answer["verdict"] == verdict && answer["certified"] == true, "{answer}");
        folder
            .run(&format!("check {BAR} {region} --certificate c"))
            .answers(&format!("valid {verdict}"));
    }
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 7, "a draft is left");
}

#[test]
fn a_certificate_of_encoding_1_still_checks() {
    strokes().run(&format!("check {SAMPLE} --certificate v1.cert")).answers("valid unsat");
}

#[test]
fn a_certificate_shows_nothing_about_another_question() {
    let folder = strokes();
    folder.run(&format!("verify {BAR} --radius 7 --certificate witness")).answers("sat");
    folder.run(&format!("verify {BAR} --radius 6 --certificate six")).answers("unsat");
    let Record::Member(member) = &records(&folder, "witness")[0] else { panic!("no witness") };
    let near: Vec<_> = member.iter().map(|&bit| if bit { "1" } else { "-1" }).collect();
    folder.write("near.csv", near.join(","));
    write(&folder, "short", &[Record::Member(member[1..].to_vec())]);
    write(&folder, "real", &[Record::Witness(vec![1.0; 36])]);
    folder.write("ones.csv", "1,1,1");
    folder.write("even.onnx", voter([2.0, 2.0, 2.0], "Sign").bytes());
    folder.write("odd.onnx", voter([2.0, 2.0, 4.0], "Sign").bytes());
    folder.run("verify even.onnx --center ones.csv --radius 1 --certificate even").answers("unsat");
    write(&folder, "centre", &[Record::Member(vec![true; 3])]);
    for (question, certificate, cause) in [
        (format!("{BAR} --radius 7"), "v1.cert", "clauses"),
        (format!("{BAR} --radius 7"), "six", "clauses"),
        (format!("{SAMPLE} --label 1"), "v1.cert", "shows nothing"),
        ("net.onnx --center near.csv --radius 6".to_owned(), "six", "shows nothing"),
        ("odd.onnx --center ones.csv --radius 1".to_owned(), "even", "shows nothing"),
        (format!("{BAR} --radius 6"), "witness", "not in the region"),
        (format!("{BAR} --radius 7 --free 0-5"), "witness", "not in the region"),
        (format!("{BAR} --radius 7"), "short", "not in the region"),
        (format!("{BAR} --radius 7"), "real", "not about binary inputs"),
        ("even.onnx --center ones.csv --radius 1".to_owned(), "centre", "class 0 wins"),
    ] {
        let output = folder.run(&format!("check {question} --certificate {certificate}"));
        assert_eq!(output.exits(3).says(cause).stdout, "invalid\n");
    }
}

#[test]
fn a_proof_must_be_whole_and_of_a_known_encoding() {
    let folder = strokes();
    let (whole, words) = (records(&folder, "v1.cert"), format!("check {SAMPLE} --certificate c"));
    write(&folder, "c", &whole[..whole.len() - 1]);
    folder.run(&words).exits(3).says("without the empty clause");
    write(&folder, "c", &[whole[0].clone(), whole[whole.len() - 1].clone()]);
    folder.run(&words).exits(3).says("at step 1");
    write(&folder, "c", &[&whole[..], &[Record::Lemma(Lemma::default())]].concat());
    folder.run(&words).refuses().says("goes on after");
    write(&folder, "c", &[Record::Refutation { encoding: 2, clauses: 0 }]);
    folder.run(&words).refuses().says("version 2 of the clauses");
    let bytes = std::fs::read(folder.path("v1.cert")).unwrap();
    for length in [16, bytes.len() / 2, bytes.len() - 5] {
        folder.write("c", &bytes[..length]);
        folder.run(&words).refuses().says("breaks off");
    }
}

#[test]
fn no_change_of_bytes_makes_a_certificate_of_a_false_claim() {
    let (folder, mut rng) = (strokes(), fastrand::Rng::with_seed(3));
    let network = Network::read(folder.path("net.onnx")).unwrap();
    // As many clauses as the sample's, so its lemmas are read, but they leave a failure.
    folder.write("open.cnf", format!("p cnf 36 30\n{}", "-1 0\n".repeat(30)));
    folder.run(&format!("verify {BAR} --radius 7 --region open.cnf")).answers("sat");
    let ball = BinaryRegion::read(&network, folder.path("bar.csv")).unwrap().radius(7);
    let check = |clauses| {
        let region = ball.clone().clauses(folder.path(clauses)).unwrap();
        check_binary(&network, &region, folder.path("c"), &Options::default())
    };
    let (whole, mut caught) = (std::fs::read(folder.path("v1.cert")).unwrap(), 0);
    for round in 0..100 {
        let (mut bytes, end) = (whole.clone(), if round % 2 == 0 { 200 } else { whole.len() });
        (0..rng.usize(1..4)).for_each(|_| bytes[rng.usize(16..end)] = rng.u8(..));
        folder.write("c", bytes);
        assert!(!check("open.cnf").is_ok_and(|own| own.verdict().is_some()));
        let reason = check("kept.cnf").ok().and_then(|own| own.reason().map(str::to_owned));
        caught += usize::from(reason.is_some_and(|own| own.starts_with("at step")));
    }
    assert!(caught > 10, "{caught}");
}

#[test]
fn what_cannot_be_certified_is_refused_before_the_search() {
    let folder = strokes();
    folder.write("wave.onnx", voter([1.0; 3], "Sin").bytes());
    folder.write("ones.csv", "1,1,1");
    for (words, cause) in [
        (format!("verify {BAR} --radius 1 --certificate missing/c"), "cannot be written"),
        (format!("verify {BAR} --radius 1 --certificate bar.csv"), "would be overwritten"),
        (format!("verify {BAR} --radius 1 --certificate c --dimacs c"), "would be overwritten"),
        (format!("check {BAR} --radius 6 --target 0 --certificate v1.cert"), "the label is 0"),
        (format!("check {BAR} --radius 6 --epsilon 1 --certificate v1.cert"), "either --radius"),
        (
            "verify wave.onnx --center ones.csv --radius 1 --certificate c".to_owned(),
            "not binarized",
        ),
        (
            "check wave.onnx --center ones.csv --radius 1 --certificate v1.cert".to_owned(),
            "covers Sin",
        ),
    ] {
        folder.run(&words).refuses().says(cause);
    }
    assert!(!folder.path("c").exists());
}
