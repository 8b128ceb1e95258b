//! Clauses in DIMACS.

#![no_main]

use nnprove_formats::dimacs;
use nnprove_fuzz::file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let read = |bytes| file("region.cnf", bytes).and_then(|file| dimacs::read(&file, 4));
    let Ok(clauses) = read(bytes) else { return };
    let most = clauses.iter().flatten().map(|literal| literal.abs()).fold(4, i32::max);
    let mut text = format!("p cnf {most} {}\n", clauses.len());
    for clause in &clauses {
        text.extend(clause.iter().chain([&0]).map(|literal| format!("{literal}\n")));
    }
    assert_eq!(read(text.as_bytes()), Ok(clauses));
});
