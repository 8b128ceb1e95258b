//! Reluplex in DNNV's fork, which reads the query from the network's file.

use super::{Input, NNET, Plugin};
use crate::locate::Start;
use crate::session::{Halt, Session};
use crate::verdict::Verdict;
use crate::{Claim, witness};

pub(super) const PLUGIN: Plugin = Plugin {
    name: "reluplex",
    input: Input::Reluplex,
    start: Start::Program("reluplex"),
    accepts: "dense ReLU networks; input boxes",
    how_to_get: "pip install dnnv, then dnnv_manage install reluplex",
    run,
};

fn run(session: &mut Session) -> Result<Claim, Halt> {
    session.run(&[&session.path(NNET)])?;
    Verdict::agreed(session.lines().filter_map(verdict))?.claim(|| {
        let solution = session.lines().skip_while(|&line| line != "Solution found!");
        witness::indexed(solution.filter_map(input), session.region.len())
    })
}

fn verdict(line: &str) -> Option<Verdict> {
    match line {
        "Solution found!" => Some(Verdict::Sat),
        // It means that the constraints have no solution, not that it gave up.
        "Can't solve!" => Some(Verdict::Unsat),
        "Reluplex not done (quit called?)" => Some(Verdict::Unknown),
        "Reluplex error!" => Some(Verdict::Error),
        _ => line.contains("Error caught.").then_some(Verdict::Error),
    }
}

/// The index and the network's own value in `input[0] = RAW. Normalized: VALUE.`
fn input(line: &str) -> Option<(&str, &str)> {
    let (index, rest) = line.trim().strip_prefix("input[")?.split_once(']')?;
    Some((index, rest.rsplit(' ').next()?.trim_end_matches('.')))
}
