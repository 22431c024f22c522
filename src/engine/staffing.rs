//! Gives a run its workers, and each worker its next unit.

use std::mem;
use std::time::Duration;

use super::batch::{Batch, Pick, Task};
use super::job::{Job, Open};
use super::pool::{State, Worker};
use super::run::{Lane, Reservation, Run, Stage};
use super::{Effect, Engine, Environment, WorkerId};
use crate::worker::Capture;
use crate::worker::protocol::{Command, Role};

/// For a cancelled worker that nothing waits for: it may be loading the package.
const LONG_GRACE: Duration = Duration::from_secs(60);

impl Engine {
    pub(super) fn drive(&mut self, run: &mut Run) {
        if run.lanes.is_empty() || run.lanes.iter().any(|it| it.stage == Stage::Leaderless) {
            self.retire_unfit();
        }
        if let Some(reason) = self
            .restart_reason
            .take_if(|_| run.id.is_some() && run.cut.is_none())
        {
            self.log_restart(run, reason, self.policy.no_restart);
        }
        if run.cut.is_some() || self.environment != Environment::Ready {
            return;
        }
        if run.parse_error.is_some() {
            return self.release(run, |_| true, LONG_GRACE);
        }
        if run.lanes.is_empty() {
            self.open_lanes(run);
        }
        self.enforce_time_limits(run);
        for profile in 0..run.lanes.len() {
            let awaited = |job: &Job| job.profile == profile && job.worked;
            if run.lanes[profile].stage == Stage::Draining && !run.jobs.values().any(awaited) {
                self.close_lane(run, profile);
            }
        }
        if self.settings.fail_fast && run.failed && !run.is_over() {
            return self.abandon(run);
        }

        let unfinished = |profile: &usize| run.lanes[*profile].stage != Stage::Done;
        let active: Vec<_> = (0..run.lanes.len())
            .filter(unfinished)
            .take(self.settings.jobs)
            .collect();
        for &profile in &active {
            self.staff(run, profile, self.settings.jobs / active.len());
        }
        self.answer_askers(run);
        self.staff_reservations(run);
    }

    /// Takes jobs out of the run, and cancels them.
    pub(super) fn release(
        &mut self,
        run: &mut Run,
        chosen: impl Fn(&Job) -> bool,
        grace: Duration,
    ) {
        for (id, job) in run.jobs.extract_if(.., |_, job| chosen(job)) {
            if job.doom.is_some() || job.dedicated || !self.pool.workers.contains_key(&id) {
                self.pool.retire(id, &mut self.out);
                continue;
            }
            let loading = job.role == Role::Aide && !job.worked;
            let grace = if loading { LONG_GRACE } else { grace };
            self.pool.wind_down(id, self.now + grace, &mut self.out);
            self.out
                .extend(job.asking.map(|_| Effect::Send(id, Command::Drained)));
        }
    }

    /// Stops all work. What has no result yet is skipped.
    pub(super) fn abandon(&mut self, run: &mut Run) {
        for profile in 0..run.lanes.len() {
            self.give_up_lane(run, profile);
        }
    }

    fn open_lanes(&mut self, run: &mut Run) {
        let profiles = if run.is_list() {
            1
        } else {
            self.settings.profiles.len()
        };
        run.lanes.resize_with(profiles, Lane::default);
        if run.order.fresh {
            self.pool
                .retire_where(|worker| worker.runs > 0, &mut self.out);
        }
        if run.id.is_some() {
            self.replay_resumed(run);
        }
    }

    /// Hires the lane's lead and aides from the free workers, and starts those that are missing.
    fn staff(&mut self, run: &mut Run, profile: usize, jobs: usize) {
        let auditing = run.is_audit();
        let eligible = |worker: &Worker| !auditing || worker.runs == 0 || worker.auditor;
        let winding = |worker: &Worker| eligible(worker) && worker.kill_at().is_some();
        let mut missing = 0;

        if run.lanes[profile].stage == Stage::Leaderless {
            if self.pool.of(profile).any(|(_, it)| it.led && winding(it)) {
                return;
            }
            match self.warmest_free(profile, eligible) {
                Some(id) => self.hire(run, id, Role::Lead),
                None => missing += 1,
            }
        }

        let mut vacancies = self
            .aides_wanted(run, profile, jobs)
            .saturating_sub(run.lanes[profile].aides_hired);
        while vacancies > 0
            && let Some(id) = self.warmest_free(profile, eligible)
        {
            self.hire(run, id, Role::Aide);
            run.lanes[profile].aides_hired += 1;
            vacancies -= 1;
        }
        let returning = self.pool.of(profile).filter(|(_, it)| winding(it)).count();
        missing += vacancies.saturating_sub(returning);
        self.pool.recruit(profile, missing, &mut self.out);
    }

    fn aides_wanted(&self, run: &Run, profile: usize, jobs: usize) -> usize {
        let lane = &run.lanes[profile];
        let units = if run.is_list() || lane.stage == Stage::Draining {
            0
        } else if lane.batches.is_empty() && run.order.selection.is_whole() {
            self.pool.profiles[profile].batched_units
        } else {
            let waiting = lane.batches.values().filter(|batch| batch.queued() > 0);
            waiting.map(Batch::unfinished).sum()
        };
        units.min(jobs).saturating_sub(1)
    }

