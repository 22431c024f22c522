//! A machine that is short of something, or a user who is, as namespaces of the test's own make it seem.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use camino::Utf8PathBuf;
use revloop::event::RunStatus::Success;
use revloop::event::{FailureKind, UnitStatus};

use crate::support::tree::Tree;
use crate::support::watching::{Place, Watching, demo, module, script};

/// Two watches for all its files, and as much memory as `../meminfo` says.
const CRAMP: &str = r#"echo 2 > /proc/sys/user/max_inotify_watches &&
    mount --bind ../meminfo /proc/meminfo && exec "$@""#;

#[derive(Debug)]
struct Cramped {
    tree: Tree,
    /// The arguments of `unshare`.
    namespaces: &'static [&'static str],
}

impl Cramped {
    fn new(tree: Tree, namespaces: &'static [&'static str]) -> Option<Self> {
        let place = Self { tree, namespaces };
        let is_allowed = place
            .enter()
            .arg("true")
            .status()
            .is_ok_and(|it| it.success());
        if !is_allowed {
            eprintln!("skipped: this system allows no user namespaces");
        }
        is_allowed.then_some(place)
    }

    fn enter(&self) -> Command {
        let mut command = Command::new("unshare");
        command
            .args(self.namespaces)
            .current_dir(self.tree.path("Demo"))
            .env("JULIA_PKG_OFFLINE", "true")
            .env("REVLOOP_SOCKET_DIR", &self.tree.root)
            .stdin(Stdio::null());
        command
    }
}

impl Place for Cramped {
    fn command(&self, args: &[&str]) -> Command {
        let mut command = self.enter();
        command.arg(env!("CARGO_BIN_EXE_revloop")).args(args);
        command
    }

    fn log_path(&self) -> Utf8PathBuf {
        self.tree.log_path()
    }
}

#[test]
fn with_no_watches_left_it_polls_and_with_no_memory_left_the_hog_fails() {
    let tree = demo("", "@test true");
    let meminfo = "MemTotal: 16000000 kB\nMemFree: 100000 kB\nMemAvailable: 100000 kB\n";
    tree.write("meminfo", meminfo);
    let namespaces = &["--map-root-user", "--mount", "sh", "-c", CRAMP, "sh"];
    let Some(place) = Cramped::new(tree, namespaces) else {
        return;
    };
    let mut watching = Watching::start(&place, &[]);
    watching.verdict().assert(Success);

    let tests = r#"
        @testset "hog" begin kept = fill(0x01, 1 << 30); sleep(600); @test sum(kept) > 0 end
        @testset "last" begin @test true end
    "#;
    place.tree.save("Demo/test/runtests.jl", &script(tests));
    let log = watching.verdict();
    assert_eq!(log.result("hog").failures[0].kind, FailureKind::Memory);
    assert_eq!(log.result("last").status, UnitStatus::Success);
}

#[test]
fn a_test_that_needs_privileges_runs_unobserved_and_its_output_is_still_told_from_saves() {
    let tests = r#"
        write("stamp.txt", string(rand()))
        @test occursin("NoNewPrivs:\t0", read(`../../privileged /proc/self/status`, String))
    "#;
    let tree = demo("", tests);
    tree.write("privileged", "#!/bin/sh\nexec cat \"$1\"\n");
    fs::set_permissions(tree.path("privileged"), Permissions::from_mode(0o4700)).unwrap();
    let Some(place) = Cramped::new(tree, &["--map-user=1000"]) else {
        return;
    };
    let mut watching = Watching::start(&place, &[]);
    let settled = watching.verdict().assert(Success).run();
    place.tree.save("Demo/src/Demo.jl", &module("f() = 1"));
    assert_eq!(watching.verdict().assert(Success).run(), settled + 1);
}
