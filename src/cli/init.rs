//! `revloop init`.

use std::process::ExitCode;

use anstream::println;

use super::options::Place;
use crate::environment::Package;
use crate::scaffold;

/// Wire a package for revloop: runtests.sh, agent instructions, hooks, MCP and an editor task
///
/// Existing files are added to, and lose nothing. A second run changes nothing.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  revloop init -C ~/.julia/dev/Shapes")]
pub struct InitArgs {
    #[command(flatten)]
    place: Place,
}

impl InitArgs {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        for change in scaffold::wire(&Package::find(&self.place.dir)?.root)? {
            println!("{change}");
        }
        Ok(ExitCode::SUCCESS)
    }
}
