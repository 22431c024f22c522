//! Linux holds each chosen system call until a thread here has seen it: `seccomp_unotify(2)`.
//!
//! The filter refuses nothing. It belongs to a thread, and passes to all that the thread starts.

mod calls;

use std::collections::HashMap;
use std::io::{self, PipeReader, PipeWriter};
use std::mem::offset_of;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use libc::{c_int, seccomp_data, seccomp_notif, seccomp_notif_resp, sock_filter};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal};

use super::Witness;
use calls::CALLS;

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`. A program for another has other call numbers.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    0xC000_003E
} else {
    0xC000_00B7
};
/// `SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP`: the two sides take turns on one core.
const TAKE_TURNS: u64 = 1;

/// Dropping it kills the observed, whose calls would fail with no one to see them.
#[derive(Debug)]
pub struct Observer {
    observed: Observed,
    _running: PipeWriter,
}

/// Each living process that has made a call, by a handle that outlasts the reuse of its id.
#[derive(Clone, Debug, Default)]
struct Observed(Arc<Mutex<HashMap<u32, OwnedFd>>>);

impl Observer {
    /// Observes what `spawn` starts, unless the kernel or a sandbox does not allow that.
    pub fn around<T: Send>(
        spawn: impl FnOnce() -> T + Send,
        witness: Witness,
    ) -> (T, Option<Self>) {
        let (sender, listeners) = std::sync::mpsc::channel();
        let Ok((stopped, running)) = io::pipe() else {
            return (spawn(), None);
        };
        let observer = Self {
            observed: Observed::default(),
            _running: running,
        };
        let observed = observer.observed.clone();
        thread::spawn(move || {
            if let Ok(listener) = listeners.recv() {
                serve(&listener, &stopped, &observed, witness);
            }
        });
        let filtered = || {
            let is_observed = install_filter().is_some_and(|it| sender.send(it).is_ok());
            (spawn(), is_observed.then_some(observer))
        };
        let outcome = thread::scope(|scope| scope.spawn(filtered).join());
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// How many of the observed are alive.
    pub fn count(&self) -> usize {
        self.observed
            .lock()
            .values()
            .filter(|it| is_alive(it))
            .count()
    }

    /// Reaches those that have left their process group, too.
    pub fn kill_all(&self) {
        for (_, process) in self.observed.lock().drain() {
            let _ = pidfd_send_signal(process, Signal::KILL);
        }
    }
}

impl Drop for Observer {
    fn drop(&mut self) {
        self.kill_all();
    }
}

impl Observed {
    fn lock(&self) -> MutexGuard<'_, HashMap<u32, OwnedFd>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Only a process's first thread has a handle, which leaves out the thread that spawns.
    fn note(&self, thread: u32) {
        let mut processes = self.lock();
        if !processes.contains_key(&thread)
            && let Some(id) = Pid::from_raw(thread.cast_signed())
            && let Ok(process) = pidfd_open(id, PidfdFlags::empty())
        {
            processes.retain(|_, process| is_alive(process));
            processes.insert(thread, process);
        }
    }
}

fn is_alive(process: &OwnedFd) -> bool {
    let mut exit = [PollFd::new(process, PollFlags::IN)];
    poll(&mut exit, Some(&Timespec::default())) != Ok(1)
}

fn install_filter() -> Option<OwnedFd> {
    let mut program = program();
    let program = libc::sock_fprog {
        len: program.len().try_into().ok()?,
        filter: program.as_mut_ptr(),
    };
    // The last flag does nothing by itself, but kernels too old to let a call go on refuse it.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER
        | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW
        | libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH;
    // Since 5.19 a call that has been received waits for its answer through any signal but a fatal one.
    let choices = [flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, flags];
    let operation = libc::SECCOMP_SET_MODE_FILTER;
    // SAFETY: the kernel copies the program, and returns a descriptor that nothing else owns.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64);
        let listener = choices.into_iter().find_map(|flags| {
            let listener = libc::syscall(libc::SYS_seccomp, operation, flags, &raw const program);
            c_int::try_from(listener).ok().filter(|it| *it >= 0)
        })?;
        // Only a hint, which kernels before 6.6 refuse.
        libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, TAKE_TURNS);
        Some(OwnedFd::from_raw_fd(listener))
    }
}

/// In classic BPF: notify of the calls in the table, and allow all others.
fn program() -> Vec<sock_filter> {
    let instruction = |code: u32, k: u32, jt: usize, jf: usize| sock_filter {
        code: code as u16,
        k,
        jt: jt as u8,
        jf: jf as u8,
    };
    let load = |offset: usize| instruction(libc::BPF_LD | libc::BPF_ABS, offset as u32, 0, 0);
    let skip_if =
        |value, equal, other| instruction(libc::BPF_JMP | libc::BPF_JEQ, value, equal, other);
    let answer = |action| instruction(libc::BPF_RET, action, 0, 0);

    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        skip_if(ARCHITECTURE, 0, CALLS.len() + 1),
        load(offset_of!(seccomp_data, nr)),
    ];
    let numbers = CALLS.iter().map(|(number, _)| *number as u32).enumerate();
    program.extend(numbers.map(|(index, number)| skip_if(number, CALLS.len() - index, 0)));
    program.extend([libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF].map(answer));
    program
}

/// Until the observer is dropped, or no process is left under the filter.
fn serve(listener: &OwnedFd, stopped: &PipeReader, observed: &Observed, mut witness: Witness) {
    let mut awaited =
        [listener.as_fd(), stopped.as_fd()].map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN));
    let listener = listener.as_raw_fd();
    while retry_on_intr(|| poll(&mut awaited, None)).is_ok()
        && let [calls, stop] = awaited.each_ref().map(PollFd::revents)
        && stop.is_empty()
        && !calls.contains(PollFlags::HUP)
    {
        // SAFETY: it is plain data, and the kernel wants it zeroed.
        let mut call: seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request fills in a `seccomp_notif`. It fails if the caller has been interrupted.
        if !calls.contains(PollFlags::IN)
            || unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut call) } != 0
        {
            continue;
        }
        observed.note(call.pid);
        calls::describe(&call, &mut witness);
        let answer = seccomp_notif_resp {
            id: call.id,
            val: 0,
            error: 0,
            flags: libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32,
        };
        // SAFETY: this request reads a `seccomp_notif_resp`.
        unsafe { libc::ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const answer) };
    }
}
