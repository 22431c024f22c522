//! What is done to the loop, and the verdict that each step must end in.

use std::collections::BTreeMap;
use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use revloop::event::RunStatus;
use rustix::process::{Pid, Signal, kill_process};

use crate::editor::Style;
use crate::package::{EDITED, Health, SPINNING, State};
use crate::support::case::write_files;
use crate::support::depot::git;
use crate::support::site::Site;
use crate::support::watching::Watching;
use crate::support::weighted;

type Step = fn(&mut Soak) -> Result<()>;

const STEPS: [((&str, Step), u32); 9] = [
    (("save", |it| it.save(Health::Passing)), 52),
    (("failing save", |it| it.save(Health::Failing)), 22),
    (("burst of saves", |it| it.burst()), 6),
    (("parse error", |it| it.save(Health::Unparsable)), 5),
    (("restart", |it| it.restart()), 4),
    (("save over a spinning test", |it| it.interrupt()), 2),
    (("busy worker killed", |it| it.kill_busy()), 2),
    (("idle workers killed", |it| it.kill_idle()), 2),
    (("git checkout", |it| it.checkout()), 5),
];

const FILES_PER_COMMIT: u32 = 100;

#[derive(Debug)]
pub struct Soak<'a> {
    pub site: &'a Site,
    pub watching: Watching<'a>,
    pub saves: u32,
    pub verdicts: u32,
    /// Verdicts on a file that an editor was in the middle of saving.
    pub premature: u32,
    pub steps: BTreeMap<&'static str, u32>,
    state: State,
    /// The states that the files went through in this step, on their way to `state`.
    passed_through: Vec<State>,
    /// At some moment of this step, a file was missing or incomplete.
    was_half_saved: bool,
    commits: Vec<(String, State)>,
    rng: Rng,
}

impl<'a> Soak<'a> {
    pub fn start(site: &'a Site, seed: u64) -> Result<Self> {
        let state = State {
            serial: 0,
            shape: 0,
            health: Health::Passing,
        };
        site.lay_out(&state.package());
        git(&site.package, &["init", "--quiet"]);
        let mut soak = Self {
            site,
            watching: Watching::waiting(site, &[]),
            saves: 0,
            verdicts: 0,
            premature: 0,
            steps: BTreeMap::new(),
            state,
            passed_through: Vec::new(),
            was_half_saved: false,
            commits: Vec::new(),
            rng: Rng::with_seed(seed),
        };
        soak.await_verdict().context("the first run")?;
        soak.watching.patience = Duration::from_secs(60);
        soak.commit();
        Ok(soak)
    }

    pub fn step(&mut self) -> Result<()> {
        let (name, step) = weighted(&mut self.rng, &STEPS);
        *self.steps.entry(name).or_default() += 1;
        self.passed_through.clear();
        self.was_half_saved = false;
        let outcome = step(self).and_then(|()| self.await_verdict());
        outcome.with_context(|| format!("save {} ({name})", self.saves))
    }

    /// Takes verdicts from the log alone, so that a save which the watcher misses is a fault.
    fn await_verdict(&mut self) -> Result<()> {
        loop {
            let verdict = self.watching.next_verdict()?;
            self.verdicts += 1;
            if self.state.explains(&verdict) {
                return Ok(());
            }
            if !self.passed_through.iter().any(|it| it.explains(&verdict)) {
                let is_premature = self.was_half_saved
                    && verdict.end().status == RunStatus::Failed
                    && verdict.end().counts.failed == 0;
                ensure!(is_premature, "{:?} got {:?}", self.state, verdict.records);
                self.premature += 1;
            }
        }
    }

    fn save(&mut self, health: Health) -> Result<()> {
        let style = Style::draw(&mut self.rng);
        self.save_by(style, health)
    }

    fn save_by(&mut self, style: Style, health: Health) -> Result<()> {
        self.saves += 1;
        (self.state.serial, self.state.health) = (self.saves, health);
        self.was_half_saved |= style != Style::Rename;
        let path = self.site.package.join(EDITED);
        Ok(style.save(&path, &self.state.source(), &mut self.rng)?)
    }

    /// Saves come faster than runs, and now and then during a restart.
    fn burst(&mut self) -> Result<()> {
        for _ in 0..self.rng.u32(1..5) {
            self.state.shape += u32::from(self.rng.u32(..8) == 0);
            self.save(Health::Failing)?;
            self.passed_through.push(self.state);
            sleep(Duration::from_millis(self.rng.u64(..30)));
        }
        self.save(Health::Passing)
    }

    fn restart(&mut self) -> Result<()> {
        self.state.shape += 1;
        self.save(Health::Passing)
    }

    fn spin(&mut self) -> Result<()> {
        let (mark, start) = (self.site.dir.join(SPINNING), Instant::now());
        fs::remove_file(&mark).ok();
        // Saved once, so that the worker that leaves the mark is the one that goes on spinning.
        self.save_by(Style::Rename, Health::Spinning)?;
        while !mark.exists() {
            ensure!(start.elapsed() < self.watching.patience, "no test began");
            sleep(Duration::from_millis(5));
        }
        Ok(())
    }

    fn interrupt(&mut self) -> Result<()> {
        self.spin()?;
        self.save(Health::Passing)
    }

    fn kill_busy(&mut self) -> Result<()> {
        self.spin()?;
        let workers = self.watching.workers()?;
        let busy = workers.iter().find(|worker| worker.unit.is_some());
        kill(busy.and_then(|it| it.pid).context("no worker is busy")?);
        Ok(())
    }

    fn kill_idle(&mut self) -> Result<()> {
        let workers = self.watching.workers()?;
        workers.iter().filter_map(|it| it.pid).for_each(kill);
        self.save(Health::Passing)
    }

    /// Commits the present, and goes back to an earlier commit. Each has data files of its own.
    fn checkout(&mut self) -> Result<()> {
        self.save(Health::Passing)?;
        self.passed_through.push(self.state);
        let (commit, state) = self.rng.choice(&self.commits).unwrap().clone();
        let root = &self.site.package;
        let data = (0..FILES_PER_COMMIT).map(|number| {
            let path = format!("test/data/{}/{number}.txt", self.saves % 3);
            (path, self.saves.to_string())
        });
        write_files(root, &data.collect());
        self.commit();
        git(&self.site.package, &["checkout", "--quiet", &commit]);
        (self.state, self.was_half_saved) = (state, true);
        self.await_verdict()?;
        // Git may have been amid the data files at that verdict, so one more may follow.
        self.passed_through.push(self.state);
        self.save(Health::Passing)
    }

    fn commit(&mut self) {
        let root = &self.site.package;
        git(root, &["add", "--all"]);
        git(root, &["commit", "--quiet", "--message=save"]);
        let commit = git(root, &["rev-parse", "HEAD"]);
        self.commits.push((commit, self.state));
    }
}

/// One that has ended by itself meanwhile is as good.
fn kill(pid: u32) {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), Signal::KILL).ok();
}
