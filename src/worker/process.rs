//! One worker's process, and the task that listens to it.

use std::time::Duration;
use std::{fmt, io, mem};

use futures_util::StreamExt;
use tempfile::TempPath;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};

use super::access::Journal;
use super::protocol::{Command, Dedicated, Message};
use super::{Access, Capture, Launcher};
use crate::platform::{self, Child, ChildOutput};

const LONGEST_MESSAGE: usize = 64 << 20;
/// How long a dismissed worker has to run its exit hooks.
const FAREWELL: Duration = Duration::from_millis(400);
/// How long a worker may outlive its channel.
const SILENCE: Duration = Duration::from_secs(5);
const CHUNK: usize = 64 << 10;
/// More than a pipe holds, yet a bound for a thread that never stops printing.
const CHUNKS_PER_DRAIN: usize = 32;

/// Dropping it kills the worker.
#[derive(Debug)]
pub struct Process {
    pub pid: Option<u32>,
    /// What the worker has compiled so far.
    pub trace: TempPath,
    _coverage: Option<TempPath>,
    journal: Journal,
    commands: mpsc::UnboundedSender<Command>,
    signals: mpsc::UnboundedSender<Signal>,
}

/// What becomes of a worker. `Exited` is the last.
#[derive(Debug)]
pub enum Report {
    /// All that it printed before the report that follows.
    Printed(Capture),
    Message(Message),
    /// A process of its run lives on. `Finished` follows.
    LeftProcess,
    Exited(Exit),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(String),
    /// It could not be started or understood, for this reason.
    Broken(String),
}

#[derive(Debug)]
enum Signal {
    Kill,
    Quit,
    Dismiss,
}

impl Process {
    /// Reports come with `tag`, which tells workers apart.
    pub fn spawn<T: Copy + Send + Sync + 'static>(
        launcher: &Launcher,
        dedicated: Option<&Dedicated>,
        tag: T,
        reports: mpsc::Sender<(T, Report)>,
        observed: bool,
    ) -> io::Result<Self> {
        let launch = launcher.prepare(dedicated)?;
        let journal = Journal::default();
        let witness = observed.then(|| journal.witness(launcher.unheeded_paths()));
        let (child, channel, output) = Child::spawn(launch.command, witness)?;
        let (incoming, outgoing) = channel.into_split();
        let (commands, queued) = mpsc::unbounded_channel();
        let (signals, signalled) = mpsc::unbounded_channel();
        let process = Self {
            pid: child.id(),
            trace: launch.trace,
            _coverage: launch.coverage,
            journal,
            commands,
            signals,
        };
        process.send(Command::Start(Box::new(launch.setup)));
        let listener = Listener {
            output,
            buffer: vec![0; CHUNK],
            printed: Capture::default(),
            tag,
            reports,
        };
        tokio::spawn(write_commands(queued, outgoing));
        tokio::spawn(listener.listen(child, incoming, signalled));
        Ok(process)
    }

    /// A worker that is gone hears nothing, and its exit is reported.
    pub fn send(&self, command: Command) {
        let _ = self.commands.send(command);
    }

    /// What it has done with files since the last call, if it is observed.
    pub fn take_accesses(&self) -> Vec<Access> {
        self.journal.take()
    }

    pub fn kill(&self) {
        let _ = self.signals.send(Signal::Kill);
    }

    /// Has it print its stack and exit.
    pub fn quit(&self) {
        let _ = self.signals.send(Signal::Quit);
    }

    /// Lets it exit by itself, and kills it if it does not.
    pub fn dismiss(&self) {
        let _ = self.signals.send(Signal::Dismiss);
    }
}

async fn write_commands(
    mut commands: mpsc::UnboundedReceiver<Command>,
    mut channel: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    while let Some(command) = commands.recv().await {
        let mut line = serde_json::to_vec(&command)?;
        line.push(b'\n');
        channel.write_all(&line).await?;
    }
    Ok(())
}