    fn warmest_free(&self, profile: usize, eligible: impl Fn(&Worker) -> bool) -> Option<WorkerId> {
        let workers = self.pool.of(profile);
        let free =
            workers.filter(|(_, it)| it.state == State::Free && it.unfit.is_none() && eligible(it));
        let warmest = free.max_by_key(|(id, it)| (it.led, it.runs, std::cmp::Reverse(*id)));
        warmest.map(|(id, _)| id)
    }

    fn hire(&mut self, run: &mut Run, id: WorkerId, role: Role) {
        let Some(worker) = self.pool.workers.get_mut(&id) else {
            return;
        };
        let profile = worker.profile;
        let job = Job::new(id, worker, role, self.stillborn, self.now);
        let changed = mem::take(&mut worker.changed);
        if self.policy.audit {
            worker.absorbed.extend(changed.iter().cloned());
        }
        worker.state = State::Busy;
        worker.runs += 1;
        worker.led = role == Role::Lead;
        worker.auditor = run.is_audit();
        worker.output = Capture::default();
        if role == Role::Lead {
            run.lanes[profile].stage = Stage::Led;
            run.lanes[profile].another_pass = false;
        }
        run.begun = true;
        run.warm |= job.warm;
        run.jobs.insert(id, job);
        let command = Command::Run {
            changed: changed.into_iter().collect(),
            role,
            hints: self.pool.profiles[profile].hints.clone(),
        };
        self.out.push(Effect::Send(id, command));
    }

    fn answer_askers(&mut self, run: &mut Run) {
        let askers = run
            .jobs
            .values()
            .filter(|job| job.asking.is_some() && job.doom.is_none());
        for id in askers.map(|job| job.worker).collect::<Vec<_>>() {
            if let Some(mut job) = run.jobs.remove(&id) {
                self.answer_asker(run, &mut job);
                run.jobs.insert(id, job);
            }
        }
    }

    fn answer_asker(&mut self, run: &mut Run, job: &mut Job) {
        let Some(asking) = job.asking.as_mut() else {
            return;
        };
        let number = asking.batch;
        asking.reconsider_at = None;
        if job.dedicated {
            let reached = run
                .reserved
                .get(&job.worker)
                .is_some_and(|it| it.batch == number);
            let reservation = reached.then(|| run.reserved.remove(&job.worker)).flatten();
            return self.answer_next(job, number, reservation.map(|it| it.task));
        }
        let lane = &mut run.lanes[job.profile];
        let Some(batch) = lane.batches.get_mut(&number) else {
            if job.role == Role::Lead || lane.stage == Stage::Draining {
                self.answer_next(job, number, None);
            }
            return;
        };
        let busy_for = |id| {
            let other = run.jobs.get(&id).filter(|other| other.drained < number);
            other.map(Job::busy_for)
        };
        match batch.pick(job.worker, self.now - asking.since, busy_for) {
            Pick::Take(task) => self.answer_next(job, number, Some(*task)),
            Pick::Wait(patience) => asking.reconsider_at = self.now.checked_add(patience),
            // The lead stays for units that come back, or that need a worker of their own.
            Pick::Empty if job.role == Role::Lead && batch.unfinished() > 0 => {}
            Pick::Empty => self.answer_next(job, number, None),
        }
    }

    fn answer_next(&mut self, job: &mut Job, batch: u32, task: Option<Task>) {
        job.advance_clock(self.now);
        job.asking = None;
        let command = match task {
            Some(task) => {
                let id = task.offered.unit.id.clone();
                job.open.push(Open::taken(batch, task));
                job.worked = true;
                Command::Take { id }
            }
            None => {
                job.drained = batch;
                Command::Drained
            }
        };
        self.out.push(Effect::Send(job.worker, command));
    }

    /// While a lead has nothing to do, its place goes to one dedicated worker at a time.
    fn staff_reservations(&mut self, run: &mut Run) {
        let idle_leads = run.jobs.values().filter(|job| job.role == Role::Lead);
        for (profile, batch) in idle_leads.filter_map(|job| Some((job.profile, job.asking?.batch)))
        {
            let mut workers = self.pool.workers.values();
            if !workers.any(|it| it.dedicated && it.profile == profile)
                && let Some(task) = run.lanes[profile]
                    .batches
                    .get_mut(&batch)
                    .and_then(Batch::take_dedicated)
            {
                let id = self
                    .pool
                    .spawn(profile, task.offered.dedicated.clone(), &mut self.out);
                run.reserved.insert(
                    id,
                    Reservation {
                        profile,
                        batch,
                        task,
                    },
                );
            }
        }
        let ready = |id: &WorkerId| {
            self.pool
                .workers
                .get(id)
                .is_some_and(|it| it.state == State::Free)
        };
        for id in run
            .reserved
            .keys()
            .copied()
            .filter(ready)
            .collect::<Vec<_>>()
        {
            self.hire(run, id, Role::Aide);
        }
    }
}
