//! Drives the binary as a user's editor and shell would.

use std::fs;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8PathBuf;
use revloop::engine::WorkerStatus;
use revloop::event::RunId;
use rustix::process::{Pid, Signal, kill_process};

use super::depot::{project, table};
use super::log::Log;
use super::site::Site;
use super::tree::Tree;

/// The first test to start a worker waits for it to be precompiled.
const PATIENCE: Duration = Duration::from_secs(600);

/// The package `Demo` in `Demo/`, with this module body and this script after `using Demo, Test`.
/// Beside it is room for what must lie outside the package.
pub fn demo(source: &str, tests: &str) -> Tree {
    let extras = table("extras", &["Test"]);
    let project = format!(
        "{}{extras}[targets]\ntest = [\"Test\"]\n",
        project("Demo", &[])
    );
    Tree::new(&[
        ("Demo/Project.toml", &project),
        ("Demo/src/Demo.jl", &module(source)),
        ("Demo/test/runtests.jl", &script(tests)),
    ])
}

pub fn module(source: &str) -> String {
    format!("module Demo\n{source}\nend\n")
}

pub fn script(tests: &str) -> String {
    format!("using Demo, Test\n{tests}\n")
}

/// The binary, in the package of a [`demo`] tree.
pub fn revloop(tree: &Tree, args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_revloop"));
    command
        .args(args)
        .current_dir(tree.path("Demo"))
        .stdin(Stdio::null());
    command
        .env("JULIA_PKG_OFFLINE", "true")
        .env_remove("GITHUB_ACTIONS");
    command
}

/// `revloop run`, with its exit code and its log.
pub fn run(tree: &Tree, args: &[&str]) -> (i32, Log) {
    let log = tree.path("run.log");
    let output = revloop(tree, &["run", "--log", log.as_str()])
        .args(args)
        .output()
        .unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    (output.status.code().unwrap(), Log::read(&log).unwrap())
}

pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Where a package lies.
pub trait Place: std::fmt::Debug + Sync {
    /// The binary, in the package.
    fn command(&self, args: &[&str]) -> Command;
    fn log_path(&self) -> Utf8PathBuf;
}

/// A [`demo`] tree. Its log lies inside the package.
impl Place for Tree {
    fn command(&self, args: &[&str]) -> Command {
        revloop(self, args)
    }

    fn log_path(&self) -> Utf8PathBuf {
        self.path("Demo/test/output.log")
    }
}

impl Place for Site {
    fn command(&self, args: &[&str]) -> Command {
        self.revloop(args)
    }

    fn log_path(&self) -> Utf8PathBuf {
        self.dir.join("output.log")
    }
}

/// A running `revloop watch`, seen from outside.
#[derive(Debug)]
pub struct Watching<'a> {
    /// How long a verdict may take.
    pub patience: Duration,
    place: &'a dyn Place,
    process: Child,
    last_run: RunId,
}

impl<'a> Watching<'a> {
    pub fn start(place: &'a dyn Place, flags: &[&str]) -> Self {
        let log = place.log_path();
        let _ = fs::remove_file(&log);
        let mut command = place.command(&["watch", "--log", log.as_str()]);
        Self {
            patience: PATIENCE,
            place,
            process: command.args(flags).stdout(Stdio::null()).spawn().unwrap(),
            last_run: 0,
        }
    }

    /// A loop that waits out parse errors.
    pub fn waiting(place: &'a dyn Place, flags: &[&str]) -> Self {
        Self::start(place, &[&["--on-parse-error=wait"], flags].concat())
    }

    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    pub fn log(&self) -> Log {
        Log::read(&self.place.log_path()).unwrap()
    }

    /// The next run after which the loop is idle. What goes wrong is returned, for a tool to tally.
    pub fn next_verdict(&mut self) -> Result<Log> {
        let (start, path) = (Instant::now(), self.place.log_path());
        loop {
            if let Some(log) = Log::read_if_idle(&path)?.filter(|it| it.run() > self.last_run) {
                self.last_run = log.run();
                return Ok(log);
            }
            if let Some(status) = self.process.try_wait()? {
                bail!("the loop ended with {status}: {:#?}", self.log());
            }
            let may_wait = start.elapsed() < self.patience;
            ensure!(may_wait, "no verdict came: {:#?}", self.log());
            std::thread::sleep(Duration::from_micros(500));
        }
    }

    #[track_caller]
    pub fn verdict(&mut self) -> Log {
        self.next_verdict().unwrap()
    }

    /// Passes over verdicts on the states that a save of several steps goes through.
    #[track_caller]
    pub fn verdict_where(&mut self, wanted: impl Fn(&Log) -> bool) -> Log {
        loop {
            let log = self.verdict();
            if wanted(&log) {
                return log;
            }
        }
    }

    /// What `revloop check` says of the files as they are now.
    pub fn check(&mut self) -> Result<Log> {
        let timeout = format!("--timeout={}", self.patience.as_secs());
        let output = self
            .place
            .command(&["check", "--json", &timeout])
            .output()?;
        let log = Some(Log::parse(&output.stdout)?).filter(Log::has_ended);
        let log = log.with_context(|| format!("`check` gave no verdict: {output:?}"))?;
        self.last_run = log.run();
        Ok(log)
    }

    pub fn workers(&self) -> Result<Vec<WorkerStatus>> {
        let output = self.place.command(&["status", "--json"]).output()?;
        let mut status: serde_json::Value = serde_json::from_slice(&output.stdout)?;
        Ok(serde_json::from_value(status["workers"].take())?)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        wait_for("the loop to exit", || self.process.try_wait().unwrap()).code()
    }

    pub fn stop(&mut self) -> Result<ExitStatus> {
        if self.process.try_wait()?.is_none() {
            self.signal(Signal::TERM);
        }
        Ok(self.process.wait()?)
    }
}

impl Drop for Watching<'_> {
    fn drop(&mut self) {
        self.stop().ok();
    }
}
