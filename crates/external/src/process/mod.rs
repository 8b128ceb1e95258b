//! Runs one command within a budget, and leaves nothing of it behind.

#[cfg(target_os = "linux")]
mod family;
mod group;
mod pipes;

use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nnprove_core::{Budget, Stop};

use group::Group;
use pipes::Pipes;
pub(crate) use pipes::{OUTPUT_LIMIT, Output};

const POLL: Duration = Duration::from_millis(5);
/// Weighing the group reads all of `/proc`, so it is done less often.
const MEMORY_POLL: Duration = Duration::from_millis(100);

pub(crate) enum Ending {
    Exited(ExitStatus),
    Stopped(Stop),
    /// It printed more than we keep. Dropping lines instead could hide a second verdict.
    Flooded,
}

pub(crate) fn run(mut command: Command, budget: &Budget) -> io::Result<(Ending, Output)> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut group = Group::spawn(command)?;
    let mut pipes = Pipes::open(group.leader())?;
    let mut weighed = Instant::now();
    while !group.has_exited()? && !pipes.is_flooded() {
        let mut allowed = budget.check();
        if budget.memory < usize::MAX && weighed.elapsed() >= MEMORY_POLL {
            if group.holds_more_than(budget.memory) {
                allowed = allowed.and(Err(Stop::Memory));
            }
            weighed = Instant::now();
        }
        if let Err(stop) = allowed {
            return Ok((Ending::Stopped(stop), Output::default()));
        }
        pipes.read_for(POLL);
    }
    let status = group.end()?;
    pipes.drain();
    let ending = if pipes.is_flooded() { Ending::Flooded } else { Ending::Exited(status) };
    Ok((ending, pipes.into_output()))
}
