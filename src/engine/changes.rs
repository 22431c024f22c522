//! Tells saves from what tests write, so that no save is lost and no suite reruns itself for ever.
//!
//! A save of something that the run depends on cuts it short, and the tests' own output is let be.
//! Where either could have made a change, it waits for the run's end, and then costs a rerun and
//! earns its path a strike. A path with enough strikes in a row is the tests' output, until it
//! changes between runs or a whole run leaves it alone.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::Change;
use super::usage::{Author, Usage, is_julia};

const STRIKES_OF_OUTPUT: u32 = 3;
/// Code is never taken for output. Tests that rewrite it this often get no verdict but a failure.
const STRIKES_OF_RUNAWAY: u32 = 20;
/// Before the deciding strike, the loop holds still for this long and for a run's length, so that a
/// person who saves in every run saves in the pause too.
const PAUSE_FOR_OUTPUT: Duration = Duration::from_millis(300);
const PAUSE_FOR_RUNAWAY: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub(super) struct Changes {
    pub usage: Usage,
    root: Utf8PathBuf,
    /// Changed, and named by no `test_run_start` yet.
    unannounced: BTreeSet<Utf8PathBuf>,
    /// Files that workers evaluate, and that the run had not written by then.
    code: HashSet<Utf8PathBuf>,
    read_in_run: HashSet<Utf8PathBuf>,
    touched_in_run: HashMap<Utf8PathBuf, Touch>,
    touched_last_run: HashSet<Suspect>,
    strikes: HashMap<Suspect, u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Suspect {
    Path(Utf8PathBuf),
    /// Files with this extension that come and go: their names may differ in each run.
    Passing {
        extension: Option<String>,
        never_output: bool,
    },
}

#[derive(Debug, Default)]
struct Touch {
    before: Option<blake3::Hash>,
    after: Option<blake3::Hash>,
    /// A worker evaluated other bytes than the file now holds.
    outdated: bool,
    cut_run_short: bool,
    /// It is source, or the tests depend on it and did not write it.
    never_output: bool,
}

/// What the changes during a run mean for its verdict.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Aftermath {
    Stands,
    Rerun { pause: Duration },
    Runaway(Utf8PathBuf),
}

impl Touch {
    fn differs(&self) -> bool {
        self.before != self.after || (self.outdated && self.after.is_some())
    }

    fn is_passing(&self) -> bool {
        self.before.is_none() || self.after.is_none()
    }

    fn suspects(&self, path: &Utf8Path) -> impl Iterator<Item = Suspect> + use<> {
        let kind = self.is_passing().then(|| Suspect::Passing {
            extension: path.extension().map(str::to_owned),
            never_output: self.never_output,
        });
        kind.into_iter().chain([Suspect::Path(path.to_owned())])
    }
}

impl Changes {
    pub fn new(root: Utf8PathBuf) -> Self {
        Self {
            root,
            ..Self::default()
        }
    }

    /// A change that no test can have made.
    pub fn saved(&mut self, change: &Change) {
        for never_output in [false, true] {
            let touch = Touch {
                never_output,
                ..self.touch_of(change)
            };
            for suspect in touch.suspects(&change.path) {
                self.strikes.remove(&suspect);
            }
        }
        self.announce(&change.path);
    }

    pub fn announce(&mut self, path: &Utf8Path) {
        self.unannounced.insert(path.to_owned());
    }

    /// A change while tests run. True if the run should end now.
    pub fn touched(&mut self, change: &Change) -> bool {
        let path = &change.path;
        let was_read = self.read_in_run.contains(path);
        let first = self.touch_of(change);
        let touch = self.touched_in_run.entry(path.clone()).or_insert(first);
        touch.after = change.after;
        touch.outdated |= was_read;
        self.weigh(path)
    }

    /// A worker evaluated bytes that the file no longer holds. True if the run should end now.
    pub fn misread(&mut self, path: &Utf8Path) -> bool {
        // Only equality and presence count, so any hash stands for "as it was".
        let unchanged = Some(blake3::hash(b""));
        let touch = self.touched_in_run.entry(path.to_owned());
        let touch = touch.or_insert_with(|| Touch {
            before: unchanged,
            after: unchanged,
            ..Touch::default()
        });
        touch.outdated = true;
        self.read_in_run.insert(path.to_owned());
        self.code.remove(path);
        self.weigh(path)
    }

    pub fn read(&mut self, path: Utf8PathBuf) {
        if self.touched_in_run.contains_key(&path) {
            self.code.remove(&path);
        } else {
            self.code.insert(path.clone());
        }
        self.read_in_run.insert(path);
    }

    /// Whether the last run did something like this too.
    pub fn is_habit(&self, change: &Change) -> bool {
        let mut suspects = self.touch_of(change).suspects(&change.path);
        suspects.any(|suspect| self.touched_last_run.contains(&suspect))
    }

    /// Whether tests are thought to write files, whose events may still be on their way.
    pub fn has_suspects(&self) -> bool {
        !self.touched_in_run.is_empty()
            || self.usage.has_writes()
            || self.strikes.keys().any(|suspect| match suspect {
                Suspect::Path(path) => {
                    !self.is_source(path) || self.strikes[suspect] >= STRIKES_OF_OUTPUT
                }
                Suspect::Passing { .. } => true,
            })
    }

