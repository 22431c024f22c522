//! Each gets one message that names the cause, and exit code 2.

use std::fs::File;

use crate::support::tree::Tree;
use crate::support::watching::{demo, revloop};

#[track_caller]
fn assert_refused(tree: &Tree, args: &[&str], cause: &str) {
    let before = tree.contents();
    for command in ["watch", "run"] {
        let output = revloop(tree, &[command]).args(args).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2), "{output:?}");
        assert!(errors.contains(cause), "{errors}");
        let shown = String::from_utf8_lossy(&output.stdout);
        assert!(!shown.contains(cause), "told twice: {shown}");
    }
    assert_eq!(tree.contents(), before);
}

#[test]
fn no_package() {
    assert_refused(
        &Tree::new(&[("Demo/notes.txt", "")]),
        &[],
        "no Julia package",
    );
}

#[test]
fn bad_flags() {
    let tree = demo("", "@test true");
    assert_refused(&tree, &["--julia", "no-such-julia"], "no-such-julia");
    assert_refused(&tree, &["--log", "src/Demo.jl"], "src/Demo.jl");
    assert_refused(&tree, &["--profile", "defualt"], "default");
    assert_refused(&tree, &["--jobs", "0"], "--jobs");
    assert_refused(&tree, &["--test-timeout", "0"], "more than zero");
    assert_refused(&tree, &["--shard", "4/3"], "--shard");
}

#[test]
fn a_worker_that_cannot_start() {
    let tree = demo("", "@test true");
    tree.write(
        "Demo/revloop.toml",
        "[profiles.default]\nflags = [\"--no-such-flag\"]\n",
    );
    assert_refused(&tree, &[], "--no-such-flag");
}

#[test]
fn files_past_their_limits() {
    for (name, limit) in [("revloop.toml", "1.0 MiB"), ("Project.toml", "64.0 MiB")] {
        let tree = demo("", "@test true");
        let file = File::create(tree.path("Demo").join(name)).unwrap();
        file.set_len(5 << 30).unwrap();
        let output = revloop(&tree, &["watch"]).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(2));
        assert!(errors.contains(name) && errors.contains(limit), "{errors}");
    }
}
