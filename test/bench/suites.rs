//! Start-up and each kind of edit, beside `Pkg.test` and a warm re-include.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use revloop::event::RunStatus;
use serde::Deserialize;

use crate::Args;
use crate::measure::{median, save_to_verdict, shown};
use crate::support::case::{Case, Files, replace_once};
use crate::support::installation::{JULIA, TEST_FLAGS};
use crate::support::pkg::{julia_with_own_depot, pkg_test};
use crate::support::site::Site;
use crate::support::table;
use crate::support::watching::Watching;

/// The first round compiles the package, which the others find compiled.
const REINCLUDE: &str = r#"
for _ in 1:3
    seconds = @elapsed include("runtests.jl")
    println("\nreincluded in ", seconds)
end"#;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Suites {
    suite: Vec<Suite>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    /// That of a standard library, unless there is a `package`.
    name: String,
    package: Option<Case>,
    edits: Vec<Edit>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Edit {
    kind: String,
    file: String,
    old: String,
    new: String,
}

pub fn run(args: &Args) -> Result<()> {
    let mut suites = toml::from_str::<Suites>(include_str!("suites.toml"))?.suite;
    suites.retain(|suite| args.cargo.selects(&format!("suites/{}", suite.name)));
    if !suites.is_empty() {
        println!();
        table::head(&["Suite", "After", "revloop", "`Pkg.test`", "Warm re-include"]);
    }
    // One suite that fails does not cost the others their figures.
    let outcomes: Vec<_> = (suites.into_iter())
        .map(|suite| suite.time(args).context(suite.name))
        .collect();
    outcomes.into_iter().collect()
}

impl Suite {
    fn time(&self, args: &Args) -> Result<()> {
        let files = match &self.package {
            Some(package) => package.package(),
            None => JULIA.copy_of(&self.name),
        };
        let baselines = self.baselines(&files)?;
        let report = |after: &str, time: Duration| {
            let [fresh, warm] =
                baselines.map(|it| format!("{} ({:.1}x)", shown(it), it.div_duration_f64(time)));
            table::row(&[&self.name, &after, &shown(time), &fresh, &warm]);
        };

        let (site, start) = (Site::new(), Instant::now());
        site.lay_out(&files);
        let mut watching = Watching::waiting(&site, &[]);
        let (_, first) = save_to_verdict(&mut watching, || ())?;
        report("start", first.seen - start);
        for edit in &self.edits {
            let mut restarts = 0;
            let time = median(args.repeats, |number| {
                args.pause();
                let (time, verdict) = save_to_verdict(&mut watching, || edit.save(&site, number))?;
                ensure!(verdict.end().counts == first.end().counts, "other counts");
                restarts += u32::from(verdict.restart().is_some());
                Ok(time)
            });
            let time = time.with_context(|| edit.kind.clone())?;
            let note = if restarts > 0 { " (restart)" } else { "" };
            report(&format!("{} edit{note}", edit.kind), time);
        }
        Ok(())
    }

    /// `Pkg.test` after the first edit, and the best time to include the suite again.
    fn baselines(&self, files: &Files) -> Result<[Duration; 2]> {
        let site = Site::new();
        site.lay_out(files);
        pkg_test(&site);
        self.edits[0].save(&site, 1);
        let start = Instant::now();
        ensure!(pkg_test(&site) == RunStatus::Success, "Pkg.test fails");
        let fresh = start.elapsed();

        let output = julia_with_own_depot(&site)
            .args(TEST_FLAGS)
            .args(["--project=..", "--eval", REINCLUDE])
            .current_dir(site.package.join("test"))
            .output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let times = text.lines().filter_map(|line| {
            let seconds = line.strip_prefix("reincluded in ")?.parse().ok()?;
            Some(Duration::from_secs_f64(seconds))
        });
        ensure!(output.status.success(), "it cannot be included again");
        Ok([fresh, times.min().context("no time was printed")?])
    }
}

impl Edit {
    /// Each save has a text of its own. They count from 1.
    fn save(&self, site: &Site, number: u32) {
        let text = |number: u32| match number {
            0 => self.old.clone(),
            _ => self.new.replace("{n}", &number.to_string()),
        };
        let path = site.package.join(&self.file);
        replace_once(&path, &text(number - 1), &text(number));
    }
}
