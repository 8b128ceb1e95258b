//! The list of a batch, and a list of networks in one of its fields.

#![no_main]

use nnprove_formats::{competition, listed};
use nnprove_fuzz::file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let rows = file("instances.csv", bytes).and_then(|file| competition::read_instances(&file));
    let rows = rows.unwrap_or_default();
    assert!(rows.is_sorted_by(|a, b| a.line < b.line));
    for instance in rows.into_iter().filter_map(|row| row.instance.ok()) {
        assert!(instance.timeout.is_none_or(|seconds| seconds >= 0.0));
        _ = listed::parse(&instance.network);
    }
});
