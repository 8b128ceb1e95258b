//! Tests of the real binary, the competition scripts and the library, as a user meets them.
#![cfg(unix)]

mod bad_input;
mod batch;
mod competition;
mod fixtures;
mod harness;
mod inspect;
mod library;
mod limits;
mod resume;
mod verify;
