//! The loop's decisions, as a state machine with no I/O and no clock.
//!
//! [`Engine::step`] notes what an input means, and then does whatever the new state calls for:
//! `agenda` starts a run, `staffing` gives it workers, and `ending` gives it a verdict. A run has a
//! lane for each profile, and a job for each worker in it.

mod agenda;
mod answers;
mod audit;
mod batch;
mod changes;
mod ending;
mod faults;
mod history;
mod interface;
mod job;
mod messages;
mod partition;
mod pool;
mod results;
mod run;
mod selection;
mod settings;
mod staffing;
mod status;
#[cfg(test)]
mod tests;
mod usage;

use std::time::Duration;

pub use answers::{Activity, Ending, Status, Verdict, WorkerId, WorkerRole, WorkerStatus};
pub use history::History;
pub use interface::{Change, Effect, Input, Memory, Request, Ticket, Time};
pub use partition::Partition;
pub use selection::Selection;
pub use settings::{Limits, Policy, Profile, Settings};
pub use usage::Use;

use crate::event::{Entry, LoopState, RunEnd, RunId};
use agenda::Agenda;
use changes::Changes;
use pool::Pool;
use run::Run;

const MEASURE_EVERY: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub struct Engine {
    policy: Policy,
    settings: Settings,
    environment: Environment,
    snapshot: String,
    changes: Changes,
    agenda: Agenda,
    history: History,
    pool: Pool,
    run: Option<Box<Run>>,
    last_run: RunId,
    last_end: Option<RunEnd>,
    /// Why a worker was replaced between runs, for the next run to log.
    restart_reason: Option<String>,
    /// Rises with each new worker in a row that could not finish even one run.
    stillborn: u32,
    /// The loop is past its start, so a set-up error is waited out.
    established: bool,
    /// A change came on the heels of a run, so tests may have made it.
    wary: bool,
    changed_at: Time,
    resolving_since: Time,
    ended_at: Option<Time>,
    measure_at: Option<Time>,
    /// The log does not say yet that the loop is idle.
    owes_idle: bool,
    exited: bool,
    now: Time,
    out: Vec<Effect>,
}

#[derive(Debug, Default, PartialEq, Eq)]
enum Environment {
    /// Being resolved for the first time. Not even the files are known yet.
    #[default]
    Unknown,
    Resolving,
    Ready,
    Broken,
}

impl Engine {
    /// With the effects that set it going.
    pub fn start(policy: Policy, selection: Selection, history: History) -> (Self, Vec<Effect>) {
        let mut engine = Self {
            changes: Changes::new(policy.root.clone()),
            agenda: Agenda::new(selection, policy.watch),
            policy,
            history,
            ..Self::default()
        };
        engine.log_state(LoopState::Starting, "Starting...");
        engine.out.push(Effect::Resolve);
        let effects = std::mem::take(&mut engine.out);
        (engine, effects)
    }

    #[must_use]
    pub fn step(&mut self, now: Time, input: Input) -> Vec<Effect> {
        if !self.exited {
            self.now = now;
            self.take_in(input);
            self.advance();
        }
        std::mem::take(&mut self.out)
    }

    /// When to step with [`Input::Tick`], if nothing else happens first. An idle loop has none.
    pub fn deadline(&self) -> Option<Time> {
        let run = self.run.as_deref();
        let jobs = run.iter().flat_map(|run| run.jobs.values());
        let waits = [
            self.pool.next_kill(),
            self.measure_at,
            self.agenda.not_before,
            run.and_then(|run| self.stillness_awaited(run)),
            jobs.filter_map(job::Job::deadline).min(),
        ];
        waits.into_iter().flatten().min()
    }

    /// No run, listing or audit is under way, and no worker is still winding one down.
    pub fn is_at_rest(&self) -> bool {
        self.run.is_none() && !self.pool.is_executing()
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// Whether a standby may yet be prepared with this worker's trace of compilations.
    pub fn needs_trace_of(&self, worker: WorkerId) -> bool {
        self.pool.needs_trace_of(worker)
    }

    fn take_in(&mut self, input: Input) {
        match input {
            Input::Resolved(outcome) => self.on_resolved(outcome),
            Input::Changed { files, snapshot } => self.on_changed(&files, snapshot),
            Input::Used(worker, path, usage) => self.on_used(worker, path, usage),
            Input::Rewritten(change) => _ = self.pool.note_change(&change, &self.policy),
            Input::Rescanned => self.on_rescanned(),
            Input::EnvironmentRestored => self.on_environment_restored(),
            Input::Message(worker, message) => self.on_message(worker, message),
            Input::Misread(worker, path) => self.on_misread(worker, &path),
            Input::Printed(worker, output) => self.on_printed(worker, output),
            Input::LeftProcess(worker) => self.on_left_process(worker),
            Input::Exited(worker, exit) => self.on_exited(worker, &exit),
            Input::Measured(memory) => self.on_measured(&memory),
            Input::Request(request) => self.on_request(request),
            Input::Tick => {}
        }
    }

    fn advance(&mut self) {
        let now = self.now;
        let overdue = |worker: &pool::Worker| worker.kill_at().is_some_and(|at| at <= now);
        self.pool.retire_where(overdue, &mut self.out);

        while !self.exited
            && let Some(mut run) = self.run.take().or_else(|| self.start_run())
        {
            self.drive(&mut run);
            if !self.is_ready_to_end(&mut run) {
                self.run = Some(run);
                break;
            }
            self.end_run(*run);
        }
        if self.exited {
            return;
        }

        let busy = self.run.as_ref().map_or(0, |run| run.jobs.len());
        if busy == 0 {
            self.measure_at = None;
        } else if self.measure_at.is_none_or(|at| at <= now) {
            self.out.extend(self.measure_at.map(|_| Effect::Measure));
            self.measure_at = Some(now + MEASURE_EVERY);
        }
        // A standby starts only on a core that no test needs.
        let has_room = self.run.is_none() || (1..self.settings.cores).contains(&busy);
        if self.policy.watch && self.environment == Environment::Ready && has_room {
            self.pool.keep_standbys(&mut self.out);
        }
    }

    /// Lends out the run under way, if there is one.
    fn with_run(&mut self, act: impl FnOnce(&mut Self, &mut Run)) {
        if let Some(mut run) = self.run.take() {
            act(self, &mut run);
            self.run = Some(run);
        }
    }

    fn log_state(&mut self, state: LoopState, message: &str) {
        let message = message.to_owned();
        self.out
            .push(Effect::Log(Entry::System { state, message }, None));
    }

    fn log(&mut self, run: &Run, entry: Entry) {
        if run.id.is_some() {
            self.out.push(Effect::Log(entry, run.id));
        }
    }

    fn exit(&mut self, ending: Ending) {
        self.pool.reset(0, &mut self.out);
        self.log_state(LoopState::Stopped, "Stopped.");
        self.out.push(Effect::Exit(ending));
        self.exited = true;
    }
}
