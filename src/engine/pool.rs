//! The workers of every profile: starting them, choosing among them, and keeping standbys.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use camino::Utf8PathBuf;

use super::{Change, Effect, Policy, Time, WorkerId};
use crate::worker::Capture;
use crate::worker::protocol::{Command, Dedicated, Hints};

/// How long a cancelled worker has to stop. Killing it throws its compiled code away.
pub(super) const GRACE: Duration = Duration::from_millis(700);
/// Workers of one profile that may die unused between two runs, before no more are started.
const IDLE_DEATHS: u32 = 3;

#[derive(Debug, Default)]
pub(super) struct Pool {
    pub workers: BTreeMap<WorkerId, Worker>,
    pub profiles: Vec<Lore>,
    last_id: WorkerId,
}

/// What a profile's workers have found out.
#[derive(Clone, Debug, Default)]
pub(super) struct Lore {
    /// The worker's own code is precompiled.
    pub booted: bool,
    pub hints: Hints,
    lesson: Option<Lesson>,
    pub idle_deaths: u32,
    /// How many units the last whole run had in batches.
    pub batched_units: usize,
}

/// What a standby is prepared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Lesson {
    number: u64,
    teacher: WorkerId,
}

#[derive(Debug, Default)]
pub(super) struct Worker {
    pub profile: usize,
    pub state: State,
    pub runs: u32,
    /// Its last role was the lead's, so it has compiled the script.
    pub led: bool,
    /// Serves one unit, and then goes.
    pub dedicated: bool,
    /// Has run nothing but the audit under way.
    pub auditor: bool,
    /// Since its last run.
    pub changed: BTreeSet<Utf8PathBuf>,
    /// Since its first run.
    pub absorbed: BTreeSet<Utf8PathBuf>,
    /// The data that it read while loading packages, and the C libraries that it holds.
    pub loaded: HashSet<Utf8PathBuf>,
    /// The directories that it listed while loading packages.
    pub listed: HashSet<Utf8PathBuf>,
    /// Why it must not run again, for a reason that it cannot see itself.
    pub unfit: Option<String>,
    /// What it printed outside any unit.
    pub output: Capture,
    /// Its last run compiled enough to be worth passing on.
    pub learned: bool,
    lesson: Option<Lesson>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum State {
    #[default]
    Starting,
    Free,
    Busy,
    /// Cancelled, and yet to say that it has finished.
    Winding {
        kill_at: Time,
    },
}

impl Pool {
    pub fn reset(&mut self, profiles: usize, out: &mut Vec<Effect>) {
        self.retire_where(|_| true, out);
        self.profiles = vec![Lore::default(); profiles];
    }

    pub fn spawn(
        &mut self,
        profile: usize,
        dedicated: Option<Dedicated>,
        out: &mut Vec<Effect>,
    ) -> WorkerId {
        self.last_id += 1;
        let worker = Worker {
            profile,
            dedicated: dedicated.is_some(),
            ..Worker::default()
        };
        self.workers.insert(self.last_id, worker);
        out.push(Effect::Spawn {
            worker: self.last_id,
            profile,
            dedicated,
        });
        self.last_id
    }

    /// Starts workers until `wanted` of them are on their way.
    pub fn recruit(&mut self, profile: usize, wanted: usize, out: &mut Vec<Effect>) {
        let lore = &self.profiles[profile];
        if lore.idle_deaths >= IDLE_DEATHS {
            return;
        }
        let starting = |worker: &&Worker| worker.state == State::Starting;
        let missing = if lore.booted {
            let coming = self.of(profile).map(|(_, worker)| worker).filter(starting);
            wanted.saturating_sub(coming.count())
        } else {
            // The first worker precompiles what all the others load.
            wanted.min(usize::from(!self.workers.values().any(|it| starting(&it))))
        };
        for _ in 0..missing {
            self.spawn(profile, None, out);
        }
    }

    /// Counts the death of a worker that had no job. True if it is no use starting another.
    pub fn note_idle_death(&mut self, worker: &Worker) -> bool {
        let lore = &mut self.profiles[worker.profile];
        lore.idle_deaths += 1;
        if worker.runs == 0 && worker.lesson.is_some() {
            lore.lesson = None;
        }
        lore.idle_deaths >= IDLE_DEATHS
    }

    /// The workers that serve any unit of a profile.
    pub fn of(&self, profile: usize) -> impl Iterator<Item = (WorkerId, &Worker)> {
        let workers = self.workers.iter().map(|(id, worker)| (*id, worker));
        workers.filter(move |(_, worker)| worker.profile == profile && !worker.dedicated)
    }

