//! Where a package's loop is found.

use std::io::ErrorKind;

use anyhow::Context;
use camino::{Utf8Path, Utf8PathBuf};
use tokio::net::UnixStream;

use crate::platform;

const DIR_VARIABLE: &str = "REVLOOP_SOCKET_DIR";

#[derive(Clone, Debug)]
pub struct Address {
    root: Utf8PathBuf,
    socket: Utf8PathBuf,
}

impl Address {
    /// `root` is the package's canonical path.
    pub fn of(root: &Utf8Path) -> anyhow::Result<Self> {
        let dir: Utf8PathBuf = match std::env::var(DIR_VARIABLE) {
            Ok(dir) if !dir.is_empty() => dir.into(),
            _ => platform::SHARED_TEMP_DIR.into(),
        };
        Self::within(&dir, root).with_context(|| {
            format!("cannot keep sockets in {dir}; set {DIR_VARIABLE} to another directory")
        })
    }

    /// Like [`Address::of`], with the socket in a private directory inside `dir`.
    pub fn within(dir: &Utf8Path, root: &Utf8Path) -> anyhow::Result<Self> {
        // A socket's path holds about 104 bytes, so the root goes in as a hash.
        let hash = blake3::hash(root.as_str().as_bytes()).to_hex();
        let socket = platform::private_socket_path(dir, &format!("{}.sock", &hash[..20]))?;
        Ok(Self {
            root: root.to_owned(),
            socket,
        })
    }

    /// Of the loop that answers clients whose environment is not that of the package's `watch`.
    pub fn aside(&self) -> Self {
        // No longer than the socket's own path, which is known to fit.
        let name = self.socket.file_name().unwrap_or_default();
        Self {
            root: self.root.clone(),
            socket: self.socket.with_file_name(format!("+{}", &name[1..])),
        }
    }

    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    pub fn socket(&self) -> &Utf8Path {
        &self.socket
    }

    pub(super) fn lock(&self) -> Utf8PathBuf {
        self.socket.with_extension("lock")
    }

    /// What to say of a loop that keeps the lock and does not listen.
    pub(super) fn silence(&self) -> anyhow::Error {
        anyhow::anyhow!("a loop holds {} but does not listen", self.lock())
    }

    /// `None` when no loop listens, which includes the socket that a killed one left behind.
    pub(super) async fn dial(&self) -> anyhow::Result<Option<UnixStream>> {
        use ErrorKind::{ConnectionRefused, ConnectionReset, NotFound};
        match UnixStream::connect(&self.socket).await {
            Ok(stream) => Ok(Some(stream)),
            Err(error)
                if matches!(error.kind(), NotFound | ConnectionRefused | ConnectionReset) =>
            {
                Ok(None)
            }
            Err(error) => Err(error).with_context(|| format!("cannot reach {}", self.socket)),
        }
    }
}
