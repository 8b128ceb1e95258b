//! The JSON that nnprove stores: stars, the content of a diagram, and the frontier of a checkpoint.

#![no_main]

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use nnprove::{Diagram, Options, StarSets};
use nnprove_core::{Budget, Fingerprint, Problem};
use nnprove_engines::{Engine, Frontier, Search};
use nnprove_fuzz::{CRUISE, saved, vnnlib_problem};

/// It has the box of the sample checkpoint.
static PROBLEM: LazyLock<Problem> = LazyLock::new(|| {
    let side = |i| format!("(declare-const X_{i} Real)(assert (<= 0.1 X_{i} 0.9))");
    let text = [0, 1, 2].map(side).concat() + "(declare-const Y_0 Real)(assert (>= Y_0 0))";
    vnnlib_problem(&CRUISE.graph, &text)
});

fn stars(text: &str) {
    let Ok(sets) = StarSets::read(saved("stars.json", text)) else { return };
    for star in sets.outputs().iter().filter(|star| star.dimension() > 0) {
        star.range(0);
    }
    assert_eq!(StarSets::read(saved("stars.json", sets.to_json())), Ok(sets));
}

/// The checksum is made here, since no mutation would keep it.
fn diagram(content: &str) {
    let mut hash = Fingerprint::default();
    content.split_ascii_whitespace().for_each(|part| hash.add_text(format_args!("{part}")));
    let text = format!(r#"{{"diagram":1,"checksum":"{:016x}","content":{content}}}"#, hash.0);
    let Ok(diagram) = Diagram::read(saved("diagram.json", text)) else { return };
    _ = (diagram.to_dot(), diagram.to_dimacs());
    let options = Options::default().threads(1).timeout(Duration::from_millis(50));
    _ = diagram.failures(diagram.region(), &options).map(|failures| failures.count());
}

fn checkpoint(text: &str) {
    let frontier = serde_json::from_str::<Frontier>(text).ok();
    let Some(frontier) = frontier.filter(|own| own.fits(&PROBLEM)) else { return };
    for search in [Search::InputSplit, Search::NeuronSplit] {
        let deadline = Some(Instant::now() + Duration::from_millis(50));
        search.resume(&PROBLEM, &Budget { deadline, ..Budget::default() }, &mut frontier.clone());
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if text.contains("stars") {
        stars(&text);
    } else if text.contains("nodes") {
        diagram(&text);
    } else {
        checkpoint(&text);
    }
});
