//! Region files: intact, old and damaged.

use nnprove_guard::Status::{Outside, Safe, Undecided, Violating};
use nnprove_guard::{Guard, Node, Part, Rule, Tree};

/// Every later release must open this file, so it must never be replaced.
const VERSION_1: &[u8] = include_bytes!("version-1.regions");

fn sample() -> Guard {
    let nodes = vec![
        Node::Split { axis: 0, cut: 0.5, first: 1 },
        Node::Leaf { safe: Some(Vec::new()), violating: None },
        Node::Leaf { safe: Some(vec![0.9, -1.0, -0.1]), violating: Some(vec![-1.0, 1.0, 0.1]) },
    ];
    let sides = vec![[0.0, 2.0], [-1.0, 1.0], [0.0, 1.0]];
    Guard::new(&Tree {
        network: 0x0123_4567_89ab_cdef,
        property: 0xfedc_ba98_7654_3210,
        inputs: 3,
        outputs: 2,
        parts: vec![Part { sides: sides.clone(), axes: vec![2, 0], nodes }],
        rules: vec![Rule { sides, forbidden: vec![1], prefers_lowest: true }],
    })
}

#[test]
#[ignore = "makes the sample of a new format version"]
fn write_sample() {
    let bytes = sample().to_bytes();
    let path = format!("{}/tests/guard/version-{}.regions", env!("CARGO_MANIFEST_DIR"), bytes[8]);
    std::fs::write(path, bytes).unwrap();
}

#[test]
fn version_1_still_opens() {
    let guard = Guard::from_bytes(VERSION_1).unwrap();
    assert_eq!((guard.network(), guard.property()), (0x0123_4567_89ab_cdef, 0xfedc_ba98_7654_3210));
    assert_eq!((guard.inputs(), guard.outputs(), guard.leaves()), (3, 2, 2));
    let statuses = [0.5, 0.79, 0.85, 0.91, 1.1].map(|last| guard.status(&[1.0, 0.0, last]));
    assert_eq!(statuses, [Safe, Safe, Undecided, Violating, Outside]);
    assert_eq!(guard.best_action(&[1.0, 0.0, 0.5], &[1.0, 0.0]), Some(0));
    assert_eq!(guard.best_action(&[3.0, 0.0, 0.5], &[1.0, 0.0]), Some(1));
}

fn cause(bytes: &[u8]) -> String {
    Guard::from_bytes(bytes).unwrap_err().cause
}

#[test]
fn every_truncation_and_changed_byte_is_refused() {
    let bytes = sample().to_bytes();
    for index in 0..bytes.len() {
        assert!(cause(&bytes[..index]).contains("cut short"));
        for flip in 1..=u8::MAX {
            let mut changed = bytes.clone();
            changed[index] ^= flip;
            assert!(Guard::from_bytes(&changed).is_err(), "byte {index} ^ {flip}");
        }
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let changed = |index: usize| {
        let mut bytes = sample().to_bytes();
        bytes[index] += 1;
        cause(&bytes)
    };
    assert!(changed(8).contains("version 2"));
    assert!(changed(30).contains("checksum"));
    assert!(cause(&[VERSION_1, b"\n"].concat()).contains("damaged"));
    assert!(cause(b"(assert").contains("not a region file"));
}

#[test]
fn a_right_checksum_does_not_excuse_a_wrong_index() {
    let bytes = sample().to_bytes();
    let covered = bytes.len() - 8;
    let words = [0, 1, 2, 3, 4, 0x7f80_0000, 0x7ff0_0000, i32::MAX as u32, u32::MAX - 1, u32::MAX];
    let mut accepted = 0;
    for (offset, word) in (8..covered).step_by(4).flat_map(|at| words.map(|word| (at, word))) {
        let mut changed = bytes[..covered].to_vec();
        changed[offset..offset + 4].copy_from_slice(&word.to_le_bytes());
        let step = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        changed.extend(changed.iter().fold(0xcbf2_9ce4_8422_2325, step).to_le_bytes());
        let Ok(guard) = Guard::from_bytes(&changed) else { continue };
        for last in [0.0, 0.6, 1.0] {
            guard.status(&[1.0, 0.0, last]);
            guard.best_action(&[1.0, 0.0, last], &[0.0, 1.0]);
        }
        guard.to_c("guard");
        assert_eq!(guard.to_bytes(), changed);
        accepted += 1;
    }
    assert!(accepted > 100, "the checksum differs from the documented one");
}
