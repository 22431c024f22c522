//! Temporary directories of files.

use std::collections::BTreeMap;
use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use tempfile::TempDir;

#[derive(Debug)]
pub struct Tree {
    pub root: Utf8PathBuf,
    _dir: TempDir,
}

impl Tree {
    /// Its name is one that breaks any code that takes a path for shell or Julia source.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let dir = TempDir::with_prefix("rev 'l\"$oop é").unwrap();
        let root = Utf8Path::from_path(dir.path())
            .unwrap()
            .canonicalize_utf8()
            .unwrap();
        let tree = Self { root, _dir: dir };
        files.iter().for_each(|(path, text)| tree.write(path, text));
        tree
    }

    pub fn path(&self, relative: &str) -> Utf8PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, text: &str) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// In one step, so that no run sees half of it.
    pub fn save(&self, relative: &str, text: &str) {
        self.write("draft", text);
        fs::rename(self.path("draft"), self.path(relative)).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn append(&self, relative: &str, text: &str) {
        self.write(relative, &(self.read(relative) + text));
    }

    /// Every file, with its text.
    pub fn contents(&self) -> BTreeMap<String, String> {
        let walk = ignore::WalkBuilder::new(&self.root)
            .standard_filters(false)
            .build();
        walk.map(Result::unwrap)
            .filter(|entry| entry.path().is_file())
            .map(|entry| {
                let name = entry
                    .path()
                    .strip_prefix(&self.root)
                    .unwrap()
                    .to_str()
                    .unwrap();
                (name.to_owned(), self.read(name))
            })
            .collect()
    }
}
