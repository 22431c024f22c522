//! What to run next, as saves and requests come in.

use std::collections::VecDeque;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::ending::critical;
use super::run::{Cut, Order, Purpose, Run};
use super::usage::Usage;
use super::{
    Change, Effect, Ending, Engine, Environment, Request, Selection, Settings, Time, Use, WorkerId,
};
use crate::event::{Action, CriticalKind, Entry, LoopState, RunStart};

/// A file's event can trail the write by this much.
const EVENT_LAG: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub(super) struct Agenda {
    pub standing: Selection,
    /// The standing selection has no verdict for the files as they are.
    standing_due: bool,
    queue: VecDeque<Order>,
    pub audit: Option<Order>,
    /// What the last verdict covers, while the files are as it saw them.
    pub judged: Option<Selection>,
    pub not_before: Option<Time>,
}

impl Agenda {
    pub fn new(standing: Selection, standing_due: bool) -> Self {
        Self {
            standing,
            standing_due,
            ..Self::default()
        }
    }

    /// No verdict so far holds.
    pub fn invalidate(&mut self) {
        self.standing_due = true;
        self.judged = None;
        self.audit = None;
    }

    /// Takes back the order of a superseded run.
    pub fn restore(&mut self, order: Order) {
        match order.purpose {
            Purpose::Audit(_) => self.audit = self.judged.is_some().then_some(order),
            _ if order.tickets.is_empty() => self.standing_due = true,
            _ => self.queue.push_front(order),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty() && !self.standing_due
    }

    fn next(&mut self) -> Option<Order> {
        let standing = || Order {
            selection: self.standing.clone(),
            ..Order::default()
        };
        let order = self
            .queue
            .pop_front()
            .or(self.standing_due.then(standing))?;
        self.standing_due &= !order.serves(&self.standing, false);
        Some(order)
    }
}

impl Engine {
    pub(super) fn on_request(&mut self, request: Request) {
        match request {
            Request::Judge {
                ticket,
                selection,
                fresh,
                again,
            } => {
                let holds = self.agenda.judged.as_ref() == Some(&selection);
                if holds && !fresh && !again && !self.changes.is_pending() {
                    return self.out.push(Effect::Answer(ticket));
                }
                let under_way = self.run.as_mut().map(|run| &mut run.order);
                let mut orders = under_way
                    .filter(|_| !again)
                    .into_iter()
                    .chain(&mut self.agenda.queue);
                match orders.find(|order| order.serves(&selection, fresh)) {
                    Some(order) => order.tickets.push(ticket),
                    None => self.enqueue(Order {
                        purpose: Purpose::Judge,
                        selection,
                        fresh,
                        tickets: vec![ticket],
                    }),
                }
            }
            Request::List(ticket) => self.enqueue(Order {
                purpose: Purpose::List,
                tickets: vec![ticket],
                ..Order::default()
            }),
            Request::Select(selection) => {
                self.agenda.standing = selection;
                self.supersede();
            }
            Request::Cancel(which) => {
                if let Some(run) = self
                    .run
                    .as_mut()
                    .filter(|run| which.is_none() || which == run.id)
                {
                    run.cut(Cut::Cancelled);
                }
            }
            Request::Restart => {
                self.supersede();
                self.resolve_again();
            }
            Request::Stop => match &mut self.run {
                Some(run) => run.cut(Cut::Exit(Ending::Stopped)),
                None => self.exit(Ending::Stopped),
            },
        }
    }

    pub(super) fn on_resolved(&mut self, outcome: Result<Settings, String>) {
        match outcome {
            Ok(settings) => {
                self.pool.reset(settings.profiles.len(), &mut self.out);
                self.changes.usage = Usage::default();
                self.settings = settings;
                self.environment = Environment::Ready;
            }
            // The cause may have been mended in the meantime.
            Err(_) if self.changed_at > self.resolving_since => self.resolve_again(),
            Err(message) => {
                self.established |= self.environment != Environment::Unknown;
                self.break_down(message);
            }
        }
    }

    /// No worker can be had until something changes.
    pub(super) fn break_down(&mut self, message: String) {
        self.environment = Environment::Broken;
        self.pool.reset(0, &mut self.out);
        if let Some(run) = &mut self.run {
            run.cut(Cut::Setup(message));
        } else if !self.established {
            let error = critical(CriticalKind::Setup, Action::Exiting, &message);
            self.out
                .push(Effect::Log(Entry::CriticalError(error), None));
            self.exit(Ending::Setup(message));
        }
    }

