//! Filters, retries, profiles, shards and resuming.

use std::fs;

use revloop::event::RunStatus::{Failed, NoTests, Success};

use crate::support::log::Log;
use crate::support::tree::Tree;
use crate::support::watching::{demo, revloop, run};

/// Each test that runs leaves its name beside the package. `b` fails the first time.
const TESTS: &str = r#"
    function ran(name)
        open(io -> print(io, name), "../../ran", "a")
        name != "b" || isfile("../../warmed") || (touch("../../warmed"); false)
    end
    @test ran("s")
    @testset "unit a" begin @test ran("a") end
    @testset "unit b" begin @test ran("b") end
    @testset "unit c" begin @test ran("c") end
"#;

/// The tests that have run since the last call.
fn ran(tree: &Tree) -> String {
    let names = fs::read_to_string(tree.path("ran")).unwrap_or_default();
    tree.write("ran", "");
    names
}

fn ids(log: &Log) -> Vec<String> {
    log.results().map(|it| it.unit.id.clone()).collect()
}

#[test]
fn selections_run_only_their_units_and_say_so() {
    let tree = demo("", TESTS);
    let listed = revloop(&tree, &["list"]).output().unwrap();
    assert_eq!(ran(&tree), "");
    let (code, whole) = run(&tree, &[]);
    assert_eq!(
        (code, ran(&tree), &whole.assert(Failed).end().filter),
        (1, "sabc".to_owned(), &None)
    );
    assert_eq!(
        String::from_utf8(listed.stdout).unwrap(),
        ids(&whole)[..3].join("\n") + "\n"
    );

    let (code, log) = run(&tree, &["--failed"]);
    assert_eq!((code, &*ran(&tree)), (0, "b"));
    assert_eq!(log.end().filter.as_deref(), Some("failed last time"));

    let (code, log) = run(&tree, &["no such unit"]);
    assert_eq!((code, log.end().status), (1, NoTests));
}

#[test]
fn retries_and_profiles() {
    let tree = demo("", TESTS);
    let config = "[profiles.other]\n[[overrides]]\nfilter = 'unit c'\nprofile = 'other'\n";
    tree.write("Demo/revloop.toml", config);
    let (_, log) = run(&tree, &["--retries", "1"]);
    assert_eq!(log.assert(Success).end().counts.passed, 4);
    assert!(log.result("unit b").flaky && !log.result("unit a").flaky);
    assert_eq!(log.result("unit c").profile, "other");
}

#[test]
fn shards_add_up_and_a_cut_off_run_resumes() {
    let tree = demo("", TESTS);
    tree.write("warmed", "");
    let (_, whole) = run(&tree, &[]);
    let text = tree.read("run.log");
    ran(&tree);

    tree.write("earlier.log", &text);
    let shard = |part| ids(&run(&tree, &["--shard", part, "--timings", "../earlier.log"]).1);
    let (mut parts, mut expected) = ([shard("1/2"), shard("2/2")].concat(), ids(&whole));
    parts.sort();
    expected.sort();
    assert_eq!((parts, ran(&tree).len()), (expected, 4));

    let start_and_one_result: String = text.split_inclusive('\n').take(2).collect();
    tree.write("earlier.log", &start_and_one_result);
    let (_, resumed) = run(&tree, &["--resume", "../earlier.log"]);
    assert_eq!(
        (resumed.end().counts, &*ran(&tree)),
        (whole.end().counts, "sbc")
    );

    tree.append("Demo/src/Demo.jl", "# edited");
    run(&tree, &["--resume", "../earlier.log"])
        .1
        .assert(Success);
    assert_eq!(ran(&tree), "sabc");
}
