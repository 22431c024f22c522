//! The system calls that name files, and what each means to do with them.

use std::ffi::CStr;
use std::os::unix::fs::MetadataExt;

use camino::{Utf8Path, Utf8PathBuf};
use libc::{c_int, c_long, seccomp_notif};

use crate::platform::Intent::{Alter, Elevate, Probe, Read, Replace};
use crate::platform::{Intent, Witness};
use Argument::{At, Bare};
use Use::{Execute, MakeDirectory, Open, OpenHow, Plain};

/// Which argument holds a path.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    Bare(usize),
    /// The one before it is the directory that the path starts from.
    At(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Use {
    Plain(Intent),
    /// The next argument holds the flags.
    Open,
    /// The next argument points to the flags.
    OpenHow,
    MakeDirectory,
    Execute,
}

#[rustfmt::skip]
pub(super) const CALLS: &[(c_long, &[(Argument, Use)])] = &[
    (libc::SYS_openat, &[(At(1), Open)]),
    (libc::SYS_openat2, &[(At(1), OpenHow)]),
    (libc::SYS_statx, &[(At(1), Plain(Probe))]),
    (libc::SYS_newfstatat, &[(At(1), Plain(Probe))]),
    (libc::SYS_faccessat, &[(At(1), Plain(Probe))]),
    (libc::SYS_faccessat2, &[(At(1), Plain(Probe))]),
    (libc::SYS_execve, &[(Bare(0), Execute)]),
    (libc::SYS_mkdirat, &[(At(1), MakeDirectory)]),
    (libc::SYS_unlinkat, &[(At(1), Plain(Alter))]),
    (libc::SYS_truncate, &[(Bare(0), Plain(Alter))]),
    (libc::SYS_fchmodat, &[(At(1), Plain(Alter))]),
    (libc::SYS_utimensat, &[(At(1), Plain(Alter))]),
    (libc::SYS_symlinkat, &[(At(2), Plain(Replace))]),
    (libc::SYS_linkat, &[(At(1), Plain(Read)), (At(1), Plain(Alter)), (At(3), Plain(Replace))]),
    (libc::SYS_renameat, &[(At(1), Plain(Read)), (At(1), Plain(Alter)), (At(3), Plain(Replace))]),
    (libc::SYS_renameat2, &[(At(1), Plain(Read)), (At(1), Plain(Alter)), (At(3), Plain(Replace))]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_open, &[(Bare(0), Open)]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_creat, &[(Bare(0), Plain(Replace))]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_stat, &[(Bare(0), Plain(Probe))]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_lstat, &[(Bare(0), Plain(Probe))]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_access, &[(Bare(0), Plain(Probe))]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_mkdir, &[(Bare(0), MakeDirectory)]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_rmdir, &[(Bare(0), Plain(Alter))]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_unlink, &[(Bare(0), Plain(Alter))]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_chmod, &[(Bare(0), Plain(Alter))]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_symlink, &[(Bare(1), Plain(Replace))]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_link, &[(Bare(0), Plain(Read)), (Bare(0), Plain(Alter)), (Bare(1), Plain(Replace))]),
    #[cfg(target_arch = "x86_64")] (libc::SYS_rename, &[(Bare(0), Plain(Read)), (Bare(0), Plain(Alter)), (Bare(1), Plain(Replace))]),
];

/// Tells nothing of a path that cannot be read, or that is not UTF-8.
pub(super) fn describe(call: &seccomp_notif, witness: &mut Witness) -> Option<()> {
    let number = c_long::from(call.data.nr);
    let (_, uses) = CALLS.iter().find(|(known, _)| *known == number)?;
    let caller = Caller(call);
    for &(argument, usage) in *uses {
        let (At(index) | Bare(index)) = argument;
        let path = caller.path(argument)?;
        let next = call.data.args[index + 1];
        let intents: &[Intent] = match usage {
            Plain(intent) => &[intent],
            Open => intents_of_open(next as c_int),
            OpenHow => intents_of_open(caller.word(next)? as c_int),
            MakeDirectory if path.exists() => &[],
            MakeDirectory => &[Replace],
            Execute if gains_privileges(&path) => &[Elevate],
            Execute => &[Read],
        };
        for &intent in intents {
            witness(&path, intent);
        }
    }
    Some(())
}

struct Caller<'a>(&'a seccomp_notif);

impl Caller<'_> {
    /// `None` for the empty path, which stands for a file that is open already.
    fn path(&self, argument: Argument) -> Option<Utf8PathBuf> {
        let (At(index) | Bare(index)) = argument;
        let (thread, arguments) = (self.0.pid, self.0.data.args);
        let mut bytes = [0; libc::PATH_MAX as usize];
        let text = CStr::from_bytes_until_nul(self.read(arguments[index], &mut bytes)?).ok()?;
        let path = Utf8Path::new(text.to_str().ok().filter(|it| !it.is_empty())?);
        if path.is_absolute() {
            return Some(path.to_owned());
        }
        let start = match argument {
            At(_) if arguments[index - 1] as c_int != libc::AT_FDCWD => {
                format!("/proc/{thread}/fd/{}", arguments[index - 1] as c_int)
            }
            _ => format!("/proc/{thread}/cwd"),
        };
        Some(Utf8Path::new(&start).read_link_utf8().ok()?.join(path))
    }

    fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_ne_bytes(
            self.read(address, &mut [0; 8])?.try_into().ok()?,
        ))
    }

    /// As much of the caller's memory as is mapped there.
    fn read<'b>(&self, address: u64, buffer: &'b mut [u8]) -> Option<&'b [u8]> {
        let iov_len = buffer.len();
        let [ours, theirs] = [buffer.as_mut_ptr().cast(), address as *mut _]
            .map(|iov_base| libc::iovec { iov_base, iov_len });
        // SAFETY: the kernel writes only to `buffer`, and checks the other process's address.
        let length =
            unsafe { libc::process_vm_readv(self.0.pid.cast_signed(), &ours, 1, &theirs, 1, 0) };
        buffer.get(..length.try_into().ok()?)
    }
}

fn intents_of_open(flags: c_int) -> &'static [Intent] {
    let has = |wanted| flags & wanted == wanted;
    match flags & libc::O_ACCMODE {
        // The path is a directory's, and the new file gets no name in it.
        _ if has(libc::O_TMPFILE) => &[],
        _ if has(libc::O_PATH) => &[Probe],
        _ if has(libc::O_TRUNC) || has(libc::O_CREAT | libc::O_EXCL) => &[Replace],
        libc::O_WRONLY => &[Alter],
        libc::O_RDONLY if !has(libc::O_CREAT) => &[Read],
        _ => &[Read, Alter],
    }
}

fn gains_privileges(program: &Utf8Path) -> bool {
    let sets_id = program
        .metadata()
        .is_ok_and(|it| it.mode() & (libc::S_ISUID | libc::S_ISGID) != 0);
    let capabilities = rustix::fs::getxattr(program.as_str(), "security.capability", &mut [0; 64]);
    (sets_id || capabilities.is_ok()) && !rustix::process::geteuid().is_root()
}
