//! `nnprove._native`: a thin layer under the Python package.
//!
//! Results cross as the JSON of the command line, and arrays as flat lists. The package gives both
//! their types and shapes. Every call that can take long goes through [`run::Run`].

mod binary;
mod cluster;
mod drawing;
mod problem;
mod questions;
mod run;
mod sets;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::binary::{Diagram, Failures, Region, check_binary, compile, count, verify_binary};
    #[pymodule_export]
    use crate::cluster::{Blob, work};
    #[pymodule_export]
    use crate::drawing::Drawing;
    #[pymodule_export]
    use crate::problem::{Network, Problem, Samples};
    #[pymodule_export]
    use crate::questions::{accuracy, batch, check, instances, radius, rate, reach, verify};
    #[pymodule_export]
    use crate::sets::{Guard, Star};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the command line, and returns its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| nnprove::cli::run(words))
    }
}
