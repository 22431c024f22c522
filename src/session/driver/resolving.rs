//! Reads the configuration and resolves the environment, while the loop goes on.

use std::sync::Arc;

use anyhow::Result;
use futures_util::FutureExt;

use super::{Driver, results};
use crate::engine::{Input, Settings};
use crate::event::{Entry, Event, LoopState, Record, UnitResult};
use crate::session::setup::Plan;
use crate::worker::Launcher;

/// The files that define the environment are watched from before Pkg reads them.
pub(super) enum SetupStep {
    Planned(Plan),
    Resolved(Plan, Vec<Launcher>),
}

impl Driver {
    /// Drops any earlier attempt.
    pub(super) fn resolve(&mut self) {
        self.inputs
            .retain(|input| !matches!(input, Input::Resolved(_)));
        let plan = Plan::make(self.root.clone(), Arc::clone(&self.options));
        self.setup = plan
            .map(|plan| plan.map(SetupStep::Planned))
            .boxed_local()
            .fuse();
    }

    pub(super) fn on_setup(&mut self, step: SetupStep) -> Result<()> {
        let (plan, launchers) = match &step {
            SetupStep::Planned(plan) => (plan, &self.crew.launchers),
            SetupStep::Resolved(plan, launchers) => (plan, launchers),
        };
        let mut files = self.watcher.set_scope(plan.scope(launchers), plan.poll())?;
        files.retain(|_| self.watching);
        let snapshot = self.watcher.snapshot();
        self.inputs.push_back(Input::Changed { files, snapshot });
        match step {
            SetupStep::Planned(plan) => {
                self.audience.configure(&plan.config);
                let resolving =
                    async move { plan.resolve().await.map(|it| SetupStep::Resolved(plan, it)) };
                self.setup = resolving.boxed_local().fuse();
            }
            SetupStep::Resolved(plan, launchers) => {
                self.crew.launchers = launchers;
                let settings = Settings {
                    resumed: self.resumable()?,
                    ..plan.settings(self.crew.gauge.machine())
                };
                self.inputs.push_back(Input::Resolved(Ok(settings)));
            }
        }
        Ok(())
    }

    /// The results to resume, if they are about these very files.
    fn resumable(&mut self) -> Result<Vec<UnitResult>> {
        let snapshot = self.watcher.snapshot();
        let other_files = |it: &Record| matches!(&it.entry, Entry::TestRunStart(start) if start.snapshot != snapshot);
        if !self.options.resume.iter().any(other_files) {
            return Ok(results(&self.options.resume).cloned().collect());
        }
        let entry = Entry::System {
            state: LoopState::Starting,
            message:
                "The files have changed since the log to resume was written, so every unit runs."
                    .to_owned(),
        };
        self.audience.tell(Event::Log(Record::now(entry, None)))?;
        Ok(Vec::new())
    }
}
