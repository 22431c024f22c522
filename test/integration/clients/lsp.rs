//! `revloop lsp`, in a real editor. `REVLOOP_NVIM` names Neovim, unless it is on the `PATH`.

use serde_json::Value;

use super::service::{Service, finish};
use crate::support::peer::Peer;

#[test]
fn neovim_marks_failures_clears_them_and_runs_a_lens() {
    let service = Service::new();
    // The editor reaches the package through a link, so its paths are not the loop's.
    let link = service.sockets.path().join("link");
    std::os::unix::fs::symlink(&service.tree.root, &link).unwrap();
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/test/integration/clients/neovim.lua"
    );
    let nvim = std::env::var("REVLOOP_NVIM").unwrap_or_else(|_| "nvim".to_owned());
    let editor = (service.in_package(&nvim))
        .args([
            "--headless",
            "--clean",
            "-n",
            "-l",
            script,
            env!("CARGO_BIN_EXE_revloop"),
        ])
        .arg(link)
        .env("XDG_STATE_HOME", service.sockets.path())
        .spawn()
        .expect("Neovim 0.11 or newer is installed");
    finish(editor).exits(0).says("all seen");
}

#[test]
fn the_exit_code_tells_whether_a_shutdown_came_first() {
    let service = Service::new();
    for (shuts_down, code) in [(true, 0), (false, 1)] {
        let mut editor = Peer::lsp(service.spawn(&["lsp", "-C", "/"]));
        if shuts_down {
            editor.call("shutdown", Value::Null);
        }
        editor.tell("exit", Value::Null);
        assert_eq!(editor.exit_code(), Some(code));
    }
}
