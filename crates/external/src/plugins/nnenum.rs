//! nnenum. Older revisions write no witness and print only short ones, so a script prints them all.

use super::{Input, ONNX, Plugin, VNNLIB};
use crate::locate::{Modules, Start};
use crate::session::{Halt, Session};
use crate::verdict::Verdict;
use crate::{Claim, witness};

pub(super) const PLUGIN: Plugin = Plugin {
    name: "nnenum",
    input: Input::Nnenum,
    start: Start::Python(
        "nnenum",
        Modules { files: &["nnenum/nnenum.py"], driver: Some(include_str!("nnenum.py")) },
    ),
    accepts: "ReLU networks; input boxes",
    how_to_get: "clone github.com/stanleybak/nnenum and put its src on PYTHONPATH",
    run,
};

fn run(session: &mut Session) -> Result<Claim, Halt> {
    // It works in processes, and refuses to start if their libraries add threads.
    session.library_threads = 1;
    let (network, property) = (session.path(ONNX), session.path(VNNLIB));
    session.run(&[
        &network,
        &property,
        &session.seconds(),
        &session.result_path(),
        &session.threads(),
    ])?;
    // Standard output has a verdict per box, so only the file speaks for the whole property.
    let result = session.result().ok_or("wrote no result file")?;
    let verdict = Verdict::heading(result)?;
    let violated = |line: &str| line.starts_with("Result:") && line.contains("UNSAFE");
    if verdict == Verdict::Unsat && session.lines().any(violated) {
        return Err("contradicted itself: it also found the network unsafe".into());
    }
    let count = session.region.len();
    verdict.claim(|| {
        witness::competition(result, count).or_else(|| {
            witness::bracketed(session.lines().rfind(|line| line.starts_with("Input:"))?, count)
        })
    })
}
