//! Any tool with the competition's two scripts. Preparation counts against the time.

use super::{Input, ONNX, Plugin, VNNLIB};
use crate::locate::Start;
use crate::session::{Halt, Session};
use crate::verdict::Verdict;
use crate::{Claim, witness};

pub(super) const PLUGIN: Plugin = Plugin {
    name: "vnncomp",
    input: Input::Competition,
    start: Start::Scripts,
    accepts: "ONNX and VNN-LIB 1, through the competition's scripts",
    how_to_get: "run its install_tool.sh",
    run,
};

pub(crate) const PREPARE_SCRIPT: &str = "prepare_instance.sh";
pub(crate) const RUN_SCRIPT: &str = "run_instance.sh";
/// The category that the competition gives its own smoke test.
const DEFAULT_CATEGORY: &str = "test";

fn run(session: &mut Session) -> Result<Claim, Halt> {
    let scripts = session.settings.scripts.as_ref().ok_or("has no `scripts`")?;
    let category = session.settings.category.as_deref().unwrap_or(DEFAULT_CATEGORY);
    let (network, property) = (session.path(ONNX), session.path(VNNLIB));
    let (prepare, solve) = (scripts.join(PREPARE_SCRIPT), scripts.join(RUN_SCRIPT));
    let status = session.execute(&[&prepare, &"v1", &category, &network, &property])?;
    if status != 0 {
        return Err(Halt::Failed(format!(
            "declined: {PREPARE_SCRIPT} exited with status {status}"
        )));
    }
    let (result, seconds) = (session.result_path(), session.seconds());
    session.run(&[&solve, &"v1", &category, &network, &property, &result, &seconds])?;
    let result = session.result().ok_or("wrote no result file")?;
    Verdict::heading(result)?.claim(|| witness::competition(result, session.region.len()))
}
