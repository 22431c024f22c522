//! Makes a mismatch smaller for as long as it stays one, and writes it as a case.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::mutate::is_editable;
use crate::oracle::Oracle;
use crate::outline::Outline;
use crate::series::{Mismatch, start_loop};
use crate::support::case::{Case, Edit, Files, save_changes};
use crate::support::site::Site;

struct Shrinker<'a> {
    smallest: Mismatch,
    oracle: &'a mut Oracle,
    site: Site,
    deadline: Instant,
}

/// A statement that is the same in every state: its file and its text.
type Fixed = (String, String);

/// The case, and how revloop gets it wrong.
pub fn to_case(
    name: String,
    mismatch: Mismatch,
    oracle: &mut Oracle,
    budget: Duration,
) -> Result<(Case, String)> {
    let mut shrinker = Shrinker {
        smallest: mismatch,
        oracle,
        site: Site::new(),
        deadline: Instant::now() + budget,
    };
    shrinker.drop_states()?;
    for (folder, depth) in [("test/", 1), ("test/", 0), ("src/", 0), ("test/", 2)] {
        shrinker.drop_statements(folder, depth)?;
    }
    let Mismatch { states, difference } = shrinker.smallest;
    let mut edits = Vec::new();
    for pair in states.windows(2) {
        let outcome = oracle.judge(&pair[1])?;
        let mut edit = Edit::expecting(outcome.status());
        edit.passed = outcome.is_whole.then_some(outcome.counts.passed);
        edits.push(describe(edit, &pair[0], &pair[1]));
    }
    let case = Case {
        name,
        start: Some(oracle.judge(&states[0])?.status()),
        files: states[0].clone(),
        edits,
        ..Case::default()
    };
    Ok((case, difference))
}

impl Shrinker<'_> {
    /// Keeps `states` if they show a mismatch too.
    fn attempt(&mut self, states: Vec<Files>) -> Result<bool> {
        if Instant::now() > self.deadline {
            return Ok(false);
        }
        let mut driver = start_loop(&self.site, &states[0], self.oracle);
        let mut verdict = driver.next_verdict()?;
        for pair in states.windows(2) {
            save_changes(&self.site.package, &pair[0], &pair[1]);
            verdict = driver.check()?;
        }
        let outcome = self.oracle.judge(&states[states.len() - 1])?;
        let Some(difference) = outcome.difference(verdict.end()) else {
            return Ok(false);
        };
        self.smallest = Mismatch { states, difference };
        Ok(true)
    }

    /// Most mismatches need only the last edit or two.
    fn drop_states(&mut self) -> Result<()> {
        let all = self.smallest.states.clone();
        for kept in [1, 2, 3, 5, 9] {
            if kept < all.len() && self.attempt(all[all.len() - kept..].to_vec())? {
                break;
            }
        }
        for index in (1..self.smallest.states.len() - 1).rev() {
            let mut states = self.smallest.states.clone();
            states.remove(index);
            self.attempt(states)?;
        }
        Ok(())
    }

    /// Tries all at once, then halves, and so on. The later half goes first, as code uses what
    /// comes before it.
    fn drop_statements(&mut self, folder: &str, depth: usize) -> Result<()> {
        let fixed = fixed_statements(&self.smallest.states, folder, depth);
        let mut groups = vec![&fixed[..]];
        while let Some(group) = groups.pop() {
            let mut states = self.smallest.states.clone();
            for files in &mut states {
                for (path, statement) in group {
                    let text = files.get_mut(path).unwrap();
                    *text = text.replacen(statement, "", 1);
                }
            }
            if !group.is_empty() && !self.attempt(states)? && group.len() > 1 {
                let (earlier, later) = group.split_at(group.len() / 2);
                groups.extend([earlier, later]);
            }
        }
        Ok(())
    }
}

fn fixed_statements(states: &[Files], folder: &str, depth: usize) -> Vec<Fixed> {
    let mut fixed = Vec::new();
    for (path, text) in &states[0] {
        if !path.starts_with(folder) || !is_editable(path, text) {
            continue;
        }
        for statement in Outline::of(text).statements {
            let own = &text[statement.lines];
            let is_there_once = |files: &Files| files[path].matches(own).count() == 1;
            if statement.around.len() == depth && states.iter().all(is_there_once) {
                fixed.push((path.clone(), own.to_owned()));
            }
        }
    }
    fixed
}

/// As a replacement of a few lines where that is unambiguous, and else as whole files.
fn describe(mut edit: Edit, before: &Files, after: &Files) -> Edit {
    edit.write = after.clone();
    edit.write.retain(|path, text| before[path] != *text);
    let Some((path, text)) = edit.write.pop_first() else {
        return edit;
    };
    let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
    let (old, new) = (lines(&before[&path]), lines(&text));
    let same = |pair: &(&&str, &&str)| pair.0 == pair.1;
    let start = old.iter().zip(&new).take_while(same).count();
    // One line of context, so that an insertion has something to replace.
    let (old, new) = (&old[start.max(1) - 1..], &new[start.max(1) - 1..]);
    let ends = old.iter().skip(1).rev().zip(new.iter().skip(1).rev());
    let tail = ends.take_while(same).count();
    let [old, new] = [old, new].map(|lines| lines[..lines.len() - tail].concat());
    if before[&path].matches(&old).count() == 1 {
        (edit.file, edit.old, edit.new) = (Some(path), Some(old), Some(new));
    } else {
        edit.write.insert(path, text);
    }
    edit
}
