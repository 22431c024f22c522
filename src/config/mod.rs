//! `revloop.toml`. Every key is optional, and a flag wins over its key.

mod handler;
mod parse;
mod profile;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use bytesize::ByteSize;
use camino::{Utf8Path, Utf8PathBuf};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use handler::{Handler, HandlerEvent};
pub use parse::ConfigError;
pub use profile::{Override, Profile, Threads};

pub const FILE_NAME: &str = "revloop.toml";

/// The profile that runs when none is named. It exists even where the file does not define it.
pub const DEFAULT_PROFILE: &str = "default";

/// The settings of one package.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// The Julia command, as in `julia +1.10`.
    pub julia: Option<String>,
    /// How many workers run at once.
    pub jobs: Option<NonZeroUsize>,
    /// The time limit of each unit, as in `"90s"`.
    #[serde(deserialize_with = "parse::duration")]
    #[schemars(with = "Option<parse::Quantity>")]
    pub test_timeout: Option<Duration>,
    /// The memory limit of each unit, as in `"4 GiB"`.
    #[schemars(with = "Option<parse::Quantity>")]
    pub memory_limit: Option<ByteSize>,
    /// An idle worker that holds more memory than this is replaced.
    #[schemars(with = "Option<parse::Quantity>")]
    pub worker_rss_limit: Option<ByteSize>,
    /// How often a failed unit is tried again.
    pub retries: Option<u32>,
    /// Ends a run at its first failed unit.
    pub fail_fast: bool,
    /// Counts a run with no tests as a success.
    pub allow_empty: bool,
    pub on_parse_error: Option<OnParseError>,
    /// Looks at the files at intervals, for mounts that raise no events.
    pub poll: bool,
    /// The suite's `ARGS`.
    pub args: Vec<String>,
    pub suite: Suite,
    /// More files and directories to watch, relative to the package root.
    #[schemars(with = "Vec<String>")]
    pub watch: Vec<Utf8PathBuf>,
    /// Patterns, as in `.gitignore`, of files whose change starts no run.
    pub ignore: Vec<String>,
    /// Environment variables that no test depends on, so that a loop may answer a client that has
    /// other values. A final `*` stands for any ending.
    pub ignore_env: Vec<String>,
    /// Julia code to run once in each worker.
    pub init_worker: Option<String>,
    /// Julia code to run before each unit.
    pub before_unit: Option<String>,
    /// The profiles that run when `--profile` names none.
    pub default_profiles: Vec<String>,
    pub profiles: BTreeMap<String, Profile>,
    pub overrides: Vec<Override>,
    pub handlers: Vec<Handler>,
}

/// What `watch` does about a file that does not parse.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum OnParseError {
    /// Log it and exit 1.
    #[default]
    Exit,
    /// Log it and keep watching.
    Wait,
}

/// How the suite divides into units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Suite {
    /// By what `test/runtests.jl` does.
    #[default]
    Auto,
    /// Each file under `test/` is a unit, in a module of its own.
    Files,
}

impl Config {
    /// The settings of the package at `root`: the defaults, where it has no file.
    pub fn load(root: &Utf8Path) -> Result<Self, ConfigError> {
        parse::file(&root.join(FILE_NAME))
    }

    pub fn profile(&self, name: &str) -> Result<Profile, ConfigError> {
        match self.profiles.get(name) {
            Some(profile) => Ok(profile.clone()),
            None if name == DEFAULT_PROFILE => Ok(Profile::default()),
            None => {
                let known = self
                    .profiles
                    .keys()
                    .map(String::as_str)
                    .chain([DEFAULT_PROFILE]);
                Err(ConfigError::UnknownProfile {
                    name: name.to_owned(),
                    nearest: parse::nearest(name, known)
                        .unwrap_or(DEFAULT_PROFILE)
                        .to_owned(),
                })
            }
        }
    }

    /// The profiles of a run, each once: those `requested`, else the default ones.
    pub fn selected_profiles(
        &self,
        requested: &[String],
    ) -> Result<Vec<(String, Profile)>, ConfigError> {
        let fallback = [DEFAULT_PROFILE.to_owned()];
        let choices = [requested, &self.default_profiles];
        let names = choices
            .into_iter()
            .find(|names| !names.is_empty())
            .unwrap_or(&fallback);
        let mut selected = Vec::<(String, Profile)>::new();
        for name in names {
            if !selected.iter().any(|(known, _)| known == name) {
                selected.push((name.clone(), self.profile(name)?));
            }
        }
        Ok(selected)
    }
}

#[cfg(test)]
mod tests;
