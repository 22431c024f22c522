//! Reaching a loop that has the set-up a client wants, whatever comes and goes meanwhile.

use std::io::{self, Write};

use anyhow::bail;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use super::launch::Launch;
use super::setup::Mismatch;
use super::wire::{CheckParams, Farewell, Hello, Method, Notice, VERSION};
use super::{Address, CallError, Client, PATIENCE, POLL, Setup};
use crate::config::OnParseError;
use crate::engine::{Selection, Verdict};
use crate::environment::Package;
use crate::event::Event;
use crate::session::Options;

/// Loops that may end or die under one request before it gives up.
const MAX_LOSSES: u32 = 3;

/// For the `revloop` binary alone: it starts background loops by running itself.
#[derive(Debug)]
pub struct Connector {
    address: Address,
    options: Options,
}

/// A request for a verdict.
#[derive(Clone, Debug)]
pub enum Question {
    /// For the files as they are now.
    Check { selection: Selection, fresh: bool },
    /// From a new run, even if nothing changed.
    Run(Selection),
}

impl Connector {
    /// Runs no Julia. The selection in `options` is not used: a background loop reruns everything.
    pub fn new(options: Options) -> anyhow::Result<Self> {
        let root = Package::find(&options.dir)?.root;
        Ok(Self {
            address: Address::of(&root)?,
            options: Options {
                dir: root,
                selection: Selection::default(),
                on_parse_error: Some(OnParseError::Wait),
                ..options
            },
        })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// `on_event`, if given, sees the loop's events while the answer is awaited.
    pub async fn verdict(
        &self,
        question: Question,
        on_event: Option<&mut (dyn FnMut(&Event) + Send)>,
    ) -> anyhow::Result<Verdict> {
        match question {
            Question::Check { selection, fresh } => {
                let params = CheckParams { selection, fresh };
                self.ask(Method::Check, params, on_event).await
            }
            Question::Run(selection) => self.ask(Method::Run, selection, on_event).await,
        }
    }

    /// Asks the next loop if this one ends first, unless it was told to stop or cannot be set up.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        method: Method,
        params: impl Serialize,
        mut on_event: Option<&mut (dyn FnMut(&Event) + Send)>,
    ) -> anyhow::Result<T> {
        let mut losses = 0;
        loop {
            let mut client = self.connect().await?;
            let asking = async {
                if on_event.is_some() {
                    client.call::<()>(Method::Subscribe, ()).await?;
                }
                let on_notice = |notice| {
                    if let (Notice::Event(event), Some(on_event)) = (notice, &mut on_event) {
                        on_event(&event);
                    }
                };
                client.call_with(method, &params, on_notice).await
            };
            match asking.await {
                Ok(answer) => return Ok(answer),
                Err(CallError::Stopped(Farewell::Retired)) => {}
                Err(CallError::Stopped(Farewell::Ended) | CallError::Lost)
                    if losses < MAX_LOSSES =>
                {
                    losses += 1
                }
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// A loop with this set-up. A background loop is started where none runs, and replaced where it
    /// differs. A `watch` that differs in its variables gets a loop aside; in more, it is an error.
    pub async fn connect(&self) -> anyhow::Result<Client> {
        self.reach(Some(Setup::of(&self.options))).await
    }

    /// Whichever loop runs, or else a new one: for a client that shows runs and asks for no verdict.
    pub async fn connect_to_any(&self) -> anyhow::Result<Client> {
        self.reach(None).await
    }

    /// The loop that was last asked for a verdict from here, if it still runs. Starts and ends none.
    pub async fn connect_if_running(&self) -> anyhow::Result<Option<Client>> {
        let wanted = Setup::of(&self.options);
        Ok(match self.find(Some(&wanted)).await?.1 {
            Found::Fitting(client) | Found::Other(client, ..) => Some(client),
            Found::Nothing | Found::Leaving => None,
        })
    }

    async fn reach(&self, wanted: Option<Setup>) -> anyhow::Result<Client> {
        let mut launch: Option<Launch> = None;
        let mut last_answer = Instant::now();
        while last_answer.elapsed() < PATIENCE {
            match self.find(wanted.as_ref()).await? {
                (_, Found::Fitting(client)) => return Ok(client),
                (_, Found::Other(client, hello, mismatch)) if hello.background => {
                    note(&mismatch, "the background loop", "it starts anew");
                    client.retire(false).await;
                    (launch, last_answer) = (None, Instant::now());
                }
                (_, Found::Other(_, hello, mismatch)) => bail!(
                    "`revloop watch` (process {}) {mismatch}; \
                     make the two agree, end it with `revloop stop`, or use `revloop run`",
                    hello.pid
                ),
                (aside, Found::Nothing) if launch.as_mut().map_or(Ok(true), Launch::is_over)? => {
                    let mut options = self.options.clone();
                    if let Some(mismatch @ Mismatch::Variables { julia, .. }) = &aside {
                        note(mismatch, "`revloop watch`", "a second loop answers");
                        options.julia = options.julia.or(julia.clone());
                    }
                    launch = Some(Launch::start(&options, aside.is_some())?);
                }
                (_, Found::Nothing | Found::Leaving) => {}
            }
            sleep(POLL).await;
        }
        Err(self.address.silence())
    }

    /// What is at the package's address, or else why to look aside, and what is there.
    async fn find(&self, wanted: Option<&Setup>) -> anyhow::Result<(Option<Mismatch>, Found)> {
        Ok(match look(&self.address, wanted).await? {
            Found::Other(_, hello, why @ Mismatch::Variables { .. }) if !hello.background => {
                (Some(why), look(&self.address.aside(), wanted).await?)
            }
            found => (None, found),
        })
    }
}

enum Found {
    Nothing,
    Leaving,
    Fitting(Client),
    Other(Client, Hello, Mismatch),
}

async fn look(address: &Address, wanted: Option<&Setup>) -> anyhow::Result<Found> {
    let Some(mut client) = Client::connect(address).await? else {
        return Ok(Found::Nothing);
    };
    let examined = timeout(PATIENCE, examine(&mut client, wanted)).await;
    match examined.map_err(|_| client.silence())? {
        Ok((_, None)) => Ok(Found::Fitting(client)),
        Ok((hello, Some(mismatch))) => Ok(Found::Other(client, hello, mismatch)),
        // Even a set-up error may be another set-up's. A launch of our own tells.
        Err(CallError::Stopped(_) | CallError::Lost) => Ok(Found::Leaving),
        Err(error) => Err(error.into()),
    }
}

async fn examine(
    client: &mut Client,
    wanted: Option<&Setup>,
) -> Result<(Hello, Option<Mismatch>), CallError> {
    let hello = client.hello().await?;
    let mismatch = match wanted {
        _ if hello.version != VERSION => Some(Mismatch::Options(format!(
            "is version {}, and this is {VERSION}",
            hello.version
        ))),
        Some(wanted) => wanted.mismatch(&client.call(Method::Setup, ()).await?, &hello),
        None => None,
    };
    Ok((hello, mismatch))
}

/// People know when they have changed an option, but rarely which variables a shell has.
fn note(mismatch: &Mismatch, subject: &str, outcome: &str) {
    if let Mismatch::Variables { .. } = mismatch {
        let advice = "`ignore-env` in revloop.toml takes variables that no test depends on";
        let _ = writeln!(
            io::stderr(),
            "revloop: {subject} {mismatch}, so {outcome}; {advice}"
        );
    }
}
