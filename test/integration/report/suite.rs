//! The outputs of real runs.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use assert_cmd::Command;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use revloop::report::Schema;
use serde_json::{Value, json};

use super::events::*;
use super::schemas::validate;
use crate::support::depot::project;
use crate::support::installation::JULIA;
use crate::support::pty::Pty;
use crate::support::tree::Tree;

const SOURCE: &str = "module Sums
function double(x)
    return 2x
end
function unused(x)
    return x + 1
end
end
";

fn package(tests: &str) -> Tree {
    Tree::new(&[
        ("Project.toml", &project("Sums", &["Test"])),
        (".gitignore", "pipe\n*.xml\n"),
        ("src/Sums.jl", SOURCE),
        ("test/runtests.jl", &format!("using Test, Sums\n{tests}")),
    ])
}

fn report(tree: &Tree, arguments: &[&str]) -> Value {
    let printed = stdout(
        Command::from_std(revloop(tree))
            .args(arguments)
            .arg("--json")
            .assert(),
    );
    let report = serde_json::from_str(&printed).unwrap();
    validate(Schema::Report, &report).unwrap();
    report
}

#[test]
fn merged_shards_equal_the_whole_run() {
    let tree = package(
        r#"@test Sums.double(0) == 0
        @testset "passes" begin @test Sums.double(1) == 2; @test_broken false end
        @testset "fails \0 \xff" begin print("\e[31m\0\xff]]>"); @test Sums.double(2) == 5 end
        @testset "throws" begin @test Sums.double("x") == 1 end
        "#,
    );
    let whole = report(&tree, &["run", "--log=whole.log", "--junit=whole.xml"]);
    assert_eq!(
        ["passed", "failed", "errored", "broken"].map(|key| &whole[key]),
        [2, 1, 1, 1]
    );
    parse(&tree.read("whole.log"))
        .iter()
        .for_each(|line| validate(Schema::Log, line).unwrap());
    let xml = tree.read("whole.xml");
    let junit = roxmltree::Document::parse(&xml).unwrap();
    assert_eq!(
        ["failures", "errors"].map(|name| junit.root_element().attribute(name)),
        [Some("1"); 2]
    );

    for shard in 1..=3 {
        let (part, log) = (format!("--shard={shard}/3"), format!("--log={shard}.log"));
        report(&tree, &["run", &part, &log, "--lcov=lcov.info"]);
    }
    let merged = report(
        &tree,
        &["merge", "1.log", "2.log", "3.log", "--lcov=lcov.info"],
    );
    let outline = |report: &Value| {
        let units = report["units"].as_array().unwrap().iter();
        let units = Vec::from_iter(units.map(|unit| [&unit["id"], &unit["status"]]));
        let keys = [
            "status",
            "snapshot",
            "passed",
            "failed",
            "errored",
            "broken",
            "critical_errors",
        ];
        json!([keys.map(|key| &report[key]), units])
    };
    assert_eq!(outline(&merged), outline(&whole));

    let lcov = tree.read("lcov.info");
    assert!(
        lcov.contains("SF:src/Sums.jl\n") && lcov.contains("DA:6,0\n"),
        "{lcov}"
    );
    assert!(
        lcov.contains("DA:3,") && !lcov.contains("DA:3,0\n"),
        "{lcov}"
    );
}

#[test]
fn a_terminal_shows_a_failure_while_the_run_goes_on_and_only_once() {
    let tree = package(
        r#"@testset "doubling" begin
            @test Sums.double(2) == 5
            while !isfile("../.git/go") sleep(0.01) end
        end
        "#,
    );
    let mut command = revloop(&tree);
    command.arg("watch");
    let mut pty = Pty::spawn(command);
    pty.wait_for("Evaluated: 4 == 5");
    tree.write(".git/go", "");
    pty.wait_for("FAILED");
    let screen = pty.wait_for("Waiting for changes");
    assert_eq!(
        screen.matches("Test failed at test/runtests.jl:3").count(),
        1,
        "{screen}"
    );
    assert!(!screen.contains("Running"), "{screen}");

    tree.write(
        "src/Sums.jl",
        &SOURCE.replace("2x\nend", "5\nend\nstruct New end"),
    );
    assert!(pty.wait_for("PASSED").contains("src/Sums.jl\n↻ Restart: "));
}

