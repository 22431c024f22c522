use std::fs;

use percent_encoding::percent_decode_str;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use revloop::cli::outputs::OutputArgs;
use revloop::report::{Mode, Schema, Sink};
use roxmltree::{Document, Node};
use serde_json::{Value, json};

use super::events::*;
use super::schemas::validate;
use crate::support::tree::Tree;

/// A run with a unit of every outcome.
fn mixed() -> Vec<Value> {
    let broke = |kind: &str, line: u32| {
        let result = failed(
            kind,
            vec![failure(
                json!({"kind": kind, "line": line, "message": NASTY}),
            )],
        );
        with(result, json!({"file": "test/sub/b.c.jl"}))
    };
    let results = vec![
        with(
            passed(NASTY),
            json!({"testsets": [{"name": "t", "passed": 2, "failed": 0, "errored": 0, "broken": 0, "duration": 0.1}]}),
        ),
        with(
            failed("fail", vec![comparison(), comparison()]),
            json!({"output": NASTY}),
        ),
        with(passed("skipped"), json!({"status": "skipped", "passed": 0})),
        with(passed("flaky"), json!({"flaky": true})),
        broke("crash", 10),
        broke("timeout", 11),
        broke("load", 12),
    ];
    end_with(
        run(json!({}), results),
        json!({"coverage": [
            {"file": "src/a b.jl", "lines": [[1, 4], [2, 0], [3, 0], [7, 1]]},
            {"file": "src/empty.jl", "lines": []},
        ]}),
    )
}

fn cases<'a>(document: &'a Document) -> Vec<Node<'a, 'a>> {
    document
        .descendants()
        .filter(|node| node.has_tag_name("testcase"))
        .collect()
}

#[test]
fn the_json_report_and_the_log_follow_their_schemas() {
    let tree = Tree::new(&[]);
    let printed = stdout(
        replay(&tree, &mixed())
            .args(["--json", "--log", "out.log"])
            .assert()
            .code(1),
    );
    let report: Value = serde_json::from_str(&printed).unwrap();
    validate(Schema::Report, &report).unwrap();
    parse(&tree.read("out.log"))
        .iter()
        .for_each(|line| validate(Schema::Log, line).unwrap());

    assert_eq!(
        report["outcomes"],
        json!({"success": 2, "failed": 4, "skipped": 1, "flaky": 1})
    );
    assert_eq!(
        (&report["passed"], &report["failed"]),
        (&json!(12), &json!(5))
    );
    assert_eq!(report["files"][1]["file"], "test/sub/b.c.jl");
    assert_eq!(report["files"][1]["outcomes"]["failed"], 3);
    assert_eq!(report["definition_errors"][0]["line"], 12);
    assert_eq!(report["units"][0]["id"], NASTY);
    assert_eq!(report["units"][0]["results"][0]["testsets"][0]["name"], "t");
    assert_eq!(
        report["units"][2]["results"][0]["failures"][0],
        comparison()
    );
}

#[test]
fn junit_shows_each_outcome_whatever_was_printed() {
    let tree = Tree::new(&[]);
    replay(&tree, &mixed())
        .args(["--junit", "new/out.xml"])
        .assert()
        .code(1);
    let xml = tree.read("new/out.xml");
    let document = Document::parse(&xml).unwrap();
    let totals = ["tests", "failures", "errors"]
        .map(|name| document.root_element().attribute(name).unwrap());
    assert_eq!(totals, ["7", "1", "3"]);

    let cases = cases(&document);
    let outcomes: Vec<_> = (cases.iter())
        .map(|case| {
            case.first_element_child()
                .map(|child| (child.tag_name().name(), child.attribute("type")))
        })
        .collect();
    assert_eq!(
        outcomes,
        [
            None,
            Some(("failure", Some("fail"))),
            Some(("skipped", None)),
            Some(("flakyFailure", Some("flaky"))),
            Some(("error", Some("crash"))),
            Some(("error", Some("timeout"))),
            Some(("error", Some("load"))),
        ]
    );
    assert_eq!(cases[4].attribute("classname"), Some("test.sub.b_c"));
    assert_eq!(cases[4].attribute("file"), Some("test/sub/b.c.jl"));
    assert!(
        cases[1]
            .first_element_child()
            .unwrap()
            .text()
            .unwrap()
            .contains("Evaluated: 7.0 == 5")
    );
    let output = cases[1].last_element_child().unwrap().text().unwrap();
    assert!(
        output.starts_with("red  <a href=\"&\">]]> 100% é\n") && output.ends_with("last words"),
        "{output}"
    );
}

#[test]
fn junit_has_an_error_for_a_run_that_fails_outside_its_units() {
    let tree = Tree::new(&[]);
    let half = run(
        json!({"shard": {"index": 1, "count": 2}}),
        vec![passed("a")],
    );
    for (run, cause) in [
        (half, "missing shard 2/2"),
        (run(json!({}), vec![]), "NO TESTS"),
    ] {
        replay(&tree, &run)
            .args(["--junit", "out.xml"])
            .assert()
            .code(1);
        let xml = tree.read("out.xml");
        let document = Document::parse(&xml).unwrap();
        let error = document
            .descendants()
            .find(|node| node.has_tag_name("error"))
            .unwrap();
        assert!(error.text().unwrap().contains(cause));
    }
}

