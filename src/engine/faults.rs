//! Workers that go stale, die, or pass a limit.

use std::time::Duration;

use bytesize::ByteSize;

use super::ending::critical;
use super::job::{Doom, Job, Open, Standing};
use super::pool::{GRACE, State, Worker};
use super::results::{failure_at, script_unit};
use super::run::{Cut, Run, Stage};
use super::{Effect, Ending, Engine, Limits, Memory, WorkerId};
use crate::event::{Action, Counts, CriticalKind, Entry, FailureKind, UnitKind, Usage};
use crate::worker::protocol::{Outcome, Role, Stale};
use crate::worker::{Exit, stack};

/// How long a worker may take to print its stack.
const TIME_TO_QUIT: Duration = Duration::from_secs(5);
/// When the machine runs short, a worker below this size is not the cause.
const HOG: ByteSize = ByteSize::gib(1);
/// Two new workers that go stale, or four if their preparation was to blame.
const STILLBORN_LIMIT: u32 = 4;
/// A script whose units change their names with each process cannot be got past a crash.
const SETBACK_LIMIT: u32 = 3;

impl Engine {
    pub(super) fn on_stale(&mut self, id: WorkerId, stale: Stale) {
        self.pool.learn(id, stale.hints.clone());
        let Some(worker) = self.pool.workers.remove(&id) else {
            return;
        };
        self.out.push(Effect::Dismiss(id));
        if stale.voids_standbys {
            let shares_fault =
                |it: &Worker| it.profile == worker.profile && it.is_prepared_standby();
            self.pool.retire_where(shares_fault, &mut self.out);
        }
        match self.run.as_mut().and_then(|run| run.jobs.remove(&id)) {
            Some(job) => self.with_run(|engine, run| engine.replace_stale(run, job, stale)),
            None if worker.runs == 0 => self.on_idle_death(&worker, &stale.reason, false),
            None if worker.led => self.restart_reason = Some(stale.reason),
            None => {}
        }
    }

    pub(super) fn on_exited(&mut self, id: WorkerId, exit: &Exit) {
        let Some(worker) = self.pool.workers.remove(&id) else {
            return;
        };
        let cause = format!("the worker {exit}");
        let involved = |run: &Run| run.jobs.contains_key(&id) || run.reserved.contains_key(&id);
        if !self.run.as_deref().is_some_and(involved) {
            let hopeless = worker.state == State::Starting && !matches!(exit, Exit::Signal(_));
            return self.on_idle_death(&worker, &cause, hopeless);
        }
        self.with_run(|engine, run| {
            let unhired = || Job::new(id, &worker, Role::Aide, 0, engine.now);
            let mut job = run.jobs.remove(&id).unwrap_or_else(unhired);
            // Before the script is entered, the fault lies with the worker and not with the suite.
            if job.role == Role::Lead && !job.worked && engine.may_replace(&job, false) {
                engine.log_restart(run, cause, false);
                run.lanes[job.profile].stage = Stage::Leaderless;
                return;
            }
            let (kind, message) = match job.doom.take() {
                Some(doom) => (doom.kind, doom.message),
                None => (FailureKind::Crash, cause),
            };
            engine.blame(run, job, &worker, kind, message);
        });
    }

    pub(super) fn on_left_process(&mut self, id: WorkerId) {
        if let Some(worker) = self.pool.workers.get_mut(&id) {
            worker.unfit = Some("the tests left a process running".to_owned());
        }
    }

    /// Only once a worker is needed: the loading of each new standby may make the last one unfit.
    pub(super) fn retire_unfit(&mut self) {
        let is_due = |it: &Worker| it.state == State::Free && it.unfit.is_some();
        if let Some(lead) = self.pool.workers.values().find(|it| is_due(it) && it.led) {
            self.restart_reason.clone_from(&lead.unfit);
        }
        self.pool.retire_where(is_due, &mut self.out);
    }

