//! `revloop rpc`.

use std::io::Write;

use revloop::control::wire::{MAX_REQUEST_BYTES, Request};
use serde_json::{Value, json};

use super::service::{Service, is_unit};
use crate::support::peer::Peer;

#[test]
fn a_host_discovers_runs_cancels_and_ends_workers() {
    let service = Service::new();
    let mut host = Peer::rpc(service.spawn(&["rpc"]));
    assert_eq!(host.call("hello", json!({}))["protocol"], 1);
    assert_eq!(host.call("check", json!({}))["end"]["passed"], 3);
    let units = host.call("list", json!({}));
    let value = units
        .as_array()
        .unwrap()
        .iter()
        .find(|unit| is_unit(&unit["id"], "value"))
        .unwrap();
    assert_eq!(value["line"], 2);

    host.call("subscribe", json!({}));
    let verdict = host.call("run", json!({ "ids": [value["id"]] }));
    assert_eq!(verdict["end"]["passed"], 1);
    let events: Vec<_> = host
        .heard
        .iter()
        .map(|message| &message["params"])
        .collect();
    assert!(events.iter().any(|event| event["event"] == "unit_started"));
    for record in verdict["records"].as_array().unwrap() {
        assert!(events.contains(&record), "{record} came as an event first");
    }

    service.hold();
    let run = host.ask("run", json!({}));
    assert_eq!(
        host.call(
            "end_worker",
            json!({ "id": service.worker_at_gate()["id"] })
        ),
        true
    );
    service.release();
    assert!(host.result(run).to_string().contains(r#""kind":"crash""#));
    assert_eq!(host.call("end_worker", json!({ "id": 9999 })), false);

    service.hold();
    let run = host.ask("run", json!({}));
    service.worker_at_gate();
    host.call("cancel", json!({}));
    assert_eq!(host.result(run)["end"]["status"], "cancelled");

    host.tell("stop", json!({}));
    assert_eq!(
        host.wait_for(|message| message["method"] == "stopped")["params"]["reason"],
        "stop"
    );
}

/// Well-formed requests with odd values in them, and some with a part of their text cut out.
fn damaged_requests() -> Vec<String> {
    let deep = "[".repeat(5000) + &"]".repeat(5000);
    let values = [
        "null",
        "true",
        "-1",
        "1e999",
        "18446744073709551616",
        "7.5",
        "{}",
        "[]",
        "[[]]",
        "[null]",
        &deep,
        r#""""#,
        r#""\ud800""#,
        r#"[""]"#,
        r#"["\u0000"]"#,
        r#"["../..", "src/..", "."]"#,
        r#"["é\n*["]"#,
    ];
    let methods = ["check", "run", "notify", "end_worker", "status", "hello"];
    let keys = ["filters", "ids", "tags", "failed", "files", "id"];
    let mut rng = fastrand::Rng::with_seed(7);
    let request = |number: u32| {
        let (method, key) = (rng.choice(methods).unwrap(), rng.choice(keys).unwrap());
        let (value, other) = (rng.choice(values).unwrap(), rng.choice(values).unwrap());
        let id = if rng.u8(..8) == 0 {
            other.to_owned()
        } else {
            number.to_string()
        };
        let line = format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{{"{key}":{value}}}}}"#
        );
        let at = line.floor_char_boundary(rng.usize(1..line.len()));
        let cut = if rng.u8(..4) == 0 { rng.usize(..9) } else { 0 };
        line[..at].to_owned() + &line[line.ceil_char_boundary(at + cut)..]
    };
    (0..500).map(request).collect()
}

#[test]
fn bad_requests_and_deaf_hosts_harm_no_one() {
    let service = Service::new();
    let input = [
        "{",
        "[]",
        r#"{"jsonrpc":"2.0","id":"a","method":"dance"}"#,
        r#"{"jsonrpc":"2.0","method":"dance"}"#,
        "",
        r#"{"jsonrpc":"2.0","id":2,"method":"check","params":{"ids":7}}"#,
        r#"{"jsonrpc":"2.0","id":3,"method":"check"}"#,
    ];
    let replies = service
        .run_with_input(&["rpc"], &input.join("\r\n"))
        .exits(0)
        .lines();
    let seen: Value = replies
        .iter()
        .map(|reply| json!([reply["id"], reply["error"]["code"]]))
        .collect();
    assert_eq!(
        seen,
        json!([
            [null, -32700],
            [null, -32600],
            ["a", -32601],
            [2, -32602],
            [3, null]
        ])
    );
    assert_eq!(replies[4]["result"]["end"]["status"], "success");

    let lines = damaged_requests();
    let replies = service
        .run_with_input(&["rpc"], &lines.join("\n"))
        .exits(0)
        .lines();
    let is_owed_a_reply = |line: &&String| Request::parse(line.as_bytes()).id.is_some();
    assert_eq!(replies.len(), lines.iter().filter(is_owed_a_reply).count());
    assert!(
        replies
            .iter()
            .all(|reply| reply.get("result").is_some() != reply.get("error").is_some())
    );

    service
        .run_with_input(&["rpc"], &"x".repeat(2 * MAX_REQUEST_BYTES))
        .exits(2)
        .says("at most");

    // Far more than its pipe and socket hold, and it never reads.
    let mut deaf = service.spawn(&["rpc"]);
    let subscribe = r#"{"jsonrpc":"2.0","method":"subscribe"}"#;
    let ask = r#"{"jsonrpc":"2.0","id":1,"method":"last_verdict"}"#;
    write!(
        deaf.stdin.as_ref().unwrap(),
        "{subscribe}\n{}",
        format!("{ask}\n").repeat(1000)
    )
    .unwrap();
    service.set_value("2");
    service.run(&["check"]).exits(1).says("2 == 1");
    service.run(&["stop"]).exits(0);
    deaf.kill().unwrap();
    deaf.wait().unwrap();
}
