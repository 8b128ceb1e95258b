//! A group's members and their descendants, as Linux lists them.
//!
//! The group alone is not enough: `timeout`, which competition scripts often use, starts a new one.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

pub(super) struct Family(Vec<Process>);

struct Process {
    id: u32,
    parent: u32,
    group: u32,
    resident_bytes: usize,
}

impl Family {
    pub fn of(group: u32) -> Self {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        let (mut members, mut others): (Vec<_>, Vec<_>) = entries
            .filter_map(|entry| Process::read(entry.file_name().to_str()?.parse().ok()?))
            .partition(|process| process.group == group);
        let mut next = 0;
        while let Some(id) = members.get(next).map(|member| member.id) {
            members.extend(others.extract_if(.., |other| other.parent == id || other.group == id));
            next += 1;
        }
        Self(members)
    }

    /// Resident sizes are cheap to read but count shared pages once per process, so an excess is
    /// confirmed with proportional sizes.
    pub fn holds_more_than(&self, bytes: usize) -> bool {
        let proportional = |p: &Process| p.proportional_bytes().unwrap_or(p.resident_bytes);
        self.0.iter().map(|process| process.resident_bytes).sum::<usize>() > bytes
            && self.0.iter().map(proportional).sum::<usize>() > bytes
    }

    pub fn kill(&self) {
        for id in self.0.iter().filter_map(|process| Pid::from_raw(process.id as i32)) {
            let _ = kill_process(id, Signal::KILL);
        }
    }
}

impl Process {
    fn read(id: u32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{id}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The name, in brackets, may hold anything. The state follows it.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        Some(Self {
            id,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            resident_bytes: fields.get(21)?.parse::<usize>().ok()? * rustix::param::page_size(),
        })
    }

    fn proportional_bytes(&self) -> Option<usize> {
        let sizes = fs::read_to_string(format!("/proc/{}/smaps_rollup", self.id)).ok()?;
        let line = sizes.lines().find_map(|line| line.strip_prefix("Pss:"))?;
        Some(line.split_whitespace().next()?.parse::<usize>().ok()? << 10)
    }
}
