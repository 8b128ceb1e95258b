//! A process and all that it starts, ended together.

use std::io;
use std::process::{Child, Command, ExitStatus};

#[cfg(unix)]
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

/// Dropping it ends the group. Outside Unix the group is only the process itself.
pub(super) struct Group {
    leader: Child,
    /// Once the leader is reaped its number may go to a stranger, who must get no signal.
    reaped: bool,
}

impl Group {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Self { leader: command.spawn()?, reaped: false })
    }

    pub fn leader(&mut self) -> &mut Child {
        &mut self.leader
    }

    /// Whether the leader is done. It stays unreaped, which keeps the group's number ours.
    pub fn has_exited(&mut self) -> io::Result<bool> {
        #[cfg(unix)]
        {
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
            Ok(waitid(WaitId::Pid(Pid::from_child(&self.leader)), options)?.is_some())
        }
        #[cfg(not(unix))]
        Ok(self.leader.try_wait()?.is_some())
    }

    /// Always false outside Linux.
    pub fn holds_more_than(&self, bytes: usize) -> bool {
        cfg_select! {
            target_os = "linux" => {
                super::family::Family::of(self.leader.id()).holds_more_than(bytes)
            }
            _ => {
                let _ = bytes;
                false
            }
        }
    }

    /// Kills whatever still runs, and returns how the leader ended.
    pub fn end(&mut self) -> io::Result<ExitStatus> {
        if !std::mem::replace(&mut self.reaped, true) {
            // Errors here only say that the processes are gone already.
            #[cfg(target_os = "linux")]
            super::family::Family::of(self.leader.id()).kill();
            #[cfg(unix)]
            let _ = kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
            let _ = self.leader.kill();
        }
        self.leader.wait()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = self.end();
    }
}
