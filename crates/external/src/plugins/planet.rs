//! Planet. It prints a witness with six significant digits.

use super::{Input, Plugin};
use crate::locate::Start;
use crate::session::{Halt, Session};
use crate::verdict::Verdict;
use crate::{Claim, witness};

pub(super) const PLUGIN: Plugin = Plugin {
    name: "planet",
    input: Input::Planet,
    start: Start::Program("planet"),
    accepts: "ReLU and max-pooling networks; linear properties",
    how_to_get: "build github.com/progirep/planet",
    run,
};

fn run(session: &mut Session) -> Result<Claim, Halt> {
    session.run(&[&session.path("query.rlv")])?;
    Verdict::agreed(session.lines().filter_map(verdict))?.claim(|| {
        let valuation = session.lines().skip_while(|&line| line != "Valuation:");
        witness::indexed(valuation.filter_map(input), session.region.len())
    })
}

fn verdict(line: &str) -> Option<Verdict> {
    match line {
        "SAT" => Some(Verdict::Sat),
        "UNSAT" => Some(Verdict::Unsat),
        _ => line.starts_with("Error:").then_some(Verdict::Error),
    }
}

/// The index and the linear program's value in `- x0: VALUE / RECOMPUTED`.
fn input(line: &str) -> Option<(&str, &str)> {
    let (index, values) = line.trim().strip_prefix("- x")?.split_once(':')?;
    Some((index, values.split('/').next()?))
}
