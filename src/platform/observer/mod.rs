//! Which files a process and all its descendants use, be it through Julia or through C.

use camino::Utf8Path;

cfg_select! {
    all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")) => {
        mod calls;
        mod seccomp;
        pub(super) use seccomp::Observer;
    }
    _ => {
        mod blind;
        pub(super) use blind::Observer;
    }
}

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
