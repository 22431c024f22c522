//! The flags that several commands share.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use camino::Utf8PathBuf;

use crate::engine::Selection;
use crate::session::Options;

/// Which package.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Place {
    /// A directory in the package
    #[arg(short = 'C', value_name = "DIR", default_value = ".")]
    pub dir: Utf8PathBuf,
}

/// Which package, and how its suite is started.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct SuiteArgs {
    #[command(flatten)]
    place: Place,
    /// The Julia command, as in 'julia +1.10'
    #[arg(long, value_name = "CMD", env = "REVLOOP_JULIA")]
    julia: Option<String>,
    /// Use this profile of revloop.toml; can be repeated
    #[arg(long = "profile", value_name = "NAME", value_delimiter = ',')]
    profiles: Vec<String>,
    /// The suite's ARGS
    #[arg(last = true, value_name = "ARGS")]
    args: Vec<String>,
}

/// How the tests run.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct RunArgs {
    #[command(flatten)]
    suite: SuiteArgs,
    /// Workers at once [default: by cores and free memory]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// End the run at its first failed unit
    #[arg(long)]
    fail_fast: bool,
    /// Try a failed unit this many times more
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Fail a unit that runs longer, as in 90 or 5m
    #[arg(long, value_name = "TIME", value_parser = duration)]
    test_timeout: Option<Duration>,
    /// Fail a unit whose worker grows larger, as in 4GiB
    #[arg(long, value_name = "SIZE")]
    memory_limit: Option<ByteSize>,
    /// Count a run with no tests as a success
    #[arg(long)]
    allow_empty: bool,
}

/// Which units.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct SelectionArgs {
    /// Only units whose id holds one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Only units with this tag; can be repeated
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only units that failed when they last ran
    #[arg(long)]
    failed: bool,
}

impl SuiteArgs {
    pub fn options(&self) -> Options {
        Options {
            dir: self.place.dir.clone(),
            julia: self.julia.clone().filter(|command| !command.is_empty()),
            profiles: self.profiles.clone(),
            args: self.args.clone(),
            ..Options::default()
        }
    }
}

impl RunArgs {
    pub fn options(&self) -> Options {
        Options {
            jobs: self.jobs.map(usize::from),
            fail_fast: self.fail_fast,
            retries: self.retries,
            test_timeout: self.test_timeout,
            memory_limit: self.memory_limit.map(|size| size.0),
            allow_empty: self.allow_empty,
            ..self.suite.options()
        }
    }
}

impl SelectionArgs {
    pub fn selection(&self) -> Selection {
        let name = |tag: &String| tag.trim_start_matches(':').to_owned();
        Selection {
            filters: self.filters.clone(),
            ids: Vec::new(),
            tags: self.tags.iter().map(name).collect(),
            failed: self.failed,
        }
    }
}

/// A bare number is seconds.
pub(super) fn duration(text: &str) -> Result<Duration> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text)?,
    };
    ensure!(!duration.is_zero(), "it must be more than zero");
    Ok(duration)
}
