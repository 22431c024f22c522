//! A suite of very many test items that take no time.

use std::fs;
use std::time::Instant;

use anyhow::{Result, ensure};
use bytesize::ByteSize;

use crate::Args;
use crate::measure::{median, save_to_verdict, shown, to_its_end};
use crate::support::case::{Case, SCRIPT, SOURCE};
use crate::support::site::Site;
use crate::support::watching::Watching;
use crate::support::{processes, table};

const ITEMS_PER_FILE: u32 = 100;
const RERUNS: u32 = 20;

pub fn run(args: &Args) -> Result<()> {
    let source = |version| format!("module Demo\nsame(x) = x\nedited() = {version}\nend\n");
    let mut files = Case::default().package();
    files.remove(SCRIPT);
    files.insert(SOURCE.into(), source(0));
    let items = args.size(10_000);
    for number in 0..items {
        let path = format!("test/items_{}.jl", number / ITEMS_PER_FILE);
        *files.entry(path).or_default() += &format!(
            "@testitem \"item {number}\" begin\n    @test Demo.same({number}) == {number}\nend\n"
        );
    }
    let site = Site::new();
    site.lay_out(&files);
    let memory = || {
        ByteSize(
            processes::of_site(&site)
                .iter()
                .map(|it| it.resident_bytes)
                .sum(),
        )
    };
    table::head(&[
        &format!("{items} test items"),
        "Time",
        "Memory, all processes",
    ]);

    // The first also resolves the environment.
    to_its_end(site.revloop(&["list"]))?;
    table::row(&[
        &"`list`",
        &shown(to_its_end(site.revloop(&["list"]))?.0),
        &"",
    ]);

    let start = Instant::now();
    let mut watching = Watching::waiting(&site, &[]);
    let (_, first) = save_to_verdict(&mut watching, || ())?;
    table::row(&[&"First run", &shown(first.seen - start), &memory()]);
    let mut version = 0;
    for half in 0..2 {
        let time = median(RERUNS / 2, |_| {
            version += 1;
            args.pause();
            let save = || fs::write(site.package.join(SOURCE), source(version)).unwrap();
            let (time, verdict) = save_to_verdict(&mut watching, save)?;
            ensure!(
                verdict.end().counts.passed == u64::from(items),
                "other counts"
            );
            Ok(time)
        })?;
        let reruns = format!("Reruns {} to {version}", half * RERUNS / 2 + 1);
        table::row(&[&reruns, &shown(time), &memory()]);
    }
    Ok(())
}
