//! A process group that ends with this process, however that ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// Reads the end of its input once this process is gone, even after `SIGKILL`.
const KEEPER: &str = "trap '' HUP INT QUIT TERM; read -r _; kill -s KILL 0";

/// Dropping it kills all its members.
#[derive(Debug)]
pub(super) struct Group {
    /// Leads the group. While it is not reaped, the group's id can be no other's.
    keeper: tokio::process::Child,
}

impl Group {
    /// A new group, which `command` will join.
    pub fn around(command: &mut Command) -> io::Result<Self> {
        let keeper = tokio::process::Command::new("/bin/sh")
            .args(["-c", KEEPER])
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let group = Self { keeper };
        command.process_group(Pid::as_raw(group.id()));
        Ok(group)
    }

    pub fn signal(&self, signal: Signal) {
        if let Some(id) = self.id() {
            let _ = kill_process_group(id, signal);
        }
    }

    /// Lets the members that are left live on.
    pub async fn dissolve(&mut self) {
        // Waiting closes the keeper's input, so the signal has to come first.
        let _ = self.keeper.kill().await;
    }

    fn id(&self) -> Option<Pid> {
        Pid::from_raw(self.keeper.id()?.cast_signed())
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
