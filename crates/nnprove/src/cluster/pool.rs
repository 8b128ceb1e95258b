//! All that is needed of a cluster.

use std::fmt::Debug;
use std::time::Duration;

/// Names a blob or a task. None is used twice in one pool.
pub type Key = u64;

/// Workers that run [`super::work`]. An error is a whole message, and ends the run.
pub trait Pool: Debug + Send + Sync {
    /// Keeps a blob for tasks, however many workers are lost.
    fn share(&self, key: Key, blob: &[u8]) -> Result<(), String>;

    /// Has a task run on the blobs that it needs, in this order.
    fn submit(&self, key: Key, task: &[u8], needs: &[Key]) -> Result<(), String>;

    /// Forgets a blob, or cancels a task.
    fn release(&self, key: Key) -> Result<(), String>;

    /// The next event, if one comes in time.
    fn wait(&self, limit: Duration) -> Result<Option<Event>, String>;
}

/// News from a pool.
#[derive(Debug)]
pub enum Event {
    /// This many tasks can run at once. It comes first, and after every change.
    Slots(usize),
    /// A task returned these bytes.
    Done(Key, Vec<u8>),
    /// A task was lost or broke down, for this reason.
    Failed(Key, String),
}

impl Event {
    /// From the form that `python/nnprove/_cluster.py` gives it. Any other kind is a refusal.
    pub fn decode(kind: u8, number: u64, bytes: Vec<u8>) -> Result<Self, String> {
        let text = || String::from_utf8_lossy(&bytes).into_owned();
        match kind {
            0 => Ok(Self::Slots(number as usize)),
            1 => Ok(Self::Done(number, bytes)),
            2 => Ok(Self::Failed(number, text())),
            _ => Err(text()),
        }
    }
}
