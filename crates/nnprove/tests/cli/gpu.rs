//! `--device`, on whatever adapter the machine has.

use nnprove_testing::onnx::Model;
use nnprove_testing::with_adapter;

use crate::fixtures::{easy, on_square};
use crate::harness::{Folder, Process};

const NNPROVE: &str = env!("CARGO_BIN_EXE_nnprove");

/// The name of the first adapter.
fn adapter(folder: &Folder) -> Option<String> {
    let listed = folder.run("engines --json").json();
    with_adapter(
        listed["adapters"][0]["name"].as_str().map(str::to_owned).ok_or("no GPU adapter".into()),
    )
}

#[test]
fn answers_name_the_adapter_and_count_its_boxes() {
    let folder = easy();
    let Some(name) = adapter(&folder) else { return };
    folder.run("engines").prints(&name);
    for command in [
        "verify net.onnx holds.vnnlib",
        "rate net.onnx fails.vnnlib",
        "bound net.onnx holds.vnnlib --maximize Y_0",
    ] {
        let answer = folder.run(&format!("{command} --device gpu --json")).json();
        assert!(
            answer["gpu_adapter"] == name && answer["gpu_boxes"].as_u64() > Some(0),
            "{answer}"
        );
        for device in ["", "--device cpu"] {
            let answer = folder.run(&format!("{command} {device} --json")).json();
            assert!(answer["gpu_adapter"].is_null() && answer["gpu_boxes"] == 0, "{answer}");
        }
    }
    folder.run("verify net.onnx fails.vnnlib --device gpu").answers("sat").says(&name);
    let by_intervals = folder.run("rate net.onnx fails.vnnlib --method interval --device gpu");
    by_intervals.exits(0).says("and not the GPU");
}

#[test]
fn what_the_kernels_do_not_cover_is_refused_with_a_remedy() {
    let (folder, mut model) = (easy(), Model::new(18));
    let input = model.input("x", &[1, 2]);
    let weights = model.weights(&[2, 1], &[1.0, 1.0]);
    let sum = model.node("MatMul", &[input, weights], &[]);
    let output = model.node("Sin", &[sum], &[]);
    model.output(output);
    folder.write("wave.onnx", model.bytes());
    folder.write("p.vnnlib", on_square("(assert (>= Y_0 0.5))"));
    for (command, cause) in [
        ("verify wave.onnx p.vnnlib", "Sin"),
        ("rate wave.onnx p.vnnlib", "Sin"),
        ("verify net.onnx p.vnnlib --engine star-exact", "CPU alone"),
    ] {
        folder
            .run(&format!("{command} --device gpu"))
            .refuses()
            .says(cause)
            .says("leave out --device gpu");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_driver_only_the_request_for_a_gpu_is_refused() {
    let folder = easy();
    let run = |words: &str| {
        let mut command = folder.command(NNPROVE, words);
        command.env("VK_ICD_FILENAMES", "none.json").env("VK_DRIVER_FILES", "none.json");
        Process::start(&mut command, None).finish()
    };
    run("verify net.onnx holds.vnnlib").answers("unsat");
    run("engines").prints("No GPU adapter");
    run("verify net.onnx holds.vnnlib --device gpu")
        .refuses()
        .says("no GPU adapter")
        .says("driver");
}
