//! Trees of particular shapes: deep, overlapping, unbounded, redundant and malformed.

use nnprove_guard::Status::{Outside, Safe, Undecided, Violating};
use nnprove_guard::{Guard, Node, Part, Tree};

const SAFE: Node = Node::Leaf { safe: Some(Vec::new()), violating: None };
const VIOLATING: Node = Node::Leaf { safe: None, violating: Some(Vec::new()) };
const OPEN: Node = Node::Leaf { safe: None, violating: None };

fn split(cut: f64, first: u32) -> Node {
    Node::Split { axis: 0, cut, first }
}

fn safe_where(planes: &[f64]) -> Node {
    Node::Leaf { safe: Some(planes.to_vec()), violating: None }
}

fn part(side: [f64; 2], nodes: &[Node]) -> Part {
    Part { sides: vec![side], axes: vec![0], nodes: nodes.to_vec() }
}

/// The guard of one input, after checking that a file can hold it.
fn guard(parts: &[Part]) -> Guard {
    let parts = parts.to_vec();
    let tree = Tree { network: 0, property: 0, inputs: 1, outputs: 0, parts, rules: Vec::new() };
    let guard = Guard::new(&tree);
    assert_eq!(Guard::from_bytes(&guard.to_bytes()).as_ref(), Ok(&guard));
    guard
}

#[test]
fn a_later_part_decides_what_an_earlier_one_leaves_open() {
    let guard = guard(&[part([0.0, 2.0], &[OPEN]), part([1.0, 3.0], &[VIOLATING])]);
    let statuses = [0.0, 1.0, 3.0, 3.5].map(|value| guard.status(&[value]));
    assert_eq!(statuses, [Undecided, Violating, Violating, Outside]);
}

#[test]
fn only_real_states_of_the_right_length_are_safe() {
    let guard = guard(&[part([f64::NEG_INFINITY, f64::INFINITY], &[SAFE])]);
    assert_eq!(guard.status(&[f64::MAX]), Safe);
    assert_eq!(guard.status(&[f64::INFINITY]), Outside);
    for state in [&[f64::NAN][..], &[], &[0.0, 0.0]] {
        assert_eq!(guard.status(state), Undecided);
    }
}

#[test]
fn equal_whole_leaves_merge() {
    let leaves = |last: Node, other: Node| {
        let nodes = [split(1.0, 1), other.clone(), split(2.0, 3), other, last];
        guard(&[part([0.0, 3.0], &nodes)]).leaves()
    };
    for leaf in [SAFE, VIOLATING, OPEN] {
        assert_eq!(leaves(leaf.clone(), leaf), 1);
    }
    assert_eq!(leaves(VIOLATING, SAFE), 3);
    assert_eq!(leaves(safe_where(&[-2.5, 1.0]), safe_where(&[-2.5, 1.0])), 3);
}

#[test]
fn a_deep_tree_needs_no_stack() {
    let level = |n: u32| [split(n.into(), 2 * n + 1), [SAFE, VIOLATING][n as usize % 2].clone()];
    let nodes: Vec<_> = (0..100_000).flat_map(level).chain([OPEN]).collect();
    let guard = guard(&[part([0.0, 1e6], &nodes)]);
    let statuses = [99_998.0, 99_998.5, 1e6].map(|value| guard.status(&[value]));
    assert_eq!(statuses, [Safe, Violating, Undecided]);
}

#[test]
fn what_is_malformed_proves_nothing() {
    let malformed: [&[Node]; 9] = [
        &[],
        &[split(0.5, 0), SAFE],
        &[split(0.5, 1), SAFE],
        &[split(0.5, u32::MAX)],
        &[split(f64::NAN, 1), SAFE, SAFE],
        &[Node::Split { axis: 1, cut: 0.5, first: 1 }, SAFE, SAFE],
        &[safe_where(&[1.0, 0.0, 1.0])],
        &[safe_where(&[1.0, 0.0, f64::INFINITY, 0.0])],
        &[safe_where(&[1.0, f64::NAN])],
    ];
    for nodes in malformed {
        assert_eq!(guard(&[part([0.0, 1.0], nodes)]).status(&[0.25]), Undecided, "{nodes:?}");
    }
    let shared = [split(0.5, 1), split(0.25, 3), split(0.75, 3), SAFE, SAFE];
    assert_eq!(guard(&[part([0.0, 1.0], &shared)]).status(&[0.6]), Undecided);
    let whole = part([0.0, 1.0], &[SAFE]);
    let no_boxes = [
        part([f64::NAN, 1.0], &[SAFE]),
        Part { sides: Vec::new(), ..whole.clone() },
        Part { axes: vec![1], ..whole },
    ];
    assert_eq!(guard(&no_boxes).status(&[0.25]), Outside);
}
