//! Joins what the watcher finds to what workers are seen to do with files.

use std::time::Duration;

use camino::Utf8Path;

use super::Driver;
use crate::engine::{Change, Input, Request, Use, WorkerId};
use crate::platform::Intent;
use crate::worker::Access;

/// Between runs, a worker that opened a file for writing answers for its changes only for this long.
const WRITE_LAG: Duration = Duration::from_secs(1);

impl Driver {
    /// Whether the file still holds what the worker read.
    pub(super) fn follow(
        &mut self,
        worker: WorkerId,
        path: &Utf8Path,
        crc32c: Option<u32>,
    ) -> bool {
        let (changes, agrees) = self
            .watcher
            .follow(path, crc32c, self.crew.run_began(worker));
        self.on_changes(changes);
        agrees
    }

    pub(super) fn rescan(&mut self) {
        if self.watching {
            let changes = self.watcher.rescan();
            self.on_changes(changes);
        }
    }

    pub(super) fn heed_accesses(&mut self) {
        self.on_changes(Vec::new());
    }

    /// An access is noted before it takes place, so all that explain these changes are there by now.
    pub(super) fn on_changes(&mut self, mut changes: Vec<Change>) {
        for (worker, access) in self.crew.take_accesses() {
            changes.extend(self.witness(worker, &access));
        }
        let ceded = changes.extract_if(.., |it| self.watcher.is_ceded(it));
        self.inputs.extend(ceded.map(Input::Rewritten));
        if self.watching && !changes.is_empty() {
            let snapshot = self.watcher.snapshot();
            self.inputs.push_back(Input::Changed {
                files: changes,
                snapshot,
            });
        }
    }

    fn witness(&mut self, worker: WorkerId, access: &Access) -> Vec<Change> {
        let is_past = self.engine.is_at_rest() && access.at.elapsed() > WRITE_LAG;
        let usage = match access.intent {
            _ if access.loading && access.lists_directory() => Use::LoadListing,
            Intent::Probe | Intent::Read if access.loading => Use::Load,
            Intent::Probe | Intent::Read => Use::Read,
            Intent::Alter | Intent::Replace if is_past => return Vec::new(),
            Intent::Alter => Use::Alter,
            Intent::Replace => Use::Replace,
            Intent::Elevate => {
                // Only a worker that is not observed can do what `Pkg.test` would.
                if std::mem::take(&mut self.crew.observes) {
                    self.inputs.push_back(Input::Request(Request::Restart));
                }
                return Vec::new();
            }
        };
        let (inputs, changes) = self.watcher.witness(access, self.crew.run_began(worker));
        let uses = inputs
            .into_iter()
            .map(|path| Input::Used(worker, path, usage));
        self.inputs.extend(uses);
        changes
    }

    pub(super) fn reclaim(&mut self) {
        let (theirs, others) = self.watcher.reclaim();
        self.inputs.extend(theirs.into_iter().map(Input::Rewritten));
        self.on_changes(others);
    }
}
