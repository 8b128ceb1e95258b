//! Keeps the list in `docs/operators.md` equal to the table.

use std::fs;

use super::{CLASSICAL, OPSETS, Operator, QONNX, Reads, STANDARD};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/operators.md");
const START: &str = "<!-- Generated from crates/formats/src/onnx/ops/table.rs. -->\n";
const END: &str = "<!-- End of the generated part. -->\n";

fn names<'a>(operators: impl Iterator<Item = &'a Operator>) -> String {
    operators.map(|operator| operator.name).collect::<Vec<_>>().join(", ")
}

fn section(title: &str, operators: &[Operator]) -> String {
    let mut text = format!("\n### {title}\n\n| Operator | Attributes |\n|---|---|\n");
    let (bare, others): (Vec<_>, Vec<_>) =
        operators.iter().partition(|operator| operator.attributes.is_empty());
    if !bare.is_empty() {
        text += &format!("| {} | None |\n", names(bare.into_iter()));
    }
    for Operator { name, attributes, .. } in others {
        text += &format!("| {name} | `{}` |\n", attributes.join("`, `"));
    }
    text
}

fn list() -> String {
    let all = super::super::all;
    let ([first, last], count) = (OPSETS, all().count());
    let on_integers = names(all().filter(|operator| operator.reads == Reads::Integers));
    [
        format!("\nThese {count} operators are read, in operator sets {first} to {last}.\n"),
        section("The standard domain", &STANDARD),
        section("ai.onnx.ml", CLASSICAL),
        section("QONNX", QONNX),
        format!("\nOnly these may read integers that depend on an input: {on_integers}.\n\n"),
    ]
    .concat()
}

#[test]
fn the_operator_page_is_current() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (before, rest) = page.split_once(START).expect("the page marks where the list starts");
    let (_, after) = rest.split_once(END).expect("the page marks where the list ends");
    let current = [before, START, &list(), END, after].concat();
    if std::env::var_os("NNPROVE_REGENERATE").is_some() {
        fs::write(PAGE, &current).unwrap();
    }
    assert!(
        fs::read_to_string(PAGE).unwrap() == current,
        "docs/operators.md is stale. To regenerate it, run\n    \
         NNPROVE_REGENERATE=1 cargo test --workspace --lib operator_page"
    );
}
