use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use revloop::cli::outputs::OutputArgs;
use revloop::config::Config;
use revloop::event::{Entry, Event, Progress, RunId, Unit};
use revloop::report::{Format, Mode, Outputs, Sink};
use serde_json::{Value, json};

use super::events::*;
use crate::support::tree::Tree;

fn open(config: &str, mode: Mode) -> (Tree, Outputs, Receiver<RunId>) {
    let tree = Tree::new(&[("revloop.toml", config)]);
    let args = OutputArgs {
        format: Format::Brief,
        ..Default::default()
    };
    let mut outputs = args.open(&tree.root, mode).unwrap();
    let (stop, stops) = channel();
    outputs.run_handlers(move |run| stop.send(run).unwrap());
    outputs.configure(&Config::load(&tree.root).unwrap());
    (tree, outputs, stops)
}

fn send(outputs: &mut Outputs, lines: &[Value]) {
    lines
        .iter()
        .for_each(|line| outputs.accept(&event(line)).unwrap());
}

fn unit(result: &Value) -> Unit {
    let Entry::TestResult(result) = record(result).entry else {
        panic!("not a result")
    };
    result.unit
}

#[test]
fn a_handler_gets_its_events_in_order_with_its_keys() {
    let config = r#"
        [[handlers]]
        command = ["sh", "-c", "cat >> all"]
        events = ["all"]
        [[handlers]]
        command = ["sh", "-c", "cat >> some"]
        events = ["file_finished", "unit_started"]
        keys = ["id", "status", "passed", "run"]
    "#;
    let (tree, mut outputs, _) = open(config, Mode::Once);
    let lines = run(
        json!({}),
        vec![failed("$(a)", vec![comparison()]), passed("b")],
    );
    let profile = || "default".to_owned();
    send(&mut outputs, &lines[..1]);
    for progress in [
        Progress::UnitFound {
            unit: unit(&lines[1]),
            profile: profile(),
            expected_duration: None,
        },
        Progress::UnitFound {
            unit: unit(&lines[2]),
            profile: profile(),
            expected_duration: None,
        },
        Progress::UnitStarted {
            unit: unit(&lines[1]),
            profile: profile(),
            worker: 1,
        },
        Progress::RuntimeFailure {
            id: "$(a)".into(),
            profile: profile(),
            failure: serde_json::from_value(comparison()).unwrap(),
        },
    ] {
        outputs.accept(&Event::Progress(progress)).unwrap();
    }
    send(&mut outputs, &lines[1..]);
    outputs.finish().unwrap();

    let all = parse(&tree.read("all"));
    let names: Vec<_> = all
        .iter()
        .map(|event| event["event"].as_str().unwrap())
        .collect();
    assert_eq!(
        names.join(" "),
        "test_run_start unit_found unit_found file_started unit_started runtime_failure \
         test_result test_result file_finished test_run_end"
    );
    assert_eq!(all[6], lines[1]);
    assert_eq!(
        parse(&tree.read("some")),
        [
            json!({"id": "$(a)", "run": 1}),
            json!({"status": "failed", "passed": 4, "run": 1})
        ]
    );
}

#[test]
fn only_a_handler_that_may_stop_the_run_does() {
    let config = r#"
        [[handlers]]
        command = ["false"]
        events = ["all"]
        [[handlers]]
        command = ["./missing"]
        events = ["all"]
        may-stop = true
        [[handlers]]
        command = ["sleep", "600"]
        events = ["all"]
        may-stop = true
        timeout = "50ms"
        [[handlers]]
        command = ["grep", "-qv", "fatal"]
        events = ["test_result"]
        may-stop = true
    "#;
    let (_tree, mut outputs, stops) = open(config, Mode::Once);
    send(
        &mut outputs,
        &run(json!({}), vec![passed("a"), passed("fatal")]),
    );
    outputs.finish().unwrap();
    assert_eq!(Vec::from_iter(stops.try_iter()), [1]);
}

#[test]
fn a_handler_that_hangs_holds_up_neither_the_loop_nor_its_exit() {
    let config = r#"
        [[handlers]]
        command = ["sh", "-c", "sleep 600 > pipe & wait"]
        events = ["test_result"]
        timeout = "10m"
    "#;
    let (tree, mut outputs, _) = open(config, Mode::Watch);
    assert_cmd::Command::new("mkfifo")
        .arg(tree.path("pipe"))
        .assert()
        .success();
    let big = with(passed("a"), json!({"output": "x".repeat(200_000)}));
    send(&mut outputs, &run(json!({}), vec![big; 3]));

    // The pipe opens once the handler's child runs, and ends once that is dead.
    let pipe = std::fs::File::open(tree.path("pipe")).unwrap();
    let (ended, end) = channel();
    std::thread::spawn(move || ended.send(std::io::read_to_string(pipe).unwrap()));
    outputs.finish().unwrap();
    assert_eq!(end.recv_timeout(Duration::from_secs(60)).unwrap(), "");
}
