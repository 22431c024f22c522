//! State that lies in a C library.

use std::process::Command;

use revloop::event::RunStatus::{Failed, Success};

use crate::support::tree::Tree;
use crate::support::watching::{Watching, demo, script};

const LIBRARY: &str = r#"const LIBRARY = joinpath(@__DIR__, "..", "..", "counter.so")"#;

fn demo_with_library(source: &str, tests: &str) -> Tree {
    let tree = demo(&format!("{LIBRARY}\n{source}"), tests);
    tree.write("counter.c", "int count(void) { static int n; return ++n; }");
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", "counter.c", "-o", "counter.so"])
        .current_dir(tree.path(""))
        .status();
    assert!(built.unwrap().success());
    tree
}

#[test]
fn a_call_into_libc_keeps_the_worker_whatever_else_is_loaded() {
    let source = "f() = @ccall abs(1::Cint)::Cint";
    let tests = "Base.Libc.Libdl.dlopen(Demo.LIBRARY)\n@test Demo.f() == ";
    let tree = demo_with_library(source, &format!("{tests}1"));
    let mut watching = Watching::start(&tree, &[]);
    watching.verdict().assert(Success);

    tree.write("Demo/test/runtests.jl", &script(&format!("{tests}2")));
    assert_eq!(watching.verdict().assert(Failed).restart(), None);
}

#[test]
fn what_one_run_did_to_a_c_library_does_not_reach_the_next() {
    let source = "count() = @ccall LIBRARY.count()::Cint";
    let tree = demo_with_library(source, "Demo.count()\n@test Demo.count() > 1");
    let mut watching = Watching::start(&tree, &[]);
    watching.verdict().assert(Success);

    tree.write("Demo/test/runtests.jl", &script("@test Demo.count() > 1"));
    watching.verdict().assert(Failed);
}
