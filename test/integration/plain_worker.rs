//! The worker that a Julia gets if it fails the self-check.

use revloop::event::RunStatus::{Failed, Success};

use crate::support::watching::{Watching, demo, module};

#[test]
fn the_plain_worker_gives_each_save_a_new_process() {
    let tests = "@test Demo.f() > 0\n@testset begin\n@test Demo.f() == 1\n@test_broken false\nend";
    let tree = demo("f() = 1", tests);
    let plain = "[profiles.default.env]\nREVLOOP_PLAIN_WORKER = \"1\"";
    tree.write("Demo/revloop.toml", plain);
    let mut watching = Watching::start(&tree, &[]);
    let counts = watching.verdict().assert(Success).end().counts;
    assert_eq!((counts.passed, counts.broken), (2, 1));

    tree.write("Demo/src/Demo.jl", &module("f() = 20"));
    let log = watching.verdict();
    let failure = log.assert(Failed).first_failure().unwrap();
    assert_eq!(
        (failure.file.as_str(), failure.line),
        ("test/runtests.jl", 4)
    );

    tree.write("Demo/src/Demo.jl", &module("f() = 1\nerror(\"at load\")"));
    watching.verdict().assert(Failed);
}
