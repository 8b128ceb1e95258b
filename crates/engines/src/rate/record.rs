//! Keeps the top of the search's tree, for a guard.

use nnprove_core::Interval;
use nnprove_guard::{Node, Part, Tree};

use super::Question;
use super::piece::Piece;

/// The tree stops growing at this many numbers in its leaves, or this many nodes.
const MOST_NUMBERS: usize = 1 << 23;
const MOST_NODES: usize = 1 << 19;

pub(super) struct Recording {
    tree: Tree,
    numbers: usize,
    nodes: usize,
    /// The interval when the tree last grew.
    rate: Interval,
}

fn numbers(node: &Node) -> usize {
    match node {
        Node::Leaf { safe, violating } => safe.iter().chain(violating).map(Vec::len).sum(),
        Node::Split { .. } => 0,
    }
}

impl Recording {
    pub fn new(question: &Question) -> Self {
        let parts = question.cells.iter().map(|cell| {
            let mut sides = question.searched_region(cell);
            // Just beyond an exact end, another box of the property may begin.
            for &input in &cell.axes {
                let [lower, upper] = cell.ends[input].each_ref().map(Interval::enclosing);
                sides[input] = Interval::new(lower.upper, upper.lower);
            }
            Part {
                sides: sides.iter().map(|side| [side.lower, side.upper]).collect(),
                axes: cell.axes.iter().map(|&input| input as u32).collect(),
                nodes: vec![Node::Leaf { safe: None, violating: None }],
            }
        });
        let graph = question.problem.graph();
        let (inputs, outputs) = (graph.input_count(), graph.elements(graph.outputs()).count());
        let tree = Tree {
            network: 0,
            property: 0,
            inputs,
            outputs,
            parts: parts.collect(),
            rules: Vec::new(),
        };
        Self { tree, numbers: 0, nodes: 0, rate: Interval::new(0.0, 1.0) }
    }

    pub fn has_room(&self) -> bool {
        self.numbers < MOST_NUMBERS && self.nodes < MOST_NODES
    }

    /// Replaces the leaf of `parent` by those of its children, and tells them their nodes.
    pub fn add(&mut self, parent: &Piece, children: &mut [Piece], rate: Interval) {
        let nodes = &mut self.tree.parts[parent.cell as usize].nodes;
        self.numbers -= numbers(&nodes[parent.node as usize]);
        if let [left, right] = children {
            let first = nodes.len() as u32;
            nodes[parent.node as usize] = Node::Split { axis: parent.axis, cut: parent.cut, first };
            nodes.resize(nodes.len() + 2, Node::Leaf { safe: None, violating: None });
            (left.node, right.node) = (first, first + 1);
            self.nodes += 2;
        }
        for child in children {
            let [safe, violating] = std::mem::take(&mut child.planes);
            nodes[child.node as usize] = Node::Leaf { safe, violating };
            self.numbers += numbers(&nodes[child.node as usize]);
        }
        self.rate = rate;
    }

    pub fn finish(self) -> (Tree, Option<Interval>) {
        let outgrown = (!self.has_room()).then_some(self.rate);
        (self.tree, outgrown)
    }
}