    /// A worker says that it has finished, and has not.
    pub(super) fn on_desertion(&mut self, run: &mut Run, job: Job) {
        if let Some(worker) = self.pool.workers.remove(&job.worker) {
            self.out.push(Effect::Kill(job.worker));
            let message = "the worker's run ended before this unit did".to_owned();
            self.blame(run, job, &worker, FailureKind::Crash, message);
        }
    }

    pub(super) fn on_measured(&mut self, memory: &Memory) {
        let largest = memory.rss.iter().map(|(_, rss)| *rss).max();
        for &(id, rss) in &memory.rss {
            let is_hog = memory.scarce && Some(rss) == largest && rss > HOG.0;
            let Some(job) = self.run.as_mut().and_then(|run| run.jobs.get_mut(&id)) else {
                let spare = |it: &Worker| it.runs > 0 && (is_hog || it.state == State::Free);
                if (is_hog || rss > self.settings.worker_rss_limit)
                    && self.pool.workers.get(&id).is_some_and(spare)
                {
                    self.pool.retire(id, &mut self.out);
                }
                continue;
            };
            let limit = job
                .open
                .last()
                .map_or(self.settings.limits, |open| open.limits)
                .memory;
            let message = match limit {
                _ if job.doom.is_some() => continue,
                Some(limit) if rss > limit => {
                    format!(
                        "used {}, past the memory limit of {}",
                        ByteSize(rss),
                        ByteSize(limit)
                    )
                }
                None if is_hog => format!(
                    "used {}, and the machine was about to run out of memory",
                    ByteSize(rss)
                ),
                _ => continue,
            };
            job.doom = Some(Doom {
                kind: FailureKind::Memory,
                message,
                kill_at: None,
            });
            self.out.push(Effect::Kill(id));
        }
    }

    pub(super) fn enforce_time_limits(&mut self, run: &mut Run) {
        for job in run.jobs.values_mut() {
            if let Some(doom) = &mut job.doom {
                if doom.kill_at.take_if(|at| *at <= self.now).is_some() {
                    self.out.push(Effect::Kill(job.worker));
                }
            } else if job.times_out_at().is_some_and(|at| at <= self.now)
                && let Some(limit) = job.open.last().and_then(|open| open.limits.time)
            {
                job.doom = Some(Doom {
                    kind: FailureKind::Timeout,
                    message: format!(
                        "still running at the time limit of {}",
                        humantime::format_duration(limit)
                    ),
                    kill_at: Some(self.now + TIME_TO_QUIT),
                });
                self.out.push(Effect::Quit(job.worker));
            }
        }
    }

    /// Logs why a worker is replaced, or else why the loop ends.
    pub(super) fn log_restart(&mut self, run: &mut Run, reason: String, exit: bool) {
        if run.is_list() {
            self.restart_reason = Some(reason);
        } else if run.id.is_some() && run.restarts.insert(reason.clone()) {
            let action = if exit {
                Action::Exiting
            } else {
                Action::Restarting
            };
            self.log(
                run,
                Entry::CriticalError(critical(CriticalKind::WorldAge, action, &reason)),
            );
            if exit {
                run.cut(Cut::Exit(Ending::Restart));
            }
        }
    }

    /// Counts a worker that is lost through no fault of a test. False if a new one would be too.
    fn may_replace(&mut self, job: &Job, ill_prepared: bool) -> bool {
        if !job.warm {
            let weight = if ill_prepared { 1 } else { 2 };
            self.stillborn = self.stillborn.max(job.stillborn + weight);
        }
        job.warm || self.stillborn < STILLBORN_LIMIT
    }

    fn replace_stale(&mut self, run: &mut Run, mut job: Job, stale: Stale) {
        self.vacate(run, &mut job);
        if !self.may_replace(&job, stale.voids_standbys) {
            let message = format!("not even a new worker can run the suite: {}", stale.reason);
            let mishap = self.mishap(job.profile, FailureKind::Load, &message);
            run.lanes[job.profile].mishaps.push(mishap);
            self.give_up_lane(run, job.profile);
        } else if stale.voids_results && job.gave_results {
            self.restart_reason = Some(stale.reason);
            run.cut(Cut::Superseded);
        } else {
            // A new worker has had no edit to absorb, so an outer supervisor would fare no better.
            self.log_restart(run, stale.reason, self.policy.no_restart && job.warm);
        }
    }

