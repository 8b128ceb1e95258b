//! The results file that a batch resumes from. Only the command reaches its reader.

#![no_main]

use nnprove_fuzz::saved;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The files of these rows are missing, so no search runs.
    let list = saved("instances.csv", "relu.onnx,holds.vnnlib,60\nrelu.onnx,empty.vnnlib\n");
    let results = saved("results.jsonl", bytes);
    let words = ["nnprove".into(), "batch".into(), list, "-o".into(), results.clone()];
    assert_ne!(nnprove::cli::run(words.map(Into::into)), 1, "the command reported its own fault");
    let finished = bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0);
    assert!(std::fs::read(results).unwrap().starts_with(&bytes[..finished]));
});
