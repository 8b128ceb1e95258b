//! Tests of the guard through its public API.

mod actions;
mod c_source;
mod files;
mod oracle;
mod random;
mod shapes;
mod soundness;
