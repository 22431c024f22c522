//! What workers say.

use std::time::Duration;

use super::batch::Task;
use super::ending::critical;
use super::job::{Asking, Job, Open, Standing};
use super::pool::State;
use super::run::{Run, Stage};
use super::{Effect, Engine, WorkerId};
use crate::event::{Action, CriticalError, CriticalKind, Failure, Progress, Unit, UnitKind};
use crate::worker::Capture;
use crate::worker::protocol::{Command, Hints, Message, Offered, Role};

/// A run this long has compiled enough for standbys to hear of it.
const INSTRUCTIVE: Duration = Duration::from_secs(1);

impl Engine {
    pub(super) fn on_message(&mut self, id: WorkerId, message: Message) {
        let Some(worker) = self.pool.workers.get_mut(&id) else {
            return;
        };
        match (worker.state, message) {
            (State::Starting, Message::Ready) => {
                worker.state = State::Free;
                self.pool.profiles[worker.profile].booted = true;
                self.established = true;
            }
            (_, Message::Read { files }) => {
                for file in files {
                    self.changes.read(file.path);
                }
            }
            (_, Message::Idle { spent, hints }) => self.on_idle(id, spent, hints),
            (_, Message::Stale(stale)) => self.on_stale(id, stale),
            (State::Busy, message) => {
                self.with_run(|engine, run| engine.on_job_message(run, id, message))
            }
            (State::Winding { .. }, Message::Finished) => worker.state = State::Free,
            (State::Winding { .. }, message) => {
                let answer = match message {
                    Message::Enter { .. } => Command::Skip,
                    Message::Leave(_) => Command::Proceed,
                    Message::Next { .. } => Command::Drained,
                    _ => return,
                };
                self.out.push(Effect::Send(id, answer));
            }
            (State::Starting | State::Free, _) => {}
        }
    }

    pub(super) fn on_printed(&mut self, id: WorkerId, output: Capture) {
        let job = self.run.as_mut().and_then(|run| run.jobs.get_mut(&id));
        if let Some(open) = job.and_then(|job| job.open.last_mut()) {
            open.output.append(output);
        } else if let Some(worker) = self.pool.workers.get_mut(&id) {
            worker.output.append(output);
        }
    }

    fn on_idle(&mut self, id: WorkerId, spent: Option<String>, hints: Hints) {
        if self.pool.workers.get(&id).is_some_and(|worker| worker.led) {
            self.pool.learn(id, hints);
        }
        // One that has its next run already will answer that with `Stale`.
        let Some(worker) = self
            .pool
            .workers
            .get(&id)
            .filter(|it| it.state == State::Free)
        else {
            return;
        };
        let spent = spent.or_else(|| worker.unfit.clone());
        if spent.is_none() {
            return self.out.push(Effect::Measure);
        }
        if !worker.auditor {
            self.restart_reason = spent;
        }
        self.pool.retire(id, &mut self.out);
    }

    fn on_job_message(&mut self, run: &mut Run, id: WorkerId, message: Message) {
        if run.jobs.get(&id).is_none_or(|job| job.doom.is_some()) {
            return;
        }
        let Some(mut job) = run.jobs.remove(&id) else {
            return;
        };
        job.advance_clock(self.now);
        match message {
            Message::Finished => return self.on_finished(run, job),
            Message::Enter { unit } => {
                let answer = self.on_enter(run, &mut job, unit);
                self.out.push(Effect::Send(id, answer));
            }
            Message::Leave(outcome) => {
                self.out.push(Effect::Send(id, Command::Proceed));
                if let Some(open) = job.open.pop() {
                    job.gave_results |= open.standing == Standing::Counted;
                    let result = self.result_of(&job, &open, *outcome);
                    self.account(run, job.profile, open, result, false);
                }
            }
            Message::Failure { failure } => self.on_failure(run, &mut job, *failure),
            Message::Offer { batch, units } => self.on_offer(run, job.profile, batch, units),
            Message::Next { batch } => {
                job.drained = batch.saturating_sub(1);
                job.asking = Some(Asking {
                    batch,
                    since: self.now,
                    reconsider_at: None,
                });
            }
            Message::ParseError {
                message,
                file,
                line,
                column,
            } => {
                let text = message
                    .strip_prefix("ParseError:")
                    .unwrap_or(&message)
                    .trim_start();
                let message = format!("ParseError: {text}");
                run.parse_error.get_or_insert(CriticalError {
                    file: Some(self.policy.relative(&file)),
                    line: Some(line),
                    column: Some(column),
                    ..critical(CriticalKind::ParseError, Action::Waiting, &message)
                });
            }
            Message::Coverage { files } => {
                for file in files {
                    run.add_coverage(self.policy.relative(&file.file), file.lines);
                }
            }
            Message::Ready | Message::Read { .. } | Message::Stale(_) | Message::Idle { .. } => {}
        }
        run.jobs.insert(id, job);
    }

