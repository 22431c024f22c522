//! The user's commands, each given the events that it chose.

mod files;
mod runner;

use camino::Utf8Path;
use serde::Serialize;
use serde_json::{Map, Value};

use self::files::{FileEvent, Files};
use self::runner::{Runner, Stop, Surroundings};
use super::Console;
use crate::config::{Handler, HandlerEvent};
use crate::event::{Entry, Event, Progress, RunId, timestamp};

#[derive(Debug)]
pub struct Handlers {
    surroundings: Surroundings,
    runners: Vec<(Handler, Runner)>,
    /// No longer configured, and still working off their events.
    leaving: Vec<Runner>,
    files: Files,
    run: Option<RunId>,
}

impl Handlers {
    pub fn new(root: &Utf8Path, console: Console, stop: Stop) -> Self {
        Self {
            surroundings: Surroundings {
                root: root.to_owned(),
                console,
                stop,
            },
            runners: Vec::new(),
            leaving: Vec::new(),
            files: Files::default(),
            run: None,
        }
    }

    /// A handler that stays the same keeps its queue, and so the order of its events.
    pub fn set(&mut self, handlers: &[Handler]) {
        let mut before = std::mem::take(&mut self.runners);
        for handler in handlers {
            self.runners
                .push(match before.iter().position(|(old, _)| old == handler) {
                    Some(at) => before.remove(at),
                    None => (
                        handler.clone(),
                        Runner::start(handler.clone(), self.surroundings.clone()),
                    ),
                });
        }
        self.leaving.retain(|runner| !runner.is_finished());
        for (_, runner) in before {
            runner.close();
            self.leaving.push(runner);
        }
    }

    pub fn accept(&mut self, event: &Event) {
        if let Event::Log(record) = event {
            self.run = record.run;
        }
        if self.runners.is_empty() {
            self.files = Files::default();
            return;
        }
        let (before, after) = self.files.follow(event);
        before.iter().for_each(|event| self.send_file(event));
        match event {
            Event::Log(record) => self.send(log_name(&record.entry), record),
            Event::Progress(progress) => {
                if let Some(name) = progress_name(progress) {
                    self.send(name, progress);
                }
            }
        }
        after.iter().for_each(|event| self.send_file(event));
    }

    /// Lets the handlers work off their events for as long as `wait` allows, and then kills them.
    pub fn finish(mut self, wait: impl Fn(&dyn Fn() -> bool)) {
        self.set(&[]);
        wait(&|| self.leaving.iter().all(Runner::is_finished));
        self.leaving.into_iter().for_each(Runner::kill);
    }

    fn send_file(&self, event: &FileEvent) {
        let name = match event {
            FileEvent::FileStarted { .. } => HandlerEvent::FileStarted,
            FileEvent::FileFinished { .. } => HandlerEvent::FileFinished,
        };
        self.send(name, event);
    }

    fn send(&self, name: HandlerEvent, event: &impl Serialize) {
        for (handler, runner) in self
            .runners
            .iter()
            .filter(|(handler, _)| handler.wants(name))
        {
            let mut object = self.object(event);
            if let Some(keys) = &handler.keys {
                object.retain(|key, _| keys.contains(key));
            }
            runner.send(self.run, format!("{}\n", Value::Object(object)));
        }
    }

    /// In the shape of a log line, with a unit's keys at the top.
    fn object(&self, event: &impl Serialize) -> Map<String, Value> {
        let Ok(Value::Object(mut object)) = serde_json::to_value(event) else {
            unreachable!("every event is a JSON object");
        };
        if let Some(Value::Object(unit)) = object.shift_remove("unit") {
            object.extend(unit);
        }
        object
            .entry("timestamp")
            .or_insert_with(|| timestamp().into());
        object.extend(self.run.map(|run| ("run".to_owned(), run.into())));
        object
    }
}

fn log_name(entry: &Entry) -> HandlerEvent {
    match entry {
        Entry::System { .. } => HandlerEvent::System,
        Entry::TestRunStart(_) => HandlerEvent::TestRunStart,
        Entry::TestResult(_) => HandlerEvent::TestResult,
        Entry::TestRunEnd(_) => HandlerEvent::TestRunEnd,
        Entry::CriticalError(_) => HandlerEvent::CriticalError,
    }
}

fn progress_name(progress: &Progress) -> Option<HandlerEvent> {
    match progress {
        Progress::UnitFound { .. } => Some(HandlerEvent::UnitFound),
        Progress::UnitStarted { .. } => Some(HandlerEvent::UnitStarted),
        Progress::RuntimeFailure { .. } => Some(HandlerEvent::RuntimeFailure),
        Progress::Coverage { .. } => None,
    }
}
