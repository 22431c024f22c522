//! Taking and showing measurements.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use revloop::event::RunStatus;

use crate::support::log::Log;
use crate::support::processes::resident_bytes;
use crate::support::watching::Watching;

pub fn median(repeats: u32, once: impl FnMut(u32) -> Result<Duration>) -> Result<Duration> {
    let mut times = (1..=repeats).map(once).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[times.len() / 2])
}

/// From just before `save` until the log holds a verdict, which must be a success.
pub fn save_to_verdict(watching: &mut Watching, save: impl FnOnce()) -> Result<(Duration, Log)> {
    let start = Instant::now();
    save();
    let verdict = watching.next_verdict()?;
    ensure!(
        verdict.end().status == RunStatus::Success,
        "{:?}: {:?}",
        verdict.end(),
        verdict.first_failure()
    );
    Ok((verdict.seen - start, verdict))
}

/// The time and the peak memory of a command that must succeed. Memory is sampled.
pub fn to_its_end(mut command: Command) -> Result<(Duration, ByteSize)> {
    let start = Instant::now();
    let mut child = command.stdout(Stdio::null()).spawn()?;
    let mut peak = 0;
    while child.try_wait()?.is_none() {
        peak = peak.max(resident_bytes(child.id()));
        std::thread::sleep(Duration::from_millis(2));
    }
    ensure!(child.wait()?.success(), "{command:?} failed");
    Ok((start.elapsed(), ByteSize(peak)))
}

pub fn shown(time: Duration) -> String {
    match time.as_secs_f64() {
        seconds @ 1.0.. => format!("{seconds:.2} s"),
        seconds => format!("{:.1} ms", 1000.0 * seconds),
    }
}
