//! NNET, RLV, ERAN and Marabou's properties.

use serde_json::json;

use crate::fixtures::{DECLARATIONS, easy};
use crate::harness::Folder;

/// `Y_0 = relu(X_0 - X_1) + 2 relu(X_1) + 0.5`. Normalised, the inputs run from -1 to 1 and from 0 to 2.
pub const STANFORD: &str = "// a comment\n2,2,1,2,\n2,2,1,\n0,\n0,0,\n20,4,\n10,0,7,\n10,2,100,\n1,-1,\n0,1,\n0,\n0,\n1,2,\n0.5,\n";

/// The sums of the four windows of a 3 by 3 image, each with the weights 1, 2, 3, 4, and then weighted again.
const NEURIFY: &str = "2,9,1,9,\n9,4,1,\n1,0,\n1,1,2,1,0,\n1,2,3,4,\n-1,\n1,10,100,1000,\n0,\n";

/// `y = 3 max(relu(a - 2 b + 0.5), a) + a + a`, with an input after the first node.
pub const RLV: &str = "Input a\nLinear one 1.0\nInput b\nReLU h 0.0 1.0 a -2.0 b 0.5 one\nMaxPool m h a\nLinear y 0.0 3.0 m 1.0 a 1.0 a\n\
    Assert <= 0.0 1.0 a\nAssert >= 1.0 1.0 a\nAssert <= -1.0 1.0 b\nAssert >= 1.0 1.0 b\n";

#[test]
fn an_nnet_bounds_only_what_the_property_leaves_unbounded() {
    let folder = Folder::empty();
    for ending in ["\n", "\r\n", "\r"] {
        folder.write("net", STANFORD.replace('\n', ending));
        for (property, verdict) in [
            ("y0 >= 4.5", "sat"),
            ("y0 >= 4.6", "unsat"),
            ("x1 <= 3\n+y0 >= 6.5", "sat"),
            ("x1 = 0.5\n-2y0 +x0 <= -4.1", "unsat"),
        ] {
            folder.write("property", property.replace('\n', ending));
            folder.run("verify net property").answers(verdict).says("normalised units");
        }
    }
    for (limit, verdict) in [("6.5", "sat"), ("6.6", "unsat")] {
        let either = "(or (and (>= X_1 2.5) (<= X_1 3) (<= X_0 0)) (>= X_0 0))";
        folder.write("either", format!("{DECLARATIONS}(assert {either})(assert (>= Y_0 {limit}))"));
        folder.run("verify net either").answers(verdict);
    }
    folder.write("joint", "x1 >= 0\n+x0 +x1 <= 5\nx0 >= 1.5");
    folder.run("verify net joint").answers("unsat");
    let choices: String =
        (1..14).map(|n| format!("(assert (or (>= X_1 0.0{n}) (>= X_1 0.1{n})))")).collect();
    folder.write(
        "many",
        format!("{DECLARATIONS}{choices}(assert (or (and (>= X_0 2) (<= X_0 5)) (>= Y_0 99)))"),
    );
    folder.run("verify net many").refuses().says("bound X_0");
    folder.write("half", "y0 >= 2.5");
    let rate = folder.run("rate net half --json").json();
    assert!(rate["lower"].as_f64() < Some(0.55) && rate["upper"].as_f64() > Some(0.5), "{rate}");
    folder.run("inspect net").answers("An NNET network.");
}

#[test]
fn neurifys_flavour_has_convolutions() {
    let folder = Folder::empty();
    folder.write("net", NEURIFY);
    folder.write("point", (0..9).map(|input| format!("x{input} = {input}\n")).collect::<String>());
    assert_eq!(
        folder.run("verify net point --json").json()["witness"]["outputs"],
        json!([26.0 + 360.0 + 5600.0 + 66000.0])
    );
}

#[test]
fn an_rlv_file_holds_its_own_query_on_any_node() {
    let folder = easy();
    for (assertion, verdict) in [
        ("<= 12.5 1.0 y", "sat"),
        ("<= 12.6 1.0 y", "unsat"),
        ("<= 3.5 1.0 h", "sat"),
        (">= -0.1 1.0 m -1.0 h", "unsat"),
    ] {
        folder.write("query", format!("{RLV}Assert {assertion}\n"));
        folder.run("verify query").answers(verdict);
    }
    folder.run("verify net.onnx query").refuses().says("its own file");
    folder.run("verify net.onnx").refuses().says("is missing");
}

/// The outputs of an ERAN network at the inputs 1, 2, 3 and so on.
fn eran_outputs(name: &str, text: &str, inputs: usize) -> serde_json::Value {
    let folder = Folder::empty();
    folder.write(name, text);
    folder.write(
        "point",
        (0..inputs).map(|input| format!("x{input} = {}\n", input + 1)).collect::<String>(),
    );
    folder.run(&format!("verify {name} point --json")).json()["witness"]["outputs"].take()
}

