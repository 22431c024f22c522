//! Plain words for failures and verdicts, shared by every output that people or agents read.

mod brief;
pub mod color;
mod diff;
mod failure;
mod quickfix;

use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

pub use brief::brief;
pub use failure::{describe, difference, failures, fields, fold, frames, headline, title};
pub use quickfix::{BEGIN_MARKER, END_MARKER, quickfix, quickfix_error};

use super::run::Run;
use crate::event::{RunStatus, Unit, UnitKind, UnitStatus};

/// Sources are far smaller; reading a larger file would hold up the loop.
const MAX_SOURCE_BYTES: u64 = 4 << 20;

/// Drops what could steer a terminal, and what XML forbids.
pub fn clean(text: &str) -> String {
    // By line, so that an escape sequence left open swallows no more than that.
    let lines = text.split('\n').map(|line| {
        anstream::adapter::strip_str(line)
            .to_string()
            .replace('\t', "    ")
            .replace(
                |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'),
                "",
            )
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// The head and tail of a text that is longer than `limit` characters.
pub fn clip(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let tail = limit / 3;
    let head = text.chars().take(limit - tail - 1);
    head.chain(['…'])
        .chain(text.chars().skip(length - tail))
        .collect()
}

/// Clean, on one line and within `limit` characters.
pub fn one_line(text: &str, limit: usize) -> String {
    let text = clean(text);
    let lines: Vec<_> = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    clip(&lines.join(" "), limit)
}

/// Clean, and within `limit` lines of `width` characters, with the cut stated.
pub fn excerpt(text: &str, limit: usize, width: usize) -> String {
    let mut lines: Vec<_> = clean(text)
        .trim_end()
        .lines()
        .map(|line| clip(line, width))
        .collect();
    if lines.len() > limit + 1 {
        let cut = lines.len() - limit;
        let head = limit.div_ceil(2);
        lines.splice(head..head + cut, [format!("… {cut} lines left out …")]);
    }
    lines.join("\n")
}

/// Each line after `prefix`, and ended.
pub fn indent(text: &str, prefix: &str) -> String {
    text.lines().flat_map(|line| [prefix, line, "\n"]).collect()
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

pub fn seconds(seconds: f64) -> String {
    let time = duration(seconds);
    match time.as_secs() {
        0 => format!("{}ms", time.as_millis()),
        1..60 => format!("{seconds:.1}s"),
        whole => format!("{}m{:02}s", whole / 60, whole % 60),
    }
}

/// A unit's id, without the package that every item's starts with.
pub fn label(unit: &Unit) -> &str {
    match (unit.kind, unit.id.split_once('/')) {
        (UnitKind::Item, Some((package, rest))) if package.contains('@') => rest,
        _ => &unit.id,
    }
}

pub fn status_word(status: RunStatus) -> &'static str {
    match status {
        RunStatus::Success => "PASSED",
        RunStatus::Failed => "FAILED",
        RunStatus::Cancelled => "CANCELLED",
        RunStatus::NoTests => "NO TESTS",
    }
}

/// What follows the status: `1 failed, 11 passed in 266ms (only units tagged fast)`.
pub fn tally(run: &Run) -> String {
    let counts = run.end.counts;
    let mut parts = Vec::new();
    for (count, word) in [
        (counts.failed, "failed"),
        (counts.errored, "errored"),
        (counts.passed, "passed"),
        (counts.broken, "broken"),
    ] {
        if count > 0 {
            parts.push(format!("{count} {word}"));
        }
    }
    for (count, word) in [
        (run.with_status(UnitStatus::Skipped).count(), "skipped"),
        (run.flaky().count(), "flaky"),
    ] {
        if count > 0 {
            parts.push(format!("{} {word}", plural(count, "unit")));
        }
    }
    if parts.is_empty() {
        parts.push("no test ran".to_owned());
    }
    let mut text = format!("{} in {}", parts.join(", "), seconds(run.end.duration));
    if let Some(shard) = run.start.and_then(|start| start.shard) {
        text += &format!(" (shard {}/{})", shard.index, shard.count);
    }
    if let Some(filter) = &run.end.filter {
        text += &format!(" (filtered: {})", one_line(filter, 200));
    }
    text
}

pub fn verdict(run: &Run) -> String {
    format!("{}: {}", status_word(run.end.status), tally(run))
}

/// A path of the package at `root`, as it can be opened from `directory`.
pub fn path_from(directory: &Utf8Path, root: &Utf8Path, file: &Utf8Path) -> Utf8PathBuf {
    let path = root.join(file);
    path.strip_prefix(directory)
        .map_or_else(|_| path.clone(), Utf8Path::to_owned)
}

/// `file:line`, as it can be opened from the current directory.
pub fn place(root: &Utf8Path, file: &Utf8Path, line: u32) -> String {
    let here = camino::absolute_utf8(".").unwrap_or_default();
    one_line(
        &format!("{}:{line}", path_from(&here, root, file)),
        usize::MAX,
    )
}

/// The text of a source file, for showing a place in it.
pub fn source_text(path: &Utf8Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    let is_fit = metadata.is_file() && metadata.len() <= MAX_SOURCE_BYTES;
    let bytes = is_fit.then(|| std::fs::read(path))?.ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.trim_start_matches('\u{feff}').to_owned())
}
