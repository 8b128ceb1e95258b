//! What a tool is given, and that nothing of it outlives the run.

use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nnprove_core::{Budget, Stop};
use nnprove_external::{Claim, Folder};

use crate::stand_in::{ALL, StandIn};

const GRANDCHILD: &str = "sleep 600 & echo $! > new; mv new grandchild";

/// Gives up only so that a broken build fails and does not hang.
fn wait_for(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "waited in vain");
        thread::sleep(Duration::from_millis(5));
    }
}

fn has_grandchild(tool: &StandIn) -> bool {
    tool.folder.path().join("grandchild").exists()
}

fn expect_grandchild_gone(tool: &StandIn) {
    let id = tool.read("grandchild");
    let pid = rustix::process::Pid::from_raw(id.parse().unwrap()).unwrap();
    // A container may have nobody to reap it.
    let is_zombie =
        || fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| stat.contains(") Z"));
    wait_for(|| rustix::process::test_kill_process(pid).is_err() || is_zombie());
}

fn cancel_once_started(tool: &StandIn) {
    let budget = Budget::default();
    thread::scope(|scope| {
        let run = scope.spawn(|| tool.run_within(&budget));
        wait_for(|| has_grandchild(tool) || run.is_finished());
        budget.cancel.store(true, Relaxed);
        assert_eq!(run.join().unwrap().unwrap(), Claim::Stopped(Stop::Cancelled));
    });
    expect_grandchild_gone(tool);
}

#[test]
fn the_deadline_ends_every_tool_and_its_grandchild() {
    for name in ALL {
        let tool = StandIn::new(name, &format!("trap '' TERM INT; echo unsat; {GRANDCHILD}; wait"));
        // A busy machine may need longer to get as far as the grandchild.
        let mut limit = Duration::from_millis(50);
        while !has_grandchild(&tool) {
            let budget = Budget { deadline: Some(Instant::now() + limit), ..Budget::default() };
            assert_eq!(tool.run_within(&budget).unwrap(), Claim::Stopped(Stop::Deadline));
            limit *= 2;
        }
        expect_grandchild_gone(&tool);
    }
}

#[test]
fn cancelling_ends_the_group() {
    cancel_once_started(&StandIn::new("marabou", &format!("{GRANDCHILD}; wait")));
}

#[test]
#[cfg(target_os = "linux")]
fn a_descendant_in_another_group_is_ended_too() {
    cancel_once_started(&StandIn::new(
        "vnncomp",
        &format!("timeout 600 sh -c '{GRANDCHILD}; wait'; true"),
    ));
}

#[test]
fn a_normal_exit_ends_a_grandchild_that_holds_the_pipe() {
    let tool = StandIn::new("marabou", &format!("{GRANDCHILD}; echo unsat"));
    assert_eq!(tool.run().unwrap(), Claim::Unsat);
    expect_grandchild_gone(&tool);
}

#[test]
#[cfg(target_os = "linux")]
fn the_memory_limit_ends_the_group() {
    let budget = Budget { memory: 8 << 20, ..Budget::default() };
    let script =
        format!("{GRANDCHILD}; (held=$(head -c 20000000 /dev/zero | tr '\\0' x); sleep 600; true)");
    let tool = StandIn::new("marabou", &script);
    assert_eq!(tool.run_within(&budget).unwrap(), Claim::Stopped(Stop::Memory));
    expect_grandchild_gone(&tool);
    assert_eq!(
        StandIn::new("marabou", "sleep 0.3; echo unsat").run_within(&budget).unwrap(),
        Claim::Unsat
    );
}

#[test]
fn output_is_bounded() {
    let message = StandIn::new("marabou", "yes unsat").run().unwrap_err().to_string();
    assert!(message.contains("more than 64 MiB") && message.len() < 1000, "{message}");
    let chatty = StandIn::new("marabou", "head -c 70000000 /dev/zero >&2; echo unsat");
    assert_eq!(chatty.run().unwrap(), Claim::Unsat);
    assert!(StandIn::new("vnncomp", "mkfifo result.txt").run().is_err());
}

#[test]
fn a_spent_budget_starts_nothing() {
    let tool = StandIn::new("marabou", GRANDCHILD);
    let budget = Budget { deadline: Some(Instant::now()), ..Budget::default() };
    assert_eq!(tool.run_within(&budget).unwrap(), Claim::Stopped(Stop::Deadline));
    assert!(!has_grandchild(&tool));
}

#[test]
fn a_tool_gets_its_environment_and_no_input() {
    let script = "echo \"$(cat)$KEY $OMP_NUM_THREADS\" > seen; echo unsat";
    let tool = StandIn::with("marabou", script, "env = { KEY = 'value' }");
    tool.run_within(&Budget { threads: 2, ..Budget::default() }).unwrap();
    assert_eq!(tool.read("seen"), "value 2");
}

#[test]
fn the_folder_is_private_and_temporary() {
    let folder = Folder::new().unwrap();
    folder.write("file", "text").unwrap();
    let path = folder.path().to_path_buf();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    drop(folder);
    assert!(!path.exists());
}