#[test]
fn a_reader_that_stops_reading_holds_up_neither_the_run_nor_the_exit() {
    // Far more than a pipe holds.
    let tree = package(r#"@testset "wide" for i in 1:100; @test error(("x"^300 * "\n")^30); end"#);
    let handler = "[[handlers]]\ncommand = ['sh', '-c', 'cat > pipe']\nevents = ['test_run_end']\n";
    tree.write("revloop.toml", handler);
    Command::new("mkfifo")
        .arg(tree.path("pipe"))
        .assert()
        .success();
    let mut child = revloop(&tree)
        .args(["watch", "--verbose"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let _unread = child.stdout.take();

    let mut end = String::new();
    BufReader::new(std::fs::File::open(tree.path("pipe")).unwrap())
        .read_line(&mut end)
        .unwrap();
    kill(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(parse(&end)[0]["errored"], 100);
}

#[test]
fn a_failure_has_its_whole_values_and_its_line_and_is_not_told_again_as_output() {
    let tree = package(
        r#"struct Unshowable; text::String; end
        Base.show(io::IO, ::Unshowable) = get(io, :limit, false) ? print(io, "u"^50) : error()
        @testset "values" begin
            @test collect(1:50_000) == replace(1:50_000, 25_000 => -1)
            @test isequal("é"^5000 * " == a", "é"^5000 * " == b")
            @test zeros(Int8, 10^7) == [zeros(Int8, 10^7 - 1); Int8(1)]
            @test Unshowable("a") == Unshowable("b")
            error("on line 9")
        end
        @testset "random" begin x = rand(); @testset "inner" begin @test x > 1 end end
        @test Sums.double(1) == 3
        "#,
    );
    let logged = ["run", "--log=out.log", "--format=brief"];
    let printed = stdout(Command::from_std(revloop(&tree)).args(logged).assert());
    for part in [
        "24999, -1, 25001",
        "24999, 25000, 25001",
        "== b",
        "0, 1]",
        "uuuu",
        "runtests.jl:9: Error",
    ] {
        assert!(printed.contains(part), "no {part} in {printed}");
    }
    assert!(
        !printed.contains("25470"),
        "the cut is no difference: {printed}"
    );
    let log = parse(&tree.read("out.log"));
    let output: String = log
        .iter()
        .filter_map(|line| line["output"].as_str())
        .collect();
    assert!(
        !output.contains("Test Summary") && !output.contains("Test Failed"),
        "{output}"
    );
    // Julia 1.10 does not tell the seed.
    let seeds = usize::from(JULIA.is_at_least("1.12"));
    assert_eq!(output.matches("RNG of").count(), seeds, "{output}");
}

#[test]
fn no_text_of_an_exception_or_a_value_costs_a_failure() {
    let pieces = [
        r"\nStacktrace:",
        r"\n [1] f(",
        r"\n   @ ",
        "Main ",
        "~",
        "~user",
        "/",
        "a.jl",
        ":1",
        ":99999999999999999999",
        " [inlined]",
        r"\n",
        r"\r",
        r"\e[",
        r"\0",
        r"\xff",
        r"\xe2\x82",
        "é",
        " == ",
        "…",
        "LoadError: ",
        r"\n [2] g\n   @ ~user/a.jl:1\n",
        r"\n [3] h\n   @ /a.jl:99999999999999999999\n",
    ];
    let mut rng = fastrand::Rng::with_seed(5);
    let texts: Vec<String> = (0..30)
        .map(|_| {
            (0..rng.usize(..12))
                .filter_map(|_| rng.choice(pieces))
                .collect()
        })
        .collect();
    let tree = package(&format!(
        r#"struct Raw; text::String; end
        Base.show(io::IO, raw::Raw) = print(io, raw.text)
        @testset "texts" begin
            for text in ["{}"]
                @test error(text)
                @test Raw(text^300 * "a") == Raw(text^300)
            end
        end"#,
        texts.join("\", \"")
    ));
    let report = report(&tree, &["run"]);
    assert_eq!(
        [&report["errored"], &report["failed"]],
        [30, 30],
        "{report}"
    );
}
