//! Directories that workers have asked about or listed. Their files' content is not at stake here,
//! only which names exist.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::Tree;
use crate::engine::Change;
use crate::platform::{FileStamp, Intent};
use crate::worker::Access;

/// The identity of what merely exists.
const PRESENT: blake3::Hash = blake3::Hash::from_bytes([0; 32]);

/// A directory, or a place where workers found nothing.
#[derive(Debug)]
pub(super) struct Folder {
    exists: bool,
    /// If it was listed: its entries, but for files that are inputs anyway.
    entries: Option<BTreeSet<Utf8PathBuf>>,
}

pub(super) fn is_about_presence(change: &Change) -> bool {
    change.before == Some(PRESENT) || change.after == Some(PRESENT)
}

fn presence(path: &Utf8Path, exists: bool) -> Change {
    Change {
        path: path.to_owned(),
        before: (!exists).then_some(PRESENT),
        after: exists.then_some(PRESENT),
        defines_environment: false,
    }
}

impl Tree {
    /// Whether this access tells more of a directory than is followed so far.
    pub(super) fn is_new_folder(&self, access: &Access) -> bool {
        let known = self.folders.get(&access.path);
        (access.is_dir || access.found.is_none())
            && known.is_none_or(|folder| access.lists_directory() && folder.entries.is_none())
    }

    /// Returns a change if the directory is not as the worker found it.
    pub(super) fn adopt_folder(&mut self, access: &Access) -> Option<Change> {
        let (path, lists) = (&access.path, access.intent == Intent::Read);
        self.watch_parent(path);
        let folder = self.look_into(path, lists);
        let has_changed = if access.lists_directory() {
            path.metadata().ok().as_ref().map(FileStamp::of) != access.found
        } else {
            folder.exists != access.is_dir
        };
        let change = has_changed.then(|| presence(path, folder.exists));
        self.folders.insert(path.clone(), folder);
        change
    }

    pub(super) fn is_listed(&self, dir: &Utf8Path) -> bool {
        self.folders.get(dir).is_some_and(|it| it.entries.is_some())
    }

    pub(super) fn refresh_folders(&mut self, top: &Utf8Path) -> Vec<Change> {
        let paths = self.folders.paths_under(top);
        for siblings in paths.chunk_by(|a, b| a.parent() == b.parent()) {
            self.watch_parent(&siblings[0]);
        }
        let listing = top.parent().filter(|dir| self.is_listed(dir));
        let changes = paths.iter().flat_map(|path| self.refresh_folder(path));
        let mut changes: Vec<_> = changes.collect();
        changes.extend(listing.and_then(|dir| self.refresh_entry(dir, top)));
        changes
    }

    fn refresh_folder(&mut self, path: &Utf8Path) -> Vec<Change> {
        let new = self.look_into(path, self.is_listed(path));
        let mut changes = Vec::new();
        if let Some(old) = self.folders.get(path) {
            changes.extend((old.exists != new.exists).then(|| presence(path, new.exists)));
            if let (Some(old), Some(new)) = (&old.entries, &new.entries) {
                let differing = old.symmetric_difference(new);
                changes.extend(differing.map(|entry| presence(entry, new.contains(entry))));
            }
        }
        self.folders.insert(path.to_owned(), new);
        changes
    }

    fn refresh_entry(&mut self, dir: &Utf8Path, entry: &Utf8Path) -> Option<Change> {
        let own = entry.symlink_metadata();
        let exists = own.is_ok_and(|it| self.counts_by_name(entry, it.is_file()));
        let entries = self.folders.get_mut(dir)?.entries.as_mut()?;
        let has_changed = if exists {
            entries.insert(entry.to_owned())
        } else {
            entries.remove(entry)
        };
        has_changed.then(|| presence(entry, exists))
    }

    fn look_into(&mut self, dir: &Utf8Path, lists: bool) -> Folder {
        let entries = lists.then(|| {
            self.watch_dir(dir);
            let entries = dir.read_dir_utf8().into_iter().flatten().flatten();
            entries
                .filter(|it| {
                    self.counts_by_name(it.path(), it.file_type().is_ok_and(|it| it.is_file()))
                })
                .map(|entry| entry.into_path())
                .collect()
        });
        Folder {
            exists: dir.is_dir(),
            entries,
        }
    }

    fn counts_by_name(&mut self, entry: &Utf8Path, is_file: bool) -> bool {
        !(is_file && self.filter.admits(entry, false)
            || self.filter.is_litter(entry.file_name().unwrap_or_default())
            || self.filter.rules_out(entry, !is_file)
            || self.is_output(entry))
    }
}
