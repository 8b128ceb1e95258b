//! Models that ONNX Runtime's quantizer wrote, with ONNX Runtime as the judge of the witnesses.

use nnprove_testing::python;

use crate::harness::{Folder, Process};

#[test]
fn models_in_qdq_form_get_both_verdicts() {
    let Some(python) = python::with("onnxruntime") else { return };
    let folder = Folder::empty();
    folder.write("script.py", include_str!("quantized.py"));
    let script = |words: &str| {
        let mut command = folder.command(&python, &format!("script.py {words}"));
        Process::start(&mut command, None).finish().exits(0)
    };
    script("write");
    for name in ["mlp", "mlp16", "cnn"] {
        let verify = |epsilon: f64| {
            let ball = format!("--center {name}.csv --epsilon {epsilon}");
            folder.run(&format!("verify {name}.onnx {ball} --threads 1 --timeout 60 --json")).json()
        };
        assert_eq!(verify(0.02)["verdict"], "unsat", "{name}");
        let answer = verify(1.5);
        assert_eq!(answer["verdict"], "sat", "{name}");
        let [inputs, outputs] = ["inputs", "outputs"]
            .map(|key| serde_json::from_value::<Vec<f32>>(answer["witness"][key].clone()).unwrap());
        let words: Vec<_> = inputs.iter().map(f32::to_string).collect();
        let judged = script(&format!("{name}.onnx {}", words.join(" "))).json();
        let [plain, fused]: [Vec<f32>; 2] = serde_json::from_value(judged).unwrap();
        if name == "mlp16" {
            // Another order of summation may cross steps this fine, and fusing changes the model.
            assert!(outputs.iter().zip(&plain).all(|(a, b)| (a - b).abs() < 1e-3), "{plain:?}");
        } else {
            assert_eq!((&outputs, &outputs), (&plain, &fused), "{name}");
        }
    }
    let fused = folder.run("verify fused.onnx --center fused.csv --epsilon 0");
    fused.refuses().says("QLinearConv").says("quantize with QuantFormat.QDQ");
}
