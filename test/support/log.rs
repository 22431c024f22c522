//! A log, as a tool that follows it reads it.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::time::Instant;

use anyhow::{Context, Result};
use camino::Utf8Path;
use revloop::event::{
    CriticalError, CriticalKind, Entry, Failure, Record, RunEnd, RunId, RunStatus, UnitResult,
};

/// The whole lines of a log.
#[derive(Clone, Debug)]
pub struct Log {
    pub records: Vec<Record>,
    /// Before its lines were parsed.
    pub seen: Instant,
}

impl Log {
    pub fn read(path: &Utf8Path) -> Result<Self> {
        Self::parse(&tail(path, u64::MAX)?)
    }

    /// A long log is parsed only once its run is over.
    pub fn read_if_idle(path: &Utf8Path) -> Result<Option<Self>> {
        if !String::from_utf8_lossy(&tail(path, 256)?).contains(r#""state":"idle""#) {
            return Ok(None);
        }
        let seen = Instant::now();
        let log = Self {
            seen,
            ..Self::read(path)?
        };
        let last = log.entries().last();
        Ok(matches!(last, Some(Entry::System { .. }))
            .then_some(log)
            .filter(Self::has_ended))
    }

    /// Fails on a line that is not an event.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let seen = Instant::now();
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let records = lines.filter(|line| line.ends_with(b"\n")).map(|line| {
            serde_json::from_slice(line)
                .with_context(|| format!("a torn line: {}", line.escape_ascii()))
        });
        Ok(Self {
            records: records.collect::<Result<_>>()?,
            seen,
        })
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.records.iter().map(|record| &record.entry)
    }

    pub fn run(&self) -> RunId {
        self.records
            .iter()
            .find_map(|record| record.run)
            .unwrap_or(0)
    }

    pub fn changed(&self) -> Vec<&str> {
        match self.entries().next() {
            Some(Entry::TestRunStart(start)) => {
                start.changed.iter().map(|it| it.as_str()).collect()
            }
            _ => panic!("no start in {self:#?}"),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.entries().any(|it| matches!(it, Entry::TestRunEnd(_)))
    }

    pub fn end(&self) -> &RunEnd {
        let end = self.entries().find_map(|entry| match entry {
            Entry::TestRunEnd(end) => Some(end),
            _ => None,
        });
        end.unwrap_or_else(|| panic!("no end in {self:#?}"))
    }

    #[track_caller]
    pub fn assert(&self, status: RunStatus) -> &Self {
        assert_eq!(self.end().status, status, "{self:#?}");
        self
    }

    pub fn results(&self) -> impl Iterator<Item = &UnitResult> {
        self.entries().filter_map(|entry| match entry {
            Entry::TestResult(result) => Some(&**result),
            _ => None,
        })
    }

    /// Of the one unit whose id ends so.
    pub fn result(&self, name: &str) -> &UnitResult {
        let found: Vec<_> = self
            .results()
            .filter(|it| it.unit.id.ends_with(name))
            .collect();
        assert_eq!(found.len(), 1, "results of {name} in {self:#?}");
        found[0]
    }

    pub fn errors(&self) -> Vec<&CriticalError> {
        let errors = self.entries().filter_map(|entry| match entry {
            Entry::CriticalError(error) => Some(error),
            _ => None,
        });
        errors.collect()
    }

    pub fn error(&self, kind: CriticalKind) -> Option<&str> {
        let error = self.errors().into_iter().find(|it| it.kind == kind)?;
        Some(&error.message)
    }

    /// Why a worker could not absorb the edit.
    pub fn restart(&self) -> Option<&str> {
        self.error(CriticalKind::WorldAge)
    }

    pub fn first_failure(&self) -> Option<&Failure> {
        self.results().find_map(|result| result.failures.first())
    }
}

/// In one read, as a second might come from the next run's log.
fn tail(path: &Utf8Path, most: u64) -> Result<Vec<u8>> {
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        opened => opened?,
    };
    let length = file.metadata()?.len();
    let mut bytes = vec![0; length.min(most).try_into()?];
    let read = file.read_at(&mut bytes, length.saturating_sub(most))?;
    bytes.truncate(read);
    Ok(bytes)
}
