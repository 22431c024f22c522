//! How a profile's workers are started.

use std::io;
use std::process::Command;
use std::sync::Arc;

use camino::Utf8Path;
use include_dir::{Dir, DirEntry, include_dir};
use tempfile::{NamedTempFile, TempPath};

use super::access::Unheeded;
use super::protocol::{Dedicated, Setup};
use crate::config::Profile;
use crate::environment::cache::{Scratch, Shelf};
use crate::environment::{SetupError, TestEnvironment};

static PROGRAM: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/worker/julia");

/// Leaves nothing in `Main` or in `ARGS`, both of which belong to the suite.
const BOOT: &str = "Base.include(Module(), popfirst!(ARGS))";

#[derive(Debug)]
pub struct Launcher {
    pub environment: Arc<TestEnvironment>,
    profile: Profile,
    setup: Setup,
    program: Shelf,
    scratch: Scratch,
}

/// All that starting one worker takes.
#[derive(Debug)]
pub(super) struct Launch {
    pub command: Command,
    pub setup: Setup,
    pub trace: TempPath,
    pub coverage: Option<TempPath>,
}

impl Launcher {
    pub fn new(
        environment: Arc<TestEnvironment>,
        profile: Profile,
        setup: Setup,
    ) -> Result<Self, SetupError> {
        Ok(Self {
            environment,
            profile,
            setup,
            program: unpack()?,
            scratch: Scratch::create()?,
        })
    }

    pub(super) fn prepare(&self, dedicated: Option<&Dedicated>) -> io::Result<Launch> {
        let mut setup = self.setup.clone();
        let mut command = self.environment.command();
        command
            .args(self.profile.julia_flags())
            .envs(&self.profile.env);
        if let Some(dedicated) = dedicated {
            command
                .args(&dedicated.flags)
                .envs(dedicated.env.iter().cloned());
        }
        let coverage = self
            .profile
            .coverage
            .then(|| self.scratch_file(".info"))
            .transpose()?;
        if let Some(file) = &coverage {
            let file = utf8(file)?;
            command.arg(format!("--code-coverage=@{}", setup.root));
            command.arg(format!("--code-coverage={file}"));
            setup.coverage = Some(file.to_owned());
        }
        let trace = self.scratch_file(".trace")?;
        command.arg(format!("--trace-compile={}", utf8(&trace)?));
        command
            .args(["-e", BOOT, "--"])
            .arg(self.program.dir.join("boot.jl"));
        Ok(Launch {
            command,
            setup,
            trace,
            coverage,
        })
    }

    pub(super) fn unheeded_paths(&self) -> Unheeded {
        let installations = self.environment.installations.iter();
        let temporary = format!("{}", std::env::temp_dir().join("jl_").display());
        let holds_package = self.setup.root.as_str().starts_with(&temporary);
        Unheeded {
            installed: installations.map(|dir| format!("{dir}/")).collect(),
            temporary: (!holds_package).then_some(temporary),
        }
    }

    fn scratch_file(&self, suffix: &str) -> io::Result<TempPath> {
        Ok(NamedTempFile::with_suffix_in(suffix, self.scratch.dir())?.into_temp_path())
    }
}

fn utf8(path: &std::path::Path) -> io::Result<&Utf8Path> {
    path.try_into()
        .map_err(camino::FromPathError::into_io_error)
}

/// The worker's program in the cache, under a hash of its text.
fn unpack() -> Result<Shelf, SetupError> {
    let mut hasher = blake3::Hasher::new();
    hash(&PROGRAM, &mut hasher);
    let name = hasher.finalize().to_hex();
    Shelf::obtain("worker", &name[..16], |dir| PROGRAM.extract(dir))
}

fn hash(dir: &Dir<'_>, hasher: &mut blake3::Hasher) {
    for entry in dir.entries() {
        hasher.update(entry.path().as_os_str().as_encoded_bytes());
        match entry {
            DirEntry::Dir(dir) => hash(dir, hasher),
            DirEntry::File(file) => drop(hasher.update(blake3::hash(file.contents()).as_bytes())),
        }
    }
}
