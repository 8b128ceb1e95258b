//! Tests of the real binary, the competition scripts and the library, as a user meets them.
#![cfg(unix)]

mod accuracy;
mod arithmetic;
mod bad_input;
mod batch;
mod binary;
mod bound;
mod centers;
mod certificate;
mod checkpoint;
mod classifiers;
mod competition;
mod conformance;
mod convert;
mod eran;
mod faults;
mod fixtures;
mod gpu;
mod grid;
mod harness;
mod inspect;
mod library;
mod limits;
mod outside;
mod plain;
mod quantized;
mod radius;
mod rate;
mod reach;
mod resume;
mod robustness;
mod saved;
mod sizes;
mod units;
mod verify;
mod vnnlib2;
