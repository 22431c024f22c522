//! Plays `test/cases/*.toml`. `CASES=TEXT` picks those whose file or name holds the text, and
//! `CASES_ORACLE=1` plays them against `Pkg.test`, to check the cases themselves.

use std::sync::Mutex;
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use camino::Utf8Path;
use revloop::event::RunStatus;

use crate::support::case::{Case, Cases, Edit};
use crate::support::installation::JULIA;
use crate::support::log::Log;
use crate::support::pkg::pkg_test;
use crate::support::site::Site;
use crate::support::watching::Watching;

#[test]
fn every_case_gets_its_verdicts() {
    let play = match env::var_os("CASES_ORACLE") {
        Some(_) => against_pkg_test,
        None => against_loop,
    };
    let cases = chosen(&env::var("CASES").unwrap_or_default());
    assert!(!cases.is_empty(), "no case is chosen");
    let (queue, faults) = (Mutex::new(cases.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    let lane = || {
        let site = Site::new();
        while let Some(case) = next() {
            site.lay_out(&case.package());
            if let Err(fault) = play(case, &site) {
                let fault = format!("{}: {fault:#}", case.name);
                eprintln!("{fault}");
                faults.lock().unwrap().push(fault);
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().unwrap().get() {
            scope.spawn(lane);
        }
    });
    let faults = faults.into_inner().unwrap();
    let (wrong, all) = (faults.len(), cases.len());
    assert!(wrong == 0, "{wrong} of {all} wrong:\n{}", faults.join("\n"));
    println!("{all} cases right");
}

fn chosen(filter: &str) -> Vec<Case> {
    let folder = Utf8Path::new(env!("CARGO_MANIFEST_DIR")).join("test/cases");
    let mut cases = Vec::new();
    for file in folder.read_dir_utf8().unwrap().map(Result::unwrap) {
        let text = fs::read_to_string(file.path()).unwrap();
        let read: Cases = toml::from_str(&text)
            .context(file.path().to_owned())
            .unwrap();
        cases.extend(read.case.into_iter().map(|case| Case {
            name: format!("{}: {}", file.file_name(), case.name),
            ..case
        }));
    }
    cases.retain(|case| case.name.contains(filter));
    cases
}

fn against_loop(case: &Case, site: &Site) -> Result<()> {
    let files = case.package();
    // Half of an edit may well need a restart, so a loop that could see one looks only when asked.
    let is_asked = case.edits.iter().any(|it| it.takes_several_steps(&files));
    let mut watching = Watching::waiting(site, if is_asked { &["--poll=1h"] } else { &[] });
    compare(&watching.next_verdict()?, &case.opening()).context("first run")?;
    for (edit, number) in case.edits.iter().zip(1..) {
        let mut step = || {
            edit.apply(site);
            let verdict = if is_asked {
                watching.check()?
            } else {
                watching.next_verdict()?
            };
            compare(&verdict, edit)?;
            match verdict.restart() {
                Some(reason) if case.must_stay_warm() => bail!("right, but restarted: {reason}"),
                _ => Ok(()),
            }
        };
        step().with_context(|| format!("edit {number}"))?;
    }
    Ok(())
}

fn compare(verdict: &Log, edit: &Edit) -> Result<()> {
    let (status, passed) = (verdict.end().status, verdict.end().counts.passed);
    let failure = verdict.first_failure();
    ensure!(
        status == edit.expect,
        "{status:?}, expected {:?}; first failure: {failure:?}",
        edit.expect
    );
    if let Some(expected) = edit.passed {
        ensure!(passed == expected, "{passed} passed, expected {expected}");
    }
    if let Some(expected) = edit.line {
        let line = failure.map(|failure| failure.line);
        ensure!(line == edit.line, "expected line {expected}: {failure:?}");
    }
    Ok(())
}

fn against_pkg_test(case: &Case, site: &Site) -> Result<()> {
    for (number, edit) in [case.opening()].iter().chain(&case.edits).enumerate() {
        // Before 1.11, Julia goes by a file's time, where revloop goes by its content.
        let keep_mtime = edit.keep_mtime && JULIA.is_at_least("1.11");
        Edit {
            keep_mtime,
            ..edit.clone()
        }
        .apply(site);
        let expected = match edit.expect {
            RunStatus::NoTests => RunStatus::Success,
            other => other,
        };
        let status = pkg_test(site);
        ensure!(
            status == expected,
            "edit {number}: Pkg.test says {status:?}"
        );
    }
    Ok(())
}
