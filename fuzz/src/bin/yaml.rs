//! YAML properties and distributions.

#![no_main]

use nnprove_formats::{decision, distribution};
use nnprove_fuzz::{POLICY, file, pose};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(file) = file("p.yml", bytes) else { return };
    _ = (file.kind(), decision::describe(&file));
    _ = decision::read(&file, &POLICY.graph).map(|own| pose(&POLICY.graph, own.formula));
    if let Ok(laws) = distribution::read(&file, 6) {
        assert_eq!(laws.len(), 6);
    }
});
