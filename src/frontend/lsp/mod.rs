//! The loop as a language server, on standard I/O: failures as diagnostics, units as code lenses.

mod diagnostics;
mod findings;
mod follower;
mod progress;
mod workspace;

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;
use tokio::sync::mpsc;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::{
    CodeLens, CodeLensOptions, CodeLensParams, DidSaveTextDocumentParams, ExecuteCommandOptions,
    ExecuteCommandParams, InitializeParams, InitializeResult, InitializedParams, MessageType,
    ServerCapabilities, ServerInfo, TextDocumentSyncKind, TextDocumentSyncOptions,
    TextDocumentSyncSaveOptions,
};
use tower_lsp_server::{Client as Editor, LanguageServer, LspService, Server};

use crate::control::Connector;
use crate::control::wire::VERSION;
use crate::engine::Selection;
use crate::environment::SetupError;
use crate::session::Options;
use findings::Findings;
use follower::{Follower, Order};
use workspace::{Workspace, path_of};

/// Its arguments are the ids of units; with none it runs the whole suite.
const RUN_COMMAND: &str = "revloop.run";

/// Ends when the editor says `exit`, or closes standard input. The protocol wants 1 for an end
/// that no `shutdown` came before.
pub async fn serve(options: Options) -> ExitCode {
    let shut_down = Arc::<AtomicBool>::default();
    let (service, socket) = LspService::new(|editor| Backend {
        editor,
        options,
        greeting: OnceLock::new(),
        link: OnceLock::new(),
        shut_down: shut_down.clone(),
    });
    Server::new(tokio::io::stdin(), tokio::io::stdout(), socket)
        .serve(service)
        .await;
    ExitCode::from(u8::from(!shut_down.load(Ordering::Relaxed)))
}

struct Backend {
    editor: Editor,
    options: Options,
    greeting: OnceLock<InitializeParams>,
    /// Stays empty where the editor's folder is in no package.
    link: OnceLock<Link>,
    shut_down: Arc<AtomicBool>,
}

struct Link {
    workspace: Workspace,
    findings: Arc<Mutex<Findings>>,
    orders: mpsc::UnboundedSender<Order>,
}

impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        self.greeting.get_or_init(|| params);
        let saves = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::NONE),
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
            ..Default::default()
        };
        Ok(InitializeResult {
            capabilities: ServerCapabilities {
                text_document_sync: Some(saves.into()),
                code_lens_provider: Some(CodeLensOptions {
                    resolve_provider: None,
                }),
                execute_command_provider: Some(ExecuteCommandOptions {
                    commands: vec![RUN_COMMAND.to_owned()],
                    ..Default::default()
                }),
                ..Default::default()
            },
            server_info: Some(ServerInfo {
                name: "revloop".to_owned(),
                version: Some(VERSION.to_owned()),
            }),
            ..Default::default()
        })
    }

    async fn initialized(&self, _: InitializedParams) {
        if let Some(greeting) = self.greeting.get()
            && let Err(error) = self.follow(greeting)
        {
            complain(&self.editor, error).await;
        }
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        if let Some(path) = path_of(&params.text_document.uri) {
            self.order(Order::Saved(path));
        }
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        Ok(self.link.get().and_then(|link| {
            let file = link.workspace.file_of(&params.text_document.uri)?;
            Some(link.findings.lock().ok()?.lenses(&file))
        }))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        match serde_json::from_value(params.arguments.into()) {
            Ok(ids) if params.command == RUN_COMMAND => {
                self.order(Order::Run(Selection {
                    ids,
                    ..Selection::default()
                }));
                Ok(None)
            }
            _ => Err(Error::invalid_params(format!(
                "the one command is {RUN_COMMAND}, which takes the ids of units"
            ))),
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.shut_down.store(true, Ordering::Relaxed);
        Ok(())
    }
}

impl Backend {
    fn follow(&self, greeting: &InitializeParams) -> anyhow::Result<()> {
        let mut options = self.options.clone();
        let folder = workspace::folder(greeting).unwrap_or_else(|| options.dir.clone());
        if options.dir == "." {
            options.dir.clone_from(&folder);
        }
        let connector = Connector::new(options)?;
        let workspace = Workspace::new(connector.address().root(), &folder);
        let (orders, inbox) = mpsc::unbounded_channel();
        let link = self.link.get_or_init(|| Link {
            workspace,
            findings: Arc::default(),
            orders,
        });
        let follower = Follower::new(self.editor.clone(), &greeting.capabilities, link);
        tokio::spawn(follower.run(connector, inbox));
        Ok(())
    }

    fn order(&self, order: Order) {
        if let Some(link) = self.link.get() {
            // The follower lives as long as this sender.
            let _ = link.orders.send(order);
        }
    }
}

async fn complain(editor: &Editor, error: anyhow::Error) {
    let message = format!("revloop: {error:#}");
    // Editors start the server for any Julia file, and a folder of scripts is no mistake.
    if let Some(SetupError::NoPackage(_)) = error.downcast_ref() {
        editor.log_message(MessageType::WARNING, message).await;
    } else {
        editor.show_message(MessageType::ERROR, message).await;
    }
}
