//! The manual is true: its commands run and print what it shows, and its links lead somewhere.
//!
//! `docs/extending.md` has the conventions. `python/tests/test_manual.py` runs what needs Python.
#![cfg(unix)]

mod commands;
mod help;
mod links;
mod pages;
mod shell;
