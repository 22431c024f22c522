//! An edit to one method of ever larger packages, whose one test takes no time.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Args;
use crate::measure::{median, save_to_verdict, shown};
use crate::support::case::{Case, Files, write_files};
use crate::support::site::Site;
use crate::support::table;
use crate::support::watching::Watching;

const METHODS_PER_FILE: u32 = 20;

pub fn run(args: &Args) -> Result<()> {
    table::head(&[
        "Files",
        "Methods",
        "Start",
        "Save to verdict",
        "Less the tests",
    ]);
    let sizes = [1, 1_000].into_iter().chain(args.huge.then_some(10_000));
    sizes
        .map(|it| args.size(it))
        .try_for_each(|it| time(args, it))
}

fn time(args: &Args, files: u32) -> Result<()> {
    let edited = files / 2;
    let package = Case {
        src: (0..files)
            .map(|it| format!("include(\"{it}.jl\")\n"))
            .collect(),
        test: format!("@test Demo.f{edited}_0(1) > 0"),
        files: (0..files).map(|it| source(it, 0)).collect(),
        ..Case::default()
    };
    let site = Site::new();
    site.lay_out(&package.package());
    let start = Instant::now();
    let mut watching = Watching::waiting(&site, &[]);
    let started = save_to_verdict(&mut watching, || ())?.1.seen - start;
    let mut shares = Vec::new();
    let whole = median(args.repeats, |number| {
        args.pause();
        let save = || write_files(&site.package, &Files::from([source(edited, number)]));
        let (time, verdict) = save_to_verdict(&mut watching, save)?;
        ensure!(verdict.restart().is_none(), "{:?}", verdict.restart());
        let tests = verdict.results().map(|it| it.usage.duration).sum();
        shares.push(time.saturating_sub(Duration::from_secs_f64(tests)));
        Ok(time)
    })?;
    let share = median(args.repeats, |number| Ok(shares[number as usize - 1]))?;
    let [started, whole, share] = [started, whole, share].map(shown);
    table::row(&[
        &files,
        &(files * METHODS_PER_FILE),
        &started,
        &whole,
        &share,
    ]);
    Ok(())
}

/// The path and text of a file, whose first method differs by `version`.
fn source(file: u32, version: u32) -> (String, String) {
    let method = |index| {
        let addend = if index == 0 { version } else { index };
        format!("function f{file}_{index}(x)\n    y = 2x + {addend}\n    return abs(y)\nend\n\n")
    };
    let text = (0..METHODS_PER_FILE).map(method).collect();
    (format!("src/{file}.jl"), text)
}
