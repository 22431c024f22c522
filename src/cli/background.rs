//! The loop that a client starts where none is running.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use futures_util::FutureExt;

use super::options::duration;
use super::outputs::OutputArgs;
use super::{attach_outputs, exit_code, stop_on_interrupt};
use crate::control::{Address, Client, Role, Seat, Server, Setup};
use crate::platform;
use crate::report::Mode;
use crate::session::{Options, Session};

/// A loop aside looks at the files only when it is asked, so that a save does not run the suite twice.
const NEVER: Duration = Duration::from_secs(u32::MAX as u64);

#[derive(Debug, clap::Args)]
#[command(hide = true)]
pub struct BackgroundArgs {
    /// The session's options, as JSON
    options: String,
    /// End after this long with no client
    #[arg(long, env = "REVLOOP_IDLE_TIMEOUT", default_value = "30m", value_parser = duration)]
    idle_timeout: Duration,
    /// Serve beside the package's `watch`, for as long as that lasts
    #[arg(long)]
    aside: bool,
}

impl BackgroundArgs {
    pub async fn run(self) -> Result<ExitCode> {
        platform::leave_terminal();
        let mut options: Options = serde_json::from_str(&self.options)?;
        options.poll = self.aside.then_some(NEVER);
        let setup = Setup::of(&options);
        let mut session = Session::open(options)?;
        let mut address = Address::of(session.root())?;
        if self.aside {
            let Some(watch) = Client::connect(&address).await? else {
                return Ok(ExitCode::SUCCESS);
            };
            let handle = session.handle();
            tokio::spawn(watch.outlast().map(move |()| handle.stop()));
            address = address.aside();
        }
        let Some(seat) = Seat::take_if_free(&address)? else {
            return Ok(ExitCode::SUCCESS);
        };
        stop_on_interrupt(session.handle())?;
        // The handlers are the `watch`'s to run, and no one else reads a background loop's outputs.
        if !self.aside {
            let outputs = OutputArgs::default().open(session.root(), Mode::Watch)?;
            attach_outputs(&mut session, outputs);
        }
        let role = Role::Background {
            idle: self.idle_timeout,
        };
        let server = Server::new(seat, role, session.handle(), setup);
        exit_code(server.serve_during(session.watch()).await?)
    }
}
