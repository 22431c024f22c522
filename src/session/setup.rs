//! From options and `revloop.toml` to what the engine, the watcher and the workers go by.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytesize::ByteSize;
use camino::{Utf8Path, Utf8PathBuf};

use super::Options;
use crate::config::{self, Config, OnParseError, Suite};
use crate::engine::{self, Limits, Settings};
use crate::environment::{self, Julia, Package, TestEnvironment};
use crate::platform::real_place;
use crate::watch::{DEFAULT_POLL, Scope};
use crate::worker::protocol::Setup;
use crate::worker::{Launcher, MachineMemory};

/// By default there is a job for each core that has this much memory free.
const MEMORY_PER_JOB: ByteSize = ByteSize::gib(1);
const LARGEST_IDLE_WORKER: ByteSize = ByteSize::gib(4);
const MOST_GC_THREADS: usize = 4;

/// All that is known before Pkg is asked.
#[derive(Debug)]
pub(super) struct Plan {
    options: Arc<Options>,
    package: Package,
    pub config: Config,
    profiles: Vec<(engine::Profile, config::Profile, Julia)>,
}

impl Plan {
    pub async fn make(root: Utf8PathBuf, options: Arc<Options>) -> Result<Self> {
        let package = Package::find(&root)?;
        ensure!(
            package.root == root,
            "{root} no longer has a project file with a name and a uuid"
        );
        let config = Config::load(&root)?;

        let mut chosen = config.selected_profiles(&options.profiles)?;
        let asked_for = chosen.len();
        for name in config.overrides.iter().filter_map(|it| it.profile.as_ref()) {
            if !chosen.iter().any(|(known, _)| known == name) {
                chosen.push((name.clone(), config.profile(name)?));
            }
        }
        let mut profiles = Vec::new();
        for (index, (name, mut profile)) in chosen.into_iter().enumerate() {
            let command = [&profile.julia, &options.julia, &config.julia]
                .into_iter()
                .find_map(Option::as_deref);
            let julia = Julia::locate(command).await?;
            profile.coverage |= options.coverage;
            if options.parallel_gc {
                let threads = cores().min(MOST_GC_THREADS);
                profile.flags.insert(0, format!("--gcthreads={threads}"));
            }
            let guest = index >= asked_for;
            profiles.push((engine::Profile { name, guest }, profile, julia));
        }
        Ok(Self {
            options,
            package,
            config,
            profiles,
        })
    }

    /// One launcher for each profile. Profiles with the same Julia share an environment.
    pub async fn resolve(&self) -> Result<Vec<Launcher>> {
        let mut launchers = Vec::<Launcher>::new();
        for (_, profile, julia) in &self.profiles {
            let twin = self
                .profiles
                .iter()
                .position(|(_, _, other)| other == julia);
            let environment = match twin.and_then(|index| launchers.get(index)) {
                Some(launcher) => Arc::clone(&launcher.environment),
                None => Arc::new(environment::resolve(&self.package, julia).await?),
            };
            let setup = self.worker_setup(&environment);
            launchers.push(Launcher::new(environment, profile.clone(), setup)?);
        }
        Ok(launchers)
    }

    pub fn scope(&self, launchers: &[Launcher]) -> Scope {
        let mut scope = own_scope(&self.package.root, &self.options, &self.config);
        for (_, _, julia) in &self.profiles {
            scope
                .defining
                .extend(environment::defining_files(&self.package, julia));
        }
        for environment in launchers.iter().map(|launcher| &launcher.environment) {
            scope
                .defining
                .extend(environment.defining_files.iter().cloned());
            scope
                .packages
                .extend(environment.path_dependencies.iter().cloned());
        }
        scope
    }

    pub fn poll(&self) -> Option<Duration> {
        self.options
            .poll
            .or(self.config.poll.then_some(DEFAULT_POLL))
    }

    pub fn settings(&self, memory: Option<MachineMemory>) -> Settings {
        let (options, config) = (&self.options, &self.config);
        let affordable =
            memory.and_then(|it| usize::try_from(it.available / MEMORY_PER_JOB.0).ok());
        let jobs = options.jobs.or(config.jobs.map(usize::from));
        let limits = Limits {
            time: options.test_timeout.or(config.test_timeout),
            memory: options.memory_limit.or(config.memory_limit.map(|it| it.0)),
            retries: options.retries.or(config.retries).unwrap_or(0),
        };
        // What earlier runs left in a worker must not push a unit past its limit.
        let ceilings = [
            limits.memory.map(|it| it / 4 * 3),
            memory.map(|it| it.total / 4),
        ];
        let default_rss_limit = ceilings
            .into_iter()
            .flatten()
            .fold(LARGEST_IDLE_WORKER.0, u64::min);
        let on_parse_error = options.on_parse_error.or(config.on_parse_error);
        Settings {
            profiles: self
                .profiles
                .iter()
                .map(|(profile, ..)| profile.clone())
                .collect(),
            jobs: jobs
                .unwrap_or(affordable.unwrap_or(cores()).min(cores()))
                .max(1),
            cores: cores(),
            limits,
            overrides: config.overrides.clone(),
            worker_rss_limit: config.worker_rss_limit.map_or(default_rss_limit, |it| it.0),
            fail_fast: options.fail_fast || config.fail_fast,
            allow_empty: options.allow_empty || config.allow_empty,
            wait_on_parse_error: on_parse_error == Some(OnParseError::Wait),
            resumed: Vec::new(),
        }
    }

    fn worker_setup(&self, environment: &TestEnvironment) -> Setup {
        let (options, config) = (&self.options, &self.config);
        Setup {
            root: self.package.root.clone(),
            name: self.package.name.clone(),
            uuid: self.package.uuid.clone(),
            from_source: environment.from_source.clone(),
            args: if options.args.is_empty() {
                config.args.clone()
            } else {
                options.args.clone()
            },
            files_suite: config.suite == Suite::Files,
            init_worker: config.init_worker.clone(),
            before_unit: config.before_unit.clone(),
            coverage: None,
        }
    }
}

/// The inputs that can be named without Julia.
pub(super) fn own_scope(root: &Utf8Path, options: &Options, config: &Config) -> Scope {
    Scope {
        packages: vec![root.to_owned()],
        watched: config
            .watch
            .iter()
            .map(|path| real_place(&root.join(path)))
            .collect(),
        defining: [root.join(config::FILE_NAME)].into(),
        ignored: config.ignore.clone(),
        outputs: options
            .outputs
            .iter()
            .map(|path| real_place(path))
            .collect(),
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}
