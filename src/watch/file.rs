//! What is known of one file.

use std::fs::{self, Metadata};
use std::time::{Duration, SystemTime};

use camino::Utf8Path;

use crate::platform::{FileStamp, is_executable};

/// Larger data is known by its stamp alone.
const LARGEST_DATA: u64 = 4 << 20;
const LARGEST_SOURCE: u64 = 256 << 20;
/// File times are coarse: a file that changed this recently may change again and keep its stamp.
const CLOCK_GRAIN: Duration = Duration::from_secs(2);
/// Logs lie about in packages, such as those of other shards, and are no input.
const LOG_STARTS: [&[u8]; 2] = [br#"{"event":"test_run_start","#, br#"{"event":"system","#];
/// Reports stay out of the snapshot likewise, but a change to one still starts a run: it may be data.
const REPORT_STARTS: [&[u8]; 3] = [
    b"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"revloop\"",
    br#"{"version":1,"run":"#,
    b"SF:",
];

#[derive(Clone, Debug)]
pub(super) struct File {
    stamp: FileStamp,
    racy: bool,
    pub size: u64,
    /// Differs whenever the content may, or the right to run it.
    pub identity: blake3::Hash,
    /// Absent where the content was not read.
    pub crc32c: Option<u32>,
    pub is_log: bool,
    is_report: bool,
}

impl File {
    /// `metadata` must be older than this call, so that a write in between shows in the next stamp.
    pub fn read(path: &Utf8Path, metadata: &Metadata) -> Self {
        let limit = if is_source(path) {
            LARGEST_SOURCE
        } else {
            LARGEST_DATA
        };
        let content = (metadata.len() <= limit)
            .then(|| fs::read(path).ok())
            .flatten();
        let identity_of = |content: &[u8]| match is_executable(metadata) {
            true => blake3::keyed_hash(&[b'x'; 32], content),
            false => blake3::hash(content),
        };
        let stamp = FileStamp::of(metadata);
        let age = SystemTime::now().duration_since(stamp.changed);
        let starts_as = |starts: &[&[u8]]| {
            content
                .as_ref()
                .is_some_and(|it| starts.iter().any(|start| it.starts_with(start)))
        };
        Self {
            racy: !age.is_ok_and(|age| age > CLOCK_GRAIN),
            size: metadata.len(),
            identity: content.as_deref().map_or_else(|| stamp.hash(), identity_of),
            crc32c: content.as_deref().map(crc32c::crc32c),
            is_log: starts_as(&LOG_STARTS),
            is_report: starts_as(&REPORT_STARTS),
            stamp,
        }
    }

    pub fn is_current(&self, metadata: &Metadata) -> bool {
        !self.racy && self.stamp == FileStamp::of(metadata)
    }

    /// Its term in the snapshot's sum, which is the same on every machine.
    pub fn term(&self, name: &str) -> u128 {
        if self.is_log || self.is_report {
            return 0;
        }
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.size.to_le_bytes());
        if self.crc32c.is_some() {
            hasher.update(self.identity.as_bytes());
        }
        let mut term = [0; 16];
        hasher
            .update(name.as_bytes())
            .finalize_xof()
            .fill(&mut term);
        u128::from_le_bytes(term)
    }
}

pub(super) fn is_source(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("jl" | "toml"))
}
