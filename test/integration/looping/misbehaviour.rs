//! Tests that crash, hang, grow and shout.

use revloop::event::RunStatus::{Failed, Success};
use revloop::event::{FailureKind, UnitResult, UnitStatus};
use rustix::process::Pid;

use super::wait_until_gone;
use crate::support::watching::{Watching, demo, module, run, script};

#[track_caller]
fn assert_fault(result: &UnitResult, kind: FailureKind, words: &str) {
    let failure = &result.failures[0];
    assert_eq!(
        (result.status, failure.kind),
        (UnitStatus::Failed, kind),
        "{result:#?}"
    );
    assert!(
        failure.message.as_ref().unwrap().contains(words),
        "{failure:?}"
    );
}

#[test]
fn a_unit_that_ends_its_worker_fails_and_the_others_run() {
    let tests = r#"
        @testset "first" begin @test true end
        @testset "zero" begin println("last words"); exit(0) end
        @testset "hundred" begin exit(100) end
        @testset "abort" begin ccall(:abort, Cvoid, ()) end
        @testset "segfault" begin unsafe_store!(Ptr{Int}(8), 1) end
        @testset "killed" begin ccall(:raise, Cint, (Cint,), 9) end
        @testset "last" begin @test true end
    "#;
    let (code, log) = run(&demo("", tests), &[]);
    assert_eq!((code, log.assert(Failed).end().counts.passed), (1, 2));
    assert_fault(log.result("zero"), FailureKind::Crash, "code 0");
    assert_fault(log.result("hundred"), FailureKind::Crash, "code 100");
    assert_fault(log.result("abort"), FailureKind::Crash, "SIGABRT");
    assert_fault(log.result("segfault"), FailureKind::Crash, "SIGSEGV");
    assert_fault(log.result("killed"), FailureKind::Crash, "SIGKILL");
    assert_eq!(log.result("zero").output.as_deref(), Some("last words\n"));
    assert!(log.errors().is_empty());
}

#[test]
fn a_package_that_crashes_as_it_loads_fails_one_run() {
    let tree = demo("exit(1)", "@test true");
    let mut watching = Watching::start(&tree, &[]);
    assert_fault(
        watching.verdict().result("runtests.jl"),
        FailureKind::Crash,
        "code 1",
    );
    tree.write("Demo/src/Demo.jl", &module(""));
    assert_eq!(watching.verdict().assert(Success).run(), 2);
}

#[test]
fn units_past_their_limits_fail_with_the_reason() {
    let tests = r#"
        @testset "slow" begin Demo.spin() end
        @testset "large" begin kept = fill(0x01, 800_000_000); sleep(600); @test sum(kept) > 0 end
        @testset "last" begin @test true end
    "#;
    let tree = demo("@noinline spin() = while true end", tests);
    let limits = "[[overrides]]\nfilter = 'slow'\ntest-timeout = '3s'\n[[overrides]]\nfilter = 'large'\nmemory-limit = '700 MB'\n";
    tree.write("Demo/revloop.toml", limits);
    let (_, log) = run(&tree, &[]);
    assert_fault(log.result("slow"), FailureKind::Timeout, "3s");
    let frame = &log.result("slow").failures[0].backtrace[0];
    assert_eq!(
        (&*frame.function, frame.file.as_str(), frame.line),
        ("spin", "src/Demo.jl", 2)
    );
    assert_fault(log.result("large"), FailureKind::Memory, "memory limit");
    assert_eq!(log.result("last").status, UnitStatus::Success);
}

