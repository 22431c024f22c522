//! Pkg is asked once for each state of the files, and never trusted beyond it.

use std::fs;
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use revloop::environment::{Package, resolve};

use super::{evaluate, resolved};
use crate::support::depot::{Depot, project};
use crate::support::tree::Tree;
use crate::support::watching::{demo, revloop};

#[tokio::test]
async fn the_cache_serves_only_what_is_still_true() {
    let depot = Depot::new();
    depot.publish("Dep", "1.0.0", &[], "__precompile__(false)");
    let tree = Tree::new(&[
        ("Project.toml", &project("Demo", &["Dep"])),
        ("src/Demo.jl", "module Demo\nusing Dep\nend"),
    ]);
    let julia = depot.julia().await;
    let both = tokio::join!(resolved(&tree, "", &julia), resolved(&tree, "", &julia));
    let (first, second) = (both.0.unwrap(), both.1.unwrap());

    // A suite may change its project, as it may under Pkg.test, and no later run sees that.
    assert!(!first.restore().unwrap());
    evaluate(
        &first,
        "write(Base.active_project(), \"\"); touch(joinpath(LOAD_PATH[2], \"LocalPreferences.toml\"))",
    );
    assert!(!second.restore().unwrap());
    assert!(first.restore().unwrap());
    assert_eq!(
        evaluate(&first, "using Demo; print(length(readdir(LOAD_PATH[2])))"),
        "3"
    );

    let starts = depot.starts();
    tree.append(
        "src/Demo.jl",
        "\n# An edit of the source is none of the environment.",
    );
    resolved(&tree, "", &julia).await.unwrap();
    assert_eq!(depot.starts(), starts);

    fs::remove_dir_all(depot.root.join("packages/Dep")).unwrap();
    let reinstalled = resolved(&tree, "", &julia).await.unwrap();
    assert_eq!(evaluate(&reinstalled, "using Dep; print(Dep)"), "Dep");

    tree.write("Project.toml", &project("Demo", &[]));
    let narrowed = resolved(&tree, "", &julia).await.unwrap();
    assert_eq!(
        evaluate(&narrowed, "print(Base.identify_package(\"Dep\"))"),
        "nothing"
    );
}

#[tokio::test]
async fn giving_up_ends_all_that_was_started() {
    let depot = Depot::new();
    let tree = Tree::new(&[
        ("Project.toml", &project("Demo", &["Dep"])),
        ("src/Demo.jl", ""),
    ]);
    let pid_file = depot.root.join("pid");
    let hang = format!("write(\"{pid_file}\", string(getpid(), '\\n')); sleep(600)");
    depot.publish("Dep", "1.0.0", &[], &hang);
    let (package, julia) = (Package::find(&tree.root).unwrap(), depot.julia().await);

    let precompiling = eventually(|| {
        fs::read_to_string(&pid_file)
            .ok()?
            .strip_suffix('\n')?
            .parse()
            .ok()
    });
    let pid: sysinfo::Pid = tokio::select! {
        result = resolve(&package, &julia) => panic!("{result:?}"),
        pid = precompiling => pid,
    };
    eventually(|| {
        let mut system = sysinfo::System::new().unwrap();
        system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
        let status = system.process(pid).map(sysinfo::Process::status);
        matches!(status, None | Some(sysinfo::ProcessStatus::Zombie)).then_some(())
    })
    .await;
}

async fn eventually<T>(mut probe: impl FnMut() -> Option<T>) -> T {
    let wait = async {
        loop {
            match probe() {
                Some(value) => return value,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    tokio::time::timeout(Duration::from_secs(240), wait)
        .await
        .unwrap()
}

#[test]
fn what_is_long_unused_goes_as_the_cache_grows() {
    let tree = demo("", "");
    let old = [
        "julias/old.json",
        "environments/old.json",
        "sandboxes/jl_old/a.trace",
    ];
    let kept = [
        "julias/recent.json",
        "sandboxes/jl_held/a.trace",
        "of the user",
    ];
    let entry = |name: &str| {
        let path: Utf8PathBuf = Utf8Path::new(name).iter().take(2).collect();
        fs::File::open(tree.path("cache").join(path)).unwrap()
    };
    for name in old.iter().chain(&kept) {
        tree.write(&format!("cache/{name}"), "");
        let days = if name.contains("recent") { 29 } else { 31 };
        entry(name)
            .set_modified(SystemTime::now() - Duration::from_hours(24 * days))
            .unwrap();
    }
    let held = entry(kept[1]);
    held.lock_shared().unwrap();

    // The flag ends the run before a worker is compiled.
    tree.write(
        "Demo/revloop.toml",
        "[profiles.default]\nflags = ['--no-such-flag']\n",
    );
    let mut run = revloop(&tree, &["run"]);
    run.env("REVLOOP_CACHE_DIR", tree.path("cache"))
        .output()
        .unwrap();
    let is_there = |name| tree.path("cache").join(name).exists();
    assert_eq!(
        (old.map(is_there), kept.map(is_there)),
        ([false; 3], [true; 3])
    );
}