    fn on_enter(&mut self, run: &mut Run, job: &mut Job, mut unit: Unit) -> Command {
        if let Some(taken) = job.open.last_mut().filter(|open| !open.entered) {
            taken.entered = true;
            let unit = taken.unit.clone();
            self.tell_started(run, job, unit);
            return Command::Proceed;
        }
        unit.file = self.policy.relative(&unit.file);
        job.distinguish(&mut unit);
        job.worked = true;
        let selected = if unit.kind == UnitKind::Script {
            let selected = self.is_selected(run, job.profile, &unit);
            run.lanes[job.profile].script_selected = selected;
            selected
        } else {
            self.discover(run, job.profile, &unit);
            run.lanes[job.profile].owed.contains_key(&unit.id)
        };

        let lane = &run.lanes[job.profile];
        if lane.lethal.contains(&unit.id) {
            return Command::Skip;
        }
        let standing = if selected {
            Standing::Counted
        } else if lane.settled.contains(&unit.id) && !lane.resumed.contains(&unit.id) {
            Standing::Repeated
        } else {
            Standing::Muted
        };
        if selected && unit.kind != UnitKind::Script {
            self.tell_started(run, job, unit.clone());
        }
        let limits = self.settings.limits_of(&unit);
        job.open.push(Open::new(unit, limits, standing));
        match standing {
            Standing::Muted => Command::Mute,
            Standing::Counted | Standing::Repeated => Command::Proceed,
        }
    }

    fn on_offer(&mut self, run: &mut Run, profile: usize, batch: u32, units: Vec<Offered>) {
        let mut tasks = Vec::new();
        for mut offered in units {
            offered.unit.file = self.policy.relative(&offered.unit.file);
            if self.discover(run, profile, &offered.unit) {
                let limits = self.settings.limits_of_offer(&offered);
                let past = self
                    .history
                    .of(&self.settings.profiles[profile].name, &offered.unit.id);
                tasks.push(Task::new(offered, limits, past));
            }
        }
        run.lanes[profile].batched_units += tasks.len();
        run.lanes[profile].batch(batch).add(tasks);
    }

    fn on_failure(&mut self, run: &Run, job: &mut Job, failure: Failure) {
        let Some(open) = job.open.last_mut() else {
            return;
        };
        let failure = self.relocate(failure);
        open.note_failure(&failure);
        if open.standing == Standing::Counted {
            let progress = Progress::RuntimeFailure {
                id: open.unit.id.clone(),
                profile: self.settings.profiles[job.profile].name.clone(),
                failure,
            };
            self.tell(run, progress);
        }
    }

    fn on_finished(&mut self, run: &mut Run, job: Job) {
        let id = job.worker;
        if !job.open.is_empty() || run.reserved.contains_key(&id) {
            return self.on_desertion(run, job);
        }
        if let Some(worker) = self.pool.workers.get_mut(&id) {
            worker.state = State::Free;
            worker.learned |= !job.warm || self.now - run.started > INSTRUCTIVE;
            if worker.dedicated {
                self.pool.retire(id, &mut self.out);
            }
        }
        let lane = &mut run.lanes[job.profile];
        if job.role == Role::Lead {
            lane.retry_passes += u32::from(lane.another_pass);
            lane.stage = if lane.another_pass {
                Stage::Leaderless
            } else {
                Stage::Draining
            };
        }
    }

    /// Notes a unit that a worker named. True if it is new to the run, and owed a result.
    fn discover(&mut self, run: &mut Run, profile: usize, unit: &Unit) -> bool {
        if !run.lanes[profile].meet(&unit.id) {
            return false;
        }
        if run.is_list() {
            run.listed.push(unit.clone());
        }
        if !self.is_selected(run, profile, unit) || run.lanes[profile].settled.contains(&unit.id) {
            return false;
        }
        run.lanes[profile]
            .owed
            .insert(unit.id.clone(), unit.clone());
        let profile = self.settings.profiles[profile].name.clone();
        let progress = Progress::UnitFound {
            unit: unit.clone(),
            expected_duration: self
                .history
                .of(&profile, &unit.id)
                .map(|past| past.duration),
            profile,
        };
        self.tell(run, progress);
        true
    }

    pub(super) fn is_selected(&self, run: &mut Run, profile: usize, unit: &Unit) -> bool {
        let past = self
            .history
            .of(&self.settings.profiles[profile].name, &unit.id);
        let wanted = !run.is_list()
            && run
                .order
                .selection
                .admits(unit, past.is_some_and(|past| past.failed))
            && self.settings.runs_under(unit, profile);
        let ours = self
            .policy
            .partition
            .as_ref()
            .is_none_or(|it| it.holds(unit));
        run.shared |= wanted && !ours;
        wanted && ours
    }

    fn tell_started(&mut self, run: &Run, job: &Job, unit: Unit) {
        let progress = Progress::UnitStarted {
            unit,
            profile: self.settings.profiles[job.profile].name.clone(),
            worker: job.worker,
        };
        self.tell(run, progress);
    }

    pub(super) fn tell(&mut self, run: &Run, progress: Progress) {
        if run.id.is_some() {
            self.out.push(Effect::Progress(progress));
        }
    }
}
