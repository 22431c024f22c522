//! Files that tests read and write, wherever they lie and whatever opens them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Stdio};

use assert_cmd::assert::OutputAssertExt;
use revloop::event::RunStatus::{Failed, Success};
use serde_json::json;

use super::{Gate, WAIT_AT_GATE, passes};
use crate::support::peer::Peer;
use crate::support::watching::{Watching, demo, module, revloop};

#[test]
fn what_tests_read_is_watched_though_ignored_or_outside_the_package() {
    let tests = r#"
        function first_digit(path)
            file = @ccall fopen(path::Cstring, "r"::Cstring)::Ptr{Cvoid}
            digit = Char(@ccall fgetc(file::Ptr{Cvoid})::Cint)
            @ccall fclose(file::Ptr{Cvoid})::Cint
            return digit
        end
        digits = [read("data/plain", String), readchomp(`cat ../../outside`), first_digit("data/for_c"), Demo.LOADED]
        count = sum(it -> parse(Int, it), digits) + length(readdir("data/listed")) + isfile("data/optional")
        read("data/excluded")
        for _ in 1:count; @test true; end
    "#;
    // No word here tells that loading reads a file.
    let source = r#"const LOADED = Char(@ccall fgetc((@ccall fopen("test/data/loaded"::Cstring, "r"::Cstring)::Ptr{Cvoid})::Ptr{Cvoid})::Cint)"#;
    let tree = demo(source, tests);
    tree.write("Demo/.gitignore", "data/\n");
    tree.write("Demo/revloop.toml", "ignore = ['excluded']\n");
    let data = |name: &str| format!("Demo/test/data/{name}");
    let read = [
        data("plain"),
        "outside".into(),
        data("for_c"),
        data("loaded"),
    ];
    let others = ["listed/a", "unread", "excluded"].map(data);
    read.iter()
        .chain(&others)
        .for_each(|it| tree.write(it, "1"));
    (0..1000).for_each(|index| tree.write(&data(&format!("{index}/a")), ""));
    let large = fs::File::create(tree.path("Demo/large.bin")).unwrap();
    large.set_len(5 << 30).unwrap();
    let mut watching = Watching::start(&tree, &[]);
    let first = watching.verdict();
    assert_eq!((first.run(), first.end().counts.passed), (1, 5));
    // Neither the ignored folders nor the large file have cost anything.
    let told = |name: &str| fs::read_to_string(format!("/proc/{}/{name}", watching.pid()));
    let descriptors = (0..64).filter_map(|fd| told(&format!("fdinfo/{fd}")).ok());
    let watches: usize = descriptors.map(|it| it.matches("inotify wd").count()).sum();
    assert!((1..100).contains(&watches), "{watches} watches");
    let io = told("io").unwrap();
    let bytes_read: u64 = io.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(bytes_read < 4 << 30, "{io}");

    for name in ["unread", "excluded", "listed/.a.swp"] {
        tree.write(&data(name), "9");
    }
    assert_eq!(watching.check().unwrap().run(), 1);
    fs::remove_file(tree.path(&data("listed/.a.swp"))).unwrap();

    let added = ["listed/b", "optional"].map(data);
    for (count, path) in (6..).zip(read.iter().chain(&added)) {
        tree.save(path, "2");
        let log = watching.verdict();
        assert_eq!(log.end().counts.passed, count, "after {path}");
        assert_eq!(
            log.restart().is_some(),
            path.ends_with("loaded"),
            "{log:#?}"
        );
    }
    tree.write("outside", "3");
    assert_eq!(watching.check().unwrap().end().counts.passed, 12);
}

#[test]
fn names_links_and_permissions_count_as_content_does() {
    let tests = r#"
        digit(path) = parse(Int, read(path, String))
        linked = mktempdir(dir -> (symlink(abspath("hidden"), "$dir/link"); digit("$dir/link/a")))
        count = length(readdir("cases")) + isdir("optional") + Sys.isexecutable("tool") + linked +
            digit("current") + digit("../../shelf/current/a") + Demo.FOUND
        for _ in 1:count; @test true; end
    "#;
    // No word here tells that loading lists a directory.
    let source = r#"const FOUND = length(getfield(Base, Symbol("read", "dir"))("test/plugins"))"#;
    let tree = demo(source, tests);
    tree.write("Demo/.gitignore", "*.csv\nhidden/\ncurrent\n");
    let path = |name: &str| tree.path(&format!("Demo/test/{name}"));
    let write = |name: &str, text| tree.save(&format!("Demo/test/{name}"), text);
    let link = |target: &str, name: &str| {
        symlink(target, tree.path("new")).unwrap();
        fs::rename(tree.path("new"), path(name)).unwrap();
    };
    for name in [
        "cases/a.csv",
        "plugins/a",
        "hidden/a",
        "tool",
        "one",
        "../../v1/a",
    ] {
        tree.write(&format!("Demo/test/{name}"), "1");
    }
    tree.write("Demo/test/two", "2");
    tree.write("v2/a", "2");
    fs::create_dir(tree.path("shelf")).unwrap();
    link("one", "current");
    link("../v1", "../../shelf/current");
    let mut watching = Watching::start(&tree, &[]);
    assert_eq!(watching.verdict().end().counts.passed, 5);

    let edits: [&dyn Fn(); 8] = [
        &|| write("cases/b.csv", ""),
        &|| fs::create_dir(path("cases/empty")).unwrap(),
        &|| fs::create_dir(path("optional")).unwrap(),
        &|| fs::set_permissions(path("tool"), Permissions::from_mode(0o755)).unwrap(),
        &|| write("hidden/a", "2"),
        &|| link("two", "current"),
        &|| link("../v2", "../../shelf/current"),
        &|| write("plugins/b", ""),
    ];
    for (count, edit) in (6..).zip(edits) {
        edit();
        assert_eq!(watching.verdict().end().counts.passed, count);
    }
    fs::remove_dir(path("optional")).unwrap();
    assert_eq!(watching.check().unwrap().end().counts.passed, 12);
}

