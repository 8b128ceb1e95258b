//! Seeded random networks, their true values, and small ONNX files, for the tests of the other crates.

pub mod images;
pub mod onnx;
pub mod operators;
pub mod python;
pub mod random;
pub mod runtime;
pub mod truth;

use std::io::Write;

/// What needs a GPU adapter. Without one the test is skipped, or with `NNPROVE_NEEDS_ADAPTER` fails.
pub fn with_adapter<T>(opened: Result<T, String>) -> Option<T> {
    let skip = |why: &String| {
        assert!(std::env::var_os("NNPROVE_NEEDS_ADAPTER").is_none(), "{why}");
        // Straight to the stream, since the harness hides what a passing test prints.
        _ = writeln!(std::io::stderr(), "skipped: {why}");
    };
    opened.inspect_err(skip).ok()
}
