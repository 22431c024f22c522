//! A process's environment variables. Any of them could decide a test, so all count, but for those
//! that only tell one shell, terminal, editor or agent from the next.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

/// A final `*` stands for any ending. `docs/agents.md` lists these for users.
const MARKERS: &str = "\
    _ OLDPWD PWD SHELL SHLVL PS1 LS_COLORS STARSHIP_* ATUIN_* \
    TERM TERM_* TERMCAP TERMINFO COLORTERM COLORFGBG WINDOWID GPG_TTY TMUX* STY WINDOW ZELLIJ* \
    ALACRITTY_* GHOSTTY_* GNOME_TERMINAL_* ITERM_* KITTY_* KONSOLE_* VTE_VERSION WEZTERM_* WT_* \
    SSH_CLIENT SSH_CONNECTION SSH_TTY WSL_INTEROP XDG_SESSION_* \
    INSIDE_EMACS MYVIM* NVIM* VIM* VSCODE_* GIT_ASKPASS GIT_EDITOR GIT_PAGER PAGER \
    AI_AGENT CLAUDE* CODEX_* CURSOR_* GEMINI_CLI* COREPACK_ENABLE_AUTO_PIN \
    NoDefaultCurrentDirectoryInExePath REVLOOP_*";

/// Values are hashed, since they can be secrets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variables(BTreeMap<String, String>);

impl FromIterator<(OsString, OsString)> for Variables {
    fn from_iter<I: IntoIterator<Item = (OsString, OsString)>>(variables: I) -> Self {
        let hashed = variables.into_iter().map(|(name, value)| {
            let value = if name == "PATH" {
                without_repeats(&value)
            } else {
                value
            };
            let hash = blake3::hash(value.as_encoded_bytes()).to_hex();
            (name.to_string_lossy().into_owned(), hash[..16].to_owned())
        });
        Self(hashed.collect())
    }
}

impl Variables {
    /// The names whose values differ and count, for the package at `root`.
    pub fn differences(&self, other: &Self, ignored: &[String], root: &Utf8Path) -> Vec<String> {
        let (markers, mut counting): (BTreeSet<_>, BTreeSet<_>) = differing(&self.0, &other.0)
            .filter(|name| !ignored.iter().any(|pattern| matches(pattern, name)))
            .partition(|name| MARKERS.split(' ').any(|pattern| matches(pattern, name)));
        if counting.is_empty() && !markers.is_empty() {
            counting.extend(first_read(&markers, root));
        }
        counting.into_iter().map(str::to_owned).collect()
    }
}

pub(super) fn differing<'a>(
    ours: &'a BTreeMap<String, String>,
    theirs: &'a BTreeMap<String, String>,
) -> impl Iterator<Item = &'a str> {
    let keys = ours.keys().chain(theirs.keys());
    keys.filter(|key| ours.get(*key) != theirs.get(*key))
        .map(String::as_str)
}

fn matches(pattern: &str, name: &str) -> bool {
    (pattern.strip_suffix('*')).map_or(pattern == name, |start| name.starts_with(start))
}

/// Each nested shell may add the same directories again, which changes no search.
fn without_repeats(path: &OsStr) -> OsString {
    let mut seen = HashSet::new();
    let dirs = std::env::split_paths(path).filter(|dir| seen.insert(dir.clone()));
    std::env::join_paths(dirs).unwrap_or_else(|_| path.to_owned())
}

/// Even a marker counts for a package that reads it, as in `get(ENV, "TERM", "")`.
fn first_read<'a>(names: &BTreeSet<&'a str>, root: &Utf8Path) -> Option<&'a str> {
    ignore::WalkBuilder::new(root.join("test"))
        .add(root.join("src"))
        .add(root.join("ext"))
        .require_git(false)
        .git_global(false)
        .build()
        .flatten()
        .filter(|entry| entry.path().extension() == Some("jl".as_ref()))
        .filter_map(|entry| fs::read(entry.path()).ok())
        .find_map(|bytes| named_in(&String::from_utf8_lossy(&bytes), names))
}

fn named_in<'a>(source: &str, names: &BTreeSet<&'a str>) -> Option<&'a str> {
    let reads = |text: &&str| text.contains("ENV") || text.contains("get_bool_env");
    Some(source)
        .filter(reads)?
        .lines()
        .filter(reads)
        .flat_map(|line| line.split('"'))
        .find_map(|word| names.get(word).copied())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_variable_counts_but_for_unread_markers_and_ignored_ones() {
        let dir = tempfile::tempdir().unwrap();
        let root = Utf8Path::from_path(dir.path()).unwrap();
        fs::create_dir(root.join("test")).unwrap();
        fs::write(root.join("test/a.jl"), r#"get(ENV, "TERM", "")"#).unwrap();
        let of = |pairs: &[(&str, &str)]| -> Variables {
            let pairs = pairs.iter();
            pairs.map(|(k, v)| (k.into(), v.into())).collect()
        };
        let ours = of(&[("PATH", "/a:/b"), ("TZ", "UTC")]);
        let counts = |name, value| {
            let theirs = of(&[("PATH", "/a:/b"), ("TZ", "UTC"), (name, value)]);
            ours.differences(&theirs, &["JOB_*".to_owned()], root) == [name]
        };
        assert!(counts("TZ", "Asia/Tokyo") && counts("READ_BY_A_LIBRARY", ""));
        assert!(counts("PATH", "/b:/a") && !counts("PATH", "/a:/a:/b"));
        assert!(counts("TERM", "dumb") && !counts("TMUX_PANE", "%1"));
        assert!(counts("JOB", "1") && !counts("JOB_ID", "1"));
    }

    #[test]
    fn the_manual_lists_the_markers() {
        let manual: HashSet<_> = include_str!("../../docs/agents.md").split('`').collect();
        let listed = |marker| (manual.iter()).any(|code| code.split(' ').any(|it| it == marker));
        assert_eq!(MARKERS.split(' ').find(|&marker| !listed(marker)), None);
    }
}
