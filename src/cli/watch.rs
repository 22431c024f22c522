//! `revloop watch`.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;

use super::options::{RunArgs, SelectionArgs, duration};
use super::outputs::OutputArgs;
use super::{attach_outputs, exit_code, stop_on_interrupt};
use crate::config::OnParseError;
use crate::control::{Address, Role, Seat, Server, Setup};
use crate::frontend::keys;
use crate::platform;
use crate::report::Mode;
use crate::session::{Options, Session};

/// Run the tests now, and again on every save (the default command)
///
/// Exits 0 when it is stopped, 1 on a parse error, 2 on a usage or set-up error, and 100 for a
/// restart under --no-restart.
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  revloop                          watch the package around this directory
  revloop watch --log test.log     write each run to a log too
  revloop watch parser --tag fast  rerun only some units")]
pub struct WatchArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    run: RunArgs,
    /// What to do about a file that does not parse [default: exit]
    #[arg(long, value_enum, value_name = "ACTION")]
    on_parse_error: Option<OnParseError>,
    /// Exit 100 where a worker would be restarted
    #[arg(long)]
    no_restart: bool,
    /// While idle, confirm each warm verdict in fresh workers
    #[arg(long)]
    audit: bool,
    /// Look at the files at intervals, for mounts that raise no events
    #[arg(long, value_name = "TIME", value_parser = duration, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "250ms")]
    poll: Option<Duration>,
    #[command(flatten)]
    outputs: OutputArgs,
}

impl WatchArgs {
    pub fn filters(&self) -> Vec<String> {
        self.selection.selection().filters
    }

    pub async fn run(self) -> Result<ExitCode> {
        let options = Options {
            selection: self.selection.selection(),
            on_parse_error: self.on_parse_error,
            no_restart: self.no_restart,
            audit: self.audit,
            poll: self.poll,
            coverage: self.outputs.lcov.is_some(),
            outputs: self.outputs.files(),
            ..self.run.options()
        };
        let setup = Setup::of(&options);
        let mut session = Session::open(options)?;
        stop_on_interrupt(session.handle())?;
        // Before the outputs open, which empties a log that another loop may be writing.
        let address = Address::of(session.root())?;
        let seat = tokio::select! {
            seat = Seat::take(&address) => seat?,
            () = platform::interrupted()? => return Ok(ExitCode::SUCCESS),
        };
        let outputs = self.outputs.open(session.root(), Mode::Watch)?;
        let _keyboard = keys::listen(
            session.handle(),
            outputs.console(),
            self.selection.selection(),
        );
        attach_outputs(&mut session, outputs);
        let server = Server::new(seat, Role::Watch, session.handle(), setup);
        exit_code(server.serve_during(session.watch()).await?)
    }
}