    /// Fails the unit that a dead worker was in, and lets the others go on.
    fn blame(
        &mut self,
        run: &mut Run,
        mut job: Job,
        worker: &Worker,
        kind: FailureKind,
        message: String,
    ) {
        job.advance_clock(self.now);
        let reserved = run.reserved.remove(&job.worker);
        let culprit = job
            .open
            .pop()
            .or(reserved.map(|it| Open::taken(it.batch, it.task)));
        let script = || Open::new(script_unit(), Limits::default(), Standing::Counted);
        // What an aide runs outside its units, the lead runs too.
        let Some(mut open) = culprit.or((job.role == Role::Lead).then(script)) else {
            return;
        };
        if open.output.is_empty() && (!open.entered || job.open.is_empty()) {
            open.output = worker.output.clone();
        }

        let mut failure = failure_at(&open.unit, kind, message);
        failure.backtrace = stack::frames_under(&self.policy.root, &open.output.text());
        if let Some(frame) = failure.backtrace.first() {
            (failure.file, failure.line) = (frame.file.clone(), frame.line);
        }
        let outcome = Outcome {
            counts: open.counts
                + Counts {
                    errored: 1,
                    ..Counts::default()
                },
            usage: Usage {
                duration: open.spent.as_secs_f64(),
                ..Usage::default()
            },
            failures: [failure]
                .into_iter()
                .chain(open.failures.drain(..))
                .collect(),
            testsets: Vec::new(),
            skipped: false,
        };
        let result = self.result_of(&job, &open, outcome);

        let lane = &mut run.lanes[job.profile];
        if job.role == Role::Lead {
            lane.setbacks += u32::from(lane.unmet.replace(open.unit.id.clone()).is_some());
        }
        let fatal = open.unit.kind == UnitKind::Script || lane.setbacks >= SETBACK_LIMIT;
        self.account(run, job.profile, open, result, true);
        self.vacate(run, &mut job);
        if fatal {
            self.give_up_lane(run, job.profile);
        }
    }

    /// Hands back a lost worker's units, and opens its place to another.
    fn vacate(&mut self, run: &mut Run, job: &mut Job) {
        let lane = &mut run.lanes[job.profile];
        let reserved = run
            .reserved
            .remove(&job.worker)
            .map(|it| (it.batch, it.task));
        for (batch, task) in job
            .open
            .drain(..)
            .filter_map(|open| open.task)
            .chain(reserved)
        {
            lane.batch(batch).put_back(task);
        }
        match job.role {
            Role::Lead => lane.stage = Stage::Leaderless,
            Role::Aide if job.dedicated => {}
            Role::Aide => lane.aides_hired -= 1,
        }
    }

    /// Stops a lane's work. What has no result yet is skipped.
    pub(super) fn give_up_lane(&mut self, run: &mut Run, profile: usize) {
        self.release(run, |job| job.profile == profile, GRACE);
        for (id, _) in run.reserved.extract_if(.., |_, it| it.profile == profile) {
            self.pool.retire(id, &mut self.out);
        }
        self.write_off(run, profile);
    }

    /// A worker died with no job. If it is `hopeless` or one of many, Julia cannot be started.
    fn on_idle_death(&mut self, worker: &Worker, cause: &str, hopeless: bool) {
        if worker.runs > 0 {
            return;
        }
        let booted = self.pool.profiles[worker.profile].booted;
        if (self.pool.note_idle_death(worker) || (hopeless && !booted)) && self.run.is_some() {
            let output = worker.output.text();
            self.break_down(
                format!("Julia does not start: {cause}\n{output}")
                    .trim_end()
                    .to_owned(),
            );
        }
    }
}
