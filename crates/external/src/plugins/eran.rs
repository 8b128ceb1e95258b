//! ERAN. Its own command line normalises inputs by data set, so a script calls its library instead.
//!
//! Our script takes the same arguments as the `eran` command that DNNV installs, and either serves.

use super::{Input, ONNX, Plugin};
use crate::locate::{Modules, Start};
use crate::session::{Halt, Session};
use crate::verdict::Verdict;
use crate::{Claim, witness};

pub(super) const PLUGIN: Plugin = Plugin {
    name: "eran",
    input: Input::Eran,
    start: Start::Python(
        "eran",
        Modules { files: &["eran.py", "read_net_file.py"], driver: Some(include_str!("eran.py")) },
    ),
    accepts: "ReLU, sigmoid and tanh networks; input boxes; incomplete",
    how_to_get: "build github.com/eth-sri/eran and put its tf_verify on PYTHONPATH",
    run,
};

fn run(session: &mut Session) -> Result<Claim, Halt> {
    let centre = witness::centre(session.region).ok_or("needs every input bounded")?;
    let bounds = session.write("box.npy", npy(session.region))?;
    session.run(&[&session.path(ONNX), &bounds, &"--domain", &"deeppoly"])?;
    let agreed = Verdict::agreed(session.lines().filter_map(verdict))?;
    if agreed == Verdict::Unsat && session.lines().any(counts_a_failure) {
        return Err("contradicted itself: its total has an unverified case".into());
    }
    // `unsafe` says that the whole box violates, so any point will do.
    agreed.claim(|| session.lines().any(|line| line == "unsafe").then_some(centre))
}

/// The script's words, and the lines of ERAN's own command line.
fn verdict(line: &str) -> Option<Verdict> {
    let is_number = |word: &str| word.parse::<u64>().is_ok();
    match line.split_whitespace().take(5).collect::<Vec<_>>()[..] {
        ["safe"] => Some(Verdict::Unsat),
        ["unsafe"] | ["img", _, "Verified", "unsafe", ..] => Some(Verdict::Sat),
        ["unknown"] => Some(Verdict::Unknown),
        ["img", _, "Verified", label] if is_number(label) => Some(Verdict::Unsat),
        ["img", _, word, ..] if word.starts_with("Failed") => Some(Verdict::Unknown),
        _ => None,
    }
}

fn counts_a_failure(line: &str) -> bool {
    let total = line.strip_prefix("analysis precision").and_then(|rest| rest.split_once('/'));
    total.is_some_and(|(verified, all)| verified.trim() != all.trim())
}

/// A NumPy array of two rows: the lower bounds and the upper.
fn npy(region: &[[f64; 2]]) -> Vec<u8> {
    // The padding makes the numbers start at byte 128.
    const HEADER: usize = 118;
    let shape =
        format!("{{'descr': '<f8', 'fortran_order': False, 'shape': (2, {})}}", region.len());
    let mut bytes = b"\x93NUMPY\x01\x00".to_vec();
    bytes.extend((HEADER as u16).to_le_bytes());
    bytes.extend(format!("{shape:0$}\n", HEADER - 1).bytes());
    for side in 0..2 {
        bytes.extend(region.iter().flat_map(|bounds| bounds[side].to_le_bytes()));
    }
    bytes
}
