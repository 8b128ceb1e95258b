//! ERAN's input boxes and output constraints.

use crate::fixtures::easy;
use crate::harness::Folder;

/// Holds `net`, whose three outputs are its inputs.
fn identity() -> Folder {
    let folder = Folder::empty();
    folder.write("net", "Affine\n[[1, 0, 0], [0, 1, 0], [0, 0, 1]]\n[0, 0, 0]\n");
    folder
}

#[test]
fn constraints_are_the_safe_condition_and_a_tie_fails() {
    let folder = identity();
    for (point, holding, failing) in [
        (
            [1, 2, 3],
            "y0 min;y2 max;y1 notmin;y1 notmax;y0 < y1;y2 > y0",
            "y1 min;y0 notmin;y2 notmax",
        ),
        (
            [1, 2, 3],
            "y0 <= 1;y2 y0 <= 1;y0 y2 > y1;y0 y2 min;y1 >= 2",
            "y0 <= 0.5;y0 < 1;y1 y2 min",
        ),
        ([1, 1, 3], "y0 y1 min;y0 <= y1", "y0 min;y0 notmin;y0 < y1;y0 > y1;y2 max\ny1 min"),
        ([1, 3, 3], "y1 y2 max", "y1 max;y1 notmax"),
    ] {
        folder.write("box", point.map(|x| format!("[{x}, {x}]\n")).concat());
        for (list, verdict) in [(holding, "unsat"), (failing, "sat")] {
            for constraint in list.split(';') {
                folder.write("safe", format!("3\n{constraint}\n"));
                let answer = folder.run("verify net box safe --json").json();
                assert_eq!(answer["verdict"], verdict, "{constraint} at {point:?}");
            }
        }
    }
}

#[test]
fn a_union_leaves_out_its_gap_and_the_files_come_in_any_order() {
    let (folder, region) = (identity(), "[0, 1][3,4]\n[1.5, 2.5]\n[2, 2]\n");
    for (constraint, verdict) in [("y0 y1 < y2", "sat"), ("y0 <= 4", "unsat")] {
        folder.write("box", region);
        folder.write("safe", format!("3\n{constraint}"));
        folder.write("both", format!("{region}3\n{constraint}"));
        for files in ["box safe", "safe box", "both"] {
            folder.run(&format!("verify net {files}")).answers(verdict).says("the safe condition");
        }
    }
    // The upper range fails, and it is half of the union.
    folder.write("gap", "[0, 1], [8, 9]\n[1.5, 1.5]\n[2.5, 2.5]\n3\ny0 y2 < y1\n");
    let share = folder.run("rate net gap --json").json();
    assert!(
        share["lower"].as_f64() > Some(0.48) && share["upper"].as_f64() < Some(0.52),
        "{share}"
    );

    folder.write("list.csv", "net,both,60\n");
    folder.run("batch list.csv -o out").answers("1 unsat");
    folder.run("batch list.csv -o out").answers("1 unsat").says("Resuming");
}

#[test]
fn many_unions_stay_choices() {
    let folder = Folder::empty();
    folder.write("net", format!("Affine\n[[{}1]]\n[0]\n", "1, ".repeat(39)));
    folder.write("both", "[0, 1] [2, 3]\n".repeat(40) + "1\ny0 <= 121");
    folder.run("verify net both").answers("unsat");
}

#[test]
fn a_box_alone_is_a_region() {
    let folder = easy();
    folder.write("box", "[0, 1]\n[0, 1] [2, 3]\n");
    folder.write("safe", "1\ny0 <= 9\n");
    let bound = folder.run("bound net.onnx box --maximize Y_0 --json").json();
    assert!((4.0..4.01).contains(&bound["upper"].as_f64().unwrap()), "{bound}");
    folder.run("reach net.onnx box").exits(0).says("exact");
    folder.run("reach net.onnx box safe --method exact").exits(0).says("No input meets");
    for command in ["verify", "rate"] {
        folder.run(&format!("{command} net.onnx box")).refuses().says("no output constraints");
    }
    folder.run("inspect box").answers("An ERAN box over 2 inputs, 1 with a union of ranges.");
    folder.run("inspect safe").exits(0).prints("1 constraint in ERAN's form");
}

#[test]
fn faults_name_their_line() {
    let (folder, region) = (identity(), "[0, 1]\n[0, 1]\n[0, 1]\n");
    folder.write("box", region);
    folder.write("safe", "3\ny0 min");
    for (other, content, message) in [
        ("safe", "[0, 1]\n[0, 1]", "bad:2:1: the box is 2 long"),
        ("safe", "[0, 1]\n[2, 1]", "bad:2:1: 2 is above 1"),
        ("safe", "[0,5, 1,5]", "bad:1:1: `5, 1,5` is not a finite number"),
        ("safe", "[0, 1] 2", "bad:1:1: `2` is not a range"),
        ("safe", "[0, inf]", "bad:1:1: `inf`"),
        ("box", region, "bad:1:1: this begins a second box"),
        ("box", "4\ny0 min", "bad:1:1: this counts 4 outputs"),
        ("box", "3\ny3 min", "bad:2:1: there is no y3"),
        ("box", "3\ny0 least", "bad:2:1: `y0 least` is no constraint"),
        ("box", "3\ny0 < y1 y2", "bad:2:1:"),
        ("box", "3\ny0 y1 notmin", "bad:2:1: `notmin` takes one output"),
        ("box", "3\ny0 y1 y2 max", "bad:2:1: this leaves no other"),
        ("box", "3\n", "bad:1:1: no constraint follows"),
        ("box", "y0 min", "bad:1:1: `y0 min` is neither a range nor a count"),
        // Marabou's line has the opposite meaning.
        ("box", "y0 <= 1", "bad: two property files must be ERAN's"),
        ("", "3\ny0 min", "with no box"),
    ] {
        folder.write("bad", content);
        folder.run(&format!("verify net {other} bad")).refuses().says(message);
    }
    folder.run("verify box net").refuses().says("swapped");
    folder.run("verify net box safe --result safe").refuses();
}
