//! Files that lie outside the scope, and are inputs because a worker used them.

use std::collections::BTreeSet;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use super::Tree;
use super::folders::is_about_presence;
use crate::engine::Change;
use crate::platform::{FileStamp, Intent, real_place};
use crate::watch::path_map::PathSet;
use crate::worker::Access;

#[derive(Debug, Default)]
pub(super) struct Strays {
    /// Files, and paths that were found to be absent.
    read: PathSet,
    /// In the run under way.
    written: PathSet,
}

impl Strays {
    fn is_written(&self, path: &Utf8Path) -> bool {
        self.written.has_under(path) || path.ancestors().any(|it| self.written.contains(it))
    }
}

impl Tree {
    /// Makes an input of code that was none, unless it is a test's scratch file.
    /// It counts as new only if it was written after `since`.
    pub fn adopt_code(&mut self, path: &Utf8Path, since: SystemTime) -> Vec<Change> {
        if self.filter.admits(path, false) {
            let changes = self.reread(&BTreeSet::from([path.to_owned()]));
            if self.knows(path) {
                return changes;
            }
        }
        if self.is_scratch(path, since) || !path.is_absolute() {
            return Vec::new();
        }
        let written = path.metadata().and_then(|it| it.modified());
        self.anchors.insert(path.to_owned(), ());
        let mut changes = self.reread(&BTreeSet::from([path.to_owned()]));
        changes.retain(|_| {
            written
                .as_ref()
                .is_ok_and(|at| (since..SystemTime::now()).contains(at))
        });
        changes
    }

    /// Makes an input of what a worker reads, in a run that began at `since`. Returns the inputs
    /// that the access is about, and any change to a new one since the access.
    pub fn witness(
        &mut self,
        access: &Access,
        since: SystemTime,
    ) -> (Vec<Utf8PathBuf>, Vec<Change>) {
        let path = &access.path;
        let mut names = self.names_of(path);
        if matches!(access.intent, Intent::Alter | Intent::Replace) {
            self.strays.written.extend(names.iter().cloned());
        }
        names.retain(|name| self.knows(name) || self.filter.admits(name, access.is_dir));
        let is_input = names.contains(path);
        let is_new_file = !is_input && !access.is_dir;
        let is_new_folder = self.is_new_folder(access);
        let is_reading = matches!(access.intent, Intent::Probe | Intent::Read);
        let mut changes = Vec::new();
        if is_reading && (is_new_file || is_new_folder) && self.may_be_data(access, since) {
            if is_new_file {
                changes = self.adopt_file(access);
            }
            if is_new_folder {
                changes.extend(self.adopt_folder(access));
            }
        }
        if !is_input && (self.knows(path) || self.folders.contains(path)) {
            names.push(path.clone());
        }
        (names, changes)
    }

    /// Returns a change if the file is not as the worker found it, and any that were found with it.
    fn adopt_file(&mut self, access: &Access) -> Vec<Change> {
        let path = &access.path;
        self.anchors.insert(path.clone(), ());
        self.strays.read.insert(path.clone(), ());
        let mut changes = self.refresh(path, true);
        changes.retain(|change| change.path != *path || is_about_presence(change));
        let now = path.metadata().ok();
        changes.extend(
            (now.as_ref().map(FileStamp::of) != access.found).then(|| Change {
                path: path.clone(),
                before: access.found.as_ref().map(FileStamp::hash),
                after: self.files.get(path).map(|file| file.identity),
                defines_environment: false,
            }),
        );
        changes
    }

    /// Whether the change counts only because of what workers read, and workers write there.
    /// It is taken for theirs.
    pub fn is_ceded(&self, change: &Change) -> bool {
        (self.strays.read.contains(&change.path) || is_about_presence(change))
            && self.strays.is_written(&change.path)
    }

    /// Takes in the last of what workers have written. Any later change is someone else's.
    /// Returns the workers' changes, and others that were found with them.
    pub fn reclaim(&mut self) -> (Vec<Change>, Vec<Change>) {
        let mut changes = Vec::new();
        for written in self.strays.written.paths_under("/".into()) {
            changes.extend(self.refresh_folders(&written));
            for path in self.strays.read.paths_under(&written) {
                changes.extend(self.refresh(&path, false));
            }
            // Its name may differ in each run.
            if !written.exists() {
                self.forget_under(&written);
            }
        }
        let parts = changes.into_iter().partition(|it| self.is_ceded(it));
        self.strays.written = PathSet::default();
        parts
    }

    fn forget_under(&mut self, top: &Utf8Path) {
        for path in self.strays.read.paths_under(top) {
            self.anchors.remove(&path);
            self.strays.read.remove(&path);
        }
        for path in self.folders.paths_under(top) {
            self.folders.remove(&path);
        }
    }

    /// The path as it is spelled, as it really is, and through each known link.
    fn names_of(&self, path: &Utf8Path) -> Vec<Utf8PathBuf> {
        let mut names = vec![path.to_owned()];
        if !(self.links.is_empty() && self.knows(path)) {
            let real = path
                .canonicalize_utf8()
                .unwrap_or_else(|_| real_place(path));
            names.extend(self.aliases(&real).into_iter().filter(|it| it != path));
        }
        names
    }

    /// What lies above the package, such as the temporary directory, is listed only in passing.
    fn may_be_data(&self, access: &Access, since: SystemTime) -> bool {
        let path = &access.path;
        !(self.root.starts_with(path) && *path != self.root
            || *path == std::env::temp_dir()
            || self.filter.rules_out(path, access.is_dir)
            || self.is_scratch(path, since))
    }

    /// In the temporary directory, outside every package, and made by Julia or since then.
    fn is_scratch(&self, path: &Utf8Path, since: SystemTime) -> bool {
        let is_new = || match path.metadata() {
            Ok(metadata) => metadata
                .created()
                .or(metadata.modified())
                .is_ok_and(|at| at > since),
            Err(_) => true,
        };
        let temp = std::env::temp_dir();
        let in_temp =
            path.starts_with(&temp) || temp.canonicalize().is_ok_and(|it| path.starts_with(it));
        let mut apart = path
            .ancestors()
            .take_while(|dir| !self.root.starts_with(dir));
        let by_julia = apart.any(|dir| dir.file_name().is_some_and(|name| name.starts_with("jl_")));
        let in_package = self
            .scope
            .packages
            .iter()
            .any(|root| path.starts_with(root));
        in_temp && !in_package && (by_julia || is_new())
    }
}
