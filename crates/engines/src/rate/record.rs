//! Keeps the top of the search's tree, for a guard.

use nnprove_core::{AtomId, Interval, Problem, Rational, exact};
use nnprove_guard::{Node, Part, Tree};

use super::Question;
use super::piece::Piece;
use super::walls::Wall;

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

fn undecided(sides: &[Interval], axes: &[usize]) -> Part {
    Part {
        sides: sides.iter().map(|side| [side.lower, side.upper]).collect(),
        axes: axes.iter().map(|&input| input as u32).collect(),
        nodes: vec![Node::Leaf { safe: None, violating: None }],
    }
}

/// The comparisons about inputs alone that read one input. A search takes them at the exact value of
/// a fixed input, where a guard meets a float beside it.
#[derive(Default)]
struct Readers {
    /// In the order of their places.
    walls: Vec<Wall>,
    has_constraint: bool,
}

impl Readers {
    fn of_each_input(problem: &Problem) -> Vec<Self> {
        let (graph, atoms) = (problem.graph(), &problem.formula().atoms);
        let mut is_used = vec![false; atoms.len()];
        let mut mark = |id: AtomId| is_used[id.index()] = true;
        for case in problem.cases() {
            case.bounds.iter().copied().for_each(&mut mark);
            case.disjuncts.iter().for_each(|disjunct| disjunct.for_each_atom(&mut mark));
        }
        let mut all: Vec<_> = (0..graph.input_count()).map(|_| Self::default()).collect();
        for (atom, _) in atoms.iter().zip(is_used).filter(|pair| pair.1) {
            let inputs = || atom.terms.iter().map(|term| graph.input_position(term.0));
            if let Some(wall) = Wall::of(problem, atom) {
                all[wall.input].walls.push(wall);
            } else if inputs().all(|input| input.is_some()) {
                inputs().flatten().for_each(|input| all[input].has_constraint = true);
            }
        }
        for Self { walls, .. } in &mut all {
            walls.sort_by(|a, b| a.enclosure.lower.total_cmp(&b.enclosure.lower));
        }
        all
    }

    /// Whether one that fails at `value` may hold elsewhere on `side`, and so let in a violation.
    fn may_turn(&self, value: &Rational, side: Interval) -> bool {
        let first = self.walls.partition_point(|wall| wall.enclosure.lower < side.lower);
        let mut near =
            self.walls[first..].iter().take_while(|wall| wall.enclosure.lower <= side.upper);
        let admits = |wall: &Wall, end: f64| {
            exact::from_float(end).is_none_or(|exact| wall.admits(&exact, Interval::point(end)))
        };
        self.has_constraint
            || near.any(|wall| {
                !wall.admits(value, side) && (admits(wall, side.lower) || admits(wall, side.upper))
            })
    }
}

impl Recording {
    pub fn new(question: &Question) -> Self {
        let readers = Readers::of_each_input(question.problem);
        let parts = question.cells.iter().map(|cell| {
            let mut sides = question.searched_region(cell);
            // Just beyond an exact end, another box of the property may begin.
            for ((side, ends), readers) in sides.iter_mut().zip(&cell.ends).zip(&readers) {
                if side.lower < side.upper
                    && (ends[0] != ends[1] || readers.may_turn(&ends[0], *side))
                {
                    let [lower, upper] = ends.each_ref().map(Interval::enclosing);
                    *side = Interval::new(lower.upper, upper.lower);
                }
            }
            undecided(&sides, &cell.axes)
        });
        // Without a part, their states would count as outside the region.
        let unweighed = question.unweighed.regions.iter().map(|sides| undecided(sides, &[]));
        let graph = question.problem.graph();
        let (inputs, outputs) = (graph.input_count(), graph.elements(graph.outputs()).count());
        let tree = Tree {
            network: 0,
            property: 0,
            inputs,
            outputs,
            parts: parts.chain(unweighed).collect(),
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
