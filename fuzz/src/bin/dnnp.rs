//! The program that the Python package makes of a DNNP property.

#![no_main]

use nnprove_formats::dnnp::{Program, compose};
use nnprove_fuzz::{CRUISE, evaluate, pose, source};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(program) = Program::parse(bytes) else { return };
    let networks = vec![source(&CRUISE); program.networks.len()];
    let Ok(composed) = compose(&program, &networks) else { return };
    composed.graph.iter().for_each(evaluate);
    pose(composed.graph.as_ref().unwrap_or(&CRUISE.graph), composed.formula);
});