struct Listener<T> {
    output: ChildOutput,
    buffer: Vec<u8>,
    printed: Capture,
    tag: T,
    reports: mpsc::Sender<(T, Report)>,
}

impl<T: Copy> Listener<T> {
    async fn listen(
        mut self,
        mut child: Child,
        channel: impl AsyncRead + Unpin,
        mut signals: mpsc::UnboundedReceiver<Signal>,
    ) {
        let codec =
            AnyDelimiterCodec::new_with_max_length(vec![b'\n'], Vec::new(), LONGEST_MESSAGE);
        let mut lines = FramedRead::new(channel, codec);
        let (mut talking, mut printing) = (true, true);
        let (mut status, mut garbled, mut kill_at) = (None, None, None);

        while talking || status.is_none() {
            tokio::select! {
                line = lines.next(), if talking => match line.map(parse) {
                    Some(Ok(message)) => {
                        if message == Message::Finished && child.has_descendants() {
                            self.report(Report::LeftProcess).await;
                        }
                        self.report(Report::Message(message)).await;
                    }
                    Some(Err(Some(reason))) if status.is_none() => {
                        (talking, garbled) = (false, Some(reason));
                        child.kill();
                    }
                    // It is exiting, or else it can never be heard again.
                    _ => {
                        talking = false;
                        kill_at.get_or_insert(Instant::now() + SILENCE);
                    }
                },
                read = self.output.read(&mut self.buffer), if printing => match read {
                    Ok(length @ 1..) => self.printed.push(&self.buffer[..length]),
                    _ => printing = false,
                },
                ended = child.wait(), if status.is_none() => status = Some(ended),
                signal = signals.recv() => match signal {
                    Some(Signal::Kill) => child.kill(),
                    Some(Signal::Quit) => child.quit(),
                    Some(Signal::Dismiss) => {
                        child.hang_up();
                        kill_at = Some(Instant::now() + FAREWELL);
                    }
                    None => return,
                },
                () = sleep_until(kill_at.unwrap_or_else(Instant::now)), if kill_at.is_some() => {
                    child.kill();
                    kill_at = None;
                }
            }
        }

        let exit = match (status, garbled) {
            (_, Some(reason)) => {
                Exit::Broken(format!("sent a message that makes no sense: {reason}"))
            }
            (Some(Ok(status)), None) => match platform::fatal_signal(status) {
                Some(signal) => Exit::Signal(signal),
                None => Exit::Code(status.code().unwrap_or_default()),
            },
            (_, None) => Exit::Broken("was lost".to_owned()),
        };
        self.report(Report::Exited(exit)).await;
    }

    async fn report(&mut self, report: Report) {
        for _ in 0..CHUNKS_PER_DRAIN {
            match self.output.read_now(&mut self.buffer) {
                0 => break,
                length => self.printed.push(&self.buffer[..length]),
            }
        }
        let printed =
            (!self.printed.is_empty()).then(|| Report::Printed(mem::take(&mut self.printed)));
        for report in printed.into_iter().chain([report]) {
            // With no one left to tell, the closed channel of signals ends this task.
            let _ = self.reports.send((self.tag, report)).await;
        }
    }
}

/// Fails with no reason where the channel merely ended, perhaps in the middle of a line.
fn parse(
    line: Result<impl AsRef<[u8]>, AnyDelimiterCodecError>,
) -> Result<Message, Option<String>> {
    match line {
        Ok(line) => serde_json::from_str(&String::from_utf8_lossy(line.as_ref()))
            .map_err(|error| (!error.is_eof()).then(|| error.to_string())),
        Err(AnyDelimiterCodecError::MaxChunkLengthExceeded) => Err(Some(format!(
            "it is longer than {} MiB",
            LONGEST_MESSAGE >> 20
        ))),
        Err(AnyDelimiterCodecError::Io(_)) => Err(None),
    }
}

/// Follows "the worker".
impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with code {code}"),
            Self::Signal(signal) => write!(f, "was ended by {signal}"),
            Self::Broken(reason) => f.write_str(reason),
        }
    }
}
