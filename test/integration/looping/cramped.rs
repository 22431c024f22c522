//! A machine that is short of something, as namespaces of the test's own make it seem.

use std::process::{Command, Stdio};

use camino::Utf8PathBuf;
use revloop::event::RunStatus::Success;
use revloop::event::{FailureKind, UnitStatus};

use crate::support::tree::Tree;
use crate::support::watching::{Place, Watching, demo, script};

/// Two watches for all its files, and as much memory as `../meminfo` says.
const CRAMP: &str = r#"echo 2 > /proc/sys/user/max_inotify_watches &&
    mount --bind ../meminfo /proc/meminfo && exec "$@""#;

#[derive(Debug)]
struct Cramped(Tree);

impl Cramped {
    fn enter(&self) -> Command {
        let mut command = Command::new("unshare");
        command
            .args(["--map-root-user", "--mount", "sh", "-c", CRAMP, "sh"])
            .current_dir(self.0.path("Demo"))
            .env("JULIA_PKG_OFFLINE", "true")
            .env("REVLOOP_SOCKET_DIR", &self.0.root)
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
        self.0.log_path()
    }
}

#[test]
fn with_no_watches_left_it_polls_and_with_no_memory_left_the_hog_fails() {
    let place = Cramped(demo("", "@test true"));
    let meminfo = "MemTotal: 16000000 kB\nMemFree: 100000 kB\nMemAvailable: 100000 kB\n";
    place.0.write("meminfo", meminfo);
    if !place
        .enter()
        .arg("true")
        .status()
        .is_ok_and(|it| it.success())
    {
        return eprintln!("skipped: this system allows no user namespaces");
    }
    let mut watching = Watching::start(&place, &[]);
    watching.verdict().assert(Success);

    let tests = r#"
        @testset "hog" begin kept = fill(0x01, 1 << 30); sleep(600); @test sum(kept) > 0 end
        @testset "last" begin @test true end
    "#;
    place.0.save("Demo/test/runtests.jl", &script(tests));
    let log = watching.verdict();
    assert_eq!(log.result("hog").failures[0].kind, FailureKind::Memory);
    assert_eq!(log.result("last").status, UnitStatus::Success);
}
