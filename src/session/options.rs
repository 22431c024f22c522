//! What a session is asked to do.

use std::time::Duration;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::config::OnParseError;
use crate::engine::Selection;
use crate::event::{Record, Shard};

/// What is left unset comes from `revloop.toml`, and then from the defaults.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// In or below the package. Empty means the current directory.
    pub dir: Utf8PathBuf,
    /// The Julia command, as shell words.
    pub julia: Option<String>,
    pub selection: Selection,
    pub profiles: Vec<String>,
    /// The suite's `ARGS`.
    pub args: Vec<String>,
    pub jobs: Option<usize>,
    pub test_timeout: Option<Duration>,
    /// Bytes.
    pub memory_limit: Option<u64>,
    pub retries: Option<u32>,
    pub fail_fast: bool,
    /// A run with no tests is a success.
    pub allow_empty: bool,
    /// Measure coverage in every profile.
    pub coverage: bool,
    /// Collect garbage on several cores, unless a profile says otherwise. Tests could tell.
    pub parallel_gc: bool,
    /// Files that the sinks write. Changing them starts no run.
    pub outputs: Vec<Utf8PathBuf>,
    pub shard: Option<Shard>,
    /// An earlier log, whose times balance the shards.
    pub timings: Vec<Record>,
    /// An earlier log of the same snapshot, whose results are kept.
    pub resume: Vec<Record>,
    pub on_parse_error: Option<OnParseError>,
    /// End the loop where a worker would be restarted.
    pub no_restart: bool,
    /// Confirm each warm verdict in fresh workers.
    pub audit: bool,
    /// Look at the files this often, for mounts that raise no events.
    pub poll: Option<Duration>,
}