#[test]
fn output_stays_bounded_text_and_children_end_with_the_run() {
    let tests = r#"
        @testset "quiet" begin print("not mine"); @test eof(stdin) end
        @testset "loud" begin
            print("head \xff\0 {\"type\":\"finished\"}\n")
            foreach(_ -> write(stdout, fill(0x2e, 1 << 20)), 1:1000)
            print("tail")
            write("../../child", string(getpid(run(pipeline(`sleep 600`; stdout); wait = false))))
            @test false
        end
    "#;
    let tree = demo("", tests);
    let (_, log) = run(&tree, &[]);
    assert_eq!(log.result("quiet").status, UnitStatus::Success);
    let output = log.result("loud").output.as_ref().unwrap();
    assert!(output.starts_with("head \u{fffd}\0 {\"type\":\"finished\"}\n"));
    assert!(output.contains("bytes left out") && output.contains("tail") && output.len() < 40_000);
    wait_until_gone(Pid::from_raw(tree.read("child").parse().unwrap()).unwrap());
}

#[test]
fn odd_failures_are_ordinary_ones_and_counts_stay_exact() {
    let tests = r#"
        struct Unshowable <: Exception end
        Base.show(::IO, ::Unshowable) = throw(Unshowable())
        Base.showerror(::IO, ::Unshowable) = throw(Unshowable())
        deeper(n) = 1 + deeper(n + 1)
        @testset "overflow" begin deeper(0) end
        @testset "unshowable" begin throw(Unshowable()) end
        @testset "parsing" begin Meta.parse("1 )") end
        @testset "\xff\0 bytes" begin @test "\xff\0" == "" end
        @testset "tasks and logs" begin
            wait(Threads.@spawn @test true)
            @test_logs (:info, "hi") @info "hi"
        end
        @testset "many" begin
            foreach(_ -> @test(true), 1:10_000_000)
            foreach(n -> @test(n == 0), 1:100_000)
        end
        @testset "redirected" begin redirect_stdout(devnull); @test true end
        @testset "closed" begin close(stderr); ccall(:close, Cint, (Cint,), 1); @test true end
    "#;
    let tree = demo("", tests);
    let (code, log) = run(&tree, &["--junit", "../junit.xml"]);
    assert_eq!((code, log.errors().len()), (1, 0));
    assert_fault(log.result("overflow"), FailureKind::Error, "StackOverflow");
    assert_fault(log.result("parsing"), FailureKind::Error, "ParseError");
    assert_eq!(
        log.result("unshowable").failures[0].kind,
        FailureKind::Error
    );
    assert_eq!(log.result("bytes").counts.failed, 1);
    for name in ["tasks and logs", "redirected", "closed"] {
        assert_eq!(log.result(name).status, UnitStatus::Success);
    }
    let many = log.result("many").counts;
    assert_eq!((many.passed, many.failed), (10_000_000, 100_000));
    assert!(tree.read("run.log").len() < 1 << 20);
    roxmltree::Document::parse(&tree.read("junit.xml")).unwrap();
}

#[test]
fn what_a_run_leaves_behind_is_gone_before_the_next() {
    let timer = r#"Timer(_ -> Demo.TICKS[] += 1, 0; interval = 0.001); @test true"#;
    let tree = demo("const TICKS = Ref(0)", timer);
    tree.write("Demo/revloop.toml", "worker-rss-limit = '900 MB'\n");
    let mut watching = Watching::start(&tree, &[]);
    watching.verdict().assert(Success);
    let mut save = |tests: &str| {
        tree.save("Demo/test/runtests.jl", &script(tests));
        watching.verdict().assert(Success);
    };
    let pid_of = |name| Pid::from_raw(tree.read(name).parse().unwrap()).unwrap();

    save("sleep(0.05); @test Demo.TICKS[] == 0");
    save(
        r#"write("../../bloated", string(getpid())); unsafe_wrap(Array, Ptr{UInt8}(Libc.malloc(10^9)), 10^9) .= 1; @test true"#,
    );
    wait_until_gone(pid_of("bloated"));

    if cfg!(target_os = "linux") {
        save(
            r#"write("../../daemon", string(getpid(run(detach(`sleep 600`); wait = false)))); @test true"#,
        );
        wait_until_gone(pid_of("daemon"));
    }
}
