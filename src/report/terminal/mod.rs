//! Runs as people watch them.

mod console;
mod failure;
mod links;
mod status;
mod tables;

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use camino::{Utf8Path, Utf8PathBuf};

pub use console::Console;

use self::links::Links;
use self::status::{Status, Tracker};
use super::Mode;
use super::run::Run;
use super::text::color::{BOLD, DIM, GREEN, RED, YELLOW, paint};
use super::text::{
    excerpt, failures, indent, label, one_line, plural, seconds, status_word, tally,
};
use crate::event::{
    Action, CriticalKind, Entry, Event, Failure, LoopState, Progress, Record, RunStart, RunStatus,
    UnitResult, UnitStatus,
};

/// How many differing failures of one line are shown, as a loop can hold thousands.
const PER_LINE: usize = 3;
/// Seconds from which a unit gets a line of its own where there is no status line.
const SLOW: f64 = 1.0;

#[derive(Debug)]
pub struct Terminal {
    console: Console,
    links: Links,
    mode: Mode,
    verbose: bool,
    tracker: Tracker,
    shown: Shown,
    /// The events come from a loop, and not from logs.
    has_loop: bool,
}

/// What the current run has put on the screen.
#[derive(Debug, Default)]
struct Shown {
    /// By profile, file and line.
    failures: HashMap<(String, Utf8PathBuf, u32), Vec<Failure>>,
    count: usize,
    /// The units, by id and profile, that those failures were in.
    units: HashSet<(String, String)>,
    outputs: usize,
    several_profiles: bool,
}

impl Terminal {
    pub fn new(console: Console, root: &Utf8Path, mode: Mode, verbose: bool) -> Self {
        let links = Links::new(root, console.is_live());
        Self {
            console,
            links,
            mode,
            verbose,
            tracker: Tracker::start(),
            shown: Shown::default(),
            has_loop: false,
        }
    }

    pub fn accept(&mut self, event: &Event) {
        match event {
            Event::Log(record) => match &record.entry {
                Entry::System { state, message } => {
                    self.has_loop = true;
                    return self.show_state(*state, message);
                }
                // The command ends with this one as its error.
                Entry::CriticalError(error)
                    if error.kind == CriticalKind::Setup
                        && error.action == Action::Exiting
                        && self.has_loop =>
                {
                    return;
                }
                Entry::CriticalError(error) => {
                    return self.console.print(failure::critical(error, &self.links));
                }
                Entry::TestRunEnd(_) => return self.console.set_status(Status::Blank),
                Entry::TestRunStart(start) => self.show_start(record, start),
                Entry::TestResult(result) => self.show_result(result),
            },
            Event::Progress(progress) => match progress {
                Progress::UnitFound {
                    unit,
                    profile,
                    expected_duration,
                } => {
                    self.tracker.found(unit, profile, *expected_duration);
                }
                Progress::UnitStarted {
                    unit,
                    profile,
                    worker,
                } => self.tracker.started(unit, profile, *worker),
                Progress::RuntimeFailure {
                    id,
                    profile,
                    failure,
                } => self.show_failure(id, profile, failure),
                Progress::Coverage { .. } => {}
            },
        }
        if self.console.is_live() {
            self.console.set_status(self.tracker.status());
        }
    }

    pub(super) fn show_end(&self, run: &Run) {
        let counts = run.end.counts;
        // Under watch, the next save superseded the run, and its tables would only be in the way.
        if self.mode == Mode::Watch
            && run.end.status == RunStatus::Cancelled
            && !counts.has_failures()
        {
            return self
                .console
                .print(paint(DIM, format!("Cancelled: {}", tally(run))));
        }
        let mut text = String::new();
        let hidden = counts
            .failed
            .saturating_add(counts.errored)
            .saturating_sub(self.shown.count as u64);
        if hidden > 0 {
            let more = plural(hidden.try_into().unwrap_or(usize::MAX), "more failure");
            text += &format!("\n{}\n", paint(DIM, format!("… and {more}")));
        }
        text += &tables::usage(run, self.verbose);
        text += &tables::coverage(run, self.verbose);
        text += &tables::summary(run, self.verbose);
        self.console
            .print(format!("{text}\n{} {}", badge(run.end.status), tally(run)));
    }

    /// How many failures of a run are shown in full; four times as many get a line each.
    fn limit(&self) -> usize {
        if self.verbose { 100 } else { 10 }
    }

