//! Hands each event to every output, and each whole run to the reports.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::github::Github;
use super::handlers::Handlers;
use super::run::Run;
use super::terminal::Terminal;
use super::text::{BEGIN_MARKER, brief, quickfix, quickfix_error};
use super::{Console, Format, LogWriter, Mode, ReportFile, ReportKind, Sink};
use crate::config::Config;
use crate::event::{CriticalKind, Entry, Event, FileCoverage, Progress, Record, RunId, RunStatus};
use crate::platform::Interruption;

/// How long an exit in a hurry waits for the handlers, and then for the terminal.
const GRACE: Duration = Duration::from_millis(200);

/// Which outputs are wanted.
#[derive(Debug, Default)]
pub struct Choices {
    pub log: Option<LogWriter>,
    pub files: Vec<ReportFile>,
    /// The JSON report takes standard output, and all else goes to standard error.
    pub print_json: bool,
    pub format: Format,
    pub verbose: bool,
}

#[derive(Debug)]
pub struct Outputs {
    choices: Choices,
    root: Utf8PathBuf,
    mode: Mode,
    console: Console,
    terminal: Terminal,
    github: Option<Github>,
    handlers: Option<Handlers>,
    /// Since the last run ended.
    records: Vec<Record>,
    coverage: Vec<FileCoverage>,
    last_end: Option<RunStatus>,
    /// Whoever ends the process is waiting for it.
    hurry: bool,
    finished: bool,
    error: Option<anyhow::Error>,
}

impl Outputs {
    pub fn new(choices: Choices, root: &Utf8Path, mode: Mode) -> Self {
        let console = if choices.print_json {
            Console::stderr()
        } else {
            Console::stdout()
        };
        Self {
            terminal: Terminal::new(console.clone(), root, mode, choices.verbose),
            github: Github::detect(root).filter(|_| mode == Mode::Once),
            choices,
            root: root.to_owned(),
            mode,
            console,
            handlers: None,
            records: Vec::new(),
            coverage: Vec::new(),
            last_end: None,
            hurry: mode == Mode::Watch,
            finished: false,
            error: None,
        }
    }

    /// Runs the handlers of each configuration that [`Sink::configure`] is given.
    /// `stop` is called from another thread, with a run that may be over by then.
    pub fn run_handlers(&mut self, stop: impl Fn(RunId) + Send + Sync + 'static) {
        self.handlers = Some(Handlers::new(&self.root, self.console(), Arc::new(stop)));
    }

    pub fn console(&self) -> Console {
        self.console.clone()
    }

    fn collect(&mut self, record: &Record) {
        match &record.entry {
            Entry::TestRunStart(_) => {
                self.records.clear();
                self.coverage.clear();
                if let Some(github) = &self.github {
                    self.console.print(github.pause_commands());
                }
                if self.choices.format == Format::Quickfix {
                    self.console.print(BEGIN_MARKER);
                }
            }
            Entry::System { .. } => return,
            // No verdict will follow to tell of it.
            Entry::CriticalError(error)
                if record.run.is_none() && error.kind != CriticalKind::WorldAge =>
            {
                if self.choices.format == Format::Quickfix {
                    self.console.print(quickfix_error(error, &self.root));
                }
                if self.mode == Mode::Watch {
                    return;
                }
            }
            _ => {}
        }
        self.records.push(record.clone());
        if let Entry::TestRunEnd(end) = &record.entry {
            self.last_end = Some(end.status);
            self.hurry |= end.status == RunStatus::Cancelled && !end.counts.has_failures();
            self.report_run();
        }
    }

    fn report_run(&mut self) {
        let (records, coverage) = (
            std::mem::take(&mut self.records),
            std::mem::take(&mut self.coverage),
        );
        let run = Run::new(&records, &coverage);
        match self.choices.format {
            _ if self.last_end.is_none() => {}
            Format::Pretty => self.terminal.show_end(&run),
            Format::Brief => self.console.print(brief(&records)),
            Format::Quickfix => self.console.print(quickfix(&records, &self.root)),
        }
        let mut outcomes = Vec::new();
        for file in &self.choices.files {
            if file.kind == ReportKind::Lcov && coverage.is_empty() {
                // An editor keeps its gutters through a run that was cut short.
                if self.mode == Mode::Watch && run.end.status != RunStatus::Success {
                    continue;
                }
                self.console
                    .warn("the run has no coverage, so the LCOV file is empty");
            }
            outcomes.push(file.write(&run));
        }
        if let Some(github) = &self.github {
            self.console.print(github.annotations(&run));
            outcomes.push(github.write_summary(&run));
        }
        if self.choices.print_json {
            let printed = ReportKind::Json.write(&run, std::io::stdout().lock());
            outcomes.push(printed.context("cannot print the JSON report"));
        }
        outcomes.into_iter().for_each(|outcome| self.note(outcome));
    }

    /// A loop says what failed and goes on. A single run keeps the first error for its exit.
    fn note(&mut self, outcome: Result<()>) {
        match outcome {
            Ok(()) => {}
            Err(error) if self.mode == Mode::Once && self.error.is_none() => {
                self.error = Some(error)
            }
            Err(error) => self.console.warn(&format!("{error:#}")),
        }
    }
}

impl Sink for Outputs {
    fn accept(&mut self, event: &Event) -> Result<()> {
        // The log goes first, as agents are waiting on it.
        let logged = self
            .choices
            .log
            .as_mut()
            .map_or(Ok(()), |log| log.accept(event));
        self.note(logged);
        if self.choices.format == Format::Pretty {
            self.terminal.accept(event);
        }
        match event {
            Event::Log(record) => self.collect(record),
            Event::Progress(Progress::Coverage { files }) => self.coverage.clone_from(files),
            Event::Progress(_) => {}
        }
        // After the reports, so that a handler of the run's end can read them.
        if let Some(handlers) = &mut self.handlers {
            handlers.accept(event);
        }
        Ok(())
    }

    fn configure(&mut self, config: &Config) {
        if let Some(handlers) = &mut self.handlers {
            handlers.set(&config.handlers);
        }
    }

    fn finish(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.finished, true) {
            return Ok(());
        }
        // An earlier run's reports must not pass for those of a run that never ended.
        if self.mode == Mode::Once && self.last_end.is_none() {
            self.hurry |= self
                .records
                .iter()
                .all(|record| !matches!(record.entry, Entry::CriticalError(_)));
            self.report_run();
        }
        let (hurry, interruption) = (self.hurry, Interruption::catch());
        let wait = |done: &dyn Fn() -> bool| {
            let since = Instant::now();
            while !(done() || (hurry || interruption.has_come()) && since.elapsed() > GRACE) {
                std::thread::sleep(Duration::from_millis(1));
            }
        };
        if let Some(handlers) = self.handlers.take() {
            handlers.finish(wait);
        }
        self.console.close();
        wait(&|| self.console.is_closed());
        self.error.take().map_or(Ok(()), Err)
    }
}

/// An early return still restores the terminal, and leaves no handler behind.
impl Drop for Outputs {
    fn drop(&mut self) {
        self.finish().ok();
    }
}
