//! Starting a background loop.

use std::io::{Read, Seek};
use std::process::Stdio;

use anyhow::{Context, bail};
use tokio::process::{Child, Command};

use crate::session::Options;

/// A background loop that this process started, and that outlives it.
pub(super) struct Launch {
    child: Child,
    /// A file, since a pipe would break once this process is gone.
    stderr: std::fs::File,
}

impl Launch {
    pub fn start(options: &Options, aside: bool) -> anyhow::Result<Self> {
        let stderr = tempfile::tempfile().context("cannot create a temporary file")?;
        let child = Command::new(std::env::current_exe()?)
            .arg("background")
            .args(aside.then_some("--aside"))
            .arg(serde_json::to_string(options)?)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(stderr.try_clone()?)
            .spawn()
            .context("cannot start a background loop")?;
        Ok(Self { child, stderr })
    }

    /// True if it left because it was not needed. If it failed, the error is its own.
    pub fn is_over(&mut self) -> anyhow::Result<bool> {
        match self.child.try_wait()? {
            Some(status) if !status.success() => {
                let mut said = Vec::new();
                self.stderr.rewind()?;
                self.stderr.read_to_end(&mut said)?;
                match String::from_utf8_lossy(&said).trim() {
                    "" => bail!("the background loop died ({status})"),
                    said => bail!("{}", said.trim_start_matches("revloop: ")),
                }
            }
            status => Ok(status.is_some()),
        }
    }
}
