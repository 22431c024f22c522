//! `revloop schema`.

use std::process::ExitCode;

use anyhow::Result;

use super::print;
use crate::report::Schema;

/// Print the JSON Schema of the log, the JSON report or revloop.toml
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  revloop schema config > revloop.schema.json")]
pub struct SchemaArgs {
    schema: Schema,
}

impl SchemaArgs {
    pub fn run(self) -> Result<ExitCode> {
        print(&self.schema.json())?;
        Ok(ExitCode::SUCCESS)
    }
}
