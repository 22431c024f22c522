//! Feeds the engine what happens, and carries out what it decides.

mod files;
mod resolving;

use std::collections::VecDeque;
use std::future::pending;
use std::sync::Arc;

use anyhow::Result;
use camino::Utf8PathBuf;
use futures_util::future::{Fuse, LocalBoxFuture};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::audience::{Audience, Reply};
use super::crew::Crew;
use super::handle::Call;
use super::setup::own_scope;
use super::{Options, Session, history};
use crate::engine::{Effect, Ending, Engine, Input, Partition, Policy, Request, WorkerId};
use crate::event::{Entry, Event, Record, UnitResult};
use crate::platform::real_place;
use crate::watch::Watcher;
use crate::worker::protocol::Message;
use crate::worker::{Process, Report};
use resolving::SetupStep;

pub(super) struct Driver {
    options: Arc<Options>,
    root: Utf8PathBuf,
    watching: bool,
    engine: Engine,
    epoch: Instant,
    inputs: VecDeque<Input>,
    calls: mpsc::UnboundedReceiver<Call>,
    audience: Audience,
    watcher: Watcher,
    crew: Crew,
    setup: Fuse<LocalBoxFuture<'static, Result<SetupStep>>>,
    saved_history: u64,
    ending: Option<Ending>,
}

impl Driver {
    pub async fn drive(session: Session, watching: bool) -> Result<Ending> {
        let Session {
            options,
            root,
            config,
            audience,
            calls,
            ..
        } = session;
        let policy = Policy {
            root: root.clone(),
            watch: watching,
            no_restart: options.no_restart,
            audit: options.audit,
            partition: options
                .shard
                .map(|shard| Partition::new(shard, results(&options.timings))),
        };
        let (engine, effects) =
            Engine::start(policy, options.selection.clone(), history::load(&root));
        let scope = own_scope(&root, &options, &config);
        let mut driver = Self {
            watcher: Watcher::new(root.clone(), watching && options.poll.is_none()),
            options: Arc::new(options),
            root,
            watching,
            engine,
            epoch: Instant::now(),
            inputs: VecDeque::new(),
            calls,
            audience,
            crew: Crew::new(watching),
            setup: Fuse::terminated(),
            saved_history: 0,
            ending: None,
        };
        let ending = async {
            driver.carry_out(effects)?;
            driver.watcher.set_scope(scope, None)?;
            driver.run().await
        }
        .await;

        if driver.audience.last_verdict.is_some() {
            driver.save_history();
        }
        driver.crew.disband().await;
        let finished = driver.audience.finish();
        finished.and(ending)
    }

    async fn run(&mut self) -> Result<Ending> {
        loop {
            while let Some(input) = self.inputs.pop_front() {
                let effects = self.engine.step(self.epoch.elapsed(), input);
                self.carry_out(effects)?;
            }
            if let Some(ending) = self.ending.take() {
                return Ok(ending);
            }
            // Listings, audits and standbys write too, and conclude nothing.
            if self.engine.is_at_rest() {
                self.reclaim();
            }
            if !self.inputs.is_empty() {
                continue;
            }
            let deadline = self
                .engine
                .deadline()
                .and_then(|at| self.epoch.checked_add(at));
            let due = async {
                match deadline {
                    Some(deadline) => sleep_until(deadline).await,
                    None => pending().await,
                }
            };
            tokio::select! {
                Some((worker, report)) = self.crew.next_report() => self.on_report(worker, report),
                Some(call) = self.calls.recv() => self.on_call(call),
                batch = self.watcher.stirred(), if self.watching => {
                    let changes = self.watcher.take(batch);
                    self.on_changes(changes);
                }
                step = &mut self.setup => {
                    if let Err(error) = step.and_then(|step| self.on_setup(step)) {
                        self.inputs.push_back(Input::Resolved(Err(format!("{error:#}"))));
                    }
                }
                () = due => self.inputs.push_back(Input::Tick),
            }
        }
    }

