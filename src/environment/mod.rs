//! The package, the Julia that tests it, and the process that `Pkg.test` would give its suite.
//!
//! Nothing here writes to the user's package, or loads it.

pub mod cache;
mod definition;
mod error;
mod graph;
mod julia;
mod package;
mod resolution;
mod sandbox;
mod shadow;

use std::process::Command;

use camino::Utf8PathBuf;

pub use error::SetupError;
pub use julia::{Julia, Version};
pub use package::Package;

use crate::platform;
use definition::Layout;
use resolution::Resolution;
use sandbox::Sandbox;

/// A resolved test environment. Its project files exist for as long as this value does.
#[derive(Debug)]
pub struct TestEnvironment {
    /// UUIDs of the package, of dependencies tracked by path, and of all that depends on those.
    pub from_source: Vec<String>,
    /// The roots of dependencies tracked by path; the package's own is not among them.
    pub path_dependencies: Vec<Utf8PathBuf>,
    /// When one of these changes, comes or goes, resolve again. Absolute.
    pub defining_files: Vec<Utf8PathBuf>,
    /// The directories of the system, of Julia, of Pkg and of revloop, which hold no one's edits.
    pub installations: Vec<Utf8PathBuf>,
    root: Utf8PathBuf,
    julia: Julia,
    sandbox: Sandbox,
}

/// Has Pkg resolve and install the test environment, unless the cache holds it.
///
/// Dropping the future kills whatever it started.
pub async fn resolve(package: &Package, julia: &Julia) -> Result<TestEnvironment, SetupError> {
    let definition = Layout::of(package, julia.version).read()?;
    let resolution = Resolution::obtain(package, julia, &definition).await?;
    let mut defining_files: Vec<_> = definition.files.into_keys().collect();
    defining_files.extend(resolution.dependency_projects.into_keys());
    defining_files.sort();
    defining_files.dedup();
    let mut installations = resolution.installations;
    installations.extend(platform::SYSTEM_DIRS.split_whitespace().map(Into::into));
    installations.push(cache::root()?);
    let roots = || resolution.path_dependencies.iter().chain([&package.root]);
    installations.retain(|dir| !roots().any(|root| root.starts_with(dir)));
    Ok(TestEnvironment {
        installations,
        from_source: resolution.from_source,
        path_dependencies: resolution.path_dependencies,
        defining_files,
        root: package.root.clone(),
        julia: julia.clone(),
        sandbox: Sandbox::create(resolution.files)?,
    })
}

/// The files, existing or not, whose change may mend an environment that does not resolve.
pub fn defining_files(package: &Package, julia: &Julia) -> Vec<Utf8PathBuf> {
    Layout::of(package, julia.version)
        .files
        .into_iter()
        .collect()
}

impl TestEnvironment {
    /// Julia with the flags, variables and directory of `Pkg.test`. Flags added later win.
    pub fn command(&self) -> Command {
        let mut command = self.julia.test_command(self.sandbox.dir());
        let test = self.root.join("test");
        command.current_dir(if test.is_dir() { &test } else { &self.root });
        command
    }

    /// Undoes what tests did to the active project (`Pkg.add`, `set_preferences!`), which under
    /// `Pkg.test` would go with its sandbox. True if there was anything to undo: workers that
    /// have run since the last call may then hold packages that a fresh process would not.
    pub fn restore(&self) -> Result<bool, SetupError> {
        self.sandbox.restore()
    }
}
