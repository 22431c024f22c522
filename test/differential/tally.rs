//! The figures of a differential run.

use std::collections::BTreeMap;
use std::fmt;

use revloop::event::{CriticalKind, FailureKind};

use crate::mutate::Mutation;
use crate::oracle::Outcome;
use crate::outline::pattern;
use crate::support::log::Log;
use crate::support::table;

#[derive(Debug, PartialEq)]
pub enum Warmth {
    Warm,
    Restarted(String),
    /// One of the two runs did not load, or lost its worker: there was nothing to keep warm.
    Broken,
}

#[derive(Debug, Default)]
pub struct Tally {
    pub mismatches: usize,
    /// Edits after which fresh runs disagreed with each other, and not all of them with revloop.
    pub unsteady: usize,
    subjects: BTreeMap<String, Row>,
    kinds: BTreeMap<String, Row>,
    /// Edits to a method that did not run while loading.
    bodies: Row,
    /// For each reason: all restarts, and those among `bodies`.
    reasons: BTreeMap<String, [usize; 2]>,
}

#[derive(Debug, Default)]
struct Row {
    edits: usize,
    failing: usize,
    exact: usize,
    warm: usize,
}

impl Warmth {
    pub fn between(before: &Log, after: &Log) -> Self {
        let shares_a_worker = (after.results()).any(|new| {
            let mut earlier = before.results();
            earlier.any(|old| old.worker == new.worker)
        });
        match after.restart() {
            _ if is_broken(before) || is_broken(after) => Self::Broken,
            Some(reason) => Self::Restarted(reason.into()),
            None if shares_a_worker => Self::Warm,
            None => Self::Restarted("the worker was retired between the runs".into()),
        }
    }
}

fn is_broken(verdict: &Log) -> bool {
    let mut failures = verdict.results().flat_map(|result| &result.failures);
    failures.any(|it| !matches!(it.kind, FailureKind::Fail | FailureKind::Error))
        || verdict.error(CriticalKind::ParseError).is_some()
}

impl fmt::Display for Warmth {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Warm => write!(out, "warm"),
            Self::Restarted(reason) => write!(out, "restarted: {reason}"),
            Self::Broken => write!(out, "broken before or after"),
        }
    }
}

impl Tally {
    pub fn edits(&self) -> usize {
        self.kinds.values().map(|row| row.edits).sum()
    }

    pub fn add(&mut self, subject: &str, edit: &Mutation, outcome: &Outcome, warmth: Warmth) {
        let should_stay_warm = edit.is_to_method_body
            && match &warmth {
                Warmth::Warm => true,
                Warmth::Restarted(reason) => !reason.contains("ran while loading"),
                Warmth::Broken => false,
            };
        let rows = [
            Some(self.subjects.entry(subject.into()).or_default()),
            Some(self.kinds.entry(edit.kind.into()).or_default()),
            should_stay_warm.then_some(&mut self.bodies),
        ];
        for row in rows.into_iter().flatten() {
            row.edits += 1;
            row.failing += usize::from(!outcome.passes);
            row.exact += usize::from(outcome.is_whole);
            row.warm += usize::from(warmth == Warmth::Warm);
        }
        if let Warmth::Restarted(reason) = warmth {
            let [all, bodies] = self.reasons.entry(without_names(&reason)).or_default();
            *all += 1;
            *bodies += usize::from(should_stay_warm);
        }
    }

    pub fn print(&self) {
        let Row { edits, warm, .. } = self.bodies;
        println!(
            "{} edits, {} mismatches; Julia disagreed with itself on {}.\n\
             {warm} of {edits} edits to a method body that did not run while loading stayed warm \
             ({:.1}%).\n",
            self.edits(),
            self.mismatches,
            self.unsteady,
            100.0 * warm as f64 / edits.max(1) as f64
        );
        for (title, rows) in [("Subject", &self.subjects), ("Edit", &self.kinds)] {
            table::head(&[title, "Edits", "Suite fails", "Counts exact", "Warm"]);
            for (name, row) in rows {
                table::row(&[name, &row.edits, &row.failing, &row.exact, &row.warm]);
            }
            println!();
        }
        table::head(&["Reason for a restart", "Edits", "Of those method bodies"]);
        for (reason, [all, bodies]) in &self.reasons {
            table::row(&[reason, all, bodies]);
        }
    }
}

fn without_names(reason: &str) -> String {
    let place = pattern!(r" \(\S+:\d+\)");
    let name = pattern!(r"\b(function|struct|constant|global|macro|module|method of) [\w.!@]+");
    let reason = place.replace_all(reason, "");
    name.replace(&reason, "$1 …").into_owned()
}
