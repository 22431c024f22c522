//! `check`, and the commands that control its loop.

use rustix::process::{Pid, Signal, kill_process};

use super::service::{SOURCE, Service, finish};
use crate::support::watching::wait_for;

#[test]
fn check_starts_a_loop_and_answers_for_the_files_as_they_are() {
    let service = Service::new();
    service.run(&["notify", SOURCE]).exits(0);
    service.run(&["status"]).exits(1).says("No loop");

    service.run(&["check"]).exits(0).says("PASSED: 3 passed");
    let first = service.status();
    service.run(&["check"]).exits(0);
    assert_eq!(
        service.status()["run"],
        first["run"],
        "nothing changed, so nothing ran"
    );
    service
        .run(&["status"])
        .exits(0)
        .says("A background loop")
        .says(": success");

    service.set_value("2");
    service
        .run(&["check"])
        .exits(1)
        .says("test/runtests.jl:3: ")
        .says("2 == 1");
    service
        .run(&["check", "--format", "quickfix"])
        .exits(1)
        .says("\ntest/runtests.jl:3:1: ");
    let lines = service.run(&["check", "--json"]).exits(1).lines();
    assert_eq!(lines[0]["event"], "test_run_start");
    assert_eq!(lines.last().unwrap()["status"], "failed");

    service.run(&["check", "gate"]).exits(0).says("filtered");
    service.run(&["check"]).exits(1);
    service
        .run(&["check", "no such unit"])
        .exits(1)
        .says("NO TESTS");

    service.set_value("1 +)");
    service
        .run(&["check"])
        .exits(1)
        .says("src/Demo.jl:3:")
        .says("ParseError");
    service.set_value("1");
    service.run(&["check", "--fresh"]).exits(0);
    assert_eq!(service.status()["pid"], first["pid"]);

    service.run(&["stop"]).exits(0);
    service.run(&["status"]).exits(1);
}

#[test]
fn a_run_outlives_timeouts_and_vanished_clients_but_not_cancel_or_stop() {
    let service = Service::new();
    service.hold();
    service.run(&["check", "--timeout", "0.2"]).exits(3);
    service.worker_at_gate();
    let run = service.status()["run"].clone();
    let mut vanishing = service.spawn(&["check"]);
    service.run(&["check", "--timeout", "0.1"]).exits(3);
    vanishing.kill().unwrap();
    vanishing.wait().unwrap();
    service.release();
    assert_eq!(
        service.run(&["check", "--json"]).exits(0).lines()[0]["run"],
        run
    );

    // A `check` that arrives after a cancel starts a run, so cancel until it has been hit.
    service.hold();
    service.set_value("0 + 1");
    let mut waiting = service.spawn(&["check"]);
    wait_for("a cancel to hit", || {
        service.run(&["cancel"]).exits(0);
        waiting.try_wait().unwrap()
    });
    finish(waiting).exits(1).says("CANCELLED");

    service.run(&["restart"]).exits(0);
    service.worker_at_gate();
    service.run(&["stop"]).exits(0);
    service.run(&["restart"]).exits(1);
}

#[test]
fn a_background_loop_of_another_set_up_is_replaced() {
    let service = Service::new();
    service
        .run(&["check", "--", "slow"])
        .exits(1)
        .says("isempty(ARGS)");
    service.run(&["check"]).exits(0);

    let pid = service.status()["pid"].clone();
    service.check_with("TMUX_PANE").exits(0);
    service.tree.write("revloop.toml", "ignore-env = ['JOB_*']");
    service.check_with("JOB_ID").exits(0);
    assert_eq!(service.status()["pid"], pid);
    (service.check_with("DEMO_GROUP").exits(1))
        .says("\"some\" == \"all\"")
        .says("another environment (DEMO_GROUP)");
}

#[test]
fn beside_a_watch_with_other_variables_a_second_loop_answers() {
    let service = Service::new();
    let watch = service.watch(&[]);
    service
        .check_with("DEMO_GROUP")
        .exits(1)
        .says("a second loop");
    service.run(&["check"]).exits(0);

    service.set_value("2");
    let said = service.check_with("DEMO_GROUP").exits(1).says("2 failed");
    assert_eq!(said.stderr, "", "the second loop is kept");
    service
        .run(&["status"])
        .says("`revloop watch`")
        .says("A background loop");

    kill_process(Pid::from_child(&watch), Signal::KILL).unwrap();
    finish(watch);
    let aside = service.address().aside();
    wait_for("the second loop to end", || {
        (!aside.socket().exists()).then_some(())
    });
}

#[test]
fn a_set_up_error_reaches_every_check_once() {
    let service = Service::new();
    let checks: Vec<_> = (0..5)
        .map(|_| service.spawn(&["check", "--julia", "no-such-julia"]))
        .collect();
    for check in checks {
        let said = finish(check)
            .exits(2)
            .says("cannot find the Julia command `no-such-julia`");
        assert_eq!(
            (said.stdout.as_str(), said.stderr.lines().count()),
            ("", 1),
            "{said:?}"
        );
        assert!(said.stderr.matches("error").count() <= 1, "{said:?}");
    }
    service.tree.write("revloop.toml", "jbos = 1\n");
    service.run(&["check"]).exits(2).says("jbos");
    service
        .run(&["check", "-C", "/"])
        .exits(2)
        .says("no Julia package");
    service.run(&["check", "--timeout", "NaN"]).exits(2);
}
