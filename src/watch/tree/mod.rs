//! The inputs as they were last seen.

mod folders;
mod strays;
mod walk;

use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;

use camino::{Utf8Path, Utf8PathBuf};

use super::events::Events;
use super::file::{File, is_source};
use super::path_map::{PathMap, PathSet};
use super::scope::{Filter, Scope};
use crate::engine::Change;
use folders::Folder;
use strays::Strays;

/// Paths are kept as Julia spells them, through any symbolic links.
#[derive(Debug)]
pub(super) struct Tree {
    pub events: Events,
    root: Utf8PathBuf,
    scope: Scope,
    filter: Filter,
    /// Where looking starts: the scope's paths, and what workers have read beyond them.
    anchors: PathSet,
    strays: Strays,
    files: PathMap<File>,
    folders: PathMap<Folder>,
    /// The other names of each real path.
    links: HashMap<Utf8PathBuf, BTreeSet<Utf8PathBuf>>,
    sum: u128,
}

type Found = PathMap<Metadata>;

impl Tree {
    pub fn new(root: Utf8PathBuf, events: Events) -> Self {
        Self {
            events,
            root,
            scope: Scope::default(),
            filter: Filter::default(),
            anchors: PathSet::default(),
            strays: Strays::default(),
            files: PathMap::default(),
            folders: PathMap::default(),
            links: HashMap::new(),
            sum: 0,
        }
    }

    pub fn snapshot(&self) -> String {
        format!("{:032x}", self.sum)
    }

    pub fn set_scope(&mut self, scope: Scope) -> anyhow::Result<Vec<Change>> {
        self.filter = Filter::new(&scope)?;
        let roots = scope.packages.iter().chain(&scope.watched);
        self.anchors = PathSet::default();
        self.anchors.extend(roots.chain(&scope.defining).cloned());
        self.strays = Strays::default();
        self.folders = PathMap::default();
        let old = std::mem::replace(&mut self.scope, scope);
        let mut changes = self.rescan();
        changes.retain(|change| change.defines_environment && old.defining.contains(&change.path));
        Ok(changes)
    }

    pub fn knows(&self, path: &Utf8Path) -> bool {
        self.files.contains(path) || self.anchors.contains(path)
    }

    pub fn may_hold(&self, path: &Utf8Path, crc32c: Option<u32>) -> bool {
        self.files
            .get(path)
            .is_some_and(|file| file.crc32c.is_none() || file.crc32c == crc32c)
    }

    /// The paths, among the inputs or above them, that an event for a real path is about.
    pub fn inputs_at(&mut self, real: &Utf8Path) -> Vec<Utf8PathBuf> {
        let mut names = self.aliases(real);
        names.retain(|name| {
            self.files.has_under(name)
                || self.anchors.has_under(name)
                || self.folders.has_under(name)
                || name.parent().is_some_and(|dir| self.is_listed(dir))
                || (self.filter.admits(name, name.is_dir()) && !self.is_output(name))
        });
        if !names.is_empty() {
            self.events.forget_under(real);
        }
        names
    }

    /// A real path, and its names through links.
    fn aliases(&self, real: &Utf8Path) -> Vec<Utf8PathBuf> {
        let mut names = vec![real.to_owned()];
        for above in real.ancestors().take(2) {
            let rest = real.strip_prefix(above).unwrap_or(real);
            let links = self.links.get(above).into_iter().flatten();
            names.extend(links.map(|link| link.components().chain(rest.components()).collect()));
        }
        names
    }

    /// Whether source text that was at or under `path` is now empty or gone.
    pub fn is_hollowed(&self, path: &Utf8Path) -> bool {
        let had_text = |(path, file): (&Utf8Path, &File)| is_source(path) && file.size > 0;
        self.files.under(path).any(had_text)
            && !path.metadata().is_ok_and(|it| it.is_dir() || it.len() > 0)
    }

    /// Reads these files whatever their stamps say, and looks through these directories.
    pub fn reread(&mut self, paths: &BTreeSet<Utf8PathBuf>) -> Vec<Change> {
        let changes = paths
            .iter()
            .flat_map(|path| self.refresh(path, true))
            .collect();
        self.heed_gitignore(changes)
    }

    pub fn rescan(&mut self) -> Vec<Change> {
        let changes = self.refresh(Utf8Path::new("/"), false);
        self.heed_gitignore(changes)
    }

    fn heed_gitignore(&mut self, mut changes: Vec<Change>) -> Vec<Change> {
        if changes
            .iter()
            .any(|change| change.path.ends_with(".gitignore"))
            && let Ok(filter) = Filter::new(&self.scope)
        {
            self.filter = filter;
            changes.extend(self.refresh(Utf8Path::new("/"), false));
        }
        changes
    }

    fn refresh(&mut self, top: &Utf8Path, distrust_stamp: bool) -> Vec<Change> {
        let mut found = Found::default();
        if !self.anchors.contains(top) && top.parent().is_some() {
            self.visit(top, &mut found);
        }
        let anchors = self.anchors.paths_under(top);
        for siblings in anchors.chunk_by(|a, b| a.parent() == b.parent()) {
            self.watch_parent(&siblings[0]);
            siblings.iter().for_each(|it| self.visit(it, &mut found));
        }

        let mut gone = self.files.paths_under(top);
        gone.retain(|path| !found.contains(path));
        let mut changes: Vec<_> = gone
            .into_iter()
            .filter_map(|path| self.replace(path, None))
            .collect();
        for (path, metadata) in found.into_entries() {
            let trusted = !(distrust_stamp && path == top);
            if !(trusted
                && self
                    .files
                    .get(&path)
                    .is_some_and(|file| file.is_current(&metadata)))
            {
                let file = File::read(&path, &metadata);
                changes.extend(self.replace(path, Some(file)));
            }
        }
        changes.extend(self.refresh_folders(top));
        changes
    }

    fn replace(&mut self, path: Utf8PathBuf, new: Option<File>) -> Option<Change> {
        let name = path
            .strip_prefix(&self.root)
            .ok()
            .map(Utf8Path::as_str)
            .or(path.file_name())?;
        let old = match &new {
            Some(file) => self.files.insert(path.clone(), file.clone()),
            None => self.files.remove(&path),
        };
        let term = |file: &Option<File>| file.as_ref().map_or(0, |file| file.term(name));
        self.sum = self.sum.wrapping_sub(term(&old)).wrapping_add(term(&new));
        let identity = |file: Option<File>| file.filter(|it| !it.is_log).map(|it| it.identity);
        let (before, after) = (identity(old), identity(new));
        (before != after).then(|| Change {
            defines_environment: self.scope.defining.contains(&path),
            path,
            before,
            after,
        })
    }

    fn is_output(&self, path: &Utf8Path) -> bool {
        self.scope.outputs.iter().any(|output| output == path)
    }
}
