//! A package whose verdict tells which save it is about.

use revloop::event::{CriticalKind, FailureKind, RunStatus};

use crate::support::case::{Case, Files};
use crate::support::log::Log;

pub const EDITED: &str = "src/edited.jl";
/// Appears beside the package once a test spins.
pub const SPINNING: &str = "spinning";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Health {
    Passing,
    Failing,
    Unparsable,
    Spinning,
}

#[derive(Clone, Copy, Debug)]
pub struct State {
    /// Differs with each save, and shows in the number of tests.
    pub serial: u32,
    /// Another shape takes a restart.
    pub shape: u32,
    pub health: Health,
}

impl State {
    pub fn package(self) -> Files {
        let case = Case {
            src: "include(\"edited.jl\")".into(),
            // A worker that kept each run's globals would soon show it.
            setup: "const BALLAST = ones(1_000_000)".into(),
            test: "for _ in 1:Demo.size_of_suite()\n@test true\nend\n@test Demo.is_well()".into(),
            files: Files::from([(EDITED.into(), self.source())]),
            ..Case::default()
        };
        case.package()
    }

    pub fn source(self) -> String {
        let body = match self.health {
            Health::Passing => "true".into(),
            Health::Failing => "false".into(),
            Health::Unparsable => "true)".into(),
            Health::Spinning => format!("(touch(\"../../{SPINNING}\"); while true end)"),
        };
        format!(
            "struct Box\n    field{}::Int\nend\nsize_of_suite() = {}\nis_well() = {body}\n",
            self.shape,
            self.size_of_suite()
        )
    }

    fn size_of_suite(self) -> u64 {
        u64::from(self.serial % 5_000)
    }

    /// A test that spins has a verdict only once its worker is killed.
    pub fn explains(self, verdict: &Log) -> bool {
        let (status, counts) = (verdict.end().status, verdict.end().counts);
        let seen = (status, counts.passed, counts.failed, counts.errored);
        let failure = verdict.first_failure().map(|failure| failure.kind);
        match self.health {
            Health::Passing => seen == (RunStatus::Success, self.size_of_suite() + 1, 0, 0),
            Health::Failing => seen == (RunStatus::Failed, self.size_of_suite(), 1, 0),
            Health::Unparsable => {
                status == RunStatus::Failed && verdict.error(CriticalKind::ParseError).is_some()
            }
            Health::Spinning => status == RunStatus::Failed && failure == Some(FailureKind::Crash),
        }
    }
}
