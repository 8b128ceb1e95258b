//! The spellings of YAML, and texts that must not crash its reader.

use nnprove_formats::decision::{self, Property};
use nnprove_formats::{InputError, distribution};

use crate::{assert_refused, file, graph};

const PLAIN: &str = "# é\ninput_area:\n  - [0, 0.5]\n  - [0, 0.5]\nnever: [1]\n";

fn read(text: impl AsRef<[u8]>) -> Result<Property, InputError> {
    decision::read(&file(text), &graph())
}

#[test]
fn spellings_agree() {
    let utf16 = format!("\u{feff}{PLAIN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        PLAIN.replace('\n', "\r\n"),
        PLAIN.replace('\n', "\r"),
        format!("\u{feff}%YAML 1.2\n---\n{PLAIN}...\n"),
        "input_area:\n- &id001\n  - -0.\n  - 5e-1\n- *id001\nnever:\n- 1".to_owned(),
        "{\"never\":[1],\"input_area\":[[0,0.5],[0,0.5]]}".to_owned(),
        "{\n\t\"never\":\t[1],\n\t\"input_area\": [\n\t\t[0, 0.5],\n\t\t[0, 0.5]\n\t]\n}"
            .to_owned(),
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert!(file(&bytes).is_yaml());
        assert_eq!(read(&bytes), Ok(read(PLAIN).unwrap()), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn broken_documents_are_refused() {
    let level = |i: usize| format!("a{0}: &a{0} [{1}]\n", i + 1, format!("*a{i}, ").repeat(9));
    let bomb = format!("a0: &a0 [1]\n{}", (0..20).map(level).collect::<String>());
    let tower: String = (0..100).map(|i| format!("a{0}: &a{0} [*a{i}]\n", i + 1)).collect();
    for (text, expected) in [
        ("# nothing".to_owned(), "1:1: it is empty"),
        ("- 1".to_owned(), "a property must be a map"),
        (format!("{PLAIN}---\n{PLAIN}"), "6:1: a second YAML document"),
        (format!("{PLAIN}\0policy: argmin"), "6:1: this is not text"),
        (format!("{PLAIN}round: [1, 2"), "not valid YAML"),
        (format!("{PLAIN}round: !!python/tuple [1, 2]"), "the tag `python/tuple`"),
        (format!("{PLAIN}round: &a [*a]"), "6:12: an alias contains itself"),
        (format!("{PLAIN}round: *a"), "not valid YAML"),
        ("- ".repeat(100_000), "nested over 32 deep"),
        (format!("a0: &a0 1\n{tower}"), "nested over 32 deep"),
        (bomb, "the aliases expand"),
    ] {
        assert_refused(read(text), expected);
    }
    assert!(read("[".repeat(100_000)).is_err());
}

#[test]
fn mangled_texts_never_panic() {
    let law = "0: {normal: {mean: 0, std: 1}}\nX_1:\n  histogram: {edges: [0, 1], weights: [1]}";
    let (mut rng, marks) = (fastrand::Rng::with_seed(1), b"[]{}:,-?&*!|>'\"#%\\ \t\r\n0.e\xff");
    for round in 0..4000 {
        let mut bytes = [PLAIN, law][round % 2].as_bytes().to_vec();
        for _ in 0..rng.usize(1..5) {
            let at = rng.usize(..bytes.len());
            bytes.splice(at..at + rng.usize(..2), rng.choice(marks).copied());
        }
        let errors = [read(&bytes).err(), distribution::read(&file(&bytes), 2).err()];
        assert!(errors.iter().flatten().all(|error| error.place.is_some()), "{errors:?}");
    }
}
