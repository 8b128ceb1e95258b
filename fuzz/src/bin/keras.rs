//! Keras models in HDF5.

#![no_main]

use nnprove_formats::keras;
use nnprove_fuzz::{evaluate, file};

// The reader catches the HDF5 library's panics, and the fuzzer's own hook would abort before that.
libfuzzer_sys::fuzz_target!(init: drop(std::panic::take_hook()), |bytes: &[u8]| {
    let Ok(file) = file("net.h5", bytes) else { return };
    if let Ok(graph) = keras::read(&file, false).or_else(|_| keras::read(&file, true)) {
        evaluate(&graph);
    }
});
