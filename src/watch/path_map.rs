//! Paths in order, so that all below a directory lie together.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::Path;

use camino::{Utf8Path, Utf8PathBuf};

#[derive(Debug)]
pub(super) struct PathMap<V>(BTreeMap<Key, V>);

pub(super) type PathSet = PathMap<()>;

/// Compares as a standard path, which skips a common start. A UTF-8 path takes it apart each time.
#[derive(Debug, PartialEq, Eq)]
struct Key(Utf8PathBuf);

impl<V> PathMap<V> {
    pub fn get(&self, path: &Utf8Path) -> Option<&V> {
        self.0.get(path.as_std_path())
    }

    pub fn get_mut(&mut self, path: &Utf8Path) -> Option<&mut V> {
        self.0.get_mut(path.as_std_path())
    }

    pub fn contains(&self, path: &Utf8Path) -> bool {
        self.get(path).is_some()
    }

    pub fn insert(&mut self, path: Utf8PathBuf, value: V) -> Option<V> {
        self.0.insert(Key(path), value)
    }

    pub fn remove(&mut self, path: &Utf8Path) -> Option<V> {
        self.0.remove(path.as_std_path())
    }

    pub fn into_entries(self) -> impl Iterator<Item = (Utf8PathBuf, V)> {
        self.0.into_iter().map(|(key, value)| (key.0, value))
    }

    /// At `top`, and below it.
    pub fn under(&self, top: &Utf8Path) -> impl Iterator<Item = (&Utf8Path, &V)> {
        let from_top = (Bound::Included(top.as_std_path()), Bound::Unbounded);
        let later = self.0.range::<Path, _>(from_top);
        later
            .map(|(key, value)| (key.0.as_path(), value))
            .take_while(move |(path, _)| path.starts_with(top))
    }

    pub fn has_under(&self, top: &Utf8Path) -> bool {
        self.under(top).next().is_some()
    }

    pub fn paths_under(&self, top: &Utf8Path) -> Vec<Utf8PathBuf> {
        self.under(top).map(|(path, _)| path.to_owned()).collect()
    }
}

impl<V> Default for PathMap<V> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl Extend<Utf8PathBuf> for PathSet {
    fn extend<I: IntoIterator<Item = Utf8PathBuf>>(&mut self, paths: I) {
        self.0.extend(paths.into_iter().map(|path| (Key(path), ())));
    }
}

impl Borrow<Path> for Key {
    fn borrow(&self) -> &Path {
        self.0.as_std_path()
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.as_std_path().cmp(other.0.as_std_path())
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
