//! VNN-LIB 2.0.

#![no_main]

use nnprove_formats::vnnlib::Asserts;
use nnprove_formats::vnnlib::v2::{Query, Reading};
use nnprove_fuzz::{CRUISE, evaluate, file, pose, source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = file("q.vnnlib", bytes) else { return };
    let Ok(query) = Query::parse(&file) else { return };
    _ = query.outline();
    let models = [(None, source(&CRUISE)), (Some("small"), source(&CRUISE))];
    let asserts = [Asserts::Unsafe, Asserts::Safe][bytes.len() % 2];
    for rounds in [false, query.is_typed()] {
        let with = |count| query.pose(&models[..count], Reading { asserts, rounds });
        let Ok(posed) = with(1).or_else(|_| with(2)) else { continue };
        posed.graph.iter().for_each(evaluate);
        pose(posed.graph.as_ref().unwrap_or(&CRUISE.graph), posed.formula);
    }
});
