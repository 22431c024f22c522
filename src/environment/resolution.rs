//! Asking Pkg for the test environment, once for each state of the files that define it.

use std::collections::BTreeMap;
use std::time::SystemTime;
use std::{env, fs};

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use toml::Table;

use super::cache::Entry;
use super::definition::{ARTIFACT_NAMES, Definition, normalize};
use super::graph::{self, Dependency, Tracking};
use super::package::PROJECT_NAMES;
use super::sandbox::{Files, Sandbox};
use super::shadow::Shadow;
use super::{Julia, Package, SetupError};
use crate::platform;

const RESOLVER: &str = include_str!("resolve.jl");
const PRECOMPILER: &str = include_str!("precompile.jl");

/// The variables that bear on what Pkg chooses, and on where it puts it.
const VARIABLES: [&str; 4] = [
    "HOME",
    "JULIA_DEPOT_PATH",
    "JULIA_LOAD_PATH",
    "JULIA_PKG_OFFLINE",
];

/// The hashes of files; `None` for one that does not exist.
type Hashes = BTreeMap<Utf8PathBuf, Option<String>>;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Resolution {
    pub files: Files,
    pub from_source: Vec<String>,
    pub path_dependencies: Vec<Utf8PathBuf>,
    pub dependency_projects: Hashes,
    pub installations: Vec<Utf8PathBuf>,
    /// The state of registries, and preferences from elsewhere on the load path.
    surroundings: Hashes,
    /// Packages and artifacts in depots, which `Pkg.gc` may remove.
    installed: Vec<Utf8PathBuf>,
}

/// What `resolve.jl` writes.
#[derive(Debug, Deserialize)]
struct Report {
    project: Captured,
    manifest: Captured,
    preferences: String,
    graph: Vec<Dependency>,
    surroundings: Vec<Utf8PathBuf>,
    installations: Vec<Utf8PathBuf>,
    artifacts: Vec<Utf8PathBuf>,
}

#[derive(Debug, Deserialize)]
struct Captured {
    /// What the file's paths are relative to.
    dir: Utf8PathBuf,
    table: Table,
}

impl Resolution {
    pub async fn obtain(
        package: &Package,
        julia: &Julia,
        definition: &Definition,
    ) -> Result<Self, SetupError> {
        let key = (
            RESOLVER,
            julia,
            &package.root,
            &definition.files,
            VARIABLES.map(env::var_os),
        );
        let entry = Entry::new("environments", &key)?;
        if let Some(cached) = entry.load().filter(Self::is_current) {
            return Ok(cached);
        }
        loop {
            let started = SystemTime::now();
            let shadow = Shadow::create(package, definition)?;
            let report = ask_pkg(package, julia, &shadow).await?;
            let (resolution, to_precompile) = Self::from_report(report, package, &shadow);
            // These files became known only now, so their hashes may be of newer text than Pkg read.
            if !resolution
                .dependency_projects
                .keys()
                .any(|path| modified_since(path, started))
            {
                precompile(julia, &resolution.files, &to_precompile).await?;
                entry.store(&resolution)?;
                return Ok(resolution);
            }
        }
    }

    fn is_current(&self) -> bool {
        let mut hashes = self.dependency_projects.iter().chain(&self.surroundings);
        hashes.all(|(path, known)| hash(path) == *known)
            && self.installed.iter().all(|dir| dir.is_dir())
    }

    /// Also gives the UUID and name of each package that workers will load from images.
    fn from_report(report: Report, package: &Package, shadow: &Shadow) -> (Self, Vec<String>) {
        let reveal = |Captured { dir, mut table }| {
            shadow.reveal_paths(&mut table, &dir);
            table.to_string()
        };
        let mut files = Files::from([
            ("Project.toml".into(), reveal(report.project)),
            ("Manifest.toml".into(), reveal(report.manifest)),
        ]);
        files.insert("JuliaLocalPreferences.toml".into(), report.preferences);

        let from_source = graph::from_source(&report.graph);
        let tracked = |tracking| {
            report
                .graph
                .iter()
                .filter(move |it| it.tracking == tracking)
        };
        let path_dependencies: Vec<Utf8PathBuf> = tracked(Tracking::Path)
            .filter(|dependency| dependency.uuid != package.uuid)
            .map(|dependency| normalize(shadow.reveal(dependency.dir.as_str()).as_ref()))
            .collect();
        let names = [PROJECT_NAMES, ARTIFACT_NAMES].concat();
        let projects = path_dependencies
            .iter()
            .flat_map(|dir| names.iter().map(|it| dir.join(it)));
        let to_precompile = tracked(Tracking::Installed)
            .filter(|dependency| !from_source.contains(dependency.uuid.as_str()))
            .flat_map(|dependency| [dependency.uuid.clone(), dependency.name.clone()]);
        let installed = tracked(Tracking::Installed).map(|dependency| dependency.dir.clone());
        let resolution = Self {
            files,
            from_source: from_source.iter().map(|&uuid| uuid.to_owned()).collect(),
            dependency_projects: hashes(projects),
            path_dependencies,
            installations: report.installations,
            surroundings: hashes(report.surroundings),
            installed: installed
                .chain(report.artifacts)
                .filter(|dir| dir.is_dir())
                .collect(),
        };
        (resolution, to_precompile.collect())
    }
}

async fn ask_pkg(package: &Package, julia: &Julia, shadow: &Shadow) -> Result<Report, SetupError> {
    let unresolved = |output: &str| SetupError::Unresolved {
        package: package.name.clone(),
        output: shadow.reveal(output.trim()),
    };
    let mut command = julia.command();
    command
        .args(["--color=no", "-O0", "-e", RESOLVER, "--"])
        .args([shadow.mirrored(&package.root).as_path(), shadow.scratch()])
        .current_dir(&package.root)
        .env("JULIA_PKG_PRECOMPILE_AUTO", "0");
    let output = platform::output_of_group(command).await;
    let output = output.map_err(|error| unresolved(&error.to_string()))?;
    let read = |name| fs::read_to_string(shadow.scratch().join(name));
    if !output.status.success() {
        let crash = || {
            format!(
                "{}\n{}",
                output.status,
                String::from_utf8_lossy(&output.stderr)
            )
        };
        return Err(unresolved(&read("error.txt").unwrap_or_else(|_| crash())));
    }
    let report = read("report.toml").map_err(|error| unresolved(&error.to_string()))?;
    toml::from_str(&report).map_err(|error| unresolved(&error.to_string()))
}

/// A failure here is left for the worker, which meets it again and reports it as a failed load.
async fn precompile(julia: &Julia, files: &Files, packages: &[String]) -> Result<(), SetupError> {
    if !packages.is_empty() {
        let sandbox = Sandbox::create(files.clone())?;
        let mut command = julia.test_command(sandbox.dir());
        command.args(["-e", PRECOMPILER, "--"]).args(packages);
        let _ = platform::output_of_group(command).await;
    }
    Ok(())
}

fn hashes(paths: impl IntoIterator<Item = Utf8PathBuf>) -> Hashes {
    paths
        .into_iter()
        .map(|path| (path.clone(), hash(&path)))
        .collect()
}

fn hash(path: &Utf8Path) -> Option<String> {
    Some(blake3::hash(&fs::read(path).ok()?).to_string())
}

fn modified_since(path: &Utf8Path, start: SystemTime) -> bool {
    let modified = path.metadata().and_then(|metadata| metadata.modified());
    modified.is_ok_and(|time| (start..=SystemTime::now()).contains(&time))
}
