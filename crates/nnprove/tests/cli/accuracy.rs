//! `verify --center` on a data set.

use std::io::Write;

use nnprove::{DataSet, Network, Options, Robustness, accuracy};

use crate::classifiers::{floats, npy, npz, three_classes};

/// At a radius of 0.1: robust, not robust, misclassified, robust, and a tie.
const INPUTS: [f64; 10] = [0.75, 0.25, 0.5, 0.625, 0.75, 0.25, -1.0, -1.0, 0.5, 0.5];
const TABLE: &str = "0,0.75,0.25\n1,0.5,0.625\n1,0.75,0.25\n2,-1,-1\n0,0.5,0.5\n";
const REPORT: &str = "clean     3/5 60.00%\nattacked  2/5 40.00%\ncertified 2/5 40.00%\n";

#[test]
fn every_form_of_a_data_set_gives_the_known_accuracy() {
    let (folder, x) = (three_classes(), || floats("5, 2", &INPUTS));
    let one_hot = [1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0];
    let label_last: String =
        TABLE.lines().map(|row| format!("{},{}\n", &row[2..], &row[..1])).collect();
    for data in [
        TABLE.into(),
        format!("label,1x1,1x2\n{TABLE}").into(),
        format!("x,y,class\n{label_last}").into(),
        label_last.into(),
        TABLE.lines().map(|row| format!(",{row}\n")).collect::<String>().into(),
        npz(&[("X", x()), ("y", npy("|u1", false, "5,", &[0, 1, 1, 2, 0]))]),
        npz(&[
            ("x_train", vec![]),
            ("y_test", npy("|u1", false, "5, 3", &one_hot)),
            ("x_test", x()),
        ]),
    ] {
        folder.write("data", data);
        let output = folder.run("verify net.onnx --center data --epsilon 0.1 --timeout 60");
        assert_eq!(output.exits(0).says("applies to each").stdout, REPORT);
    }
}

#[test]
fn each_sample_is_listed_and_can_be_taken_alone() {
    let folder = three_classes();
    folder.write("data", TABLE);
    let report = folder.run("verify net.onnx --center data --epsilon 0.1 --json").json();
    let results = report["results"].as_array().unwrap();
    let verdicts: Vec<_> = results.iter().map(|result| &result["verdict"]).collect();
    assert_eq!(verdicts, ["unsat", "sat", "misclassified", "unsat", "misclassified"]);
    assert_eq!(report["certified_accuracy"], 0.4);
    folder.run("verify net.onnx --center data --epsilon 0 --sample 2").answers("sat");

    let network = Network::read(folder.path("net.onnx")).unwrap();
    let data = DataSet::read(&network, folder.path("data"), &Robustness::default()).unwrap();
    assert_eq!((data.sample_count(), data.center(3).unwrap().label()), (5, 2));
    let report = accuracy(&data, "1/100", &Options::default()).unwrap();
    assert_eq!(
        [report.finished(), report.clean(), report.attacked(), report.certified()],
        [5, 3, 3, 3]
    );
}

#[test]
fn an_undecided_sample_is_attacked_but_not_certified() {
    let folder = three_classes();
    let zeros = folder.read("zeros.csv");
    folder.write("data", format!("0,{zeros}\n1,{zeros}\n1,{zeros}\n"));
    let output = folder.run("verify hard.onnx --center data --epsilon 1 --timeout 0.1");
    output.exits(0).prints("attacked  2/3 66.67%").prints("certified 0/3").says("Undecided: 2");

    folder.make_fifo("gate");
    let process = folder.start("verify hard.onnx --center gate --epsilon 1 --json");
    folder.open_fifo("gate").write_all(folder.read("data").as_bytes()).unwrap();
    let report = process.signal("INT").finish().says("only the first").json();
    assert!(report["finished"].as_u64().unwrap() <= 1 && report["samples"] == 3, "{report}");
}

#[test]
fn a_bad_data_set_is_refused_before_any_work() {
    let (folder, x) = (three_classes(), || floats("5, 2", &INPUTS));
    for (data, options, message) in [
        (format!("{TABLE}3,0,0").into(), "", "data:6:1: in field 1: the label `3` is out of range"),
        (format!("{TABLE}0,0,inf").into(), "", "data:6:1: in field 3"),
        (format!("{TABLE}#N/A,0,0").into(), "", "the label `#N/A`"),
        (format!("not known,0,0\n{TABLE}").into(), "", "data:1:1: in field 1"),
        ("label,a,b\n0,1,\n1,1,".into(), "--sample 0", "in field 3: a value is missing"),
        ("label,a,b\n0,1\n1,1".into(), "--sample 0", "the header has 3 fields"),
        ("0,0.5,1\n1,0.5,0".into(), "", "both the first and the last column"),
        (TABLE.into(), "--clip 0,1", "data:4:1: in field 2: the value -1.0"),
        (TABLE.into(), "--label 0", "its own labels"),
        (TABLE.into(), "--expect unsat", "one verdict"),
        (TABLE.into(), "--checkpoint saved", "--checkpoint saves one search"),
        (TABLE.into(), "--sample 5", "there is no sample 5"),
        (npz(&[("x", x()), ("y", floats("2,", &[0.0, 1.0]))]), "", "2 labels for inputs of shape"),
        (npz(&[("x", x()), ("y", floats("5,", &[0.5; 5]))]), "", "label 0.5 of sample 0"),
        (npz(&[("a", x()), ("b", x())]), "", "numpy.savez"),
    ] {
        folder.write("data", data);
        folder
            .run(&format!("verify net.onnx --center data --epsilon 1 {options}"))
            .refuses()
            .says(message);
    }
}
