//! Centres and data sets: CSV, `.npy`, `.npz` and PNG, with or without gzip.

#![no_main]

use nnprove_formats::samples::{self, Expected};
use nnprove_fuzz::file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = file("data", bytes) else { return };
    samples::may_be_data_set(&file);
    for inputs in [1, 4, 12] {
        let Ok(samples) = samples::read(&file, Expected { inputs, classes: 3 }) else { continue };
        if let Some(labels) = &samples.labels {
            assert!(labels.len() == samples.count && labels.iter().all(|&label| label < 3));
        }
        for values in (0..samples.count).map_while(|sample| samples.values(sample).ok()) {
            assert_eq!(values.len(), samples.shape.iter().product::<usize>());
        }
    }
});
