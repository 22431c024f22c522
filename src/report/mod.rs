//! Every output, each a writer on the one event stream.

mod backlog;
mod files;
mod github;
mod handlers;
mod log;
mod merge;
mod outputs;
mod run;
mod schema;
mod terminal;
mod text;

pub use files::{ReportFile, ReportKind};
pub use log::{LogWriter, read_log};
pub use merge::Merger;
pub use outputs::{Choices, Outputs};
pub use schema::Schema;
pub use terminal::Console;
pub use text::{
    BEGIN_MARKER, END_MARKER, brief, clip, describe, failures, label, quickfix, source_text,
};

use crate::config::Config;
use crate::event::Event;

pub trait Sink: Send {
    /// Called from the loop, so it never waits for another process.
    fn accept(&mut self, event: &Event) -> anyhow::Result<()>;

    /// Called each time that `revloop.toml` has been read.
    fn configure(&mut self, _config: &Config) {}

    /// Called once, after the last event.
    fn finish(&mut self) -> anyhow::Result<()> {
        Ok(())
    }
}

/// How many runs the stream holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Watch,
    Once,
}

/// How runs are printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For people: failures with their source, tables and progress
    #[default]
    Pretty,
    /// For agents: the short verdict of each run
    Brief,
    /// For editors: `file:line:col: message`
    Quickfix,
}
