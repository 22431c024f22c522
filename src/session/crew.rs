//! The processes behind the engine's workers.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use camino::Utf8Path;
use tempfile::TempPath;
use tokio::sync::mpsc;

use crate::engine::{Memory, Status, WorkerId};
use crate::worker::protocol::{Command, Dedicated, Hints};
use crate::worker::{Access, Exit, Gauge, Launcher, MachineMemory, Process, Report};

/// A worker that reports faster than the loop listens is held up at this many reports.
const BACKLOG: usize = 64;
const TIME_TO_DISBAND: Duration = Duration::from_millis(600);

#[derive(Debug)]
pub(super) struct Crew {
    /// By profile.
    pub launchers: Vec<Launcher>,
    pub gauge: Gauge,
    /// Whether new workers' use of files is observed.
    pub observes: bool,
    /// Of workers that have just ended.
    last_accesses: Vec<(WorkerId, Access)>,
    members: HashMap<WorkerId, Member>,
    /// Of workers that have ended, for standbys to learn from.
    traces: HashMap<WorkerId, TempPath>,
    sender: mpsc::Sender<(WorkerId, Report)>,
    reports: mpsc::Receiver<(WorkerId, Report)>,
}

#[derive(Debug)]
struct Member {
    process: Process,
    run_began: SystemTime,
}

impl Crew {
    pub fn new(observes: bool) -> Self {
        let (sender, reports) = mpsc::channel(BACKLOG);
        Self {
            launchers: Vec::new(),
            gauge: Gauge::default(),
            observes,
            last_accesses: Vec::new(),
            members: HashMap::new(),
            traces: HashMap::new(),
            sender,
            reports,
        }
    }

    pub fn spawn(
        &mut self,
        id: WorkerId,
        profile: usize,
        dedicated: Option<&Dedicated>,
    ) -> Result<(), Exit> {
        let (launcher, reports) = (&self.launchers[profile], self.sender.clone());
        let process = Process::spawn(launcher, dedicated, id, reports, self.observes)
            .map_err(|error| Exit::Broken(format!("could not be started: {error}")))?;
        let run_began = SystemTime::now();
        self.members.insert(id, Member { process, run_began });
        Ok(())
    }

    /// Cancel safe.
    pub async fn next_report(&mut self) -> Option<(WorkerId, Report)> {
        let (id, report) = self.reports.recv().await?;
        if matches!(report, Report::Exited(_))
            && let Some(Member { process, .. }) = self.members.remove(&id)
        {
            process.pid.inspect(|&pid| self.gauge.forget(pid));
            self.last_accesses.extend(accesses_of(id, &process));
            self.traces.insert(id, process.trace);
        }
        Some((id, report))
    }

    /// What workers have done with files since the last call.
    pub fn take_accesses(&mut self) -> Vec<(WorkerId, Access)> {
        let living = self
            .members
            .iter()
            .flat_map(|(id, it)| accesses_of(*id, &it.process));
        self.last_accesses.drain(..).chain(living).collect()
    }

    /// False if the worker has ended.
    pub fn with(&self, id: WorkerId, act: impl FnOnce(&Process)) -> bool {
        self.members
            .get(&id)
            .map(|member| act(&member.process))
            .is_some()
    }

    pub fn send(&mut self, id: WorkerId, command: Command) {
        if let Some(member) = self.members.get_mut(&id) {
            if matches!(command, Command::Run { .. }) {
                member.run_began = SystemTime::now();
            }
            member.process.send(command);
        }
    }

    pub fn prepare(&mut self, id: WorkerId, hints: Hints, teacher: WorkerId) {
        let living = self
            .members
            .get(&teacher)
            .map(|member| &member.process.trace);
        let trace = living
            .or(self.traces.get(&teacher))
            .and_then(|path| Utf8Path::from_path(path));
        let trace = trace.map(Utf8Path::to_owned);
        self.send(id, Command::Prepare { hints, trace });
    }

    pub fn run_began(&self, id: WorkerId) -> SystemTime {
        self.members
            .get(&id)
            .map_or_else(SystemTime::now, |member| member.run_began)
    }

    pub fn keep_traces(&mut self, needed: impl Fn(WorkerId) -> bool) {
        self.traces.retain(|id, _| needed(*id));
    }

    pub fn measure(&mut self) -> Memory {
        let pids = self
            .members
            .iter()
            .filter_map(|(id, member)| Some((*id, member.process.pid?)));
        Memory {
            rss: pids
                .filter_map(|(id, pid)| Some((id, self.gauge.rss(pid)?)))
                .collect(),
            scarce: self.gauge.machine().is_some_and(MachineMemory::is_scarce),
        }
    }

    pub fn complete(&mut self, mut status: Status) -> Status {
        for worker in &mut status.workers {
            worker.pid = self
                .members
                .get(&worker.id)
                .and_then(|member| member.process.pid);
            worker.rss_bytes = worker.pid.and_then(|pid| self.gauge.rss(pid));
        }
        status
    }

    /// True if tests had altered some profile's environment.
    pub fn restore_environments(&self) -> bool {
        let restored = self
            .launchers
            .iter()
            .map(|launcher| launcher.environment.restore());
        restored.filter(|it| !matches!(it, Ok(false))).count() > 0
    }

    /// Waits for the workers, which have been told to go.
    pub async fn disband(mut self) {
        let gone =
            async { while !self.members.is_empty() && self.next_report().await.is_some() {} };
        let _ = tokio::time::timeout(TIME_TO_DISBAND, gone).await;
    }
}

fn accesses_of(
    id: WorkerId,
    process: &Process,
) -> impl Iterator<Item = (WorkerId, Access)> + use<> {
    process
        .take_accesses()
        .into_iter()
        .map(move |access| (id, access))
}
