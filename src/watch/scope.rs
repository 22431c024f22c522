//! Which files are inputs.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{IncrementalIgnore, WalkBuilder};

const REPOSITORIES: [&str; 4] = [".git", ".hg", ".jj", ".svn"];
/// What editors, schedulers, Julia and revloop leave beside the sources.
const LITTER: &str = r".idea .DS_Store
    *~ .*.sw? *.swp *.swo *.swx 4913 .#* \#*# .~lock.* *.bak *.tmp *.tmp.[0-9]* *.kate-swp *.crswap
    *___jb_tmp___ *___jb_old___ .goutputstream-* .nfs[0-9a-f]*
    *.jl.cov *.jl.*.cov *.jl.*.mem lcov*.info slurm-*.out";

/// All paths are absolute.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Inputs, but for what git would ignore.
    pub packages: Vec<Utf8PathBuf>,
    /// Files and directories that are inputs whatever git says.
    pub watched: Vec<Utf8PathBuf>,
    /// Files, existing or not, that define the test environment.
    pub defining: BTreeSet<Utf8PathBuf>,
    /// Patterns as in `.gitignore`, from the first package's root.
    pub ignored: Vec<String>,
    pub outputs: Vec<Utf8PathBuf>,
}

#[derive(Debug)]
pub(super) struct Filter {
    /// Each directory of the scope, with git's rules if they hold there.
    trees: Vec<(Utf8PathBuf, Option<IncrementalIgnore>)>,
    litter: Gitignore,
    /// The `ignore` patterns: from the first package's root inside it, and from `/` elsewhere.
    chosen: [Gitignore; 2],
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            trees: Vec::new(),
            litter: Gitignore::empty(),
            chosen: [Gitignore::empty(), Gitignore::empty()],
        }
    }
}

impl Filter {
    /// Reads each `.gitignore` once, when it first matters.
    pub fn new(scope: &Scope) -> Result<Self> {
        let packages = scope.packages.iter().map(|it| (it.clone(), git_rules(it)));
        let watched = scope.watched.iter().map(|it| (it.clone(), None));
        let top = Utf8Path::new("/");
        let root = scope.packages.first().map_or(top, |it| it.as_path());
        let chosen = |root| rules(root, scope.ignored.iter().map(String::as_str));
        Ok(Self {
            trees: packages.chain(watched).collect(),
            litter: rules(top, LITTER.split_whitespace().chain(REPOSITORIES))?,
            chosen: [chosen(root)?, chosen(top)?],
        })
    }

    pub fn admits(&mut self, path: &Utf8Path, is_dir: bool) -> bool {
        let [chosen, _] = &self.chosen;
        self.trees.iter_mut().any(|(root, git)| {
            path.strip_prefix(&root).is_ok_and(|inside| {
                inside == ""
                    || !(ignores(&self.litter, inside, is_dir)
                        || (root.starts_with(chosen.path()) && ignores(chosen, path, is_dir))
                        || git
                            .as_mut()
                            .is_some_and(|git| git.matched(inside, is_dir).is_ignore()))
            })
        })
    }

    /// Whether a file is no input even if tests read it.
    pub fn rules_out(&self, path: &Utf8Path, is_dir: bool) -> bool {
        let chosen = self.chosen.iter().find(|it| path.starts_with(it.path()));
        path.iter().any(|name| REPOSITORIES.contains(&name))
            || chosen.is_some_and(|it| ignores(it, path, is_dir))
    }

    pub fn is_litter(&self, name: &str) -> bool {
        ignores(&self.litter, name.into(), false)
    }
}

fn rules<'a>(root: &Utf8Path, patterns: impl Iterator<Item = &'a str>) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(root);
    for pattern in patterns {
        builder
            .add_line(None, pattern)
            .with_context(|| format!("cannot ignore `{pattern}`"))?;
    }
    Ok(builder.build()?)
}

fn ignores(rules: &Gitignore, path: &Utf8Path, is_dir: bool) -> bool {
    rules.matched_path_or_any_parents(path, is_dir).is_ignore()
}

/// The rules of the repository around `root`, unless they leave out the package itself.
fn git_rules(root: &Utf8Path) -> Option<IncrementalIgnore> {
    let rules = |in_repository: bool| {
        let mut builder = WalkBuilder::new(root);
        builder
            .hidden(false)
            .ignore(false)
            .parents(in_repository)
            .require_git(in_repository);
        builder
            .git_global(in_repository)
            .current_dir(root)
            .build_matchers()
            .pop()
    };
    let mut outer = rules(root.ancestors().any(|dir| dir.join(".git").exists()))?;
    if outer.matched("test/runtests.jl", false).is_ignore() {
        return rules(false);
    }
    Some(outer)
}
