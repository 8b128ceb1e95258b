//! The reader and the checker of certificates. No proof may pass for a property that fails.

#![no_main]

use std::sync::LazyLock;

use nnprove_check::file::{Reader, Record};
use nnprove_check::{Allowance, check, check_rate};
use nnprove_core::Problem;
use nnprove_fuzz::{model, vnnlib_problem};

/// The property of the seeds, and the same with a limit that the network breaks.
static PROBLEMS: LazyLock<[Problem; 2]> = LazyLock::new(|| {
    let graph = model("examples/relational/lender.onnx").graph;
    ["22.48", "22.46"].map(|limit| {
        let text = include_str!("../../certified.vnnlib").replace("22.48", limit);
        vnnlib_problem(&graph, &text)
    })
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(mut reader) = Reader::new(bytes) else { return };
    let mut steps = Vec::new();
    while let Ok(Record::Step(node, step)) = reader.read() {
        steps.push((node, step));
    }
    let [holds, fails] = &*PROBLEMS;
    let allowance = Allowance { threads: 1, memory: 1 << 28 };
    _ = check(holds, steps.clone(), allowance);
    assert!(check(fails, steps.clone(), allowance).is_err());
    let rate = |own: &Problem| check_rate(own, &own.region(), steps.clone(), allowance).ok();
    assert!(rate(holds).is_none_or(|[lower, _]| lower == 0.0));
    assert!(rate(fails).is_none_or(|[_, upper]| upper > 0.0));
});
