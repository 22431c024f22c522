//! The other end of `revloop rpc`, `mcp` or `lsp`, one message at a time.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

/// Reached only by a test that has failed.
const DEADLINE: Duration = Duration::from_secs(120);

pub struct Peer {
    child: Child,
    messages: Receiver<Value>,
    /// LSP puts a length before each message; the others end it with a newline.
    has_headers: bool,
    last_id: u64,
    /// All that has been received.
    pub heard: Vec<Value>,
}

impl Peer {
    pub fn rpc(server: Child) -> Self {
        Self::new(server, false)
    }

    pub fn mcp(server: Child) -> Self {
        let mut peer = Self::new(server, false);
        let client = json!({ "name": "test", "version": "1" });
        let params =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        peer.call("initialize", params);
        peer.tell("notifications/initialized", json!({}));
        peer
    }

    pub fn lsp(server: Child) -> Self {
        let mut peer = Self::new(server, true);
        peer.call("initialize", json!({ "capabilities": {} }));
        peer.tell("initialized", json!({}));
        peer
    }

    pub fn tell(&mut self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// The request's id.
    pub fn ask(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(
            json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }),
        );
        self.last_id
    }

    #[track_caller]
    pub fn result(&mut self, id: u64) -> Value {
        let heard = self
            .heard
            .iter()
            .find(|message| message["id"] == id)
            .cloned();
        let mut reply = heard.unwrap_or_else(|| self.wait_for(|message| message["id"] == id));
        assert_eq!(reply["error"], Value::Null);
        reply["result"].take()
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        self.result(id)
    }

    #[track_caller]
    pub fn wait_for(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let Ok(message) = self.messages.recv_timeout(DEADLINE) else {
                panic!("nothing came after {:#?}", self.heard.last());
            };
            self.heard.push(message.clone());
            if wanted(&message) {
                return message;
            }
        }
    }

    pub fn exit_code(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }

    fn new(mut child: Child, has_headers: bool) -> Self {
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| read(&mut stdout)).try_for_each(|message| sender.send(message))
        });
        Self {
            child,
            messages,
            has_headers,
            last_id: 0,
            heard: Vec::new(),
        }
    }

    fn send(&mut self, mut message: Value) {
        if message["params"].is_null() {
            message.as_object_mut().unwrap().remove("params");
        }
        let body = message.to_string();
        let text = match self.has_headers {
            true => format!("Content-Length: {}\r\n\r\n{body}", body.len()),
            false => body + "\n",
        };
        self.child
            .stdin
            .as_ref()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn read(stdout: &mut BufReader<ChildStdout>) -> Option<Value> {
    let line = stdout.lines().next()?.ok()?;
    let Some(length) = line.strip_prefix("Content-Length: ") else {
        return serde_json::from_str(&line).ok();
    };
    let mut body = vec![0; "\r\n".len() + length.parse::<usize>().ok()?];
    stdout.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
