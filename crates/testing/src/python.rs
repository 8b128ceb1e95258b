//! Finds the Python that some tests take their cases from.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The Python that `NNPROVE_PYTHON` names or that of `.venv`, if it has `package`. Without one,
/// this says that the test is skipped, or under CI fails it.
pub fn with(package: &str) -> Option<PathBuf> {
    let chosen = std::env::var_os("NNPROVE_PYTHON").map(PathBuf::from);
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.venv/bin/python");
    let has_package = |python: &PathBuf| {
        let output = Command::new(python).arg("-c").arg(format!("import {package}")).output();
        output.is_ok_and(|output| output.status.success())
    };
    let found = chosen.into_iter().chain([own]).find(has_package);
    if found.is_none() {
        let reason = format!("a test needs the {package} package, in .venv or in NNPROVE_PYTHON");
        assert!(std::env::var("CI").as_deref() != Ok("true"), "{reason}");
        // Unlike `eprintln!`, this is shown when the test passes.
        std::io::stderr().write_all(format!("\nSKIPPED: {reason}\n").as_bytes()).unwrap();
    }
    found
}
