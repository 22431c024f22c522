//! The messages of the control API: JSON-RPC 2.0, one message a line. `docs/rpc.md` describes them.

use std::sync::Arc;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::{Selection, WorkerId};
use crate::event::Event;

/// Rises when a change could break a host. Additions do not raise it.
pub const PROTOCOL: u32 = 1;
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Of one line that a client sends.
pub const MAX_REQUEST_BYTES: usize = 8 << 20;

/// `Hello`, `Stop` and `Retire` are the same in every version, so that any loop can be replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Hello,
    Setup,
    Subscribe,
    Check,
    Run,
    List,
    Status,
    LastVerdict,
    Notify,
    Cancel,
    Restart,
    EndWorker,
    Stop,
    Retire,
    Close,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    pub protocol: u32,
    pub version: String,
    pub pid: u32,
    pub root: Utf8PathBuf,
    /// Started by a client, and not by `revloop watch`.
    pub background: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct CheckParams {
    #[serde(flatten)]
    pub selection: Selection,
    #[serde(default)]
    pub fresh: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NotifyParams {
    #[serde(default)]
    pub files: Vec<Utf8PathBuf>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct EndWorkerParams {
    pub id: WorkerId,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RetireParams {
    /// Do not wait for the answers that other clients are owed.
    #[serde(default)]
    pub at_once: bool,
}

/// What a loop says unasked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum Notice {
    Event(Arc<Event>),
    /// The client read too slowly, and this many events were dropped.
    Lagged {
        missed: u64,
    },
    /// The last message of a connection.
    Stopped(Farewell),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub enum Farewell {
    #[error("the loop was stopped")]
    Stop,
    #[error("another loop took over")]
    Retired,
    #[error("{message}")]
    Setup { message: String },
    /// By a signal, a key, a parse error or a long idle time.
    #[error("the loop ended")]
    Ended,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: i32,
    pub message: String,
}

impl Fault {
    pub const PARSE: i32 = -32700;
    pub const INVALID_REQUEST: i32 = -32600;
    pub const NO_SUCH_METHOD: i32 = -32601;
    pub const INVALID_PARAMS: i32 = -32602;
    /// The loop is ending; a [`Notice::Stopped`] follows.
    pub const STOPPED: i32 = 1;
    pub const REFUSED: i32 = 2;

    pub fn new(code: i32, message: impl ToString) -> Self {
        let message = message.to_string();
        Self { code, message }
    }
}

/// A request, or without an `id` a notification.
#[derive(Debug)]
pub struct Request {
    pub id: Option<Value>,
    pub method: Result<Method, Fault>,
    pub params: Value,
}

impl Request {
    pub fn parse(line: &[u8]) -> Self {
        let invalid = |id: Option<&Value>, code, message: String| Self {
            id: Some(id.cloned().unwrap_or_default()),
            method: Err(Fault::new(code, message)),
            params: Value::Null,
        };
        let mut message: Value = match serde_json::from_slice(line) {
            Ok(message) => message,
            Err(error) => return invalid(None, Fault::PARSE, format!("not JSON: {error}")),
        };
        if !matches!(
            message["id"],
            Value::Null | Value::Number(_) | Value::String(_)
        ) {
            return invalid(
                None,
                Fault::INVALID_REQUEST,
                "an id is a number or a string".to_owned(),
            );
        }
        if message["jsonrpc"] != "2.0" || !message["method"].is_string() {
            let rule = r#"a request is one object, with "jsonrpc": "2.0" and a "method""#;
            return invalid(message.get("id"), Fault::INVALID_REQUEST, rule.to_owned());
        }
        Self {
            id: message.get("id").cloned(),
            method: Method::deserialize(&message["method"])
                .map_err(|error| Fault::new(Fault::NO_SUCH_METHOD, error)),
            params: match message["params"].take() {
                Value::Null => json!({}),
                params => params,
            },
        }
    }
}

/// A reply, or a [`Notice`].
#[derive(Debug, Deserialize)]
pub(super) struct Incoming {
    pub id: Option<u64>,
    pub error: Option<Fault>,
    #[serde(default)]
    pub result: Value,
    #[serde(flatten)]
    pub notice: Option<Notice>,
}

pub fn request(id: Option<u64>, method: Method, params: impl Serialize) -> String {
    let mut body = json!({ "method": method });
    let params = json!(params);
    if !params.is_null() {
        body["params"] = params;
    }
    if let Some(id) = id {
        body["id"] = id.into();
    }
    line(body)
}

pub(super) fn reply(id: Value, outcome: Result<Value, Fault>) -> String {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Reply {
        Result { id: Value, result: Value },
        Error { id: Value, error: Fault },
    }
    line(match outcome {
        Ok(result) => Reply::Result { id, result },
        Err(error) => Reply::Error { id, error },
    })
}

pub(super) fn line(body: impl Serialize) -> String {
    #[derive(Serialize)]
    struct Envelope<T> {
        jsonrpc: &'static str,
        #[serde(flatten)]
        body: T,
    }
    let jsonrpc = "2.0";
    serde_json::to_string(&Envelope { jsonrpc, body }).expect("messages have only text keys") + "\n"
}
