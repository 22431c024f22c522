//! A running loop's log and handlers, while things happen to them.

use std::fs;
use std::process::Stdio;

use super::service::{Service, finish};
use crate::support::log::Log;
use crate::support::watching::wait_for;

fn handler(script: &str) -> String {
    format!(
        "[[handlers]]\nevents = ['test_run_end']\nkeys = ['status']\ntimeout = '10m'\n\
         command = ['sh', '-c', '{script}']\n"
    )
}

#[test]
fn handlers_follow_the_configuration_and_one_that_hangs_holds_up_nothing() {
    let service = Service::new();
    let record = |name: &str| handler(&format!("cat >> $REVLOOP_SOCKET_DIR/{name}"));
    let recorded =
        |name: &str| fs::read_to_string(service.sockets.path().join(name)).unwrap_or_default();
    let hanging = handler("sleep 600");
    service
        .tree
        .write("revloop.toml", &(record("old") + &hanging));
    service.run(&["check"]).exits(0);
    wait_for("the old handler", || {
        recorded("old").contains("success").then_some(())
    });

    service
        .tree
        .write("revloop.toml", &(record("new") + &hanging));
    service.run(&["check"]).exits(0);
    service.set_value("2");
    service.run(&["check"]).exits(1);
    wait_for("the new handler", || {
        recorded("new").contains("failed").then_some(())
    });
    service.run(&["stop"]).exits(0);
    assert!(!recorded("old").contains("failed"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_log_that_is_deleted_or_cannot_grow_never_holds_a_stale_verdict() {
    use revloop::event::RunStatus::{Failed, Success};
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let service = Service::new();
    let path = service.tree.path("logs/new/out.log");
    let mut command = service.in_package("sh");
    let script = r#"trap '' XFSZ; exec "$0" watch --log logs/new/out.log"#;
    command.args(["-c", script, env!("CARGO_BIN_EXE_revloop")]);
    let watch = command.stdin(Stdio::null()).spawn().unwrap();
    service.status_when(|status| status["pid"] == watch.id());
    let log_after = |value: &str, code: i32| {
        service.set_value(value);
        service.run(&["check"]).exits(code);
        Log::read(&path).unwrap()
    };
    log_after("1", 0).assert(Success);
    fs::remove_dir_all(service.tree.path("logs")).unwrap();
    log_after("0 + 1", 0).assert(Success);

    // A limit on the size of files stands in for a full disk.
    let before = getrlimit(Resource::Fsize);
    let limit = |current| {
        let limit = Rlimit { current, ..before };
        prlimit(Some(Pid::from_child(&watch)), Resource::Fsize, limit).unwrap();
    };
    limit(Some(400));
    assert!(!log_after("2", 1).has_ended());
    limit(before.current);
    log_after("3", 1).assert(Failed);

    service.run(&["stop"]).exits(0);
    finish(watch).exits(0).says("cannot write the log");
}
