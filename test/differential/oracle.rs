//! The verdict of a fresh Julia, with the flags and the environment of `Pkg.test`. None of
//! revloop's code takes part.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use camino::{Utf8Path, Utf8PathBuf};
use revloop::event::{Counts, RunEnd, RunStatus};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

use crate::outline::pattern;
use crate::support::case::{Files, SCRIPT, save_changes};
use crate::support::installation::{JULIA, TEST_FLAGS};
use crate::support::pkg::{julia_with_own_depot, pkg_test};
use crate::support::processes::resident_bytes;
use crate::support::site::Site;

const DRIVER: &str = include_str!("oracle.jl");
pub const MEMORY_LIMIT: u64 = 2 << 30;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Outcome {
    /// The process exited with 0, within the limits.
    pub passes: bool,
    pub counts: Counts,
    /// No failure kept later tests from running, so the counts are the whole suite's.
    pub is_whole: bool,
    pub duration: Duration,
}

#[derive(Debug)]
pub struct Oracle {
    site: Site,
    laid_out: Files,
    environments: HashSet<Utf8PathBuf>,
    /// A suite that takes longer is taken to hang.
    pub time_limit: Duration,
}

impl Outcome {
    pub fn status(&self) -> RunStatus {
        match (self.passes, self.counts.total()) {
            (true, 0) => RunStatus::NoTests,
            (true, _) => RunStatus::Success,
            (false, _) => RunStatus::Failed,
        }
    }

    /// How revloop's verdict departs from this one. It goes on after a testset that fails, where
    /// Julia stops, so then it only has to have seen as much.
    pub fn difference(&self, end: &RunEnd) -> Option<String> {
        let parts = |it: Counts| [it.passed, it.failed, it.errored, it.broken];
        let (warm, fresh) = (parts(end.counts), parts(self.counts));
        let counts_agree = match self.is_whole {
            true => warm == fresh,
            false => warm.iter().zip(&fresh).all(|(warm, fresh)| warm >= fresh),
        };
        let (status, expected) = (end.status, self.status());
        let bound = if self.is_whole { "" } else { "at least " };
        (status != expected || !counts_agree).then(|| {
            format!(
                "revloop says {status:?} with {warm:?} passed, failed, errored, broken; \
                 Julia says {expected:?} with {bound}{fresh:?}"
            )
        })
    }
}

impl Oracle {
    pub fn new() -> Self {
        Self {
            site: Site::new(),
            laid_out: Files::new(),
            environments: HashSet::new(),
            time_limit: Duration::MAX,
        }
    }

    /// From the cache, if these files have been judged before.
    pub fn judge(&mut self, files: &Files) -> Result<Outcome> {
        let cached = fs::read(cache_entry(files)).ok();
        match cached.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            Some(outcome) => Ok(outcome),
            None => self.judge_anew(files, self.time_limit),
        }
    }

    /// For a verdict in doubt: the machine may have been busy, or an edit may have left tests to
    /// chance. Counts on which two fresh runs differ bind nobody, so then only the status is kept.
    pub fn second_opinion(&mut self, files: &Files) -> Result<Outcome> {
        let time_limit = 4 * self.time_limit;
        let mut outcome = self.judge_anew(files, time_limit)?;
        if !outcome.passes && self.judge_anew(files, time_limit)?.counts != outcome.counts {
            outcome.counts = Counts::default();
            outcome.is_whole = false;
        }
        Ok(outcome)
    }

    fn judge_anew(&mut self, files: &Files, time_limit: Duration) -> Result<Outcome> {
        let environment = self.environment(files)?;
        // Files that stay as they are keep their times, and so the package keeps its image.
        save_changes(&self.site.package, &self.laid_out, files);
        self.laid_out = files.clone();
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.site.dir.join(name));
        let start = Instant::now();
        let child = julia_with_own_depot(&self.site)
            .args(TEST_FLAGS)
            .args(["--color=no", "--eval", DRIVER])
            .current_dir(self.site.package.join("test"))
            .env("JULIA_LOAD_PATH", format!("@:{environment}"))
            .env_remove("JULIA_PROJECT")
            .stdout(File::create(&stdout)?)
            .stderr(File::create(&stderr)?)
            .process_group(0)
            .spawn()?;
        let passes = wait_within_limits(child, time_limit)?.success();
        let read = |path| anyhow::Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned());
        let (stdout, stderr) = (read(&stdout)?, read(&stderr)?);
        let bare = Counts {
            passed: stderr.matches("\noracle: bare Pass\n").count() as u64,
            broken: stderr.matches("\noracle: bare Broken\n").count() as u64,
            ..Counts::default()
        };
        let outcome = Outcome {
            passes,
            counts: summarised(&stdout) + bare,
            is_whole: passes || stderr.contains("\noracle: ran to the end\n"),
            duration: start.elapsed(),
        };
        let entry = cache_entry(files);
        fs::create_dir_all(entry.parent().unwrap())?;
        fs::write(entry, serde_json::to_vec(&outcome)?)?;
        Ok(outcome)
    }

    /// A copy of the sandbox that `Pkg.test` makes for this project file.
    fn environment(&mut self, files: &Files) -> Result<Utf8PathBuf> {
        let hash = blake3::hash(files["Project.toml"].as_bytes());
        let environment = self.site.dir.join(hash.to_hex().as_str());
        if self.environments.insert(environment.clone()) {
            let copy =
                format!("cp(dirname(Base.active_project()), joinpath(\"..\", \"..\", \"{hash}\"))");
            let project: toml::Table = files["Project.toml"].parse()?;
            let name = project["name"].as_str().unwrap();
            let mut stand_in = files.clone();
            stand_in.insert(format!("src/{name}.jl"), format!("module {name} end"));
            stand_in.insert(SCRIPT.into(), copy);
            self.site.lay_out(&stand_in);
            self.laid_out = stand_in;
            let status = pkg_test(&self.site);
            ensure!(status == RunStatus::Success, "Pkg cannot resolve {name}");
        }
        Ok(environment)
    }
}

fn cache_entry(files: &Files) -> Utf8PathBuf {
    let key = serde_json::to_vec(&(&JULIA.version, DRIVER, files)).unwrap();
    let folder = Utf8Path::new(env!("CARGO_TARGET_TMPDIR")).join("oracle");
    folder.join(blake3::hash(&key).to_hex().as_str())
}

fn wait_within_limits(mut child: Child, time_limit: Duration) -> Result<ExitStatus> {
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if start.elapsed() > time_limit || resident_bytes(child.id()) > MEMORY_LIMIT {
            kill_process_group(Pid::from_child(&child), Signal::KILL)?;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The sum of the first rows of the tables that Test prints.
fn summarised(output: &str) -> Counts {
    let table = pattern!(r"Test Summary: +\|(.*)\n.*\|(.*)");
    let counts = table.captures_iter(output).map(|table| {
        let column = |name| {
            let mut cells = table[1].split_whitespace().zip(table[2].split_whitespace());
            let cell = cells.find(|&(heading, _)| heading == name);
            cell.map_or(0, |(_, count)| count.parse().unwrap())
        };
        Counts {
            passed: column("Pass"),
            failed: column("Fail"),
            errored: column("Error"),
            broken: column("Broken"),
        }
    });
    counts.sum()
}
