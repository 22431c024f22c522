//! The files that a worker uses, where the system lets that be seen.

use std::collections::HashSet;
use std::fs::Metadata;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};

use super::protocol::PHASES;
use crate::platform::{FileStamp, Intent, Witness, real_place};

/// A use of a file, by the worker or by a process that it started.
#[derive(Clone, Debug)]
pub struct Access {
    /// Absolute, with no `..`.
    pub path: Utf8PathBuf,
    pub intent: Intent,
    /// The file just before, if there was one.
    pub found: Option<FileStamp>,
    pub is_dir: bool,
    pub at: Instant,
    /// A package was being loaded, so the worker may keep what it read.
    pub loading: bool,
}

impl Access {
    pub fn lists_directory(&self) -> bool {
        self.is_dir && self.intent == Intent::Read
    }
}

/// How the paths start that are no input, whatever a worker does with them.
#[derive(Debug)]
pub(super) struct Unheeded {
    pub installed: Vec<String>,
    /// Links may lead out of these.
    pub temporary: Option<String>,
}

impl Unheeded {
    /// The path, or where it leads, unless that is no input.
    fn sift(&self, path: &Utf8Path, intent: Intent) -> Option<Utf8PathBuf> {
        let starts = |path: &Utf8Path, start: &String| path.as_str().starts_with(start);
        let is_temporary = |path: &Utf8Path| self.temporary.iter().any(|it| starts(path, it));
        let mut path = without_detours(path)?;
        if is_temporary(&path) {
            // To remove a link does nothing to its target.
            let target = (intent != Intent::Alter).then(|| path.canonicalize_utf8().ok());
            path = target.flatten().unwrap_or_else(|| real_place(&path));
        }
        let is_unheeded = is_temporary(&path) || self.installed.iter().any(|it| starts(&path, it));
        (intent == Intent::Elevate || !is_unheeded).then_some(path)
    }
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

    pub fn witness(&self, unheeded: Unheeded) -> Witness {
        let (journal, mut phases) = (self.clone(), Vec::new());
        Box::new(move |path, intent| {
            let is_searching = phases.last() == Some(&Phase::Searching);
            match path.as_str().strip_prefix(PHASES) {
                Some("loading") => phases.push(Phase::Loading),
                // Before Linux 5.19, a call that a signal interrupts is told twice.
                Some("searching") => phases.extend((!is_searching).then_some(Phase::Searching)),
                Some(_) => _ = phases.pop(),
                None if is_searching => {}
                None => {
                    if let Some(path) = unheeded.sift(path, intent) {
                        journal.note(path, intent, phases.contains(&Phase::Loading));
                    }
                }
            }
        })
    }

    fn note(&self, path: Utf8PathBuf, intent: Intent, loading: bool) {
        let mut entries = self.entries();
        if !entries.known.insert((path.to_string(), intent, loading)) {
            return;
        }
        let metadata = path.metadata().ok();
        let is_dir = metadata.as_ref().is_some_and(Metadata::is_dir);
        if is_dir || metadata.as_ref().is_none_or(Metadata::is_file) {
            entries.in_order.push(Access {
                path,
                intent,
                found: metadata.as_ref().map(FileStamp::of),
                is_dir,
                at: Instant::now(),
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
