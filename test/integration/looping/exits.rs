//! Restarts, audits, parse errors, set-up errors and signals.

use revloop::event::RunStatus::{Cancelled, Failed, Success};
use revloop::event::{Action, CriticalKind, Entry, LoopState};
use rustix::process::{Pid, Signal};

use super::{SPIN, spinner, wait_until_gone};
use crate::support::case::Case;
use crate::support::log::Log;
use crate::support::processes::of_site;
use crate::support::site::Site;
use crate::support::watching::{Watching, demo, module, script, wait_for};

const SOURCE: &str = "Demo/src/Demo.jl";

#[test]
fn the_loop_patches_restarts_and_waits_out_what_is_broken() {
    let tree = demo("struct P end\nf() = 1", "@test Demo.f() == 1");
    let mut watching = Watching::start(&tree, &["--on-parse-error", "wait"]);
    watching.verdict().assert(Success);

    tree.write(SOURCE, &module("struct P end\nf() = 2"));
    let log = watching.verdict();
    assert_eq!(log.assert(Failed).changed(), ["src/Demo.jl"]);
    assert!(log.errors().is_empty());
    let message = log.result("runtests.jl").error_message.as_deref();
    assert_eq!(
        message,
        Some("test/runtests.jl:2: Demo.f() == 1 (evaluated: 2 == 1)")
    );

    tree.write(SOURCE, &module("struct P end\nf() = (1"));
    let log = watching.verdict();
    let error = log.assert(Failed).errors()[0];
    assert_eq!(
        (error.kind, error.action),
        (CriticalKind::ParseError, Action::Waiting)
    );

    tree.write(SOURCE, &module("struct P; x end\nf() = 1"));
    let log = watching.verdict();
    let error = log.assert(Success).errors()[0];
    assert_eq!(
        (error.kind, error.action),
        (CriticalKind::WorldAge, Action::Restarting)
    );

    tree.write("Demo/revloop.toml", "jbos = 1\n");
    let log = watching.verdict();
    let error = *log.assert(Failed).errors().last().unwrap();
    assert_eq!(
        (error.kind, error.action),
        (CriticalKind::Setup, Action::Waiting)
    );
    assert!(error.message.contains("jobs"), "{error:?}");

    tree.write("Demo/test/runtests.jl", &script(r#"@test ARGS == ["a b"]"#));
    tree.write("Demo/revloop.toml", "args = [\"a b\"]\n");
    watching.verdict_where(|log| log.end().status == Success);
    watching.signal(Signal::HUP);
    assert_eq!(watching.exit_code(), Some(0));
}

#[test]
fn a_parse_error_in_a_loaded_file_exits_1_with_its_place() {
    let tree = demo("f() = 1", "@test Demo.f() == 1");
    tree.write("Demo/src/scratch.jl", "not ) Julia");
    let mut watching = Watching::start(&tree, &[]);
    watching.verdict().assert(Success);

    tree.write(SOURCE, &module("f() = 1 )"));
    assert_eq!(watching.exit_code(), Some(1));
    let log = watching.log();
    let error = log.assert(Failed).errors()[0];
    assert!(error.message.starts_with("ParseError: "), "{error:?}");
    assert_eq!(
        (error.file.as_ref().unwrap().as_str(), error.line),
        ("src/Demo.jl", Some(2))
    );
    assert_eq!(error.action, Action::Exiting);
}

#[test]
fn without_restarts_a_changed_struct_exits_100() {
    let tree = demo("struct P end", "@test true");
    let mut watching = Watching::start(&tree, &["--no-restart"]);
    watching.verdict().assert(Success);
    tree.write(SOURCE, &module("struct P; x end"));
    assert_eq!(watching.exit_code(), Some(100));
    assert_eq!(watching.log().errors()[0].action, Action::Exiting);
}

#[test]
fn a_save_ends_a_spinning_test_and_so_does_ctrl_c() {
    let tree = demo("", SPIN);
    let mut watching = Watching::start(&tree, &[]);
    spinner(&tree);
    tree.write("Demo/test/runtests.jl", &script("@test true"));
    watching.verdict().assert(Success);

    tree.write("Demo/test/runtests.jl", &script(SPIN));
    let worker = spinner(&tree);
    watching.signal(Signal::INT);
    assert_eq!(watching.exit_code(), Some(0));
    watching.log().assert(Cancelled);
    wait_until_gone(worker);
}

#[test]
fn a_spinning_worker_and_its_child_die_with_a_killed_loop() {
    let child = r#"write("../../child", string(getpid(run(`sleep 600`; wait = false))))"#;
    let tree = demo("", &format!("{child}\n{SPIN}"));
    let watching = Watching::start(&tree, &[]);
    let worker = spinner(&tree);
    watching.signal(Signal::KILL);
    wait_until_gone(worker);
    wait_until_gone(Pid::from_raw(tree.read("child").parse().unwrap()).unwrap());
}

#[test]
fn a_signal_at_any_moment_of_the_start_ends_all_cleanly() {
    let site = Site::new();
    let case = Case {
        test: "@test true".into(),
        ..Case::default()
    };
    site.lay_out(&case.package());
    let stop_when = |signal, is_due: &dyn Fn(&Log) -> bool| {
        let mut watching = Watching::start(&site, &[]);
        wait_for("the moment", || is_due(&watching.log()).then_some(()));
        watching.signal(signal);
        assert_eq!(watching.exit_code(), Some(0));
        let last = watching.log().records.pop().unwrap().entry;
        assert!(matches!(
            last,
            Entry::System {
                state: LoopState::Stopped,
                ..
            }
        ));
        wait_for("all to end", || of_site(&site).is_empty().then_some(()));
    };
    stop_when(Signal::HUP, &|log| !log.records.is_empty());
    // While Pkg resolves, while a worker starts, and while a standby does.
    stop_when(Signal::INT, &|_| of_site(&site).len() > 1);
    stop_when(Signal::TERM, &|log| log.run() == 1);
    stop_when(Signal::TERM, &Log::has_ended);
}

#[test]
fn an_audit_overrules_a_warm_verdict_that_a_fresh_worker_does_not_share() {
    let tests = r#"
        isfile("../../first") || write("../../first", string(getpid()))
        @test read("../../first", String) == string(getpid())
    "#;
    let tree = demo("f() = 1", tests);
    let mut watching = Watching::start(&tree, &["--audit"]);
    watching.verdict().assert(Success);
    tree.write(SOURCE, &module("f() = 2"));
    let log = watching.verdict_where(|log| log.run() == 3);
    let report = &log.assert(Failed).errors()[0].message;
    assert!(
        report.starts_with("audit: ") && report.contains("src/Demo.jl"),
        "{report}"
    );
}
