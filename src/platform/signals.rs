//! The signals that ask a program to end.

use std::ffi::c_int;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::StreamExt;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::{SigId, flag, low_level};
use signal_hook_tokio::Signals;

const ENDING: [c_int; 3] = [SIGINT, SIGTERM, SIGHUP];

/// Catches Ctrl-C, `SIGTERM` and `SIGHUP` from this call on, and resolves at the first.
pub fn interrupted() -> io::Result<impl Future<Output = ()>> {
    let mut signals = Signals::new(ENDING)?;
    Ok(async move {
        signals.next().await;
    })
}

/// Catches the same signals for as long as it lives, for code that blocks.
#[derive(Debug)]
pub struct Interruption {
    flag: Arc<AtomicBool>,
    listeners: Vec<SigId>,
}

impl Interruption {
    pub fn catch() -> Self {
        let flag = Arc::default();
        let listen = |signal| flag::register(signal, Arc::clone(&flag)).ok();
        let listeners = ENDING.into_iter().filter_map(listen).collect();
        Self { flag, listeners }
    }

    pub fn has_come(&self) -> bool {
        self.flag.load(Ordering::Relaxed)
    }
}

impl Drop for Interruption {
    fn drop(&mut self) {
        for listener in self.listeners.drain(..) {
            low_level::unregister(listener);
        }
    }
}
