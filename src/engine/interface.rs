//! All that goes into the engine, and all that comes out.

use std::time::Duration;

use camino::Utf8PathBuf;

use super::{Ending, Selection, Settings, Use, WorkerId};
use crate::event::{Entry, Progress, RunId, Unit};
use crate::worker::protocol::{Command, Dedicated, Hints, Message};
use crate::worker::{Capture, Exit};

/// Time since the session began.
pub type Time = Duration;

/// Pairs an answer with its request.
pub type Ticket = u64;

#[derive(Debug)]
pub enum Input {
    /// Answers [`Effect::Resolve`].
    Resolved(Result<Settings, String>),
    /// The inputs now hash to `snapshot`.
    Changed {
        files: Vec<Change>,
        snapshot: String,
    },
    /// Comes before the change, if it leads to one.
    Used(WorkerId, Utf8PathBuf, Use),
    /// Workers have changed a file that is an input only because they read it.
    Rewritten(Change),
    /// Answers [`Effect::Rescan`], after any changes that it found.
    Rescanned,
    /// Tests altered the test environment, which is now as it was.
    EnvironmentRestored,
    Message(WorkerId, Message),
    /// The worker evaluated other bytes than this file holds.
    Misread(WorkerId, Utf8PathBuf),
    Printed(WorkerId, Capture),
    /// A process of its run lives on, and could act in the next.
    LeftProcess(WorkerId),
    Exited(WorkerId, Exit),
    /// Answers [`Effect::Measure`].
    Measured(Memory),
    Request(Request),
    /// The engine's deadline has come.
    Tick,
}

/// A file whose content is no longer what it was.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// Absolute.
    pub path: Utf8PathBuf,
    pub before: Option<blake3::Hash>,
    pub after: Option<blake3::Hash>,
    pub defines_environment: bool,
}

impl Change {
    /// The file came or went.
    pub(super) fn is_passing(&self) -> bool {
        self.before.is_none() || self.after.is_none()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub rss: Vec<(WorkerId, u64)>,
    /// The machine is close to swapping.
    pub scarce: bool,
}

#[derive(Clone, Debug)]
pub enum Request {
    Judge {
        ticket: Ticket,
        selection: Selection,
        fresh: bool,
        /// Run even if the last verdict holds.
        again: bool,
    },
    List(Ticket),
    Select(Selection),
    /// That run, or whichever is under way.
    Cancel(Option<RunId>),
    Restart,
    Stop,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    /// Read the configuration and resolve the test environment, dropping any earlier attempt.
    Resolve,
    /// Look at every file now.
    Rescan,
    RestoreEnvironment,
    Spawn {
        worker: WorkerId,
        profile: usize,
        dedicated: Option<Dedicated>,
    },
    Send(WorkerId, Command),
    /// Send `Prepare`, with the teacher's trace of compilations.
    Prepare {
        worker: WorkerId,
        hints: Hints,
        teacher: WorkerId,
    },
    /// Have the worker print its stack and exit.
    Quit(WorkerId),
    Kill(WorkerId),
    /// Let the worker exit by itself, and kill it if it does not.
    Dismiss(WorkerId),
    Measure,
    Log(Entry, Option<RunId>),
    Progress(Progress),
    /// The run that just ended was not superseded: it is now the last verdict.
    Concluded,
    /// With the last verdict.
    Answer(Ticket),
    Listed(Ticket, Result<Vec<Unit>, String>),
    Exit(Ending),
}
