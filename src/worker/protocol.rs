//! The control channel: one JSON object per line, on a socket that is the worker's descriptor 3.
//!
//! ```text
//! Start → Ready → (Prepare)* → Run → Enter … Leave → Finished → Idle → Run → …
//! ```
//!
//! `Enter`, `Leave` and `Next` are questions: the worker waits for exactly one answer to each, even
//! after a `Cancel`. All that it printed before a question is in the output pipe by then, which is
//! how output finds its unit.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::event::{Counts, Failure, FileCoverage, Testset, Unit, Usage};

/// The exit code that follows [`Message::Stale`]. Without that message it is a crash.
pub const STALE_EXIT_CODE: i32 = 100;

/// A worker asks the system about this path and `loading` or `searching` as it begins to do that,
/// and about this path and `over` as it ends. That keeps its phases in order with its use of files.
pub(super) const PHASES: &str = "/dev/null/revloop/";

/// What one worker learned that makes the next one faster. Only workers look inside.
pub type Hints = serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Command {
    Start(Box<Setup>),
    /// For a worker that has not run yet: load dependencies, and compile what another worker's
    /// `--trace-compile` file lists. It has no answer, and any later command cuts it short.
    Prepare {
        hints: Hints,
        trace: Option<Utf8PathBuf>,
    },
    /// `changed` holds absolute paths: all that changed, came or went since this worker's last `Run`.
    Run {
        changed: Vec<Utf8PathBuf>,
        role: Role,
        hints: Hints,
    },
    /// Stop at the next test. Ignored by a worker that is not running.
    Cancel,
    /// Answers `Enter` and `Leave`.
    Proceed,
    /// Answers `Enter`: evaluate the unit's definitions and nested units, but not its tests.
    Mute,
    /// Answers `Enter`: leave the unit out entirely. No `Leave` follows.
    Skip,
    /// Answers `Next`. The worker goes on with `Enter` for this unit.
    Take {
        id: String,
    },
    /// Answers `Next`: nothing is left in this batch, so the script goes on.
    Drained,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Setup {
    /// Absolute.
    pub root: Utf8PathBuf,
    pub name: String,
    pub uuid: String,
    /// UUIDs of the package, of dependencies tracked by path, and of all that depends on those.
    pub from_source: Vec<String>,
    /// The suite's `ARGS`.
    pub args: Vec<String>,
    /// `suite = "files"`.
    pub files_suite: bool,
    /// Julia code to run once per worker, and before each unit.
    pub init_worker: Option<String>,
    pub before_unit: Option<String>,
    /// The `.info` file given to `--code-coverage`, if any.
    pub coverage: Option<Utf8PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Runs the script, and reports its units.
    Lead,
    /// Runs the script muted and unreported, only to reach its batches and take units from them.
    Aide,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    Ready,
    /// The worker took in these files (absolute paths). A package's files are told once per worker
    /// and again when patched; a test's files in every run.
    Read {
        files: Vec<FileRead>,
    },
    /// Units nest: the script is entered first and left last.
    Enter {
        unit: Unit,
    },
    /// In the innermost open unit, as it occurs.
    Failure {
        failure: Box<Failure>,
    },
    /// Closes the innermost open unit, muted or not.
    Leave(Box<Outcome>),
    /// The script called a runner whose units are independent. Batches count from 1 in each run.
    /// Only the lead offers; aides reach the same batches, and go straight to `Next`.
    Offer {
        batch: u32,
        units: Vec<Offered>,
    },
    Next {
        batch: u32,
    },
    /// A file that the package or its tests load does not parse. `Finished` follows, in time.
    ParseError {
        message: String,
        file: Utf8PathBuf,
        line: u32,
        column: u32,
    },
    /// The worker cannot match a fresh process, and exits. May come at any point of a run.
    Stale(Stale),
    Coverage {
        files: Vec<FileCoverage>,
    },
    /// The run is over; after a `Cancel`, open units get no `Leave`.
    Finished,
    /// What the run left behind is undone. A `Run` may be sent before this arrives.
    Idle {
        /// Why it could not be. The worker would answer the next `Run` with `Stale`.
        spent: Option<String>,
        hints: Hints,
    },
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct FileRead {
    pub path: Utf8PathBuf,
    /// Of the bytes that were evaluated; absent for a file that is only declared as a dependency.
    pub crc32c: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Outcome {
    pub counts: Counts,
    /// `rss_bytes` is the process's peak.
    pub usage: Usage,
    pub failures: Vec<Failure>,
    pub testsets: Vec<Testset>,
    /// The unit's own `skip` held.
    pub skipped: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Offered {
    pub unit: Unit,
    /// The unit's own limits, which win over the run's.
    pub retries: Option<u32>,
    pub timeout: Option<f64>,
    /// Its code names something that the last edit changed.
    #[serde(default)]
    pub reached: bool,
    /// Needs a process of its own, started with these additions.
    pub dedicated: Option<Dedicated>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Dedicated {
    pub flags: Vec<String>,
    pub env: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Stale {
    /// With file and line: `struct Point changed (src/point.jl:3)`.
    pub reason: String,
    /// Results that this worker gave in this run may be wrong too.
    pub voids_results: bool,
    /// Standbys that were prepared share the fault.
    pub voids_standbys: bool,
    pub hints: Hints,
}
