//! Which files a process and all its descendants use, be it through Julia or through C.

#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#[path = "linux/mod.rs"]
mod system;
#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
#[path = "blind.rs"]
mod system;

use camino::Utf8Path;

pub(super) use system::Observer;

/// Is told of each use of an absolute path, before that takes place.
pub type Witness = Box<dyn FnMut(&Utf8Path, Intent) + Send>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Intent {
    /// Asks whether it exists, or for its size or times.
    Probe,
    /// Opens a file to read it, or a directory to list it.
    Read,
    /// May change or remove it.
    Alter,
    /// Puts something in its place that owes nothing to what was there.
    Replace,
    /// Starts a program such as `sudo`, which cannot gain its privileges while it is observed.
    Elevate,
}
