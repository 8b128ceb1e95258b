//! Any tool with the command line of VNN-LIB 2.0.

use std::ffi::OsString;

use super::{Input, ONNX, Plugin, VNNLIB};
use crate::locate::Start;
use crate::session::{Halt, Session, expect_success};
use crate::verdict::Verdict;
use crate::{Claim, witness};

pub(super) const PLUGIN: Plugin = Plugin {
    name: "vnnlib2",
    input: Input::Standard,
    start: Start::Declared,
    accepts: "ONNX and VNN-LIB 2.0, through the standard command line",
    how_to_get: "follow its own instructions",
    run,
};

fn run(session: &mut Session) -> Result<Claim, Halt> {
    let mut network = OsString::from("N=");
    network.push(session.path(ONNX));
    let (property, seconds) = (session.path(VNNLIB), session.seconds());
    let status = session.run_for_status(&[
        &"verify",
        &property,
        &"--network",
        &network,
        &"--timeout",
        &seconds,
    ])?;
    let verdict = Verdict::heading(session.stdout());
    // The standard leaves the status open, and tools use it to mean "not verified". It counts only
    // against an answer that cannot be checked.
    if matches!(verdict, Ok(Verdict::Unsat) | Err(_)) {
        expect_success(status)?;
    }
    verdict?.claim(|| {
        let is_header = |line: &str| line.contains('[');
        let is_input = |line: &str| is_header(line) && line.split_whitespace().next() == Some("X");
        let after = session.lines().skip_while(|line| !is_input(line)).skip(1);
        let values = after.take_while(|line| !is_header(line)).filter(|line| !line.is_empty());
        witness::listed(values, session.region.len())
    })
}
