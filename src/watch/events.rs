//! The system's file events, one directory at a time where that can be, so that ignored trees cost nothing.

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use notify_debouncer_full::notify::{self, ErrorKind, RecommendedWatcher, RecursiveMode};
use notify_debouncer_full::{Config, DebounceEventResult, Debouncer, NoCache, new_debouncer_opt};
use tokio::sync::mpsc;

use super::path_map::PathSet;
use crate::platform::WATCHES_TREES;

/// Just enough to join the steps of one save. Superseding takes care of the rest.
const DEBOUNCE: Duration = Duration::from_millis(2);

#[derive(Debug)]
pub enum Batch {
    /// With symbolic links to directories resolved.
    Paths(Vec<Utf8PathBuf>),
    /// The system dropped events.
    Lost,
}

#[derive(Debug)]
pub(super) struct Events {
    debouncer: Option<Debouncer<RecommendedWatcher, NoCache>>,
    results: mpsc::UnboundedReceiver<DebounceEventResult>,
    watched: PathSet,
    failed: bool,
}

impl Events {
    pub fn new(listen: bool) -> Self {
        let (sender, results) = mpsc::unbounded_channel();
        let config = Config::default().with_timeout(DEBOUNCE);
        let debouncer = listen
            .then(|| new_debouncer_opt(config, sender, NoCache).ok())
            .flatten();
        Self {
            failed: listen && debouncer.is_none(),
            debouncer,
            results,
            watched: PathSet::default(),
        }
    }

    /// Some directory could not be watched, as happens at the system's limit.
    pub fn has_failed(&self) -> bool {
        self.failed
    }

    pub fn watch(&mut self, dir: &Utf8Path) {
        let (mode, reach) = if WATCHES_TREES {
            (RecursiveMode::Recursive, usize::MAX)
        } else {
            (RecursiveMode::NonRecursive, 1)
        };
        let mut covering = dir.ancestors().take(reach);
        let is_new = !covering.any(|it| self.watched.contains(it));
        let Some(debouncer) = self.debouncer.as_mut().filter(|_| is_new) else {
            return;
        };
        match debouncer.watch(dir, mode) {
            Ok(()) => self.watched.extend([dir.to_owned()]),
            Err(error) => self.failed |= is_exhaustion(&error),
        }
    }

    /// Where a watch follows its directory's inode, one that may have been replaced is watched anew.
    pub fn forget_under(&mut self, dir: &Utf8Path) {
        if WATCHES_TREES {
            return;
        }
        for dir in self.watched.paths_under(dir) {
            self.watched.remove(&dir);
            if let Some(debouncer) = &mut self.debouncer {
                // The watch of a deleted directory is gone already.
                let _ = debouncer.unwatch(dir);
            }
        }
    }

    /// All events that have come. Cancel safe.
    pub async fn next(&mut self) -> Batch {
        let mut results = Vec::new();
        if self.results.recv_many(&mut results, usize::MAX).await == 0 {
            return std::future::pending().await;
        }
        let mut paths = Vec::new();
        for result in results {
            let Ok(events) = result else {
                return Batch::Lost;
            };
            for event in events {
                if event.need_rescan() {
                    return Batch::Lost;
                }
                paths.extend(
                    event
                        .event
                        .paths
                        .into_iter()
                        .filter_map(|it| Utf8PathBuf::try_from(it).ok()),
                );
            }
        }
        Batch::Paths(paths)
    }
}

fn is_exhaustion(error: &notify::Error) -> bool {
    match &error.kind {
        ErrorKind::MaxFilesWatch => true,
        ErrorKind::Io(error) => error.kind() == std::io::ErrorKind::OutOfMemory,
        _ => false,
    }
}
