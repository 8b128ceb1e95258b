//! Reads what the Python package makes of a DNNP property: a list of tensors, and a formula over them.
//!
//! The Python side runs the file, broadcasts and indexes. This side keeps the arithmetic exact: a
//! tensor is linear forms where it is compared, and graph nodes where a network reads it.

mod compose;
mod pieces;
mod program;

use nnprove_core::{Conjunction, Formula, Graph};

use self::compose::Composer;
pub use self::compose::evaluate;
pub use self::program::Program;
use crate::{File, Source};

/// A property with its networks in one graph.
#[derive(Debug)]
pub struct Composed {
    /// `None` if the formula is about the only network's own graph.
    pub graph: Option<Graph>,
    /// What a witness must meet.
    pub formula: Formula,
    /// The part of it that gives the region.
    pub premise: Conjunction,
}

/// Whether the file is a program. Only its name can say so, since reading it means running it.
pub fn is_named(file: &File) -> bool {
    let ending = file.path().extension();
    ending.is_some_and(|own| own.eq_ignore_ascii_case("py") || own.eq_ignore_ascii_case("dnnp"))
}

/// Whether a file of another name seems meant as one.
pub fn resembles(file: &File) -> bool {
    let head = file.head_of(1 << 16);
    let opens = |line: &str| line.starts_with("from dnnv") || line.starts_with("Forall(");
    head.lines().any(opens)
}

/// `networks` are those that the program names, in its order.
pub fn compose(program: &Program, networks: &[Source]) -> Result<Composed, String> {
    let mut composer = Composer::new(program, networks)?;
    let premise = composer.condition(&program.premise)?;
    let mut root = composer.condition(&program.condition)?;
    root.and(premise.clone());
    Ok(composer.finish(root, premise))
}
