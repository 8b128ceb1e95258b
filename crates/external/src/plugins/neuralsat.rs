//! NeuralSAT. Its package is named `src` and imports its own parts by their bare names, so it runs
//! as a script and not as a module.

use super::{Input, ONNX, Plugin, VNNLIB};
use crate::locate::{Modules, Start};
use crate::session::{Halt, Session};
use crate::verdict::{Verdict, without_seconds};
use crate::{Claim, witness};

pub(super) const PLUGIN: Plugin = Plugin {
    name: "neuralsat",
    input: Input::Competition,
    start: Start::Python(
        "neuralsat",
        Modules { files: &["src/main.py", "src/heuristic/restart_heuristics.py"], driver: None },
    ),
    accepts: "most ONNX networks; input boxes",
    // With torch 2.16 it fails on import.
    how_to_get: "pip install neuralsat==0.2.17 torch==2.9.1 torchvision==0.24.1 torchaudio==2.9.1",
    run,
};

fn run(session: &mut Session) -> Result<Claim, Halt> {
    let (network, property) = (session.path(ONNX), session.path(VNNLIB));
    let (seconds, result) = (session.seconds(), session.result_path());
    session.run(&[
        &"--net",
        &network,
        &"--spec",
        &property,
        &"--timeout",
        &seconds,
        &"--device",
        &"cpu",
        &"--result_file",
        &result,
        &"--export_cex",
    ])?;
    let written = session.result().map(Verdict::heading).transpose()?;
    let printed = session.lines().filter_map(without_seconds).filter_map(Verdict::from_word);
    Verdict::agreed(printed.chain(written))?
        .claim(|| witness::competition(session.result()?, session.region.len()))
}
