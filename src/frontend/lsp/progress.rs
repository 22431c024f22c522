//! The editor's progress indicator. It has a task of its own, so that diagnostics never wait for it.

use tokio::sync::watch;
use tokio::time::{Duration, sleep};
use tower_lsp_server::Client as Editor;
use tower_lsp_server::ls_types::ProgressToken;

use crate::frontend::tally::Tally;

/// Between two reports. A run that is over sooner is never shown, so nothing flickers.
const INTERVAL: Duration = Duration::from_millis(100);

/// `tally` is `None` between runs.
pub async fn show(editor: Editor, mut tally: watch::Receiver<Option<Tally>>) {
    let mut shown = 0;
    while tally.wait_for(Option::is_some).await.is_ok() {
        sleep(INTERVAL).await;
        if tally.borrow().is_none() {
            continue;
        }
        shown += 1;
        let token = ProgressToken::String(format!("revloop-{shown}"));
        if editor
            .create_work_done_progress(token.clone())
            .await
            .is_err()
        {
            return;
        }
        let progress = editor
            .progress(token, "Testing")
            .with_percentage(0)
            .begin()
            .await;
        // The protocol wants it to rise, though units are still being found.
        let mut percent = 0;
        while let Some(now) = { *tally.borrow_and_update() } {
            percent = now.percent().max(percent);
            progress.report_with_message(now.to_string(), percent).await;
            sleep(INTERVAL).await;
            if tally.changed().await.is_err() {
                break;
            }
        }
        progress.finish().await;
    }
}
