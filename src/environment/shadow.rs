//! A stand-in for the package that Pkg may write to, as it does when a manifest is missing.
//!
//! Each project directory is mirrored under one temporary directory by its whole path, so that
//! the members of a workspace find each other. Paths inside the files are made absolute: those of
//! mirrored directories lead to the mirror, and all others to the real thing.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};

use camino::{Utf8Path, Utf8PathBuf};
use toml::{Table, Value};

use super::cache::Scratch;
use super::definition::{ARTIFACT_NAMES, Definition, PREFERENCE_NAMES, normalize};
use super::package::PROJECT_NAMES;
use super::{Package, SetupError};
use crate::platform;

/// What Pkg reads of a package besides its TOML files: the entry file and artifact selectors.
const LINKED: [&str; 2] = ["src", ".pkg"];

#[derive(Debug)]
pub(super) struct Shadow {
    scratch: Scratch,
    mirror: Utf8PathBuf,
    dirs: BTreeSet<Utf8PathBuf>,
}

impl Shadow {
    pub fn create(package: &Package, definition: &Definition) -> Result<Self, SetupError> {
        let scratch = Scratch::create()?;
        let mirror = scratch.dir().join("mirror");
        let shadow = Self {
            scratch,
            mirror,
            dirs: definition.dirs.clone(),
        };
        let unusable = |error| SetupError::cache(&shadow.mirror, error);
        for (path, text) in &definition.files {
            if let Some(text) = text {
                shadow
                    .write(path, &shadow.redirect(path, text)?)
                    .map_err(unusable)?;
            }
        }
        // Pkg insists on this file, which a package of test items can do without.
        shadow
            .write(&package.root.join("test/runtests.jl"), "")
            .map_err(unusable)?;
        // Links come last, so that nothing is ever written through one.
        shadow.link().map_err(unusable)?;
        Ok(shadow)
    }

    /// A directory for the resolver's own files.
    pub fn scratch(&self) -> &Utf8Path {
        self.scratch.dir()
    }

    pub fn mirrored(&self, real: &Utf8Path) -> Utf8PathBuf {
        format!("{}{real}", self.mirror).into()
    }

    /// `text` with the mirror's paths turned into the real ones.
    pub fn reveal(&self, text: &str) -> String {
        text.replace(self.mirror.as_str(), "")
    }

    /// Makes the paths in a file that Pkg wrote in `dir` absolute and real.
    pub fn reveal_paths(&self, table: &mut Table, dir: &Utf8Path) {
        rewrite_paths(table, dir, |path| self.reveal(path.as_str()).into());
    }

    fn redirect(&self, path: &Utf8Path, text: &str) -> Result<String, SetupError> {
        let name = path.file_name().unwrap_or_default();
        if PREFERENCE_NAMES.contains(&name) || ARTIFACT_NAMES.contains(&name) {
            return Ok(text.to_owned());
        }
        let dir = path.parent().unwrap_or(path);
        let mut table: Table = text
            .parse()
            .map_err(|error| SetupError::invalid(path, error))?;
        rewrite_paths(&mut table, dir, |path| {
            let real = path.canonicalize_utf8().unwrap_or_else(|_| path.clone());
            let mirrored = [&path, &real]
                .into_iter()
                .find(|dir| self.dirs.contains(*dir));
            mirrored.map_or_else(|| path.clone(), |dir| self.mirrored(dir))
        });
        if PROJECT_NAMES.contains(&name) {
            let members = table
                .get_mut("workspace")
                .and_then(|table| table.get_mut("projects"));
            for member in members.and_then(Value::as_array_mut).into_iter().flatten() {
                rewrite(member, dir, &|path| self.mirrored(&path));
            }
            if let Some(manifest) = table.get_mut("manifest") {
                rewrite(manifest, dir, &|path| self.mirrored(&path));
            }
            if let Some(entry_file) = table.get_mut("entryfile") {
                rewrite(entry_file, dir, &|path| path);
            }
        }
        Ok(table.to_string())
    }

    fn write(&self, real: &Utf8Path, text: &str) -> io::Result<()> {
        let path = self.mirrored(real);
        fs::create_dir_all(path.parent().unwrap_or(&self.mirror))?;
        fs::write(path, text)
    }

    fn link(&self) -> io::Result<()> {
        let present: Vec<_> = self
            .dirs
            .iter()
            .filter(|dir| self.mirrored(dir).is_dir())
            .collect();
        for target in present
            .iter()
            .flat_map(|dir| LINKED.map(|name| dir.join(name)))
        {
            match platform::symlink(&target, &self.mirrored(&target)) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                result => result?,
            }
        }
        Ok(())
    }
}

/// Rewrites where packages come from: a project's `[sources]`, or a manifest's entries.
fn rewrite_paths(table: &mut Table, dir: &Utf8Path, map: impl Fn(Utf8PathBuf) -> Utf8PathBuf) {
    for (key, value) in table.iter_mut() {
        match (key.as_str(), value) {
            ("sources" | "deps", Value::Table(packages)) => {
                packages
                    .iter_mut()
                    .for_each(|(_, entry)| rewrite_entry(entry, dir, &map));
            }
            // The first manifest format has its entries at the top.
            (_, entries @ Value::Array(_)) => rewrite_entry(entries, dir, &map),
            _ => {}
        }
    }
}

fn rewrite_entry(entry: &mut Value, dir: &Utf8Path, map: &impl Fn(Utf8PathBuf) -> Utf8PathBuf) {
    match entry {
        Value::Array(entries) => entries
            .iter_mut()
            .for_each(|it| rewrite_entry(it, dir, map)),
        Value::Table(fields) => {
            for (key, value) in fields.iter_mut() {
                let is_local = |url: &str| !url.is_empty() && dir.join(url).is_dir();
                match key.as_str() {
                    "path" => rewrite(value, dir, map),
                    "url" | "repo-url" if value.as_str().is_some_and(is_local) => {
                        rewrite(value, dir, &|path| path);
                    }
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

fn rewrite(value: &mut Value, dir: &Utf8Path, map: &impl Fn(Utf8PathBuf) -> Utf8PathBuf) {
    if let Value::String(path) = value {
        *path = map(normalize(&dir.join(&*path))).into();
    }
}