    /// Whether the run under way has put off a change that is not known to be the tests' own.
    pub fn is_pending(&self) -> bool {
        let mut touches = self.touched_in_run.iter();
        touches.any(|(path, touch)| {
            self.matters(path, touch)
                && (touch.never_output || self.strikes_of(path, touch) < STRIKES_OF_OUTPUT)
        })
    }

    pub fn take_unannounced(&mut self) -> BTreeSet<Utf8PathBuf> {
        mem::take(&mut self.unannounced)
    }

    /// Ends the run's bookkeeping. A run that is not `whole` says little about what tests write.
    pub fn close_run(&mut self, whole: bool, length: Duration) -> Aftermath {
        let mut touched = mem::take(&mut self.touched_in_run);
        for (path, touch) in &mut touched {
            touch.never_output = self.is_never_output(path, touch.is_passing());
        }
        if whole {
            self.touched_last_run = suspects_of(touched.iter());
        }
        touched.retain(|path, touch| self.matters(path, touch));
        self.read_in_run.clear();
        self.usage.close_run(whole);

        let struck = suspects_of(touched.iter().filter(|(_, it)| whole || it.cut_run_short));
        if whole {
            self.strikes.retain(|suspect, _| struck.contains(suspect));
        }
        for suspect in struck {
            *self.strikes.entry(suspect).or_default() += 1;
        }

        let mut aftermath = Aftermath::Stands;
        let mut pause = Duration::ZERO;
        for (path, touch) in &touched {
            let strikes = self.strikes_of(path, touch);
            let lost_to_run = touch.outdated && touch.before != touch.after;
            let is_code = touch.never_output || self.code.contains(path) || lost_to_run;
            if !is_code && strikes >= STRIKES_OF_OUTPUT {
                // Output must not pile up strikes, for a save of it to pass for a runaway.
                for suspect in touch.suspects(path) {
                    self.strikes
                        .entry(suspect)
                        .and_modify(|it| *it = STRIKES_OF_OUTPUT.min(*it));
                }
                continue;
            }
            self.announce(path);
            if whole && strikes > STRIKES_OF_RUNAWAY {
                self.strikes.clear();
                return Aftermath::Runaway(path.clone());
            } else if strikes == STRIKES_OF_RUNAWAY {
                pause = PAUSE_FOR_RUNAWAY;
            } else if !is_code && strikes + 1 == STRIKES_OF_OUTPUT {
                pause = pause.max(PAUSE_FOR_OUTPUT + length);
            }
            aftermath = Aftermath::Rerun { pause };
        }
        aftermath
    }

    fn weigh(&mut self, path: &Utf8Path) -> bool {
        let touch = &self.touched_in_run[path];
        let strikes = self.strikes_of(path, touch);
        let author = self.usage.author(path);
        let patience = if self.is_source(path) || (author == Author::User && self.is_read(path)) {
            STRIKES_OF_RUNAWAY
        } else if author != Author::Either || touch.before.is_none() {
            0
        } else {
            match (self.code.contains(path), touch.outdated) {
                (true, true) => STRIKES_OF_RUNAWAY,
                (false, true) => STRIKES_OF_OUTPUT,
                // Not read yet: the tests may be generating it.
                (true, false) => 1,
                (false, false) => 0,
            }
        };
        let urgent = strikes < patience;
        if let Some(touch) = self.touched_in_run.get_mut(path) {
            touch.cut_run_short |= urgent;
        }
        urgent
    }

    /// Whether a run that began now could end otherwise.
    fn matters(&self, path: &Utf8Path, touch: &Touch) -> bool {
        // Even a file that they were not seen to read: a server may have read it for them.
        touch.differs() && (self.usage.author(path) != Author::Tests || self.is_source(path))
    }

    fn is_read(&self, path: &Utf8Path) -> bool {
        self.usage.was_read(path) || self.read_in_run.contains(path) || self.code.contains(path)
    }

    fn is_never_output(&self, path: &Utf8Path, is_passing: bool) -> bool {
        let bears = is_passing || is_julia(path) || self.is_read(path);
        self.is_source(path) || (bears && self.usage.author(path) == Author::User)
    }

    fn touch_of(&self, change: &Change) -> Touch {
        Touch {
            before: change.before,
            after: change.after,
            never_output: self.is_never_output(&change.path, change.is_passing()),
            ..Touch::default()
        }
    }

    fn strikes_of(&self, path: &Utf8Path, touch: &Touch) -> u32 {
        let strikes = touch
            .suspects(path)
            .filter_map(|it| self.strikes.get(&it).copied());
        strikes.max().unwrap_or(0)
    }

    /// Under `src/` or `ext/`, or code outside the package, as in a dependency tracked by path.
    fn is_source(&self, path: &Utf8Path) -> bool {
        match path.strip_prefix(&self.root) {
            Ok(inside) => inside.starts_with("src") || inside.starts_with("ext"),
            Err(_) => self.code.contains(path),
        }
    }
}

fn suspects_of<'a>(
    touches: impl Iterator<Item = (&'a Utf8PathBuf, &'a Touch)>,
) -> HashSet<Suspect> {
    touches
        .flat_map(|(path, touch)| touch.suspects(path))
        .collect()
}
