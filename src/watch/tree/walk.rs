//! Finding the inputs at a path, and watching the directories on the way.

use std::fs::Metadata;

use camino::{Utf8Path, Utf8PathBuf};

use super::{Found, Tree};
use crate::platform;

impl Tree {
    pub(super) fn visit(&mut self, path: &Utf8Path, found: &mut Found) {
        let Ok(own) = path.symlink_metadata() else {
            return;
        };
        let is_link = own.is_symlink();
        let metadata = if is_link {
            path.metadata().ok()
        } else {
            Some(own)
        };
        let is_dir = metadata.as_ref().is_some_and(Metadata::is_dir);
        let is_anchor = self.anchors.contains(path);
        let is_admitted = (is_anchor && !is_dir) || self.filter.admits(path, is_dir);
        if !(is_admitted || is_anchor) {
            return;
        }
        if is_link && !is_dir {
            self.watch_target(path);
        }
        match metadata {
            Some(_) if is_dir && is_admitted => self.walk(path, is_link, found),
            Some(metadata)
                if metadata.is_file()
                    && !self.is_output(path)
                    && !platform::is_own_output(&metadata) =>
            {
                found.insert(path.to_owned(), metadata);
            }
            _ => {}
        }
    }

    fn walk(&mut self, dir: &Utf8Path, is_link: bool, found: &mut Found) {
        let Ok(real) = dir.canonicalize_utf8() else {
            return;
        };
        let leads_back = |above: &Utf8Path| {
            above
                .canonicalize_utf8()
                .is_ok_and(|it| it.starts_with(&real))
        };
        if is_link && dir.ancestors().skip(1).any(leads_back) {
            return;
        }
        // Before the listing, so that no file falls between the two.
        self.events.watch(&real);
        self.note_link(real, dir);
        for entry in dir.read_dir_utf8().into_iter().flatten().flatten() {
            self.visit(entry.path(), found);
        }
    }

    /// False if there is no such directory.
    pub(super) fn watch_dir(&mut self, dir: &Utf8Path) -> bool {
        let Some(real) = dir.canonicalize_utf8().ok().filter(|it| it.is_dir()) else {
            return false;
        };
        self.events.watch(&real);
        // A link on the way may be pointed elsewhere.
        if real != dir
            && let Some(link) = dir.ancestors().find(|it| it.is_symlink())
        {
            self.watch_parent(link);
        }
        self.note_link(real, dir);
        true
    }

    /// Watches the nearest directory above `path` that exists.
    pub(super) fn watch_parent(&mut self, path: &Utf8Path) {
        path.ancestors().skip(1).any(|dir| self.watch_dir(dir));
    }

    /// A link may dangle for a moment, while its target is saved.
    fn watch_target(&mut self, link: &Utf8Path) {
        let dangling = || {
            let target = link.parent()?.join(link.read_link_utf8().ok()?);
            Some(platform::real_place(&target))
        };
        if let Some(target) = link.canonicalize_utf8().ok().or_else(dangling) {
            self.watch_parent(&target);
            self.note_link(target, link);
        }
    }

    fn note_link(&mut self, real: Utf8PathBuf, name: &Utf8Path) {
        if real != name {
            self.links.entry(real).or_default().insert(name.to_owned());
        }
    }
}