#[test]
fn a_save_counts_beside_the_output_of_tests_and_though_they_were_not_seen_to_read_it() {
    let tests = format!(
        r#"
        count = length(filter(endswith(".txt"), readdir("cases")))
        write("cases/$(rand(UInt)).out", "")
        {WAIT_AT_GATE}
        for _ in 1:count; @test true; end
    "#
    );
    let tree = demo("", &tests);
    tree.write("Demo/.gitignore", "cases/\n");
    tree.write("Demo/test/cases/a.txt", "");
    tree.write("Demo/test/served.sql", "1");
    let gate = Gate::new(&tree);
    let mut watching = Watching::start(&tree, &[]);
    gate.let_through(|| ());
    assert_eq!(watching.verdict().assert(Success).run(), 1);

    tree.save("Demo/src/Demo.jl", &module("f() = 1"));
    gate.let_through(|| tree.write("Demo/test/cases/b.txt", ""));
    gate.let_through(|| tree.write("Demo/test/served.sql", "2"));
    gate.let_through(|| ());
    let log = watching.verdict();
    assert_eq!((log.run(), log.end().counts.passed), (4, 2));
    assert_eq!(watching.check().unwrap().run(), 4);
}

#[test]
fn a_file_that_a_listing_opened_for_writing_is_watched_again_afterwards() {
    let tests = r#"
        const COUNT = open(io -> parse(Int, read(io, String)), "count.db", "r+")
        for _ in 1:COUNT; @test true; end
    "#;
    let tree = demo("", tests);
    tree.write("Demo/.gitignore", "*.db\n");
    tree.write("Demo/test/count.db", "1");
    let mut watching = Watching::start(&tree, &[]);
    assert_eq!(watching.verdict().end().counts.passed, 1);
    let mut rpc = revloop(&tree, &["rpc"]);
    rpc.stdin(Stdio::piped()).stdout(Stdio::piped());
    Peer::rpc(rpc.spawn().unwrap()).call("list", json!({}));
    tree.save("Demo/test/count.db", "2");
    assert_eq!(watching.check().unwrap().end().counts.passed, 2);
}

#[test]
fn a_rebuilt_library_is_loaded_by_a_new_worker() {
    let tests = r#"for _ in 1:ccall((:n, "../deps/libn.so"), Cint, ()); @test true; end"#;
    let tree = demo("", tests);
    tree.write("Demo/deps/.gitignore", "*.so\n");
    let build = |n: u64| {
        tree.write("n.c", &format!("int n() {{ return {n}; }}"));
        let mut cc = Command::new("cc");
        cc.args(["-shared", "n.c"])
            .current_dir(&tree.root)
            .assert()
            .success();
        fs::rename(tree.path("a.out"), tree.path("Demo/deps/libn.so")).unwrap();
    };
    build(1);
    let mut watching = Watching::start(&tree, &[]);
    assert_eq!(watching.verdict().end().counts.passed, 1);
    build(2);
    assert_eq!(watching.verdict().end().counts.passed, 2);
}

#[test]
fn what_tests_write_starts_no_run_and_hides_no_save() {
    let tests = format!(
        r#"
        write("stamp.txt", string(rand()))
        run(`sh -c 'echo $$ > by_child.txt; echo $$ > $$.png'`); read("by_child.txt")
        write("made.jl", "x = $(rand())"); include("made.jl")
        write("brief.jl", "y = $(rand())"); include("brief.jl"); rm("brief.jl")
        mktempdir(dir -> (write("$dir/t.jl", "z = 1"); include("$dir/t.jl")))
        write("../../runs", read("../../runs", String) * "+")
        count = parse(Int, read("count.txt", String))
        {WAIT_AT_GATE}
        for _ in 1:count; @test true; end
    "#
    );
    let tree = demo("", &tests);
    tree.write("Demo/test/count.txt", "1");
    tree.write("runs", "");
    let gate = Gate::new(&tree);
    let mut watching = Watching::start(&tree, &[]);
    gate.let_through(|| ());
    assert_eq!(watching.verdict().assert(Success).run(), 1);

    tree.save("Demo/src/Demo.jl", &module("f() = 1"));
    for count in 2..=6 {
        gate.let_through(|| tree.save("Demo/test/count.txt", &count.to_string()));
    }
    gate.let_through(|| ());
    let log = watching.verdict();
    assert!(passes(6)(&log), "{log:#?}");
    assert_eq!(watching.check().unwrap().run(), log.run());
    assert_eq!(tree.read("runs"), "+".repeat(7));
}

#[test]
fn tests_that_update_a_file_of_the_package_come_to_rest() {
    let tests = r#"
        write("history.txt", read("history.txt", String) * "+")
        @test read("expected.txt", String) == "yes"
    "#;
    let tree = demo("", tests);
    tree.write("Demo/test/history.txt", "");
    tree.write("Demo/test/expected.txt", "yes");
    let mut watching = Watching::start(&tree, &[]);
    assert_eq!(watching.verdict().assert(Success).run(), 3);
    tree.save("Demo/test/expected.txt", "no");
    assert_eq!(watching.verdict().assert(Failed).run(), 4);
}
