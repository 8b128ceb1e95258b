//! Tells at run time whether a state lies where a property was proved.
//!
//! A search describes its findings as a [`Tree`], which is read over the reals. A [`Guard`] is its
//! compact form for floating point: it may know slightly less than the tree, but never more. It
//! can be saved as a region file, or written out as C.
//!
//! This crate is internal. Programs use the `nnprove` crate, whose API is stable.

mod c_source;
mod compile;
mod envelope;
mod file;
mod guard;
mod lookup;
mod planes;
mod rules;
mod tree;

pub use envelope::Damage;
pub use guard::{Guard, Status};
pub use tree::{Node, Part, Rule, Tree};
