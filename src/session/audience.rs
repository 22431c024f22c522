//! Everyone who is told of events, or waits for an answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::{fmt, mem};

use anyhow::Result;
use tokio::sync::{broadcast, oneshot};

use crate::config::Config;
use crate::engine::{Ticket, Verdict};
use crate::event::{Entry, Event, FileCoverage, Progress, Record, Unit};
use crate::report::Sink;

/// How far a subscriber may fall behind.
const BACKLOG: usize = 1 << 15;

pub(super) type Listing = Result<Vec<Unit>, String>;

pub(super) struct Audience {
    sinks: Vec<Box<dyn Sink>>,
    subscribers: broadcast::Sender<Arc<Event>>,
    /// Of the run under way, or the one that just ended.
    records: Vec<Record>,
    coverage: Vec<FileCoverage>,
    pub last_verdict: Option<Arc<Verdict>>,
    replies: HashMap<Ticket, Reply>,
    last_ticket: Ticket,
}

pub(super) enum Reply {
    Verdict(oneshot::Sender<Arc<Verdict>>),
    Listing(oneshot::Sender<Listing>),
}

impl Default for Audience {
    fn default() -> Self {
        Self {
            sinks: Vec::new(),
            subscribers: broadcast::Sender::new(BACKLOG),
            records: Vec::new(),
            coverage: Vec::new(),
            last_verdict: None,
            replies: HashMap::new(),
            last_ticket: 0,
        }
    }
}

impl Audience {
    pub fn add(&mut self, sink: Box<dyn Sink>) {
        self.sinks.push(sink);
    }

    pub fn configure(&mut self, config: &Config) {
        self.sinks
            .iter_mut()
            .for_each(|sink| sink.configure(config));
    }

    pub fn subscriptions(&self) -> broadcast::WeakSender<Arc<Event>> {
        self.subscribers.downgrade()
    }

    pub fn tell(&mut self, event: Event) -> Result<()> {
        self.sinks
            .iter_mut()
            .try_for_each(|sink| sink.accept(&event))?;
        if self.subscribers.receiver_count() > 0 {
            let _ = self.subscribers.send(Arc::new(event.clone()));
        }
        match event {
            Event::Log(record) if record.run.is_some() => {
                if matches!(record.entry, Entry::TestRunStart(_)) {
                    self.records.clear();
                    self.coverage.clear();
                }
                self.records.push(record);
            }
            Event::Progress(Progress::Coverage { files }) => self.coverage = files,
            _ => {}
        }
        Ok(())
    }

    /// Makes the last verdict of the run that just ended.
    pub fn conclude(&mut self) {
        if let Some(Record {
            entry: Entry::TestRunEnd(end),
            run: Some(run),
            ..
        }) = self.records.last()
        {
            self.last_verdict = Some(Arc::new(Verdict {
                run: *run,
                end: end.clone(),
                records: mem::take(&mut self.records),
                coverage: mem::take(&mut self.coverage),
            }));
        }
    }

    pub fn ticket_for(&mut self, reply: Reply) -> Ticket {
        self.last_ticket += 1;
        self.replies.insert(self.last_ticket, reply);
        self.last_ticket
    }

    /// Whoever asked may have stopped waiting.
    pub fn answer(&mut self, ticket: Ticket) {
        if let (Some(Reply::Verdict(reply)), Some(verdict)) =
            (self.replies.remove(&ticket), &self.last_verdict)
        {
            let _ = reply.send(Arc::clone(verdict));
        }
    }

    pub fn answer_listing(&mut self, ticket: Ticket, listing: Listing) {
        if let Some(Reply::Listing(reply)) = self.replies.remove(&ticket) {
            let _ = reply.send(listing);
        }
    }

    /// Every sink is finished, whichever fail.
    pub fn finish(mut self) -> Result<()> {
        let outcomes: Vec<_> = self.sinks.iter_mut().map(|sink| sink.finish()).collect();
        outcomes.into_iter().collect()
    }
}

impl fmt::Debug for Audience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Audience").finish_non_exhaustive()
    }
}
