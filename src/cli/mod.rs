//! The command line.

mod background;
mod check;
mod control;
mod init;
mod list;
mod manual;
mod merge;
mod new;
mod options;
pub mod outputs;
mod run;
mod schema;
mod serve;
mod status;
mod watch;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use crate::engine::Ending;
use crate::platform;
use crate::report::Outputs;
use crate::session::{Handle, Session};

#[derive(Debug, Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
#[command(about = env!("CARGO_PKG_DESCRIPTION"), long_about = None)]
#[command(after_help = "\
Examples:
  revloop            watch the package around this directory
  revloop check      the verdict for the files as they are now
  revloop run        one run in fresh workers, as for CI
  revloop new Demo   a new package, ready for the loop")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    watch: watch::WatchArgs,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Watch(watch::WatchArgs),
    Run(run::OnceArgs),
    Check(check::CheckArgs),
    #[command(flatten)]
    Control(control::ControlCommand),
    List(list::ListArgs),
    Merge(merge::MergeArgs),
    New(new::NewArgs),
    Init(init::InitArgs),
    #[command(flatten)]
    Serve(serve::ServeCommand),
    Schema(schema::SchemaArgs),
    #[command(flatten)]
    Manual(manual::ManualCommand),
    Background(background::BackgroundArgs),
}

pub fn main() -> ExitCode {
    let command = match Cli::try_parse().and_then(Cli::into_command) {
        Ok(command) => command,
        Err(error) if error.use_stderr() => {
            let _ = error.print();
            return usage_or_setup();
        }
        Err(help) => help.exit(),
    };
    block_on(command.run()).unwrap_or_else(|error| {
        // The terminal may be gone, as after a hang-up.
        let _ = writeln!(io::stderr(), "revloop: {error:#}");
        usage_or_setup()
    })
}

/// From a hook, 2 would send the agent back to work each time that it tried to stop.
fn usage_or_setup() -> ExitCode {
    let is_hook = (std::env::args_os().take_while(|arg| arg != "--"))
        .any(|arg| arg.as_encoded_bytes().starts_with(b"--hook"));
    ExitCode::from(if is_hook { 1 } else { 2 })
}

impl Cli {
    /// `revloop -C DIR check` would otherwise watch for ever, with `check` as its filter.
    fn into_command(self) -> Result<Command, clap::Error> {
        if let Some(command) = self.command {
            return Ok(command);
        }
        let mut cli = Self::command();
        match self.watch.filters().iter().find(|word| cli.find_subcommand(word).is_some()) {
            Some(word) => Err(cli.error(
                ErrorKind::InvalidSubcommand,
                format!("put `{word}` before the options, or write `revloop watch {word}` to use it as a filter"),
            )),
            None => Ok(Command::Watch(self.watch)),
        }
    }
}

impl Command {
    async fn run(self) -> Result<ExitCode> {
        match self {
            Self::Watch(args) => args.run().await,
            Self::Run(args) => args.run().await,
            Self::Check(args) => args.run().await,
            Self::Control(command) => command.run().await,
            Self::List(args) => args.run().await,
            Self::Merge(args) => args.run(),
            Self::New(args) => args.run(),
            Self::Init(args) => args.run(),
            Self::Serve(command) => command.run().await,
            Self::Schema(args) => args.run(),
            Self::Manual(command) => command.run(Cli::command()),
            Self::Background(args) => args.run().await,
        }
    }
}

fn block_on(command: impl Future<Output = Result<ExitCode>>) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let outcome = runtime.block_on(command);
    // A pending read of standard input would hold up an orderly shutdown.
    runtime.shutdown_background();
    outcome
}

fn stop_on_interrupt(handle: Handle) -> Result<()> {
    let interrupted = platform::interrupted()?;
    tokio::spawn(async move {
        interrupted.await;
        handle.stop();
    });
    Ok(())
}

fn attach_outputs(session: &mut Session, mut outputs: Outputs) {
    let handle = session.handle();
    outputs.run_handlers(move |run| handle.cancel_run(run));
    session.add_sink(Box::new(outputs));
}

fn exit_code(ending: Ending) -> Result<ExitCode> {
    Ok(ExitCode::from(match ending {
        Ending::Stopped => 0,
        Ending::ParseError => 1,
        Ending::Restart => 100,
        Ending::Setup(message) => bail!(message),
    }))
}

/// A reader that has had enough, as `head` may, does not change the exit code.
fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}
