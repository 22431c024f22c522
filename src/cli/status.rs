//! What `revloop status` prints.

use bytesize::ByteSize;
use serde_json::json;

use crate::control::wire::Hello;
use crate::engine::{Status, WorkerStatus};

pub(super) fn as_json(hello: &Hello, status: &Status) -> String {
    #[derive(serde::Serialize)]
    struct Both<'a> {
        #[serde(flatten)]
        hello: &'a Hello,
        #[serde(flatten)]
        status: &'a Status,
    }
    format!("{}\n", json!(Both { hello, status }))
}

pub(super) fn in_words(hello: &Hello, status: &Status) -> String {
    let kind = if hello.background {
        "A background loop"
    } else {
        "`revloop watch`"
    };
    let Hello { pid, root, .. } = hello;
    let mut text = format!(
        "{kind} (process {pid}) is {} on {root}\n",
        word(status.state)
    );
    if let (Some(run), Some(end)) = (status.run, &status.verdict) {
        let filter =
            (end.filter.as_ref()).map_or(String::new(), |why| format!(" (filtered: {why})"));
        text += &format!("Run {run}: {}{filter}\n", word(end.status));
    }
    text + &status.workers.iter().map(worker_line).collect::<String>()
}

fn worker_line(worker: &WorkerStatus) -> String {
    let facts = [
        Some(word(worker.role)),
        Some(format!("profile {}", worker.profile)),
        worker.pid.map(|pid| format!("process {pid}")),
        worker.rss_bytes.map(|bytes| ByteSize(bytes).to_string()),
        worker.unit.as_ref().map(|unit| format!("in {unit}")),
    ];
    let facts: Vec<_> = facts.into_iter().flatten().collect();
    format!("Worker {}: {}\n", worker.id, facts.join(", "))
}

/// As JSON spells it.
fn word(variant: impl serde::Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}
