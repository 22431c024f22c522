//! Telling files apart without reading them.

use std::fs::Metadata;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

/// Changes with every write, even one that puts the modification time back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileStamp {
    pub changed: SystemTime,
    modified: (i64, i64),
    size: u64,
    inode: u64,
}

impl FileStamp {
    pub fn of(metadata: &Metadata) -> Self {
        let seconds = Duration::from_secs(metadata.ctime().try_into().unwrap_or(0));
        let nanos = Duration::from_nanos(metadata.ctime_nsec().try_into().unwrap_or(0));
        Self {
            changed: SystemTime::UNIX_EPOCH + seconds + nanos,
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            size: metadata.size(),
            inode: metadata.ino(),
        }
    }

    /// Stands for content that is not read.
    pub fn hash(&self) -> blake3::Hash {
        blake3::hash(format!("{self:?}").as_bytes())
    }
}

/// Whether this process's standard output or error goes to the file.
pub fn is_own_output(metadata: &Metadata) -> bool {
    static OUTPUTS: LazyLock<Vec<(u64, u64)>> = LazyLock::new(|| {
        let streams = [
            std::io::stdout().as_fd().try_clone_to_owned(),
            std::io::stderr().as_fd().try_clone_to_owned(),
        ];
        let files = streams
            .into_iter()
            .flatten()
            .flat_map(|fd| std::fs::File::from(fd).metadata());
        files.map(|it| (it.dev(), it.ino())).collect()
    });
    OUTPUTS.contains(&(metadata.dev(), metadata.ino()))
}
