//! One loop, kept running through a series of edits to one package.

use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;

use crate::mutate::{Mutation, mutate};
use crate::oracle::{MEMORY_LIMIT, Oracle};
use crate::support::case::{Files, save_changes};
use crate::support::site::Site;
use crate::support::watching::Watching;
use crate::tally::{Tally, Warmth};

#[derive(Debug)]
pub struct Series {
    pub subject: String,
    pub files: Files,
    pub length: usize,
    pub rng: Rng,
}

#[derive(Debug)]
pub struct Mismatch {
    /// What the loop saw, from its start to the wrong verdict.
    pub states: Vec<Files>,
    pub difference: String,
}

impl Series {
    /// Ends at the first mismatch, or after `most` edits.
    pub fn play(
        mut self,
        most: usize,
        oracle: &mut Oracle,
        tally: &mut Tally,
    ) -> Result<Option<Mismatch>> {
        oracle.time_limit = Duration::from_secs(600);
        let mut outcome = oracle.judge(&self.files)?;
        ensure!(outcome.passes, "the suite fails before any edit");
        oracle.time_limit = (4 * outcome.duration).max(Duration::from_secs(15));

        let site = Site::new();
        let mut watching = start_loop(&site, &self.files, oracle);
        let mut verdict = watching.next_verdict()?;
        let mut difference = outcome.difference(verdict.end());
        let mut states = vec![self.files.clone()];
        let mut undos = Vec::new();
        while difference.is_none() && states.len() <= self.length.min(most) {
            let edit = self.next_edit(outcome.passes, &mut undos);
            save_changes(&site.package, &self.files, &edit.files);
            self.files = edit.files.clone();
            states.push(edit.files.clone());
            let before = std::mem::replace(&mut verdict, watching.check()?);
            outcome = oracle.judge(&self.files)?;
            if outcome.difference(verdict.end()).is_some() {
                outcome = oracle.second_opinion(&self.files)?;
                difference = outcome.difference(verdict.end());
                tally.unsteady += usize::from(difference.is_none());
            }
            let warmth = Warmth::between(&before, &verdict);
            let (status, passed) = (verdict.end().status, verdict.end().counts.passed);
            eprintln!(
                "  {:16} {:26} {status:?}, {passed} passed, {warmth}",
                edit.kind, edit.place
            );
            tally.add(&self.subject, &edit, &outcome, warmth);
        }
        tally.mismatches += usize::from(difference.is_some());
        Ok(difference.map(|difference| Mismatch { states, difference }))
    }

    /// A suite that fails shows less, so it is soon mended.
    fn next_edit(&mut self, passes: bool, undos: &mut Vec<Mutation>) -> Mutation {
        let chance = if passes { 0.2 } else { 0.85 };
        let wants_undo = self.rng.f32() < chance;
        undos.pop_if(|_| wants_undo).unwrap_or_else(|| {
            let edit = mutate(&self.files, &mut self.rng);
            undos.push(Mutation {
                kind: "undo",
                files: self.files.clone(),
                ..edit.clone()
            });
            edit
        })
    }
}

pub fn start_loop<'a>(site: &'a Site, files: &Files, oracle: &Oracle) -> Watching<'a> {
    site.lay_out(files);
    let time = format!("--test-timeout={}", 2 * oracle.time_limit.as_secs());
    Watching::waiting(site, &[&time, &format!("--memory-limit={MEMORY_LIMIT}")])
}
