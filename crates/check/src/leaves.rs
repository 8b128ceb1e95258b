//! The open leaves of a tree, by name, within a limit on memory.

use std::collections::HashMap;
use std::sync::Arc;

use crate::{Checked, TreeNode, require};

/// The cause of a rejection that says nothing about the proof.
pub const OUT_OF_MEMORY: &str = "its open leaves need more memory than is allowed";

pub(crate) struct Leaves<T> {
    named: HashMap<TreeNode, (T, usize)>,
    bytes_left: usize,
}

impl<T> Leaves<T> {
    /// What a leaf shares is counted when it is inserted, and may be its own later. Half of `memory`
    /// is spared for that.
    pub fn new(memory: usize) -> Self {
        Self { named: HashMap::new(), bytes_left: memory / 2 }
    }

    pub fn is_empty(&self) -> bool {
        self.named.is_empty()
    }

    /// Counts bytes that are never freed.
    pub fn charge(&mut self, bytes: usize) -> Checked {
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or(OUT_OF_MEMORY)?;
        Ok(())
    }

    pub fn insert(&mut self, node: TreeNode, leaf: T, bytes: usize) -> Checked {
        self.charge(bytes)?;
        require(self.named.insert(node, (leaf, bytes)).is_none(), "the node's name is taken")
    }

    pub fn remove(&mut self, node: TreeNode) -> Checked<T> {
        let (leaf, bytes) =
            self.named.remove(&node).ok_or("the node is not an open leaf of the tree")?;
        self.bytes_left += bytes;
        Ok(leaf)
    }
}

/// One holder's part of the `bytes` that something takes.
pub(crate) fn part_of<T>(shared: &Arc<T>, bytes: usize) -> usize {
    32 + bytes / Arc::strong_count(shared)
}