    fn show_state(&self, state: LoopState, message: &str) {
        let message = one_line(message, 300);
        if !self.console.is_live() && self.mode == Mode::Watch {
            return self.console.print(message);
        }
        self.console.set_status(match state {
            LoopState::Starting => Status::Starting {
                since: Instant::now(),
                message,
            },
            LoopState::Idle => Status::Idle(message),
            LoopState::Stopped => Status::Blank,
        });
    }

    fn show_start(&mut self, record: &Record, start: &RunStart) {
        self.tracker = Tracker::start();
        self.shown = Shown {
            several_profiles: start.profiles.len() > 1,
            ..Shown::default()
        };
        if self.mode == Mode::Once {
            return;
        }
        let mut changed: Vec<_> = start
            .changed
            .iter()
            .take(3)
            .map(|path| one_line(path.as_str(), 60))
            .collect();
        if start.changed.len() > changed.len() {
            changed.push(format!("and {} more", start.changed.len() - changed.len()));
        }
        let title = format!("━━ Run {}", record.run.unwrap_or_default());
        let clock = record.timestamp.get(11..19).unwrap_or_default();
        let line = format!(
            "{}  {}  {}",
            paint(BOLD, title),
            paint(DIM, clock),
            changed.join(", ")
        );
        self.console.print(format!("\n{}", line.trim_end()));
    }

    /// Once, although a failure is told as it occurs, after a restart, and again in the result.
    fn show_failure(&mut self, id: &str, profile: &str, failure: &Failure) {
        let limit = self.limit();
        let per_line = if self.verbose { limit } else { PER_LINE };
        if self.shown.count >= 5 * limit {
            return;
        }
        let key = (profile.to_owned(), failure.file.clone(), failure.line);
        let earlier = self.shown.failures.entry(key).or_default();
        let alike = |other: &Failure| {
            (other.kind, &other.testset, &other.evaluated)
                == (failure.kind, &failure.testset, &failure.evaluated)
        };
        if earlier.len() >= per_line || earlier.iter().any(alike) {
            return;
        }
        let in_full = self.shown.count < limit && (earlier.is_empty() || self.verbose);
        earlier.push(failure.clone());
        self.shown.count += 1;
        self.shown.units.insert((id.to_owned(), profile.to_owned()));
        self.console.print(if in_full {
            let context = if failure.testset.is_empty() {
                id.to_owned()
            } else {
                failure.testset.join(" › ")
            };
            failure::full(failure, &self.qualify(&context, profile), &self.links)
        } else {
            failure::short(failure, &self.links)
        });
    }

    fn show_result(&mut self, result: &UnitResult) {
        self.tracker.finished(result);
        let name = |terminal: &Self| {
            one_line(&terminal.qualify(label(&result.unit), &result.profile), 160)
        };
        if result.status == UnitStatus::Failed {
            for failure in failures(result) {
                self.show_failure(&result.unit.id, &result.profile, &failure);
            }
            let output = result
                .output
                .as_deref()
                .filter(|output| !output.trim().is_empty());
            if let Some(output) = output.filter(|_| self.shown.outputs < self.limit()) {
                self.shown.outputs += 1;
                let title = paint(DIM, format!("Output of {}:", name(self)));
                let output = excerpt(output, 3 * self.limit(), 400);
                self.console.print(format!(
                    "\n{title}\n{}",
                    indent(&output, &paint(DIM, "  │ "))
                ));
            }
        }
        let blamed = !self.shown.units.is_empty()
            && self
                .shown
                .units
                .contains(&(result.unit.id.clone(), result.profile.clone()));
        let slow =
            !self.console.is_live() && result.usage.duration >= SLOW && result.worker.is_some();
        let (mark, note) = match result.status {
            UnitStatus::Success if result.flaky => {
                (paint(YELLOW, '~'), "is flaky: it passed on a retry".into())
            }
            UnitStatus::Success if blamed => (paint(GREEN, '✓'), "passed when it ran again".into()),
            UnitStatus::Success if slow => (paint(GREEN, '✓'), seconds(result.usage.duration)),
            UnitStatus::Failed if slow => (paint(RED, '✗'), seconds(result.usage.duration)),
            _ => return,
        };
        self.console
            .print(format!("{mark} {} {}", name(self), paint(DIM, note)));
    }

    fn qualify(&self, name: &str, profile: &str) -> String {
        if self.shown.several_profiles {
            format!("{name} [{profile}]")
        } else {
            name.to_owned()
        }
    }
}

fn badge(status: RunStatus) -> String {
    let color = match status {
        RunStatus::Success => GREEN,
        RunStatus::Failed => RED,
        RunStatus::Cancelled | RunStatus::NoTests => YELLOW,
    };
    paint(color.bold().invert(), format!(" {} ", status_word(status)))
}
