//! Editors, version control and tests, all writing files.

use std::fs;

use revloop::event::RunStatus::{Failed, Success};
use revloop::platform::symlink;

use crate::support::log::Log;
use crate::support::watching::{Watching, demo, module, script, wait_for};

const SOURCE: &str = "Demo/src/Demo.jl";
/// Makes the count of passes tell which text was judged.
const COUNTING: &str = "for _ in 1:Demo.n(); @test true; end";

fn version(n: u64) -> String {
    module(&format!("n() = {n}"))
}

fn passes(n: u64) -> impl Fn(&Log) -> bool {
    move |log| log.end().counts.passed == n
}

#[test]
fn every_style_of_saving_gets_a_verdict_for_the_final_text() {
    let tree = demo("n() = 1", COUNTING);
    tree.write("Demo/.gitignore", "build/\n");
    let mut watching = Watching::start(&tree, &[]);
    watching.verdict_where(passes(1));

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
    (0..500).for_each(|index| tree.write(&format!("Demo/src/{}/{index}.jl", index % 20), "0"));
    tree.write(SOURCE, &version(4));
    watching.verdict_where(passes(4));

    (5..=40).for_each(|n| tree.write(SOURCE, &version(n)));
    watching.verdict_where(passes(40)).assert(Success);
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
fn tests_that_write_in_the_package_come_to_rest_and_lose_no_save() {
    let tests = r#"
        write("stamp.txt", string(rand()))
        write("made.jl", "x = $(rand())"); include("made.jl")
        write("brief.jl", "y = $(rand())"); include("brief.jl"); rm("brief.jl")
        mktempdir(dir -> (write("$dir/t.jl", "z = 1"); include("$dir/t.jl")))
        expected = read("expected.txt", String)
        touch("../../reached")
        while isfile("../../hold"); sleep(0.01); end
        @test expected == "yes"
    "#;
    let tree = demo("n() = 1", tests);
    tree.write("Demo/test/expected.txt", "yes");
    let mut watching = Watching::start(&tree, &[]);
    let settled = watching.verdict().assert(Success).run();
    assert!(settled <= 4, "it took {settled} runs");

    fs::remove_file(tree.path("reached")).unwrap();
    tree.write("hold", "");
    tree.write(SOURCE, &version(2));
    wait_for("the test to read its data", || {
        tree.path("reached").exists().then_some(())
    });
    tree.write("Demo/test/expected.txt", "no");
    fs::remove_file(tree.path("hold")).unwrap();
    assert_eq!(watching.verdict().assert(Failed).run(), settled + 2);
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
