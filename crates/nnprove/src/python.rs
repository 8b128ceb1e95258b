//! Starts a part of the Python package, for what the command cannot do by itself.

use std::process::{Command, Stdio};

/// The exit status of a Python that lacks the package.
pub(crate) const MISSING: i32 = 97;

pub(crate) const HOW_TO_GET: &str = "run `pip install .` in nnprove's source folder; if that Python \
    is not the `python3` on PATH, name it in NNPROVE_PYTHON";

/// The command that calls `main()` in a module of the package. Its stdin is a pipe.
pub(crate) fn start(module: &str) -> Command {
    // The first entry of the path is the working directory, from which nothing must be imported.
    let script = format!(
        "import sys\nsys.path[:] = filter(None, sys.path)\ntry:\n    import nnprove._native\nexcept ImportError:\n    sys.exit({MISSING})\nfrom nnprove.{module} import main\nmain()"
    );
    let usual = if cfg!(windows) { "python" } else { "python3" };
    let mut command = Command::new(std::env::var_os("NNPROVE_PYTHON").unwrap_or(usual.into()));
    command.args(["-c", &script]).stdin(Stdio::piped());
    command
}
