//! The body of a region file. It is sealed here, since no mutation would keep the checksum.

#![no_main]

use nnprove_guard::Guard;

fn sealed(body: &[u8]) -> Vec<u8> {
    let length = body.len() as u64 + 28;
    let mut bytes = [b"\x89NNPRG\r\n\x01\0\0\0", &length.to_le_bytes()[..], body].concat();
    let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.extend(bytes.iter().fold(0xcbf2_9ce4_8422_2325, step).to_le_bytes());
    bytes
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(guard) = Guard::from_bytes(bytes).or_else(|_| Guard::from_bytes(&sealed(bytes))) else {
        return;
    };
    let again = Guard::from_bytes(&guard.to_bytes()).expect("it was just written");
    guard.to_c("guard");
    for value in [-1.0, 0.0, 0.3, 1.0, f64::INFINITY] {
        let state: Vec<_> = (1..=guard.inputs().min(64)).map(|i| value / i as f64).collect();
        assert_eq!(guard.status(&state), again.status(&state));
        let action = guard.best_action(&state, &vec![value; guard.outputs().min(64)]);
        assert!(action.is_none_or(|action| action < guard.outputs()));
    }
});
