//! The user's cache directory. Everything in it can be made again.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use etcetera::BaseStrategy;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempDir};

use super::SetupError;
use crate::platform;

/// What has not been used for this long goes when the cache next grows.
const SHELF_LIFE: Duration = Duration::from_hours(30 * 24);
/// A younger directory may be one whose maker is about to lock it.
const SCRATCH_LIFE: Duration = Duration::from_secs(60);

/// `REVLOOP_CACHE_DIR`, else `revloop` in the XDG cache directory. It exists, and is private.
pub(super) fn root() -> Result<Utf8PathBuf, SetupError> {
    let unusable = |reason: String| SetupError::cache("~/.cache/revloop".into(), reason);
    let dir = match env::var_os("REVLOOP_CACHE_DIR").filter(|dir| !dir.is_empty()) {
        Some(dir) => dir.into(),
        None => etcetera::choose_base_strategy()
            .map_err(|error| unusable(error.to_string()))?
            .cache_dir()
            .join("revloop"),
    };
    let dir = Utf8PathBuf::try_from(dir).map_err(|error| unusable(error.to_string()))?;
    platform::create_private_dir(&dir)
        .and_then(|()| dir.canonicalize_utf8())
        .map_err(|error| SetupError::cache(&dir, error))
}

fn subdirectory(name: &str) -> Result<Utf8PathBuf, SetupError> {
    let dir = root()?.join(name);
    fs::create_dir_all(&dir).map_err(|error| SetupError::cache(&dir, error))?;
    Ok(dir)
}

/// A short hash that is the same in every process.
pub(super) fn digest(value: &impl Serialize) -> String {
    let mut hasher = blake3::Hasher::new();
    serde_json::to_writer(&mut hasher, value).expect("cache keys are plain data");
    hasher.finalize().to_hex()[..32].to_owned()
}

/// One value in the cache. It is replaced atomically, so processes need no lock to share it.
#[derive(Debug)]
pub struct Entry {
    dir: Utf8PathBuf,
    path: Utf8PathBuf,
}

impl Entry {
    pub fn new(kind: &str, key: &impl Serialize) -> Result<Self, SetupError> {
        let dir = subdirectory(kind)?;
        let name = digest(&(env!("CARGO_PKG_VERSION"), key));
        Ok(Self {
            path: dir.join(name).with_extension("json"),
            dir,
        })
    }

    /// A damaged entry counts as absent.
    pub fn load<T: DeserializeOwned>(&self) -> Option<T> {
        let _used = claim(&self.path).ok()?;
        serde_json::from_slice(&fs::read(&self.path).ok()?).ok()
    }

    pub fn store(&self, value: &impl Serialize) -> Result<(), SetupError> {
        if !self.path.exists() {
            prune(&self.dir, SHELF_LIFE);
        }
        let write = || -> io::Result<()> {
            let mut file = NamedTempFile::new_in(&self.dir)?;
            file.write_all(&serde_json::to_vec(value)?)?;
            file.persist(&self.path)?;
            Ok(())
        };
        write().map_err(|error| SetupError::cache(&self.dir, error))
    }
}

/// A directory that processes share, and that stays for as long as any holds it.
#[derive(Debug)]
pub struct Shelf {
    pub dir: Utf8PathBuf,
    _claim: File,
}

impl Shelf {
    /// If it is not there yet, `fill` makes it, whole or not at all.
    pub fn obtain(
        kind: &str,
        name: &str,
        fill: impl FnOnce(&TempDir) -> io::Result<()>,
    ) -> Result<Self, SetupError> {
        let parent = subdirectory(kind)?;
        let dir = parent.join(name);
        let make = |_| {
            prune(&parent, SHELF_LIFE);
            let draft = TempDir::new_in(&parent)?;
            fill(&draft)?;
            let renamed = fs::rename(&draft, &dir);
            // Another process may have got there first.
            claim(&dir).or_else(|error| renamed.and(Err(error)))
        };
        match claim(&dir).or_else(make) {
            Ok(claim) => Ok(Self { dir, _claim: claim }),
            Err(error) => Err(SetupError::cache(&dir, error)),
        }
    }
}

/// A temporary directory in the cache, where no cleaner of `/tmp` takes it from a long loop.
/// The next one to be made removes those that killed processes left behind.
#[derive(Debug)]
pub struct Scratch {
    path: Utf8PathBuf,
    _dir: TempDir,
    _claim: File,
}

impl Scratch {
    pub fn create() -> Result<Self, SetupError> {
        let parent = subdirectory("sandboxes")?;
        prune(&parent, SCRATCH_LIFE);
        let create = || -> io::Result<Self> {
            let dir = TempDir::with_prefix_in("jl_", &parent)?;
            let path = Utf8PathBuf::try_from(dir.path().to_owned()).map_err(io::Error::other)?;
            Ok(Self {
                _claim: claim(&path)?,
                _dir: dir,
                path,
            })
        };
        create().map_err(|error| SetupError::cache(&parent, error))
    }

    pub fn dir(&self) -> &Utf8Path {
        &self.path
    }
}

/// Marks a file or directory as used now, and as in use for as long as the result lives.
fn claim(path: &Utf8Path) -> io::Result<File> {
    let file = File::open(path)?;
    // Where the file system has no locks, no other process can take one to remove it.
    let _ = file.try_lock_shared();
    let _ = file.set_modified(SystemTime::now());
    Ok(file)
}

/// Removes what no process holds, and none has used for longer than `life`.
fn prune(dir: &Utf8Path, life: Duration) {
    let remove_if_abandoned = |path: &Utf8Path| -> io::Result<()> {
        let metadata = path.symlink_metadata()?;
        if metadata.modified()?.elapsed().is_ok_and(|age| age > life) {
            let file = File::open(path)?;
            file.try_lock()?;
            fs::remove_dir_all(path).or_else(|_| fs::remove_file(path))?;
        }
        Ok(())
    };
    for entry in dir.read_dir_utf8().into_iter().flatten().flatten() {
        let _ = remove_if_abandoned(entry.path());
    }
}
