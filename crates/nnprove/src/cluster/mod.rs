//! Spreads work over the workers of a cluster.
//!
//! All decisions are made here, at the client. A [`Pool`] only moves bytes, and a worker keeps
//! nothing between tasks, so any task may be lost and done again.

#[cfg(feature = "cli")]
mod pipes;
mod pool;
mod rate;
mod rows;
mod session;
mod task;
#[cfg(test)]
mod tests;
mod verify;
mod worker;

#[cfg(feature = "cli")]
pub(crate) use self::pipes::Pipes;
pub use self::pool::{Event, Key, Pool};
pub(crate) use self::rate::Spread;
pub(crate) use self::rows::Rows;
pub(crate) use self::session::{Cluster, Session};
pub(crate) use self::verify::solve;
pub use self::worker::{Blob, work};
use crate::Error;

/// For what a cluster does not do.
pub(crate) fn refusal(what: &str) -> Error {
    Error::request(&format!("{what} cannot run on a cluster"), "leave out one or the other")
}