    /// True if some worker read the file while loading, or listed the directory that it joins or leaves.
    pub fn note_change(&mut self, change: &Change, policy: &Policy) -> bool {
        let path = &change.path;
        let listing = path.parent().filter(|_| change.is_passing());
        let mut was_loaded = false;
        for worker in self.workers.values_mut() {
            if worker.runs > 0 {
                worker.changed.insert(path.to_owned());
            }
            if worker.loaded.contains(path)
                || listing.is_some_and(|dir| worker.listed.contains(dir))
            {
                let path = policy.relative(path);
                worker.unfit = Some(format!("{path} changed, and a worker had loaded it"));
                was_loaded = true;
            }
        }
        was_loaded
    }

    /// Cancels a worker's run, and gives it until `kill_at` to stop.
    pub fn wind_down(&mut self, id: WorkerId, kill_at: Time, out: &mut Vec<Effect>) {
        if let Some(worker) = self.workers.get_mut(&id) {
            worker.state = State::Winding { kill_at };
            out.push(Effect::Send(id, Command::Cancel));
        }
    }

    /// Leaves little time to cancelled workers that something now waits for.
    pub fn hurry(&mut self, awaited: impl Fn(&Worker) -> bool, now: Time) {
        for worker in self.workers.values_mut().filter(|worker| awaited(worker)) {
            if let State::Winding { kill_at } = &mut worker.state {
                *kill_at = (now + GRACE).min(*kill_at);
            }
        }
    }

    pub fn next_kill(&self) -> Option<Time> {
        self.workers.values().filter_map(Worker::kill_at).min()
    }

    pub fn is_executing(&self) -> bool {
        let mut states = self.workers.values().map(|worker| worker.state);
        states.any(|state| matches!(state, State::Busy | State::Winding { .. }))
    }

    pub fn retire(&mut self, id: WorkerId, out: &mut Vec<Effect>) {
        if let Some(worker) = self.workers.remove(&id) {
            out.push(worker.farewell(id));
        }
    }

    pub fn retire_where(&mut self, chosen: impl Fn(&Worker) -> bool, out: &mut Vec<Effect>) {
        let retired = self.workers.extract_if(.., |_, worker| chosen(worker));
        out.extend(retired.map(|(id, worker)| worker.farewell(id)));
    }

    /// Takes in what a worker knows after a run.
    pub fn learn(&mut self, teacher: WorkerId, hints: Hints) {
        let Some(worker) = self.workers.get_mut(&teacher).filter(|it| !it.dedicated) else {
            return;
        };
        let lore = &mut self.profiles[worker.profile];
        let learned = std::mem::take(&mut worker.learned);
        if learned || hints != lore.hints {
            let number = lore.lesson.map_or(0, |lesson| lesson.number + 1);
            lore.lesson = Some(Lesson { number, teacher });
        }
        lore.hints = hints;
    }

    pub fn needs_trace_of(&self, teacher: WorkerId) -> bool {
        let unused = self.workers.values().filter(|worker| worker.runs == 0);
        let lessons = self.profiles.iter().map(|lore| lore.lesson);
        let mut lessons = lessons.chain(unused.map(|worker| worker.lesson)).flatten();
        lessons.any(|lesson| lesson.teacher == teacher)
    }

    pub fn keep_standbys(&mut self, out: &mut Vec<Effect>) {
        for profile in 0..self.profiles.len() {
            if self.profiles[profile].booted && self.of(profile).all(|(_, it)| it.runs > 0) {
                self.recruit(profile, 1, out);
            }
        }
        for (id, worker) in &mut self.workers {
            let lore = &self.profiles[worker.profile];
            if let Some(lesson) = lore.lesson
                && worker.is_standby()
                && worker.lesson != lore.lesson
            {
                worker.lesson = lore.lesson;
                out.push(Effect::Prepare {
                    worker: *id,
                    hints: lore.hints.clone(),
                    teacher: lesson.teacher,
                });
            }
        }
    }
}

impl Worker {
    pub fn is_standby(&self) -> bool {
        self.state == State::Free && self.runs == 0 && !self.dedicated
    }

    pub fn is_prepared_standby(&self) -> bool {
        self.runs == 0 && self.lesson.is_some()
    }

    pub fn kill_at(&self) -> Option<Time> {
        match self.state {
            State::Winding { kill_at } => Some(kill_at),
            _ => None,
        }
    }

    /// One that has run gets to remove its tests' temporary files.
    fn farewell(&self, id: WorkerId) -> Effect {
        if self.state == State::Free && self.runs > 0 {
            Effect::Dismiss(id)
        } else {
            Effect::Kill(id)
        }
    }
}
