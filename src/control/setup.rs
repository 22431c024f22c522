//! What a verdict depends on besides the files, so that no client gets one for another set-up.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::variables::{Variables, differing};
use super::wire::Hello;
use crate::config::Config;
use crate::session::Options;

/// How many differing variables are named.
const MAX_NAMES: usize = 8;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setup {
    /// From `--julia` or `REVLOOP_JULIA`, with the program's real path.
    named_julia: Option<String>,
    julia_on_path: Option<String>,
    /// Options that are set, each as it would be typed, which could turn a failure into a pass.
    meaning: BTreeMap<String, String>,
    /// Options that a client leaves to a `watch` unless it sets them.
    tuning: BTreeMap<String, String>,
    variables: Variables,
}

/// How a running loop differs from what a client wants. It reads as the end of a sentence about the loop.
#[derive(Debug)]
pub(super) enum Mismatch {
    Options(String),
    Variables {
        names: Vec<String>,
        /// The loop's, for a client that has none.
        julia: Option<String>,
    },
}

impl Setup {
    /// Runs no Julia.
    pub fn of(options: &Options) -> Self {
        let words = |words: &[String]| (!words.is_empty()).then(|| shell_words::join(words));
        let switch = |on: bool| on.then(String::new);
        Self {
            named_julia: options.julia.as_deref().and_then(julia_named),
            julia_on_path: real_path("julia"),
            meaning: set([
                ("--", words(&options.args)),
                ("--profile", words(&options.profiles)),
                ("--retries", options.retries.map(|count| count.to_string())),
                ("--allow-empty", switch(options.allow_empty)),
            ]),
            tuning: set([
                ("--jobs", options.jobs.map(|count| count.to_string())),
                (
                    "--test-timeout",
                    options.test_timeout.map(|limit| format!("{limit:?}")),
                ),
                (
                    "--memory-limit",
                    options.memory_limit.map(|bytes| bytes.to_string()),
                ),
                ("--fail-fast", switch(options.fail_fast)),
                ("--coverage", switch(options.coverage)),
            ]),
            variables: std::env::vars_os().collect(),
        }
    }

    pub(super) fn mismatch(&self, running: &Self, hello: &Hello) -> Option<Mismatch> {
        // Read now, as a loop follows its changes. One that is broken is the loop's to report.
        let config = Config::load(&hello.root).unwrap_or_default();
        let (our_julia, julia) = (self.julia(&config), running.julia(&config));
        // A client that has no Julia at all can only mean the loop's.
        if let (Some(ours), Some(theirs)) = (&our_julia, &julia)
            && ours != theirs
        {
            let words = format!("runs `{theirs}`, and this asks for `{ours}`");
            return Some(Mismatch::Options(words));
        }
        let tuning = differing(&self.tuning, &running.tuning)
            .filter(|flag| hello.background || self.tuning.contains_key(*flag));
        let show =
            |setup: &Self, flag: &str| match setup.meaning.get(flag).or(setup.tuning.get(flag)) {
                Some(value) => format!("`{}`", format!("{flag} {value}").trim_end()),
                None if flag == "--" => "no ARGS".to_owned(),
                None => format!("no `{flag}`"),
            };
        if let Some(flag) = differing(&self.meaning, &running.meaning)
            .chain(tuning)
            .next()
        {
            let (theirs, ours) = (show(running, flag), show(self, flag));
            let words = format!("runs with {theirs}, and this asks for {ours}");
            return Some(Mismatch::Options(words));
        }
        let names =
            (self.variables).differences(&running.variables, &config.ignore_env, &hello.root);
        let julia = julia.filter(|_| our_julia.is_none());
        (!names.is_empty()).then_some(Mismatch::Variables { names, julia })
    }

    fn julia(&self, config: &Config) -> Option<String> {
        (self.named_julia.clone())
            .or_else(|| julia_named(config.julia.as_ref()?))
            .or_else(|| self.julia_on_path.clone())
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Options(words) => f.write_str(words),
            Self::Variables { names, .. } => {
                let named = names[..names.len().min(MAX_NAMES)].join(", ");
                let more = if names.len() > MAX_NAMES { ", …" } else { "" };
                write!(f, "has another environment ({named}{more})")
            }
        }
    }
}

/// The same text for two commands that start the same program with the same arguments.
fn julia_named(command: &str) -> Option<String> {
    let resolved = real_path(command).or_else(|| {
        let mut words = shell_words::split(command).ok()?;
        *words.first_mut()? = real_path(words.first()?)?;
        Some(shell_words::join(words))
    });
    resolved.or_else(|| (!command.trim().is_empty()).then(|| command.to_owned()))
}

fn real_path(program: &str) -> Option<String> {
    let path = which::which(program).ok()?.canonicalize().ok()?;
    Some(path.display().to_string())
}

fn set<const N: usize>(flags: [(&str, Option<String>); N]) -> BTreeMap<String, String> {
    let flags = flags.into_iter();
    flags
        .filter_map(|(flag, value)| Some((flag.to_owned(), value?)))
        .collect()
}