#[test]
fn eran_layers_keep_their_orders() {
    // Two pixels of two channels become 21 and 2100, then 43 and 4300.
    let conv = "Conv2D\nAffine, filters=2, kernel_size=[1, 1], input_shape=[1, 2, 2]\n[[[[1, 100], [10, 1000]]]]\n[0, 0]\n";
    let second = format!("{conv}Affine\n[[0, 1, 0, 0]]\n[0.5]\n");
    assert_eq!(eran_outputs("n", conv, 4), json!([21.0, 2100.0, 43.0, 4300.0]));
    assert_eq!(
        (eran_outputs("n.tf", &second, 4), eran_outputs("n.pyt", &second, 4)),
        (json!([2100.5]), json!([43.5]))
    );
    // SAME pads after the image first.
    let same = "Conv2D\nReLU, filters=1, kernel_size=[1, 2], input_shape=[1, 3, 1], stride=[1, 2], padding=1\n[[[[1]], [[10]]]]\n[0]\n";
    assert_eq!(eran_outputs("n", same, 3), json!([21.0, 3.0]));
    let pool = "MaxPooling2D\npool_size=[2, 2], input_shape=[3, 3, 1]";
    assert_eq!(
        (eran_outputs("n", pool, 9), eran_outputs("n", &format!("{pool}, padding=1"), 9)),
        (json!([5.0]), json!([5.0, 6.0, 8.0, 9.0]))
    );
    assert_eq!(
        eran_outputs("n", &format!("ParSum1\nParSum2\n{conv}ParSumReLU\n"), 4),
        json!([22.0, 2102.0, 46.0, 4304.0])
    );
    let branches = "Normalize mean=[0.5] std=[2]\nSkipNet1\nReLU\n[[1, -1], [1, 1]]\n[0, 0]\nSkipNet2\nAffine\n[[-1, 0]]\n[0]\nSkipCat\n";
    assert_eq!(eran_outputs("n", branches, 2), json!([0.0, 3.0, -1.0]));

    let times = |factor: u32| format!("Affine\n[[{factor}]]\n[0]\n");
    let nested = format!(
        "SkipNet1\n{}SkipNet2\nParSum1\n{}ParSum2\n{}ParSumComplete\nSkipCat\n",
        times(2),
        times(3),
        times(4)
    );
    assert_eq!(eran_outputs("n", &nested, 1), json!([2.0, 7.0]));

    let folder = Folder::empty();
    folder.write("property", "x0 = 1\nx1 = 1");
    folder.write("n", branches);
    folder.run("verify n property").answers("sat").says("mean=[0.5] std=[2] is not applied");
    for (content, message) in [
        (second.as_str(), "bad:5:1: this layer's columns"),
        ("ReLU\n[[1, 2], [3]]\n[0, 0]", "bad:2:1: a list should be 2 long"),
        ("ReLU\n[[1, 2]]\n[0]\nReLU\n[[1, 2]]\n[0]", "bad:4:1: the shapes"),
        ("ReLU\n[[1, 2]", "not closed"),
        ("ReLU\n[[1, 2]]\n[0]\nSkipCat", "no ParSum1"),
        (
            "MaxPooling2D\npool_size=[2, 2], input_shape=[3, 3, 1], strides=[1, 1]",
            "should follow `stride`",
        ),
        ("MaxPooling2D\npool_size=[500, 500], input_shape=[1000, 1000, 1]", "too large"),
        ("LeakyRelu\n[[1, 2]]\n[0]", "slope"),
    ] {
        folder.write("bad", content);
        folder.run("verify bad property").refuses().says(message);
    }
}

#[test]
fn faults_name_their_line() {
    let folder = easy();
    folder.write("property", "y0 >= 1");
    for (content, message) in [
        (
            STANFORD.replace("1,-1,", "1,"),
            "bad:9:1: a row of weights of layer 1 should be 2 long, but this line has 1",
        ),
        (STANFORD.replace("2,2,1,\n", "2,3,1,\n"), "bad:11:1: a row of weights of layer 1"),
        (STANFORD.replace("2,2,1,\n", "2,2,2,\n"), "bad:3:1: the layer sizes"),
        (STANFORD.replace("0.5,\n", ""), "ends where a bias of layer 2"),
        (STANFORD.replace("0.5,", "nan,"), "bad:14:1: `nan` is not a finite number"),
        (STANFORD.replace("10,2,100", "10,0,100"), "bad:8:1: the range of input 1"),
        (format!("{STANFORD}1,\n"), "bad:15:1: the last layer has ended"),
        (NEURIFY.replace("1,1,2,1,0", "1,1,3,1,0"), "bad:4:1: this convolution"),
        (RLV.replace("m h a", "m h c"), "bad:5:1: `c` is not defined"),
        (RLV.replace("Input b", "Input a"), "bad:3:1: `a` is defined twice"),
        (RLV.replace("0.5 one", "0.5"), "bad:4:1: the last weight has no node"),
        (RLV.replace("MaxPool", "Pool"), "bad:5:1: `Pool m h a` is no line"),
    ] {
        folder.write("bad", content);
        folder.run("verify bad property").refuses().says(message);
    }
    for (content, message) in [
        ("x0 >= 0\nx2 <= 1", "bad:2:1: there is no x2"),
        ("x0 < 1", "bad:1:1: this does not end"),
        ("x0 >= 0\nh_1_0 <= 1", "`h_1_0` is neither"),
    ] {
        folder.write("bad", content);
        folder.run("verify net.onnx bad").refuses().says(message);
    }
    folder.write("net", STANFORD);
    folder.run("verify property net").refuses().says("swapped");
}
