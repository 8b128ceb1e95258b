//! VNN-LIB 1, and the expression of `bound`.

#![no_main]

use nnprove_formats::vnnlib::{self, Asserts};
use nnprove_fuzz::{CRUISE, file, pose};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (Ok(file), graph) = (file("p.vnnlib", bytes), &CRUISE.graph) else { return };
    _ = vnnlib::read_expression(&file.text(), graph);
    let Ok(formula) = vnnlib::read(&file, graph, Asserts::Unsafe) else { return };
    pose(graph, formula);
    pose(graph, vnnlib::read_region(&file, graph).expect("the whole was read").0);
    _ = vnnlib::read(&file, graph, Asserts::Safe).map(|formula| pose(graph, formula));
});
