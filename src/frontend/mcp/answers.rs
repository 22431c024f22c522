//! The tools' results. Each fits in a prompt however large the suite, and says what it left out.

use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::{Selection, Verdict};
use crate::event::{Counts, FileCoverage, RunId, RunStatus, Unit, UnitResult, UnitStatus};
use crate::frontend::tally::Tally;
use crate::report::{brief, clip, describe};

const MAX_FAILED_UNITS: usize = 20;
const MAX_FAILURES: usize = 10;
const PAGE: usize = 100;
const MAX_FILES: usize = 40;
const MAX_GAPS: usize = 40;
/// Characters of a one-line message, of one failure, and of a unit's output.
const MAX_LINE: usize = 300;
const MAX_FAILURE: usize = 2000;
const MAX_OUTPUT: usize = 8000;

#[derive(Serialize, JsonSchema)]
pub struct Summary {
    status: Standing,
    /// The verdict in words, failures first.
    pub report: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<RunId>,
    /// What narrowed the run; absent when the whole suite ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    filter: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<Counts>,
    /// Pass an id to `unit` for more.
    failed_units: Vec<FailedUnit>,
    failed_units_left_out: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Standing {
    Success,
    Failed,
    Cancelled,
    NoTests,
    /// There is no verdict yet.
    Running,
}

#[derive(Serialize, JsonSchema)]
struct FailedUnit {
    id: String,
    first_failure: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Units {
    total: usize,
    units: Vec<Unit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub struct UnitDetail {
    run: RunId,
    unit: Unit,
    /// One for each profile.
    results: Vec<ResultDetail>,
}

#[derive(Serialize, JsonSchema)]
struct ResultDetail {
    profile: String,
    status: UnitStatus,
    counts: Counts,
    seconds: f64,
    /// The first ones; `counts` has the number.
    failures: Vec<FailureDetail>,
    /// Kept for a unit that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct FailureDetail {
    file: String,
    line: u32,
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Coverage {
    run: RunId,
    /// What narrowed the run, and so its coverage; absent when the whole suite ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    filter: Option<String>,
    files: Vec<CoveredFile>,
    files_left_out: usize,
}

#[derive(Serialize, JsonSchema)]
struct CoveredFile {
    file: String,
    lines: usize,
    lines_missed: usize,
    /// The first stretches of code that never ran, each as its first and last line.
    gaps: Vec<[u32; 2]>,
}

impl Summary {
    pub fn of(verdict: Verdict) -> Self {
        let mut failed = verdict
            .results()
            .filter(|result| result.status == UnitStatus::Failed);
        let failed_units = (failed.by_ref().take(MAX_FAILED_UNITS))
            .map(|result| FailedUnit {
                id: result.unit.id.clone(),
                first_failure: clip(result.error_message.as_deref().unwrap_or(""), MAX_LINE),
            })
            .collect();
        let failed_units_left_out = failed.count();
        Self {
            status: match verdict.end.status {
                RunStatus::Success => Standing::Success,
                RunStatus::Failed => Standing::Failed,
                RunStatus::Cancelled => Standing::Cancelled,
                RunStatus::NoTests => Standing::NoTests,
            },
            run: Some(verdict.run),
            filter: verdict.end.filter,
            counts: Some(verdict.end.counts),
            failed_units,
            failed_units_left_out,
            report: brief(&verdict.records),
        }
    }

    pub fn running(tally: Tally) -> Self {
        Self {
            status: Standing::Running,
            report: format!("Still running ({tally}). Call `check` to go on waiting."),
            run: None,
            filter: None,
            counts: None,
            failed_units: Vec::new(),
            failed_units_left_out: 0,
        }
    }
}

impl Units {
    pub fn page(mut units: Vec<Unit>, selection: &Selection, offset: usize) -> Self {
        units.retain(|unit| selection.admits(unit, false));
        let total = units.len();
        Self {
            total,
            units: units.into_iter().skip(offset).take(PAGE).collect(),
            next_offset: offset.checked_add(PAGE).filter(|next| *next < total),
        }
    }
}

impl UnitDetail {
    pub fn of(verdict: &Verdict, id: &str) -> Result<Self, String> {
        let results: Vec<_> = verdict
            .results()
            .filter(|result| result.unit.id == id)
            .collect();
        let run = verdict.run;
        let first = (results.first())
            .ok_or_else(|| format!("Run {run} has no unit `{id}`; `list` gives the ids."))?;
        Ok(Self {
            run,
            unit: first.unit.clone(),
            results: results.into_iter().map(ResultDetail::of).collect(),
        })
    }
}

impl ResultDetail {
    fn of(result: &UnitResult) -> Self {
        let failures = result.failures.iter().take(MAX_FAILURES);
        Self {
            profile: result.profile.clone(),
            status: result.status,
            counts: result.counts,
            seconds: result.usage.duration,
            failures: failures
                .map(|failure| FailureDetail {
                    file: failure.file.to_string(),
                    line: failure.line,
                    text: clip(&describe(failure), MAX_FAILURE),
                })
                .collect(),
            output: (result.output.as_deref()).map(|output| clip(output, MAX_OUTPUT)),
        }
    }
}

impl Coverage {
    pub fn of(verdict: &Verdict, wanted: &str) -> Result<Self, String> {
        if verdict.coverage.is_empty() {
            return Err(
                "The last run measured no coverage. Put `coverage = true` under \
                `[profiles.default]` in revloop.toml, and call `check` again."
                    .to_owned(),
            );
        }
        let mut files: Vec<_> = (verdict.coverage.iter())
            .filter(|file| file.file.as_str().contains(wanted))
            .map(CoveredFile::of)
            .collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.lines_missed));
        let files_left_out = files.len().saturating_sub(MAX_FILES);
        files.truncate(MAX_FILES);
        Ok(Self {
            run: verdict.run,
            filter: verdict.end.filter.clone(),
            files_left_out,
            files,
        })
    }
}

impl CoveredFile {
    fn of(FileCoverage { file, lines }: &FileCoverage) -> Self {
        Self {
            file: file.to_string(),
            lines: lines.len(),
            lines_missed: lines.iter().filter(|(_, hits)| *hits == 0).count(),
            gaps: (lines.split(|(_, hits)| *hits > 0))
                .filter_map(|gap| Some([gap.first()?.0, gap.last()?.0]))
                .take(MAX_GAPS)
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::UnitKind;

    #[test]
    fn a_gap_spans_lines_that_hold_no_code() {
        let file = CoveredFile::of(&FileCoverage {
            file: "src/A.jl".into(),
            lines: vec![(1, 0), (4, 0), (5, 2), (6, 1), (9, 0)],
        });
        assert_eq!((file.lines, file.lines_missed), (5, 3));
        assert_eq!(file.gaps, [[1, 4], [9, 9]]);
    }

    #[test]
    fn pages_cover_a_large_suite_once() {
        let unit = |index| Unit {
            id: format!("unit {index}"),
            kind: UnitKind::Item,
            file: "test/a.jl".into(),
            line: 1,
            tags: Vec::new(),
        };
        let units: Vec<Unit> = (0..2 * PAGE).map(unit).collect();
        let page = |offset| Units::page(units.clone(), &Selection::default(), offset);
        assert_eq!(page(0).next_offset, Some(PAGE));
        assert_eq!(page(PAGE).next_offset, None);
        assert_eq!([page(0).units, page(PAGE).units].concat(), units);
    }
}