#[test]
fn lcov_its_table_and_genhtml_agree() {
    let tree = Tree::new(&[("src/a b.jl", &"x\n".repeat(7))]);
    let printed = stdout(
        replay(&tree, &mixed())
            .args(["--lcov", "lcov.info"])
            .assert(),
    );
    assert_eq!(
        tree.read("lcov.info"),
        "SF:src/a b.jl\nDA:1,4\nDA:2,0\nDA:3,0\nDA:7,1\nLF:4\nLH:2\nend_of_record\n"
    );
    assert!(
        printed.contains("src/a b.jl |   2/4    50.0%     2-3\n"),
        "{printed}"
    );
    let mut genhtml = assert_cmd::Command::new("genhtml");
    genhtml
        .args(["lcov.info", "-o", "html"])
        .current_dir(&tree.root);
    assert!(stdout(genhtml.assert().success()).contains("(2 of 4 lines)"));
}

#[test]
fn a_report_is_replaced_in_one_step_through_a_symlink() {
    let tree = Tree::new(&[("real.xml", "old")]);
    fs::hard_link(tree.path("real.xml"), tree.path("held")).unwrap();
    revloop::platform::symlink("real.xml".into(), &tree.path("link.xml")).unwrap();
    replay(&tree, &mixed())
        .args(["--junit", "link.xml"])
        .assert()
        .code(1);
    assert_eq!(tree.read("held"), "old");
    assert!(tree.read("real.xml").starts_with("<?xml"));
    let permissions = |path| tree.path(path).metadata().unwrap().permissions();
    assert_eq!(permissions("real.xml"), permissions("held"));
    assert_eq!(tree.contents().len(), 4);
}

#[test]
fn a_bad_path_is_refused_before_anything_is_touched() {
    let log = text(&mixed());
    let tree = Tree::new(&[
        ("src/A.jl", "module A end"),
        ("in.log", &log),
        ("log.json", &log),
    ]);
    let before = tree.contents();
    for flag in [
        "--junit=src/A.jl",
        "--lcov=src",
        "--junit=src/A.jl/x.xml",
        "--json=log.json",
        "--junit=in.log",
    ] {
        let error = stderr(
            replay(&tree, &mixed())
                .args(["--log", "in.log", flag])
                .assert()
                .code(2),
        );
        assert!(error.contains(flag.split_once('=').unwrap().1), "{error}");
        assert_eq!(tree.contents(), before);
    }
}

#[test]
fn a_run_that_never_ends_leaves_no_earlier_success() {
    let tree = Tree::new(&[("out.json", r#"{"version":1,"status":"success"}"#)]);
    let args = OutputArgs {
        json: Some(Some(tree.path("out.json"))),
        ..Default::default()
    };
    args.open(&tree.root, Mode::Once).unwrap().finish().unwrap();
    let report = serde_json::from_str(&tree.read("out.json")).unwrap();
    validate(Schema::Report, &report).unwrap();
    assert_eq!(report["status"], "failed");
}

#[test]
fn github_gets_annotations_and_a_summary_and_no_forged_command() {
    let tree = Tree::new(&[("pkg,1/test/a.jl", ""), ("summary.md", "earlier\n")]);
    let mut command = replay(&tree, &mixed());
    command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_WORKSPACE", &tree.root)
        .env("GITHUB_STEP_SUMMARY", "summary.md");
    let printed = stdout(command.args(["-C", "pkg,1"]).assert().code(1));

    // As the runner reads its commands.
    let mut commands = Vec::new();
    let mut lines = printed
        .lines()
        .filter_map(|line| line.trim_start().strip_prefix("::")?.split_once("::"));
    while let Some((head, data)) = lines.next() {
        match head {
            "stop-commands" => assert!(lines.any(|(head, _)| head == data)),
            _ => commands.push((head, percent_decode_str(data).decode_utf8().unwrap())),
        }
    }
    assert_eq!(commands.len(), 5);
    assert_eq!(
        commands[0].0,
        "error file=pkg%2C1/test/a.jl,line=3,title=fail"
    );
    assert!(
        commands[0]
            .1
            .ends_with("Expression: norm(p) == 5\nEvaluated: 7.0 == 5\n1 more like this")
    );
    assert!(commands[1].1.contains("100% é\n"));
    assert_eq!(
        commands[4].0,
        "warning file=pkg%2C1/test/a.jl,line=1,title=flaky"
    );

    let summary = tree.read("summary.md");
    assert!(summary.starts_with("earlier\n### ❌ revloop: FAILED"));
    assert!(
        summary.contains("#### fail at pkg,1/test/a.jl:3\n") && summary.contains("2 of 4 lines")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 100, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_failure_text_gives_valid_reports_and_plain_lines(
        texts in prop::collection::vec("([ a\t\r\n\0\x1b<&\"%:é向…\u{301}\u{ffff}]|\\[31m|\\]\\]>|::error::|\\\\n|x{150}){0,10}", 9),
        line in prop_oneof![0..3_u32, Just(u32::MAX)],
    ) {
        let frame = json!({"function": texts[0], "file": texts[1], "line": line});
        let failure = failure(json!({
            "file": texts[1], "line": line, "testset": [texts[2]], "expression": texts[3], "evaluated": texts[4],
            "expected": texts[5], "actual": texts[6], "message": texts[7], "backtrace": [frame],
        }));
        let result = with(failed(&texts[8], vec![failure]), json!({"output": texts[7]}));
        let tree = Tree::new(&[]);
        let format = ["pretty", "brief", "quickfix"][texts[0].len() % 3];
        let mut command = replay(&tree, &run(json!({}), vec![result]));
        let printed = stdout(command.args(["--junit=out.xml", "--format", format]).assert().code(1));
        prop_assert!(!printed.contains(['\0', '\r', '\x1b']), "{printed:?}");
        let xml = tree.read("out.xml");
        prop_assert!(roxmltree::Document::parse(&xml).is_ok(), "{xml:?}");
    }
}
