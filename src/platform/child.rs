//! Short-lived children that may have children of their own.

use std::io;
use std::process::{Command, Output, Stdio};

use super::group::Group;

/// Runs `command` to its end. Dropping the future kills it, and all that it started.
pub async fn output_of_group(mut command: Command) -> io::Result<Output> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    run_group(command).await
}

/// As [`output_of_group`], with the standard streams that `command` names.
pub async fn run_group(mut command: Command) -> io::Result<Output> {
    let mut group = Group::around(&mut command)?;
    let child = tokio::process::Command::from(command).spawn()?;
    let output = child.wait_with_output().await;
    group.dissolve().await;
    output
}
