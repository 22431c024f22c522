//! The files that a verdict depends on. Events only say where to look; content says what changed.

mod events;
mod file;
mod path_map;
mod scope;
mod tree;

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use tokio::time::Instant;

use crate::engine::Change;
use crate::worker::Access;
pub use events::Batch;
use events::Events;
pub use scope::Scope;
use tree::Tree;

pub const DEFAULT_POLL: Duration = Duration::from_millis(250);
/// An empty or missing source file is usually half a save, and would cost a warm worker.
const HALF_SAVE: Duration = Duration::from_millis(50);
/// This many paths at once are a checkout or the like, with more to come.
const BURST: usize = 20;

#[derive(Debug)]
pub struct Watcher {
    tree: Tree,
    poll: Option<Duration>,
    /// Paths that events have named, and that are yet to be looked at.
    dirty: BTreeSet<Utf8PathBuf>,
    /// When to look without being told.
    due: Option<Instant>,
}

impl Watcher {
    /// Knows no file until it is given a scope. Without `listen` it looks only when asked.
    pub fn new(root: Utf8PathBuf, listen: bool) -> Self {
        Self {
            tree: Tree::new(root, Events::new(listen)),
            poll: None,
            dirty: BTreeSet::new(),
            due: None,
        }
    }

    /// A hash of every input's path and content.
    pub fn snapshot(&self) -> String {
        self.tree.snapshot()
    }

    /// Takes in the files of a new scope. Only changes to the old one's environment files are told.
    pub fn set_scope(
        &mut self,
        scope: Scope,
        poll: Option<Duration>,
    ) -> anyhow::Result<Vec<Change>> {
        self.poll = poll;
        let changes = self.tree.set_scope(scope);
        self.schedule_poll();
        changes
    }

    /// Events cannot be relied on, so the files are looked at at intervals.
    pub fn is_polling(&self) -> bool {
        self.poll.is_some() || self.tree.events.has_failed()
    }

    /// Resolves when there may be something to [`Watcher::take`]. Cancel safe.
    pub async fn stirred(&mut self) -> Option<Batch> {
        let due = async {
            match self.due {
                Some(due) => tokio::time::sleep_until(due).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            batch = self.tree.events.next() => Some(batch),
            () = due => None,
        }
    }

    pub fn take(&mut self, batch: Option<Batch>) -> Vec<Change> {
        let paths = match batch {
            None if self.is_polling() => return self.rescan(),
            None => return self.look_at(Vec::new()),
            Some(Batch::Lost) => {
                self.tree.events.forget_under(Utf8Path::new("/"));
                return self.rescan();
            }
            Some(Batch::Paths(paths)) => paths,
        };
        let inputs: Vec<_> = paths
            .iter()
            .flat_map(|path| self.tree.inputs_at(path))
            .collect();
        if inputs.is_empty() {
            return Vec::new();
        }
        let burst = inputs.len() > BURST;
        self.dirty.extend(inputs);
        if burst
            || self.dirty.len() > BURST
            || self.dirty.iter().any(|path| self.tree.is_hollowed(path))
        {
            let later = Instant::now() + HALF_SAVE;
            self.due = Some(
                self.due
                    .filter(|due| !burst && *due < later)
                    .unwrap_or(later),
            );
            return Vec::new();
        }
        self.look_at(Vec::new())
    }

    /// Reads these files now, and any that events have named.
    pub fn look_at(&mut self, paths: Vec<Utf8PathBuf>) -> Vec<Change> {
        let mut paths = BTreeSet::from_iter(paths);
        paths.append(&mut self.dirty);
        let changes = self.tree.reread(&paths);
        self.schedule_poll();
        changes
    }

    /// Looks at every file, and reads those that may differ.
    pub fn rescan(&mut self) -> Vec<Change> {
        let mut changes = self.look_at(Vec::new());
        changes.extend(self.tree.rescan());
        self.due = None;
        self.schedule_poll();
        changes
    }

    /// Makes an input of a file that a worker took in during a run that began at `since`.
    /// Returns what has changed, and whether the file still holds the bytes with this checksum.
    pub fn follow(
        &mut self,
        path: &Utf8Path,
        crc32c: Option<u32>,
        since: SystemTime,
    ) -> (Vec<Change>, bool) {
        let agrees = |tree: &Tree| crc32c.is_none() || tree.may_hold(path, crc32c);
        if !self.tree.knows(path) {
            let changes = self.tree.adopt_code(path, since);
            self.schedule_poll();
            return (changes, !self.tree.knows(path) || agrees(&self.tree));
        }
        if agrees(&self.tree) {
            return (Vec::new(), true);
        }
        let changes = self.tree.reread(&BTreeSet::from([path.to_owned()]));
        (changes, agrees(&self.tree))
    }

    /// Makes an input of what a worker reads, in a run that began at `since`.
    /// Returns the inputs that the access is about, and what has changed.
    pub fn witness(
        &mut self,
        access: &Access,
        since: SystemTime,
    ) -> (Vec<Utf8PathBuf>, Vec<Change>) {
        let witnessed = self.tree.witness(access, since);
        self.schedule_poll();
        witnessed
    }

    /// Whether the change is to an input that only workers' reading made one, and that they write too.
    pub fn is_ceded(&self, change: &Change) -> bool {
        self.tree.is_ceded(change)
    }

    /// Ends that for all files, once a run is over.
    /// Returns the workers' last changes, and any others.
    pub fn reclaim(&mut self) -> (Vec<Change>, Vec<Change>) {
        self.tree.reclaim()
    }

    fn schedule_poll(&mut self) {
        if self.is_polling() {
            let next = Instant::now() + self.poll.unwrap_or(DEFAULT_POLL);
            self.due = self.due.or(Some(next));
        } else if self.dirty.is_empty() {
            self.due = None;
        }
    }
}
