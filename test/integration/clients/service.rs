//! A small package, and the commands that reach its loop.

use std::io::Write;
use std::process::{Child, Command, Output, Stdio};

use camino::Utf8Path;
use revloop::control::Address;
use serde_json::Value;
use tempfile::TempDir;

use crate::support::depot::project;
use crate::support::julia;
use crate::support::tree::Tree;
use crate::support::watching::wait_for;

pub const SOURCE: &str = "src/Demo.jl";

/// `value` fails, on line 3, unless `Demo.value()` is 1. `gate` waits while the service is held.
const SUITE: &str = r#"using Test, Demo
@testset "value" begin
    @test Demo.value() == 1
end
@testset "gate" begin
    while isfile("../.git/hold"); sleep(0.01); end
    @test isempty(ARGS)
    @test get(ENV, join(["DEMO", "GROUP"], '_'), "all") == "all"
end
"#;

/// Stops its loop when dropped.
pub struct Service {
    pub tree: Tree,
    pub sockets: TempDir,
}

#[derive(Debug)]
pub struct Said {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Service {
    pub fn new() -> Self {
        let extras = "[extras]\nTest = \"8dfed614-e22c-5e08-85e1-65c5234f0b40\"\n";
        let project = format!(
            "{}\n{extras}[targets]\ntest = [\"Test\"]\n",
            project("Demo", &[])
        );
        let service = Self {
            tree: Tree::new(&[("Project.toml", &project), ("test/runtests.jl", SUITE)]),
            sockets: TempDir::new().unwrap(),
        };
        service.set_value("1");
        service
    }

    /// The body of `Demo.value`, which is on line 3.
    pub fn set_value(&self, code: &str) {
        self.set_source("x", code);
    }

    /// Another `field` takes a restart.
    pub fn set_source(&self, field: &str, code: &str) {
        let text = format!("module Demo\nstruct Box; {field}::Int; end\nvalue() = {code}\nend\n");
        self.tree.write(SOURCE, &text);
    }

    /// By a file in `.git`, since one that the tests look at anywhere else would be an input.
    pub fn hold(&self) {
        self.tree.write(".git/hold", "");
    }

    pub fn release(&self) {
        std::fs::remove_file(self.tree.path(".git/hold")).unwrap();
    }

    /// `program`, in the package and with the variables that lead `revloop` to its loop.
    pub fn in_package(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.tree.root)
            .env("REVLOOP_JULIA", julia())
            .env("REVLOOP_SOCKET_DIR", self.sockets.path())
            // In case the test is killed before it can stop its loop.
            .env("REVLOOP_IDLE_TIMEOUT", "2m")
            .env_remove("CLAUDE_PROJECT_DIR")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.in_package(env!("CARGO_BIN_EXE_revloop"));
        command.args(args);
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Child {
        self.command(args).spawn().unwrap()
    }

    pub fn run(&self, args: &[&str]) -> Said {
        finish(self.spawn(args))
    }

    /// `check`, with one more environment variable.
    pub fn check_with(&self, variable: &str) -> Said {
        finish(
            self.command(&["check"])
                .env(variable, "some")
                .spawn()
                .unwrap(),
        )
    }

    pub fn address(&self) -> Address {
        let dir = Utf8Path::from_path(self.sockets.path()).unwrap();
        Address::within(dir, &self.tree.root).unwrap()
    }

    pub fn run_with_input(&self, args: &[&str], input: &str) -> Said {
        let mut child = self.spawn(args);
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            // A command that refuses its input need not read all of it.
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            finish(child)
        })
    }

    /// Returns once it has the package's seat.
    pub fn watch(&self, args: &[&str]) -> Child {
        let mut command = self.command(&["watch"]);
        let child = command.args(args).stdout(Stdio::null()).spawn().unwrap();
        self.status_when(|status| status["pid"] == child.id());
        child
    }

    /// Null when no loop runs.
    pub fn status(&self) -> Value {
        self.run(&["status", "--json"])
            .lines()
            .pop()
            .unwrap_or_default()
    }

    pub fn status_when(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        wait_for("the status", || Some(self.status()).filter(&wanted))
    }

    /// The worker that is held, once there is one.
    pub fn worker_at_gate(&self) -> Value {
        wait_for("a worker at the gate", || {
            let workers = self.status()["workers"].as_array()?.clone();
            workers
                .into_iter()
                .find(|worker| is_unit(&worker["unit"], "gate"))
        })
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.run(&["stop"]);
    }
}

impl Said {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    /// On either stream.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in {self:#?}"
        );
        self
    }

    pub fn lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

pub fn finish(child: Child) -> Said {
    let Output {
        status,
        stdout,
        stderr,
    } = child.wait_with_output().unwrap();
    Said {
        code: status.code().unwrap_or(-1),
        stdout: String::from_utf8(stdout).unwrap(),
        stderr: String::from_utf8(stderr).unwrap(),
    }
}

pub fn is_unit(id: &Value, name: &str) -> bool {
    id.as_str().is_some_and(|id| id.ends_with(name))
}
