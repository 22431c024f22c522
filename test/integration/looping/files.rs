//! Editors, version control and tests, all writing files.

use std::fs;
use std::time::SystemTime;

use revloop::event::CriticalKind;
use revloop::event::RunStatus::{Failed, Success};
use revloop::platform::symlink;
use rustix::process::Signal;

use super::passes;
use crate::support::depot::{project, table, uuid};
use crate::support::watching::{Watching, demo, module, script};

const SOURCE: &str = "Demo/src/Demo.jl";
/// Makes the count of passes tell which text was judged.
const COUNTING: &str = "for _ in 1:Demo.n(); @test true; end";

fn version(n: u64) -> String {
    module(&format!("n() = {n}"))
}

#[test]
fn every_style_of_saving_gets_a_verdict_for_the_final_text() {
    let tree = demo("n() = 1", COUNTING);
    tree.write("Demo/.gitignore", "build/\n");
    let mut watching = Watching::start(&tree, &[]);
    watching.verdict_where(passes(1));

    let touched = fs::File::open(tree.path("Demo/Project.toml")).unwrap();
    touched.set_modified(SystemTime::now()).unwrap();
    for litter in [
        "src/.Demo.jl.swp",
        "src/Demo.jl~",
        "src/Demo.jl.12.cov",
        "build/a.jl",
        ".git/index",
    ] {
        tree.write(&format!("Demo/{litter}"), "x");
    }
    symlink("nowhere".into(), &tree.path("Demo/src/.#Demo.jl")).unwrap();
    tree.write("Demo/test/runtests.jl.tmp", &script(COUNTING));
    fs::rename(
        tree.path("Demo/test/runtests.jl.tmp"),
        tree.path("Demo/test/runtests.jl"),
    )
    .unwrap();
    tree.write("Demo/src/Demo.jl.tmp", &version(2));
    fs::rename(tree.path("Demo/src/Demo.jl.tmp"), tree.path(SOURCE)).unwrap();
    let log = watching.verdict();
    assert_eq!(
        (log.run(), log.changed(), log.end().counts.passed),
        (2, vec!["src/Demo.jl"], 2)
    );

    fs::remove_file(tree.path(SOURCE)).unwrap();
    tree.write(SOURCE, &version(3));
    watching.verdict_where(passes(3));

    fs::remove_dir_all(tree.path("Demo/src")).unwrap();
    (0..2000).for_each(|index| tree.write(&format!("Demo/src/{}/{index}.jl", index % 20), "0"));
    tree.write(SOURCE, &version(4));
    watching.verdict_where(passes(4));

    (5..=40).for_each(|n| tree.write(SOURCE, &version(n)));
    watching.verdict_where(passes(40)).assert(Success);

    // As Windows saves it. Julia takes a string's line ends for `\n`.
    let windows = "\u{feff}module Demo\r\nn() = 40 + length(\"\r\n\")\r\nend";
    tree.save(SOURCE, windows);
    let log = watching.verdict_where(passes(41));
    assert_eq!(log.restart(), None);

    // A stopped loop reads no events, so the system's queue overflows before the save.
    watching.signal(Signal::STOP);
    let queue = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events");
    let litter = ["Demo/a.tmp", "Demo/b.tmp"].map(|it| fs::File::create(tree.path(it)).unwrap());
    for index in 0..=queue.map_or(0, |it| it.trim().parse().unwrap()) {
        litter[index % 2].set_len(0).unwrap();
    }
    tree.write("Demo/src/new/n.jl", "n() = 42");
    tree.write(SOURCE, &module("include(\"new/n.jl\")"));
    watching.signal(Signal::CONT);
    watching.verdict_where(passes(42));
    tree.write("Demo/src/new/n.jl", "n() = 43");
    watching.verdict_where(passes(43));
}

#[test]
fn code_is_followed_through_links_past_gitignore_and_out_of_the_package() {
    let source = "include(\"linked.jl\"); include(\"ignored.jl\"); include(\"../../outside.jl\")\nn() = a() + b() + c()";
    let tree = demo(source, COUNTING);
    tree.write("Demo/.gitignore", "ignored.jl\n");
    let files = [
        ("far/target.jl", 'a'),
        ("Demo/src/ignored.jl", 'b'),
        ("outside.jl", 'c'),
    ];
    files
        .iter()
        .for_each(|(path, name)| tree.write(path, &format!("{name}() = 1")));
    symlink(
        "../../far/target.jl".into(),
        &tree.path("Demo/src/linked.jl"),
    )
    .unwrap();
    let mut watching = Watching::start(&tree, &[]);
    watching.verdict_where(passes(3));
    for (total, (path, name)) in (4..).zip(files) {
        tree.write(path, &format!("{name}() = 2"));
        watching.verdict_where(passes(total));
    }
}

#[test]
fn polling_sees_an_edit_that_keeps_size_and_time() {
    let tree = demo("n() = 1", COUNTING);
    let mut watching = Watching::start(&tree, &["--poll=20ms"]);
    watching.verdict_where(passes(1));
    let modified = tree.path(SOURCE).metadata().unwrap().modified().unwrap();
    let mut file = fs::OpenOptions::new()
        .write(true)
        .open(tree.path(SOURCE))
        .unwrap();
    std::io::Write::write_all(&mut file, version(2).as_bytes()).unwrap();
    file.set_modified(modified).unwrap();
    watching.verdict_where(passes(2));
}

#[test]
fn a_developed_dependency_is_patched_and_a_broken_environment_waited_out() {
    let tree = demo("using Dep\nn() = Dep.n()", COUNTING);
    let dep = |body: &str| tree.save("Dep/src/Dep.jl", &format!("module Dep\n{body}\nend\n"));
    tree.write("Dep/Project.toml", &project("Dep", &[]));
    tree.write("Dep/src/Dep.jl", "module Dep\nn() = 1\nend\n");
    let manifest = format!(
        "manifest_format = \"2.0\"\n[[deps.Dep]]\npath = \"../Dep\"\nuuid = \"{}\"\nversion = \"0.1.0\"\n",
        uuid("Dep")
    );
    tree.write("Demo/Manifest.toml", &manifest);
    tree.write("Demo/Project.toml", &project("Demo", &["Dep"]));
    let sound = table("deps", &["Test"]);
    tree.write("Demo/test/Project.toml", &sound);
    let mut watching = Watching::start(&tree, &[]);
    assert_eq!(watching.verdict().end().counts.passed, 1);

    dep("n() = 2");
    let log = watching.verdict();
    assert_eq!((log.end().counts.passed, log.restart()), (2, None));

    tree.save("Demo/test/Project.toml", "[deps]\nTest = \"no uuid\"\n");
    assert!(
        watching
            .verdict()
            .assert(Failed)
            .error(CriticalKind::Setup)
            .is_some()
    );
    tree.save("Demo/test/Project.toml", &sound);
    // This one comes while the loop starts its workers again.
    dep("struct N; n end\nn() = N(3).n");
    watching.verdict_where(passes(3));
}

#[test]
fn a_deleted_file_takes_its_failure_with_it() {
    let tree = demo("", "");
    tree.write("Demo/revloop.toml", "suite = 'files'\njobs = 1\n");
    tree.write("Demo/test/good.jl", "using Test; @test true");
    tree.write("Demo/test/bad.jl", "using Test; @test false");
    let mut watching = Watching::start(&tree, &[]);
    watching.verdict().assert(Failed);
    fs::remove_file(tree.path("Demo/test/bad.jl")).unwrap();
    let log = watching.verdict();
    assert!(
        log.assert(Success)
            .results()
            .all(|it| !it.unit.id.contains("bad"))
    );
}
