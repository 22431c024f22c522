//! Keeps a package's history between sessions. Losing it costs only the order of units and `--failed`.

use camino::Utf8Path;

use crate::engine::History;
use crate::environment::SetupError;
use crate::environment::cache::Entry;

pub(super) fn load(root: &Utf8Path) -> History {
    let entry = Entry::new("history", &root).ok();
    entry.and_then(|it| it.load()).unwrap_or_default()
}

pub(super) fn save(root: &Utf8Path, history: &History) -> Result<(), SetupError> {
    Entry::new("history", &root)?.store(history)
}