    fn carry_out(&mut self, effects: Vec<Effect>) -> Result<()> {
        let mut concluded = false;
        for effect in effects {
            match effect {
                Effect::Resolve => self.resolve(),
                Effect::Rescan => {
                    self.rescan();
                    self.inputs.push_back(Input::Rescanned);
                }
                Effect::RestoreEnvironment => {
                    let restored = self.crew.restore_environments();
                    self.inputs
                        .extend(restored.then_some(Input::EnvironmentRestored));
                }
                Effect::Spawn {
                    worker,
                    profile,
                    dedicated,
                } => {
                    if let Err(exit) = self.crew.spawn(worker, profile, dedicated.as_ref()) {
                        self.inputs.push_back(Input::Exited(worker, exit));
                    }
                }
                Effect::Send(worker, command) => self.crew.send(worker, command),
                Effect::Prepare {
                    worker,
                    hints,
                    teacher,
                } => self.crew.prepare(worker, hints, teacher),
                Effect::Quit(worker) => _ = self.crew.with(worker, Process::quit),
                Effect::Kill(worker) => _ = self.crew.with(worker, Process::kill),
                Effect::Dismiss(worker) => _ = self.crew.with(worker, Process::dismiss),
                Effect::Measure => {
                    self.heed_accesses();
                    self.inputs.push_back(Input::Measured(self.crew.measure()));
                }
                Effect::Log(entry, run) => {
                    self.audience.tell(Event::Log(Record::now(entry, run)))?
                }
                Effect::Progress(progress) => self.audience.tell(Event::Progress(progress))?,
                Effect::Concluded => {
                    self.audience.conclude();
                    self.reclaim();
                    concluded = true;
                }
                Effect::Answer(ticket) => self.audience.answer(ticket),
                Effect::Listed(ticket, listing) => self.audience.answer_listing(ticket, listing),
                Effect::Exit(ending) => self.ending = Some(ending),
            }
        }
        if concluded && self.saved_history != self.engine.history().revision() {
            self.save_history();
        }
        Ok(())
    }

    fn on_report(&mut self, worker: WorkerId, report: Report) {
        self.heed_accesses();
        let mut misread = Vec::new();
        let input = match report {
            Report::Printed(output) => Input::Printed(worker, output),
            Report::LeftProcess => Input::LeftProcess(worker),
            Report::Exited(exit) => {
                self.crew.keep_traces(|id| self.engine.needs_trace_of(id));
                Input::Exited(worker, exit)
            }
            Report::Message(message) => {
                match &message {
                    _ if !self.watching => {}
                    Message::Read { files } => {
                        let differing = files
                            .iter()
                            .filter(|it| !self.follow(worker, &it.path, it.crc32c));
                        misread.extend(differing.map(|it| Input::Misread(worker, it.path.clone())));
                    }
                    Message::ParseError { file, .. } => {
                        _ = self.follow(worker, &self.root.join(file), None)
                    }
                    // What the tests wrote must not pass for a save at the next poll.
                    Message::Finished if self.watcher.is_polling() => self.rescan(),
                    _ => {}
                }
                Input::Message(worker, message)
            }
        };
        self.inputs.push_back(input);
        self.inputs.extend(misread);
    }

    fn on_call(&mut self, call: Call) {
        let request = match call {
            Call::Request(request) => request,
            Call::Judge {
                selection,
                fresh,
                again,
                reply,
            } => {
                self.rescan();
                let ticket = self.audience.ticket_for(Reply::Verdict(reply));
                Request::Judge {
                    ticket,
                    selection,
                    fresh,
                    again,
                }
            }
            Call::List(reply) => {
                self.rescan();
                Request::List(self.audience.ticket_for(Reply::Listing(reply)))
            }
            Call::Notify(paths) if paths.is_empty() => return self.rescan(),
            Call::Notify(paths) => {
                let paths = paths.iter().map(|path| real_place(&self.root.join(path)));
                let changes = self.watcher.look_at(paths.collect());
                return self.on_changes(changes);
            }
            Call::Status(reply) => {
                let _ = reply.send(self.crew.complete(self.engine.status()));
                return;
            }
            Call::LastVerdict(reply) => {
                let _ = reply.send(self.audience.last_verdict.clone());
                return;
            }
            Call::EndWorker(worker, reply) => {
                let _ = reply.send(self.crew.with(worker, Process::kill));
                return;
            }
        };
        self.inputs.push_back(Input::Request(request));
    }

    fn save_history(&mut self) {
        self.saved_history = self.engine.history().revision();
        // A cache that cannot be written has been reported by the set-up.
        let _ = history::save(&self.root, self.engine.history());
    }
}

fn results(records: &[Record]) -> impl Iterator<Item = &UnitResult> {
    records.iter().filter_map(|record| match &record.entry {
        Entry::TestResult(result) => Some(&**result),
        _ => None,
    })
}
