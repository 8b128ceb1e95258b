//! alpha-beta-CROWN, on the CPU with its default settings. A later `--config` or `--device` among
//! the user's arguments overrides ours.

use super::{Input, ONNX, Plugin, VNNLIB};
use crate::locate::{Modules, Start};
use crate::session::{Halt, Session};
use crate::verdict::Verdict;
use crate::{Claim, witness};

pub(super) const PLUGIN: Plugin = Plugin {
    name: "alpha-beta-crown",
    input: Input::Competition,
    start: Start::Python("abcrown", Modules { files: &["abcrown.py"], driver: None }),
    accepts: "most ONNX networks; input boxes",
    how_to_get: "install github.com/Verified-Intelligence/alpha-beta-CROWN and put its \
        complete_verifier on PYTHONPATH",
    run,
};

fn run(session: &mut Session) -> Result<Claim, Halt> {
    let config = session.write("config.yaml", "general:\n  device: cpu\n")?;
    let (network, property) = (session.path(ONNX), session.path(VNNLIB));
    let (seconds, result) = (session.seconds(), session.result_path());
    session.run(&[
        &"--config",
        &config,
        &"--onnx_path",
        &network,
        &"--vnnlib_path",
        &property,
        &"--timeout",
        &seconds,
        &"--device",
        &"cpu",
        &"--results_file",
        &result,
        &"--save_adv_example",
    ])?;
    let written = session.result().map(Verdict::heading).transpose()?;
    let words = session.lines().filter_map(|line| line.strip_prefix("Result: "));
    match Verdict::agreed(words.filter_map(Verdict::from_word).chain(written))? {
        // Had the time really run out, we would have ended it first.
        Verdict::Timeout => Ok(Claim::Unknown("it gave up, which it calls a timeout".into())),
        verdict => verdict.claim(|| witness::competition(session.result()?, session.region.len())),
    }
}
