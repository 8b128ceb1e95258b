//! MIPVerify, a Julia library. The query is a script, so the command is Julia or DNNV's wrapper of it.

use super::{Input, Plugin};
use crate::locate::Start;
use crate::session::{Halt, Session};
use crate::verdict::Verdict;
use crate::{Claim, witness};

pub(super) const PLUGIN: Plugin = Plugin {
    name: "mipverify",
    input: Input::MipVerify,
    start: Start::Program("mipverify"),
    accepts: "ReLU networks; input boxes",
    how_to_get: "add MIPVerify, MAT and a solver to Julia, and set command = \"julia\"",
    run,
};

/// The statuses of Julia's solver interface that settle nothing.
const UNDECIDED: [&str; 12] = [
    "ALMOST_INFEASIBLE",
    "INTERRUPTED",
    "ITERATION_LIMIT",
    "LOCALLY_INFEASIBLE",
    "MEMORY_LIMIT",
    "NODE_LIMIT",
    "NUMERICAL_ERROR",
    "OBJECTIVE_LIMIT",
    "OTHER_LIMIT",
    "SLOW_PROGRESS",
    "SOLUTION_LIMIT",
    "ALMOST_OPTIMAL",
];

fn run(session: &mut Session) -> Result<Claim, Halt> {
    session.run(&[&session.path("query.jl")])?;
    let status = session.lines().rfind(|line| !line.is_empty()).unwrap_or_default();
    verdict(status).ok_or("did not end with a solver's status")?;
    let point = session.lines().find_map(|line| line.strip_prefix("Witness:"));
    match (Verdict::agreed(session.lines().filter_map(verdict))?, point) {
        (Verdict::Unsat, Some(_)) => Err("contradicted itself: it gave a witness too".into()),
        // A point found before a limit counts, optimal or not.
        (_, Some(point)) => Ok(Claim::Sat(witness::listed(point.split(','), session.region.len()))),
        (Verdict::Unknown, None) => Ok(Claim::Unknown(format!("its solver ended with {status}"))),
        (agreed, None) => {
            agreed.claim(|| witness::centre(session.region).filter(|_| status == "TRIVIAL"))
        }
    }
}

fn verdict(line: &str) -> Option<Verdict> {
    match line {
        "OPTIMAL" | "TRIVIAL" => Some(Verdict::Sat),
        // Every variable of the program is bounded, so it is never unbounded.
        "INFEASIBLE" | "INFEASIBLE_OR_UNBOUNDED" => Some(Verdict::Unsat),
        "TIME_LIMIT" => Some(Verdict::Timeout),
        _ => UNDECIDED.contains(&line).then_some(Verdict::Unknown),
    }
}