    pub(super) fn on_changed(&mut self, files: &[Change], snapshot: String) {
        self.snapshot = snapshot;
        if let Some(file) = files.iter().find(|file| file.defines_environment) {
            if self.pool.workers.values().any(|worker| worker.runs > 0) {
                self.restart_reason = Some(format!("{} changed", self.policy.relative(&file.path)));
            }
            self.resolve_again();
        }
        if self.environment == Environment::Unknown {
            return;
        }
        for file in files {
            self.changed_at = self.now;
            if self.pool.note_change(file, &self.policy) && self.run.is_some() {
                self.changes.usage.note(file.path.clone(), Use::Load);
            }
            if self.is_save(file) {
                self.stillborn = 0;
                self.supersede();
            }
        }
    }

    pub(super) fn on_used(&mut self, id: WorkerId, path: Utf8PathBuf, usage: Use) {
        let Some(worker) = self.pool.workers.get_mut(&id) else {
            return;
        };
        if usage == Use::LoadListing {
            worker.listed.insert(path.clone());
        }
        if usage.is_lasting(&path) {
            worker.loaded.insert(path.clone());
        }
        self.changes.usage.note(path, usage);
    }

    pub(super) fn on_misread(&mut self, id: WorkerId, path: &Utf8Path) {
        if let Some(worker) = self.pool.workers.get_mut(&id) {
            worker.changed.insert(path.to_owned());
        }
        let in_run = self
            .run
            .as_ref()
            .is_some_and(|run| run.jobs.contains_key(&id));
        if in_run && self.changes.misread(path) {
            self.supersede();
        }
    }

    pub(super) fn on_environment_restored(&mut self) {
        self.restart_reason = Some("the tests changed their project's files".to_owned());
        self.pool
            .retire_where(|worker| worker.runs > 0, &mut self.out);
        if let Some(run) = self.run.as_mut().filter(|run| run.begun) {
            run.cut(Cut::Superseded);
        }
    }

    pub(super) fn start_run(&mut self) -> Option<Box<Run>> {
        let now = self.now;
        self.agenda.not_before.take_if(|at| *at <= now);
        if self.environment == Environment::Unknown || self.agenda.not_before.is_some() {
            return None;
        }
        if self.agenda.is_empty() && std::mem::take(&mut self.owes_idle) {
            self.log_state(LoopState::Idle, "Waiting for changes...");
        }
        let order = self.agenda.next().or_else(|| self.agenda.audit.take())?;
        if self.environment == Environment::Broken {
            self.resolve_again();
        }
        self.pool.hurry(|worker| worker.led, now);
        for lore in &mut self.pool.profiles {
            lore.idle_deaths = 0;
        }
        let mut run = Box::new(Run {
            order,
            started: now,
            ..Run::default()
        });
        if run.order.purpose == Purpose::Judge {
            self.announce(&mut run);
        }
        Some(run)
    }

    /// Gives the run its number and its first line. The old verdict goes with that.
    pub(super) fn announce(&mut self, run: &mut Run) {
        self.last_run += 1;
        self.last_end = None;
        self.agenda.judged = None;
        self.agenda.audit = None;
        run.id = Some(self.last_run);
        let changed = self.changes.take_unannounced();
        let start = RunStart {
            changed: changed
                .iter()
                .map(|path| self.policy.relative(path))
                .collect(),
            snapshot: self.snapshot.clone(),
            shard: self.policy.partition.as_ref().map(|it| it.shard),
            profiles: self
                .settings
                .profiles
                .iter()
                .map(|it| it.name.clone())
                .collect(),
        };
        self.log(run, Entry::TestRunStart(start));
    }

    /// Whether a change calls for a new run at once.
    fn is_save(&mut self, file: &Change) -> bool {
        let executing = self.pool.is_executing();
        let testing = |run: &&Run| executing || (run.begun && run.parse_error.is_none());
        match self.run.as_deref().filter(testing) {
            Some(run) if !file.defines_environment => {
                // Nothing in the log shows an audit or a listing, so neither may keep a save waiting.
                self.changes.touched(file) || (run.id.is_none() && !self.changes.is_habit(file))
            }
            _ if executing => {
                self.changes.announce(&file.path);
                true
            }
            _ => {
                self.wary |= self.ended_at.is_some_and(|at| self.now < at + EVENT_LAG);
                self.agenda.not_before = None;
                self.changes.saved(file);
                true
            }
        }
    }

    fn supersede(&mut self) {
        self.agenda.invalidate();
        if let Some(run) = &mut self.run {
            run.cut(Cut::Superseded);
        }
    }

    fn enqueue(&mut self, order: Order) {
        self.agenda.queue.push_back(order);
        if let Some(run) = self.run.as_mut().filter(|run| run.is_audit()) {
            run.cut(Cut::Superseded);
        }
    }

    fn resolve_again(&mut self) {
        if self.environment != Environment::Unknown {
            self.environment = Environment::Resolving;
        }
        self.pool.reset(0, &mut self.out);
        self.resolving_since = self.now;
        self.out.push(Effect::Resolve);
    }
}
