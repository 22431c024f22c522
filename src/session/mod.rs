//! The library's public face: the engine, joined to files, workers and outputs.
//!
//! A session runs on one thread of a tokio runtime.

mod audience;
mod crew;
mod driver;
mod handle;
mod history;
mod options;
mod setup;

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use camino::{Utf8Path, Utf8PathBuf};
use futures_util::future::join;
use tokio::sync::mpsc;

pub use handle::{Handle, ListError, Stopped};
pub use options::Options;

use crate::config::Config;
use crate::engine::{Ending, Verdict};
use crate::environment::Package;
use crate::event::Unit;
use crate::report::Sink;
use audience::Audience;
use driver::Driver;
use handle::Call;

/// Runs a package's tests once, in fresh workers.
pub async fn run(options: Options) -> Result<Arc<Verdict>> {
    Session::open(options)?.run().await
}

/// A package, ready to be watched, run or listed.
#[derive(Debug)]
pub struct Session {
    options: Options,
    root: Utf8PathBuf,
    config: Config,
    audience: Audience,
    handle: Handle,
    calls: mpsc::UnboundedReceiver<Call>,
}

impl Session {
    /// Finds the package and reads its configuration. Starts nothing.
    pub fn open(options: Options) -> Result<Self> {
        let root = Package::find(&Utf8Path::new(".").join(&options.dir))?.root;
        let config = Config::load(&root)?;
        config.selected_profiles(&options.profiles)?;
        let audience = Audience::default();
        let (sender, calls) = mpsc::unbounded_channel();
        Ok(Self {
            handle: Handle {
                calls: sender,
                events: audience.subscriptions(),
            },
            options,
            root,
            config,
            audience,
            calls,
        })
    }

    /// Absolute, with symbolic links resolved.
    pub fn root(&self) -> &Utf8Path {
        &self.root
    }

    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// A sink gets every event, in order, before the loop goes on.
    pub fn add_sink(&mut self, mut sink: Box<dyn Sink>) {
        sink.configure(&self.config);
        self.audience.add(sink);
    }

    /// Runs the tests now and after each change, until it is stopped.
    pub async fn watch(self) -> Result<Ending> {
        Driver::drive(self, true).await
    }

    /// Runs the tests once. A run that is stopped early gives a `cancelled` verdict, or [`Stopped`].
    pub async fn run(self) -> Result<Arc<Verdict>> {
        let (handle, selection) = (self.handle(), self.options.selection.clone());
        self.once(handle.rerun(selection)).await
    }

    /// The selected units. No test runs.
    pub async fn list(mut self) -> Result<Vec<Unit>> {
        // Julia's first collection marks its whole image, which is a large part of a listing.
        self.options.parallel_gc = true;
        let (handle, selection) = (self.handle(), self.options.selection.clone());
        let history = history::load(&self.root);
        let mut units = self.once(handle.list()).await?;
        units.retain(|unit| selection.admits(unit, history.failed_anywhere(&unit.id)));
        Ok(units)
    }

    async fn once<T, E>(self, request: impl Future<Output = Result<T, E>>) -> Result<T>
    where
        E: std::error::Error + Send + Sync + 'static,
    {
        let (answer, ending) = join(request, Driver::drive(self, false)).await;
        if let Ending::Setup(message) = ending? {
            bail!(message);
        }
        answer.map_err(|error| anyhow!(error))
    }
}
