//! Marabou. It prints a witness with six decimals, so the point may lie just outside the box.

use std::ffi::OsString;

use super::{Input, ONNX, Plugin, VNNLIB};
use crate::locate::Start;
use crate::session::{Halt, Session};
use crate::verdict::Verdict;
use crate::{Claim, witness};

/// Its own format, which takes the place of the other two files if it is there.
const QUERY: &str = "query.ipq";

pub(super) const PLUGIN: Plugin = Plugin {
    name: "marabou",
    input: Input::Marabou,
    start: Start::Program("Marabou"),
    accepts: "piecewise-linear networks, sigmoid and tanh; linear properties",
    how_to_get: "pip install maraboupy==2.0.0",
    run,
};

fn run(session: &mut Session) -> Result<Claim, Halt> {
    let query = session.path(QUERY);
    let own = std::fs::read_to_string(&query).ok();
    let mut arguments = match own {
        Some(_) => vec!["--input-query".into(), query],
        None => vec![session.path(ONNX), session.path(VNNLIB)],
    };
    // These give wrong answers: its merging where a layer has two sources, and its tightening of signs.
    arguments.push("--no-merge-ws-layers".into());
    if own.is_some_and(|text| text.contains(",sign,")) {
        arguments.extend(["--tightening-strategy", "none"].map(OsString::from));
    }
    let (seconds, threads) = (session.seconds(), session.threads());
    arguments.extend(
        ["--verbosity", "0", "--timeout", &seconds, "--num-workers", &threads].map(OsString::from),
    );
    session.run(&arguments.iter().map(|own| own as _).collect::<Vec<_>>())?;
    Verdict::agreed(session.lines().filter_map(verdict))?.claim(|| {
        let assignment = session.lines().skip_while(|&line| line != "sat");
        let pairs = assignment.filter_map(|line| line.trim().strip_prefix('x')?.split_once(" = "));
        witness::indexed(pairs, session.region.len())
    })
}

fn verdict(line: &str) -> Option<Verdict> {
    match line {
        "sat" => Some(Verdict::Sat),
        "unsat" => Some(Verdict::Unsat),
        "Timeout" | "TIMEOUT" => Some(Verdict::Timeout),
        "UNKNOWN" | "Unknown" | "unknown" => Some(Verdict::Unknown),
        "Error" | "ERROR" => Some(Verdict::Error),
        _ => line.starts_with("Caught a").then_some(Verdict::Error),
    }
}
