//! What workers were seen to do with the inputs during one run.

use std::collections::{HashMap, HashSet};
use std::env::consts::DLL_EXTENSION;

use camino::{Utf8Path, Utf8PathBuf};

/// What a worker does with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    /// Reads it while a package loads, and so may keep what it held.
    Load,
    /// Lists a directory while a package loads.
    LoadListing,
    Alter,
    /// With content that owes nothing to the old.
    Replace,
}

impl Use {
    /// Whether the worker keeps what it read, in a form that no patch can reach.
    pub(super) fn is_lasting(self, path: &Utf8Path) -> bool {
        let mut suffixes = path.file_name().unwrap_or_default().split('.').skip(1);
        match self {
            Self::Load | Self::LoadListing => !is_julia(path),
            Self::Read => suffixes.any(|it| it == DLL_EXTENSION),
            Self::Alter | Self::Replace => false,
        }
    }
}

/// Who changed a file during the run, as far as that bears on the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Author {
    /// They did not read what it held before.
    Tests,
    /// No worker wrote it.
    User,
    /// The tests read it and write it, or what they do cannot be seen.
    Either,
}

#[derive(Debug, Default)]
pub(super) struct Usage {
    /// Not every system lets workers be observed.
    is_known: bool,
    read: HashSet<Utf8PathBuf>,
    /// For a directory, that covers all in it.
    written: HashMap<Utf8PathBuf, Writing>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Writing {
    /// Replaced before it was read.
    Afresh,
    Over,
    /// By the run before, which was cut short before the events came.
    Earlier,
}

impl Usage {
    pub fn note(&mut self, path: Utf8PathBuf, usage: Use) {
        self.is_known = true;
        let writing = match usage {
            Use::Read | Use::Load | Use::LoadListing => {
                self.read.insert(path);
                return;
            }
            Use::Replace if !self.read.contains(&path) => Writing::Afresh,
            Use::Replace | Use::Alter => Writing::Over,
        };
        let first = self.written.entry(path).or_insert(writing);
        if *first == Writing::Earlier {
            *first = writing;
        }
    }

    pub fn author(&self, path: &Utf8Path) -> Author {
        match path.ancestors().find_map(|it| self.written.get(it)) {
            _ if !self.is_known => Author::Either,
            None => Author::User,
            Some(Writing::Afresh) => Author::Tests,
            Some(_) if self.was_read(path) => Author::Either,
            Some(_) => Author::Tests,
        }
    }

    pub fn was_read(&self, path: &Utf8Path) -> bool {
        self.read.contains(path)
    }

    pub fn has_writes(&self) -> bool {
        !self.written.is_empty()
    }

    pub fn close_run(&mut self, whole: bool) {
        self.read.clear();
        self.written.retain(|_, writing| {
            !whole && std::mem::replace(writing, Writing::Earlier) != Writing::Earlier
        });
    }
}

pub(super) fn is_julia(path: &Utf8Path) -> bool {
    path.extension() == Some("jl")
}
