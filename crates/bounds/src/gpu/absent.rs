//! Stands for `driver.rs` in a build without the feature `gpu`. No context can exist.

use std::ops::Range;

use super::{Adapter, Dispatch};

pub(super) const MOST_DISPATCHES: usize = 1;

#[derive(Debug)]
pub(super) enum Context {}

pub(super) type Pipeline = ();
pub(super) type Buffer = ();
pub(super) type Bindings = ();
pub(super) type Pending = ();

pub(super) fn adapters() -> Vec<Adapter> {
    Vec::new()
}

impl Context {
    pub fn open(_: &dyn Fn(&Adapter) -> bool) -> Result<(Self, Adapter), String> {
        Err("this build of nnprove lacks the Cargo feature `gpu`".to_owned())
    }

    pub fn destroy(&self) {
        match *self {}
    }

    pub fn check(&self) -> Result<(), String> {
        match *self {}
    }

    pub fn compile(&self, _: &str) -> Result<Pipeline, String> {
        match *self {}
    }

    pub fn buffer(&self, _: usize) -> Result<Buffer, String> {
        match *self {}
    }

    pub fn write(&self, _: &Buffer, _: &[u32]) {
        match *self {}
    }

    pub fn bind(&self, _: [&Buffer; 6]) -> Bindings {
        match *self {}
    }

    pub fn submit(
        &self,
        _: (&Pipeline, &Bindings),
        _: (&[Dispatch], usize),
        _: &[(&Buffer, Range<usize>)],
    ) -> Result<Pending, String> {
        match *self {}
    }

    pub fn wait(&self, _: Pending) -> Result<Vec<u32>, String> {
        match *self {}
    }
}
