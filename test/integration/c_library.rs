//! State that lies in a C library.

use std::process::Command;

use revloop::event::RunStatus::{Failed, Success};

use crate::support::watching::{Watching, demo, script};

#[test]
fn what_one_run_did_to_a_c_library_does_not_reach_the_next() {
    let source = r#"const LIBRARY = joinpath(@__DIR__, "..", "..", "counter.so")
        count() = @ccall LIBRARY.count()::Cint"#;
    let tree = demo(source, "Demo.count()\n@test Demo.count() > 1");
    tree.write("counter.c", "int count(void) { static int n; return ++n; }");
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", "counter.c", "-o", "counter.so"])
        .current_dir(tree.path(""))
        .status();
    assert!(built.unwrap().success());
    let mut watching = Watching::start(&tree, &[]);
    watching.verdict().assert(Success);

    tree.write("Demo/test/runtests.jl", &script("@test Demo.count() > 1"));
    watching.verdict().assert(Failed);
}
