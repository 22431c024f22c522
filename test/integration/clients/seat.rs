//! One loop for each package, whatever happens to the one before.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::service::{Service, finish};
use crate::support::peer::Peer;
use crate::support::watching::wait_for;

const NOBODY: u32 = 65534;

#[test]
fn twenty_checks_share_a_loop_and_follow_it_to_the_watch_that_takes_over() {
    let service = Service::new();
    service.hold();
    let checks: Vec<_> = (0..20)
        .map(|_| service.spawn(&["check", "--json"]))
        .collect();
    let mut host = Peer::rpc(service.spawn(&["rpc"]));
    assert_eq!(host.call("hello", json!({}))["background"], true);

    let watch = service.watch(&["--log", "test/output.log"]);
    let farewell = host.wait_for(|message| message["method"] == "stopped");
    assert_eq!(farewell["params"]["reason"], "retired");
    service.release();
    let answers: BTreeSet<_> = checks
        .into_iter()
        .map(|check| finish(check).exits(0).stdout)
        .collect();
    assert_eq!(answers.len(), 1, "one run answers all");

    let process = format!("process {}", watch.id());
    service
        .run(&["watch", "--log", "test/output.log"])
        .exits(2)
        .says(&process);
    assert!(
        service
            .tree
            .read("test/output.log")
            .contains("test_run_end"),
        "its log is spared"
    );
    service
        .run(&["check", "--", "slow"])
        .exits(2)
        .says(&process)
        .says("`-- slow`");
    service
        .run(&["check", "--julia", "env julia"])
        .exits(2)
        .says("env julia");

    service.run(&["stop"]).exits(0);
    finish(watch).exits(0);
}

#[cfg(target_os = "linux")]
fn assert_no_network_socket(status: &Value) {
    let read = |name| std::fs::read_to_string(format!("/proc/self/net/{name}")).unwrap_or_default();
    let tables = ["tcp", "tcp6", "udp", "udp6"].map(read).concat();
    let inodes = tables
        .lines()
        .filter_map(|row| row.split_whitespace().nth(9));
    let sockets: Vec<_> = inodes.map(|inode| format!("socket:[{inode}]")).collect();
    for process in status["workers"].as_array().unwrap().iter().chain([status]) {
        let open = std::fs::read_dir(format!("/proc/{}/fd", process["pid"]));
        for file in open.into_iter().flatten().flatten() {
            let target = file.path().read_link().unwrap_or_default();
            assert!(
                !sockets.contains(&target.display().to_string()),
                "{process}"
            );
        }
    }
}

#[test]
fn a_killed_loop_leaves_no_worker_and_no_verdict() {
    let service = Service::new();
    service.run(&["check"]).exits(0);
    #[cfg(target_os = "linux")]
    assert_no_network_socket(&service.status());
    service.set_value("while true end");
    let status = service.status_when(|status| {
        status["workers"]
            .as_array()
            .unwrap()
            .iter()
            .any(|worker| worker["unit"].is_string())
    });
    let pid = |of: &Value| Pid::from_raw(of["pid"].as_i64()? as i32);
    kill_process(pid(&status).unwrap(), Signal::KILL).unwrap();
    for worker in status["workers"].as_array().unwrap().iter().filter_map(pid) {
        let state = || {
            service
                .in_package("ps")
                .args(["-o", "stat=", "-p", &worker.to_string()])
                .spawn()
        };
        wait_for("the worker to die", || {
            matches!(
                finish(state().unwrap()).stdout.trim().get(..1),
                None | Some("Z")
            )
            .then_some(())
        });
    }

    assert!(service.address().socket().exists());
    service.run(&["status"]).exits(1);
    service.run(&["notify"]).exits(0);
    service.set_value("2");
    service.run(&["check"]).exits(1).says("2 == 1");
}

#[test]
fn a_background_loop_ends_once_it_has_had_no_client_for_long() {
    let service = Service::new();
    let mut check = service.command(&["check"]);
    // Far shorter than the run: a client that waits is no idleness.
    finish(check.env("REVLOOP_IDLE_TIMEOUT", "300ms").spawn().unwrap()).exits(0);
    let socket = service.address().socket().to_owned();
    wait_for("the loop to end", || (!socket.exists()).then_some(()));
}

#[test]
fn a_watch_of_another_version_is_never_asked() {
    let service = Service::new();
    let address = service.address();
    let listener = UnixListener::bind(address.socket()).unwrap();
    let check = service.spawn(&["check"]);
    let (stream, _) = listener.accept().unwrap();
    let hello =
        json!({ "protocol": 1, "version": "0.0.0", "pid": 7, "root": "/", "background": false });
    let mut methods = Vec::new();
    for line in BufReader::new(&stream).lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        writeln!(
            &stream,
            "{}",
            json!({ "jsonrpc": "2.0", "id": request["id"], "result": hello })
        )
        .unwrap();
        methods.push(request["method"].clone());
    }
    drop(listener);
    finish(check).exits(2).says("(process 7) is version 0.0.0");
    assert_eq!(methods, ["hello"]);
}

#[test]
fn the_socket_is_in_a_directory_that_only_its_user_can_enter() {
    let service = Service::new();
    let dir = service.address().socket().parent().unwrap().to_owned();
    std::fs::set_permissions(&dir, PermissionsExt::from_mode(0o777)).unwrap();
    service.run(&["status"]).exits(1);
    assert_eq!(dir.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    // Only root can give a directory away.
    if std::os::unix::fs::chown(&dir, Some(NOBODY), None).is_ok() {
        service.run(&["check"]).exits(2).says("another user");
    }

    std::fs::remove_dir(&dir).unwrap();
    std::os::unix::fs::symlink(&service.tree.root, &dir).unwrap();
    service.run(&["check"]).exits(2).says("symbolic link");

    let too_long = service.sockets.path().join("x".repeat(120));
    let check = service
        .command(&["check"])
        .env("REVLOOP_SOCKET_DIR", too_long)
        .spawn();
    finish(check.unwrap())
        .exits(2)
        .says("set REVLOOP_SOCKET_DIR");
}
