//! Permissions, links, and the layout of the file system.

use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};

use camino::{Utf8Path, Utf8PathBuf};

/// Where the system keeps its own files, and those that only stand for something else.
pub const SYSTEM_DIRS: &str = "/bin /dev /etc /gnu/store /lib /lib32 /lib64 /nix/store /proc /run \
    /sbin /snap /sys /usr /var/cache /var/lib /var/log /var/run";

/// Whether the system's file events are for whole trees, by their paths, as with FSEvents. Each new
/// watch then starts its stream again. Elsewhere they are for one directory, by its inode.
pub const WATCHES_TREES: bool = cfg!(target_os = "macos");

/// Makes sure that `path` is a directory that belongs to this user, and that no other can enter.
pub fn create_private_dir(path: &Utf8Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let metadata = fs::metadata(path)?;
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        return Err(io::Error::other("it belongs to another user"));
    }
    if metadata.mode() & 0o077 != 0 {
        fs::set_permissions(path, Permissions::from_mode(0o700))?;
    }
    Ok(())
}

pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

/// Lets whoever may read the file run it.
pub fn make_executable(path: &Utf8Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.mode();
    fs::set_permissions(path, Permissions::from_mode(mode | (mode & 0o444) >> 2))
}

pub fn symlink(target: &Utf8Path, link: &Utf8Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// With links and `..` resolved in as much of the path as exists, except for its last part.
pub fn real_place(path: &Utf8Path) -> Utf8PathBuf {
    let resolved = |dir: &Utf8Path| {
        Some(
            dir.canonicalize_utf8()
                .ok()?
                .join(path.strip_prefix(dir).ok()?),
        )
    };
    let skip = usize::from(path.file_name().is_some());
    path.ancestors()
        .skip(skip)
        .find_map(resolved)
        .unwrap_or_else(|| path.to_owned())
}
