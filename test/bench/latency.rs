//! What revloop costs by itself, on a package of one method and one test.

use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use serde_json::{Value, json};
use tower_lsp_server::ls_types::Uri;

use crate::Args;
use crate::measure::{median, shown};
use crate::support::case::{Case, SOURCE};
use crate::support::log::Log;
use crate::support::peer::Peer;
use crate::support::site::Site;
use crate::support::watching::Watching;
use crate::support::{processes, table};

/// A loop that has given its first verdict.
pub fn demo_loop(site: &Site) -> Result<Watching<'_>> {
    let package = Case {
        src: "value() = 0".into(),
        test: "@test Demo.value() == 0".into(),
        ..Case::default()
    };
    site.lay_out(&package.package());
    let mut watching = Watching::waiting(site, &[]);
    watching.next_verdict()?;
    Ok(watching)
}

/// Each save makes the test fail with a value of its own, which the answer must hold.
struct Saver<'a> {
    site: &'a Site,
    watching: Watching<'a>,
    repeats: u32,
    value: u32,
}

impl Saver<'_> {
    /// `answer` is given the text to look for.
    fn time(
        &mut self,
        way: &str,
        mut answer: impl FnMut(&mut Watching, &str) -> Result<String>,
    ) -> Result<()> {
        let time = median(self.repeats, |_| {
            self.value += 1;
            let (value, start) = (self.value, Instant::now());
            let source = format!("module Demo\nvalue() = {value}\nend\n");
            fs::write(self.site.package.join(SOURCE), source)?;
            let proof = format!("{value} == 0");
            let answer = answer(&mut self.watching, &proof)?;
            let time = start.elapsed();
            ensure!(answer.contains(&proof), "a stale answer: {answer}");
            self.watching.check()?;
            Ok(time)
        })?;
        table::row(&[&way, &shown(time)]);
        Ok(())
    }
}

pub fn run(args: &Args) -> Result<()> {
    let site = Site::new();
    let mut saver = Saver {
        site: &site,
        watching: demo_loop(&site)?,
        repeats: 10 * args.repeats,
        value: 0,
    };
    args.pause();
    let failure = |verdict: Log| format!("{:?}", verdict.first_failure());
    let call = |command: &[&str]| site.revloop(command).output().map(drop);
    let serve = |protocol| -> Result<Child> {
        let mut server = site.revloop(&[protocol]);
        Ok(server
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?)
    };

    table::head(&["Path", "Median"]);
    saver.time("Save, to the verdict in the log", |watching, _| {
        watching.next_verdict().map(failure)
    })?;
    saver.time(
        "Save and `notify`, to the verdict in the log",
        |watching, _| {
            call(&["notify", SOURCE])?;
            watching.next_verdict().map(failure)
        },
    )?;
    saver.time("Save and `check`", |watching, _| {
        watching.check().map(failure)
    })?;
    let mut agent = Peer::mcp(serve("mcp")?);
    saver.time("Save and MCP's `check`", |_, _| {
        Ok(agent
            .call("tools/call", json!({ "name": "check" }))
            .to_string())
    })?;
    let mut editor = Peer::lsp(serve("lsp")?);
    let saved =
        json!({ "textDocument": { "uri": Uri::from_file_path(site.package.join(SOURCE)) } });
    saver.time("Save, to LSP diagnostics", |_, proof| {
        editor.tell("textDocument/didSave", saved.clone());
        let holds_proof = |message: &Value| message.to_string().contains(proof);
        Ok(editor.wait_for(holds_proof).to_string())
    })?;
    for (way, command) in [
        ("`check`, no change", "check"),
        ("`notify` alone", "notify"),
    ] {
        let time = median(saver.repeats, |_| {
            let start = Instant::now();
            call(&[command])?;
            Ok(start.elapsed())
        })?;
        table::row(&[&way, &shown(time)]);
    }
    Ok(())
}

pub fn idle(args: &Args) -> Result<()> {
    let site = Site::new();
    let watching = demo_loop(&site)?;
    args.pause();
    args.pause();
    let span = Duration::from_millis(args.size(20_000).into());
    let before = processes::of_site(&site);
    std::thread::sleep(span);
    let mut after = processes::of_site(&site);
    after.sort_by_key(|process| process.pid);

    table::head(&["While idle", "Share of a core", "Resident memory"]);
    for process in after {
        let earlier = before.iter().find(|it| it.pid == process.pid);
        let used = process.cpu - earlier.map_or(Duration::ZERO, |it| it.cpu);
        let share = format!("{:.2}%", 100.0 * used.div_duration_f64(span));
        let is_loop = process.pid == watching.pid();
        let name = if is_loop { "revloop" } else { "a worker" };
        table::row(&[&name, &share, &ByteSize(process.resident_bytes)]);
    }
    Ok(())
}
