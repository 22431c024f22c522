//! Keeps one loop running through seeded saves and mishaps. `docs/testing.md` gives the method.

mod editor;
mod growth;
mod package;
mod steps;
#[path = "../support/mod.rs"]
mod support;

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use camino::Utf8Path;
use clap::Parser;

use growth::Growth;
use steps::Soak;
use support::harness::CargoArgs;
use support::installation::JULIA;
use support::log::Log;
use support::site::Site;
use support::watching::Place;
use support::{processes, table};

const MOST_FAULTS: usize = 10;

/// Keep one loop running through seeded saves and mishaps
#[derive(Debug, Parser)]
#[command(args_override_self = true)]
struct Args {
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value_t = 30)]
    saves: u32,
    #[command(flatten)]
    cargo: CargoArgs,
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    if !args.cargo.selects("soak") {
        return Ok(ExitCode::SUCCESS);
    }
    let (site, start) = (Site::new(), Instant::now());
    let mut soak = Soak::start(&site, args.seed)?;
    let (mut faults, mut growth) = (Vec::new(), Growth::default());
    let (log, is_over) = (site.log_path(), AtomicBool::new(false));
    let reads = thread::scope(|scope| {
        let reader = scope.spawn(|| keep_reading(&log, &is_over));
        while soak.saves < args.saves && faults.len() < MOST_FAULTS {
            if let Err(fault) = soak.step() {
                eprintln!("{fault:#}");
                faults.push(fault);
            }
            growth.sample(&site, soak.watching.pid());
        }
        faults.extend(ends_cleanly(&mut soak).err());
        is_over.store(true, Ordering::Relaxed);
        reader.join().unwrap()
    });

    let (version, seconds) = (&JULIA.version, start.elapsed().as_secs());
    println!("Seed {}, Julia {version}, {seconds} s.\n", args.seed);
    println!("{} saves, {} verdicts checked.", soak.saves, soak.verdicts);
    println!("{} verdicts were on a half-saved file.", soak.premature);
    match reads {
        Ok(reads) => println!("{reads} reads of the log found no torn line.\n"),
        Err(fault) => faults.push(fault),
    }
    table::head(&["Step", "Times"]);
    for (step, times) in &soak.steps {
        table::row(&[step, times]);
    }
    println!();
    faults.extend(growth.report());
    println!("\n{} faults.", faults.len());
    faults.iter().for_each(|fault| println!("- {fault:#}"));
    Ok(ExitCode::from(u8::from(!faults.is_empty())))
}

/// Reads as a tool that follows the log would. Returns how often.
fn keep_reading(log: &Utf8Path, is_over: &AtomicBool) -> Result<u64> {
    let mut reads = 0;
    while !is_over.load(Ordering::Relaxed) {
        Log::read(log)?;
        reads += 1;
        thread::sleep(Duration::from_millis(3));
    }
    Ok(reads)
}

fn ends_cleanly(soak: &mut Soak) -> Result<()> {
    let status = soak.watching.stop()?;
    ensure!(status.success(), "the loop ended with {status}");
    let left = processes::of_site(soak.site);
    ensure!(left.is_empty(), "processes are left: {left:?}");
    let log = std::fs::read(soak.site.log_path())?;
    ensure!(log.ends_with(b"\n"), "the log ends within a line");
    Ok(())
}
