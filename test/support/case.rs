//! A package, a series of edits, and the verdict after each. `docs/testing.md` gives the format.

use std::collections::BTreeMap;
use std::fs::{self, File};

use camino::Utf8Path;
use revloop::event::RunStatus;
use serde::{Deserialize, Serialize};

use super::installation::JULIA;
use super::site::Site;

/// Texts by path, relative to a package's root.
pub type Files = BTreeMap<String, String>;

#[derive(Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Cases {
    pub case: Vec<Case>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub name: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub warm: bool,
    /// The oldest Julia on which `warm` holds.
    pub since: Option<String>,
    pub src: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub setup: String,
    pub test: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deps: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub extras: Vec<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub project: String,
    pub start: Option<RunStatus>,
    #[serde(skip_serializing_if = "Files::is_empty")]
    pub files: Files,
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    pub file: Option<String>,
    pub old: Option<String>,
    pub new: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remove: Vec<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep_mtime: bool,
    pub expect: RunStatus,
    pub passed: Option<u64>,
    /// Of the first failure.
    pub line: Option<u32>,
    #[serde(default, skip_serializing_if = "Files::is_empty")]
    pub write: Files,
}

pub const SOURCE: &str = "src/Demo.jl";
pub const SCRIPT: &str = "test/runtests.jl";

impl Case {
    /// The package before any edit.
    pub fn package(&self) -> Files {
        let lines = |names: &[String]| -> String {
            names.iter().map(|name| JULIA.dependency(name)).collect()
        };
        let extras = [&["Test".to_owned()], &self.extras[..]].concat();
        let project = format!(
            "name = \"Demo\"\nuuid = \"d3a0d3a0-1111-4222-8333-444455556666\"\n\
             version = \"0.1.0\"\n[deps]\n{}{}[extras]\n{}[targets]\ntest = {extras:?}\n",
            lines(&self.deps),
            self.project,
            lines(&extras),
        );
        let script = format!(
            "using Demo, Test\n{}\n@testset \"Demo\" begin\n{}\nend\n",
            self.setup, self.test
        );
        let mut files = Files::from([
            ("Project.toml".into(), project),
            (SOURCE.into(), format!("module Demo\n{}\nend\n", self.src)),
            (SCRIPT.into(), script),
        ]);
        files.extend(self.files.clone());
        files
    }

    /// The verdict before any edit, as that of an edit that changes nothing.
    pub fn opening(&self) -> Edit {
        Edit::expecting(self.start.unwrap_or(RunStatus::Success))
    }

    pub fn must_stay_warm(&self) -> bool {
        self.warm && self.since.as_ref().is_none_or(|it| JULIA.is_at_least(it))
    }
}

impl Edit {
    pub fn expecting(expect: RunStatus) -> Self {
        Self {
            file: None,
            old: None,
            new: None,
            remove: Vec::new(),
            keep_mtime: false,
            expect,
            passed: None,
            line: None,
            write: Files::new(),
        }
    }

    /// Whether a loop that listens for events could see half of the edit.
    pub fn takes_several_steps(&self, before: &Files) -> bool {
        let needs_folder = |name: &String| {
            let folder = Utf8Path::new(name).parent().unwrap();
            !before
                .keys()
                .any(|it| Utf8Path::new(it).starts_with(folder))
        };
        let saves = self.write.len() + self.remove.len() + usize::from(self.old.is_some());
        saves > 1 || self.write.keys().any(needs_folder)
    }

    /// Each file is saved in one step, however busy the machine is.
    pub fn apply(&self, site: &Site) {
        let save = |path: &Utf8Path, text: &str| {
            let draft = site.dir.join("draft");
            fs::write(&draft, text).unwrap();
            if self.keep_mtime {
                let time = path.metadata().unwrap().modified().unwrap();
                File::open(&draft).unwrap().set_modified(time).unwrap();
            }
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::rename(draft, path).unwrap();
        };
        for (name, text) in &self.write {
            save(&site.package.join(name), text);
        }
        for name in &self.remove {
            fs::remove_file(site.package.join(name)).unwrap();
        }
        let Some(old) = &self.old else { return };
        let path = site.package.join(self.file.as_deref().unwrap_or(SOURCE));
        let new = self.new.as_deref().expect("`old` needs a `new`");
        save(&path, &replaced_once(&path, old, new));
    }
}

pub fn write_files(root: &Utf8Path, files: &Files) {
    for (name, text) in files {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

/// Saves the files that differ between two states of a package.
pub fn save_changes(root: &Utf8Path, before: &Files, after: &Files) {
    let mut changed = after.clone();
    changed.retain(|path, text| before.get(path) != Some(text));
    write_files(root, &changed);
    for gone in before.keys().filter(|path| !after.contains_key(*path)) {
        fs::remove_file(root.join(gone)).unwrap();
    }
}

pub fn replace_once(path: &Utf8Path, old: &str, new: &str) {
    fs::write(path, replaced_once(path, old, new)).unwrap();
}

fn replaced_once(path: &Utf8Path, old: &str, new: &str) -> String {
    let text = fs::read_to_string(path).unwrap();
    let times = text.matches(old).count();
    assert_eq!(times, 1, "{path} holds {old:?} {times} times, not once");
    text.replace(old, new)
}
