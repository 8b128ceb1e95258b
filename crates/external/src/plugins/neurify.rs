//! Neurify in DNNV's fork, which takes any box and a bound on the output.

use super::{Input, NNET, Plugin};
use crate::locate::Start;
use crate::session::{Halt, Session};
use crate::verdict::Verdict;
use crate::{Claim, witness};

pub(super) const PLUGIN: Plugin = Plugin {
    name: "neurify",
    input: Input::Neurify,
    start: Start::Program("neurify"),
    accepts: "convolutional and dense ReLU networks; input boxes",
    how_to_get: "pip install dnnv, then dnnv_manage install neurify",
    run,
};

/// The output must stay at or above this, so that zero counts as a violation.
const LEAST_SAFE_OUTPUT: &str = "1e-12";

fn run(session: &mut Session) -> Result<Claim, Halt> {
    let centre = witness::centre(session.region).ok_or("needs every input bounded")?;
    let side = |side: usize| row(session.region.iter().map(|bounds| bounds[side]));
    let bounds = session.write("box.csv", side(0) + &side(1))?;
    let seed = session.write("centre.csv", row(centre.iter().copied()))?;
    let (network, threads) = (session.path(NNET), format!("--max_thread={}", session.threads()));
    // Without `-v` it keeps the witness to itself.
    session.run(&[
        &"-n",
        &network,
        &"-x",
        &seed,
        &"-I",
        &bounds,
        &"-sl",
        &LEAST_SAFE_OUTPUT,
        &"-v",
        &threads,
    ])?;
    Verdict::agreed(session.lines().filter_map(verdict))?.claim(|| {
        match session.lines().skip_while(|line| !line.ends_with("Solution:")).nth(1) {
            Some(line) => witness::bracketed(line, centre.len()),
            // It tries the centre first, and prints no point if that is enough.
            None => Some(centre),
        }
    })
}

fn row(values: impl Iterator<Item = f64>) -> String {
    values.map(|value| format!("{value:?}")).collect::<Vec<_>>().join(",") + "\n"
}

fn verdict(line: &str) -> Option<Verdict> {
    match line {
        "Falsified." => Some(Verdict::Sat),
        "Proved." => Some(Verdict::Unsat),
        "Unknown." => Some(Verdict::Unknown),
        _ => None,
    }
}
