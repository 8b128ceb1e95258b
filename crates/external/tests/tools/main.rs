//! The plug-ins, the runner and the configuration, against shell scripts that stand in for tools.
#![cfg(unix)]

mod answers;
mod config;
mod python;
mod runner;
mod stand_in;
