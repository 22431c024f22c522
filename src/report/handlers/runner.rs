//! Runs one handler's command for each of its events, in order, away from the loop.

use std::fmt;
use std::io::{Read, Seek, Write};
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use futures_util::future::{AbortHandle, Abortable};
use tokio::sync::Notify;

use crate::config::Handler;
use crate::event::RunId;
use crate::platform;
use crate::report::Console;
use crate::report::backlog::Backlog;
use crate::report::text::clean;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// How much of what the command prints over one event is shown.
const OUTPUT_BYTES: u64 = 4096;

#[derive(Debug)]
pub struct Runner {
    queue: Arc<Queue>,
    abort: AbortHandle,
    thread: JoinHandle<()>,
}

#[derive(Debug, Default)]
struct Queue {
    state: Mutex<QueueState>,
    changed: Notify,
}

#[derive(Debug, Default)]
struct QueueState {
    events: Backlog<Option<RunId>>,
    closed: bool,
}

/// Asks the loop to stop a run, which may be over by then.
pub type Stop = Arc<dyn Fn(RunId) + Send + Sync>;

/// What all handlers share.
#[derive(Clone)]
pub struct Surroundings {
    pub root: Utf8PathBuf,
    pub console: Console,
    pub stop: Stop,
}

impl fmt::Debug for Surroundings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Surroundings").finish_non_exhaustive()
    }
}

struct Job {
    handler: Handler,
    around: Surroundings,
}

impl Runner {
    pub fn start(handler: Handler, around: Surroundings) -> Self {
        let job = Job { handler, around };
        let queue = Arc::<Queue>::default();
        let (abort, registration) = AbortHandle::new_pair();
        let shared = Arc::clone(&queue);
        let thread = thread::spawn(move || {
            match tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
            {
                Ok(runtime) => runtime
                    .block_on(Abortable::new(job.serve(&shared), registration))
                    .unwrap_or_default(),
                Err(error) => job.warn(&error.to_string()),
            }
        });
        Self {
            queue,
            abort,
            thread,
        }
    }

    pub fn send(&self, run: Option<RunId>, json: String) {
        self.queue.lock().events.push(run, json);
        self.queue.changed.notify_one();
    }

    /// The runner ends once it has no events left.
    pub fn close(&self) {
        self.queue.lock().closed = true;
        self.queue.changed.notify_one();
    }

    pub fn is_finished(&self) -> bool {
        self.thread.is_finished()
    }

    /// Kills the command that is running, if any.
    pub fn kill(self) {
        self.abort.abort();
        self.thread.join().ok();
    }
}

impl Queue {
    fn lock(&self) -> MutexGuard<'_, QueueState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn next(&self) -> Option<(Option<RunId>, String)> {
        loop {
            {
                let mut state = self.lock();
                let event = state.events.pop();
                if event.is_some() || state.closed {
                    return event;
                }
            }
            self.changed.notified().await;
        }
    }
}

impl Job {
    async fn serve(&self, queue: &Queue) {
        let timeout = self.handler.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let mut warned_in = None;
        while let Some((run, json)) = queue.next().await {
            let problem = match tokio::time::timeout(timeout, self.call(&json)).await {
                Ok(Ok(status)) if status.success() => match queue.lock().events.take_dropped() {
                    0 => continue,
                    dropped => format!("fell behind, and missed {dropped} events"),
                },
                Ok(Ok(status)) => {
                    match run.filter(|_| self.handler.may_stop && status.code().is_some()) {
                        Some(run) => {
                            (self.around.stop)(run);
                            format!("asks to stop run {run} ({status})")
                        }
                        None => format!("failed ({status})"),
                    }
                }
                Ok(Err(error)) => format!("{error:#}"),
                Err(_) => {
                    // Or a command that hangs would put off the exit by a timeout for each event.
                    let mut state = queue.lock();
                    while state.closed && state.events.pop().is_some() {}
                    format!("was killed after {}", humantime::format_duration(timeout))
                }
            };
            if warned_in.replace(run) != Some(run) {
                self.warn(&problem);
            }
        }
    }

    /// Files stand in for pipes, which a command can leave unread, or open after its exit.
    async fn call(&self, json: &str) -> Result<ExitStatus> {
        let (program, arguments) = self.handler.command.split_first().context("is empty")?;
        let mut input = tempfile::tempfile()?;
        input.write_all(json.as_bytes())?;
        input.rewind()?;
        let mut output = tempfile::tempfile()?;
        let program = if program.contains('/') {
            self.around.root.join(program)
        } else {
            program.into()
        };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&self.around.root);
        command
            .stdin(input)
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        let status = platform::run_group(command)
            .await
            .context("cannot be started")?
            .status;

        let mut printed = Vec::new();
        output.rewind()?;
        output.take(OUTPUT_BYTES).read_to_end(&mut printed)?;
        self.around
            .console
            .print(clean(&String::from_utf8_lossy(&printed)));
        Ok(status)
    }

    fn warn(&self, problem: &str) {
        let command = crate::report::text::one_line(&shell_words::join(&self.handler.command), 60);
        self.around
            .console
            .warn(&format!("the handler `{command}` {problem}"));
    }
}
