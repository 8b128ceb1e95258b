//! Turns an exact part into a compact one. Nothing here recurses, because trees can be deep.

use crate::lookup::{BLOCK_LEVELS, Lookup, Packed, Step};
use crate::planes::Planes;
use crate::{Node, Part};

/// The compact form, or `None` if the part is no box of `inputs` sides or is empty.
pub(crate) fn part(part: &Part, inputs: usize) -> Option<Lookup> {
    let is_side = |&[low, high]: &[f64; 2]| low <= high && low <= f64::MAX && high >= f64::MIN;
    if part.sides.len() != inputs
        || !part.sides.iter().all(is_side)
        || part.axes.iter().any(|&input| input as usize >= inputs)
    {
        return None;
    }
    // An infinity is no real number, so no proof speaks of it.
    let sides: Vec<_> =
        part.sides.iter().map(|side| side.map(|end| end.clamp(f64::MIN, f64::MAX))).collect();
    let (mut nodes, planes) = narrow(part, &sides);
    merge(&mut nodes);
    Some(Lookup { sides, axes: part.axes.clone(), nodes: lay_out(&nodes), planes })
}

enum Task {
    Visit(usize),
    SetSide(usize, [f64; 2]),
}

/// Stores each leaf's planes for that leaf's own box. The nodes keep their indices.
fn narrow(part: &Part, sides: &[[f64; 2]]) -> (Vec<Packed>, Planes) {
    let mut sides: Vec<_> = part.axes.iter().map(|&input| sides[input as usize]).collect();
    let mut nodes = vec![Step::UNDECIDED.pack(); part.nodes.len().max(1)];
    let mut planes = Planes::default();
    // A node with two parents would be read in a box that its planes were not stored for.
    let mut has_parent = vec![false; part.nodes.len()];
    let mut tasks = vec![Task::Visit(0)];
    while let Some(task) = tasks.pop() {
        match task {
            Task::SetSide(axis, side) => sides[axis] = side,
            Task::Visit(index) => match part.nodes.get(index) {
                Some(Node::Leaf { safe, violating }) => {
                    let step = leaf(safe.as_deref(), violating.as_deref(), &sides, &mut planes);
                    nodes[index] = step.pack();
                }
                Some(&Node::Split { axis, cut, first }) => {
                    let (axis, first) = (axis as usize, first as usize);
                    let is_free = matches!(has_parent.get(first..), Some([false, false, ..]));
                    if !(is_free && first > index && axis < sides.len() && cut.is_finite()) {
                        continue;
                    }
                    has_parent[first..first + 2].fill(true);
                    nodes[index] =
                        Step::Split { input: part.axes[axis] as usize, cut, first }.pack();
                    let [low, high] = sides[axis];
                    tasks.extend([
                        Task::SetSide(axis, [low, high]),
                        Task::Visit(first + 1),
                        Task::SetSide(axis, [low.max(cut), high]),
                        Task::Visit(first),
                        Task::SetSide(axis, [low, high.min(cut)]),
                    ]);
                }
                None => {}
            },
        }
    }
    (nodes, planes)
}

fn leaf(
    safe: Option<&[f64]>,
    violating: Option<&[f64]>,
    sides: &[[f64; 2]],
    planes: &mut Planes,
) -> Step {
    let before = planes.constants.len();
    let safe = safe.and_then(|list| planes.push_list(list, sides));
    let violating =
        violating.filter(|_| safe != Some(0)).and_then(|list| planes.push_list(list, sides));
    // Leaves without planes all point at the same place, so that equal ones compare equal.
    let first = if planes.constants.len() == before { 0 } else { before };
    Step::Leaf { first, safe, violating }
}

/// Replaces a split by its leaves if they are equal. Children come later, so one pass is enough.
fn merge(nodes: &mut [Packed]) {
    for index in (0..nodes.len()).rev() {
        if let Step::Split { first, .. } = nodes[index].unpack()
            && nodes[first] == nodes[first + 1]
        {
            // Two splits differ in their children, and two leaves with planes in those.
            nodes[index] = nodes[first];
        }
    }
}

/// The reachable nodes, breadth first within a block and depth first among the blocks.
fn lay_out(nodes: &[Packed]) -> Vec<Packed> {
    let mut placed = vec![nodes[0]];
    let mut block_roots = vec![0];
    while let Some(root) = block_roots.pop() {
        let mut level = root..root + 1;
        for _ in 0..BLOCK_LEVELS {
            let start = placed.len();
            for index in level {
                if let Step::Split { input, cut, first } = placed[index].unpack() {
                    placed[index] = Step::Split { input, cut, first: placed.len() }.pack();
                    placed.extend_from_slice(&nodes[first..first + 2]);
                }
            }
            level = start..placed.len();
        }
        block_roots.extend(level.rev());
    }
    placed
}
