//! Runs other verifiers and reports what they claim.
//!
//! The caller picks a [`Tool`] from [`Tools`], writes the files that its [`Input`] names into a
//! private [`Folder`], and calls [`Tool::run`]. A plug-in is one file under `plugins/`: a command
//! line and a reader of the output. Translating problems and replaying witnesses are left to the
//! caller, so a [`Claim`] is only the tool's word.
//!
//! # Guarantees
//! - Doubt never becomes `unsat`. Verdicts are whole lines; a crash, an error line or two verdicts
//!   that differ are a [`Failure`]; a result file from an earlier run is never read.
//! - No shell is involved, and no configuration or program is taken from the working directory.
//! - On Unix a tool has its own process group, which is ended however the run ends. On Linux so
//!   are descendants that left the group, and the memory limit holds for all of them together.
//! - A tool's output is held in bounded memory and never written to disk.

mod claim;
mod config;
mod failure;
mod folder;
mod locate;
mod plugins;
mod process;
mod session;
mod tool;
mod verdict;
mod witness;

pub use claim::Claim;
pub use config::{ConfigError, Tools};
pub use failure::Failure;
pub use folder::Folder;
pub use plugins::Input;
pub use tool::{Job, Tool};
