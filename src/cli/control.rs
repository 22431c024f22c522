//! The commands that speak to a running loop, and never start one.

use std::collections::BTreeMap;
use std::process::ExitCode;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::options::Place;
use super::print;
use super::status::{as_json, in_words};
use crate::control::wire::Method;
use crate::control::{Address, Client, PATIENCE};
use crate::environment::Package;

#[derive(Debug, clap::Subcommand)]
pub enum ControlCommand {
    /// Tell the loop that a save is complete, so that it runs at once
    ///
    /// For an editor's save hook. Returns at once and exits 0, also when no loop is running.
    #[command(after_help = "Example:\n  revloop notify src/point.jl")]
    Notify {
        /// The saved files; with none, the loop looks at all
        #[arg(value_name = "FILE")]
        files: Vec<Utf8PathBuf>,
        #[command(flatten)]
        place: Place,
    },
    /// Show the package's loop and its workers; exit 1 if none is running
    #[command(after_help = "Example:\n  revloop status --json | jq '.workers[].pid'")]
    Status {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        place: Place,
    },
    /// End the run under way
    Cancel(Place),
    /// Replace the loop's workers and run again; exit 1 if no loop is running
    Restart(Place),
    /// End the package's loop, and wait until it is gone
    Stop(Place),
}

impl ControlCommand {
    pub async fn run(self) -> Result<ExitCode> {
        let (place, needs_loop) = match &self {
            Self::Notify { files, place } => {
                notify(files, &place.dir).await;
                return Ok(ExitCode::SUCCESS);
            }
            Self::Status { place, .. } | Self::Restart(place) => (place, true),
            Self::Cancel(place) | Self::Stop(place) => (place, false),
        };
        let address = Address::of(&Package::find(&place.dir)?.root)?;
        let Some(client) = Client::connect(&address).await? else {
            eprintln!("No loop is running on {}.", address.root());
            return Ok(u8::from(needs_loop).into());
        };
        let aside = match self {
            Self::Status { json: true, .. } => None,
            _ => Client::connect(&address.aside()).await?,
        };
        // The loop aside comes first, as it ends with the other.
        for client in aside.into_iter().chain([client]) {
            let silence = client.silence();
            let spoken = tokio::time::timeout(PATIENCE, self.speak_to(client)).await;
            spoken.map_err(|_| silence)??;
        }
        Ok(ExitCode::SUCCESS)
    }

    async fn speak_to(&self, mut client: Client) -> Result<()> {
        match *self {
            Self::Status { json, .. } => {
                let hello = client.hello().await?;
                let status = client.call(Method::Status, ()).await?;
                print(&if json {
                    as_json(&hello, &status)
                } else {
                    in_words(&hello, &status)
                })?;
            }
            Self::Cancel(_) => client.call(Method::Cancel, ()).await?,
            Self::Restart(_) => client.call(Method::Restart, ()).await?,
            Self::Stop(_) => client.stop().await,
            Self::Notify { .. } => {}
        }
        Ok(())
    }
}

/// Tells the loop around `dir`, and that around each file, as an editor's directory can be any.
/// A save hook has to be silent, and a loop that is not told still sees the save.
async fn notify(files: &[Utf8PathBuf], dir: &Utf8Path) {
    let files: Vec<_> = (files.iter())
        .filter_map(|file| camino::absolute_utf8(dir.join(file)).ok())
        .collect();
    let mut by_root = BTreeMap::<Utf8PathBuf, Vec<Utf8PathBuf>>::new();
    for file in &files {
        if let Some(package) = file.parent().and_then(|dir| Package::find(dir).ok()) {
            by_root.entry(package.root).or_default().push(file.clone());
        }
    }
    if let Ok(package) = Package::find(dir) {
        by_root.insert(package.root, files);
    }
    for (root, files) in by_root {
        if let Ok(address) = Address::of(&root)
            && let Ok(Some(mut client)) = Client::connect(&address).await
        {
            client.notify(files).await;
        }
    }
}
