//! The directory that workers have as their active project. Tests may write to it.

use std::collections::BTreeMap;
use std::fs;
use std::io;

use camino::Utf8Path;

use super::SetupError;
use super::cache::Scratch;

/// File names and their text.
pub(super) type Files = BTreeMap<String, String>;

#[derive(Debug)]
pub(super) struct Sandbox {
    scratch: Scratch,
    files: Files,
}

impl Sandbox {
    pub fn create(files: Files) -> Result<Self, SetupError> {
        let sandbox = Self {
            scratch: Scratch::create()?,
            files,
        };
        sandbox.restore()?;
        Ok(sandbox)
    }

    pub fn dir(&self) -> &Utf8Path {
        self.scratch.dir()
    }

    /// Makes the directory hold its files and no others. True if it did not.
    pub fn restore(&self) -> Result<bool, SetupError> {
        self.try_restore()
            .map_err(|error| SetupError::cache(self.dir(), error))
    }

    fn try_restore(&self) -> io::Result<bool> {
        let mut changed = false;
        fs::create_dir_all(self.dir())?;
        for entry in fs::read_dir(self.dir())? {
            let entry = entry?;
            if !self
                .files
                .keys()
                .any(|name| entry.file_name() == name.as_str())
            {
                changed = true;
                if entry.file_type()?.is_dir() {
                    fs::remove_dir_all(entry.path())?;
                } else {
                    fs::remove_file(entry.path())?;
                }
            }
        }
        for (name, text) in &self.files {
            let path = self.dir().join(name);
            if !fs::read(&path).is_ok_and(|bytes| bytes == text.as_bytes()) {
                changed = true;
                fs::write(path, text)?;
            }
        }
        Ok(changed)
    }
}
