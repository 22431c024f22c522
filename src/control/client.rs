//! A connection to a loop.

use std::collections::VecDeque;

use camino::Utf8PathBuf;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};

use super::Address;
use super::wire::{
    self, Farewell, Fault, Hello, Incoming, Method, Notice, NotifyParams, RetireParams,
};

#[derive(Debug)]
pub struct Client {
    lines: Lines<BufReader<OwnedReadHalf>>,
    writer: OwnedWriteHalf,
    last_id: u64,
    /// Notices that came during a [`Client::call`].
    unread: VecDeque<Notice>,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error(transparent)]
    Stopped(Farewell),
    #[error("the loop died")]
    Lost,
    #[error(transparent)]
    Refused(Fault),
    #[error("the loop's answer cannot be read; end it with `revloop stop`")]
    Garbled(#[from] serde_json::Error),
}

impl Client {
    /// `None` when no loop is running.
    pub async fn connect(address: &Address) -> anyhow::Result<Option<Self>> {
        Ok(address.dial().await?.map(|stream| {
            let (reader, writer) = stream.into_split();
            Self {
                lines: BufReader::new(reader).lines(),
                writer,
                last_id: 0,
                unread: VecDeque::new(),
            }
        }))
    }

    /// What to say if the loop does not answer, as after Ctrl-Z. The kernel knows its process.
    pub fn silence(&self) -> anyhow::Error {
        let pid = (self.writer.as_ref().peer_cred().ok()).and_then(|peer| peer.pid());
        let process = pid.map_or(String::new(), |pid| format!(" (process {pid})"));
        anyhow::anyhow!("the package's loop{process} does not answer; resume it or end it")
    }

    pub async fn hello(&mut self) -> Result<Hello, CallError> {
        self.call(Method::Hello, ()).await
    }

    /// Waits for nothing. Paths are absolute, or from the package's root.
    pub async fn notify(&mut self, files: Vec<Utf8PathBuf>) {
        self.tell(Method::Notify, NotifyParams { files }).await;
    }

    /// Sends a request, and wants no answer.
    pub async fn tell(&mut self, method: Method, params: impl Serialize) {
        self.send(None, method, params).await;
    }

    /// Ends the loop, and waits until its workers are gone and its seat is free.
    pub async fn stop(mut self) {
        self.tell(Method::Stop, ()).await;
        self.outlast().await;
    }

    /// Returns once the loop is gone.
    pub async fn outlast(mut self) {
        while self.next_notice().await.is_ok() {}
    }

    /// Like [`Client::stop`] for a background loop, whose other clients move to the next one.
    pub(super) async fn retire(mut self, at_once: bool) {
        self.tell(Method::Retire, RetireParams { at_once }).await;
        self.outlast().await;
    }

    pub async fn call<T: DeserializeOwned>(
        &mut self,
        method: Method,
        params: impl Serialize,
    ) -> Result<T, CallError> {
        let mut notices = Vec::new();
        let answer = self
            .call_with(method, params, |notice| notices.push(notice))
            .await;
        self.unread.extend(notices);
        answer
    }

    /// Like [`Client::call`], but hands over each notice as it comes.
    pub async fn call_with<T: DeserializeOwned>(
        &mut self,
        method: Method,
        params: impl Serialize,
        mut on_notice: impl FnMut(Notice),
    ) -> Result<T, CallError> {
        self.unread.drain(..).for_each(&mut on_notice);
        self.last_id += 1;
        self.send(Some(self.last_id), method, params).await;
        loop {
            let message = self.receive().await?;
            if let Some(notice) = message.notice {
                on_notice(notice);
            } else if message.id.is_none_or(|id| id == self.last_id) {
                match message.error {
                    // The farewell that follows says why.
                    Some(fault) if fault.code == Fault::STOPPED => {}
                    Some(fault) => return Err(CallError::Refused(fault)),
                    None => return Ok(serde_json::from_value(message.result)?),
                }
            }
        }
    }

    /// Safe to cancel. The loop's farewell comes as an error.
    pub async fn next_notice(&mut self) -> Result<Notice, CallError> {
        if let Some(notice) = self.unread.pop_front() {
            return Ok(notice);
        }
        loop {
            if let Some(notice) = self.receive().await?.notice {
                return Ok(notice);
            }
        }
    }

    /// The connection's two ends, for a caller that speaks the protocol itself.
    pub fn into_parts(self) -> (BufReader<OwnedReadHalf>, OwnedWriteHalf) {
        (self.lines.into_inner(), self.writer)
    }

    async fn send(&mut self, id: Option<u64>, method: Method, params: impl Serialize) {
        let line = wire::request(id, method, params);
        // If the loop has hung up, the next read says why.
        let _ = self.writer.write_all(line.as_bytes()).await;
    }

    async fn receive(&mut self) -> Result<Incoming, CallError> {
        let Ok(Some(line)) = self.lines.next_line().await else {
            return Err(CallError::Lost);
        };
        match serde_json::from_str(&line) {
            Ok(Incoming {
                notice: Some(Notice::Stopped(farewell)),
                ..
            }) => Err(CallError::Stopped(farewell)),
            Ok(message) => Ok(message),
            Err(cut_off) if cut_off.is_eof() => Err(CallError::Lost),
            Err(error) => Err(error.into()),
        }
    }
}
