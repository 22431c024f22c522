//! A long-lived child with a control channel, which never outlives this process.

use std::io;
use std::net::Shutdown;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};

use command_fds::{CommandFdExt, FdMapping};
use rustix::process::{Pid, Signal};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::net::unix::pipe;

use super::Witness;
use super::group::Group;
use super::observer::Observer;

const CONTROL_FD: i32 = 3;

/// In a process group of its own. Dropping it kills it, and all that it has started.
#[derive(Debug)]
pub struct Child {
    process: tokio::process::Child,
    group: Group,
    observer: Option<Observer>,
    control: std::os::unix::net::UnixStream,
}

/// The child's standard output and error, as one stream.
#[derive(Debug)]
pub struct ChildOutput(pipe::Receiver);

impl Child {
    /// The witness hears of the files that it uses, where the system allows.
    pub fn spawn(
        mut command: Command,
        witness: Option<Witness>,
    ) -> io::Result<(Self, UnixStream, ChildOutput)> {
        let (control, theirs) = std::os::unix::net::UnixStream::pair()?;
        control.set_nonblocking(true)?;
        let channel = UnixStream::from_std(control.try_clone()?)?;
        let (reader, writer) = io::pipe()?;
        let output = ChildOutput(pipe::Receiver::from_owned_fd(reader.into())?);
        let mapping = FdMapping {
            parent_fd: theirs.into(),
            child_fd: CONTROL_FD,
        };
        command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        command
            .fd_mappings(vec![mapping])
            .map_err(io::Error::other)?;
        let group = Group::around(&mut command)?;

        let runtime = tokio::runtime::Handle::current();
        let spawn = move || {
            let _entered = runtime.enter();
            tokio::process::Command::from(command).spawn()
        };
        let (process, observer) = match witness {
            Some(witness) => Observer::around(spawn, witness),
            None => (spawn(), None),
        };
        let child = Self {
            process: process?,
            group,
            observer,
            control,
        };
        Ok((child, channel, output))
    }

    pub fn id(&self) -> Option<u32> {
        self.process.id()
    }

    /// Once the child has ended, so has its group, and the channel ends after what it still holds.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.process.wait().await;
        self.kill();
        let _ = self.control.shutdown(Shutdown::Both);
        status
    }

    /// Whether something that it started is seen to be alive.
    pub fn has_descendants(&self) -> bool {
        self.observer.as_ref().is_some_and(|it| it.count() > 1)
    }

    pub fn kill(&self) {
        self.group.signal(Signal::KILL);
        self.observer.iter().for_each(Observer::kill_all);
    }

    /// The child reads the end of its channel.
    pub fn hang_up(&self) {
        let _ = self.control.shutdown(Shutdown::Write);
    }

    /// Julia answers this signal by printing its stack and exiting.
    pub fn quit(&self) {
        if let Some(id) = self.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            forbid_core_dump(id);
            self.group.signal(Signal::QUIT);
        }
    }
}

impl ChildOutput {
    /// Cancel safe.
    pub async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).await
    }

    /// What the pipe holds now, even if the runtime has not heard of it yet.
    pub fn read_now(&self, buffer: &mut [u8]) -> usize {
        rustix::io::read(&self.0, buffer).unwrap_or(0)
    }
}

/// As in `SIGSEGV`, if a signal ended the process.
pub fn fatal_signal(status: ExitStatus) -> Option<String> {
    let number = status.signal()?;
    let name = signal_hook::low_level::signal_name(number);
    Some(name.map_or_else(
        || format!("signal {number}"),
        |name| format!("{name} (signal {number})"),
    ))
}

#[cfg(target_os = "linux")]
fn forbid_core_dump(process: Pid) {
    let none = rustix::process::Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    let _ = rustix::process::prlimit(Some(process), rustix::process::Resource::Core, none);
}

#[cfg(not(target_os = "linux"))]
fn forbid_core_dump(_: Pid) {}
