//! Reduced ordered decision diagrams with any number of terminals, as plain data.

use rustc_hash::FxHashMap;

/// A decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// Its input's position in the order.
    pub level: u32,
    /// Where a false and a true input lead. Both are terminals, or earlier nodes on later levels.
    pub children: [u32; 2],
}

/// A function from binary inputs to a terminal. Terminals are the first numbers, and nodes follow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obdd {
    /// The input that each level reads. It has every input once.
    pub order: Vec<u32>,
    /// The number of terminals.
    pub terminals: u32,
    /// Children first.
    pub nodes: Vec<Node>,
    /// Where evaluation starts.
    pub root: u32,
}

impl Obdd {
    /// The decision with this number, unless it is a terminal.
    #[inline]
    pub fn node(&self, id: u32) -> Option<Node> {
        id.checked_sub(self.terminals).map(|index| self.nodes[index as usize])
    }

    /// Where `id` leads when the input of `level` has a value. It must not be on an earlier level.
    #[inline]
    pub fn step(&self, id: u32, level: usize, value: bool) -> u32 {
        self.node(id)
            .filter(|node| node.level as usize == level)
            .map_or(id, |node| node.children[usize::from(value)])
    }

    /// Graphviz text. A dashed edge is the input's lower value.
    pub fn to_dot(&self) -> String {
        let is_used =
            |id: &u32| *id == self.root || self.nodes.iter().any(|node| node.children.contains(id));
        let terminals = (0..self.terminals)
            .filter(is_used)
            .map(|id| format!("  n{id} [shape=box, label=\"class {id}\"];\n"));
        let nodes = self.nodes.iter().zip(self.terminals..).map(|(Node { level, children: [low, high] }, id)| {
            format!("  n{id} [label=\"X_{}\"];\n  n{id} -> n{low} [style=dashed];\n  n{id} -> n{high};\n", self.order[*level as usize])
        });
        format!("digraph diagram {{\n{}}}\n", terminals.chain(nodes).collect::<String>())
    }

    /// Whether it is as its fields promise, so that no use of it can fail.
    pub fn is_valid(&self) -> bool {
        let mut inputs = self.order.clone();
        inputs.sort_unstable();
        let is_sound = |(node, id): (&Node, u64)| {
            let is_later = |&child: &u32| {
                u64::from(child) < id
                    && self.node(child).is_none_or(|child| child.level > node.level)
            };
            (node.level as usize) < inputs.len() && node.children.iter().all(is_later)
        };
        (self.root as usize) < self.terminals as usize + self.nodes.len()
            && self.nodes.iter().zip(self.terminals.into()..).all(is_sound)
            && inputs.iter().copied().eq(0..inputs.len() as u32)
    }

    /// The terminal of an input.
    pub fn evaluate(&self, input: &[bool]) -> u32 {
        let mut id = self.root;
        while let Some(Node { level, children }) = self.node(id) {
            id = children[usize::from(input[self.order[level as usize] as usize])];
        }
        id
    }
}

/// Builds a diagram from the bottom up, with no node twice and none that decides nothing.
pub struct Reducer {
    diagram: Obdd,
    known: FxHashMap<Node, u32>,
}

impl Reducer {
    /// Starts with the terminals alone.
    pub fn new(order: Vec<u32>, terminals: u32) -> Self {
        Self {
            diagram: Obdd { order, terminals, nodes: Vec::new(), root: 0 },
            known: FxHashMap::default(),
        }
    }

    /// The number of a decision.
    pub fn node(&mut self, level: usize, children: [u32; 2]) -> u32 {
        if children[0] == children[1] {
            return children[0];
        }
        let (node, diagram) = (Node { level: level as u32, children }, &mut self.diagram);
        *self.known.entry(node).or_insert_with(|| {
            diagram.nodes.push(node);
            diagram.terminals + diagram.nodes.len() as u32 - 1
        })
    }

    /// The diagram of `root`, without the nodes that it does not reach.
    pub fn finish(self, root: u32) -> Obdd {
        let Obdd { order, terminals, nodes, .. } = self.diagram;
        let first = terminals as usize;
        let mut is_reached = vec![false; first + nodes.len()];
        is_reached[root as usize] = true;
        for (index, node) in nodes.iter().enumerate().rev() {
            if is_reached[first + index] {
                node.children.iter().for_each(|&child| is_reached[child as usize] = true);
            }
        }
        let (mut names, mut kept): (Vec<u32>, _) = ((0..terminals).collect(), Vec::new());
        for (node, &is_reached) in nodes.iter().zip(&is_reached[first..]) {
            names.push(terminals + kept.len() as u32);
            kept.extend(is_reached.then(|| Node {
                children: node.children.map(|child| names[child as usize]),
                ..*node
            }));
        }
        Obdd { order, terminals, nodes: kept, root: names[root as usize] }
    }
}
