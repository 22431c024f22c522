//! The files that a worker uses, where the system lets that be seen.

use std::collections::HashSet;
use std::fs::Metadata;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::protocol::PHASES;
use crate::platform::{FileStamp, Intent, Witness};

/// A use of a file, by the worker or by a process that it started.
#[derive(Clone, Debug)]
pub struct Access {
    /// Absolute, with no `..`.
    pub path: Utf8PathBuf,
    pub intent: Intent,
    /// The file just before, if there was one.
    pub found: Option<FileStamp>,
    /// A package was being loaded, so the worker may keep what it read.
    pub loading: bool,
}

/// Each access is here before it takes place. Nothing is woken for one, as that would slow the tests.
#[derive(Clone, Debug, Default)]
pub(super) struct Journal(Arc<Mutex<Entries>>);

#[derive(Debug, Default)]
struct Entries {
    in_order: Vec<Access>,
    known: HashSet<(String, Intent, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Loading,
    /// For files of tests, through ignored directories too.
    Searching,
}

impl Journal {
    /// The first access of each kind to each file, since the last call.
    pub fn take(&self) -> Vec<Access> {
        std::mem::take(&mut *self.entries()).in_order
    }

    /// Notes the uses of all paths but those that start with one of the `unheeded` texts.
    pub fn witness(&self, unheeded: Vec<String>) -> Witness {
        let (journal, mut phases) = (self.clone(), Vec::new());
        Box::new(
            move |path, intent| match path.as_str().strip_prefix(PHASES) {
                Some("loading") => phases.push(Phase::Loading),
                Some("searching") => phases.push(Phase::Searching),
                Some(_) => _ = phases.pop(),
                None if phases.last() == Some(&Phase::Searching) => {}
                None => {
                    let is_heeded = |path: &Utf8PathBuf| {
                        intent == Intent::Elevate
                            || !unheeded.iter().any(|it| path.as_str().starts_with(it))
                    };
                    if let Some(path) = without_detours(path).filter(is_heeded) {
                        journal.note(path, intent, phases.contains(&Phase::Loading));
                    }
                }
            },
        )
    }

    fn note(&self, path: Utf8PathBuf, intent: Intent, loading: bool) {
        let mut entries = self.entries();
        if !entries.known.insert((path.to_string(), intent, loading)) {
            return;
        }
        let metadata = path.metadata().ok();
        // Every directory on the way to a file is probed, and the file says more.
        let is_data = |it: &Metadata| it.is_file() || (it.is_dir() && intent != Intent::Probe);
        if metadata.as_ref().is_none_or(is_data) {
            let found = metadata.as_ref().map(FileStamp::of);
            entries.in_order.push(Access {
                path,
                intent,
                found,
                loading,
            });
        }
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Resolves each `..` as the system does, and keeps the links that follow, as they may change.
fn without_detours(path: &Utf8Path) -> Option<Utf8PathBuf> {
    let ends_in_detour =
        |it: &&Utf8Path| it.components().next_back() == Some(Utf8Component::ParentDir);
    let Some(detour) = path.ancestors().find(ends_in_detour) else {
        return Some(path.components().collect());
    };
    let mut direct = detour.canonicalize_utf8().ok()?;
    direct.extend(path.strip_prefix(detour).ok()?);
    Some(direct)
}
