//! Runs the Python package's tests, and checks its stubs, on the module and the binary just built.
#![cfg(unix)]

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Puts the module into `python/nnprove`, as `maturin develop` would, and gives the binary's path.
fn install() -> &'static Path {
    static BINARY: OnceLock<PathBuf> = OnceLock::new();
    BINARY.get_or_init(|| {
        let test = std::env::current_exe().unwrap();
        let built = test.with_file_name(format!("{DLL_PREFIX}_native{DLL_SUFFIX}"));
        let module = repository().join("python/nnprove/_native.abi3.so");
        // A process that has the old one mapped must keep it.
        let draft = module.with_extension(format!("{}.so", std::process::id()));
        std::fs::copy(built, &draft).and_then(|_| std::fs::rename(draft, module)).unwrap();
        test.parent().unwrap().with_file_name("nnprove")
    })
}

fn run(package: &str, arguments: &[&str]) {
    let Some(python) = nnprove_testing::python::with(package) else { return };
    let mut command = Command::new(&python);
    command.args(arguments).current_dir(repository()).env("NNPROVE", install());
    command.env("PYTHONPATH", repository().join("python")).env("NNPROVE_PYTHON", &python);
    assert!(command.status().unwrap().success());
}

#[test]
fn the_package_passes_its_tests() {
    run("pytest", &["-m", "pytest", "-q", "-rs"]);
}

#[test]
fn the_stubs_match_the_module() {
    run(
        "mypy",
        &["-m", "mypy.stubtest", "--mypy-config-file", "pyproject.toml", "nnprove._native"],
    );
}
