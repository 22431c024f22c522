//! `watch`, `run` and `list`, and the faults that they have to outlive.

mod bad_input;
#[cfg(target_os = "linux")]
mod cramped;
#[cfg(target_os = "linux")]
mod data;
mod exits;
mod files;
mod misbehaviour;
mod selecting;

use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use camino::Utf8PathBuf;
use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, test_kill_process};

use crate::support::log::Log;
use crate::support::tree::Tree;
use crate::support::watching::wait_for;

/// Julia code that leaves its process id beside the package, and then spins without yielding.
const SPIN: &str = r#"write("../../pid.tmp", string(getpid())); mv("../../pid.tmp", "../../pid"; force = true); while true end"#;

fn passes(n: u64) -> impl Fn(&Log) -> bool {
    move |log| log.end().counts.passed == n
}

/// Julia code that waits until [`Gate`] lets it through.
const WAIT_AT_GATE: &str = r#"read("../../gate")"#;

/// A named pipe, since a file that tests read would be an input.
struct Gate(Utf8PathBuf);

impl Gate {
    fn new(tree: &Tree) -> Self {
        let gate = Self(tree.path("gate"));
        gate.close();
        gate
    }

    /// Waits for a test to arrive, and holds it there during `act`.
    fn let_through(&self, act: impl FnOnce()) {
        let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let arrival = || rustix::fs::open(self.0.as_str(), flags, Mode::empty()).ok();
        let _open = wait_for("a test at the gate", arrival);
        std::fs::remove_file(&self.0).unwrap();
        self.close();
        act();
    }

    fn close(&self) {
        Command::new("mkfifo").arg(&self.0).assert().success();
    }
}

/// The process that has reached [`SPIN`].
fn spinner(tree: &Tree) -> Pid {
    wait_for("a test to spin", || tree.path("pid").exists().then_some(()));
    let pid = tree.read("pid").parse().unwrap();
    std::fs::remove_file(tree.path("pid")).unwrap();
    Pid::from_raw(pid).unwrap()
}

fn wait_until_gone(pid: Pid) {
    // In a container, an orphan may never be reaped.
    let is_zombie = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", pid.as_raw_pid()));
        status.is_ok_and(|status| status.contains("(zombie)"))
    };
    wait_for("a process to end", || {
        (test_kill_process(pid).is_err() || is_zombie()).then_some(())
    });
}
